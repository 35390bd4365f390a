// Package views reads what only the desk shows: the room at a glance, the graph, the timeline and the signatures.
package views

import (
	"context"
	"fmt"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// look runs a view whose result has notices, seen from no seat.
func look(ctx context.Context, r *room.Room, notices *room.Notices, fn func(*engine.Tx) error) error {
	return (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		*notices = room.Notices{Room: r.Name(), Now: t.Now}
		return fn(t)
	})
}

// A Glance is the head of everything in the room, at one moment.
type Glance struct {
	room.Notices
	Tally    room.Tally    `json:"tally"`
	Settings room.Settings `json:"settings"`
	Seats    []room.Member `json:"seats"` // holders first, then the recently active

	// The first needs of each column. Finished ones come newest first.
	Open     []*rules.Need `json:"open"`
	Held     []*rules.Need `json:"held"`
	InReview []*rules.Need `json:"inReview"`
	Done     []*rules.Need `json:"done"`
}

// ReadGlance returns up to so many seats, and so many needs of each column.
func ReadGlance(ctx context.Context, r *room.Room, seats, needs int) (g *Glance, err error) {
	g = &Glance{}
	if g.Seats, err = r.Members(ctx, room.MembersRequest{Limit: seats}); err != nil {
		return nil, err
	}
	return g, look(ctx, r, &g.Notices, func(t *engine.Tx) error {
		g.Tally, g.Settings = t.Head.Tally, t.Settings()
		g.Open = t.First(needs, rules.OpenStages...)
		g.Held = t.First(needs, rules.Stage(rules.Paused), rules.Stage(rules.Blocked), rules.Stage(rules.Claimed))
		g.InReview = t.First(needs, rules.InReview.Stages()...)
		g.Done = t.First(needs, rules.Stage(rules.Done))
		return nil
	})
}

// NeedsInHand returns, by handle, the first few needs that each of some seats holds or reviews.
func NeedsInHand(ctx context.Context, r *room.Room, members []room.Member) (map[string][]*room.Need, error) {
	const few = 3
	on := map[string][]*room.Need{}
	return on, (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		for _, m := range members {
			on[m.Handle] = t.Needs(slices.Concat(m.Holds[:min(len(m.Holds), few)], []int64{m.Reviews}))
		}
		return nil
	})
}

// Pulse returns a mark that changes with each post, draft and request to
// return. It waits up to wait for the mark to differ from last.
func Pulse(ctx context.Context, r *room.Room, last string, wait time.Duration) (mark string, err error) {
	e := (*engine.Engine)(r)
	err = e.Await(ctx, wait, func(bool) (bool, error) {
		err := e.View(ctx, func(t *engine.Tx) error {
			mark = fmt.Sprintf("%d.%s", t.Seq, t.PendingMark())
			return nil
		})
		return mark != last, err
	})
	return mark, err
}
