package probe

import (
	"net/http"
	"testing"
	"time"

	"ratetop/quota"
)

func TestClocksTellASuspendFromAJump(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	for _, tc := range []struct {
		wall, awake, elapsed, jump time.Duration
		slept                      bool
	}{
		{time.Second, time.Second, time.Second, 0, false},
		{time.Minute, time.Minute, time.Minute, 0, false},
		{time.Hour, time.Second, time.Hour, 0, true},
		{-time.Hour, time.Second, time.Second, -time.Hour - time.Second, false},
		{2 * time.Hour, time.Second, time.Hour, time.Hour, true},
	} {
		c := clocks{wall: start, awake: start}
		if jump, slept := c.advance(clocks{start.Add(tc.wall), start.Add(tc.awake), tc.elapsed}); jump != tc.jump || slept != tc.slept {
			t.Errorf("%+v: jump %s, slept %t", tc, jump, slept)
		}
	}
}

// jumpClock leaves a monitor as it would be had the wall clock just jumped by d.
func (r running) jumpClock(d time.Duration) {
	r.clock.mu.Lock()
	defer r.clock.mu.Unlock()
	r.clock.last.wall = r.clock.last.wall.Add(-d)
	r.clock.lead.Add(int64(-d))
}

func TestProcessesThatStartAfterAJumpKeepTheHold(t *testing.T) {
	const hold = 10 * time.Minute
	for _, jump := range []time.Duration{time.Hour, -time.Hour, -30 * time.Second} {
		s := serve(t, limited(100, time.Hour))
		dir, toml := t.TempDir(), api("api", s.url)
		watcher := monitor(t, Options{StateDir: dir, OnDemand: true}, toml)
		at := time.Now().Round(0).Add(-jump)
		watcher.Engine("api").Record(quota.Attempt{
			Origin: quota.FromPoll, SentAt: at, EndedAt: at, Status: http.StatusTooManyRequests, Verdict: quota.RateLimited,
			Hold: quota.Hold{Until: at.Add(hold), Reason: quota.WaitRetryAfter},
		})
		watcher.jumpClock(jump)

		check := func(from string, m running) {
			until := m.Look(t.Context()).APIs[0].Pools[0].Hold.Until
			if off := until.Sub(at.Add(jump + hold)); off.Abs() > time.Second || s.requests.Load() > 0 {
				t.Errorf("after a jump of %s, the hold from %s is out by %s, and %d requests were sent", jump, from, off, s.requests.Load())
			}
			m.close()
		}
		check("a peer", monitor(t, Options{StateDir: dir, OnDemand: true}, toml))
		check("memory", watcher)
		check("history", monitor(t, Options{StateDir: dir, OnDemand: true}, toml))
	}
}

func TestAnAnswerJustAfterAJumpIsNotShifted(t *testing.T) {
	var m running
	answer := limited(100, time.Hour)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		m.jumpClock(time.Hour)
		answer(w, r)
	})
	m = monitor(t, Options{OnDemand: true}, api("api", s.url))
	before := time.Now()
	if pool := m.Look(t.Context()).APIs[0].Pools[0]; pool.ReadAt.Before(before) || pool.ReadAt.After(time.Now()) {
		t.Errorf("it was read %s from now", time.Until(pool.ReadAt))
	}
}
