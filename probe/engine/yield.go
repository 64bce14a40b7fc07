package engine

import (
	"net"
	"runtime"
)

// Yielding is a connection that lets other goroutines run before each write.
//
// Left alone, Go's scheduler takes one request as far as it can go, then the
// next, and each write finds the other end asleep and pays to wake it. Yielding
// moves the requests along in step, so that their writes go out together. A
// lone request has nothing to yield to, and is not delayed.
//
// Reads from an API must not yield: they are how the transport learns that an
// idle connection has closed, before it sends a request there.
type Yielding struct{ *net.TCPConn }

func (c Yielding) Write(p []byte) (int, error) {
	runtime.Gosched()
	return c.TCPConn.Write(p)
}
