package store

import (
	"context"
	"strings"
)

// A sqliteConn is a connection with its prepared statements.
type sqliteConn struct {
	handle
	engine   *sqliteEngine
	stmts    map[string]uintptr
	unsynced bool
	unlock   func() // set while it holds the write lock
}

// SQLite numbers $1 by where it first stands, and ?1 by its digits.
var sqliteDialect = strings.NewReplacer("NUMBERS", "json_each(?1)", "$", "?")

func (c *sqliteConn) each(query string, args, dest []any, fn func() bool) (err error) {
	stmt := c.stmts[query]
	if stmt == 0 {
		if stmt, err = c.prepare(sqliteDialect.Replace(query)); err != nil {
			return err
		}
		c.stmts[query] = stmt
	}
	return c.run(stmt, args, dest, fn)
}

func (c *sqliteConn) eachOf(query string, values []int64, dest any, fn func(int64)) (err error) {
	args, into := make([]any, 1), []any{dest}
	for i := 0; i < len(values) && err == nil; i++ {
		args[0] = values[i]
		err = c.each(query, args, into, func() bool {
			fn(values[i])
			return false
		})
	}
	return err
}

func (c *sqliteConn) exec(query string, args ...any) error {
	return c.each(query, args, nil, func() bool { return true })
}

func (c *sqliteConn) put(p *put, row []any) error { return c.exec(p.one, row...) }

func (c *sqliteConn) begin(ctx context.Context, mode Mode) (err error) {
	if mode == ReadOnly {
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
	if c.unlock, err = c.engine.lock.take(ctx); err != nil {
		return err
	}
	return c.exec("BEGIN IMMEDIATE")
}

func (c *sqliteConn) commit(announce bool) error {
	if err := c.exec("COMMIT"); err != nil {
		return err
	}
	if c.release(); announce {
		c.engine.wake.touch()
	}
	return nil
}

func (c *sqliteConn) rollback() error {
	defer c.release()
	return c.exec("ROLLBACK")
}

func (c *sqliteConn) release() {
	if c.unlock != nil {
		c.unlock()
		c.unlock = nil
	}
}

func (c *sqliteConn) lost() bool { return false }

func (c *sqliteConn) close() error {
	for _, stmt := range c.stmts {
		c.finalize(stmt)
	}
	c.handle.close()
	return nil
}
