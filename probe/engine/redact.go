package engine

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"ratetop/probe/config"
	"ratetop/quota"
)

// Mask stands where a secret was.
const Mask = "REDACTED"

const (
	// Lanes are learned by route, so a word there is masked only if it is too long
	// to be a cookie's or a parameter's by chance.
	minRouteSecret = 16
	// Shorter values in a body, under a name such as "key", are mostly labels.
	minBodySecret = 8
	// maxExcerpt is the most of a body that an Attempt keeps, and maxSentence
	// the most of a server's message.
	maxExcerpt  = 2048
	maxSentence = 300
)

// Redactor removes secrets from text. The zero Redactor knows of none.
type Redactor struct {
	secrets []string
}

// Redactor knows the configured secrets and, unless req is nil, those that
// the request carries: in its headers, query and body, and for the user's proxy.
func (e *Engine) Redactor(req *http.Request) Redactor {
	r := e.nameRedactor(req)
	if req == nil {
		return r
	}
	if req.GetBody != nil {
		if body, err := req.GetBody(); err == nil {
			start, _ := io.ReadAll(io.LimitReader(body, config.MaxSearched))
			inBody := config.RequestSecrets(nil, string(start))
			r.secrets = append(r.secrets, slices.DeleteFunc(inBody, func(s string) bool { return len(s) < minBodySecret })...)
		}
	}
	r.secrets = append(r.secrets, config.ProxySecrets()...)
	return r
}

// nameRedactor is for the names of pools and routes. It leaves out the body,
// which differs from one request to the next, and would split a pool in two.
func (e *Engine) nameRedactor(req *http.Request) Redactor {
	var r Redactor
	if e.Secrets != nil {
		r.secrets = slices.Clip(e.Secrets())
	}
	if req == nil {
		return r
	}
	for name, values := range req.Header {
		if config.IsSecretName(name) {
			for _, value := range values {
				r.secrets = append(r.secrets, config.HeaderSecrets(name, value)...)
			}
		}
	}
	for pair := range strings.SplitSeq(req.URL.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); config.IsSecretName(name) {
			decoded, _ := url.QueryUnescape(value)
			r.secrets = append(r.secrets, value, decoded)
		}
	}
	return r
}

// route is a request's route, without secrets.
func (e *Engine) route(req *http.Request) string {
	route := quota.RouteOf(e.Redactor(nil).Redact(req.URL.Path))
	// Finding the request's own secrets is slow, so first see if one could be there.
	for word := range strings.SplitSeq(route, "/") {
		if len(word) >= minRouteSecret && repeats(req, word) {
			return e.nameRedactor(req).Redact(route)
		}
	}
	return route
}

// repeats reports whether a word is in a request's query or headers.
func repeats(req *http.Request, word string) bool {
	for _, values := range req.Header {
		if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, word) }) {
			return true
		}
	}
	return strings.Contains(req.URL.RawQuery, word)
}

// Redact masks every secret in text.
func (r Redactor) Redact(text string) string {
	return mask(text, findSecrets(text, r.secrets, false, maxLayers))
}

// RedactCut is Redact for text that may have been cut in the middle of a secret.
func (r Redactor) RedactCut(text string) string {
	return mask(text, findSecrets(text, r.secrets, true, maxLayers))
}

// mask replaces each span, or each run of spans that overlap.
func mask(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var masked strings.Builder
	end := 0
	for _, s := range spans {
		if s.from >= end {
			masked.WriteString(text[end:s.from] + Mask)
		}
		end = max(end, s.to)
	}
	return masked.String() + text[end:]
}

// Header returns a copy of a response's header without secrets, including
// those that the server hands out in it, such as cookies.
func (r Redactor) Header(h http.Header) http.Header {
	clean := make(http.Header, len(h))
	for name, values := range h {
		for _, value := range values {
			if config.IsSecretName(name) {
				value = Mask
			}
			clean[r.Redact(name)] = append(clean[r.Redact(name)], r.Redact(value))
		}
	}
	return clean
}

// excerpt returns the start of a body. Redaction comes before the cut.
func (r Redactor) excerpt(body []byte) string {
	return cut(r.RedactCut(string(body[:min(len(body), maxPeek)])), maxExcerpt)
}

// message is sentence for a body's own words, which end in part of a secret only
// if the body does.
func (r Redactor) message(words string, body []byte) string {
	end := string(body[max(0, len(body)-maxSentence):])
	if r.RedactCut(end) != r.Redact(end) {
		words = r.RedactCut(words)
	}
	return r.sentence(words)
}

// sentence returns a message as one short line.
func (r Redactor) sentence(message string) string {
	return cut(strings.TrimSuffix(strings.Join(strings.Fields(r.Redact(message)), " "), "."), maxSentence)
}

func cut(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
