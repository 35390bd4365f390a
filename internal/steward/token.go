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

// A TokenRequest makes a seat's bearer token. Roles, Chair, Reviewer, For and Autonomy
// describe the seat if it is new, and are refused if it is not.
type TokenRequest struct {
	Handle   string     `json:"handle"`
	Roles    []string   `json:"roles,omitempty"`
	Chair    bool       `json:"chair,omitzero"`
	Reviewer bool       `json:"reviewer,omitzero"`
	For      rules.Span `json:"for,omitzero"` // 90 days by default
	Autonomy string     `json:"autonomy,omitzero"`
	Void     bool       `json:"void,omitzero"` // take the seat's token away, and make none
}

// A Token is a seat's bearer token, at the one time that it is shown.
type Token struct {
	Room     string      `json:"room"`
	Handle   string      `json:"handle"`
	Token    string      `json:"token,omitzero"`
	Ends     record.Time `json:"ends,omitzero"`     // the seat's end date; a person has none
	Seated   bool        `json:"seated,omitzero"`   // the seat is new
	Replaced bool        `json:"replaced,omitzero"` // an earlier token has stopped working
}

// Clean spells a request as the rules do, and refuses one that no room would take.
func (req *TokenRequest) Clean() error {
	req.Handle, req.Roles, req.Autonomy = rules.Name(req.Handle), spelling.List(req.Roles, rules.Name), spelling.Word(req.Autonomy)
	if err := cmp.Or(rules.CheckName("handle", req.Handle), rules.CheckRoles(req.Roles), rules.CheckGrant("", rules.Dials{Autonomy: req.Autonomy}, false)); err != nil {
		return err
	}
	if req.Handle == rules.Board {
		return rules.Refuse(rules.Invalid, "The board's token is the shared one, which the server takes from VERS_AUTH_TOKEN or makes.").AskHuman("serve")
	}
	return nil
}

// Token carries out a clean request, and fills in out.
func (g *Act) Token(req TokenRequest, out *Token) error {
	t, me := g.Tx, g.me
	*out = Token{Room: t.Engine.Name(), Handle: req.Handle, Seated: t.Seat(req.Handle) == nil}
	if err := seatForToken(t, me, req); err != nil {
		return err
	}
	seat := t.Seat(req.Handle)
	out.Ends, out.Replaced = seat.Ends, store.Tokens.Get(t, seat.Handle) != nil
	if req.Void {
		store.Tokens.Delete(t, seat.Handle)
		return nil
	}
	out.Token = session.TokenPrefix + seat.Handle + "_" + seats.NewSecret()
	store.Tokens.Put(t, store.Token{Handle: seat.Handle, Hash: seats.Hash(out.Token), Custody: seat.Custody})
	return nil
}

// seatForToken refuses a token that is not the caller's to give, and seats a new handle.
func seatForToken(t *engine.Tx, me *rules.Seat, req TokenRequest) error {
	seat := t.Seat(req.Handle)
	switch {
	case !me.Person():
		return rules.Refuse(rules.Forbidden, "Only a person makes a token, and %s is an agent's seat.", me.Handle).AskHuman("token %s", req.Handle)
	case seat == nil && req.Void:
		return rules.Refuse(rules.NotFound, "There is no seat %s in this room.", req.Handle).AskHuman("roster")
	case seat == nil:
		grant := InviteRequest{Handle: req.Handle, Chair: req.Chair, Reviewer: req.Reviewer, Custody: rules.CustodyUnattended, For: cmp.Or(req.For, rules.Span(session.LaunchGrant))}
		if err := checkInvitation(t, me, &grant); err != nil {
			return err
		}
		store.Invitations.Delete(t, req.Handle)
		return t.NewSeat(record.Args{
			Handle: req.Handle, Way: rules.WayToken, Roles: req.Roles, Chair: req.Chair, Reviewer: req.Reviewer, Steward: grant.Steward,
			Custody: grant.Custody, Ends: t.Now.Add(time.Duration(grant.For)), Autonomy: req.Autonomy,
		})
	case seat.Handle != me.Handle && !me.Governs(seat):
		return rules.CheckGoverns(me, seat)
	case req.Void:
		return nil
	case seat.Way == rules.WayLander:
		return rules.Refuse(rules.Conflict, "%s is the lander's seat, which takes no token.", seat.Handle).AskHuman("token ANOTHER-NAME")
	case seat.Parent != "":
		return rules.Refuse(rules.Conflict, "%s is a child seat, which ends with its parent's connection.", seat.Handle).AskHuman("token ANOTHER-NAME")
	case seat.Custody == rules.CustodyCheckedIn:
		return rules.Refuse(rules.Conflict, "%s is checked in, so its agent may hold no token.", seat.Handle).AskHuman("custody %s unattended", seat.Handle)
	case len(req.Roles) > 0 || req.Chair || req.Reviewer || req.For != 0 || req.Autonomy != "":
		return rules.Refuse(rules.Invalid, "The seat %s exists, and a token does not change its grant.", seat.Handle).AskHuman("token %s", seat.Handle)
	}
	return rules.CheckAlive(seat, seat.Handle, t.Now)
}
