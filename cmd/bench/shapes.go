package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dispatchroom/room"
	"dispatchroom/room/record"
)

// shapes tours rooms that are small but for one awkward dimension, and reports each one's worst calls.
func (b *bench) shapes() {
	n := max(b.posts/100, 100)
	for _, shape := range []struct {
		name, title string
		fill        func(filler)
	}{
		{"thread", fmt.Sprintf("One thread of %d posts", n), func(f filler) {
			thread := f.need(0, nil) // the post after the history
			fillEach(n, func(_, i int) { must(f.owner.Post(ctx, room.PostRequest{Re: thread, Text: fmt.Sprint("Remark ", i)})) })
		}},
		{"seats", "1,000 seats", func(f filler) {
			for i := roomSeats; i < 1000-8; i++ { // the owner and the tour's own make up the rest
				must(f.seat(fmt.Sprint("seat-", i)).Status(ctx, room.StatusRequest{Doing: "waiting for work"}))
			}
		}},
		{"chain", fmt.Sprintf("A chain of %d needs", n), func(f filler) {
			var last []room.Ref
			for i := range n {
				last = []room.Ref{f.need(i, func(r *room.NeedRequest) { r.After = &last })}
			}
		}},
		{"others", fmt.Sprintf("%d open needs, all for others", n), func(f filler) {
			fillEach(n, func(_, i int) { f.need(i, func(r *room.NeedRequest) { r.For, r.Priority = new(topic(i)), new(0) }) })
		}},
		{"busy", fmt.Sprintf("%d ready needs, all on files that a seat holds", n), func(f filler) {
			must(f.seat("holder").Claim(ctx, room.ClaimRequest{Need: f.need(0, func(r *room.NeedRequest) { r.Files = &[]string{"src"} })}))
			fillEach(n, func(_, i int) {
				f.need(i, func(r *room.NeedRequest) {
					r.Files, r.Priority = &[]string{fmt.Sprint("src/", topic(i), "/", i, ".go")}, new(0)
				})
			})
		}},
		{"aging", fmt.Sprintf("%d open needs, a few of them aging", n), func(f filler) {
			early := must(room.Open(room.Options{Home: f.Home(), Room: onSQLite, Now: func() time.Time { return time.Now().AddDate(0, 0, -8) }}))
			for i := range 5 {
				filler{early, early.As(room.Owner, record.ViaWeb)}.need(i, func(r *room.NeedRequest) { r.Priority = new(4) })
			}
			check(early.Close())
			fillEach(n, func(_, i int) { f.need(i, nil) })
		}},
		{"behind", fmt.Sprintf("A cursor %d posts behind", 10*n), func(f filler) {
			f.seat("worker")
			fillEach(10*n, func(_, i int) {
				must(f.owner.Post(ctx, room.PostRequest{Text: fmt.Sprint("Remark ", i), To: []string{"seat-7", "worker"}[i%50/49]}))
			})
		}},
	} {
		mark := len(b.cleanups)
		base := b.history(onSQLite, smallRoom).tour()
		odd := b.fill(fmt.Sprint(shape.name, "-", n), onSQLite, func(f filler) {
			f.history(smallRoom)
			shape.fill(f)
		}).tour()
		if shape.name == "thread" {
			odd.thread = fmt.Sprint("#", smallRoom+1)
		}
		b.laps(base, odd)
		ratio := func(name string) float64 {
			return float64(odd.times[name].median()) / float64(base.times[name].median())
		}
		worst := slices.SortedFunc(slices.Values(base.names), func(x, y string) int { return cmp.Compare(ratio(y), ratio(x)) })
		for i, name := range worst {
			if i == 0 || ratio(name) > flat {
				b.times(shape.title+": "+name, odd.times[name].median(), base.times[name].median(), "without", goal{})
			}
		}
		b.cleanUp(mark)
	}
}
