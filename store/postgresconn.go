package store

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A postgresConn sends statements that return no rows along with the next
// query or the commit, since the room stays locked through every round trip.
type postgresConn struct {
	*pgx.Conn
	engine   *postgresEngine
	pending  pgx.Batch
	gathered []*gathering
	texts    map[wording]string
}

// A gathering is the rows of one put that wait until their table is next used.
type gathering struct {
	*put
	rows [][]any
}

// A wording names a statement as the server gets it: a put for so many rows, a query, or with -1 a query for each of some numbers.
type wording struct {
	query string
	rows  int
}

const (
	maxPending  = 256
	maxGathered = 16
)

func (c *postgresConn) flush() error { return c.send(context.Background()) }

func (c *postgresConn) send(ctx context.Context) error {
	batch := c.pending
	c.pending = pgx.Batch{}
	return c.SendBatch(ctx, &batch).Close()
}

func (c *postgresConn) flushIfFull() error {
	if c.pending.Len() < maxPending {
		return nil
	}
	return c.flush()
}

func (c *postgresConn) text(w wording, spell func() string) string {
	if c.texts[w] == "" {
		c.texts[w] = spell()
	}
	return c.texts[w]
}

// release queues the gatherings that are due.
func (c *postgresConn) release(due func(*gathering) bool) {
	c.gathered = slices.DeleteFunc(c.gathered, func(g *gathering) bool {
		if !due(g) {
			return false
		}
		c.pending.Queue(c.text(wording{g.one, len(g.rows)}, func() string { return g.statement(len(g.rows)) }), slices.Concat(g.rows...)...)
		return true
	})
}

func (c *postgresConn) put(p *put, row []any) error {
	// One statement cannot change a row twice, and two that change it must keep their order.
	same := func(other []any) bool { return slices.Equal(other[:p.keys], row[:p.keys]) }
	c.release(func(g *gathering) bool {
		return len(g.rows) == maxGathered || p.keys > 0 && g.table == p.table && slices.ContainsFunc(g.rows, same)
	})
	i := slices.IndexFunc(c.gathered, func(g *gathering) bool { return g.put == p })
	if i < 0 {
		i, c.gathered = len(c.gathered), append(c.gathered, &gathering{put: p})
	}
	c.gathered[i].rows = append(c.gathered[i].rows, row)
	return c.flushIfFull()
}

func (c *postgresConn) queue(query string, args []any) *pgx.QueuedQuery {
	c.release(func(g *gathering) bool { return strings.Contains(query, " "+g.table) })
	return c.pending.Queue(c.text(wording{query: query}, func() string { return postgresNumbers.Replace(query) }), args...)
}

var postgresNumbers = strings.NewReplacer("NUMBERS", `(SELECT value::bigint FROM json_array_elements_text($1::text::json)) numbers`)

func (c *postgresConn) exec(query string, args ...any) error {
	c.queue(query, args)
	return c.flushIfFull()
}

// ask is each for a query whose rows are not needed before the next one's.
func (c *postgresConn) ask(query string, args, dest []any, fn func() bool) {
	c.queue(query, args).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := rows.Scan(dest...); err != nil || !fn() {
				return err
			}
		}
		return rows.Err()
	})
}

func (c *postgresConn) each(query string, args, dest []any, fn func() bool) error {
	c.ask(query, args, dest, fn)
	return c.flush()
}

func (c *postgresConn) eachOf(query string, values []int64, dest any, fn func(int64)) error {
	var value int64
	all := c.text(wording{query, -1}, func() string { return `SELECT value, (` + strings.ReplaceAll(query, "$1", "value") + `) FROM NUMBERS` })
	return c.each(all, []any{numbers(values)}, []any{&value, dest}, func() bool {
		fn(value)
		return true
	})
}

// The room's row is its write lock. The server takes it from a writer that has stopped.
const lockRoom = `SELECT set_config('synchronous_commit', $1, true), set_config('idle_in_transaction_session_timeout', '30s', true) FROM room FOR UPDATE`

func (c *postgresConn) begin(_ context.Context, mode Mode) error {
	if mode == ReadOnly {
		return c.exec("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
	}
	synced := "on"
	if mode == Unsynced {
		synced = "off"
	}
	c.pending.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	return c.exec(lockRoom, synced)
}

func (c *postgresConn) commit(announce bool) error {
	c.release(func(*gathering) bool { return true })
	if c.pending.Queue("COMMIT"); announce {
		// After the commit, because a transaction that notifies syncs under a lock that all rooms on the server share.
		c.pending.Queue(`SELECT pg_notify($1, ''), set_config('synchronous_commit', 'off', true)`, c.engine.name)
	}
	return c.flush()
}

func (c *postgresConn) rollback() error {
	c.pending, c.gathered = pgx.Batch{}, nil
	_, err := c.Exec(context.Background(), "ROLLBACK")
	return err
}

func (c *postgresConn) lost() bool { return c.IsClosed() }

func (c *postgresConn) close() error { return c.Close(context.Background()) }
