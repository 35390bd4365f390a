package steward

import (
	"cmp"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/spelling"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// An InviteRequest makes a pairing code for a new or an existing seat. With
// Person it seats another human at once, who can then be a Steward.
type InviteRequest struct {
	Handle   string     `json:"handle"`
	Roles    []string   `json:"roles,omitempty"`
	Chair    bool       `json:"chair,omitzero"`
	Reviewer bool       `json:"reviewer,omitzero"`
	Custody  string     `json:"custody,omitzero"` // session by default
	For      rules.Span `json:"for,omitzero"`     // 24 hours by default
	Autonomy string     `json:"autonomy,omitzero"`
	Cadence  string     `json:"cadence,omitzero"`
	Steward  string     `json:"steward,omitzero"` // the caller by default
	Person   bool       `json:"person,omitzero"`
	New      bool       `json:"new,omitzero"` // refuse a handle that has a seat, as a form with a new seat's defaults must
}

// An Invitation holds a pairing code, which is shown once and never stored.
type Invitation struct {
	Room     string        `json:"room"`
	Code     string        `json:"code,omitzero"` // empty for a person
	Expires  record.Time   `json:"expires,omitzero"`
	Grant    InviteRequest `json:"grant"`             // with the defaults filled in
	Replaced bool          `json:"replaced,omitzero"` // an earlier code for the handle has stopped working
	// Tightened says that the seat exists, and that what the invitation allows it less holds at once.
	Tightened bool `json:"tightened,omitzero"`
}

// Clean spells a request as the rules do, and refuses one that no room would take.
func (req *InviteRequest) Clean() error {
	req.Handle, req.Steward, req.Roles = rules.Name(req.Handle), rules.Name(req.Steward), spelling.List(req.Roles, rules.Name)
	req.Custody, req.Autonomy, req.Cadence = spelling.Custody(req.Custody), spelling.Word(req.Autonomy), spelling.Word(req.Cadence)
	return cmp.Or(rules.CheckOwnName("handle", req.Handle), rules.CheckRoles(req.Roles),
		rules.CheckGrant(req.Custody, rules.Dials{Autonomy: req.Autonomy, Cadence: req.Cadence}, false), rules.CheckCadence(req.Custody, req.Cadence))
}

// Invite carries out a clean request, and fills in inv.
func (g *Act) Invite(req InviteRequest, inv *Invitation) error {
	t, me := g.Tx, g.me
	*inv = Invitation{Room: t.Engine.Name(), Grant: req}
	if err := checkInvitation(t, me, &inv.Grant); err != nil {
		return err
	}
	inv.Replaced = store.Invitations.Get(t, req.Handle) != nil
	store.Invitations.Delete(t, req.Handle)
	if req.Person {
		return t.NewSeat(record.Args{Handle: req.Handle, Way: rules.WayPerson, Chair: req.Chair, Reviewer: req.Reviewer, Roles: req.Roles})
	}
	return g.invite(inv, req)
}

// codeGrant is how long a code seats a new handle for, unless it says otherwise.
const codeGrant = 24 * time.Hour

// invite stores the code for an invitation that has been checked.
func (g *Act) invite(inv *Invitation, asked InviteRequest) (err error) {
	inv.Code, inv.Expires = seats.NewCode(), g.Now.Add(session.CodeLife)
	row := store.Invitation{Handle: asked.Handle, CodeEnds: inv.Expires, Inviter: g.me.Handle, Expires: inv.Expires}
	if row.Code, err = session.CodeDigest(g.Tx, inv.Code); err != nil {
		return err
	}
	if seat := g.Seat(asked.Handle); seat == nil {
		asked, row.Expires = inv.Grant, max(row.Expires, g.Now.Add(time.Duration(inv.Grant.For)))
	} else if tighter := tightening(seat, asked); tighter.Custody+tighter.Autonomy+tighter.Cadence != "" {
		inv.Tightened, err = true, g.grant(tighter)
	}
	row.Grant = store.Grant{
		Roles: asked.Roles, Chair: asked.Chair, Reviewer: asked.Reviewer, Custody: asked.Custody, For: asked.For, Autonomy: asked.Autonomy, Cadence: asked.Cadence, Steward: asked.Steward,
	}
	store.WrongCodes.Delete(g)
	store.Invitations.Put(g, row)
	return err
}

// tightening returns what a request allows a seat less than it has or could set for itself.
func tightening(seat *rules.Seat, req InviteRequest) record.Args {
	args := record.Args{Handle: seat.Handle}
	if rules.Tighter(req.Custody, seat.Custody) {
		args.Custody = req.Custody
	}
	if rules.Tighter(req.Autonomy, seat.Floor.Autonomy) {
		args.Autonomy = req.Autonomy
	}
	if req.Cadence == rules.CadenceHuman && seat.Floor.Cadence != req.Cadence {
		args.Cadence = req.Cadence
	}
	return args
}

// InviteRequestOf returns the request that a stored grant came from.
func InviteRequestOf(handle string, g store.Grant) InviteRequest {
	return InviteRequest{Handle: handle, Roles: g.Roles, Chair: g.Chair, Reviewer: g.Reviewer, Custody: g.Custody, For: g.For, Autonomy: g.Autonomy, Cadence: g.Cadence, Steward: g.Steward}
}

// checkInvitation refuses a grant that is not the caller's to give, and fills in a new seat's defaults.
func checkInvitation(t *engine.Tx, me *rules.Seat, grant *InviteRequest) error {
	seat, open := t.Seat(grant.Handle), store.Invitations.Get(t, grant.Handle)
	switch {
	case !me.Person():
		return rules.Refuse(rules.Forbidden, "Only a person invites, and %s is an agent's seat.", me.Handle).AskHuman("invite %s", grant.Handle)
	case (grant.Chair || grant.Reviewer) && !me.Chair:
		return rules.Refuse(rules.Forbidden, "Only a chair invites a chair or a reviewer.").Then("Ask the room's owner.")
	case me.Handle != rules.Owner && (grant.Person || cmp.Or(grant.Steward, me.Handle) != me.Handle):
		return rules.Refuse(rules.Forbidden, "Only the owner seats people, or invites on another's behalf.").Then("Ask the room's owner.")
	case grant.For < 0:
		return rules.Refuse(rules.Invalid, "A grant cannot be for a negative time.").Then("Give a duration like 12h or 7d.")
	case open != nil && open.Inviter != me.Handle:
		return rules.Refuse(rules.Conflict, "%s has an open invitation to %s.", open.Inviter, grant.Handle).
			Then("Choose another handle, or have them or the owner run `dispatch withdraw %s`.", grant.Handle)
	case grant.Person:
		return nil
	case seat != nil && (!seat.Agent() || seat.Parent != "" || grant.New):
		return rules.Refuse(rules.Conflict, "The handle %s is taken, and never passes to another seat.", grant.Handle).Then("Invite %s.", session.FreeHandle(t, grant.Handle))
	case seat != nil && grant.Steward != "" && grant.Steward != seat.Steward:
		return rules.Refuse(rules.Invalid, "The seat %s exists, and a code does not change its steward.", seat.Handle).AskHuman("custody %s --steward %s", seat.Handle, grant.Steward)
	case seat != nil:
		grant.Steward, grant.Custody = seat.Steward, cmp.Or(grant.Custody, seat.Custody)
		return cmp.Or(rules.CheckGoverns(me, seat), rules.CheckAlive(seat, seat.Handle, t.Now), rules.CheckCadence(grant.Custody, grant.Cadence))
	}
	grant.Steward, grant.Custody, grant.For = cmp.Or(grant.Steward, me.Handle), cmp.Or(grant.Custody, rules.CustodySession), cmp.Or(grant.For, rules.Span(codeGrant))
	if steward := t.Seat(grant.Steward); steward == nil || !steward.Person() || steward.Ended != "" {
		return rules.Refuse(rules.NotFound, "There is no person %.70q in this room.", grant.Steward).AskHuman("invite NAME --person")
	}
	return nil
}
