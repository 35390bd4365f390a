// Package steward has what a person does to seats and to the record: invitations, grants, tokens, approvals and redactions.
package steward

import (
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// An ExtendRequest moves the end date of one seat, or of All that the caller
// governs, to For from now. Without For a seat gets its grant's length again.
type ExtendRequest struct {
	Handle string     `json:"handle,omitzero"`
	All    bool       `json:"all,omitzero"`
	For    rules.Span `json:"for,omitzero"`
}

// An Act is the transaction of a person's act.
type Act struct {
	*engine.Tx
	caller *session.Caller
	me     *rules.Seat
	Last   *submit.Outcome // what its receipt is of
}

// Begin starts an act of the caller's, whose seat is me.
func Begin(t *engine.Tx, caller *session.Caller, me *rules.Seat) *Act {
	return &Act{t, caller, me, &submit.Outcome{}}
}

// Configure changes a setting, whose name and value are clean.
func (g *Act) Configure(name, value string) error {
	return g.act(record.Config, record.Args{Name: name, Value: value})
}

func (g *Act) post(post record.Post, text string) error {
	e := g.caller.Entry(post, record.Words{Text: text})
	change, err := g.Append(e)
	if err == nil {
		g.Last = submit.OutcomeOf(e, change)
	}
	return err
}

func (g *Act) act(verb record.Verb, args record.Args) error {
	return g.post(record.Post{Verb: verb, Args: args}, "")
}

// governed returns a seat that the person answers for.
func (g *Act) governed(handle string) (*rules.Seat, error) {
	seat, err := session.NamedSeat(g.Tx, handle)
	if err != nil {
		return nil, err
	}
	return seat, rules.CheckGoverns(g.me, seat)
}

func (g *Act) extend(handle string, ends record.Time) error {
	g.narrowInvitation(handle, func(grant *store.Grant) { grant.For = 0 })
	return g.act(record.Extend, record.Args{Handle: handle, Ends: ends})
}

// Revoke ends a seat, and voids the invitations to it or by it.
func (g *Act) Revoke(handle string) error {
	if err := g.act(record.Revoke, record.Args{Handle: handle}); err != nil {
		return err
	}
	store.StandingKeys.Delete(g, handle)
	store.Workplaces.Delete(g, handle)
	for _, inv := range store.Invitations.List(g) {
		if inv.Handle == handle || inv.Inviter == handle || inv.Grant.Steward == handle {
			store.Invitations.Delete(g, inv.Handle)
		}
	}
	return nil
}

// Extend moves end dates, and returns the seats as they are now.
func (g *Act) Extend(req ExtendRequest) (extended []*rules.Seat, err error) {
	t, me := g.Tx, g.me
	handles := []string{rules.Name(req.Handle)}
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
			return nil, err
		}
		extended = append(extended, t.Seat(handle))
	}
	return extended, nil
}
