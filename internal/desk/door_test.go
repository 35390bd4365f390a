package desk

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"dispatchroom/internal/desk/views"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// forms lists every address that takes a form, with fields that the room would accept from the owner.
var forms = map[string]string{
	"/needs": "title=x", "/post": "text=x", "/answer": "re=1&text=x", "/pause": "all=1&text=x", "/rule": "ruling=complete&need=8", "/invite": "handle=x", "/people": "handle=y",
	"/seats/api/approve": "request=x", "/seats/api/consent": "version=1&ends=1h", "/seats/api/extend": "", "/seats/api/code": "", "/seats/owner/link": "",
	"/seats/api/revoke": "", "/seats/api/withdraw": "", "/signout": "",
	"/needs/change": "need=8&do=priority&value=1", "/n/8/edit": "title=x", "/n/8/work": "do=claim", "/n/8/redact": "", "/plan": "plan=x", "/seats/extend": "ends=1h", "/seats/api/token": "",
}

func routeOf(action string) string {
	return regexp.MustCompile(`^/n/\d+/`).ReplaceAllString(regexp.MustCompile(`^/seats/[\w-]+/`).ReplaceAllString(action, "/seats/api/"), "/n/8/")
}

func TestWithoutACredentialOnlyTheDoorAnswers(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	paths := []string{"/events", "/assets/desk.js", "/nowhere", "/n/99999", "/seats/nobody", "/signin"}
	for _, path := range s.busy() {
		paths = append(paths, path)
	}
	before, stranger := s.last().Seq, s.stranger()
	door := stranger.get("/").is(t, http.StatusUnauthorized, "dispatch desk").lacks(t, "storefront", "owner<")
	cookie := s.signIn(room.Owner).Jar.Cookies(must(url.Parse(s.url))(t))[0].Name
	token := must(s.owner.Token(t.Context(), room.TokenRequest{Handle: "api"}))(t).Token
	_, unusedLink, _ := strings.Cut(s.link(room.Owner), "=")
	for _, header := range [][]string{nil, {"Cookie", cookie + "="}, {"Cookie", cookie + "=" + unusedLink}, {"Cookie", cookie + "=" + token}, {"Authorization", "Bearer " + token}} {
		for _, path := range paths {
			equal(t, "the answer to "+path, stranger.do(http.MethodGet, path, "", header...).is(t, http.StatusUnauthorized).body, door.body)
		}
		for path, form := range forms {
			equal(t, "the answer to "+path, stranger.do(http.MethodPost, path, form, header...).is(t, http.StatusUnauthorized).body, door.body)
		}
	}
	equal(t, "the newest post", s.last().Seq, before)
}

func TestALinkSurvivesPrefetchingAndWorksOnce(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	link := s.link(room.Owner)
	path, chat, person := strings.TrimPrefix(link, s.url), s.stranger(), s.stranger()
	chat.do(http.MethodHead, path, "").is(t, http.StatusOK)
	chat.do(http.MethodGet, path, "", "Sec-Purpose", "prefetch").is(t, http.StatusOK, "Sign in as owner").lacks(t, "storefront")
	chat.get("/").is(t, http.StatusUnauthorized)

	person.use(link).is(t, http.StatusOK, "Waiting on you")
	person.get(path).is(t, http.StatusOK, "Waiting on you")
	used := chat.use(link).is(t, http.StatusUnauthorized, "no longer works")
	equal(t, "the answer to a guess", chat.use("/signin?link=guess").body, used.body)
	equal(t, "a look at the used link", chat.get(path).is(t, http.StatusUnauthorized).body, used.body)

	replica := must(room.Open(s.opts))(t)
	t.Cleanup(func() { check(t, replica.Close()) })
	person.url = s.serve(replica)
	person.get("/").is(t, http.StatusOK, "Waiting on you")
}

func TestTheCookieAndThePolicyAreStrict(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	c := s.stranger()
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookie := must(http.ParseSetCookie(c.use(s.link(room.Owner)).is(t, http.StatusSeeOther).header.Get("Set-Cookie")))(t)
	equal(t, "whether the cookie is guarded", cookie.HttpOnly && cookie.SameSite == http.SameSiteLaxMode, true)
	for _, path := range s.busy() {
		page := c.get(path).is(t, http.StatusOK).lacks(t, cookie.Value, " style=", "<style", "<script>")
		equal(t, "the policy", page.header.Get("Content-Security-Policy"),
			"default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'")
		equal(t, "caching", page.header.Get("Cache-Control"), "no-store")
		for _, action := range regexp.MustCompile(`method="post" action="([^"]*)"`).FindAllStringSubmatch(page.body, -1) {
			_, known := forms[routeOf(action[1])]
			equal(t, "whether the tests know the form "+action[1], known, true)
		}
	}
}

func TestTheCookieIsSecureBehindTLS(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	req := httptest.NewRequest(http.MethodPost, "/signin", strings.NewReader(must(url.Parse(s.link(room.Owner)))(t).RawQuery))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Origin", "https://room.example.com")
	got := httptest.NewRecorder()
	(&desk{Server: &serve.Server{Room: s.Room}, cookie: "desk"}).signIn(got, req)
	equal(t, "whether the cookie is secure", must(http.ParseSetCookie(got.Header().Get("Set-Cookie")))(t).Secure, true)
}

func TestForeignRequestsAreRefused(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.busy()
	c, other, before := s.signIn(room.Owner), s.signIn(room.Owner), s.last().Seq
	for path, form := range forms {
		c.do(http.MethodPost, path, form).is(t, http.StatusForbidden, "not from your present sign-in")
		c.do(http.MethodPost, path, form+"&csrf="+other.csrf).is(t, http.StatusForbidden)
		c.do(http.MethodPost, path+"?csrf="+c.csrf, form).is(t, http.StatusForbidden)
		c.get(path + "?csrf=" + c.csrf + "&" + form)
		for _, header := range [][]string{{"Origin", "https://elsewhere.example"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}, {"Host", "elsewhere.example"}} {
			c.do(http.MethodPost, path, form+"&csrf="+c.csrf, header...).is(t, http.StatusForbidden)
		}
	}
	equal(t, "the newest post", s.last().Seq, before)
	c.get("/").is(t, http.StatusOK)

	// Nor can another site sign a browser in as someone of its choosing.
	link := s.link(room.Owner)
	s.stranger().do(http.MethodPost, "/signin", must(url.Parse(link))(t).RawQuery, "Origin", "https://elsewhere.example").is(t, http.StatusForbidden)
	s.stranger().use(link).is(t, http.StatusOK)
}

func TestAStewardGovernsOnlyTheirOwnSeats(t *testing.T) {
	t.Parallel()
	s, ctx := newStage(t), t.Context()
	request, need := s.returning("theirs"), s.need("Ship it")
	s.signIn(room.Owner).submit("/people", "handle", "ops").is(t, http.StatusOK, s.url+"/signin?link=")
	inv := must(s.As("ops", record.ViaCLI).Invite(ctx, room.InviteRequest{Handle: "mine"}))(t)
	must(s.connect().Join(ctx, room.JoinRequest{Code: inv.Code}))(t)
	must(s.owner.Invite(ctx, room.InviteRequest{Handle: "invited"}))(t)
	ops, before := s.signIn("ops"), s.last().Seq

	ops.get("/seats").is(t, http.StatusOK).lacks(t, "invited")
	ops.get("/seats/mine/consent").is(t, http.StatusOK, `name="roles"`).lacks(t, `name="steward"`, `name="chair"`)
	ops.get("/").is(t, http.StatusOK, "Nothing waits on you", "Pause mine").lacks(t, "Pause theirs", `id="pause-room"`, request)
	ops.get("/seats/theirs").is(t, http.StatusOK).lacks(t, "Revoke", "/consent", "pairing code")
	ops.get("/n/"+string(need)).is(t, http.StatusOK).lacks(t, `action="/rule"`)
	ops.get("/seats/theirs/consent").is(t, http.StatusForbidden, "does not answer for theirs")
	for _, form := range [][]string{
		{"/seats/theirs/approve", "request", request}, {"/seats/theirs/approve", "request", request, "deny", "1"},
		{"/seats/theirs/consent", "version", s.version("theirs"), "custody", "unattended"}, {"/seats/theirs/extend"}, {"/seats/theirs/code"}, {"/seats/theirs/revoke"},
		{"/seats/owner/link"}, {"/seats/owner/revoke"}, {"/pause", "seat", "theirs", "text", "stop"}, {"/pause", "all", "1", "text", "stop"},
		{"/rule", "ruling", "complete", "need", string(need)}, {"/people", "handle", "friend"},
		{"/seats/mine/consent", "version", s.version("mine"), "chair", "1"}, {"/seats/mine/consent", "version", s.version("mine"), "steward", "owner"},
		{"/seats/theirs/token"}, {"/n/" + string(need) + "/edit", "title", "Mine"}, {"/n/" + string(need) + "/redact"}, {"/needs/change", "need", string(need), "do", "complete"},
		{"/seats/invited/withdraw"}, {"/answer", "re", string(need), "dismiss", "1"},
		{"/invite", "handle", "boss", "chair", "1"}, {"/invite", "handle", "spy", "steward", "owner"},
	} {
		ops.submit(form[0], form[1:]...).is(t, http.StatusForbidden)
	}
	equal(t, "the newest post", s.last().Seq, before)
	equal(t, "the requests that still wait", len(must(s.Waiting(ctx, room.Owner))(t).Returns), 1)

	ops.submit("/pause", "seat", "mine", "text", "stop").is(t, http.StatusOK)
	equal(t, "who signed, and how", s.last().Seat+" "+string(s.last().Via), "ops web")
	ops.submit("/seats/mine/revoke").is(t, http.StatusOK)
	equal(t, "the end of their own seat", s.seat("mine").Ended, rules.EndedByRevocation)
}

func TestAStreamEndsWithItsVisit(t *testing.T) {
	testbin.Slow(t)
	t.Parallel()
	s := newStage(t)
	must(s.owner.Invite(t.Context(), room.InviteRequest{Handle: "ops", Person: true}))(t)
	for person, end := range map[string]func(*client){
		room.Owner: func(c *client) { c.submit("/signout").is(t, http.StatusOK, "You are signed out") },
		"ops":      func(*client) { must(s.owner.Revoke(t.Context(), "ops"))(t) },
	} {
		c := s.signIn(person)
		cookie := c.Jar.Cookies(must(url.Parse(s.url))(t))[0]
		resp, err := c.Get(s.url + "/events")
		check(t, err)
		stream := bufio.NewReader(resp.Body)
		equal(t, "the first event", must(stream.ReadString('\n'))(t), "data: "+must(views.Pulse(t.Context(), s.Room, "", 0))(t)+"\n")
		end(c)
		equal(t, "the rest of the stream", string(must(io.ReadAll(stream))(t)), "\n")
		check(t, resp.Body.Close())
		s.stranger().do(http.MethodGet, "/", "", "Cookie", cookie.String()).is(t, http.StatusUnauthorized)
	}
}
