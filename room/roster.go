package room

import (
	"cmp"
	"context"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Roster returns every seat by handle, the ended ones last.
func (r *Room) Roster(ctx context.Context) (*Roster, error) {
	roster := &Roster{}
	return result(roster, r.lookAtSeats(ctx, &roster.Notices, func(t *engine.Tx) error {
		roster.Seats = members(t, t.AllSeats())
		slices.SortStableFunc(roster.Seats, func(a, b Member) int { return cmp.Compare(min(len(a.Ended), 1), min(len(b.Ended), 1)) })
		return nil
	}))
}

// A MembersRequest reads a stretch of the roster.
type MembersRequest struct {
	Limit int    `json:"limit"`
	Skip  int    `json:"skip,omitzero"`  // of the live seats, which come in the order of the status table
	Ended bool   `json:"ended,omitzero"` // the ended seats instead, by handle
	After string `json:"after,omitzero"` // the handle after which those start
}

// Members returns a stretch of the roster, in a time that does not grow with the seats that have ended.
func (r *Room) Members(ctx context.Context, req MembersRequest) (all []Member, err error) {
	limit := min(max(req.Limit, 0), rules.MaxSeats+1)
	err = r.engine().View(ctx, func(t *engine.Tx) error {
		if req.Ended {
			all = members(t, t.EndedSeats(rules.Name(req.After), limit))
		} else {
			all = members(t, t.TopSeats(max(req.Skip, 0), limit))
		}
		return nil
	})
	return all, err
}

// A Profile is one seat with the first of the needs that it holds.
type Profile struct {
	Member
	Held []*Need `json:"held,omitempty"`
}

// Profile returns one seat, ended or not.
func (r *Room) Profile(ctx context.Context, handle string) (*Profile, error) {
	p := &Profile{}
	return result(p, r.engine().View(ctx, func(t *engine.Tx) error {
		seat, err := session.NamedSeat(t, handle)
		if err == nil {
			*p = Profile{members(t, []*Seat{seat})[0], t.Needs(seat.Holds[:min(len(seat.Holds), LedgerPage)])}
		}
		return err
	}))
}

func members(t *engine.Tx, seats []*Seat) []Member {
	all := make([]Member, len(seats))
	for i, seat := range current(t, seats) {
		m := Member{Seat: seat, Paused: seat.Pause != 0}
		if seat.Ended == "" {
			m.Paused, m.Open = t.PauseOf(seat) != 0, session.Attended(t, seat) || session.InRun(t, seat)
			m.Worktree = value(store.Workplaces.Get(t, cmp.Or(seat.Parent, seat.Handle))).Worktree
		}
		all[i] = m
	}
	return all
}

// lookAtSeats is look, after ending the children of processes that have died.
func (r *Room) lookAtSeats(ctx context.Context, notices *Notices, fn func(*engine.Tx) error) error {
	var bereft []*Seat
	err := r.look(ctx, notices, func(t *engine.Tx) error {
		bereft = slices.DeleteFunc(t.Parents(), func(seat *Seat) bool {
			return !slices.ContainsFunc(seat.Sessions, func(id string) bool { return session.PresenceOf(t, id) == session.Gone })
		})
		if len(bereft) > 0 {
			return nil
		}
		return fn(t)
	})
	if err != nil || len(bereft) == 0 {
		return err
	}
	r.engine().TryWrite(ctx, func(t *engine.Tx) (err error) {
		for _, seat := range bereft {
			err = cmp.Or(err, session.Reap(t, t.Seat(seat.Handle)))
		}
		return err
	})
	return r.look(ctx, notices, fn)
}
