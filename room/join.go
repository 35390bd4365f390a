package room

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/pick"
	"dispatchroom/internal/session"
	"dispatchroom/internal/spelling"
	"dispatchroom/room/rules"
)

// How many held and ready needs a briefing shows.
const (
	briefedHolds = 10
	briefedReady = 5
)

// Join takes a seat and returns its whole situation. With a code it takes the
// invited seat. With a handle it returns to that seat or, if the handle is new,
// walks in, or seats a child if the connection already holds a seat. With
// neither it never refuses: it briefs the connection's seat, or lists the choices.
func (c *Conn) Join(ctx context.Context, req JoinRequest) (*Briefing, error) {
	if err := req.Check(); err != nil {
		return nil, err
	}
	a, conn := req.arrival(), c.session()
	switch {
	case a.Code != "":
		return c.joinByCode(ctx, a)
	case a.Handle == "":
		caller, err := c.As(ctx, req.As)
		var b *Briefing
		if err == nil {
			b, err = caller.rejoin(ctx, a)
		}
		if err != nil && len(a.Roles) == 0 && a.Dials == (rules.Dials{}) && ctx.Err() == nil {
			return c.choices(ctx, err), nil
		}
		return b, err
	}

	// A connection whose configured seat is refused must not slip in under another name.
	if err := conn.FinishLaunch(ctx); err != nil {
		return nil, err
	}
	if caller := (*Caller)(conn.Holding(a.Handle)); caller != nil && !conn.Restarts(a) {
		if b, err := caller.rejoin(ctx, a); CodeOf(err) != rules.Unseated {
			return b, err
		}
	} else if req.As != "" && rules.Name(req.As) != a.Handle {
		var err error
		if a.Parent, err = conn.As(ctx, req.As); err != nil {
			return nil, err
		}
	}
	return c.arrive(ctx, a)
}

func (req JoinRequest) arrival() *session.Arrival {
	return &session.Arrival{
		Way: rules.WayWalkIn, Handle: rules.Name(req.Handle), Code: strings.TrimSpace(req.Code), Resume: req.Resume,
		Roles: spelling.List(req.Roles, rules.Name), Dials: rules.Dials{Autonomy: spelling.Word(req.Autonomy), Cadence: spelling.Word(req.Cadence)},
	}
}

// Check refuses malformed roles and dials.
func (req JoinRequest) Check() error {
	a := req.arrival()
	return cmp.Or(rules.CheckGrant("", a.Dials, false), rules.CheckRoles(a.Roles))
}

func (c *Conn) joinByCode(ctx context.Context, a *session.Arrival) (*Briefing, error) {
	b, err := c.arrive(ctx, a)
	if held := c.session().Callers(); errors.Is(err, session.ErrBadCode) && len(held) > 0 {
		retried := *session.ErrBadCode
		retried.Next = "This connection holds " + held[0].Handle() + "; if an earlier call used the code, call join with no arguments. For another seat: " + retried.Next
		return nil, &retried
	}
	return b, err
}

func (c *Conn) arrive(ctx context.Context, a *session.Arrival) (*Briefing, error) {
	caller, err := c.session().Arrive(ctx, a)
	if err != nil {
		return nil, err
	}
	b, err := (*Caller)(caller).Briefing(ctx)
	if err == nil {
		b.Way = a.Came
	}
	return b, err
}

// rejoin is a join of a seat that the connection holds already.
func (c *Caller) rejoin(ctx context.Context, a *session.Arrival) (*Briefing, error) {
	if len(a.Roles) > 0 || a.Dials != (rules.Dials{}) {
		var remarks []string
		err := c.session().Write(ctx, func(t *engine.Tx, me *Seat) (err error) {
			remarks, err = session.Tune(t, me, c.session().Session(), a)
			return err
		})
		if err != nil {
			return nil, err
		}
		c.session().Conn().Remark(remarks...)
	}
	return c.Briefing(ctx)
}

// Briefing returns the seat's whole situation.
func (c *Caller) Briefing(ctx context.Context) (*Briefing, error) {
	b := &Briefing{}
	err := c.view(ctx, &b.Notices, func(t *engine.Tx, me *Seat) error {
		b.Me, b.Orientation, b.Table, b.Tally = me, orientation(t), table(t), t.Head.Tally
		b.Land = t.Settings().Land
		for _, n := range t.Needs(append([]int64{me.Reviews}, me.Holds[:min(len(me.Holds), briefedHolds)]...)) {
			b.Held = append(b.Held, assignment(t, n))
		}
		b.Ready = slices.DeleteFunc(pick.Claimable(t, me, pick.Choice{}, briefedReady), func(n *Need) bool { return n.Held() || n.Reviewer != "" })
		return nil
	})
	for _, w := range b.Held {
		c.checkMerged(w)
	}
	if conn := c.session().Conn(); err == nil && conn != nil {
		b.Shared, b.Remarks = len(conn.Callers()) > 1, conn.Remarks()
	}
	return result(b, err)
}

// choices lists the seats of the connection and its worktree, with why no single one could be briefed.
func (c *Conn) choices(ctx context.Context, why error) *Briefing {
	conn := c.session()
	callers := conn.Callers()
	b := &Briefing{Shared: len(callers) > 1, ByCode: strings.HasPrefix(conn.Place().Machine, session.RemoteMachine)}
	err := (*Room)(conn.Engine()).look(ctx, &b.Notices, func(t *engine.Tx) error {
		for _, caller := range callers {
			if caller.Open(t) {
				b.Choices = append(b.Choices, Choice{Seat: t.Seat(caller.Handle()), Here: true, Open: true})
			}
		}
		for _, seat := range session.SeatsAt(t, conn.Place()) {
			if !slices.ContainsFunc(b.Choices, func(held Choice) bool { return held.Seat.Handle == seat.Handle }) {
				b.Choices = append(b.Choices, Choice{Seat: seat, Open: session.Attended(t, seat)})
			}
		}
		b.Tally, b.ByCode = t.Head.Tally, b.ByCode || len(callers) == 0 && t.Settings().Door == "code"
		return nil
	})
	failed := err != nil && !errors.Is(err, ErrNoRoom)
	if failed {
		why = err
	}
	if failed || len(callers) == 1 || conn.PendingLaunch() != nil {
		b.Remarks = []string{why.Error()}
	}
	return b
}
