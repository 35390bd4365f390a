//go:build unix

package store

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"dispatchroom/internal/pgtest"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

const writerEnv = "DISPATCH_STORE_TEST_WRITER"

// With writerEnv set to a folder, the test binary is a writing process: it says
// that it is ready, then makes the room if need be and adds an entry for each line of its input.
func TestMain(m *testing.M) {
	dir := os.Getenv(writerEnv)
	if dir == "" {
		os.Exit(pgtest.Main(m))
	}
	fmt.Println("ready")
	var db *DB
	var err error
	for lines := bufio.NewScanner(os.Stdin); err == nil && lines.Scan(); {
		if db == nil {
			db, err = OpenSQLite(context.Background(), dir, true)
		}
		if err == nil {
			err = db.Run(context.Background(), Synced, add(lines.Text()))
		}
		fmt.Println(err)
	}
}

type writer struct {
	t   *testing.T
	in  io.WriteCloser
	out *bufio.Scanner
}

func startWriter(t *testing.T, dir string) writer {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), writerEnv+"="+dir)
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	w := writer{t, in, bufio.NewScanner(out)}
	w.out.Scan()
	return w
}

func (w writer) send(seat string) {
	_, err := fmt.Fprintln(w.in, seat)
	must(w.t, err)
}

func (w writer) written() {
	w.t.Helper()
	w.out.Scan()
	if w.out.Text() != "<nil>" {
		w.t.Fatalf("the writer says %q", w.out.Text())
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *DB {
	t.Helper()
	db, err := OpenSQLite(t.Context(), dir, true)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func add(seat string) func(*Tx) error {
	return func(tx *Tx) error {
		some := []byte{1}
		tx.Head.Charter = &rules.Charter{}
		tx.Append(&Entry{Seq: tx.Head.Seq + 1, Signed: record.Signed{Record: some, Sig: some}, Facts: Facts{Seat: seat}, Hashes: some})
		return nil
	}
}

func authors(t *testing.T, db *DB) (seats []string) {
	t.Helper()
	must(t, db.Run(t.Context(), ReadOnly, func(tx *Tx) error {
		seats = column[string](tx, `SELECT seat FROM entries ORDER BY seq`)
		return nil
	}))
	return seats
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestACancelledWriteIsWholeOrNothingAndSaysWhich(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)

	ctx, cancel := context.WithCancel(t.Context())
	must(t, db.Run(ctx, Synced, func(tx *Tx) error {
		_ = add("before")(tx)
		time.AfterFunc(time.Millisecond, cancel)
		// Long enough that the driver would interrupt it.
		tx.one(`WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up LIMIT 200000) SELECT max(n) FROM up`, nil, new(int))
		<-ctx.Done()
		return add("after")(tx)
	}))

	lock := flock.New(filepath.Join(dir, lockName))
	must(t, lock.Lock())
	ctx, cancel = context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := db.Run(ctx, Synced, add("never began")); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a write that was cancelled in the queue gives %v", err)
	}
	must(t, lock.Unlock())

	err := db.Run(t.Context(), Synced, func(tx *Tx) error {
		_ = add("rolled back")(tx)
		tx.exec(`INSERT OR ROLLBACK INTO entries SELECT * FROM entries`) // ends the transaction, as an interruption would
		return add("alone")(tx)
	})
	if err == nil {
		t.Fatal("a transaction that the database ended was acknowledged")
	}

	must(t, db.Run(t.Context(), Synced, add("next")))
	if got := authors(t, db); !slices.Equal(got, []string{"before", "after", "next"}) {
		t.Fatalf("the log is %q", got)
	}
}

// locks returns the system's list of file locks on a path, a line each.
func locks(t *testing.T, path string) (lines []string) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	all, err := os.ReadFile("/proc/locks")
	if err != nil {
		t.Skip("this system does not list its file locks")
	}
	for line := range strings.Lines(string(all)) {
		if strings.Contains(line, fmt.Sprintf(":%d ", info.Sys().(*syscall.Stat_t).Ino)) {
			lines = append(lines, line)
		}
	}
	return lines
}

// Writers starve where they poll. Here each sleeps in the system's queue, and so has its turn.
func TestWaitingWritersQueueAndNoneStarves(t *testing.T) {
	const writers, each = 16, 20
	dir := t.TempDir()
	db, all := open(t, dir), make([]writer, writers)
	for i := range all {
		all[i] = startWriter(t, dir)
	}
	must(t, db.Run(t.Context(), Synced, func(*Tx) error {
		for i, w := range all {
			w.send(strings.TrimSpace(strings.Repeat(strconv.Itoa(i)+"\n", each)))
		}
		until(t, "all writers are queued behind this one", func() bool { return len(locks(t, filepath.Join(dir, lockName))) == 1+writers })
		return nil
	}))
	for _, w := range all {
		for range each {
			w.written()
		}
	}
	if got := len(authors(t, db)); got != writers*each {
		t.Fatalf("%d entries, want %d", got, writers*each)
	}
}

func TestManyProcessesSwitchOneNewFileToWAL(t *testing.T) {
	for range 3 {
		dir := filepath.Join(t.TempDir(), "rooms", "new")
		all := make([]writer, 16)
		for i := range all {
			all[i] = startWriter(t, dir)
		}
		for _, w := range all {
			w.send("first")
		}
		for _, w := range all {
			w.written()
		}
		must(t, open(t, dir).Run(t.Context(), ReadOnly, func(tx *Tx) error {
			if mode := column[string](tx, `PRAGMA journal_mode`); tx.Head.Seq != 16 || !slices.Equal(mode, []string{"wal"}) {
				t.Errorf("%d entries in the mode %q", tx.Head.Seq, mode)
			}
			return nil
		}))
	}
}

func TestOnlyAnUnsyncedWriteSkipsTheSync(t *testing.T) {
	db := open(t, t.TempDir())
	const normal, full = 1, 2
	for _, mode := range []Mode{Synced, Unsynced, Synced, Unsynced, Synced} {
		must(t, db.Run(t.Context(), mode, func(tx *Tx) error {
			got := slices.Concat(column[int](tx, `SELECT * FROM pragma_synchronous`), column[int](tx, `SELECT * FROM pragma_fullfsync`))
			if want := []int{map[Mode]int{Synced: full, Unsynced: normal}[mode], 1}; !slices.Equal(got, want) {
				t.Errorf("mode %d runs with synchronous and fullfsync at %v", mode, got)
			}
			return nil
		}))
	}
}

// Closing any other descriptor of one of SQLite's files would drop this process's locks on it.
func TestWakingLeavesTheDatabasesFilesAlone(t *testing.T) {
	dir := t.TempDir()
	db, other := open(t, dir), startWriter(t, dir)
	must(t, db.Run(t.Context(), Synced, add("here")))
	changed := db.Changed()
	other.send("there")
	other.written()
	select {
	case <-changed:
	case <-time.After(time.Minute):
		t.Fatal("another process's commit woke nobody")
	}
	second, err := OpenSQLite(t.Context(), dir, false)
	must(t, err)
	if got := authors(t, second); len(got) != 2 {
		t.Fatalf("the woken reader sees %q", got)
	}
	must(t, second.Close())

	db.Changed()
	for _, name := range []string{databaseName, databaseName + "-shm"} {
		ours := func(line string) bool { return slices.Contains(strings.Fields(line), strconv.Itoa(os.Getpid())) }
		if !slices.ContainsFunc(locks(t, filepath.Join(dir, name)), ours) {
			t.Errorf("this process has lost its lock on %s", name)
		}
	}
}

func TestStatementsArePreparedOnce(t *testing.T) {
	db := open(t, t.TempDir())
	var first map[string]*sql.Stmt
	for range 3 {
		must(t, db.Run(t.Context(), Synced, add("api")))
		idle := db.backend.(*sqliteBackend).idle.idle
		kept := idle[0].conn.(*sqliteConn).stmts
		if first == nil {
			first = maps.Clone(kept)
		}
		if len(idle) != 1 || len(kept) == 0 || !maps.Equal(kept, first) {
			t.Fatalf("the same write prepared anew: %d statements on %d connections", len(kept), len(idle))
		}
	}
}

func TestAnyFolderNameHoldsARoom(t *testing.T) {
	for _, name := range []string{"two words", "why?mode=memory", "c#", "100%", "a%20b", "x&_pragma=query_only(1)", "räume"} {
		parent := t.TempDir()
		dir := filepath.Join(parent, name)
		must(t, open(t, dir).Run(t.Context(), Synced, add("api")))
		beside, err := os.ReadDir(parent)
		must(t, err)
		if _, err := os.Stat(filepath.Join(dir, databaseName)); err != nil || len(beside) != 1 || len(authors(t, open(t, dir))) != 1 {
			t.Errorf("the room in %q went elsewhere: %v, %v", name, beside, err)
		}
	}
}

// The driver is generated against one libc, and may corrupt memory with another.
func TestLibcIsAtTheDriversVersion(t *testing.T) {
	list := func(format, module string) string {
		out, err := exec.Command("go", "list", "-m", "-f", format, module).Output()
		must(t, err)
		return strings.TrimSpace(string(out))
	}
	drivers, err := os.ReadFile(list("{{.GoMod}}", "modernc.org/sqlite"))
	must(t, err)
	if ours := list("{{.Path}} {{.Version}}", "modernc.org/libc"); !strings.Contains(string(drivers), ours+"\n") {
		t.Fatalf("the build uses %s, and the driver's go.mod says:\n%s", ours, drivers)
	}
}
