//go:build unix

package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/internal/wake"
)

const settle = wake.Settle

// gated is a command that says when it starts, and ends when the test lets it.
const gated = `echo "started $DISPATCH_SEAT $# $(cat)"; until rm gate 2>/dev/null; do sleep 0.02; done`

func (p project) openGate() {
	if err := os.WriteFile(filepath.Join(p.dir, "gate"), nil, 0o666); err != nil {
		p.Fatal(err)
	}
}

// wake starts `dispatch wake` for api on a shell script. At the test's end it is
// stopped by SIGTERM, and so takes its run along.
func (p project) wake(script string, flags ...string) *process {
	p.Helper()
	cmd := p.command(append(append([]string{"wake", "--seat", "api"}, flags...), "--", "sh", "-c", script)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return p.startCommand(cmd)
}

func TestWakeRunsOncePerBatchAndNeverTwiceAtATime(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	api := p.agent("--seat", "api")
	wake := p.wake("env > environment; "+gated, "--backoff", "1h")
	wake.next("waiting for news")

	// Scratch and other seats' work leave the room idle for api.
	p.owner("post", "Thinking aloud", "--kind", "scratch")
	p.owner("need", "Restyle the page", "--for", "frontend")
	wake.silent(3 * settle)

	p.owner("post", "$(touch hacked); `touch hacked`", "--to", "api")
	wake.next("1 unread post; running sh")
	if line := wake.next("started"); line != "started api 0 " {
		t.Errorf("the command got arguments or input: %q", line)
	}
	api.OK("read_since", nil, "hacked")
	api.OK("read_since", nil) // confirms the page
	if env, err := os.ReadFile(filepath.Join(p.dir, "environment")); err != nil || strings.Contains(string(env), "hacked") {
		t.Errorf("the command's environment: %v\n%s", err, env)
	}

	// What comes during a run starts no second one, and makes one batch afterwards.
	for _, words := range []string{"One", "Two", "Three"} {
		p.owner("post", words, "--to", "api")
	}
	p.wake(gated).next("another `dispatch wake`")
	wake.silent(2 * settle)
	p.openGate()
	wake.next("the run ended")
	wake.next("3 unread posts; running")
	wake.next("started")
	api.OK("read_since", nil, "Three")
	api.OK("read_since", nil)
	p.openGate()
	wake.next("the run ended")
	wake.silent(3 * settle)

	p.owner("revoke", "api")
	wake.next("revoked")
	if _ = wake.Wait(); wake.ProcessState.ExitCode() != 1 {
		t.Errorf("wake ended with %v", wake.ProcessState)
	}
}

func TestWakeBacksOffUntilSomethingIsNew(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	p.owner("need", "Add a rate limiter")
	// Reporting at each run is no progress while the same need stays unclaimed.
	wake := p.wake(`"`+p.command().Path+`" status "Looking $$" --as api >/dev/null`, "--backoff", "20m")
	wake.next("made this new seat")
	wake.next("waiting for news")
	wake.next("#3 ready; running")
	wake.next("trying again in 20m")
	wake.silent(3 * settle)
	for _, delay := range []string{"40m", "1h"} {
		p.owner("post", "Please take it within "+delay, "--to", "api")
		wake.next("running")
		wake.next("trying again in " + delay)
	}

	// The seat that wake made is there for its agent to take.
	mcptest.Start(t, p.command("mcp")).OK("join", mcptest.Args{"handle": "api"}, "Add a rate limiter")
}

func TestWakeRetriesAFailingCommandEverMoreSlowly(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	p.agent("--seat", "api")
	p.owner("need", "Add a rate limiter")
	wake := p.wake("exit 7", "--backoff", "10ms")
	wake.next("waiting for news")
	for _, delay := range []string{"10ms", "20ms", "40ms"} {
		wake.next("running")
		wake.next("(exit status 7); no other for " + delay)
	}
}

func TestWakeLeavesAPausedSeatAlone(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	p.agent("--seat", "api")
	p.owner("pause", "api", "Stop")
	p.owner("need", "Add a rate limiter")
	wake := p.wake(gated)
	wake.next("waiting for news")
	wake.silent(3 * settle)
	p.owner("rule", "back_to_work", "--seat", "api")
	wake.next("running")
}

func TestARunOutlivingItsWakeKeepsOthersOff(t *testing.T) {
	p := newProject(t)
	p.agent("--seat", "api")
	p.owner("need", "Add a rate limiter")
	killed := p.wake(gated + "; echo over")
	killed.next("waiting for news")
	killed.next("running")
	killed.next("started")
	if err := killed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if _, err := killed.Process.Wait(); err != nil {
		t.Fatal(err)
	}
	p.wake(gated).next("another `dispatch wake`")
	p.openGate()
	killed.next("over")
}

func TestStoppingWakeStopsItsWholeRun(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	p.agent("--seat", "api")
	p.owner("need", "Add a rate limiter")
	wake := p.wake(`(trap 'echo stopped; exit' TERM; sleep 100 & echo started; wait) & wait`)
	wake.next("waiting for news")
	wake.next("running")
	wake.next("started")
	if err := wake.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	wake.next("stopped")
	if err := wake.Wait(); err != nil {
		t.Errorf("wake ended with %v", err)
	}
	p.wake("true").next("waiting for news")
}

func TestWakeRestsAfterAHostThatCancelsEveryAnsweredCall(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	wake := p.wake(gated, "--backoff", "10ms")
	wake.next("made this new seat")
	wake.next("waiting for news")
	p.owner("post", "Mind the gap", "--to", "api")
	wake.next("running")
	wake.next("started")

	host := mcptest.Start(t, p.command("mcp", "--seat", "api"))
	for _, tool := range []string{"join", "read_since"} {
		call := host.Go(tool, nil)
		_, err := call.Result()
		if err = errors.Join(err, call.Cancel()); err != nil {
			t.Fatal(err)
		}
	}
	if err := host.Close(); err != nil {
		t.Fatal(err)
	}
	p.openGate()
	wake.next("the run ended")
	wake.silent(3 * settle)
}

// takes is a command that claims as api, goes on with more commands, and ends.
func (p project) takes(more ...string) string {
	script := "true"
	for _, command := range append([]string{"claim 3"}, more...) {
		script += `; "` + p.command().Path + `" ` + command + " --as api >/dev/null 2>&1"
	}
	return script + "; true"
}

func TestWakeStartsASeatThatHoldsANeedThreeTimesMore(t *testing.T) {
	testbin.Slow(t)
	for ending, report := range map[string]string{"": "the run left #3 held; trying again", "; exit 7": "the run failed"} {
		t.Run(report, func(t *testing.T) {
			p := newProject(t)
			p.owner("need", "Add a rate limiter")
			wake := p.wake(p.takes()+ending, "--backoff", "10ms")
			wake.next("made this new seat")
			wake.next("waiting for news")
			wake.next("#3 ready; running")
			for _, count := range []string{"1", "2", "3"} {
				wake.next(report)
				wake.next("#3 still held (restart " + count + " of 3); running")
			}
			wake.next("#3 still held after 3 restarts")
			wake.next("the run ")
			wake.silent(3 * settle)
			p.owner("post", "Please go on", "--to", "api")
			wake.next("1 unread post; running")
		})
	}
}

func TestWakeLeavesAHolderAloneThatWaitsOnSomeoneElse(t *testing.T) {
	testbin.Slow(t)
	for name, command := range map[string]string{
		"draft": "done --shipped it --where here", "question": "status Which? --note question", "blocker": "status Stuck --note blocker",
		"message": "post Which? --to owner", "pause": "pause api Stop",
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.owner("need", "Add a rate limiter")
			wake := p.wake(p.takes(command), "--backoff", "10ms")
			wake.next("made this new seat")
			wake.next("waiting for news")
			wake.next("#3 ready; running")
			wake.next("the run ended")
			wake.silent(settle)
			if ledger := p.run("ledger", "--holder", "api"); !strings.Contains(ledger, "Add a rate limiter") {
				t.Errorf("the seat holds nothing:\n%s", ledger)
			}
		})
	}
}
