package room

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

const unlimited = math.MaxInt32

// A tx is the room inside one transaction, and the [rules.State] of the live
// room. It reads the clock once. What is appended stays in memory until
// flush, so a need that several entries change is written once.
type tx struct {
	room *Room
	raw  *store.Tx // use db, which flushes first, for anything but a lookup by key
	now  Time
	head rules.Head
	seq  int64
	tree merkle
	box  *inbox // of the caller whose call is running

	needs   map[int64]*Need
	seats   map[string]*Seat
	fetched map[int64][]byte // documents of needs that were read ahead

	signer     *signer // nil unless entries are signed behind
	rows       []store.Entry
	buffered   int             // bytes of text since the last write
	oldNeeds   map[int64]*Need // as stored, for each need that has changed since
	leaf       int64           // a new need, while no other has changed since and so none comes after it
	flushed    int             // how many of the store's writes came from here
	relinked   bool            // one of oldNeeds is new, or comes after other needs than it did
	dirtySeats []string
	charter    *rules.Charter // as stored
}

type cachedCharter struct {
	doc     []byte
	charter *rules.Charter
}

func (r *Room) begin(raw *store.Tx) *tx {
	t := &tx{room: r, raw: raw, now: r.Now(), seq: raw.Head.Seq, needs: map[int64]*Need{}, seats: map[string]*Seat{}}
	if t.seq == 0 {
		return t
	}
	var err error
	t.head.Tally, err = rules.UnpackTally(raw.Head.Tally)
	t.damaged(err)
	t.tree.remember(t.seq, raw.Head.Hashes)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.charter.charter == nil || !bytes.Equal(r.charter.doc, raw.Head.Charter) {
		charter := &rules.Charter{}
		if err := json.Unmarshal(raw.Head.Charter, charter); err != nil {
			t.damaged(err)
			t.head.Charter = charter
			return t
		}
		r.charter = cachedCharter{raw.Head.Charter, charter}
	}
	t.head.Charter, t.charter = r.charter.charter, r.charter.charter
	return t
}

// damaged fails the transaction over something stored that makes no sense.
func (t *tx) damaged(err error) {
	if err != nil {
		_ = t.raw.Fail(fmt.Errorf("its tables are damaged (%w); run `dispatch verify`", err))
	}
}

// db returns the store with everything that was appended in it.
func (t *tx) db() *store.Tx {
	t.flush()
	return t.raw
}

func (t *tx) settings() Settings { return t.head.Charter.Settings }

// Need implements [rules.State].
func (t *tx) Need(n int64) *Need {
	need := t.needs[n]
	if need == nil && n > 0 {
		doc, fetched := t.fetched[n]
		if !fetched {
			doc = t.raw.Need(n)
		}
		if need = t.room.decoded.needs.get(t, n, doc); need != nil {
			t.needs[n] = need
		}
	}
	return need
}

// fetchNeeds reads in one statement some needs that are about to be looked up.
func (t *tx) fetchNeeds(numbers []int64) {
	numbers = slices.DeleteFunc(slices.Clone(numbers), func(n int64) bool { return n <= 0 || t.needs[n] != nil })
	if slices.Sort(numbers); len(numbers) > 1 {
		t.fetched = make(map[int64][]byte, len(numbers))
		t.raw.Needs(slices.Compact(numbers), func(n int64, doc []byte) { t.fetched[n] = bytes.Clone(doc) })
	}
}

// Seat implements [rules.State].
func (t *tx) Seat(handle string) *Seat {
	seat, known := t.seats[handle]
	if !known && handle != "" && rules.CheckName("", handle) == nil {
		seat = t.room.decoded.seats.get(t, handle, t.raw.Seat(handle))
		t.seats[handle] = seat
	}
	return seat
}

// Fact implements [rules.State].
func (t *tx) Fact(seq int64) *rules.Fact {
	row, found := t.db().Entry(seq)
	if !found {
		return nil
	}
	e, err := record.Signed{Record: row.Record}.Decode()
	if err != nil {
		t.damaged(err)
		return nil
	}
	return &rules.Fact{ID: e.ID, Seat: e.Seat, Verb: e.Post.Verb, Thread: row.Thread, Struck: t.struck(seq)}
}

func (t *tx) struck(seq int64) bool {
	return t.head.Tally.Struck > 0 && slices.Contains(t.db().Linked(rules.LinkStruck, seq-1, 1), seq)
}

// Linked implements [rules.State].
func (t *tx) Linked(key string) []int64 {
	if t.leaf != 0 && key == rules.LinkAfter(t.leaf) {
		return nil
	}
	if !t.relinked && strings.HasPrefix(key, rules.LinksAfter) { // as each finish asks, which then costs no flush
		return t.raw.Linked(key, 0, unlimited)
	}
	return t.db().Linked(key, 0, unlimited)
}

// LiveSeats implements [rules.State].
func (t *tx) LiveSeats() []*Seat { return decodeAll[Seat](t, t.db().TopSeats(unlimited)) }

// apply takes a change into the transaction's state.
func (t *tx) apply(c *rules.Change) {
	t.head = c.Head
	for _, need := range c.Needs {
		if t.oldNeeds == nil {
			t.oldNeeds = map[int64]*Need{}
		}
		if _, dirty := t.oldNeeds[need.New.N]; !dirty {
			t.oldNeeds[need.New.N] = need.Old
		}
		t.needs[need.New.N] = need.New
		t.relinked = t.relinked || need.Old == nil || !slices.Equal(need.Old.After, need.New.After)
		if need.Old == nil && len(c.Needs) == 1 {
			t.leaf = need.New.N
		} else if need.New.N != t.leaf {
			t.leaf = 0
		}
	}
	for _, seat := range c.Seats {
		t.seats[seat.New.Handle] = seat.New
		if !slices.Contains(t.dirtySeats, seat.New.Handle) {
			t.dirtySeats = append(t.dirtySeats, seat.New.Handle)
		}
	}
	if c.Struck != 0 {
		t.raw.Link(rules.LinkStruck, c.Struck)
	}
}

// flush writes what has changed to the store.
func (t *tx) flush() {
	t.collect(0)
	t.writeOut()
}

// writeOut is flush without the entries that are still being signed.
func (t *tx) writeOut() {
	t.flushed -= t.raw.Writes()
	defer func() { t.flushed += t.raw.Writes() }()
	t.raw.Append(t.rows)
	t.rows, t.buffered = t.rows[:0], 0
	for _, n := range slices.Sorted(maps.Keys(t.oldNeeds)) { // a B-tree is quickest to add to at its end
		old, need := t.oldNeeds[n], t.needs[n]
		row := store.Need{N: n, Lane: need.Lane(), Touched: int64(need.Touched), Stale: int64(need.Stale()), Doc: t.room.decoded.needs.put(t, n, need)}
		t.raw.PutNeed(row, old == nil || old.Lane() != row.Lane)
		if old == nil {
			t.raw.NewName(rules.LinkAfter(n))
		}
		had, has := old.Links(), need.Links()
		for _, key := range had {
			if _, kept := slices.BinarySearch(has, key); !kept {
				t.raw.Unlink(key, n)
			}
		}
		for _, key := range has {
			if _, kept := slices.BinarySearch(had, key); !kept {
				t.raw.Link(key, n)
			}
		}
	}
	clear(t.oldNeeds)
	t.relinked = false
	for _, handle := range t.dirtySeats {
		seat := t.seats[handle]
		t.raw.PutSeat(handle, seat.Rank(), t.room.decoded.seats.put(t, handle, seat))
	}
	t.dirtySeats = t.dirtySeats[:0]
	if t.head.Charter != t.charter {
		t.charter = t.head.Charter
		t.raw.SetCharter(t.encode(t.charter))
	}
	if len(t.needs) > cachedNeeds {
		clear(t.needs)
		t.fetched = nil
	}
}

// A long transaction keeps at most this many needs and entries in memory.
const (
	cachedNeeds   = 16384
	bufferedRows  = 512
	bufferedBytes = 2 << 20
)

// The kinds of document that are kept beside the record.
const (
	asideKey      = "key"      // by handle: the sealed signing key
	asideStanding = "standing" // by handle: the hash of the standing key
	asideCursor   = "cursor"   // by handle
	asidePlace    = "place"    // by handle: where the seat last worked
	asideSession  = "session"  // by session: its presence
	asideCode     = "code"     // by the code's digest: the invitation
	asideGuesses  = "guesses"  // by origin: wrong codes
	asideReturn   = "return"   // by handle and origin
	asideDraft    = "draft"    // by handle and subject
	asidePosted   = "posted"   // by handle and draft: the entry that a person's approval made of it
)

func aside[T any](t *tx, kind, name string) *T {
	return decode[T](t, t.raw.Aside(kind, name, int64(t.now)))
}

func (t *tx) putAside(kind, name string, v any, expires Time) {
	t.raw.PutAside(kind, name, t.encode(v), int64(expires))
}
