// Package engine runs a room's transactions. It opens the database, commits the
// writers of one process together, signs and appends entries, and waits for others'.
// What is posted, and when, is for the packages above it to say.
package engine

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"dispatchroom/internal/locate"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// Config says which room to open, and what to run in it.
type Config struct {
	Home, Room, Dir, SealKey string
	Now                      func() time.Time
	Moved                    worktree.Moves

	// NoMigrate leaves a room of an earlier schema alone, and refuses every call on it. No read waits for a migration.
	NoMigrate bool
	// Migrating, if set, is told how far a migration has come. Calls then wait for its end however long it takes.
	Migrating func(done, total int64)

	// Sweep posts what has fallen due, and sets the head's Swept and Due.
	Sweep func(*Tx) error
	// Index fills the search index, at least by one batch, until its context ends.
	Index func(context.Context, *Engine) error
	// Upgrade fills empty tables from those of schema 1.
	Upgrade func(ctx context.Context, from *store.V1, to *Tx, progress func(done, total int64)) error
}

// An Engine is safe for concurrent use, and any number of processes may have its room open.
type Engine struct {
	cfg     Config
	place   *locate.Place
	sealKey string
	server  *store.Postgres // nil for a room in the home folder

	life       context.Context // ends at Close
	end        context.CancelFunc
	background sync.WaitGroup
	indexing   atomic.Bool
	indexTurn  sync.Mutex
	due        atomic.Int64 // the next sweep, as the last transaction saw it

	synced, unsynced writeQueue

	opening chan struct{} // full while one call opens the database
	db      atomic.Pointer[store.DB]

	mu        sync.Mutex
	name      string
	release   func() // of the hold that keeps the room's folder from being deleted
	migration *migration
	retired   *store.DB // the room itself, where db is a copy of it
	readOnly  error     // why that is
	copied    int64     // the newest entry of that copy; only the migration uses it
	sealer    *seats.Sealer
	keys      map[string]ed25519.PrivateKey // by public key
}

// Open finds a room. It makes nothing, and opens no database.
func Open(cfg Config) (*Engine, error) {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	place, err := locate.Find(locate.Options{Home: cfg.Home, Room: cfg.Room, Dir: cfg.Dir})
	if err != nil {
		return nil, err
	}
	e := &Engine{cfg: cfg, place: place, name: place.Named(), opening: make(chan struct{}, 1), keys: map[string]ed25519.PrivateKey{}}
	e.life, e.end = context.WithCancel(context.Background())
	e.synced.mode, e.unsynced.mode = store.Synced, store.Unsynced
	e.sealKey = cmp.Or(locate.ExpandHome(cfg.SealKey), filepath.Join(place.Home, sealKeyName))
	if place.URL == "" {
		return e, nil
	}
	// The URL may hold a password, so no message repeats it.
	if e.server, err = store.ParsePostgres(place.URL); err != nil {
		return nil, rules.Refuse(rules.Invalid, "The room's URL cannot be used: %v.", err).Then("Write it as postgres://USER@HOST/DATABASE?room=NAME.")
	}
	e.name, e.server.NoWait = e.server.Room, cfg.NoMigrate
	return e, rules.CheckName("room name", e.name)
}

// Name returns the room's name, which is empty until a project's room has been found or made.
func (e *Engine) Name() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.name
}

// Now returns the time by the room's clock.
func (e *Engine) Now() record.Time { return record.TimeOf(e.cfg.Now()) }

// Home returns the folder that holds the rooms and keys.
func (e *Engine) Home() string { return e.place.Home }

// Folder returns the room's own, or "" for a room on a server.
func (e *Engine) Folder() string {
	if e.server != nil {
		return ""
	}
	return e.place.Folder(e.Name())
}

// Origin returns where the caller works.
func (e *Engine) Origin() worktree.Origin { return e.place.Origin }

// OriginOf returns where the agent of a seat that this process serves works now.
func (e *Engine) OriginOf(handle string) worktree.Origin {
	return e.cfg.Moved.Follow(e.Origin(), handle)
}

// database opens the store on first use.
func (e *Engine) database(ctx context.Context, create bool) (*store.DB, error) {
	if db := e.db.Load(); db != nil {
		return db, nil
	}
	select {
	case e.opening <- struct{}{}:
		defer func() { <-e.opening }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if db := e.db.Load(); db != nil {
		return db, nil
	}
	db, err := e.openStore(ctx, create)
	if errors.Is(err, store.ErrNoRoom) || errors.Is(err, locate.ErrNoRoom) {
		return nil, ErrNoRoom
	}
	if err == nil {
		e.db.Store(db)
	}
	return db, err
}

func (e *Engine) openStore(ctx context.Context, create bool) (*store.DB, error) {
	if e.server != nil {
		return e.server.Open(ctx, create)
	}
	name, release, err := e.place.Hold(create)
	e.mu.Lock()
	e.name = name
	e.mu.Unlock()
	if err != nil {
		return nil, err
	}
	db, err := store.OpenSQLite(ctx, e.Folder(), create)
	if err != nil {
		release()
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.release = release
	return db, nil
}

// withDatabase calls fn with the store, and again once a room of an earlier schema has been migrated.
func (e *Engine) withDatabase(ctx context.Context, create bool, fn func(*store.DB) error) error {
	db, err := e.database(ctx, create)
	if err == nil && e.ReadsCopy() != nil {
		err = store.ErrOlder // the room itself may have changed since it was copied
	}
	if err == nil {
		err = fn(db)
	}
	if errors.Is(err, store.ErrOlder) {
		if err = e.migrateAtFirstUse(ctx); err == nil {
			err = fn(e.db.Load())
		}
	}
	return Explain(err)
}

// IndexSoon brings the search index up to date in the background.
func (e *Engine) IndexSoon() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.life.Err() == nil && e.indexing.CompareAndSwap(false, true) {
		e.background.Go(func() {
			defer e.indexing.Store(false)
			_ = e.cfg.Index(e.life, e) // a failure costs searches only time, and the next block tries again
		})
	}
}

// Scrub is [store.DB.Scrub].
func (e *Engine) Scrub(ctx context.Context) error { return e.db.Load().Scrub(ctx) }

// Close closes the room.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.end()
	e.mu.Unlock()
	e.background.Wait()
	return e.closeStore()
}

func (e *Engine) closeStore() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, db := range []*store.DB{e.db.Load(), e.retired} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if e.release != nil {
		e.release()
		e.release = nil
	}
	return err
}

// Recreate runs fill, which makes a room that the repository names and this home folder lacks.
// If it fails, no empty room is left in the lost one's place.
func (e *Engine) Recreate(fill func() error) error {
	undo, err := e.place.Reserve()
	if err != nil {
		return Explain(err)
	}
	if err = fill(); err != nil && undo != nil {
		_ = e.closeStore() // it holds nothing
		e.db.Store(nil)
		undo()
	}
	return err
}

// LockIndex keeps two goroutines from preparing the same batch of the search index.
func (e *Engine) LockIndex() (unlock func()) {
	e.indexTurn.Lock()
	return e.indexTurn.Unlock
}
