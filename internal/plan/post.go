package plan

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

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
	New       = "new"
	Changed   = "changed"
	Unchanged = "unchanged"
	Kept      = "kept" // it has changed in the plan, and is left as it is since it is not open
)

// A Posting is the transaction that posts a plan.
type Posting struct {
	Caller           *session.Caller
	Reviewed, DryRun bool
	// Entry makes the entry that posts an item or, if edit is not 0, sets every field of that need.
	Entry func(it *Item, edit, parent int64, after []int64) (*record.Entry, error)
	// Caution says why a new need may not reach a seat, or "".
	Caution func(*record.Post, *rules.Need) string

	// The result.
	Needs    []Planned // in the order of the plan
	Absent   []Planned // live needs whose keys the plan no longer has
	Cautions []string

	t       *engine.Tx
	plan    *Plan
	numbers map[string]int64                   // by key
	posted  map[int64]map[string]*record.Entry // by need and field, the last entry of the plan's that set it
}

// Post posts what is new or has changed in a plan, as the seat me.
func (pl *Posting) Post(t *engine.Tx, me *rules.Seat, plan *Plan) error {
	pl.t, pl.plan = t, plan
	began := t.Seq
	pl.recall()
	outcomes := map[*Item]Planned{}
	_, err := submit.PostAll(t, pl.Caller, me, submit.Batch{Reviewed: pl.Reviewed, Post: func(add func(*record.Entry) error) (err error) {
		defer t.SignBehind()()
		for _, it := range pl.plan.Items {
			if outcomes[it], err = pl.item(it, add); err != nil {
				return pl.inKeys(err, began)
			}
		}
		if t.Seq == began {
			return nil
		}
		return add(pl.Caller.Entry(record.Post{Verb: record.Plan, Args: record.Args{Plan: pl.plan.Name}}, record.Words{}))
	}})
	if err != nil {
		return err
	}
	for _, it := range slices.SortedStableFunc(slices.Values(pl.plan.Items), func(a, b *Item) int { return cmp.Compare(a.Line, b.Line) }) {
		pl.report(outcomes[it])
	}
	for key, number := range pl.numbers {
		if n := t.Need(number); n.Live() {
			pl.Absent = append(pl.Absent, Planned{Key: key, N: n.N, Title: n.Title, Stage: n.Stage(), Outcome: Unchanged})
		}
	}
	slices.SortFunc(pl.Absent, func(a, b Planned) int { return cmp.Compare(a.N, b.N) })
	return nil
}

// report adds a need to the result, and takes its key out of those that are left.
func (pl *Posting) report(p Planned) {
	const maxCautions = 10
	n := pl.t.Need(p.N)
	delete(pl.numbers, p.Key)
	p.Title, p.Stage = n.Title, n.Stage()
	if p.Outcome == New && len(pl.Cautions) < maxCautions {
		post := &record.Post{Verb: record.Need, To: n.To, For: n.For}
		said := strings.TrimSpace(pl.Caution(post, n))
		if said != "" && !slices.ContainsFunc(pl.Cautions, func(earlier string) bool { return strings.HasSuffix(earlier, said) }) {
			pl.Cautions = append(pl.Cautions, p.Key+": "+said)
		}
	}
	if p.Outcome == New && pl.DryRun {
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
func (pl *Posting) recall() {
	pl.numbers, pl.posted = map[string]int64{}, map[int64]map[string]*record.Entry{}
	needs := pl.t.Planned(pl.plan.Name)
	for _, n := range pl.t.Needs(needs) {
		pl.numbers[strings.TrimPrefix(n.Key, pl.plan.Name+"/")], pl.posted[n.N] = n.N, map[string]*record.Entry{}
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
func (pl *Posting) item(it *Item, add func(*record.Entry) error) (p Planned, err error) {
	p = Planned{Key: it.Key, N: pl.numbers[it.Key], Outcome: New}
	var parent int64
	var after []int64
	for _, link := range it.After {
		before, err := pl.resolve(link)
		if err != nil {
			return p, err
		}
		after = append(after, before)
	}
	if it.Parent != nil {
		if parent, err = pl.resolve(*it.Parent); err != nil {
			return p, err
		}
	}
	e, err := pl.Entry(it, p.N, parent, after)
	if err != nil {
		return p, At(it.Line, err)
	}
	e.Post.Args.Plan = pl.plan.Name + "/" + it.Key
	slices.Sort(e.Post.Args.After)
	if p.N == 0 {
		p.N = pl.t.Seq + 1
		pl.numbers[it.Key] = p.N
		return p, At(it.Line, add(e))
	}
	switch p.Fields = pl.keepChanges(e, p.N); {
	case len(p.Fields) == 0:
		p.Outcome = Unchanged
	case pl.t.Need(p.N).State != rules.Open:
		p.Outcome = Kept
	default:
		p.Outcome, err = Changed, add(e)
	}
	return p, At(it.Line, err)
}

// keepChanges leaves in an edit only the fields that the plan last gave another value, and returns them. Words that were redacted stay so.
func (pl *Posting) keepChanges(e *record.Entry, need int64) []string {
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

func (pl *Posting) resolve(link Link) (int64, error) {
	key := rules.Name(link.Name)
	if link.Item != nil {
		key = link.Item.Key
	}
	if number := pl.numbers[key]; number != 0 {
		return number, nil
	}
	n, err := pl.t.ResolveNeed(link.Name)
	if refusal, ok := errors.AsType[*rules.Error](err); ok && refusal.Code == rules.NotFound {
		return 0, Fault(link.Line, "%.70q is no key of this plan, and no need of the room.", link.Name).Then("Check its spelling.")
	}
	if err != nil {
		return 0, At(link.Line, err)
	}
	return n.N, nil
}

var needNumber = regexp.MustCompile(`#\d+`)

// inKeys has a refusal name by their keys the needs that were posted after an entry, and so will not be.
func (pl *Posting) inKeys(err error, began int64) error {
	refusal, ok := errors.AsType[*rules.Error](err)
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
