package probe

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ratetop/probe/alert"
	"ratetop/probe/engine"
	"ratetop/probe/history"
	"ratetop/probe/sandbox"
	"ratetop/quota"
)

// restless is an API that runs dry each hour, has an outage every five, and
// makes up a pool for each path.
type restless struct{ limiter sandbox.Fixed }

func (r *restless) RoundTrip(req *http.Request) (*http.Response, error) {
	w, now := httptest.NewRecorder(), time.Now()
	d := r.limiter.Take(now, 1)
	d.Write(w.Header(), "", sandbox.DelayUp, now)
	w.Header().Set("X-RateLimit-Resource", req.URL.Path[1:])
	switch {
	case now.Unix()/600%30 == 0:
		w.WriteHeader(http.StatusBadGateway)
	case !d.Allowed:
		w.WriteHeader(http.StatusTooManyRequests)
		w.WriteString(strings.Repeat("slow down ", 200))
	}
	return w.Result(), nil
}

// footprint is what a process holds.
type footprint struct{ heap, goroutines, disk int }

func measure(dir string) (f footprint) {
	synctest.Wait()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			f.disk += int(info.Size())
		}
		return nil
	})
	f.heap, f.goroutines = int(stats.HeapAlloc), runtime.NumGoroutine()
	return f
}

// A fake clock cannot pass while a socket is open, so this wires the monitor's
// parts together without its peers.
func TestAWeekLeavesAFlatFootprint(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		const key = "0123456789abcdef0123456789abcdef"
		notice := func(s string) { t.Error(s) }
		store, notifier := history.Open(dir, notice), alert.New(nil, "", notice)
		defer store.Close()
		defer notifier.Close()
		var log eventLog
		announce := func(events []quota.Event) {
			store.Log(key, events)
			notifier.Handle(key, events)
			log.add(events)
		}
		e := engine.New(engine.Options{
			Name: "api", Rules: quota.DefaultRules(), Transport: &restless{sandbox.Fixed{Limit: 10, Window: time.Hour}},
			Publish: func(a quota.Attempt) { store.Record(key, a) }, Announce: announce,
		})

		var days []footprint
		for range 7 {
			for end := time.Now().Add(24 * time.Hour); time.Now().Before(end); time.Sleep(2 * time.Minute) {
				policy := engine.Policy{Origin: quota.FromJob, Direct: true, Scope: fmt.Sprint("model", time.Now().Unix()/86400)}
				req, _ := http.NewRequestWithContext(t.Context(), "GET", fmt.Sprint("http://api/p", time.Now().Unix()/1800%1000), nil)
				if resp, err := e.Send(req, policy); err == nil {
					resp.Body.Close()
				}
				announce(e.Tick())
			}
			days = append(days, measure(dir))
		}
		t.Logf("%+v", days)
		// Files are compacted now and then, so their sizes saw up and down.
		const saw = 512 << 10
		for _, late := range days[3:] {
			if early := days[1]; late.heap > early.heap+1<<20 || late.goroutines > early.goroutines || late.disk > early.disk+saw {
				t.Errorf("grew from %+v to %+v", early, late)
			}
		}
	})
}
