package store

import (
	"bytes"
	"errors"
	"sync"

	"github.com/go-json-experiment/json"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Head is the room's row and its newest entry.
type Head struct {
	rules.Head
	Seq    int64  // of the newest entry; 0 in an empty room
	Hashes []byte // of that entry

	Frozen     bool        // the room takes no more entries
	Indexed    int64       // the search index holds the entries through here
	Swept, Due record.Time // the last sweep, and the next

	// Damage is why the charter or the tally cannot be read, if so.
	Damage error
	// WentBack is set if the database has lost an entry that this process has seen.
	WentBack *Sighting

	version int64
}

// A Sighting is an entry that a process has seen.
type Sighting struct {
	Seq     int64
	Rewound int64 // [rules.Charter.Rewound] at the time
	hashes  []byte
}

func (tx *Tx) readHead(seen *Sighting) {
	h := &tx.Head
	var charter, tally, seenHashes []byte
	var seenSeq int64
	if seen != nil {
		seenSeq = seen.Seq
	}
	const query = `SELECT r.version, r.frozen, r.charter, r.tally, r.indexed, r.swept, r.due, coalesce(e.seq, 0), e.hashes,
		(SELECT hashes FROM entries WHERE seq = $1) FROM room r LEFT JOIN entries e ON e.seq = (SELECT max(seq) FROM entries)`
	if !tx.one(query, []any{seenSeq}, &h.version, &h.Frozen, &charter, &tally, &h.Indexed, (*int64)(&h.Swept), (*int64)(&h.Due), &h.Seq, &h.Hashes, &seenHashes) {
		tx.Damaged(errors.New("the table room has no row"))
	}
	if seen != nil && !bytes.Equal(seen.hashes, seenHashes) {
		h.WentBack = seen
	}
	if charter != nil || h.Seq != 0 {
		h.Charter = new(rules.Charter)
		h.Damage = errors.Join(json.Unmarshal(charter, h.Charter), json.Unmarshal(tally, &h.Tally))
	}
	tx.savedHead = *h
}

func (tx *Tx) saveHead() {
	h, saved := &tx.Head, &tx.savedHead
	if h.Charter != saved.Charter {
		tx.exec(`UPDATE room SET charter = $1`, []byte(encode(h.Charter)))
	}
	if h.Tally != saved.Tally {
		tx.exec(`UPDATE room SET tally = $1`, encode(h.Tally))
	}
	if h.Frozen != saved.Frozen || h.Indexed != saved.Indexed || h.Swept != saved.Swept || h.Due != saved.Due {
		tx.exec(`UPDATE room SET frozen = $1, indexed = $2, swept = $3, due = $4`, h.Frozen, h.Indexed, int64(h.Swept), int64(h.Due))
	}
	*saved = *h
}

// A highWater keeps the furthest entry that a process has seen. Nil keeps nothing.
type highWater struct {
	mu   sync.Mutex
	seen *Sighting
}

func (w *highWater) get() *Sighting {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen
}

// raise takes the head of a transaction that began after a sighting. Once a
// write has cleared WentBack, the room goes on from its head, though that is earlier.
func (w *highWater) raise(before *Sighting, head Head, wrote bool) {
	if w == nil || head.WentBack != nil || head.Seq == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen == nil || head.Seq > w.seen.Seq || wrote && w.seen == before {
		w.seen = &Sighting{head.Seq, head.Charter.Rewound, head.Hashes}
	}
}
