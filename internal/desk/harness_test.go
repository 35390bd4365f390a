package desk

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dispatchroom/internal/desk/signin"
	"dispatchroom/internal/serve"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A stage is a real room that is served on loopback, on a clock that the test can put forward.
type stage struct {
	*room.Room
	t     testing.TB
	url   string
	opts  room.Options
	ahead atomic.Int64
	owner *room.Caller
}

func newStage(t testing.TB) *stage {
	t.Helper()
	return stageAt(t, t.TempDir(), "storefront")
}

// stageAt returns one whose server runs in a folder, on the room with a name or an address.
func stageAt(t testing.TB, dir, name string) *stage {
	t.Helper()
	s := &stage{t: t}
	s.opts = room.Options{Home: t.TempDir(), Dir: dir, Room: name, Now: func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }}
	s.Room = must(room.Open(s.opts))(t)
	s.owner = s.As(room.Owner, record.ViaCLI)
	t.Cleanup(func() { check(t, s.Close()) })
	s.url = s.serve(s.Room)
	return s
}

// serve serves a room's desk until the test ends, and returns its address.
func (s *stage) serve(r *room.Room) string {
	return s.serveWith(r, serve.Config{Listen: "127.0.0.1:0"}).URL()
}

func (s *stage) serveWith(r *room.Room, config serve.Config) *serve.Server {
	s.t.Helper()
	server := must(serve.Listen(s.t.Context(), r, config))(s.t)
	check(s.t, Mount(s.t.Context(), server))
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx) }()
	s.t.Cleanup(func() {
		stop()
		check(s.t, <-stopped)
	})
	return server
}

func (s *stage) pass(d time.Duration) { s.ahead.Add(int64(d)) }

func (s *stage) connect() *room.Conn {
	conn := s.Connect()
	s.t.Cleanup(func() { _ = conn.Close() }) // some tests damage the room
	return conn
}

// agent launches a seat that posts without review.
func (s *stage) agent(handle string, roles ...string) *room.Caller {
	s.t.Helper()
	return s.launch(room.Launch{Seat: handle, Roles: roles, Autonomy: rules.AutonomyRun})
}

func (s *stage) launch(l room.Launch) *room.Caller {
	s.t.Helper()
	conn := s.connect()
	check(s.t, conn.Launch(s.t.Context(), l))
	return must(conn.As(s.t.Context(), ""))(s.t)
}

// returning seats a checked-in agent, ends its session, and has it ask to return.
func (s *stage) returning(handle string) (request string) {
	s.t.Helper()
	ctx, conn := s.t.Context(), s.connect()
	inv := must(s.owner.Invite(ctx, room.InviteRequest{Handle: handle, Custody: rules.CustodyCheckedIn, For: room.Span(7 * day)}))(s.t)
	must(conn.Join(ctx, room.JoinRequest{Code: inv.Code}))(s.t)
	check(s.t, conn.Close())
	if _, err := s.connect().Join(ctx, room.JoinRequest{Handle: handle}); room.CodeOf(err) != rules.Pending {
		s.t.Fatalf("the return of %s: %v", handle, err)
	}
	returns := must(s.Waiting(ctx, room.Owner))(s.t).Returns
	return returns[slices.IndexFunc(returns, func(r room.Return) bool { return r.Handle == handle })].ID
}

func (s *stage) need(title string, after ...room.Ref) room.Ref {
	s.t.Helper()
	return s.post(room.NeedRequest{Title: &title, After: &after})
}

func (s *stage) post(req room.NeedRequest) room.Ref {
	s.t.Helper()
	return room.N(must(s.owner.Need(s.t.Context(), req))(s.t).Need.N)
}

func (s *stage) rule(ruling string, need room.Ref) {
	s.t.Helper()
	must(s.owner.Rule(s.t.Context(), room.RuleRequest{Ruling: ruling, Need: need}))(s.t)
}

// inReview has an agent hand in a new need.
func (s *stage) inReview(agent *room.Caller, title, shipped string) room.Ref {
	s.t.Helper()
	need := s.post(room.NeedRequest{Title: &title, Review: new(true)})
	s.claim(agent, need)
	s.done(agent, shipped, "main")
	return need
}

func (s *stage) claim(c *room.Caller, need room.Ref) {
	s.t.Helper()
	must(c.Claim(s.t.Context(), room.ClaimRequest{Need: need}))(s.t)
}

func (s *stage) status(c *room.Caller, note, doing string) {
	s.t.Helper()
	must(c.Status(s.t.Context(), room.StatusRequest{Doing: doing, Note: note}))(s.t)
}

func (s *stage) done(c *room.Caller, shipped, where string) *room.Receipt {
	s.t.Helper()
	return must(c.Done(s.t.Context(), room.DoneRequest{Shipped: shipped, Where: where}))(s.t)
}

func (s *stage) get(need room.Ref) *room.Work {
	s.t.Helper()
	return must(s.Thread(s.t.Context(), room.ThreadRequest{Need: need}))(s.t).Work
}

func (s *stage) seat(handle string) *room.Profile {
	s.t.Helper()
	return must(s.Profile(s.t.Context(), handle))(s.t)
}

// version returns what a seat's consent form says of the grant that it shows.
func (s *stage) version(handle string) string {
	s.t.Helper()
	return string(room.N(s.seat(handle).Version))
}

func (s *stage) last() *room.Post {
	s.t.Helper()
	return must(s.Log(s.t.Context(), room.LogRequest{After: -1}))(s.t)[0]
}

func (s *stage) link(person string) string {
	s.t.Helper()
	return LinkURL(s.url, must(signin.NewLink(s.t.Context(), s.owner, signin.Request{Person: person}))(s.t))
}

// A client is a browser without a script.
type client struct {
	*http.Client
	t    testing.TB
	url  string
	csrf string
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (s *stage) stranger() *client {
	c := &client{Client: &http.Client{Jar: must(cookiejar.New(nil))(s.t), Transport: &http.Transport{}}, t: s.t, url: s.url}
	s.t.Cleanup(c.CloseIdleConnections)
	return c
}

func (s *stage) signIn(person string) *client {
	s.t.Helper()
	c := s.stranger()
	page := c.use(s.link(person)).is(s.t, http.StatusOK)
	c.csrf = regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(page.body)[1]
	return c
}

// use presses the button that a sign-in link leads to.
func (c *client) use(link string) answer {
	c.t.Helper()
	return c.do(http.MethodPost, "/signin", must(url.Parse(link))(c.t).RawQuery)
}

// do makes a request, with headers given as name and value.
func (c *client) do(method, path, form string, headers ...string) answer {
	c.t.Helper()
	req := must(http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(form)))(c.t)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := c.Do(req)
	check(c.t, err)
	defer func() { check(c.t, resp.Body.Close()) }()
	return answer{resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body))(c.t))}
}

func (c *client) get(path string) answer {
	c.t.Helper()
	return c.do(http.MethodGet, path, "")
}

// submit posts a form, with its fields given as name and value.
func (c *client) submit(path string, fields ...string) answer {
	c.t.Helper()
	form := url.Values{"csrf": {c.csrf}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return c.do(http.MethodPost, path, form.Encode())
}

func (a answer) is(t testing.TB, status int, words ...string) answer {
	t.Helper()
	_, shown, found := strings.Cut(a.body, "<main")
	if !found {
		shown = a.body
	}
	if a.status != status {
		t.Fatalf("the status is %d, want %d: %.1500s", a.status, status, shown)
	}
	for _, word := range words {
		if !strings.Contains(a.body, word) {
			t.Fatalf("the page lacks %q: %.4000s", word, shown)
		}
	}
	return a
}

func (a answer) lacks(t testing.TB, words ...string) answer {
	t.Helper()
	for _, word := range words {
		if at := strings.Index(a.body, word); at >= 0 {
			t.Fatalf("the page has %q: %.300s", word, a.body[max(0, at-100):])
		}
	}
	return a
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must(f())(t) returns f's value, and stops the test on its error.
func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
