// Package released unpacks rooms that released versions wrote, for the tests that hold every later version to them.
// The README in testdata says what the rooms hold.
package released

import (
	"archive/zip"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // the driver

	"dispatchroom/internal/pgtest"
)

// A Manifest holds a fixture's throwaway secrets, and the numbers of the posts that tests refer to.
type Manifest struct {
	Room       string    `json:"room"`
	FrozenAt   time.Time `json:"frozenAt"`
	Passphrase string    `json:"passphrase"`
	ReceiptOf  int64     `json:"receiptOf"`

	// A read-only room has none of the rest.
	Needs       map[string]int64 `json:"needs"`
	HeededPanic int64            `json:"heededPanic"`
	OpenPanic   int64            `json:"openPanic"`
	Token       string           `json:"token"`
	Code        string           `json:"code"`
	DeskCookie  string           `json:"deskCookie"`
	DeskLink    string           `json:"deskLink"`
	ServedAt    string           `json:"servedAt"`
	Board       BoardRequest     `json:"board"`
}

// A BoardRequest made a task under an Idempotency-Key.
type BoardRequest struct {
	Token string `json:"token"`
	Key   string `json:"key"`
	Body  string `json:"body"`
	Task  string `json:"task"`
}

// A Fixture is one test's own copy of a released room.
type Fixture struct {
	Manifest
	// Address is the value of --room: the room's name, or a postgres:// URL.
	Address string

	t   testing.TB
	dir string
}

// Unpack copies a fixture, such as "v1/sqlite", into a temporary folder. One that
// has a dump is loaded into a new room of [pgtest.Room].
func Unpack(t testing.TB, name string) *Fixture {
	t.Helper()
	f := &Fixture{t: t, dir: t.TempDir()}
	archive, err := zip.OpenReader(filepath.Join("testdata", name+".zip"))
	f.check(err)
	f.check(os.CopyFS(f.dir, archive))
	f.check(archive.Close())
	f.check(json.Unmarshal(f.Read("manifest.json"), &f.Manifest))
	f.Address = f.Room
	if _, err := os.Stat(f.Path("dump.sql")); err == nil {
		f.loadDump()
	}
	return f
}

// Path returns the path of one of the fixture's files.
func (f *Fixture) Path(name string) string { return filepath.Join(f.dir, name) }

// Read returns one of the fixture's files.
func (f *Fixture) Read(name string) []byte {
	f.t.Helper()
	content, err := os.ReadFile(f.Path(name))
	f.check(err)
	return content
}

// Home returns the room's home folder.
func (f *Fixture) Home() string { return f.Path("home") }

// OnPostgres reports whether the room is on PostgreSQL.
func (f *Fixture) OnPostgres() bool { return f.Address != f.Room }

// Folder returns the folder of a room on SQLite.
func (f *Fixture) Folder() string { return filepath.Join(f.Home(), "rooms", f.Room) }

// Database opens the room's tables for SQL by hand.
func (f *Fixture) Database() *sql.DB {
	f.t.Helper()
	if f.OnPostgres() {
		return stdlib.OpenDB(*pgtest.Config(f.t, f.Address))
	}
	db, err := sql.Open("sqlite", filepath.Join(f.Folder(), "room.db")+"?_pragma=busy_timeout(60000)")
	f.check(err)
	return db
}

// Exec runs statements on the room's tables.
func (f *Fixture) Exec(statements string) {
	f.t.Helper()
	db := f.Database()
	_, err := db.Exec(statements)
	f.check(errors.Join(err, db.Close()))
}

func (f *Fixture) loadDump() {
	f.t.Helper()
	f.Address = pgtest.Room(f.t)
	schema := pgtest.Config(f.t, f.Address).RuntimeParams["search_path"]
	f.Exec(strings.ReplaceAll(string(f.Read("dump.sql")), "dispatch_"+f.Room, schema))
}

func (f *Fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}
