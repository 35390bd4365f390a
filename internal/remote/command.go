package remote

import (
	"context"
	"errors"
	"slices"
	"time"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/session"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

// commandPatience is how long a command that does not wait goes on trying.
const commandPatience = 10 * time.Second

// Command returns a seat for commands, which have no session. The handle "" is the person whose token is at hand.
func (c *Client) Command(handle string) Seat { return Seat{client: c, as: rules.Name(handle)} }

// Close lets go of a command's connections.
func (s Seat) Close() error {
	s.client.http.CloseIdleConnections()
	return nil
}

// Reach says whether the server answers, and whether it takes a credential of this machine's.
func (c *Client) Reach(ctx context.Context) (string, error) {
	notices, err := ops.Notices.On(briefly(ctx), c.Command(""), ops.None{})
	if err == nil {
		return "the server of " + notices.Room + " answers, and knows this machine as " + notices.Seat, nil
	}
	if errors.Is(err, errNoCredential) {
		var r reply
		r, err = c.send(ctx, &sending{path: rpcPath + callHook, body: ops.None{}, patience: briefPatience})
		if r.Barred {
			return "its server answers; an agent joins with a pairing code", nil
		}
	}
	return "", err
}

var errNoCredential = rules.Refuse(rules.Unseated, "This machine has no credential for that room.").
	Then("Put a token in DISPATCH_TOKEN; on the room's own machine, `dispatch token NAME` makes one, also for the owner.")

// deliver makes a command's call with the first credential that the room takes.
func (s Seat) deliver(ctx context.Context, out *sending, info *clientInfo, effect ops.Effect) (r reply, err error) {
	out.patience = min(commandPatience, patience(ctx))
	if effect == ops.Posts {
		info.Key = seats.NewSecret()
	}
	err = errNoCredential
	// Look again after each refusal, since a return may just have replaced the standing key.
	for tried := []string(nil); ; tried = append(tried, out.credential) {
		left := slices.DeleteFunc(s.credentials(), func(c string) bool { return slices.Contains(tried, c) })
		if len(left) == 0 {
			return r, err
		}
		out.credential = left[0]
		if r, err = s.client.send(ctx, out); err == nil || !r.Barred {
			return r, err
		}
	}
}

// credentials returns those of the seat's that this machine has: the token, its
// running agents' connections, and its standing keys. If it has none it returns
// the others', since they may be a parent's, and else get a refusal that says whose they are.
func (s Seat) credentials() []string {
	c := s.client
	if c.token != "" && (s.as == "" || s.as == session.TokenHandle(c.token)) {
		return []string{c.token}
	}
	var own, others []string
	add := func(handle, credential string) {
		if s.as == "" || s.as == handle {
			own = append(own, credential)
		} else {
			others = append(others, credential)
		}
	}
	for _, seat := range c.files.seats() {
		if seat.running {
			add(seat.handle, seat.token)
		}
	}
	for _, filed := range seats.Filed(c.files.standing()) {
		for _, key := range filed.Keys {
			add(filed.Handle, standingCredential(filed.Handle, key))
		}
	}
	switch {
	case len(own) > 0:
		return own
	case c.token != "":
		return []string{c.token}
	}
	return others
}
