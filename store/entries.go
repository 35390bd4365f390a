package store

import (
	"slices"
	"sort"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// An Entry is a row of the log.
type Entry struct {
	Seq int64
	record.Signed
	Facts
	Hashes []byte // of the Merkle subtrees that it completes, its own first

	// A lookup by number also says what later entries did to it.
	Struck bool
}

// Facts are the columns of an entry that follow from the rules.
type Facts struct {
	At          record.Time
	Seat        string
	Verb        record.Verb
	Thread      int64
	Panic, Asks bool
	Answers     int64
	PreviousRow int64
}

// FactsOf returns them for an entry and what it changes.
func FactsOf(e *record.Entry, c *rules.Change) Facts {
	return Facts{e.At, e.Seat, e.Post.Verb, c.Thread, e.Post.Panic, c.Asked != nil, c.Answers, c.PreviousRow}
}

const factColumns = "at, seat, verb, thread, panic, asks, answers, previous_row"

func (f *Facts) values() []any {
	return []any{int64(f.At), f.Seat, string(f.Verb), f.Thread, f.Panic, f.Asks, f.Answers, f.PreviousRow}
}

func (e *Entry) fields() []any {
	return []any{(*int64)(&e.At), &e.Seat, (*string)(&e.Verb), &e.Thread, &e.Panic, &e.Asks, &e.Answers, &e.PreviousRow,
		&e.Hashes, &e.Seq, &e.Sig, &e.Record, &e.Words}
}

const entryColumns = factColumns + ", hashes, seq, sig, record, words"

var insertEntry = insertInto("entries", strings.Split(entryColumns, ", "))

// Append adds an entry, which must continue the log without a gap.
func (tx *Tx) Append(e *Entry) {
	var words any
	if e.Words != nil {
		words = e.Words
	}
	tx.exec(insertEntry, append(e.values(), e.Hashes, e.Seq, e.Sig, e.Record, words)...)
	tx.Head.Seq, tx.Head.Hashes = e.Seq, e.Hashes
}

// Entries calls fn for each entry after a seq, in order, until it returns false or
// has had limit of them. fn may keep the entry, and must not use the transaction.
func (tx *Tx) Entries(after int64, limit int, fn func(Entry) bool) {
	var e Entry
	tx.each(`SELECT `+entryColumns+` FROM entries WHERE seq > $1 ORDER BY seq LIMIT $2`, []any{after, limit}, e.fields(), func() bool { return fn(e) })
}

// Log is [Tx.Entries] for the log alone, whatever has become of the other columns.
func (tx *Tx) Log(after int64, limit int, fn func(Entry) bool) { tx.log("entries", after, limit, fn) }

func (tx *Tx) log(table string, after int64, limit int, fn func(Entry) bool) {
	var e Entry
	tx.each(`SELECT seq, sig, record, words FROM `+table+` WHERE seq > $1 ORDER BY seq LIMIT $2`, []any{after, limit},
		[]any{&e.Seq, &e.Sig, &e.Record, &e.Words}, func() bool { return fn(e) })
}

const selectEntries = `SELECT ` + entryColumns + `, EXISTS (SELECT 1 FROM strikes WHERE strikes.seq = entries.seq) FROM `

func (tx *Tx) entries(from string, args ...any) (all []Entry) {
	var e Entry
	tx.each(selectEntries+from, args, append(e.fields(), &e.Struck), func() bool {
		all = append(all, e)
		return true
	})
	return all
}

// Entry returns one entry, or nil.
func (tx *Tx) Entry(seq int64) *Entry {
	if seq <= 0 {
		return nil
	}
	if found := tx.entries(`entries WHERE seq = $1`, seq); len(found) > 0 {
		return &found[0]
	}
	return nil
}

// EntriesAt returns those of some entries that exist, in the order given.
func (tx *Tx) EntriesAt(seqs []int64) []Entry {
	if len(seqs) == 0 {
		return nil
	}
	return tx.entries(`NUMBERS($1) CROSS JOIN entries WHERE seq = value ORDER BY key`, numbers(seqs))
}

// Words returns the words of some entries, by seq. A redacted one has none.
func (tx *Tx) Words(seqs ...int64) map[int64]record.Words {
	found := map[int64]record.Words{}
	var seq int64
	var doc []byte
	read := func() bool {
		found[seq] = *decode[record.Words](tx, doc)
		return true
	}
	seqs = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(seqs))), func(seq int64) bool { return seq <= 0 })
	if len(seqs) > 0 {
		tx.each(`SELECT seq, words FROM NUMBERS($1) CROSS JOIN entries WHERE seq = value AND words IS NOT NULL`, []any{numbers(seqs)}, []any{&seq, &doc}, read)
	}
	return found
}

// Fact implements [rules.State].
func (tx *Tx) Fact(seq int64) *rules.Fact {
	row := tx.Entry(seq)
	if row == nil {
		return nil
	}
	e, err := record.Signed{Record: row.Record}.Decode()
	if err != nil {
		tx.Damaged(err)
		return nil
	}
	waits := row.Asks && tx.one(`SELECT seq FROM questions WHERE seq = $1`, []any{seq}, new(int64))
	return &rules.Fact{ID: e.ID, Seat: e.Seat, Verb: e.Post.Verb, Thread: row.Thread, Struck: row.Struck, Asked: row.Asks, Waits: waits}
}

// FirstSince returns the first entry at or after a time, or the seq that the next will have. It takes times to ascend.
func (tx *Tx) FirstSince(since record.Time) int64 {
	return 1 + int64(sort.Search(int(tx.Head.Seq), func(i int) bool {
		var at int64
		tx.one(`SELECT at FROM entries WHERE seq = $1`, []any{int64(i + 1)}, &at)
		return record.Time(at) >= since
	}))
}

// Struck returns those of the entries after one seq through another that were struck.
func (tx *Tx) Struck(after, through int64) []int64 {
	return column[int64](tx, `SELECT seq FROM strikes WHERE seq > $1 AND seq <= $2 ORDER BY seq`, after, through)
}

// Redaction returns the entry that first redacted another, or 0.
func (tx *Tx) Redaction(seq int64) (by int64) {
	tx.one(`SELECT by_entry FROM redactions WHERE seq = $1 ORDER BY by_entry LIMIT 1`, []any{seq}, &by)
	return by
}

// Panics returns the newest panics, newest first.
func (tx *Tx) Panics(limit int) []Entry {
	return tx.entries(`entries WHERE panic ORDER BY seq DESC LIMIT $1`, limit)
}

// RowsAt returns, for each seat whose row of the status table was set after an entry, the post that had set it by then. Zero is none.
func (tx *Tx) RowsAt(seq int64) map[string]int64 {
	rows := map[string]int64{}
	var seat string
	var previous int64
	tx.each(`SELECT seat, previous_row FROM entries WHERE seq > $1 AND previous_row > 0 AND previous_row <= $1`, []any{seq}, []any{&seat, &previous}, func() bool {
		rows[seat] = previous
		return true
	})
	return rows
}

// Hashes returns the Merkle hashes that an entry completed.
func (tx *Tx) Hashes(seq int64) (hashes []byte) {
	tx.one(`SELECT hashes FROM entries WHERE seq = $1`, []any{seq}, &hashes)
	return hashes
}

// Acknowledgements returns a seat's acks that came after an entry.
func (tx *Tx) Acknowledgements(by string, after int64) []Entry {
	return tx.entries(`entries WHERE verb = 'fp:ack' AND seat = $1 AND seq > $2`, by, after)
}
