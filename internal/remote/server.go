package remote

import (
	"context"
	"errors"
	"net/http"
	"net/netip"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/serve"
	"dispatchroom/mcp"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// What one address may ask of the door: enough for a fleet behind one gateway to
// come back together. The room allows far fewer wrong codes than this.
const (
	knocksPerSecond = 10
	knockBurst      = 200
)

type server struct {
	*serve.Server
	offers map[string]offer // by set of tools
}

type offer struct {
	mcp.Offer
	transport *mcp.HTTP
}

type handler interface {
	mount(*server)
}

// Mount puts /mcp, /join and /rpc on a server.
func Mount(_ context.Context, on *serve.Server) error {
	s := &server{Server: on, offers: map[string]offer{}}
	for _, set := range mcp.ToolSets {
		tools, err := mcp.OfferOf(set, true)
		if err != nil {
			return err
		}
		s.offers[set] = offer{tools, mcp.NewHTTP(on.Version, tools, on.Log)}
		s.OnClose(s.offers[set].transport.Close)
	}
	s.offers[""] = s.offers[mcp.ToolSets[0]]
	s.Handle("/mcp", http.HandlerFunc(s.mcp))
	s.Handle("POST "+joinPath, http.HandlerFunc(s.knock))
	s.Handle("POST "+rpcPath, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.admit(w, r, room.Visit{}) != nil {
			answer(w, nothing{}, outcome{}, errVersions)
		}
	}))
	for _, o := range []handler{
		opNeed, opClaim, opStatus, opDone, opRelease, opPause, opPost, opRule,
		opRead, opLedger, opThread, opNotices, opInbox, opLog, opWire, opRoster, opSearch, opHere, opWaiting,
		opJoin, opLeave, opTool,
		opInvite, opApprove, opRevoke, opExtend, opGrant,
	} {
		o.mount(s)
	}
	return nil
}

var errNoBearer = rules.Refuse(rules.Unseated, "This needs a seat's token, sent as `Authorization: Bearer TOKEN`.").AskHuman("token NAME")

func (s *server) mcp(w http.ResponseWriter, r *http.Request) {
	token := serve.Credential(r)
	var guest *room.Guest
	err := error(errNoBearer)
	if room.TokenHandle(token) != "" {
		guest, err = s.Room.AdmitHost(r.Context(), token)
	}
	if err == nil {
		err = guest.CheckAgent()
	}
	set := rules.Name(r.URL.Query().Get("tools"))
	if err == nil {
		err = rules.OneOf("set of tools", set, mcp.ToolSets...)
	}
	if err != nil {
		serve.Refuse(w, err)
	} else if s.Allow(w, guest.Handle()) {
		s.offers[set].transport.Serve(w, r, guest, serve.Body(r))
	}
}

func (s *server) knock(w http.ResponseWriter, r *http.Request) {
	from := network(s.Client(r))
	if !s.Limit(w, "joining from "+from, knocksPerSecond, knockBurst) {
		return
	}
	var k room.Knock
	if json.Unmarshal(serve.Body(r), &k, json.RejectUnknownMembers(true)) != nil {
		answer(w, nothing{}, outcome{}, errVersions)
		return
	}
	k.From = from
	welcome, err := s.Room.Knock(r.Context(), k)
	answer(w, welcome, outcome{}, err)
}

// network returns an address, or for IPv6 its /64, within which a machine picks addresses freely.
func network(address string) string {
	ip, err := netip.ParseAddr(address)
	if ip = ip.Unmap(); err != nil || ip.Is4() || ip.IsLoopback() {
		return address
	}
	return netip.PrefixFrom(ip.WithZone(""), 64).Masked().String()
}

// admit returns the request's guest, or nil once it has answered.
func (s *server) admit(w http.ResponseWriter, r *http.Request, visit room.Visit) *room.Guest {
	guest, err := s.Room.Admit(r.Context(), serve.Credential(r), visit)
	if err != nil {
		answer(w, nothing{}, outcome{Barred: true}, err)
		return nil
	}
	if !s.Allow(w, guest.Handle()) {
		return nil
	}
	return guest
}

func (o op[Request, Result]) mount(s *server) {
	s.Handle("POST "+rpcPath+o.name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var c call[Request]
		malformed := json.Unmarshal(serve.Body(r), &c, json.RejectUnknownMembers(true)) != nil || c.Request == nil
		guest := s.admit(w, r, c.Visit)
		if guest == nil {
			return
		}
		if malformed {
			answer(w, nothing{}, outcome{}, errVersions)
			return
		}
		t := &target{room: s.Room, offers: s.offers, guest: guest, credential: serve.Credential(r), as: c.As, agent: c.Agent}
		result, err := o.run(r.Context(), t, *c.Request)
		guest.Finish(r.Context())
		out := outcome{Barred: t.barred || t.guest.Barred() != nil, Wants: t.guest.Wants()}
		if t.conn != nil {
			out.Remarks = t.conn.Remarks()
		}
		answer(w, result, out, err)
	}))
}

func answer[Result any](w http.ResponseWriter, result Result, out outcome, err error) {
	r, status := reply[Result]{result, out}, http.StatusOK
	if err != nil {
		var refused bool
		if r.Refusal, refused = errors.AsType[*room.Error](err); !refused || room.Passing(err) {
			serve.Refuse(w, err) // 503, on which the client tries again
			return
		}
		r.Result = *new(Result)
		if status = serve.Status(err); status == http.StatusServiceUnavailable {
			status = http.StatusGone
		}
	}
	doc, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // a type that cannot be encoded is a fault in the program
	}
	serve.Encoded(w, status, doc)
}

// A target is whom one typed call acts as, and on what.
type target struct {
	room       *room.Room
	offers     map[string]offer
	guest      *room.Guest
	credential string
	as         string
	agent      bool
	barred     bool
	conn       *room.Conn
}

func (t *target) connect(ctx context.Context) (_ *room.Conn, err error) {
	t.conn, err = t.guest.Conn(ctx)
	return t.conn, err
}

func (t *target) caller(ctx context.Context, command func(handle string) (*room.Caller, error)) (*room.Caller, error) {
	if !t.agent {
		return command(t.as)
	}
	conn, err := t.connect(ctx)
	if err != nil {
		return nil, err
	}
	return conn.As(ctx, t.as)
}

func (t *target) readmit(ctx context.Context) error {
	guest, err := t.room.Admit(ctx, t.credential, room.Visit{})
	if err == nil {
		err = guest.Barred()
	}
	t.barred = err != nil
	return err
}
