package search

import (
	"context"
	"math/rand/v2"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/terms"
	"dispatchroom/store"
)

// No write waits for the index. The process whose commit completes a block of
// entries fills it afterwards, in batches that hold the write lock briefly.
const (
	batchEntries = 8 * engine.IndexBlock
	batchKeys    = 16 << 10
)

// inThread is a key of every entry that has others and stands in a need's thread.
const inThread = "0thread"

func keysOf(t *engine.Tx, row *store.Entry) []string {
	keys := terms.Keys(folded(t, row))
	if len(keys) > 0 && row.Thread != 0 {
		keys = append(keys, inThread)
	}
	return keys
}

// Behind returns how many entries the index lacks.
func Behind(t *engine.Tx) int64 { return t.Seq - t.Head.Indexed }

// Lags reports whether searches would gain from waiting for [Fill].
func Lags(t *engine.Tx) bool { return Behind(t) > batchEntries && !t.Head.Frozen }

// Fill adds batches until the index is less than a block behind, or its context has ended
// after one. It tells progress, which may be nil, how far it has come.
func Fill(ctx context.Context, e *engine.Engine, progress func(done, total int64)) error {
	for {
		b, err := addBatch(ctx, e)
		if err != nil || len(b.keys) == 0 {
			return err
		}
		if progress != nil {
			progress(b.after+int64(len(b.keys)), b.head)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func addBatch(ctx context.Context, e *engine.Engine) (*batch, error) {
	defer e.LockIndex()()
	b, err := prepare(context.WithoutCancel(ctx), e)
	if err != nil || len(b.keys) == 0 {
		return b, err
	}
	return b, e.WriteUnsynced(ctx, b.add)
}

// A batch is made ready without the write lock.
type batch struct {
	after, head int64
	keys        [][]string // of each entry from there on
	redactions  int64
}

func prepare(ctx context.Context, e *engine.Engine) (b *batch, err error) {
	err = e.Peek(ctx, func(t *engine.Tx) error {
		b = &batch{after: t.Head.Indexed, head: t.Seq, redactions: t.Redactions()}
		for count := 0; !t.Head.Frozen && len(b.keys) < batchEntries && count < batchKeys; {
			from := b.after + int64(len(b.keys))
			if t.Seq-from < engine.IndexBlock || t.Err() != nil {
				break
			}
			block := make([][]string, engine.IndexBlock)
			for _, row := range rows(t, from, engine.IndexBlock) {
				if at := row.Seq - from - 1; at < engine.IndexBlock {
					block[at] = keysOf(t, &row)
					count += len(block[at])
				}
			}
			b.keys = append(b.keys, block...)
		}
		return nil
	})
	return b, err
}

func rows(t *engine.Tx, after int64, limit int) (all []store.Entry) {
	t.Entries(after, limit, func(row store.Entry) bool {
		all = append(all, row)
		return true
	})
	return all
}

// add writes the batch, unless another process has come first, or has redacted something since.
func (b *batch) add(t *engine.Tx) error {
	if t.Head.Indexed != b.after || t.Redactions() != b.redactions || t.Head.Frozen {
		return nil
	}
	for _, keys := range b.keys {
		t.Head.Indexed++
		t.Index(t.Head.Indexed, keys)
	}
	return nil
}

// Forget takes out of the index an entry whose words have been erased, and those words from the edits that stood for its need.
func Forget(t *engine.Tx, seq int64) {
	erased := t.Entry(seq)
	if erased == nil || seq > t.Head.Indexed {
		return
	}
	t.Unindex(seq)
	if erased.Verb != record.Need && erased.Verb != record.Edit {
		return
	}
	for _, row := range t.Threads([]int64{erased.Thread}) {
		if row.Verb == record.Edit && row.Seq > seq && row.Seq <= t.Head.Indexed {
			t.Unindex(row.Seq)
			t.Index(row.Seq, keysOf(t, &row.Entry))
		}
	}
}

// Past a small index, only a deep check reads every entry's words a second time.
const (
	smallIndex = 256
	sample     = 16
)

// Missing returns an entry that the index does not find by its words, or 0. It is -1 if the index claims more than the log has.
func Missing(t *engine.Tx, deep bool) int64 {
	indexed := t.Head.Indexed
	if indexed < 0 || indexed > t.Head.Seq {
		return -1
	}
	count, whole := indexed, deep || indexed <= smallIndex
	if !whole {
		count = sample
	}
	// Asking for a common key is slow, so an entry is tried by those that its neighbours have not been.
	tried := map[string]bool{}
	for i := range count {
		seq := i + 1
		if !whole {
			seq = 1 + rand.Int64N(indexed)
		}
		row := t.Entry(seq)
		if row == nil {
			continue
		}
		if i%batchEntries == 0 {
			clear(tried)
		}
		keys := untried(keysOf(t, row), tried)
		if len(keys) > 0 && !slices.Contains(t.Search(keys, seq+1, 1), seq) {
			return seq
		}
	}
	return 0
}

// untried returns some keys that are not in tried, and adds them. If all are, it returns the first.
func untried(keys []string, tried map[string]bool) (picked []string) {
	for _, key := range keys {
		if !tried[key] && len(picked) < sample {
			tried[key], picked = true, append(picked, key)
		}
	}
	if picked == nil {
		return keys[:min(len(keys), 1)]
	}
	return picked
}
