package engine

import (
	"context"
	"errors"

	"dispatchroom/store"
)

var errWriteFirst = errors.New("the host has something to post first")

// View runs fn on one state of the room, after any sweep that is due.
func (e *Engine) View(ctx context.Context, fn func(*Tx) error) error {
	var seen *store.Sighting
	err := e.read(ctx, func(t *Tx) error {
		if seen = t.Head.WentBack; seen != nil || t.due() && !t.Head.Frozen {
			return errWriteFirst
		}
		return fn(t)
	})
	if !errors.Is(err, errWriteFirst) {
		return err
	}
	e.TryWrite(ctx, func(*Tx) error { return nil })
	if seen != nil {
		return wentBack(seen)
	}
	return e.Peek(ctx, fn)
}

// TryWrite makes a write that a reader would like done first. A room that is locked or cannot be written can still be read.
func (e *Engine) TryWrite(ctx context.Context, fn func(*Tx) error) {
	ctx, cancel := context.WithTimeout(ctx, briefWait)
	defer cancel()
	_ = e.Write(ctx, fn)
}

// Peek is [Engine.View] without the sweep, so it never writes or waits for a writer.
func (e *Engine) Peek(ctx context.Context, fn func(*Tx) error) error {
	return e.read(ctx, func(t *Tx) error {
		if t.Head.WentBack != nil {
			return wentBack(t.Head.WentBack)
		}
		return fn(t)
	})
}

func (e *Engine) read(ctx context.Context, fn func(*Tx) error) error {
	return e.withDatabase(ctx, false, func(db *store.DB) error {
		return db.View(ctx, func(raw *store.Tx) error {
			t, err := e.beginSound(raw)
			switch {
			case err != nil:
				return err
			case t.Seq == 0:
				return ErrNoRoom
			}
			return fn(t)
		})
	})
}

// Job runs fn in a transaction of its own, which may take long, sweeps nothing and trusts no derived table.
// Writers who wait for it are told its name. With create, the room may be one that has no entries, or be made so.
func (e *Engine) Job(ctx context.Context, name string, mode store.Mode, create bool, fn func(*Tx) error) error {
	return e.withDatabase(ctx, create, func(db *store.DB) error {
		return db.Run(ctx, mode, func(raw *store.Tx) error {
			if raw.Head.Charter == nil && !create {
				return ErrNoRoom
			}
			if err := e.ReadsCopy(); err != nil && mode != store.ReadOnly {
				return err
			}
			raw.Long(name)
			return fn(e.begin(raw))
		})
	})
}
