//go:build unix

package mcp_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

func TestSignalEndsTheSessionCleanly(t *testing.T) {
	p := newProject(t)
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		cmd := p.server("--seat", "api")
		a := mcptest.Start(t, cmd)
		a.Go("claim", A{"wait": 45})
		a.OK("ledger", nil)
		must(t, cmd.Process.Signal(signal))
		if err := a.Wait(); err != nil || a.Stderr() != "" {
			t.Fatalf("%v: %v\n%s", signal, err, a.Stderr())
		}
		if log := p.log(); log[len(log)-1].Verb != "r:leave" {
			t.Errorf("%v: the last entry is %+v", signal, log[len(log)-1])
		}
	}
}

func TestServerExitsWithItsParentAndTakesBackItsLastPage(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	// The test keeps the input open, as a host's other children may.
	serverIn, in, err := os.Pipe()
	must(t, err)
	out, serverOut, err := os.Pipe()
	must(t, err)
	host := exec.Command("sh", "-c", `"$0" mcp --seat api; exit`, testbin.Path(t))
	host.Dir, host.Env, host.Stdin, host.Stdout = p.dir, testbin.Env(p.home), serverIn, serverOut
	must(t, host.Start())
	must(t, serverIn.Close())
	must(t, serverOut.Close())
	c := mcptest.Over(in, out)
	t.Cleanup(func() { _ = c.Close() }) // ends the server if the test fails

	answer(t, c.Go("join", nil))
	p.seat("web").OK("post", A{"text": "never seen", "to": "api"})
	answer(t, c.Go("read_since", nil))
	must(t, host.Process.Kill())
	_ = host.Wait() // the error is the kill

	gone := make(chan error, 1)
	go func() { gone <- c.Wait() }()
	select {
	case err := <-gone:
		must(t, err)
	case <-time.After(mcptest.Patience):
		t.Fatal("the server outlived its parent")
	}
	p.seat("api").OK("read_since", nil, "> never seen")
}

func TestHostThatStopsReadingMissesNoPost(t *testing.T) {
	p := newProject(t)
	must(t, p.seat("api").Close())
	p.seat("web").OK("post", A{"text": "never seen", "to": "api"})
	out, serverOut, err := os.Pipe()
	must(t, err)
	must(t, out.Close())
	cmd := p.server("--seat", "api")
	cmd.Stdin, cmd.Stdout = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_since"}}`), serverOut
	must(t, cmd.Run())
	must(t, serverOut.Close())
	p.seat("api").OK("read_since", nil, "> never seen")
}
