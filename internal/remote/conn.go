package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/session"
	"dispatchroom/internal/text"
	"dispatchroom/mcp"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

const (
	// agentPatience is how long a call goes on trying through a restart.
	agentPatience = 30 * time.Second
	// briefPatience is for what no agent waits on: the start, the exit, and the banners of a refusal.
	briefPatience = time.Second
)

type patienceKey struct{}

func briefly(ctx context.Context) context.Context {
	return context.WithValue(ctx, patienceKey{}, briefPatience)
}

func patience(ctx context.Context) time.Duration {
	if d, ok := ctx.Value(patienceKey{}).(time.Duration); ok {
		return d
	}
	return agentPatience
}

// A Conn is one agent host's connection, as [room.Conn] is on the room's own machine.
// The room keeps its seats; this keeps its secrets and how far each seat has been shown.
type Conn struct {
	client *Client
	id     string
	tools  string

	joining sync.Mutex // one request at a time; guards the next three
	unlock  func() error
	grant   *seatGrant // the last
	// unanswered is a request that the room may have granted unseen.
	unanswered seatRequest

	mu      sync.Mutex
	token   string
	seated  string       // the handle that the connection last took
	known   bool         // the room may know the token
	launch  *room.Launch // a seat from the host's configuration that is not yet taken
	remarks []string
	cursors map[string]session.Cursor
	unsure  struct{ request, key string } // the last write that may have been posted unseen
}

// Connect starts a connection that offers one of [mcp.ToolSets]. It has no seat until [Conn.Launch] or [Conn.Join].
func (c *Client) Connect(tools string) *Conn {
	return &Conn{client: c, tools: tools, id: seats.NewID(), token: newConnectionToken(), cursors: map[string]session.Cursor{}}
}

// Launch returns to a seat by its standing key, or takes it by the client's token if
// that is the seat's. If that is refused, each later call tries again.
func (c *Conn) Launch(ctx context.Context, launch room.Launch) error {
	launch.Seat = rules.Name(launch.Seat)
	c.mu.Lock()
	c.launch = &launch
	c.mu.Unlock()
	c.takeToken(launch.Seat)
	return c.finishLaunch(briefly(ctx))
}

// takeToken makes the client's token that of a connection which has no seat yet
// and asks for the token's. Any other was meant for someone's commands, not for this agent.
func (c *Conn) takeToken(handle string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.known && handle != "" && handle != room.Owner && session.TokenHandle(c.client.token) == handle {
		c.token, c.known, c.seated = c.client.token, true, handle
	}
}

// handle returns the seat of a call that names none.
func (c *Conn) handle() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seated
}

func (c *Conn) byToken() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.token == c.client.token
}

func (c *Conn) pendingLaunch() *room.Launch {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.launch
}

func (c *Conn) finishLaunch(ctx context.Context) error {
	launch := c.pendingLaunch()
	if launch == nil {
		return nil
	}
	if !c.byToken() {
		if _, err := c.requestSeat(ctx, seatRequest{Handle: launch.Seat, Way: rules.WayLaunch}); err != nil {
			return err
		}
	}
	c.mu.Lock()
	c.launch = nil
	c.mu.Unlock()
	// Here the flags are the agent's wishes, which the room grants as far as its steward allows.
	wishes := room.JoinRequest{As: launch.Seat, Roles: launch.Roles, Autonomy: launch.Autonomy, Cadence: launch.Cadence}
	b := new(room.Briefing)
	_, err := c.ask(ctx, callJoin, ops.ReadsOwn, &wishes, b)
	switch {
	case room.CodeOf(err) == rules.Unavailable:
		c.mu.Lock()
		c.launch = launch
		c.mu.Unlock()
		return err
	case err != nil:
		c.remark(err.Error())
	default:
		c.remark(append(b.Remarks, text.YouAre(launch.Seat, b.Room))...)
		if b.Me != nil {
			c.remark(session.Ungranted(b.Me, launch.Chair, launch.Reviewer)...)
		}
	}
	return nil
}

func (c *Conn) remark(remarks ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remarks = append(c.remarks, remarks...)
}

// Remarks is [room.Conn.Remarks].
func (c *Conn) Remarks() (remarks []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	remarks, c.remarks = c.remarks, nil
	return remarks
}

// As is [room.Conn.As], but it is the room that checks the handle, at each call.
func (c *Conn) As(ctx context.Context, handle string) (mcp.Actor, error) {
	if err := c.finishLaunch(ctx); err != nil {
		return nil, err
	}
	return agent{Seat{c.client, c, rules.Name(handle)}}, nil
}

// Join is [room.Conn.Join], without the walk-in.
func (c *Conn) Join(ctx context.Context, req room.JoinRequest) (*room.Briefing, error) {
	bare := strings.TrimSpace(req.Code+req.Handle) == "" && len(req.Roles) == 0 && req.Autonomy+req.Cadence == ""
	b, err := c.join(ctx, req)
	if err != nil && bare && ctx.Err() == nil {
		return c.choices(err), nil
	}
	if err != nil {
		return nil, err
	}
	for _, w := range b.Held {
		Seat{c.client, c, b.Seat}.checkMerged(w)
	}
	b.Remarks = append(c.Remarks(), b.Remarks...)
	return b, nil
}

func (c *Conn) join(ctx context.Context, req room.JoinRequest) (*room.Briefing, error) {
	k := seatRequest{Code: strings.TrimSpace(req.Code), Handle: rules.Name(req.Handle), Resume: req.Resume}
	b := new(room.Briefing)
	if k.Code == "" || c.byToken() {
		if err := c.finishLaunch(ctx); err != nil {
			return nil, err
		}
		c.takeToken(k.Handle)
		r, err := c.ask(ctx, callJoin, ops.ReadsOwn, &req, b)
		if err == nil || !r.Barred && !errors.Is(err, errNoConnection) || k.Handle == "" || c.byToken() {
			return b, err
		}
	}
	// The request uses up a code or an approval, so what can be refused without it goes first.
	if err := req.Check(); err != nil {
		return nil, err
	}
	grant, err := c.requestSeat(ctx, k)
	if err != nil {
		return nil, err
	}
	req.As, req.Code, req.Handle, req.Resume = grant.Handle, "", "", false
	_, err = c.ask(ctx, callJoin, ops.ReadsOwn, &req, b)
	b.Way = grant.Way
	return b, err
}

// choices lists the seats that this worktree has keys for, where the room shows nothing.
func (c *Conn) choices(why error) *room.Briefing {
	b := &room.Briefing{ByCode: true}
	if why.Error() != errNoConnection.Error() {
		b.Remarks = []string{why.Error()}
	}
	open := map[string]bool{}
	for _, seat := range c.client.files.seats() {
		open[seat.handle] = open[seat.handle] || seat.running && seat.id != c.id
	}
	for _, filed := range seats.Filed(c.client.files.standing()) {
		if filed.Worktree == c.client.worktree() {
			b.Choices = append(b.Choices, room.Choice{Seat: &room.Seat{Handle: filed.Handle}, Open: open[filed.Handle]})
		}
	}
	return b
}

// deliver makes an agent's call. If the room wants a return first, as after an idle end, it makes that and the call again.
func (c *Conn) deliver(ctx context.Context, out *sending, info *clientInfo, effect ops.Effect) (reply, error) {
	out.patience = patience(ctx)
	var request []byte
	if effect == ops.Posts {
		request, _ = json.Marshal(out.body) // one that cannot be encoded is refused when it is sent
		info.Key = c.key(out.path + string(request))
	}
	for returns := 0; ; returns++ {
		c.mu.Lock()
		known := c.known
		out.credential, info.Cursors = c.token, maps.Clone(c.cursors)
		c.mu.Unlock()
		if !known {
			return reply{}, errNoConnection
		}
		r, err := c.client.send(ctx, out)

		c.mu.Lock()
		c.remarks = append(c.remarks, r.Remarks...)
		for handle, sent := range info.Cursors {
			if left, told := r.Cursors[handle]; told && c.cursors[handle] == sent {
				c.cursors[handle] = left
			}
		}
		if err != nil && r.Refusal == nil && out.unsure && effect == ops.Posts {
			c.unsure.request, c.unsure.key = out.path+string(request), info.Key
		}
		c.mu.Unlock()

		if r.Wants == nil || returns == maxReturns || out.patience == briefPatience {
			return r, err
		}
		if _, err := c.requestSeat(ctx, *r.Wants); err != nil {
			return reply{}, err // that refusal is final
		}
	}
}

// ask makes a call that is about the connection itself.
func (c *Conn) ask(ctx context.Context, name string, effect ops.Effect, request, result any) (reply, error) {
	return Seat{c.client, c, ""}.exchange(ctx, ops.Call{Name: name, Effect: effect, Request: request, Result: result})
}

// maxReturns bounds the returns that one call makes, one for each of the connection's idle seats.
const maxReturns = 8

// key names a write. An agent that repeats one which got no answer sends it under the same name.
func (c *Conn) key(request string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unsure.request != request {
		return seats.NewSecret()
	}
	c.unsure.request = ""
	return c.unsure.key
}

// Forward implements [mcp.Remote].
func (c *Conn) Forward(ctx context.Context, tool string, arguments json.RawMessage) mcp.Result {
	if err := c.finishLaunch(ctx); err != nil {
		return mcp.Refuse(err)
	}
	var result mcp.Result
	if _, err := c.ask(ctx, callTool, ops.Governs, &toolRequest{c.tools, tool, []byte(arguments)}, &result); err != nil {
		return mcp.Refuse(err)
	}
	return result
}

// Close ends the connection's sessions and confirms their last pages. If the
// server is away, the next connection from this machine tells it.
func (c *Conn) Close() error {
	c.joining.Lock()
	defer c.joining.Unlock()
	_, err := c.ask(briefly(context.Background()), callLeave, ops.ReadsOwn, &leaveRequest{}, nil)
	c.client.http.CloseIdleConnections()
	if c.unlock == nil {
		return nil
	}
	unlocked := c.unlock()
	if room.CodeOf(err) != rules.Unavailable {
		c.client.files.forget(c.id)
	}
	return unlocked
}

// An agent is a seat with a session, and so a cursor.
type agent struct{ Seat }

// Handle implements [mcp.Actor].
func (a agent) Handle() string { return cmp.Or(a.as, a.conn.handle()) }

// Pass is [room.Caller.Pass]. The room hears of it with the next call.
func (a agent) Pass(news *room.News, shown int) (rewind func()) {
	c := a.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	before := cmp.Or(c.cursors[news.Seat], session.Cursor{Position: news.Read})
	c.cursors[news.Seat] = before.Pass(news.From, news.Cursor(shown), news.Tells(shown))
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.cursors[news.Seat] = c.cursors[news.Seat].TakeBack(before)
	}
}

// Do implements [ops.Seat]. The banners of a refusal are not worth waiting out a restart for.
func (a agent) Do(ctx context.Context, op ops.Call) error {
	if _, notices := op.Result.(*room.Notices); notices {
		ctx = briefly(ctx)
	}
	return a.Seat.Do(ctx, op)
}
