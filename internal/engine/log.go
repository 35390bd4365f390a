package engine

import (
	"math"

	"dispatchroom/room/audit"
	"dispatchroom/store"
)

// A Log is a room's stored log as an [audit.Source]. Each item's note is its [*store.Entry].
type Log struct {
	rows  func(after int64, limit int, fn func(store.Entry) bool)
	err   func() error
	After int64
}

// NewLog returns one from its start. rows is a method such as [store.Tx.Log], and err reports its failure.
func NewLog(rows func(after int64, limit int, fn func(store.Entry) bool), err func() error) *Log {
	return &Log{rows, err, math.MinInt64}
}

// Read implements [audit.Source].
func (l *Log) Read(yield func(audit.Item) bool) error {
	// A limit keeps a database server from sending the whole log for each batch.
	const page = 128
	for more := true; more; {
		rows := 0
		l.rows(l.After, page, func(row store.Entry) bool {
			l.After, rows, more = row.Seq, rows+1, yield(audit.Item{Signed: row.Signed, Note: &row})
			return more
		})
		more = more && rows == page
	}
	return l.err()
}

// OutOf gives a progress function, which may be nil, the total that a replay cannot know.
func OutOf(total int64, progress func(done, total int64)) func(done, total int64) {
	if progress == nil {
		return nil
	}
	return func(done, _ int64) { progress(done, total) }
}
