package room

import (
	"context"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Caller acts as one seat. It is safe for concurrent use.
type Caller session.Caller

func (c *Caller) session() *session.Caller { return (*session.Caller)(c) }

// Git is the state of the repository in which a caller works.
type Git = session.Git

// Owner is the handle of the person who made the room.
const Owner = rules.Owner

// As returns a caller that acts as a seat without a session, for a front that
// has made sure who is calling. The owner's first write makes the room.
func (r *Room) As(handle string, via record.Via) *Caller {
	return (*Caller)(session.As(r.engine(), handle, via, session.LocalClient(r.engine(), via)))
}

// Handle returns the caller's seat.
func (c *Caller) Handle() string { return c.session().Handle() }

// Room returns the room in which it acts.
func (c *Caller) Room() *Room { return (*Room)(c.session().Engine()) }

// HasSession reports whether the caller is an agent that has joined.
func (c *Caller) HasSession() bool { return c.session().Conn() != nil }

// view runs a call that only reads, and fills in the notices for its result.
func (c *Caller) view(ctx context.Context, notices *Notices, fn func(t *engine.Tx, me *Seat) error) error {
	return c.session().View(ctx, func(t *engine.Tx, me *Seat) error {
		*notices = c.notices(t, me)
		return fn(t, me)
	})
}

// Notices returns what stands first and last in each of the caller's results,
// for a front to show with a refusal. It confirms no page.
func (c *Caller) Notices(ctx context.Context) (n Notices, err error) {
	err = c.session().Engine().Peek(ctx, func(t *engine.Tx) error {
		me := t.Seat(c.Handle())
		if err := rules.CheckAlive(me, c.Handle(), t.Now); err != nil {
			return err
		}
		n = c.notices(t, me)
		return nil
	})
	return n, err
}

// Check is [Caller.Notices] as a call of the seat's: it is refused if the session has ended, and confirms the last page.
func (c *Caller) Check(ctx context.Context) (n Notices, err error) {
	err = c.view(ctx, &n, func(*engine.Tx, *Seat) error { return nil })
	return n, err
}

const maxPanics = 3

func (c *Caller) notices(t *engine.Tx, me *Seat) Notices {
	position := c.session().Position(t)
	n := pauseNotice(t, me)
	n.Unread = t.Count(session.Feed(t, me, position, rules.Normal), MaxUnread)
	if ruled := rules.RulingOf(me, t.Charter()); ruled > position {
		n.Ruling = post(t, ruled)
	}
	if t.Charter().LastPanic > position {
		n.Panics = posts(t, seqsOf(t.Read(session.Feed(t, me, position, rules.Loud), maxPanics)))
	}
	return n
}

// pauseNotice returns the notices of a command, which reads no news.
func pauseNotice(t *engine.Tx, me *Seat) Notices {
	return Notices{Room: t.Engine.Name(), Now: t.Now, Seat: me.Handle, Pause: post(t, t.PauseOf(me))}
}

func seqsOf(hits []store.Hit) []int64 {
	seqs := make([]int64, len(hits))
	for i, hit := range hits {
		seqs[i] = hit.Seq
	}
	return seqs
}
