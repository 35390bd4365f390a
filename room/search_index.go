package room

import (
	"context"
	"hash/fnv"
	"sync"
	"sync/atomic"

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

// An indexer lets one goroutine of a Room at a time fill the index.
type indexer struct {
	filling sync.Mutex
	asked   atomic.Int32 // callers of [Room.Index], to whom the background gives way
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
		// A failure costs searches only time, and the next block tries again.
		_ = r.fillIndex(context.Background(), func(int64, int64) bool {
			x.mu.Lock()
			defer x.mu.Unlock()
			return !x.stopped && x.asked.Load() == 0
		})
		x.mu.Lock()
		defer x.mu.Unlock()
		x.running = false
	})
}

// stop waits for the batch that is under way, and starts no other.
func (x *indexer) stop() {
	x.mu.Lock()
	x.stopped = true
	x.mu.Unlock()
	x.done.Wait()
}

// Index fills the search index now, and tells progress how far it has come. Searches are right
// without it, but slower while the index is far behind, as after an import, a restore or a rebuild.
func (r *Room) Index(ctx context.Context, progress func(done, total int64)) error {
	r.indexer.asked.Add(1)
	defer r.indexer.asked.Add(-1)
	return explain(r.fillIndex(ctx, func(at, head int64) bool {
		progress(at, head)
		return true
	}))
}

// fillIndex adds batches until the index has caught up or goOn, which learns after each
// where that and the log end, says no. It prepares each while it writes the one before.
func (r *Room) fillIndex(ctx context.Context, goOn func(at, head int64) bool) error {
	db, err := r.database(ctx, false)
	if err != nil {
		return err
	}
	r.indexer.filling.Lock()
	defer r.indexer.filling.Unlock()
	for b := r.prepareBlocks(ctx, db, 0); ; {
		if b.err != nil || len(b.pages) == 0 {
			return b.err
		}
		var next blocks
		var preparing sync.WaitGroup
		if b.head-b.through >= indexBlock {
			preparing.Go(func() { next = r.prepareBlocks(ctx, db, b.through) })
		}
		added, err := b.add(ctx, db)
		if preparing.Wait(); err != nil || !goOn(b.through, b.head) {
			return err
		}
		if !added {
			next = r.prepareBlocks(ctx, db, 0)
		}
		b = next
	}
}

// blocks are a batch of the index's, made ready without the write lock.
type blocks struct {
	pages          [][]postings.Page // of each
	after, through int64
	worded         int   // how many of those entries had words
	head           int64 // where the log ended
	err            error
}

// prepareBlocks reads and folds the entries after a seq, or after the index's end if that is later.
func (r *Room) prepareBlocks(ctx context.Context, db *store.DB, after int64) (b blocks) {
	b.err = db.View(ctx, func(raw *store.Tx) error {
		t, size := r.begin(raw), 0
		if b.after, b.head = max(after, searched(raw)), t.seq; raw.Head.Frozen {
			return nil
		}
		for b.through = b.after; b.through+indexBlock <= min(b.head, b.after+indexBatch) && size < indexBatchBytes; b.through += indexBlock {
			pages, worded := t.blockAfter(b.through)
			for _, page := range pages {
				size += len(page.Lists)
			}
			b.pages, b.worded = append(b.pages, pages), b.worded+worded
		}
		return ctx.Err()
	})
	return b
}

// blockAfter returns the pages of the block that follows a seq, and how many of its entries have words.
func (t *tx) blockAfter(seq int64) (pages []postings.Page, worded int) {
	block := postings.Block{}
	var keys []uint32
	t.raw.Texts(seq, seq+indexBlock, func(row store.Entry) bool {
		keys = t.appendKeys(keys[:0], row)
		block.Add(row.Seq, keys)
		worded++
		return t.raw.Err() == nil
	})
	return block.Pages(seq / indexBlock), worded
}

// indexNext adds a block to the index within a write, and reports whether the store had one.
func (t *tx) indexNext() bool {
	at := searched(t.raw)
	if t.raw.Head.Seq-at < indexBlock || t.raw.Err() != nil {
		return false
	}
	pages, _ := t.blockAfter(at)
	addBlock(t.raw, pages)
	return true
}

// add writes the blocks, unless another process has come first, or has redacted one of their entries since.
func (b *blocks) add(ctx context.Context, db *store.DB) (added bool, err error) {
	err = db.Run(ctx, store.Unsynced, func(raw *store.Tx) error {
		if added = searched(raw) == b.after && raw.Worded(b.after, b.through) == b.worded && !raw.Head.Frozen; added {
			for _, pages := range b.pages {
				addBlock(raw, pages)
			}
		}
		return nil
	})
	return added, err
}

// asideIndex marks an index that holds today's keys. Version 0.1.0 made others, and its index counts as empty.
const asideIndex = "index"

// searched returns the seq through which the search index is filled.
func searched(raw *store.Tx) int64 {
	if raw.Aside(asideIndex, "", 0) == nil {
		return 0
	}
	return raw.Searched()
}

func addBlock(raw *store.Tx, pages []postings.Page) {
	if searched(raw) == 0 {
		raw.ClearSearch()
		raw.PutAside(asideIndex, "", []byte("2"), 0)
	}
	raw.AddBlock(pages)
}

// hashKeys appends the numbers under which the index files some keys.
func hashKeys(hashes []uint32, keys []string) []uint32 {
	for _, key := range keys {
		h := fnv.New32a()
		_, _ = h.Write([]byte(key)) // a hash takes any bytes
		hashes = append(hashes, h.Sum32()&^(postings.KeyStep-1))
	}
	return hashes
}

// inThread is a key of every entry that has others and stands in a need's thread.
const inThread = 0

// appendKeys appends the keys under which the index files an entry. Some may repeat.
func (t *tx) appendKeys(keys []uint32, row store.Entry) []uint32 {
	before := len(keys)
	if keys = hashKeys(keys, terms.Keys(t.folded(row))); len(keys) > before && row.Thread != 0 {
		keys = append(keys, inThread)
	}
	return keys
}

// unindex takes an entry's keys out of the search index. Call it before erasing the entry's words.
func (t *tx) unindex(seq int64) {
	if searched(t.db()) == 0 {
		t.raw.ClearSearch()
	} else if row, found := t.db().Entry(seq); found && seq <= t.raw.Searched() {
		t.raw.Index().Remove(seq, t.appendKeys(nil, row))
	}
}
