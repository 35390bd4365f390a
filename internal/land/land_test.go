//go:build unix

package land

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/testbin"
	"dispatchroom/internal/workspace"
)

func TestABatchLandsUnderThePersonsEdits(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	start := s.tip()
	first, second := s.work(1, "src/a", "a\n", "shared", "two\n"), s.work(2, "b", "b\n")
	s.main.Git("config", "merge.autoStash", "true")
	s.main.Git("config", "merge.ff", "only")
	s.main.Git("config", "branch.main.mergeOptions", "--squash")
	s.main.Write("staged", "mine\n", "README", "Mine\n")
	s.main.Git("add", "staged")
	check(t, os.Chtimes(s.main.Path("shared"), time.Time{}, time.Now().Add(-time.Hour)))

	result := s.drain("1 merged, 2 merged")
	s.wantStatus(" M README", "A  staged")
	s.equal("the files", s.main.Read("shared")+s.main.Read("src/a")+s.main.Read("README"), "two\na\nMine\n")
	s.equal("the stash", s.main.Git("stash", "list"), "")
	s.equal("the log", s.main.Git("log", "--first-parent", "--format=%s|%(trailers:key=Dispatch-Need,valueonly,separator=%x2C)", start+"..main"), "Merge need 2: Need 2|2\nMerge need 1: Need 1|1")
	s.equal("the moves", s.main.Git("reflog", "--format=%H", "main"), s.tip()+"\n"+start)
	one := result.Landed[0]
	s.equal("the landing", []string{one.Commit, one.Before, one.Merged, one.Check.Commit, one.Check.Command},
		[]string{first, start, s.main.Git("rev-parse", "main^"), s.tip(), projectCheck})
	s.equal("the pin", s.main.Git("rev-parse", "refs/dispatch/needs/2/"+second), second)
	s.drain("")
}

func TestAnotherBranchThatIsCheckedOutNowhere(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.main.Git("branch", "-m", "release/größe")
	s.main.Git("checkout", "-q", "-b", "mine")
	s.config.Branch, s.config.Check, s.config.NoCheck = "release/größe", "", true
	s.work(1, "bad", "unchecked\n")
	result := s.drain("1 merged")
	s.equal("the branch", s.files(s.tip()), "[bad]")
	s.equal("the checks", []any{result.Checks, result.Landed[0].Check == nil, s.main.Read("bad")}, []any{0, true, ""})
	s.wantStatus()
}

func TestCheckRuns(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	for bad, most := range map[int64]int{0: 1, 1: 10, 19: 10, 32: 10} {
		t.Run(fmt.Sprint("bad need ", bad), func(t *testing.T) {
			t.Parallel()
			s, runs := newScene(t), gittest.Folder(t, "runs")
			s.config.Check = "echo >> " + runs + "; " + projectCheck
			var want []string
			start := s.tip()
			for n := int64(1); n <= 32; n++ {
				if n == bad {
					s.workOn(n, start, "bad", "x\n")
					continue
				}
				s.workOn(n, start, fmt.Sprint("f", n), "x\n")
				want = append(want, fmt.Sprint(n, " merged"))
			}
			if bad != 0 {
				want = append(want, fmt.Sprint(bad, " back: check failed"))
			}
			result := s.drain(strings.Join(want, ", "))
			if ran := len(must(os.ReadFile(runs))); ran > most || ran != result.Checks {
				t.Errorf("the check ran %d times, counted as %d", ran, result.Checks)
			}
			t.Log(result.Checks, "runs")
		})
	}
}

func TestAPairThatFailsOnlyTogether(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	for n, file := range []string{"left", "a", "right", "b"} {
		s.work(int64(n+1), file, "x\n")
	}
	back := s.drain("1 merged, 2 merged, 4 merged, 3 back: check failed").SentBack[0]
	s.equal("the return", []any{back.Attempt, back.Check.Code}, []any{true, 1})
	for _, commit := range strings.Fields(s.main.Git("reflog", "--format=%H", "main")) {
		if files := fmt.Sprint(s.files(commit)); strings.Contains(files, "right") {
			t.Errorf("main was moved to %s", files)
		}
	}
}

func TestAFlakyCheckBlamesNobody(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	// The runs that fail by chance: the first; both of the whole batch and the one that blames need 1.
	for _, failing := range []string{"1", "1|2|4|5"} {
		s, runs := newScene(t), gittest.Folder(t, "runs")
		s.config.Check = fmt.Sprintf(`echo >> %s; case $(($(wc -l < %[1]s))) in %s) exit 1;; esac`, runs, failing)
		for n := range int64(4) {
			s.work(n+1, fmt.Sprint("f", n), "x\n")
		}
		if result := s.drain("1 merged, 2 merged, 3 merged, 4 merged"); !result.Landed[0].Check.Flaky {
			t.Errorf("with runs %s failing, the check is not called flaky", failing)
		}
	}
}

func TestABranchThatFailsByItself(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	s.main.Commit("bad", "broken\n")
	first := s.work(1, "a", "x\n")
	s.work(2, "b", "x\n")
	result := s.drain("1 back: branch fails, 2 back: branch fails")
	s.equal("the first time", []any{result.SentBack[0].Attempt, result.SentBack[0].Check.Output, len(s.room.Told)}, []any{false, "bad\n", 1})
	s.room.done(1, first)
	s.equal("the second time", s.drain("1 back: branch fails").SentBack[0].Attempt, true)

	s.room.done(1, first)
	s.work(3, "bad2", "x\n")
	s.work(4, "bad", "")
	s.drain("4 merged, 1 merged, 3 back: check failed")
}

func TestConflicts(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	start := s.tip()
	s.main.Commit("README", "Main's\n")
	s.workOn(1, start, "shared", "first\n", "bad", "x\n")
	s.workOn(2, start, "shared", "second\n") // clashes only with one that fails
	s.workOn(3, start, "README", "Third\n")
	s.workOn(4, start, "shared", "fourth\n")
	s.room.done(5, s.main.Git("commit-tree", "-m", "Start again", s.commit(start, "other", "x\n")+"^{tree}"))
	result := s.drain("2 merged, 3 back: conflict, 5 back: conflict, 1 back: check failed, 4 back: conflict")
	s.equal("the paths", []any{result.SentBack[0].Paths, result.SentBack[3].Paths, result.SentBack[0].Attempt}, "[[README] [shared] true]")
	s.contains("the cause", result.SentBack[1].Text, "shares no history")
}

func TestTheBranchMovesDuringTheCheck(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	s.main.Commit("left", "x\n")
	s.work(1, "right", "x\n")
	s.duringCheck(func() {
		s.main.Git("rm", "-q", "left")
		s.main.Commit("mine", "x\n")
	})
	s.drain("1 merged")
	s.equal("the branch", s.files("main"), "[mine right]")

	// Nor does a commit that the person took off the branch come back.
	s.main.Commit("regret", "x\n")
	s.workOn(2, s.main.Git("rev-parse", "main^"), "b", "x\n")
	s.duringCheck(func() { s.main.Git("reset", "-q", "--hard", "HEAD^") })
	s.drain("2 merged")
	s.equal("the branch", s.files("main"), "[b mine right]")

	s.work(3, "c", "x\n")
	s.config.Checking = func([]int64) { s.main.Commit() }
	s.drain("all wait: keeps moving")
}

func TestTheRoomChangesDuringTheCheck(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	s.work(1, "a", "x\n")
	pinned := s.work(2, "b", "x\n")
	s.main.Git("branch", "agent", s.commit(pinned, "later", "x\n"))
	s.duringCheck(func() { s.room.set(1, Closed) })
	s.drain("2 merged")
	s.equal("the branch", s.files("main"), "[b]")

	s.work(3, "c", "x\n")
	s.duringCheck(func() { s.room.State.Paused = true })
	s.drain("all wait: paused")
	s.room.State.Paused = false
	s.duringCheck(func() { s.room.done(3, s.commit(s.tip(), "d", "x\n")) })
	s.drain("3 merged")
	s.equal("the branch", s.files("main"), "[b d]")
}

func TestAPinOutlivesItsBranch(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	check(t, s.repo().Pin(t.Context(), 1, s.work(1, "a", "x\n")))
	s.main.Git("update-ref", "-d", "refs/test/work")
	s.main.Git("gc", "-q", "--prune=now")
	s.drain("1 merged")
	for _, commit := range []string{"main", strings.Repeat("a", 40), s.main.Git("rev-parse", "main^{tree}")} {
		if s.repo().Pin(t.Context(), 2, commit) == nil {
			t.Errorf("pinned %s", commit)
		}
	}
}

func TestEditsInTheWayMakeTheQueueWait(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.work(1, "shared", "two\n", "keys.local", "theirs\n", "new", "theirs\n")
	s.main.Write("shared", "mine\n", "keys.local", "mine\n", "new", "mine\n")
	result := s.drain("all wait: in the way")
	s.equal("what waits", []any{result.Waits[0].Paths, result.Checks}, "[[keys.local new shared] 0]")
	s.equal("the edits", s.main.Read("shared")+s.main.Read("keys.local")+s.main.Read("new"), "mine\nmine\nmine\n")
	s.main.Git("stash", "-q", "--all")
	s.drain("1 merged")
}

func TestWorkThatSomebodyMergedOtherwise(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	start := s.tip()
	s.main.Git("merge", "-q", "--ff-only", s.work(1, "a", "x\n"))
	s.main.Git("merge", "-q", s.workOn(2, start, "b", "x\n"))
	merged := s.tip()
	s.main.Git("merge", "-q", "--squash", s.workOn(3, start, "shared", "two\n"))
	squashed := s.main.Commit()
	s.main.Commit("shared", "three\n")
	s.room.stamp(4, start, true)
	s.room.done(4, start)
	s.room.done(5, s.commit(s.commit(start, "e", "x\n"), "e", ""))
	s.workOn(6, start, "f", "x\n")
	s.main.Git("commit", "-q", "--allow-empty", "-m", "Claim it\n\nDispatch-Need: 6")

	landed := s.drain("1 found, 2 found, 3 found, 4 nothing, 5 nothing, 6 merged").Landed
	s.equal("the commits", []any{landed[0].Merged, landed[1].Merged, landed[2].Merged, landed[2].Check}, []any{landed[0].Commit, merged, squashed, (*Check)(nil)})
}

func TestAMergeThatWouldLoseTheWorkIsSentBack(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	s.main.Git("config", "merge.ours.driver", "true")
	s.main.Commit(".gitattributes", "shared merge=ours\n")
	s.work(1, "shared", "theirs\n")
	s.main.Commit("shared", "ours\n")
	s.contains("the cause", s.drain("1 back: conflict").SentBack[0].Text, "changes nothing")

	s.work(2, "twin", "x\n")
	s.workOn(3, s.commit(s.commit(s.tip(), "e", "x\n"), "e", ""), "twin", "x\n")
	s.drain("2 merged, 3 merged")
}

func TestACrashBetweenGitAndTheRoom(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	s.work(1, "a", "x\n")
	s.room.failLanded = errors.New("the room is down")
	if _, err := s.tryDrain(); !errors.Is(err, s.room.failLanded) {
		t.Fatalf("got %v", err)
	}
	moved := s.tip()
	s.room.failLanded, s.room.State.Paused = nil, true
	s.room.set(1, Closed)
	result := s.drain("1 merged")
	s.equal("the landing", []any{result.Checks, result.Landed[0].Check.Commit, s.tip()}, []any{0, moved, moved})

	// What has passed, and has not landed, is not recorded.
	s.room.State.Paused = false
	s.work(2, "shared", "two\n")
	s.duringCheck(func() { s.main.Write("shared", "mine\n") })
	s.drain("all wait: in the way")
	s.drain("all wait: in the way")
}

func TestALandingThatAnAbortedRebaseDropsComesBack(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	start, own := s.tip(), s.main.Commit("mine", "x\n")
	s.work(1, "a", "x\n")
	s.main.Hook("pre-rebase", "echo yes > .git/rebasing; while test $(git rev-parse main) = "+own+" -o -e .git/index.lock; do sleep 0.01; done")
	rebase := s.main.Command("rebase", "--force-rebase", start)
	check(t, rebase.Start())
	for s.main.Read(".git/rebasing") == "" {
		time.Sleep(time.Millisecond)
	}
	_, err := s.tryDrain()
	if errRebase := rebase.Wait(); err != nil || errRebase == nil {
		t.Fatalf("the drain: %v; the rebase: %v", err, errRebase)
	}
	s.main.Git("rebase", "--abort")
	s.equal("after the abort", s.tip(), own)
	s.main.Commit("later", "x\n")
	s.equal("the checks", s.drain("").Checks, 1)
	s.equal("the branch", []any{s.files("main"), s.room.Told}, "[[a later mine] []]")
	s.main.Git("merge-base", "--is-ancestor", s.room.Landings[0].Merged, "main")
	s.wantStatus()
}

func TestThePersonIsToldOfALandingThatTheBranchHasLost(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	start := s.tip()
	s.work(1, "a", "x\n")
	s.drain("1 merged")
	merged := s.tip()
	s.main.Git("rebase", "-q", "--force-rebase", start)
	s.drain("")
	s.equal("after a rebase that kept it", s.room.Told, "[]")
	s.main.Git("reset", "-q", "--hard", start)
	s.drain("")
	s.drain("")
	s.equal("after a reset", s.room.Told, []string{"main has been reset or rebased, and has lost the work of #1. If that was not meant, `git merge " + merged[:12] + "` brings it back."})
}

func TestTheCheckIsKeptInBounds(t *testing.T) {
	testbin.Slow(t)
	s := newScene(t)
	pids := gittest.Folder(t, "pids")
	s.config.Setup = "test ! -e built.local && echo > built.local"
	s.config.Check = `git commit -q --allow-empty -m Damage && test -e built.local || exit 9
		if test -e slow; then sleep 600 & echo $! >> ` + pids + `; head -c 1000000 /dev/zero | tr '\0' x; echo end; wait; fi`
	s.config.Timeout = 5 * time.Second
	s.work(1, "slow", "x\n")
	t.Setenv("GIT_DIR", s.main.Path(".git"))
	t.Setenv("GIT_INDEX_FILE", s.main.Path(".git/index"))
	start := s.tip()
	failed := s.drain("1 back: check failed").SentBack[0].Check
	s.equal("the check", []any{failed.TimedOut, len(failed.Output), strings.HasSuffix(failed.Output, "xend\n"), s.tip()}, []any{true, workspace.MaxOutput, true, start})
	for _, pid := range strings.Fields(string(must(os.ReadFile(pids)))) {
		if isRunning(pid) {
			t.Errorf("the check's process %s lives on", pid)
		}
	}
}

func TestGitsOwnFailuresBlameNoNeed(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newScene(t)
	s.work(1, "a", "x\n")
	s.main.Git("config", "user.useConfigOnly", "true")
	s.main.Git("config", "--unset", "user.email")
	s.contains("the cause", s.drain("all wait: git failed").Waits[0].Text, "user.email")
	s.main.Git("config", "user.email", "api@example.com")

	key := gittest.Folder(t, "key")
	s.main.Git("config", "commit.gpgSign", "true")
	s.main.Git("config", "gpg.format", "ssh")
	s.main.Git("config", "user.signingKey", key)
	keygen := testbin.Program(t, "ssh-keygen")
	s.contains("the cause", s.drain("all wait: git failed").Waits[0].Text, "set to sign commits")
	run(t, keygen, "-q", "-t", "ed25519", "-N", "", "-f", key)

	s.work(2, "b", "x\n")
	s.main.Hook("pre-merge-commit", "if test -e a; then echo CONFLICT; exit 1; fi")
	s.contains("the cause", s.drain("2 merged, 1 waits: git failed").Waits[0].Text, "pre-merge-commit hook failed")
	s.contains("the merge", s.main.Git("cat-file", "commit", "main"), "BEGIN SSH SIGNATURE")
}

func TestNothingOfAnAgentsIsRun(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.config.Check, s.config.NoCheck = "", true
	ran := gittest.Folder(t, "ran")
	s.main.Git("config", "core.hooksPath", "hooks")
	agent := s.main.Worktree("agent")
	agent.Write("hooks/commit-msg", "#!/bin/sh\ntouch "+ran+"\n", "--upload-pack=touch x", "x\n", "$(touch y)\n*", "x\n")
	check(t, os.Chmod(agent.Path("hooks/commit-msg"), 0o777))
	agent.Git("add", "-A")
	agent.Git("commit", "-q", "--no-verify", "-m", "Add a hook")
	s.room.done(1, agent.Git("rev-parse", "HEAD"))
	s.room.State.Waiting[0].Title = "`touch " + ran + "`\n\nDispatch-Need: 99"
	s.room.done(2, "--output="+ran)
	s.room.stamp(3, "--output="+ran, false)
	s.drain("1 merged, 2 back: not fetched")
	s.equal("the trailers", s.main.Git("log", "-1", "--format=%(trailers:key=Dispatch-Need,valueonly)"), "1")
	if _, err := os.Stat(ran); err == nil {
		t.Error("something ran")
	}
	s.wantStatus()
	for _, branch := range []string{"--force", "a:b", "@{-1}", "HEAD", ""} {
		s.config.Branch = branch
		if _, err := s.tryDrain(); err == nil {
			t.Errorf("the branch %q was taken", branch)
		}
	}
}

func TestSubmodulesAreFilledForTheCheck(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s, library := newScene(t), gittest.New(t)
	library.Commit("version", "1\n")
	s.main.Git("submodule", "-q", "add", library.Dir, "lib")
	s.main.Commit()
	agent := s.main.Worktree("agent")
	bump := func(n int64, commit string) {
		agent.Git("update-index", "--cacheinfo", "160000,"+commit+",lib")
		agent.Git("commit", "-q", "-m", "Bump the library")
		s.room.done(n, agent.Git("rev-parse", "HEAD"))
	}
	s.config.Check = "grep 2 lib/version"
	bump(1, library.Commit("version", "2\n"))
	s.drain("1 merged")
	bump(2, library.Clone().Commit("version", "2, never pushed\n"))
	s.equal("what failed", s.drain("2 back: check failed").SentBack[0].Check.Command, "git submodule update")
	bump(2, library.Commit("version", "2.1\n"))
	s.drain("2 merged") // the person's submodule is behind by now, which is not in the way
}

func TestLandersOfOneRepositoryTakeTurns(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	first := newScene(t)
	second := sceneIn(t, first.main)
	second.config.Room = "another"
	busy := gittest.Folder(t, "busy")
	var all sync.WaitGroup
	for i, s := range []*scene{first, second} {
		s.config.Check = "mkdir " + busy + " && sleep 0.1 && rmdir " + busy
		s.work(1, fmt.Sprint("f", i), "x\n")
	}
	for _, s := range []*scene{first, second} {
		all.Go(func() {
			if result, err := s.tryDrain(); len(result.Landed) != 1 || result.Checks != 1 {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}
	all.Wait()
	first.equal("the branch", first.files("main"), "[f0 f1]")
}
