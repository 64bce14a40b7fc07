// Package intercept is a forward proxy for a job that calls its APIs by their
// real URLs. It decrypts the targets' traffic and hands it to their proxies;
// everything else is tunnelled untouched.
package intercept

import (
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"ratetop/probe/config"
	"ratetop/probe/engine"
	"ratetop/probe/proxy"
	"ratetop/probe/proxy/job"
)

// maxOthers is how many of the other hosts that a job called are remembered.
const maxOthers = 5

// Interceptor is the forward proxy of one run.
type Interceptor struct {
	targets []*target
	// user is in the job's environment alone, and admits it to the proxy.
	user   *url.Userinfo
	server *proxy.Server
	onward onward
	// transport carries unencrypted requests for other hosts.
	transport *http.Transport
	// folder holds the certificate bundles.
	folder string

	mu     sync.Mutex
	others []string
}

// Start serves the proxies' origins on listener, and changes env so that a job
// will call them there. Other hosts are reached as env said before.
func Start(listener net.Listener, proxies []*proxy.Proxy, env job.Env) (*Interceptor, error) {
	var hosts []string
	for _, p := range proxies {
		hosts = append(hosts, p.Origin().Host)
	}
	ca, err := newAuthority(hosts, time.Now())
	if err != nil {
		return nil, fmt.Errorf("cannot make a certificate for %s: %w", strings.Join(hosts, ", "), err)
	}
	i := &Interceptor{user: url.UserPassword("ratetop", rand.Text()), onward: onwardFrom(env)}
	if i.folder, err = trust(env, ca.pem); err != nil {
		return nil, fmt.Errorf("cannot write the certificate bundle for --intercept: %w", err)
	}
	route(env, &url.URL{Scheme: "http", User: i.user, Host: listener.Addr().String()}, hosts)

	secured := &tls.Config{Certificates: []tls.Certificate{ca.leaf}, NextProtos: []string{"h2", "http/1.1"}}
	for _, p := range proxies {
		i.targets = append(i.targets, newTarget(p, secured))
	}
	i.transport = engine.NewTransport(nil)
	i.transport.Proxy = func(r *http.Request) (*url.URL, error) { return i.onward(r.URL) }
	i.server = proxy.Serve(listener, http.HandlerFunc(i.serve))
	return i, nil
}

// Close ends every connection, and removes the certificate bundles.
func (i *Interceptor) Close() {
	i.server.Close()
	for _, t := range i.targets {
		t.server.Close()
	}
	i.transport.CloseIdleConnections()
	os.RemoveAll(i.folder)
}

// Distrusted reports whether the job refused the certificate for p's origin.
func (i *Interceptor) Distrusted(p *proxy.Proxy) bool {
	return slices.ContainsFunc(i.targets, func(t *target) bool { return t.proxy == p && t.distrusted() })
}

// Others lists the first few hosts that the job called and that are no target's.
func (i *Interceptor) Others() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.others)
}

func (i *Interceptor) serve(w http.ResponseWriter, r *http.Request) {
	connect := r.Method == http.MethodConnect
	switch {
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(config.BasicOf(i.user))) != 1:
		w.Header().Set("Proxy-Authenticate", `Basic realm="ratetop"`)
		proxy.Refuse(w, http.StatusProxyAuthRequired, "not_the_job", "this proxy serves one job, which has its password in HTTPS_PROXY")
		return
	case r.URL.Host == "":
		proxy.Refuse(w, http.StatusBadRequest, "bad_request", "this is a forward proxy: call the API by its real URL")
		return
	}

	origin := config.OriginOf(r.URL)
	for _, t := range i.targets {
		switch {
		case connect && t.proxy.Origin().Address() == origin.Address():
			t.open(w, r)
			return
		case t.proxy.Origin() == origin:
			t.proxy.Intercepting().ServeHTTP(w, r)
			return
		}
	}
	i.noteOther(origin.Address())
	if connect {
		i.tunnel(w, r)
	} else {
		proxy.Forward(w, r, i.transport)
	}
}

func (i *Interceptor) noteOther(address string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if len(i.others) < maxOthers && !slices.Contains(i.others, address) {
		i.others = append(i.others, address)
	}
}
