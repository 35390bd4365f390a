package remote

import (
	"context"
	"errors"
	"os"

	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

// requestSeat takes a seat by a code or a return, and rotates its standing key.
func (c *Conn) requestSeat(ctx context.Context, k seatRequest) (*seatGrant, error) {
	c.joining.Lock()
	defer c.joining.Unlock()
	if k.Way == rules.WayLaunch && c.grant != nil {
		return c.grant, nil
	}
	if k.Code == "" {
		// The handle names files, so it is checked here as well.
		if err := rules.CheckOwnName("handle", k.Handle); err != nil {
			return nil, err
		}
	}
	if err := c.reportDead(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	k.Connection = c.token
	c.mu.Unlock()
	k.ID, k.Worktree = seats.NewID(), c.client.worktree()
	if last := c.unanswered; last.ID != "" && last.Code == k.Code && (k.Code != "" || last.Handle == k.Handle) {
		k.ID = last.ID
	}
	grant, err := c.requestWithFiles(ctx, &k)
	if _, refusal := errors.AsType[*room.Error](err); err != nil && !refusal && ctx.Err() == nil {
		err = rules.Refuse(rules.Unavailable, "This machine's keys cannot be kept: %v.", err).Then("Tell your human; once it is mended, the same call is safe to repeat.")
	}
	if err != nil {
		return nil, err
	}
	c.unanswered, c.grant = seatRequest{}, grant
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known, c.seated = true, grant.Handle
	if k.Code != "" {
		c.launch = nil
	}
	delete(c.cursors, grant.Handle) // a new session reads on from the confirmed cursor
	c.remarks = append(c.remarks, grant.Remarks...)
	return grant, nil
}

// requestWithFiles has all that the room may take from a request on disk before the room hears it.
func (c *Conn) requestWithFiles(ctx context.Context, k *seatRequest) (grant *seatGrant, err error) {
	files := c.client.files
	if k.Asker, err = files.asker(); err != nil {
		return nil, err
	}
	if k.Code != "" {
		if grant, _, err = c.post(ctx, k); err != nil {
			return nil, err
		}
		if err := rules.CheckOwnName("handle", grant.Handle); err != nil {
			return nil, err
		}
		k.Handle = grant.Handle
	}
	if c.unlock == nil {
		if c.unlock, err = files.locks().Hold(c.id); err != nil {
			return nil, err
		}
	}
	tokenFile := files.open(c.id + "@" + k.Handle)
	if _, err := seats.KeepSecret(tokenFile, k.Connection); err != nil {
		return nil, err
	}
	rotation, err := seats.BeginRotation(ctx, files.standing(), k.Handle, k.Worktree)
	if err != nil {
		return nil, err
	}
	// If a key cannot be dropped the file keeps it, and the room takes only the one that it has.
	taken := false
	defer func() { _ = rotation.End(taken) }()
	k.Standing, k.Filed = rotation.Keys(), rotation.Here()
	if k.NextKey, err = rotation.Next(); err != nil {
		return nil, err
	}
	grant, unsure, err := c.post(ctx, k)
	if err != nil && unsure {
		c.unanswered = *k
		c.mu.Lock()
		c.known = true
		c.mu.Unlock()
		return nil, err
	}
	taken = err == nil && grant.Key == k.NextKey
	if !taken {
		_ = rotation.Abandon()
	}
	if err != nil && c.unanswered.ID == "" {
		_ = os.Remove(tokenFile)
	}
	return grant, err
}

// post sends a request. unsure says that the room may have granted it, whatever the error.
func (c *Conn) post(ctx context.Context, k *seatRequest) (_ *seatGrant, unsure bool, _ error) {
	grant := new(seatGrant)
	out := &sending{path: joinPath, body: k, result: grant, patience: patience(ctx)}
	r, err := c.client.send(ctx, out)
	return grant, out.unsure && r.Refusal == nil, err
}

// reportDead tells the room of this machine's connections whose processes have
// died, which it cannot see. Their children end, and their seats are free to return.
func (c *Conn) reportDead(ctx context.Context) error {
	for _, seat := range c.client.files.seats() {
		if seat.running {
			continue
		}
		out := &sending{path: rpcPath + callLeave, credential: seat.token, patience: patience(ctx), body: call{Request: &leaveRequest{Died: true}}}
		if r, err := c.client.send(ctx, out); err != nil && r.Refusal == nil {
			return err
		}
		c.client.files.forget(seat.id)
	}
	return nil
}
