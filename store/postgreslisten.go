package store

import (
	"context"
	"sync"
	"time"
)

// A listener is the connection on which a process hears of others' entries. Transactions
// borrow it, so that an agent which waits for work takes one of the server's connections and not two.
type listener struct {
	mu       sync.Mutex
	conn     *postgresConn // nil unless it listens
	reading  *reading      // nil while conn is lent
	starting bool
	closed   bool
}

const (
	reconnectDelay = 250 * time.Millisecond
	// listenFor is how long an idle listener lasts. Whoever still waits is then woken, and starts another.
	listenFor = 10 * time.Second
)

// watch starts the listener, unless there is one.
func (b *postgresBackend) watch() {
	l := &b.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil && !l.starting && !l.closed {
		l.starting = true
		go b.listen()
	}
}

func (b *postgresBackend) listen() {
	// Whatever the outcome, something may have been posted while nobody listened.
	defer b.changed.notify()
	l := &b.listener
	acquired, _, err := b.acquire(context.Background())
	c, _ := acquired.(*postgresConn)
	if err == nil {
		c.ctx = context.Background()
		if err = c.script("LISTEN " + b.schema); err != nil {
			_ = c.close() // it has failed already
		}
	}
	if err != nil {
		c = nil
		time.Sleep(reconnectDelay)
	}
	l.mu.Lock()
	l.conn, l.starting = c, false
	l.mu.Unlock()
	if c != nil {
		b.takeBack(c, true)
	}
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
		b.changed.notify()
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
			l.drop()
			b.changed.notify()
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
