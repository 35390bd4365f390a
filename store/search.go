package store

import (
	"dispatchroom/store/postings"
)

// The search index is derived, and runs behind the log: the table searched says how many blocks it holds.

// Searched returns the seq through which the search index is filled.
func (tx *Tx) Searched() int64 { return tx.Index().Blocks * postings.BlockSize }

// Index returns the search index. Add to it with [Tx.AddBlock].
func (tx *Tx) Index() *postings.Index {
	if tx.index == nil {
		tx.index = &postings.Index{Table: searchTable{tx}, Far: tx.mirror != nil}
		tx.one(`SELECT blocks FROM searched`, nil, &tx.index.Blocks)
	}
	return tx.index
}

// AddBlock adds the next block of entries to the search index.
func (tx *Tx) AddBlock(pages []postings.Page) {
	tx.Index().Append(pages)
	tx.exec(`UPDATE searched SET blocks = $1`, tx.index.Blocks)
}

// ClearSearch empties the search index, which then fills again.
func (tx *Tx) ClearSearch() {
	tx.exec(`DELETE FROM search`)
	tx.exec(`UPDATE searched SET blocks = 0`)
	tx.index = nil
}

// searchTable implements [postings.Table].
type searchTable struct{ *Tx }

func (t searchTable) Pages(lo, hi int64, limit int) (pages []postings.Page) {
	var p postings.Page
	t.each(`SELECT id, lists FROM search WHERE id >= $1 AND id <= $2 ORDER BY id LIMIT $3`, []any{lo, hi, limit}, []any{&p.ID, &p.Lists}, func() bool {
		pages = append(pages, p)
		return true
	})
	return pages
}

func (t searchTable) Seek(ids []int64, fn func(id int64, lists []byte)) {
	lookUp(t.Tx, `SELECT lists FROM search WHERE id >= $1 AND id <= $1 | 4294967295 ORDER BY id LIMIT 1`, ids,
		func(id int64, lists borrowed) { fn(id, lists) })
}

var putPage = newPut("search", "id, lists", 0, "")

func (t searchTable) Put(p postings.Page) { t.put(putPage, p.ID, p.Lists) }

func (t searchTable) Drop(lo, hi int64) {
	t.exec(`DELETE FROM search WHERE id >= $1 AND id <= $2`, lo, hi)
}

// Worded counts the entries in a stretch of the log that still have their words.
func (tx *Tx) Worded(after, through int64) (n int) {
	tx.one(`SELECT count(*) FROM entries WHERE seq > $1 AND seq <= $2 AND words IS NOT NULL`, []any{after, through}, &n)
	return n
}

// Texts calls fn with the seq, seat, thread, record and words of each entry in a stretch
// of the log that has words, the newest first, until it returns false. fn must not use the transaction.
func (tx *Tx) Texts(after, through int64, fn func(Entry) bool) {
	var e Entry
	tx.each(`SELECT seq, seat, thread, record, words FROM entries WHERE seq > $1 AND seq <= $2 AND words IS NOT NULL ORDER BY seq DESC`,
		[]any{after, through}, []any{&e.Seq, &e.Seat, &e.Thread, &e.Record, &e.Words}, func() bool { return fn(e) })
}
