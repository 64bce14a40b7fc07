package intercept

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"ratetop/probe/config"
	"ratetop/probe/proxy"
	"ratetop/probe/proxy/job"
)

// onward returns the user's own proxy for a URL, or nil to go direct.
type onward func(*url.URL) (*url.URL, error)

func onwardFrom(env job.Env) onward {
	proxies := httpproxy.Config{
		HTTPProxy:  cmp.Or(env.Either("HTTP_PROXY"), env.Either("ALL_PROXY")),
		HTTPSProxy: cmp.Or(env.Either("HTTPS_PROXY"), env.Either("ALL_PROXY")),
		NoProxy:    env.Either("NO_PROXY"),
	}
	return proxies.ProxyFunc()
}

// tunnel joins the job to a host that is no target, and reads nothing.
func (i *Interceptor) tunnel(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), connectTimeout)
	server, err := i.onward.dial(ctx, r.URL.Host)
	cancel()
	if err != nil {
		proxy.Refuse(w, http.StatusBadGateway, "no_tunnel", fmt.Sprintf("cannot reach %s: %v", r.URL.Host, err))
		return
	}
	defer server.Close()
	client, err := establish(w)
	if err != nil {
		return
	}
	defer client.Close()
	defer context.AfterFunc(r.Context(), func() { client.Close(); server.Close() })()

	sent := make(chan struct{})
	go func() {
		defer close(sent)
		relay(server, client)
	}()
	relay(client, server)
	<-sent
}

// relay copies one direction of a tunnel. A clean end is passed on as a half
// close, since the other direction may have more to say.
func relay(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil || closeWrite(to) != nil {
		to.Close()
		from.Close()
	}
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// establish accepts a CONNECT, and returns the client's end of the tunnel.
func establish(w http.ResponseWriter) (net.Conn, error) {
	conn, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		conn.Close()
		return nil, err
	}
	return resume(conn, buffer.Reader), nil
}

func (o onward) dial(ctx context.Context, address string) (net.Conn, error) {
	via, err := o(&url.URL{Scheme: "https", Host: address})
	switch {
	case err != nil:
		return nil, err
	case via == nil:
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	case via.Scheme == "http" || via.Scheme == "https":
		return connect(ctx, via, address)
	}
	dialer, err := socks.FromURL(via, socks.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", address)
}

// connect asks the HTTP proxy at via for a tunnel to address.
func connect(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if via.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", config.OriginOf(via).Address())
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if via.User != nil {
		req.Header.Set("Proxy-Authorization", config.BasicOf(via.User))
	}
	var resp *http.Response
	buffer := bufio.NewReader(conn)
	if err = req.Write(conn); err == nil {
		resp, err = http.ReadResponse(buffer, req)
	}
	if err == nil && resp.StatusCode/100 != 2 {
		err = fmt.Errorf("the proxy at %s answered %d", via.Host, resp.StatusCode)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return resume(conn, buffer), nil
}

// resume returns conn with the bytes that buffer has read ahead put back.
func resume(conn net.Conn, buffer *bufio.Reader) net.Conn {
	if buffer.Buffered() == 0 {
		return conn
	}
	return resumed{conn, io.MultiReader(io.LimitReader(buffer, int64(buffer.Buffered())), conn)}
}

type resumed struct {
	net.Conn
	reader io.Reader
}

func (r resumed) Read(p []byte) (int, error) { return r.reader.Read(p) }
func (r resumed) CloseWrite() error          { return closeWrite(r.Conn) }
