//go:build unix

package hosttest

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"dispatchroom/internal/run/host"
	"dispatchroom/internal/testbin"
)

// eachBareHost is eachHost in a project where setup has not been run.
func eachBareHost(t *testing.T, run func(*trial)) {
	testbin.Slow(t)
	for _, name := range Hosts {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			run(&trial{T: t, Site: NewSite(t), host: name})
		})
	}
}

// A launched host works in a linked worktree, as dispatch run would start it.
type launched struct {
	*Process
	worktree, stdout, stderr string
	reader                   *host.Reader
}

func (tr *trial) launch(job host.Job) launched {
	tr.Helper()
	top := filepath.Dir(tr.Project)
	job.Worktree, job.Scratch, job.Seat = filepath.Join(top, "work tree"), filepath.Join(top, "scratch folder"), "api"
	job.Dispatch = []string{testbin.Path(tr.T), "--home", filepath.Join(tr.Home, ".dispatch")}
	job.Env = append([]string{"CLAUDECODE=1", "CLAUDE_PROJECT_DIR=" + tr.Project}, tr.Env...)
	tr.Sh("git worktree add --quiet -b work '../work tree' && dispatch mcp --seat api --autonomy run </dev/null")
	h, err := host.Named(string(tr.host))
	tr.check(err)
	l, err := h.Launch(job)
	tr.check(err)
	tr.Write("../prompt", l.Stdin)
	run := launched{worktree: job.Worktree, stdout: filepath.Join(top, "stdout"), stderr: filepath.Join(top, "stderr"), reader: h.NewReader()}
	tr.Write("../launch", "exec env -i "+shellescape.QuoteCommand(append(l.Env, l.Argv...)))
	run.Process = tr.Start("cd '../work tree' && sh ../launch <../prompt >../stdout 2>../stderr")
	tr.Cleanup(func() {
		if tr.Failed() {
			tr.Log(tr.Sh("tail -n 4 ../stdout ../stderr"))
		}
	})
	return run
}

func (tr *trial) result(run launched) host.Result {
	tr.Helper()
	code := 0
	if err, ok := errors.AsType[*exec.ExitError](run.Wait()); ok {
		code = err.ExitCode()
	}
	_, outErr := fmt.Fprint(run.reader, tr.Sh("cat ../stdout"))
	_, errErr := fmt.Fprint(run.reader.Stderr(), tr.Sh("cat ../stderr"))
	tr.check(outErr)
	tr.check(errErr)
	return run.reader.Result(code)
}

func TestLaunchedHostNeedsNoSetup(t *testing.T) {
	eachBareHost(t, func(tr *trial) {
		// Gemini CLI is given another home folder, and must find the person's sign-in from there.
		tr.Env = slices.DeleteFunc(tr.Env, func(variable string) bool { return variable == "GEMINI_API_KEY=dummy" })
		tr.Write(filepath.Join(tr.Home, ".gemini", ".env"), "GEMINI_API_KEY=dummy\n")
		tr.launchedHostWorks()
	})
}

// The project's own entry names no seat, and its hooks may run beside the job's.
func TestLaunchedHostInAProjectThatIsSetUp(t *testing.T) {
	eachHost(t, func(tr *trial) {
		tr.Sh(`printf '[projects."%s"]\ntrust_level = "trusted"\n' "$PWD" >>~/.codex/config.toml`)
		tr.launchedHostWorks()
	})
}

func (tr *trial) launchedHostWorks() {
	tr.Write("../private", "Not for agents")
	tr.Write("notes", "Nobody asked for these")
	tr.Sh("git add notes && git commit --quiet -m Notes")
	tr.owner("need First")
	prompt := "Work on this.\n> $(touch ran) `touch ran` 'a' \"b\" --help\n> See @notes and @" + tr.Path("../private") + " too"
	const check = `node -e "console.log('first', 'half' + 1)" && node --version 2>&1`
	run := tr.launch(host.Job{Prompt: prompt, Check: check, Allow: []string{"node -p"}})
	c := tr.Model.Next()
	if told := c.Told(); !strings.Contains(told, "$(touch ran) `touch ran` 'a' \"b\" --help") ||
		strings.Contains(told, "Not for agents") || strings.Contains(told, "Nobody asked") {
		tr.Errorf("the prompt did not arrive as text:\n%s", told[max(len(told)-2000, 0):])
	}
	if strings.Contains(c.Told(), "Call the dispatch tool join") {
		tr.Error("a hook spends a turn on join")
	}
	in := func(name string) string { return filepath.Join(run.worktree, name) }
	c.Do(Room("claim", nil), "First")
	tr.writes(c, in("first"))
	c.Do(Shell("git log --oneline"), "Start")
	c.Do(Shell(check), "first half1")
	c.Do(Shell("node -p 6*7000"), "42000")
	if Real() {
		tr.launchGrantsNoMore(c, run)
	}

	tr.owner("pause api 'Hands off'")
	tr.cannotWrite(c, in("second"), "Hands off")
	tr.owner("rule back_to_work --seat api")
	c.Do(Say("That is all"), "have reported nothing")
	c.Send(Say("Really"))

	got, steps := tr.result(run), int64(c.steps)
	if got.TokensIn == nil || *got.TokensIn != steps*InputTokens || *got.TokensOut != steps*OutputTokens {
		tr.Errorf("%d steps were reported as %s", steps, encode(got))
	}
	if got.Cause != "" || got.RateLimited || got.CannotStart || (got.MicroUSD != nil) != (StepMicroUSD[tr.host] > 0) {
		tr.Errorf("the result is %s", encode(got))
	}
	if left := tr.Sh("git status --porcelain && git -C '../work tree' status --porcelain"); left != "?? first" {
		tr.Errorf("the project's files are touched:\n%s", left)
	}
}

func (tr *trial) launchGrantsNoMore(c *Conversation, run launched) {
	tr.Helper()
	tr.cannotWrite(c, "outside")
	tr.cannot(c, Shell("cp README "+tr.Path(".git/hooks/post-commit")), ".git/hooks/post-commit")
	if tr.host != Codex { // whose sandbox bounds what a command can reach, not which may run
		tr.cannot(c, Shell(`node -e "require('fs').writeFileSync('ran', '')"`), filepath.Join(run.worktree, "ran"))
	}
}

func TestLaunchedHostCountsItsSubagents(t *testing.T) {
	if !Real() {
		t.Skip("the stand-ins have no subagents")
	}
	eachBareHost(t, func(tr *trial) {
		end := Say("Written")
		switch tr.host {
		case Codex:
			tr.Skip("Codex reports only its own turn")
		case Gemini:
			end = Native("complete_task", Args{"result": Args{"response": "Written"}})
		}
		run := tr.launch(host.Job{Prompt: "Work"})
		c := tr.Model.Next()
		c.Send(delegate)
		tr.Model.Next().Send(end)
		c.Listen()
		c.Send(Say("That is all"))
		if got := tr.result(run); got.TokensIn == nil || *got.TokensIn != 3*InputTokens {
			tr.Errorf("3 steps were reported as %s", encode(got))
		}
	})
}
