package proxy

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync"
)

// Forward passes a request to its own URL through transport, and each piece of
// the response back as it comes. It changes only what describes the connection.
func Forward(w http.ResponseWriter, r *http.Request, transport http.RoundTripper) {
	reverse := httputil.ReverseProxy{
		Rewrite:    restore,
		Transport:  transport,
		BufferPool: &buffers,
		ErrorLog:   silence,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			Refuse(w, http.StatusBadGateway, kindUnanswered, err.Error())
		},
	}
	reverse.ServeHTTP(unbuffered{w}, r)
}

// silence is the log for net/http, since the terminal belongs to the job.
var silence = log.New(io.Discard, "", 0)

// restore undoes what httputil does to protect a server from strangers. The
// client here is the user's own job, and may have signed any part.
func restore(r *httputil.ProxyRequest) {
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
	// Trailers are filled in only as the body ends, so a copy would stay empty.
	r.Out.Trailer = r.In.Trailer
}

const bufferSize = 32 << 10

var buffers bufferPool

type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }

// unbuffered flushes each write, even when the length is known, and invents no
// Content-Type.
type unbuffered struct{ http.ResponseWriter }

func (u unbuffered) Unwrap() http.ResponseWriter { return u.ResponseWriter }

func (u unbuffered) WriteHeader(status int) {
	if status == http.StatusContinue {
		// The server sends its own when the request's body is first read.
		return
	}
	if header := u.Header(); header["Content-Type"] == nil {
		header["Content-Type"] = nil
	}
	u.ResponseWriter.WriteHeader(status)
}

func (u unbuffered) Write(p []byte) (int, error) {
	n, err := u.ResponseWriter.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(u.ResponseWriter).Flush()
}
