package engine

import (
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Tx is the room inside one transaction. It reads the clock once.
type Tx struct {
	*store.Tx
	Engine *Engine
	// Seq is that of the newest entry, also while that is still being signed.
	Seq int64

	// epics may be for the host to close, once the entries that belong together are in.
	epics    []int64
	together bool

	tree   merkle
	signer *signer // nil unless entries are signed behind
}

func (e *Engine) begin(raw *store.Tx) *Tx {
	raw.Now = e.Now()
	t := &Tx{Tx: raw, Engine: e, Seq: raw.Head.Seq}
	t.tree.remember(t.Seq, raw.Head.Hashes)
	return t
}

// beginSound is begin for a transaction that trusts the derived tables.
func (e *Engine) beginSound(raw *store.Tx) (*Tx, error) {
	raw.Damaged(raw.Head.Damage)
	e.due.Store(int64(raw.Head.Due))
	return e.begin(raw), raw.Err()
}

// Charter returns the room's own state.
func (t *Tx) Charter() *rules.Charter { return t.Head.Charter }

// Settings returns the room's settings.
func (t *Tx) Settings() rules.Settings { return t.Head.Charter.Settings }

// PauseOf returns the entry that holds a seat paused, or 0.
func (t *Tx) PauseOf(seat *rules.Seat) int64 { return rules.PauseOf(seat, t.Seat, t.Head.Charter) }

// Decoded returns an entry of the log, or nil.
func (t *Tx) Decoded(seq int64) *record.Entry {
	t.catchUp(seq)
	row := t.Entry(seq)
	if row == nil {
		return nil
	}
	return t.Decode(row.Signed)
}

// Decode returns an empty entry for a damaged one, which fails the transaction.
func (t *Tx) Decode(signed record.Signed) *record.Entry {
	e, err := signed.Decode()
	if err != nil {
		t.Damaged(err)
		return &record.Entry{}
	}
	return e
}

// Fact implements [rules.State].
func (t *Tx) Fact(seq int64) *rules.Fact {
	t.catchUp(seq)
	return t.Tx.Fact(seq)
}

// due also holds after the clock was set back, which spoils the schedule.
func (t *Tx) due() bool { return t.Now >= t.Head.Due || t.Now.Add(time.Second) < t.Head.Swept }

// SweepBy brings the next sweep forward.
func (t *Tx) SweepBy(at record.Time) { t.Head.Due = min(t.Head.Due, at) }
