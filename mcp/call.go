package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/mcp/args"
	"dispatchroom/room"
)

// A Tool is one tool, apart from any connection.
type Tool struct {
	Name        string
	Description string
	Arguments   []args.Field
	ReadOnly    bool // it changes nothing, not even a cursor

	// anywhere says that it acts through an [Actor] alone, and so runs beside the agent wherever the room is.
	anywhere bool
	schema   json.RawMessage
	run      func(ctx context.Context, call *Call, arguments json.RawMessage) (string, error)
}

// Arguments is a struct with the tags of package args that embeds [Seated].
type Arguments interface{ handle() string }

// NewTool makes a tool whose schema and decoding both come from A. An error
// from run reaches the agent as a refusal.
func NewTool[A Arguments](name, description string, run func(ctx context.Context, call *Call, a A) (string, error)) Tool {
	spec := args.Of[A]()
	return Tool{
		Name: name, Description: description, Arguments: spec.Fields, schema: spec.Schema(),
		run: func(ctx context.Context, call *Call, arguments json.RawMessage) (string, error) {
			a, err := spec.Decode(arguments)
			if call.as = a.handle(); err != nil {
				return "", err
			}
			return run(ctx, call, a)
		},
	}
}

// Run answers one call on a connection.
func (t Tool) Run(ctx context.Context, conn *Connection, arguments json.RawMessage) Result {
	if conn.Remote != nil && !t.anywhere {
		return conn.Remote.Forward(ctx, t.Name, arguments)
	}
	call := &Call{conn: conn}
	answer, err := t.run(ctx, call, arguments)
	if err == nil {
		return Result{Text: answer}
	}
	// A paused seat is told so first in a refusal too. Without a seat there is nothing to tell.
	var notices room.Notices
	if seat, err := call.actor(ctx); err == nil {
		notices, _ = ops.Notices.On(ctx, seat, ops.None{})
	}
	return Result{Text: call.View.Refusal(notices, err), Refused: true}
}

// Refuse is the answer to a call for which there is no connection.
func Refuse(err error) Result {
	return Result{Text: text.View{}.Refusal(room.Notices{}, err), Refused: true}
}

// A Connection is one agent host's seats, as the tools see them.
type Connection struct {
	Seats *room.Conn
	// Remote stands in for Seats where the room is on another machine.
	Remote Remote
	// Visit, if set, is the room whose ledger the connection may read before it has a seat.
	Visit *room.Room
	// Question is that of [Config].
	Question func() string

	kept *memory // by a transport whose connections last for one call
	own  memory

	mu     sync.Mutex
	remark string           // for the next result
	pages  map[Actor]func() // takes back the page that a seat's next call would confirm

	answered map[Actor]string // the last Question that each seat has answered
}

func (c *Connection) memory() *memory { return cmp.Or(c.kept, &c.own) }

// takeBackPages has each seat read its last page again, unless a later call confirmed it.
func (c *Connection) takeBackPages() {
	c.mu.Lock()
	pages := c.pages
	c.pages = nil
	c.mu.Unlock()
	for _, rewind := range pages {
		rewind()
	}
}

func (c *Connection) showed(seat Actor, rewind func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pages == nil {
		c.pages = map[Actor]func(){}
	}
	c.pages[seat] = rewind
}

// calling notes a seat's next call, and returns the remark that waits for it.
func (c *Connection) calling(seat Actor) (remark string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pages, seat)
	remark, c.remark = c.remark, ""
	return remark
}

// A Call is one call of a tool.
type Call struct {
	// View renders the result. [Call.Seat] adds to it what the host has to remark.
	View text.View

	conn     *Connection
	as       string
	resolved bool
	seat     Actor
	noSeat   error
}

// Seat returns the seat that the call acts as, for a tool that needs the room in its own process.
func (c *Call) Seat(ctx context.Context) (*room.Caller, error) {
	actor, err := c.actor(ctx)
	seat, _ := actor.(ops.Local) // a remote room runs such tools itself
	return seat.Caller, err
}

func (c *Call) actor(ctx context.Context) (Actor, error) {
	if !c.resolved {
		c.resolved = true
		seats := c.conn.seats()
		if c.seat, c.noSeat = seats.As(ctx, c.as); c.noSeat == nil {
			remark := strings.Join(append(seats.Remarks(), c.conn.calling(c.seat)), " ")
			c.View.Remark = c.conn.introduce(ctx, c.seat, remark)
		}
	}
	return c.seat, c.noSeat
}
