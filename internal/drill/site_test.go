package drill

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

type A = mcptest.Args

// A site is a project folder and an empty home, in which the real binary runs.
// Every test of one ends with `dispatch verify`.
type site struct {
	t         *testing.T
	home, dir string
}

func newSite(t *testing.T) site {
	t.Helper()
	if testing.Short() {
		t.Skip("a drill starts many processes")
	}
	t.Parallel()
	return site{t, t.TempDir(), t.TempDir()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// only returns the one file in the home folder that a pattern matches.
func (s site) only(pattern string) string {
	s.t.Helper()
	paths, err := filepath.Glob(filepath.Join(s.home, ".dispatch", pattern))
	if err != nil || len(paths) != 1 {
		s.t.Fatalf("%s matches %v (%v)", pattern, paths, err)
	}
	return paths[0]
}

func (s site) start(flags ...string) *mcptest.Agent {
	s.t.Helper()
	return mcptest.Start(s.t, testbin.Command(s.t, s.home, s.dir, append([]string{"mcp"}, flags...)...))
}

// seat starts a server whose seat posts without review, and waits until it is seated.
func (s site) seat(handle string, flags ...string) *mcptest.Agent {
	s.t.Helper()
	a := s.start(append([]string{"--seat", handle, "--autonomy", "run"}, flags...)...)
	a.OK("join", nil, "You are "+handle)
	return a
}

// run runs a command, which must succeed, and returns its output.
func (s site) run(args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := testbin.Command(s.t, s.home, s.dir, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("dispatch %v: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

func (s site) owner(args ...string) string {
	s.t.Helper()
	return s.run(append(args, "--as", "owner")...)
}

func (s site) need(title string) string {
	s.t.Helper()
	return mcptest.Seq(s.owner("need", title))
}

// invite returns a pairing code.
func (s site) invite(handle string, flags ...string) string {
	s.t.Helper()
	var invitation struct{ Code string }
	must(s.t, json.Unmarshal([]byte(s.owner(append([]string{"invite", handle, "--json"}, flags...)...)), &invitation))
	return invitation.Code
}

// A post is a line of `dispatch log --json`.
type post struct {
	Seat, Verb, Text string
	Args             struct {
		Handle, Way string
		Needs       []int64
	}
}

// posts returns the posts of a verb.
func (s site) posts(verb string) (all []post) {
	s.t.Helper()
	for line := range strings.Lines(s.run("log", "--json")) {
		var p post
		if must(s.t, json.Unmarshal([]byte(line), &p)); p.Verb == verb {
			all = append(all, p)
		}
	}
	return all
}

// stands checks a need's state and holder in `dispatch ledger --json`.
func (s site) stands(need, state, holder string) {
	s.t.Helper()
	var ledger struct {
		Needs []struct {
			N             json.Number
			State, Holder string
		}
	}
	must(s.t, json.Unmarshal([]byte(s.run("ledger", "--all", "--json")), &ledger))
	for _, n := range ledger.Needs {
		if "#"+n.N.String() == need && n.State == state && n.Holder == holder {
			return
		}
	}
	s.t.Fatalf("%s is not %s with %q: %+v", need, state, holder, ledger.Needs)
}

// sameSeat checks that a handle was seated once, and so kept its key, and that the room verifies.
func (s site) sameSeat(handle string) {
	s.t.Helper()
	seatings := 0
	for _, p := range s.posts("r:seat") {
		if p.Args.Handle == handle {
			seatings++
		}
	}
	if seatings != 1 {
		s.t.Fatalf("%s was seated %d times", handle, seatings)
	}
	s.run("verify")
}

func (s site) until(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(mcptest.Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// standingKeys returns the keys on file for a handle.
func (s site) standingKeys(handle string) []string {
	s.t.Helper()
	text, err := os.ReadFile(s.only("standing/*/seat-" + handle + ".json"))
	must(s.t, err)
	var file struct{ Keys []string }
	must(s.t, json.Unmarshal(text, &file))
	return file.Keys
}
