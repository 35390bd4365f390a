package remote

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/hookview"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/session"
	"dispatchroom/mcp"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// rpc answers a typed call.
func (s *server) rpc(w http.ResponseWriter, r *http.Request) {
	ctx, credential := r.Context(), serve.Credential(r)
	var raw jsontext.Value
	c := call{Request: &raw}
	malformed := json.Unmarshal(serve.Body(r), &c, json.RejectUnknownMembers(true)) != nil
	g, err := admit(ctx, s.engine(), credential, c.Client, resumeAt(c.Client.Cursors))
	if err != nil {
		answer(w, reply{Barred: true}, err)
		return
	}
	if !s.Allow(w, g.Handle()) {
		return
	}
	op, run := s.operation(strings.TrimPrefix(r.URL.Path, rpcPath), g, &c)
	if malformed || run == nil || json.Unmarshal(raw, op.Request, json.RejectUnknownMembers(true)) != nil {
		answer(w, reply{}, errVersions)
		return
	}

	wait := op.Wait()
	if wait != nil {
		*wait = min(*wait, room.Span(room.MaxWait))
	}
	err = run(ctx)
	out := reply{Result: op.Result, Barred: g.barred != nil, Wants: g.wants, Remarks: g.conn.Remarks(), Cursors: map[string]session.Cursor{}}
	if err == nil && op.Effect == ops.Reads && wait != nil && *wait > 0 {
		// The look is no seat's, so nothing else would notice a revocation during the wait.
		if g, err = admit(ctx, s.engine(), credential, clientInfo{}, resumeAt(nil)); err == nil {
			err = g.barred
		}
		out.Barred = err != nil
	} else {
		for _, caller := range g.conn.Callers() {
			out.Cursors[caller.Handle()] = caller.Cursor()
		}
	}
	answer(w, out, err)
}

// operation returns a blank call by its name, and what carries it out for a guest. That is nil if there is none.
func (s *server) operation(name string, g *guest, c *call) (ops.Call, func(context.Context) error) {
	switch name {
	case callJoin:
		return ofConnection(func(ctx context.Context, req room.JoinRequest) (*room.Briefing, error) {
			conn, err := g.agent(ctx)
			if err != nil {
				return nil, err
			}
			return conn.Join(ctx, req)
		})
	case callLeave:
		return ofConnection(func(ctx context.Context, req leaveRequest) (ops.None, error) {
			return ops.None{}, g.leave(ctx, req.Died)
		})
	case callTool:
		return ofConnection(func(ctx context.Context, req toolRequest) (mcp.Result, error) { return s.runTool(ctx, g, req) })
	case callHook:
		return ofConnection(func(ctx context.Context, req hookRequest) (*hookview.View, error) { return s.answerHook(ctx, g, req) })
	}
	blank := ops.Blanks[name]
	if blank == nil {
		return ops.Call{}, nil
	}
	op := blank()
	return op, func(ctx context.Context) error {
		caller, err := g.caller(ctx, c, op.Effect)
		if err != nil {
			return err
		}
		return op.Run(ctx, caller)
	}
}

func ofConnection[Request, Result any](run func(context.Context, Request) (Result, error)) (ops.Call, func(context.Context) error) {
	req, res := new(Request), new(Result)
	return ops.Call{Request: req, Result: res}, func(ctx context.Context) (err error) {
		*res, err = run(ctx, *req)
		return err
	}
}

// caller returns whom a call acts as.
func (g *guest) caller(ctx context.Context, c *call, effect ops.Effect) (*room.Caller, error) {
	command := g.signer
	switch {
	case c.Agent && effect != ops.Governs:
		conn, err := g.agent(ctx)
		if err != nil {
			return nil, err
		}
		return conn.As(ctx, c.As)
	case effect == ops.Reads || effect == ops.ReadsOwn:
		command = g.reader
	}
	caller, err := command(c.As)
	return (*room.Caller)(caller), err
}

func (s *server) runTool(ctx context.Context, g *guest, req toolRequest) (mcp.Result, error) {
	conn, err := g.agent(ctx)
	if err != nil {
		return mcp.Result{}, err
	}
	for _, tool := range s.offers[rules.Name(req.Set)].Tools {
		if tool.Name == req.Name {
			return tool.Run(ctx, &mcp.Connection{Seats: conn}, []byte(req.Arguments)), nil
		}
	}
	return mcp.Result{}, errVersions
}

func answer(w http.ResponseWriter, r reply, err error) {
	status := http.StatusOK
	if err != nil {
		var refused bool
		if r.Refusal, refused = errors.AsType[*room.Error](err); !refused || engine.Transient(err) {
			serve.Refuse(w, err) // 503, on which the client tries again
			return
		}
		r.Result, status = nil, serve.Status(err)
		if status == http.StatusServiceUnavailable {
			status = http.StatusGone
		}
	}
	doc, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // a type that cannot be encoded is a fault in the program
	}
	serve.Encoded(w, status, doc)
}
