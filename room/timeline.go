package room

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"dispatchroom/room/rules"
)

// MaxStints bounds a timeline: it has up to this many stints that go on, and as many that are over.
const MaxStints = 200

// A Stint is a time during which one holder had one need in one state.
type Stint struct {
	rules.Turn
	Need *Need `json:"need"`
	From Time  `json:"from"`        // no earlier than the timeline's
	To   Time  `json:"to,omitzero"` // zero while it goes on
}

// A Timeline says who held what, from a moment until now.
type Timeline struct {
	Notices
	From   Time    `json:"from"`
	Cut    bool    `json:"cut,omitzero"`  // From is later than was asked, because so much has happened
	More   int     `json:"more,omitzero"` // needs in hand now that are left out
	Stints []Stint `json:"stints"`        // by holder, then by time
}

// Timeline returns who held what during the last span.
func (r *Room) Timeline(ctx context.Context, span time.Duration) (*Timeline, error) {
	tl := &Timeline{}
	return result(tl, r.look(ctx, &tl.Notices, func(t *tx) error {
		t.timeline(tl, t.now.Add(-span))
		return nil
	}))
}

// timeline starts from what is held now and undoes the changes of hands, newest first.
func (t *tx) timeline(tl *Timeline, from Time) {
	tally, held := t.head.Tally, t.needsIn(rules.LanePaused, rules.LaneStuck, 0, MaxStints)
	tl.From, tl.More = from, int(tally.Paused+tally.Blocked+tally.InReview+tally.Claimed)-len(held)
	unstarted := map[int64]int{} // by need, the stint whose start is still to be found
	add := func(n *Need, turn rules.Turn, to Time) {
		if n != nil && turn.Holder != "" {
			unstarted[n.N] = len(tl.Stints)
			tl.Stints = append(tl.Stints, Stint{Turn: turn, Need: n, To: to})
		}
	}
	for _, n := range held {
		add(n, n.Turn(), 0)
	}
	const maxChanges = 3 * MaxStints
	most, at, changes := len(tl.Stints)+MaxStints, t.now, 0
	for row := range t.rowsOf(t.raw.Newest(rules.TurnRoute, 0, maxChanges+1)) {
		e := recordOf(row)
		if e == nil || e.At <= from {
			break
		}
		at = min(at, e.At) // the clock may have been set back
		changes++
		tl.Cut = changes > maxChanges
		for route := range strings.FieldsSeq(row.Routes) {
			n, ended, ok := rules.EndedTurn(route)
			if tl.Cut = tl.Cut || ok && len(tl.Stints) == most; !ok || tl.Cut {
				continue
			}
			if stint, found := unstarted[n]; found {
				tl.Stints[stint].From = at
				delete(unstarted, n)
			}
			add(t.Need(n), ended, at)
		}
		if tl.Cut {
			tl.From = at
			break
		}
	}
	for _, stint := range unstarted {
		tl.Stints[stint].From = tl.From
	}
	tl.Stints = slices.DeleteFunc(tl.Stints, func(s Stint) bool { return s.To == tl.From })
	slices.Reverse(tl.Stints)
	slices.SortStableFunc(tl.Stints, func(a, b Stint) int {
		return cmp.Or(cmp.Compare(a.Holder, b.Holder), cmp.Compare(a.From, b.From))
	})
}
