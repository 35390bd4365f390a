package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
)

func TestFinishingOneNeedAndTakingTheNextCostsAtMost300Bytes(t *testing.T) {
	const title, words, shipped = "Document it", "Say what a client sees at the limit.", "a token bucket"
	p := newProject(t)
	tree := p.worktree("rate-limiter")
	a, chair := tree.seat("api"), p.seat("lead", "--chair")
	// The dearest ordinary case: it has an item, and frees the next, which is shown where it was done.
	first := mcptest.Seq(chair.OK("need", A{"title": "Add rate limiter", "item": "SHOP-1234"}))
	chair.OK("need", A{"title": title, "text": words, "after": first})
	a.OK("claim", nil)
	commit := tree.commit("the limiter")

	result := a.OK("done", A{"shipped": shipped, "claim": true}, " done "+first, " "+title+"\n", words, "rate-limiter@"+commit, "> "+shipped)
	cost := len(result) - len(title) - len(words)
	if t.Logf("%d bytes", cost); cost > 300 {
		t.Errorf("%d bytes beyond the need's own words:\n%s", cost, result)
	}
}

func TestAClaimShowsTheWorkThatItWaitedForThroughItsTree(t *testing.T) {
	p := newProject(t)
	apiTree := p.worktree("api")
	api, web := apiTree.seat("api"), p.worktree("web").seat("web")
	api.OK("plan", A{"plan": `name: t
needs:
  - {key: base, title: Base, needs: [{key: store, title: Store}]}
  - {key: csv, title: CSV, after: base, needs: [{key: export, title: Export, review: true}]}`})
	store := claimed.FindStringSubmatch(api.OK("claim", nil))[1]
	commit := apiTree.commit("the store")
	api.OK("done", A{"shipped": "add and list"})

	warning := "WARNING: your HEAD lacks " + store + ", done on api@" + commit
	web.OK("claim", nil, "Export", warning, "> add and list")
	web.OK("join", nil, warning)
	web.OK("done", A{"shipped": "the export"})
	lacks(t, p.seat("ann", "--reviewer").OK("claim", nil, "claimed the review", "> add and list"), "WARNING")
}

func TestEightWaitingSeatsSeeAPlanWholeOrNotAtAll(t *testing.T) {
	p := newProject(t)
	chair := p.seat("lead", "--chair")
	var waits []*mcptest.Pending
	for i := range 8 {
		waits = append(waits, p.seat(fmt.Sprint("seat-", i)).Go("claim", A{"wait": 45}))
	}
	// A seat that saw only the start of it would take a chore.
	plan := "name: p\nneeds:\n"
	for i := range 100 {
		plan += fmt.Sprintf("- {title: Chore %d, priority: 4}\n", i)
	}
	for i := range 8 {
		plan += fmt.Sprintf("- {key: u%d, title: Urgent %[1]d, priority: 0}\n", i)
	}
	before := len(p.log())
	chair.Refused("plan", A{"plan": plan + "- {key: last, title: Last, after: last}"}, "Line 111")
	if len(p.log()) != before {
		t.Fatal("a refused plan was posted in part")
	}
	chair.OK("plan", A{"plan": plan}, "108 new")
	taken := map[string]bool{}
	for _, wait := range waits {
		got := answer(t, wait)
		holds(t, got, " Urgent ")
		taken[claimed.FindStringSubmatch(got)[1]] = true
	}
	if len(taken) != 8 {
		t.Errorf("they took %v", taken)
	}
}

func TestAPlanWithoutANameIsRetriedAndEditsNoOther(t *testing.T) {
	a := newProject(t).seat("api")
	a.OK("plan", A{"plan": []A{{"key": "a", "title": "First"}}}, "1 new", "post it again with that name")
	a.OK("plan", A{"plan": []A{{"key": "a", "title": "First"}}}, "1 unchanged")
	a.OK("plan", A{"plan": []A{{"key": "a", "title": "Second"}}}, "1 new")
	a.Refused("plan", A{"name": "x", "needs": []A{{"title": "Third"}}}, "Did you mean `plan`?")
}

func TestEachPartOfALargePlansResultFits(t *testing.T) {
	a := newProject(t).seat("api")
	var plan strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&plan, "- {key: a-rather-long-key-%d, title: Need %[1]d}\n", i)
	}
	a.OK("plan", A{"plan": "name: big\nneeds:\n" + plan.String(), "dry_run": true}, "1000 new", "…\n1000 ready", "Longest chain", "without dry_run")
}

func TestADoneThatIsHeldOrRefusedClaimsNothing(t *testing.T) {
	a := newProject(t).start("--seat", "api")
	a.OK("join", nil, "With autonomy run ", "with interject ", "with review ", "with no autonomy set, ")
	a.OK("plan", A{"plan": "[First, Second]"})
	a.OK("claim", nil)
	a.Refused("done", A{"shipped": "it", "wait": 45}, "where")
	begins(t, a.OK("done", A{"shipped": "it", "where": "here", "wait": 45}), "NOT POSTED")
	a.OK("ledger", A{"state": "ready"}, "Second")
	lacks(t, a.OK("done", A{"shipped": "it", "where": "here", "wait": 45, "claim": false, "reviewed": true}, " done #"), "Second")
}

func TestClaimAndLedgerTakeFiltersAndNeedsAreGroomedInBulk(t *testing.T) {
	a := newProject(t).seat("lead", "--chair")
	a.OK("plan", A{"plan": "name: p\nneeds: [{key: a, title: Alpha, priority: 0}, {key: b, title: Beta, tags: [old]}, {key: c, title: Gamma, tags: [old]}]"})
	a.OK("need", A{"edit": "p/b,p/c", "add_tags": "db,api", "remove_tags": "old"}, "edited 2 needs")
	a.Refused("need", A{"edit": "p/a,p/none", "priority": 4}, "p/none")
	lacks(t, a.OK("ledger", A{"priority": 0, "since": "1h"}, "Alpha"), "Beta")
	lacks(t, a.OK("ledger", A{"tag": []string{"db", "api"}}, "Beta", "Gamma"), "Alpha")
	a.OK("ledger", A{"tag": "old"}, "No need matches")

	a.OK("need", A{"edit": "p/b", "defer": "someday"}, "deferred")
	a.OK("claim", A{"tag": "db"}, "Gamma")
	a.OK("need", A{"edit": "p/b", "defer": "now", "parent": "p/a"}, "ready", "under #")
	lacks(t, a.OK("need", A{"edit": "p/b", "parent": "none"}), "under #")
	a.OK("rule", A{"ruling": "invalidated", "need": "p/a,p/b", "text": "Not needed"}, "on 2 needs")
	a.OK("rule", A{"ruling": "reopen", "need": "p/a"}, "is now ready")
}

func TestWhereDoneMeansLandedASeatWithoutGitNamesItsCommit(t *testing.T) {
	p := newProject(t)
	p.worktree("api")
	p.person("", "need", "First")
	p.person("", "config", "land", "main")
	info, err := p.open().Info(t.Context())
	must(t, err)
	a := project{t, p.home, t.TempDir()}.seat("api", "--room", info.Name)
	a.OK("claim", nil, "First")
	a.Refused("done", A{"shipped": "it", "where": "elsewhere"}, "commit")
	p.commit("the work")
	a.OK("done", A{"shipped": "it", "where": "elsewhere", "commit": p.git("rev-parse", "HEAD")})
	a.OK("ledger", A{"state": "landing"}, "First")
}

func TestTheBoardsToolsTakeANeedsKeyAndItem(t *testing.T) {
	a := newProject(t).seat("api", "--tools", "all")
	a.OK("plan", A{"plan": "name: p\nneeds: [{key: a, title: Alpha}, {key: b, title: Beta, item: SHOP-1}, {key: c, title: Gamma, item: 1}]"})
	for name, title := range map[string]string{"p/a": "Alpha", "SHOP-1": "Beta", "item:1": "Gamma"} {
		a.OK("board_add_note", A{"taskId": name, "content": "On " + title})
		a.OK("board_add_artifact", A{"taskId": name, "artifacts": []A{{"type": "file", "url": title + ".go", "label": "Code"}}})
		a.OK("board_bump", A{"taskId": name})
		a.OK("board_update_task", A{"id": name, "status": "in_progress"})
		a.OK("board_submit_for_review", A{"taskId": name, "summary": "Made " + title})
		a.OK("board_list_tasks", A{"id": name}, "in_review", "score 1", "On "+title, title+".go", "Made "+title)
	}
}
