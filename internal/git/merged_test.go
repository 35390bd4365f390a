package git

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/testbin"
)

// text returns a file of twenty lines, with some replaced.
func text(edits map[int]string) string {
	var b strings.Builder
	for i := range 20 {
		fmt.Fprintf(&b, "line %d %s\n", i, edits[i])
	}
	return b.String()
}

func squash(r gittest.Repo, commit string) string {
	r.Git("merge", "-q", "--squash", commit)
	return r.Commit()
}

func wantState(t *testing.T, r gittest.Repo, commit string, want State) {
	t.Helper()
	head := r.Git("rev-parse", "HEAD")
	for _, has := range []func() (map[string]Presence, error){
		func() (map[string]Presence, error) { return at(r).Has(t.Context(), head, commit) },
		func() (map[string]Presence, error) { return at(r).HasSince(t.Context(), head, commit) },
	} {
		if got, err := has(); got[commit].State != want || err != nil {
			t.Errorf("the state is %d (%v), want %d", got[commit].State, err, want)
		}
	}
}

func TestHas(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	// In each case main has moved on, and work has two commits on a branch: first, and tip.
	type scene struct {
		main, work gittest.Repo
		first, tip string
	}
	for name, c := range map[string]struct {
		want State
		do   func(s scene) (asked string)
	}{
		"unmerged": {Lacking, func(s scene) string { return s.tip }},
		"merged":   {Ancestor, func(s scene) string { s.main.Git("merge", "-q", s.tip); return s.first }},
		"squashed": {Squashed, func(s scene) string { squash(s.main, s.tip); return s.tip }},
		"rebased": {Squashed, func(s scene) string {
			s.work.Git("rebase", "-q", "main")
			s.main.Git("merge", "-q", "work")
			return s.tip
		}},
		"only its first commit picked": {Lacking, func(s scene) string { s.main.Git("cherry-pick", s.first); return s.tip }},
		"squashed, then the same lines edited": {Squashed, func(s scene) string {
			squash(s.main, s.tip)
			s.main.Commit("f", text(map[int]string{2: "later", 18: "main"}), "new", "later")
			return s.tip
		}},
		"squashed, then its file deleted": {Squashed, func(s scene) string {
			squash(s.main, s.tip)
			s.main.Git("rm", "-q", "new")
			s.main.Commit()
			return s.tip
		}},
		"squashed after main renamed the file": {Squashed, func(s scene) string {
			s.main.Git("mv", "f", "g")
			s.main.Commit()
			squash(s.main, s.tip)
			return s.tip
		}},
		"squashed and edited on a branch that head merged": {Squashed, func(s scene) string {
			side := s.main.Worktree("side")
			squash(side, s.tip)
			side.Commit("new", "later")
			s.main.Commit("own", "1")
			s.main.Git("merge", "-q", "side")
			return s.tip
		}},
		"squashed after merging main": {Squashed, func(s scene) string {
			s.work.Git("merge", "-q", "main")
			squash(s.main, "work")
			return s.work.Git("rev-parse", "HEAD")
		}},
		"squashed with a later commit on the same lines": {Squashed, func(s scene) string {
			squash(s.main, s.work.Commit("new", "after review"))
			return s.tip
		}},
		"squashed, and the branch deleted": {Squashed, func(s scene) string {
			squash(s.main, s.tip)
			s.main.Git("worktree", "remove", s.work.Dir)
			s.main.Git("branch", "-D", "work")
			s.main.Git("gc", "-q")
			return s.tip
		}},
		"unmerged, and the branch deleted": {Lacking, func(s scene) string {
			s.main.Git("worktree", "remove", s.work.Dir)
			s.main.Git("branch", "-D", "work")
			return s.tip
		}},
		"squashed, then reverted": {Lacking, func(s scene) string {
			s.main.Git("revert", squash(s.main, s.tip))
			return s.tip
		}},
		"squashed, reverted and brought back": {Squashed, func(s scene) string {
			s.main.Git("revert", squash(s.main, s.tip))
			s.main.Git("revert", "HEAD")
			return s.tip
		}},
		"an unmerged revert of main's commit": {Lacking, func(s scene) string {
			s.work.Git("reset", "-q", "--hard", "main")
			s.work.Git("revert", "HEAD")
			s.main.Commit("f", text(map[int]string{18: "main", 9: "later"}))
			return s.work.Git("rev-parse", "HEAD")
		}},
		"takes back part of what was squashed": {Lacking, func(s scene) string {
			squash(s.main, s.tip)
			s.work.Git("revert", s.tip)
			return s.work.Git("rev-parse", "HEAD")
		}},
		"takes back all that was squashed": {Lacking, func(s scene) string {
			squash(s.main, s.first)
			s.work.Git("reset", "-q", "--hard", s.first)
			s.work.Git("revert", s.first)
			return s.work.Git("rev-parse", "HEAD")
		}},
		"an empty commit": {Empty, func(s scene) string {
			s.work.Git("reset", "-q", "--hard", "main~")
			return s.work.Commit()
		}},
		"commits that cancel out": {Empty, func(s scene) string {
			s.work.Git("revert", s.tip, s.first)
			return s.work.Git("rev-parse", "HEAD")
		}},
		"unmerged under merge=ours": {Lacking, func(s scene) string {
			s.main.Git("config", "merge.ours.driver", "true")
			s.main.Write(".git/info/attributes", "f merge=ours\n")
			s.main.Commit(".gitattributes", "f merge=ours\n", "f", text(map[int]string{2: "main"}))
			return s.first
		}},
		"conflicting": {Lacking, func(s scene) string {
			s.main.Commit("f", text(map[int]string{2: "main"}), "new", "main")
			return s.tip
		}},
		"of another history": {Lacking, func(s scene) string {
			s.work.Git("checkout", "-q", "--orphan", "orphan")
			return s.work.Commit()
		}},
		"never fetched": {Missing, func(s scene) string { return s.main.Clone().Commit("x", "1") }},
		"no commit":     {Unknown, func(scene) string { return "--all" }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scene{main: gittest.New(t)}
			s.main.Commit("f", text(nil))
			s.work = s.main.Worktree("work")
			s.first = s.work.Commit("f", text(map[int]string{2: "work"}))
			s.tip = s.work.Commit("new", "work")
			s.main.Commit("f", text(map[int]string{18: "main"}))
			wantState(t, s.main, c.do(s), c.want)
		})
	}
}

func TestHasThroughAlternatesAndWritesNothing(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		origin := gittest.New(t, "--object-format="+format)
		first := origin.Commit("f", text(nil))
		merged := origin.Worktree("merged").Commit("f", text(map[int]string{2: "merged"}))
		unmerged := origin.Worktree("unmerged").Commit("f", text(map[int]string{9: "unmerged"}))
		origin.Commit("f", text(map[int]string{18: "main"}))
		brought := squash(origin, merged)
		head := origin.Commit("f", text(map[int]string{2: "merged", 18: "later"}))

		clone := origin.Clone("--shared")
		wantState(t, clone, first, Ancestor)
		wantState(t, clone, merged, Squashed)
		wantState(t, clone, unmerged, Lacking)
		if got := must(at(clone).HasSince(t.Context(), head, merged))[merged].In; got != brought {
			t.Errorf("the work came in with %s, want %s", got, brought)
		}
		if counts := clone.Git("count-objects"); !strings.HasPrefix(counts, "0 objects") {
			t.Errorf("asking wrote %s", counts)
		}
	}
}

// importGraph makes commit i with the given parents and date, and returns the commits' names.
func importGraph(r gittest.Repo, n int, shape func(i int) (parents []int, date int)) []string {
	var script strings.Builder
	for i := range n {
		parents, date := shape(i)
		fmt.Fprintf(&script, "reset refs/heads/main\ncommit refs/heads/main\nmark :%d\ncommitter api <api@example.com> %d +0000\ndata 0\n", i+1, 1_700_000_000+date)
		for j, parent := range parents {
			fmt.Fprintf(&script, "%s :%d\n", []string{"from", "merge"}[min(j, 1)], parent+1)
		}
		fmt.Fprintf(&script, "M 644 inline f%d\ndata <<END\n%d\nEND\n\nget-mark :%d\n", i%50, i, i+1)
	}
	return strings.Fields(r.Feed(script.String(), "fast-import", "--quiet"))
}

func chain(i int) ([]int, int) {
	if i == 0 {
		return nil, 0
	}
	return []int{i - 1}, i
}

func TestAncestryIsRightWhateverTheClocks(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	r := gittest.New(t)
	ids := importGraph(r, 40, func(i int) (parents []int, date int) {
		if i%17 != 0 {
			parents = random.Perm(i)[:min(i, 1+random.IntN(2))]
		}
		return parents, random.IntN(10)
	})
	for _, head := range ids {
		ancestors := strings.Fields(r.Git("rev-list", head))
		answers := must(at(r).Has(t.Context(), head, ids...))
		for _, id := range ids {
			if got := answers[id].State; (got == Ancestor) != slices.Contains(ancestors, id) || got == Unknown {
				t.Errorf("%.8s in %.8s: %d", id, head, got)
			}
		}
	}
}

func TestHasOnLongShallowAndDamagedHistories(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	r := gittest.New(t)
	ids := importGraph(r, MaxSearch+10, chain)
	last := len(ids) - 1
	branchFrom := func(r gittest.Repo, commit, file string) string {
		r.Git("checkout", "-q", "-f", "--detach", commit)
		defer r.Git("checkout", "-q", "main")
		return r.Commit(file, "work")
	}
	wantState(t, r, ids[0], Ancestor)
	wantState(t, r, branchFrom(r, ids[last-100], "f0"), Lacking)
	wantState(t, r, branchFrom(r, ids[0], "new"), Lacking)
	wantState(t, r, branchFrom(r, ids[0], "f0"), Unknown)

	shallow := r.Clone("--no-local", "--depth=3")
	wantState(t, shallow, ids[last-2], Ancestor)
	wantState(t, shallow, ids[last-50], Unknown)
	work := branchFrom(shallow, ids[last-2], "new")
	wantState(t, shallow, work, Lacking)
	squash(shallow, work)
	wantState(t, shallow, work, Squashed)

	for _, pack := range must(filepath.Glob(r.Path(".git/objects/pack/*.pack"))) {
		check(t, os.Chmod(pack, fs.ModePerm))
		check(t, os.Truncate(pack, 100))
	}
	if got, err := at(r).Has(t.Context(), ids[last], ids[0]); got[ids[0]].State != Unknown || err == nil {
		t.Errorf("in a damaged repository: %v, %v", got, err)
	}
}

// manyBranches makes n branches that each edit their own line of one file. Main
// squashes the even ones, and then edits the lines of every other one of those.
func manyBranches(r gittest.Repo, n int) (head string, tips []string) {
	var script strings.Builder
	commit := func(ref, from string, edits map[int]string) {
		fmt.Fprintf(&script, "commit %s\nmark :2\ncommitter api <api@example.com> 1700000000 +0000\ndata <<END\n%[1]s\nEND\n%sM 644 inline f\ndata <<END\n", ref, from)
		for i := range n {
			fmt.Fprintf(&script, "line %d %s\nspace %d\n", i, edits[i], i)
		}
		script.WriteString("END\n\nget-mark :2\n")
	}
	commit("refs/heads/main", "", nil)
	for i := range n {
		commit(fmt.Sprint("refs/heads/work-", i), "from refs/heads/main\n", map[int]string{i: "work"})
	}
	edits := map[int]string{}
	for i := 0; i < n; i += 2 {
		edits[i] = "work"
		commit("refs/heads/main", "", edits)
	}
	for i := 0; i < n; i += 4 {
		edits[i] = "later"
	}
	commit("refs/heads/main", "", edits)
	ids := strings.Fields(r.Feed(script.String(), "fast-import", "--quiet"))
	return ids[len(ids)-1], ids[1 : n+1]
}

func TestManyCommitsTakeFewCommands(t *testing.T) {
	r := gittest.New(t)
	head, tips := manyBranches(r, 80)
	trace := gittest.Folder(t, "trace")
	t.Setenv("GIT_TRACE", trace)
	answers := must(at(r).Has(t.Context(), head, tips...))
	for i, tip := range tips {
		if want := []State{Squashed, Lacking}[i%2]; answers[tip].State != want {
			t.Errorf("branch %d is %d, want %d", i, answers[tip].State, want)
		}
	}
	if commands := strings.Count(string(must(os.ReadFile(trace))), "built-in: git"); commands == 0 || commands > 20 {
		t.Errorf("it took %d commands", commands)
	}
}

func BenchmarkHasOf200BranchesOnOneFile(b *testing.B) {
	r := gittest.New(b)
	head, tips := manyBranches(r, 200)
	for b.Loop() {
		must(at(r).Has(b.Context(), head, tips...))
	}
}

func BenchmarkHasOf1000Ancestors(b *testing.B) {
	r := gittest.New(b)
	ids := importGraph(r, 1001, chain)
	for b.Loop() {
		must(at(r).Has(b.Context(), ids[1000], ids[:1000]...))
	}
}
