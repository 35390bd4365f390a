package remote

import (
	"context"
	"time"

	"dispatchroom/room"
)

// A Seat makes one seat's calls: an agent's, through a [Conn], or a command's, from [Client.Command].
type Seat struct {
	client *Client
	conn   *Conn // nil for a command
	as     string
}

// ask makes a typed call. wait points into req if the request waits.
func ask[Request, Result any](ctx context.Context, s Seat, o op[Request, Result], req *Request, wait *room.Span) (Result, error) {
	r, err := exchange(ctx, s, o, req, wait)
	return r.Result, err
}

func exchange[Request, Result any](ctx context.Context, s Seat, o op[Request, Result], req *Request, wait *room.Span) (r reply[Result], err error) {
	c := &call[Request]{As: s.as, Agent: s.conn != nil, Request: req}
	out := &sending{path: rpcPath + o.name, body: c, wait: wait, fragile: o.effect == unrepeatable}
	if o.effect != harmless && s.client.tree != nil {
		c.Visit.Branch, c.Visit.Commit = s.client.tree.Head()
	}
	try := func() (*outcome, error) {
		r, err = send[Result](ctx, s.client, out)
		return &r.outcome, err
	}
	if s.conn != nil {
		err = s.conn.deliver(ctx, out, &c.Visit, o.effect, try)
	} else {
		err = s.deliver(ctx, out, &c.Visit, o.effect, try)
	}
	return r, err
}

// paths returns files as paths of this machine's repository, of which the server knows nothing.
func (s Seat) paths(files []string) ([]string, error) {
	origin := s.client.origin
	if s.conn != nil {
		origin.Dir = "" // only a command is typed in a folder
	}
	paths, err := origin.Paths(files)
	return append([]string{}, paths...), err // sent as null, an empty list would clear nothing
}

func (c *Client) checkMerged(w *room.Work) {
	if w != nil && c.tree != nil {
		w.CheckMerged(c.tree)
	}
}

// Need is [room.Caller.Need].
func (s Seat) Need(ctx context.Context, req room.NeedRequest) (*room.Receipt, error) {
	if req.Files != nil {
		files, err := s.paths(*req.Files)
		if err != nil {
			return nil, err
		}
		req.Files = &files
	}
	return ask(ctx, s, opNeed, &req, nil)
}

// Claim is [room.Caller.Claim].
func (s Seat) Claim(ctx context.Context, req room.ClaimRequest) (*room.Receipt, error) {
	files, err := s.paths(req.Files)
	if err != nil {
		return nil, err
	}
	req.Files = files
	receipt, err := ask(ctx, s, opClaim, &req, &req.Wait)
	if err == nil {
		s.client.checkMerged(receipt.Work)
	}
	return receipt, err
}

// Status is [room.Caller.Status].
func (s Seat) Status(ctx context.Context, req room.StatusRequest) (*room.Receipt, error) {
	return ask(ctx, s, opStatus, &req, nil)
}

// Done is [room.Caller.Done].
func (s Seat) Done(ctx context.Context, req room.DoneRequest) (*room.Receipt, error) {
	return ask(ctx, s, opDone, &req, nil)
}

// Release is [room.Caller.Release].
func (s Seat) Release(ctx context.Context, req room.ReleaseRequest) (*room.Receipt, error) {
	return ask(ctx, s, opRelease, &req, nil)
}

// Pause is [room.Caller.Pause].
func (s Seat) Pause(ctx context.Context, req room.PauseRequest) (*room.Receipt, error) {
	return ask(ctx, s, opPause, &req, nil)
}

// Post is [room.Caller.Post].
func (s Seat) Post(ctx context.Context, req room.PostRequest) (*room.Receipt, error) {
	return ask(ctx, s, opPost, &req, nil)
}

// Rule is [room.Caller.Rule].
func (s Seat) Rule(ctx context.Context, req room.RuleRequest) (*room.Receipt, error) {
	return ask(ctx, s, opRule, &req, nil)
}

// Ledger is [room.Caller.Ledger] for an agent, and [room.Room.Ledger] for a command.
func (s Seat) Ledger(ctx context.Context, req room.LedgerRequest) (*room.Ledger, error) {
	return ask(ctx, s.anyone(), opLedger, &req, nil)
}

// Thread is [room.Caller.Thread] for an agent, and [room.Room.Thread] for a command.
func (s Seat) Thread(ctx context.Context, req room.ThreadRequest) (*room.Thread, error) {
	thread, err := ask(ctx, s.anyone(), opThread, &req, nil)
	if err == nil && s.conn != nil {
		s.client.checkMerged(thread.Work)
	}
	return thread, err
}

// Log is [room.Room.Log], with waits of at most [room.MaxWait].
func (s Seat) Log(ctx context.Context, req room.LogRequest) ([]*room.Post, error) {
	return ask(ctx, s.anyone(), opLog, &req, &req.Wait)
}

// WireAfter is [room.Room.WireAfter].
func (s Seat) WireAfter(ctx context.Context, after int64) (*room.Wire, error) {
	return ask(ctx, s.anyone(), opWire, &after, nil)
}

// Roster is [room.Room.Roster].
func (s Seat) Roster(ctx context.Context) (*room.Roster, error) {
	return ask(ctx, s.anyone(), opRoster, &nothing{}, nil)
}

// Search is [room.Room.Search].
func (s Seat) Search(ctx context.Context, req room.SearchRequest) (*room.Found, error) {
	return ask(ctx, s.anyone(), opSearch, &req, nil)
}

// Waiting is [room.Room.Waiting] for whoever the credential is.
func (s Seat) Waiting(ctx context.Context) (*room.Waiting, error) {
	return ask(ctx, s.anyone(), opWaiting, &nothing{}, nil)
}

// Inbox is [room.Caller.Inbox], with waits of at most [room.MaxWait].
func (s Seat) Inbox(ctx context.Context, wait time.Duration) (*room.Inbox, error) {
	req := inboxRequest{room.Span(wait)}
	return ask(ctx, s, opInbox, &req, &req.Wait)
}
