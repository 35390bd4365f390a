package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// A code lasts this long, and one place may get this many wrong in that time.
const (
	CodeLife   = 10 * time.Minute
	maxGuesses = 10
)

// ErrBadCode is the one answer to a used, an expired and a guessed code.
var ErrBadCode = rules.Refuse(rules.Unseated, "That code is not valid: a code works once, for ten minutes.").
	Then("Ask your human to run `dispatch invite NAME` for a new one.").OrRun("invite NAME")

// CodeDigest returns what is stored in place of a code.
func CodeDigest(t *engine.Tx, code string) (string, error) {
	sealer, err := t.Sealer()
	if err != nil {
		return "", err
	}
	return sealer.Digest(seats.PlainCode(code)), nil
}

// invitation returns what a code stands for, or nil.
func invitation(t *engine.Tx, code string) (*store.Invitation, error) {
	digest, err := CodeDigest(t, code)
	for _, inv := range store.Invitations.List(t) {
		if inv.Code == digest && t.Now < inv.CodeEnds {
			return &inv, nil
		}
	}
	return nil, err
}

// PeekCode gives an arrival the handle that its code is for, and counts the code if it is for none.
func (c *Conn) PeekCode(ctx context.Context, a *Arrival) (roomID string, err error) {
	if err := c.door.CheckCode(); err != nil {
		return "", err
	}
	var wrong error
	err = c.engine.Write(ctx, func(t *engine.Tx) error {
		tried := cmp.Or(store.WrongCodes.Get(t, c.door.Origin()), &store.WrongCode{Origin: c.door.Origin()})
		if tried.Tries >= maxGuesses {
			return rules.Refuse(rules.Forbidden, "Too many wrong codes have been tried.").Then("Ask your human to run `dispatch invite NAME` for a new one.")
		}
		inv, err := invitation(t, a.Code)
		if inv == nil {
			tried.Tries, tried.Expires, wrong = tried.Tries+1, t.Now.Add(CodeLife), ErrBadCode
			store.WrongCodes.Put(t, *tried)
			return err
		}
		a.Handle, roomID, wrong = inv.Handle, t.Charter().Room, nil
		return nil
	})
	if errors.Is(err, engine.ErrNoRoom) {
		return "", ErrBadCode
	}
	return roomID, cmp.Or(err, wrong)
}

// redeem uses up a code, and seats or brings back its seat.
func redeem(t *engine.Tx, a *Arrival) error {
	inv, err := invitation(t, a.Code)
	if inv == nil {
		return cmp.Or(err, error(ErrBadCode))
	}
	grant := inv.Grant
	args := record.Args{
		Handle: inv.Handle, Way: rules.WayCode, Roles: grant.Roles, Chair: grant.Chair, Reviewer: grant.Reviewer, Custody: grant.Custody,
		Autonomy: grant.Autonomy, Cadence: grant.Cadence, Session: a.Session,
	}
	if grant.For > 0 {
		args.Ends = t.Now.Add(time.Duration(grant.For))
	}
	store.Invitations.Delete(t, inv.Handle)
	if t.Seat(inv.Handle) != nil {
		return Reopen(t, a, args, true)
	}
	a.Came, a.Parent, args.Steward = rules.WayCode, nil, grant.Steward
	return t.NewSeat(args)
}

// CheckUninvited keeps a handle that a person has invited for whoever has the code, so that nobody takes it on other terms.
func CheckUninvited(t *engine.Tx, handle string) error {
	inv := store.Invitations.Get(t, handle)
	if inv == nil {
		return nil
	}
	return rules.Refuse(rules.Forbidden, "%s has invited %s, so that handle joins by its code.", inv.Inviter, handle).
		Then("Call join with the code. Without one, ask your human to run `dispatch invite %s` for a new code, or `dispatch withdraw %s`.", handle, handle).
		OrRun("withdraw %s", handle)
}
