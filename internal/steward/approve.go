package steward

import (
	"slices"
	"strings"

	"dispatchroom/internal/session"
	"dispatchroom/internal/spelling"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// An ApproveRequest approves a seat's request to return or its draft. Request
// is needed only where several wait. Deny turns it down instead, and tells the seat the Reason.
type ApproveRequest struct {
	Handle  string `json:"handle"`
	Request string `json:"request,omitzero"`
	Deny    bool   `json:"deny,omitzero"`
	Reason  string `json:"reason,omitzero"`
}

// A WithdrawRequest takes back a handle's open invitation and its unused approvals or, with Request, one approval.
type WithdrawRequest struct {
	Handle  string `json:"handle"`
	Request string `json:"request,omitzero"`
}

// Withdrawn says what [Caller.Withdraw] took back.
type Withdrawn struct {
	Handle     string   `json:"handle"`
	Invitation bool     `json:"invitation,omitzero"`
	Approvals  []string `json:"approvals,omitempty"`
}

// Approve answers a request to return, or a draft.
func (g *Act) Approve(req ApproveRequest) error {
	req.Request, req.Reason = spelling.Word(req.Request), strings.TrimSpace(req.Reason)
	if req.Reason != "" && !req.Deny {
		return rules.Refuse(rules.Invalid, "Only a denial has a reason.").Then("Deny it, or leave out the reason.")
	}
	return g.answer(req)
}

func (g *Act) answer(req ApproveRequest) error {
	seat, err := g.governed(req.Handle)
	if err != nil {
		return err
	}
	t, other := g.Tx, func(id string) bool { return req.Request != "" && id != req.Request }
	returns := slices.DeleteFunc(session.WaitingReturns(t, seat.Handle), func(r store.Return) bool { return other(r.ID) })
	drafts := slices.DeleteFunc(submit.Drafts(t, seat.Handle), func(d store.Draft) bool { return other(d.ID) })
	switch pause := t.PauseOf(seat); {
	case len(returns)+len(drafts) > 1:
		return refuseSeveral(seat.Handle, returns, drafts)
	case len(returns) == 1:
		return g.answerReturn(returns[0], req)
	case len(drafts) == 1 && req.Deny:
		g.Last, err = submit.Discard(t, g.caller, &drafts[0], req.Reason)
	case len(drafts) == 1:
		g.Last, err = submit.Approve(t, g.caller, &drafts[0])
	case pause != 0 && len(store.Drafts.List(t, seat.Handle)) > 0: // a pause hides the drafts that it forbids, and keeps them
		return rules.Refuse(rules.Conflict, "%s is paused (#%d), and its drafts wait until that ends.", seat.Handle, pause).AskHuman("ledger")
	default:
		return rules.Refuse(rules.NotFound, "No such return or draft of %s waits for approval.", seat.Handle).AskHuman("ledger")
	}
	return err
}

func (g *Act) answerReturn(r store.Return, req ApproveRequest) error {
	post := record.Post{Verb: record.Approve, Args: record.Args{Handle: r.Handle, Way: rules.WayReturn, Request: r.ID}}
	r.Waiting, r.DeniedBy = false, 0
	if req.Deny {
		post.Verb, r.DeniedBy = record.Deny, g.Seq+1
	}
	store.Returns.Put(g, r)
	return g.post(post, req.Reason)
}

func refuseSeveral(handle string, returns []store.Return, drafts []store.Draft) error {
	var waiting []string
	for _, r := range returns {
		waiting = append(waiting, r.ID+" (a return)")
	}
	for _, d := range drafts {
		waiting = append(waiting, d.ID+" (a draft)")
	}
	return rules.Refuse(rules.Invalid, "Several requests of %s wait: %s.", handle, strings.Join(waiting, ", ")).AskHuman("approve %s REQUEST", handle)
}

// MayWithdraw reports whether an invitation is a person's to take back.
func MayWithdraw(me *rules.Seat, inv *store.Invitation) bool {
	return me.Handle == rules.Owner || me.Handle == inv.Inviter || me.Handle == inv.Grant.Steward
}

// Withdraw takes back an invitation and approvals, and says in w which.
func (g *Act) Withdraw(req WithdrawRequest, w *Withdrawn) error {
	handle, id := rules.Name(req.Handle), spelling.Word(req.Request)
	*w = Withdrawn{Handle: handle}
	if inv := store.Invitations.Get(g, handle); inv != nil && id == "" {
		if !MayWithdraw(g.me, inv) {
			return rules.Refuse(rules.Forbidden, "The invitation to %s is that of %s.", handle, inv.Inviter).Then("Ask them, or the room's owner.")
		}
		store.Invitations.Delete(g, handle)
		w.Invitation = true
	}
	for _, r := range session.ApprovedReturns(g.Tx, handle) {
		if id != "" && r.ID != id {
			continue
		}
		if err := g.act(record.Deny, record.Args{Handle: handle, Way: rules.WayApproval, Request: r.ID}); err != nil {
			return err
		}
		store.Returns.Delete(g, r.Handle, r.Place)
		w.Approvals = append(w.Approvals, r.ID)
	}
	if !w.Invitation && len(w.Approvals) == 0 {
		return rules.Refuse(rules.NotFound, "No such invitation or approval is open for %.70q.", handle).AskHuman("invitations")
	}
	return nil
}
