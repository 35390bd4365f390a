package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrLingering says that a reader kept [DB.Scrub] from finishing.
var ErrLingering = errors.New("another process is still reading an earlier state of the room")

var errNotOwner = errors.New("only the database role that owns the room's tables can rewrite them")

// Scrub rewrites the database's files without what was deleted from them. Writers wait meanwhile.
func (db *DB) Scrub(ctx context.Context) error {
	c, _, err := db.backend.acquire(ctx)
	if err == nil {
		err = c.scrub(ctx)
		db.backend.release(c, err == nil)
	}
	if err == nil || errors.Is(err, ErrLingering) || errors.Is(err, errNotOwner) {
		return err
	}
	return db.backend.explain(err)
}

const scrubJob = "a redaction"

// scrub vacuums, since secure_delete would tax every write and still miss the
// copies that moving rows between pages leaves behind. Then it empties the
// write-ahead log, for which SQLite waits out readers up to its busy timeout.
func (c *sqliteConn) scrub(ctx context.Context) (err error) {
	if c.unlock, err = c.backend.lock.Take(ctx); err != nil {
		return err
	}
	defer c.release()
	if err := c.long(scrubJob); err != nil {
		return err
	}
	// Merging the search index drops the keys of what was deleted from it.
	if err := c.script(`PRAGMA synchronous = FULL; INSERT INTO search (search) VALUES ('optimize'); VACUUM`); err != nil {
		return err
	}
	c.unsynced = false
	var busy, frames, copied int
	err = c.each("PRAGMA wal_checkpoint(TRUNCATE)", nil, []any{&busy, &frames, &copied}, func() bool { return false })
	if err == nil && busy != 0 {
		return ErrLingering
	}
	return err
}

// scrub rewrites the tables that hold words. The server's own log is its keeper's to expire.
func (c *postgresConn) scrub(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	// For a role that may not rewrite a table, the server only warns.
	var before, after uint32
	const file = `SELECT pg_relation_filenode('entries')`
	if err := c.QueryRow(ctx, file).Scan(&before); err != nil {
		return err
	}
	if _, err := c.Exec(ctx, "VACUUM (FULL) entries, needs, need_tags, seats, search, drafts, requests"); err != nil {
		return err
	}
	if err := c.QueryRow(ctx, file).Scan(&after); err != nil || after != before {
		return err
	}
	return errNotOwner
}

// Damage returns the first thing that the database itself finds wrong with the
// tables that have an index of their own or, with all, with any page. It is empty if there is none.
func (tx *Tx) Damage(all bool) string {
	if _, ours := tx.conn.(*sqliteConn); !ours {
		return "" // a server guards its own files
	}
	tables := []string{"needs", "seats", "questions", "keys", "drafts"}
	if all {
		tables = []string{"1"} // as a number, the most findings to list
	}
	for _, table := range tables {
		if found := column[string](tx, fmt.Sprintf("PRAGMA integrity_check(%s)", table)); len(found) > 0 && !slices.Equal(found, []string{"ok"}) {
			return found[0]
		}
	}
	return ""
}
