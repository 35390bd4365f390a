package remote

import (
	"context"
	"time"

	"dispatchroom/internal/hookview"
	"dispatchroom/internal/ops"
)

type hookRequest struct {
	From seatRequest `json:"from"` // only its Asker and Worktree
	hookview.Request
}

// Hook is [hookview.Read]. An agent's tool call waits for it, so it tries only once.
func (c *Client) Hook(ctx context.Context, req hookview.Request) (*hookview.View, error) {
	anyone, view := c.Command(""), &hookview.View{}
	if len(anyone.credentials()) == 0 {
		return view, nil
	}
	asker, err := c.files.asker()
	if err != nil {
		return nil, err
	}
	request := &hookRequest{seatRequest{Asker: asker, Worktree: c.worktree()}, req}
	_, err = anyone.exchange(context.WithValue(ctx, patienceKey{}, time.Duration(0)), ops.Call{Name: callHook, Request: request, Result: view})
	return view, err
}

func (s *server) answerHook(ctx context.Context, g *guest, req hookRequest) (*hookview.View, error) {
	if _, err := g.reader(""); err != nil {
		return nil, err
	}
	return hookview.ReadFor(ctx, s.Room, req.From.place(), req.Request)
}
