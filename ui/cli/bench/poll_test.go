//go:build bench && linux

package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ratetop/probe/sandbox"
)

// fleet is any number of APIs, one at each path, each with a pool of its own.
type fleet struct {
	url      string
	requests atomic.Int64
}

func newFleet(tb testing.TB, limit float64, window time.Duration) *fleet {
	f := &fleet{}
	var pools sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.requests.Add(1)
		pool, _ := pools.LoadOrStore(r.URL.Path, &sandbox.Fixed{Limit: limit, Window: window})
		now := time.Now()
		d := pool.(*sandbox.Fixed).Take(now, 1)
		if d.Write(w.Header(), "", sandbox.EpochUp, now); !d.Allowed {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		io.WriteString(w, `{"ok":true}`)
	}))
	tb.Cleanup(server.Close)
	f.url = server.URL
	return f
}

// costPerPoll lets a process settle, and returns its CPU in microseconds for
// each request that the fleet gets, and the requests a second.
func (f *fleet) costPerPoll(p process, settle time.Duration) (micros, rate float64) {
	const span = 20 * time.Second
	time.Sleep(settle)
	cpu, requests := p.cpu(), f.requests.Load()
	time.Sleep(span)
	polls := float64(f.requests.Load() - requests)
	return (p.cpu() - cpu).Seconds() * 1e6 / polls, polls / span.Seconds()
}

func fetch(client *http.Client, url string) {
	if resp, err := client.Get(url); err == nil {
		io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
	}
}

// BenchmarkServe polls 1,000 APIs each second, with history on. blackbox_exporter
// is scraped as Prometheus would: each target once a second, evenly staggered.
func BenchmarkServe(b *testing.B) {
	const apis = 1000
	f, h, address := newFleet(b, 5000, time.Hour), newHome(b), freeAddress()
	h.configure(apis, f.url, `interval = "1s"`)
	ours := launch(b, h.command(binary, "serve", "--listen", address))
	// A pool's trail is full after 96 readings.
	micros, rate := f.costPerPoll(ours, 100*time.Second)
	peak := ours.mib("VmHWM")
	scrape := median(5, func() time.Duration {
		start := time.Now()
		fetch(http.DefaultClient, "http://"+address+"/metrics")
		return time.Since(start)
	})
	scraped := ours.mib("VmHWM")
	ours.stop()

	conf := h.write("blackbox.yml", "modules:\n  http:\n    prober: http\n    http: {preferred_ip_protocol: ip4}\n")
	theirs := launch(b, h.command("prometheus-blackbox-exporter", "--config.file", conf, "--web.listen-address", address))
	awaitListener(b, address)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: apis}}
	for i := range apis {
		go func() {
			time.Sleep(time.Duration(i) * time.Second / apis)
			for tick := time.Tick(time.Second); b.Context().Err() == nil; <-tick {
				fetch(client, fmt.Sprintf("http://%s/probe?module=http&target=%s/%d", address, f.url, i))
			}
		}()
	}
	theirMicros, _ := f.costPerPoll(theirs, 3*time.Second)
	report(b, map[string]float64{
		"µs/poll": micros, "polls/s": rate, "peak-MiB": peak, "scrape-ms": millis(scrape), "scraped-peak-MiB": scraped,
		"blackbox-µs/poll": theirMicros, "blackbox-peak-MiB": theirs.mib("VmHWM"), "×blackbox": micros / theirMicros,
	})
}
