package store

import (
	"hash/maphash"
	"math"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A Comparison holds the derived tables against a replay of the log. It keeps
// the sum of each table's rows' hashes under a fresh seed, which takes no memory.
type Comparison struct {
	seed maphash.Seed
	sums map[*derived]uint64
}

// NewComparison returns one that expects empty tables.
func NewComparison() *Comparison {
	return &Comparison{seed: maphash.MakeSeed(), sums: map[*derived]uint64{}}
}

// Entry expects the rows that an entry adds for good.
func (c *Comparison) Entry(e *record.Entry, change *rules.Change) {
	c.expect(entryRelations(e, change)...)
}

// Need expects a need as the log leaves it.
func (c *Comparison) Need(n *rules.Need) { c.expect(append(needRelations(n), needRow(n))...) }

// Seat expects a seat as the log leaves it.
func (c *Comparison) Seat(s *rules.Seat) { c.expect(append(seatRelations(s), seatRow(s))...) }

// Question expects a question that still waits.
func (c *Comparison) Question(q rules.Question) { c.expect(questionRow(q)) }

func (c *Comparison) expect(rows ...row) {
	for _, r := range rows {
		c.sums[r.table] += c.hash(r.values)
	}
}

// hash treats alike what the databases return differently.
func (c *Comparison) hash(values []any) (sum uint64) {
	for _, value := range values {
		var h uint64
		switch v := value.(type) {
		case string:
			h = maphash.String(c.seed, storable(v))
		case int64:
			h = uint64(v)
		case bool:
			if v {
				h = 1
			}
		default:
			h = math.MaxUint64
		}
		sum = maphash.Comparable(c.seed, [2]uint64{sum, h})
	}
	return sum
}

// Differs returns the first table that is not as expected, or "".
func (c *Comparison) Differs(tx *Tx, head rules.Head) string {
	if tx.Head.Damage != nil || tx.Head.Tally != head.Tally || encode(tx.Head.Charter) != encode(head.Charter) {
		return "room"
	}
	for _, table := range derivedTables {
		values, dest := make([]any, len(table.columns)), make([]any, len(table.columns))
		for i := range dest {
			dest[i] = &values[i]
		}
		var sum uint64
		tx.each(`SELECT `+strings.Join(table.columns, ", ")+` FROM `+table.name, nil, dest, func() bool {
			sum += c.hash(values)
			return true
		})
		if sum != c.sums[table] {
			return table.name
		}
	}
	return ""
}

// ClearDerived empties the derived tables. [Tx.Apply] and [Tx.Rederive] must follow for every entry, in order.
func (tx *Tx) ClearDerived() {
	for _, table := range derivedTables {
		tx.exec(`DELETE FROM ` + table.name)
	}
	tx.exec(tx.backend.dialect().search.clear)
	tx.Head.Indexed, tx.Head.Due = 0, 0
	tx.savedHead.Tally.Seats = -1 // so that it is written, whatever was read
}

var rederive = `UPDATE entries SET ` + equalities(strings.Split(factColumns+", hashes", ", "), ", ") + ` WHERE seq = $10`

// Rederive replaces the columns of an entry that follow from the log.
func (tx *Tx) Rederive(e *Entry) {
	tx.exec(rederive, append(e.values(), e.Hashes, e.Seq)...)
	if e.Seq == tx.Head.Seq {
		tx.Head.Hashes = e.Hashes
	}
}

// EraseWords takes an entry's words out of the log. Copies linger in the database's files until [DB.Scrub].
func (tx *Tx) EraseWords(seq int64) { tx.exec(`UPDATE entries SET words = NULL WHERE seq = $1`, seq) }
