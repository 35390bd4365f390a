package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/gittest"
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

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func at(r gittest.Repo) Repo { return Repo{Dir: r.Dir} }

func TestAParentGitsVariablesAreCleared(t *testing.T) {
	ours, other := gittest.New(t), gittest.New(t)
	head := ours.Commit("a", "ours")
	other.Commit("a", "theirs")
	local := strings.Fields(ours.Git("rev-parse", "--local-env-vars"))
	for _, name := range local {
		t.Setenv(name, other.Path(".git"))
	}
	t.Setenv("GIT_AUTHOR_NAME", "kept")
	if got, err := at(ours).Resolve(t.Context(), "HEAD"); got != head {
		t.Errorf("HEAD is %q (%v), want %s", got, err, head)
	}
	env := Environ()
	for _, variable := range env {
		if name, _, _ := strings.Cut(variable, "="); slices.Contains(local, name) {
			t.Errorf("a child would get %s", variable)
		}
	}
	if !slices.Contains(env, "GIT_AUTHOR_NAME=kept") {
		t.Error("the person's identity was cleared too")
	}
}

func TestAFolderThatIsNoWorktreeReachesNoRepositoryAbove(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit("inner/a", "1")
	if head, err := (Repo{Dir: r.Path("inner")}).Resolve(t.Context(), "HEAD"); err == nil {
		t.Errorf("it found %q", head)
	}
}

func TestNamesAndPathsAreNeverOptions(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit("--all", "1", "[ab]", "2", "a", "3")
	for _, name := range []string{"--output=" + r.Path("made"), "-n1", "", "main\nmain"} {
		if err := at(r).Command("log").Names(name).Run(t.Context()); KindOf(err) != BadName {
			t.Errorf("the name %q: %v", name, err)
		}
	}
	if got := must(at(r).Command("ls-files").Paths("--all", "[ab]").Lines(t.Context())); !slices.Equal(got, []string{"--all", "[ab]"}) {
		t.Errorf("the paths matched %q", got)
	}
	for _, revision := range []string{"absent", "^main", "main..main", "main:a"} {
		if id, _ := at(r).Resolve(t.Context(), revision); id != "" {
			t.Errorf("%s names %q", revision, id)
		}
	}
}

func TestFailuresAreToldApart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(gittest.Repo)
		kind    Kind
		says    string
	}{
		"conflict": {func(r gittest.Repo) { r.Commit("b", "other") }, Conflict, `conflicts in "b"`},
		"no identity": {func(r gittest.Repo) {
			r.Git("config", "--unset", "user.email")
			r.Git("config", "user.useConfigOnly", "true")
		}, NoIdentity, "user.email"},
		"gpg": {func(r gittest.Repo) {
			r.Git("config", "commit.gpgSign", "true")
			r.Git("config", "gpg.program", "false")
		}, NotSigned, "sign"},
		"ssh without a key": {func(r gittest.Repo) {
			r.Git("config", "commit.gpgSign", "true")
			r.Git("config", "gpg.format", "ssh")
		}, NotSigned, "signingkey"},
		"hook": {func(r gittest.Repo) {
			r.Hook("pre-merge-commit", "echo 'CONFLICT: failed to sign; Please tell me who you are'; exit 1")
		}, HookFailed, "pre-merge-commit hook failed: CONFLICT"},
		"silent hook": {func(r gittest.Repo) { r.Hook("commit-msg", "exit 3") }, HookFailed, "commit-msg hook"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := gittest.New(t)
			r.Commit("a", "1")
			work := r.Worktree("work").Commit("b", "2")
			r.Commit("a", "2")
			c.prepare(r)
			err := at(r).Merge(t.Context(), work, "Merge")
			if KindOf(err) != c.kind || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %q: %v", KindOf(err), err)
			}
		})
	}
}

func TestALockIsNamed(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Write(".git/index.lock", "")
	if err := at(r).Commit(t.Context(), "One"); KindOf(err) != Locked || !strings.Contains(err.Error(), "index.lock") {
		t.Errorf("got %q: %v", KindOf(err), err)
	}
}

func TestWithoutGit(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := (Repo{Dir: t.TempDir()}).Uncommitted(t.Context()); KindOf(err) != NotInstalled {
		t.Errorf("got %v", err)
	}
}

func TestAStoppedCommandLeavesNoLock(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit("a", "1")
	r.Write("a", "2")
	r.Hook("pre-commit", "echo yes > .git/started; sleep 600")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for r.Read(".git/started") == "" && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	if err := at(r).Command("commit", "-am", "Two").Slow().Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if locks := must(filepath.Glob(r.Path(".git/*.lock"))); locks != nil {
		t.Errorf("left behind: %v", locks)
	}
	late, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer stop()
	if err := at(r).Command("commit", "-am", "Two").Slow().Run(late); KindOf(err) != TimedOut {
		t.Errorf("past its time: %v", err)
	}
}

func TestNothingPrompts(t *testing.T) {
	t.Parallel()
	err := at(gittest.New(t)).Command("credential", "fill").Input("protocol=https\nhost=localhost\n\n").Run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "terminal prompts disabled") {
		t.Errorf("got %v", err)
	}
}

func TestUncommitted(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	r.Commit(".gitignore", "build/\n", "changed", "1", "deleted", "2", "old", "3", "touched", "4", "unstaged", "5")
	r.Git("config", "status.showUntrackedFiles", "no")
	r.Git("worktree", "add", "-q", ".claude/worktrees/api")
	if got := must(at(r).Uncommitted(t.Context())); got != nil {
		t.Errorf("a clean worktree has %q", got)
	}
	r.Write("changed", "x", "build/out", "x", "new dir/größe \"1\".txt", "x")
	r.Git("rm", "-q", "deleted")
	r.Git("rm", "-q", "--cached", "unstaged")
	r.Git("mv", "old", "renamed")
	r.Git("init", "-q", "cloned")
	check(t, os.Chtimes(r.Path("touched"), time.Time{}, time.Now().Add(-time.Hour)))
	index := r.Read(".git/index")
	want := []string{"changed", "cloned", "deleted", "new dir/größe \"1\".txt", "old", "renamed", "unstaged"}
	if got := must(at(r).Uncommitted(t.Context())); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if r.Read(".git/index") != index {
		t.Error("looking rewrote the index, so it took the lock that the person's commands need")
	}
}

func TestMainBranch(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	want := func(r gittest.Repo, branch, ref string) {
		t.Helper()
		if got, err := at(r).MainBranch(t.Context()); got != (Tip{branch, r.Git("rev-parse", ref)}) {
			t.Errorf("got %v (%v), want %s", got, err, ref)
		}
	}
	if _, err := at(r).MainBranch(t.Context()); !errors.Is(err, ErrNoMainBranch) {
		t.Errorf("with no commit: %v", err)
	}
	r.Commit("a", "1")
	linked := r.Worktree("feature")
	linked.Commit("b", "1")
	for i, name := range []string{"main", "master", "trunk", "stable"} {
		r.Git("branch", "-m", name)
		r.Commit("a", fmt.Sprint(i))
		want(linked, name, name)
	}

	clone := r.Clone()
	clone.Git("branch", "main", "origin/feature")
	clone.Commit("c", "1")
	want(clone, "stable", "stable")
	clone.Git("checkout", "-q", "main")
	clone.Git("branch", "-D", "stable")
	want(clone, "stable", "origin/stable")

	r.Git("checkout", "-q", "-b", "other")
	r.Git("config", "init.defaultBranch", "stable")
	want(r, "stable", "stable")
}
