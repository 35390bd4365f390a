package room

import (
	"cmp"
	"context"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Need posts a need or edits one.
func (c *Caller) Need(ctx context.Context, req NeedRequest) (*Receipt, error) {
	if req.Files != nil {
		files, err := c.paths(*req.Files)
		if err != nil {
			return nil, err
		}
		req.Files = &files
	}
	return c.submit(ctx, req.Reviewed, func(t *tx, _ *Seat) (*record.Entry, error) {
		e := c.entry(record.Post{Verb: record.Need}, record.Words{})
		if req.Edit != "" {
			n, err := t.resolveNeed(req.Edit)
			if err != nil {
				return nil, err
			}
			e.Post.Verb, e.Post.Re = record.Edit, n.ID
		}
		return e, t.fillNeed(e, req)
	})
}

// fillNeed puts a request's fields into an entry that posts or edits a need.
func (t *tx) fillNeed(e *record.Entry, req NeedRequest) (err error) {
	p, a, w := &e.Post, &e.Post.Args, &e.Words
	editing := p.Verb == record.Edit
	// An edit names each field that it sets. A new need names only the words that it has.
	name := func(field string, given, has bool) {
		if given && (editing || has) {
			a.Set = append(a.Set, field)
		}
	}
	anyone := func(s *string) string {
		if name := rules.Name(value(s)); name != rules.All {
			return name
		}
		return ""
	}
	w.Title, w.Text, w.Detail = strings.TrimSpace(value(req.Title)), strings.TrimSpace(value(req.Text)), value(req.Detail)
	w.Tags = tidy(value(req.Tags), strings.TrimSpace)
	p.To, p.For = anyone(req.To), anyone(req.For)
	a.Priority, a.Files, a.Item, a.Review = req.Priority, value(req.Files), strings.TrimSpace(value(req.Item)), value(req.Review)
	a.After, err = t.resolveNeeds(value(req.After))

	name("title", req.Title != nil, true)
	name("text", req.Text != nil, w.Text != "")
	name("detail", req.Detail != nil, w.Detail != "")
	name("tags", req.Tags != nil, len(w.Tags) > 0)
	name("to", req.To != nil, false)
	name("for", req.For != nil, false)
	name("priority", req.Priority != nil, false)
	name("after", req.After != nil, false)
	name("files", req.Files != nil, false)
	name("item", req.Item != nil, false)
	name("review", req.Review != nil, false)
	return err
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// subject returns the id of the need that a request names, or of the only one that the seat holds, or "".
func (t *tx) subject(me *Seat, ref Ref) (string, error) {
	if ref == "" && len(me.Holds) != 1 {
		return "", nil
	}
	if ref == "" {
		ref = N(me.Holds[0])
	}
	n, err := t.resolveNeed(ref)
	if err != nil {
		return "", err
	}
	return n.ID, nil
}

// heldSubject is subject for a post that must be about a need. A seat that
// holds none may be retrying, or may have lost its claim, and is told which.
// One that has yet to hear of the need that it was handed does not mean that one.
func (t *tx) heldSubject(me *Seat, ref Ref) (string, error) {
	if ref == "" && len(me.Holds) == 1 && len(me.Handed) == 1 {
		if n, was := t.Need(me.Holds[0]), t.lastWork(me); was != nil && was.N != n.N && (t.box == nil || t.box.after < n.Last) {
			return "", rules.Refuse(rules.Conflict, "You were on #%d, which is no longer yours, and #%d has been handed to you since.", was.N, n.N).
				Then("Call read_since, or say which you mean with need.").OrRun("show %d", was.N)
		}
	}
	if id, err := t.subject(me, ref); id != "" || err != nil {
		return id, err
	}
	if len(me.Holds) > 1 {
		return "", rules.Refuse(rules.Invalid, "You hold %s.", rules.Numbers(me.Holds)).Then("Say which with need.")
	}
	if was := t.lastWork(me); was != nil {
		return was.ID, nil
	}
	return "", rules.Refuse(rules.Conflict, "You hold no need.").Then("Claim one first.")
}

// lastWork returns the need that the seat's last post worked on, or nil.
func (t *tx) lastWork(me *Seat) *Need {
	if last := t.entry(me.Row); last != nil {
		switch last.Post.Verb {
		case record.Claim, record.Status, record.Done, record.Release:
			return t.Need(last.About())
		}
	}
	return nil
}

// Status reports what the caller is doing.
func (c *Caller) Status(ctx context.Context, req StatusRequest) (*Receipt, error) {
	return c.submit(ctx, req.Reviewed, c.stamped(func(t *tx, me *Seat) (*record.Entry, error) {
		re, err := t.subject(me, req.Need)
		note := token(req.Note)
		if re == "" && note == "blocker" && len(me.Holds) > 1 {
			re, err = t.heldSubject(me, req.Need)
		}
		return c.entry(record.Post{Verb: record.Status, Re: re, Args: record.Args{Note: note}},
			record.Words{Doing: strings.TrimSpace(req.Doing), Text: strings.TrimSpace(req.Text)}), err
	}))
}

// Done finishes a need, or puts it into review if it was posted so.
func (c *Caller) Done(ctx context.Context, req DoneRequest) (*Receipt, error) {
	return c.followUp(ctx, req.Reviewed, c.stamped(func(t *tx, me *Seat) (*record.Entry, error) {
		re, err := t.heldSubject(me, req.Need)
		return c.entry(record.Post{Verb: record.Done, Re: re}, record.Words{Shipped: strings.TrimSpace(req.Shipped), Where: strings.TrimSpace(req.Where)}), err
	}))
}

// Release gives a need back.
func (c *Caller) Release(ctx context.Context, req ReleaseRequest) (*Receipt, error) {
	return c.followUp(ctx, req.Reviewed, c.stamped(func(t *tx, me *Seat) (*record.Entry, error) {
		re, err := t.heldSubject(me, req.Need)
		after, afterErr := t.resolveNeeds(req.After)
		return c.entry(record.Post{Verb: record.Release, Re: re, Args: record.Args{After: after}}, record.Words{Text: strings.TrimSpace(req.Why)}), cmp.Or(err, afterErr)
	}))
}

// Pause stops a seat, with its human's words, until a chair rules.
func (c *Caller) Pause(ctx context.Context, req PauseRequest) (*Receipt, error) {
	return c.submit(ctx, false, func(t *tx, me *Seat) (e *record.Entry, err error) {
		e = c.entry(record.Post{Verb: record.Pause, Args: record.Args{Handle: rules.Name(req.Seat), All: req.All}}, record.Words{Text: req.Direction})
		if req.All && req.Seat != "" {
			return nil, rules.Refuse(rules.Invalid, "A pause is for one seat or for the whole room.").Then("Give one of the two.")
		}
		if seat := t.Seat(cmp.Or(e.Post.Args.Handle, me.Handle)); seat != nil && !req.All {
			e.Post.Re, err = t.subject(seat, req.Need)
		}
		return e, err
	})
}

var postVerbs = map[string]record.Verb{"": record.Say, "ack": record.Ack, "refuse": record.Refuse, "strike": record.Strike, "bye": record.Bye}

// Post posts a message, answers or strikes one, or says bye.
func (c *Caller) Post(ctx context.Context, req PostRequest) (*Receipt, error) {
	verb := strings.TrimPrefix(token(req.Verb), "fp:")
	if err := rules.OneOf("verb", verb, "ack", "refuse", "strike", "bye"); err != nil {
		return nil, err
	}
	r, err := c.submit(ctx, req.Reviewed, func(t *tx, _ *Seat) (e *record.Entry, err error) {
		e = c.entry(record.Post{Kind: record.Kind(token(req.Kind)), Verb: postVerbs[verb], To: rules.Name(req.To), For: rules.Name(req.For), Panic: req.Panic},
			record.Words{Text: strings.TrimSpace(req.Text), Summary: strings.TrimSpace(req.Summary)})
		if e.Post.For == rules.All {
			e.Post.To, e.Post.For = cmp.Or(e.Post.To, rules.All), ""
		}
		if req.Re != "" {
			_, e.Post.Re, err = t.resolvePost(req.Re)
		}
		return e, err
	})
	if err == nil && verb == "bye" && r.Post != nil && c.parent != nil {
		c.conn.forget(c)
	}
	return r, err
}

// Rulings lists what [Caller.Rule] takes.
var Rulings = rules.Rulings

// Rule posts a chair's ruling.
func (c *Caller) Rule(ctx context.Context, req RuleRequest) (*Receipt, error) {
	ruling := snake(req.Ruling)
	if err := rules.OneOf("ruling", cmp.Or(ruling, " "), Rulings...); err != nil {
		return nil, err
	}
	onPause := rules.EndsPause(ruling)
	switch {
	case ruling == rules.Extend && req.Seat != "":
		return nil, rules.Refuse(rules.Forbidden, "The ruling extend keeps an aging need; only a person extends a seat.").AskHuman("extend NAME")
	case req.All && (!onPause || req.Seat != "" || req.Need != ""):
		return nil, rules.Refuse(rules.Invalid, "Only the room's pause is ruled on for all.").Then("Name the need or the seat instead.")
	case req.Next != "" && !onPause && rules.RulingVerb(ruling) != record.Close:
		return nil, rules.Refuse(rules.Invalid, "The ruling %s takes no next need.", ruling).Then("Leave out next; only redirect and redirected have one.")
	}
	return c.followUp(ctx, req.Reviewed, func(t *tx, me *Seat) (*record.Entry, error) {
		e := c.entry(record.Post{Verb: rules.RulingVerb(ruling), Args: record.Args{Ruling: ruling, All: req.All}}, record.Words{Text: strings.TrimSpace(req.Text)})
		a := &e.Post.Args
		if onPause || ruling == rules.Assign {
			a.Handle = rules.Name(req.Seat)
		}
		if req.Next != "" {
			next, err := t.resolveNeed(req.Next)
			if err != nil {
				return nil, err
			}
			a.Next = next.N
		}
		if req.Need == "" {
			return e, nil
		}
		n, err := t.resolveNeed(req.Need)
		if err != nil {
			return nil, err
		}
		e.Post.Re = n.ID
		if onPause && a.Handle == "" {
			a.Handle = t.pausedWith(n, me)
		}
		if ruling == rules.Dispute {
			return e, dispute(e, n, rules.Name(req.Seat))
		}
		return e, nil
	})
}

// pausedWith returns the seat whose pause holds a need. If none does, the chair may be retrying its ruling.
func (t *tx) pausedWith(n *Need, chair *Seat) string {
	if n.State != rules.Paused {
		return value(t.lastPost(chair)).Post.Args.Handle
	}
	if holder := t.Seat(n.Holder); holder.Pause == 0 && holder.Parent != "" {
		return holder.Parent
	}
	return n.Holder
}

// dispute makes a ruling into a new need with the role, priority and files of the disputed one.
func dispute(e *record.Entry, of *Need, to string) error {
	if e.Words.Text == "" {
		return rules.Refuse(rules.Invalid, "text is required.").Then("Say what is wrong with the work.")
	}
	p, a := &e.Post, &e.Post.Args
	e.Words.Title = "Disputed " + rules.ThreadRoute(of.N) + ": " + record.Line(e.Words.Text, record.SummaryLength)
	if p.To = to; to == "" {
		p.For = of.For
	}
	a.Set, a.Priority, a.Files, a.Item, a.Review = []string{"title", "text"}, &of.Priority, of.Files, of.Item, of.Review
	return nil
}

// Orient sets the orientation that every seat gets on joining, or a section's line in it.
func (c *Caller) Orient(ctx context.Context, req OrientRequest) (*Receipt, error) {
	return c.submit(ctx, false, func(*tx, *Seat) (*record.Entry, error) {
		e := c.entry(record.Post{Verb: record.Orient, For: rules.Name(req.Section)}, record.Words{Text: strings.TrimSpace(req.Text)})
		if e.Words.Text != "" {
			e.Post.Args.Set = []string{"text"}
		}
		return e, nil
	})
}
