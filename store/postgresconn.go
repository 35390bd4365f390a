package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// How long the server gets to answer: a little longer than the wait for the lock, or as long as a statement over a whole table may take.
const (
	answerTimeout = LockTimeout + 3*time.Second
	longTimeout   = 30 * time.Minute
)

// A postgresConn sends statements that return no rows along with the next
// query or the commit, since the room stays locked through every round trip.
type postgresConn struct {
	*pgx.Conn
	backend *postgresBackend
	pending pgx.Batch

	// Of the transaction.
	mode     Mode
	ctx      context.Context // may interrupt the next round trip
	timeout  time.Duration
	timedOut bool
}

const maxPending = 256

// roundTrip bounds one exchange with the server.
func (c *postgresConn) roundTrip(exchange func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(c.ctx, c.timeout)
	defer cancel()
	err := exchange(ctx)
	c.timedOut = c.timedOut || err != nil && ctx.Err() != nil
	if c.mode != ReadOnly {
		c.ctx = uninterrupted // it has the lock now
	}
	if postgresCode(err) == lockNotAvailable {
		return &BusyError{Job: c.job()}
	}
	return err
}

// job ends a transaction that has failed, and returns what the holder of the write lock has announced, or "".
func (c *postgresConn) job() (job string) {
	const query = `SELECT application_name FROM pg_stat_activity WHERE datname = current_database() AND starts_with(application_name, $1)`
	if c.rollback() == nil {
		_ = c.each(query, []any{c.backend.jobKey()}, []any{&job}, func() bool { return false }) // without it the job has no name
	}
	return strings.TrimPrefix(job, c.backend.jobKey())
}

func (c *postgresConn) flush() error {
	batch := c.pending
	c.pending = pgx.Batch{}
	if batch.Len() == 0 {
		return nil
	}
	return c.roundTrip(func(ctx context.Context) error { return c.SendBatch(ctx, &batch).Close() })
}

// storable replaces what PostgreSQL refuses in a text.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

func (c *postgresConn) queue(query string, args []any) *pgx.QueuedQuery {
	if strings.Contains(query, "NUMBERS") {
		query = numbersTable.ReplaceAllString(query,
			"(SELECT value::bigint, key FROM json_array_elements_text(${1}::text::json) WITH ORDINALITY AS list (value, key)) AS numbers")
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = storable(s)
		}
	}
	return c.pending.Queue(query, args...)
}

func (c *postgresConn) exec(query string, args ...any) error {
	c.queue(query, args)
	if c.pending.Len() < maxPending {
		return nil
	}
	return c.flush()
}

func (c *postgresConn) script(statements string) error {
	if err := c.flush(); err != nil {
		return err
	}
	return c.roundTrip(func(ctx context.Context) error {
		_, err := c.Exec(ctx, statements)
		return err
	})
}

func (c *postgresConn) each(query string, args, dest []any, fn func() bool) error {
	c.queue(query, args).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := rows.Scan(dest...); err != nil || !fn() {
				return err
			}
		}
		return rows.Err()
	})
	return c.flush()
}

// The write lock is an advisory one, since the timeout of a row's lock starts anew for each writer ahead in its queue.
// The server takes it from a writer that has stopped.
const lockRoom = `SELECT pg_advisory_xact_lock(hashtextextended($1, 0)),
	set_config('synchronous_commit', $2, true), set_config('idle_in_transaction_session_timeout', '30s', true)`

func (c *postgresConn) begin(ctx context.Context, mode Mode) error {
	c.mode, c.ctx, c.timeout = mode, ctx, answerTimeout
	if mode == ReadOnly {
		return c.exec("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
	}
	synchronous := "on"
	if mode == Unsynced {
		synchronous = "off"
	}
	c.pending.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	c.pending.Queue(lockRoom, c.backend.name, synchronous)
	if mode == migrating {
		return nil
	}
	// This refuses at once whoever may not write.
	return c.exec(`SELECT FROM room FOR UPDATE`)
}

func (c *postgresConn) long(job string) error {
	c.timeout = longTimeout
	if c.mode == ReadOnly {
		return nil
	}
	c.pending.Queue(`SELECT set_config('application_name', $1, true)`, c.backend.jobKey()+job)
	return c.flush()
}

func (c *postgresConn) commit(announce bool) error {
	c.pending.Queue("COMMIT")
	if announce {
		// After the commit, because a transaction that notifies syncs under a lock that all rooms on the server share.
		c.pending.Queue(`SELECT pg_notify($1, ''), set_config('synchronous_commit', 'off', true)`, c.backend.name)
	}
	return c.flush()
}

func (c *postgresConn) rollback() error {
	c.pending, c.ctx, c.timeout = pgx.Batch{}, uninterrupted, answerTimeout
	return c.script("ROLLBACK")
}

func (c *postgresConn) hungUp() bool { return c.IsClosed() && !c.timedOut }

func (c *postgresConn) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return c.Close(ctx)
}
