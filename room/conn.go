package room

import (
	"context"

	"dispatchroom/internal/session"
	"dispatchroom/internal/spelling"
	"dispatchroom/room/rules"
)

// A Conn is one agent host's connection to the room. It holds the seats that
// its agent, and that agent's subagents, have joined. It is safe for concurrent use.
type Conn session.Conn

func (c *Conn) session() *session.Conn { return (*session.Conn)(c) }

// Connect starts a connection. It has no seat until [Conn.Launch] or [Conn.Join].
func (r *Room) Connect() *Conn { return (*Conn)(session.Connect(r.engine())) }

// Launch takes the seat that a person configured, making it if it is new. If
// that is refused, each later call tries again, so an approval needs no restart.
func (c *Conn) Launch(ctx context.Context, launch Launch) error {
	return c.session().Launch(ctx, session.Arrival{
		Handle: rules.Name(launch.Seat), Roles: spelling.List(launch.Roles, rules.Name), Chair: launch.Chair, Reviewer: launch.Reviewer,
		Dials: rules.Dials{Autonomy: spelling.Word(launch.Autonomy), Cadence: spelling.Word(launch.Cadence)},
	})
}

// As returns the connection's seat with this handle or, for "", its only seat.
// Where it holds several, it never guesses.
func (c *Conn) As(ctx context.Context, handle string) (*Caller, error) {
	caller, err := c.session().As(ctx, handle)
	return (*Caller)(caller), err
}

// Remarks returns, once, what the host has to say about the last seating, such
// as that the seat has another session open. A briefing includes them.
func (c *Conn) Remarks() []string { return c.session().Remarks() }

// Close ends the connection's sessions and confirms their last pages. Its
// children end with it, and their claims pass to their parent.
func (c *Conn) Close() error { return c.session().Close() }
