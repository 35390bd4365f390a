package views

import (
	"context"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// MaxGraph is the most needs that a graph has.
const MaxGraph = 60

// A Graph is a part of the dependencies between needs. Its edges are each need's After.
type Graph struct {
	room.Notices
	Around *rules.Need   `json:"around,omitzero"`
	Needs  []*rules.Need `json:"needs"`
	More   bool          `json:"more,omitzero"` // other needs belong in it
}

// ReadGraph returns the needs nearest to one or, if none is named, the first of
// those that wait, with what they wait for.
func ReadGraph(ctx context.Context, r *room.Room, around room.Ref) (*Graph, error) {
	g := &Graph{}
	return g, look(ctx, r, &g.Notices, func(t *engine.Tx) (err error) {
		seen := map[int64]bool{}
		add := func(numbers ...int64) {
			for _, number := range numbers {
				if seen[number] {
					continue
				}
				if len(g.Needs) == MaxGraph {
					g.More = true
					return
				}
				if n := t.Need(number); n != nil {
					seen[number], g.Needs = true, append(g.Needs, n)
				}
			}
		}
		if around == "" {
			for _, n := range append(t.First(MaxGraph, rules.StageStuck), t.First(MaxGraph+1, rules.StageWaiting)...) {
				if len(n.After) > 0 {
					add(n.N)
					add(n.After...)
				}
			}
		} else {
			if g.Around, err = t.ResolveNeed(string(around)); err != nil {
				return err
			}
			add(g.Around.N)
		}
		for i := 0; i < len(g.Needs) && !g.More; i++ {
			// The overview is about work to come, so it does not follow finished needs any further.
			if n := g.Needs[i]; around != "" || n.Live() {
				add(n.After...)
				add(t.FirstDependents(n.N, MaxGraph+1)...)
			}
		}
		return nil
	})
}
