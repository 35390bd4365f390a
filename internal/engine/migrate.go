package engine

import (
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
	if !errors.Is(err, store.ErrOlder) {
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
			if m.err = e.migrate(e.life, allowed); m.err != nil {
				e.mu.Lock()
				e.migration = nil // the next call tries again
				e.mu.Unlock()
			}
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

func (e *Engine) migrate(ctx context.Context, allowed bool) error {
	db := e.db.Load()
	err := db.Writable(ctx)
	if err == nil && !allowed {
		return ErrOlder
	}
	for again := err == nil; again; again = Busy(err) {
		err = db.Migrate(ctx, func(from *store.V1, to *store.Tx) error { return e.upgrade(ctx, from, to) })
	}
	switch {
	case errors.Is(err, store.ErrFrozen):
		return e.useCopy(ctx, ErrFrozen)
	case errors.Is(err, store.ErrReadOnly):
		return e.useCopy(ctx, err)
	case err == nil:
		e.IndexSoon()
	}
	return err
}

func (e *Engine) upgrade(ctx context.Context, from *store.V1, to *store.Tx) error {
	return e.cfg.Upgrade(ctx, from, e.begin(to), e.cfg.Migrating)
}

// useCopy has this process read a room that must stay as it is from a migrated copy, and refuse writes.
func (e *Engine) useCopy(ctx context.Context, why error) error {
	temporary, err := store.OpenTemporary()
	if err != nil {
		return err
	}
	original := e.db.Load()
	err = original.ViewV1(ctx, func(from *store.V1) error {
		return temporary.Run(ctx, store.Unsynced, func(to *store.Tx) error {
			to.Head.Frozen = from.Frozen
			return e.upgrade(ctx, from, to)
		})
	})
	if err != nil {
		return errors.Join(err, temporary.Close())
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.retired, e.readOnly = original, why
	e.db.Store(temporary)
	return nil
}

// ReadsCopy returns why this process reads a copy of the room, or nil.
func (e *Engine) ReadsCopy() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.readOnly
}
