package remote

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

const maxStanding = 64 // keys in one request

// Keys, Here and Next implement [session.StandingKey].
func (k *seatRequest) Keys() []string        { return k.Standing }
func (k *seatRequest) Here() bool            { return k.Filed }
func (k *seatRequest) Next() (string, error) { return k.NextKey, nil }

func (k *seatRequest) place() store.Place {
	return store.Place{Machine: session.RemoteMachine + seats.Hash(k.Asker)[:32], Worktree: record.Line(k.Worktree, 200)}
}

func isSecret(s string) bool { return len(s) == 64 && strings.Trim(s, "0123456789abcdef") == "" }

func (k *seatRequest) check() error {
	secret, ours := strings.CutPrefix(k.Connection, connectionPrefix)
	peek := k.Code != "" && k.NextKey == ""
	if !ours || !isSecret(secret) || !isSecret(k.Asker) || !isSecret(k.NextKey) && !peek ||
		k.ID == "" || len(k.ID) > rules.MaxName || len(k.Standing) > maxStanding || len(k.Code) > rules.MaxText {
		return rules.Refuse(rules.Invalid, "That is not a request to join.").Then("Join through `dispatch mcp --room URL`.")
	}
	return rules.OneOf("way", k.Way, rules.WayLaunch, rules.WayIdle)
}

// grantSeat answers a request for a seat. No handle is seated that a person has not invited.
func grantSeat(ctx context.Context, e *engine.Engine, k seatRequest) (*seatGrant, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	var g *guest
	var first *seatGrant
	restore := func(t *engine.Tx) error {
		g = newGuest(e, clientInfo{})
		if row := g.restoreConnection(t, k.Connection); row != nil && row.Join == k.ID {
			t.Damaged(json.Unmarshal(row.Answer, &first))
		}
		g.asked, g.place = &k, k.place()
		return nil
	}
	if err := e.View(ctx, restore); err != nil || first != nil {
		return first, err
	}

	a := &session.Arrival{Way: rules.WayWalkIn, Handle: rules.Name(k.Handle), Code: strings.TrimSpace(k.Code), Resume: k.Resume}
	if k.Way == rules.WayLaunch {
		a.Way = k.Way // with no roles or dials: on another machine a launch's flags are not the steward's word
	}
	var err error
	switch caller := g.conn.Holding(a.Handle); {
	case k.NextKey == "":
		if _, err = g.conn.PeekCode(ctx, a); err != nil {
			return nil, err
		}
		return &seatGrant{Room: e.Name(), Handle: a.Handle}, nil
	case k.Way == rules.WayIdle && caller != nil:
		err = g.conn.EndIdle(ctx, caller.Root())
	default:
		_, err = g.conn.Arrive(ctx, a)
	}
	// The connection's row has the answer, also where an earlier sending of this request got in first.
	readErr := e.View(ctx, restore)
	if first == nil {
		return nil, cmp.Or(readErr, err, error(errNoConnection))
	}
	return first, nil
}

// Place implements [session.Door], as do the exported methods below.
func (g *guest) Place() store.Place { return g.place }

// Origin is the address, since a remote place is whatever the client says.
func (g *guest) Origin() string { return cmp.Or(g.asked, &seatRequest{}).From }

func (g *guest) Enter(_ context.Context, a *session.Arrival, _ string, seat func() error) error {
	if g.asked != nil {
		a.Standing = g.asked
	}
	return seat()
}

func (g *guest) CheckCode() error {
	if g.asked != nil {
		return nil
	}
	return rules.Refuse(rules.Invalid, "This connection's token is the seat %s, and a code cannot add another.", g.seat.Handle).
		Then("Call join with no arguments. A code is for `dispatch mcp --room URL`.")
}

// Restarts holds for resume alone, since a bearer token's session outlives its agent.
func (g *guest) Restarts(a *session.Arrival) bool {
	return a.Resume && g.bearer != "" && a.Handle == g.seat.Handle
}

var errAnswered = rules.Refuse(rules.Conflict, "That request was answered already.").Then("Call join.")

// Screen passes the arrivals that have a code, are children, or have a right to the handle.
func (g *guest) Screen(t *engine.Tx, a *session.Arrival, seated bool) (passes bool, err error) {
	held, seat := g.conn.Holding(a.Handle) != nil, t.Seat(a.Handle)
	switch {
	case g.asked == nil && seated && !held:
		return true, nil
	case g.bearer != "" && a.Handle == g.seat.Handle:
		return false, g.openByBearer(t, a)
	case g.bearer != "":
		return false, rules.Refuse(rules.Unseated, "This session of %s has ended.", g.seat.Handle).Then("Call join with no arguments.")
	case g.asked == nil:
		g.wants = &seatRequest{Handle: a.Handle, Resume: a.Resume}
		if a.Way == rules.WayIdle {
			g.wants.Way = a.Way
		}
		return false, errNoConnection
	case cmp.Or(store.Connections.Get(t, g.id), &store.Connection{}).Join == g.asked.ID:
		return false, errAnswered
	case a.Code != "", held:
		return true, nil
	case seated:
		return false, rules.Refuse(rules.Conflict, "This connection has a seat already.").Then("Call join with no arguments.")
	}

	asked := g.Return(t, a.Handle)
	switch {
	case seat != nil && (session.HoldsStandingKey(t, a.Handle, g.asked.Standing) || session.Approval(t, seat, asked) != ""):
		return true, nil
	case seat != nil && seat.Alive(t.Now) && seat.Custody != "" && seat.Custody != rules.CustodySession:
		a.TurnedAway = session.AskToReturn(t, seat, g)
	default:
		// A row that has expired already, so that both answers take a write's time.
		store.Returns.Put(t, store.Return{Origin: asked.Origin, Expires: t.Now})
		a.TurnedAway = g.Waiting(asked, "")
	}
	return false, nil
}

// openByBearer opens a bearer token's session in place of its last.
func (g *guest) openByBearer(t *engine.Tx, a *session.Arrival) error {
	last, seen := g.bearerSession(t)
	way := rules.WayToken
	switch caller := g.conn.Holding(a.Handle); {
	case seen != 0 && (caller == nil || caller.Session() != last.Session):
		a.Session = last.Session // a request that ran beside this one has just opened it
		return nil
	case seen != 0:
		way = rules.WayResumed
	case lastSeen(t, last.Session) == 0:
		way = rules.WayIdle
	}
	if err := session.Leave(t, a.Handle, last.Session, way); err != nil {
		return err
	}
	store.Pages.Delete(t, a.Handle)
	return session.Reopen(t, a, record.Args{Handle: a.Handle, Session: a.Session, Way: rules.WayToken}, false)
}

// Return gives every handle an id, seat or not, and nobody can choose a secret that gives another's.
func (g *guest) Return(t *engine.Tx, handle string) store.Return {
	sealer, err := t.Sealer()
	if t.Fail(err) != nil {
		return store.Return{}
	}
	id := sealer.Digest("return " + handle + " " + g.place.Machine + " " + g.place.Worktree)[:10]
	return store.Return{Handle: handle, Place: id, ID: id, Origin: strings.TrimSpace(g.Origin() + " " + g.place.Worktree)}
}

// Waiting says the same whatever has become of the handle.
func (*guest) Waiting(asked store.Return, _ string) *rules.Error {
	handle := asked.Handle
	return rules.Refuse(rules.Pending, "This room seats nobody from another machine without a person's word. If %s is a seat that may return, its steward has been asked.", handle).
		Then("Ask your human to run `dispatch approve %s %s`, then call join(handle=%q) again; or to run `dispatch invite %s`, then call join with the code.", handle, asked.ID, handle, handle).
		OrRun("approve %s %s", handle, asked.ID)
}

// Seated stores the connection.
func (g *guest) Seated(t *engine.Tx, a *session.Arrival) (err error) {
	row := &store.Connection{ID: g.id, Place: g.place, Bearer: g.bearer}
	for _, caller := range g.conn.Callers() {
		if caller.Root() == caller && caller.Handle() != a.Handle && caller.Open(t) {
			row.Sessions = append(row.Sessions, store.SeatSession{Handle: caller.Handle(), Session: caller.Session()})
		}
	}
	row.Sessions = append(row.Sessions, store.SeatSession{Handle: a.Handle, Session: a.Session})
	if g.asked != nil {
		grant := seatGrant{Room: g.engine.Name(), Handle: a.Handle, Way: a.Came, Remarks: a.Remarks}
		if t.Seat(a.Handle).Custody == rules.CustodyUnattended {
			grant.Key = g.asked.NextKey
		}
		row.Join = g.asked.ID
		row.Answer, err = json.Marshal(grant)
	}
	keep(t, row)
	return err
}

func (g *guest) Seen(t *engine.Tx) {
	if row := store.Connections.Get(t, g.id); row != nil {
		keep(t, row)
	}
}

func (*guest) Close() error { return nil }

// A connection outlasts its idle session by this much, so that a client which comes late learns what became of its seat.
const connectionGrace = 30 * 24 * time.Hour

func keep(t *engine.Tx, row *store.Connection) {
	row.Expires = t.Now.Add(time.Duration(t.Settings().Idle) + connectionGrace)
	store.Connections.Put(t, *row)
}
