package mcp_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dispatchroom/internal/locate"
	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
)

func TestSixteenProcessesMakeOneRoomAndOneWinsEachRace(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	p.git("init", "-q")
	seats := make([]*mcptest.Client, 16)
	for i := range seats {
		var err error
		seats[i], err = mcptest.Spawn(p.server("--seat", fmt.Sprint("seat-", i), "--autonomy", "run"))
		must(t, err)
		t.Cleanup(seats[i].Kill)
	}
	for i, c := range seats {
		begins(t, answer(t, c.Go("join", nil)), fmt.Sprintf("You are seat-%d in room ", i))
	}
	if rooms, err := locate.List(p.open().Home()); err != nil || len(rooms) != 1 {
		t.Fatal(rooms, err)
	}

	for round := range 50 {
		need := mcptest.Seq(answer(t, seats[0].Go("need", A{"title": fmt.Sprint("round ", round)})))
		named := round%2 == 0
		claims := make([]*mcptest.Pending, len(seats))
		for k := range seats {
			i, args := (k+round)%len(seats), A{}
			if named {
				args["need"] = need
			}
			claims[i] = seats[i].Go("claim", args)
		}
		var winners []int
		var losers []mcptest.Result
		for i, claim := range claims {
			r, err := claim.Result()
			must(t, err)
			if !r.IsError && strings.Contains(r.Text, " claimed "+need+" ") {
				winners = append(winners, i)
			} else {
				losers = append(losers, r)
			}
		}
		if len(winners) != 1 {
			t.Fatalf("round %d: the winners are %v", round, winners)
		}
		for _, r := range losers {
			if named && (!r.IsError || !strings.Contains(r.Text, fmt.Sprintf("seat-%d ", winners[0]))) || !named && !strings.HasPrefix(r.Text, "Nothing to claim") {
				t.Fatalf("round %d: a loser was told: %s", round, r.Text)
			}
		}
		answer(t, seats[winners[0]].Go("done", A{"need": need, "shipped": "s", "where": "w"}))
	}
}

var (
	drainNeeds = flag.Int("drain.needs", 160, "the size of the graph that TestEightSeatsDrainAGraph drains")
	drainSeed  = flag.Uint64("drain.seed", 1, "the seed of that graph")
)

type job struct {
	after []string
	files []string
}

// postGraph posts needs with random prerequisites, files, priorities and roles.
func postGraph(t *testing.T, owner *room.Caller) map[string]job {
	rng := rand.New(rand.NewPCG(*drainSeed, 0))
	jobs, order := map[string]job{}, []string{}
	for i := range *drainNeeds {
		var j job
		var after []room.Ref
		for range min(i, rng.IntN(4)) {
			before := order[i-1-rng.IntN(min(i, 40))]
			j.after, after = append(j.after, before), append(after, room.Ref(before))
		}
		for range rng.IntN(3) {
			path := fmt.Sprint("pkg", rng.IntN(6))
			if rng.IntN(4) > 0 {
				path += fmt.Sprint("/file", rng.IntN(3))
			}
			j.files = append(j.files, path)
		}
		r, err := owner.Need(t.Context(), room.NeedRequest{
			Title: new(fmt.Sprint("job ", i)), After: &after, Files: &j.files, Priority: new(rng.IntN(5)), For: new([]string{"", "", "role-0", "role-1"}[rng.IntN(4)]),
		})
		must(t, err)
		order = append(order, fmt.Sprint("#", r.Post.Seq))
		jobs[order[i]] = j
	}
	return jobs
}

var claimed = regexp.MustCompile(`(?m)^#\d+ claimed (#\d+)`)

func TestEightSeatsDrainAGraph(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	seats := make([]*mcptest.Agent, 8)
	for i := range seats {
		name := fmt.Sprint("seat-", i)
		seats[i] = p.worktree(name).seat(name, "--role", fmt.Sprint("role-", i%2))
	}
	owner := p.owner()
	jobs := postGraph(t, owner)

	// Each seat works until it is told that the work is finished.
	// A seat that misses a wake-up sleeps out its wait, which fails the test.
	var wg sync.WaitGroup
	for i, a := range seats {
		call := func(tool string, args A) (string, bool) {
			start := time.Now()
			r, err := a.Call(tool, args)
			if err != nil || r.IsError || time.Since(start) >= room.MaxWait {
				t.Errorf("seat-%d, %s after %v: %s %v", i, tool, time.Since(start), r.Text, err)
			}
			return r.Text, !t.Failed()
		}
		wg.Go(func() {
			for got, ok := call("claim", A{"wait": 45}); ok && !strings.Contains(got, "The work is finished"); {
				if !claimed.MatchString(got) {
					t.Errorf("seat-%d: %s", i, got)
					return
				}
				call("status", A{"doing": "working"})
				got, ok = call("done", A{"need": claimed.FindStringSubmatch(got)[1], "shipped": "it", "where": "here", "wait": 45})
			}
		})
	}
	wg.Wait()
	checkDrain(t, jobs, p.log())
	p.run("verify")
}

// checkDrain replays the log against the graph, with no help from the room's rules.
func checkDrain(t *testing.T, jobs map[string]job, log []post) {
	numbers, holders, done, workers := map[string]string{}, map[string]string{}, map[string]bool{}, map[string]int{}
	together := 0
	for _, e := range log {
		numbers[e.ID] = fmt.Sprint("#", e.Seq)
		need := numbers[e.Re]
		j, ours := jobs[need]
		switch {
		case ours && e.Verb == "r:claim":
			if done[need] || holders[need] != "" || slices.ContainsFunc(j.after, func(before string) bool { return !done[before] }) {
				t.Errorf("#%d claims %s twice or too early", e.Seq, need)
			}
			for other := range holders {
				if overlap(j.files, jobs[other].files) {
					t.Errorf("#%d: %s %v and %s %v are held together", e.Seq, need, j.files, other, jobs[other].files)
				}
			}
			holders[need] = e.Seat
			together = max(together, len(holders))
		case ours && e.Verb == "r:done":
			if holders[need] != e.Seat {
				t.Errorf("#%d: %s is done by %s, who does not hold it", e.Seq, need, e.Seat)
			}
			delete(holders, need)
			done[need] = true
			workers[e.Seat]++
		}
	}
	t.Logf("at most %d held together; done by %v", together, workers)
	if len(done) != len(jobs) || together < 2 {
		t.Errorf("%d of %d needs are done, at most %d at a time", len(done), len(jobs), together)
	}
}

func overlap(a, b []string) bool {
	for _, x := range a {
		for _, y := range b {
			if strings.HasPrefix(x+"/", y+"/") || strings.HasPrefix(y+"/", x+"/") {
				return true
			}
		}
	}
	return false
}

func TestEverySleeperIsWokenForItsWork(t *testing.T) {
	p := newProject(t)
	chair := p.seat("lead", "--chair")
	gate := mcptest.Seq(chair.OK("need", A{"title": "gate", "files": "held"}))
	chair.OK("claim", nil)
	var waits []*mcptest.Pending
	for i := range 4 {
		// Two wait on the gate's done, and two on its files.
		args := A{"title": fmt.Sprint("job ", i), "after": gate}
		if i%2 == 1 {
			args = A{"title": fmt.Sprint("job ", i), "files": fmt.Sprint("held/", i)}
		}
		chair.OK("need", args)
		a := p.seat(fmt.Sprint("seat-", i))
		waits = append(waits, a.Go("claim", A{"wait": 45}))
		a.OK("ledger", nil) // answered only once the claim has stepped aside
	}
	start := time.Now()
	chair.OK("done", A{"shipped": "s", "where": "w"})
	for _, wait := range waits {
		if got := answer(t, wait); !claimed.MatchString(got) || time.Since(start) > room.MaxWait*2/3 {
			t.Errorf("after %v: %s", time.Since(start), got)
		}
	}
}
