package room_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "dispatchroom/room"
	"dispatchroom/room/rules"
)

func under(parent Ref) func(*NeedRequest)      { return func(r *NeedRequest) { r.Parent = &parent } }
func tagged(tags ...string) func(*NeedRequest) { return func(r *NeedRequest) { r.Tags = &tags } }
func item(id string) func(*NeedRequest)        { return func(r *NeedRequest) { r.Item = &id } }
func asEpic(r *NeedRequest)                    { r.Epic = new(true) }

func (d *desk) titles(req LedgerRequest) string {
	d.t.Helper()
	l := must(d.Ledger(d.t.Context(), req))(d.t)
	var all []string
	for i, n := range l.Needs {
		if all = append(all, n.Title); req.Tree {
			all[i] = strings.Repeat(">", l.Depths[i]) + n.Title
		}
	}
	return strings.Join(all, " ")
}

func TestANeedIsNamedByItsItem(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, first := t.Context(), d.need("first", item("bd-7"))
		second := d.need("second", item("3"), after("BD-7"))
		equal(t, "a bare number", N(d.get("3").N), first)
		equal(t, "a numeric item", N(d.get("item:3").N), second)
		equal(t, "a post's need", N(must(d.owner.Post(ctx, PostRequest{Re: "#bd-7", Text: "hello"}))(t).Need.N), first)
		d.need("third", item("bd-7"))
		refused(d.owner.Claim(ctx, ClaimRequest{Need: "bd-7"}))(t, rules.Invalid, `#3 (open) "first", #6 (open) "third"`)
		refused(d.owner.Claim(ctx, ClaimRequest{Need: "bd-8"}))(t, rules.NotFound, "bd-8")
	})
}

func TestAnEditOrRulingOfSeveralIsAllOrNone(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.seat("api")
		a, b, c := d.need("a", tagged("Old", "x")), d.need("b", tagged("y")), d.need("c")
		req := NeedRequest{Edit: a, Also: []Ref{b, a}, AddTags: []string{"new", "X"}, RemoveTags: []string{"old"}, AddAfter: []Ref{c}}
		r := must(d.owner.Need(ctx, req))(t)
		equal(t, "the needs", fmt.Sprint(r.Needs[0].Tags, r.Needs[1].Tags, r.Needs[1].Waits, len(r.Needs)), fmt.Sprint("[x new] [y new X] [", c, "] 2"))
		posts := d.posts()
		equal(t, "a retry", must(d.owner.Need(ctx, req))(t).Repeat, true)
		refused(d.owner.Need(ctx, NeedRequest{Edit: a, Also: []Ref{c}, AddAfter: []Ref{b}}))(t, rules.Conflict, "cycle")
		equal(t, "the posts", d.posts(), posts)

		d.claim(api, c)
		d.done(api, c)
		must(d.owner.Need(ctx, NeedRequest{Edit: c, AddTags: []string{"shipped"}, Item: new("T-1")}))(t)
		refused(d.owner.Need(ctx, NeedRequest{Edit: c, Title: new("rewritten")}))(t, rules.Conflict, "final")
		refused(d.owner.Rule(ctx, RuleRequest{Ruling: rules.Invalidated, Need: a, Also: []Ref{c}}))(t, rules.Conflict, "final")
		equal(t, "the live needs", d.titles(LedgerRequest{}), "a b")
		d.rule(d.owner, RuleRequest{Ruling: rules.Invalidated, Need: a, Also: []Ref{b}})
		equal(t, "the live needs", d.titles(LedgerRequest{}), "")
	})
}

func TestAChildReleasesAHeldParentAndClosesWithIt(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	api, web, parent := d.seat("api"), d.seat("web"), d.need("parent", withReview)
	d.claim(api, parent)
	refused(web.Need(ctx, NeedRequest{Title: new("child"), Parent: &parent}))(t, rules.Forbidden, "held by api")
	r := must(api.Need(ctx, NeedRequest{Title: new("child"), Parent: &parent}))(t)
	equal(t, "what was released", fmt.Sprint(r.Released, d.get(parent).Prior.Seat), "["+string(parent)+"]api")
	refused(api.Claim(ctx, ClaimRequest{Need: parent}))(t, rules.Conflict, "live children")
	refused(d.owner.Rule(ctx, RuleRequest{Ruling: rules.Complete, Need: parent}))(t, rules.Conflict, "live children")
	refused(d.owner.Rule(ctx, RuleRequest{Ruling: rules.Invalidated, Need: parent}))(t, rules.Conflict, "children=true")
	d.rule(d.owner, RuleRequest{Ruling: rules.Invalidated, Need: parent, Also: []Ref{N(r.Need.N)}, Children: true})
	equal(t, "what is closed", d.titles(LedgerRequest{State: "closed"}), "child parent")
	d.rule(d.owner, RuleRequest{Ruling: rules.Reopen, Need: parent, Children: true})
	equal(t, "the order", d.drain(web), "child parent")
	for _, req := range []NeedRequest{{Title: new("late"), Parent: &parent}, {Edit: parent, Defer: new("1d")}, {Edit: parent, AddAfter: []Ref{d.need("other")}}} {
		refused(d.owner.Need(ctx, req))(t, rules.Conflict, "in review")
	}
}

func TestADisputeCarriesItsNeedAndHoldsWhatHasNotStarted(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	api, epic := d.seat("api"), d.need("epic", asEpic)
	work := d.need("work", under(epic), tagged("db"), files("src"), func(r *NeedRequest) { r.Text = new("Use cents.") })
	started, waiting := d.need("started", after(work)), d.need("waiting", after(work))
	d.claim(api, work)
	equal(t, "what closed", len(d.done(api, work).Completed), 1)
	d.claim(api, started)
	dispute := d.rule(d.owner, RuleRequest{Ruling: rules.Dispute, Need: work, Text: "It uses floats."}).Need
	equal(t, "what it carries", fmt.Sprint(dispute.Tags, dispute.Files, N(dispute.Parent)), "[db] [src]"+string(epic))
	equal(t, "its text", must(d.Thread(ctx, ThreadRequest{Need: N(dispute.N)}))(t).Work.Text, "It uses floats.\n\nWhat #"+string(work)+" asked for:\nUse cents.")
	equal(t, "the others", fmt.Sprint(d.get(epic).Stage(), d.get(started).Waits, d.get(waiting).Waits), fmt.Sprint("waiting[] [", dispute.N, "]"))

	d.claim(api, N(dispute.N))
	equal(t, "the credit", d.rule(d.owner, RuleRequest{Ruling: rules.Complete, Need: N(dispute.N)}).Need.Holder, "api")
	must(d.owner.Redact(ctx, work))(t)
	equal(t, "its text once redacted", must(d.Thread(ctx, ThreadRequest{Need: N(dispute.N)}))(t).Work.Text, "It uses floats.")
	must(d.Verify(ctx))(t)
}

func TestDeferredNeedsAndParentsDoNotAge(t *testing.T) {
	d := newDesk(t)
	later := d.need("later", asEpic, func(r *NeedRequest) { r.Defer = new("20d") })
	d.need("inside", under(later))
	d.need("leaf", under(d.need("parent")))
	for _, want := range []string{"leaf", "leaf", "inside leaf"} {
		d.pass(11 * day)
		equal(t, "what is aging", d.titles(LedgerRequest{State: "aging"}), want)
	}
}

func TestFiltersCombineAndTheTallyFollows(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		ctx, api := t.Context(), d.seat("api")
		top := d.need("top", asEpic)
		mid := d.need("mid", asEpic, under(top))
		d.need("loose", tagged("a", "b"), priority(0))
		deep, old := d.need("deep", under(mid), tagged("A", "b"), priority(3)), d.need("old", under(top), tagged("a"))
		d.claim(api, old)
		d.done(api, old)
		d.pass(2 * time.Hour)
		d.say(api, PostRequest{Re: deep, Text: "news"})
		for want, req := range map[string]LedgerRequest{
			"loose deep":                 {Tags: &[]string{"a", "B"}},
			"deep mid old":               {Parent: top, State: "all"},
			"deep":                       {Since: "1h", State: "all"},
			"loose":                      {Priority: new(0), Tag: "a"},
			"old deep loose mid top":     {Sort: "created", State: "all"},
			"top >mid >>deep >old loose": {Tree: true},
			"top >mid >>deep":            {Tree: true, Query: "news"},
			"mid >deep":                  {Tree: true, Parent: mid},
			">>deep >old":                {Tree: true, Page: 2, PageSize: 2},
		} {
			equal(t, fmt.Sprintf("%+v", req), d.titles(req), want)
		}
		tally := must(d.Ledger(ctx, LedgerRequest{Tag: "a"}))(t).Tally
		equal(t, "the tally", fmt.Sprint(tally.Open, tally.Ready, tally.Done), "2 2 1")
		equal(t, "a query's", must(d.Ledger(ctx, LedgerRequest{Query: "news"}))(t).Tally.Total(), 1)
		equal(t, "the log", len(must(d.Log(ctx, LogRequest{Since: "90m"}))(t)), 1)
		equal(t, "a claim by a tag that none has", must(api.Claim(ctx, ClaimRequest{Tags: []string{"c"}}))(t).Post, nil)
		equal(t, "a claim by parent", must(api.Claim(ctx, ClaimRequest{Parent: top}))(t).Need.Title, "deep")
		equal(t, "one by tag", must(api.Claim(ctx, ClaimRequest{Tags: []string{"B"}}))(t).Need.Title, "loose")
	})
}

func TestANeedThatMayBeASlipIsPostedWithACaution(t *testing.T) {
	d := newDesk(t)
	d.seat("api", "backend")
	d.need("Add a  limiter")
	caution := func(title, role string) string {
		return must(d.owner.Need(t.Context(), NeedRequest{Title: &title, For: &role}))(t).Caution
	}
	equal(t, "the caution", caution("add a limiter", "bakend"), "#4 has the same title, and is ready. No seat has the role bakend yet.")
	equal(t, "the caution", caution("Another", "backend"), "")
}
