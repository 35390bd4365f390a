package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// A guest is the maker of one request from another machine, and the [session.Door] of its connection. It is not for concurrent use.
type guest struct {
	engine *engine.Engine
	client session.Client
	conn   *session.Conn
	id     string // of its row in [store.Connections]
	place  store.Place

	seat   *rules.Seat // the credential's, or the connection's first
	open   []string    // the connection's seats whose sessions hold
	bearer string      // the hash of a bearer token
	looks  bool        // it showed a standing key, which lets it read only
	barred error       // why the connection can do nothing until it asks for a seat again

	asked *seatRequest // the one being answered
	wants *seatRequest // the one that the client must make before it repeats a refused request

	began   record.Time
	resumed map[*session.Caller]session.Cursor // where the kept pages put each seat
	sending bool                               // one of those pages may be on its way
}

func newGuest(e *engine.Engine, info clientInfo) *guest {
	g := &guest{engine: e, client: session.Client{Git: info, Key: info.Key}}
	g.connect("")
	return g
}

func (g *guest) connect(id string) { g.id, g.conn = id, session.ConnectBy(g.engine, id, g, g.client) }

// admit checks a credential, and restores its connection as the last request left it on any server.
func admit(ctx context.Context, e *engine.Engine, credential string, info clientInfo, resume func(*guest, *engine.Tx)) (g *guest, err error) {
	err = e.View(ctx, func(t *engine.Tx) error {
		g = newGuest(e, info)
		switch {
		case strings.HasPrefix(credential, connectionPrefix):
			if g.restoreConnection(t, credential) == nil {
				return errNoConnection
			}
		case strings.HasPrefix(credential, standingPrefix):
			return g.admitKey(t, credential)
		default:
			if err := g.restoreBearer(t, credential); err != nil {
				return err
			}
		}
		resume(g, t)
		return nil
	})
	if errors.Is(err, engine.ErrNoRoom) {
		err = session.ErrBadToken
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// resumeAt returns what has a guest's seats read on from the cursors that its client keeps.
func resumeAt(cursors map[string]session.Cursor) func(*guest, *engine.Tx) {
	return func(g *guest, t *engine.Tx) {
		for _, caller := range g.conn.Callers() {
			cursor := cursors[caller.Handle()]
			if cursor.Position > t.Seq {
				g.conn.Remark(fmt.Sprintf("You had read up to #%d, but the log ends at #%d: the room's database went back and lost posts. Tell your human, then call join.", cursor.Position, t.Seq))
			} else if cursor.Position > 0 {
				caller.MoveCursor(func(session.Cursor) session.Cursor { return cursor })
			}
		}
	}
}

func (g *guest) admitKey(t *engine.Tx, credential string) error {
	handle, key := session.SplitCredential(credential, standingPrefix)
	if !session.HoldsStandingKey(t, handle, []string{key}) {
		return rules.Refuse(rules.Unseated, "The standing key on this machine is no longer valid.").AskHuman("invite %s", cmp.Or(handle, "NAME"))
	}
	g.seat, g.looks = t.Seat(handle), true
	return rules.CheckAlive(g.seat, handle, t.Now)
}

// restoreBearer restores a bearer token's session, unless that must be opened anew.
func (g *guest) restoreBearer(t *engine.Tx, bearer string) (err error) {
	if g.seat, err = session.TokenSeat(t, bearer); err != nil || g.seat.Person() {
		return err
	}
	g.bearer, g.place = seats.Hash(bearer), store.Place{Machine: session.RemoteMachine + "token"}
	g.connect("token " + g.seat.Handle)
	if s, seen := g.bearerSession(t); seen != 0 {
		g.restoreSession(t, s, seen)
	}
	return nil
}

// bearerSession returns the last session of the seat's bearer tokens and, if this one may go on with it, when it was last seen.
func (g *guest) bearerSession(t *engine.Tx) (s store.SeatSession, seen record.Time) {
	row := store.Connections.Get(t, g.id)
	if row == nil {
		return s, 0
	}
	s = row.Sessions[0]
	if row.Bearer == g.bearer && slices.Contains(t.Seat(s.Handle).Sessions, s.Session) {
		seen = lastSeen(t, s.Session)
	}
	return s, seen
}

// lastSeen returns when a session last called, or zero if it has gone idle.
func lastSeen(t *engine.Tx, id string) record.Time {
	last := store.Sessions.Get(t, id)
	if last == nil || t.Now.Sub(last.Seen) > time.Duration(t.Settings().Idle) {
		return 0
	}
	return last.Seen
}

// restoreConnection restores the seats that a client was granted, also those whose sessions are over, so that each is told why.
func (g *guest) restoreConnection(t *engine.Tx, token string) *store.Connection {
	g.connect(seats.Hash(token))
	row := store.Connections.Get(t, g.id)
	if row == nil {
		return nil
	}
	g.place = row.Place
	var over error
	for _, s := range row.Sessions {
		seat, err := g.restoreSession(t, s, lastSeen(t, s.Session)).Seat(t)
		switch {
		case errors.Is(err, session.ErrIdle):
			g.barred, g.wants = err, &seatRequest{Handle: s.Handle, Way: rules.WayIdle}
		case err != nil:
			over = cmp.Or(over, err)
		default:
			g.seat, g.open = cmp.Or(g.seat, seat), append(g.open, s.Handle)
		}
	}
	if g.seat == nil {
		g.seat, g.barred = t.Seat(row.Sessions[0].Handle), cmp.Or(g.barred, over)
	}
	return row
}

// Handle returns the seat whose credential the request carries.
func (g *guest) Handle() string { return g.seat.Handle }

// checkAgent refuses a credential that cannot have an agent's session.
func (g *guest) checkAgent() error {
	switch {
	case g.seat.Person():
		return rules.Refuse(rules.Forbidden, "This token is a person's, and an agent never acts as one.").AskHuman("token AGENT-NAME")
	case g.looks:
		return rules.Refuse(rules.Forbidden, "A standing key opens a session only by a return.").Then("Call join(handle=%q).", g.seat.Handle)
	}
	return g.barred
}

// reader returns a caller without a session, for a command that only looks. The handle "" is the credential's seat.
func (g *guest) reader(handle string) (*session.Caller, error) {
	handle = cmp.Or(rules.Name(handle), g.seat.Handle)
	held := g.conn.Holding(handle)
	switch {
	case g.barred != nil:
		return nil, g.barred
	case handle != g.seat.Handle && (held == nil || !slices.Contains(g.open, held.Root().Handle())):
		return nil, rules.Refuse(rules.Forbidden, "The credential at hand is that of %s, and does not act as %.70q.", g.seat.Handle, handle).
			Then("Put that seat's token in DISPATCH_TOKEN; `dispatch token NAME` makes one.")
	}
	return session.As(g.engine, handle, record.ViaCLI, g.client), nil
}

// signer is reader for a command that posts. Only a person may leave out the handle.
func (g *guest) signer(handle string) (*session.Caller, error) {
	const next = "Put the seat's token in DISPATCH_TOKEN; `dispatch token NAME` makes one."
	caller, err := g.reader(handle)
	switch {
	case err != nil:
		return nil, err
	case g.looks:
		return nil, rules.Refuse(rules.Forbidden, "The seat %s has no session on this machine, and its standing key only reads.", g.seat.Handle).Then(next)
	case handle == "" && !g.seat.Person():
		return nil, rules.Refuse(rules.Forbidden, "The credential at hand is that of the agent %s.", g.seat.Handle).
			Then("To sign as it add --as %s; to sign as yourself put your own token in DISPATCH_TOKEN.", g.seat.Handle)
	}
	return caller, nil
}

func (g *guest) restoreSession(t *engine.Tx, s store.SeatSession, seen record.Time) *session.Caller {
	caller := g.conn.Adopt(s.Handle, s.Session, nil, seen)
	for _, handle := range t.Seat(s.Handle).Children {
		if slices.Contains(t.Seat(handle).Sessions, s.Session) {
			g.conn.Adopt(handle, s.Session, caller, seen)
		}
	}
	return caller
}

// agent returns the agent's connection. A bearer token opens its session by itself.
func (g *guest) agent(ctx context.Context) (*room.Conn, error) {
	err := g.checkAgent()
	if err == nil && len(g.conn.Callers()) == 0 {
		_, err = g.conn.Arrive(ctx, &session.Arrival{Way: rules.WayToken, Handle: g.seat.Handle})
	}
	return (*room.Conn)(g.conn), err
}

// leave ends the connection. Unless its process died, that confirms its cursors.
func (g *guest) leave(ctx context.Context, died bool) error {
	return g.engine.Write(ctx, func(t *engine.Tx) error {
		if len(g.conn.Callers()) == 0 {
			return nil
		}
		store.Connections.Delete(t, g.id)
		if died || len(g.open) == 0 && g.bearer == "" {
			return g.conn.Leave(t, rules.WayDied)
		}
		return g.conn.Leave(t, rules.WayExit)
	})
}
