//go:build unix

package drill

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

// A trap stops a returning server at one step of its key's rotation, from the
// outside. It returns how to tell that the server is there, and how to clear the way.
type trap func(s site) (caught func() bool, clear func())

// The server has read its key and waits for the room's write lock.
func beforeTheNextKey(s site) (func() bool, func()) {
	write, folder := flock.New(s.only("rooms/*/write.lock")), flock.New(s.only("standing/*/lock"))
	must(s.t, write.Lock())
	return func() bool {
		free, err := folder.TryLock()
		must(s.t, err)
		must(s.t, folder.Unlock())
		return !free
	}, func() { must(s.t, write.Unlock()) }
}

// The next key is on disk, and the statement that gives the room its hash never ends.
func beforeTheCommit(s site) (func() bool, func()) {
	byHand := func(statements string) {
		db, err := sql.Open("sqlite", s.only("rooms/*/room.db"))
		must(s.t, err)
		_, err = db.Exec(statements)
		must(s.t, err)
		must(s.t, db.Close())
	}
	byHand(`CREATE VIEW endless AS WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT n FROM up;
		CREATE TRIGGER trap BEFORE INSERT ON standing_keys BEGIN SELECT max(n) FROM endless; END`)
	keys := len(s.standingKeys("api"))
	return func() bool { return len(s.standingKeys("api")) > keys }, func() { byHand(`DROP TRIGGER trap; DROP VIEW endless`) }
}

// The room has taken the next key. The file that announces a commit is a pipe
// that nobody reads, so the server never gets to drop the old one.
func afterTheCommit(s site) (func() bool, func()) {
	wake, returns := s.only("rooms/*/wake"), len(s.posts("r:return"))
	must(s.t, os.Remove(wake))
	must(s.t, syscall.Mkfifo(wake, 0o600))
	return func() bool { return len(s.posts("r:return")) > returns }, func() {
		must(s.t, os.Remove(wake))
		must(s.t, os.WriteFile(wake, nil, 0o600))
	}
}

// arrive starts a server and asks it for the seat api, without waiting for an answer.
func (s site) arrive(flags []string) *mcptest.Client {
	s.t.Helper()
	c, err := mcptest.Spawn(testbin.Command(s.t, s.home, s.dir, append([]string{"mcp"}, flags...)...))
	must(s.t, err)
	s.t.Cleanup(c.Kill)
	c.Request("initialize", A{"protocolVersion": "2025-11-25", "capabilities": A{}, "clientInfo": A{"name": "drill", "version": "1"}})
	c.Go("join", A{"handle": "api"})
	return c
}

func TestAKillAtEachStepOfRotationLocksNobodyOut(t *testing.T) {
	steps := []struct {
		name          string
		trap          trap
		keys, returns int // that the killed server adds
	}{
		{"before the next key", beforeTheNextKey, 0, 0},
		{"before the commit", beforeTheCommit, 1, 0},
		{"after the commit", afterTheCommit, 1, 1},
	}
	for way, flags := range map[string][]string{"launch": {"--seat", "api"}, "walk-in": nil} {
		for _, step := range steps {
			t.Run(way+"/"+step.name, func(t *testing.T) {
				s := newSite(t)
				need, api := s.need("Add the limiter"), s.start(flags...)
				api.OK("join", A{"handle": "api"})
				api.OK("claim", A{"need": need})
				api.Kill()

				// The second death starts from what the first left behind.
				for death := 1; death <= 2; death++ {
					s.owner("post", fmt.Sprint("before death ", death), "--to", "api")
					caught, clear := step.trap(s)
					doomed := s.arrive(flags)
					s.until("the server is "+step.name, caught)
					doomed.Kill()
					clear()
					if keys, returns := len(s.standingKeys("api")), len(s.posts("r:return")); keys != 1+death*step.keys || returns != death*step.returns {
						t.Fatalf("death %d left %d keys and %d returns, so it was not %s", death, keys, returns, step.name)
					}
				}

				api = s.start(flags...)
				api.OK("join", A{"handle": "api"}, "You are api", need)
				api.OK("read_since", nil, "before death 1", "before death 2")
				if keys := s.standingKeys("api"); len(keys) != 1 {
					t.Fatalf("%d keys are on file after a whole rotation", len(keys))
				}
				s.stands(need, "claimed", "api")
				s.sameSeat("api")
			})
		}
	}
}

// The traps cannot stop a server inside the writing of a file, so these kills fall anywhere in a return.
func TestKillsAtRandomMomentsOfAReturn(t *testing.T) {
	s := newSite(t)
	need, api := s.need("Add the limiter"), s.seat("api")
	api.OK("claim", A{"need": need})
	api.Kill()
	start := time.Now()
	s.seat("api").Kill()
	whole, random := time.Since(start), rand.New(rand.NewPCG(3, 1))

	for range 40 {
		doomed := s.arrive([]string{"--seat", "api"})
		time.Sleep(time.Duration(random.Int64N(int64(whole))))
		doomed.Kill()
	}
	s.seat("api").OK("status", A{"doing": "still here"}, "on "+need)
	files, err := os.ReadDir(filepath.Dir(s.only("standing/*/seat-api.json")))
	must(t, err)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), ".") {
			t.Errorf("a half-written key file stays behind: %s", file.Name())
		}
	}
	s.sameSeat("api")
}
