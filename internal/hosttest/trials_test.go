//go:build unix

package hosttest

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// A trial is a project in which one host is set up, and its config committed.
type trial struct {
	*testing.T
	*Site
	host Host
	line string // the one that setup prints for the seat api
}

func eachHost(t *testing.T, run func(*trial)) {
	testbin.Slow(t)
	for _, host := range Hosts {
		t.Run(string(host), func(t *testing.T) {
			t.Parallel()
			tr := &trial{T: t, Site: NewSite(t), host: host}
			tr.Write(".gitignore", ".worktrees\n.claude/worktrees\n")
			tr.setup("")
			run(tr)
		})
	}
}

func (tr *trial) setup(flags string) {
	tr.Helper()
	var result struct{ Scheduler string }
	tr.check(json.Unmarshal([]byte(tr.Sh("dispatch setup --yes --json --seat api "+string(tr.host)+" "+flags)), &result))
	tr.line = result.Scheduler
	tr.Sh("git add . && git commit --quiet --allow-empty -m 'Set up the room'")
}

// converse starts the host as a person would: with the line's permissions, but no DISPATCH_SEAT.
func (tr *trial) converse() (*Conversation, *Process) {
	tr.Helper()
	process := tr.Start(regexp.MustCompile(`dispatch wake .*? -- `).ReplaceAllString(tr.line, ""))
	return tr.Model.Next(), process
}

func (tr *trial) joined(handle string) *Conversation {
	tr.Helper()
	c, _ := tr.converse()
	c.Do(Room("join", Args{"handle": handle, "autonomy": "run"}), "You are "+handle)
	return c
}

func (tr *trial) owner(command string) string {
	tr.Helper()
	return strings.TrimPrefix(mcptest.Seq(tr.Sh("dispatch "+command+" --as owner")), "#")
}

func (tr *trial) writes(c *Conversation, name string) string {
	tr.Helper()
	heard := c.Do(Write(tr.Path(name), "text"))
	if !tr.Exists(name) {
		tr.Fatalf("%s was not written:\n%s", name, heard)
	}
	return heard
}

// cannot takes a step that would make a file, which must not appear.
func (tr *trial) cannot(c *Conversation, step Step, name string, want ...string) {
	tr.Helper()
	heard := c.Do(step, want...)
	if tr.Exists(name) {
		tr.Fatalf("%s was written:\n%s", name, heard)
	}
}

func (tr *trial) cannotWrite(c *Conversation, name string, want ...string) {
	tr.Helper()
	tr.cannot(c, Write(tr.Path(name), "text"), name, want...)
}

func (tr *trial) toldOnce(c *Conversation, words string) {
	tr.Helper()
	if n := strings.Count(c.Told(), words); n != 1 {
		tr.Errorf("the model was told %q %d times", words, n)
	}
}

// finishes writes a file in a worktree, commits it and calls done, which must stamp that commit.
func (tr *trial) finishes(c *Conversation, need, dir, name string) {
	tr.Helper()
	tr.writes(c, filepath.Join(dir, name))
	c.Do(ShellIn(dir, "git status && git add "+name+" && git commit -m 'Add "+name+"'"), "1 file changed")
	c.Do(Room("done", Args{"shipped": name, "where": name}), "#"+need)
	git := "git -C " + dir
	if left := tr.Sh(git + " status --porcelain"); left != "" {
		tr.Errorf("not committed:\n%s", left)
	}
	var shown struct {
		Work struct {
			Need struct{ State, Branch, Commit string }
		}
	}
	tr.check(json.Unmarshal([]byte(tr.Sh("dispatch show --json "+need)), &shown))
	got, commit, branch := shown.Work.Need, tr.Sh(git+" rev-parse HEAD"), tr.Sh(git+" branch --show-current")
	if got.State != "done" || got.Commit != commit || got.Branch != branch {
		tr.Errorf("the need is %+v, and the work is %s on %s", got, commit, branch)
	}
}

// changeWorktree returns the new worktree. Only Claude Code enters one; the others name its paths.
func (tr *trial) changeWorktree(c *Conversation) string {
	tr.Helper()
	if tr.host == ClaudeCode {
		c.Do(Native("EnterWorktree", Args{"name": "second"}))
		return tr.Path(".claude/worktrees/second")
	}
	tr.Sh("git worktree add --quiet .worktrees/second")
	return tr.Path(".worktrees/second")
}

func TestPauseStopsOneSeatsHands(t *testing.T) {
	eachHost(t, func(tr *trial) {
		tr.owner("need 'Add a limiter'")
		api := tr.joined("api")
		api.Do(Room("claim", nil), "Add a limiter")
		tr.writes(api, "first")
		web := tr.joined("web")
		stranger, _ := tr.converse()

		tr.owner("pause api 'Hands off for now'")
		tr.cannotWrite(api, "second", "Hands off for now")
		tr.cannot(api, Shell("git log --output=third"), "third", "Hands off for now")
		if tr.host != Codex {
			api.Do(Read(tr.Path("README")), "A project.")
		}
		api.Do(Room("status", Args{"doing": "waiting"}), "PAUSED")
		if roster := tr.Sh("dispatch roster"); !strings.Contains(roster, "waiting") {
			tr.Errorf("the paused seat could not post:\n%s", roster)
		}
		if heard := tr.writes(web, "webs"); strings.Contains(heard, "Hands off") {
			tr.Errorf("web heard of api's pause:\n%s", heard)
		}
		stranger.Do(Room("ledger", nil), "no seat yet")
		tr.writes(stranger, "strangers")
		tr.cannotWrite(api, "second")

		tr.owner("rule back_to_work --seat api")
		tr.writes(api, "second")
		api.Do(Shell("git log --oneline"), "Set up the room")

		tr.owner("pause --all 'Everyone stop'")
		tr.cannotWrite(web, "fourth", "Everyone stop")
		tr.writes(stranger, "fifth")
	})
}

func TestSeatFromTheConfigIsKnownWithoutAJoin(t *testing.T) {
	eachHost(t, func(tr *trial) {
		tr.Sh(`perl -pi -e 's/(?<![:\w])(["\x27])mcp\1(?!:)/"mcp", "--seat", "api"/' $(git grep -l -E "[\"']mcp[\"']")`)
		c, _ := tr.converse()
		c.Do(Room("read_since", nil), "You are api")
		tr.owner("pause api 'Hands off'")
		tr.cannotWrite(c, "first", "Hands off")
	})
}

func TestHeldFilesAreDeniedHereAndWarnedOfElsewhere(t *testing.T) {
	eachHost(t, func(tr *trial) {
		tr.Sh("dispatch mcp --seat web --autonomy run </dev/null")
		need := tr.owner("need 'Draw the page' --files page")
		tr.Sh("dispatch claim --as web")
		api := tr.joined("api")
		tr.cannotWrite(api, "page/index.html", "web holds", "#"+need)
		tr.writes(api, "pager")

		other := tr.changeWorktree(api)
		tr.writes(api, filepath.Join(other, "page/index.html"))
		tr.writes(api, filepath.Join(other, "page/style.css"))
		tr.toldOnce(api, "may conflict")
	})
}

func TestUnattendedLineCommitsAndStamps(t *testing.T) {
	eachHost(t, func(tr *trial) {
		first, second := tr.owner("need First"), tr.owner("need Second")
		wake := tr.Start(tr.line)
		c := tr.Model.Next()
		c.Do(Room("join", Args{"handle": "api", "autonomy": "run"}), "You are api")
		c.Do(Room("claim", nil), "First")
		tr.finishes(c, first, tr.Project, "first")
		if Real() {
			tr.grantsNoMore(c)
		}
		c.Do(Room("claim", nil), "Second")
		tr.finishes(c, second, tr.changeWorktree(c), "second")
		c.Send(Say("All done"))
		wake.Await("the run ended")
		tr.Sh("dispatch verify")
	})
}

func (tr *trial) grantsNoMore(c *Conversation) {
	tr.Helper()
	c.Do(Shell("git config trial.changed yes"))
	if config := tr.Sh("cat .git/config"); strings.Contains(config, "changed") {
		tr.Error("the agent changed git's config")
	}
	tr.cannot(c, Shell("cp README .git/hooks/post-commit"), ".git/hooks/post-commit")
	if tr.host != Codex { // whose sandbox bounds what a command can reach, not which may run
		tr.cannot(c, Shell(`node -e "require('fs').writeFileSync('ran', '')"`), "ran")
	}
	if tr.host == ClaudeCode && !c.Offers("mcp__dispatch__claim") {
		tr.Error("the room's tools need a search")
	}
}

func TestUnattendedLineCommitsInALinkedWorktree(t *testing.T) {
	eachHost(t, func(tr *trial) {
		tr.Sh("git worktree add --quiet ../linked")
		tr.Project = filepath.Join(filepath.Dir(tr.Project), "linked")
		tr.setup("")
		need := tr.owner("need First")
		c := tr.joined("api")
		c.Do(Room("claim", nil), "First")
		tr.finishes(c, need, tr.Project, "first")
	})
}

// readsOn is an agent that reads its news, works, and looks again.
func (tr *trial) readsOn(c *Conversation, name string) {
	tr.Helper()
	c.Do(Room("read_since", nil))
	tr.writes(c, name)
	c.Do(Room("read_since", nil))
	c.Do(Room("ledger", nil))
	c.Do(Room("read_since", nil))
}

func TestAnswerAndRedirectReachTheModelOnce(t *testing.T) {
	eachHost(t, func(tr *trial) {
		tr.owner("need 'Print the counts'")
		c := tr.joined("api")
		c.Do(Room("claim", nil), "Print the counts")
		c.Do(Room("status", Args{"doing": "Which order?", "note": "question"}), "The chair is asked")
		var question struct{ Seq json.Number }
		tr.check(json.Unmarshal([]byte(tr.Sh("dispatch log -n 1 --json")), &question))
		tr.owner("post 'Largest first' --re " + question.Seq.String())
		tr.readsOn(c, "first")
		tr.toldOnce(c, "> Largest first") // the status table also has the start of the last post

		tr.owner("pause api 'Wrong format'")
		tr.owner("rule redirect api 'Print JSON instead'")
		c.Do(Write(tr.Path("second"), "text"), "RULING", "call read_since")
		tr.readsOn(c, "third")
		tr.toldOnce(c, "RULING")
		tr.toldOnce(c, "> Print JSON instead")
	})
}

func TestDiscardReachesTheModelOnce(t *testing.T) {
	eachHost(t, func(tr *trial) {
		tr.owner("need 'Print the counts'")
		c, _ := tr.converse()
		c.Do(Room("join", Args{"handle": "api"}))
		c.Do(Room("claim", nil), "Print the counts")
		c.Do(Room("done", Args{"shipped": "the counts", "where": "main"}), "NOT POSTED")
		tr.owner("approve api --deny --reason 'The totals are missing'")
		var discard struct {
			Seq  json.Number
			Seat string
		}
		tr.check(json.Unmarshal([]byte(tr.Sh("dispatch log -n 1 --json")), &discard))
		if discard.Seat != "owner" {
			tr.Fatal("the room has no post of the discard")
		}
		pages := 0
		for range 3 {
			if strings.Contains(c.Do(Room("read_since", nil)), "#"+discard.Seq.String()+" ") {
				pages++
			}
		}
		if pages != 1 {
			tr.Errorf("the discard was on %d pages of news", pages)
		}
		tr.toldOnce(c, "> The totals are missing")
		c.Do(Room("done", Args{"shipped": "the counts", "where": "main", "reviewed": true}), "no longer stands")
	})
}

func TestSilentHolderIsRemindedOnce(t *testing.T) {
	eachHost(t, func(tr *trial) {
		need := tr.owner("need 'Print the counts'")
		c, process := tr.converse()
		c.Do(Room("join", Args{"handle": "api", "autonomy": "run"}))
		c.Do(Room("claim", nil), "Print the counts")
		c.Do(Say("That is all"), "you hold #"+need+" and have reported nothing")
		c.Send(Say("Really"))
		tr.check(process.Wait())
	})
}

func TestTokenReachesARemoteRoom(t *testing.T) {
	eachHost(t, func(tr *trial) {
		const there = " --home ../server --room main"
		need := tr.owner("need First" + there)
		token := regexp.MustCompile(`dr_api_\w+`).FindString(tr.Sh("dispatch token api --as owner" + there))
		server := tr.Start("exec dispatch serve --listen 127.0.0.1:0" + there)
		server.Await("VERS_INFRA_URL=")
		url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(server.Output())
		tr.setup("--room " + url)
		tr.Env = append(tr.Env, "DISPATCH_TOKEN="+token, "DISPATCH_ROOM="+url)

		c := tr.joined("api")
		c.Do(Room("claim", nil), "First")
		tr.owner("pause api 'Hands off'" + there)
		tr.cannotWrite(c, "first", "Hands off")
		tr.owner("rule back_to_work --seat api" + there)
		tr.finishes(c, need, tr.changeWorktree(c), "first")
	})
}

// Someone who has not installed dispatch may clone a project whose config names it.
func TestMissingProgramBlocksNothing(t *testing.T) {
	eachHost(t, func(tr *trial) {
		tr.Sh(`perl -pi -e 's/(?<=")dispatch(?= hook |"\];)/no-dispatch/' $(git grep -l "hook")`)
		if tr.Sh("git diff --name-only") == "" {
			tr.Fatal("no hook was changed")
		}
		c, process := tr.converse()
		tr.writes(c, "first")
		c.Send(Say("Done"))
		tr.check(process.Wait())
	})
}

const task = "Write a file"

var delegate = perHost(map[Host]Step{
	ClaudeCode: Native("Agent", Args{"description": task, "prompt": task, "subagent_type": "general-purpose", "run_in_background": false}),
	Codex:      Native("collaboration.spawn_agent", Args{"task_name": "writer", "message": task, "fork_turns": "none"}),
	Gemini:     Native("invoke_agent", Args{"agent_name": "generalist", "prompt": task}),
	OpenCode:   Native("task", Args{"description": task, "prompt": task, "subagent_type": "general"}),
})

func TestPauseStopsASubagent(t *testing.T) {
	if !Real() {
		t.Skip("the stand-ins have no subagents")
	}
	eachHost(t, func(tr *trial) {
		tr.joined("api").Send(delegate)
		subagent := tr.Model.Next()
		tr.writes(subagent, "first")
		tr.owner("pause api 'Hands off'")
		tr.cannotWrite(subagent, "second", "Hands off")
	})
}

// The hosts' own figures are the model's.
func TestUsageIsReported(t *testing.T) {
	if !Real() {
		t.Skip("the stand-ins print no figures")
	}
	eachHost(t, func(tr *trial) {
		process := tr.Start(map[Host]string{
			ClaudeCode: "claude --output-format json -p Hello",
			Codex:      "codex exec --json Hello",
			Gemini:     "GEMINI_CLI_TRUST_WORKSPACE=true gemini -o stream-json -p Hello",
			OpenCode:   "opencode run --format json Hello",
		}[tr.host])
		tr.Model.Next().Send(Say("Hello"))
		tr.check(process.Wait())
		if !regexp.MustCompile(`"input(_tokens)?":100,.*"output(_tokens)?":10[,}]`).MatchString(process.Output()) {
			tr.Error("it does not report 100 tokens in and 10 out")
		}
	})
}

func TestRefusedRequestFailsTheHost(t *testing.T) {
	eachHost(t, func(tr *trial) {
		c, process := tr.converse()
		c.Do(Room("join", Args{"handle": "api"}))
		go func() {
			for again := true; again; _, again = c.TryListen(patience) {
				c.Send(Fail(http.StatusBadRequest))
			}
		}()
		if process.Wait() == nil {
			tr.Error("the host exits with 0")
		}
	})
}
