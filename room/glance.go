package room

import (
	"context"
	"fmt"
	"time"

	"dispatchroom/room/rules"
)

// A Glance is the head of everything in the room, at one moment.
type Glance struct {
	Notices
	Tally    Tally    `json:"tally"`
	Settings Settings `json:"settings"`
	Seats    []Member `json:"seats"` // holders first, then the recently active

	// The first needs of each column. Finished ones come newest first.
	Open     []*Need `json:"open"`
	Held     []*Need `json:"held"`
	InReview []*Need `json:"inReview"`
	Done     []*Need `json:"done"`
}

// Glance returns up to so many seats, and so many needs of each column.
func (r *Room) Glance(ctx context.Context, seats, needs int) (*Glance, error) {
	g := &Glance{}
	return result(g, r.look(ctx, &g.Notices, func(t *tx) error {
		g.Tally, g.Settings, g.Seats = t.head.Tally, t.settings(), t.members(t.raw.TopSeats(seats))
		g.Open = t.needsIn(rules.LaneStuck, rules.LaneDone, 0, needs)
		g.Held = t.needsIn(rules.LanePaused, rules.LaneInReview, 0, needs)
		g.Held = append(g.Held, t.needsIn(rules.LaneClaimed, rules.LaneStuck, 0, needs-len(g.Held))...)
		g.InReview = t.needsIn(rules.LaneInReview, rules.LaneClaimed, 0, needs)
		g.Done = t.needsIn(rules.LaneDone, rules.LaneClosed, 0, needs)
		return nil
	}))
}

func (t *tx) members(docs [][]byte) []Member {
	all := make([]Member, len(docs))
	for i, seat := range decodeAll[Seat](t, docs) {
		all[i] = t.member(seat)
	}
	return all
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
	skip, limit := min(max(req.Skip, 0), rules.MaxSeats+1), min(max(req.Limit, 0), rules.MaxSeats+1)
	err = r.view(ctx, func(t *tx) error {
		if req.Ended {
			all = t.members(t.raw.EndedSeats(rules.Name(req.After), limit))
			return nil
		}
		docs := t.raw.TopSeats(skip + limit)
		all = t.members(docs[min(skip, len(docs)):])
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
	return result(p, r.view(ctx, func(t *tx) error {
		seat := t.Seat(rules.Name(handle))
		if seat == nil {
			return rules.Refuse(rules.NotFound, "There is no seat %.70q in this room.", handle).Then("See the roster.")
		}
		*p = Profile{Member: t.member(seat)}
		for n := range t.each(seat.Holds[:min(len(seat.Holds), LedgerPage)]) {
			p.Held = append(p.Held, n)
		}
		return nil
	}))
}

// Pulse returns a mark that changes with each post, draft and request to
// return. It waits up to wait for the mark to differ from last.
func (r *Room) Pulse(ctx context.Context, last string, wait time.Duration) (mark string, err error) {
	err = r.await(ctx, wait, func(bool) (bool, error) {
		err := r.view(ctx, func(t *tx) error {
			drafts, lastDraft := t.raw.AsideMark(asideDraft, int64(t.now))
			returns, lastReturn := t.raw.AsideMark(asideReturn, int64(t.now))
			mark = fmt.Sprintf("%d.%x.%x.%x.%x", t.seq, drafts, lastDraft, returns, lastReturn)
			return nil
		})
		return mark != last, err
	})
	return mark, err
}
