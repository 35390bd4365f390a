package store

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strings"
)

// A sqliteConn is a connection with its prepared statements.
type sqliteConn struct {
	db       *sql.DB // of this one connection
	conn     *sql.Conn
	backend  *sqliteBackend // nil for a temporary database
	stmts    map[string]*sql.Stmt
	once     bool // it sees no later change, so it serves one transaction
	unsynced bool
	unlock   func() // set while it holds the write lock
	endJob   func()
}

// No statement is interrupted: a write whose context ends may have committed all the same.
var uninterrupted = context.Background()

func openSQLiteConn(name, script string) (*sqliteConn, error) {
	db, err := sql.Open("sqlite", name)
	if err != nil {
		return nil, err
	}
	c := &sqliteConn{db: db, stmts: map[string]*sql.Stmt{}}
	if c.conn, err = db.Conn(uninterrupted); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := c.script(script); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// SQLite compiles a statement anew for each value of a limit that is an argument by itself.
var bareLimit = regexp.MustCompile(`(LIMIT|OFFSET) (\$\d+)`)

func (c *sqliteConn) prepare(query string) (stmt *sql.Stmt, err error) {
	if stmt = c.stmts[query]; stmt != nil {
		return stmt, nil
	}
	spelled := numbersTable.ReplaceAllString(query, "json_each($1)")
	spelled = bareLimit.ReplaceAllString(spelled, "$1 $2 + 0")
	// SQLite numbers $1 by where it first stands, and ?1 by its digits.
	if stmt, err = c.conn.PrepareContext(uninterrupted, strings.ReplaceAll(spelled, "$", "?")); err == nil {
		c.stmts[query] = stmt
	}
	return stmt, err
}

func (c *sqliteConn) each(query string, args, dest []any, fn func() bool) error {
	stmt, err := c.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // Err has what matters
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil || !fn() {
			return err
		}
	}
	return rows.Err()
}

func (c *sqliteConn) exec(query string, args ...any) error {
	stmt, err := c.prepare(query)
	if err == nil {
		_, err = stmt.Exec(args...)
	}
	return err
}

func (c *sqliteConn) script(statements string) error {
	_, err := c.conn.ExecContext(uninterrupted, statements)
	return err
}

func (c *sqliteConn) begin(ctx context.Context, mode Mode) (err error) {
	if mode == ReadOnly || c.backend == nil {
		return c.exec("BEGIN")
	}
	if unsynced := mode == Unsynced; unsynced != c.unsynced {
		// A pragma acts when it is prepared, so it cannot be a kept statement.
		pragma := "PRAGMA synchronous = FULL"
		if unsynced {
			pragma = "PRAGMA synchronous = NORMAL"
		}
		if err := c.script(pragma); err != nil {
			return err
		}
		c.unsynced = unsynced
	}
	if c.unlock, err = c.backend.lock.Take(ctx); err != nil {
		return err
	}
	return c.exec("BEGIN IMMEDIATE")
}

func (c *sqliteConn) long(job string) (err error) {
	if c.unlock != nil && c.endJob == nil {
		c.endJob, err = c.backend.lock.AnnounceJob(job)
	}
	return err
}

func (c *sqliteConn) commit(announce bool) error {
	if err := c.exec("COMMIT"); err != nil {
		return err
	}
	c.release()
	if announce && c.backend != nil {
		c.backend.wake.Touch()
	}
	return nil
}

func (c *sqliteConn) rollback() error {
	defer c.release()
	return c.exec("ROLLBACK")
}

func (c *sqliteConn) release() {
	for _, end := range []*func(){&c.endJob, &c.unlock} {
		if *end != nil {
			(*end)()
			*end = nil
		}
	}
}

func (c *sqliteConn) hungUp() bool { return false }

func (c *sqliteConn) close() (err error) {
	for _, stmt := range c.stmts {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.conn.Close(), c.db.Close())
}
