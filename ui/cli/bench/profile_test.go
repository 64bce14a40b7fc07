//go:build bench && linux

package bench_test

import (
	"os"
	"runtime/pprof"
	"syscall"
	"testing"
	"time"

	"ratetop/ui/cli"
)

// BenchmarkProfile rewrites default.pgo, from which the compiler learns what is
// hot. The proxy runs in this process, since the binary carries no profiler.
func BenchmarkProfile(b *testing.B) {
	address := freeAddress()
	b.Setenv("XDG_CONFIG_HOME", b.TempDir())
	b.Setenv("XDG_STATE_HOME", b.TempDir())
	os.Args = []string{"ratetop", "proxy", quotaServer(b), "--listen", address}
	exited := make(chan int)
	go func() { exited <- cli.Main() }()
	awaitListener(b, address)

	profile := must(os.Create("../../../default.pgo"))
	defer profile.Close()
	must(0, pprof.StartCPUProfile(profile))
	for _, script := range []string{"", sdkPost} {
		load(b, "http://"+address, script, 40*time.Second)
	}
	pprof.StopCPUProfile()

	must(0, syscall.Kill(os.Getpid(), syscall.SIGTERM))
	<-exited
	report(b, nil)
}
