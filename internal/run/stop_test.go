//go:build unix

package run_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"dispatchroom/internal/pgtest"
	"dispatchroom/room/record"
)

// hangsFirst does some work, and hangs in a need's first run.
const hangsFirst = `work; [ $RUN = 1 ] && hang; finish`

func TestAPauseEndsAgentsAndARulingCarriesOn(t *testing.T) {
	p := newProject(t)
	a, b := p.need("A"), p.need("B")
	tm := p.start(p.script("agent", hangsFirst), "--watch")
	first, second := p.process("pid-%d-1", a), p.process("pid-%d-1", b)

	p.owner("pause", "agent-1", "Stop that")
	tm.tells("agent-1 was paused on #%d", a)
	if first.Alive() || !second.Alive() {
		t.Error("the pause of one seat must end just its agent")
	}
	p.owner("pause", "--all", "Everyone stop")
	tm.tells("agent-2 was paused on #%d", b)
	p.equal("the saved work", p.Git("show", fmt.Sprint(p.branchOf(b), ":work-", b)), "run 1")

	p.owner("rule", "back_to_work", "--all")
	tm.tells("#%d landed", b)
	p.equal("the need of the seat that is still paused", p.get(a).State, "paused")
	p.owner("rule", "redirect", "--seat", "agent-1", "--text", "Use the shared banner")
	tm.tells("#%d landed", a)
	tm.send(os.Interrupt).exits(0)
	p.has("the prompt", p.note("prompt-%d-2", a), "> Use the shared banner")
	for _, n := range []int64{a, b} {
		p.equal("outcomes", p.outcomes(n), "paused done")
		p.equal("main", p.Read(fmt.Sprint("work-", n)), "run 1\nrun 2\n")
	}
}

func TestAnyLossOfTheClaimEndsTheAgentAndKeepsItsWork(t *testing.T) {
	p := newProject(t)
	closed, released, revoked := p.need("Closed"), p.need("Released"), p.need("Revoked")
	tm := p.start(p.script("agent", hangsFirst), "--agents", "3")
	for _, n := range []int64{closed, released, revoked} {
		agent := p.process("pid-%d-1", n)
		defer func() { p.equal("an agent is alive", agent.Alive(), false) }()
	}
	p.owner("rule", "invalidated", fmt.Sprint(closed))
	p.owner("rule", "release", fmt.Sprint(released))
	p.owner("revoke", "agent-3")
	tm.exits(0)
	p.equal("the closed need's branch", p.Git("show", fmt.Sprint(p.branchOf(closed), ":work-", closed)), "run 1")
	p.equal("outcomes", p.outcomes(released), "lost-claim done")
	p.equal("the seats of the need that a chair took from one", p.note("runs-%d", released), "agent-2\nagent-1\n")
	for _, n := range []int64{released, revoked} {
		p.equal("main", p.Read(fmt.Sprint("work-", n)), "run 1\nrun 2\n")
	}
	p.equal("worktrees", p.worktrees(), "[]")
}

func TestAnAgentThatSplitsItsNeedIsLeftToFinishThat(t *testing.T) {
	p := newProject(t)
	n := p.need("Large")
	agent := p.script("agent", `if [ $TITLE$RUN = Large1 ]; then say need One --parent $N; until dispatch ledger --all | grep -q "1 done"; do sleep 0.1; done; sleep 0.3; say need Two --parent $N; else finish; fi`)
	p.equal("needs done", p.run(0, agent).summary.Done, 3)
	p.equal("outcomes", p.outcomes(n), "released done")
}

func TestCtrlCEndsAllAgentsAndUsesNoAttempt(t *testing.T) {
	p := newProject(t)
	n := p.need("A")
	agent := p.script("agent", hangsFirst)
	tm := p.start(agent)
	process := p.process("pid-%d-1", n)
	p.has("why", tm.send(os.Interrupt).exits(3).why(n), "the run was stopped")
	p.equal("the agent is alive", process.Alive(), false)
	if left := p.get(n); !left.Ready() || left.Prior.Commit != p.Git("rev-parse", p.branchOf(n)) {
		t.Errorf("anyone must be able to go on from its work: %+v", left)
	}
	p.run(0, agent)
	p.equal("outcomes", p.outcomes(n), "stopped done")
	p.equal("main", p.Read(fmt.Sprint("work-", n)), "run 1\nrun 2\n")
}

func TestAfterASIGKILLNoAgentWorksOnAndTheNextRunCarriesOn(t *testing.T) {
	p := newProject(t)
	a, b := p.need("A"), p.need("B")
	// The first agents work on until they are killed, and the next run has fewer seats.
	agent := p.script("agent", `work; if [ $RUN = 1 ]; then
	exec 2> /dev/null; trap 'echo last words >> "work-$N"' TERM; echo $$ > "$T/pid-$N"; while :; do sleep 0.1; done
fi
if kill -0 "$(cat "$T/pid-$N")" 2> /dev/null; then echo "two at once" >> "work-$N"; fi; finish`)
	tm := p.start(agent)
	first, second := p.process("pid-%d", a), p.process("pid-%d", b)
	p.equal("the ledger misses working agents", strings.Contains(p.dispatch("ledger"), "not connected"), false)
	tm.send(syscall.SIGKILL).exits(-1)
	p.has("the ledger", p.dispatch("ledger"), "not connected")
	p.run(0, agent, "--agents", "1")
	p.equal("an agent is alive", first.Alive() || second.Alive(), false)
	for _, n := range []int64{a, b} {
		p.equal("outcomes", p.outcomes(n), "interrupted done")
		p.equal("main", p.Read(fmt.Sprint("work-", n)), "run 1\nlast words\nrun 2\n")
	}
	p.equal("worktrees", p.worktrees(), "[]")
}

func TestALockThatADaemonHasKeptIsNamed(t *testing.T) {
	p := newProject(t)
	n := p.need("A")
	p.Hook("post-checkout", `[ -e "$T/daemon" ] || { sleep 1000 > /dev/null 2>&1 & echo $! > "$T/daemon"; }`)
	agent := p.script("agent", hangsFirst)
	tm := p.start(agent)
	daemon := p.process("daemon")
	t.Cleanup(func() { _ = daemon.End(context.Background()) })
	p.process("pid-%d-1", n)
	tm.send(syscall.SIGKILL).exits(-1)

	_, path, _ := strings.Cut(p.run(3, agent).why(n), "end it, or remove ")
	p.equal("the file to remove", filepath.Base(path), fmt.Sprint(n, ".lock"))
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	p.run(0, agent)
	p.equal("main", p.Read(fmt.Sprint("work-", n)), "run 1\nrun 2\n")
}

func TestAgentsCarryOnWhileTheRoomCannotBeRead(t *testing.T) {
	p := newProject(t)
	server := pgtest.Own(t)
	p.address = server.Room("shop")
	n := p.need("A")
	tm := p.start(p.script("agent", `echo $$ > "$T/pid"; await back; work; finish`))
	agent := p.process("pid")
	if err := server.Crash(); err != nil {
		t.Fatal(err)
	}
	tm.tells("The room cannot be read, and agents carry on")
	if err := server.Resume(); err != nil {
		t.Fatal(err)
	}
	tm.tells("The room can be read again")
	p.equal("the agent is alive", agent.Alive(), true)
	p.signal("back")
	tm.exits(0)
	p.equal("outcomes", p.outcomes(n), "done")
	p.equal("landings", len(p.posts(record.Land)), 1)
}
