package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"dispatchroom/internal/locate"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/session"
	"dispatchroom/mcp/stdio"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
	"dispatchroom/seats"
)

// Options say which server to reach.
type Options struct {
	URL string
	// Home holds this machine's keys. It is ~/.dispatch by default.
	Home string
	// Dir is where the caller works. It is the current directory by default.
	Dir string
	// CA is a PEM file with the only authorities to trust. By default they are the system's.
	CA string
	// Token is a seat's bearer token, or empty.
	Token string
	// Moved is that of [room.Options].
	Moved worktree.Moves
}

// IsURL reports whether a room is named by the address of its server.
func IsURL(name string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(strings.TrimSpace(name)), "://")
	return found && (scheme == "https" || scheme == "http")
}

// A Client reaches one server. It is safe for concurrent use.
type Client struct {
	base   string
	http   *http.Client
	token  string
	files  folder
	origin worktree.Origin // its Tree is nil outside any project
	moved  worktree.Moves

	// abandoned is the failure of the first call that gave up after the host had left. The calls
	// behind it get the same at once, so that the process ends and no write overtakes another.
	abandoned atomic.Pointer[error]
}

// New checks the options. It opens no connection.
func New(opts Options) (*Client, error) {
	base, err := parseURL(opts.URL)
	if err != nil {
		return nil, err
	}
	if opts.Home, err = locate.Home(opts.Home); err != nil {
		return nil, err
	}
	token := strings.TrimSpace(opts.Token)
	if token != "" && (session.TokenHandle(token) == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return nil, rules.Refuse(rules.Invalid, "DISPATCH_TOKEN does not hold a seat's token, which reads dr_NAME_….").AskHuman("token NAME")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// A connection that a dead server or a sleeping laptop left behind is found out in seconds.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 5 * time.Second}
	if opts.CA != "" {
		pem, err := os.ReadFile(opts.CA)
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if err != nil || !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, rules.Refuse(rules.Invalid, "The authority's file cannot be used: %v.", cmp.Or(err, errors.New("it holds no PEM certificate"))).
				Then("Give --ca the certificate that signed the server's.")
		}
	}
	return &Client{
		base: base, token: token, origin: locate.OriginOf(opts.Dir), moved: opts.Moved,
		// Keys are filed by address, so that no other server is ever shown them.
		files: folder(filepath.Join(opts.Home, "remote", seats.Hash(base)[:16])),
		http:  &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

// parseURL returns a server's address in one spelling. No message repeats it, since it may hold a token.
func parseURL(address string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || !IsURL(address) || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
		return "", rules.Refuse(rules.Invalid, "The room's URL is malformed.").Then("Write it as https://HOST or https://HOST:PORT.")
	}
	if u.User != nil {
		return "", rules.Refuse(rules.Invalid, "The room's URL holds a name or a token, which other users of this machine could see.").
			Then("Write it as https://HOST, and put a seat's token in DISPATCH_TOKEN.")
	}
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":443")
	} else if ip, err := netip.ParseAddr(u.Hostname()); !strings.EqualFold(u.Hostname(), "localhost") && (err != nil || !ip.IsLoopback()) {
		return "", rules.Refuse(rules.Invalid, "Plain http would carry keys across the network in the clear, so it is for this machine only.").
			Then("Use https, with --ca if a private authority signed the server's certificate.")
	}
	return u.Scheme + "://" + host + strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/mcp"), nil
}

func (c *Client) worktree() string {
	if c.origin.Tree == nil {
		return ""
	}
	return c.origin.Tree.Root
}

// A sending is one request, with all its tries.
type sending struct {
	path       string
	credential string
	body       any
	result     any           // where the answer goes
	wait       *room.Span    // in body, if the request waits: each try gets what is left
	patience   time.Duration // how long to go on trying, if the wait is shorter; zero is one try
	fragile    bool          // not to be sent again once it may have arrived

	unsure bool // a try may have taken effect unseen
}

// answerTime is how long the server gets beyond a request's own wait. With it, a
// call ends within the minute after which hosts give up.
const answerTime = 12 * time.Second

// A transient failure is worth another try.
type transient struct {
	cause   error
	arrived bool
}

func (p transient) Error() string { return p.cause.Error() }

// send tries a request until the room has answered it or patience runs out. The error is the room's refusal, if it gave one.
func (c *Client) send(ctx context.Context, s *sending) (r reply, err error) {
	if failed := c.abandoned.Load(); failed != nil && stdio.InputEnded(ctx) {
		return r, *failed
	}
	wait := new(room.Span)
	if s.wait != nil {
		wait = s.wait
	}
	start := time.Now()
	waitEnds := start.Add(min(time.Duration(*wait), room.MaxWait))
	var giveUp time.Duration // after start
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		*wait = room.Span(max(0, time.Until(waitEnds)).Round(time.Millisecond))
		r = reply{Result: s.result}
		timeout := min(time.Duration(*wait)+min(answerTime, 3*s.patience), room.MaxWait+answerTime-time.Since(start))
		if s.patience == 0 {
			timeout = answerTime
		}
		err = c.try(ctx, s, timeout, &r)
		failure, again := errors.AsType[transient](err)
		if !again {
			return r, err
		}
		s.unsure = s.unsure || failure.arrived
		if giveUp == 0 {
			// A restart at the very end of a wait is worth waiting for too.
			giveUp = max(s.patience, waitEnds.Sub(start), min(time.Since(start)+s.patience, room.MaxWait+answerTime/2))
		}
		switch {
		case ctx.Err() != nil:
			return r, ctx.Err()
		case s.unsure && s.fragile:
			return r, c.unreachable(failure).Then("Check in the ledger whether it took effect before you repeat it.")
		case stdio.InputEnded(ctx) && time.Since(start) > briefPatience:
			c.abandoned.Store(new(c.gaveUp(failure)))
			return r, c.gaveUp(failure)
		case time.Since(start)+pause > giveUp:
			return r, c.gaveUp(failure)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return r, ctx.Err()
		}
	}
}

func (c *Client) unreachable(cause error) rules.Reason {
	if wrapped, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapped.Err
	}
	return rules.Refuse(rules.Unavailable, "The room at %s cannot be reached: %s.", c.base, strings.TrimSuffix(cause.Error(), "."))
}

func (c *Client) gaveUp(failure transient) error {
	refusal := c.unreachable(failure.cause).Then("The same call is safe to repeat; if it goes on, tell your human.")
	refusal.Run = "Check the address, and that `dispatch serve` runs there."
	return refusal
}

func (c *Client) try(ctx context.Context, s *sending, timeout time.Duration, out *reply) error {
	body, err := json.Marshal(s.body)
	if err != nil {
		return rules.Refuse(rules.Invalid, "The request cannot be sent: %v.", err).Then("Send it as valid UTF-8.")
	}
	if len(body) > serve.MaxBody {
		return refuseLarge(s.path, len(body))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+s.path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if req.Header.Set("Content-Type", "application/json"); s.credential != "" {
		req.Header.Set("Authorization", "Bearer "+s.credential)
	}
	res, err := c.http.Do(req)
	if err != nil {
		return c.judge(err)
	}
	defer func() { _ = res.Body.Close() }() // it has been read
	doc, err := io.ReadAll(res.Body)
	if err != nil {
		return transient{err, true}
	}
	ours := json.Unmarshal(doc, out) == nil
	said := errors.New(cmp.Or(out.Error, fmt.Sprintf("it answered with the status %d", res.StatusCode)))
	switch {
	case ours && out.Refusal != nil:
		return out.Refusal
	case ours && res.StatusCode == http.StatusOK && res.Header.Get("Content-Type") == "application/json":
		return nil
	case res.StatusCode == http.StatusTooManyRequests:
		return transient{said, false}
	case res.StatusCode > http.StatusNotImplemented:
		return transient{said, true}
	case out.Error != "":
		return rules.Refuse(rules.Invalid, "The server at %s refused: %v.", c.base, said).Then("If that is nothing you can change, tell your human.")
	}
	return rules.Refuse(rules.Invalid, "What answers at %s is no room's server: %v.", c.base, said).Then("Give --room the address that `dispatch serve` printed.")
}

func refuseLarge(path string, size int) error {
	what, next := "request", "Send less."
	if path == rpcPath+"plan" {
		what, next = "plan", "Split it, or post it on the room's own machine. After can name a need of another plan as plan/key."
	}
	return rules.Refuse(rules.Invalid, "The %s takes %d KiB to send, and a server's limit is %d KiB.", what, (size+1023)>>10, serve.MaxBody>>10).Then("%s", next)
}

// judge tells a failure that may pass from one that needs a person.
func (c *Client) judge(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	switch {
	case untrusted:
		return rules.Refuse(rules.Forbidden, "The server at %s is not trusted: %v.", c.base, errors.Unwrap(err)).
			Then("If a private authority signed its certificate, give that authority's with --ca FILE.")
	case errors.Is(err, http.ErrSchemeMismatch):
		return rules.Refuse(rules.Invalid, "The server at %s speaks plain http.", c.base).Then("Start it with --tls-cert and --tls-key, or on its own machine use http.")
	case lookup != nil && lookup.IsNotFound:
		return c.gaveUp(transient{cause: err})
	}
	failed, _ := errors.AsType[*net.OpError](err)
	return transient{err, failed == nil || failed.Op != "dial"}
}
