package mcp

import (
	"context"
	"encoding/json"

	"dispatchroom/internal/ops"
	"dispatchroom/room"
)

// An Actor is a seat with a session, wherever its room is.
type Actor interface {
	ops.Seat
	// Handle returns the seat's.
	Handle() string
	// Pass is [room.Caller.Pass].
	Pass(news *room.News, shown int) (rewind func())
}

// seating is what the tools ask of a [room.Conn].
type seating interface {
	Join(context.Context, room.JoinRequest) (*room.Briefing, error)
	As(ctx context.Context, handle string) (Actor, error)
	Remarks() []string
}

// A Remote is a [room.Conn] to a room on another machine. Its Actors must be comparable.
type Remote interface {
	seating
	Launch(context.Context, room.Launch) error
	// Forward has the room's server run a tool that is not one of the room's own.
	Forward(ctx context.Context, tool string, arguments json.RawMessage) Result
	Close() error
}

type localSeating struct{ *room.Conn }

func (l localSeating) As(ctx context.Context, handle string) (Actor, error) {
	seat, err := l.Conn.As(ctx, handle)
	if err != nil {
		return nil, err
	}
	return ops.Local{Caller: seat}, nil
}

func (c *Connection) seats() seating {
	if c.Remote != nil {
		return c.Remote
	}
	return localSeating{c.Seats}
}
