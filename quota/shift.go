package quota

import (
	"slices"
	"time"
)

// Resume marks what is known as stale, after a suspend.
func (l *Ledger) Resume(now time.Time) { l.asleepUntil = now }

// Shift moves every moment by d, after the wall clock has jumped by d.
func (l *Ledger) Shift(d time.Duration) {
	l.skew -= d
	shift(d, &l.verdictAt, &l.asleepUntil, &l.authSince, &l.noCreditSince, &l.polls.Since, &l.polls.lastAt, &l.polls.firstAt, &l.polls.trafficAt)
	if l.lastRefusal != nil {
		refusal := l.lastRefusal.Shifted(d)
		l.lastRefusal = &refusal
	}
	for _, s := range l.scopes {
		shift(d, &s.usedAt, &s.hold.Until, &s.hold.at)
		for _, ln := range s.lanes {
			shift(d, &ln.usedAt, &ln.hold.Until, &ln.hold.at, &ln.breaker.TrialAt, &ln.failingSince, &ln.downSince, &ln.throttledSince)
		}
		for _, p := range s.pools {
			p.shift(d)
		}
	}
}

// Ahead reports whether the attempt is dated in the future, as it is once the
// clock has been set back. It would outrank all that truly came after it.
func (a *Attempt) Ahead(now time.Time) bool { return a.EndedAt.Sub(now) > time.Second }

// Shifted returns the attempt as it would read, had the wall clock jumped by d
// before it.
func (a Attempt) Shifted(d time.Duration) Attempt {
	shift(d, &a.SentAt, &a.EndedAt, &a.Hold.Until, &a.Breaker.TrialAt)
	if a.Status != 0 {
		a.Skew -= d
	}
	a.Readings = slices.Clone(a.Readings)
	for i := range a.Readings {
		shift(d, &a.Readings[i].ResetAt)
	}
	return a
}

// shift moves every moment in the pool by d.
func (p *pool) shift(d time.Duration) {
	shift(d, &p.ResetAt, &p.sentAt, &p.readAt, &p.gainedAt, &p.cycle.openedAt, &p.cost.markAt, &p.crowd.at, &p.forecast.EmptyAt)
	for i := range p.since {
		shift(d, &p.since[i])
	}
	for i := range p.count.slices {
		shift(d, &p.count.slices[i].lastAt)
	}
	for i := range p.trail.points {
		p.trail.points[i].atMillis += d.Milliseconds()
	}
}

// Shift moves every moment by d, after the wall clock has jumped by d.
func (f *Flow) Shift(d time.Duration) {
	shift(d, &f.sentAt, &f.answeredAt, &f.blankAt, &f.resetAt, &f.scoutAt, &f.throttle.slowedAt)
	clear(f.explored)
}

func shift(d time.Duration, moments ...*time.Time) {
	for _, t := range moments {
		if !t.IsZero() {
			*t = t.Add(d)
		}
	}
}
