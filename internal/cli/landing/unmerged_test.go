//go:build unix

package landing

import (
	"maps"
	"slices"
	"testing"
)

func TestUncommittedWorkIsSeenByEveryone(t *testing.T) {
	s := newSite(t)
	first, given := s.need("first"), s.need("given up")
	second := s.need("second", "--after", first)
	api, ui := s.worker("api"), s.worker("ui")

	api.OK("claim", A{"need": first})
	api.tree.Write("left.go", "x", "shared", "two\n")
	api.OK("done", A{"shipped": "all of it"}, "WARNING: 2 paths uncommitted", "left.go", "shared")
	s.has(s.run("ledger"), "uncommitted, which may still lie in a worktree: #"+first)
	s.has(s.run("ledger", "--state", "done"), "2 paths uncommitted")
	ui.OK("claim", A{"need": second}, "After #"+first, "with 2 paths uncommitted")

	api.OK("claim", A{"need": given})
	api.OK("release", A{"why": "out of time"}, "2 paths uncommitted")
	ui.OK("claim", A{"need": given}, "Handover from api", "with 2 paths uncommitted")
}

func TestUnmergedWorkAndTheWarningsAboutHead(t *testing.T) {
	s := newSite(t)
	s.main.Commit("squashed", "a\n")
	needs, commits := map[string]string{}, map[string]string{}
	api := s.worker("api")
	for _, way := range []string{"merged", "squashed", "rebased", "deleted", "left"} {
		needs[way] = s.need(way)
		api.tree.Git("checkout", "-q", "-b", way, "main")
		api.OK("claim", A{"need": needs[way]})
		api.tree.Commit(way, "a\nb\n")
		commits[way] = api.again(needs[way], way, "a\nb\nc\n")
	}
	ui := s.worker("ui")
	lacked := func(s site, ways ...string) {
		t.Helper()
		var want []string
		for _, way := range ways {
			want = append(want, needs[way])
		}
		if got := slices.Sorted(maps.Keys(s.ledger("--unmerged"))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("unmerged: %v, want %v, which are %v", got, want, ways)
		}
	}
	lacked(s, "merged", "squashed", "rebased", "deleted", "left")
	s.has(s.run("ledger"), "main lacks the work of 5 recently finished needs")

	s.main.Git("merge", "-q", "--no-ff", "merged")
	s.main.Git("merge", "-q", "--squash", "squashed")
	s.main.Commit()
	s.main.Commit("squashed", "a\nB\nC\n")
	s.main.Git("cherry-pick", "rebased^", "rebased")
	s.main.Git("branch", "-q", "-D", "merged", "squashed", "rebased", "deleted")
	lacked(s, "deleted", "left")
	s.has(s.run("ledger", "--unmerged"), "main lacks the work of 2 finished needs", "left@"+commits["left"][:12])

	after := func(way string) string { return s.need("after "+way, "--after", needs[way]) }
	ui.OK("claim", A{"need": after("squashed")}, "your HEAD lacks #"+needs["squashed"], "Merge main, which has it")
	ui.tree.Git("merge", "-q", "main")
	for _, way := range []string{"merged", "squashed", "rebased"} {
		s.has(ui.OK("claim", A{"need": after(way)}), "After #"+needs[way], "!WARNING")
	}
	ui.OK("claim", A{"need": after("left")}, "your HEAD lacks #"+needs["left"], "Merge it before")

	// A clone that borrows all its objects, and is given the same room.
	var room struct{ Room string }
	s.decode(s.run("ledger", "--json"), &room)
	shared := s.at(s.main.Clone("--shared"))
	shared.run("rooms", "use", room.Room)
	lacked(shared, "deleted", "left")
	shared.main.Git("merge", "-q", "--squash", commits["deleted"])
	shared.main.Commit()
	lacked(shared, "left")
}

func TestTheReportLeavesOutWhatWasFinishedInAnotherTracker(t *testing.T) {
	s := newSite(t)
	s.main.Write("issues.jsonl", `{"id":"a","title":"Epic","status":"open","issue_type":"epic"}
{"id":"b","title":"Old","status":"closed","dependencies":[{"issue_id":"b","depends_on_id":"a","type":"parent-child"}]}
{"id":"c","title":"New","status":"open"}
`)
	s.owner("import", "issues.jsonl")
	s.has(s.run("report"), "0 landed.", "!Old", "!Epic")
	s.worker("api").finish("c", "c", "x")
	s.has(s.run("report"), "0 landed, 1 done otherwise.", "api: New")
}
