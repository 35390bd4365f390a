package remote

import (
	"cmp"
	"context"

	"dispatchroom/internal/ops"
	"dispatchroom/room"
	"dispatchroom/room/worktree"
)

// A Seat makes one seat's calls: an agent's, through a [Conn], or a command's, from [Client.Command].
type Seat struct {
	client *Client
	conn   *Conn // nil for a command
	as     string
}

// Do implements [ops.Seat]. What takes this machine's worktree or time zone, of which the server knows nothing, it does here.
func (s Seat) Do(ctx context.Context, op ops.Call) error {
	if err := s.spell(op.Request); err != nil {
		return err
	}
	if _, err := s.exchange(ctx, op); err != nil {
		return err
	}
	switch res := op.Result.(type) {
	case **room.Receipt:
		if s.client.origin.Tree != nil {
			(*res).Pin(s.origin().Tree)
		}
		s.checkMerged((*res).Work)
		if next := (*res).Next; next != nil {
			s.checkMerged(next.Work)
		}
	case **room.Thread:
		if s.conn != nil {
			s.checkMerged((*res).Work)
		}
	}
	return nil
}

func (s Seat) exchange(ctx context.Context, op ops.Call) (r reply, err error) {
	if op.Effect == ops.Reads && s.conn == nil {
		s.as = "" // any credential will do
	}
	c := &call{As: s.as, Agent: s.conn != nil, Request: op.Request}
	out := &sending{path: rpcPath + op.Name, body: c, result: op.Result, wait: op.Wait(), fragile: op.Effect == ops.Governs}
	if op.Effect >= ops.Posts && s.client.origin.Tree != nil {
		tree := s.origin().Tree
		c.Client.Branch, c.Client.Commit = tree.Head()
		switch op.Request.(type) {
		case *room.DoneRequest, *room.ReleaseRequest:
			c.Client.Worktree = stateOf(tree)
		}
	}
	if s.conn != nil {
		return s.conn.deliver(ctx, out, &c.Client, op.Effect)
	}
	return s.deliver(ctx, out, &c.Client, op.Effect)
}

// origin returns where the seat works at this moment.
func (s Seat) origin() worktree.Origin {
	if s.conn == nil {
		return s.client.origin
	}
	origin := s.client.moved.Follow(s.client.origin, cmp.Or(s.as, s.conn.handle()))
	origin.Dir = "" // only a command is typed in a folder
	return origin
}

func (s Seat) checkMerged(w *room.Work) {
	if w != nil && s.client.origin.Tree != nil {
		w.CheckMerged(s.origin().Tree)
	}
}
