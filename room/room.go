// Package room is the Go API of Dispatch Room.
//
// A [Room] is a log of signed posts and the views that are derived from it.
// Whoever acts in it is a [Caller]: an agent's session, which a [Conn] gets by
// joining, or a seat that [Room.As] names for a single command. Every write
// is checked against the rules, signed with the seat's key and committed to
// disk. A refusal is an [*Error], and writes nothing.
//
// examples/embed is a whole program that takes part in a room.
package room

import (
	"context"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/migrate"
	"dispatchroom/internal/search"
	"dispatchroom/internal/session"
	"dispatchroom/internal/sweep"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
)

// Options say which room to open.
type Options struct {
	// Home holds rooms and keys. It is ~/.dispatch by default.
	Home string
	// Room is a room's name, a project's directory, or a postgres:// URL, whose
	// parameter room names one of the database's. By default it is the project that holds Dir.
	Room string
	// Dir is where the caller works. It is the current directory by default.
	Dir string
	// SealKey is the file with the sealing key. It is seal.key in Home by default.
	SealKey string
	// Now replaces the clock.
	Now func() time.Time
	// Moved, if set, says to which other worktree a seat's agent has gone.
	// The stamps and files of a [Conn]'s seats follow it.
	Moved worktree.Moves
	// NoMigrate refuses every call on a room that an earlier version wrote, and no look waits for another's migration.
	// Otherwise the first use of such a room in Home migrates it; see [Room.Migrate].
	NoMigrate bool
	// Migrating, if set, is told how far a migration has come, and calls wait for
	// its end however long it takes. Without it they are refused after ten seconds, and it goes on.
	Migrating func(done, total int64)
}

// A Room is safe for concurrent use, and any number of processes may have it open.
type Room engine.Engine

func (r *Room) engine() *engine.Engine { return (*engine.Engine)(r) }

// ErrNoRoom is the refusal of a look at a room that nobody has written to.
var ErrNoRoom = engine.ErrNoRoom

// Open finds a room. It makes nothing: a room is made by its first seating or
// write, and until then looks return [ErrNoRoom].
func Open(opts Options) (*Room, error) {
	e, err := engine.Open(engine.Config{
		Home: opts.Home, Room: opts.Room, Dir: opts.Dir, SealKey: opts.SealKey, Now: opts.Now, Moved: opts.Moved,
		NoMigrate: opts.NoMigrate, Migrating: opts.Migrating,
		Sweep: sweep.Run, Upgrade: migrate.FromV1,
		Index: func(ctx context.Context, e *engine.Engine) error { return search.Fill(ctx, e, nil) },
	})
	return (*Room)(e), err
}

// Close closes the room. Close each [Conn] first.
func (r *Room) Close() error { return r.engine().Close() }

// Name returns the room's name, which is empty until a project's room has been found or made.
func (r *Room) Name() string { return r.engine().Name() }

// Now returns the time by the room's clock.
func (r *Room) Now() Time { return r.engine().Now() }

// Home returns the folder that holds the rooms and keys.
func (r *Room) Home() string { return r.engine().Home() }

// Worktree returns the root of the project in which the caller works, or "".
func (r *Room) Worktree() string { return session.LocalPlace(r.engine()).Worktree }

// CodeOf returns the kind of a refusal, or "" for any other error.
func CodeOf(err error) rules.Code { return engine.CodeOf(err) }

// look is a view for a result with notices, seen from no seat.
func (r *Room) look(ctx context.Context, notices *Notices, fn func(*engine.Tx) error) error {
	return r.engine().View(ctx, func(t *engine.Tx) error {
		*notices = Notices{Room: r.Name(), Now: t.Now}
		return fn(t)
	})
}

func result[T any](v *T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return v, nil
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
