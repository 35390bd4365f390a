package room

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// How long an identical post counts as a retry of the last one.
const retryWindow = 10 * time.Minute

// A composer turns a request into an entry. It returns nil if there is nothing to post.
type composer func(t *tx, me *Seat) (*record.Entry, error)

// submit is the way of every post of a seat's own: it answers a retry with the
// first receipt, holds a draft under the autonomy dial, and otherwise appends.
func (c *Caller) submit(ctx context.Context, reviewed bool, compose composer) (*Receipt, error) {
	r := &Receipt{}
	err := c.call(ctx, true, &r.Notices, func(t *tx, me *Seat) error {
		*r = Receipt{Notices: r.Notices}
		if !c.answered(t, r) {
			e, err := compose(t, me)
			if err == nil && e != nil {
				err = c.place(t, me, e, reviewed, r)
			}
			if err != nil {
				return err
			}
			c.remember(t, r)
		}
		r.Holds, r.Tally, r.Autonomy = t.Seat(me.Handle).Holds, t.head.Tally, me.Dials.Autonomy
		return nil
	})
	if err != nil {
		return nil, err
	}
	if r.Work != nil {
		r.Work.CheckMerged(c.git)
	}
	return r, nil
}

// stamped has a composer's entry say, if it is about a need, what the caller has checked out.
// It reads that now, so that nobody waits behind the write lock for it.
func (c *Caller) stamped(compose composer) composer {
	if c.git == nil {
		return compose
	}
	branch, commit := c.git.Head()
	return func(t *tx, me *Seat) (*record.Entry, error) {
		e, err := compose(t, me)
		if e != nil && e.Post.Re != "" {
			e.Post.Args.Branch, e.Post.Args.Commit = strings.ToValidUTF8(branch, "\uFFFD"), commit
		}
		return e, err
	}
}

// followUp is submit for a post about what is in a room already, and so makes none.
func (c *Caller) followUp(ctx context.Context, reviewed bool, compose composer) (*Receipt, error) {
	if _, err := c.room.database(ctx, false); err != nil {
		return nil, explain(err)
	}
	return c.submit(ctx, reviewed, compose)
}

func (c *Caller) place(t *tx, me *Seat, e *record.Entry, reviewed bool, r *Receipt) error {
	if e.Post.Kind == "" {
		e.Post.Kind = record.Message
	}
	first := t.repeated(me, e)
	if first == nil && reviewed {
		first = t.postedDraft(e)
	}
	if first != nil {
		r.Repeat = true
		t.describe(r, first, nil)
		return nil
	}
	t.restate(me, e)
	reviewed = reviewed && rules.Holds(me, &e.Post)
	if reviewed {
		e.Post.Args.Reviewed = rules.ReviewedByAgent
	}
	change, err := t.append(e)
	if errors.Is(err, rules.ErrHeld) {
		r.Need = t.Need(e.About())
		r.Draft, err = t.holdDraft(e)
		return err
	}
	if err != nil {
		return err
	}
	if reviewed || me.Loosened {
		t.raw.DropAside(asideDraft, draftSlot(e))
	}
	t.describe(r, e, change)
	return nil
}

// restate fills in what a post repeats of the room's state.
func (t *tx) restate(me *Seat, e *record.Entry) {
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

// lastPost returns the seat's previous post, if it is recent and nothing has changed on the seat or its need since.
func (t *tx) lastPost(me *Seat) *record.Entry {
	if me.Last == 0 {
		return nil
	}
	last := t.entry(me.Last)
	if last == nil || t.now.Sub(last.At).Abs() > retryWindow {
		return nil
	}
	if n := t.Need(last.About()); n != nil && n.Last > last.Seq || t.overtaken(me, last) {
		return nil
	}
	return last
}

// overtaken reports whether another seat has since undone or replaced what a post did outside any need.
func (t *tx) overtaken(me *Seat, e *record.Entry) bool {
	p, charter := &e.Post, t.head.Charter
	switch {
	case p.Verb == record.Pause, p.Verb == record.Rule && rules.EndsPause(p.Args.Ruling):
		pause := charter.Pause
		if !p.Args.All {
			pause = t.Seat(cmp.Or(p.Args.Handle, me.Handle)).Pause
		}
		return pause > e.Seq || p.Verb == record.Pause && pause == 0
	case p.Verb == record.Orient && p.For == "":
		return charter.Orientation != e.Seq
	case p.Verb == record.Orient:
		return charter.Sections[p.For] != e.Seq
	case p.Verb == record.Say && p.To == rules.Canon:
		return charter.Canon[p.For] != e.Seq
	}
	return false
}

// repeated returns the post of which e is a retry, or nil.
func (t *tx) repeated(me *Seat, e *record.Entry) *record.Entry {
	// The seat's row tells most posts from the last one without reading it.
	e.Seq = me.Last
	if doing, _ := e.Row(); me.Last == me.Row && doing != me.Doing {
		return nil
	}
	last := t.lastPost(me)
	if last == nil || !bytes.Equal(t.gist(last), t.gist(e)) || e.Post.Verb == record.Claim && !retriedBy(last, e.Session) {
		return nil
	}
	// The same status is news once there is another commit to hand over, or a lease to renew.
	lease := time.Duration(t.settings().Lease)
	if e.Post.Verb == record.Status && (e.Post.Args.Commit != last.Post.Args.Commit || lease != 0 && t.now.Sub(last.At) > lease/3) {
		return nil
	}
	return last
}

// gist returns what a caller asked for in an entry, without what the room added.
func (t *tx) gist(e *record.Entry) []byte {
	post, words := e.Post, e.Words
	a := &post.Args
	words.Salt, a.Branch, a.Commit, a.Reviewed, a.Request, a.Picked = "", "", "", "", "", false
	if post.Verb == record.Status || post.Verb == record.Done {
		a.Autonomy, a.Cadence, a.Item = "", "", ""
	}
	// What cannot be encoded repeats no post, and is for the rules to refuse.
	asked, _ := json.Marshal([]any{post, words})
	return asked
}

// describe fills in a receipt for an entry. A retry has no change.
func (t *tx) describe(r *Receipt, e *record.Entry, change *rules.Change) {
	r.Post = t.show(e)
	if r.Need = t.Need(e.About()); e.Post.Verb == record.Need {
		r.Need = t.Need(e.Seq)
	}
	r.Caution = t.caution(&e.Post, r.Need)
	if e.Post.Verb == record.Claim {
		r.Work = t.work(r.Need)
		r.Work.Nearby, r.Work.Heard = t.nearby(r.Need), t.heard(r.Need)
	}
	if change == nil {
		if e.Post.Verb == record.Done && r.Need.State == rules.Done {
			r.Freed = slices.DeleteFunc(t.Linked(rules.LinkAfter(r.Need.N)), func(n int64) bool { return !t.Need(n).Ready() })
		}
		return
	}
	for _, n := range change.Needs {
		switch {
		case n.Old == nil || n.New.State != rules.Open:
		case n.Old.Held():
			r.Released = append(r.Released, n.New.N)
		case n.New.Ready() && !n.Old.Ready():
			r.Freed = append(r.Freed, n.New.N)
		}
	}
}

// caution explains an address that is allowed, since a seat may join later, but is more often a slip.
func (t *tx) caution(p *record.Post, n *Need) string {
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

// CheckMerged marks the earlier work whose commits a HEAD lacks. It reads git, so it runs outside the write lock.
func (w *Work) CheckMerged(git Git) {
	var commits []string
	for _, before := range slices.Concat(w.After, w.Nearby) {
		if before.Need.Commit != "" && before.Need.State == rules.Done {
			commits = append(commits, before.Need.Commit)
		}
	}
	if git == nil || commits == nil {
		return
	}
	lacked := git.Lacks(commits)
	for _, list := range [][]Before{w.After, w.Nearby} {
		for i, before := range list {
			list[i].Lacking = before.Need.State == rules.Done && lacked[before.Need.Commit]
		}
	}
}
