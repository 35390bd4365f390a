package room

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/plan"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A PlanRequest posts a tree of needs, all or none. Posting a plan again adds its new keys,
// and gives its open needs those fields that have changed in the plan since it was last posted.
type PlanRequest struct {
	Plan     string `json:"plan"`          // YAML or JSON, as docs/plans.md describes it
	Name     string `json:"name,omitzero"` // for a plan that has none of its own
	DryRun   bool   `json:"dryRun,omitzero"`
	Reviewed bool   `json:"reviewed,omitzero"`

	// Spelled has, by key, what a client on another machine has made of a need's files and deferral.
	Spelled map[string]plan.Spelling `json:"spelled,omitempty"`
}

// A PlanResult says what posting a plan did or, for a dry run, would do.
type PlanResult struct {
	Notices
	Name     string      `json:"name"`
	DryRun   bool        `json:"dryRun,omitzero"`
	Needs    []Planned   `json:"needs"`            // in the order of the plan
	Absent   []Planned   `json:"absent,omitempty"` // live needs whose keys the plan no longer has; they stay as they are
	Cautions []string    `json:"cautions,omitempty"`
	Shape    *plan.Shape `json:"shape,omitzero"` // a dry run's
	Tally    Tally       `json:"tally"`
}

// Planned is one need of a plan.
type Planned struct {
	Key     string      `json:"key"`
	N       int64       `json:"n,omitzero"` // none for a new need in a dry run
	Title   string      `json:"title"`
	Stage   rules.Stage `json:"stage"`
	Outcome string      `json:"outcome"`
	Fields  []string    `json:"fields,omitempty"` // that have changed in the plan
}

// The values of [Planned.Outcome].
const (
	PlannedNew       = "new"
	PlannedChanged   = "changed"
	PlannedUnchanged = "unchanged"
	PlannedKept      = "kept" // it has changed in the plan, and is left as it is since it is not open
)

var errDryRun = errors.New("a dry run keeps nothing")

// Plan posts a plan.
func (c *Caller) Plan(ctx context.Context, req PlanRequest) (*PlanResult, error) {
	p, err := plan.Parse(req.Plan, req.Name)
	if err != nil {
		return nil, err
	}
	requests := map[*plan.Item]NeedRequest{}
	for _, it := range p.Items {
		if spelled, ok := req.Spelled[it.Key]; ok {
			it.Files, it.Defer = spelled.Files, spelled.Defer
		}
		requests[it], err = c.cleanNeed(NeedRequest{
			Title: &it.Title, Text: &it.Text, Detail: &it.Detail, For: &it.For, To: &it.To, Priority: &it.Priority,
			Files: &it.Files, Tags: &it.Tags, Item: &it.Item, Review: &it.Review, Epic: &it.Epic, Defer: &it.Defer,
		})
		if err != nil {
			return nil, plan.At(it.Line, err)
		}
		it.Files = *requests[it].Files
	}
	res := &PlanResult{}
	post := func(c *Caller, write func(context.Context, func(*engine.Tx, *Seat) error) error) error {
		return write(ctx, func(t *engine.Tx, me *Seat) error {
			*res = PlanResult{Name: p.Name, DryRun: req.DryRun}
			return (&planning{PlanResult: res, caller: c, t: t, plan: p, requests: requests}).run(me, req.Reviewed || req.DryRun)
		})
	}
	if !req.DryRun {
		return result(res, post(c, c.session().Write))
	}
	if err = post(c, c.session().Amend); errors.Is(err, ErrNoRoom) {
		err = inEmptyRoom(func(owner *Caller) error { return post(owner, owner.session().Write) })
		res.Room = c.Room().Name()
	}
	if !errors.Is(err, errDryRun) {
		return nil, err
	}
	res.Shape = p.Shape()
	return res, nil
}

// inEmptyRoom calls fn with the owner of a room that lasts only as long.
func inEmptyRoom(fn func(owner *Caller) error) error {
	home, err := os.MkdirTemp("", "dispatch-")
	if err != nil {
		return engine.Explain(err)
	}
	defer func() { _ = os.RemoveAll(home) }() // it holds nothing of the user's
	r, err := Open(Options{Home: home, Room: "empty"})
	if err != nil {
		return err
	}
	return errors.Join(fn(r.As(Owner, record.ViaCLI)), r.Close())
}

// planning is the transaction that posts a plan.
type planning struct {
	*PlanResult
	caller   *Caller
	t        *engine.Tx
	plan     *plan.Plan
	requests map[*plan.Item]NeedRequest

	numbers map[string]int64                   // by key
	posted  map[int64]map[string]*record.Entry // by need and field, the last entry of the plan's that set it
}

func (pl *planning) run(me *Seat, reviewed bool) error {
	t, began := pl.t, pl.t.Seq
	pl.recall()
	outcomes := map[*plan.Item]Planned{}
	_, err := submit.PostAll(t, pl.caller.session(), me, submit.Batch{Reviewed: reviewed, Post: func(add func(*record.Entry) error) (err error) {
		defer t.SignBehind()()
		for _, it := range pl.plan.Items {
			if outcomes[it], err = pl.item(it, add); err != nil {
				return pl.inKeys(err, began)
			}
		}
		if t.Seq == began {
			return nil
		}
		return add(pl.caller.session().Entry(record.Post{Verb: record.Plan, Args: record.Args{Plan: pl.Name}}, record.Words{}))
	}})
	if err != nil {
		return err
	}
	for _, it := range slices.SortedStableFunc(slices.Values(pl.plan.Items), func(a, b *plan.Item) int { return cmp.Compare(a.Line, b.Line) }) {
		pl.report(outcomes[it])
	}
	for key, number := range pl.numbers {
		if n := t.Need(number); n.Live() {
			pl.Absent = append(pl.Absent, Planned{Key: key, N: n.N, Title: n.Title, Stage: n.Stage(), Outcome: PlannedUnchanged})
		}
	}
	slices.SortFunc(pl.Absent, func(a, b Planned) int { return cmp.Compare(a.N, b.N) })
	pl.Notices, pl.Tally = pl.caller.receipt(t, &submit.Outcome{}).Notices, t.Head.Tally
	if pl.DryRun {
		return errDryRun
	}
	return nil
}

// report adds a need to the result, and takes its key out of those that are left.
func (pl *planning) report(p Planned) {
	const maxCautions = 10
	n := pl.t.Need(p.N)
	delete(pl.numbers, p.Key)
	p.Title, p.Stage = n.Title, n.Stage()
	if p.Outcome == PlannedNew && len(pl.Cautions) < maxCautions {
		post := &record.Post{Verb: record.Need, To: n.To, For: n.For}
		said := strings.TrimSpace(caution(pl.t, post, n) + needCaution(pl.t, post, n))
		if said != "" && !slices.ContainsFunc(pl.Cautions, func(earlier string) bool { return strings.HasSuffix(earlier, said) }) {
			pl.Cautions = append(pl.Cautions, p.Key+": "+said)
		}
	}
	if p.Outcome == PlannedNew && pl.DryRun {
		p.N = 0
	}
	pl.Needs = append(pl.Needs, p)
}

// planFields has each field that a plan sets, and where an entry has it.
var planFields = []struct {
	name string
	of   func(*record.Entry) any
}{
	{"title", func(e *record.Entry) any { return &e.Words.Title }},
	{"text", func(e *record.Entry) any { return &e.Words.Text }},
	{"detail", func(e *record.Entry) any { return &e.Words.Detail }},
	{"tags", func(e *record.Entry) any { return &e.Words.Tags }},
	{"to", func(e *record.Entry) any { return &e.Post.To }},
	{"for", func(e *record.Entry) any { return &e.Post.For }},
	{"priority", func(e *record.Entry) any { return &e.Post.Args.Priority }},
	{"after", func(e *record.Entry) any { return &e.Post.Args.After }},
	{"files", func(e *record.Entry) any { return &e.Post.Args.Files }},
	{"item", func(e *record.Entry) any { return &e.Post.Args.Item }},
	{"review", func(e *record.Entry) any { return &e.Post.Args.Review }},
	{"parent", func(e *record.Entry) any { return &e.Post.Args.Under }},
	{"epic", func(e *record.Entry) any { return &e.Post.Args.Epic }},
	{"defer", func(e *record.Entry) any { return &e.Post.Args.Defer }},
}

// recall finds the plan's needs, and what the plan last said of them.
func (pl *planning) recall() {
	pl.numbers, pl.posted = map[string]int64{}, map[int64]map[string]*record.Entry{}
	needs := pl.t.Planned(pl.Name)
	for _, n := range pl.t.Needs(needs) {
		pl.numbers[strings.TrimPrefix(n.Key, pl.Name+"/")], pl.posted[n.N] = n.N, map[string]*record.Entry{}
	}
	for _, row := range pl.t.Threads(needs, record.Claim, record.Status, record.Done, record.Say) {
		if row.Thread != row.Need || row.Verb != record.Need && row.Verb != record.Edit {
			continue
		}
		e := pl.t.Decode(row.Signed)
		for _, field := range planFields {
			if e.Post.Args.Plan != "" && (row.Verb == record.Need || slices.Contains(e.Post.Args.Set, field.name)) {
				pl.posted[row.Need][field.name] = e
			}
		}
	}
}

// item posts one need, or what has changed of it.
func (pl *planning) item(it *plan.Item, add func(*record.Entry) error) (p Planned, err error) {
	p, req := Planned{Key: it.Key, N: pl.numbers[it.Key], Outcome: PlannedNew}, pl.requests[it]
	req.After, req.Parent = &[]Ref{}, new(Ref)
	for _, link := range it.After {
		before, err := pl.resolve(link)
		if err != nil {
			return p, err
		}
		*req.After = append(*req.After, before)
	}
	if it.Parent != nil {
		if *req.Parent, err = pl.resolve(*it.Parent); err != nil {
			return p, err
		}
	}
	if p.N != 0 {
		req.Edit = N(p.N)
	}
	e, err := pl.caller.needEntry(pl.t, req.Edit, req)
	if err != nil {
		return p, plan.At(it.Line, err)
	}
	e.Post.Args.Plan = pl.Name + "/" + it.Key
	slices.Sort(e.Post.Args.After)
	if p.N == 0 {
		p.N = pl.t.Seq + 1
		pl.numbers[it.Key] = p.N
		return p, plan.At(it.Line, add(e))
	}
	switch p.Fields = pl.keepChanges(e, p.N); {
	case len(p.Fields) == 0:
		p.Outcome = PlannedUnchanged
	case pl.t.Need(p.N).State != rules.Open:
		p.Outcome = PlannedKept
	default:
		p.Outcome, err = PlannedChanged, add(e)
	}
	return p, plan.At(it.Line, err)
}

// keepChanges leaves in an edit only the fields that the plan last gave another value, and returns them. Words that were redacted stay so.
func (pl *planning) keepChanges(e *record.Entry, need int64) []string {
	e.Post.Args.Set = nil
	for i, field := range planFields {
		last := pl.posted[need][field.name]
		was, now := reflect.ValueOf(field.of(last)).Elem(), reflect.ValueOf(field.of(e)).Elem()
		const worded = 4 // the first so many
		same := reflect.DeepEqual(was.Interface(), now.Interface()) || now.Kind() == reflect.Slice && was.Len()+now.Len() == 0
		if same || last.Redacted && i < worded {
			now.SetZero()
		} else {
			e.Post.Args.Set = append(e.Post.Args.Set, field.name)
		}
	}
	return e.Post.Args.Set
}

func (pl *planning) resolve(link plan.Link) (Ref, error) {
	key := rules.Name(link.Name)
	if link.Item != nil {
		key = link.Item.Key
	}
	if number := pl.numbers[key]; number != 0 {
		return N(number), nil
	}
	number, err := resolveNeed(pl.t, Ref(link.Name))
	if CodeOf(err) == rules.NotFound {
		return "", plan.Fault(link.Line, "%.70q is no key of this plan, and no need of the room.", link.Name).Then("Check its spelling.")
	}
	return N(number), plan.At(link.Line, err)
}

var needNumber = regexp.MustCompile(`#\d+`)

// inKeys has a refusal name by their keys the needs that were posted after an entry, and so will not be.
func (pl *planning) inKeys(err error, began int64) error {
	refusal, ok := errors.AsType[*Error](err)
	if !ok || errors.Is(err, rules.ErrHeld) {
		return err
	}
	keys := map[string]string{}
	for key, number := range pl.numbers {
		if number > began {
			keys[fmt.Sprint("#", number)] = key
		}
	}
	refusal.Cause = needNumber.ReplaceAllStringFunc(refusal.Cause, func(number string) string { return cmp.Or(keys[number], number) })
	return refusal
}
