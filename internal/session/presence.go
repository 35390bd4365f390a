package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// RemoteMachine starts the machine of each remote place, and of no other.
const RemoteMachine = "remote "

var hostname = sync.OnceValue(func() string {
	name, _ := os.Hostname() // without one, machines are told apart by their home folders alone
	return name
})

// LocalPlace is where this process works. Its machine is whatever shares the home folder's locks.
func LocalPlace(e *engine.Engine) store.Place {
	p := store.Place{Machine: seats.Hash(hostname() + " " + e.Home())[:16]}
	if tree := e.Origin().Tree; tree != nil {
		p.Worktree = tree.Root
	}
	return p
}

// SeatsAt returns the live seats that last worked in a place.
func SeatsAt(t *engine.Tx, at store.Place) []*rules.Seat {
	return slices.DeleteFunc(t.SeatsAt(at), func(seat *rules.Seat) bool { return !seat.Alive(t.Now) })
}

func (c *Conn) markPresent(t *engine.Tx, session string) {
	store.Sessions.Put(t, store.Session{ID: session, Machine: c.door.Place().Machine, Connection: c.id, Seen: t.Now})
	c.door.Seen(t)
}

// locks returns the folder in which each local connection keeps a file locked.
func locks(e *engine.Engine) seats.Locks { return seats.Locks(filepath.Join(e.Home(), "run")) }

// TidyLocks removes the files of connections that died before any session led to them.
func TidyLocks(e *engine.Engine) { locks(e).Tidy() }

// Presence is what is known of a session.
type Presence int

// A session on another machine cannot be seen to die, only to go idle.
const (
	Gone Presence = iota
	Idle
	Present
)

// PresenceOf judges a session.
func PresenceOf(t *engine.Tx, session string) Presence {
	last := store.Sessions.Get(t, session)
	switch {
	case last == nil, last.Machine == LocalPlace(t.Engine).Machine && !locks(t.Engine).Held(last.Connection):
		return Gone
	case t.Now.Sub(last.Seen) > time.Duration(t.Settings().Idle):
		return Idle
	}
	return Present
}

// Attended reports whether a seat has a session that is open in a running process.
func Attended(t *engine.Tx, seat *rules.Seat) bool {
	return !seat.Away && slices.ContainsFunc(seat.Sessions, func(id string) bool { return PresenceOf(t, id) == Present })
}

// HoldForRun shows on this machine that a `dispatch run` has a seat, until release is called or that process dies.
func HoldForRun(e *engine.Engine, roomID, handle string) (release func() error, err error) {
	return locks(e).Hold(roomID + "-" + handle)
}

// InRun reports whether one has. Its agents come and go, and need no session.
func InRun(t *engine.Tx, seat *rules.Seat) bool {
	return seat.Managed && locks(t.Engine).Held(t.Charter().Room+"-"+seat.Handle)
}

// Reap ends a seat's sessions whose processes have died, and the idle ones that are remote or keep children seated.
func Reap(t *engine.Tx, seat *rules.Seat) error {
	for _, session := range seat.Sessions {
		var err error
		shares := func(child string) bool { return slices.Contains(t.Seat(child).Sessions, session) }
		switch PresenceOf(t, session) {
		case Gone:
			err = Leave(t, seat.Handle, session, rules.WayDied)
		case Idle:
			machine := store.Sessions.Get(t, session).Machine
			if strings.HasPrefix(machine, RemoteMachine) || machine != LocalPlace(t.Engine).Machine && slices.ContainsFunc(seat.Children, shares) {
				err = Leave(t, seat.Handle, session, rules.WayIdle)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Leave ends a session, if it is open.
func Leave(t *engine.Tx, handle, session, way string) error {
	store.Sessions.Delete(t, session)
	if seat := t.Seat(handle); seat == nil || !slices.Contains(seat.Sessions, session) {
		return nil
	}
	return t.Host(record.Post{Verb: record.Leave, Args: record.Args{Handle: handle, Session: session, Way: way}}, "")
}
