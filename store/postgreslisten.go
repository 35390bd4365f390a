package store

import (
	"context"
	"sync"
	"time"
)

// A listener is the connection on which a process hears of others' entries. Transactions
// borrow it, so that an agent which waits for work takes one of the server's connections and not two.
type listener struct {
	mu      sync.Mutex
	conn    *postgresConn // nil unless it listens
	reading *reading      // nil while conn is lent
	wanted  bool
	closed  bool
}

// listenFor is how long an idle listener lasts. Whoever still waits is then woken, and starts another.
const listenFor = 10 * time.Second

// watch has the next transaction's connection become the listener, unless there is one.
func (b *postgresBackend) watch() {
	l := &b.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wanted = l.conn == nil
}

func (b *postgresBackend) release(released conn, sound bool) {
	c := released.(*postgresConn)
	if sound && b.listener.recruit(c) {
		c.ctx, c.timeout = uninterrupted, answerTimeout
		sound = c.script("LISTEN "+b.schema) == nil
		defer b.changed.Notify() // something may have been posted while nobody listened
	}
	if !b.takeBack(c, sound) {
		b.idle.put(c, sound)
	}
}

// recruit makes a connection the listener if one is wanted, and reports whether it did.
func (l *listener) recruit(c *postgresConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.wanted {
		return false
	}
	l.conn, l.wanted = c, false
	return true
}

// takeBack resumes listening on a connection, and reports whether it was the listener's.
func (b *postgresBackend) takeBack(c *postgresConn, sound bool) bool {
	l := &b.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != c {
		return false
	}
	if !sound || l.closed {
		l.drop()
		b.changed.Notify()
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), listenFor)
	r := &reading{cancel, make(chan struct{})}
	l.reading = r
	go func() {
		for c.PgConn().WaitForNotification(ctx) == nil {
		}
		close(r.over)
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.reading == r {
			l.stopReading()
			l.conn = nil
			b.idle.put(c, !c.IsClosed())
			b.changed.Notify()
		}
	}()
	return true
}

// A reading is a wait for notifications on the idle connection.
type reading struct {
	cancel func()
	over   chan struct{}
}

func (l *listener) stopReading() {
	l.reading.cancel()
	<-l.reading.over
	l.reading = nil
}

// lend returns the listener's connection for a transaction, or nil.
func (l *listener) lend() *postgresConn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reading == nil {
		return nil
	}
	l.stopReading()
	return l.conn
}

func (l *listener) drop() {
	_ = l.conn.close() // nothing was under way on it
	l.conn = nil
}

func (l *listener) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.reading != nil {
		l.stopReading()
		l.drop()
	}
}
