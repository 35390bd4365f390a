package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"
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

var sqliteTypes = strings.NewReplacer("ROWKEY", "INTEGER PRIMARY KEY", "BYTES", "BLOB", "NAME", "TEXT", "CLUSTERED", "WITHOUT ROWID", "SEATKEY", "rank")

type sqliteEngine struct {
	dir  string
	lock fileLock
	wake wakeFile
}

// ExistsIn reports whether a folder holds a room.
func ExistsIn(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, markerName))
	return err == nil
}

// OpenSQLite opens the room in a folder. If there is none it returns
// [ErrNoRoom] or, with create, makes one that has no entries.
func OpenSQLite(ctx context.Context, dir string, create bool) (*DB, error) {
	// fdatasync is as durable, and spares the file system a journal commit for the file's times.
	_, _ = sqlite.Fdatasync(true) // systems without it keep their own full sync
	e := &sqliteEngine{dir: dir, lock: newFileLock(filepath.Join(dir, lockName)), wake: wakeFile{path: filepath.Join(dir, wakeName)}}
	database := filepath.Join(dir, databaseName)
	_, err := os.Stat(filepath.Join(dir, markerName))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(database); errors.Is(err, fs.ErrNotExist) && !create {
			return nil, ErrNoRoom
		}
		err = e.make(ctx)
	}
	if e.lock.file.close(); err != nil {
		return nil, e.explain(err)
	}
	if info, err := os.Stat(database); err != nil || info.Size() == 0 {
		return nil, fmt.Errorf("the room's database %s is missing or empty; put it back or run `dispatch restore`, or start anew with `dispatch rooms delete`", database)
	}
	return newDB(e), nil
}

const sqlitePragmas = `PRAGMA busy_timeout = 5000; PRAGMA synchronous = FULL; PRAGMA fullfsync = 1;
	PRAGMA checkpoint_fullfsync = 1; PRAGMA journal_size_limit = 16777216`

func (e *sqliteEngine) open(flags int32) (*sqliteConn, error) {
	h, err := openHandle(filepath.Join(e.dir, databaseName), flags)
	if err != nil {
		return nil, err
	}
	if err := h.script(sqlitePragmas); err != nil {
		h.close()
		return nil, err
	}
	return &sqliteConn{handle: h, engine: e, stmts: map[string]uintptr{}}, nil
}

// make creates the tables, unless another process has. It holds the write
// lock, since switching a new file to WAL does not wait for other openers.
func (e *sqliteEngine) make(ctx context.Context) (err error) {
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return err
	}
	unlock, err := e.lock.take(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if ExistsIn(e.dir) {
		return nil
	}
	c, err := e.open(lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_CREATE)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	var tables int
	if err := c.each(`SELECT count(*) FROM sqlite_schema`, nil, []any{&tables}, func() bool { return false }); err != nil {
		return err
	}
	if tables == 0 {
		if err := os.Chmod(filepath.Join(e.dir, databaseName), 0o600); err != nil {
			return err
		}
		if err := c.script("PRAGMA journal_mode = WAL; BEGIN; " + sqliteTypes.Replace(strings.Join(schema, ";\n")) + "; COMMIT"); err != nil {
			return err
		}
	}
	return errors.Join(
		os.WriteFile(e.wake.path, nil, 0o600),
		os.WriteFile(filepath.Join(e.dir, markerName), nil, 0o600),
		syncFolders(e.dir, filepath.Dir(e.dir), filepath.Dir(filepath.Dir(e.dir))),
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

func (e *sqliteEngine) connect(context.Context) (conn, error) {
	return e.open(lib.SQLITE_OPEN_READWRITE)
}

func (e *sqliteEngine) watch(b *bell) { e.wake.watch(b) }

func (e *sqliteEngine) close() error {
	e.lock.file.close()
	return e.wake.close()
}

func (e *sqliteEngine) explain(err error) error {
	code := 0
	if refusal, ok := errors.AsType[*sqliteError](err); ok {
		code = int(refusal.code & 0xff)
	}
	switch {
	case errors.Is(err, ErrBusy), code == lib.SQLITE_BUSY:
		return fmt.Errorf("%w; resume or end the stopped process that has a file in %s open", ErrBusy, e.dir)
	case code == lib.SQLITE_FULL, code == lib.SQLITE_IOERR:
		return fmt.Errorf("the disk that holds %s is full or failing; free some space (%w)", e.dir, err)
	case code == lib.SQLITE_READONLY, code == lib.SQLITE_CANTOPEN, errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s cannot be written; check its permissions (%w)", e.dir, err)
	case code == lib.SQLITE_CORRUPT, code == lib.SQLITE_NOTADB:
		return fmt.Errorf("the database in %s is damaged; run `dispatch verify`, and `dispatch restore` from a backup (%w)", e.dir, err)
	}
	return err
}
