// Package store keeps one room in a database. It holds all SQL, the write lock
// and the waking of readers, and knows no rules: entries and documents are
// bytes to it.
//
// It guarantees that
//   - writes run one at a time across all processes, each seeing all before it;
//   - a write that returns nil is wholly committed and, unless it is [Unsynced], on disk;
//   - a read sees one committed state throughout, and never waits for a write;
//   - a channel from [DB.Changed] is closed soon after any later entry is committed.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// SchemaVersion is the layout of the tables. Every transaction checks it.
const SchemaVersion = 1

// Errors that callers tell apart.
var (
	ErrNoRoom = errors.New("the room does not exist")
	ErrNewer  = errors.New("the room was written by a newer dispatch")
	ErrBusy   = errors.New("another process has held the room's write lock for too long")
)

// Mode is the kind of a transaction.
type Mode int

// The modes.
const (
	ReadOnly Mode = iota
	Synced
	Unsynced // for cursors and presence, whose loss costs only a second reading
)

// An engine is what differs between databases.
type engine interface {
	connect(ctx context.Context) (conn, error)
	// watch makes sure that the bell rings for other processes' entries.
	watch(b *bell)
	// explain adds to an error of the driver what the user can do about it.
	explain(err error) error
	close() error
}

// A conn is one connection. It may put off a statement that returns no rows,
// and report its failure with a later one. In a query, NUMBERS stands for the
// table that [numbers] passes.
type conn interface {
	// begin starts a transaction, holding the write lock unless it is ReadOnly.
	begin(ctx context.Context, mode Mode) error
	exec(query string, args ...any) error
	put(p *put, row []any) error
	// each scans every row into dest and then calls fn, until fn returns false.
	each(query string, args, dest []any, fn func() bool) error
	// eachOf scans into dest the one thing that a query gives with each of some numbers as $1, and
	// then calls fn. Where the query gives nothing, it either scans NULL or does not call fn.
	eachOf(query string, values []int64, dest any, fn func(value int64)) error
	// commit ends the transaction and, with announce, then wakes other processes.
	commit(announce bool) error
	rollback() error
	// scrub is [DB.Scrub], outside any transaction.
	scrub(ctx context.Context) error
	// lost reports whether the server has hung up.
	lost() bool
	close() error
}

const maxReaders = 8

// A DB is one room's database. It is safe for concurrent use.
type DB struct {
	engine  engine
	readers chan struct{}
	bell    bell
	mirror  *mirror // nil on SQLite
	peeks   peekQueue

	mu     sync.Mutex
	closed bool
	idle   []conn // the last used is taken first, since its page cache is warm
}

func newDB(e engine) *DB {
	return &DB{engine: e, readers: make(chan struct{}, maxReaders)}
}

func (db *DB) take() conn {
	db.mu.Lock()
	defer db.mu.Unlock()
	if len(db.idle) == 0 {
		return nil
	}
	c := db.idle[len(db.idle)-1]
	db.idle = db.idle[:len(db.idle)-1]
	return c
}

// begin returns a transaction with its head read. It passes over the idle
// connections that a restart of the server has ended.
func (db *DB) begin(ctx context.Context, mode Mode) (*Tx, error) {
	for {
		tx := &Tx{conn: db.take()}
		fresh := tx.conn == nil
		if fresh {
			if tx.conn, tx.err = db.engine.connect(ctx); tx.err != nil {
				return nil, tx.err
			}
		}
		tx.err = tx.conn.begin(ctx, mode)
		if db.readHead(tx); tx.err == nil {
			return tx, nil
		}
		again := !fresh && tx.conn.lost()
		if db.end(tx); !again {
			return nil, tx.err
		}
	}
}

// end rolls back a transaction that was not committed, and keeps its connection if that is sound.
func (db *DB) end(tx *Tx) {
	if !tx.committed && tx.conn.rollback() != nil || tx.err != nil {
		_ = tx.conn.close() // the error that spoiled it is the one to report
		return
	}
	db.giveBack(tx.conn)
}

func (db *DB) giveBack(c conn) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed { // a peek may outlast all who asked for it
		_ = c.close()
		return
	}
	db.idle = append(db.idle, c)
}

func (db *DB) readHead(tx *Tx) {
	if db.mirror == nil {
		tx.readHead()
		return
	}
	caughtUp := db.mirror.catchUp(tx.conn.(*postgresConn))
	if tx.readHead(); tx.err != nil {
		return
	}
	if tx.mirror = caughtUp(); tx.mirror == nil {
		tx.err = errors.New("the database is damaged: the table turns has no row")
		return
	}
	tx.mirror.seq = tx.Head.Seq
	tx.mirror.update(func(img *image) { img.head = new(tx.Head) })
}

// Run runs fn in a transaction, and commits if fn and all its statements
// succeeded. The context bounds only the wait to begin: a statement that is
// interrupted may or may not have taken effect, so none is.
func (db *DB) Run(ctx context.Context, mode Mode, fn func(*Tx) error) error {
	if mode == ReadOnly {
		select {
		case db.readers <- struct{}{}:
			defer func() { <-db.readers }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	tx, err := db.begin(ctx, mode)
	if err != nil {
		return db.engine.explain(err)
	}
	defer db.end(tx)
	if tx.Head.Version > SchemaVersion {
		return fmt.Errorf("%w (schema %d; this one knows %d), so upgrade dispatch", ErrNewer, tx.Head.Version, SchemaVersion)
	}
	before := tx.Head.Seq
	if err = tx.run(fn); err == nil && tx.err == nil {
		committed := tx.mirror.end(tx)
		if tx.committed = tx.err == nil && tx.Fail(tx.conn.commit(tx.Head.Seq != before)) == nil; tx.committed {
			committed()
		}
	}
	if tx.err != nil {
		return db.engine.explain(tx.err)
	}
	if tx.committed && tx.Head.Seq != before {
		db.bell.ring()
	}
	return err
}

// View is [DB.Run] for a transaction that only reads.
func (db *DB) View(ctx context.Context, fn func(*Tx) error) error { return db.Run(ctx, ReadOnly, fn) }

// Changed returns a channel that is closed once there may be new entries. Take
// it before reading, so that nothing between the read and the wait is missed.
func (db *DB) Changed() <-chan struct{} {
	ch := db.bell.next()
	db.engine.watch(&db.bell)
	return ch
}

// Close closes the database. No transaction may be running.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	var err error
	for _, c := range db.idle {
		err = errors.Join(err, c.close())
	}
	db.idle, db.closed = nil, true
	return errors.Join(err, db.engine.close())
}
