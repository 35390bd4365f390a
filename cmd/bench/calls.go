package main

import (
	"fmt"
	"slices"
	"time"

	"dispatchroom/room"
	"dispatchroom/room/record"
)

// A session calls one server several times in a row, so each takes turns by blocks and not by single calls.
const block = 10

// The most that a call may take, as a multiple of the floor.
const (
	writeGoal  = 2
	readGoal   = 1.5
	wakeGoal   = 4
	searchGoal = 20
)

// backlog posts n needs, every third after the one before.
func backlog(chair *server, n int) (needs []string) {
	for i := range n {
		a := needArgs(i)
		if i%3 == 2 {
			a["after"] = needs[i-1:]
		}
		needs = append(needs, chair.post("need", a))
	}
	return needs
}

// calls times a chair's and a worker's loop in a room of 1,000 needs.
func (b *bench) calls() {
	s := b.site(onSQLite)
	floor, chair, worker := b.warmFloor(), s.agent("chair", "--chair"), s.agent("worker")
	backlog(chair, 1000)
	for range 100 {
		worker.call("read_since", nil)
	}
	var write, need, claim, status, done, git, read, ledger, ready samples
	for round := range b.rounds / block {
		each := func(fn func(i int)) {
			for i := range block {
				fn(1000 + round*block + i)
			}
		}
		each(func(i int) { write.time(func() { floor.call("write", args{"text": title(i)}) }) })
		each(func(i int) { need.time(func() { chair.post("need", needArgs(i)) }) })
		worker.call("read_since", nil)
		each(func(i int) {
			claim.time(func() { worker.post("claim", nil) })
			status.time(func() { worker.post("status", statusArgs(i)) })
			done.time(func() { worker.post("done", doneArgs(i)) })
		})
		each(func(int) {
			git.time(func() { s.git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all") })
		})
		each(func(i int) {
			chair.post("post", args{"text": fmt.Sprint("Mind the flaky test number ", i), "to": "worker"})
			read.time(func() { worker.call("read_since", nil) })
		})
		each(func(int) { ledger.time(func() { worker.call("ledger", nil) }) })
		each(func(int) { ready.time(func() { worker.call("ledger", args{"state": "ready"}) }) })
	}
	for _, c := range []struct {
		name  string
		times samples
		most  float64
	}{
		{"`need`", need, writeGoal}, {"`claim`", claim, writeGoal}, {"`status`", status, writeGoal},
		{"`read_since`, with a new post", read, readGoal}, {"`ledger`", ledger, readGoal}, {"`ledger(state=ready)`", ready, readGoal},
	} {
		b.times(c.name+", p50", c.times.median(), write.median(), "floor", atMost(c.most))
	}
	b.times("`done`, which asks git what is uncommitted, p50", done.median(), writeGoal*write.median()+git.median(), fmt.Sprint(writeGoal, " floors and `git status`"), atMost(1))
}

const writerCount = 16

// A poster makes a tool call that writes, and returns the post's number.
type poster interface {
	post(tool string, a args) string
}

// loop makes n posts as a seat that posts, claims, reports and finishes its own needs.
func loop(a poster, from, n int) (times samples) {
	for i := from; i < from+n; i += 4 {
		var need string
		times.time(func() { need = a.post("need", needArgs(i)) })
		times.time(func() { a.post("claim", args{"need": need}) })
		times.time(func() { a.post("status", statusArgs(i)) })
		times.time(func() { a.post("done", doneArgs(i)) })
	}
	return times
}

// writers has sixteen server processes write at once, in turns with sixteen floors that queue and sixteen that do not.
func (b *bench) writers() {
	const ours, queued, polling, turns = 0, 1, 2, 6
	s, queuedDir, pollingDir := b.site(onSQLite), b.folder(), b.folder()
	var servers [3][writerCount]*server
	for w := range writerCount {
		servers[ours][w], servers[queued][w], servers[polling][w] = s.agent(fmt.Sprint("seat-", w)), b.floorOn(queuedDir, "-queue"), b.floorOn(pollingDir)
	}
	each := max(b.rounds/8/4*4, 4)
	var took [3]time.Duration
	var times [3][writerCount]samples
	for turn := range turns + 1 {
		for kind := range servers {
			took[kind] += together(writerCount, func(w int) {
				if kind == ours {
					times[kind][w] = append(times[kind][w], loop(servers[kind][w], turn*each, each)...)
					return
				}
				for i := range each {
					times[kind][w].time(func() { servers[kind][w].call("write", args{"text": title(i)}) })
				}
			})
		}
		if turn == 0 { // the first only warms up
			clear(took[:])
			clear(times[:])
		}
	}
	rate := func(kind int) float64 { return perSecond(turns*writerCount*each, took[kind]) }
	all := slices.Concat(times[ours][:]...)
	b.rates("Writes, with no error", rate(ours), rate(polling), "16 floors", atLeast(0.5))
	b.rates("The same", rate(ours), rate(queued), "16 floors that queue on a file lock", goal{})
	b.times("p99", all.percentile(99), all.median(), "p50", atMost(4))
	b.times("The slowest write", slices.Max(all), slices.Max(slices.Concat(times[polling][:]...)), "16 floors", goal{})
}

// waking times the reply of a seat that waits in another process. It counts from
// before the post, since the woken seat may run before the poster learns of its commit.
func (b *bench) waking() {
	s := b.site(onSQLite)
	floor, worker, r := b.warmFloor(), s.agent("worker"), s.open()
	defer func() { check(r.Close()) }()
	owner := r.As(room.Owner, record.ViaWeb)
	var write, read, claim samples
	wake := func(times *samples, tool string, post func()) {
		waiting := worker.Go(tool, args{"wait": 30})
		time.Sleep(3 * time.Millisecond) // for it to fall asleep
		times.time(func() {
			post()
			succeeded(tool, waiting)
		})
	}
	for i := range b.rounds / 4 {
		for range 4 {
			write.time(func() { floor.call("write", args{"text": title(i)}) })
		}
		worker.call("read_since", nil)
		wake(&read, "read_since", func() { must(owner.Post(ctx, room.PostRequest{Text: fmt.Sprint("Look at run ", i), To: "worker"})) })
		wake(&claim, "claim", func() { must(owner.Need(ctx, room.NeedRequest{Title: new(title(i)), Text: new(needText)})) })
		worker.post("done", doneArgs(i))
	}
	b.times("From before a post is signed and synced to the reply of `read_since(wait)`, p50", read.median(), write.median(), "floor", atMost(wakeGoal))
	b.times("From before a need is signed and synced to the reply of `claim(wait)`, p50", claim.median(), write.median(), "floor", atMost(wakeGoal))

	idle := time.Duration(min(b.rounds/100+1, 10)) * time.Second
	waiting := worker.Go("claim", args{"wait": 45})
	time.Sleep(100 * time.Millisecond)
	before := cpuTime(worker.pid)
	time.Sleep(idle)
	used := cpuTime(worker.pid) - before
	check(waiting.Cancel())
	b.row("CPU of an idle wait, in % of a core", ms(used), idle.String(), 100*used.Seconds()/idle.Seconds(), atMost(0.1))
}
