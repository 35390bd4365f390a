package remote_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

func TestMain(m *testing.M) {
	engine.PollInterval = "1h" // as in the binary, a wait depends on its wake signal
	os.Exit(pgtest.Main(m))
}

type A = mcptest.Args

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func has(t testing.TB, text string, want ...string) {
	t.Helper()
	for _, w := range want {
		if !strings.Contains(text, w) {
			t.Fatalf("no %q in:\n%s", w, text)
		}
	}
}

// eventually waits for a state that other processes bring about.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// A site is a room with its servers, each a real process.
type site struct {
	*room.Room
	t             *testing.T
	home, address string
	owner         *room.Caller
}

func newSite(t *testing.T, address string) *site {
	t.Parallel()
	s := &site{t: t, home: t.TempDir(), address: address}
	s.Room = must(room.Open(room.Options{Home: filepath.Join(s.home, ".dispatch"), Room: address, Dir: s.home}))(t)
	t.Cleanup(func() { _ = s.Close() })
	must(0, s.Prepare(t.Context()))(t)
	s.owner = s.As(room.Owner, record.ViaWeb)
	return s
}

func (s *site) code(handle, custody string) string {
	return must(s.owner.Invite(s.t.Context(), room.InviteRequest{Handle: handle, Custody: custody, Autonomy: "run"}))(s.t).Code
}

func (s *site) token(handle string) string {
	req := room.TokenRequest{Handle: handle}
	if !strings.Contains(s.handles(), " "+handle+" ") {
		req.Autonomy = "run"
	}
	return must(s.owner.Token(s.t.Context(), req))(s.t).Token
}

func (s *site) handles() string {
	all := " "
	for _, m := range must(s.Roster(s.t.Context()))(s.t).Seats {
		all += m.Handle + " "
	}
	return all
}

func (s *site) need(title string) string {
	return fmt.Sprint("#", must(s.owner.Need(s.t.Context(), room.NeedRequest{Title: &title}))(s.t).Need.N)
}

func (s *site) say(to, text string) {
	must(s.owner.Post(s.t.Context(), room.PostRequest{To: to, Text: text}))(s.t)
}

func (s *site) posts() (all []*room.Post) {
	for {
		page := must(s.Log(s.t.Context(), room.LogRequest{After: int64(len(all))}))(s.t)
		if all = append(all, page...); len(page) == 0 {
			return all
		}
	}
}

func (s *site) verify() { must(s.Verify(s.t.Context()))(s.t) }

type replica struct {
	url string
	cmd *exec.Cmd
	log bytes.Buffer
}

// serve starts a server, on a free port unless the flags name one.
func (s *site) serve(flags ...string) *replica {
	s.t.Helper()
	args := append([]string{"serve", "--room", s.address, "--json", "--quiet", "--verbose"}, flags...)
	if !slices.Contains(flags, "--listen") {
		args = append(args, "--listen", "127.0.0.1:0")
	}
	r := &replica{cmd: testbin.Command(s.t, s.home, s.home, args...)}
	r.cmd.Stderr = &r.log
	out := must(r.cmd.StdoutPipe())(s.t)
	must(0, r.cmd.Start())(s.t)
	s.t.Cleanup(r.kill)
	var ready struct{ URL string }
	if err := json.NewDecoder(bufio.NewReader(out)).Decode(&ready); err != nil {
		r.kill()
		s.t.Fatalf("serve: %v\n%s", err, &r.log)
	}
	r.url = ready.URL
	return r
}

func (r *replica) kill() {
	_ = r.cmd.Process.Kill() // it may have ended
	_ = r.cmd.Wait()
}

// A balancer gives each request to the next server, and can lose answers.
type balancer struct {
	url  string
	turn atomic.Int64

	mu      sync.Mutex
	targets []string
	lose    func(*http.Request) bool
	header  http.Header // added to each request
}

func balance(t *testing.T, targets ...string) *balancer {
	b := &balancer{targets: targets}
	transport := &http.Transport{MaxIdleConnsPerHost: 100}
	front := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			b.mu.Lock()
			defer b.mu.Unlock()
			r.SetURL(must(url.Parse(b.targets[int(b.turn.Add(1))%len(b.targets)]))(t))
			r.Out.Host = r.In.Host
			for name, values := range b.header {
				r.Out.Header[name] = values
			}
		},
		ModifyResponse: func(r *http.Response) error {
			b.mu.Lock()
			defer b.mu.Unlock()
			if b.lose != nil && b.lose(r.Request) {
				return errors.New("lost")
			}
			return nil
		},
	})
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
		transport.CloseIdleConnections()
	})
	b.url = front.URL
	return b
}

func (b *balancer) set(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// A machine is another computer, with a home and a git repository of its own.
type machine struct {
	t              *testing.T
	home, dir, url string
	env            []string
}

func newMachine(t *testing.T, url string) *machine {
	return &machine{t: t, home: t.TempDir(), dir: t.TempDir(), url: url}
}

func (m *machine) git(args ...string) string {
	m.t.Helper()
	cmd := exec.Command(testbin.Program(m.t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = m.dir, testbin.Env(m.home)
	return strings.TrimSpace(string(must(cmd.Output())(m.t)))
}

func (m *machine) command(args ...string) *exec.Cmd {
	cmd := testbin.Command(m.t, m.home, m.dir, append([]string{"--room", m.url}, args...)...)
	cmd.Env = append(cmd.Env, m.env...)
	return cmd
}

func (m *machine) agent(flags ...string) *mcptest.Agent {
	m.t.Helper()
	return mcptest.Start(m.t, m.command(append([]string{"mcp"}, flags...)...))
}

// run runs a command, which must exit so, and returns all that it printed.
func (m *machine) run(exit int, args ...string) string {
	m.t.Helper()
	cmd := m.command(args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exit {
		m.t.Fatalf("%v: %v, want exit %d\n%s", args, err, exit, out)
	}
	return string(out)
}

// A host speaks MCP over HTTP with a bearer token.
type host struct {
	url, query, token string
	ids               atomic.Int64
}

func (h *host) send(ctx context.Context, message A) (status int, body []byte, err error) {
	message["jsonrpc"] = "2.0"
	return h.post(ctx, message)
}

func (h *host) post(ctx context.Context, message any) (status int, body []byte, err error) {
	doc, err := json.Marshal(message)
	if err != nil {
		return 0, nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url+"/mcp"+h.query, bytes.NewReader(doc))
	if err != nil {
		return 0, nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + h.token}}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, nil, err
	}
	body, err = io.ReadAll(res.Body)
	return res.StatusCode, body, errors.Join(err, res.Body.Close())
}

func (h *host) Call(tool string, args A) (mcptest.Result, error) {
	status, body, err := h.send(context.Background(), A{"id": h.ids.Add(1), "method": "tools/call", "params": A{"name": tool, "arguments": args}})
	var answer struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	if err == nil && (json.Unmarshal(body, &answer) != nil || len(answer.Result.Content) != 1) {
		err = fmt.Errorf("status %d: %s", status, body)
	}
	if err != nil {
		return mcptest.Result{}, err
	}
	return mcptest.Result{Text: answer.Result.Content[0].Text, IsError: answer.Result.IsError}, nil
}

// A caller is a host, or `dispatch mcp`.
type caller interface {
	Call(tool string, args A) (mcptest.Result, error)
}

func expect(t testing.TB, refused bool, c caller, tool string, args A, want ...string) string {
	t.Helper()
	r := must(c.Call(tool, args))(t)
	if r.IsError != refused {
		t.Fatalf("%s %v: isError is %v:\n%s", tool, args, r.IsError, r.Text)
	}
	has(t, r.Text, want...)
	return r.Text
}

func ok(t testing.TB, c caller, tool string, args A, want ...string) string {
	t.Helper()
	return expect(t, false, c, tool, args, want...)
}
