package main

import (
	"fmt"
	"time"
)

// A filter is one way to narrow a ledger or a claim.
type filter struct {
	name string
	args args
}

// ledgerFilters lists each filter but the search.
func ledgerFilters(recently time.Time) []filter {
	return []filter{
		{"ledger", nil},
		{"ledger(state=ready)", args{"state": "ready"}},
		{"ledger(state=done)", args{"state": "done"}},
		{"ledger(state=deferred)", args{"state": "deferred"}},
		{"ledger(holder)", args{"holder": "worker"}},
		{"ledger(tag)", args{"tag": topic(1)}},
		{"ledger(two tags)", args{"tag": []string{topic(1), "limits"}}},
		{"ledger(priority)", args{"priority": 3}},
		{"ledger(parent)", args{"parent": openEpic}},
		{"ledger(since a moment ago)", args{"since": recently.Format(time.RFC3339)}},
		{"ledger(since before every post)", args{"since": "365d"}},
	}
}

var claimFilters = []filter{{"claim(tag)", args{"tag": topic(1)}}, {"claim(parent)", args{"parent": openEpic}}}

// filters times each filter against the floor in a small room and in a large one, and the one against the other.
func (b *bench) filters() {
	floor, inSmall := b.warmFloor(), map[string]time.Duration{}
	for _, posts := range []int{smallRoom, b.posts} {
		s := b.history(onSQLite, posts)
		chair, worker := s.agent("chair", "--chair"), s.agent("worker")
		time.Sleep(time.Second) // the date is given to the second, and must come after a room that was just filled
		began := time.Now()
		chair.post("need", args{"title": title(0), "defer": "someday"})
		worker.post("claim", args{"need": chair.post("need", needArgs(1))})

		// each times a call in turns with the floor. A slow one gets fewer turns.
		each := func(f filter, most float64, call func(i int, times *samples)) {
			var write, times samples
			for i, start := 0, time.Now(); i < 3 || i < b.rounds/20 && time.Since(start) < time.Second; i++ {
				write.time(func() { floor.call("write", args{"text": title(i)}) })
				call(i, &times)
			}
			b.times(fmt.Sprintf("`%s` at %d needs, p50", f.name, posts/postsPerNeed), times.median(), write.median(), "floor", atMost(most))
			if posts == smallRoom {
				inSmall[f.name] = times.median()
			} else {
				b.times("The same", times.median(), inSmall[f.name], fmt.Sprintf("at %d needs", smallRoom/postsPerNeed), atMost(flat))
			}
		}
		for _, f := range ledgerFilters(began) {
			each(f, readGoal, func(_ int, times *samples) { times.time(func() { worker.call("ledger", f.args) }) })
		}
		worker.post("done", doneArgs(0))
		for _, f := range claimFilters {
			each(f, writeGoal, func(i int, times *samples) {
				chair.post("need", args{"title": fmt.Sprint(f.name, i), "tags": []string{topic(1)}, "parent": openEpic, "priority": 4})
				times.time(func() { worker.post("claim", f.args) })
				worker.post("done", args{"shipped": fmt.Sprint(f.name, i)})
			})
		}
	}
}
