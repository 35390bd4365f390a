package session

import (
	"context"
	"errors"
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

// A Conn is one agent host's connection to the room. It holds the seats that
// its agent, and that agent's subagents, have joined. It is safe for concurrent use.
type Conn struct {
	engine *engine.Engine
	id     string
	door   Door
	client Client

	joining sync.Mutex // one seating at a time; guards door

	mu      sync.Mutex
	callers []*Caller
	launch  *Arrival // a seat from the host's configuration that is not yet taken
	remarks []string // for the next result
}

// Connect starts the connection of an agent on this machine.
func Connect(e *engine.Engine) *Conn {
	id := seats.NewID()
	return ConnectBy(e, id, &localDoor{engine: e, id: id}, LocalClient(e, record.ViaMCP))
}

// ConnectBy starts a connection through any door.
func ConnectBy(e *engine.Engine, id string, door Door, client Client) *Conn {
	return &Conn{engine: e, id: id, door: door, client: client}
}

// Engine returns the connection's room.
func (c *Conn) Engine() *engine.Engine { return c.engine }

// Place returns where its agent works.
func (c *Conn) Place() store.Place { return c.door.Place() }

// Restarts is [Door.Restarts].
func (c *Conn) Restarts(a *Arrival) bool { return c.door.Restarts(a) }

// Launch takes the seat that a person configured, making it if it is new. If
// that is refused, each later call tries again, so an approval needs no restart.
func (c *Conn) Launch(ctx context.Context, launch Arrival) error {
	launch.Way = rules.WayLaunch
	c.mu.Lock()
	c.launch = &launch
	c.mu.Unlock()
	return c.FinishLaunch(ctx)
}

// PendingLaunch returns the configured seat that has yet to be taken, or nil.
func (c *Conn) PendingLaunch() *Arrival {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.launch
}

// FinishLaunch tries that again.
func (c *Conn) FinishLaunch(ctx context.Context) error {
	if c.PendingLaunch() == nil {
		return nil
	}
	c.joining.Lock()
	defer c.joining.Unlock()
	launch := c.PendingLaunch()
	if launch == nil {
		return nil
	}
	_, err := c.attach(ctx, new(*launch))
	return err
}

// Arrive seats an arrival on the connection.
func (c *Conn) Arrive(ctx context.Context, a *Arrival) (*Caller, error) {
	c.joining.Lock()
	defer c.joining.Unlock()
	return c.attach(ctx, a)
}

// Callers returns the connection's seats.
func (c *Conn) Callers() []*Caller {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.callers
}

// Holding returns the one with a handle, or nil.
func (c *Conn) Holding(handle string) *Caller {
	for _, caller := range c.Callers() {
		if caller.handle == handle {
			return caller
		}
	}
	return nil
}

// Forget drops a seat, and its children, from the connection.
func (c *Conn) Forget(gone *Caller) {
	c.drop(func(caller *Caller) bool { return caller == gone || caller.parent == gone })
}

func (c *Conn) drop(which func(*Caller) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.callers = slices.DeleteFunc(slices.Clone(c.callers), which)
}

// As returns the connection's seat with this handle or, for "", its only seat.
// Where it holds several, it never guesses.
func (c *Conn) As(ctx context.Context, handle string) (*Caller, error) {
	if err := c.FinishLaunch(ctx); err != nil {
		return nil, err
	}
	callers, handle := c.Callers(), rules.Name(handle)
	if handle == "" && len(callers) == 1 {
		return callers[0], nil
	}
	if caller := c.Holding(handle); caller != nil {
		return caller, nil
	}
	if len(callers) == 0 {
		return nil, rules.Refuse(rules.Unseated, "You have no seat yet.").Then("Call join: with no arguments it lists the seats that you can return to, and says how to take a new one.")
	}
	handles := make([]string, min(len(callers), 50))
	for i := range handles {
		handles[i] = callers[i].handle
	}
	if handle == "" {
		return nil, rules.Refuse(rules.Invalid, "This connection holds several seats: %s.", strings.Join(handles, ", ")).Then("Say which is yours with as.")
	}
	return nil, rules.Refuse(rules.Forbidden, "This connection does not hold the seat %.70q.", handle).Then("Act as one that it does: %s.", strings.Join(handles, ", "))
}

// EndIdle ends a session that was idle for too long. An unattended seat comes back by itself.
func (c *Conn) EndIdle(ctx context.Context, caller *Caller) error {
	session := caller.Session()
	c.joining.Lock()
	defer c.joining.Unlock()
	if caller.Session() != session {
		return nil // another call has brought it back
	}
	var seat *rules.Seat
	err := c.engine.Write(ctx, func(t *engine.Tx) error {
		if seat = t.Seat(caller.handle); seat.Custody == rules.CustodyUnattended {
			return nil
		}
		return Leave(t, caller.handle, session, rules.WayIdle)
	})
	if err != nil {
		return err
	}
	_, err = c.attach(ctx, &Arrival{Way: rules.WayIdle, Handle: caller.handle, replaces: session})
	if refusal, ok := errors.AsType[*rules.Error](err); ok {
		ended := *refusal
		ended.Cause = "This session ended after being idle. " + ended.Cause
		return &ended
	}
	return err
}

// closeTimeout bounds an exit. The sessions that it fails to end are found dead later.
const closeTimeout = 5 * time.Second

// Close ends the connection's sessions and confirms their last pages. Its
// children end with it, and their claims pass to their parent.
func (c *Conn) Close() error {
	c.joining.Lock()
	defer c.joining.Unlock()
	var err error
	if len(c.Callers()) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		err = c.engine.Write(ctx, func(t *engine.Tx) error { return c.Leave(t, rules.WayExit) })
	}
	c.drop(func(*Caller) bool { return true })
	return errors.Join(err, c.door.Close())
}

// Leave ends the connection's sessions. An exit confirms their last pages.
func (c *Conn) Leave(t *engine.Tx, way string) error {
	for _, caller := range c.Callers() {
		if way == rules.WayExit && caller.Open(t) {
			progress{caller: caller, cursor: caller.Cursor()}.save(t)
		}
	}
	for _, caller := range c.Callers() {
		if caller.parent == nil {
			if err := Leave(t, caller.handle, caller.Session(), way); err != nil {
				return err
			}
		}
	}
	return nil
}

// Adopt puts a seat on the connection, or gives one that is there its new session, which reads on from the stored cursor.
func (c *Conn) Adopt(handle, session string, parent *Caller, seen record.Time) *Caller {
	caller := c.Holding(handle)
	if caller != nil {
		c.drop(func(child *Caller) bool { return child.parent == caller })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if caller == nil {
		caller = &Caller{engine: c.engine, conn: c, handle: handle, via: record.ViaMCP, parent: parent, client: c.client}
		c.callers = append(slices.Clip(c.callers), caller)
	}
	c.launch = nil

	caller.mu.Lock()
	defer caller.mu.Unlock()
	caller.session, caller.lastCall, caller.seen, caller.cursor = session, seen, seen, nil
	return caller
}

// Remark keeps what the host has to say for the connection's next result.
func (c *Conn) Remark(remarks ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remarks = append(c.remarks, remarks...)
}

// Remarks returns that, once.
func (c *Conn) Remarks() (remarks []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	remarks, c.remarks = c.remarks, nil
	return remarks
}
