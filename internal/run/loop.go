package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/run/roster"
	"dispatchroom/room/rules"
)

// outageLimit is how long a run that has no agent at work, and is not watching, waits for a room that is away.
const outageLimit = 5 * time.Minute

// A loop decides. Only its own goroutine uses its fields, but for the channels and the group.
type loop struct {
	*Run
	seats   []*seat
	purse   purse
	landing *landing
	tidier  *tidier

	woken  chan struct{}
	ended  chan *job
	others sync.WaitGroup // the goroutines that it has started

	began        time.Time
	look         roster.Look
	finishedThen int64     // how many selected needs were at the first look
	blindSince   time.Time // when the room could first not be read, while that lasts
	failure      error     // once it is set, no agent starts

	limitedUntil time.Time // by the host's rate limit
	limits       int       // how many of those in a row
	retryAt      time.Time // when a need that was passed over can be tried again
	failedReview map[int64]int
	merged       map[string]bool     // commits that the landing branch is known to have
	lacking      map[int64]lack      // the needs that were passed over for work that it lacks
	refused      map[int64]string    // why needs could not be claimed, or locked
	orphaned     map[int64]time.Time // since when a need's lock has been held for a run that is dead
}

func (r *Run) newLoop(seats []*seat) *loop {
	l := &loop{
		Run: r, seats: seats, began: time.Now(), woken: make(chan struct{}, 1), ended: make(chan *job, len(seats)),
		purse:        purse{Spending: Spending{MaxRuns: r.MaxRuns, Budget: r.Budget}, places: len(seats)},
		failedReview: map[int64]int{}, merged: map[string]bool{}, lacking: map[int64]lack{},
		refused: map[int64]string{}, orphaned: map[int64]time.Time{},
	}
	l.tidier = &tidier{Run: r, wake: l.wake}
	return l
}

// wake has the loop look again.
func (l *loop) wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

func (l *loop) handles() (all []string) {
	for _, s := range l.seats {
		all = append(all, s.handle)
	}
	return all
}

func (l *loop) run(outer context.Context) (Summary, error) {
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	l.tidier.recover(ctx, l.handles())
	var err error
	if l.landing, err = l.openLanding(ctx, l.wake); err != nil {
		return Summary{}, err
	}
	l.others.Go(func() { l.roster.Watch(ctx, l.wake) })
	l.others.Go(func() { l.tidier.keepTidy(ctx) })

	for ctx.Err() == nil && l.step(ctx) {
		l.show()
		l.sleep(ctx)
	}
	cancel()
	return l.end(context.WithoutCancel(outer), outer.Err() != nil)
}

// end stops the agents that are left, and tidies. Whatever has ended the loop, this is done whole.
func (l *loop) end(ctx context.Context, interrupted bool) (Summary, error) {
	for _, s := range l.seats {
		if s.job != nil {
			s.job.stop(rules.RanStopped)
		}
	}
	for l.purse.running > 0 {
		l.show()
		l.jobEnded(<-l.ended)
	}
	l.others.Wait()
	err := l.landing.close()
	l.tidier.pass(ctx)
	summary, failure := l.summarize(ctx, interrupted)
	return summary, errors.Join(cmp.Or(l.failure, failure), err)
}

// sleep waits for anything that calls for another step.
func (l *loop) sleep(ctx context.Context) {
	var retry <-chan time.Time
	if !l.retryAt.IsZero() {
		retry = time.After(time.Until(l.retryAt))
	}
	select {
	case j := <-l.ended:
		l.jobEnded(j)
	case d := <-l.landing.drained:
		l.fail(l.landing.note(d))
	case <-l.woken:
	case <-retry:
	case <-time.After(heldUpRetry): // git changes without a post
	case <-ctx.Done():
	}
}

func (l *loop) fail(err error) {
	if l.failure == nil && err != nil {
		l.failure = err
		if l.purse.running > 0 {
			l.tell(Event{Kind: Notice}, "No more agents start: %v", err)
		}
	}
}

// retryBy has the loop take another step by a time, and not end before.
func (l *loop) retryBy(at time.Time) {
	if l.retryAt.IsZero() || at.Before(l.retryAt) {
		l.retryAt = at
	}
}

// step looks at the room, acts on what it sees, and reports whether to go on.
func (l *loop) step(ctx context.Context) bool {
	l.retryAt = time.Time{}
	passed := map[int64]bool{}
	for again := true; again; {
		look, err := l.roster.Look(ctx, l.question(passed))
		if err != nil {
			return l.blind(ctx, err)
		}
		l.see(look)
		l.landing.consider(ctx, look)
		again = l.startAll(ctx, look.Candidates, passed)
	}
	switch {
	case l.purse.running > 0:
		return true
	case !slices.ContainsFunc(l.seats, func(s *seat) bool { return !l.look.Seats[s.handle].Ended }):
		l.fail(errors.New("all of the run's seats have been revoked"))
	}
	if !l.landing.settled(ctx, l.look) {
		return true
	}
	return l.failure == nil && l.purse.spent() == "" && (l.Watch || !l.retryAt.IsZero())
}

// blind goes on after a look has failed. What is not known is no reason to end an agent.
func (l *loop) blind(ctx context.Context, err error) bool {
	if ctx.Err() != nil {
		return false
	}
	if l.blindSince.IsZero() {
		l.blindSince = time.Now()
		l.tell(Event{Kind: Notice}, "The room cannot be read, and agents carry on: %v", err)
	}
	l.retryBy(time.Now().Add(time.Second))
	if l.purse.running > 0 || engine.Transient(err) && (l.Watch || time.Since(l.blindSince) < outageLimit) {
		return true
	}
	l.fail(err)
	return false
}

// see takes in a look, and tells each agent's job what has become of its claim.
func (l *loop) see(look roster.Look) {
	if l.look.Seq == 0 {
		l.finishedThen = look.Tally.Done + look.Tally.Closed
	}
	if !l.blindSince.IsZero() {
		l.tell(Event{Kind: Notice}, "The room can be read again.")
	}
	l.look, l.blindSince = look, time.Time{}
	for _, s := range l.seats {
		if s.job == nil {
			continue
		}
		switch standing := look.Standings[s.job.claim.Need]; {
		case standing.MustStop():
			s.job.stop(string(standing))
		case standing != "":
			s.job.finish()
		}
	}
}

// jobEnded frees a job's seat, and draws the consequences for the whole run.
func (l *loop) jobEnded(j *job) {
	j.seat.job = nil
	l.purse.settle(j.share, j.ending.Run, j.started)
	switch j.outcome.Way {
	case rules.RanCannotStart:
		l.fail(fmt.Errorf("%s cannot start: %s", l.Host.Title, j.outcome.Cause))
		for _, s := range l.seats {
			if s.job != nil {
				s.job.stop(rules.RanStopped)
			}
		}
	case rules.RanRateLimited:
		l.rateLimited(j)
	case rules.RanFailed, rules.RanTimedOut:
		if j.claim.Review {
			l.failedReview[j.claim.Need]++
		}
	case rules.RanDone, rules.RanRuled:
		l.limits = 0
		delete(l.failedReview, j.claim.Need)
	}
}

// The longest waits: after a need's failure, and after a rate limit whose end is not known.
const (
	longestBackoff = 15 * time.Minute
	longestLimit   = 30 * time.Minute
)

func doubled(d time.Duration, times int, most time.Duration) time.Duration {
	return min(d<<min(max(times, 0), 12), max(d, most))
}

// rateLimited holds every start, since all agents share the host's limit.
func (l *loop) rateLimited(j *job) {
	until := j.retryAt
	if time.Until(until) < l.Backoff {
		if time.Now().Before(l.limitedUntil) {
			return // it is the limit that another agent has met
		}
		until = time.Now().Add(doubled(l.Backoff, l.limits+1, longestLimit))
	}
	if l.limits++; until.After(l.limitedUntil) {
		l.limitedUntil = until
		l.tell(Event{Kind: Waits}, "%s is rate limited, so no agent starts before %s.", l.Host.Title, until.Local().Format(time.TimeOnly))
	}
}

func (l *loop) show() {
	status := Status{
		Branch: l.Land.Branch, Began: l.began, Tally: l.look.Tally, Asked: l.look.Asked, Spending: l.purse.Spending, Hold: l.hold(),
		Done: max(0, l.look.Tally.Done+l.look.Tally.Closed-l.finishedThen),
	}
	status.Checked, status.Checking = l.landing.checking()
	for _, s := range l.seats {
		row, state := SeatStatus{Handle: s.handle, State: "idle"}, l.look.Seats[s.handle]
		switch j := s.job; {
		case j != nil:
			row = SeatStatus{s.handle, j.state(), j.claim.Need, shown(j.need.Title), shown(state.Doing), j.began}
		case state.Ended:
			row.State = "ended"
		case state.Paused:
			row.State = "paused"
		}
		status.Seats = append(status.Seats, row)
	}
	l.news.add(func(n *news) { n.status = &status })
}

// hold says why no agent can start, if that is so for all.
func (l *loop) hold() string {
	switch {
	case !l.blindSince.IsZero():
		return "the room cannot be read"
	case l.failure != nil:
		return "the run has failed"
	case l.look.Paused:
		return "the room is paused"
	case l.purse.spent() != "":
		return l.purse.spent()
	case time.Now().Before(l.limitedUntil):
		return "rate limited until " + l.limitedUntil.Local().Format(time.TimeOnly)
	}
	return ""
}
