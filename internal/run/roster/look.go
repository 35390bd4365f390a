package roster

import (
	"cmp"
	"context"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Question is what a run wants to know of the room.
type Question struct {
	Branch string
	// Seats are the run's own. Ours reports whether a seat's worktrees are in this clone, as those of its earlier and other runs are.
	Seats []string
	Ours  func(handle string) bool
	// Running are the claims whose agents are at work.
	Running []Claim
	// Work and Reviews are how many candidates of each kind to find. None is among Passed.
	Work, Reviews int
	Passed        map[int64]bool
}

// A Look is the room at one moment.
type Look struct {
	Now record.Time
	Seq int64
	// Tally counts the selected needs.
	Tally  rules.Tally
	Asked  int64 // how many questions wait in the whole room
	Paused bool
	Seats  map[string]SeatState
	// Standings has, by need, how each of the running claims stands.
	Standings  map[int64]Standing
	Candidates []Candidate
	// Landing are the needs that await landing on the branch.
	Landing []*rules.Need
	// Lease is the room's setting.
	Lease rules.Span
}

// A SeatState is what decides whether a seat can be given work, and what it last said.
type SeatState struct {
	Paused, Ended bool
	// Doing is its last status, if that is its last post.
	Doing string
}

// A Candidate is a need on which an agent could start.
type Candidate struct {
	*rules.Need
	Review bool
	// Seat is the only one that may take it, if there is one. NotSeat is one from which a chair has just taken it.
	Seat, NotSeat string
	// Failed is when it last failed or was released, unless something has been said since to start it at once.
	Failed record.Time
	// Builds has the commits of the work that it comes after, with the need of each.
	Builds map[string]int64
}

// Look answers a question.
func (r *Roster) Look(ctx context.Context, q Question) (l Look, err error) {
	err = r.engine.View(ctx, func(t *engine.Tx) error {
		l = Look{Now: t.Now, Seq: t.Seq, Tally: t.Tally(r.filter), Asked: t.CountQuestions(), Paused: t.Charter().Pause != 0, Lease: t.Settings().Lease}
		l.Seats, l.Standings = map[string]SeatState{}, map[int64]Standing{}
		for _, handle := range q.Seats {
			l.Seats[handle] = seatState(t, handle)
		}
		for _, c := range q.Running {
			l.Standings[c.Need] = standing(t, c)
		}
		l.Landing = slices.DeleteFunc(t.First(store.Unlimited, rules.StageLanding), func(n *rules.Need) bool { return n.Land != q.Branch })
		if !l.Paused {
			l.Candidates = slices.Concat(r.work(t, q, l.Tally), r.reviews(t, q, l.Tally))
		}
		return nil
	})
	return l, err
}

func seatState(t *engine.Tx, handle string) SeatState {
	seat := t.Seat(handle)
	if seat == nil || !seat.Alive(t.Now) {
		return SeatState{Ended: true}
	}
	state := SeatState{Paused: t.PauseOf(seat) != 0}
	if row := t.Entry(seat.Row); row != nil && row.Verb == record.Status {
		state.Doing = seat.Doing
	}
	return state
}

// page is how many needs are read at once.
const page = 16

// each yields the selected needs at some stages, within each by priority and age.
func (r *Roster) each(t *engine.Tx, tally rules.Tally, stages ...rules.Stage) func(func(*rules.Need) bool) {
	return func(yield func(*rules.Need) bool) {
		for skip, limit := 0, page; ; skip, limit = skip+limit, 4*limit {
			needs := t.List(r.filter, tally, stages, skip, limit)
			if slices.ContainsFunc(needs, func(n *rules.Need) bool { return !yield(n) }) || len(needs) < limit {
				return
			}
		}
	}
}

// work returns first the needs that have been begun and can go on, and then the ready ones whose files are free.
func (r *Roster) work(t *engine.Tx, q Question, tally rules.Tally) (found []Candidate) {
	if q.Work == 0 {
		return nil
	}
	reserved := t.Reservations()
	territory := rules.TerritoryOf(reserved)
	for n := range r.each(t, tally, rules.Stage(rules.Claimed), rules.Stage(rules.Blocked), rules.StageReady) {
		switch {
		case n.Asked != 0 || q.Passed[n.N] || slices.ContainsFunc(q.Running, func(c Claim) bool { return c.Need == n.N }):
			continue
		case n.Held() && (!r.resumes(t, q, n) || len(n.Waits) > 0):
			continue
		case !n.Held() && (!selects(n, q.Seats) || !territory.Clear(n.Files)):
			continue
		}
		c := Candidate{Need: n, Seat: n.To, Failed: failedAt(t, n), Builds: builds(t, n)}
		if n.Held() {
			c.Seat = ""
		}
		if c.Failed == 0 && n.JustReleased(n.Prior.Seat, t.Now) {
			c.NotSeat = n.Prior.Seat
		}
		if found = append(found, c); len(found) == q.Work {
			break
		}
		if !n.Held() && len(n.Files) > 0 {
			reserved = append(reserved, rules.Reservation{Need: n.N, Paths: n.Files})
			territory = rules.TerritoryOf(reserved)
		}
	}
	return found
}

// selects reports whether an open need that the filter picks is for a run's agents.
func selects(n *rules.Need, seats []string) bool {
	return n.For != rules.ChairRole && (n.To == "" || slices.Contains(seats, n.To))
}

// resumes reports whether a held need is one that this run may go on with.
func (r *Roster) resumes(t *engine.Tx, q Question, n *rules.Need) bool {
	holder := t.Seat(n.Holder)
	return !n.Proxy && holder.Managed && holder.Steward == r.person.Handle() && q.Ours(n.Holder) && cmp.Or(n.Land, q.Branch) == q.Branch
}

func (r *Roster) reviews(t *engine.Tx, q Question, tally rules.Tally) (found []Candidate) {
	if q.Reviews == 0 {
		return nil
	}
	for n := range r.each(t, tally, rules.Stage(rules.InReview)) {
		taken := n.Reviewer != "" && !q.Ours(n.Reviewer) || slices.ContainsFunc(q.Running, func(c Claim) bool { return c.Need == n.N })
		if taken || q.Passed[n.N] || n.Commit == "" || n.Asked != 0 || slices.ContainsFunc(n.Declined, q.Ours) || cmp.Or(n.Land, q.Branch) != q.Branch {
			continue
		}
		if found = append(found, Candidate{Need: n, Review: true}); len(found) == q.Reviews {
			break
		}
	}
	return found
}

func failedAt(t *engine.Tx, n *rules.Need) record.Time {
	if n.Attempts == 0 || len(n.Notes) == 0 {
		return 0
	}
	if last := t.Entry(n.Notes[len(n.Notes)-1]); last != nil && (last.Verb == record.Ran || last.Verb == record.Release) {
		return last.At
	}
	return 0
}

// builds returns the commits of a need's prerequisites, its ancestors' and its children, and of all that is below those.
func builds(t *engine.Tx, n *rules.Need) map[string]int64 {
	var before []int64
	if n.Children.All > 0 {
		before = t.Children(n.N)
	}
	for above := n; above != nil; above = t.Need(above.Parent) {
		before = append(before, above.After...)
	}
	commits, seen := map[string]int64{}, map[int64]bool{}
	for len(before) > 0 {
		needs := t.Needs(before)
		before = nil
		for _, b := range needs {
			if seen[b.N] {
				continue
			}
			if seen[b.N] = true; b.Next != 0 {
				before = append(before, b.Next)
			}
			if b.Children.All > 0 {
				before = append(before, t.Children(b.N)...)
			}
			if commit := cmp.Or(b.Landed.Merged, b.Commit); commit != "" && b.Satisfies() {
				commits[commit] = b.N
			}
		}
	}
	return commits
}

// Need returns a need as it is now, or nil.
func (r *Roster) Need(ctx context.Context, number int64) (n *rules.Need, err error) {
	err = r.engine.View(ctx, func(t *engine.Tx) error {
		n = t.Need(number)
		return nil
	})
	return n, err
}

// Live returns the selected needs that are neither done nor closed. An epic's children speak for it.
func (r *Roster) Live(ctx context.Context, seats []string) (live []*rules.Need, err error) {
	err = r.engine.View(ctx, func(t *engine.Tx) error {
		live = nil
		for n := range r.each(t, t.Tally(r.filter), rules.LiveStages...) {
			if selects(n, seats) && (!n.Epic || n.Stuck()) {
				live = append(live, n)
			}
		}
		return nil
	})
	return live, err
}
