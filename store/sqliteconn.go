package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"
)

// A sqliteConn is a connection with its prepared statements. It speaks to the
// driver itself, since a [DB] is its pool, and database/sql would copy each value again.
type sqliteConn struct {
	driver.Conn
	engine   *sqliteEngine
	stmts    map[string]sqliteStmt
	args     []driver.NamedValue
	unsynced bool
	unlock   func() // set while it holds the write lock
}

type sqliteStmt interface {
	driver.StmtExecContext
	driver.StmtQueryContext
	io.Closer
}

// bind returns a query's statement, and its arguments until the next call.
func (c *sqliteConn) bind(query string, args []any) (sqliteStmt, []driver.NamedValue, error) {
	if c.stmts[query] == nil {
		stmt, err := c.Prepare(strings.ReplaceAll(query, "NUMBERS", "json_each($1)"))
		if err != nil {
			return nil, nil, err
		}
		c.stmts[query] = stmt.(sqliteStmt)
	}
	c.args = c.args[:0]
	for i, arg := range args {
		if n, is := arg.(int); is {
			arg = int64(n)
		}
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return c.stmts[query], c.args, nil
}

func (c *sqliteConn) exec(query string, args ...any) error {
	stmt, named, err := c.bind(query, args)
	if err == nil {
		_, err = stmt.ExecContext(context.Background(), named)
	}
	return err
}

// script runs statements that are not kept.
func (c *sqliteConn) script(statements string) error {
	_, err := c.Conn.(driver.ExecerContext).ExecContext(context.Background(), statements, nil)
	return err
}

func (c *sqliteConn) put(p *put, row []any) error { return c.exec(p.one, row...) }

func (c *sqliteConn) each(query string, args, dest []any, fn func() bool) (err error) {
	stmt, named, err := c.bind(query, args)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(context.Background(), named)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for row := make([]driver.Value, len(dest)); ; {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, value := range row {
			if !assign(dest[i], value) {
				return fmt.Errorf("the database is damaged: the column %s holds a %T", rows.Columns()[i], value)
			}
		}
		if !fn() {
			return nil
		}
	}
}

// assign reports whether a value is of a kind that dest can take.
func assign(dest any, value driver.Value) bool {
	number, isNumber := value.(int64)
	text, isText := value.(string)
	blob, isBlob := value.([]byte)
	switch dest := dest.(type) {
	case *int64:
		*dest = number
	case *int:
		*dest = int(number)
	case *bool:
		*dest = number != 0
	case *string:
		*dest = text + string(blob)
		return isText || isBlob
	case *[]byte:
		if *dest = blob; isText {
			*dest = []byte(text)
		}
		return isText || isBlob || value == nil
	}
	return isNumber
}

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
		_ = stmt.Close() // closing the connection reports what matters
	}
	return c.Close()
}
