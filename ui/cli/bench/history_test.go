//go:build bench && linux

package bench_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"ratetop/probe/history"
	"ratetop/quota"
)

func (h home) stateDir() string { return filepath.Join(string(h), ".local/state/ratetop") }

// keys lists those of the APIs that have a history.
func (h home) keys() (keys []string) {
	for _, path := range must(filepath.Glob(filepath.Join(h.stateDir(), "history/*/attempts.jsonl"))) {
		keys = append(keys, filepath.Base(filepath.Dir(path)))
	}
	return keys
}

// recordPast writes a span of history that ends now, in which each API runs dry
// once in every period.
func (h home) recordPast(t *testing.T, keys []string, span, period time.Duration) {
	end := time.Now()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(end.Add(-span)))
		store := history.Open(h.stateDir(), func(notice string) { t.Error(notice) })
		defer store.Close()
		for i, key := range keys {
			store.Watch(key, apiName(i))
		}
		for ; time.Now().Before(end); time.Sleep(period) {
			for i, key := range keys {
				from, api := time.Now().Add(-period/10), apiName(i)
				store.Log(key, []quota.Event{
					{At: from, Kind: quota.EventExhausted, API: api, Pool: "core", Detail: "0 of 5000 left, resets in 1m"},
					{At: from, Kind: quota.EventRefusal, API: api, Detail: "GET /items: 429 Too Many Requests", Body: `{"message":"rate limit exceeded"}`},
					{At: time.Now(), Kind: quota.EventRecovered, API: api, Pool: "core", Ends: quota.EventExhausted, Since: from},
				})
			}
		}
	})
}

func apiName(i int) string { return fmt.Sprintf("api-%04d", i) }

func (h home) historyMiB() (mib float64) {
	filepath.WalkDir(h.stateDir(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				mib += float64(info.Size()) / (1 << 20)
			}
		}
		return nil
	})
	return mib
}
