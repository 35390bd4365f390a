//go:build unix

package run_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/internal/roomtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/internal/workspace"
	"dispatchroom/room/record"
)

func TestCleaningUpDestroysNoWork(t *testing.T) {
	p := newProject(t)
	p.Git("checkout", "-q", "-b", "elsewhere")
	p.owner("config", "land", "main")
	after, detached, onMain := p.need("After"), p.need("Detached"), p.need("Main")
	tm := p.run(3, p.script("agent", `case $TITLE in
After) work; finish; echo "an afterthought" > late ;;
Detached) git checkout -q --detach; work; git add .; git commit -qm Loose; git checkout -q - ;;
Main) await landed; git checkout -q main; work; finish > "$T/refusal" 2>&1 ;;
esac`), "--attempts", "1", "--agents", "1", "--check", `touch "$T/landed"; test ! -e late`, "--max-runs", "2")
	p.has("the events", tm.output, fmt.Sprintf("What was left in the worktree of #%d is kept as refs/dispatch/kept/", after))
	p.run(3, "agent", "--attempts", "1")
	p.equal("worktrees", p.worktrees(), "[]")
	p.has("a done on the landing branch", p.note("refusal"), "only checked work may change")
	p.equal("main", p.Git("ls-tree", "--name-only", "main"), fmt.Sprint("README\nwork-", after))
	kept := p.Git("log", "-m", "--format=", "--name-only", "--glob="+workspace.KeptPrefix+"*")
	p.has("what is kept", kept, "late", fmt.Sprint("work-", detached), fmt.Sprint("work-", onMain))
}

func TestEightWorktreesAreMadeAtOnce(t *testing.T) {
	p := newProject(t)
	p.Write("plan.yaml", "[{title: A}, {title: B}, {title: C}, {title: D}, {title: E}, {title: F}, {title: G}, {title: H}]")
	p.owner("plan", "plan.yaml")
	p.Git("config", "branch.autoSetupMerge", "always") // which writes to the one config file
	tm := p.run(0, p.script("agent", `touch "$T/$TITLE"; for other in A B C D E F G H; do await $other; done; finish`), "--agents", "8")
	p.equal("runs", tm.summary.Runs, 8)
}

func TestNoAgentStartsInAFolderThatIsNoLongerItsWorktree(t *testing.T) {
	p := newProject(t)
	n := p.need("A")
	p.env = append(p.env, "GIT_DIR="+p.Path(".git"), "CLAUDECODE=1")
	agent := p.script("agent", `echo "$GIT_DIR$CLAUDECODE" > "$T/inherited"; pwd > "$T/folder"; work
(cd "`+p.Dir+`" && finish) > "$T/refusal" 2>&1; rm .git`)
	p.run(3, agent)
	p.equal("starts", p.note("runs-%d", n), "agent-1\n")
	p.equal("inherited variables", p.note("inherited"), "\n")
	p.has("a done from the person's checkout", p.note("refusal"), "this is not it")
	p.has("the last cause", p.posts(record.Ran)[2].Words.Text, "is no longer a worktree")
	work := roomtest.Must(os.ReadFile(filepath.Join(strings.TrimSpace(p.note("folder")), fmt.Sprint("work-", n))))(t)
	p.equal("its files", string(work), "run 1\n")
	p.equal("the person's checkout", p.Git("status", "--short"), "")
}

func TestAWorktreeThatGitWasKilledWhileMakingIsMadeAnew(t *testing.T) {
	p := newProject(t)
	n := p.need("A")
	p.Hook("post-checkout", `[ -e "$T/pid" ] || { rm README; echo $$ > "$T/pid"; until [ -e "$T/killed" ]; do sleep 0.05; done; }`)
	agent := p.script("agent", "work; finish")
	tm := p.start(agent)
	p.process("pid")
	tm.send(os.Kill).exits(-1)
	p.signal("killed")
	p.run(0, agent)
	p.equal("main", p.Git("ls-tree", "--name-only", "main"), fmt.Sprint("README\nwork-", n))
}

func TestARateLimitWaitsAndUsesNoAttempt(t *testing.T) {
	p := newProject(t)
	n := p.need("A")
	p.script("claude", `case $RUN in
1) result 0 ',"subtype":"success","is_error":true,"api_error_status":429,"result":"Limit reached"' ;;
2) echo '{"type":"user","message":{"content":"429 rate_limit"}}'; result 0 ',"result":"The API said 429: rate limit"' ;;
3) finish ;;
esac`)
	p.run(0, "", "--host", "claude-code", "--attempts", "2", "--backoff", "200ms").tells("is rate limited")
	p.equal("outcomes", p.outcomes(n), "rate-limited failed! done")
	if p.posts(record.Claim)[1].At-p.posts(record.Ran)[0].At < 200 {
		t.Error("it has not waited")
	}
}

func TestAHostThatCannotStartStopsTheRunAtOnce(t *testing.T) {
	p := newProject(t)
	other, n, never := p.need("Other"), p.need("A"), p.need("Never")
	p.script("gemini", fmt.Sprintf(`[ $TITLE = Other ] && hang; await pid-%d-1; echo "This folder is not trusted" >&2; exit 55`, other))
	tm := p.run(1, "", "--host", "gemini")
	p.has("the error", tm.stderr.String(), "cannot start", "This folder is not trusted")
	p.equal("outcomes", p.outcomes(n)+", "+p.outcomes(other)+", "+p.outcomes(never), "cannot-start, stopped, ")
	p.equal("the need is free", p.get(n).Ready(), true)
	p.equal("worktrees", p.worktrees(), "[]")
}

func TestDescendantsEndWithTheirAgent(t *testing.T) {
	testbin.Program(t, "setsid")
	p := newProject(t)
	p.need("A")
	tm := p.start(p.script("agent", `(setsid sh -c 'echo $$ > "$T/orphan"; exec sleep 1000' &); await seen; finish`))
	orphan := p.process("orphan")
	p.equal("the orphan is alive at first", orphan.Alive(), true)
	p.signal("seen")
	tm.exits(0)
	p.equal("the orphan is alive", orphan.Alive(), false)
}

func TestAHostThatHangsIsEndedAndOneThatIsSilentIsNot(t *testing.T) {
	p := newProject(t)
	afterResult, afterDone, silent := p.need("Result"), p.need("Done"), p.need("Silent")
	p.script("claude", `cat; case $TITLE$RUN in
Result1) result 0.25; hang ;;
Done1) finish; hang ;;
Silent1) await speak; finish ;;
*) finish ;;
esac`)
	tm := p.start("", "--host", "claude-code", "--agents", "3", "--grace", "300ms")
	tm.tells("finished #%d", afterResult)
	tm.tells("finished #%d", afterDone)
	p.signal("speak")
	p.equal("the cost of the one that hung", tm.exits(0).summary.MicroUSD, 250_000)
	p.equal("outcomes", p.outcomes(afterResult)+", "+p.outcomes(afterDone)+", "+p.outcomes(silent), "failed! done, done, done")

	n := p.need("Endless")
	p.run(3, p.script("agent", "hang"), "--timeout", "300ms", "--attempts", "1")
	p.equal("outcomes", p.outcomes(n), "timed-out!")
}

func TestDoneCommitsForAnAgentThatCannotUseGit(t *testing.T) {
	p := newProject(t)
	p.Git("config", "core.hooksPath", "hooks")
	p.Write("hooks/pre-commit", "#!/bin/sh\necho \"the person's\" >> \"$T/hook\"\n")
	roomtest.Check(t, os.Chmod(p.Path("hooks/pre-commit"), 0o755))
	p.Commit()
	n := p.need("Add a page")
	p.run(0, p.script("agent", `work; printf '#!/bin/sh\necho "the agent\047s" >> "$T/hook"\n' > hooks/pre-commit
{ printf '%s\n' '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}' \
	'{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"done","arguments":{"shipped":"A page","claim":true}}}'
  until grep -q '"id":2' "$T/answers"; do sleep 0.05; done; } | dispatch mcp --seat "$DISPATCH_SEAT" > "$T/answers"`))
	p.equal("main", p.Read(fmt.Sprint("work-", n)), "run 1\n")
	p.equal("the commit", p.Git("log", "-1", "--format=%B", p.get(n).Commit), "Add a page\n\nA page")
	p.equal("the hook that ran", p.note("hook"), "the person's\n")
}

func TestWhatIsLeftIsCommittedWithoutBuildOutput(t *testing.T) {
	p := newProject(t)
	n := p.need("A")
	agent := p.script("agent", fmt.Sprintf(`work; case $RUN in
1) mkdir deps; (cd deps; touch $(seq 0 %d)); finish > "$T/refusal" 2>&1 ;;
2) echo deps > .gitignore; finish ;;
esac`, workspace.MaxNewFiles))
	p.run(3, agent, "--attempts", "1")
	p.has("the refusal", p.note("refusal"), "the limit is 500", `"deps"`)
	p.has("the cause", p.posts(record.Ran)[0].Words.Text, "Its work stays uncommitted in", `"deps"`)
	p.owner("post", "Ignore them", "--re", fmt.Sprint(n))
	p.run(0, agent)
	p.equal("main", p.Git("ls-tree", "--name-only", "main"), fmt.Sprint(".gitignore\nREADME\nwork-", n))
	p.equal("its work", p.Read(fmt.Sprint("work-", n)), "run 1\nrun 2\n")
}

func TestWorkThatAHookRefusesReachesTheNextAgent(t *testing.T) {
	p := newProject(t)
	n := p.need("A")
	p.Hook("pre-commit", "test ! -e untidy")
	agent := p.script("agent", `work; if [ $RUN = 1 ]; then touch untidy; else rm untidy; finish; fi`)
	p.run(3, agent, "--attempts", "1")
	p.owner("post", "Tidy up", "--re", fmt.Sprint(n))
	p.run(0, agent)
	p.equal("its work", p.Read(fmt.Sprint("work-", n)), "run 1\nrun 2\n")
}
