package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"dispatchroom/store"
)

// A job is one caller's write.
type job struct {
	ctx  context.Context
	fn   func(*Tx) error
	err  error
	done chan error
}

// A writeQueue lets the concurrent writers of one process share a commit: one
// of them leads, and runs the jobs of all who arrived during the last.
type writeQueue struct {
	mode store.Mode

	mu      sync.Mutex
	waiting []*job
	led     bool
}

const maxBatch = 128

// Write runs fn after any sweep that is due, and returns once its entries are
// on disk. If fn fails, nothing that it did is kept. fn may run more than
// once, so it must change nothing outside the transaction but its own results.
// If ctx ends before fn has begun, nothing is written.
func (e *Engine) Write(ctx context.Context, fn func(*Tx) error) error {
	return e.enqueue(ctx, &e.synced, false, fn)
}

// Create is [Engine.Write] that makes the room if there is none.
func (e *Engine) Create(ctx context.Context, fn func(*Tx) error) error {
	return e.enqueue(ctx, &e.synced, true, fn)
}

// briefWait is how long a write that a reader makes on the side waits for the lock.
const briefWait = 500 * time.Millisecond

// Save is [Engine.Write] for what is no entry and may be lost, such as a cursor. It neither syncs nor waits long.
func (e *Engine) Save(ctx context.Context, fn func(*Tx)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), briefWait)
	defer cancel()
	return e.WriteUnsynced(ctx, func(t *Tx) error {
		fn(t)
		return nil
	})
}

// WriteUnsynced is [Engine.Write] for what is no entry, and whose loss costs only doing it again.
func (e *Engine) WriteUnsynced(ctx context.Context, fn func(*Tx) error) error {
	return e.enqueue(ctx, &e.unsynced, false, fn)
}

func (e *Engine) enqueue(ctx context.Context, q *writeQueue, create bool, fn func(*Tx) error) error {
	return e.withDatabase(ctx, create, func(db *store.DB) error {
		j := &job{ctx: ctx, fn: fn, done: make(chan error, 1)}
		if q.add(j) && e.commit(ctx, db, q) {
			// Others came meanwhile. One goroutine serves them all, since handing the lead on would leave the disk idle.
			go func() {
				for e.commit(e.life, e.db.Load(), q) {
				}
			}()
		}
		select {
		case err := <-j.done:
			return err
		case <-ctx.Done():
		}
		if q.remove(j) {
			return ctx.Err()
		}
		return <-j.done
	})
}

// add queues a job, and reports whether its caller leads.
func (q *writeQueue) add(j *job) (leads bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, j)
	leads, q.led = !q.led, true
	return leads
}

// remove reports whether the job was still waiting.
func (q *writeQueue) remove(j *job) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.waiting, j)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	return i >= 0
}

// take adds the waiting jobs to a batch, as far as it has room.
func (q *writeQueue) take(batch []*job) []*job {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(len(q.waiting), maxBatch-len(batch))
	batch = append(batch, q.waiting[:n]...)
	q.waiting = slices.Delete(q.waiting, 0, n)
	return batch
}

// keepsLead reports whether jobs are waiting. If none is, the lead is free.
func (q *writeQueue) keepsLead() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.led = len(q.waiting) > 0
	return q.led
}

var errRedo = errors.New("a writer failed half way, so the others go again")

// IndexBlock is how many entries go by before the search index is filled. No write waits for that.
const IndexBlock = 128

// commit runs the waiting jobs in one transaction, unless ctx ends first, and reports whether more are waiting.
func (e *Engine) commit(ctx context.Context, db *store.DB, q *writeQueue) (more bool) {
	b := &batch{queue: q, failed: map[*job]bool{}}
	var from, to int64
	err := errRedo
	for errors.Is(err, errRedo) {
		err = db.Run(ctx, q.mode, func(raw *store.Tx) error {
			// Only now, since more may have come during the wait for the lock.
			b.jobs, ctx = q.take(b.jobs), context.WithoutCancel(ctx)
			t, err := e.beginSound(raw)
			if err != nil {
				return err
			}
			from = t.Seq
			defer func() { to = t.Seq }()
			return b.run(t)
		})
	}
	if err == nil && from/IndexBlock != to/IndexBlock {
		e.IndexSoon()
	}
	if b.jobs == nil && (ctx.Err() == nil || e.life.Err() != nil) {
		b.jobs = q.take(nil)
	}
	for _, j := range b.jobs {
		j.done <- cmp.Or(err, j.err) // a refusal may rest on an entry that was not committed after all
	}
	return q.keepsLead()
}

// A batch is the jobs of one commit.
type batch struct {
	queue  *writeQueue
	jobs   []*job
	failed map[*job]bool // half way, so that they are left out when the others go again
}

// lateness is how old a transaction's clock reading may be for a job to join it.
const lateness = 3 * time.Millisecond

func (b *batch) run(t *Tx) error {
	seen := t.Head.WentBack
	if b.queue.mode == store.Synced {
		if err := t.prepare(); err != nil {
			return err
		}
	}
	for i := 0; i < len(b.jobs); i++ {
		switch j := b.jobs[i]; {
		case b.failed[j]:
		case seen != nil:
			j.err = wentBack(seen)
		case j.ctx.Err() != nil:
			j.err = j.ctx.Err()
		default:
			writes := t.Writes()
			j.err = t.Guard(func() error { return j.fn(t) })
			if t.Err() != nil {
				return j.err
			}
			// A panic may have left a statement under way.
			_, panicked := errors.AsType[*store.PanicError](j.err)
			if panicked || j.err != nil && t.Writes() != writes {
				b.failed[j] = true
				return errRedo
			}
		}
		// Those that have come meanwhile are saved a commit of their own.
		if i == len(b.jobs)-1 && t.Engine.Now().Sub(t.Now).Abs() < lateness {
			b.jobs = b.queue.take(b.jobs)
		}
	}
	return nil
}

// prepare posts what the host has to before anyone else.
func (t *Tx) prepare() error {
	if t.Head.Frozen {
		return ErrFrozen
	}
	err := t.Engine.ReadsCopy()
	if err == nil && t.Head.WentBack != nil {
		err = t.reportRewind()
	}
	if err == nil && t.Seq == 0 {
		err = t.open()
	}
	if err == nil && t.due() {
		err = t.Engine.cfg.Sweep(t)
	}
	return err
}
