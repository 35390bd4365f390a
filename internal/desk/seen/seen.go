// Package seen binds a person's action to what their page showed.
//
// A form carries a [Version] of each thing that it is about. [Check] runs in the
// transaction of the form's write, and refuses it if one of them is out of date.
// A version covers what could change the person's mind, and no more: an agent's
// report of progress does not stop anyone from changing a priority.
package seen

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Version is a thing's kind and name, the last entry that had changed it, and a digest of how it stood.
type Version string

// The kinds of thing.
const (
	kindNeed       = "need"
	kindTalk       = "talk"
	kindQuestion   = "question"
	kindPlan       = "plan"
	kindGrant      = "grant"
	kindHolds      = "holds"
	kindPause      = "pause"
	kindInvitation = "invitation"
)

func version(kind string, name any, seq int64, facts ...any) Version {
	sum := sha256.Sum256(fmt.Appendln(nil, facts...))
	return Version(fmt.Sprintf("%s %v %d %x", kind, name, seq, sum[:8]))
}

func (v Version) parts() (kind, name string, seq int64, sum string) {
	_, _ = fmt.Sscan(string(v), &kind, &name, &seq, &sum) // what is malformed equals no present version
	return kind, name, seq, sum
}

// Need covers a need's fields, its state and holder, the work that was handed in, and its newest question.
func Need(n *rules.Need) Version {
	return version(kindNeed, n.N, n.Last, n.State, n.Landing, n.Holder, n.Taken, n.Source, n.Asked, n.After, n.Dead, n.To, n.For,
		n.Defer, n.Children.All, n.Stalled, n.Reviewer, n.Finished)
}

// Talk covers the messages and rulings of others on a need's thread, which bear on its review.
func Talk(n *rules.Need) Version { return version(kindTalk, n.N, n.Last) }

// Question covers that a question, a blocker or a message still waits.
func Question(seq int64) Version { return version(kindQuestion, seq, seq, true) }

// Grant covers a seat's grant and whether that has ended.
func Grant(s *rules.Seat) Version { return version(kindGrant, s.Handle, s.Version, s.Version, s.Ended) }

// Holds covers which needs a seat holds.
func Holds(s *rules.Seat) Version { return version(kindHolds, s.Handle, s.Last, s.Holds) }

// Pause covers the pause of a seat or, for [rules.All], the room's. Zero is none.
func Pause(handle string, seq int64) Version { return version(kindPause, handle, seq, seq) }

// Invitation covers a handle's open invitation, by when its code expires.
func Invitation(handle string, expires record.Time) Version {
	return version(kindInvitation, handle, 0, int64(expires))
}

// Plan covers the needs that a plan has posted.
func Plan(t *engine.Tx, name string) Version {
	var facts []any
	for _, n := range t.Needs(t.Planned(name)) {
		facts = append(facts, n.N, n.State, n.Source.Edit)
	}
	return version(kindPlan, name, t.Seq, facts...)
}

// Changed refuses an action on things that are no longer as they were shown.
type Changed struct {
	// Things names them, as "#12" or "The grant of api".
	Things []string
	// Entries has, oldest first, the newest of those that changed them, as far as the room can tell.
	Entries []*record.Entry
}

var errChanged = rules.Refuse(rules.Conflict, "This has changed since you saw it.").Then("Look at it again.")

func (*Changed) Error() string { return errChanged.Error() }
func (*Changed) Unwrap() error { return errChanged }

const (
	shownEntries = 5
	readEntries  = 100 // of one thread
)

// Check returns a [*Changed] unless each version, which a person's page gave, is the present one.
func Check(t *engine.Tx, person string, versions []Version) error {
	var changed Changed
	var seqs []int64
	for _, shown := range versions {
		kind, name, seq, sum := shown.parts()
		thing, now, causes := look(t, person, kind, name, seq)
		if _, _, _, present := now.parts(); now != "" && present == sum {
			continue
		}
		if !slices.Contains(changed.Things, thing) {
			changed.Things = append(changed.Things, thing)
		}
		seqs = append(seqs, slices.DeleteFunc(causes(), func(cause int64) bool { return cause <= seq })...)
	}
	if changed.Things == nil {
		return nil
	}
	slices.Sort(seqs)
	for _, row := range t.EntriesAt(slices.Compact(seqs)) {
		if e := t.Decode(row.Signed); !row.Struck && (row.Asks || e.Post.Verb != record.Status) && e.Post.Verb != record.Ran {
			changed.Entries = append(changed.Entries, e)
		}
	}
	changed.Entries = changed.Entries[max(0, len(changed.Entries)-shownEntries):]
	return &changed
}

// look returns what a thing is called, its present version or "" if it is gone, and how to find the entries that may have changed it.
func look(t *engine.Tx, person, kind, name string, since int64) (thing string, now Version, causes func() []int64) {
	number, _ := strconv.ParseInt(name, 10, 64) // zero names nothing
	are := func(seqs ...int64) func() []int64 { return func() []int64 { return seqs } }
	switch kind {
	case kindNeed, kindTalk:
		n := t.Need(number)
		if n == nil {
			break
		}
		if now = Need(n); kind == kindTalk {
			if now = Talk(n); slices.Max(append(t.Discussion(n.N, person, readEntries, 1), 0)) > since {
				now = ""
			}
		}
		return rules.Number(n.N), now, func() []int64 { return append(t.Thread(n.N, 0, readEntries), n.Last) }
	case kindQuestion:
		fact := t.Fact(number)
		if fact == nil {
			break
		}
		if slices.ContainsFunc(t.Questions(fact.Thread), func(q rules.Question) bool { return q.Seq == number }) {
			now = Question(number)
		}
		return rules.Number(number), now, func() []int64 { return settlers(t, number) }
	case kindPlan:
		return "The plan " + name, Plan(t, name), func() (seqs []int64) {
			for _, n := range t.Needs(t.Planned(name)) {
				seqs = append(seqs, n.Last)
			}
			return seqs
		}
	case kindInvitation:
		if inv := store.Invitations.Get(t, name); inv != nil {
			now = Invitation(name, inv.CodeEnds)
		}
		return "The invitation of " + name, now, are()
	}
	seat, charter := t.Seat(name), t.Charter()
	switch {
	case kind == kindPause && name == rules.All:
		return "The room's pause", Pause(name, charter.Pause), are(charter.Pause, charter.Ruled)
	case seat != nil && kind == kindPause:
		return "The pause of " + name, Pause(name, seat.Pause), are(seat.Pause, seat.Ruled)
	case seat != nil && kind == kindGrant:
		return "The grant of " + name, Grant(seat), are(seat.Version)
	case seat != nil && kind == kindHolds:
		return "What " + name + " holds", Holds(seat), func() (seqs []int64) {
			for _, n := range t.Needs(seat.Holds) {
				seqs = append(seqs, n.Taken)
			}
			return append(seqs, seat.Last)
		}
	}
	return "This", "", are()
}

// settlers returns those of the room's newest entries that answered a question, or dismissed or struck it.
func settlers(t *engine.Tx, question int64) (seqs []int64) {
	var newest []int64
	for seq := max(question, t.Seq-readEntries) + 1; seq <= t.Seq; seq++ {
		newest = append(newest, seq)
	}
	for _, row := range t.EntriesAt(newest) {
		if row.Answers == question || t.Decode(row.Signed).About() == question {
			seqs = append(seqs, row.Seq)
		}
	}
	return seqs
}
