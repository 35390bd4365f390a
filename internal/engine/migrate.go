package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"dispatchroom/store"
)

// A migration runs beside the calls that wait for it, so that none has to see it through.
type migration struct {
	over chan struct{}
	err  error
}

// Migrate brings the room's tables to the present schema, wholly or not at all. It reports whether they were older.
func (e *Engine) Migrate(ctx context.Context) (older bool, err error) {
	db, err := e.database(ctx, false)
	if err == nil {
		err = db.View(ctx, func(*store.Tx) error { return nil })
	}
	// Only another's migration keeps a reader waiting.
	if !errors.Is(err, store.ErrOlder) && !Busy(err) {
		return false, Explain(err)
	}
	return true, Explain(e.awaitMigration(ctx, true, nil))
}

func (e *Engine) migrateAtFirstUse(ctx context.Context) error {
	if e.cfg.NoMigrate {
		return ErrOlder
	}
	var limit <-chan time.Time
	if e.cfg.Migrating == nil {
		limit = time.After(store.LockTimeout)
	}
	// Others share a server, and their programs stop working with the migration.
	return e.awaitMigration(ctx, e.server == nil, limit)
}

func (e *Engine) awaitMigration(ctx context.Context, allowed bool, limit <-chan time.Time) error {
	e.mu.Lock()
	m := e.migration
	if m == nil {
		m = &migration{over: make(chan struct{})}
		e.migration = m
		e.background.Go(func() {
			defer close(m.over)
			m.err = e.migrate(e.life, allowed)
			e.mu.Lock()
			defer e.mu.Unlock()
			e.migration = nil
		})
	}
	e.mu.Unlock()
	select {
	case <-m.over:
		return m.err
	case <-limit:
		return &store.BusyError{Job: store.MigrationJob}
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Engine) migrate(ctx context.Context, allowed bool) (err error) {
	e.mu.Lock()
	original := cmp.Or(e.retired, e.db.Load())
	e.mu.Unlock()
	for again := true; again; again = Busy(err) {
		err = original.Migrate(ctx, allowed, func(from *store.V1, to *store.Tx) error { return e.upgrade(ctx, from, to) })
	}
	switch {
	case errors.Is(err, store.ErrOlder):
		return ErrOlder
	case errors.Is(err, store.ErrFrozen):
		return e.useCopy(ctx, original, ErrFrozen)
	case errors.Is(err, store.ErrReadOnly):
		return e.useCopy(ctx, original, err)
	case err != nil:
		return err
	}
	defer e.IndexSoon()
	return e.use(original, nil, nil)
}

func (e *Engine) upgrade(ctx context.Context, from *store.V1, to *store.Tx) error {
	return e.cfg.Upgrade(ctx, from, e.begin(to), e.cfg.Migrating)
}

// useCopy has this process read a room that must stay as it is from a migrated copy, and refuse writes.
// It keeps the copy that it has while the room has the same length.
func (e *Engine) useCopy(ctx context.Context, original *store.DB, why error) error {
	return original.ViewV1(ctx, func(from *store.V1) error {
		if e.ReadsCopy() != nil && e.copied == from.Seq {
			return nil
		}
		temporary, err := store.OpenTemporary()
		if err != nil {
			return err
		}
		err = temporary.Run(ctx, store.Unsynced, func(to *store.Tx) error {
			to.Head.Frozen = from.Frozen
			return e.upgrade(ctx, from, to)
		})
		if err != nil {
			return errors.Join(err, temporary.Close())
		}
		e.copied = from.Seq
		return e.use(temporary, original, why)
	})
}

// use replaces the database that calls get, and closes any earlier copy.
func (e *Engine) use(db, retired *store.DB, readOnly error) error {
	e.mu.Lock()
	wasCopy, earlier := e.retired != nil, e.db.Swap(db)
	e.retired, e.readOnly = retired, readOnly
	e.mu.Unlock()
	if wasCopy {
		return earlier.Close()
	}
	return nil
}

// ReadsCopy returns why this process reads a copy of the room, or nil.
func (e *Engine) ReadsCopy() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.readOnly
}
