package ui

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
)

// session is the real program, on a terminal that answers no queries.
type session struct {
	*testing.T
	output io.Reader
	ended  chan error
}

func startSession(ctx context.Context, t *testing.T, output io.Reader, tty, keys *os.File, environ string) session {
	s := session{t, output, make(chan error, 1)}
	go func() {
		s.ended <- runOn(ctx, tty, strings.Fields(environ), fleet(35), Options{}, tea.WithInput(keys), tea.WithWindowSize(120, 40))
	}()
	return s
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	return r, w
}

// read returns the next piece of output.
func (s session) read() []byte {
	s.Helper()
	chunk := make([]byte, 1<<16)
	n, err := s.output.Read(chunk)
	if err != nil {
		s.Fatal(err)
	}
	return chunk[:n]
}

// readUntil returns the output that has come by the time it holds a text.
func (s session) readUntil(text string) (all []byte) {
	s.Helper()
	for !bytes.Contains(all, []byte(text)) {
		all = append(all, s.read()...)
	}
	return all
}

func (s session) wantCleanEnd() {
	s.Helper()
	if err := <-s.ended; err != nil {
		s.Error(err)
	}
}

func TestASilentTerminalGetsAFrameAndTicksDoNotClearIt(t *testing.T) {
	t.Parallel()
	output, tty := pipe(t)
	keys, keyboard := pipe(t)
	s := startSession(t.Context(), t, output, tty, keys, "TERM=tmux-256color LANG=C.UTF-8")
	s.readUntil("quit")
	// The clock in the header is repainted at each tick.
	var ticks []byte
	for start := time.Now(); time.Since(start) < 1500*time.Millisecond; {
		ticks = append(ticks, s.read()...)
	}
	if bytes.Contains(ticks, []byte("\x1b[2J")) || bytes.Contains(ticks, []byte("service-")) {
		t.Errorf("a tick redrew the screen: %q", ticks)
	}
	keyboard.WriteString("q")
	s.wantCleanEnd()
}

func TestTheEndOfTheContextRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	output, tty := pipe(t)
	keys, _ := pipe(t)
	ctx, cancel := context.WithCancel(t.Context())
	s := startSession(ctx, t, output, tty, keys, "TERM=xterm-256color NO_COLOR=on")
	if frame := s.readUntil("quit"); bytes.Contains(frame, []byte("38;5;")) {
		t.Errorf("colour despite NO_COLOR: %q", frame)
	}
	cancel()
	s.readUntil("\x1b[?1049l")
	s.wantCleanEnd()
}
