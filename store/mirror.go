package store

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
)

// A mirror keeps what a process has lately read and written of a room on PostgreSQL, where each lookup
// is a round trip and most are made with the room locked. It is never trusted for its age: every write
// lists in the table turns the documents that it changed, and every transaction begins by reading that list.
type mirror struct {
	image atomic.Pointer[image]
}

// A turn is one write transaction. Its id tells it from one of the same number in a database that was since put back.
type turn struct{ n, id int64 }

const turnsSchema = `CREATE TABLE turns (n ROWKEY, id BIGINT NOT NULL, changed BYTES); INSERT INTO turns VALUES (0, (random() * 1e18)::bigint, NULL)`

const (
	keptTurns   = 64      // a process that is further behind starts afresh
	maxChanged  = 512     // a turn that changes more says that it changed everything
	mirrorBytes = 8 << 20 // of documents
	maxTail     = 1024    // entries
)

// An image is part of the room as it stands at one turn.
type image struct {
	mu    sync.Mutex
	turn  turn
	head  *Head // nil until a transaction has told it
	docs  map[string]mirrored
	bytes int
	tail  tail
	fresh int64 // the turn since which the tail holds
}

type mirrored struct {
	document
	since int64 // it has been so from this turn on
}

// A document is a need, a seat or an aside. Without bytes, there is none.
type document struct {
	bytes   []byte
	expires int64
}

// A tail has the routing of the entries after one seq through another. Its rows never change.
type tail struct {
	after, through int64
	rows           []routed
}

// A reflection is a transaction's use of an image. All its methods take nil, which knows and keeps nothing.
type reflection struct {
	image *image
	turn  turn  // that the transaction sees
	seq   int64 // the newest entry by then

	wrote    map[string]document
	appended []routed
	spoiled  bool // it wrote more than it listed, so the image tells it nothing
}

// catchUp asks what has changed since the image's turn. Call the function that it returns once c has answered.
func (m *mirror) catchUp(c *postgresConn) func() *reflection {
	img, from, limit := m.image.Load(), turn{}, 1
	if img != nil {
		img.mu.Lock()
		from, limit = img.turn, keptTurns
		img.mu.Unlock()
	}
	type change struct {
		turn
		changed []byte
	}
	var all []change
	var row change
	c.ask(`SELECT n, id, changed FROM turns WHERE n >= least($1, (SELECT max(n) FROM turns)) ORDER BY n DESC LIMIT $2`,
		[]any{from.n, limit}, []any{&row.n, &row.id, &row.changed}, func() bool {
			all = append(all, row)
			return true
		})
	return func() *reflection {
		if len(all) == 0 {
			return nil
		}
		if img == nil || all[len(all)-1].turn != from {
			img = &image{turn: all[0].turn, docs: map[string]mirrored{}}
			m.image.Store(img)
		}
		img.mu.Lock()
		defer img.mu.Unlock()
		for _, c := range slices.Backward(all) {
			img.advance(c.turn, c.changed)
		}
		return &reflection{image: img, turn: all[0].turn}
	}
}

// advance takes in the next turn, whose changed keys each end in a zero byte. Nil is all.
func (img *image) advance(next turn, changed []byte) {
	if next.n != img.turn.n+1 {
		return
	}
	if img.turn, img.head = next, nil; changed == nil {
		clear(img.docs)
		img.bytes, img.tail, img.fresh = 0, tail{}, next.n
	}
	for key := range bytes.SplitSeq(changed, []byte{0}) {
		if old, had := img.docs[string(key)]; had {
			img.bytes -= sizeOf(string(key), old.document)
			delete(img.docs, string(key))
		}
	}
}

func sizeOf(key string, doc document) int { return len(key) + len(doc.bytes) + 100 }

func (img *image) keep(key string, doc document) {
	if _, has := img.docs[key]; has {
		return
	}
	if img.bytes += sizeOf(key, doc); img.bytes > mirrorBytes {
		clear(img.docs)
		img.bytes = sizeOf(key, doc)
	}
	img.docs[key] = mirrored{doc, img.turn.n}
}

// extend adds to the tail, or starts it anew if that would leave a gap.
func (img *image) extend(more tail) {
	switch t := &img.tail; {
	case more.through <= t.through || len(more.rows) > maxTail:
	case more.after != t.through:
		*t = tail{more.after, more.through, slices.Clone(more.rows)}
	default:
		if t.through, t.rows = more.through, append(t.rows, more.rows...); len(t.rows) > 2*maxTail {
			cut := len(t.rows) - maxTail
			t.after, t.rows = t.rows[cut-1].Seq, slices.Clone(t.rows[cut:])
		}
	}
}

// update runs fn if the image still stands where the transaction began.
func (r *reflection) update(fn func(*image)) {
	if r == nil || r.spoiled {
		return
	}
	r.image.mu.Lock()
	defer r.image.mu.Unlock()
	if r.image.turn == r.turn {
		fn(r.image)
	}
}

func (r *reflection) recall(key string) (doc document, known bool) {
	if r == nil || r.spoiled {
		return doc, false
	}
	if doc, known = r.wrote[key]; known {
		return doc, true
	}
	r.image.mu.Lock()
	defer r.image.mu.Unlock()
	kept, known := r.image.docs[key]
	return kept.document, known && kept.since <= r.turn.n
}

// read notes a document that the transaction has looked up, and not written.
func (r *reflection) read(key string, doc document) {
	r.update(func(img *image) { img.keep(key, doc) })
}

func (r *reflection) write(key string, doc document) {
	switch {
	case r == nil || r.spoiled:
	case len(r.wrote) == maxChanged:
		r.spoil()
	case r.wrote == nil:
		r.wrote = map[string]document{key: doc}
	default:
		r.wrote[key] = doc
	}
}

func (r *reflection) append(e routed) {
	switch {
	case r == nil || r.spoiled:
	case len(r.appended) == maxTail:
		r.spoil()
	case e.routes != "":
		r.appended = append(r.appended, e)
	}
}

// spoil says that anything may have changed.
func (r *reflection) spoil() {
	if r != nil {
		r.wrote, r.appended, r.spoiled = nil, nil, true
	}
}

// tail returns what the image has of the committed entries' routing.
func (r *reflection) tail() (t tail) {
	if r == nil || r.spoiled {
		return t
	}
	r.image.mu.Lock()
	defer r.image.mu.Unlock()
	if r.image.fresh <= r.turn.n {
		t = r.image.tail
		t.through = min(t.through, r.seq)
	}
	return t
}

var putTurn = newPut("turns", "n, id, changed", 0, "")

// end writes a transaction's turn. Call the function that it returns once that is committed.
func (r *reflection) end(tx *Tx) (committed func()) {
	if r == nil || tx.writes == 0 {
		return func() {}
	}
	next := turn{r.turn.n + 1, rand.Int64()}
	var changed []byte
	if !r.spoiled {
		changed = []byte{}
	}
	for key := range r.wrote {
		changed = append(append(changed, key...), 0)
	}
	if tx.put(putTurn, next.n, next.id, changed); r.spoiled {
		// Nobody needs the earlier lists now, and after a redaction they may name its tags.
		tx.exec(`DELETE FROM turns WHERE n < $1`, next.n)
	} else if next.n%keptTurns == 0 {
		tx.exec(`DELETE FROM turns WHERE n >= $1 AND n < $2`, next.n-2*keptTurns, next.n-keptTurns)
	}
	return func() {
		img := r.image
		img.mu.Lock()
		defer img.mu.Unlock()
		if img.advance(next, changed); img.turn != next || r.spoiled {
			return
		}
		for key, doc := range r.wrote {
			img.keep(key, doc)
		}
		img.head = new(tx.Head)
		img.extend(tail{r.seq, tx.Head.Seq, r.appended})
	}
}
