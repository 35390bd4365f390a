package remote_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// secrets returns every secret in a machine's home folder.
func (m *machine) secrets() (all []string) {
	must(0, filepath.WalkDir(m.home, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			all = append(all, regexp.MustCompile(`[0-9a-f]{64}`).FindAllString(string(must(os.ReadFile(path))(m.t)), -1)...)
		}
		return err
	}))(m.t)
	return all
}

func TestAnAgentElsewhereWorksWithItsOwnGit(t *testing.T) {
	s := newSite(t, "test")
	server := s.serve()
	one, two := newMachine(t, server.url), newMachine(t, server.url)
	for m, branch := range map[*machine]string{one: "limiter", two: "docs"} {
		m.git("init", "-q", "-b", branch)
		m.git("commit", "-q", "--allow-empty", "-m", branch)
	}
	api := one.agent()
	said := api.OK("join", nil, "dispatch invite")
	said += api.Refused("join", A{"handle": "api"}, "without a person's word")
	said += api.Refused("ledger", nil, "no seat")
	code := s.code("api", "unattended")
	said += api.Refused("join", A{"code": code, "roles": []string{"not a role!"}})
	said += api.OK("join", A{"code": strings.ToLower(code)}, "You are api")
	first := mcptest.Seq(api.OK("need", A{"title": "Add a limiter", "files": []string{filepath.Join(must(filepath.EvalSymlinks(one.dir))(t), "api", "limit.go")}}))
	second := mcptest.Seq(api.OK("need", A{"title": "Document it", "after": []string{first}}))
	said += api.OK("claim", nil, "Add a limiter", "api/limit.go")
	api.OK("done", A{"shipped": "a limiter", "where": "limit.go"})
	need := must(s.Thread(t.Context(), room.ThreadRequest{Need: room.Ref(first)}))(t).Work.Need
	if need.Branch != "limiter" || need.Commit != one.git("rev-parse", "HEAD") || need.Files[0] != "api/limit.go" {
		t.Errorf("the need is %+v", need)
	}

	web := two.agent()
	web.Refused("join", A{"code": code}, "not valid")
	web.OK("join", A{"code": s.code("web", "session")})
	has(t, strings.ToLower(web.OK("claim", nil, "Document it", "limiter")), "lacks")
	has(t, strings.ToLower(web.OK("join", nil)), "lacks")
	two.git("pull", "-q", "--no-rebase", "--no-edit", "--allow-unrelated-histories", one.dir, "limiter")
	if thread := web.OK("ledger", A{"need": second}); strings.Contains(strings.ToLower(thread), "lacks") {
		t.Errorf("after the merge:\n%s", thread)
	}

	api.OK("join", A{"handle": "tests"}, "child of api")
	api.Refused("status", A{"doing": "unsigned"}, "several seats")
	api.Refused("status", A{"doing": "forged", "as": "web"}, "does not hold")
	api.OK("status", A{"doing": "testing", "as": "tests"})

	board := two.agent("--tools", "board")
	board.OK("join", A{"code": s.code("swarm", "session")})
	board.OK("board_create_task", A{"title": "From the board"})
	board.OK("board_list_tasks", nil, "From the board")

	secrets := one.secrets()
	must(0, api.Close())(t)
	server.kill()
	said += api.Stderr() + server.log.String()
	for _, secret := range secrets {
		if strings.Contains(said, secret) {
			t.Errorf("a secret was shown:\n%s", said)
		}
	}
	if len(secrets) != 3 {
		t.Errorf("the home held %d secrets, want the asker's, the connection's and the standing key", len(secrets))
	}
	s.verify()
}

func TestCustodiesElsewhere(t *testing.T) {
	s := newSite(t, "test")
	url := s.serve().url
	paired := func(t *testing.T, handle, custody string) (*machine, *mcptest.Agent) {
		m := newMachine(t, url)
		a := m.agent()
		a.OK("join", A{"code": s.code(handle, custody)})
		return m, a
	}
	t.Run("unattended", func(t *testing.T) {
		m, a := paired(t, "api", "unattended")
		a.OK("claim", A{"need": s.need("Add a limiter")})
		a.OK("read_since", nil)
		s.say("api", "Mind the burst")
		a.OK("read_since", nil, "Mind the burst")
		m.agent().Refused("join", A{"handle": "api"}, "running process")
		thief := newMachine(t, url)
		must(0, os.CopyFS(thief.home, os.DirFS(m.home)))(t)
		must(0, os.RemoveAll(filepath.Join(must(filepath.Glob(filepath.Join(thief.home, ".dispatch", "remote", "*")))(t)[0], "open")))(t)
		a.Kill()

		a = m.agent()
		a.OK("join", nil, "join(handle=api)")
		a.OK("join", A{"handle": "api"}, "Add a limiter")
		a.OK("read_since", nil, "Mind the burst") // no later call had confirmed it
		must(0, a.Close())(t)
		thief.agent("--seat", "api").Refused("ledger", nil, "without a person's word")

		must(s.owner.Grant(t.Context(), room.GrantRequest{Handle: "api", Autonomy: "review"}))(t)
		a = m.agent("--seat", "api", "--autonomy", "run", "--role", "admin", "--chair")
		if page := a.OK("read_since", nil, "cannot loosen"); strings.Contains(page, "> Mind the burst") {
			t.Errorf("a clean exit did not confirm the page:\n%s", page)
		}
		a.OK("status", A{"doing": "loosened"}, "NOT POSTED")
		if seat := a.OK("join", nil); strings.Contains(seat, "admin") || strings.Contains(seat, "roles: chair") {
			t.Errorf("flags changed the grant:\n%s", seat)
		}
		must(s.owner.Revoke(t.Context(), "api"))(t)
		a.Refused("ledger", nil, "revoked")
		a.Refused("join", A{"handle": "another"}, "without a person's word")
		if all := a.OK("join", nil, "revoked"); strings.Contains(all, "limiter") {
			t.Errorf("a revoked seat still sees the room:\n%s", all)
		}
	})
	t.Run("checked-in", func(t *testing.T) {
		m, a := paired(t, "web", "checked-in")
		must(0, a.Close())(t)
		if n := len(m.secrets()); n != 1 {
			t.Errorf("the machine holds %d secrets, want only the asker's", n)
		}
		a = m.agent("--seat", "web")
		id := regexp.MustCompile(`approve web (\w+)`).FindStringSubmatch(a.Refused("ledger", nil))[1]
		must(s.owner.Approve(t.Context(), room.ApproveRequest{Handle: "web", Request: id}))(t)
		newMachine(t, url).agent().Refused("join", A{"handle": "web"}, "approve web")
		a.OK("ledger", nil, "You are web")
		must(0, a.Close())(t)
		m.agent().Refused("join", A{"handle": "web"}, "approve web")
	})
	t.Run("session", func(t *testing.T) {
		m, a := paired(t, "docs", "session")
		must(0, a.Close())(t)
		a = m.agent()
		a.Refused("join", A{"handle": "docs"}, "dispatch invite docs")
		a.OK("join", A{"code": s.code("docs", "")}, "You are docs")
	})
	t.Run("token", func(t *testing.T) {
		m := newMachine(t, url)
		m.env = []string{"DISPATCH_TOKEN=" + s.token("ci")}
		m.agent("--seat", "ci").OK("status", A{"doing": "building"}, "You are ci")
		m.agent().OK("join", A{"handle": "ci"}, "You are ci")
		m.env = []string{"DISPATCH_TOKEN=" + s.token("owner")}
		m.agent("--seat", "owner").Refused("ledger", nil)
		m.agent().Refused("join", A{"handle": "owner"})
		must(s.owner.Invite(t.Context(), room.InviteRequest{Handle: "lead", Person: true}))(t)
		m.env = []string{"DISPATCH_TOKEN=" + s.token("lead")}
		m.agent("--seat", "lead").Refused("ledger", nil, "a person's")
	})
	s.verify()
}

func TestEveryAnswerMayBeLostOnce(t *testing.T) {
	s := newSite(t, "test")
	b := balance(t, s.serve().url, s.serve().url)
	lost, noise := false, 0
	b.set(func() {
		b.lose = func(*http.Request) bool {
			if lost = !lost; lost {
				// Something always happens in between, so that no retry passes for a repeat of the seat's last post.
				noise++
				_, _ = s.As("api", record.ViaCLI).Post(t.Context(), room.PostRequest{Kind: "scratch", Text: strings.Repeat("z", noise)})
			}
			return lost
		}
	})
	m := newMachine(t, b.url)
	a := m.agent()
	a.OK("join", A{"code": s.code("api", "unattended")}, "You are api")
	s.say("api", "Start here")
	a.OK("read_since", nil, "Start here")
	a.OK("need", A{"title": "One"})
	a.OK("need", A{"title": "Two"})
	a.OK("claim", nil, "One")
	a.OK("status", A{"doing": "working"})
	a.OK("done", A{"shipped": "it", "where": "here"})
	a.Kill()
	a = m.agent("--seat", "api")
	a.OK("read_since", nil, "No news")
	has(t, m.run(0, "post", "From a shell", "--as", "api"), "#")

	verbs := map[record.Verb]int{}
	for _, p := range s.posts() {
		if p.Post.Kind != record.Scratch && p.Seat != room.Owner {
			verbs[p.Post.Verb]++
		}
	}
	for verb, want := range map[record.Verb]int{record.Need: 2, record.Claim: 1, record.Status: 1, record.Done: 1, record.Say: 1, record.Return: 1, record.Leave: 1} {
		if verbs[verb] != want {
			t.Errorf("%d posts of the verb %q, want %d", verbs[verb], verb, want)
		}
	}
	s.verify()
}

func TestAnAgentKilledInMidRotationReturns(t *testing.T) {
	s := newSite(t, "test")
	b := balance(t, s.serve().url)
	m := newMachine(t, b.url)
	a := m.agent()
	a.OK("join", A{"code": s.code("api", "unattended")})
	must(0, a.Close())(t)
	for range 2 {
		var taken atomic.Bool // the room has the next key, and the agent never hears so
		b.set(func() {
			b.lose = func(r *http.Request) bool {
				taken.CompareAndSwap(false, r.URL.Path == "/join")
				return r.URL.Path == "/join"
			}
		})
		a = m.agent("--seat", "api")
		eventually(t, "the room has answered the return", taken.Load)
		a.Kill()
	}
	b.set(func() { b.lose = nil })
	m.agent().OK("join", A{"handle": "api"}, "You are api")
	if n := len(m.secrets()); n != 3 {
		t.Errorf("the home holds %d secrets, want the asker's, one connection's and one standing key", n)
	}
	s.verify()
}

func TestACancelledReadIsReadAgain(t *testing.T) {
	s := newSite(t, "test")
	a := newMachine(t, s.serve().url).agent()
	a.OK("join", A{"code": s.code("api", "session")})
	s.say("api", "Do not miss this")
	read := a.Go("read_since", nil)
	has(t, must(read.Result())(t).Text, "Do not miss this")
	a.OK("ledger", nil) // confirms the page
	must(0, read.Cancel())(t)
	a.OK("read_since", nil, "Do not miss this")
	a.OK("read_since", nil, "No news")
}

// certificate writes a self-signed certificate for the loopback address, and returns the flags that serve it.
func certificate(t *testing.T) (file string, flags []string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))(t)
		return path
	}
	file = write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))(t))
	return file, []string{"--tls-cert", file, "--tls-key", write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))(t))}
}

func TestAnAgentRidesOutARestartOverTLS(t *testing.T) {
	s := newSite(t, "test")
	ca, flags := certificate(t)
	server := s.serve(flags...)
	m, code := newMachine(t, server.url), s.code("api", "session")
	m.agent().Refused("join", A{"code": code}, "not trusted", "--ca")
	other, _ := certificate(t)
	m.agent("--ca", other).Refused("join", A{"code": code}, "not trusted")
	a := m.agent("--ca", ca)
	a.OK("join", A{"code": code})

	waiting := a.Go("claim", A{"wait": 45})
	a.OK("ledger", nil) // answered only once the claim is waiting
	server.kill()
	var posting []*mcptest.Pending
	for i := range 5 {
		posting = append(posting, a.Go("post", A{"text": fmt.Sprint("Sent while it was down: ", i)}))
	}
	must(a.Request("ping", nil).Raw())(t)
	s.serve(append(flags, "--listen", strings.TrimPrefix(server.url, "https://"))...)
	head := must(strconv.Atoi(mcptest.Seq(must(posting[0].Result())(t).Text)[1:]))(t)
	for i, call := range posting[1:] { // in their order
		has(t, must(call.Result())(t).Text, fmt.Sprintf("#%d wrote", head+1+i))
	}
	s.need("After the restart")
	has(t, must(waiting.Result())(t).Text, "claimed", "After the restart")
}

func TestTheEndOfInputEndsAnAgentWhoseServerIsDown(t *testing.T) {
	testbin.Slow(t)
	s := newSite(t, "test")
	server := s.serve()
	b := balance(t, server.url)
	a := newMachine(t, b.url).agent()
	a.OK("join", A{"code": s.code("api", "session")})
	calls := []*mcptest.Pending{a.Go("claim", A{"wait": 45})}
	a.OK("ledger", nil) // answered only once the claim is waiting
	server.kill()
	for i := range 20 {
		calls = append(calls, a.Go("post", A{"text": fmt.Sprint("Note ", i)}))
	}
	start := time.Now()
	must(0, a.Close())(t)
	if took := time.Since(start); took > 20*time.Second { // less than one call's patience
		t.Errorf("the process ended after %v", took)
	}
	has(t, must(calls[0].Result())(t).Text, "Nothing to claim")
	for _, call := range calls[1:] {
		has(t, must(call.Result())(t).Text, "cannot be reached")
	}
}
