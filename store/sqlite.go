package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"dispatchroom/store/lock"
	"dispatchroom/store/wake"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// The files in a room's folder, beside SQLite's own.
const (
	databaseName = "room.db"
	lockName     = "write.lock"
	wakeName     = "wake"
	// The marker is written once the tables exist. With it, a database that is
	// missing or empty is a lost room, and not one that has yet to be made.
	markerName = "made"
)

// ExistsIn reports whether a folder holds a room.
func ExistsIn(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, markerName))
	return err == nil
}

var sqliteDialect = dialect{
	types:  strings.NewReplacer("ROWKEY", "INTEGER PRIMARY KEY", "BYTES", "BLOB", "NAME", "TEXT", "CLUSTERED", "WITHOUT ROWID"),
	time:   `strftime('%Y-%m-%dT%H:%M:%fZ', $1 / 1000.0, 'unixepoch')`,
	doc:    `$1 ->> '$2'`,
	word:   `CAST($1 AS TEXT) ->> '$2'`,
	json:   `%s`,
	more:   `CREATE VIRTUAL TABLE search USING fts5(keys, content='', contentless_delete=1, detail=none, tokenize='ascii');`,
	search: sqliteSearch,
}

type sqliteBackend struct {
	dir     string
	lock    lock.File
	wake    wake.File
	changed wake.Signal
	idle    pool
}

// OpenSQLite opens the room in a folder. If there is none it returns
// [ErrNoRoom] or, with create, makes one that has no entries.
func OpenSQLite(ctx context.Context, dir string, create bool) (*DB, error) {
	// fdatasync is as durable, and spares the file system a journal commit for the file's times.
	_, _ = sqlite.Fdatasync(true) // systems without it keep their own full sync

	b := &sqliteBackend{dir: dir, lock: lock.New(filepath.Join(dir, lockName)), wake: wake.File{Path: filepath.Join(dir, wakeName)}}
	_, err := os.Stat(filepath.Join(dir, markerName))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(b.database()); errors.Is(err, fs.ErrNotExist) && !create {
			return nil, ErrNoRoom
		}
		err = b.make(ctx)
	}
	if err != nil {
		return nil, b.explain(err)
	}
	if info, err := os.Stat(b.database()); err != nil || info.Size() == 0 {
		return nil, fmt.Errorf("the room's database %s is missing or empty; put it back or run `dispatch restore`, or start anew with `dispatch rooms delete`", b.database())
	}
	return newDB(b, &b.changed), nil
}

func (b *sqliteBackend) database() string { return filepath.Join(b.dir, databaseName) }

const sqlitePragmas = `PRAGMA busy_timeout = 5000; PRAGMA synchronous = FULL; PRAGMA fullfsync = 1;
	PRAGMA checkpoint_fullfsync = 1; PRAGMA journal_size_limit = 16777216`

// open connects with the parameters of an SQLite URI.
func (b *sqliteBackend) open(parameters string) (*sqliteConn, error) {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(b.database()), "/")
	c, err := openSQLiteConn((&url.URL{Scheme: "file", Path: path, RawQuery: parameters}).String(), sqlitePragmas)
	if err == nil {
		c.backend = b
	}
	return c, err
}

// make creates the tables, unless another process has. It holds the write
// lock, since switching a new file to WAL does not wait for other openers.
func (b *sqliteBackend) make(ctx context.Context) (err error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	unlock, err := b.lock.Take(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if ExistsIn(b.dir) {
		return nil
	}

	c, err := b.open("mode=rwc")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	var tables int
	if err := c.each(`SELECT count(*) FROM sqlite_schema`, nil, []any{&tables}, func() bool { return false }); err != nil {
		return err
	}
	if tables == 0 {
		if err := os.Chmod(b.database(), 0o600); err != nil {
			return err
		}
		// A post changes a dozen pages by a few bytes each, so small ones are quicker to commit.
		if err := c.script("PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; BEGIN; " + sqliteDialect.schema() + " COMMIT"); err != nil {
			return err
		}
	}
	return errors.Join(
		os.WriteFile(b.wake.Path, nil, 0o600),
		os.WriteFile(filepath.Join(b.dir, markerName), nil, 0o600),
		syncFolders(b.dir, filepath.Dir(b.dir), filepath.Dir(filepath.Dir(b.dir))),
	)
}

// syncFolders makes the names of new files and folders last.
func syncFolders(dirs ...string) error {
	for _, dir := range dirs {
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		_ = f.Sync() // Windows cannot sync a folder, and has no need to
		if err := f.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (b *sqliteBackend) acquire(context.Context) (conn, bool, error) {
	if c := b.idle.take(); c != nil {
		return c, true, nil
	}
	c, err := b.open("mode=rw")
	if _, unshared := os.Stat(b.database() + "-shm"); unwritable(err) && errors.Is(unshared, fs.ErrNotExist) {
		c, err = b.openUnshared()
	}
	if err != nil {
		return nil, false, err
	}
	return c, false, nil
}

// openUnshared reads a database that nobody has open, where the files that readers share cannot be made.
func (b *sqliteBackend) openUnshared() (*sqliteConn, error) {
	parameters := "mode=ro&immutable=1"
	if _, err := os.Stat(b.database() + "-wal"); err == nil {
		// Without locks, and in this mode, SQLite indexes the write-ahead log in memory.
		unlocked := "unix-none"
		if runtime.GOOS == "windows" {
			unlocked = "win32-none"
		}
		parameters = "mode=ro&_pragma=locking_mode(exclusive)&vfs=" + unlocked
	}
	c, err := b.open(parameters)
	if err == nil {
		c.once = true
	}
	return c, err
}

func (b *sqliteBackend) release(c conn, sound bool) { b.idle.put(c, sound && !c.(*sqliteConn).once) }

func (b *sqliteBackend) watch() { b.wake.Watch(&b.changed) }

func (b *sqliteBackend) dialect() dialect { return sqliteDialect }

func (b *sqliteBackend) close() error { return errors.Join(b.idle.close(), b.wake.Close()) }

func sqliteCode(err error) int {
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		return refusal.Code() & 0xff
	}
	return 0
}

func unwritable(err error) bool {
	code := sqliteCode(err)
	return code == codes.SQLITE_READONLY || code == codes.SQLITE_CANTOPEN || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

func (b *sqliteBackend) explain(err error) error {
	switch code := sqliteCode(err); {
	case errors.Is(err, lock.ErrTimeout), code == codes.SQLITE_BUSY:
		return &BusyError{Job: b.lock.Job(), hint: "; resume or end the stopped process that has a file in " + b.dir + " open"}
	case code == codes.SQLITE_FULL, code == codes.SQLITE_IOERR:
		return fmt.Errorf("the disk that holds %s is full or failing; free some space (%w)", b.dir, err)
	case unwritable(err):
		return fmt.Errorf("%s %w; check its permissions (%w)", b.dir, ErrReadOnly, err)
	case code == codes.SQLITE_CORRUPT, code == codes.SQLITE_NOTADB:
		return fmt.Errorf("the database in %s is damaged; run `dispatch verify`, and `dispatch restore` from a backup (%w)", b.dir, err)
	}
	return err
}
