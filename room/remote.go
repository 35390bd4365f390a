package room

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

// What a remote connection keeps beside the record, so that any server of the room can take its next request.
const (
	asideRemote    = "remote"    // by the hash of its token, or by the handle of a bearer token: a link
	asidePage      = "page"      // by the session's handle and the reader's: a keptPage
	asideCancelled = "cancelled" // by handle: the calls that its host took back
	asideOnce      = "once"      // by handle and the request's id: what that request posted
)

// The credentials that a client makes for itself. The steward's bearer token is the third kind.
const (
	connectionPrefix = "drc_"
	standingPrefix   = "drk_"
)

// NewConnectionToken returns a client's secret name for one connection. It opens nothing until a [Knock] with it is welcomed.
func NewConnectionToken() string { return connectionPrefix + seats.NewSecret() }

// StandingCredential returns a standing key as a credential, which can read but not post.
func StandingCredential(handle, key string) string { return standingPrefix + handle + "_" + key }

// TokenHandle returns the seat that a bearer token names, or "". It does not check the token.
func TokenHandle(bearer string) string {
	handle, _ := splitCredential(bearer, tokenPrefix)
	return handle
}

func splitCredential(credential, prefix string) (handle, secret string) {
	rest, ours := strings.CutPrefix(credential, prefix)
	i := strings.LastIndexByte(rest, '_')
	if !ours || i < 0 || rules.CheckName("", rest[:i]) != nil {
		return "", ""
	}
	return rest[:i], rest[i+1:]
}

// A link is a remote connection between its requests. Its children are the live ones that share its sessions.
type link struct {
	Place    place     `json:"place"`
	Sessions []sitting `json:"sessions"`
	Bearer   string    `json:"bearer,omitzero"` // the hash of the bearer token that opened it
	Knock    string    `json:"knock,omitzero"`  // the last that was welcomed, and how
	Welcome  *Welcome  `json:"welcome,omitzero"`
}

type sitting struct {
	Handle  string `json:"handle"`
	Session string `json:"session"`
}

// A Visit is what a request from another machine says about itself.
type Visit struct {
	// Branch and Commit are what the caller has checked out.
	Branch string `json:"branch,omitzero"`
	Commit string `json:"commit,omitzero"`
	// Once names a write. Sent again within ten minutes, it gets the first receipt and posts nothing.
	Once string `json:"once,omitzero"`
	// Bookmarks say, by handle, how far the connection's seats have been shown.
	Bookmarks map[string]Bookmark `json:"bookmarks,omitempty"`
}

// Head implements [Git].
func (v *Visit) Head() (branch, commit string) { return v.Branch, v.Commit }

// Lacks implements [Git]. Only the caller can tell, with [Work.CheckMerged].
func (*Visit) Lacks([]string) map[string]bool { return nil }

// A Guest is the maker of one request from another machine. It is not for concurrent use.
type Guest struct {
	visit  Visit
	conn   *Conn    // its id is the name of its link
	seat   *Seat    // the credential's, or the connection's first
	open   []string // the connection's seats whose sessions hold
	bearer string   // the hash of a bearer token
	looks  bool     // it showed a standing key, which lets it read only
	barred error    // why the connection can do nothing until it knocks again

	knock *Knock // the one being answered
	wants *Knock
	seen  glance

	began   Time
	pages   []string             // the names of its kept pages
	sending bool                 // one of them may be on its way
	resumed map[*Caller]Bookmark // where the kept pages put each seat
}

func (r *Room) guest(visit Visit) *Guest {
	g := &Guest{visit: visit, resumed: map[*Caller]Bookmark{}}
	g.conn = &Conn{room: r, guest: g}
	return g
}

// ErrNoConnection refuses a connection token that the room does not know.
var ErrNoConnection = rules.Refuse(rules.Unseated, "You have no seat in this room.").
	Then("Call join with the code that your human gave you, or with your handle to return.").OrRun("token NAME")

// Admit checks a credential, and restores its connection as the last request left it on any server.
func (r *Room) Admit(ctx context.Context, credential string, visit Visit) (*Guest, error) {
	return r.admit(ctx, credential, visit, func(g *Guest, t *tx) {
		for _, caller := range g.conn.callers {
			if mark, ok := visit.Bookmarks[caller.handle]; ok {
				caller.openAt(t, mark)
			}
		}
	})
}

// AdmitHost is [Room.Admit] for a host that keeps no bookmarks. Call [Guest.ResumePages] before a tool runs.
func (r *Room) AdmitHost(ctx context.Context, bearer string) (*Guest, error) {
	return r.admit(ctx, bearer, Visit{}, (*Guest).resumePages)
}

func (r *Room) admit(ctx context.Context, credential string, visit Visit, resume func(*Guest, *tx)) (*Guest, error) {
	var g *Guest
	err := r.peek(ctx, func(t *tx) error {
		g = r.guest(visit)
		switch {
		case strings.HasPrefix(credential, connectionPrefix):
			if g.restoreConnection(t, credential) == nil {
				return ErrNoConnection
			}
		case strings.HasPrefix(credential, standingPrefix):
			return g.admitKey(t, credential)
		default:
			if err := g.restoreBearer(t, credential); err != nil {
				return err
			}
		}
		resume(g, t)
		return nil
	})
	if errors.Is(err, ErrNoRoom) {
		err = ErrBadToken
	}
	return result(g, err)
}

func (g *Guest) admitKey(t *tx, credential string) error {
	handle, key := splitCredential(credential, standingPrefix)
	if !t.holdsStandingKey(&arrival{handle: handle, standing: &Knock{Standing: []string{key}}}) {
		return rules.Refuse(rules.Unseated, "The standing key on this machine is no longer valid.").AskHuman("invite %s", cmp.Or(handle, "NAME"))
	}
	g.seat, g.looks = t.Seat(handle), true
	return rules.CheckAlive(g.seat, handle, t.now)
}

// restoreBearer restores a bearer token's session, unless that must be opened anew.
func (g *Guest) restoreBearer(t *tx, bearer string) (err error) {
	if g.seat, err = t.tokenSeat(bearer); err != nil || g.seat.Person() {
		return err
	}
	g.bearer, g.conn.id = seats.Hash(bearer), "token "+g.seat.Handle
	g.conn.place = place{Machine: remoteMachine + "token"}
	if s, seen := g.bearerSession(t); seen != 0 {
		g.restoreSession(t, s, seen)
	}
	return nil
}

// bearerSession returns the last session of the seat's bearer tokens and, if this one may go on with it, when it was last seen.
func (g *Guest) bearerSession(t *tx) (s sitting, seen Time) {
	l := aside[link](t, asideRemote, g.conn.id)
	if l == nil {
		return s, 0
	}
	if s = l.Sessions[0]; l.Bearer == g.bearer && slices.Contains(t.Seat(s.Handle).Sessions, s.Session) {
		seen = t.lastSeen(s.Session)
	}
	return s, seen
}

// lastSeen returns when a session last called, or zero if it has gone idle.
func (t *tx) lastSeen(session string) Time {
	last := aside[sighting](t, asideSession, session)
	if last == nil || t.now.Sub(last.Seen) > time.Duration(t.settings().Idle) {
		return 0
	}
	return last.Seen
}

// restoreConnection restores the seats that a client has knocked for, also those whose sessions are over, so that each is told why.
func (g *Guest) restoreConnection(t *tx, token string) *link {
	g.conn.id = seats.Hash(token)
	l := aside[link](t, asideRemote, g.conn.id)
	if l == nil {
		return nil
	}
	g.conn.place = l.Place
	var over error
	for _, s := range l.Sessions {
		seen := t.lastSeen(s.Session)
		seat, err := g.restoreSession(t, s, seen).me(t)
		switch {
		case errors.Is(err, errIdle):
			g.barred, g.wants = err, &Knock{Handle: s.Handle, Way: rules.WayIdle}
		case err != nil:
			over = cmp.Or(over, err)
		default:
			g.seat, g.open = cmp.Or(g.seat, seat), append(g.open, s.Handle)
		}
	}
	if g.seat == nil {
		g.seat, g.barred = t.Seat(l.Sessions[0].Handle), cmp.Or(g.barred, over)
	}
	return l
}

func (g *Guest) restoreSession(t *tx, s sitting, seen Time) *Caller {
	caller := g.conn.adopt(s.Handle, s.Session, nil, seen)
	for _, handle := range t.Seat(s.Handle).Children {
		if slices.Contains(t.Seat(handle).Sessions, s.Session) {
			g.conn.adopt(handle, s.Session, caller, seen)
		}
	}
	return caller
}

// Handle returns the seat whose credential the request carries.
func (g *Guest) Handle() string { return g.seat.Handle }

// Wants returns the knock that the client must make before it repeats a refused request, or nil.
func (g *Guest) Wants() *Knock { return g.wants }

// Barred returns why a connection can do nothing but leave or knock, or nil.
func (g *Guest) Barred() error { return g.barred }

// CheckAgent refuses a credential that cannot have an agent's session.
func (g *Guest) CheckAgent() error {
	switch {
	case g.seat.Person():
		return rules.Refuse(rules.Forbidden, "This token is a person's, and an agent never acts as one.").AskHuman("token AGENT-NAME")
	case g.looks:
		return rules.Refuse(rules.Forbidden, "A standing key opens a session only by a return.").Then("Call join(handle=%q).", g.seat.Handle)
	}
	return g.barred
}

// Conn returns the agent's connection. A bearer token opens its session by itself.
func (g *Guest) Conn(ctx context.Context) (*Conn, error) {
	err := g.CheckAgent()
	if err == nil && len(g.conn.held()) == 0 {
		_, err = g.conn.attach(ctx, &arrival{way: rules.WayToken, handle: g.seat.Handle})
	}
	return result(g.conn, err)
}

// Reader returns a caller without a session, for a command that only looks. The handle "" is the credential's seat.
func (g *Guest) Reader(handle string) (*Caller, error) {
	handle = cmp.Or(rules.Name(handle), g.seat.Handle)
	held := g.conn.holding(handle)
	switch {
	case g.barred != nil:
		return nil, g.barred
	case handle != g.seat.Handle && (held == nil || !slices.Contains(g.open, held.attachment().handle)):
		return nil, rules.Refuse(rules.Forbidden, "The credential at hand is that of %s, and does not act as %.70q.", g.seat.Handle, handle).
			Then("Put that seat's token in DISPATCH_TOKEN; `dispatch token NAME` makes one.")
	}
	return &Caller{room: g.conn.room, handle: handle, via: record.ViaCLI, git: &g.visit, guest: g}, nil
}

// Signer is [Guest.Reader] for a command that posts. Only a person may leave out the handle.
func (g *Guest) Signer(handle string) (*Caller, error) {
	const next = "Put the seat's token in DISPATCH_TOKEN; `dispatch token NAME` makes one."
	caller, err := g.Reader(handle)
	switch {
	case err != nil:
		return nil, err
	case g.looks:
		return nil, rules.Refuse(rules.Forbidden, "The seat %s has no session on this machine, and its standing key only reads.", g.seat.Handle).Then(next)
	case handle == "" && !g.seat.Person():
		return nil, rules.Refuse(rules.Forbidden, "The credential at hand is that of the agent %s.", g.seat.Handle).
			Then("To sign as it add --as %s; to sign as yourself put your own token in DISPATCH_TOKEN.", g.seat.Handle)
	}
	return caller, nil
}

// Leave ends the connection. Unless its process died, that confirms its bookmarks.
func (g *Guest) Leave(ctx context.Context, died bool) error {
	return g.conn.room.write(ctx, false, func(t *tx) error {
		way := rules.WayDied
		for _, caller := range g.conn.held() {
			if _, err := caller.me(t); err == nil && !died {
				caller.chores(t, caller.shown()).do(t)
				way = rules.WayExit
			}
		}
		for _, caller := range g.conn.held() {
			if caller.parent == nil {
				if err := t.leave(caller.handle, caller.sessionID(), way); err != nil {
					return err
				}
				t.raw.DropAside(asideRemote, g.conn.id)
			}
		}
		return nil
	})
}

// A link outlasts its idle session by this much, so that a client which comes late learns what became of its seat.
const linkGrace = 30 * 24 * time.Hour

func (g *Guest) keepLink(t *tx, l *link) {
	if l != nil {
		t.putAside(asideRemote, g.conn.id, l, t.now.Add(time.Duration(t.settings().Idle)+linkGrace))
	}
}

// Passing reports whether the same request may succeed a moment later.
func Passing(err error) bool { return CodeOf(err) == rules.Unavailable && !errors.Is(err, errFrozen) }

// A firstAnswer is what a retry needs of the receipt that its request first got.
type firstAnswer struct {
	Seq      int64   `json:"seq"`
	Repeat   bool    `json:"repeat,omitzero"`
	Freed    []int64 `json:"freed,omitempty"`
	Released []int64 `json:"released,omitempty"`
}

func (c *Caller) onceName() string {
	if c.guest == nil || c.guest.visit.Once == "" {
		return ""
	}
	return c.handle + " " + seats.Hash(c.guest.visit.Once)[:32]
}

// answered fills in the receipt of a request that has posted before, whatever has happened since, and reports whether it had.
func (c *Caller) answered(t *tx, r *Receipt) bool {
	name := c.onceName()
	if name == "" {
		return false
	}
	first := value(aside[firstAnswer](t, asideOnce, name))
	e := t.entry(first.Seq)
	if e == nil {
		return false
	}
	t.describe(r, e, nil)
	r.Repeat, r.Freed, r.Released = first.Repeat, first.Freed, first.Released
	return true
}

// remember keeps a receipt for [Caller.answered], in the transaction of its post.
func (c *Caller) remember(t *tx, r *Receipt) {
	name := c.onceName()
	if name == "" || r.Post == nil {
		return
	}
	expires := t.now.Add(retryWindow)
	t.putAside(asideOnce, name, firstAnswer{r.Post.Seq, r.Repeat, r.Freed, r.Released}, expires)
	if clock := t.raw.Head.Clock; clock.Due > int64(expires) {
		clock.Due = int64(expires) // a sweep drops what has expired
		t.raw.SetClock(clock)
	}
}
