package engine

import (
	"fmt"

	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/rules/transition"
	"dispatchroom/store"
)

// Check stamps an entry as the log's next, and returns what the rules make of it. It changes nothing.
func (t *Tx) Check(e *record.Entry) (*rules.Change, error) {
	if t.Now <= 0 || t.Now.Time().Year() > 9999 {
		return nil, fmt.Errorf("this machine's clock says the year %d; set it right", t.Now.Time().Year())
	}
	e.V, e.Seq, e.At = record.Version, t.Seq+1, t.Now
	e.ID = record.NewID(e.Seq, e.At)
	if t.Seq > 0 {
		e.Room = t.Charter().Room
	}
	if e.Post.Kind == "" {
		e.Post.Kind = record.Message
	}
	change, err := transition.Apply(t, t.Head.Head, e)
	if t.Err() != nil {
		return nil, t.Err() // the rules saw a failed lookup as "not there"
	}
	return change, err
}

// Append is the one way into the log. The entry needs its seat, via, post and words.
// The needs of the change include those that changed as the host then closed epics.
func (t *Tx) Append(e *record.Entry) (*rules.Change, error) {
	change, err := t.Check(e)
	if err != nil {
		return nil, err
	}
	public := change.Head.Charter.HostKey
	if e.Seat != rules.Host {
		public = t.Seat(e.Seat).Key
	}
	key, err := t.signingKey(e.Room, e.Seat, public)
	if err != nil {
		return nil, err
	}
	u := unsigned{e, key, store.FactsOf(e, change)}
	if t.signer != nil {
		t.signLater(u)
	} else {
		row, err := u.sign(&t.tree, t)
		if err != nil {
			return nil, err
		}
		t.Tx.Append(row)
	}
	t.Seq++
	t.Apply(e, change)
	t.reschedule(e, change)
	for _, need := range change.Needs {
		if need.New.Completes() {
			t.epics = append(t.epics, need.New.N)
		}
	}
	if err := t.reportStuck(e, change); err != nil || t.together {
		return change, err
	}
	completed, err := t.completeEpics()
	change.Needs = append(change.Needs, completed...)
	return change, err
}

// Together runs fn, whose entries are one act: no epic is closed between them.
func (t *Tx) Together(fn func() error) error {
	t.together = true
	err := fn()
	t.together = false
	if err != nil {
		t.epics = nil
		return err
	}
	_, err = t.completeEpics()
	return err
}

// Replayed takes an entry of a replay into the tables. Its row is the caller's to write.
func (t *Tx) Replayed(s *audit.Step) *store.Entry {
	t.Seq = s.Entry.Seq
	t.tree.remember(t.Seq, s.Hashes)
	t.Apply(s.Entry, s.Change)
	if s.Change.Redacted != 0 {
		t.EraseWords(s.Change.Redacted)
	}
	return &store.Entry{Seq: t.Seq, Signed: s.Signed, Facts: store.FactsOf(s.Entry, s.Change), Hashes: s.Hashes}
}

// reschedule brings the next sweep forward if an entry calls for that. A need's aging
// never does: whatever is touched now falls due a whole period from now, and
// each sweep schedules another within one.
func (t *Tx) reschedule(e *record.Entry, c *rules.Change) {
	if e.Post.Verb == record.Config {
		t.SweepBy(0)
	}
	for _, need := range c.Needs {
		if until := need.New.Defer; until != 0 {
			t.SweepBy(record.Time(until))
		}
	}
	for _, seat := range c.Seats {
		if seat.Old == nil || seat.Old.Ends != seat.New.Ends || seat.Old.Ended != seat.New.Ended || seat.New.Reviews != 0 {
			t.SweepBy(seat.New.Due(t.Now))
		}
	}
}
