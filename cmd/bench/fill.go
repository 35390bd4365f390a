package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

var ctx = context.Background()

const (
	smallRoom    = 1000 // posts
	roomSeats    = 100
	postsPerNeed = 10
	epicSize     = 20 // with the epic itself
	openEpic     = "open-0/need-0"
	fillers      = 50 // concurrent writers, who share commits
)

// A filler writes a room's history, signed and synced like any other.
type filler struct {
	*room.Room
	owner *room.Caller
}

func (f filler) seat(handle string, roles ...string) *room.Caller {
	conn := f.Connect()
	check(conn.Launch(ctx, room.Launch{Seat: handle, Roles: roles, Autonomy: "run"}))
	check(conn.Close())
	return f.As(handle, record.ViaWeb)
}

func (f filler) need(i int, change func(*room.NeedRequest)) room.Ref {
	req := room.NeedRequest{Title: new(title(i)), Text: new(needText), Priority: new(1 + i%4), Tags: &[]string{topic(i)}}
	if change != nil {
		change(&req)
	}
	return room.N(must(f.owner.Need(ctx, req)).Need.N)
}

// fillEach runs fn for 0 to n-1 on all the fillers.
func fillEach(n int, fn func(filler, i int)) {
	var next atomic.Int64
	together(fillers, func(w int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			fn(w, i)
		}
	})
}

// history fills a room with about this many posts. A tenth are needs, in plans of one epic each. A tenth
// of the plans are open, though at least enough for full pages. A hundred seats did the rest.
func (f filler) history(posts int) {
	var seats []*room.Caller
	for i := range roomSeats {
		seats = append(seats, f.seat(fmt.Sprint("seat-", i), topic(i)))
		must(seats[i].Status(ctx, room.StatusRequest{Doing: "ready for work"})) // a seat's first states its dials
	}
	plans := posts / postsPerNeed / epicSize
	open := max(plans/10, 2)
	finished := plans - open
	reports := max((posts-int(must(f.Info(ctx)).Posts)-plans*(epicSize+2))/(finished*(epicSize-1))-2, 1)
	post := func(name string, i int) []room.Planned {
		return must(f.owner.Plan(ctx, room.PlanRequest{Plan: planOf(name, i*epicSize, epicSize, epicSize)})).Needs[1:]
	}
	for first := 0; first < finished; first += fillers {
		posted := make([][]room.Planned, min(fillers, finished-first))
		fillEach(len(posted), func(_, i int) { posted[i] = post(fmt.Sprint("done-", first+i), first+i) })
		f.inBulk(func(t *engine.Tx) {
			for i, child := range slices.Concat(posted...) {
				seat, need := seats[i%roomSeats], t.Need(child.N).ID
				report(t, seat, record.Claim, need, record.Words{})
				for r := range reports {
					report(t, seat, record.Status, need, record.Words{Doing: statusArgs(r)["doing"].(string)})
				}
				report(t, seat, record.Done, need, record.Words{Shipped: doneArgs(int(child.N))["shipped"].(string), Where: "internal/limit"})
			}
		})
	}
	fillEach(open, func(_, i int) { post(fmt.Sprint("open-", i), finished+i) })
	rest := posts - int(must(f.Info(ctx)).Posts)
	f.inBulk(func(t *engine.Tx) {
		for i := range rest {
			report(t, seats[i%roomSeats], record.Status, "", record.Words{Doing: fmt.Sprint("reading page ", i)})
		}
	})
}

// inBulk writes in one transaction, as an import does. Call by call, a million posts would take half of the whole run.
func (f filler) inBulk(write func(*engine.Tx)) {
	check((*engine.Engine)(f.Room).Write(ctx, func(t *engine.Tx) error {
		defer t.SignBehind()()
		write(t)
		return nil
	}))
}

func report(t *engine.Tx, seat *room.Caller, verb record.Verb, need string, words record.Words) {
	must(t.Append((*session.Caller)(seat).Entry(record.Post{Verb: verb, Re: need}, words)))
}

// fill returns a room that fn has written. One on SQLite is written once, and each caller gets its own copy.
func (b *bench) fill(name, address string, fn func(filler)) *site {
	write := func(s *site) {
		progress("filling the room %s", name)
		r := s.open()
		fn(filler{r, r.As(room.Owner, record.ViaWeb)})
		check(r.Index(ctx, func(int64, int64) {}))
		check(r.Close())
	}
	s := b.site(address)
	if address != onSQLite {
		write(s)
		return s
	}
	master := *s
	if master.home = filepath.Join(b.dir, name); b.keep != "" {
		master.home = filepath.Join(b.keep, name)
	}
	whole := filepath.Join(master.home, "filled")
	if _, err := os.Stat(whole); err != nil {
		check(os.RemoveAll(master.home))
		write(&master)
		check(os.WriteFile(whole, nil, 0o600))
	}
	check(os.CopyFS(s.home, os.DirFS(master.home)))
	// Otherwise the first commits would pay for writing the copy out.
	database := must(os.OpenFile(filepath.Join(s.home, "rooms", onSQLite, "room.db"), os.O_RDWR, 0))
	check(database.Sync())
	check(database.Close())
	b.later(func() { check(os.RemoveAll(s.home)) })
	return s
}

func (b *bench) history(address string, posts int) *site {
	return b.fill(fmt.Sprint("of-", posts, "-posts"), address, func(f filler) { f.history(posts) })
}
