package dialect_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ratetop/quota/dialect"
)

const meterHeading = "  % Total    % Received % Xferd  Average Speed   Time    Time     Time  Current\n" +
	"                                 Dload  Upload   Total   Spent    Left  Speed\n"

const (
	meterStart = "\r  0     0    0     0    0     0      0      0 --:--:-- --:--:-- --:--:--     0"
	meterEnd   = "\r100  1234  100  1234    0     0  12.3k      0  0:00:01  0:00:01 --:--:-- 12340\n"
)

// head writes a sample as curl -I would, with a prefix on every line.
func (s sample) head(prefix string) string {
	text := fmt.Sprintf("%sHTTP/2 %d \n", prefix, s.Status)
	for _, h := range s.Headers {
		text += prefix + h[0] + ": " + h[1] + "\n"
	}
	return text + prefix + "\n"
}

const verboseRequest = "*   Trying 192.0.2.1:443...\n* [HTTP/2] [1] [:method: GET]\n} [5 bytes data]\n> GET / HTTP/2\n> X-RateLimit-Remaining: 1\n>\n"

// pasteForms are the ways in which one response reaches a clipboard.
var pasteForms = map[string]func(sample) string{
	"plain":    func(s sample) string { return s.head("") + s.Body },
	"CRLF":     func(s sample) string { return strings.ReplaceAll(s.head(""), "\n", "\r\n") + s.Body },
	"CR":       func(s sample) string { return strings.ReplaceAll(s.head(""), "\n", "\r") + s.Body },
	"spaced":   func(s sample) string { return strings.ReplaceAll(s.head(""), "\n", "\n\n") + s.Body },
	"no-break": func(s sample) string { return strings.ReplaceAll(s.head(""), " ", "\u00a0") + s.Body },
	"indented": func(s sample) string { return "\n\n" + s.head("\t  ") + "\t  " + s.Body },
	"quoted":   func(s sample) string { return s.head("> ") + "> " + s.Body },
	"fenced":   func(s sample) string { return "Note: see this\n```\n$ curl -i x\n" + s.head("") + s.Body + "\n```\n" },
	"request":  func(s sample) string { return "GET / HTTP/1.1\nRetry-After: 9\n\n" + s.head("") + s.Body },
	"meter":    func(s sample) string { return meterHeading + meterStart + s.head("") + s.Body + meterEnd },
	"preambles": func(s sample) string {
		return "HTTP/1.1 200 Connection established\n\nHTTP/1.1 100 Continue\n\n" +
			"HTTP/1.1 301 Moved\nRetry-After: 9\nX-RateLimit-Remaining: 1\n\n{\"moved\":true}" + s.head("") + s.Body
	},
	"verbose": func(s sample) string {
		return meterHeading + meterStart + verboseRequest + meterStart + s.head("< ") + "{ [12 bytes data]\n" +
			s.Body + meterEnd + "* Connection #0 to host example.com left intact\n"
	},
	"verbose with -i": func(s sample) string {
		return verboseRequest + s.head("< ") + "HTTP/2 302\nLocation: /x\n\n" + s.head("") + s.Body
	},
}

func TestEveryFormOfAPasteReadsAlike(t *testing.T) {
	samples := corpus(t)
	for name, form := range pasteForms {
		for _, s := range samples {
			p, err := dialect.ReadPaste(form(s))
			if got := outcomeOf(dialect.Read(p.Response, now, nil)); err != nil || got.String() != s.Want.String() {
				t.Errorf("%s, %s: %v\n got %s\nwant %s", name, s.Name, err, got, s.Want)
			}
		}
	}
}

func TestPastes(t *testing.T) {
	for text, want := range map[string]string{
		"x-ratelimit-limit: 9\n\n  x-ratelimit-remaining:4":                  " wait ?; default 4/9 in ?",
		"Status Code: 429\nx-ratelimit-limit:\n9\nx-ratelimit-remaining:\n0": "rate_limited wait ?; default 0/9 in ?",
		`{'X-RateLimit-Limit': '9', 'X-RateLimit-Remaining': '4'}`:           " wait ?; default 4/9 in ?",
		"{\n  \"ratelimit\": \"\\\"a\\\";r=1\",\n  \"retry-after\": 5\n}":    " wait 5; a 1/? in ?",
		"< retry-after: 5\n": " wait 5",
		"retry-after: 5\n\n{\"message\":\"Rate limit exceeded\"}":               "rate_limited wait 5",
		"Retry-After: 5\nStatus Code: 429 Too Many Requests":                    "rate_limited wait 5",
		"HTTP/1.1 429 No\nStatus: 200 OK\nRetry-After: 5":                       "rate_limited wait 5",
		"HTTP/1.1 429 No\n{\"error\":{\"code\":\"insufficient_quota\"}}":        "quota_exhausted wait ?",
		"HTTP/1.1 200 OK\nRateLimit: \"a\";r=1,\n  \"b\";r=2\n":                 "ok wait ?; a 1/? in ?; b 2/? in ?",
		"HTTP/1.1 200 OK\nA: b\n\nRetry-After: 5\nHTTP/1.1 429 No\n":            "ok wait ?",
		"HTTP/1.1 200 OK\nA: b\n\nFor example:\n< HTTP/1.1 429 No\n":            "ok wait ?",
		"HTTP/1.1 200 OK\nA: b\n\n{}HTTP/1.1 429 No\n":                          "rate_limited wait ?",
		"HTTP/1.1 503 No\nRetry-After: 5\n\nbusy\nHTTP/1.1 200 OK\nA: b\n\nyes": "ok wait ?",
	} {
		p, err := dialect.ReadPaste(text)
		if got := outcomeOf(dialect.Read(p.Response, now, nil)).String(); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestUnreadablePastes(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":{"limit":9,"remaining":1},"b":{"limit":5,"remaining":4}}`: "no HTTP response",
		"hello":                        "no HTTP response",
		"Authorization: Bearer secret": "no HTTP response",
		verboseRequest:                 "no HTTP response",
		"HTTP/2 200\nA: " + strings.Repeat("a", dialect.MaxHeaderBytes): "longer than 64 KiB",
		strings.Repeat("a", dialect.MaxPaste+1):                         "longer than 4 MiB",
	} {
		if _, err := dialect.ReadPaste(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestMoments(t *testing.T) {
	for text, want := range map[string]time.Duration{
		epoch(-time.Hour) + "\r\n":  -time.Hour,
		epoch(time.Hour) + "250":    time.Hour + 250*time.Millisecond,
		epoch(time.Hour) + "000000": time.Hour,
		date(time.Minute):           time.Minute,
		`"2027-01-06T15:01+01:00"`:  time.Minute,
		"90":                        90 * time.Second,
		"6m0s":                      6 * time.Minute,
	} {
		if m, ok := dialect.ReadMoment(text, now); !ok || m.At.Sub(now) != want {
			t.Errorf("%q: got %v, %v", text, m, ok)
		}
	}
	for _, text := range []string{"", "soon", "-5", "99999999999999", "Tue, 04 Mar 2025 09:15:00 PST"} {
		if m, ok := dialect.ReadMoment(text, now); ok {
			t.Errorf("%q: got %v", text, m)
		}
	}
}
