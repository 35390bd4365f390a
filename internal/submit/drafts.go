package submit

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// DraftLife is how long a draft waits.
const DraftLife = 30 * 24 * time.Hour

const maxDrafts = 50 // of one seat

// Subject names a draft by what it is about, so that a revised one replaces the last.
func Subject(e *record.Entry) string {
	about := string(e.Post.Verb) + " " + e.Post.Args.Ruling + " " + e.Post.Re + " " + e.Post.Args.Handle + " " + e.Words.Title
	if e.Post.Verb == record.Say {
		about += e.Words.Text
	}
	return seats.Hash(about)[:16]
}

// Hold keeps a post that the autonomy dial held.
func (r *Request) Hold(e *record.Entry) (*store.Draft, error) {
	t := r.t
	d := &store.Draft{Seat: e.Seat, Subject: Subject(e), Request: r.ID, HeldAfter: t.Seq, Expires: t.Now.Add(DraftLife), Entry: *e}
	// The id changes with the words, so a person approves only what they saw.
	d.ID = seats.Hash(r.ID + e.Post.Re)[:8]
	d.Entry.Record = record.Record{Seat: e.Seat, Via: e.Via, At: t.Now, Post: e.Post}
	waiting := Drafts(t, e.Seat)
	if len(waiting) >= maxDrafts && !slices.ContainsFunc(waiting, func(other store.Draft) bool { return other.Subject == d.Subject }) {
		return nil, rules.Refuse(rules.Conflict, "%s already has %d drafts that wait for its human.", e.Seat, maxDrafts).AskHuman("ledger")
	}
	store.Drafts.Put(t, *d)
	r.Need = e.About()
	r.Remember(0, DraftLife)
	return d, nil
}

// overruledBy returns the entry that has made a draft stale, or 0: its discard, a
// new direction for its seat, or the seat's getting its need anew.
func overruledBy(t *engine.Tx, d *store.Draft) int64 {
	by := max(d.DiscardedBy, rules.RulingOf(t.Seat(d.Seat), t.Charter()))
	if n := t.Need(d.Entry.About()); n != nil && n.HeldBy(d.Seat) && OnOwnNeed(d.Entry.Post.Verb) {
		by = max(by, n.Taken)
	}
	if by <= d.HeldAfter {
		return 0
	}
	return by
}

// checkWanted refuses to post on the agent's word what a person has turned down:
// the same words, or others before the agent has heard of that.
func (r *Request) checkWanted(d *store.Draft) error {
	if d == nil {
		return nil
	}
	by := r.t.Decoded(overruledBy(r.t, d))
	if by == nil || by.Seat == r.Seat || d.Request != r.ID && by.Seq <= r.caller.Position(r.t) {
		return nil
	}
	return rules.Refuse(rules.Conflict, "Your draft no longer stands: in #%d, %s %s.", by.Seq, by.Seat, by.Act()).
		Then("Read that with read_since. To ask your human anew, call again without reviewed.").OrRun("show %d", by.Seq)
}

// Drafts returns a seat's drafts, or everyone's, that could still be posted.
func Drafts(t *engine.Tx, handle ...any) []store.Draft {
	return slices.DeleteFunc(store.Drafts.List(t, handle...), func(d store.Draft) bool {
		if overruledBy(t, &d) != 0 {
			return true
		}
		_, err := t.Check(entryOf(t, &d, record.ViaCLI))
		return err != nil && !errors.Is(err, rules.ErrHeld)
	})
}

// entryOf returns the entry that a draft becomes when a person posts it through a front.
func entryOf(t *engine.Tx, d *store.Draft, via record.Via) *record.Entry {
	e := d.Entry
	e.Via = via
	restate(t, t.Seat(e.Seat), &e)
	return &e
}

// Approve posts a draft on a person's word. Its agent's sending it again gets the same receipt.
func Approve(t *engine.Tx, person *session.Caller, d *store.Draft) (*Outcome, error) {
	e := entryOf(t, d, person.Via())
	e.Post.Args.Reviewed, e.Post.Args.Request = rules.ReviewedByHuman, d.ID
	approval := record.Post{Verb: record.Approve, Args: record.Args{Handle: d.Seat, Way: rules.WayDraft, Request: d.ID}}
	if _, err := t.Append(person.Entry(approval, record.Words{})); err != nil {
		return nil, err
	}
	change, err := t.Append(e)
	if err != nil {
		return nil, err
	}
	store.Drafts.Delete(t, d.Seat, d.Subject)

	out := OutcomeOf(e, change)
	row := cmp.Or(store.Requests.Get(t, d.Seat, d.Request), &store.Request{Seat: d.Seat, ID: d.Request, Inferred: e.Post.Args.Picked})
	row.Others = others(row, cmp.Or(e.About(), change.Thread))
	row.Post, row.Need, row.Approved, row.Freed, row.Released = e.Seq, cmp.Or(e.About(), change.Thread), true, out.Freed, out.Released
	row.Completed = out.Completed
	row.At, row.Last, row.Expires = t.Now, e.Seq, t.Now.Add(DraftLife)
	store.Requests.Put(t, *row)
	return out, nil
}

// Discard turns a draft down, and tells its seat why. Its words are not kept.
func Discard(t *engine.Tx, person *session.Caller, d *store.Draft, reason string) (*Outcome, error) {
	denial := record.Post{Verb: record.Deny, Args: record.Args{Handle: d.Seat, Way: rules.WayDraft, Request: d.ID}}
	if n := t.Need(d.Entry.About()); n != nil {
		denial.Re = n.ID
	}
	e := person.Entry(denial, record.Words{Text: reason})
	if _, err := t.Append(e); err != nil {
		return nil, err
	}
	d.DiscardedBy, d.Entry = e.Seq, record.Entry{}
	store.Drafts.Put(t, *d)
	return &Outcome{Entry: e}, nil
}

// Forget drops the drafts with the words of an entry that is being redacted. One outlives its post if the dial was turned in between.
func Forget(t *engine.Tx, e *record.Entry) {
	for _, d := range store.Drafts.List(t, e.Seat) {
		if bytes.Equal(said(&d.Entry), said(e)) {
			store.Drafts.Delete(t, d.Seat, d.Subject)
		}
	}
}
