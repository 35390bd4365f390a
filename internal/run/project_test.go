//go:build unix

package run_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/proc"
	"dispatchroom/internal/roomtest"
	"dispatchroom/internal/run"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

func TestMain(m *testing.M) {
	gittest.Isolate()
	os.Exit(pgtest.Main(m))
}

// patience is how long a test waits for what should take a moment.
const patience = 2 * time.Minute

// A project is a repository with a room, and a folder for what its scripted agents note. They know that as $T.
type project struct {
	gittest.Repo
	t           *testing.T
	home, notes string
	address     string
	env         []string
}

func newProject(t *testing.T) *project {
	t.Helper()
	testbin.Slow(t)
	p := newEmptyProject(t)
	p.Commit("README", "A shop\n")
	return p
}

func newEmptyProject(t *testing.T) *project {
	t.Helper()
	t.Parallel()
	p := &project{Repo: gittest.New(t), t: t, home: gittest.Folder(t, "home"), notes: gittest.Folder(t, "notes")}
	roomtest.Check(t, errors.Join(os.Mkdir(p.home, 0o700), os.Mkdir(p.notes, 0o700)))
	p.env = []string{"T=" + p.notes, "TMPDIR=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "PATH=" + p.notes + ":" + filepath.Dir(testbin.Path(t)) + ":" + os.Getenv("PATH")}
	return p
}

func (p *project) command(args ...string) *exec.Cmd {
	cmd := testbin.Command(p.t, p.home, p.Dir, args...)
	cmd.Env = slices.Concat(cmd.Env, p.env, []string{"DISPATCH_ROOM=" + p.address})
	return cmd
}

// dispatch runs a command that must succeed.
func (p *project) dispatch(args ...string) string {
	p.t.Helper()
	out, err := p.command(args...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("dispatch %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (p *project) owner(args ...string) string {
	p.t.Helper()
	return p.dispatch(append(args, "--as", "owner")...)
}

func (p *project) need(title string, flags ...string) int64 {
	p.t.Helper()
	var receipt struct{ Need struct{ N int64 } }
	roomtest.Check(p.t, json.Unmarshal([]byte(p.owner(append([]string{"need", title, "--json"}, flags...)...)), &receipt))
	return receipt.Need.N
}

func (p *project) open() *room.Room {
	p.t.Helper()
	r := roomtest.Must(room.Open(room.Options{Home: filepath.Join(p.home, ".dispatch"), Dir: p.Dir, Room: p.address}))(p.t)
	p.t.Cleanup(func() { _ = r.Close() })
	return r
}

func (p *project) get(need int64) *room.Need {
	p.t.Helper()
	return roomtest.Must(p.open().Thread(p.t.Context(), room.ThreadRequest{Need: room.N(need)}))(p.t).Work.Need
}

// posts returns the log's entries with some verbs, or all.
func (p *project) posts(verbs ...record.Verb) (all []*room.Post) {
	p.t.Helper()
	r := p.open()
	for after := int64(0); ; {
		page := roomtest.Must(r.Log(p.t.Context(), room.LogRequest{After: after}))(p.t)
		if len(page) == 0 {
			return slices.DeleteFunc(all, func(post *room.Post) bool { return len(verbs) > 0 && !slices.Contains(verbs, post.Post.Verb) })
		}
		all, after = append(all, page...), page[len(page)-1].Seq
	}
}

// outcomes lists how a need's runs have ended, with a ! for each that used an attempt.
func (p *project) outcomes(need int64) string {
	p.t.Helper()
	var all []string
	for _, post := range p.posts(record.Ran) {
		if a := post.Post.Args; post.About() == need {
			all = append(all, a.Way+map[bool]string{true: "!"}[a.Attempt])
		}
	}
	return strings.Join(all, " ")
}

// prelude begins each scripted agent. It keeps the prompt, and sets N, TITLE and RUN, which counts the need's runs from 1.
const prelude = `#!/bin/sh
N=$DISPATCH_NEED
echo "$DISPATCH_SEAT" >> "$T/runs-$N"
RUN=$(($(wc -l < "$T/runs-$N")))
cat > "$T/prompt-$N-$RUN"
TITLE=$(sed -n "/^Need #$N:/{n;s/^> //;p;}" "$T/prompt-$N-$RUN")
say() { dispatch "$@" --as "$DISPATCH_SEAT"; }
work() { echo "run $RUN" >> "work-$N"; }
finish() { say done --shipped "Did $N"; }
hang() { echo $$ > "$T/pid.$$" && mv "$T/pid.$$" "$T/pid-$N-$RUN" && exec sleep 1000; }
await() { until [ -e "$T/$1" ]; do sleep 0.05; done; }
result() { echo '{"type":"system","subtype":"init"}'; echo "{\"type\":\"result\",\"total_cost_usd\":$1,\"modelUsage\":{\"m\":{\"inputTokens\":100,\"outputTokens\":7}}$2}"; }
`

// script writes an agent that is on PATH, and returns its name.
func (p *project) script(name, body string) string {
	p.t.Helper()
	// A shell writes it, since a file that this process has open while another test forks cannot be started.
	write := exec.Command("sh", "-c", `cat > "$0" && chmod +x "$0"`, filepath.Join(p.notes, name))
	write.Stdin = strings.NewReader(prelude + body + "\n")
	roomtest.Check(p.t, write.Run())
	return name
}

func (p *project) note(format string, args ...any) string {
	content, _ := os.ReadFile(filepath.Join(p.notes, fmt.Sprintf(format, args...)))
	return string(content)
}

func (p *project) signal(name string) {
	roomtest.Check(p.t, os.WriteFile(filepath.Join(p.notes, name), nil, 0o600))
}

func (p *project) eventually(what string, holds func() bool) {
	p.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > patience {
			p.t.Fatal("still waiting for " + what)
		}
	}
}

// process waits until an agent has noted a process's number, as hang does.
func (p *project) process(format string, args ...any) proc.ID {
	p.t.Helper()
	p.eventually("a process", func() bool { return strings.HasSuffix(p.note(format, args...), "\n") })
	id, _ := proc.Identify(roomtest.Must(strconv.Atoi(strings.TrimSpace(p.note(format, args...))))(p.t))
	return id
}

func (p *project) worktrees() (dirs []string) {
	for line := range strings.Lines(p.Git("worktree", "list", "--porcelain")) {
		if dir, ok := strings.CutPrefix(strings.TrimSpace(line), "worktree "); ok && dir != p.Dir {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (p *project) branchOf(need int64) string {
	return p.Git("for-each-ref", "--format=%(refname:short)", fmt.Sprintf("refs/heads/dispatch/%d-*", need))
}

func (p *project) equal(what string, got, want any) {
	p.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		p.t.Errorf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (p *project) has(what, text string, parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// A team is a `dispatch run` process.
type team struct {
	p      *project
	cmd    *exec.Cmd
	stderr strings.Builder
	ended  chan struct{}

	mu      sync.Mutex
	output  string
	events  []run.Event
	summary run.Summary
}

// start starts a run with some flags, and with a script as its command unless that is empty.
func (p *project) start(script string, flags ...string) *team {
	p.t.Helper()
	args := append([]string{"run", "--as", "owner", "--json"}, flags...)
	if !slices.Contains(flags, "--backoff") {
		args = append(args, "--backoff", "0")
	}
	if !slices.Contains(flags, "--check") {
		args = append(args, "--no-check")
	}
	if script != "" {
		args = append(args, "--", script)
	}
	tm := &team{p: p, cmd: p.command(args...), ended: make(chan struct{})}
	tm.cmd.Stderr = &tm.stderr
	lines := bufio.NewScanner(roomtest.Must(tm.cmd.StdoutPipe())(p.t))
	lines.Buffer(nil, 1<<24)
	roomtest.Check(p.t, tm.cmd.Start())
	go func() {
		defer close(tm.ended)
		for lines.Scan() {
			var e run.Event
			tm.mu.Lock()
			if _ = json.Unmarshal(lines.Bytes(), &e); e.Kind == "summary" {
				_ = json.Unmarshal(lines.Bytes(), &tm.summary)
			}
			tm.events, tm.output = append(tm.events, e), tm.output+lines.Text()+"\n"
			tm.mu.Unlock()
		}
		_ = tm.cmd.Wait() // the exit code is in its state
	}()
	p.t.Cleanup(func() {
		if <-tm.ended; p.t.Failed() {
			p.t.Logf("%q said:\n%s%s", args, tm.output, &tm.stderr)
		}
	})
	return tm
}

func (p *project) run(code int, script string, flags ...string) *team {
	p.t.Helper()
	return p.start(script, flags...).exits(code)
}

func (tm *team) wait(limit time.Duration) int {
	tm.p.t.Helper()
	select {
	case <-tm.ended:
	case <-time.After(limit):
		_ = tm.cmd.Process.Signal(syscall.SIGQUIT) // for its goroutines
		<-tm.ended
		tm.p.t.Fatal("the run has not ended")
	}
	return tm.cmd.ProcessState.ExitCode()
}

func (tm *team) exits(code int) *team {
	tm.p.t.Helper()
	if got := tm.wait(patience); got != code {
		tm.p.t.Fatalf("the run exited with %d, not %d", got, code)
	}
	return tm
}

// tells waits for an event whose text has some words.
func (tm *team) tells(format string, args ...any) {
	tm.p.t.Helper()
	words := fmt.Sprintf(format, args...)
	tm.p.eventually(words, func() bool {
		tm.mu.Lock()
		defer tm.mu.Unlock()
		return slices.ContainsFunc(tm.events, func(e run.Event) bool { return strings.Contains(e.Text, words) })
	})
}

func (tm *team) send(signal os.Signal) *team {
	roomtest.Check(tm.p.t, tm.cmd.Process.Signal(signal))
	return tm
}

func (tm *team) why(need int64) string {
	for _, left := range tm.summary.Left {
		if left.Need == need {
			return left.Why
		}
	}
	return ""
}
