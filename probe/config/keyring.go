package config

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpproxy"
)

// keyring collects the secrets in an API's request, and where they came from.
type keyring struct {
	secrets []string
	// source names the first place that gave a credential.
	source string
}

func (k *keyring) add(source string, secrets ...string) {
	for _, secret := range secrets {
		if secret != "" && !slices.Contains(k.secrets, secret) {
			k.secrets = append(k.secrets, secret)
			if k.source == "" {
				k.source = source
			}
		}
	}
}

// addVariables adds all but the plainly harmless; certain overrules those.
func (k *keyring) addVariables(used []variable, certain bool) {
	for _, v := range used {
		if certain || !isHarmless(v.name, v.value) {
			k.add(v.name, v.value)
		}
	}
}

func (k *keyring) addHeader(name, value string) {
	if IsSecretName(name) {
		k.add("the "+name+" header", HeaderSecrets(name, value)...)
	} else if isOpaque(value) && !strings.ContainsAny(value, "/;,") {
		k.add("the "+name+" header", value)
	}
}

// HeaderSecrets lists a credential header's value, and the parts of it that a
// server might echo on their own. The name is in canonical form.
func HeaderSecrets(name, value string) []string {
	secrets := []string{value}
	if name == "Cookie" {
		for cookie := range strings.SplitSeq(value, ";") {
			name, value, _ := strings.Cut(strings.TrimSpace(cookie), "=")
			if IsSecretName(name) || len(value) >= 8 {
				secrets = append(secrets, strings.Trim(value, `"`))
			}
		}
		return secrets
	}
	scheme, rest, ok := strings.Cut(value, " ")
	if !ok {
		if strings.EqualFold(scheme, "Bearer") { // The shell expanded nothing.
			return nil
		}
		return secrets
	}
	rest = strings.TrimSpace(rest)
	secrets = append(secrets, rest)
	if plain, err := base64.StdEncoding.DecodeString(rest); err == nil && strings.EqualFold(scheme, "Basic") {
		user, password, _ := strings.Cut(string(plain), ":")
		return append(secrets, passwordSecrets(user, password)...)
	}
	for parameter := range strings.SplitSeq(rest, ",") {
		if name, value, _ := strings.Cut(parameter, "="); IsSecretName(name) && strings.Trim(value, `"=`) != "" {
			secrets = append(secrets, strings.Trim(value, `"`))
		}
	}
	return secrets
}

// passwordSecrets allows for APIs that take their key as the user's name, with
// no password or a dummy one.
func passwordSecrets(user, password string) []string {
	switch {
	case len(password) <= 1:
		return []string{user}
	case isOpaque(user):
		return []string{user, password}
	}
	return []string{password}
}

// Basic is the Authorization for a user and a password.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// BasicOf is Basic for the user and password in a URL.
func BasicOf(user *url.Userinfo) string {
	password, _ := user.Password()
	return Basic(user.Username(), password)
}

// addURL adds a URL's credentials, and those of the variables that it was made
// from. One that gave the host or the whole address is not itself a secret.
func (k *keyring) addURL(u *url.URL, used []variable) {
	source := "the URL"
	for _, v := range used {
		if v.inHost() {
			source = v.name
		} else if !isHarmless(v.name, v.value) {
			k.add(v.name, v.value, escapeInURL(v.reference, v.value))
		}
	}
	if u.User != nil {
		k.add(source, HeaderSecrets("Authorization", BasicOf(u.User))...)
	}
	k.addForm(source, u.RawQuery)
	for segment := range strings.SplitSeq(u.EscapedPath(), "/") {
		if isOpaque(segment) {
			k.add(source, segment)
		}
	}
}

func (k *keyring) addForm(source, form string) {
	for field := range strings.SplitSeq(form, "&") {
		name, value, _ := strings.Cut(field, "=")
		plain, _ := url.QueryUnescape(value)
		if IsSecretName(name) && len(value) >= minSecretBytes || isOpaque(value) && !strings.ContainsAny(plain, ": ") {
			k.add(source, value, plain)
		}
	}
}

// Only so much of a body is searched for credentials.
const (
	MaxSearched    = 64 << 10
	maxSearchDepth = 16
)

// RequestSecrets lists the credentials in a request's header and body.
func RequestSecrets(header http.Header, body string) []string {
	var k keyring
	for name, values := range header {
		for _, value := range values {
			k.addHeader(name, value)
		}
	}
	k.addBody(body)
	return k.secrets
}

// ProxySecrets lists the credentials in the environment's HTTP and HTTPS proxies.
func ProxySecrets() []string {
	var k keyring
	proxies := httpproxy.FromEnvironment()
	for _, address := range [...]string{proxies.HTTPProxy, proxies.HTTPSProxy} {
		if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
			address = rest
		}
		if u, err := url.Parse("//" + address); err == nil {
			k.addURL(u, nil)
		}
	}
	return k.secrets
}

// addBody adds the fields of a JSON or form body that name a credential.
func (k *keyring) addBody(body string) {
	body = body[:min(len(body), MaxSearched)]
	if document := gjson.Parse(body); document.Type == gjson.JSON {
		k.addFields(document, 0)
	} else {
		k.addForm(fromBody, body)
	}
}

const fromBody = "the body"

func (k *keyring) addFields(parent gjson.Result, depth int) {
	for name, value := range parent.ForEach {
		// Below the top, these two mostly label data: {"tags":[{"key":"team"}]}.
		label := depth > 0 && (strings.EqualFold(name.Str, "key") || strings.EqualFold(name.Str, "code")) && !isOpaque(value.Str)
		switch {
		case value.Type == gjson.JSON && depth < maxSearchDepth:
			k.addFields(value, depth+1)
		case IsSecretName(name.Str) && !label:
			k.add(fromBody, value.Str)
		}
	}
}
