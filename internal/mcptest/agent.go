package mcptest

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
)

// T is the part of testing.TB that an [Agent] uses.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// An Agent is a client that fails its test when a call goes otherwise than
// stated. Its own methods belong on the test's goroutine.
type Agent struct {
	*Client
	t T
}

// Start spawns cmd and opens it with initialize. The server is killed at the
// end of the test if it still runs, and the test fails if it has crashed.
func Start(t T, cmd *exec.Cmd) *Agent {
	t.Helper()
	c, err := Spawn(cmd)
	if err != nil {
		t.Fatalf("starting %v: %v", cmd.Args, err)
	}
	t.Cleanup(func() {
		c.Kill()
		if strings.Contains(c.Stderr(), "\ngoroutine ") {
			t.Fatalf("the server crashed:\n%.4000s", c.Stderr())
		}
	})
	if _, err := c.Initialize(); err != nil {
		c.Kill()
		t.Fatalf("initialize: %v\n%s", err, c.Stderr())
	}
	return &Agent{c, t}
}

// OK calls a tool, which must succeed with a text that holds each of want.
func (a *Agent) OK(tool string, args Args, want ...string) string {
	a.t.Helper()
	return a.expect(false, tool, args, want)
}

// Refused calls a tool, which must refuse with a text that holds each of want.
func (a *Agent) Refused(tool string, args Args, want ...string) string {
	a.t.Helper()
	return a.expect(true, tool, args, want)
}

func (a *Agent) expect(refusal bool, tool string, args Args, want []string) string {
	a.t.Helper()
	r, err := a.Call(tool, args)
	switch {
	case err != nil:
		a.t.Fatalf("%s %.200s: %v", tool, fmt.Sprint(args), err)
	case r.IsError != refusal:
		a.t.Fatalf("%s %.200s: isError is %v:\n%s", tool, fmt.Sprint(args), r.IsError, r.Text)
	case len(r.Text) >= 8000 || strings.Count(r.Text, "\n") >= 199:
		a.t.Fatalf("%s %.200s: the result is over 8,000 bytes or 200 lines:\n%s", tool, fmt.Sprint(args), r.Text)
	}
	for _, w := range want {
		if !strings.Contains(r.Text, w) {
			a.t.Fatalf("%s %.200s: no %q in:\n%s", tool, fmt.Sprint(args), w, r.Text)
		}
	}
	return r.Text
}

// Seq returns the number of the post that a write's result reports, such as
// "#14", or "" if it reports none.
func Seq(result string) string { return postNumber.FindString(result) }

var postNumber = regexp.MustCompile(`(?m)^#\d+`)
