package room

import (
	"context"
	"errors"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/spelling"
	"dispatchroom/internal/steward"
	"dispatchroom/room/rules"
)

// The requests and results of a person's acts on seats and on the record.
type (
	// An InviteRequest says whom [Caller.Invite] seats, and with what grant.
	InviteRequest = steward.InviteRequest
	// An Invitation holds a pairing code.
	Invitation = steward.Invitation
	// A GrantRequest says what [Caller.Grant] changes.
	GrantRequest = steward.GrantRequest
	// An ExtendRequest says whose end date [Caller.Extend] moves.
	ExtendRequest = steward.ExtendRequest
	// An ApproveRequest names a return or a draft.
	ApproveRequest = steward.ApproveRequest
	// A WithdrawRequest names an invitation or approvals.
	WithdrawRequest = steward.WithdrawRequest
	// Withdrawn says what [Caller.Withdraw] took back.
	Withdrawn = steward.Withdrawn
	// A TokenRequest names the seat of a token.
	TokenRequest = steward.TokenRequest
	// A Token is a seat's bearer token, at the one time that it is shown.
	Token = steward.Token
	// A Redaction is the result of erasing an entry's words.
	Redaction = steward.Redaction
)

// govern runs a person's act.
func (c *Caller) govern(ctx context.Context, fn func(*steward.Act) error) (r *Receipt, err error) {
	err = c.session().Amend(ctx, func(t *engine.Tx, me *Seat) error {
		g := steward.Begin(t, c.session(), me)
		if err := fn(g); err != nil {
			return err
		}
		r = c.receipt(t, g.Last)
		return nil
	})
	return result(r, err)
}

// Configure changes one of the room's settings. Unlike a person's other acts, it may be a room's first.
func (c *Caller) Configure(ctx context.Context, name, value string) (*Receipt, error) {
	name = spelling.Word(name)
	value, err := rules.CleanSetting(name, value)
	if err != nil {
		return nil, err
	}
	if _, err := c.Room().Info(ctx); errors.Is(err, ErrNoRoom) && c.Handle() == Owner {
		if err := c.Room().Prepare(ctx); err != nil {
			return nil, err
		}
	}
	return c.govern(ctx, func(g *steward.Act) error { return g.Configure(name, value) })
}

// Invite makes a single-use pairing code for a seat, in place of the caller's earlier one for it. For an existing
// seat, what the request names changes when the code is used, but a tighter custody or dial holds at once.
func (c *Caller) Invite(ctx context.Context, req InviteRequest) (*Invitation, error) {
	if err := req.Clean(); err != nil {
		return nil, err
	}
	inv := &Invitation{}
	return result(inv, c.session().Write(ctx, func(t *engine.Tx, me *Seat) error { return steward.Begin(t, c.session(), me).Invite(req, inv) }))
}

// Grant changes a seat's custody, dials, end date, roles, steward, or whether it is a chair or a reviewer.
func (c *Caller) Grant(ctx context.Context, req GrantRequest) (*Receipt, error) {
	if err := req.Clean(); err != nil {
		return nil, err
	}
	standing, err := steward.StandingFor(ctx, c.session().Engine(), req)
	if err != nil {
		return nil, err
	}
	r, err := c.govern(ctx, func(g *steward.Act) error { return g.Grant(req, standing) })
	if standing != nil {
		_ = standing.End(err == nil) // failing that, the file keeps the new key beside the old
	}
	return r, err
}

// Approve lets one request to return through, or posts one draft, whose receipt
// it then returns. A denial is posted to the seat, with its reason.
func (c *Caller) Approve(ctx context.Context, req ApproveRequest) (*Receipt, error) {
	return c.govern(ctx, func(g *steward.Act) error { return g.Approve(req) })
}

// Withdraw takes back an invitation whose code is unused, and approvals of returns that have not happened.
func (c *Caller) Withdraw(ctx context.Context, req WithdrawRequest) (*Withdrawn, error) {
	w := &Withdrawn{}
	_, err := c.govern(ctx, func(g *steward.Act) error { return g.Withdraw(req, w) })
	return result(w, err)
}

// Revoke ends a seat for good, and voids the invitations to it or by it. Its posts
// stand. Its claims are released, unless it is paused: then they wait for a ruling.
func (c *Caller) Revoke(ctx context.Context, handle string) (*Receipt, error) {
	handle = rules.Name(handle)
	var kept []int64
	r, err := c.govern(ctx, func(g *steward.Act) (err error) {
		if err = g.Revoke(handle); err == nil {
			kept = g.Seat(handle).Holds
		}
		return err
	})
	if err == nil {
		r.Kept = kept
	}
	return r, err
}

// Extend moves end dates, and reinstates seats that have reached theirs. It returns the seats as they are now.
func (c *Caller) Extend(ctx context.Context, req ExtendRequest) (extended []*Seat, err error) {
	_, err = c.govern(ctx, func(g *steward.Act) (err error) {
		extended, err = g.Extend(req)
		return err
	})
	return extended, err
}

// Token makes a seat's bearer token in place of any earlier one, and seats the
// handle if it is new. Only the seat's steward and the owner may, and a person for themselves.
func (c *Caller) Token(ctx context.Context, req TokenRequest) (*Token, error) {
	if err := req.Clean(); err != nil {
		return nil, err
	}
	out := &Token{}
	return result(out, c.session().Write(ctx, func(t *engine.Tx, me *Seat) error { return steward.Begin(t, c.session(), me).Token(req, out) }))
}

// ErrBadToken is the one answer to a token that is malformed, unknown or replaced.
var ErrBadToken = session.ErrBadToken

// Authenticate returns the live seat whose bearer token this is. It reads the
// room each time, so a revocation or a newer token holds at once in every process.
func (r *Room) Authenticate(ctx context.Context, bearer string) (seat *Seat, err error) {
	err = r.engine().View(ctx, func(t *engine.Tx) (err error) {
		seat, err = session.TokenSeat(t, bearer)
		return err
	})
	if errors.Is(err, ErrNoRoom) {
		err = ErrBadToken
	}
	return result(seat, err)
}

// Redact erases an entry's words from every table and from the database's
// files, and records that it did. The log still verifies. Only the owner may.
//
// The files are rewritten after the commit. If that fails or is interrupted, calling it again finishes the job.
func (c *Caller) Redact(ctx context.Context, ref Ref) (*Redaction, error) {
	var done Redaction
	_, err := c.govern(ctx, func(g *steward.Act) (err error) {
		done, err = g.Redact(string(ref))
		return err
	})
	if err != nil {
		return nil, err
	}
	err = c.session().Engine().Scrub(ctx)
	if err != nil {
		return nil, rules.Refuse(rules.Unavailable, "#%d is redacted in every view, but its words may linger in the database's files: %v.", done.Entry, err).
			Then("Run `dispatch redact %d` again to finish.", done.Entry)
	}
	return &done, nil
}
