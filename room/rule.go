package room

import (
	"cmp"
	"context"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/spelling"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Pause stops a seat, with its human's words, until a chair rules.
func (c *Caller) Pause(ctx context.Context, req PauseRequest) (*Receipt, error) {
	if req.All && req.Seat != "" {
		return nil, rules.Refuse(rules.Invalid, "A pause is for one seat or for the whole room.").Then("Give one of the two.")
	}
	if req.All {
		req.Need = ""
	}
	post := record.Post{Verb: record.Pause, Args: record.Args{Handle: rules.Name(req.Seat), All: req.All}}
	return c.submit(ctx, func(t *engine.Tx, me *Seat) (submit.Call, error) {
		call, err := c.report(t, req.Need, post, record.Words{Text: req.Direction}, false)
		call.Complete = func() (bool, error) {
			if seat := t.Seat(cmp.Or(post.Args.Handle, me.Handle)); req.Need == "" && !req.All && seat != nil && len(seat.Holds) == 1 {
				call.Entry.Post.Re = t.Need(seat.Holds[0]).ID
			}
			return true, nil
		}
		return call, err
	})
}

// Rulings lists what [Caller.Rule] takes.
var Rulings = rules.Rulings

// Rule posts a chair's ruling.
func (c *Caller) Rule(ctx context.Context, req RuleRequest) (*Receipt, error) {
	ruling := spelling.Snake(req.Ruling)
	if err := rules.OneOf("ruling", cmp.Or(ruling, " "), Rulings...); err != nil {
		return nil, err
	}
	onPause := rules.EndsPause(ruling)
	switch {
	case ruling == rules.Extend && req.Seat != "":
		return nil, rules.Refuse(rules.Forbidden, "The ruling extend keeps an aging need; only a person extends a seat.").AskHuman("extend NAME")
	case req.All && (!onPause || req.Seat != "" || req.Need != ""):
		return nil, rules.Refuse(rules.Invalid, "Only the room's pause is ruled on for all.").Then("Name the need or the seat instead.")
	case req.Children && ruling != rules.Reopen && rules.RulingVerb(ruling) != record.Close:
		return nil, rules.Refuse(rules.Invalid, "The ruling %s takes in no children.", ruling).Then("Leave that out; only invalidated, redirected and reopen do.")
	case req.Next != "" && !onPause && rules.RulingVerb(ruling) != record.Close:
		return nil, rules.Refuse(rules.Invalid, "The ruling %s takes no next need.", ruling).Then("Leave out next; only redirect and redirected have one.")
	}
	req.Ruling = ruling
	compose := func(t *engine.Tx, need Ref) (submit.Call, error) { return c.ruling(t, need, req) }
	if len(req.Also) > 0 {
		return c.several(ctx, req, req.Reviewed, append([]Ref{req.Need}, req.Also...), compose)
	}
	return c.followUp(ctx, func(t *engine.Tx, _ *Seat) (submit.Call, error) { return compose(t, req.Need) })
}

func (c *Caller) ruling(t *engine.Tx, need Ref, req RuleRequest) (call submit.Call, err error) {
	post := record.Post{Verb: rules.RulingVerb(req.Ruling), Args: record.Args{Ruling: req.Ruling, All: req.All, Children: req.Children}}
	onPause := rules.EndsPause(req.Ruling)
	if onPause || req.Ruling == rules.Assign {
		post.Args.Handle = rules.Name(req.Seat)
	}
	e := c.session().Entry(post, record.Words{Text: strings.TrimSpace(req.Text)})
	call = submit.Call{Entry: e, Reviewed: req.Reviewed}
	if req.Next != "" {
		e.Post.Args.Next, err = resolveNeed(t, req.Next)
	}
	if err != nil || need == "" {
		return call, err
	}
	if req.Ruling == rules.Dismiss {
		_, e.Post.Re, err = t.ResolvePost(string(need))
		return call, err
	}
	n, err := t.ResolveNeed(string(need))
	if err != nil {
		return call, err
	}
	e.Post.Re = n.ID
	if req.Ruling == rules.Dispute {
		return call, dispute(t, e, n, rules.Name(req.Seat))
	}
	call.Complete = func() (bool, error) {
		if onPause && req.Seat == "" {
			e.Post.Args.Handle = pausedWith(t, n)
		}
		return true, nil
	}
	return call, nil
}

// pausedWith returns the seat whose pause holds a need, or "".
func pausedWith(t *engine.Tx, n *Need) string {
	if n.State != rules.Paused {
		return ""
	}
	if holder := t.Seat(n.Holder); holder.Pause == 0 && holder.Parent != "" {
		return holder.Parent
	}
	return n.Holder
}

// dispute makes a ruling into a new need with the role, priority, tags, files and parent of the disputed one.
func dispute(t *engine.Tx, e *record.Entry, of *Need, to string) error {
	if e.Words.Text == "" {
		return rules.Refuse(rules.Invalid, "text is required.").Then("Say what is wrong with the work.")
	}
	p, a := &e.Post, &e.Post.Args
	e.Words.Title = "Disputed " + rules.Number(of.N) + ": " + record.Line(e.Words.Text, record.SummaryLength)
	if p.To = to; to == "" {
		p.For = of.For
	}
	a.Set, a.Priority, a.Files, a.Item, a.Review = []string{"title", "text"}, &of.Priority, of.Files, of.Item, of.Review
	if len(of.Tags) > 0 {
		a.Set, e.Words.Tags = append(a.Set, "tags"), of.Tags
	}
	// A need that waits for a ruling takes no child.
	for parent := t.Need(of.Parent); parent != nil && a.Under == 0; parent = t.Need(parent.Parent) {
		if parent.State != rules.InReview && parent.State != rules.Paused {
			a.Under = parent.N
		}
	}
	return nil
}
