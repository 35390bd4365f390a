//go:build unix

package landing

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

type A = mcptest.Args

// A site is a repository with one commit and an empty home folder, in which the real binary runs.
type site struct {
	t    *testing.T
	home string
	main gittest.Repo
}

func newSite(t *testing.T) site {
	t.Helper()
	testbin.Slow(t)
	t.Parallel()
	s := site{t, t.TempDir(), gittest.New(t)}
	s.main.Commit("shared", "one\n")
	return s
}

// landingSite is one where done means landed.
func landingSite(t *testing.T) site {
	t.Helper()
	s := newSite(t)
	s.owner("config", "land", "main")
	return s
}

func (s site) at(repo gittest.Repo) site { return site{s.t, s.home, repo} }

func (s site) command(args ...string) *exec.Cmd {
	return testbin.Command(s.t, s.home, s.main.Dir, args...)
}

// exits runs a command, which must end with a code, and returns both its streams.
func (s site) exits(code int, args ...string) string {
	s.t.Helper()
	cmd := s.command(args...)
	out, err := cmd.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) || cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("dispatch %q: %v, want the code %d\n%s", args, err, code, out)
	}
	return string(out)
}

func (s site) run(args ...string) string {
	s.t.Helper()
	return s.exits(0, args...)
}

func (s site) owner(args ...string) string {
	s.t.Helper()
	return s.run(append(args, "--as", "owner")...)
}

func (s site) land(code int, flags ...string) string {
	s.t.Helper()
	return s.exits(code, append([]string{"land", "--as", "owner"}, flags...)...)
}

// need posts one, and returns its number without the #.
func (s site) need(title string, flags ...string) string {
	s.t.Helper()
	return mcptest.Seq(s.owner(append([]string{"need", title}, flags...)...))[1:]
}

// A worker is an agent and its worktree.
type worker struct {
	*mcptest.Agent
	tree gittest.Repo
}

func (s site) worker(handle string, flags ...string) worker {
	s.t.Helper()
	return s.at(s.main.Worktree(handle)).agent(handle, flags...)
}

// agent seats one that works in the site's own folder.
func (s site) agent(handle string, flags ...string) worker {
	s.t.Helper()
	a := mcptest.Start(s.t, s.command(append([]string{"mcp", "--seat", handle, "--autonomy", "run"}, flags...)...))
	a.OK("join", nil)
	return worker{a, s.main}
}

// finish claims a need, commits files and says done. It returns the commit.
func (w worker) finish(need string, files ...string) string {
	w.tree.T.Helper()
	w.OK("claim", A{"need": need})
	return w.again(need, files...)
}

func (w worker) again(need string, files ...string) string {
	w.tree.T.Helper()
	commit := w.tree.Commit(files...)
	w.OK("done", A{"need": need, "shipped": "work at " + commit[:7]})
	return commit
}

func (s site) decode(text string, into any) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		s.t.Fatalf("%v in:\n%s", err, text)
	}
}

type listed struct {
	N                         int
	ID, State, Holder, Awaits string
}

func (s site) ledger(flags ...string) map[string]listed {
	s.t.Helper()
	var doc struct{ Needs []listed }
	s.decode(s.run(append([]string{"ledger", "--json"}, flags...)...), &doc)
	needs := map[string]listed{}
	for _, n := range doc.Needs {
		needs[strconv.Itoa(n.N)] = n
	}
	return needs
}

// stands checks a need's state and holder, given as in "claimed api".
func (s site) stands(need, want string) {
	s.t.Helper()
	if n := s.ledger("--all")[need]; strings.TrimSpace(n.State+" "+n.Holder) != want {
		s.t.Fatalf("#%s is %+v, want %s\n%s", need, n, want, s.run("show", need))
	}
}

func (s site) has(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			s.t.Fatalf("want %q of:\n%s", part, text)
		}
	}
}

func (s site) until(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(mcptest.Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// start runs a command until the test ends, or until it is stopped with the function that is returned.
func (s site) start(cmd *exec.Cmd) (kill func()) {
	s.t.Helper()
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	s.t.Cleanup(kill)
	return kill
}
