package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"ratetop/probe/config"
	"ratetop/quota/dialect"
)

// maxRetryAfter is the longest wait that a webhook may ask for and be tried again.
const maxRetryAfter = 60

// webhook is a URL. It is a secret, host and all, so no error quotes it.
type webhook string

// post uses the transport alone, which follows no redirect. It asks for another
// try only if the message was certainly not accepted.
func (url webhook) post(ctx context.Context, payload []byte) (retryIn time.Duration, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(url), bytes.NewReader(payload))
	if err != nil {
		return 0, errors.New("its address is not valid")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "ratetop")
	if req.URL.User != nil {
		req.Header.Set("Authorization", config.BasicOf(req.URL.User))
	}
	// Alerts are rare, and a connection that has gone stale could lose one.
	transport := http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
			retryIn = time.Second
		}
		return retryIn, errors.New(networkFault(err))
	}
	resp.Body.Close()

	switch status := resp.StatusCode; {
	case status/100 == 2:
		return 0, nil
	case status/100 == 3:
		return 0, fmt.Errorf("it answered %d, and redirects are not followed; configure the final address", status)
	case status == http.StatusTooManyRequests:
		if seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After")); seconds <= maxRetryAfter {
			retryIn = time.Duration(max(1, seconds)) * time.Second
		}
	}
	return retryIn, errors.New("it answered " + dialect.StatusLine(resp.StatusCode))
}

func networkFault(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host was not found"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return "it gave no valid answer"
}
