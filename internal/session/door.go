package session

import (
	"context"
	"path/filepath"

	"dispatchroom/internal/engine"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// A Door is how a connection's agent shows who it is: by files on this machine, or by what its requests carry.
type Door interface {
	// Place returns where the agent works.
	Place() store.Place
	// CheckCode refuses a pairing code where none can be used.
	CheckCode() error
	// Origin returns whom wrong codes count against.
	Origin() string
	// Enter calls seat once it has given the arrival its standing key.
	Enter(ctx context.Context, a *Arrival, roomID string, seat func() error) error
	// Screen answers, with false, the arrivals that do not take the usual way in. seated says that the connection has another seat.
	Screen(t *engine.Tx, a *Arrival, seated bool) (passes bool, err error)
	// Restarts reports whether a join ends the session that its connection has, and opens another.
	Restarts(a *Arrival) bool
	// Return returns the request to return that this place would make for a handle.
	Return(t *engine.Tx, handle string) store.Return
	// Waiting returns the refusal for an arrival whose request to return waits.
	Waiting(asked store.Return, steward string) *rules.Error
	// Seated follows each seating that opens a session, and Seen each sign of its life.
	Seated(t *engine.Tx, a *Arrival) error
	Seen(t *engine.Tx)
	Close() error
}

// A StandingKey is an arrival's side of a rotation.
type StandingKey interface {
	// Keys returns those on file for the handle, and Here reports whether they are this worktree's.
	Keys() []string
	Here() bool
	// Next returns the hash of the key that is to replace them.
	Next() (hash string, err error)
}

// A localDoor is that of an agent whose server runs on the room's own machine.
type localDoor struct {
	engine  *engine.Engine
	id      string
	release func() error // of its lock
}

func (d *localDoor) Place() store.Place { return LocalPlace(d.engine) }

func (d *localDoor) Origin() string {
	p := d.Place()
	return seats.Hash(p.Machine + " " + p.Worktree)[:16]
}

// BeginRotation starts to replace the standing key of a seat on this machine.
func BeginRotation(ctx context.Context, e *engine.Engine, roomID, handle, worktree string) (*seats.Rotation, error) {
	rotation, err := seats.BeginRotation(ctx, filepath.Join(e.Home(), "standing", roomID), handle, worktree)
	return rotation, engine.Explain(err)
}

func (d *localDoor) Enter(ctx context.Context, a *Arrival, roomID string, seat func() error) (err error) {
	if d.release == nil {
		if d.release, err = locks(d.engine).Hold(d.id); err != nil {
			return engine.Explain(err)
		}
	}
	rotation, err := BeginRotation(ctx, d.engine, roomID, a.Handle, d.Place().Worktree)
	if err != nil {
		return err
	}
	a.Standing = rotation
	err = seat()
	// If the old key cannot be dropped the file keeps both, and the room takes only the new.
	_ = rotation.End(err == nil)
	return err
}

func (*localDoor) CheckCode() error { return nil }

func (*localDoor) Screen(*engine.Tx, *Arrival, bool) (bool, error) { return true, nil }

func (*localDoor) Restarts(*Arrival) bool { return false }

func (d *localDoor) Return(_ *engine.Tx, handle string) store.Return {
	return store.Return{Handle: handle, Place: d.Origin(), ID: seats.NewID()[:8], Origin: d.Place().Worktree}
}

func (*localDoor) Waiting(asked store.Return, steward string) *rules.Error {
	return rules.Refuse(rules.Pending, "This return of %s needs the approval of its steward, %s, who has been asked.", asked.Handle, steward).
		Then("Ask your human to run `dispatch approve %s`, then call join(handle=%q) again.", asked.Handle, asked.Handle).OrRun("approve %s", asked.Handle)
}

func (*localDoor) Seated(*engine.Tx, *Arrival) error { return nil }

func (*localDoor) Seen(*engine.Tx) {}

func (d *localDoor) Close() error {
	if d.release == nil {
		return nil
	}
	defer func() { d.release = nil }()
	return d.release()
}
