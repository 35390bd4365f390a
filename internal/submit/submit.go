// Package submit takes a seat's call into the log. It decides which need the call
// means, whether it is a retry, and whether the seat's autonomy dial holds it as a draft.
package submit

import (
	"errors"
	"fmt"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/rules/transition"
	"dispatchroom/store"
)

// A Call asks for one post.
type Call struct {
	// Entry has what the caller said, and nothing that the room chose.
	Entry *record.Entry
	// Reviewed is the agent's word that its human has agreed.
	Reviewed bool
	// ThenClaims says that a claim follows in the same request, and Follows that this is that claim.
	ThenClaims, Follows bool
	// Among is what a claim picks from.
	Among store.Filter
	// Complete, if set, adds to the entry what the room chooses, unless the call is a retry.
	// It reports whether there is anything to post.
	Complete func() (bool, error)
}

// An Outcome is what a call led to. With neither an entry nor a draft there was nothing to post.
type Outcome struct {
	Entry  *record.Entry
	Facts  store.Facts
	Draft  *store.Draft
	Repeat bool  // Entry is an earlier call's
	Cursor int64 // of a repeat: how far that call's session had read

	Freed     []int64 // needs that it made ready
	Released  []int64 // claims that it gave up
	Completed []int64 // epics that the host then closed
}

// Post answers a call.
func Post(t *engine.Tx, c *session.Caller, me *rules.Seat, call Call) (*Outcome, error) {
	e := call.Entry
	key := c.RequestKey()
	if call.Follows {
		key = ""
	}
	words := said(e)
	if len(call.Among.Tags) > 0 || call.Among.Below != 0 {
		words = fmt.Appendf(words, "%q %d", call.Among.Tags, call.Among.Below)
	}
	r, err := NewRequest(t, c, me, words, key)
	if err != nil {
		return nil, err
	}
	r.Need, r.Inferred, r.reviewed = e.About(), e.Post.Re == "", call.Reviewed
	if first, err := r.byKey(); first != nil || err != nil {
		return r.repeat(first), err
	}
	if err := r.chooseNeed(e, call.ThenClaims); err != nil {
		return nil, err
	}
	if first := r.repeats(e); first != nil {
		return r.repeat(first), nil
	}
	if call.Complete != nil {
		if something, err := call.Complete(); !something || err != nil {
			return &Outcome{}, err
		}
	}

	if e.Post.Re == "" {
		e.Post.Args.Branch, e.Post.Args.Commit = "", "" // only a need is stamped
	}
	r.Need = e.About()
	change, err := r.Append(e, call.Reviewed)
	if errors.Is(err, rules.ErrHeld) {
		draft, err := r.Hold(e)
		return &Outcome{Draft: draft}, err
	}
	if err != nil {
		return nil, err
	}
	out := OutcomeOf(e, change)
	r.Freed, r.Released, r.Completed = out.Freed, out.Released, out.Completed
	r.Remember(e.Seq, lifeOf(e))
	return out, nil
}

// OutcomeOf returns that of an entry which has just been appended.
func OutcomeOf(e *record.Entry, change *rules.Change) *Outcome {
	out := &Outcome{Entry: e, Facts: store.FactsOf(e, change)}
	for _, n := range change.Needs {
		switch {
		case n.Old != nil && n.Old.Live() && n.New.Epic && n.New.Finished > e.Seq:
			out.Completed = append(out.Completed, n.New.N)
		case n.Old == nil || n.New.State != rules.Open:
		case n.Old.Held():
			out.Released = append(out.Released, n.New.N)
		case n.New.Ready() && !n.Old.Ready():
			out.Freed = append(out.Freed, n.New.N)
		}
	}
	return out
}

// Append posts an entry of the request's, or returns [rules.ErrHeld].
func (r *Request) Append(e *record.Entry, reviewed bool) (*rules.Change, error) {
	t := r.t
	me := t.Seat(r.me.Handle)
	restate(t, me, e)
	var draft *store.Draft
	held := transition.Holds(me, &e.Post, t.Need(e.About()))
	if r.first != nil && r.first.Post == 0 || held {
		draft = store.Drafts.Get(t, me.Handle, Subject(e))
	}
	if reviewed && held {
		e.Post.Args.Reviewed = rules.ReviewedByAgent
		if err := r.checkWanted(draft); err != nil {
			return nil, err
		}
	}
	change, err := t.Append(e)
	if err == nil && draft != nil {
		store.Drafts.Delete(t, draft.Seat, draft.Subject)
	}
	return change, err
}

// restate fills in what a post repeats of the room's state.
func restate(t *engine.Tx, me *rules.Seat, e *record.Entry) {
	switch a := &e.Post.Args; e.Post.Verb {
	case record.Status:
		dials := me.DialsToState()
		a.Autonomy, a.Cadence = dials.Autonomy, dials.Cadence
	case record.Done:
		if n := t.Need(e.About()); n != nil {
			a.Item = n.Item
		}
	}
}
