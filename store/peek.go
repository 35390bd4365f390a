package store

import (
	"context"
	"errors"
	"sync"
	"time"
)

var errNotAtHand = errors.New("the mirror lacks something")

// Peek is [DB.View] for a function that only looks up documents, and may run twice. On PostgreSQL,
// if the mirror has them all, it costs one round trip, which shows that they still hold and which concurrent peeks share.
func (db *DB) Peek(ctx context.Context, fn func(*Tx) error) error {
	if db.mirror == nil || db.mirror.image.Load() == nil {
		return db.View(ctx, fn)
	}
	s := db.peeks.join(db.sight)
	select {
	case <-s.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.head != nil && s.head.Version == SchemaVersion {
		tx := &Tx{Head: *s.head, mirror: new(s.reflection)}
		if err := tx.run(fn); tx.err == nil {
			return err
		}
	}
	return db.View(ctx, fn)
}

// A sighting is where the room stood at a moment after all who share it had asked.
type sighting struct {
	reflection
	head *Head // nil if the mirror cannot say
	done chan struct{}
}

// A peekQueue lets the peeks that arrive during one round trip share the next.
type peekQueue struct {
	mu      sync.Mutex
	next    *sighting
	running bool
}

func (q *peekQueue) join(sight func(*sighting)) *sighting {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == nil {
		q.next = &sighting{done: make(chan struct{})}
	}
	if !q.running {
		q.running = true
		go func() {
			for s := q.take(); s != nil; s = q.take() {
				sight(s)
				close(s.done)
			}
		}()
	}
	return q.next
}

func (q *peekQueue) take() (s *sighting) {
	q.mu.Lock()
	defer q.mu.Unlock()
	s, q.next, q.running = q.next, nil, q.next != nil
	return s
}

// sight leaves any failure for the ordinary transactions that follow it to report.
func (db *DB) sight(s *sighting) {
	c, _ := db.take().(*postgresConn)
	if c == nil {
		return
	}
	caughtUp := db.mirror.catchUp(c)
	// One connection that has gone silent must not hold up every request.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if c.send(ctx) != nil {
		_ = c.close() // it has failed already
		return
	}
	db.giveBack(c)
	if r := caughtUp(); r != nil {
		r.update(func(img *image) { s.reflection, s.head = *r, img.head })
	}
	if s.head != nil {
		s.seq = s.head.Seq
	}
}
