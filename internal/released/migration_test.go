package released_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/room"
)

// eachOld runs a test on each live fixture that has yet to be migrated.
func eachOld(t *testing.T, test func(t *testing.T, unpacked func() *site)) {
	if testing.Short() {
		t.Skip("it migrates in many processes")
	}
	t.Parallel()
	for _, name := range oldRooms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func() *site {
				s := unpack(t, name)
				s.Renew()
				return s
			})
		})
	}
}

// rows returns all that some queries find, a line a row.
func (s *site) rows(queries ...string) string {
	s.t.Helper()
	db := s.Database()
	var all strings.Builder
	for _, query := range queries {
		rows, err := db.Query(query)
		check(s.t, err)
		columns, err := rows.Columns()
		check(s.t, err)
		values, dest := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range dest {
			dest[i] = &values[i]
		}
		for rows.Next() {
			check(s.t, rows.Scan(dest...))
			for _, value := range values {
				all.WriteString(value.String + " ")
			}
			all.WriteString("\n")
		}
		check(s.t, rows.Err())
	}
	check(s.t, db.Close())
	return strings.TrimSpace(all.String())
}

// oldTables returns what a room of schema 1 holds.
func (s *site) oldTables() string {
	return s.rows(`SELECT * FROM room`, `SELECT * FROM entries ORDER BY seq`, `SELECT * FROM aside ORDER BY kind, name`,
		`SELECT * FROM needs ORDER BY n`, `SELECT * FROM seats ORDER BY handle`, `SELECT * FROM links ORDER BY name, n`)
}

// besideTheRecord returns what a migrated room holds that verify cannot check.
func (s *site) besideTheRecord() string {
	return s.rows(`SELECT * FROM keys ORDER BY 1`, `SELECT * FROM standing_keys ORDER BY 1`, `SELECT * FROM tokens ORDER BY 1`,
		`SELECT * FROM cursors ORDER BY 1`, `SELECT seat, id, doc FROM drafts ORDER BY 1, 2`, `SELECT handle, code FROM invitations ORDER BY 1`,
		`SELECT handle, id FROM return_requests ORDER BY 1, 2`, `SELECT kind, hash, person FROM sign_ins ORDER BY 1, 2`)
}

// migrating returns a function that reports whether a migration that starts from now on has taken its lock.
func (s *site) migrating() func() bool {
	if !s.OnPostgres() {
		job := filepath.Join(s.Folder(), "write.lock.job")
		check(s.t, os.RemoveAll(job))
		return func() bool {
			_, err := os.Stat(job)
			return err == nil
		}
	}
	db, table := s.Database(), s.rows(`SELECT 'room'::regclass::oid`)
	s.t.Cleanup(func() { check(s.t, db.Close()) })
	return func() (locked bool) {
		const query = `SELECT EXISTS (SELECT FROM pg_locks WHERE relation::text = $1 AND mode = 'AccessExclusiveLock' AND granted)`
		check(s.t, db.QueryRow(query, table).Scan(&locked))
		return locked
	}
}

// killMigration starts one, and kills it some time after it has taken its lock.
func (s *site) killMigration(after time.Duration) {
	begun, cmd, exited := s.migrating(), s.command("migrate"), make(chan error, 1)
	check(s.t, cmd.Start())
	go func() { exited <- cmd.Wait() }()
	for len(exited) == 0 && !begun() {
		time.Sleep(200 * time.Microsecond)
	}
	select {
	case err := <-exited:
		check(s.t, err)
	case <-time.After(after):
		if err := cmd.Process.Kill(); !errors.Is(err, os.ErrProcessDone) {
			check(s.t, err)
		}
		s.t.Logf("after %s: %v", after, <-exited)
	}
}

// Each kill comes later than the last, until a migration gets through. So they fall in every part of it, however fast the machine is.
func TestAMigrationThatIsKilledLosesNothing(t *testing.T) {
	eachOld(t, func(t *testing.T, unpacked func() *site) {
		undisturbed := unpacked()
		undisturbed.run("migrate")
		want, random := undisturbed.besideTheRecord(), rand.New(rand.NewPCG(14, 1))
		for interrupted, rooms := 0, 0; interrupted < 16; rooms++ {
			if rooms == 16 {
				t.Fatalf("only %d kills fell inside a migration", interrupted)
			}
			s := unpacked()
			before := s.oldTables()
			for after := time.Duration(0); ; after += time.Duration(random.Int64N(int64(after/2 + 3*time.Millisecond))) {
				s.killMigration(after)
				if s.Schema() != 1 {
					break
				}
				if s.oldTables() != before {
					t.Fatalf("a kill after %s changed the old tables", after)
				}
				interrupted++
			}
			same(t, "what is beside the record", s.besideTheRecord(), want)
			s.isWhole()
			s.run("post", "Still here.", "--as", "owner")
		}
	})
}

func TestSixteenProcessesMigrateARoomOnce(t *testing.T) {
	eachOld(t, func(t *testing.T, unpacked func() *site) {
		undisturbed := unpacked()
		undisturbed.run("migrate")
		s := unpacked()
		var racers sync.WaitGroup
		for i := range 16 {
			commands := [][]string{{"migrate"}, {"ledger"}, {"post", fmt.Sprint("Racer ", i, "."), "--as", "owner"}}
			if !s.OnPostgres() {
				commands = commands[i%3:] // any first use migrates
			}
			racers.Go(func() {
				for _, args := range commands {
					if out, err := s.command(args...).CombinedOutput(); err != nil {
						t.Errorf("dispatch %s: %v\n%s", args[0], err, out)
					}
				}
			})
		}
		racers.Wait()
		log := s.run("export")
		for i := range 16 {
			same(t, fmt.Sprint("the posts of racer ", i), strings.Count(log, fmt.Sprint("Racer ", i, ".")), 1)
		}
		same(t, "what is beside the record", s.besideTheRecord(), undisturbed.besideTheRecord())
		s.continuesTheExport()
		s.verify("--deep")
	})
}

func TestDoctorAndHooksNeverMigrate(t *testing.T) {
	eachOld(t, func(t *testing.T, unpacked func() *site) {
		s := unpacked()
		before := s.oldTables()
		s.refused("dispatch migrate", "doctor")
		hook := s.command("hook", "claude-code", "start")
		hook.Stdin = strings.NewReader(`{"session_id":"one","hook_event_name":"SessionStart"}`)
		said, _ := hook.CombinedOutput() // whatever its exit code
		contains(t, string(said), "dispatch migrate")
		same(t, "that the tables are as they were", s.oldTables() == before, true)
	})
}

func TestOnPostgreSQLOnlyServeMigratesUnasked(t *testing.T) {
	t.Parallel()
	s := unpack(t, "v1/postgres")
	s.refused("dispatch migrate", "ledger")
	s.refused("dispatch migrate", "post", "Anyone here?", "--as", "owner")
	api := s.agent("--seat", "api")
	api.Refused("ledger", nil, "dispatch migrate")
	same(t, "the schema", s.Schema(), 1)

	s.serve()
	api.OK("ledger", mcptest.Args{"query": "schema", "state": "all"}, "Design the schema")
}

// Version 0.1.0 starts each transaction with these, and says "upgrade" and stops if they show a later version.
const (
	oldHeadQuery = `SELECT r.version, r.frozen, r.charter, r.swept, r.due, r.aged, coalesce(e.seq, 0), e.hashes, e.tally
		FROM room r LEFT JOIN entries e ON e.seq = (SELECT max(seq) FROM entries)`
	oldPostgresQuery = `SELECT n, id, changed FROM turns WHERE n >= least($1, (SELECT max(n) FROM turns)) ORDER BY n DESC LIMIT $2`
)

func TestTheFirstReleaseCanStillReadThatItMustBeUpgraded(t *testing.T) {
	eachOld(t, func(t *testing.T, unpacked func() *site) {
		s := unpacked()
		db := s.Database()
		defer func() { check(t, db.Close()) }()
		head, err := db.Prepare(oldHeadQuery) // as a process that is running has it
		check(t, err)
		version := func() (version int64) {
			var frozen bool
			var number int64
			var bytes []byte
			if s.OnPostgres() {
				check(t, db.QueryRow(oldPostgresQuery, 1000, 64).Scan(&number, &number, &bytes))
			}
			check(t, head.QueryRow().Scan(&version, &frozen, &bytes, &number, &number, &number, &number, &bytes, &bytes))
			return version
		}
		same(t, "the version before", version(), 1)
		s.run("migrate")
		same(t, "the version after", version(), 2)
		s.run("post", "Later.", "--as", "owner")
		s.run("rebuild")
		same(t, "the version after some use", version(), 2)
	})
}

func TestARedactionFindsNoCopyFromBeforeTheMigration(t *testing.T) {
	t.Parallel()
	s := unpack(t, "v1/sqlite")
	holders := func() (names []string) {
		for name, content := range s.files() {
			if strings.Contains(content, "Main is broken.") {
				names = append(names, name)
			}
		}
		return names
	}
	if len(holders()) == 0 {
		t.Fatal("the words are in no file to begin with")
	}
	s.run("redact", fmt.Sprint(s.HeededPanic), "--as", "owner")
	same(t, "the files with the words", holders(), nil)
}

// files returns the contents of those in a SQLite room's folder, by name.
func (s *site) files() map[string]string {
	entries, err := os.ReadDir(s.Folder())
	check(s.t, err)
	all := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(s.Folder(), entry.Name()))
		check(s.t, err)
		all[entry.Name()] = string(content)
	}
	return all
}

// holdMigration starts one in this process, and stops it half way until finish is called.
func (s *site) holdMigration() (finish func()) {
	holding, over := make(chan struct{}), make(chan error, 1)
	held, release := context.WithCancel(s.t.Context())
	pause := sync.OnceFunc(func() {
		close(holding)
		<-held.Done()
	})
	r, err := room.Open(room.Options{Home: s.home, Room: s.room, Dir: s.t.TempDir(), Migrating: func(int64, int64) { pause() }})
	check(s.t, err)
	go func() {
		_, err := r.Migrate(s.t.Context())
		over <- errors.Join(err, r.Close())
	}()
	<-holding
	return func() {
		release()
		check(s.t, <-over)
	}
}

func TestCallsDuringALongMigrationAreToldWhyOrWait(t *testing.T) {
	eachOld(t, func(t *testing.T, unpacked func() *site) {
		s := unpacked()
		finish := s.holdMigration()
		second := s.command("migrate")
		check(t, second.Start())
		reader := s.agent() // whose start is answered
		reader.Refused("ledger", nil, "the upgrade of this room's tables")

		waiting := reader.Go("ledger", mcptest.Args{"query": "schema", "state": "all"})
		time.Sleep(500 * time.Millisecond) // so that it most often begins before the migration ends
		finish()
		result, err := waiting.Result()
		check(t, err)
		contains(t, result.Text, "Design the schema")
		check(t, second.Wait())
	})
}
