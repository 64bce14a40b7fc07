package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// account is a user with a home, and so a configuration and a history, of its own.
type account struct {
	t    *testing.T
	home string
	env  []string
}

func newAccount(t *testing.T, env ...string) *account {
	home := t.TempDir()
	return &account{t, home, append(env, "HOME="+home, "RATETOP_CONFIG="+filepath.Join(home, "config.toml"), "GORACE=atexit_sleep_ms=0")}
}

func (a *account) write(name, text string) string {
	path := filepath.Join(a.home, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		a.t.Fatal(err)
	}
	return path
}

// expect runs ratetop, checks its exit code and that it prints each of some
// phrases, and returns what it printed.
func (a *account) expect(args string, code int, phrases ...string) string {
	a.t.Helper()
	out, got := a.run(args)
	for _, phrase := range phrases {
		if !strings.Contains(out, phrase) {
			a.t.Errorf("ratetop %s does not say %q:\n%s", args, phrase, out)
		}
	}
	if got != code {
		a.t.Errorf("ratetop %s exits %d, not %d:\n%s", args, got, code, out)
	}
	return out
}

func (a *account) run(args string) (string, int) {
	cmd := exec.Command("ratetop", strings.Fields(args)...)
	cmd.Env = a.env
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// transcript gathers what a running process prints.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// daemon is a process that runs until its test ends.
type daemon struct {
	*exec.Cmd
	stdout, stderr transcript
	url            string
}

func (a *account) launch(program string, args ...string) *daemon {
	d := &daemon{Cmd: exec.Command(program, args...)}
	d.Env, d.Stdout, d.Stderr = a.env, &d.stdout, &d.stderr
	if err := d.Start(); err != nil {
		a.t.Fatal(err)
	}
	a.t.Cleanup(func() {
		d.Process.Signal(syscall.SIGCONT)
		d.Process.Signal(syscall.SIGTERM)
		if err := d.Wait(); err != nil || a.t.Failed() {
			a.t.Errorf("%s ended with %v, and logged:\n%s", program, err, &d.stderr)
		}
	})
	return d
}

func (a *account) serve(args ...string) *daemon {
	d := a.launch("ratetop", append([]string{"serve", "--listen", "0"}, args...)...)
	d.url = awaitMatch(a.t, `^(http://127\.0\.0\.1:\d+)\n`, d.stdout.String)
	return d
}

// awaitMatch waits for text to match a pattern, and returns the last group.
func awaitMatch(t *testing.T, pattern string, text func() string) string {
	t.Helper()
	re := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if match := re.FindStringSubmatch(text()); match != nil {
			return match[len(match)-1]
		}
	}
	t.Fatalf("no match for %s in:\n%s", pattern, text())
	return ""
}

// ask returns a response's status and body, as "200 ok".
func (d *daemon) ask(method, path, token string) string {
	req, _ := http.NewRequest(method, d.url+path, nil)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return fmt.Sprintf("%d %s", resp.StatusCode, body)
}

func (d *daemon) metrics() string { return d.ask("GET", "/metrics", "") }

// quotaAPI has as much left of 100 as its path says. At /refuse it refuses, and
// quotes the request's credentials.
func quotaAPI(t *testing.T) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path == "/refuse" {
			w.Header().Set("Retry-After", "3000")
			http.Error(w, "slow down, "+r.Header.Get("Authorization")+" "+r.URL.RawQuery, http.StatusTooManyRequests)
			return
		}
		w.Header().Set("X-RateLimit-Limit", "100")
		w.Header().Set("X-RateLimit-Remaining", r.URL.Path[1:])
		w.Header().Set("X-RateLimit-Reset", "3000")
	}))
	t.Cleanup(api.Close)
	return api.URL, requests
}

func apiTable(name, url, interval string) string {
	return fmt.Sprintf("[[api]]\nname = %q\nurl = %q\ninterval = %q\n", name, url, interval)
}

func TestAViewerSeesAllButTheCredentials(t *testing.T) {
	t.Parallel()
	api, requests := quotaAPI(t)
	owner, viewer := newAccount(t, "KEY=hunter2hunter2"), newAccount(t)
	owner.write("config.toml", apiTable("shop", api+"/5", "1h")+
		apiTable("bank", api+"/refuse?api_key=${KEY}", "1h")+`headers = { Authorization = "Bearer ${KEY}" }`)
	server := owner.serve()
	awaitMatch(t, `(?s)status="throttled".*status="low"|status="low".*status="throttled"`, server.metrics)

	seen := viewer.expect("check --attach "+server.url+" --attach "+server.url+"/metrics", 2, "5/100 5%", "LOW", "THROTTLED", "shop @127.0.0.1:")
	if strings.Count(seen, "5/100") != 1 {
		t.Errorf("one server is shown twice:\n%s", seen)
	}
	awaitMatch(t, `"msg":"refusal","api":"bank".*slow down`, server.stderr.String)
	if all := seen + server.metrics() + server.ask("GET", "/feed", "") + server.stderr.String(); strings.Contains(all, "hunter2") {
		t.Errorf("a credential is in:\n%s", all)
	}
	for line := range strings.Lines(server.stderr.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	if got := server.ask("POST", "/feed", ""); !strings.HasPrefix(got, "405") || requests.Load() != 2 {
		t.Errorf("a POST got %q, and the API has had %d requests", got, requests.Load())
	}
}

func TestAReloadKeepsHoldsCountersAndAWorkingConfiguration(t *testing.T) {
	t.Parallel()
	api, requests := quotaAPI(t)
	owner, bank := newAccount(t), apiTable("bank", api+"/refuse", "1s")
	owner.write("config.toml", bank)
	server := owner.serve()
	const refusedOnce = `(?s:api="bank",verdict="rate_limited"} 1\n.*api="bank",pool="default",status="throttled")`
	awaitMatch(t, refusedOnce, server.metrics)

	for logged, text := range map[string]string{
		"intervall": bank + "intervall = 1", "nothing to watch": "", "MISSING": bank + `headers = { Authorization = "${MISSING}" }`,
	} {
		owner.write("config.toml", text)
		server.Process.Signal(syscall.SIGHUP)
		awaitMatch(t, "keeping the old configuration.*"+logged, server.stderr.String)
		awaitMatch(t, "(?s)reload_successful 0\n.*"+refusedOnce, server.metrics)
	}

	owner.write("config.toml", apiTable("shop", api+"/90", "1h")+bank)
	for reloads := 1; reloads <= 2; reloads++ {
		server.Process.Signal(syscall.SIGHUP)
		awaitMatch(t, fmt.Sprintf(`(?s)(.*"reloaded"){%d}`, reloads), server.stderr.String)
		awaitMatch(t, `(?s)reload_successful 1\n.*api="shop",verdict="ok"} 1\n.*api="shop",pool="default"} 90`, server.metrics)
		awaitMatch(t, refusedOnce, server.metrics)
	}
	if n := strings.Count(server.stderr.String(), `"msg":"throttled"`); n != 1 || requests.Load() != 2 {
		t.Errorf("the hold was logged %d times, and the API has had %d requests", n, requests.Load())
	}
}

func TestATokenGuardsAllButHealthAndCanBeChanged(t *testing.T) {
	t.Parallel()
	api, _ := quotaAPI(t)
	owner := newAccount(t)
	owner.write("config.toml", apiTable("shop", api+"/90", "1h"))
	server := owner.serve("--token-file", owner.write("token", "\xef\xbb\xbfsesame\r\n"))
	awaitMatch(t, `remaining\{.*\} 90`, func() string { return server.ask("GET", "/metrics", "sesame") })
	for path, want := range map[string]string{"/healthz": "200 ok", "/metrics": "401", "/feed": "401", "/feed/levels": "401", "/": "401"} {
		if got := server.ask("GET", path, ""); !strings.HasPrefix(got, want) {
			t.Errorf("%s without the token: %s", path, got)
		}
	}
	check := "check --attach " + server.url
	newAccount(t).expect(check, 3, "it needs a token; set RATETOP_TOKEN")
	newAccount(t, "RATETOP_TOKEN=sesame").expect(check, 0, "90/100")

	owner.write("token", "")
	server.Process.Signal(syscall.SIGHUP)
	awaitMatch(t, "the file is empty", server.stderr.String)
	newAccount(t).expect(check, 3, "it needs a token")

	path := owner.write("token", "\xff\xfen\x00e\x00w\x00")
	server.Process.Signal(syscall.SIGHUP)
	awaitMatch(t, "reloaded", server.stderr.String)
	newAccount(t, "RATETOP_TOKEN=sesame").expect(check, 3, "it refuses the token")
	newAccount(t, "RATETOP_TOKEN=sesame").expect(check+" --token-file "+path, 0, "90/100")
}

func TestCheckCannotTellWithoutARemote(t *testing.T) {
	t.Parallel()
	var tokens atomic.Int32
	broken := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/feed" && r.Header.Get("Authorization") != "" {
			tokens.Add(1)
		}
		panic(http.ErrAbortHandler)
	}))
	defer broken.Close()
	a := newAccount(t, "RATETOP_TOKEN=sesame")
	a.expect("check --attach "+broken.URL, 3, "(server)", "cannot read from it")
	a.expect("check --json --pool core --prometheus "+broken.URL, 3, `"error":"cannot read from it`)
	if tokens.Load() != 0 {
		t.Error("the token for --attach went to Prometheus")
	}
	a.expect("check --attach=", 3, "--attach: not a valid address")
	a.expect("check --prometheus=", 3, "--prometheus: not a valid address")
}

func TestServeSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	api, _ := quotaAPI(t)
	a := newAccount(t)
	a.write("config.toml", "")
	a.expect("serve --listen 0", 3, "nothing to watch")
	a.expect("serve "+api+" --listen "+api, 3, "address already in use", "--listen")
	a.expect("serve "+api+" --listen 0 --token-file "+a.write("token", "two words"), 3, "one word")
	a.expect("serve "+api+" --listen 0 --token-file "+a.write("token", strings.Repeat("x", 9000)), 3, "over the limit")
	if out := a.expect("serve "+api+" --listen 0 --token-file sesame", 3, "no such file"); strings.Contains(out, "sesame") {
		t.Errorf("what may be a token is in: %s", out)
	}
}

func TestAJobsOwnCredentialIsAPoolOfTheServersAPI(t *testing.T) {
	t.Parallel()
	api, _ := quotaAPI(t)
	owner, viewer := newAccount(t), newAccount(t)
	owner.write("config.toml", apiTable("shop", api+"/80", "1h")+`headers = { Authorization = "Bearer the-owners-token" }`)
	server := owner.serve()
	awaitMatch(t, `^200 `, func() string { return server.ask("GET", "/feed", "") })

	proxy := owner.launch("ratetop", "proxy", "shop", "--listen", "0")
	job := &daemon{url: awaitMatch(t, `(http://127\.0\.0\.1:\d+)`, proxy.stdout.String)}
	job.ask("GET", "/5", "the-jobs-own-token")
	awaitMatch(t, `ratetop_pool_remaining{api="shop",pool="default",scope="key:\w+"} 5\n`, server.metrics)
	if metrics := server.metrics(); strings.Count(metrics, "ratetop_api_state{") != 1 {
		t.Errorf("the API has two sets of series:\n%s", metrics)
	}
	awaitMatch(t, `(?s)80/100.*5/100|5/100.*80/100`, func() string {
		seen, _ := viewer.run("check --attach " + server.url)
		return seen
	})
}

func TestBytesPastTheEndOfAResponseAreNotPrinted(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, buffer, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok, and you sent "+r.Header.Get("X-Api-Key"))
		buffer.ReadByte()
	}))
	defer api.Close()
	a := newAccount(t)
	a.write("config.toml", "")
	if out, _ := a.run("fire -n 20 -H X-Api-Key:sesame-key " + api.URL); strings.Contains(out, "sesame") || !strings.Contains(out, "of 20 succeeded") {
		t.Errorf("fire printed:\n%s", out)
	}
}
