package room

import (
	"context"
	"errors"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// governing is the transaction of a person's act.
type governing struct {
	*engine.Tx
	caller *Caller
	me     *Seat
	last   *submit.Outcome // what its receipt is of
}

// govern runs a person's act.
func (c *Caller) govern(ctx context.Context, fn func(*governing) error) (r *Receipt, err error) {
	err = c.session().Amend(ctx, func(t *engine.Tx, me *Seat) error {
		g := &governing{t, c, me, &submit.Outcome{}}
		if err := fn(g); err != nil {
			return err
		}
		r = c.receipt(t, g.last)
		return nil
	})
	return result(r, err)
}

func (g *governing) post(post record.Post, text string) error {
	e := g.caller.session().Entry(post, record.Words{Text: text})
	change, err := g.Append(e)
	if err == nil {
		g.last = submit.OutcomeOf(e, change)
	}
	return err
}

func (g *governing) act(verb record.Verb, args record.Args) error {
	return g.post(record.Post{Verb: verb, Args: args}, "")
}

// governed returns a seat that the person answers for.
func (g *governing) governed(handle string) (*Seat, error) {
	seat, err := namedSeat(g.Tx, handle)
	if err != nil {
		return nil, err
	}
	return seat, rules.CheckGoverns(g.me, seat)
}

// Configure changes one of the room's settings. Unlike a person's other acts, it may be a room's first.
func (c *Caller) Configure(ctx context.Context, name, value string) (*Receipt, error) {
	name = token(name)
	value, err := rules.CleanSetting(name, value)
	if err != nil {
		return nil, err
	}
	if _, err := c.Room().Info(ctx); errors.Is(err, ErrNoRoom) && c.Handle() == Owner {
		if err := c.Room().Prepare(ctx); err != nil {
			return nil, err
		}
	}
	return c.govern(ctx, func(g *governing) error {
		return g.act(record.Config, record.Args{Name: name, Value: value})
	})
}

// Revoke ends a seat for good, and voids the invitations to it or by it. Its posts
// stand. Its claims are released, unless it is paused: then they wait for a ruling.
func (c *Caller) Revoke(ctx context.Context, handle string) (*Receipt, error) {
	handle = rules.Name(handle)
	var kept []int64
	r, err := c.govern(ctx, func(g *governing) error {
		if err := g.act(record.Revoke, record.Args{Handle: handle}); err != nil {
			return err
		}
		kept = g.Seat(handle).Holds
		store.StandingKeys.Delete(g, handle)
		store.Workplaces.Delete(g, handle)
		for _, inv := range store.Invitations.List(g) {
			if inv.Handle == handle || inv.Inviter == handle || inv.Grant.Steward == handle {
				store.Invitations.Delete(g, inv.Handle)
			}
		}
		return nil
	})
	if err == nil {
		r.Kept = kept
	}
	return r, err
}

// Extend moves end dates, and reinstates seats that have reached theirs. It returns the seats as they are now.
func (c *Caller) Extend(ctx context.Context, req ExtendRequest) (extended []*Seat, err error) {
	_, err = c.govern(ctx, func(g *governing) error {
		t, me := g.Tx, g.me
		handles := []string{rules.Name(req.Handle)}
		extended = nil
		if req.All && me.Person() {
			handles = nil
			for _, seat := range t.AllSeats() {
				if seat.Ends != 0 && seat.Parent == "" && seat.Ended != rules.EndedByRevocation && me.Governs(seat) {
					handles = append(handles, seat.Handle)
				}
			}
		}
		for _, handle := range handles {
			length := time.Duration(req.For)
			seat := t.Seat(handle)
			if seat != nil && length == 0 {
				length = seat.Ends.Sub(seat.Granted)
			}
			ends := t.Now.Add(length)
			if req.All && seat != nil && ends < seat.Ends {
				continue // extending all shortens none
			}
			if err := g.extend(handle, ends); err != nil {
				return err
			}
			extended = append(extended, t.Seat(handle))
		}
		return nil
	})
	return extended, err
}

func (g *governing) extend(handle string, ends Time) error {
	g.narrowInvitation(handle, func(grant *store.Grant) { grant.For = 0 })
	return g.act(record.Extend, record.Args{Handle: handle, Ends: ends})
}
