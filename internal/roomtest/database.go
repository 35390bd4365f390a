package roomtest

import (
	"database/sql"
	"strings"
	"testing"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/pgtest"
)

// NewOnPostgres returns a room on the server of [pgtest.Room].
func NewOnPostgres(t testing.TB) *Room {
	t.Helper()
	return newAt(t, pgtest.Room(t))
}

// Engine returns what runs the room's transactions.
func (r *Room) Engine() *engine.Engine { return (*engine.Engine)(r.Room) }

// OnPostgres reports whether the room is on PostgreSQL.
func (r *Room) OnPostgres() bool { return strings.Contains(r.Address(), "://") }

// ByHand runs SQL on the room's tables, as someone with sqlite3 or psql would.
func (r *Room) ByHand(statements string) {
	r.t.Helper()
	if r.OnPostgres() {
		conn := pgtest.Connect(r.t, r.Address())
		Must(conn.Exec(r.t.Context(), statements))(r.t)
		Check(r.t, conn.Close(r.t.Context()))
		return
	}
	db := Must(sql.Open("sqlite", r.Address()+"?_pragma=busy_timeout(60000)"))(r.t)
	Must(db.Exec(statements))(r.t)
	Check(r.t, db.Close())
}
