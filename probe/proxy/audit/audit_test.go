package audit_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"ratetop/probe/config"
	"ratetop/probe/engine"
	"ratetop/probe/proxy/audit"
	"ratetop/probe/proxy/drill"
	"ratetop/quota"
	"ratetop/quota/dialect"
)

const ms = time.Millisecond

// server answers a request that arrives some time into the run.
type server func(elapsed time.Duration) drill.Fault

var fine = drill.Fault{Status: http.StatusOK}

func always(status int, retryAfter, body string) server {
	header := http.Header{}
	if retryAfter != "" {
		header.Set("Retry-After", retryAfter)
	}
	return func(time.Duration) drill.Fault {
		return drill.Fault{Status: status, Header: header, Body: []byte(body)}
	}
}

func between(from, to time.Duration, s server) server {
	return func(elapsed time.Duration) drill.Fault {
		if elapsed < from || elapsed >= to {
			return fine
		}
		return s(elapsed)
	}
}

func drilled(percent float64, seed uint64) server {
	d := drill.New(drill.Plan{Percent: percent, Seed: seed})
	return func(time.Duration) drill.Fault {
		if fault := d.Decide(drill.Request{}, time.Now()).Fault; fault != nil {
			return *fault
		}
		return fine
	}
}

// job is a client. Its zero value sends one GET, once.
type job struct {
	method string
	// Each worker starts stagger after the last, and has tasks to do, with
	// think between them. Tasks have their own URLs unless they are the same.
	workers, tasks int
	stagger, think time.Duration
	same           bool

	retries int
	// pause is before retry n, from 0. The client waits out a longer
	// Retry-After unless it is rude, and retries a 4xx only if it is stubborn.
	pause          func(n int, random float64) time.Duration
	rude, stubborn bool
	// header, if set, is added to each attempt of a task.
	header func(task string, attempt int) (name, value string)
}

func jittered(n int, random float64) time.Duration {
	return time.Duration(random * float64(time.Second<<n))
}
func doubling(n int, _ float64) time.Duration { return 100 * ms << n }

func fixed(d time.Duration) func(int, float64) time.Duration {
	return func(int, float64) time.Duration { return d }
}

func sameKey(task string, _ int) (string, string) { return "Idempotency-Key", task }
func freshKey(task string, n int) (string, string) {
	return "Idempotency-Key", fmt.Sprint(task, "/", n)
}
func freshToken(_ string, n int) (string, string) { return "Authorization", fmt.Sprint("Bearer ", n) }

// run plays the job against a server, in simulated time.
func (j job) run(t *testing.T, s server, seed uint64) (report audit.Report) {
	synctest.Test(t, func(*testing.T) {
		startAt := time.Now()
		a := audit.New(startAt)
		var workers sync.WaitGroup
		for worker := range max(1, j.workers) {
			workers.Go(func() {
				random := rand.New(rand.NewPCG(seed, uint64(worker)))
				time.Sleep(time.Duration(worker) * j.stagger)
				for task := range max(1, j.tasks) {
					j.perform(fmt.Sprint(worker, "-", task), random, func(r *http.Request) (drill.Fault, quota.Answer) {
						return exchange(a, r, s(time.Since(startAt)))
					})
					time.Sleep(j.think)
				}
			})
		}
		workers.Wait()
		report = a.Report()
	})
	return report
}

func (j job) perform(task string, random *rand.Rand, send func(*http.Request) (drill.Fault, quota.Answer)) {
	for n := 0; ; n++ {
		r := &http.Request{Method: cmp.Or(j.method, "GET"), URL: &url.URL{Path: "/items"}, Header: http.Header{}}
		if !j.same {
			r.URL.RawQuery = task
		}
		if j.header != nil {
			r.Header.Set(j.header(task, n))
		}
		got, answer := send(r)
		transient := answer.Verdict.Failed() || answer.Verdict == quota.RateLimited
		if got.Status == http.StatusOK || n == j.retries || !transient && !j.stubborn {
			return
		}
		pause := j.pause(n, random.Float64())
		if !j.rude {
			pause = max(pause, answer.RetryAfter.Value)
		}
		time.Sleep(pause)
	}
}

// exchange does what the proxy does.
func exchange(a *audit.Audit, r *http.Request, got drill.Fault) (drill.Fault, quota.Answer) {
	time.Sleep(ms)
	arrivedAt := time.Now()
	answer := dialect.Read(dialect.Response{Status: got.Status, Header: got.Header, Body: got.Body}, arrivedAt, nil)
	time.Sleep(max(2*ms, time.Until(a.AnswerAt(answer.Verdict, arrivedAt))))
	a.Record(audit.Call{
		API: &config.API{Name: "api"}, Route: r.URL.Path, Request: r, ArrivedAt: arrivedAt, AnsweredAt: time.Now(),
		Response: &http.Response{StatusCode: got.Status, Header: got.Header}, Verdict: answer.Verdict,
	})
	return got, answer
}

func kinds(findings []audit.Finding) []audit.Kind {
	var found []audit.Kind
	for _, f := range findings {
		found = append(found, f.Kind)
	}
	return found
}

func TestEachFindingHasABadClientAndACorrectOne(t *testing.T) {
	const billing = `{"error":{"code":"insufficient_quota"}}`
	down := always(502, "", "")
	for name, test := range map[string]struct {
		want         audit.Kind
		server       server
		bad, correct job
	}{
		"early after a 429": {audit.EarlyRetry, between(0, 100*ms, always(429, "2", "")),
			job{retries: 1, pause: doubling, rude: true}, job{retries: 1, pause: doubling}},
		"early after a 503": {audit.EarlyRetry, always(503, "2", ""),
			job{retries: 5, pause: doubling, rude: true}, job{retries: 5, pause: doubling}},
		"early among workers": {audit.EarlyRetry, always(429, "2", ""),
			job{workers: 8, retries: 2, pause: doubling, rude: true}, job{workers: 8, retries: 2, pause: doubling}},
		"early among workers on one URL": {audit.EarlyRetry, always(429, "2", ""),
			job{workers: 8, same: true, retries: 2, pause: doubling, rude: true}, job{workers: 8, same: true, retries: 2, pause: doubling}},
		"a POST with no key": {audit.UnsafeRepeat, down,
			job{method: "POST", retries: 1, pause: doubling}, job{method: "POST", workers: 8, stagger: 20 * ms, same: true}},
		"a PATCH with a new key": {audit.UnsafeRepeat, down,
			job{method: "PATCH", retries: 2, pause: doubling, header: freshKey},
			job{method: "PATCH", tasks: 3, same: true, retries: 2, pause: doubling, header: sameKey}},
		"no pause": {audit.NoBackoff, down, job{retries: 3, pause: fixed(0)}, job{retries: 3, pause: doubling}},
		"no pause among workers on one URL": {audit.NoBackoff, down,
			job{workers: 8, same: true, retries: 4, pause: fixed(0)}, job{workers: 8, same: true, retries: 4, pause: doubling}},
		"a short fixed pause": {audit.NoBackoff, down, job{retries: 5, pause: fixed(200 * ms)}, job{retries: 5, pause: jittered}},
		"no end": {audit.EndlessRetries, always(503, "1", ""),
			job{retries: 40, pause: fixed(0)}, job{tasks: 10, same: true, retries: 4, pause: fixed(0)}},
		"a 401": {audit.HopelessRetry, always(401, "", ""),
			job{retries: 1, pause: doubling, stubborn: true}, job{retries: 1, pause: doubling, stubborn: true, header: freshToken}},
		"a billing error": {audit.HopelessRetry, always(429, "", billing),
			job{retries: 1, pause: doubling, stubborn: true}, job{workers: 8, same: true, retries: 1, pause: doubling}},
		"an outage": {audit.OutageHammered, between(10*time.Second, time.Minute, down),
			job{tasks: 50, think: 600 * ms}, job{tasks: 50, think: 600 * ms, retries: 5, pause: jittered}},
		"an outage from the start": {audit.OutageHammered, down,
			job{workers: 4, tasks: 200, think: 50 * ms}, job{workers: 4, tasks: 20, retries: 3, pause: doubling}},
	} {
		t.Run(name, func(t *testing.T) {
			report := test.bad.run(t, test.server, 1)
			if !slices.Equal(kinds(report.Findings), []audit.Kind{test.want}) {
				t.Errorf("the bad client earned %+v", report.Findings)
			}
			if report = test.correct.run(t, test.server, 1); len(report.Findings) > 0 || !report.Tested {
				t.Errorf("the correct client earned %+v", report)
			}
		})
	}
}

func TestCorrectWorkersEarnNoFinding(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		j := job{
			workers: 1 + random.IntN(16), tasks: 1 + random.IntN(10), same: random.IntN(2) == 0,
			stagger: time.Duration(random.IntN(40)) * ms, think: time.Duration(random.IntN(3)) * 50 * ms,
			retries: 4, pause: jittered,
		}
		if random.IntN(2) == 0 {
			j.method, j.header = "POST", sameKey
		}
		percent := []float64{10, 50, 100}[random.IntN(3)]
		if percent == 100 {
			j.tasks = 1
		}
		if report := j.run(t, drilled(percent, seed), seed); len(report.Findings) > 0 {
			t.Errorf("seed %d, %v%%, %+v earned %+v", seed, percent, j, report.Findings)
		}
	}
}

// roundTripper plays the proxy and the API for a real engine.
type roundTripper func(*http.Request) drill.Fault

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	got := f(r)
	return &http.Response{StatusCode: got.Status, Header: got.Header, Body: http.NoBody}, nil
}

func TestRatetopsOwnRequestsPass(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(*testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			percent, workers, tasks := []float64{50, 100}[seed%2], []int{1, 1, 2, 8}[random.IntN(4)], 1+random.IntN(20)
			a, s := audit.New(time.Now()), drilled(percent, seed)
			e := engine.New(engine.Options{Rules: quota.DefaultRules(), Random: random.Float64, Transport: roundTripper(func(r *http.Request) drill.Fault {
				got, _ := exchange(a, r, s(0))
				return got
			})})
			var running sync.WaitGroup
			for range workers {
				running.Go(func() {
					for range tasks {
						e.Send(httptest.NewRequest("GET", "/items", nil), engine.Policy{Origin: quota.FromTest})
					}
				})
			}
			running.Wait()
			if found := a.Report().Findings; len(found) > 0 {
				t.Errorf("seed %d, %v%%, %d workers earned %+v", seed, percent, workers, found)
			}
		})
	}
}

func TestRudeClientIsCaughtInAnyDrill(t *testing.T) {
	for seed := range uint64(50) {
		for _, j := range []job{{tasks: 40, same: true}, {tasks: 5, workers: 8}} {
			j.retries, j.pause, j.rude = 4, fixed(200*ms), true
			if found := kinds(j.run(t, drilled(50, seed), seed).Findings); !slices.Contains(found, audit.EarlyRetry) {
				t.Errorf("seed %d, %+v earned only %v", seed, j, found)
			}
		}
	}
}

func TestWaitingOutRefusalsIsNotEndless(t *testing.T) {
	if report := (job{retries: 100, pause: fixed(0)}).run(t, always(429, "1", ""), 1); len(report.Findings) > 0 {
		t.Errorf("findings = %+v", report.Findings)
	}
}

func TestEvidenceNamesTheCalls(t *testing.T) {
	report := job{retries: 1, pause: doubling, rude: true}.run(t, always(429, "2", ""), 1)
	const want = "call 1 got 429 with Retry-After 2s; call 2 repeated it 101ms later"
	if f := report.Findings[0]; f.Route != "GET /items" || f.Count != 1 || f.Evidence[0].Detail != want {
		t.Errorf("finding = %+v", f)
	}
}

func TestNeverRetriedIsOnlyANote(t *testing.T) {
	for _, test := range []struct {
		job   job
		notes int
	}{{job{}, 1}, {job{method: "POST"}, 0}, {job{retries: 1, pause: doubling}, 0}} {
		if report := test.job.run(t, always(502, "", ""), 1); len(report.Notes) != test.notes || len(report.Findings) > 0 {
			t.Errorf("%+v earned %+v", test.job, report)
		}
	}
}

func TestRunWithoutAFaultTestedNothing(t *testing.T) {
	if report := (job{tasks: 3}).run(t, always(404, "", ""), 1); report.Tested || report.Calls != 3 {
		t.Errorf("report = %+v", report)
	}
}
