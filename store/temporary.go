package store

import (
	"context"
	"fmt"

	"dispatchroom/store/wake"
)

// OpenTemporary returns an empty room that only this process has. SQLite removes
// the name of its file at once, so nothing stays behind however the process ends.
func OpenTemporary() (*DB, error) {
	c, err := openSQLiteConn("", sqliteDialect.schema())
	if err != nil {
		return nil, err
	}
	b := temporaryBackend{make(chan conn, 1)}
	b.only <- c
	return newDB(b, new(wake.Signal)), nil
}

type temporaryBackend struct{ only chan conn }

func (b temporaryBackend) acquire(ctx context.Context) (conn, bool, error) {
	select {
	case c := <-b.only:
		return c, true, nil
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
}

func (b temporaryBackend) release(c conn, _ bool) { b.only <- c }

func (temporaryBackend) watch() {}

func (temporaryBackend) explain(err error) error {
	return fmt.Errorf("a temporary copy failed; set TMPDIR to a folder with free space (%w)", err)
}

func (temporaryBackend) dialect() dialect { return sqliteDialect }

func (b temporaryBackend) close() error {
	c := <-b.only
	b.only <- c // so that a later call fails, and does not wait
	return c.close()
}
