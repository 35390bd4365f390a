//go:build unix

package land

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moby/sys/atomicwriter"

	"dispatchroom/internal/git"
	"dispatchroom/internal/gittest"
)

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

// fakeRoom is a [Room] in memory. With a Path, each change is also saved there, for a lander that will be killed.
type fakeRoom struct {
	Path     string
	State    Queue
	Landings []Landing
	Returns  []Return
	Waiting  []Wait
	Told     []string

	failLanded error
}

func (r *fakeRoom) save() error {
	if r.Path == "" {
		return nil
	}
	return atomicwriter.WriteFile(r.Path, must(json.Marshal(r)), 0o600)
}

func (r *fakeRoom) Queue(context.Context) (Queue, error) {
	return Queue{r.State.Paused, slices.Clone(r.State.Waiting), maps.Clone(r.State.Others), slices.Clone(r.State.Stamps), r.State.Branches}, nil
}

// set takes a need out of the queue.
func (r *fakeRoom) set(n int64, state State) {
	r.State.Waiting = slices.DeleteFunc(r.State.Waiting, func(need Need) bool { return need.N == n })
	r.State.Others[n] = state
}

func (r *fakeRoom) Landed(_ context.Context, landings []Landing) error {
	if r.failLanded != nil {
		return r.failLanded
	}
	for _, landing := range landings {
		if !slices.ContainsFunc(r.Landings, func(l Landing) bool { return l.Need == landing.Need && l.Commit == landing.Commit }) {
			r.set(landing.Need, Done)
			r.Landings = append(r.Landings, landing)
		}
	}
	return r.save()
}

func (r *fakeRoom) SendBack(_ context.Context, back Return) error {
	if r.State.waits(back.Need, back.Commit) {
		r.set(back.Need, SentBack)
		r.Returns = append(r.Returns, back)
	}
	return r.save()
}

func (r *fakeRoom) Waits(_ context.Context, waits []Wait) error {
	r.Waiting = waits
	return r.save()
}

func (r *fakeRoom) Tell(_ context.Context, text string) error {
	r.Told = append(r.Told, text)
	return r.save()
}

// stamp records a claim, or with claim false a status.
func (r *fakeRoom) stamp(n int64, commit string, claim bool) {
	r.set(n, Held)
	r.State.Stamps = append(r.State.Stamps, Stamp{n, commit, claim})
}

func (r *fakeRoom) done(n int64, commit string) {
	r.stamp(n, commit, false)
	delete(r.State.Others, n)
	excused := slices.ContainsFunc(r.Returns, func(back Return) bool { return back.Need == n && !back.Attempt })
	r.State.Waiting = append(r.State.Waiting, Need{n, fmt.Sprint("Need ", n), commit, excused})
}

// projectCheck fails on a file whose name begins with bad, and on left and right together.
const projectCheck = `if ls | grep ^bad; then exit 1; fi; ! test -e left -a -e right`

// A scene is a person's checkout, a room, and the configuration of a lander.
type scene struct {
	*testing.T
	main   gittest.Repo
	room   *fakeRoom
	config Config
}

func newScene(t *testing.T) *scene {
	main := gittest.New(t)
	main.Commit("README", "The shop\n", "shared", "one\n", ".gitignore", "*.local\n")
	return sceneIn(t, main)
}

func sceneIn(t *testing.T, main gittest.Repo) *scene {
	config := Config{Repo: main.Dir, Branch: "main", Room: "shop", Folder: t.TempDir(), Check: projectCheck}
	return &scene{t, main, &fakeRoom{State: Queue{Others: map[int64]State{}}}, config}
}

func (s *scene) tip() string { return s.main.Git("rev-parse", "refs/heads/"+s.config.Branch) }

// commit makes a commit that no branch has, with files given as name and content in turn. Empty content deletes.
func (s *scene) commit(parent string, files ...string) string {
	script := fmt.Sprintf("commit refs/test/work\nmark :1\ncommitter api <api@example.com> 1700000000 +0000\ndata <<END\nChange %q\nEND\nfrom %s\n", files[0], parent)
	for i := 0; i < len(files); i += 2 {
		if files[i+1] == "" {
			script += fmt.Sprintf("D %q\n", files[i])
		} else {
			script += fmt.Sprintf("M 644 inline %q\ndata %d\n%s\n", files[i], len(files[i+1]), files[i+1])
		}
	}
	return s.main.Feed(script+"\nget-mark :1\n", "fast-import", "--quiet", "--force")
}

// workOn claims a need at a commit, and finishes it at a new one.
func (s *scene) workOn(n int64, start string, files ...string) string {
	commit := s.commit(start, files...)
	s.room.stamp(n, start, true)
	s.room.done(n, commit)
	return commit
}

func (s *scene) work(n int64, files ...string) string { return s.workOn(n, s.tip(), files...) }

// duringCheck runs fn as the first check begins.
func (s *scene) duringCheck(fn func()) {
	first := true
	s.config.Checking = func([]int64) {
		if first {
			first = false
			fn()
		}
	}
}

func (s *scene) tryDrain() (Result, error) {
	l, err := Open(s.Context(), s.config, s.room)
	if err != nil {
		return Result{}, err
	}
	defer func() { check(s, l.Close()) }()
	return l.Drain(s.Context())
}

// drain drains the queue, and compares what came of it with a summary such as "1 merged, 2 back: conflict, all wait: paused".
func (s *scene) drain(want string) Result {
	s.Helper()
	result, err := s.tryDrain()
	check(s, err)
	var got []string
	for _, landing := range result.Landed {
		got = append(got, fmt.Sprint(landing.Need, " ", landing.Way))
	}
	for _, back := range result.SentBack {
		got = append(got, fmt.Sprint(back.Need, " back: ", back.Cause))
	}
	for _, wait := range s.room.Waiting {
		got = append(got, strings.Replace(fmt.Sprint(" ", wait.Need, " waits: ", wait.Cause), " 0 waits", " all wait", 1)[1:])
	}
	if strings.Join(got, ", ") != want {
		s.Fatalf("got  %s\nwant %s\n%+v\n%+v", strings.Join(got, ", "), want, result.SentBack, s.room.Waiting)
	}
	s.wantNoLeftovers()
	return result
}

func (s *scene) wantNoLeftovers() {
	s.Helper()
	for _, pattern := range []string{"*.lock", "refs/heads/*.lock", "dispatch-move", "dispatch-land/move.json", "worktrees/dispatch-*"} {
		if left := must(filepath.Glob(s.main.Path(".git/" + pattern))); left != nil {
			s.Errorf("left behind: %v", left)
		}
	}
	if left := must(os.ReadDir(s.config.Folder)); len(left) > 0 {
		s.Errorf("left behind: %v", left)
	}
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (s *scene) contains(what, got, want string) {
	s.Helper()
	if !strings.Contains(got, want) {
		s.Errorf("%s: no %q in %q", what, want, got)
	}
}

func (s *scene) wantStatus(want ...string) {
	s.Helper()
	s.equal("the status", s.main.Git("status", "--short"), strings.TrimSpace(strings.Join(want, "\n")))
}

// files lists a commit's files beyond those that a scene starts with.
func (s *scene) files(commit string) []string {
	all := strings.Split(s.main.Git("ls-tree", "-r", "--name-only", commit), "\n")
	return slices.DeleteFunc(all, func(name string) bool { return name == "README" || name == "shared" || name == ".gitignore" })
}

func (s *scene) repo() git.Repo { return git.Repo{Dir: s.main.Dir} }
