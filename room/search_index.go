package room

import (
	"context"
	"sync"

	"dispatchroom/room/terms"
	"dispatchroom/store"
	"dispatchroom/store/postings"
)

// No write waits for the search index. The process whose commit completes a
// block of entries fills it afterwards, in batches that hold the write lock briefly.
const (
	indexBlock      = postings.BlockSize
	indexBatch      = 8 * indexBlock
	indexBatchBytes = 128 << 10 // of pages
)

// An indexer is the one goroutine of a Room that may be filling the index.
type indexer struct {
	batch   sync.Mutex // held through a batch
	mu      sync.Mutex
	running bool
	stopped bool
	done    sync.WaitGroup
}

// indexSoon brings the search index up to date in the background.
func (r *Room) indexSoon() {
	x := &r.indexer
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.running || x.stopped {
		return
	}
	x.running = true
	x.done.Go(func() {
		for goOn := true; goOn; {
			// A failure costs searches only time, and the next block tries again.
			at, head, err := r.indexMore(context.Background())
			x.mu.Lock()
			goOn = err == nil && head-at >= indexBlock && !x.stopped
			x.running = goOn
			x.mu.Unlock()
		}
	})
}

// stop waits for the batch that is under way, and starts no other.
func (x *indexer) stop() {
	x.mu.Lock()
	x.stopped = true
	x.mu.Unlock()
	x.done.Wait()
}

// Index fills the search index now, and tells progress how far it has come.
// Searches are right without it, but slower while the index is far behind, as after an import.
func (r *Room) Index(ctx context.Context, progress func(done, total int64)) error {
	for {
		at, head, err := r.indexMore(ctx)
		if err != nil {
			return explain(err)
		}
		if progress(at, head); head-at < indexBlock {
			return nil
		}
	}
}

// indexMore adds one batch to the index, and returns where the index and the log
// then end. It reads and folds the text before it takes the write lock.
func (r *Room) indexMore(ctx context.Context) (at, head int64, err error) {
	db, err := r.database(ctx, false)
	if err != nil {
		return 0, 0, err
	}
	r.indexer.batch.Lock()
	defer r.indexer.batch.Unlock()
	var blocks [][]postings.Page
	var from int64
	var worded int
	err = db.View(ctx, func(raw *store.Tx) error {
		t, size := r.begin(raw), 0
		if from, head = raw.Searched(), t.seq; raw.Head.Frozen {
			head = from
		}
		block := postings.Block{}
		var keys []uint32
		for at = from; at+indexBlock <= min(head, from+indexBatch) && size < indexBatchBytes; at += indexBlock {
			clear(block)
			raw.Texts(at, at+indexBlock, func(row store.Entry) bool {
				keys = t.appendKeys(keys[:0], row)
				block.Add(row.Seq, keys)
				worded++
				return raw.Err() == nil
			})
			pages := block.Pages(at / indexBlock)
			for _, page := range pages {
				size += len(page.Lists)
			}
			blocks = append(blocks, pages)
		}
		return ctx.Err()
	})
	if err != nil || at <= from {
		return from, head, err
	}
	err = db.Run(ctx, store.Unsynced, func(raw *store.Tx) error {
		// Another process may have come first, or redacted one of these entries since.
		if now := raw.Searched(); now != from || raw.Worded(from, at) != worded || raw.Head.Frozen {
			at = now
			return nil
		}
		for _, pages := range blocks {
			raw.AddBlock(pages)
		}
		return nil
	})
	return at, head, err
}

// inThread is a key of every entry that has others and stands in a need's thread.
const inThread = 0

// appendKeys appends the keys under which the index files an entry. Some may repeat.
func (t *tx) appendKeys(keys []uint32, row store.Entry) []uint32 {
	before := len(keys)
	if keys = terms.AppendKeys(keys, t.folded(row)); len(keys) > before && row.Thread != 0 {
		keys = append(keys, inThread)
	}
	return keys
}

// unindex takes an entry's keys out of the search index. Call it before erasing the entry's words.
func (t *tx) unindex(seq int64) {
	if row, found := t.db().Entry(seq); found && seq <= t.raw.Searched() {
		t.raw.Index().Remove(seq, t.appendKeys(nil, row))
	}
}
