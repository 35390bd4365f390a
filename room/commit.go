package room

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"dispatchroom/room/rules"
	"dispatchroom/store"
)

var (
	errRedo   = errors.New("a writer failed half way, so the others go again")
	errFrozen = rules.Refuse(rules.Unavailable, "This room is frozen: it was moved elsewhere and takes no more posts.").
			Then("Ask your human for the room's new address.").OrRun("COMMAND --room NEW-ADDRESS")
)

// A job is one caller's write.
type job struct {
	ctx  context.Context
	fn   func(*tx) error
	err  error
	done chan error
}

// A writeQueue lets the concurrent writers of one process share a commit: one
// of them leads, and runs the jobs of all who arrived during the last.
type writeQueue struct {
	mu      sync.Mutex
	waiting []*job
	led     bool
	last    *tx // the last that committed; only the leader touches it
}

const maxBatch = 128

// write runs fn after any sweep that is due, and returns once its entries are
// on disk. If fn fails, nothing that it did is kept. fn may run more than
// once, so it must change nothing outside the transaction but its own results.
// With create, the room is made if there is none.
func (r *Room) write(ctx context.Context, create bool, fn func(*tx) error) error {
	db, err := r.database(ctx, create)
	if err != nil {
		return explain(err)
	}
	q, j := &r.writers, &job{ctx: ctx, fn: fn, done: make(chan error, 1)}
	q.mu.Lock()
	q.waiting = append(q.waiting, j)
	lead := !q.led
	q.led = true
	q.mu.Unlock()
	if lead && r.commit(db) {
		// Others came meanwhile. One goroutine serves them all, since handing the lead on would leave the disk idle.
		go func() {
			for r.commit(db) {
			}
		}()
	}
	return explain(<-j.done)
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

// commit runs the waiting jobs in one transaction, and reports whether more are waiting. If none is, the lead is free.
func (r *Room) commit(db *store.DB) (more bool) {
	q := &r.writers
	var batch []*job
	var from, to int64
	var t *tx
	failed := map[*job]bool{}
	err := errRedo
	for errors.Is(err, errRedo) {
		err = db.Run(context.Background(), store.Synced, func(raw *store.Tx) error {
			if batch == nil {
				batch = q.take(nil) // only now, since more may have come during the wait for the lock
			}
			from = raw.Head.Seq
			defer func() { to = raw.Head.Seq }()
			return safely(func() error {
				t = r.begin(raw)
				t.inherit(q.last)
				q.last = nil
				return t.runBatch(&batch, failed)
			})
		})
	}
	if err == nil {
		q.last = t
	}
	if err == nil && from/indexBlock != to/indexBlock {
		r.indexSoon()
	}
	if batch == nil {
		batch = q.take(nil)
	}
	for _, j := range batch {
		if err != nil {
			j.err = err // a refusal may rest on an entry that was not committed after all
		}
		j.done <- j.err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.led = len(q.waiting) > 0
	return q.led
}

// inherit takes over what the last commit knew, if nobody has written since.
// A rebuild writes no entry, but it resets the clock.
func (t *tx) inherit(last *tx) {
	if last != nil && len(last.seats) <= 2*rules.MaxSeats &&
		bytes.Equal(last.raw.Head.Hashes, t.raw.Head.Hashes) && last.raw.Head.Clock == t.raw.Head.Clock {
		t.needs, t.seats, t.tree = last.needs, last.seats, last.tree
	}
}

func (t *tx) runBatch(batch *[]*job, failed map[*job]bool) error {
	raw := t.raw
	if raw.Head.Frozen {
		return errFrozen
	}
	if t.seq == 0 {
		if err := t.found(); err != nil {
			return err
		}
	}
	if t.due() {
		if err := t.sweep(); err != nil {
			return err
		}
	}
	for j := range t.jobs(batch) {
		if failed[j] {
			continue
		}
		if j.err = j.ctx.Err(); j.err != nil {
			continue
		}
		seq, writes := t.seq, raw.Writes()-t.flushed
		j.err = safely(func() error { return j.fn(t) })
		if j.err != nil && (t.seq != seq || raw.Writes()-t.flushed != writes) {
			failed[j] = true
			return errRedo
		}
	}
	t.flush()
	return nil
}

// lateness is how old a transaction's clock reading may be for a job to join it.
const lateness = 3 * time.Millisecond

// jobs yields a batch's jobs, and then adds those that have come meanwhile, which saves them a commit of their own.
func (t *tx) jobs(batch *[]*job) iter.Seq[*job] {
	return func(yield func(*job) bool) {
		for i := 0; i < len(*batch) && yield((*batch)[i]); i++ {
			if i == len(*batch)-1 && t.room.clock().Sub(t.now.Time()).Abs() < lateness {
				*batch = t.room.writers.take(*batch)
			}
		}
	}
}

// safely turns a panic into an error, since the leader runs other callers' code and must answer them all.
func safely(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("an internal fault (%v)", p)
		}
	}()
	return fn()
}
