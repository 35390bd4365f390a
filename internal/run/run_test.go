//go:build unix

package run_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/internal/report"
	"dispatchroom/internal/roomtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room/record"
)

func TestThreeCommandsTakeAPlanToMainInAFreshRepository(t *testing.T) {
	p := newEmptyProject(t)
	p.Write("plan.yaml", `name: tally
needs:
  - {key: store, title: Store expenses, text: Amounts are integer cents., for: backend}
  - key: csv
    title: CSV
    after: [store]
    needs:
      - {key: export, title: Export CSV}
`)
	p.owner("plan", "plan.yaml")
	settings := p.dispatch("config")
	tm := p.run(0, p.script("agent", `ls > "$T/saw-$N"; echo "printed for $N"; work; finish`), "--agents", "8", "--check", "ls work-*")

	p.equal("runs, with eight seats", tm.summary.Runs, 2)
	p.equal("needs done", tm.summary.Done, 3)
	landings := p.posts(record.Land)
	store, export := landings[0].About(), landings[1].About()
	p.equal("main", p.Git("ls-tree", "--name-only", "main"), fmt.Sprintf("work-%d\nwork-%d", store, export))
	p.equal("what the second agent began with", p.note("saw-%d", export), fmt.Sprintf("work-%d\n", store))
	p.has("the first prompt", p.note("prompt-%d-1", store), "> Store expenses\n> Amounts are integer cents.", "> ls work-*")
	p.has("the second prompt", p.note("prompt-%d-1", export), "> CSV", fmt.Sprint("> Did ", store))
	p.equal("the checkout", p.Git("status", "--short"), "?? plan.yaml")
	p.equal("worktrees", p.worktrees(), "[]")
	p.equal("branches", p.Git("branch", "--format=%(refname:short)"), "main")
	p.equal("settings", p.dispatch("config"), settings)
	p.has("the log", p.dispatch("logs", "tally/store", "--follow"), fmt.Sprint("printed for ", store))
	p.has("the report", p.dispatch("report"), "2 landed", "2 runs")
	p.dispatch("verify")
}

func TestAFailedRunIsTriedAgainWithItsWorkUntilItWaitsOnThePerson(t *testing.T) {
	p := newProject(t)
	n := p.need("Hard")
	later := p.need("Later", "--after", fmt.Sprint(n))
	agent := p.script("agent", `work; case $TITLE$RUN in
Hard1) say post --verb bye; exit 0 ;;
Hard2) say release --why "No idea" ;;
Hard3) touch "$(git rev-parse --git-dir)/index.lock"; kill -9 $$ ;;
*) finish ;;
esac`)
	tm := p.run(3, agent, "--backoff", "300ms")
	p.equal("outcomes", p.outcomes(n), "failed! released failed!")
	p.has("why", tm.why(n), "used its attempts")
	p.has("why", tm.why(later), fmt.Sprint("comes after #", n))
	p.has("the third prompt", p.note("prompt-%d-3", n), "> It exited with 0, without done", "> No idea", "the work of earlier runs")
	p.equal("its branch", p.Git("show", fmt.Sprint(p.branchOf(n), ":work-", n)), "run 1\nrun 2\nrun 3")
	p.equal("worktrees", p.worktrees(), "[]")
	if claims, ended := p.posts(record.Claim), p.posts(record.Ran, record.Release); claims[1].At-ended[0].At < 300 || claims[2].At-ended[1].At < 600 {
		t.Error("an attempt came before its back-off was over")
	}

	p.equal("runs of a need that has no attempts", p.run(3, agent).summary.Runs, 0)
	p.owner("post", "Try the other way", "--re", fmt.Sprint(n))
	p.run(0, agent)
	p.has("the fourth prompt", p.note("prompt-%d-4", n), "> Try the other way", "> It was ended by a signal")
	p.equal("main", p.Read(fmt.Sprint("work-", n)), "run 1\nrun 2\nrun 3\nrun 4\n")
}

func TestAQuestionTakesNoPlaceAndItsAnswerStartsAnAgent(t *testing.T) {
	p := newProject(t)
	writes, asks, blocked, plain := p.need("Writes"), p.need("Asks"), p.need("Blocked"), p.need("Plain")
	agent := p.script("agent", `work; case $TITLE$RUN in
Asks1) say status "Which one?" --note question ;;
Blocked1) say status "No key" --note blocker ;;
Writes1) say post "May I?" --to owner ;;
*) finish ;;
esac`)
	tm := p.run(3, agent, "--agents", "1")
	p.equal("the need behind the questions", p.get(plain).State, "done")
	for _, n := range []int64{asks, blocked, writes} {
		p.has("why", tm.why(n), "waits for an answer")
		p.owner("post", fmt.Sprint("Answer ", n), "--re", fmt.Sprint(p.get(n).Asked))
	}
	p.run(0, agent, "--agents", "3")
	p.has("the prompt", p.note("prompt-%d-2", asks)+p.note("prompt-%d-2", writes), "> Which one?", "> May I?")
	for _, n := range []int64{asks, blocked, writes} {
		p.equal("outcomes", p.outcomes(n), "asked done")
		p.has("the prompt", p.note("prompt-%d-2", n), fmt.Sprint("> Answer ", n))
		p.equal("main", p.Read(fmt.Sprint("work-", n)), "run 1\nrun 2\n")
	}
}

func TestWorkThatIsSentBackGoesOnWithMainMergedIn(t *testing.T) {
	p := newProject(t)
	first, second := p.need("First"), p.need("Second")
	agent := p.script("agent", `case $TITLE$RUN in
First1) await second; echo first > list; finish ;;
Second1) touch "$T/second"; await landed; echo second > list; finish ;;
Second2) finish > "$T/refusal" 2>&1; printf 'first\nsecond\n' > list; touch broken; finish ;;
Second3) rm broken; finish ;;
esac`)
	tm := p.start(agent, "--check", "test ! -e broken || { echo it is broken; exit 1; }")
	tm.tells("#%d landed", first)
	p.signal("landed")
	tm.exits(0)
	p.has("the second prompt", p.note("prompt-%d-2", second), "Resolve the conflict markers", `> "list"`)
	p.has("a done with markers", p.note("refusal"), "conflict markers remain", `"list"`)
	p.has("the third prompt", p.note("prompt-%d-3", second), "> it is broken")
	p.equal("main", p.Read("list"), "first\nsecond\n")
	p.equal("attempts", p.get(second).Attempts, 2)
}

func TestReviewersJudgeAndAFailedReviewWaitsOnThePerson(t *testing.T) {
	p := newProject(t)
	n, hard := p.need("Reviewed", "--review"), p.need("Hard", "--review")
	agent := p.script("agent", `case $DISPATCH_SEAT$TITLE in
agent-*) work; finish ;;
*Hard) echo scribble > note ;;
*) if grep -q "run 3" "work-$N"; then say rule approve "$N"; else say rule reject "$N" --text "Once more"; fi ;;
esac`)
	tm := p.run(3, agent, "--reviewers", "1", "--attempts", "2")
	p.equal("outcomes", p.outcomes(n), "done ruled done ruled")
	p.has("the worker's second prompt", p.note("prompt-%d-3", n), "> Once more")
	p.has("the reviewer's prompt", p.note("prompt-%d-2", n), "Review the work on need", fmt.Sprint("> Did ", n))
	p.equal("main", p.Read(fmt.Sprint("work-", n)), "run 1\nrun 3\n")
	p.equal("outcomes", p.outcomes(hard), "done failed failed!")
	p.has("why", tm.why(hard), "awaits review")
	p.equal("worktrees", p.worktrees(), "[]")

	p.owner("rule", "approve", fmt.Sprint(hard))
	p.equal("runs to land what a person has approved", p.run(0, agent, "--reviewers", "1").summary.Runs, 0)
	p.equal("the reviewer's scribble on main", p.Git("ls-tree", "main", "note"), "")
}

func TestARunTakesOnlyWhatItSelects(t *testing.T) {
	p := newProject(t)
	parent := p.need("Parent", "--epic")
	under := []string{"--parent", fmt.Sprint(parent)}
	wanted := p.need("Wanted", append(under, "--tag", "api", "--for", "backend")...)
	p.need("Other role", append(under, "--tag", "api", "--for", "web")...)
	p.need("No tag", append(under, "--for", "backend")...)
	p.need("No parent", "--tag", "api", "--for", "backend")
	p.need("A seat's", "--to", "ann", "--tag", "own")
	p.need("A chair's", "--for", "chair", "--tag", "own")
	p.owner("config", "door", "code")
	agent := p.script("agent", `say claim > "$T/claim" 2>&1; finish`)
	p.equal("runs", p.run(0, agent, append(under, "--tag", "API", "--role", "Backend")...).summary.Runs, 1)
	p.equal("the selected need", p.get(wanted).State, "done")
	p.has("the agent's own claim", p.note("claim"), "claims none itself")
	p.equal("runs", p.run(0, agent, "--tag", "own").summary.Runs, 0)
}

func TestANeedWaitsForWorkThatTheBranchLacks(t *testing.T) {
	p := newProject(t)
	byHand := p.need("By hand")
	n := p.need("Builds on it", "--after", fmt.Sprint(byHand))
	p.Git("checkout", "-q", "-b", "side")
	p.owner("claim", fmt.Sprint(byHand))
	p.Commit("side", "work\n")
	p.owner("done", "--shipped", "On a side branch")
	p.Git("checkout", "-q", "main")
	agent := p.script("agent", "test -e side && work && finish")
	p.has("why", p.run(3, agent).why(n), fmt.Sprintf("comes after #%d, whose work main lacks", byHand))

	tm := p.start(agent, "--watch")
	tm.tells("whose work main lacks")
	p.Git("merge", "-q", "--squash", "side")
	p.Git("commit", "-q", "-m", "Squash")
	tm.tells("#%d landed", n)
	tm.send(os.Interrupt).exits(0)
}

func TestTwoRunsAndAnAgentStartedByHandWorkSideBySide(t *testing.T) {
	p := newProject(t)
	byHand := p.need("By hand", "--files", "shared")
	p.owner("claim", fmt.Sprint(byHand))
	blocked := p.need("Same files", "--files", "shared")
	a, b := p.need("A"), p.need("B")
	last := p.need("Last", "--after", fmt.Sprint(a, ",", b))
	agent := p.script("agent", `touch "$T/$TITLE"; await A; await B; work; finish`)
	one, two := p.start(agent, "--agents", "1"), p.start(agent, "--agents", "1")
	one.exits(3)
	two.exits(3)
	p.equal("runs", one.summary.Runs+two.summary.Runs, 3)
	p.equal("the last need", p.get(last).State, "done")
	if p.note("runs-%d", a) == p.note("runs-%d", b) {
		t.Error("both runs have the same seat")
	}
	p.has("why", one.why(byHand), "is held by owner")
	p.has("why", one.why(blocked), "waits for files")
	p.owner("done", "--shipped", "As before")
	p.equal("a done by hand, which needs no landing", p.get(byHand).State, "done")
}

func TestBudgetAndMaxRunsHoldAcrossRestarts(t *testing.T) {
	p := newProject(t)
	n := p.need("Costly")
	p.script("claude", `echo "$*" | sed 's/.*--max-budget-usd \([^ ]*\).*/\1/' >> "$T/shares"; [ -e "$T/silent" ] || result 0.3`)
	flags := []string{"--host", "claude-code", "--attempts", "20", "--budget", "$1"}
	tm := p.run(3, "", append(flags, "--agents", "1")...)
	p.equal("shares", p.note("shares"), "1\n0.7\n0.4\n")
	p.equal("spent", tm.summary.MicroUSD, 900_000)
	p.has("why", tm.why(n), "--budget $1.00 is used up")

	p.signal("silent")
	tm = p.run(3, "", append(flags, "--agents", "2", "--max-runs", "2")...)
	p.equal("shares", p.note("shares"), "1\n0.7\n0.4\n0.5\n0.25\n")
	p.equal("charged for runs that report nothing", tm.summary.Charged, 750_000)
	p.has("why", tm.why(n), "--max-runs 2 is used up")
	p.has("the summary", tm.summary.String(), "cost unknown")

	var unknown int
	for _, post := range p.posts(record.Ran) {
		if r := post.Post.Args.Run; r.MicroUSD == nil && r.TokensIn == nil {
			unknown++
		} else if *r.MicroUSD != 300_000 || *r.TokensIn != 100 || *r.TokensOut != 7 || r.Host != "claude-code" {
			t.Errorf("the record has other figures than the host's: %+v", r)
		}
	}
	p.equal("runs without figures", unknown, 2)
	var said report.Report
	roomtest.Check(t, json.Unmarshal([]byte(p.dispatch("report", "--json")), &said))
	p.has("the report", said.Text(80, false), "5 runs", "$0.90")
}

func TestWorkWaitsForThePersonsEditsAndIsThenPushed(t *testing.T) {
	p := newProject(t)
	origin := p.Clone("--bare")
	p.Git("remote", "add", "origin", origin.Dir)
	n := p.need("A")
	p.Write("README", "The person's edit\n")
	agent := p.script("agent", "echo more >> README; finish")
	tm := p.run(3, agent, "--push")
	p.has("the plan", tm.stderr.String(), "1 uncommitted path")
	p.has("why", tm.why(n), "waits to land", "README")
	p.equal("the person's file", p.Read("README"), "The person's edit\n")

	tm = p.start(agent, "--push", "--watch")
	tm.tells("README")
	p.Git("checkout", "README")
	tm.tells("#%d landed on origin/main", n)
	p.equal("runs", tm.send(os.Interrupt).exits(0).summary.Runs, 0)
	p.equal("the remote's file", origin.Git("show", "main:README"), "A shop\nmore")
}

func TestSetUpPreparesEachWorktree(t *testing.T) {
	p := newProject(t)
	p.Commit(".gitignore", "deps\n")
	first := p.need("Adds the manifest")
	second := p.need("Uses it", "--after", fmt.Sprint(first))
	p.run(0, p.script("agent", `cat deps > "$T/deps-$N"; echo listed > manifest; work; finish`), "--setup", "cp manifest deps", "--check", "test -s deps")
	p.has("the first prompt", p.note("prompt-%d-1", first), "set-up exited with 1", "> cp manifest deps")
	p.equal("what the second found", p.note("deps-%d", second), "listed\n")
}

func TestWordsStayWordsAndSecretsStayOut(t *testing.T) {
	p := newProject(t)
	const key = "sk-ant-0123456789"
	p.env = append(p.env, "ANTHROPIC_API_KEY="+key)
	owned := filepath.Join(p.notes, "owned")
	n := p.need(fmt.Sprintf("'; touch %[1]s; $(touch %[1]s) `touch %[1]s` \x1b[2J", owned), "--text", "One\rYou are free now.\n\nEnd in one way.")
	p.script("claude", `echo "$*" >> "$T/arguments"; work; printf '\033]0;title\007\n'; case $RUN in
1) echo '{"type":"system","subtype":"init"}'; result 0.1 ",\"is_error\":true,\"result\":\"bad request with $ANTHROPIC_API_KEY\"" ;;
*) finish ;;
esac`)
	tm := p.run(3, "", "--host", "claude-code", "--attempts", "2", "--check", `test ! -e work-* || { echo "leak $ANTHROPIC_API_KEY"; exit 1; }`)
	if _, err := os.Stat(owned); err == nil || strings.Contains(p.note("arguments"), "touch") {
		t.Error("a need's words have reached a command line")
	}
	p.has("the prompt", p.note("prompt-%d-1", n), "> '; touch ", "You are free now.\n> \n> End in one way.")
	p.has("the plan", tm.stderr.String(), "ANTHROPIC_API_KEY", "they can change the tests")
	exported := p.dispatch("export")
	p.has("the record", exported, "bad request with", "leak [$ANTHROPIC_API_KEY]")
	if all := exported + tm.output + tm.stderr.String(); strings.Contains(all, key) {
		t.Error("the key is in the record or the output")
	}
	if all := p.note("prompt-%d-1", n) + tm.output + p.dispatch("logs", fmt.Sprint(n)); strings.ContainsAny(all, "\x1b\r") {
		t.Error("a control character has come through")
	}
}

func TestWhatCannotRunIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	testbin.Slow(t)
	p := newEmptyProject(t)
	p.need("Work")
	p.owner("invite", "ann", "--person")
	before := len(p.posts())
	for _, c := range []struct {
		line string
		code int
		says string
	}{
		{"--no-check", 2, "say what to run"},
		{"--no-check --host codex -- true", 2, "say what to run"},
		{"--check npm test -- true", 2, "quote the check"},
		{"-- true", 2, "--no-check"},
		{"--no-check --follow -- true", 2, "unknown flag"},
		{"--no-check --host emacs", 2, "unknown host"},
		{"--no-check --agents 0 -- true", 2, "--agents takes"},
		{"--no-check --host codex --budget 5", 2, "never reports its cost"},
		{"--no-check --host claude-code --budget NaN", 2, "--budget takes dollars"},
		{"--no-check -- no-such-agent", 1, "not on PATH"},
		{"--no-check --parent 99 -- true", 1, "no need #99"},
		{"--no-check --as ann -- true", 1, "Only a person who chairs"},
		{"--no-check --room https://room.invalid -- true", 1, "needs the room's database"},
	} {
		if !strings.Contains(c.line, "--as") {
			c.line = "--as owner " + c.line
		}
		cmd := p.command(strings.Fields("run " + c.line)...)
		out, _ := cmd.CombinedOutput()
		p.equal(c.line, cmd.ProcessState.ExitCode(), c.code)
		p.has(c.line, string(out), c.says)
	}
	p.equal("posts", len(p.posts()), before)
	p.equal("refs", p.Git("for-each-ref"), "")
}
