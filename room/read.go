package room

import (
	"context"
	"errors"

	"dispatchroom/store"
)

var errSweep = errors.New("a sweep is due")

// view runs fn on one state of the room, after any sweep that is due.
func (r *Room) view(ctx context.Context, fn func(*tx) error) error {
	return r.read(ctx, (*store.DB).View, fn)
}

// peek is view for a function that only looks up documents, and may run twice.
func (r *Room) peek(ctx context.Context, fn func(*tx) error) error {
	return r.read(ctx, (*store.DB).Peek, fn)
}

func (r *Room) read(ctx context.Context, run func(*store.DB, context.Context, func(*store.Tx) error) error, fn func(*tx) error) error {
	db, err := r.database(ctx, false)
	if err != nil {
		return explain(err)
	}
	look := func(swept bool) error {
		return run(db, ctx, func(raw *store.Tx) error {
			t := r.begin(raw)
			switch {
			case raw.Err() != nil:
				return raw.Err()
			case t.seq == 0:
				return ErrNoRoom
			case !swept && !raw.Head.Frozen && t.due():
				return errSweep
			}
			return fn(t)
		})
	}
	if err = look(false); errors.Is(err, errSweep) {
		_ = r.Sweep(ctx) // a room that cannot be written can still be read
		err = look(true)
	}
	return explain(err)
}

// look is view for a result with notices, seen from no seat.
func (r *Room) look(ctx context.Context, notices *Notices, fn func(*tx) error) error {
	return r.view(ctx, func(t *tx) error {
		*notices = t.notices(nil, nil)
		return fn(t)
	})
}
