//go:build unix

package land

import (
	"errors"
	"os"
	"testing"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/testbin"
)

// newClones returns a scene in a clone of a bare remote, the remote, and a teammate's clone.
func newClones(t *testing.T) (s *scene, remote, teammate gittest.Repo) {
	remote = newScene(t).main.Clone("--bare")
	return sceneIn(t, remote.Clone()), remote, remote.Clone()
}

func TestPush(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s, remote, teammate := newClones(t)
	s.config.Push = true
	push := func(file string) {
		teammate.Git("pull", "-q", "--ff-only")
		teammate.Commit(file, "x\n")
		teammate.Git("push", "-q")
	}
	push("before")
	s.main.Hook("pre-push", "cat > .git/pushed")
	s.work(1, "a", "x\n")
	s.duringCheck(func() { push("during") })
	landed := s.drain("1 merged").Landed[0]
	s.equal("the branches", []any{remote.Git("rev-parse", "main"), s.files("main"), landed.Pushed}, []any{s.tip(), "[a before during]", "origin/main"})
	s.contains("what the hook was given", s.main.Read(".git/pushed"), s.tip())
	s.wantStatus()

	// The teammate's push comes between the last look and ours.
	s.work(2, "b", "x\n")
	teammate.Git("pull", "-q", "--ff-only")
	teammate.Commit("late", "x\n")
	s.main.Hook("pre-push", "rm .git/hooks/pre-push; env -i PATH=$PATH git -C "+teammate.Dir+" push -q")
	s.drain("2 merged")
	s.equal("the branch", s.files(remote.Git("rev-parse", "main")), "[a b before during late]")

	before := s.tip()
	s.work(3, "c", "x\n")
	s.main.Hook("pre-push", "echo not today; exit 1")
	s.contains("the cause", s.drain("all wait: git failed").Waits[0].Text, "pre-push hook failed")
	s.equal("the branch", s.tip(), before)
	s.main.Hook("pre-push", "true")

	s.main.Commit("mine", "x\n")
	push("theirs")
	s.drain("all wait: diverged")
	s.main.Git("pull", "-q", "--no-rebase")
	s.drain("3 merged")
}

func TestLandedIsNotPushed(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s, remote, _ := newClones(t)
	s.config.Push = true
	s.main.Git("merge", "-q", s.work(1, "a", "x\n"))
	check(t, os.Rename(remote.Dir, remote.Dir+".away"))
	s.drain("all wait: git failed")
	check(t, os.Rename(remote.Dir+".away", remote.Dir))
	s.drain("1 found")
	s.equal("the remote", remote.Git("rev-parse", "main"), s.tip())

	// Pushed, but neither moved here nor recorded.
	s.work(2, "shared", "two\n")
	s.main.Hook("pre-push", "echo mine > shared")
	s.room.failLanded = errors.New("the room is down")
	if _, err := s.tryDrain(); !errors.Is(err, s.room.failLanded) {
		t.Fatalf("got %v", err)
	}
	s.room.failLanded = nil
	s.equal("the checks", s.drain("2 merged, all wait: in the way").Checks, 0)
	s.main.Git("checkout", "shared")
	s.drain("")
	s.equal("the local branch", s.tip(), remote.Git("rev-parse", "main"))
}

func TestPushMakesTheRemotesBranch(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s, remote, _ := newClones(t)
	s.main.Git("checkout", "-q", "--no-track", "-b", "next")
	s.config.Push, s.config.Branch = true, "next"
	s.work(1, "a", "x\n")
	s.drain("1 merged")
	s.equal("the remote", remote.Git("rev-parse", "next"), s.tip())
}

func TestFollow(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s, _, forge := newClones(t)
	s.config.Follow, s.config.Check = true, ""
	before := s.tip()
	s.main.Git("push", "-q", "origin", s.work(1, "a", "x\n")+":refs/heads/pull")
	s.work(2, "b", "x\n")
	s.drain("1 waits: unmerged, 2 waits: unmerged")
	forge.Git("fetch", "-q")
	forge.Git("merge", "-q", "--squash", "origin/pull")
	squashed := forge.Commit()
	forge.Git("push", "-q", "origin", "main", ":pull")
	landed := s.drain("1 found, 2 waits: unmerged").Landed[0]
	s.equal("the landing", []string{landed.Merged, landed.Pushed, s.tip()}, []string{squashed, "origin/main", before})
}

func TestARemoteSeatsCommit(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s, remote, seat := newClones(t)
	s.room.done(1, seat.Commit("a", "x\n"))
	seat.Git("push", "-q", "origin", "HEAD:refs/heads/seat")
	unpushed := seat.Commit("b", "x\n")
	s.room.done(2, unpushed)

	check(t, os.Rename(remote.Dir, remote.Dir+".away"))
	s.drain("1 waits: git failed, 2 waits: git failed")
	check(t, os.Rename(remote.Dir+".away", remote.Dir))
	back := s.drain("1 merged, 2 back: not fetched").SentBack[0]
	s.contains("the cause", back.Text, "Push your branch")
	s.equal("it uses an attempt", back.Attempt, false)

	seat.Git("push", "-q", "origin", "HEAD:refs/heads/seat")
	s.room.done(2, unpushed)
	s.drain("2 merged")
}
