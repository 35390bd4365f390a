package desk

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"

	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// Chromium is told that this name is the loopback address.
const proxyHost = "room.test"

func (s *stage) replica() *room.Room {
	r := must(room.Open(s.opts))(s.t)
	s.t.Cleanup(func() { check(s.t, r.Close()) })
	return r
}

func TestASecondPersonBehindAProxyToTwoReplicas(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), stageAt(t, t.TempDir(), pgtest.Room(t))

	// The proxy ends TLS, and sends each request to the other replica than the last.
	var replicas [2]*url.URL
	var turn atomic.Int64
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(replicas[turn.Add(1)%2])
			r.SetXForwarded()
			r.Out.Host = r.In.Host
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	_, port, _ := net.SplitHostPort(proxy.Listener.Addr().String())
	public := "https://" + proxyHost + ":" + port
	for i := range replicas {
		server := s.serveWith(s.replica(), serve.Config{Listen: "127.0.0.1:0", URLs: []string{public}, BehindProxy: true})
		replicas[i] = &url.URL{Scheme: "http", Host: server.Addr().String()}
	}
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0) // Chromium drops some handshakes before it accepts the certificate
	proxy.StartTLS()
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Config.Close() //nolint:errcheck // it only drops the browser's streams
	})
	must(chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true}))(t)
	enter := func(link string) {
		t.Helper()
		b.do(chromedp.Navigate(link), chromedp.Click(chromedp.CSS("button")))
		b.sees("#live", "Live")
	}

	enter(strings.Replace(s.link(room.Owner), s.url, public, 1))
	b.visit("/seats")
	b.click("#add-person summary")
	b.write("#add-person [name=handle]", "ops\t ")
	b.click("#add-person button")
	b.sees("#secret", public+"/signin?link=")
	enter(b.text("#secret"))
	b.sees("#me", "Signed in as ops")
	cookies := must(chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{}))(t).Cookies
	equal(t, "whether the sign-in is for HTTPS alone", slices.ContainsFunc(cookies, func(c *network.Cookie) bool { return c.Secure && len(c.Value) > 30 }), true)

	// What a third process posts arrives by itself, and what it changes stops a stale form.
	need := s.inReview(s.agent("api"), "Add a limiter", "A bucket")
	card := "#review-" + string(need)
	b.write(card+" textarea", "Fine")
	s.post(room.NeedRequest{Edit: need, Title: new("Add two limiters")})
	b.click(card + " [value=approve]")
	b.sees(card+" .refusal", "Title: Add two limiters")
	b.click(card + " [value=approve]")
	b.gone(card)
	equal(t, "the ruling", s.last().Seat+" "+s.last().Words.Text, "ops Fine")

	// Every page reads from PostgreSQL.
	must(s.owner.Plan(t.Context(), room.PlanRequest{Plan: checkoutPlan}))(t)
	c := s.signIn(room.Owner)
	for _, path := range slices.Concat(lookedAt[:4], []string{"/needs?view=tree&tag=api&plan=checkout", "/graph?parent=checkout/pay", "/team", "/timeline", "/n/checkout%2Fcart?at=1", "/n/checkout%2Fschema/review"}) {
		c.get(path).is(t, http.StatusOK)
	}
}

// The check and the write are one transaction, so of forms that saw the same version only one goes through.
func TestOfRacingFormsOnTwoReplicasOneWins(t *testing.T) {
	t.Parallel()
	testbin.Slow(t)
	s := stageAt(t, t.TempDir(), pgtest.Room(t))
	clients := []*client{s.signIn(room.Owner), s.signIn(room.Owner)}
	clients[1].url = s.serve(s.replica())
	for round := range 5 {
		page := "/n/" + string(s.need("Need "+string(rune('a'+round)))) + "/edit"
		forms := clients[0].get(page).forms()
		var won atomic.Int64
		var racers sync.WaitGroup
		for i := range 6 {
			racers.Go(func() {
				if clients[i%2].submit(page, "seen", forms[len(forms)-1].fields.Get("seen"), "title", "Title "+string(rune('a'+i))).status == http.StatusOK {
					won.Add(1)
				}
			})
		}
		racers.Wait()
		equal(t, "the edits that went through", won.Load(), 1)
		equal(t, "the need's state", s.last().State, rules.Open)
	}
}
