package steward

import (
	"cmp"
	"context"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/spelling"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// A GrantRequest is a steward's consent: it changes what it names and leaves the rest.
type GrantRequest struct {
	Handle   string      `json:"handle"`
	Custody  string      `json:"custody,omitzero"`
	Autonomy string      `json:"autonomy,omitzero"`
	Cadence  string      `json:"cadence,omitzero"`
	Ends     record.Time `json:"ends,omitzero"`

	Roles    *[]string `json:"roles,omitzero"`
	Chair    *bool     `json:"chair,omitzero"`
	Reviewer *bool     `json:"reviewer,omitzero"`
	Steward  string    `json:"steward,omitzero"`

	// Version, if set, is that of the seat as a form showed it. The request is refused
	// if the grant has changed since, and what it repeats of the grant is no choice.
	Version int64 `json:"version,omitzero"`
	// Return is a request to return that is approved once the grant is changed.
	Return string `json:"return,omitzero"`
}

// Clean spells a request as the rules do, and refuses one that changes nothing.
func (req *GrantRequest) Clean() error {
	req.Handle, req.Steward, req.Return = rules.Name(req.Handle), rules.Name(req.Steward), spelling.Word(req.Return)
	req.Custody, req.Autonomy, req.Cadence = spelling.Custody(req.Custody), spelling.Word(req.Autonomy), spelling.Word(req.Cadence)
	if *req == (GrantRequest{Handle: req.Handle}) {
		return rules.Refuse(rules.Invalid, "That changes nothing.").Then("Give a custody, a dial, an end date, roles, a steward, the chair or the reviewer.")
	}
	return nil
}

// Grant carries out a clean request. The rotation, if there is one, is that of [StandingFor].
func (g *Act) Grant(req GrantRequest, standing *seats.Rotation) error {
	seat, err := g.governed(req.Handle)
	if err != nil {
		return err
	}
	asked := func(r store.Return) bool { return r.ID == req.Return }
	if req.Return != "" && !slices.ContainsFunc(session.WaitingReturns(g.Tx, seat.Handle), asked) {
		return rules.Refuse(rules.Conflict, "That request to return no longer waits.").Then("Change the grant without it.")
	}
	args, err := req.args(g.Tx, seat)
	if err == nil && req.Ends != 0 {
		err = g.extend(seat.Handle, req.Ends)
	}
	if err == nil && (args.Custody+args.Autonomy+args.Cadence+args.Steward != "" || len(args.Set) > 0) {
		err = g.grant(args)
	}
	if err == nil && standing != nil && args.Custody != "" {
		err = session.Rotate(g.Tx, g.Seat(seat.Handle), standing)
	}
	if err != nil || req.Return == "" {
		return err
	}
	// In this order the agent never works under the old grant.
	if g.Seat(seat.Handle).Custody == rules.CustodySession {
		return rules.Refuse(rules.Invalid, "A seat in session custody returns by a new code, not by approval.").Then("Choose another custody.")
	}
	return g.answer(ApproveRequest{Handle: seat.Handle, Request: req.Return})
}

// args returns what the request chooses for a seat.
func (req GrantRequest) args(t *engine.Tx, seat *rules.Seat) (record.Args, error) {
	if req.Version != 0 && req.Version != seat.Version {
		return record.Args{}, rules.Refuse(rules.Conflict, "The grant of %s has changed since you saw it: in #%d, %s.", seat.Handle, seat.Version, t.Decoded(seat.Version).Act()).
			Then("Reload the form, and repeat your change if you still want it.")
	}
	// A form repeats what it showed.
	chosen := func(differs bool) bool { return differs || req.Version == 0 }
	word := func(to, present string) string {
		if chosen(to != present) {
			return to
		}
		return ""
	}
	args := record.Args{
		Handle: seat.Handle, Custody: word(req.Custody, seat.Custody), Steward: word(req.Steward, seat.Steward),
		Autonomy: word(req.Autonomy, seat.Floor.Autonomy), Cadence: word(req.Cadence, seat.Floor.Cadence),
	}
	if roles := spelling.List(*cmp.Or(req.Roles, new([]string)), rules.Name); req.Roles != nil && chosen(!slices.Equal(roles, seat.Roles)) {
		args.Set, args.Roles = append(args.Set, "roles"), roles
	}
	if req.Chair != nil && chosen(*req.Chair != seat.Chair) {
		args.Set, args.Chair = append(args.Set, "chair"), *req.Chair
	}
	if req.Reviewer != nil && chosen(*req.Reviewer != seat.Reviewer) {
		args.Set, args.Reviewer = append(args.Set, "reviewer"), *req.Reviewer
	}
	return args, nil
}

// grant posts a person's choices. An earlier invitation to the seat no longer has a say in them.
func (g *Act) grant(args record.Args) error {
	if err := g.act(record.Grant, args); err != nil {
		return err
	}
	g.narrowInvitation(args.Handle, func(grant *store.Grant) {
		if args.Custody != "" {
			grant.Custody = ""
		}
		if args.Autonomy != "" {
			grant.Autonomy = ""
		}
		if args.Cadence != "" || args.Custody == rules.CustodyCheckedIn {
			grant.Cadence = ""
		}
		if slices.Contains(args.Set, "roles") {
			grant.Roles = nil
		}
		grant.Chair = grant.Chair && !slices.Contains(args.Set, "chair")
		grant.Reviewer = grant.Reviewer && !slices.Contains(args.Set, "reviewer")
	})
	if g.Seat(args.Handle).Custody != rules.CustodyUnattended {
		store.StandingKeys.Delete(g, args.Handle)
	}
	return nil
}

func (g *Act) narrowInvitation(handle string, narrow func(*store.Grant)) {
	if inv := store.Invitations.Get(g, handle); inv != nil {
		narrow(&inv.Grant)
		store.Invitations.Put(g, *inv)
	}
}

// StandingFor starts the first standing key of a seat on this machine that is to become unattended.
func StandingFor(ctx context.Context, e *engine.Engine, req GrantRequest) (*seats.Rotation, error) {
	if req.Custody != rules.CustodyUnattended {
		return nil, nil
	}
	var id string
	var at *store.Workplace
	err := e.View(ctx, func(t *engine.Tx) error {
		if seat := t.Seat(req.Handle); seat != nil && seat.Custody != req.Custody {
			id, at = t.Charter().Room, store.Workplaces.Get(t, req.Handle)
		}
		return nil
	})
	if err != nil || at == nil || at.Machine != session.LocalPlace(e).Machine {
		return nil, err
	}
	return session.BeginRotation(ctx, e, id, req.Handle, at.Worktree)
}
