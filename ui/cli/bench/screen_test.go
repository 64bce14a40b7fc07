//go:build bench && linux

package bench_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// screen is the dashboard on a terminal of 120 by 40 that answers no queries.
type screen struct {
	process
	terminal *os.File
	// firstNumbers is how long after the start a pool's limit appeared.
	firstNumbers time.Duration
}

// openScreen starts the command. Its stderr goes to the terminal unless it is set.
func openScreen(tb testing.TB, cmd *exec.Cmd) screen {
	terminal := must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	tb.Cleanup(func() { terminal.Close() })
	var number int
	// Fd would turn off the read deadlines.
	must(terminal.SyscallConn()).Control(func(fd uintptr) {
		must(0, unix.IoctlSetPointerInt(int(fd), unix.TIOCSPTLCK, 0))
		must(0, unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 120}))
		number = must(unix.IoctlGetInt(int(fd), unix.TIOCGPTN))
	})
	tty := must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))
	defer tty.Close()

	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, cmp.Or[io.Writer](cmd.Stderr, tty)
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	start := time.Now()
	s := screen{process: launch(tb, cmd), terminal: terminal}
	for shown := []byte(nil); !bytes.Contains(shown, []byte("/50")); {
		shown = append(shown, s.read()...)
	}
	s.firstNumbers = time.Since(start)
	return s
}

func (s screen) read() []byte {
	s.terminal.SetReadDeadline(time.Now().Add(10 * time.Second))
	chunk := make([]byte, 1<<16)
	return chunk[:must(s.terminal.Read(chunk))]
}

// watch returns how many bytes are drawn in a span.
func (s screen) watch(span time.Duration) int64 {
	s.terminal.SetReadDeadline(time.Now().Add(span))
	n, _ := io.Copy(io.Discard, s.terminal)
	return n
}

// BenchmarkDashboard shows 35 rows, each with a countdown and a poll every 5 s.
func BenchmarkDashboard(b *testing.B) {
	f := newFleet(b, 5000, time.Hour)
	open := func() screen {
		h := newHome(b)
		h.configure(35, f.url, `interval = "5s"`)
		return openScreen(b, h.command(binary))
	}
	start := median(11, func() time.Duration {
		s := open()
		defer s.stop()
		return s.firstNumbers
	})

	const span = 30 * time.Second
	s := open()
	s.watch(20 * time.Second)
	cpu := s.cpu()
	drawn := s.watch(span)
	report(b, map[string]float64{
		"start-ms": millis(start), "bytes/s": float64(drawn) / span.Seconds(),
		"%core": 100 * (s.cpu() - cpu).Seconds() / span.Seconds(), "peak-MiB": s.mib("VmHWM"),
	})
}

// BenchmarkKeyPress times a key's first byte on the screen, with 1,000 APIs.
func BenchmarkKeyPress(b *testing.B) {
	h := newHome(b)
	h.configure(1000, newFleet(b, 5000, time.Hour).url, `interval = "5s"`)
	s := openScreen(b, h.command(binary))
	s.watch(3 * time.Second)
	var slowest time.Duration
	usual := median(101, func() time.Duration {
		s.watch(53 * time.Millisecond)
		start := time.Now()
		must(s.terminal.WriteString("j"))
		s.read()
		slowest = max(slowest, time.Since(start))
		return time.Since(start)
	})
	report(b, map[string]float64{"median-ms": millis(usual), "max-ms": millis(slowest), "start-ms": millis(s.firstNumbers)})
}
