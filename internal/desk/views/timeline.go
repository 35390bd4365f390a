package views

import (
	"cmp"
	"context"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// MaxStints bounds a timeline: it has up to this many stints that go on, and as many that are over.
const MaxStints = 200

// A Stint is a time during which one holder had one need in one state.
type Stint struct {
	Holder string
	State  rules.NeedState
	Need   *rules.Need
	Began  record.Time
	From   record.Time // Began, or the timeline's start if that is later
	To     record.Time // zero while it goes on
}

// A Timeline says who held what, from a moment until now.
type Timeline struct {
	room.Notices
	From   record.Time `json:"from"`
	Cut    bool        `json:"cut,omitzero"`  // From is later than was asked, because so much has happened
	More   int         `json:"more,omitzero"` // needs in hand now that are left out
	Stints []Stint     `json:"stints"`        // by holder, then by time
}

// ReadTimeline returns who held what during the last span.
func ReadTimeline(ctx context.Context, r *room.Room, span time.Duration) (*Timeline, error) {
	tl := &Timeline{}
	return tl, look(ctx, r, &tl.Notices, func(t *engine.Tx) error {
		tl.From = t.Now.Add(-span)
		over := slices.DeleteFunc(t.Stints(MaxStints+1), func(s rules.Stint) bool { return s.To <= tl.From })
		if len(over) > MaxStints {
			tl.From, tl.Cut = min(over[MaxStints].To, t.Now), true
		}
		slices.Reverse(over)

		tally, held := t.Head.Tally, t.First(MaxStints, rules.InHandStages...)
		tl.More = int(tally.Paused+tally.Blocked+tally.InReview+tally.Claimed) - len(held)
		for _, n := range held {
			over = append(over, n.Stint())
		}
		for _, s := range over {
			to := min(s.To, t.Now) // the clock may have been set back
			began := min(s.From, cmp.Or(to, t.Now))
			if to == 0 || to > tl.From {
				tl.Stints = append(tl.Stints, Stint{s.Holder, s.State, t.Need(s.Need), began, max(began, tl.From), to})
			}
		}
		slices.SortStableFunc(tl.Stints, func(a, b Stint) int {
			return cmp.Or(cmp.Compare(a.Holder, b.Holder), cmp.Compare(a.From, b.From))
		})
		return nil
	})
}
