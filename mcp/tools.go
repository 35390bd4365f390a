package mcp

import (
	"context"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func roomTools() []Tool {
	look := NewTool("ledger", "Look without changing anything. With no arguments: held, open and aging needs, and the seats with their roles and status.", ledger)
	look.ReadOnly = true
	tools := []Tool{
		NewTool("join", "Take a seat; call it first. With no arguments it restores your situation: orientation, held needs with your notes, pause, ready needs and the status table.", join),
		NewTool("read_since", "Read your unread posts, and the status table if it changed. claim brings them too.", readSince),
		NewTool("need", "Post one need for a seat to claim, or edit needs.", writes(ops.Need, needArgs.request)),
		NewTool("plan", "Post many needs at once, all or none. Posting it again adds and updates by key.", postPlan),
		NewTool("claim", "Take a need before you work on it. Exactly one seat wins it. Returns the whole assignment and your news.", claim),
		NewTool("status", "Report progress, a finding, a question or a blocker.", writes(ops.Status, statusArgs.request)),
		NewTool("done", "Finish a need that you hold, and with claim=true take the next. It is final, and records your git HEAD, so commit first.", done),
		NewTool("release", "Give back a need that you will not finish now.", writes(ops.Release, releaseArgs.request)),
		NewTool("pause", "Call at once when your human stops you or overrules your direction. Your needs stay yours; only a chair ends the pause.",
			writes(ops.Pause, pauseArgs.request)),
		NewTool("post", "Send a message to a seat, a role, a thread or all. Every seat can read it, so post no secrets.", writes(ops.Post, postArgs.request)),
		look,
		NewTool("rule", "For chairs; a reviewer may approve or reject. End a pause: back_to_work, stand_down, redirect. Close a need: invalidated, redirected, complete; reopen undoes that. "+
			"Judge work: approve, reject, dispute. Also refer a need elsewhere, assign it, release its claim, extend an aging one, or dismiss a question.",
			writes(ops.Rule, ruleArgs.request)),
	}
	for i := range tools {
		tools[i].anywhere = true
	}
	return tools
}

// writes makes a tool of one of a seat's writes.
func writes[A, R any](write ops.Op[R, *room.Receipt], request func(A) R) func(context.Context, *Call, A) (string, error) {
	return func(ctx context.Context, call *Call, a A) (string, error) {
		seat, err := call.actor(ctx)
		if err != nil {
			return "", err
		}
		receipt, err := write.On(ctx, seat, request(a))
		if err != nil {
			return "", err
		}
		return call.View.Receipt(receipt), nil
	}
}

func join(ctx context.Context, call *Call, a joinArgs) (string, error) {
	b, err := call.conn.seats().Join(ctx, room.JoinRequest{
		As: a.As, Code: a.Code, Handle: a.Handle, Roles: a.Roles, Autonomy: a.Autonomy, Cadence: a.Cadence, Resume: a.Resume,
	})
	if err != nil {
		return "", err
	}
	if b.Me != nil {
		seat, _ := call.conn.seats().As(ctx, b.Me.Handle) // nil if it was lost since
		call.conn.calling(seat)                           // the briefing says all that the remark would
		call.conn.memory().note(ctx, b.Seat, func(s *shown) { s.briefed(b) })
	}
	return call.View.Briefing(b), nil
}

func ledger(ctx context.Context, call *Call, a ledgerArgs) (string, error) {
	var from ops.Seat
	from, err := call.actor(ctx)
	view := call.View
	if room.CodeOf(err) == rules.Unseated && call.conn.Visit != nil {
		from, err, view.Remark = ops.Local{Caller: call.conn.Visit.As("", record.ViaMCP)}, nil, "You have no seat yet: call join to take part."
	}
	if err != nil {
		return "", err
	}
	if a.Need != "" {
		return thread(ctx, from, view, a.Need, a.Page)
	}
	req := a.request()
	l, err := ops.Ledger.On(ctx, from, req)
	if err != nil {
		return "", err
	}
	if l.Seat != "" && len(l.Table.Rows) > 0 && req.State == "" {
		call.conn.memory().note(ctx, l.Seat, func(s *shown) { s.table = markOf(l.Table) })
	}
	return view.Ledger(l, req), nil
}

// thread reads twice for a page of older posts, since the need's words come first and decide where it starts.
func thread(ctx context.Context, from ops.Seat, view text.View, need room.Ref, page int) (string, error) {
	req := room.ThreadRequest{Need: need, Limit: text.ThreadPosts}
	t, err := ops.Thread.On(ctx, from, req)
	if err != nil {
		return "", err
	}
	if req.Skip = view.ThreadSkip(t, page); req.Skip > 0 {
		if t, err = ops.Thread.On(ctx, from, req); err != nil {
			return "", err
		}
	}
	return view.Thread(t, page), nil
}
