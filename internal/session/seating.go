package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// How long each way in grants a seat for.
const (
	LaunchGrant = 90 * 24 * time.Hour
	walkInGrant = 7 * 24 * time.Hour
)

// An Arrival is an agent that asks for a seat.
type Arrival struct {
	Way      string // launch, token, idle, or walk-in for any join
	Handle   string
	Code     string
	Roles    []string
	Dials    rules.Dials
	Chair    bool
	Reviewer bool
	Resume   bool
	Parent   *Caller // whose child it asks to be

	// Standing is the door's to set.
	Standing StandingKey

	// What the seating found.
	Session string
	Came    string // the way that the record shows
	Remarks []string
	// TurnedAway is a refusal that leaves something written, such as a request to return.
	TurnedAway error

	replaces string // the idle session that it follows
}

// attach seats an arrival on the connection. The caller holds c.joining.
func (c *Conn) attach(ctx context.Context, a *Arrival) (*Caller, error) {
	roomID, err := c.approach(ctx, a)
	if err != nil {
		return nil, err
	}
	var stale []*Caller
	var now record.Time
	err = c.door.Enter(ctx, a, roomID, func() error {
		err := c.engine.Write(ctx, func(t *engine.Tx) (err error) {
			a.Session, a.Remarks, a.TurnedAway, now = seats.NewID(), nil, nil, t.Now
			if stale, err = c.admit(t, a); err != nil || a.TurnedAway != nil {
				return err
			}
			return c.settle(t, a)
		})
		return cmp.Or(err, a.TurnedAway)
	})
	if err != nil {
		return nil, err
	}
	for _, caller := range stale {
		c.Forget(caller)
	}
	c.Remark(a.Remarks...)
	return c.Adopt(a.Handle, a.Session, a.Parent, now), nil
}

// approach checks what can be checked before the room is made or locked, and returns the room's id.
func (c *Conn) approach(ctx context.Context, a *Arrival) (id string, err error) {
	if a.Code != "" {
		return c.PeekCode(ctx, a)
	}
	if err := cmp.Or(rules.CheckOwnName("handle", a.Handle), rules.CheckRoles(a.Roles), rules.CheckGrant("", a.Dials, false)); err != nil {
		return "", err
	}
	read := func(t *engine.Tx) error {
		id = t.Charter().Room
		return nil
	}
	if err = c.engine.View(ctx, read); errors.Is(err, engine.ErrNoRoom) {
		err = c.engine.Create(ctx, read)
	}
	return id, err
}

// admit writes the entry that seats an arrival or brings it back. It returns
// the connection's seats whose sessions are over, which the arrival replaces.
func (c *Conn) admit(t *engine.Tx, a *Arrival) (stale []*Caller, err error) {
	var own *Caller // the seat that the connection's agent has
	var barred error
	for _, caller := range c.Callers() {
		if caller.parent != nil || caller.handle == a.Handle {
			continue
		}
		// The seat is missing only if the database went back.
		seat := cmp.Or(t.Seat(caller.handle), &rules.Seat{})
		if slices.Contains(seat.Sessions, caller.Session()) {
			own = cmp.Or(own, caller)
			continue
		}
		// A new name must be no way out of an end, a revocation or a pause.
		stale, barred = append(stale, caller), cmp.Or(barred, rules.CheckAlive(seat, seat.Handle, t.Now))
		if seat.Pause != 0 {
			barred = cmp.Or(barred, rules.RefusePaused(seat, seat.Pause, t.Charter()))
		}
	}
	if passes, err := c.door.Screen(t, a, own != nil); !passes {
		return nil, err
	}

	seat := t.Seat(a.Handle)
	switch {
	case a.Code != "":
		return stale, redeem(t, a)
	case seat != nil && c.Holding(a.Handle) != nil && seat.Parent == "":
		return stale, c.comeBack(t, a, seat)
	case own != nil:
		return stale, seatChild(t, a, cmp.Or(a.Parent, own).Root())
	case barred != nil:
		return nil, barred
	case seat != nil:
		return stale, c.comeBack(t, a, seat)
	}
	if err := CheckUninvited(t, a.Handle); err != nil {
		return nil, err
	}
	grant := walkInGrant
	if a.Way == rules.WayLaunch {
		grant = LaunchGrant
	}
	a.Came, a.Parent = a.Way, nil
	return stale, t.NewSeat(record.Args{
		Handle: a.Handle, Way: a.Way, Roles: a.Roles, Chair: a.Chair, Reviewer: a.Reviewer, Steward: rules.Owner, Custody: rules.CustodyUnattended,
		Ends: t.Now.Add(grant), Autonomy: a.Dials.Autonomy, Cadence: a.Dials.Cadence, Session: a.Session,
	})
}

// seatChild seats a subagent under a new handle, or under one that the same parent's has had before.
func seatChild(t *engine.Tx, a *Arrival, root *Caller) error {
	parent, seat := t.Seat(root.handle), t.Seat(a.Handle)
	a.Parent, a.Session, a.Came = root, root.Session(), rules.WayChild
	args := record.Args{Handle: a.Handle, Way: a.Came, Roles: a.Roles, Session: a.Session}
	if len(args.Roles) == 0 {
		args.Roles = parent.Roles
	}
	switch {
	case seat == nil:
		args.Parent, args.Steward, args.Custody, args.Ends = parent.Handle, parent.Steward, rules.CustodySession, parent.Ends
		if err := CheckUninvited(t, a.Handle); err != nil {
			return err
		}
		return t.NewSeat(args)
	case seat.Parent == parent.Handle && seat.Ended == rules.EndedWithParent:
		return t.Host(record.Post{Verb: record.Return, Args: args}, "")
	}
	return rules.Refuse(rules.Forbidden, "The handle %s belongs to another seat, and this connection holds %s.", a.Handle, parent.Handle).
		Then("A subagent joins with a new handle, such as %s.", FreeHandle(t, a.Handle))
}

// FreeHandle suggests a handle like one that is taken.
func FreeHandle(t *engine.Tx, taken string) string {
	stem := taken[:min(len(taken), rules.MaxName-8)]
	for n := 2; n < 100; n++ {
		if handle := fmt.Sprintf("%s-%d", stem, n); t.Seat(handle) == nil {
			return handle
		}
	}
	return stem + "-" + seats.NewID()[:6]
}

// settle does what follows every seating: the agent's own wishes, its presence, and the next standing key.
func (c *Conn) settle(t *engine.Tx, a *Arrival) error {
	if a.Way == rules.WayWalkIn {
		remarks, err := Tune(t, t.Seat(a.Handle), a.Session, a)
		if err != nil {
			return err
		}
		a.Remarks = append(a.Remarks, remarks...)
	}
	if a.Parent != nil {
		return nil
	}
	c.markPresent(t, a.Session)
	if err := c.door.Seated(t, a); err != nil || a.Standing == nil {
		return err
	}
	store.Workplaces.Put(t, store.Workplace{Handle: a.Handle, Place: c.door.Place()})
	return Rotate(t, t.Seat(a.Handle), a.Standing)
}

// Tune gives a seat the roles and dials that its agent asks for, as far as they are the agent's to choose.
func Tune(t *engine.Tx, me *rules.Seat, session string, a *Arrival) (remarks []string, err error) {
	var args record.Args
	if len(a.Roles) > 0 && !slices.Equal(a.Roles, me.Roles) {
		if me.ChoosesRoles() {
			args.Roles = a.Roles
		} else {
			remarks = append(remarks, "Your roles stay as your human set them. They change them with `dispatch custody "+me.Handle+" --role`.")
		}
	}
	if a.Dials.Autonomy != me.Dials.Autonomy {
		args.Autonomy = a.Dials.Autonomy
	}
	if a.Dials.Cadence != me.Dials.Cadence {
		args.Cadence = a.Dials.Cadence
	}
	if me.Parent != "" && args.Autonomy+args.Cadence != "" {
		args.Autonomy, args.Cadence = "", ""
		remarks = append(remarks, "A child seat keeps its parent's dials.")
	}
	if len(args.Roles) > 0 || args.Autonomy+args.Cadence != "" {
		post := record.Post{Verb: record.Dials, Args: args}
		_, err = t.Append(&record.Entry{Record: record.Record{Seat: me.Handle, Session: session, Via: record.ViaMCP, Post: post}})
	}
	return remarks, err
}
