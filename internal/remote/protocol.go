// Package remote carries a room's calls between machines. [Mount] is the
// server's side: MCP at /mcp, the door at /join, and typed calls at /rpc. A
// [Client] is the other side, for `dispatch mcp` and the everyday commands.
//
// A typed call is a POST to /rpc/NAME with one of package room's requests in a
// [call], and gets that request's result or refusal in a [reply]. Nothing here
// decides what is allowed.
package remote

import (
	"context"
	"encoding/json"
	"time"

	"dispatchroom/mcp"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

const (
	joinPath = "/join"
	rpcPath  = "/rpc/"
)

type call[Request any] struct {
	As string `json:"as,omitzero"`
	// Agent says that the call is made in the credential's session. A command has none.
	Agent   bool       `json:"agent,omitzero"`
	Visit   room.Visit `json:"visit,omitzero"`
	Request *Request   `json:"request"`
}

type reply[Result any] struct {
	Result Result `json:"result,omitzero"`
	outcome
}

type outcome struct {
	Refusal *room.Error `json:"refusal,omitzero"`
	// Barred says that the refusal is of the credential, and not of the request.
	Barred  bool        `json:"barred,omitzero"`
	Wants   *room.Knock `json:"wants,omitzero"`
	Remarks []string    `json:"remarks,omitempty"`
	// Error is how the server turns a request away before the room has seen it.
	Error string `json:"error,omitzero"`
}

// An op is a typed call, defined once for both sides.
type op[Request, Result any] struct {
	name   string
	effect effect
	run    func(context.Context, *target, Request) (Result, error)
}

type effect int

const (
	harmless     effect = iota // doing it twice is doing it once
	posts                      // it is done once for each Visit.Once
	unrepeatable               // it is sent again only if it cannot have arrived
)

func write[Request any](name string, post func(*room.Caller, context.Context, Request) (*room.Receipt, error)) op[Request, *room.Receipt] {
	return op[Request, *room.Receipt]{name, posts, func(ctx context.Context, t *target, req Request) (*room.Receipt, error) {
		caller, err := t.caller(ctx, t.guest.Signer)
		if err != nil {
			return nil, err
		}
		return post(caller, ctx, req)
	}}
}

func look[Request, Result any](name string, read func(context.Context, *target, *room.Caller, Request) (Result, error)) op[Request, Result] {
	return op[Request, Result]{name, harmless, func(ctx context.Context, t *target, req Request) (none Result, _ error) {
		caller, err := t.caller(ctx, t.guest.Reader)
		if err != nil {
			return none, err
		}
		return read(ctx, t, caller, req)
	}}
}

type (
	nothing      struct{}
	inboxRequest struct {
		Wait room.Span `json:"wait,omitzero"`
	}
	leaveRequest struct {
		Died bool `json:"died,omitzero"`
	}
	toolRequest struct {
		Set       string          `json:"set,omitzero"`
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments,omitzero"`
	}
	page struct {
		News     *room.News    `json:"news"`
		Bookmark room.Bookmark `json:"bookmark"` // before it is passed
	}
)

var (
	opNeed    = write("need", (*room.Caller).Need)
	opClaim   = write("claim", (*room.Caller).Claim)
	opStatus  = write("status", (*room.Caller).Status)
	opDone    = write("done", (*room.Caller).Done)
	opRelease = write("release", (*room.Caller).Release)
	opPause   = write("pause", (*room.Caller).Pause)
	opPost    = write("post", (*room.Caller).Post)
	opRule    = write("rule", (*room.Caller).Rule)

	opRead = look("read", func(ctx context.Context, _ *target, c *room.Caller, req room.ReadRequest) (page, error) {
		news, err := c.Read(ctx, req)
		return page{news, c.Bookmark()}, err
	})
	opLedger = look("ledger", func(ctx context.Context, t *target, c *room.Caller, req room.LedgerRequest) (*room.Ledger, error) {
		if t.agent {
			return c.Ledger(ctx, req)
		}
		return t.room.Ledger(ctx, req)
	})
	opThread = look("thread", func(ctx context.Context, t *target, c *room.Caller, req room.ThreadRequest) (*room.Thread, error) {
		if t.agent {
			return c.Thread(ctx, req)
		}
		return t.room.Thread(ctx, req)
	})
	opNotices = look("notices", func(ctx context.Context, _ *target, c *room.Caller, _ nothing) (room.Notices, error) {
		return c.Notices(ctx)
	})
	opInbox = look("inbox", func(ctx context.Context, _ *target, c *room.Caller, req inboxRequest) (*room.Inbox, error) {
		return c.Inbox(ctx, min(time.Duration(req.Wait), room.MaxWait))
	})
	opLog = look("log", func(ctx context.Context, t *target, _ *room.Caller, req room.LogRequest) ([]*room.Post, error) {
		req.Wait = min(req.Wait, room.Span(room.MaxWait))
		posts, err := t.room.Log(ctx, req)
		if err == nil && req.Wait > 0 {
			err = t.readmit(ctx) // the log is no seat's, so nothing else would notice a revocation during the wait
		}
		return posts, err
	})
	opWire = look("wire", func(ctx context.Context, t *target, _ *room.Caller, after int64) (*room.Wire, error) {
		return t.room.WireAfter(ctx, after)
	})
	opRoster = look("roster", func(ctx context.Context, t *target, _ *room.Caller, _ nothing) (*room.Roster, error) {
		return t.room.Roster(ctx)
	})
	opSearch = look("search", func(ctx context.Context, t *target, _ *room.Caller, req room.SearchRequest) (*room.Found, error) {
		return t.room.Search(ctx, req)
	})
	opHere = look("here", func(ctx context.Context, t *target, _ *room.Caller, k room.Knock) ([]room.Briefing, error) {
		return t.room.HereFor(ctx, k)
	})
	opWaiting = look("waiting", func(ctx context.Context, t *target, c *room.Caller, _ nothing) (*room.Waiting, error) {
		return t.room.Waiting(ctx, c.Handle())
	})

	opJoin = op[room.JoinRequest, *room.Briefing]{"join", harmless, func(ctx context.Context, t *target, req room.JoinRequest) (*room.Briefing, error) {
		conn, err := t.connect(ctx)
		if err != nil {
			return nil, err
		}
		return conn.Join(ctx, req)
	}}
	opLeave = op[leaveRequest, nothing]{"leave", harmless, func(ctx context.Context, t *target, req leaveRequest) (nothing, error) {
		return nothing{}, t.guest.Leave(ctx, req.Died)
	}}
	opTool = op[toolRequest, mcp.Result]{"tool", unrepeatable, func(ctx context.Context, t *target, req toolRequest) (mcp.Result, error) {
		conn, err := t.connect(ctx)
		if err != nil {
			return mcp.Result{}, err
		}
		for _, tool := range t.offers[rules.Name(req.Set)].Tools {
			if tool.Name == req.Name {
				return tool.Run(ctx, &mcp.Connection{Seats: conn}, req.Arguments), nil
			}
		}
		return mcp.Result{}, errVersions
	}}
)

var errVersions = rules.Refuse(rules.Invalid, "The room's server does not understand that call.").Then("Run the same version of dispatch on both machines.")
