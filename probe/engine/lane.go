package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ratetop/quota"
)

// maxLanes bounds the lanes of one API, other than those in use.
const maxLanes = 256

type laneKey struct{ scope, name string }

// lane is the queue and the breaker in front of some pools.
type lane struct {
	laneKey
	flow    quota.Flow
	breaker breaker
	// queue is in the order of its tickets.
	queue  []*waiter
	timer  *time.Timer
	usedAt time.Time
}

// waiter is a request that wants a turn. The engine's lock guards it.
type waiter struct {
	ticket uint64
	to     quota.Address
	ctx    context.Context
	// deadline is when it stops waiting, after patience; zero is never.
	deadline time.Time
	patience time.Duration
	// wake is signalled when a field below changes. It is nil until the request
	// has to wait, as most never do.
	wake chan struct{}

	lane *lane
	// turn is the one that the head of its queue is waiting for, to within a
	// second. It is kept only if the waiter wantsIt.
	turn    quota.Turn
	wantsIt bool
	// Once it leaves the queue it has either a slot or a refusal.
	slot    func(error)
	refusal *GaveUpError
}

func (w *waiter) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (e *Engine) lane(key laneKey) *lane {
	ln := e.lanes[key]
	if ln != nil {
		return ln
	}
	if len(e.lanes) >= maxLanes {
		e.dropIdlestLane()
	}
	ln = &lane{laneKey: key, breaker: breaker{rules: e.Rules.Breaker}}
	ln.breaker.start()
	e.lanes[key] = ln
	return ln
}

func (e *Engine) dropIdlestLane() {
	var idlest *lane
	for _, ln := range e.lanes {
		if len(ln.queue) == 0 && ln.flow.InFlight == 0 && (idlest == nil || ln.usedAt.Before(idlest.usedAt)) {
			idlest = ln
		}
	}
	if idlest != nil {
		delete(e.lanes, idlest.laneKey)
	}
}

func (e *Engine) laneFor(to quota.Address) *lane {
	return e.lane(laneKey{to.Scope, e.ledger.Lane(to)})
}

func (ln *lane) shift(d time.Duration) {
	ln.flow.Shift(d)
	if !ln.breaker.TrialAt.IsZero() {
		ln.breaker.TrialAt = ln.breaker.TrialAt.Add(d)
	}
	for _, w := range ln.queue {
		if !w.deadline.IsZero() {
			w.deadline = w.deadline.Add(d)
		}
	}
}

func (ln *lane) enqueue(w *waiter) {
	i, _ := slices.BinarySearchFunc(ln.queue, w.ticket, func(w *waiter, ticket uint64) int { return cmp.Compare(w.ticket, ticket) })
	w.lane, ln.queue = ln, slices.Insert(ln.queue, i, w)
}

func (ln *lane) remove(gone func(*waiter) bool) { ln.queue = slices.DeleteFunc(ln.queue, gone) }

// jump lets out a request that does not queue: a poll, which still respects
// holds and the breaker, or a direct request, which does not.
func (e *Engine) jump(w *waiter, direct bool, now time.Time) {
	ln := e.laneFor(w.to)
	w.lane = ln
	if hold := e.ledger.Hold(ln.scope, ln.name); hold.InForce(now) && !direct {
		w.refusal = &GaveUpError{WaitTooLong, "the server asked for a pause, which ends " + when(hold.Until, now), hold.Until}
		return
	}
	slot, ok := ln.breaker.allow(now)
	switch {
	case ok:
		w.slot = slot
	case direct:
		w.slot = func(error) {}
	default:
		w.refusal = ln.breaker.refusal(now)
		return
	}
	ln.flow.InFlight++
	ln.usedAt = now
}

// await blocks until w has left its queue, or its caller has left.
func (e *Engine) await(w *waiter, onWait func(quota.Wait)) error {
	var told time.Time
	for {
		e.mu.Lock()
		slot, refusal, turn := w.slot, w.refusal, w.turn
		if err := w.ctx.Err(); err != nil {
			e.withdraw(w)
			e.mu.Unlock()
			return err
		}
		if slot == nil && w.wake == nil {
			w.wake = make(chan struct{}, 1)
		}
		e.mu.Unlock()
		switch {
		case slot != nil:
			return nil
		case refusal != nil:
			return refusal
		case onWait != nil && turn.At.Sub(told).Abs() > 50*time.Millisecond:
			told = turn.At
			onWait(quota.Wait{For: time.Until(turn.At), Reason: turn.Reason})
		}
		select {
		case <-w.wake:
		case <-w.ctx.Done():
		}
	}
}

// withdraw undoes whatever a request had got: its place, or its slot.
func (e *Engine) withdraw(w *waiter) {
	if w.slot != nil {
		w.slot(errExcluded)
		w.lane.flow.InFlight--
	}
	w.lane.remove(func(other *waiter) bool { return other == w })
	e.dispatch(w.lane, wallNow())
}

// reroute moves the requests of a lane to those that their routes are now
// known to draw on.
func (e *Engine) reroute(ln *lane) {
	queue := ln.queue
	ln.queue = nil
	for _, w := range queue {
		e.laneFor(w.to).enqueue(w)
	}
}

func (e *Engine) dispatchAll(now time.Time) {
	for _, ln := range e.lanes {
		e.dispatch(ln, now)
	}
}

// dispatch lets out the requests whose turn has come, turns away those that
// cannot go, and sets the lane's timer for the rest.
func (e *Engine) dispatch(ln *lane, now time.Time) {
	inFlight := func(name string) int {
		if other := e.lanes[laneKey{ln.scope, name}]; other != nil {
			return other.flow.InFlight
		}
		return 0
	}
	for len(ln.queue) > 0 {
		w := ln.queue[0]
		var turn quota.Turn
		if ln.breaker.State(now) != quota.Open {
			turn = e.ledger.Turn(w.to, ln.name, &ln.flow, inFlight, now)
		}
		if turn.At.After(now) {
			e.postpone(ln, turn, now)
			return
		}
		ln.queue = slices.Delete(ln.queue, 0, 1)
		if slot, ok := ln.breaker.allow(now); ok {
			w.slot, ln.usedAt = slot, now
			ln.flow.Depart(turn, now)
			ln.flow.InFlight++
		} else {
			w.refusal = ln.breaker.refusal(now)
		}
		w.signal()
	}
}

// postpone tells a lane's requests when the next turn is. Those that would
// run out of patience first give up now rather than later.
func (e *Engine) postpone(ln *lane, turn quota.Turn, now time.Time) {
	ln.flow.Wait(turn)
	wakeAt, head := turn.At, ln.queue[0]
	ln.remove(func(w *waiter) bool {
		late := !w.deadline.IsZero() && turn.At.After(w.deadline)
		if late && turn.Provisional && w.deadline.After(now) {
			late = false
			if w.deadline.Before(wakeAt) {
				wakeAt = w.deadline
			}
		}
		if late {
			w.refusal = tooLong(turn, w.patience, now)
		}
		// Waking a long queue at every turn would take time by the square of its length.
		if late || w.wantsIt && (w == head || turn.At.Sub(w.turn.At).Abs() >= time.Second) {
			w.turn = turn
			w.signal()
		}
		return late
	})
	if ln.timer != nil {
		ln.timer.Reset(wakeAt.Sub(now))
		return
	}
	ln.timer = time.AfterFunc(wakeAt.Sub(now), func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.dispatch(ln, wallNow())
	})
}

func tooLong(turn quota.Turn, patience time.Duration, now time.Time) *GaveUpError {
	why := "requests are being spaced out to make the quota last"
	switch turn.Reason {
	case quota.WaitHold:
		why = "the server asked for a pause"
	case quota.WaitReset, quota.WaitBackoff:
		why = "the quota is used up"
	}
	return &GaveUpError{WaitTooLong, overMaxWait(why, patience, turn.At, now), turn.At}
}

const comeBack = "come back "

func overMaxWait(why string, maxWait time.Duration, at, now time.Time) string {
	return fmt.Sprintf("%s, and the wait would exceed max_wait (%s); %s", why, quota.Brief(maxWait), comeBack+when(at, now))
}
