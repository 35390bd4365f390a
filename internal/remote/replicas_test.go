package remote_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// A fleet is three replicas on PostgreSQL behind a balancer, and 48 seats: half
// are `dispatch mcp` processes that joined by code, and half are hosts with tokens.
type fleet struct {
	*site
	replicas []*replica
	front    *balancer
	seats    []caller
}

func handle(i int) string { return fmt.Sprint("s", i) }

func newFleet(t *testing.T, address string) *fleet {
	f := &fleet{site: newSite(t, address)}
	f.replicas = []*replica{f.serve(), f.serve(), f.serve()}
	f.front = balance(t, f.replicas[0].url, f.replicas[1].url, f.replicas[2].url)
	m := newMachine(t, f.front.url)
	for i := range 48 {
		if i%2 == 1 {
			f.seats = append(f.seats, &host{url: f.front.url, token: f.token(handle(i))})
			continue
		}
		a := m.agent()
		a.OK("join", A{"code": f.code(handle(i), "unattended")})
		f.seats = append(f.seats, a)
	}
	return f
}

// each runs fn for all seats at once.
func (f *fleet) each(fn func(i int, seat caller)) {
	var all sync.WaitGroup
	for i, seat := range f.seats {
		all.Go(func() { fn(i, seat) })
	}
	all.Wait()
}

var note = regexp.MustCompile(`(?m)^> (note-\d+-\d+)$`)

func notesIn(page string) (notes []string) {
	for _, match := range note.FindAllStringSubmatch(page, -1) {
		notes = append(notes, match[1])
	}
	return notes
}

func TestThreeReplicasServe48Seats(t *testing.T) {
	testbin.Slow(t)
	f := newFleet(t, pgtest.Room(t))

	t.Log("one winner for each claim")
	for round := range 5 {
		need := f.need(fmt.Sprint("Race ", round))
		var winners atomic.Int64
		f.each(func(_ int, seat caller) {
			switch r, err := seat.Call("claim", A{"need": need}); {
			case err != nil || r.IsError && !strings.Contains(r.Text, "is held by"):
				t.Errorf("a loser got %+v, %v", r, err)
			case !r.IsError:
				winners.Add(1)
			}
		})
		if winners.Load() != 1 {
			t.Fatalf("%d seats won %s", winners.Load(), need)
		}
		must(f.owner.Rule(t.Context(), room.RuleRequest{Ruling: "complete", Need: room.Ref(need)}))(t)
	}

	t.Log("no cursor skips a post")
	const each = 2
	want := each * (len(f.seats) - 1)
	f.each(func(i int, seat caller) {
		seen := map[string]bool{}
		for n := 0; len(seen) < want; n++ {
			if n < each {
				if r, err := seat.Call("post", A{"text": fmt.Sprintf("note-%d-%d", i, n), "to": "all"}); err != nil || r.IsError {
					t.Error(r, err)
					return
				}
			}
			r, err := seat.Call("read_since", A{"wait": 45})
			if err != nil || r.IsError || strings.HasPrefix(r.Text, "No news") {
				t.Errorf("%s has read %d of %d notes, and got %+v, %v", handle(i), len(seen), want, r, err)
				return
			}
			for _, n := range notesIn(r.Text) {
				seen[n] = true
			}
		}
	})

	t.Log("a revocation holds on every replica at the next call")
	for i := range 2 {
		must(f.owner.Revoke(t.Context(), handle(i)))(t)
		for range 2 * len(f.replicas) {
			r, err := f.seats[i].Call("post", A{"text": "Still here"})
			has(t, fmt.Sprint(r, err), "was revoked")
		}
	}
	f.verify()
}

func TestAPostOnOneReplicaWakesSeatsOnTheOthers(t *testing.T) {
	testbin.Slow(t)
	s := newSite(t, pgtest.Room(t))
	replicas, writer := []*replica{s.serve(), s.serve(), s.serve()}, s.token("writer")
	var readers []*mcptest.Agent
	for i, r := range replicas {
		a := newMachine(t, r.url).agent()
		a.OK("join", A{"code": s.code(handle(i), "session")})
		readers = append(readers, a)
	}
	for from, r := range replicas {
		var waits []*mcptest.Pending
		for _, a := range readers {
			waits = append(waits, a.Go("read_since", A{"wait": 45}))
			a.OK("ledger", nil) // answered only once the read has stepped aside
		}
		time.Sleep(200 * time.Millisecond) // a wait that has yet to reach its server finds the post at once
		text, start := fmt.Sprint("Wake ", from), time.Now()
		ok(t, &host{url: r.url, token: writer}, "post", A{"text": text, "to": "all"})
		for _, wait := range waits {
			has(t, must(wait.Result())(t).Text, "> "+text)
		}
		if took := time.Since(start); took > room.MaxWait/2 {
			t.Fatalf("a seat slept on for %v", took)
		}
	}
}

// insist repeats a call as an agent does that is told it is safe to. `dispatch mcp` needs none of this in a short outage.
func insist(t *testing.T, seat caller, tool string, args A) string {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		r, err := seat.Call(tool, args)
		if err == nil && !r.IsError {
			return r.Text
		}
		if err == nil && !strings.Contains(r.Text, "safe to repeat") || time.Now().After(deadline) {
			t.Errorf("%s %v: %+v, %v", tool, args, r, err)
			return ""
		}
	}
}

func TestKillingAReplicaAndPostgreSQLUnderLoad(t *testing.T) {
	testbin.Slow(t)
	database := pgtest.Own(t)
	f := newFleet(t, database.Room("faults"))
	const sleepers, readers = 8, 8 // the other seats write to the readers
	var stop atomic.Bool
	var acknowledged atomic.Int64
	receipts, read := make([]map[string]string, len(f.seats)), make([][]string, len(f.seats))
	var writing, finished sync.WaitGroup
	writing.Add(len(f.seats) - sleepers - readers)
	finished.Go(func() {
		f.each(func(i int, seat caller) {
			for i < sleepers && !t.Failed() {
				if strings.Contains(insist(t, seat, "claim", A{"wait": 45}), " claimed #") {
					return
				}
			}
			for i >= sleepers && i < sleepers+readers && !t.Failed() {
				page := insist(t, seat, "read_since", A{"wait": 45})
				if read[i] = append(read[i], notesIn(page)...); strings.Contains(page, "> The end") {
					return
				}
			}
			if i < sleepers+readers {
				return
			}
			defer writing.Done()
			receipts[i] = map[string]string{}
			for n := 0; !stop.Load() && !t.Failed(); n++ {
				text := fmt.Sprintf("note-%d-%d", i, n)
				receipts[i][text] = mcptest.Seq(insist(t, seat, "post", A{"text": text, "to": handle(sleepers + n%readers)}))
				acknowledged.Add(1)
			}
		})
	})
	underLoad := func() {
		goal := acknowledged.Load() + 200
		eventually(t, "more posts are acknowledged", func() bool { return acknowledged.Load() > goal || t.Failed() })
	}
	for i := range 2 {
		underLoad()
		f.replicas[i].kill()
		underLoad()
		f.replicas[i] = f.serve()
		f.front.set(func() { f.front.targets[i] = f.replicas[i].url })
		underLoad()
		must(0, database.Crash())(t)
		must(0, database.Resume())(t)
	}
	underLoad()
	stop.Store(true)
	writing.Wait()
	for i := range sleepers {
		must(f.owner.Need(t.Context(), room.NeedRequest{Title: new(fmt.Sprint("Work ", i))}))(t)
	}
	f.say("all", "The end")
	if finished.Wait(); t.Failed() {
		return
	}

	stored, claims := map[string][]string{}, 0
	for _, p := range f.posts() {
		if stored[p.Words.Text] = append(stored[p.Words.Text], fmt.Sprint("#", p.Seq)); p.Post.Verb == record.Claim {
			claims++
		}
		var reader int
		if _, err := fmt.Sscanf(p.Post.To, "s%d", &reader); err == nil && !slices.Contains(read[reader], p.Words.Text) {
			t.Errorf("%s never read #%d", p.Post.To, p.Seq)
		}
	}
	for _, mine := range receipts {
		for text, seq := range mine {
			if !slices.Equal(stored[text], []string{seq}) {
				t.Errorf("%s was acknowledged as %s, and is in the log as %v", text, seq, stored[text])
			}
		}
	}
	if claims != sleepers {
		t.Errorf("%d waiting seats made %d claims", sleepers, claims)
	}
	t.Logf("%d posts were acknowledged", acknowledged.Load())
	f.verify()
}
