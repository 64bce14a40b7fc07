package engine_test

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ratetop/probe/config"
	"ratetop/probe/engine"
)

const longSecret = "sk_zqAb7Kx9MwPt3RvYc5HnJd2LfGs8"

func knowing(secrets ...string) engine.Redactor {
	return newEngine(nil, func(o *engine.Options) { o.Secrets = func() []string { return secrets } }).Redactor(nil)
}

func TestEverySpellingOfASecretIsMasked(t *testing.T) {
	for _, spelling := range []string{
		`a+b/c=\"d&\u00e9`, `a+b\/c=\"d&é`, `a+b/c=\"d\u0026é`, `a\u002Bb/c\u003d\u0022d&\xc3\xa9`,
		`a%2Bb%2Fc%3D%22d%26%C3%A9`, `a%2bb%2fc%3d%22d%26%c3%a9`, `a%252Bb%252Fc%253D%2522d%2526%25C3%25A9`,
		`a+b/c=&#34;d&amp;é`, `a&#43;b&#x2F;c&equals;&quot;d&amp;&eacute;`, `a+b\/c=\u0026quot;d&é`,
	} {
		if got := knowing(`a+b/c="d&é`).Redact("%41<" + spelling + ">&lt;"); got != "%41<"+engine.Mask+">&lt;" {
			t.Errorf("%s became %s", spelling, got)
		}
	}
}

func TestAnySecretIsMaskedUnderTwoEncodings(t *testing.T) {
	encodings := []func(string) string{
		func(s string) string { return s }, url.QueryEscape, url.PathEscape, html.EscapeString,
		func(s string) string { quoted := strconv.QuoteToASCII(s); return quoted[1 : len(quoted)-1] },
		func(s string) string { quoted, _ := json.Marshal(s); return string(quoted[1 : len(quoted)-1]) },
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`([a-zA-Z0-9+/=_ "'<é%&;\\-]|%4b|&amp;|\\n){4,40}`).Draw(t, "secret")
		echo := rapid.SampledFrom(encodings).Draw(t, "outer")(rapid.SampledFrom(encodings).Draw(t, "inner")(secret))
		if got := knowing(secret).Redact("[" + echo + "]"); got != "["+engine.Mask+"]" {
			t.Fatalf("%s became %s", echo, got)
		}
	})
}

func TestPartOfASecretIsMaskedButNotItsLabel(t *testing.T) {
	r := knowing("Bearer "+longSecret, longSecret)
	for text, want := range map[string]string{
		`malformed line "` + longSecret[:20] + `"`: `malformed line "REDACTED"`,
		"bad key " + longSecret[:9]:                "bad key REDACTED",
		"x-" + strings.ToLower(longSecret) + "-y":  "x-REDACTED-y",
		longSecret + longSecret:                    "REDACTEDREDACTED",
		"keys begin with sk_, after Bearer":        "keys begin with sk_, after Bearer",
	} {
		if got := r.RedactCut(text); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestOrdinaryWordsKeepTheirPoolsAndRoutes(t *testing.T) {
	e, base := onLoopback(t, func(w http.ResponseWriter, _ *http.Request) {
		headers := []string{"X-RateLimit-Resource", "searches", "X-RateLimit-Remaining", "5"}
		reply{http.StatusForbidden, headers, "this project is in acme-production-us"}.write(w)
	}, func(o *engine.Options) {
		o.Secrets = func() []string { return []string{"Searches", "acme-production-eu"} }
	})
	req, _ := http.NewRequest("POST", base+"/invoices", strings.NewReader(`{"key":"searches","code":"proj"}`))
	req.Header.Set("Cookie", "tab=invoices")
	a := do(e, asTest, req).last()
	if a.Route != "/invoices" || a.Readings[0].Pool != "searches" || strings.Contains(a.Error, engine.Mask) {
		t.Errorf("the attempt was %+v", a)
	}
}

func TestAMessageEndsInASecretOnlyIfItsBodyBrokeOff(t *testing.T) {
	for body, want := range map[string]string{
		`{"message":"invalid token"}`: "401 Unauthorized: invalid token",
		"bad key token1":              "401 Unauthorized: bad key REDACTED",
	} {
		e, base := onLoopback(t, func(w http.ResponseWriter, _ *http.Request) { reply{http.StatusUnauthorized, nil, body}.write(w) })
		req := request("GET", base, "")
		req.Header.Set("X-Api-Key", "token123")
		if got := do(e, asTest, req).last().Error; got != want {
			t.Errorf("%s gave %q", body, got)
		}
	}
}

func FuzzRedact(f *testing.F) {
	f.Add(`a%2Bb\u002f&amp;&#x2F;\`, "a+b/&")
	f.Fuzz(func(t *testing.T, text, secret string) {
		masked := knowing(secret).RedactCut(text + secret + text)
		if len(secret) >= 4 && strings.Contains(strings.ReplaceAll(masked, engine.Mask, "\x00"), secret) && !strings.Contains(secret, "\x00") {
			t.Errorf("%q is left in %q", secret, masked)
		}
	})
}

func TestEchoesOfARequestsOwnSecretsAreMasked(t *testing.T) {
	const inPath = "abcdefghijKLMNOP"
	proxyLogin := config.Basic("me", "proxy-password")
	t.Setenv("HTTPS_PROXY", "me:proxy-password@127.0.0.1:1")
	e, base := onLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		w.Header().Set("X-RateLimit-Remaining-"+longSecret, "5")
		w.Header().Set("Content-Length", "1000")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, "%s me:proxy-password %s %s", sent, proxyLogin, longSecret[:12])
	})
	req, _ := http.NewRequest("POST", base+"/keys/"+inPath, strings.NewReader(`{"password":"body-password"}`))
	req.Header.Set("Authorization", "Bearer "+longSecret)
	req.Header.Set("X-Api-Key", inPath)
	got := do(e, asTest, req)
	kept, _ := json.Marshal(got.attempts)
	for _, secret := range []string{"body-password", "proxy-password", proxyLogin[6:], longSecret[3:12], inPath} {
		if strings.Contains(strings.ToLower(string(kept)), strings.ToLower(secret)) {
			t.Errorf("%s is in %s", secret, kept)
		}
	}
	if got.last().Status != http.StatusUnauthorized {
		t.Errorf("the attempt was %+v", got.last())
	}
}
