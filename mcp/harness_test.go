package mcp_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

type A = mcptest.Args

// A project is a folder and an empty home, in which the real binary runs.
type project struct {
	t         *testing.T
	home, dir string
}

func newProject(t *testing.T) project {
	t.Helper()
	t.Parallel()
	p := project{t, t.TempDir(), filepath.Join(t.TempDir(), "shop")}
	must(t, os.Mkdir(p.dir, 0o777))
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p project) git(args ...string) string {
	p.t.Helper()
	cmd := exec.Command(testbin.Program(p.t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = p.dir, testbin.Env(p.home)
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// worktree makes the project a repository, if it is none, and adds a worktree on a new branch.
func (p project) worktree(branch string) project {
	p.t.Helper()
	if _, err := os.Stat(filepath.Join(p.dir, ".git")); err != nil {
		p.git("init", "-q", "-b", "main")
		p.commit("start")
	}
	tree := project{p.t, p.home, p.dir + "-" + branch}
	p.git("worktree", "add", "-q", "-b", branch, tree.dir)
	return tree
}

// commit makes a commit and returns as much of its id as results show.
func (p project) commit(message string) string {
	p.t.Helper()
	p.git("commit", "-q", "--allow-empty", "-m", message)
	return p.git("rev-parse", "HEAD")[:12]
}

func (p project) server(flags ...string) *exec.Cmd {
	p.t.Helper()
	return testbin.Command(p.t, p.home, p.dir, append([]string{"mcp"}, flags...)...)
}

func (p project) start(flags ...string) *mcptest.Agent {
	p.t.Helper()
	return mcptest.Start(p.t, p.server(flags...))
}

// seat starts a server whose seat posts without review, and waits until it is seated.
func (p project) seat(handle string, flags ...string) *mcptest.Agent {
	p.t.Helper()
	a := p.start(append([]string{"--seat", handle, "--autonomy", "run"}, flags...)...)
	a.OK("join", nil, "You are "+handle)
	return a
}

// run runs a command, which must succeed, and returns its output.
func (p project) run(args ...string) string {
	p.t.Helper()
	var stderr strings.Builder
	cmd := testbin.Command(p.t, p.home, p.dir, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("dispatch %v: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

// person runs a command of the owner's, whose output must hold want.
func (p project) person(want string, args ...string) string {
	p.t.Helper()
	out := p.run(append(args, "--as", "owner")...)
	holds(p.t, out, want)
	return out
}

// refused runs a command that must exit 1, and say want.
func (p project) refused(want string, args ...string) {
	p.t.Helper()
	cmd := testbin.Command(p.t, p.home, p.dir, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 {
		p.t.Fatalf("dispatch %v: %v, want a refusal:\n%s", args, err, out)
	}
	holds(p.t, string(out), want)
}

// open opens the project's room in the test's own process.
func (p project) open() *room.Room {
	p.t.Helper()
	r, err := room.Open(room.Options{Home: filepath.Join(p.home, ".dispatch"), Dir: p.dir})
	must(p.t, err)
	p.t.Cleanup(func() { must(p.t, r.Close()) })
	return r
}

// owner acts as the person who made the room.
func (p project) owner() *room.Caller { return p.open().As(room.Owner, record.ViaCLI) }

// A post is a line of `dispatch log --json`.
type post struct {
	Seq            int64
	ID, Seat, Verb string
	Re, Text       string
}

func (p project) log() (posts []post) {
	p.t.Helper()
	for line := range strings.Lines(p.run("log", "--json")) {
		var one post
		must(p.t, json.Unmarshal([]byte(line), &one))
		posts = append(posts, one)
	}
	return posts
}

func holds(t *testing.T, result string, wanted ...string) {
	t.Helper()
	for _, s := range wanted {
		if !strings.Contains(result, s) {
			t.Fatalf("no %q in:\n%s", s, result)
		}
	}
}

func lacks(t *testing.T, result string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(result, s) {
			t.Fatalf("%q is in:\n%s", s, result)
		}
	}
}

func begins(t *testing.T, result, want string) {
	t.Helper()
	if !strings.HasPrefix(result, want) {
		t.Fatalf("%q does not begin:\n%s", want, result)
	}
}

// answer waits for a call that must succeed.
func answer(t *testing.T, call *mcptest.Pending) string {
	t.Helper()
	r, err := call.Result()
	if err != nil || r.IsError {
		t.Fatal(r.Text, err)
	}
	return r.Text
}
