package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAPlanThatIsKilledIsWholeOrAbsent(t *testing.T) {
	const size, rounds = 300, 8
	plan := func(round int) args {
		var b strings.Builder
		fmt.Fprintf(&b, "name: p%d\nneeds:\n", round)
		for i := range size / 3 {
			fmt.Fprintf(&b, "- {key: e%d, title: Epic %[1]d, needs: [{key: a%[1]d, title: A %[1]d}, {key: b%[1]d, title: B %[1]d, after: a%[1]d}]}\n", i)
		}
		return args{"plan": b.String()}
	}
	onBoth(t, func(t *testing.T, s *site) {
		timed := func(call func()) time.Duration {
			began := time.Now()
			call()
			return time.Since(began)
		}
		a := s.agent("lead")
		a.OK("join", nil)
		took := timed(func() { a.OK("plan", plan(0), "300 new") })
		absent := 0
		for round := 1; round <= rounds; round++ {
			a.Go("plan", plan(round))
			time.Sleep(took * time.Duration(round) / (rounds - 1))
			a.Kill()
			a = s.agent("lead")
			a.OK("join", nil)
			var again string
			spent := timed(func() { again = a.OK("plan", plan(round)) })
			switch {
			case strings.Contains(again, ": 300 new.\n"):
				absent, took = absent+1, spent
			case !strings.Contains(again, ": 300 unchanged.\n"):
				t.Fatalf("a part of plan %d outlasted its kill:\n%.300s", round, again)
			}
		}
		a.OK("ledger", nil, fmt.Sprint(size*(rounds+1), " open"))
		s.ok("verify", "--deep")
		t.Logf("%d of %d plans were absent after the kill, and the others whole", absent, rounds)
	})
}
