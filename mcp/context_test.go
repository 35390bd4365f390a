package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
)

func TestBusySeatCannotMissARedirect(t *testing.T) {
	testbin.Slow(t)
	for _, whom := range []string{"api", "--all"} {
		t.Run(whom, func(t *testing.T) {
			p := newProject(t)
			a := p.seat("api")
			a.OK("need", A{"title": "Print the counts"})
			a.OK("claim", nil)
			p.run("pause", whom, "Wrong format", "--as", "owner")
			p.run("rule", "redirect", whom, "Print JSON.", "--as", "owner")

			begins(t, a.OK("status", A{"doing": "printing text"}, "\nRULING #", "\n> Print JSON.\n"), "#")
			must(t, a.Close())
			a = p.seat("api")
			a.OK("ledger", nil, "RULING")
			if hook := p.run("hook", "claude-code", "tool"); !strings.Contains(hook, "Print JSON.") {
				t.Errorf("the hook said %q", hook)
			}
			lacks(t, a.OK("read_since", nil, "> Print JSON."), "RULING")
			lacks(t, a.OK("status", A{"doing": "printing JSON"}), "RULING")
			lacks(t, p.seat("late").OK("join", nil), "RULING")
			p.run("verify")
		})
	}
}

func TestRestoredContextAndHandoverKeepWhatOthersSaid(t *testing.T) {
	p := newProject(t)
	a, web, chair := p.seat("api"), p.seat("web"), p.seat("lead", "--chair")
	need := mcptest.Seq(chair.OK("need", A{"title": "Print the counts"}))
	chair.OK("post", A{"re": need, "text": "Mind the locale."})
	a.OK("claim", nil, "> Mind the locale.")
	a.OK("pause", A{"direction": "Wrong format"})
	chair.OK("rule", A{"ruling": "redirect", "seat": "api", "text": "Print JSON."})
	for i := range 8 {
		chair.OK("post", A{"re": need, "text": fmt.Sprint("remark ", i)})
		a.OK("status", A{"doing": fmt.Sprint("step ", i)})
	}
	blocker := mcptest.Seq(a.OK("status", A{"doing": "no schema", "note": "blocker"}))
	chair.OK("read_since", nil, "post(re="+blocker[1:])
	chair.OK("post", A{"re": blocker, "text": "It is in docs."})
	chair.OK("post", A{"re": need, "text": "idle thought", "kind": "scratch"})
	a.OK("read_since", nil)

	lacks(t, a.OK("join", nil, need+" blocked with api", "> Print JSON.", "> It is in docs."), "RULING", "remark 0", "idle thought")
	lacks(t, chair.OK("ledger", nil), "not connected")
	must(t, a.Close())
	chair.OK("ledger", nil, "not connected, holds "+need)
	chair.OK("rule", A{"ruling": "assign", "need": need, "seat": "web"})
	web.OK("claim", nil, "> Print JSON.", "> no schema", "> It is in docs.")
}

func TestClaimAndJoinNameUnmergedWork(t *testing.T) {
	p := newProject(t)
	apiTree, webTree := p.worktree("api"), p.worktree("web")
	api, web := apiTree.seat("api"), webTree.seat("web")
	finish := func(file string) (need, at string) {
		need = mcptest.Seq(web.OK("need", A{"title": file, "files": file}))
		web.OK("claim", A{"need": need})
		at = "web@" + webTree.commit(file)
		web.OK("done", A{"shipped": file, "where": "w"})
		return need, at
	}
	near, at := finish("src/tally.py")
	first, _ := finish("src/first.py")
	far, _ := finish("README.md")
	api.OK("ledger", A{"state": "done"}, near+" done by web, on "+at)

	api.OK("need", A{"title": "Tidy", "files": "src", "after": first})
	for _, tool := range []string{"claim", "join"} {
		got := api.OK(tool, nil, near+" also touched src/tally.py, and your HEAD lacks it ("+at+")", "WARNING: your HEAD lacks "+first)
		lacks(t, got, far+" also", first+" also")
	}
	apiTree.git("merge", "-q", "--no-edit", "web")
	lacks(t, api.OK("join", nil), "HEAD lacks")
}

func TestEmptyClaimSaysWhyEachReadyNeedWasPassedOver(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	a, web := p.start(), p.seat("web")
	a.OK("join", A{"handle": "api"})
	held := mcptest.Seq(web.OK("need", A{"title": "Held", "files": "src"}))
	web.OK("claim", nil)
	files := mcptest.Seq(web.OK("need", A{"title": "a", "files": "src/a.go"}))
	to := mcptest.Seq(web.OK("need", A{"title": "b", "to": "web"}))
	role := mcptest.Seq(web.OK("need", A{"title": "c", "for": "backend"}))
	for _, wait := range []int{0, 1} {
		a.OK("claim", A{"wait": wait}, files+" shares files with "+held+" of web", to+" is addressed to web", role+" is for the role backend", "join(roles)")
	}
	lacks(t, p.seat("docs").OK("claim", nil, role+" is for the role backend"), "join(roles)")
	a.OK("join", A{"roles": "backend"})
	a.OK("claim", nil, "claimed "+role)
	a.OK("release", A{"why": "later"})
	a.OK("claim", nil, role+" was just released by you")
}

func TestDraftOfAClaimNamesItsNeedAndOutlastsAPause(t *testing.T) {
	p := newProject(t)
	a := p.start("--seat", "api", "--autonomy", "review")
	need := mcptest.Seq(p.seat("web").OK("need", A{"title": "t"}))
	a.OK("claim", nil, "need="+need[1:]+" and reviewed=true")

	p.run("pause", "api", "Wait", "--as", "owner")
	_, err := p.owner().Approve(t.Context(), room.ApproveRequest{Handle: "api"})
	if err == nil || !strings.Contains(err.Error(), "api is paused") {
		t.Fatal(err)
	}
	p.run("rule", "back_to_work", "api", "--as", "owner")
	a.OK("read_since", nil)
	posted := mcptest.Seq(p.run("approve", "api", "--as", "owner"))
	a.OK("read_since", nil, "It is posted as "+posted+":")
}

func TestBareJoinOffersOnlyAWayBackThatWorks(t *testing.T) {
	p := newProject(t)
	code, _, _ := strings.Cut(p.run("invite", "api", "--as", "owner"), "\n")
	a := p.start()
	a.OK("join", A{"code": code})
	must(t, a.Close())
	lacks(t, p.start().OK("join", nil, "`dispatch invite api`"), "join(handle=api)")
}
