//go:build unix

package move

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/git"
	"dispatchroom/internal/gittest"
	"dispatchroom/internal/testbin"
)

const moverEnv = "MOVE_TEST_STEP"

// With moverEnv set, the test binary makes one move.
func TestMain(m *testing.M) {
	if step := strings.Split(os.Getenv(moverEnv), "\n"); len(step) == 3 {
		must(0, os.WriteFile(filepath.Join(step[0], ".git", "mover"), fmt.Append(nil, os.Getpid()), 0o600))
		must(0, moverOf(step[0]).Move(context.Background(), Step{"main", step[1], step[2]}))
		return
	}
	gittest.Isolate()
	patience = 300 * time.Millisecond
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func moverOf(dir string) Mover {
	return Mover{Repo: git.Repo{Dir: dir}, Folder: filepath.Join(dir, ".git")}
}

// A scene is a checkout of main, and a step that changes files in each way. Git writes them in the order of their names.
type scene struct {
	*testing.T
	gittest.Repo
	Mover Mover
	step  Step
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	r := gittest.New(t)
	from := r.Commit("a", "old\n", "deleted/file", "old\n", "file-then-folder", "old\n", "folder-then-file/file", "old\n",
		"m", "old\n", "z", "old\n", "own", "old\n", ".gitignore", "*.local\n", ".gitattributes", "m filter=pause\na eol=crlf\n")
	next := r.Worktree("next")
	next.Git("rm", "-qr", "deleted", "file-then-folder", "folder-then-file")
	must(0, os.Symlink("own", next.Path("link")))
	next.Write("cache.local/file", "new\n")
	next.Git("add", "-f", "cache.local")
	to := next.Commit("a", "new\n", "added/deep/file", "added\n", "file-then-folder/file", "new\n", "folder-then-file", "new\n", "m", "new\n", "z", "new\n")
	r.Git("worktree", "remove", next.Dir)
	return &scene{t, r, moverOf(r.Dir), Step{"main", from, to}}
}

// whileWriting runs a script once, in the checkout, when git has written some of the files.
func (s *scene) whileWriting(script string) {
	s.Write(".git/once", script)
	s.Git("config", "filter.pause.smudge", "if test -e .git/once; then mv .git/once .git/ran; . ./.git/ran; fi; cat")
}

func (s *scene) want(commit string, status ...string) {
	s.Helper()
	if got := s.Git("rev-parse", "main"); got != commit {
		s.Errorf("main is at %s, want %s", got, commit)
	}
	if got := s.Git("status", "--short", "--ignored"); got != strings.TrimSpace(strings.Join(status, "\n")) {
		s.Errorf("the status is:\n%s\nwant %q", got, status)
	}
	for _, pattern := range []string{"*.lock", "refs/heads/*.lock", "dispatch-move", "move.json"} {
		if left := must(filepath.Glob(s.Path(".git/" + pattern))); left != nil {
			s.Errorf("left behind: %v", left)
		}
	}
}

func (s *scene) wantBlocked(words string) {
	s.Helper()
	err := s.Mover.Move(s.Context(), s.step)
	if !errors.As(err, new(*Blocked)) || !strings.Contains(err.Error(), words) {
		s.Errorf("got %v, want it blocked with %q", err, words)
	}
}

func (s *scene) wantMoved(status ...string) {
	s.Helper()
	if err := s.Mover.Move(s.Context(), s.step); err != nil {
		s.Fatal(err)
	}
	s.want(s.step.To, status...)
}

func TestOnlyFromTheCommitThatItStartedOn(t *testing.T) {
	s := newScene(t)
	mine := s.Commit("own", "mine\n")
	for _, branch := range []string{"main", "elsewhere"} {
		s.Git("checkout", "-q", "-B", branch)
		if err := s.Mover.Move(t.Context(), s.step); !errors.Is(err, git.ErrRefMoved) {
			t.Errorf("on %s: %v", branch, err)
		}
		s.want(mine)
	}
}

func TestWhatIsInTheWay(t *testing.T) {
	testbin.Slow(t)
	for name, c := range map[string]struct {
		do           func(*scene)
		path, status string
	}{
		"an edit":                    {func(s *scene) { s.Write("z", "mine\n") }, "z", " M z"},
		"a staged edit":              {func(s *scene) { s.Write("z", "mine\n"); s.Git("add", "z") }, "z", "M  z"},
		"a deletion":                 {func(s *scene) { must(0, os.Remove(s.Path("z"))) }, "z", " D z"},
		"an ignored file":            {func(s *scene) { s.Write("cache.local/file", "mine\n") }, "cache.local/file", "!! cache.local/"},
		"an ignored file above":      {func(s *scene) { s.Write("cache.local", "mine\n") }, "cache.local", "!! cache.local"},
		"an ignored file below":      {func(s *scene) { s.Write("folder-then-file/x.local", "mine\n") }, "folder-then-file/x.local", "!! folder-then-file/x.local"},
		"an edit that git overlooks": {func(s *scene) { s.Git("update-index", "--assume-unchanged", "z"); s.Write("z", "mine\n") }, "'z'", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.do(s)
			before := s.Read("z")
			s.wantBlocked(c.path)
			s.want(s.step.From, c.status)
			if s.Read("z") != before {
				t.Error("the edit is gone")
			}
		})
	}
}

func TestWhatThePersonHasBegunIsNotDisturbed(t *testing.T) {
	testbin.Slow(t)
	s := newScene(t)
	s.Git("-c", "sequence.editor=echo break >", "rebase", "-q", "-i", "HEAD")
	s.wantBlocked("being rebased or bisected")
	s.Git("rebase", "--abort")

	s.Git("bisect", "start")
	s.Git("checkout", "-q", "--detach")
	s.wantBlocked("being rebased or bisected")
	s.Git("bisect", "reset")

	s.Git("merge", "--no-ff", "--no-commit", s.Worktree("side").Commit("side", "x\n"))
	s.wantBlocked("a merge is unfinished")
	s.Git("merge", "--abort")

	s.Write(".git/index.lock", "")
	s.wantBlocked("index.lock")
	must(0, os.Remove(s.Path(".git/index.lock"))) // it must still be there

	twin := gittest.Folder(t, "twin")
	s.Git("worktree", "add", "-q", "--force", twin, "main")
	s.wantBlocked("checked out in both")
	s.Git("worktree", "remove", twin)
	s.wantMoved()
}

func TestThePersonsGitIsKeptOutOfTheMove(t *testing.T) {
	s := newScene(t)
	s.whileWriting(`(unset GIT_INDEX_FILE; for command in "commit --allow-empty -m Mine" "add -A" "checkout -b mine" "update-ref HEAD HEAD"; do
		git $command >/dev/null 2>&1 </dev/null || echo refused >> .git/refused; done)`)
	s.wantMoved()
	if got := strings.Count(s.Read(".git/refused"), "refused"); got != 4 {
		t.Errorf("%d of 4 commands were refused", got)
	}
}

func TestAnEditAfterGitHasLookedIsNotLost(t *testing.T) {
	s := newScene(t)
	s.whileWriting("echo mine >> z")
	s.wantBlocked(`"z"`)
	s.want(s.step.From, " M z")
	if got := s.Read("z"); got != "old\nmine\n" {
		t.Errorf("z is %q", got)
	}
}

func TestAWorktreeThatIsSwitchingToTheBranchGetsItsFiles(t *testing.T) {
	s := newScene(t)
	s.Git("checkout", "-q", "-b", "mine")
	s.Commit("m", "mine\n")
	s.whileWriting("until test $(git rev-parse main) = " + s.step.To + "; do sleep 0.01; done")
	switching := s.Command("checkout", "-q", "main")
	must(0, switching.Start())
	for s.Read(".git/ran") == "" {
		time.Sleep(time.Millisecond)
	}
	err := s.Mover.Move(t.Context(), s.step)
	if err := errors.Join(err, switching.Wait()); err != nil {
		t.Fatal(err)
	}
	s.want(s.step.To)
}

func TestASparseCheckoutStaysSparse(t *testing.T) {
	s := newScene(t)
	s.Git("sparse-checkout", "set", "deleted")
	s.wantMoved()
	if s.Read("added/deep/file") != "" || s.Read("z") != "new\n" {
		t.Error("the files are not those of the sparse set")
	}
}

func TestRecoveryAfterTheMoverAndItsGitAreKilled(t *testing.T) {
	testbin.Slow(t)
	s := newScene(t)
	s.Write("own", "mine\n")
	s.Hook("reference-transaction", "echo $PPID > .git/update-ref")
	s.whileWriting("kill -KILL $(cat .git/update-ref .git/mover) $PPID")
	mover := exec.Command(must(os.Executable()))
	mover.Env = append(os.Environ(), moverEnv+"="+strings.Join([]string{s.Dir, s.step.From, s.step.To}, "\n"), "TMPDIR="+t.TempDir())
	if mover.Run() == nil || s.Read("a") != "new\r\n" || s.Read("z") != "old\n" || s.Read(".git/refs/heads/main.lock") == "" {
		t.Fatal("the move was not killed half way")
	}
	s.Write("added/deep/file", "add", "z", "edited since\n") // one as if cut short, and one of the person's
	if err := s.Mover.Recover(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.want(s.step.From, " M own", " M z")
	s.Git("checkout", "z")
	s.wantMoved(" M own")
}

func TestRecoveryJustBeforeAndAfterTheRefMoves(t *testing.T) {
	for _, moved := range []bool{false, true} {
		t.Run(fmt.Sprint(moved), func(t *testing.T) {
			s := newScene(t)
			s.Write("own", "mine\n")
			s.Git("add", "own")
			c := must(s.Mover.newCheckout(t.Context(), s.Dir, s.step))
			must(0, errors.Join(c.lockIndex(), c.update(t.Context())))
			must(0, os.Remove(c.own(linkName("m")))) // as where there can be no links
			at := s.step.From
			if moved {
				at = s.step.To
				s.Git("update-ref", "refs/heads/main", at)
			}
			if err := s.Mover.Recover(t.Context()); err != nil {
				t.Fatal(err)
			}
			s.want(at, "M  own")
		})
	}
}
