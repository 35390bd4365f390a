package remote

import (
	"context"
	"net/http"
	"net/netip"

	"github.com/go-json-experiment/json"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/session"
	"dispatchroom/mcp"
	"dispatchroom/room/rules"
)

// What one address may ask of /join: enough for a fleet behind one gateway to
// come back together. The room allows far fewer wrong codes than this.
const (
	joinsPerSecond = 10
	joinBurst      = 200
)

type server struct {
	*serve.Server
	offers map[string]offer // by set of tools
}

type offer struct {
	mcp.Offer
	transport *mcp.HTTP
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
	s.Handle("POST "+joinPath, http.HandlerFunc(s.join))
	s.Handle("POST "+rpcPath, http.HandlerFunc(s.rpc))
	for name := range ops.Blanks {
		s.Handle("POST "+rpcPath+name, http.HandlerFunc(s.rpc)) // so that each has its own line in the metrics
	}
	for _, name := range []string{callJoin, callLeave, callTool, callHook} {
		s.Handle("POST "+rpcPath+name, http.HandlerFunc(s.rpc))
	}
	return nil
}

func (s *server) engine() *engine.Engine { return (*engine.Engine)(s.Room) }

var errNoBearer = rules.Refuse(rules.Unseated, "This needs a seat's token, sent as `Authorization: Bearer TOKEN`.").AskHuman("token NAME")

func (s *server) mcp(w http.ResponseWriter, r *http.Request) {
	set := rules.Name(r.URL.Query().Get("tools"))
	if err := rules.OneOf("set of tools", set, mcp.ToolSets...); err != nil {
		serve.Refuse(w, err)
		return
	}
	s.offers[set].transport.Serve(w, r, serve.Body(r), func(w http.ResponseWriter) mcp.Guest {
		g, err := admitHost(r.Context(), s.engine(), serve.Credential(r))
		if err != nil {
			serve.Refuse(w, err)
			return nil
		}
		if !s.Allow(w, g.Handle()) {
			return nil
		}
		return g
	})
}

// admitHost checks the bearer token of a host on /mcp.
func admitHost(ctx context.Context, e *engine.Engine, token string) (*guest, error) {
	if session.TokenHandle(token) == "" {
		return nil, errNoBearer
	}
	g, err := admit(ctx, e, token, clientInfo{}, (*guest).resumePages)
	if err != nil {
		return nil, err
	}
	return g, g.checkAgent()
}

func (s *server) join(w http.ResponseWriter, r *http.Request) {
	from := network(s.Client(r))
	if !s.Limit(w, "joining from "+from, joinsPerSecond, joinBurst) {
		return
	}
	var k seatRequest
	if json.Unmarshal(serve.Body(r), &k, json.RejectUnknownMembers(true)) != nil {
		answer(w, reply{}, errVersions)
		return
	}
	k.From = from
	grant, err := grantSeat(r.Context(), s.engine(), k)
	answer(w, reply{Result: grant}, err)
}

// network returns an address, or for IPv6 its /64, within which a machine picks addresses freely.
func network(address string) string {
	ip, err := netip.ParseAddr(address)
	if ip = ip.Unmap(); err != nil || ip.Is4() || ip.IsLoopback() {
		return address
	}
	return netip.PrefixFrom(ip.WithZone(""), 64).Masked().String()
}
