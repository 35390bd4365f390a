package store

import (
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/room/record"
)

// A Cursor is how far a seat has read.
type Cursor struct {
	Handle   string `json:"handle"`
	Position int64  `json:"position"`
}

// Cursors holds them by handle.
var Cursors = newTable("cursors", "handle position", 1, func(r *Cursor) []any {
	return []any{&r.Handle, &r.Position}
})

// A Session is the last sign of life of an open session.
type Session struct {
	ID, Machine, Connection string
	Seen                    record.Time
}

// Sessions holds them by id.
var Sessions = newTable("sessions", "id machine connection seen", 1, func(r *Session) []any {
	return []any{&r.ID, &r.Machine, &r.Connection, &r.Seen}
})

// A Place is where an agent works.
type Place struct {
	Machine  string `json:"machine"`
	Worktree string `json:"worktree"`
}

// A Workplace is where a seat last worked.
type Workplace struct {
	Handle string `json:"handle"`
	Place
}

// Workplaces holds them by handle.
var Workplaces = newTable("workplaces", "handle machine worktree", 1, func(r *Workplace) []any {
	return []any{&r.Handle, &r.Machine, &r.Worktree}
})

// A Connection is a remote agent's between its requests. Its children are the live ones that share its sessions.
type Connection struct {
	ID      string      `json:"-"` // the hash of its token, or the handle of a bearer token
	Expires record.Time `json:"-"`

	Place    Place          `json:"place"`
	Sessions []SeatSession  `json:"sessions"`
	Bearer   string         `json:"bearer,omitzero"` // the hash of the bearer token that opened it
	Join     string         `json:"join,omitzero"`   // the id of the last request to join that was granted
	Answer   jsontext.Value `json:"answer,omitzero"`
}

// A SeatSession is one session of one seat.
type SeatSession struct {
	Handle  string `json:"handle"`
	Session string `json:"session"`
}

// Connections holds them by id.
var Connections = newTable("connections", "id expires doc", 1, func(r *Connection) []any {
	return []any{&r.ID, &r.Expires, doc{r}}
})

// A Page is the cursor of a reader whose host keeps none. It is stored before
// the answer is sent and marked after, so one that a server died with is never confirmed.
type Page struct {
	Host, Reader string // the seat of the host's token, and that seat or its child
	Session      string
	Call         string // the hash of the host's id for the call, until the host cancels that
	Position     int64
	Kept         record.Time
	Sent         bool
}

// Pages holds them by host and reader.
var Pages = newTable("pages", "host reader session call position kept sent", 2, func(r *Page) []any {
	return []any{&r.Host, &r.Reader, &r.Session, &r.Call, &r.Position, &r.Kept, &r.Sent}
})

// A CancelledCall is one that its host gave up, whichever server has it.
type CancelledCall struct {
	Host, Call  string
	At, Expires record.Time
}

// CancelledCalls holds them by host and call.
var CancelledCalls = newTable("cancelled_calls", "host call at expires", 2, func(r *CancelledCall) []any {
	return []any{&r.Host, &r.Call, &r.At, &r.Expires}
})
