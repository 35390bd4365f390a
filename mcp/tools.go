package mcp

import (
	"context"
	"errors"
	"slices"
	"time"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/mcp/stdio"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func roomTools() []Tool {
	look := NewTool("ledger", "Look without changing anything. With no arguments: held, open and aging needs, and the seats with their roles and status.", ledger)
	look.ReadOnly = true
	tools := []Tool{
		NewTool("join", "Take a seat; call it first. With no arguments it restores your situation: orientation, held needs with your notes, pause, ready needs and the status table.", join),
		NewTool("read_since", "Read the posts that concern you since you last read, then the status table.", readSince),
		NewTool("need", "Post work for a seat to claim, or edit a need.", writes(ops.Need, needArgs.request)),
		NewTool("claim", "Take a need before you work on it. Exactly one seat wins it. Returns the whole assignment and any handover.", claim),
		NewTool("status", "Report progress, a finding, a question or a blocker.", writes(ops.Status, statusArgs.request)),
		NewTool("done", "Finish a need that you hold. It is final, and records your git HEAD, which has only committed work.", writes(ops.Done, doneArgs.request)),
		NewTool("release", "Give back a need that you will not finish now.", writes(ops.Release, releaseArgs.request)),
		NewTool("pause", "Call at once when your human stops you or overrules your direction. Your needs stay yours; only a chair ends the pause.",
			writes(ops.Pause, pauseArgs.request)),
		NewTool("post", "Send a message to a seat, a role, a thread or all. Every seat can read it, so post no secrets.", writes(ops.Post, postArgs.request)),
		look,
		NewTool("rule", "Chairs only. End a pause: back_to_work, stand_down, redirect. Close a need: invalidated, redirected, complete. "+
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
	}
	return call.View.Briefing(b), nil
}

// orWait tries a call at once, in its turn among the connection's calls. Only if
// that finds nothing does it step aside and try again with its wait.
func orWait[T any](ctx context.Context, seconds int, try func(context.Context, room.Span) (T, error), nothing func(T, error) bool) (T, error) {
	began := time.Now()
	first, firstErr := try(ctx, 0)
	wait := time.Duration(min(seconds, int(room.MaxWait.Seconds())))*time.Second - time.Since(began).Truncate(time.Second)
	if seconds <= 0 || wait <= 0 || !nothing(first, firstErr) {
		return first, firstErr
	}
	if end, ok := ctx.Value(waitsEndKey{}).(time.Time); ok {
		wait = max(0, min(wait, time.Until(end)))
	}
	waiting := stdio.Park(ctx)
	later, err := try(waiting, room.Span(wait))
	if err != nil && errors.Is(context.Cause(waiting), stdio.ErrInputEnded) {
		return first, firstErr
	}
	return later, err
}

func claim(ctx context.Context, call *Call, a claimArgs) (string, error) {
	seat, err := call.actor(ctx)
	if err != nil {
		return "", err
	}
	receipt, err := orWait(ctx, a.Wait, func(ctx context.Context, wait room.Span) (*room.Receipt, error) {
		return ops.Claim.On(ctx, seat, room.ClaimRequest{Need: a.Need, Wait: wait, Files: a.Files, Reviewed: a.Reviewed})
	}, func(r *room.Receipt, err error) bool {
		// A room is unavailable also while an import holds its lock, which a wait sits out.
		return room.CodeOf(err) == rules.Conflict || room.CodeOf(err) == rules.Unavailable || err == nil && r.Post == nil && r.Draft == nil
	})
	if err != nil {
		return "", err
	}
	return call.View.Receipt(receipt), nil
}

func readSince(ctx context.Context, call *Call, a readArgs) (string, error) {
	seat, err := call.actor(ctx)
	if err != nil {
		return "", err
	}
	req := room.ReadRequest{Cursor: a.Cursor, All: a.All}
	wakes := func(p *room.Post) bool { return a.All || rules.VolumeOf(&p.Post) > rules.Quiet }
	news, err := orWait(ctx, a.Wait, func(ctx context.Context, wait room.Span) (*room.News, error) {
		req.Wait = wait
		return ops.Read.On(ctx, seat, req)
	}, func(n *room.News, err error) bool {
		return err == nil && !n.More && !slices.ContainsFunc(n.Posts, wakes)
	})
	if err != nil {
		return "", err
	}
	page, shown := call.View.News(news, req)
	if ctx.Err() == nil {
		rewind := seat.Pass(news, shown)
		stdio.OnLost(ctx, rewind)
		call.conn.showed(seat, rewind)
	}
	return page, nil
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
	req := room.LedgerRequest{Query: a.Query, State: a.State, Holder: a.Holder, Tag: a.Tag, Page: a.Page}
	l, err := ops.Ledger.On(ctx, from, req)
	if err != nil {
		return "", err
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
