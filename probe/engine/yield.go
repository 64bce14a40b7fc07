package engine

import (
	"net"
	"runtime"
)

// Yielding returns a TCP connection that lets other goroutines run before each
// read and write. Any other connection is returned as it is.
//
// Left alone, Go's scheduler takes one request as far as it can go, then the
// next. Each write then finds the other end asleep and pays to wake it, and
// each read comes too soon, fails, and is made again. Yielding moves the
// requests along in step, so writes go out together and reads find their data.
// A lone request has nothing to yield to, and is not delayed.
func Yielding(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return yielding{tcp}
	}
	return conn
}

type yielding struct{ *net.TCPConn }

func (c yielding) Read(p []byte) (int, error) {
	runtime.Gosched()
	return c.TCPConn.Read(p)
}

func (c yielding) Write(p []byte) (int, error) {
	runtime.Gosched()
	return c.TCPConn.Write(p)
}
