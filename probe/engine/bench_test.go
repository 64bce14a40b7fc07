package engine_test

import (
	"net/http"
	"testing"
	"time"

	"ratetop/probe/engine"
	"ratetop/quota"
)

// plenty answers at once, with a quota that never runs low.
type plenty struct{ header http.Header }

func (p plenty) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: p.header, Body: http.NoBody}, nil
}

// BenchmarkSend measures all that the engine adds to a job's request.
func BenchmarkSend(b *testing.B) {
	e := engine.New(engine.Options{Rules: quota.DefaultRules(), Transport: plenty{http.Header{
		"Date":                  {time.Now().UTC().Format(http.TimeFormat)},
		"Content-Type":          {"application/json"},
		"X-Ratelimit-Limit":     {"1000000000"},
		"X-Ratelimit-Remaining": {"999999000"},
		"X-Ratelimit-Reset":     {"3600"},
	}}})
	req := request(http.MethodGet, "http://api/v1/items", "")
	b.ReportAllocs()
	for b.Loop() {
		resp, err := e.RoundTrip(req)
		if err != nil {
			b.Fatal(err)
		}
		resp.Body.Close()
	}
}
