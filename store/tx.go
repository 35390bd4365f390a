package store

import (
	"errors"

	"github.com/go-json-experiment/json"

	"dispatchroom/store/postings"
)

// A Tx is a transaction. Its first failure sticks: later statements do nothing
// and return zero values, and [DB.Run] rolls back and returns that failure.
type Tx struct {
	// Head is the room's row and its newest entry, kept current through the transaction.
	Head Head

	conn      conn // nil in a peek
	mirror    *reflection
	index     *postings.Index
	committed bool
	err       error
	writes    int
}

// Head is where the room stands.
type Head struct {
	Version int
	Frozen  bool
	Charter []byte
	Clock   Clock
	Seq     int64  // of the newest entry; 0 in an empty room
	Hashes  []byte // of that entry
	Tally   []byte // likewise
}

// Clock says when time will next matter. Times are milliseconds since 1970.
type Clock struct {
	Swept int64 // the last sweep
	Due   int64 // nothing falls due before this
	Aged  int64 // no need is aging before this
}

// Err returns the transaction's failure, if it has one.
func (tx *Tx) Err() error { return tx.err }

// Fail makes err, unless it is nil, the transaction's failure, and returns the first one.
func (tx *Tx) Fail(err error) error {
	if tx.err == nil {
		tx.err = err
	}
	return tx.err
}

// run calls fn. Once the transaction has failed, lookups return nothing, also for
// what must be there; if fn trips over that, the failure is what to report.
func (tx *Tx) run(fn func(*Tx) error) error {
	defer func() {
		if tx.err != nil {
			_ = recover()
		}
	}()
	return fn(tx)
}

// Writes counts the statements so far that may have changed something.
func (tx *Tx) Writes() int { return tx.writes }

func (tx *Tx) usable() bool {
	if tx.conn == nil && tx.err == nil {
		tx.err = errNotAtHand
	}
	return tx.err == nil
}

func (tx *Tx) exec(query string, args ...any) {
	if tx.usable() {
		tx.writes++
		tx.err = tx.conn.exec(query, args...)
	}
}

// each scans every row of a query into dest and then calls fn, until fn returns false.
// fn must run no statement of its own.
func (tx *Tx) each(query string, args, dest []any, fn func() bool) {
	if tx.usable() {
		_ = tx.Fail(tx.conn.each(query, args, dest, fn))
	}
}

// one scans a query's first row into dest, and reports whether there was one.
func (tx *Tx) one(query string, args []any, dest ...any) (found bool) {
	tx.each(query, args, dest, func() bool {
		found = true
		return false
	})
	return found
}

// document looks one up with a query for its bytes and when it expires, unless the mirror has it.
func (tx *Tx) document(key, query string, args ...any) document {
	doc, known := tx.mirror.recall(key)
	if !known {
		doc = document{}
		if tx.one(query, args, &doc.bytes, &doc.expires); tx.err == nil {
			tx.mirror.read(key, doc)
		}
	}
	return doc
}

// column returns a query's only column.
func column[T any](tx *Tx, query string, args ...any) []T {
	var all []T
	var v T
	tx.each(query, args, []any{&v}, func() bool {
		all = append(all, v)
		return true
	})
	return all
}

// borrowed is bytes that are good only until the next row.
type borrowed []byte

// ScanBytes is how pgx fills it.
func (b *borrowed) ScanBytes(v []byte) error {
	*b = v
	return nil
}

// lookUp runs, in one round trip, a query for one thing with each of some numbers as $1. fn gets them in any order.
func lookUp[T any](tx *Tx, query string, all []int64, fn func(n int64, v T)) {
	var v T
	if len(all) > 0 && tx.usable() {
		_ = tx.Fail(tx.conn.eachOf(query, all, &v, func(n int64) { fn(n, v) }))
	}
}

// numbers returns the argument $1 of a query that reads the column value from NUMBERS.
func numbers(all []int64) string {
	list, _ := json.Marshal(all) // it cannot fail
	return string(list)
}

func (tx *Tx) readHead() {
	h := &tx.Head
	// A later schema must keep this query and the mirror's working, or an older program could not say why it refuses.
	const query = `SELECT r.version, r.frozen, r.charter, r.swept, r.due, r.aged, coalesce(e.seq, 0), e.hashes, e.tally
		FROM room r LEFT JOIN entries e ON e.seq = (SELECT max(seq) FROM entries)`
	if !tx.one(query, nil, &h.Version, &h.Frozen, &h.Charter, &h.Clock.Swept, &h.Clock.Due, &h.Clock.Aged, &h.Seq, &h.Hashes, &h.Tally) {
		_ = tx.Fail(errors.New("the database is damaged: the table room has no row"))
	}
}

// SetCharter replaces the room's own document.
func (tx *Tx) SetCharter(doc []byte) {
	tx.Head.Charter = doc
	tx.exec(`UPDATE room SET charter = $1`, doc)
}

// SetClock replaces the room's clock.
func (tx *Tx) SetClock(c Clock) {
	tx.Head.Clock = c
	tx.exec(`UPDATE room SET swept = $1, due = $2, aged = $3`, c.Swept, c.Due, c.Aged)
}
