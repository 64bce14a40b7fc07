//go:build bench && linux

package bench_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"
)

// TestSoak runs a serve of 300 APIs that run dry every minute, a dashboard of
// the same, and a proxy under load, for half an hour. It prints what each holds
// every five minutes. A history grows until it reaches its bounds, so this one
// starts with some such days behind it, which takes a test's fake clock.
func TestSoak(t *testing.T) {
	h, metrics, proxy := newHome(t), freeAddress(), freeAddress()
	h.configure(300, newFleet(t, 50, time.Minute).url, `interval = "1s"`)
	must(0, h.command(binary, "check").Run())
	// The ages differ, or all the files would grow and be compacted in step.
	age := 48 * time.Hour
	for keys := range slices.Chunk(h.keys(), 10) {
		h.recordPast(t, keys, age, time.Minute)
		age += 2 * time.Hour
	}

	commands := []*exec.Cmd{
		h.command(binary, "serve", "--listen", metrics),
		h.command(binary, "proxy", newFleet(t, 1e9, time.Hour).url, "--listen", proxy),
		h.command(binary),
	}
	var goroutines []func() int
	for _, cmd := range commands {
		goroutines = append(goroutines, countGoroutines(t, cmd))
	}
	processes := []process{launch(t, commands[0]), launch(t, commands[1])}
	dashboard := openScreen(t, commands[2])
	processes = append(processes, dashboard.process)
	awaitListener(t, proxy)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}}
	for range 8 {
		go func() {
			for i := 0; t.Context().Err() == nil; i++ {
				fetch(client, fmt.Sprintf("http://%s/route%d", proxy, i%2000))
				time.Sleep(10 * time.Millisecond)
			}
		}()
	}

	fmt.Printf("history at the start: %.1f MiB\n", h.historyMiB())
	fmt.Println("minute  serve, proxy and dashboard: MiB, goroutines and descriptors  history MiB")
	for minute := 5; minute <= 30; minute += 5 {
		for range 20 {
			dashboard.watch(15 * time.Second)
			fetch(client, "http://"+metrics+"/metrics")
		}
		fmt.Printf("%6d", minute)
		for i, p := range processes {
			fmt.Printf("  %6.1f %4d %4d    ", p.mib("VmRSS"), goroutines[i](), len(must(os.ReadDir(p.proc("fd")))))
		}
		fmt.Printf("  %6.1f\n", h.historyMiB())
	}
}

// liveGoroutine matches its line in a scheduler trace. Status 6 is dead.
var liveGoroutine = regexp.MustCompile(`(?m)^  G\d+: status=[^6]`)

// countGoroutines has a command's runtime list them now and then, and returns a
// function that counts those of the latest whole list.
func countGoroutines(t *testing.T, cmd *exec.Cmd) func() int {
	trace := must(os.Create(newHome(t).write("trace", "")))
	t.Cleanup(func() { trace.Close() })
	cmd.Stderr, cmd.Env = trace, append(cmd.Env, "GODEBUG=schedtrace=20000,scheddetail=1")
	return func() int {
		lists := bytes.Split(must(os.ReadFile(trace.Name())), []byte("SCHED "))
		return len(liveGoroutine.FindAll(lists[len(lists)-2], -1))
	}
}
