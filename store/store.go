// Package store keeps one room in SQLite or PostgreSQL. It holds all SQL, the
// write lock and the waking of readers, and decides nothing. schema.sql has its tables.
//
// It guarantees that
//   - writes run one at a time across all processes, each seeing all before it;
//   - a write that returns nil is wholly committed and, unless it is [Unsynced], on disk;
//   - a read sees one committed state throughout, and never waits for a write;
//   - no call waits without a bound;
//   - a channel from [DB.Changed] is closed soon after any later entry is committed.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"dispatchroom/store/lock"
	"dispatchroom/store/wake"
)

// Errors that callers tell apart.
var (
	ErrNoRoom   = errors.New("the room does not exist")
	ErrNewer    = errors.New("the room was written by a newer dispatch")
	ErrOlder    = errors.New("the room was written by an earlier dispatch")
	ErrReadOnly = errors.New("cannot be written")
)

// LockTimeout is how long a write waits for its turn.
const LockTimeout = lock.Timeout

// A BusyError says that another process kept the write lock for longer than [LockTimeout].
type BusyError struct {
	Job  string // what it told [Tx.Long], or "" if it should have been quick
	hint string
}

func (e *BusyError) Error() string {
	if e.Job != "" {
		return "another process is at work on " + e.Job + ", and writes wait until that ends"
	}
	return "another process has held the room's write lock for too long" + e.hint
}

// Mode is the kind of a transaction.
type Mode int

// The modes.
const (
	ReadOnly Mode = iota
	Synced
	Unsynced  // for what is no entry, and whose loss costs only doing it again
	migrating // Synced, and nobody else uses the tables
)

// A backend is what differs between databases.
type backend interface {
	// acquire returns a connection, and whether it has been used before.
	acquire(ctx context.Context) (c conn, used bool, err error)
	// release takes a connection back, and closes it unless it is sound.
	release(c conn, sound bool)
	// watch makes sure that other processes' entries are signalled.
	watch()
	// explain adds to an error of the driver what the user can do about it.
	explain(err error) error
	dialect() dialect
	close() error
}

// A conn is one connection. It may put off a statement that returns no rows, and
// report its failure with a later one. In a query, NUMBERS($n) is a table of the argument [numbers].
type conn interface {
	// begin starts a transaction, holding the write lock unless it is ReadOnly.
	begin(ctx context.Context, mode Mode) error
	// long tells those who wait for the lock what holds it, and gives statements more time.
	long(job string) error
	exec(query string, args ...any) error
	// script runs several statements, which are not kept.
	script(statements string) error
	// each scans every row into dest and then calls fn, until fn returns false.
	each(query string, args, dest []any, fn func() bool) error
	// commit ends the transaction and, with announce, then wakes other processes.
	commit(announce bool) error
	rollback() error
	// scrub is [DB.Scrub], outside any transaction.
	scrub(ctx context.Context) error
	// hungUp reports whether the server had ended the connection, so that another may work.
	hungUp() bool
	close() error
}

const maxReaders = 8

// A DB is one room's database. It is safe for concurrent use.
type DB struct {
	backend backend
	readers chan struct{}
	changed *wake.Signal
	// newest is the furthest entry that this process has seen. It is nil unless the database can fail over.
	newest *highWater
	noWait bool // that of [Postgres]; on SQLite no reader waits
}

func newDB(b backend, changed *wake.Signal) *DB {
	return &DB{backend: b, changed: changed, readers: make(chan struct{}, maxReaders)}
}

// Run runs fn in a transaction, and commits if fn and all its statements
// succeeded. The context bounds only a write's wait to begin: a statement
// that is interrupted may or may not have taken effect, so none is.
func (db *DB) Run(ctx context.Context, mode Mode, fn func(*Tx) error) error {
	err := db.run(ctx, mode, fn)
	if !errors.As(err, new(headError)) {
		return err
	}
	// The tables of another version may lack what the head is read from.
	if version, err := db.version(ctx); err == nil && version != SchemaVersion {
		return versionError(version)
	}
	return db.run(ctx, mode, fn) // a migration may have ended in between
}

func (db *DB) run(ctx context.Context, mode Mode, fn func(*Tx) error) error {
	seen := db.newest.get()
	var head Head
	first := func(tx *Tx) {
		if db.noWait && mode == ReadOnly {
			tx.script(`LOCK TABLE room IN ACCESS SHARE MODE NOWAIT`) // only a migration holds it against readers
		}
		tx.readHead(seen)
	}
	err := db.transact(ctx, mode, first, func(tx *Tx) error {
		if tx.Head.version != SchemaVersion {
			return versionError(tx.Head.version)
		}
		err := fn(tx)
		if err == nil {
			tx.Flush()
		}
		head = tx.Head
		return err
	})
	if err == nil {
		db.newest.raise(seen, head, mode != ReadOnly)
	}
	return err
}

// View is [DB.Run] for a transaction that only reads.
func (db *DB) View(ctx context.Context, fn func(*Tx) error) error { return db.Run(ctx, ReadOnly, fn) }

func versionError(version int64) error {
	if version < SchemaVersion {
		return ErrOlder
	}
	return fmt.Errorf("%w (schema %d; this one knows %d), so upgrade dispatch", ErrNewer, version, SchemaVersion)
}

func (db *DB) version(ctx context.Context) (version int64, err error) {
	err = db.transact(ctx, ReadOnly, func(tx *Tx) { tx.one(`SELECT version FROM room`, nil, &version) }, func(*Tx) error { return nil })
	return version, err
}

// A headError is the refusal of a transaction's first query by a database that did answer.
type headError struct{ error }

func (e headError) Unwrap() error { return e.error }

// transact runs first and then fn in a transaction. It passes over
// the idle connections that a restart of the server has ended, so first may run again.
func (db *DB) transact(ctx context.Context, mode Mode, first func(*Tx), fn func(*Tx) error) error {
	if mode == ReadOnly {
		select {
		case db.readers <- struct{}{}:
			defer func() { <-db.readers }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	tx, err := db.begin(ctx, mode, first)
	if err != nil {
		return err
	}
	defer db.end(tx)

	before := tx.Head.Seq
	if err := tx.Guard(func() error { return fn(tx) }); err != nil {
		return err
	}
	appended := tx.Head.Seq != before
	if err := tx.check(tx.conn.commit(appended)); err != nil {
		return err
	}
	tx.committed = true
	if appended {
		db.changed.Notify()
	}
	return nil
}

func (db *DB) begin(ctx context.Context, mode Mode, first func(*Tx)) (*Tx, error) {
	for {
		c, used, err := db.backend.acquire(ctx)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), db.backend.explain(err))
		}
		tx := &Tx{conn: c, backend: db.backend}
		began := tx.check(c.begin(ctx, mode)) == nil
		first(tx)
		if tx.err == nil {
			return tx, nil
		}
		again := used && c.hungUp()
		db.end(tx)
		_, busy := errors.AsType[*BusyError](tx.err)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case again:
		case began && !busy && !errors.Is(tx.err, errSilent):
			return nil, headError{tx.err}
		default:
			return nil, tx.err
		}
	}
}

func (db *DB) end(tx *Tx) {
	sound := tx.committed || tx.conn.rollback() == nil
	db.backend.release(tx.conn, sound && tx.err == nil)
}

// Changed returns a channel that is closed once there may be new entries. Take it and
// then read, so that nothing between the read and the wait is missed. Only that read starts the watch on PostgreSQL.
func (db *DB) Changed() <-chan struct{} {
	ch := db.changed.Next()
	db.backend.watch()
	return ch
}

// Close closes the database. No transaction may be running.
func (db *DB) Close() error { return db.backend.close() }
