package diff

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"dispatchroom/internal/git"
	"dispatchroom/internal/gittest"
	"dispatchroom/internal/roomtest"
)

func TestMain(m *testing.M) {
	gittest.Isolate()
	m.Run()
}

func read(t *testing.T, repo gittest.Repo, req Request) *Change {
	t.Helper()
	return roomtest.Must((&Reader{Repo: git.Repo{Dir: repo.Dir}}).Read(t.Context(), req))(t)
}

func TestTheChangeIsTheNeedsOwn(t *testing.T) {
	repo := gittest.New(t)
	root := repo.Commit("root", "0")
	want := func(what string, req Request, files string) {
		t.Helper()
		c, got := read(t, repo, req), ""
		for _, f := range c.Files {
			got += f.Path + " "
		}
		roomtest.Equal(t, what, fmt.Sprint(got, c.Earlier), files)
	}
	onMain := repo.Commit("main", "1")
	want("work on the branch itself", Request{Work: Work{Commit: onMain, Start: root}}, "main 0")
	want("no work", Request{Work: Work{Commit: onMain, Start: onMain}}, "0")

	repo.Git("checkout", "-qb", "work", root)
	first, second := repo.Commit("first", "2"), repo.Commit("second", "3")
	want("work whose start is not known", Request{Work: Work{Commit: second}}, "first second 0")
	want("work that was committed before its claim", Request{Work: Work{Commit: second, Start: second}}, "first second 0")
	want("work on top of another's", Request{Work: Work{Commit: second, Start: first}}, "second 1")
	want("all of that", Request{Work: Work{Commit: second, Start: first}, Whole: true}, "first second 0")
	want("work for a branch that is not there", Request{Work: Work{Commit: second, Start: first, Branch: "gone"}}, "second 0")

	repo.Git("merge", "-q", "main")
	merged := repo.Commit("third", "4")
	for _, start := range []string{root, first} {
		want("work into which the branch was merged", Request{Work: Work{Commit: merged, Start: start}}, "first second third 0")
	}
	repo.Git("branch", "-f", "main", merged)
	want("work that has landed", Request{Work: Work{Commit: merged, Start: root, Before: onMain}}, "first second third 0")
	want("a project's first commit", Request{Work: Work{Commit: root, Branch: "gone"}}, "root 0")
}

func TestLinesAndTheirNumbers(t *testing.T) {
	repo := gittest.New(t)
	start := repo.Commit("old name", "a\nb\nc\nd\n-- e\n", "gone", "x\n", ".gitattributes", "* diff=own\n")
	// The repository's own programs are not run.
	for _, setting := range []string{"diff.external", "diff.own.command", "diff.own.textconv"} {
		repo.Git("config", setting, "touch ran")
	}
	repo.Git("rm", "-q", "old name", "gone")
	c := read(t, repo, Request{Work: Work{Start: start, Commit: repo.Commit("new name", "a\nb\nc\nd\n++\u200b")}})
	roomtest.Equal(t, "the deletion", fmt.Sprint(c.Files[0].Notes, c.Files[0].Lines[1:]), "[deleted] [{del 1 0 x}]")
	f := c.Files[1]
	roomtest.Equal(t, "the rename", f.From+" to "+f.Path, "old name to new name")
	roomtest.Equal(t, "its lines", fmt.Sprint(f.Lines[3:]), `[{same 4 4 d} {del 5 0 -- e} {add 0 5 ++⟨U+200B⟩} {hunk 0 0 \ No newline at end of file}]`)
	_, err := os.Stat(repo.Path("ran"))
	roomtest.Equal(t, "whether a program ran", err == nil, false)
}

func TestAHugeChangeIsBounded(t *testing.T) {
	repo := gittest.New(t)
	start := repo.Commit("README", "0")
	files := []string{"a.min.js", strings.Repeat("x", 3<<20), "b.lock", strings.Repeat("y\n", 50_000)}
	for i := range MaxFiles {
		files = append(files, fmt.Sprintf("c%03d", i), strings.Repeat("z\n", 500))
	}
	work := Work{Start: start, Commit: repo.Commit(files...)}
	c, bytes := read(t, repo, Request{Work: work}), 0
	for _, f := range c.Files {
		for _, l := range f.Lines {
			bytes += len(l.Text)
		}
	}
	roomtest.Equal(t, "the files counted and listed", fmt.Sprint(c.Count, len(c.Files)), "302 300")
	roomtest.Equal(t, "which are cut, and which skipped", fmt.Sprint(c.Files[0].Cut, c.Files[1].Cut, c.Files[2].Cut, c.Files[2].Skipped, c.Files[20].Skipped), "true true false false true")
	roomtest.Equal(t, "whether it is small", bytes < 100<<10, true)
	roomtest.Equal(t, "the lines of an unlisted file alone", len(read(t, repo, Request{Work: work, File: "c299"}).Files[0].Lines), 501)
}
