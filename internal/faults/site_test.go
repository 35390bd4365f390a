package faults

import (
	"bufio"
	"bytes"
	"database/sql"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

type args = mcptest.Args

func TestMain(m *testing.M) {
	// Most of these tests sit out a timeout. The command line overrides this.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(pgtest.Main(m))
}

// A site is a home folder with one room.
type site struct {
	t          *testing.T
	home, room string
	prepare    func(*exec.Cmd) // if set, it changes each command before its start
}

func newSite(t *testing.T) *site { return newSiteAt(t, "trial") }

func newSiteAt(t *testing.T, room string) *site {
	if testing.Short() {
		t.Skip("a fault takes many processes, or a wait for a timeout")
	}
	return &site{t: t, home: t.TempDir(), room: room}
}

// onBoth runs a test on each database.
func onBoth(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, newSite(t))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, newSiteAt(t, pgtest.Room(t)))
	})
}

func (s *site) onPostgres() bool { return strings.Contains(s.room, "://") }

// byHand runs SQL on the room's tables, as someone with sqlite3 or psql would.
func (s *site) byHand(statements string) {
	s.t.Helper()
	if s.onPostgres() {
		_, err := pgtest.Connect(s.t, s.room).Exec(s.t.Context(), statements)
		check(s.t, err)
		return
	}
	db := s.sqlite()
	_, err := db.Exec(statements)
	check(s.t, errors.Join(err, db.Close()))
}

func (s *site) sqlite() *sql.DB {
	s.t.Helper()
	db, err := sql.Open("sqlite", s.database()+"?_pragma=busy_timeout(60000)")
	check(s.t, err)
	return db
}

// open opens the room in the test's own process.
func (s *site) open() *room.Room {
	s.t.Helper()
	r, err := room.Open(room.Options{Home: s.path(), Room: s.room, Dir: s.home})
	check(s.t, err)
	s.t.Cleanup(func() { check(s.t, r.Close()) })
	return r
}

// path returns a file in the folder that holds rooms and keys.
func (s *site) path(parts ...string) string {
	return filepath.Join(append([]string{s.home, ".dispatch"}, parts...)...)
}

func (s *site) database() string { return s.path("rooms", "trial", "room.db") }

func (s *site) command(args ...string) *exec.Cmd {
	cmd := testbin.Command(s.t, s.home, s.home, append(args, "--room", s.room)...)
	if cmd.Env = append(cmd.Env, "DISPATCH_PASSPHRASE=five quiet tables"); s.prepare != nil {
		s.prepare(cmd)
	}
	return cmd
}

func (s *site) server(seat string, flags ...string) *exec.Cmd {
	return s.command(append([]string{"mcp", "--seat", seat, "--autonomy", "run"}, flags...)...)
}

func (s *site) agent(seat string, flags ...string) *mcptest.Agent {
	s.t.Helper()
	return mcptest.Start(s.t, s.server(seat, flags...))
}

// ok runs a command that must succeed, and returns its output.
func (s *site) ok(args ...string) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("dispatch %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// fails runs a command that must exit 1 and say these words.
func (s *site) fails(words string, args ...string) {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !strings.Contains(string(out), words) {
		s.t.Fatalf("dispatch %.100v: %v, want exit 1 and %q in:\n%.2000s", args, err, words, out)
	}
}

// verified checks the room and its database to the last page, and returns its entries.
func (s *site) verified() (all []*record.Entry) {
	s.t.Helper()
	s.ok("verify", "--deep")
	lines := bufio.NewScanner(strings.NewReader(s.ok("export")))
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		var line struct {
			Record string `json:"record"`
			Words  string `json:"words"`
		}
		e := &record.Entry{}
		check(s.t, json.Unmarshal(lines.Bytes(), &line))
		check(s.t, json.Unmarshal([]byte(line.Record), &e.Record))
		if line.Words != "" {
			check(s.t, json.Unmarshal([]byte(line.Words), &e.Words))
		}
		all = append(all, e)
	}
	check(s.t, lines.Err())
	return all
}

// holds checks that the room verifies, and that its messages are exactly these.
func (s *site) holds(want ...string) {
	s.t.Helper()
	var got []string
	for _, e := range s.verified() {
		if e.Post.Verb == record.Say {
			got = append(got, e.Words.Text)
		}
	}
	if strings.Join(got, "|") != strings.Join(want, "|") {
		s.t.Fatalf("the room has the %d messages %.40q, want the %d %.40q", len(got), got, len(want), want)
	}
}

// refusedWith checks the answer to a call that was sent earlier.
func refusedWith(t *testing.T, call *mcptest.Pending, words string) {
	t.Helper()
	result, err := call.Result()
	check(t, err)
	if !result.IsError || !strings.Contains(result.Text, words) {
		t.Fatalf("want a refusal with %q, got:\n%s", words, result.Text)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("no %q in:\n%s", want, text)
	}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(mcptest.Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
