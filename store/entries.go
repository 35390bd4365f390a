package store

import (
	"cmp"
	"slices"
	"strconv"
)

// An Entry is a row of the log.
type Entry struct {
	Seq                int64
	Record, Sig, Words []byte // Words is nil once redacted

	Seat   string
	Volume int
	Routes string // separated by spaces
	Thread int64
	Tally  []byte
	Hashes []byte // the Merkle hashes that this entry completes, its own first
}

var putEntry = newPut("entries", "seq, seat, volume, routes, thread, tally, hashes, sig, record, words", 0, "")

// Append adds entries, which must continue the log without a gap.
func (tx *Tx) Append(entries []Entry) {
	if len(entries) == 0 {
		return
	}
	through := Indexed(entries[len(entries)-1].Seq)
	if through > tx.Head.Seq {
		tx.indexRoutes(Indexed(tx.Head.Seq), tx.Head.Seq)
	}
	for i := range entries {
		e := &entries[i]
		tx.put(putEntry, e.Seq, e.Seat, e.Volume, e.Routes, e.Thread, e.Tally, e.Hashes, e.Sig, e.Record, e.Words)
		tx.Head.Seq, tx.Head.Hashes, tx.Head.Tally = e.Seq, e.Hashes, e.Tally
		if e.Thread == e.Seq { // a need's own words, which its claim shows
			tx.mirror.write(wordsKey(e.Seq), document{bytes: e.Words})
		}
		r := routed{Hit{e.Seq, e.Volume}, e.Seat, e.Routes}
		if tx.mirror.append(r); e.Seq <= through {
			tx.addRoutes(r)
		}
	}
}

const entryColumns = `SELECT seq, seat, volume, routes, thread, tally, hashes, sig, record, words FROM entries `

// Entries calls fn for each entry after a seq, in order, until it returns false or
// has had limit of them. fn may keep the entry, and must not use the transaction.
func (tx *Tx) Entries(after int64, limit int, fn func(Entry) bool) {
	var e Entry
	tx.each(entryColumns+`WHERE seq > $1 ORDER BY seq LIMIT $2`, []any{after, limit},
		[]any{&e.Seq, &e.Seat, &e.Volume, &e.Routes, &e.Thread, &e.Tally, &e.Hashes, &e.Sig, &e.Record, &e.Words},
		func() bool { return fn(e) })
}

// Entry returns the seat, thread, record and words of one entry.
func (tx *Tx) Entry(seq int64) (e Entry, found bool) {
	e.Seq = seq
	found = tx.one(`SELECT seat, thread, record, words FROM entries WHERE seq = $1`, []any{seq}, &e.Seat, &e.Thread, &e.Record, &e.Words)
	return e, found
}

// EntriesAt returns, oldest first, some entries without their tally and hashes.
func (tx *Tx) EntriesAt(seqs []int64) (all []Entry) {
	if len(seqs) == 0 {
		return nil
	}
	var e Entry
	tx.each(`SELECT seq, seat, routes, thread, sig, record, words FROM NUMBERS CROSS JOIN entries WHERE seq = value`, []any{numbers(seqs)},
		[]any{&e.Seq, &e.Seat, &e.Routes, &e.Thread, &e.Sig, &e.Record, &e.Words}, func() bool {
			all = append(all, e)
			return true
		})
	slices.SortFunc(all, func(a, b Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return all
}

// Threads returns the thread of each of some entries.
func (tx *Tx) Threads(seqs []int64) (threads []int64) {
	found := map[int64]int64{}
	lookUp(tx, `SELECT coalesce(max(thread), 0) FROM entries WHERE seq = $1`, seqs, func(seq, thread int64) { found[seq] = thread })
	for _, seq := range seqs {
		threads = append(threads, found[seq])
	}
	return threads
}

// Words returns the words of an entry that exists, or nil.
func (tx *Tx) Words(seq int64) []byte {
	return tx.document(wordsKey(seq), `SELECT words, 0 FROM entries WHERE seq = $1`, seq).bytes
}

func wordsKey(seq int64) string { return "=" + strconv.FormatInt(seq, 10) }

// Hashes returns the Merkle hashes that an entry completed.
func (tx *Tx) Hashes(seq int64) (hashes []byte) {
	tx.one(`SELECT hashes FROM entries WHERE seq = $1`, []any{seq}, &hashes)
	return hashes
}
