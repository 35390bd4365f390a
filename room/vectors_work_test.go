package room_test

import (
	"strings"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/land"
	"dispatchroom/internal/land/queue"
	"dispatchroom/internal/run/roster"
	. "dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// commit returns the name of one.
func commit(digit string) string { return strings.Repeat(digit, 40) }

func (d *desk) write(fn func(*engine.Tx) error) {
	d.t.Helper()
	must(0, d.engine().Write(d.t.Context(), fn))(d.t)
}

// inWorktree posts what a seat would from a git worktree, of which the vectors have none.
func (d *desk) inWorktree(seat string, verb record.Verb, need Ref, args record.Args, words record.Words) {
	d.t.Helper()
	post := record.Post{Kind: record.Message, Verb: verb, Re: d.get(need).ID, Args: args}
	d.write(func(t *engine.Tx) error {
		_, err := t.Append(&record.Entry{Record: record.Record{Seat: seat, Via: record.ViaCLI, Post: post}, Words: words})
		return err
	})
}

func (d *desk) everyVerbOfPlans(api, chair *Caller) {
	t, ctx := d.t, d.t.Context()
	must(chair.Plan(ctx, PlanRequest{Plan: `
name: tally
needs:
  - {key: store, title: Store expenses, defer: 1h}
  - {key: someday, title: Charts, defer: someday}
  - {key: csv, title: CSV, after: [store], needs: [{key: export, title: Export CSV}, {key: import, title: Import CSV}]}
`}))(t)
	d.rule(chair, RuleRequest{Ruling: rules.Invalidated, Need: "tally/csv", Children: true})
	d.rule(chair, RuleRequest{Ruling: rules.Reopen, Need: "tally/csv", Children: true})
	d.pass(time.Hour)
	for _, need := range []Ref{"tally/store", "tally/export", "tally/import"} {
		d.claim(api, need)
		asked := must(api.Status(ctx, StatusRequest{Doing: "starting", Note: "blocker", Text: "Is " + string(need) + " wanted?"}))(t)
		d.rule(chair, RuleRequest{Ruling: rules.Dismiss, Need: N(asked.Post.Seq), Text: "It is in the plan."})
		d.done(api, need)
	}
	must(chair.Need(ctx, NeedRequest{Edit: "tally/store", AddTags: []string{"shipped"}}))(t)
	must(d.owner.Configure(ctx, rules.SettingAutonomy, rules.AutonomyRun))(t)
}

func checked(digit string, code int) *land.Check {
	check := &land.Check{Command: "npm test", Commit: commit(digit)}
	check.Code, check.Millis, check.Output = code, 1200, "12 tests ran"
	return check
}

func (d *desk) record(o queue.Outcome) {
	d.t.Helper()
	o.Branch = "main"
	must(queue.Record(d.owner, d.t.Context(), o))(d.t)
}

// land has the lander record that it merged a need's commit.
func (d *desk) land(need Ref, check *land.Check) {
	d.t.Helper()
	n := d.get(need)
	d.record(queue.Outcome{Landed: []land.Landing{{
		Need: n.N, Commit: n.Pinned.Commit, Start: commit("1"), Branch: "main", Way: land.Merged,
		Merged: check.Commit, Before: commit("1"), Pushed: "origin/main", Check: check,
	}}})
}

func (d *desk) everyVerbOfLanding(api *Caller) {
	t, ctx := d.t, d.t.Context()
	team := must(roster.Open(ctx, d.owner, roster.Selection{}))(t)
	must(team.Enlist(ctx, "agent", false, false))(t)
	must(team.Enlist(ctx, "critic", true, false))(t)
	need := d.need("Add a rate limiter", withReview)
	run := func(seat string, work func(), end roster.Ending) {
		t.Helper()
		terms := roster.Terms{Seat: seat, Land: "main", Attempts: 5, Branch: "dispatch/limiter", Tip: commit("1")}
		claim, _, err := team.Claim(ctx, roster.Candidate{Need: d.get(need), Review: seat == "critic"}, terms)
		must(0, err)(t)
		work()
		end.Run.Host, end.Run.Millis = "claude-code", 90_000
		must(team.Record(ctx, claim, end))(t)
	}
	critic := d.As("critic", record.ViaCLI)
	finish := func(digit string) {
		t.Helper()
		run("agent", func() {
			d.inWorktree("agent", record.Done, need, record.Args{Branch: "dispatch/limiter", Commit: commit(digit)}, record.Words{Shipped: "A token bucket", Where: "api"})
		}, roster.Ending{Run: record.Run{TokensIn: new(int64(52_000)), TokensOut: new(int64(3100)), MicroUSD: new(int64(0))}})
		run("critic", func() { d.rule(critic, RuleRequest{Ruling: rules.Approve, Need: need, Text: "Good at " + digit}) }, roster.Ending{})
	}
	run("agent", func() {}, roster.Ending{Way: rules.RanFailed, Cause: "It ended without done.", Branch: "dispatch/limiter", Commit: commit("2")})
	run("agent", func() {
		d.inWorktree("agent", record.Release, need, record.Args{Commit: commit("2"), Uncommitted: 2}, record.Words{Text: "Out of time."})
	}, roster.Ending{})
	run("agent", func() {}, roster.Ending{Way: rules.RanStopped})
	finish("3")
	slow := checked("4", -1)
	slow.TimedOut = true
	d.record(queue.Outcome{
		SentBack: &land.Return{Need: d.get(need).N, Commit: commit("3"), Cause: land.CheckFailed, Attempt: true, Text: "The check failed.", Check: slow},
		Alert:    "The check fails on main too.",
	})
	finish("5")
	flaky := checked("6", 0)
	flaky.Flaky = true
	d.land(need, flaky)

	must(d.owner.Configure(ctx, rules.SettingLand, "main"))(t)
	advice := d.need("Say which library to use", withReview)
	d.claim(api, advice)
	must(api.Done(ctx, DoneRequest{Need: advice, Shipped: "The standard one", Where: "this thread", Commit: "none"}))(t)
	reviewer := d.launch(Launch{Seat: "reader", Reviewer: true})
	d.claim(reviewer, advice)
	must(reviewer.Release(ctx, ReleaseRequest{Need: advice, Why: "Not my field."}))(t)
	d.rule(d.owner, RuleRequest{Ruling: rules.Approve, Need: advice})
	must(d.owner.Configure(ctx, rules.SettingLand, "off"))(t)
}

// ofLandings has the log: 1 open, 2 and 3 the seats owner and api, 4 the setting, 5 need, 6 claim, 7 done, 8 the lander's seat, 9 land.
func (s *vectorSet) ofLandings() {
	t, d := s.t, newDesk(s.t)
	api := d.seat("api")
	must(d.owner.Configure(t.Context(), rules.SettingLand, "main"))(t)
	need := d.need("Add a rate limiter")
	d.claim(api, need)
	must(api.Done(t.Context(), DoneRequest{Need: need, Shipped: "A token bucket", Where: "api", Commit: commit("2")}))(t)
	d.land(need, checked("3", 0))

	log, receipt := linesOf(d.export()), linesOf(must(d.Prove(t.Context(), need, nil))(t))
	s.add(vector{File: "landing"}, log...)
	s.add(vector{File: "receipt-of-a-landing", Key: must(d.Verify(t.Context()))(t).Fingerprint}, receipt...)
	s.add(vector{File: "receipt-of-another-commit", Fault: audit.Tampered, Entry: 9}, changed(t, receipt, len(receipt), commit("2"), commit("4"))...)
	s.add(vector{File: "receipt-of-another-check", Fault: audit.Tampered, Entry: 9}, changed(t, receipt, len(receipt), "npm test", "npm run all")...)
	s.add(vector{File: "landing-signed-with-another-key", Fault: audit.Tampered, Entry: 9}, d.resigned(forgery{entry: 9, signer: "api"})...)

	verb := func(by string, verb record.Verb, args record.Args) func(*record.Entry) {
		return func(e *record.Entry) { e.Seat, e.Post.Verb, e.Post.Args = by, verb, args }
	}
	s.refuse(d, "landing-by-the-holder", "lands work", forgery{entry: 9, change: func(e *record.Entry) { e.Seat = "api" }})
	s.refuse(d, "landing-by-the-owner", "lands work", forgery{entry: 9, change: func(e *record.Entry) { e.Seat = Owner }})
	s.refuse(d, "landing-by-a-failed-check", "check that failed", forgery{entry: 9, change: func(e *record.Entry) { e.Post.Args.Check.Exit = 1 }})
	s.refuse(d, "landing-by-a-check-that-timed-out", "check that failed", forgery{entry: 9, change: func(e *record.Entry) { e.Post.Args.Check.TimedOut = true }})
	s.refuse(d, "landing-without-a-merged-commit", "that merged", forgery{entry: 9, change: func(e *record.Entry) { e.Post.Args.Landing.Merged = "" }})
	s.refuse(d, "approval-in-place-of-a-landing", "awaits landing", forgery{entry: 9, change: verb(Owner, record.Rule, record.Args{Ruling: rules.Approve})})
	s.refuse(d, "message-by-the-lander", "does nothing else", forgery{entry: 9, change: verb("lander", record.Ack, record.Args{})})
	s.refuse(d, "run-of-a-seat-that-is-not-managed", "reports a run", forgery{entry: 9, change: verb("api", record.Ran, record.Args{Way: rules.RanDone, Run: &record.Run{Host: "codex"}})})
	s.refuse(d, "done-with-uncommitted-paths", "uncommitted", forgery{entry: 7, change: func(e *record.Entry) { e.Post.Args.Uncommitted = 1 }})
}
