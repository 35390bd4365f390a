//go:build unix

package land

import (
	"testing"

	"dispatchroom/internal/testbin"
)

func TestAnAgentThatStaysOnOneBranch(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	first := s.work(1, "a", "x\n")
	second := s.workOn(2, first, "b", "x\n")
	s.room.stamp(3, second, true) // held, with no work yet
	s.drain("1 merged, 2 merged")

	rejected := s.commit(second, "bad", "x\n")
	s.room.done(3, rejected)
	fourth := s.workOn(4, rejected, "d", "x\n")
	fifth := s.workOn(5, fourth, "e", "x\n")
	s.workOn(6, s.tip(), "f", "x\n")
	result := s.drain("6 merged, 3 back: check failed, 4 waits: carries, 5 waits: carries")
	s.contains("the cause", result.Waits[0].Text, "work of #3, which is sent back")

	mended := s.commit(fifth, "bad", "", "c", "x\n")
	s.room.done(3, mended)
	result = s.drain("4 merged, 5 merged, 3 merged")
	s.equal("the merge", []any{result.Checks, s.main.Git("rev-parse", "main^2"), result.Landed[0].Merged}, []any{1, mended, s.tip()})
	s.equal("the branch", s.files("main"), "[a b c d e f]")
}

func TestWorkOfALiveNeedDoesNotRideIn(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	for _, state := range []State{Held, InReview, SentBack} {
		s := newScene(t)
		unfinished := s.work(1, "a", "x\n")
		s.room.set(1, state)
		s.workOn(2, unfinished, "b", "x\n")
		s.equal("it waits for", s.drain("2 waits: carries").Waits[0].For, 1)
		s.room.done(1, unfinished)
		s.drain("1 merged, 2 merged")
	}
}

func TestWorkDoesNotRideInAsARebasedCopy(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	rejected := s.work(1, "a", "x\n")
	s.room.set(1, SentBack)
	s.room.stamp(2, rejected, true)
	agent := s.main.Worktree("agent")
	agent.Git("reset", "-q", "--hard", s.commit(rejected, "b", "x\n"))
	s.main.Commit("mine", "x\n")
	agent.Git("rebase", "-q", "main")
	s.room.done(2, agent.Git("rev-parse", "HEAD"))
	s.drain("2 waits: carries")

	// The first need is done another way, so what was rejected must not come in now either.
	s.work(1, "other", "x\n")
	back := s.drain("1 merged, 2 back: carries closed").SentBack[0]
	s.equal("the commits", back.Commits, []string{agent.Git("rev-parse", "HEAD^")})
}

func TestTwoNeedsThatOneAgentHoldsAtOnce(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	start := s.tip()
	s.room.stamp(2, start, true)
	first := s.work(1, "a", "x\n")
	s.room.stamp(2, s.commit(first, "b", "x\n"), false)
	s.drain("1 merged") // that a held need has its commit too does not stop it

	s.room.stamp(3, s.tip(), true)
	both := s.work(4, "bad", "x\n")
	s.room.done(3, both)
	s.drain("4 back: check failed, 3 back: check failed")
}

func TestWorkOfAClosedNeed(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	first := s.commit(s.tip(), "shared", "closed\n")
	s.room.stamp(1, s.tip(), true)
	second := s.commit(first, "shared", "closed again\n", "a", "closed\n")
	s.room.stamp(1, second, false)
	s.room.set(1, Closed)
	carrier := s.workOn(2, second, "b", "x\n")
	back := s.drain("2 back: carries closed").SentBack[0]
	s.equal("the commits", back.Commits, []string{first, second})
	s.contains("the cause", back.Text, first[:12])

	half := s.commit(carrier, "a", "")
	s.room.done(2, half)
	s.drain("2 back: carries closed")
	reverted := s.commit(half, "shared", "one\n")
	s.room.done(2, s.commit(reverted, "shared", "the second need's\n"))
	s.drain("2 merged")
	s.equal("the branch", s.files("main"), "[b]")
}

func TestWorkThatWasSquashedOrPublishedStopsNothing(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	completed := s.work(1, "a", "x\n")
	s.room.set(1, Closed)
	s.main.Git("merge", "-q", "--squash", completed)
	s.main.Commit()
	s.workOn(2, completed, "b", "x\n")
	s.drain("2 merged")

	s.main.Git("remote", "add", "origin", s.main.Dir)
	published := s.commit(s.tip(), "teammate", "x\n")
	s.main.Git("update-ref", "refs/remotes/origin/main", published)
	s.room.stamp(3, s.tip(), true)
	s.room.stamp(3, published, false)
	s.workOn(4, published, "c", "x\n")
	s.drain("4 merged")
}
