// Package ops is the table of what a seat can ask of a room. The tools and the
// commands make their calls through it, and so do not know where the room is.
package ops

import (
	"context"
	"time"

	"dispatchroom/internal/land/queue"
	"dispatchroom/internal/report"
	"dispatchroom/room"
)

// The operations.
var (
	Need    = define("need", Posts, (*room.Caller).Need)
	Claim   = define("claim", Posts, (*room.Caller).Claim)
	Status  = define("status", Posts, (*room.Caller).Status)
	Done    = define("done", Posts, (*room.Caller).Done)
	Release = define("release", Posts, (*room.Caller).Release)
	Pause   = define("pause", Posts, (*room.Caller).Pause)
	Post    = define("post", Posts, (*room.Caller).Post)
	Plan    = define("plan", Posts, (*room.Caller).Plan)
	Rule    = define("rule", Posts, (*room.Caller).Rule)
	Orient  = define("orient", Posts, (*room.Caller).Orient)

	Invite   = define("invite", Governs, (*room.Caller).Invite)
	Approve  = define("approve", Governs, (*room.Caller).Approve)
	Withdraw = define("withdraw", Governs, (*room.Caller).Withdraw)
	Revoke   = define("revoke", Governs, (*room.Caller).Revoke)
	Extend   = define("extend", Governs, (*room.Caller).Extend)
	Grant    = define("grant", Governs, (*room.Caller).Grant)

	Configure = define("configure", Governs, func(c *room.Caller, ctx context.Context, s Setting) (*room.Receipt, error) {
		return c.Configure(ctx, s.Name, s.Value)
	})
	Info = define("info", Reads, func(c *room.Caller, ctx context.Context, _ None) (About, error) {
		info, err := c.Room().Info(ctx)
		return About{info, c.Handle()}, err
	})
	Orientation = define("orientation", Reads, func(c *room.Caller, ctx context.Context, _ None) (room.Orientation, error) {
		return c.Room().Orientation(ctx)
	})

	LandingTargets  = define("landing-targets", ReadsOwn, queue.ReadTargets)
	LandingQueue    = define("landing-queue", ReadsOwn, queue.Read)
	LandingOutcome  = define("landing-outcome", Governs, queue.Record)
	LandingPresence = define("landing-presence", Governs, queue.Announce)
	Landings        = define("landings", Reads, ofRoom(queue.History))

	Read    = define("read", ReadsOwn, (*room.Caller).Read)
	Notices = define("notices", ReadsOwn, func(c *room.Caller, ctx context.Context, _ None) (room.Notices, error) { return c.Notices(ctx) })
	Inbox   = define("inbox", ReadsOwn, func(c *room.Caller, ctx context.Context, wait room.Span) (*room.Inbox, error) {
		return c.Inbox(ctx, time.Duration(wait))
	})

	Ledger  = define("ledger", Reads, withNotices((*room.Caller).Ledger, (*room.Room).Ledger))
	Thread  = define("thread", Reads, withNotices((*room.Caller).Thread, (*room.Room).Thread))
	Log     = define("log", Reads, ofRoom((*room.Room).Log))
	Wire    = define("wire", Reads, ofRoom((*room.Room).WireAfter))
	Texts   = define("texts", Reads, ofRoom((*room.Room).Texts))
	Report  = define("report", Reads, report.Read)
	Search  = define("search", Reads, ofRoom((*room.Room).Search))
	Roster  = define("roster", Reads, func(c *room.Caller, ctx context.Context, _ None) (*room.Roster, error) { return c.Room().Roster(ctx) })
	Waiting = define("waiting", Reads, func(c *room.Caller, ctx context.Context, _ None) (*room.Waiting, error) {
		return c.Room().Waiting(ctx, c.Handle())
	})
)

// None is the request of an operation that takes nothing.
type None = struct{}

// A Setting is the request of [Configure].
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// About is the result of [Info].
type About struct {
	*room.Info
	Person string `json:"person"` // who asked
}

// An Effect says what an operation does, and so who may ask for it and whether it can be sent again.
type Effect int

// The effects.
const (
	Reads    Effect = iota // what every seat sees alike
	ReadsOwn               // what concerns one seat
	Posts                  // once for each key of its caller's
	Governs                // a person's act, which is sent again only if it cannot have arrived
)

// An Op is one operation.
type Op[Request, Result any] struct {
	name   string
	effect Effect
	run    method[*room.Caller, Request, Result]
}

type method[Receiver, Request, Result any] = func(Receiver, context.Context, Request) (Result, error)

// Blanks has, by name, what makes a call of each operation, for a server to fill in.
var Blanks = map[string]func() Call{}

func define[Request, Result any](name string, effect Effect, run method[*room.Caller, Request, Result]) Op[Request, Result] {
	op := Op[Request, Result]{name, effect, run}
	Blanks[name] = func() Call { return op.call(new(Request), new(Result)) }
	return op
}

func ofRoom[Request, Result any](read method[*room.Room, Request, Result]) method[*room.Caller, Request, Result] {
	return func(c *room.Caller, ctx context.Context, req Request) (Result, error) {
		return read(c.Room(), ctx, req)
	}
}

// withNotices gives an agent its notices with a view. A command's belongs to no seat.
func withNotices[Request, Result any](agent method[*room.Caller, Request, Result], command method[*room.Room, Request, Result]) method[*room.Caller, Request, Result] {
	return func(c *room.Caller, ctx context.Context, req Request) (Result, error) {
		if c.HasSession() {
			return agent(c, ctx, req)
		}
		return command(c.Room(), ctx, req)
	}
}

// A Call is an operation with pointers to its request and its result.
type Call struct {
	Name            string
	Effect          Effect
	Request, Result any
	// Run carries it out where the room is.
	Run func(context.Context, *room.Caller) error
}

func (op Op[Request, Result]) call(req *Request, res *Result) Call {
	return Call{op.name, op.effect, req, res, func(ctx context.Context, c *room.Caller) (err error) {
		*res, err = op.run(c, ctx, *req)
		return err
	}}
}

// Wait returns the part of the request that says how long it may wait, or nil.
func (c Call) Wait() *room.Span {
	switch req := c.Request.(type) {
	case *room.ClaimRequest:
		return &req.Wait
	case *room.DoneRequest:
		return &req.Wait
	case *room.ReadRequest:
		return &req.Wait
	case *room.LogRequest:
		return &req.Wait
	case *room.Span:
		return req
	}
	return nil
}

// A Seat carries out calls as one seat.
type Seat interface {
	Do(context.Context, Call) error
}

// On asks for the operation as a seat.
func (op Op[Request, Result]) On(ctx context.Context, s Seat, req Request) (res Result, err error) {
	err = s.Do(ctx, op.call(&req, &res))
	return res, err
}

// Local is a seat in a room that this process has open.
type Local struct{ *room.Caller }

// Do implements [Seat].
func (l Local) Do(ctx context.Context, call Call) error { return call.Run(ctx, l.Caller) }
