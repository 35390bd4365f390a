//go:build unix

package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dispatchroom/internal/git"
	"dispatchroom/internal/gittest"
	"dispatchroom/internal/testbin"
)

func TestMain(m *testing.M) {
	gittest.Isolate()
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A scene is a checkout, and an agent's worktree on the branch need.
type scene struct {
	*testing.T
	main, agent gittest.Repo
	w           *Workspace
}

func newScene(t *testing.T) *scene {
	main := gittest.New(t)
	main.Commit("shared", "one\n", ".gitignore", "build/\n")
	s := &scene{T: t, main: main, agent: gittest.Repo{T: t, Dir: gittest.Folder(t, "need")}}
	s.open()
	return s
}

func (s *scene) open() {
	s.w = must(Open(s.Context(), git.Repo{Dir: s.main.Dir}, s.agent.Dir, "need", s.main.Git("rev-parse", "main")))
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (s *scene) refused(words string) func(string, error) {
	return func(_ string, err error) {
		s.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			s.Errorf("got %v, want a refusal with %q", err, words)
		}
		if !exists(s.agent.Dir) {
			s.Fatal("the folder is gone")
		}
	}
}

func TestManyAreMadeAndRemovedAtOnce(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	origin := gittest.New(t)
	origin.Commit("a", "1\n")
	main, folder := origin.Clone(), t.TempDir()
	main.Git("config", "branch.autoSetupMerge", "always")
	config := main.Read(".git/config")
	// Hooks run inside the lock, so one that finds another running shows that there is none.
	main.Hook("post-checkout", "mkdir "+folder+"/busy && rmdir "+folder+"/busy")
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			for j := range 5 {
				name := fmt.Sprintf("need-%d-%d", i, j)
				w, err := Open(t.Context(), git.Repo{Dir: main.Dir}, filepath.Join(folder, name), name, "origin/main")
				if err == nil {
					_, err = w.Remove(t.Context())
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	if left := must(os.ReadDir(folder)); len(left) > 0 || main.Read(".git/config") != config {
		t.Errorf("left %v, and the settings are:\n%s", left, main.Read(".git/config"))
	}
}

func TestOpenCarriesOnFromWhatIsThere(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	work := s.agent.Commit("a", "1\n")
	s.agent.Write("left", "2\n")
	s.main.Commit("b", "3\n")
	s.open()
	s.equal("what was left", s.agent.Read("left"), "2\n")

	s.agent.Git("checkout", "-q", "--detach")
	detached := s.agent.Commit()
	must(0, os.RemoveAll(s.agent.Dir))
	s.open()
	s.equal("HEAD", s.agent.Git("rev-parse", "HEAD"), work)
	s.main.Git("rev-parse", "--verify", KeptPrefix+detached)
}

func TestAFolderThatIsNoLongerAWorktree(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	must(s.w.Remove(t.Context()))
	s.agent.Dir = s.main.Path("inside") // where git would find the person's checkout above it
	s.open()
	s.agent.Write("work", "1\n")
	for _, damage := range []func(){
		func() { must(0, os.Remove(s.agent.Path(".git"))) },
		func() { s.agent.Write(".git", "gitdir: "+s.main.Path(".git")) },
		func() { must(0, os.Remove(s.agent.Path(".git"))); s.agent.Git("init", "-q") },
	} {
		damage()
		s.refused("no longer a worktree")("", s.w.Confirm(t.Context()))
		s.refused("no longer a worktree")(s.w.Remove(t.Context()))
	}
}

func TestRemoveKeepsAllThatIsLeft(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.agent.Git("checkout", "-q", "--detach")
	abandoned := s.agent.Commit("abandoned", "1\n")
	s.agent.Git("checkout", "-q", "--detach", "need")
	detached := s.agent.Commit("detached", "2\n")
	s.agent.Write("shared", "staged\n")
	s.agent.Git("add", "shared")
	s.agent.Write("shared", "edited\n", "new", "3\n", "build/out", "4\n")
	// Keeping depends on none of these.
	s.main.Git("config", "--unset", "user.email")
	s.main.Git("config", "user.useConfigOnly", "true")
	s.main.Git("config", "commit.gpgSign", "true")
	s.main.Hook("pre-commit", "exit 1")

	kept := must(s.w.Remove(t.Context()))
	s.main.Git("reflog", "expire", "--all", "--expire=now")
	s.main.Git("gc", "-q", "--prune=now")
	s.equal("the folder", exists(s.agent.Dir), false)
	s.equal("the files", strings.Fields(s.main.Git("ls-tree", "--name-only", kept)), "[.gitignore detached new shared]")
	s.equal("the edits", []string{s.main.Git("show", kept+":shared"), s.main.Git("show", kept+"^3:shared")}, "[edited staged]")
	s.equal("the commits", []string{s.main.Git("rev-parse", kept+"^1"), s.main.Git("rev-parse", kept+"^2")}, []string{detached, abandoned})

	s.open()
	s.equal("what a clean worktree leaves", must(s.w.Remove(t.Context())), "")
}

func TestRemoveNeverFallsBackToDeleting(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.main.Git("worktree", "lock", s.agent.Dir)
	s.refused("locked")(s.w.Remove(t.Context()))
	s.main.Git("worktree", "unlock", s.agent.Dir)
	s.agent.Git("init", "-q", "cloned")
	s.refused(`a repository inside this one; ignore, remove or add as a submodule: "cloned"`)(s.w.Remove(t.Context()))
}

func TestSubmodules(t *testing.T) {
	settings := gittest.Folder(t, "gitconfig")
	must(0, os.WriteFile(settings, []byte("[protocol \"file\"]\nallow = always\n"), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", settings)
	s, library := newScene(t), gittest.New(t)
	library.Commit("version", "1\n")
	s.main.Git("submodule", "-q", "add", library.Dir, "lib")
	must(s.w.MergeIn(t.Context(), s.main.Commit(), "Merge main"))
	s.equal("after a merge", s.agent.Read("lib/version"), "1\n")
	must(s.w.Remove(t.Context()))
	s.open()
	s.equal("in a new worktree", s.agent.Read("lib/version"), "1\n")

	s.agent.Write("lib/version", "2\n")
	s.refused("a submodule has work")(s.w.Remove(t.Context()))
	s.agent.Git("-C", "lib", "-c", "user.name=api", "-c", "user.email=api@example.com", "commit", "-qam", "Bump")
	s.open()
	s.equal("the agent's commit", s.agent.Read("lib/version"), "2\n")
	s.refused("a submodule has work")(s.w.Remove(t.Context()))
}

func TestCommitAll(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	start := s.agent.Git("rev-parse", "HEAD")
	s.equal("with nothing left", must(s.w.CommitAll(t.Context(), "Nothing")), start)

	s.agent.Write("work", "1\n", "build/out", "2\n")
	for i := range MaxNewFiles {
		s.agent.Write(fmt.Sprint("node_modules/", i), "")
	}
	s.refused(`501 files are new, and the limit is 500; commit those that belong to the work, and ignore or remove the rest. Most are in: "node_modules", "work"`)(s.w.CommitAll(t.Context(), "All"))
	s.refused("501 files")(s.w.Remove(t.Context()))
	s.agent.Write(".gitignore", "build/\nnode_modules/\n", "weights.bin", "")
	must(0, os.Truncate(s.agent.Path("weights.bin"), MaxNewBytes))
	s.refused(`the limit is 20; commit those that belong to the work, and ignore or remove the rest. Most are in: "weights.bin"`)(s.w.CommitAll(t.Context(), "All"))
	s.equal("what the refusals staged", s.agent.Git("diff", "--cached", "--name-only"), "")

	must(0, errors.Join(os.Remove(s.agent.Path("weights.bin")), os.Remove(s.agent.Path("shared"))))
	commit := must(s.w.CommitAll(t.Context(), "#12 --amend"))
	s.equal("the commit", strings.Fields(s.agent.Git("show", "--name-status", "--format=%s", commit)), "[#12 --amend M .gitignore D shared A work]")

	s.agent.Git("-c", "sequence.editor=echo break >", "rebase", "-q", "-i", "HEAD")
	s.refused("a rebase is unfinished")(s.w.CommitAll(t.Context(), "All"))
}

func TestMergeInAndConclude(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	const example = "<<<<<<< an example\n=======\n>>>>>>> in the manual\n"
	s.agent.Write("shared", "the agent's\n", "manual", example+"the agent's\n")
	main := s.main.Commit("shared", "main's\n", "manual", example+"main's\n", "b", "1\n")
	s.equal("the conflicts", must(s.w.MergeIn(t.Context(), main, "Merge main")), "[manual shared]")
	s.equal("the same again", must(s.w.MergeIn(t.Context(), main, "Merge main")), "[manual shared]")

	s.agent.Write("manual", example+"both\n")
	s.refused(`markers remain; resolve them in: "shared"`)(s.w.CommitAll(t.Context(), "Done"))
	kept := must(s.w.Save(t.Context()))
	s.equal("what is saved meanwhile", s.main.Git("show", kept+":manual"), example+"both")
	s.agent.Git("add", "-A")
	s.refused(`"shared"`)(s.w.CommitAll(t.Context(), "Done"))

	s.agent.Write("shared", "the agent's\n")
	s.agent.Git("checkout", "HEAD", "manual")
	s.agent.Git("rm", "-qf", "b")
	commit := must(s.w.CommitAll(t.Context(), "Done")) // a merge that keeps only one side is concluded too
	s.equal("the second parent", s.agent.Git("rev-parse", commit+"^2"), main)

	s.main.Hook("pre-merge-commit", "exit 1")
	if _, err := s.w.MergeIn(t.Context(), s.main.Commit("c", "1\n"), "Merge main"); git.KindOf(err) != git.HookFailed {
		t.Errorf("got %v", err)
	}
	s.equal("what a failed merge leaves", s.agent.Git("status", "--short"), "")
}

func TestAScratchWorktreeSurvivesItsChecks(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	first, second := s.main.Commit("a", "1\n"), s.main.Commit("a", "2\n")
	s.main.Git("branch", "other", first)
	scratch := must(ScratchIn(git.Repo{Dir: s.main.Dir}, t.TempDir()))
	must(0, scratch.Reset(t.Context(), first))
	for _, damage := range []string{
		"mkdir build; echo > build/out; echo > new; echo > a; chmod a-w build",
		"git checkout -q other",
		`touch "$(git rev-parse --git-dir)/index.lock"`,
		`: > "$(git rev-parse --git-dir)/commondir"`,
		"echo gitdir: " + s.main.Path(".git") + " > .git",
	} {
		if outcome := must(scratch.Shell(t.Context(), damage, time.Minute)); !outcome.OK() {
			t.Fatal(outcome.Output)
		}
		must(0, scratch.Reset(t.Context(), second))
		after := must(scratch.Shell(t.Context(), "cat a; git status --short --ignored", time.Minute))
		s.equal(damage, []string{after.Output, s.main.Git("rev-parse", "other"), s.main.Git("branch", "--show-current")}, []string{"2\n", first, "main"})
	}
	must(0, scratch.Discard(t.Context()))
	if listed := strings.Split(s.main.Git("worktree", "list"), "\n"); len(listed) != 2 || slices.ContainsFunc(listed, func(l string) bool { return strings.Contains(l, scratchName) }) {
		t.Errorf("the worktrees are %q", listed)
	}
}
