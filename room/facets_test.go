package room_test

import (
	"fmt"
	"testing"
	"time"

	"dispatchroom/internal/roomtest"
	"dispatchroom/room"
)

func TestFacetsCountWhatEachFilterWouldShow(t *testing.T) {
	roomtest.OnBoth(t, func(t *testing.T, r *roomtest.Room) {
		for _, plan := range []string{
			"name: a\nneeds: [{key: x, title: X, tags: [UI, api], priority: 0}, {key: y, title: Y, tags: [ui]}, {key: z, title: Z, tags: [ui]}]",
			"name: a-b\nneeds: [{key: x, title: W, tags: [api]}]",
		} {
			r.Pass(8 * 24 * time.Hour)
			roomtest.Must(r.Owner.Plan(t.Context(), room.PlanRequest{Plan: plan}))(t)
		}
		roomtest.Must(r.Owner.Rule(t.Context(), room.RuleRequest{Ruling: "complete", Need: "a/z"}))(t)
		for want, req := range map[string]room.LedgerRequest{
			"3 {[{api 2} {ui 2}] [{0 1} {2 2}] [{a-b 1} {a 2}] 2}": {},
			"3 {[{ui 3} {api 1}] [{0 1} {2 2}] [{a-b 1} {a 3}] 2}": {State: "all", Plan: "A"},
			"1 {[{api 1} {ui 1}] [{0 1} {2 1}] [{a 1}] 1}":         {Tag: "api", Priority: new(0)},
		} {
			req.Facets = true
			l := roomtest.Must(r.Ledger(t.Context(), req))(t)
			roomtest.Equal(t, "the needs and their counts", fmt.Sprint(len(l.Needs), *l.Facets), want)
		}
	})
}
