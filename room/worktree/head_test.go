package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func wantHead(t *testing.T, tree *Tree, branch, commit string) {
	t.Helper()
	if b, c := tree.Head(); b != branch || c != commit {
		t.Errorf("Head() = %q, %q; want %q, %q", b, c, branch, commit)
	}
}

func wantLacks(t *testing.T, tree *Tree, commit string, lacks bool) {
	t.Helper()
	if got := tree.Lacks([]string{commit})[commit]; got != lacks {
		t.Errorf("Lacks(%.8s) = %v", commit, got)
	}
}

func TestHeadFollowsGit(t *testing.T) {
	for _, format := range []string{"--object-format=sha1", "--object-format=sha256", "--ref-format=reftable"} {
		t.Run(format, func(t *testing.T) {
			dir := folder(t, "shop")
			if out, err := gitCommand(dir, "init", "-b", "main", format).CombinedOutput(); err != nil {
				t.Skipf("this git is too old: %.60s", out)
			}
			tree := must(Find(dir))
			wantHead(t, tree, "main", "")
			wantLacks(t, tree, strings.Repeat("a", 40), true)
			first := commit(t, dir, "one")
			wantHead(t, tree, "main", first)

			runGit(t, dir, "pack-refs", "--all")
			wantHead(t, tree, "main", first)
			check(t, os.WriteFile(filepath.Join(dir, "work"), nil, 0o666))
			runGit(t, dir, "add", "work")
			second := commit(t, dir, "two") // the loose ref now hides the packed one
			wantHead(t, tree, "main", second)
			runGit(t, dir, "gc", "-q")
			wantHead(t, tree, "main", second)
			wantLacks(t, tree, first, false)

			linked := filepath.Join(filepath.Dir(dir), "linked")
			runGit(t, dir, "worktree", "add", "-q", "-b", "fix/größe", linked, first)
			other := must(Find(linked))
			wantHead(t, other, "fix/größe", first)
			wantLacks(t, other, second, true)
			runGit(t, linked, "merge", "-q", "main")
			wantHead(t, other, "fix/größe", second)
			wantLacks(t, other, second, false)

			runGit(t, dir, "checkout", "-q", "--detach", first)
			wantHead(t, tree, "", first)
			wantLacks(t, tree, second, true)
			wantLacks(t, tree, strings.Repeat("a", len(first)), true)
			wantLacks(t, tree, "main", false)
		})
	}
}

func TestPackedRefIsNeverStale(t *testing.T) {
	dir := repository(t, "shop")
	tree := must(Find(dir))
	path := filepath.Join(dir, ".git", "packed-refs")
	// Same file, size and time: only distrust of a young file tells these apart.
	young, old := time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	for i, stamp := range []time.Time{young, young, old, old.Add(time.Second)} {
		id := strings.Repeat(fmt.Sprint(i+1), 40)
		check(t, os.WriteFile(path, []byte("# pack-refs with: peeled\n"+id+" refs/heads/main\n"), 0o666))
		check(t, os.Chtimes(path, stamp, stamp))
		wantHead(t, tree, "main", id)
		wantHead(t, tree, "main", id)
	}
}

func FuzzRefs(f *testing.F) {
	f.Add("ref: refs/heads/main", strings.Repeat("a", 40)+" refs/heads/main\n")
	f.Add("ref: refs/../../secret", "^peeled\n")
	f.Fuzz(func(t *testing.T, head, packed string) {
		ref, ok := parseSymref(head)
		if ok && (!filepath.IsLocal(ref) || strings.ContainsAny(ref, "\x00\x1b\n")) {
			t.Errorf("%q names the ref %q", head, ref)
		}
		if id := findPackedRef(strings.NewReader(packed), ref); id != "" && !strings.Contains(packed, id+" "+ref) {
			t.Errorf("found %q for %q in %q", id, ref, packed)
		}
	})
}

func BenchmarkHead(b *testing.B) {
	dir := repository(b, "shop")
	commit(b, dir, "one")
	tree := must(Find(dir))
	for b.Loop() {
		tree.Head()
	}
}
