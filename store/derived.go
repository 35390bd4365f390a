package store

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Need is a need's document with the columns by which it is found.
type Need struct {
	N              int64
	Lane           string
	Touched, Stale int64
	Doc            []byte
}

var (
	putNeed     = newPut("needs", "n, lane, touched, stale, doc", 1, "lane, touched, stale, doc")
	putSameLane = newPut("needs", "n, lane, touched, stale, doc", 1, "touched, stale, doc")
	putLink     = newPut("links", "name, n", 0, "")
	putSeat     = newPut("seats", "handle, rank, doc", 1, "rank, doc")
)

func needKey(n int64) string { return "#" + strconv.FormatInt(n, 10) }

// PutNeed adds or replaces a need. Unless it moved to another lane, that index is left alone.
func (tx *Tx) PutNeed(n Need, moved bool) {
	p := putSameLane
	if moved {
		p = putNeed
	}
	tx.put(p, n.N, n.Lane, n.Touched, n.Stale, n.Doc)
	tx.mirror.write(needKey(n.N), document{bytes: n.Doc})
}

// Need returns a need's document, or nil. Like every document, it must not be changed.
func (tx *Tx) Need(n int64) []byte {
	return tx.document(needKey(n), `SELECT doc, 0 FROM needs WHERE n = $1`, n).bytes
}

// Needs calls fn, in any order, with the documents of some needs. It must neither keep one nor use the transaction.
func (tx *Tx) Needs(all []int64, fn func(n int64, doc []byte)) {
	lookUp(tx, `SELECT doc FROM needs WHERE n = $1`, all, func(n int64, doc borrowed) { fn(n, doc) })
}

// NumbersIn returns, in any order, up to limit numbers of the needs in the lanes from lo up to but not including hi.
func (tx *Tx) NumbersIn(lo, hi string, limit int) []int64 {
	return column[int64](tx, `SELECT n FROM needs WHERE lane >= $1 AND lane < $2 ORDER BY lane LIMIT $3`, lo, hi, limit)
}

// NeedsIn returns the documents of a stretch of the needs in the lanes from lo
// up to but not including hi, by lane and number, or in the reverse order.
func (tx *Tx) NeedsIn(lo, hi string, reverse bool, offset, limit int) [][]byte {
	const from = `SELECT doc FROM needs WHERE lane >= $1 AND lane < $2 `
	if reverse {
		return column[[]byte](tx, from+`ORDER BY lane DESC, n DESC LIMIT $3 OFFSET $4`, lo, hi, limit, offset)
	}
	return column[[]byte](tx, from+`ORDER BY lane, n LIMIT $3 OFFSET $4`, lo, hi, limit, offset)
}

// A Queued is a need's place in a queue.
type Queued struct {
	Lane string
	N    int64
}

// queueQuery has a part for each lane, since for IN SQLite would build a table at
// each call. With a range in place of =, PostgreSQL too reads each from the index of lanes.
var queueQuery = func() string {
	var parts []string
	for _, p := range []string{"1", "2", "3", "4", "5"} {
		parts = append(parts, `SELECT lane, n FROM (SELECT lane, n FROM needs WHERE lane >= $`+p+` AND lane <= $`+p+` ORDER BY lane, n LIMIT $6) AS lane`+p)
	}
	return strings.Join(parts, " UNION ALL ")
}()

// Queue returns, in any order, the first needs of each of five lanes.
func (tx *Tx) Queue(lanes [5]string, limit int) (all []Queued) {
	var q Queued
	tx.each(queueQuery,
		[]any{lanes[0], lanes[1], lanes[2], lanes[3], lanes[4], limit}, []any{&q.Lane, &q.N}, func() bool {
			all = append(all, q)
			return true
		})
	return all
}

// Untouched returns up to limit needs in the lanes before hi that were last touched by a time, by lane and number.
func (tx *Tx) Untouched(hi string, by int64, limit int) []int64 {
	return column[int64](tx, `SELECT n FROM needs WHERE lane < $1 AND touched <= $2 ORDER BY lane, n LIMIT $3`, hi, by, limit)
}

// UntouchedAmong is [Tx.Untouched] for some needs alone.
func (tx *Tx) UntouchedAmong(some []int64, hi string, by int64, limit int) []int64 {
	return column[int64](tx, `SELECT n FROM NUMBERS CROSS JOIN needs WHERE n = value AND lane || '' < $2 AND touched <= $3 ORDER BY lane || '', n LIMIT $4`,
		numbers(some), hi, by, limit)
}

// LeastTouched returns up to limit needs in the lanes before hi, with when each was last touched, the earliest first.
func (tx *Tx) LeastTouched(hi string, limit int) (needs, touched []int64) {
	var n, at int64
	tx.each(`SELECT n, touched FROM needs WHERE lane < $1 ORDER BY touched LIMIT $2`, []any{hi, limit}, []any{&n, &at}, func() bool {
		needs, touched = append(needs, n), append(touched, at)
		return true
	})
	return needs, touched
}

// Stale is [Tx.Untouched] for the column stale, the stalest first.
func (tx *Tx) Stale(hi string, by int64, limit int) []int64 {
	return column[int64](tx, `SELECT n FROM needs WHERE lane < $1 AND stale <= $2 ORDER BY stale, n LIMIT $3`, hi, by, limit)
}

// Oldest returns the least touched and stale among the needs in the lanes before hi, or else now.
func (tx *Tx) Oldest(hi string, now int64) (touched, stale int64) {
	tx.one(`SELECT coalesce(min(touched), $2), coalesce(min(stale), $2) FROM needs WHERE lane < $1`, []any{hi, now}, &touched, &stale)
	return touched, stale
}

// Link files a number under a name.
func (tx *Tx) Link(name string, n int64) {
	tx.put(putLink, name, n)
	tx.mirror.write(linksKey(name), document{bytes: []byte{}})
}

// The mirror has no links, only whether a name is known to have none.
func linksKey(name string) string { return "&" + name }

// NewName says that nothing is filed under a name, because it has only just come to exist.
func (tx *Tx) NewName(name string) {
	if _, known := tx.mirror.recall(linksKey(name)); !known {
		tx.mirror.write(linksKey(name), document{})
	}
}

// Unlink reverses [Tx.Link].
func (tx *Tx) Unlink(name string, n int64) {
	tx.exec(`DELETE FROM links WHERE name = $1 AND n = $2`, name, n)
}

// Linked returns, ascending, up to limit of the numbers under a name that are greater than after.
func (tx *Tx) Linked(name string, after int64, limit int) []int64 {
	if doc, known := tx.mirror.recall(linksKey(name)); known && doc.bytes == nil || !storable(name) {
		return nil
	}
	return column[int64](tx, `SELECT n FROM links WHERE name = $1 AND n > $2 ORDER BY n LIMIT $3`, name, after, limit)
}

// LinkedAmong returns, ascending, those of some numbers that are filed under a name.
func (tx *Tx) LinkedAmong(name string, some []int64) []int64 {
	if !storable(name) || len(some) == 0 {
		return nil
	}
	linked := column[int64](tx, `SELECT value FROM NUMBERS WHERE (SELECT n FROM links WHERE name = $2 AND n = value) IS NOT NULL`, numbers(some), name)
	slices.Sort(linked)
	return linked
}

// storable reports whether a name could be stored. Looking up any other would fail a transaction on PostgreSQL.
func storable(name string) bool { return utf8.ValidString(name) && !strings.ContainsRune(name, 0) }

// HasLinks reports whether any number is filed under a name that starts with an ASCII prefix.
func (tx *Tx) HasLinks(prefix string) bool {
	return tx.one(`SELECT n FROM links WHERE name >= $1 AND name < $2 LIMIT 1`, []any{prefix, prefix + "\U0010FFFF"}, new(int64))
}

func seatKey(handle string) string { return "@" + handle }

// PutSeat adds or replaces a seat. A rank of zero keeps it out of [Tx.TopSeats].
func (tx *Tx) PutSeat(handle string, rank int64, doc []byte) {
	tx.put(putSeat, handle, rank, doc)
	tx.mirror.write(seatKey(handle), document{bytes: doc})
}

// Seat returns a seat's document, or nil.
func (tx *Tx) Seat(handle string) []byte {
	return tx.document(seatKey(handle), `SELECT doc, 0 FROM seats WHERE handle = $1`, handle).bytes
}

// TopSeats returns the documents of the seats with the highest ranks.
func (tx *Tx) TopSeats(limit int) [][]byte {
	return column[[]byte](tx, `SELECT doc FROM seats WHERE live ORDER BY rank DESC LIMIT $1`, limit)
}

// AllSeats returns every seat's document, by handle.
func (tx *Tx) AllSeats() [][]byte {
	return column[[]byte](tx, `SELECT doc FROM seats ORDER BY handle`)
}
