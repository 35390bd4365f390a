package room

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/spelling"
	"dispatchroom/internal/submit"
	"dispatchroom/internal/when"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Need posts a need or edits some.
func (c *Caller) Need(ctx context.Context, req NeedRequest) (*Receipt, error) {
	req, err := c.cleanNeed(req)
	if err != nil {
		return nil, err
	}
	compose := func(t *engine.Tx, edit Ref) (submit.Call, error) {
		e, err := c.needEntry(t, edit, req)
		return submit.Call{Entry: e, Reviewed: req.Reviewed}, err
	}
	if len(req.Also) > 0 {
		return c.several(ctx, req, req.Reviewed, append([]Ref{req.Edit}, req.Also...), compose)
	}
	return c.submit(ctx, func(t *engine.Tx, _ *Seat) (submit.Call, error) { return compose(t, req.Edit) })
}

// cleanNeed spells a request's files and deferral as the record does.
func (c *Caller) cleanNeed(req NeedRequest) (NeedRequest, error) {
	if req.Files != nil {
		files, err := c.paths(*req.Files)
		if err != nil {
			return req, err
		}
		req.Files = &files
	}
	if req.Defer == nil {
		return req, nil
	}
	until, err := when.Deferral(*req.Defer, c.Room().Now().Time().Local())
	req.Defer = &until
	return req, err
}

// needEntry returns the entry that posts a need, or that edits one.
func (c *Caller) needEntry(t *engine.Tx, edit Ref, req NeedRequest) (e *record.Entry, err error) {
	e, old := c.session().Entry(record.Post{Verb: record.Need}, record.Words{}), &Need{}
	if edit != "" {
		if old, err = t.ResolveNeed(string(edit)); err != nil {
			return nil, err
		}
		e.Post.Verb, e.Post.Re = record.Edit, old.ID
	}
	p, a, w := &e.Post, &e.Post.Args, &e.Words
	anyone := func(s *string) string {
		if name := rules.Name(value(s)); name != rules.All {
			return name
		}
		return ""
	}
	w.Title, w.Text, w.Detail = strings.TrimSpace(value(req.Title)), strings.TrimSpace(value(req.Text)), value(req.Detail)
	p.To, p.For = anyone(req.To), anyone(req.For)
	a.Priority, a.Files, a.Item, a.Review = req.Priority, value(req.Files), strings.TrimSpace(value(req.Item)), value(req.Review)
	a.Epic, a.Defer = value(req.Epic), value(req.Defer)
	if number, marked := strings.CutPrefix(a.Item, engine.ItemPrefix); marked {
		a.Item = number
	}
	hasTags, hasAfter := req.Tags != nil || len(req.AddTags)+len(req.RemoveTags) > 0, req.After != nil || len(req.AddAfter)+len(req.RemoveAfter) > 0
	if hasTags {
		w.Tags = req.tags(old)
	}
	if hasAfter {
		a.After, err = req.after(t, old)
	}
	if parent := Ref(strings.TrimSpace(string(value(req.Parent)))); err == nil && parent != "" && spelling.Word(string(parent)) != "none" {
		a.Under, err = resolveNeed(t, parent)
	}

	// An edit names each field that it sets. A new need names only the words that it has.
	for _, f := range [...]struct {
		name       string
		given, has bool
	}{
		{"title", req.Title != nil, true}, {"text", req.Text != nil, w.Text != ""}, {"detail", req.Detail != nil, w.Detail != ""}, {"tags", hasTags, len(w.Tags) > 0},
		{"to", req.To != nil, false}, {"for", req.For != nil, false}, {"priority", req.Priority != nil, false}, {"after", hasAfter, false},
		{"files", req.Files != nil, false}, {"item", req.Item != nil, false}, {"review", req.Review != nil, false},
		{"parent", req.Parent != nil, false}, {"epic", req.Epic != nil, false}, {"defer", req.Defer != nil, false},
	} {
		if f.given && (edit != "" || f.has) {
			a.Set = append(a.Set, f.name)
		}
	}
	return e, err
}

// tags returns a need's as the request leaves them. One that is added or removed may be spelled in any letter case.
func (req NeedRequest) tags(old *Need) []string {
	tags := spelling.List(*cmp.Or(req.Tags, &old.Tags), strings.TrimSpace)
	among := func(list []string, tag string) bool {
		return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(strings.TrimSpace(other), tag) })
	}
	if len(tags)+len(req.AddTags)+len(req.RemoveTags) > 3*rules.MaxList {
		return slices.Concat(tags, req.AddTags, req.RemoveTags) // for the rules to refuse
	}
	for _, tag := range spelling.List(req.AddTags, strings.TrimSpace) {
		if !among(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return among(req.RemoveTags, tag) })
}

// after returns a need's prerequisites as the request leaves them.
func (req NeedRequest) after(t *engine.Tx, old *Need) (after []int64, err error) {
	after = slices.Clone(old.After)
	if req.After != nil {
		after, err = resolveNeeds(t, *req.After)
	}
	added, addErr := resolveNeeds(t, req.AddAfter)
	removed, removeErr := resolveNeeds(t, req.RemoveAfter)
	for _, n := range added {
		if !slices.Contains(after, n) {
			after = append(after, n)
		}
	}
	return slices.DeleteFunc(after, func(n int64) bool { return slices.Contains(removed, n) }), cmp.Or(err, addErr, removeErr)
}

// MaxSeveral is how many needs one edit or ruling takes.
const MaxSeveral = 5000

// several makes one post for each of some needs, all or none.
func (c *Caller) several(ctx context.Context, said any, reviewed bool, refs []Ref, compose func(*engine.Tx, Ref) (submit.Call, error)) (r *Receipt, err error) {
	if len(refs) > MaxSeveral {
		return nil, rules.Refuse(rules.Invalid, "That names %d needs; the limit is %d.", len(refs), MaxSeveral).Then("Name fewer at a time.")
	}
	err = c.session().Amend(ctx, func(t *engine.Tx, me *Seat) error {
		var numbers []int64
		for _, ref := range refs {
			// The number of a question is no need's, and all else is checked where it is used.
			n, _, err := t.ResolvePost(string(ref))
			if err != nil {
				return err
			}
			if !slices.Contains(numbers, n) {
				numbers = append(numbers, n)
			}
		}
		began := t.Seq
		out, err := submit.PostAll(t, c.session(), me, submit.Batch{Said: said, Reviewed: reviewed, Post: func(add func(*record.Entry) error) error {
			for _, number := range numbers {
				call, err := compose(t, N(number))
				if err == nil && call.Complete != nil {
					_, err = call.Complete()
				}
				// A ruling on its parent may have taken it in.
				if n := t.Need(number); err == nil && (n == nil || n.Last <= began || !call.Entry.Post.Args.Children || n.Live() == (call.Entry.Post.Verb == record.Close)) {
					err = add(call.Entry)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}})
		if err == nil {
			r = c.receipt(t, out)
			r.Needs = t.Needs(numbers)
		}
		return err
	})
	return result(r, err)
}
