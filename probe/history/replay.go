package history

import (
	"cmp"
	"slices"
	"time"

	"ratetop/quota"
)

const (
	// maxAge is how long anything is kept: a monthly window, and a day.
	maxAge = 32 * 24 * time.Hour
	// An attempt is replayed for replayAge, or for as long as it says something
	// about the future. Once a later poll has spoken, jobAge takes its place.
	replayAge = 25 * time.Hour
	jobAge    = time.Hour
	// clockSlack is how far in the future an attempt may be dated and yet be kept.
	clockSlack = time.Minute

	// lastPolls covers the run of auth errors over which polls slow down.
	lastPolls = 8
	// maxAnchors bounds the attempts that are kept for what they alone know.
	maxAnchors = 128
	// The trails of one API share these attempts and readings.
	trailAttempts = 64
	trailReadings = 480
	minTrail      = 12
)

var attemptsFile = file[quota.Attempt]{name: "attempts.jsonl", slack: 12 << 10, compact: compactAttempts}

// compactAttempts moves the levels of the attempts that it drops to their own file.
func compactAttempts(dir string, attempts []quota.Attempt, now time.Time) []quota.Attempt {
	kept, dropped := essentials(attempts, now)
	if levels := coarsen(levelsOf(dropped), now); len(levels) > 0 {
		// A failure costs only detail in a chart, and the caller meets it too.
		levelsFile.append(dir, levels, now)
	}
	return kept
}

// Replay returns, oldest first, the few attempts that restore an API's state
// when they are folded into a new ledger.
func (s *Store) Replay(key string, now time.Time) []quota.Attempt {
	latest := s.latestAttempts(key)
	stored, err := attemptsFile.read(s.dirOf(key))
	s.fault(err)
	kept, _ := essentials(withoutFuture(append(stored, latest...), now), now)
	return kept
}

// withoutFuture drops the attempts from before the clock was set back. After a
// small step it keeps their holds, as if just imposed, unless a process that saw
// the step has stored one that is right.
func withoutFuture(attempts []quota.Attempt, now time.Time) []quota.Attempt {
	held := slices.ContainsFunc(attempts, func(a quota.Attempt) bool { return !a.Ahead(now) && a.Hold.InForce(now) })
	for i, a := range attempts {
		if step := a.EndedAt.Sub(now); a.Ahead(now) && step < clockSlack && a.Hold.InForce(now) && !held {
			a.Readings = nil
			attempts[i] = a.Shifted(-step)
		}
	}
	return slices.DeleteFunc(attempts, func(a quota.Attempt) bool { return a.Ahead(now) })
}

// essentials sorts attempts, and splits off those that a replay can do without.
func essentials(attempts []quota.Attempt, now time.Time) (kept, dropped []quota.Attempt) {
	slices.SortStableFunc(attempts, func(a, b quota.Attempt) int {
		return cmp.Or(a.EndedAt.Compare(b.EndedAt), a.SentAt.Compare(b.SentAt))
	})
	attempts = slices.CompactFunc(attempts, func(a, b quota.Attempt) bool {
		return a.EndedAt.Equal(b.EndedAt) && a.SentAt.Equal(b.SentAt) && likenessOf(&a) == likenessOf(&b) && a.Hold.Until.Equal(b.Hold.Until)
	})
	candidates := current(attempts, now)
	keep := map[*quota.Attempt]bool{}
	for _, a := range anchors(candidates, now) {
		if len(keep) < maxAnchors {
			keep[a] = true
		}
	}
	for _, a := range trails(candidates) {
		keep[a] = true
	}
	for i := range attempts {
		if keep[&attempts[i]] {
			kept = append(kept, attempts[i])
		} else {
			dropped = append(dropped, attempts[i])
		}
	}
	return kept, dropped
}

// current returns, newest first, the attempts that have not expired.
func current(attempts []quota.Attempt, now time.Time) (candidates []*quota.Attempt) {
	polled := false
	for i := len(attempts) - 1; i >= 0; i-- {
		a := &attempts[i]
		age, life := now.Sub(a.EndedAt), replayAge
		if polled && a.Origin != quota.FromPoll {
			life = jobAge
		}
		if age > -clockSlack && age < maxAge && (age < life || looksAhead(a, now)) {
			candidates = append(candidates, a)
			polled = polled || a.Origin == quota.FromPoll
		}
	}
	return candidates
}

// looksAhead reports whether an attempt's hold, or a window that it read, is still running.
func looksAhead(a *quota.Attempt, now time.Time) bool {
	return a.Hold.InForce(now) || slices.ContainsFunc(a.Readings, func(r quota.Reading) bool {
		return r.ResetAt.After(now) || a.EndedAt.Add(r.Window).After(now)
	})
}

type poolID struct{ scope, name string }

func poolOf(a *quota.Attempt, r quota.Reading) poolID {
	return poolID{a.Scope, cmp.Or(r.Pool, quota.DefaultPool)}
}

// anchors returns the attempts that know something that no later one does, the
// most important first. It takes them newest first.
func anchors(attempts []*quota.Attempt, now time.Time) []*quota.Attempt {
	var polls, holds, latest []*quota.Attempt
	heldUntil, seen := map[likeness]time.Time{}, map[likeness]bool{}
	read := map[poolID]bool{}
	for _, a := range attempts {
		like := likenessOf(a)
		if a.Origin == quota.FromPoll && !like.aside && len(polls) < lastPolls && (len(polls) == 0 || a.Verdict != quota.OK) {
			polls = append(polls, a)
		}
		if a.Hold.InForce(now) && a.Hold.Until.After(heldUntil[like]) {
			holds, heldUntil[like] = append(holds, a), a.Hold.Until
		}
		news := !seen[like]
		seen[like] = true
		for _, r := range a.Readings {
			if id := poolOf(a, r); !read[id] && (r.Remaining.Known || r.Used.Known) {
				news, read[id] = true, true
			}
		}
		if news {
			latest = append(latest, a)
		}
	}
	return slices.Concat(polls, holds, latest, onsets(attempts), extremes(attempts))
}

// onsets returns the first of each lane's present run of faults, which says
// since when the lane has been in trouble.
func onsets(attempts []*quota.Attempt) (first []*quota.Attempt) {
	type laneID struct{ scope, name string }
	const over = -1
	runs := map[laneID]int{}
	for _, a := range attempts {
		id := laneID{a.Scope, a.Lane}
		switch i, begun := runs[id]; {
		case i == over:
		case a.Verdict == quota.OK:
			runs[id] = over
		case begun:
			first[i] = a
		default:
			runs[id], first = len(first), append(first, a)
		}
	}
	return first
}

// extremes returns, for each pool, the attempts from which a ledger estimates
// what servers leave unsaid: the longest time to a reset, which sets the poll
// budget, and the highest remainder, which stands in for a limit.
func extremes(attempts []*quota.Attempt) (found []*quota.Attempt) {
	type measure struct {
		pool poolID
		what string
	}
	most, slots := map[measure]float64{}, map[measure]int{}
	offer := func(m measure, value float64, a *quota.Attempt) {
		if value <= most[m] {
			return
		}
		if most[m] == 0 {
			slots[m], found = len(found), append(found, nil)
		}
		most[m], found[slots[m]] = value, a
	}
	for _, a := range attempts {
		for _, r := range a.Readings {
			if r.Window == 0 {
				offer(measure{poolOf(a, r), "window"}, r.ResetAt.Sub(a.EndedAt).Round(time.Second).Seconds(), a)
			}
			if !r.Limit.Known {
				offer(measure{poolOf(a, r), "limit"}, r.Remaining.Value, a)
			}
		}
	}
	return found
}

// trails returns the attempts that make sparklines and forecasts, for the lanes
// most recently used. It takes them newest first.
func trails(attempts []*quota.Attempt) (kept []*quota.Attempt) {
	type source struct {
		scope, lane string
		polled      bool
	}
	var order []source
	bySource := map[source][]*quota.Attempt{}
	for _, a := range attempts {
		from := source{a.Scope, a.Lane, a.Origin == quota.FromPoll}
		if len(a.Readings) == 0 || bySource[from] == nil && len(order) == trailAttempts/minTrail {
			continue
		}
		if bySource[from] == nil {
			order = append(order, from)
		}
		bySource[from] = append(bySource[from], a)
	}
	for _, from := range order {
		all := bySource[from]
		room := min(trailAttempts, trailReadings/len(all[0].Readings)) / len(order)
		kept = append(kept, trail(all, max(minTrail, room))...)
	}
	return kept
}

// trail picks at most n evenly spaced attempts, as close together as they can
// be and still cover what a forecast looks back on. The slices of time that it
// picks from are fixed on the clock, so that picking again changes nothing.
func trail(attempts []*quota.Attempt, n int) []*quota.Attempt {
	since := attempts[0].EndedAt.Add(-lookBack(attempts))
	attempts = slices.Clone(attempts)
	for grain := time.Second / 2; len(attempts) > n && attempts[n].EndedAt.After(since); grain *= 2 {
		attempts = slices.CompactFunc(attempts, func(a, b *quota.Attempt) bool {
			return a.EndedAt.Truncate(grain).Equal(b.EndedAt.Truncate(grain))
		})
	}
	return attempts[:min(n, len(attempts))]
}

// lookBack is a twelfth of the longest window, as for a forecast; a local count
// needs the whole of its own.
func lookBack(attempts []*quota.Attempt) time.Duration {
	span := time.Minute
	for _, a := range attempts {
		for _, r := range a.Readings {
			span = max(span, min(max(r.Window, r.ResetAt.Sub(a.EndedAt))/12, time.Hour))
			if r.Counted {
				span = max(span, r.Window)
			}
		}
	}
	return span
}
