//go:build unix

package hosttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/report"
)

const tallyPlan = `name: tally
needs:
  - {key: store, title: Make the file store}
  - {key: list, title: Make the file list}
  - {key: csv, title: Make the file csv, after: [store, list]}
`

// tallyCheck fails for a csv that comes without its test.
const tallyCheck = `if [ -e csv ] && [ ! -e csv-test ]; then echo "The csv has no test"; exit 1; fi; echo "All is" well`

// run posts a plan and starts a team of two on it.
func (tr *trial) run(plan string, flags ...string) *Process {
	tr.Helper()
	tr.Write("check.sh", tallyCheck)
	tr.Write("../plan.yaml", plan)
	tr.Sh("git add . && git commit --quiet -m 'Add a check' && dispatch plan ../plan.yaml --as owner")
	tr.Cleanup(func() {
		if tr.Failed() {
			tr.Log(tr.Sh("find ~/.dispatch -name '*.log' -exec tail -n 6 {} + | cut -c 1-600"))
		}
	})
	return tr.Start("dispatch run --host " + string(tr.host) + " --agents 2 --check 'sh check.sh' --yes --as owner " + strings.Join(flags, " "))
}

func (tr *trial) report() (r report.Report) {
	tr.Helper()
	tr.check(json.Unmarshal([]byte(tr.Sh("dispatch report --json")), &r))
	return r
}

func (tr *trial) worktreeOf(c *Conversation) string {
	tr.Helper()
	return regexp.MustCompile(regexp.QuoteMeta(tr.Home) + `/[\w./-]+`).FindString(c.Do(Shell("git rev-parse --show-toplevel")))
}

// builds plays an agent that makes a file and finishes, without a commit. It returns the number of its steps.
func (tr *trial) builds(c *Conversation, name, checkSays string) int64 {
	tr.Helper()
	tr.writes(c, filepath.Join(tr.worktreeOf(c), name))
	c.Do(Shell("sh check.sh"), checkSays)
	c.Do(Room("done", Args{"shipped": "the file " + name}), "End your turn")
	c.Send(Say("Finished"))
	return int64(c.steps)
}

func fileAskedOf(c *Conversation) string {
	return regexp.MustCompile(`> Make the file (\w+)`).FindStringSubmatch(c.Told())[1]
}

func TestRunTakesAPlanToMain(t *testing.T) {
	eachBareHost(t, func(tr *trial) {
		team := tr.run(tallyPlan)
		first, second := tr.Model.Next(), tr.Model.Next() // at work at the same time
		steps := tr.builds(first, fileAskedOf(first), "All is well")
		steps += tr.builds(second, fileAskedOf(second), "All is well")
		steps += tr.builds(tr.Model.Next(), "csv", "The csv has no test")
		again := tr.Model.Next()
		if !strings.Contains(again.Told(), "> The csv has no test") {
			tr.Error("the agent is not told why the work came back")
		}
		steps += tr.builds(again, "csv-test", "All is well")
		tr.check(team.Wait())

		files := tr.Sh("sh check.sh >/dev/null && git status --porcelain --ignored && git ls-tree -r --name-only main")
		if !slices.Equal(strings.Fields(files), []string{"README", "check.sh", "csv", "csv-test", "list", "store"}) {
			tr.Errorf("the project has:\n%s", files)
		}
		r := tr.report()
		want := report.Runs{Count: 4, Millis: r.Runs.Millis, TokensIn: steps * InputTokens, TokensOut: steps * OutputTokens, WithoutCost: 4}
		if price, ok := StepMicroUSD[tr.host]; ok {
			want.MicroUSD, want.WithoutCost = steps*price, 0
		}
		if len(r.Landed) != 3 || len(r.SentBack) != 1 || r.Runs != want {
			tr.Errorf("want 3 needs landed, 1 sent back and %+v, but the report is:\n%s\n%+v", want, tr.Sh("dispatch report"), r.Runs)
		}
		if left := tr.Sh("dispatch verify >/dev/null && git worktree list"); strings.Contains(left, "\n") {
			tr.Errorf("worktrees are left:\n%s", left)
		}
	})
}

const oneNeed = "name: one\nneeds: [{key: store, title: Make the file store}]"

func TestRunWaitsOutARateLimit(t *testing.T) {
	eachBareHost(t, func(tr *trial) {
		tr.Model.Refuse(http.StatusTooManyRequests)
		team := tr.run(oneNeed, "--backoff 1s")
		team.Await("met a rate limit")
		tr.Model.Refuse(0)
		tr.builds(tr.Model.Next(), "store", "All is well")
		tr.check(team.Wait())
		tr.Sh("git cat-file -e main:store")
		if runs := tr.report().Runs; runs.Count < 2 || runs.Failed != 0 {
			tr.Errorf("the runs are %+v", runs)
		}
	})
}

func TestRunStopsAtAHostThatCannotStart(t *testing.T) {
	faults := map[string]func(*trial) (cause string){
		"a wrong key": func(tr *trial) string {
			tr.Model.Refuse(http.StatusUnauthorized)
			return "401|scripted failure"
		},
		"a broken config": func(tr *trial) string {
			file := map[Host]string{ClaudeCode: ".claude.json", Codex: ".codex/config.toml", Gemini: ".gemini/settings.json", OpenCode: ".config/opencode/opencode.json"}[tr.host]
			tr.Write(filepath.Join(tr.Home, file), "{broken")
			return regexp.QuoteMeta(filepath.Base(file))
		},
		"no sign-in": func(tr *trial) string {
			tr.Env = slices.DeleteFunc(tr.Env, func(variable string) bool { return strings.HasSuffix(variable, "_KEY=dummy") })
			tr.Sh(`perl -pi -e 's/, "apiKey": "dummy"//' ~/.config/opencode/opencode.json`)
			return `/login|_API_KEY|SCRIPTED_KEY|API key is missing`
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			if name != "a wrong key" && !Real() {
				t.Skip("the stand-ins read no config or key of the person's")
			}
			eachBareHost(t, func(tr *trial) {
				cause := fault(tr)
				team := tr.run(tallyPlan)
				exit, _ := errors.AsType[*exec.ExitError](team.Wait())
				lines := strings.Split(strings.TrimSpace(team.Output()), "\n")
				if last := lines[len(lines)-1]; fmt.Sprint(exit) != "exit status 1" || !regexp.MustCompile(cause).MatchString(last) {
					tr.Errorf("it ends with %v, and does not name the cause, %s", exit, cause)
				}
				if r := tr.report(); r.Runs.Count > 2 || r.Runs.Failed != 0 || r.Tally.Ready != 2 {
					tr.Errorf("the runs are %+v, and the needs %+v", r.Runs, r.Tally)
				}
			})
		})
	}
}

// One need goes through a pause, a question and a review, with a new agent after each.
func TestRunPausesAsksAndReviews(t *testing.T) {
	if !Real() {
		t.Skip("the tests of internal/run have these with plain commands")
	}
	eachBareHost(t, func(tr *trial) {
		shared := filepath.Join(tr.Home, "shared")
		tr.Write(filepath.Join(shared, "README"), "")
		team := tr.run("name: one\nneeds: [{key: store, title: Make the file store, review: true}]", "--reviewers 1 --watch --allow network --allow "+shared)
		c := tr.Model.Next()
		tr.writes(c, filepath.Join(tr.worktreeOf(c), "draft"))
		tr.writes(c, filepath.Join(shared, "allowed"))
		tr.owner("pause agent-1 'Hands off'")
		team.Await("was paused")
		tr.owner("rule back_to_work --seat agent-1")

		c = tr.Model.Next()
		c.Do(Shell("git log --name-only"), "draft")
		c.Do(Room("status", Args{"doing": "Which format?", "note": "question"}), "End your turn")
		c.Send(Say("Asked"))
		team.Await("waits on you")
		tr.owner("post 'Plain text' --re " + strings.TrimPrefix(regexp.MustCompile(`question #\d+`).FindString(team.Output()), "question #"))

		c = tr.Model.Next()
		if !strings.Contains(c.Told(), "> Plain text") {
			tr.Error("the agent is not told the answer")
		}
		tr.builds(c, "store", "All is well")

		c = tr.Model.Next()
		c.Do(Shell("git diff main...HEAD"), "b/store")
		c.Do(Room("rule", Args{"ruling": "approve", "need": "one/store"}), "landing")
		c.Send(Say("Approved"))
		team.Await("landed on main")
		tr.Sh("git cat-file -e main:store && git cat-file -e main:draft")
	})
}

// The address of such a room holds a password, so it reaches the server only as a variable.
func TestRunInARoomOnPostgres(t *testing.T) {
	if !Real() {
		t.Skip("it is the real hosts that hide variables from a server")
	}
	server := pgtest.Own(t)
	eachBareHost(t, func(tr *trial) {
		tr.Env = append(tr.Env, "DISPATCH_ROOM="+server.Room(string(tr.host)))
		team := tr.run(oneNeed)
		c := tr.Model.Next()
		c.Do(Say("That is all"), "have reported nothing") // so the hooks have found the room too
		tr.builds(c, "store", "All is well")
		tr.check(team.Wait())
		tr.Sh("git cat-file -e main:store")
	})
}
