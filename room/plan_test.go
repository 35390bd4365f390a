package room_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "dispatchroom/room"
	"dispatchroom/room/rules"
)

const tally = `name: tally
needs:
  - key: csv
    title: CSV
    after: [store]
    needs:
      - {key: import, title: Import CSV, after: [export], review: true}
      - {key: export, title: Export CSV, for: backend, files: [src]}
  - key: store
    title: Store expenses 😀
    text: Amounts are integer cents.
    files: [src/store.js]
    tags: [db, core]
  - key: docs
    title: Write it up
    files: [src/README.md, src/store.js]
    priority: 3
    defer: 2d
`

func (d *desk) plan(source string) *PlanResult {
	d.t.Helper()
	return must(d.owner.Plan(d.t.Context(), PlanRequest{Plan: source}))(d.t)
}

func outcomes(r *PlanResult) string {
	var all []string
	for _, p := range r.Needs {
		all = append(all, strings.Join(append([]string{p.Key, p.Outcome, string(p.Stage)}, p.Fields...), " "))
	}
	return strings.Join(all, ", ")
}

func TestAPlanIsPostedOnceAndWorkedThroughInOrder(t *testing.T) {
	suite(t, func(t *testing.T, d *desk) {
		api := d.seat("api", "backend")
		equal(t, "the outcomes", outcomes(d.plan(tally)), "csv new waiting, import new waiting, export new waiting, store new ready, docs new deferred")
		posts := d.posts()
		d.pass(time.Hour)
		equal(t, "the second time", strings.Count(outcomes(d.plan(tally)), "unchanged"), 5)
		equal(t, "the posts", d.posts(), posts)
		equal(t, "what is unread", must(api.Notices(t.Context()))(t).Unread, 0)

		equal(t, "the order", d.drain(api), "Store expenses 😀 Export CSV Import CSV")
		r := d.rule(d.owner, RuleRequest{Ruling: rules.Approve, Need: "TALLY/import"})
		equal(t, "the epics that closed", fmt.Sprint(r.Completed), fmt.Sprint([]int64{d.get("tally/csv").N}))
		d.pass(2 * day)
		equal(t, "what was deferred", d.drain(api), "Write it up")
		must(d.Verify(t.Context()))(t)
	})
}

func TestAPlanPostedAgainAppliesOnlyWhatChangedInIt(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	d.plan(tally)
	d.claim(d.seat("api"), "tally/store")
	must(d.owner.Need(ctx, NeedRequest{Edit: "tally/export", Priority: new(0), Title: new("Export, by hand")}))(t)
	must(d.owner.Redact(ctx, "tally/import"))(t)
	revised := strings.NewReplacer("for: backend", "for: ops", "cents", "pence", "    after: [store]\n", "", "key: docs", "key: manual").Replace(tally)
	for _, want := range []string{
		"csv changed waiting after, import unchanged waiting, export changed ready for, store kept claimed text, manual new deferred",
		"csv unchanged waiting, import unchanged waiting, export unchanged ready, store kept claimed text, manual unchanged deferred",
	} {
		r := d.plan(revised)
		equal(t, "the outcomes", outcomes(r), want)
		equal(t, "what is absent", r.Absent[0].Key, "docs")
	}
	export := d.get("tally/export")
	equal(t, "the edited need", fmt.Sprint(export.Title, export.Priority, export.For), "Export, by hand0ops")
	equal(t, "the redacted title", d.get("tally/import").Title, "")
	d.rule(d.owner, RuleRequest{Ruling: rules.Release, Need: "tally/store"})
	equal(t, "once it is open", strings.Contains(outcomes(d.plan(revised)), "store changed ready text"), true)
}

func TestADryRunShowsAPlansShapeAndMakesNoRoom(t *testing.T) {
	d := newDesk(t)
	for _, exists := range []bool{false, true} {
		r := must(d.owner.Plan(t.Context(), PlanRequest{Plan: tally, DryRun: true}))(t)
		equal(t, "the shape", fmt.Sprint(*r.Shape), "{[[store docs] [export] [import]] [store export import] [{store docs src/store.js} {export docs src/README.md}]}")
		equal(t, "the cautions", fmt.Sprint(r.Cautions), "[export: No seat has the role backend yet.]")
		if !exists {
			refused(d.Info(t.Context()))(t, rules.NotFound)
			d.need("another")
		}
	}
	equal(t, "the posts", d.posts(), 3)
}

func TestAPlansFaultHasItsLineAndWritesNothing(t *testing.T) {
	d := newDesk(t)
	d.need("already there")
	bomb := "name: x\nneeds:\n- title: t\n  tags: &a0 [aaaaaaaaaaaaaaaa]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("- {title: t%d, tags: &a%d [%s]}\n", i, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	var huge strings.Builder
	for i := range 5001 {
		fmt.Fprintf(&huge, "- need %d\n", i)
	}
	edit := func(from, to string) string { return strings.Replace(tally, from, to, 1) }
	for source, want := range map[string]string{
		edit("for: backend", "after: import"):               "Line 8 of the plan: That would make a cycle: import after export after import.",
		edit("for: backend", "after: csv"):                  "Line 8 of the plan: That would make a cycle: export after csv parent of export.",
		edit("after: [store]", "after: [export]"):           "Line 8 of the plan: That would make a cycle: csv after export child of csv.",
		edit("after: [store]", "after: [shop]"):             `Line 5 of the plan: "shop" is no key`,
		edit("after: [store]", "after: #3"):                 `Line 5 of the plan: YAML takes "#3" for a comment`,
		edit("priority", "prio"):                            `Line 17 of the plan: A need has no field "prio"`,
		edit("priority: 3", "priority: 7"):                  "Line 17 of the plan: There is no priority 7",
		edit("priority: 3", "title: Twice"):                 "Line 17 of the plan: title is given twice, first on line 15",
		edit("key: docs", "key: CSV"):                       "Line 14 of the plan: The need on line 3 has the same key csv",
		edit("defer: 2d", "defer: 01/02/2027"):              "Line 14 of the plan: In \"01/02/2027\" either the day",
		edit("src/store.js]", "../store.js]"):               "Line 9 of the plan:",
		edit("Amounts", strings.Repeat("long ", 900)):       "Line 9 of the plan: text has",
		edit("    title: CSV", "\ttitle: CSV"):              "This is no YAML",
		edit("name: ", "name:\u00a0"):                       "Line 1 has a no-break space",
		edit("name: tally", ""):                             "has no name",
		tally + "---\n" + tally:                             "Line 20 of the plan: A second document",
		"name: x\nneeds: &all\n- {title: t, needs: *all}\n": "Line 3 of the plan: The alias *all stands inside",
		bomb:                                "Line 11 of the plan: Its aliases make",
		"name: x\nneeds:\n" + huge.String(): "Line 5003 of the plan: This is need 5001",
	} {
		if _, err := d.owner.Plan(t.Context(), PlanRequest{Plan: source}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	equal(t, "the posts", d.posts(), 3)
}

func TestAPlanAsPeopleAndModelsWriteItIsTheSamePlan(t *testing.T) {
	d := newDesk(t)
	d.plan(tally)
	posts := d.posts()
	for name, source := range map[string]string{
		"Windows": "\uFEFF" + strings.ReplaceAll(tally, "\n", "\r\n"),
		"fenced":  "```yaml\n" + tally + "```\n",
		"loose": "---\n# a comment\n\n" + strings.NewReplacer("title:", "Title:", "[store]", "Tally/Store", "[db, core]", "db, core", "true", "Yes",
			"priority: 3", "priority: P3", "2d", "48 hours", "[src]", "./src/").Replace(tally) + "\n\n---\n",
		"JSON": "{\n\t\"name\": \"tally\",\n\t\"needs\": [\n\t\t" + `{"key":"store","title":"Store expenses \ud83d\ude00","text":"Amounts are integer cents.","files":["src\/store.js"],"tags":["db","core"],"for":null,"priority":2.0}]}`,
	} {
		if r := d.plan(source); d.posts() != posts {
			t.Fatalf("%s: %s", name, outcomes(r))
		}
	}
}

func TestADialHoldsAWholePlan(t *testing.T) {
	d := newDesk(t)
	api, posts := d.launch(Launch{Seat: "api", Autonomy: rules.AutonomyReview}), d.posts()
	refused(api.Plan(t.Context(), PlanRequest{Plan: tally}))(t, rules.Pending, "NOT POSTED")
	equal(t, "the posts", d.posts(), posts)
	equal(t, "the needs", must(api.Plan(t.Context(), PlanRequest{Plan: tally, Reviewed: true}))(t).Tally.Open, 5)
}
