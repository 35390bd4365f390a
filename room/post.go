package room

import (
	"context"
	"fmt"
	"strings"

	"dispatchroom/internal/checkout"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A composer turns a request into a call.
type composer func(t *engine.Tx, me *Seat) (submit.Call, error)

// submit is the way of every post of a seat's own. The owner's makes the room if there is none.
func (c *Caller) submit(ctx context.Context, compose composer) (*Receipt, error) {
	return c.post(ctx, c.session().Write, compose)
}

// followUp is submit for a post about what is in a room already, and so makes none.
func (c *Caller) followUp(ctx context.Context, compose composer) (*Receipt, error) {
	return c.post(ctx, c.session().Amend, compose)
}

func (c *Caller) post(ctx context.Context, write func(context.Context, func(*engine.Tx, *Seat) error) error, compose composer) (r *Receipt, err error) {
	err = write(ctx, func(t *engine.Tx, me *Seat) error {
		call, err := compose(t, me)
		if err != nil {
			return err
		}
		out, err := submit.Post(t, c.session(), me, call)
		if err == nil {
			r = c.receipt(t, out)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (c *Caller) checkMerged(w *Work) {
	if w != nil {
		w.CheckMerged(c.session().Client().Git)
	}
}

// report returns a call on one of the seat's own needs, which it may leave unnamed.
func (c *Caller) report(t *engine.Tx, need Ref, post record.Post, words record.Words, reviewed bool) (submit.Call, error) {
	call := submit.Call{Entry: c.session().Entry(post, words), Reviewed: reviewed}
	if need == "" {
		if n := checkout.Given(t, c.session()); n != nil && (post.Verb != record.Status || !t.Seat(c.Handle()).Reviewer) {
			call.Entry.Post.Re = n.ID
		}
		return call, nil
	}
	n, err := t.ResolveNeed(string(need))
	if err == nil {
		call.Entry.Post.Re = n.ID
	}
	return call, err
}

func (c *Caller) receipt(t *engine.Tx, out *submit.Outcome) *Receipt {
	me := t.Seat(c.Handle())
	r := &Receipt{Repeat: out.Repeat, Freed: out.Freed, Released: out.Released, Completed: out.Completed, Holds: me.Holds, Tally: t.Head.Tally, Autonomy: me.Dials.Autonomy}
	r.Reviewer, r.Managed = me.Reviewer, me.Managed
	if c.HasSession() {
		r.Notices = c.notices(t, me)
	} else {
		r.Notices = pauseNotice(t, me)
	}
	if d := out.Draft; d != nil {
		r.Draft, r.Need = &Draft{d.ID, d.Entry}, t.Need(d.Entry.About())
	}
	e := out.Entry
	if e == nil {
		r.LandsOn = landsOn(t, r.Need)
		return r
	}
	r.Post, r.Need = show(t, e, store.Entry{Facts: out.Facts}), t.Need(e.About())
	if e.Post.Verb == record.Need {
		r.Need = t.Need(e.Seq)
	}
	r.LandsOn = landsOn(t, r.Need)
	r.Caution = strings.TrimSpace(caution(t, &e.Post, r.Need) + needCaution(t, &e.Post, r.Need))
	if e.Post.Verb == record.Claim {
		r.Work = assignment(t, r.Need)
	}
	return r
}

func landsOn(t *engine.Tx, n *Need) string {
	if n == nil {
		return ""
	}
	return n.LandsOn(t.Settings())
}

// caution explains an address that is allowed, since a seat may join later, but is more often a slip.
func caution(t *engine.Tx, p *record.Post, n *Need) string {
	to, work := p.To, p.Verb == record.Need || p.Verb == record.Edit
	if work {
		to = n.To
	}
	if to == "" || rules.Reserved(to) {
		return ""
	}
	switch seat := t.Seat(to); {
	case seat == nil && to == rules.ChairRole && work:
		return "No seat is called chair, so nobody can claim it yet; a need for any chair has for=chair."
	case seat == nil && to != rules.ChairRole:
		return "No seat " + to + " has joined; it gets this if it does."
	case seat != nil && seat.Ended != "":
		return "The seat " + to + " has ended, and reads nothing."
	case seat != nil && work && n.State == rules.Open && !seat.HasRole(n.For):
		return to + " lacks the role " + n.For + ", so nobody can claim it until to or for is edited."
	}
	return ""
}

// needCaution points out a new need that may be there already, or that no seat could claim. Each sentence starts with a space.
func needCaution(t *engine.Tx, p *record.Post, n *Need) (said string) {
	if p.Verb != record.Need && p.Verb != record.Edit || n.State != rules.Open {
		return ""
	}
	if p.Verb == record.Need {
		if other := t.Namesake(n); other != nil {
			said = fmt.Sprintf(" #%d has the same title, and is %s.", other.N, other.Stage())
		}
	}
	if p.For != "" && !t.HasRole(p.For) {
		said += " No seat has the role " + p.For + " yet."
	}
	return said
}
