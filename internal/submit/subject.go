package submit

import (
	"fmt"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// chooseNeed gives a report that names no need the one that it means. It does so only where there can be just one:
// a seat may mean any need that it holds, has lost without hearing of it, or has finished with the same words.
func (r *Request) chooseNeed(e *record.Entry, thenClaims bool) error {
	t, me, verb := r.t, r.me, e.Post.Verb
	if !r.Inferred || !OnOwnNeed(verb) {
		return nil
	}
	about := func(n int64) error {
		if need := t.Need(n); need != nil {
			e.Post.Re = need.ID
		}
		return nil
	}
	if first := r.first; first != nil && r.reviewed && (first.Post == 0 || first.Approved) && (verb != record.Claim || first.Inferred) {
		if len(first.Others) > 0 && verb != record.Claim {
			return rules.Refuse(rules.Conflict, "You have sent these words about %s.", rules.Numbers(append(first.Others, first.Need))).Then("Say which you mean with need.")
		}
		return about(first.Need) // it sends its draft again
	}
	if verb == record.Claim {
		return nil
	}
	if thenClaims && r.resendsWithClaim(e) {
		return about(r.first.Need)
	}
	if verb == record.Status && r.reviewed && r.first != nil && r.latest() {
		return about(r.first.Need) // it may have been drafted when the seat held other needs
	}

	gone := r.formerNeeds(verb, e.Post.Args.Note)
	switch {
	case verb == record.Release && me.Reviews != 0 && len(me.Holds)+len(gone) == 0:
		return about(me.Reviews)
	case verb == record.Release && me.Reviews != 0:
		return rules.Refuse(rules.Invalid, "You are reviewing #%d, and have been on other needs.", me.Reviews).Then("Say which you mean with need.")
	case verb == record.Status && (len(me.Holds) == 0 || len(me.Holds) > 1 && e.Post.Args.Note != rules.NoteBlocker):
		return nil // a status can be about no need
	case len(me.Holds)+len(gone) > 1:
		return refuseAmbiguous(t, me, gone)
	case len(gone) == 1:
		return about(gone[0]) // it is a retry, or the rules say what became of the need
	case len(me.Holds) == 1:
		return about(me.Holds[0])
	}
	if was := lastWork(t, me); was != 0 {
		return about(was)
	}
	return rules.Refuse(rules.Conflict, "You hold no need.").Then("Claim one first.")
}

// resendsWithClaim reports whether a done that goes on to claim has the words and the commit of one whose claim is the seat's last post.
func (r *Request) resendsWithClaim(e *record.Entry) bool {
	last := r.t.Entry(r.me.Last)
	if r.first == nil || r.first.Post == 0 || last == nil || last.Verb != record.Claim || last.PreviousRow != r.first.Post {
		return false
	}
	return r.t.Decoded(r.first.Post).Post.Args.Commit == e.Post.Args.Commit && r.t.Now.Sub(r.first.At).Abs() <= Window
}

// ClaimAfter returns, as a repeat, the claim that the seat made after a post and still has, or nil.
func ClaimAfter(t *engine.Tx, me *rules.Seat, post int64) *Outcome {
	for _, n := range t.Needs(append(slices.Clone(me.Holds), me.Reviews)) {
		for _, row := range t.EntriesAt(t.Thread(n.N, 0, rules.MaxList)) {
			if row.Seq > post && row.Verb == record.Claim && row.Seat == me.Handle {
				return &Outcome{Entry: t.Decode(row.Signed), Facts: row.Facts, Repeat: true}
			}
		}
	}
	return nil
}

// formerNeeds returns those that the seat holds no longer, and may yet mean.
func (r *Request) formerNeeds(verb record.Verb, note string) (gone []int64) {
	t, me := r.t, r.me
	add := func(n int64) {
		if n != 0 && !slices.Contains(me.Holds, n) && !slices.Contains(gone, n) {
			gone = append(gone, n)
		}
	}
	for _, lost := range me.Lost {
		if lost.Seq > r.caller.Position(t) {
			add(lost.Need)
		}
	}
	if (finishes(verb) || rules.Asks(note)) && r.first != nil {
		for _, n := range append(r.first.Others, r.first.Need) {
			add(n)
		}
	}
	// One that has yet to hear of the need that it was handed may be rewording its last report.
	if len(me.Handed) > 0 && t.Need(me.Handed[0]).Taken > r.caller.Position(t) {
		add(lastWork(t, me))
	}
	return gone
}

// lastWork returns the need that the seat's last post worked on, or 0.
func lastWork(t *engine.Tx, me *rules.Seat) int64 {
	if last := t.Entry(me.Row); last != nil && OnOwnNeed(last.Verb) {
		return last.Thread
	}
	return 0
}

func refuseAmbiguous(t *engine.Tx, me *rules.Seat, gone []int64) error {
	var facts []string
	if len(me.Holds) > 0 {
		facts = append(facts, "You hold "+rules.Numbers(me.Holds)+".")
	}
	for _, n := range t.Needs(gone[:min(len(gone), 5)]) {
		facts = append(facts, fmt.Sprintf("You were on #%d, which is %s and no longer yours.", n.N, n.State))
	}
	if len(gone) == 0 {
		return rules.Refuse(rules.Invalid, "%s", facts[0]).Then("Say which with need.")
	}
	return rules.Refuse(rules.Conflict, "%s", strings.Join(facts, " ")).Then("Say which you mean with need.")
}
