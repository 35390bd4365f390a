// Package signin lets people into the desk: by a one-time link, which starts a visit.
package signin

import (
	"cmp"
	"context"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// How long a sign-in link and the visit that it starts last.
const (
	LinkLife  = 15 * time.Minute
	VisitLife = 30 * 24 * time.Hour
)

// Links and visits are kept by the hash of their secret, so a copy of the database signs nobody in.
const (
	kindLink  = "link"
	kindVisit = "visit"
)

// A used, an expired and a guessed secret get the same answer.
var (
	errBadLink = rules.Refuse(rules.Unseated, "That link is not valid: a link works once, for %d minutes.", LinkLife/time.Minute).AskHuman("desk")
	errNoVisit = rules.Refuse(rules.Unseated, "This browser is not signed in.").AskHuman("desk")
)

// A Request asks for a one-time link to the desk.
type Request struct {
	Person  string `json:"person,omitzero"`  // the caller by default
	Address string `json:"address,omitzero"` // where the desk is served, to keep for later links
}

// A Link holds a link's secret, which is shown once and never stored.
type Link struct {
	Person  string      `json:"person"`
	Secret  string      `json:"secret"`
	Expires record.Time `json:"expires"`
	Address string      `json:"address,omitzero"` // the last that any request gave
}

// NewLink makes the secret of a one-time link. A person gets their own, and the owner anyone's.
func NewLink(ctx context.Context, c *room.Caller, req Request) (*Link, error) {
	link := &Link{Secret: seats.NewSecret()}
	return link, (*session.Caller)(c).Write(ctx, func(t *engine.Tx, me *rules.Seat) (err error) {
		if link.Person, err = signsInFor(t, me, req.Person); err != nil {
			return err
		}
		if req.Address != "" {
			store.Addresses.Put(t, store.Address{Front: "desk", Address: req.Address})
		}
		link.Address, link.Expires = cmp.Or(store.Addresses.Get(t, "desk"), &store.Address{}).Address, t.Now.Add(LinkLife)
		store.SignIns.Put(t, store.SignIn{Kind: kindLink, Hash: seats.Hash(link.Secret), Person: link.Person, Expires: link.Expires})
		return nil
	})
}

// SignOutEverywhere ends a person's visits and voids their links, and returns how many visits there were.
func SignOutEverywhere(ctx context.Context, c *room.Caller, person string) (visits int, err error) {
	err = (*session.Caller)(c).Write(ctx, func(t *engine.Tx, me *rules.Seat) error {
		handle, err := signsInFor(t, me, person)
		if err != nil {
			return err
		}
		drop := func(kind string) (dropped int) {
			for _, row := range store.SignIns.List(t, kind) {
				if row.Person == handle {
					store.SignIns.Delete(t, kind, row.Hash)
					dropped++
				}
			}
			return dropped
		}
		drop(kindLink)
		visits = drop(kindVisit)
		return nil
	})
	return visits, err
}

// signsInFor returns the handle of the person named, if their sign-ins are me's to decide.
func signsInFor(t *engine.Tx, me *rules.Seat, person string) (string, error) {
	seat := me
	if person != "" {
		seat = t.Seat(rules.Name(person))
	}
	switch {
	case !me.Person():
		return "", rules.Refuse(rules.Forbidden, "Only a person signs in to the desk, and %s is an agent's seat.", me.Handle).AskHuman("desk")
	case seat == nil || !seat.Person():
		return "", rules.Refuse(rules.NotFound, "There is no person %.70q in this room.", person).AskHuman("invite NAME --person")
	case seat.Handle != me.Handle && me.Handle != rules.Owner:
		return "", rules.Refuse(rules.Forbidden, "Only the owner signs another person in or out.").Then("Ask the room's owner.")
	}
	return seat.Handle, rules.CheckAlive(seat, seat.Handle, t.Now)
}

// bearer returns the live person for whom a link or a visit stands, or nil.
func bearer(t *engine.Tx, kind, secret string) *rules.Seat {
	if seat := t.Seat(cmp.Or(store.SignIns.Get(t, kind, seats.Hash(secret)), &store.SignIn{}).Person); seat != nil && seat.Person() && seat.Alive(t.Now) {
		return seat
	}
	return nil
}

func lookUpBearer(ctx context.Context, r *room.Room, kind, secret string, refusal error) (seat *rules.Seat, err error) {
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		seat = bearer(t, kind, secret)
		return nil
	})
	if seat == nil && (err == nil || room.CodeOf(err) == rules.NotFound) {
		err = refusal
	}
	return seat, err
}

// PeekLink returns the person whom a link would sign in, without using it up.
func PeekLink(ctx context.Context, r *room.Room, link string) (*rules.Seat, error) {
	return lookUpBearer(ctx, r, kindLink, link, errBadLink)
}

// StartVisit uses up a link, and returns the secret that the browser shows from then on.
func StartVisit(ctx context.Context, r *room.Room, link string) (visit string, err error) {
	// Look first, so that a guess never takes the write lock.
	if _, err := PeekLink(ctx, r, link); err != nil {
		return "", err
	}
	visit = seats.NewSecret()
	err = (*engine.Engine)(r).Write(ctx, func(t *engine.Tx) error {
		person := bearer(t, kindLink, link)
		if person == nil {
			return errBadLink
		}
		store.SignIns.Delete(t, kindLink, seats.Hash(link))
		store.SignIns.Put(t, store.SignIn{Kind: kindVisit, Hash: seats.Hash(visit), Person: person.Handle, Expires: t.Now.Add(VisitLife)})
		return nil
	})
	if err != nil {
		return "", err
	}
	return visit, nil
}

// Visitor returns the person whose visit this is. A revoked person's visits end at once.
func Visitor(ctx context.Context, r *room.Room, visit string) (*rules.Seat, error) {
	return lookUpBearer(ctx, r, kindVisit, visit, errNoVisit)
}

// EndVisit signs one browser out.
func EndVisit(ctx context.Context, r *room.Room, visit string) error {
	return (*engine.Engine)(r).Write(ctx, func(t *engine.Tx) error {
		store.SignIns.Delete(t, kindVisit, seats.Hash(visit))
		return nil
	})
}
