package released_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/released"
	"dispatchroom/internal/testbin"
	"dispatchroom/store"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// The fixtures of every release.
var (
	oldRooms    = []string{"v1/sqlite", "v1/postgres"} // those that must be migrated
	workedRooms = []string{"v2/sqlite", "v2/postgres"} // those with a plan, landings and runs
	liveRooms   = slices.Concat(oldRooms, workedRooms)
	frozenRooms = []string{"v1/frozen"}
)

// A site runs today's binary on a fixture.
type site struct {
	*released.Fixture
	t          *testing.T
	home, room string
	prepare    func(*exec.Cmd) // if set, it changes each command before its start
}

// upgrade does what the changelog asks of a room's keeper before today's version can open it.
// On SQLite that is nothing.
func (s *site) upgrade() {
	s.t.Helper()
	if s.OnPostgres() && s.Schema() < store.SchemaVersion {
		contains(s.t, s.run("migrate"), "is upgraded.")
	}
}

// unpack returns a fixture exactly as it was written.
func unpack(t *testing.T, name string) *site {
	t.Helper()
	f := released.Unpack(t, name)
	return &site{Fixture: f, t: t, home: f.Home(), room: f.Address}
}

// each runs a test on each of some fixtures, with nothing in them expired.
func each(t *testing.T, names []string, test func(*testing.T, *site)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := unpack(t, name)
			s.Renew()
			s.upgrade()
			test(t, s)
		})
	}
}

// at returns the site with another home folder and room.
func (s *site) at(home, room string) *site {
	return &site{Fixture: s.Fixture, t: s.t, home: home, room: room}
}

// command runs in the user's own folder, which is no project, so no path is stamped on anything.
func (s *site) command(args ...string) *exec.Cmd {
	cmd := testbin.Command(s.t, s.Path("."), s.Path("."), args...)
	cmd.Env = append(cmd.Env, "DISPATCH_HOME="+s.home, "DISPATCH_ROOM="+s.room,
		"DISPATCH_PASSPHRASE="+s.Passphrase, "VERS_AUTH_TOKEN="+s.Board.Token)
	if s.prepare != nil {
		s.prepare(cmd)
	}
	return cmd
}

func (s *site) run(args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("dispatch %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

func (s *site) refused(want string, args ...string) {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err == nil {
		s.t.Fatalf("dispatch %s succeeded:\n%s", strings.Join(args, " "), out)
	}
	contains(s.t, string(out), want)
}

func (s *site) agent(args ...string) *mcptest.Agent {
	s.t.Helper()
	return mcptest.Start(s.t, s.command(append([]string{"mcp"}, args...)...))
}

// serve starts a server and returns its URL.
func (s *site) serve() string {
	s.t.Helper()
	cmd := s.command("serve", "--listen", "127.0.0.1:0", "--json")
	out, err := cmd.StdoutPipe()
	check(s.t, err)
	check(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	line, err := bufio.NewReader(out).ReadBytes('\n')
	check(s.t, err)
	return decode[struct{ URL string }](s.t, line).URL
}

type response struct {
	status int
	header http.Header
	body   string
}

// request follows no redirect.
func request(t *testing.T, method, url, body string, headers map[string]string) response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	for name, value := range headers {
		req.Header.Set(name, value)
	}
	res, err := http.DefaultTransport.RoundTrip(req)
	check(t, err)
	content, err := io.ReadAll(res.Body)
	check(t, err)
	check(t, res.Body.Close())
	return response{res.StatusCode, res.Header, string(content)}
}

func decode[T any, Text string | []byte](t *testing.T, text Text) (value T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &value))
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func lacks(t *testing.T, text, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Errorf("%q is in:\n%s", unwanted, text)
	}
}
