package proxy

import (
	"net"
	"runtime"

	"ratetop/probe/engine"
)

// yieldingListener accepts connections that move their requests along in step.
type yieldingListener struct{ net.Listener }

func (l yieldingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		conn = clientConn{engine.Yielding{TCPConn: tcp}}
	}
	return conn, err
}

// clientConn yields before its reads too. A busy client has by then sent its
// next request, which saves a read that finds nothing, and a wait.
type clientConn struct{ engine.Yielding }

func (c clientConn) Read(p []byte) (int, error) {
	runtime.Gosched()
	return c.Yielding.Read(p)
}
