package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/git"
	"dispatchroom/internal/run/roster"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// lockedRetry is how soon a need is tried again that another process is working on. That can die without a post.
const lockedRetry = 500 * time.Millisecond

// idle returns the seats of one kind that could be given work.
func (l *loop) idle(reviewers bool) (idle []*seat) {
	for _, s := range l.seats {
		if state := l.look.Seats[s.handle]; s.job == nil && s.reviewer == reviewers && !state.Paused && !state.Ended {
			idle = append(idle, s)
		}
	}
	return idle
}

// question asks for as many candidates as could be started, beside those that this step has passed over.
func (l *loop) question(passed map[int64]bool) roster.Question {
	q := roster.Question{Branch: l.Land.Branch, Seats: l.handles(), Ours: l.folder.hasSeat, Passed: passed}
	_, affordable := l.purse.share()
	for _, s := range l.seats {
		switch {
		case s.job != nil:
			q.Running = append(q.Running, s.job.claim)
		case l.failure != nil || !affordable:
		case s.reviewer:
			q.Reviews++
		default:
			q.Work++
		}
	}
	if q.Work > 0 {
		q.Work += len(passed)
	}
	return q
}

// startAll starts what it can, and reports whether it has passed over a need for which another might stand in.
func (l *loop) startAll(ctx context.Context, candidates []roster.Candidate, passed map[int64]bool) (again bool) {
	var tip string
	for _, c := range candidates {
		share, affordable := l.purse.share()
		if len(l.idle(c.Review)) == 0 || !affordable || l.failure != nil || ctx.Err() != nil {
			continue
		}
		if time.Now().Before(l.limitedUntil) {
			l.retryBy(l.limitedUntil)
			return false
		}
		s, started := l.seatFor(c), false
		var err error
		if s != nil && l.due(c) {
			if tip == "" {
				tip, err = l.tip(ctx)
			}
			if err == nil {
				started, err = l.start(ctx, s, c, tip, share)
			}
		}
		switch code := room.CodeOf(err); {
		case err == nil, ctx.Err() != nil:
		case errors.Is(err, roster.ErrChanged), engine.Transient(err), l.refusedSeat(ctx, s):
			l.retryBy(time.Now().Add(lockedRetry))
		case code == rules.Conflict:
			l.refuse(c.N, "cannot be claimed: "+err.Error())
		default:
			l.fail(fmt.Errorf("starting #%d: %w", c.N, err))
		}
		if !started {
			passed[c.N], again = true, true
		}
	}
	return again
}

// refuse says, once, why a need cannot start. That keeps the run for one more look, and no longer.
func (l *loop) refuse(need int64, why string) {
	if l.refused[need] != why {
		l.refused[need] = why
		l.retryBy(time.Now().Add(lockedRetry))
		l.tell(Event{Kind: Waits, Need: need}, "#%d %s", need, why)
	}
}

// awaitLock keeps the run for a need that another process has locked. The lock of a run that was killed ends with its
// agent within seconds, unless a git hook has left a daemon with it. Only a person can tell that from an agent.
func (l *loop) awaitLock(need int64) {
	path := l.folder.path(need, ".lock")
	if holder, known := holderOf(path); !known || holder.Alive() {
		delete(l.orphaned, need)
	} else if l.orphaned[need].IsZero() {
		l.orphaned[need] = time.Now()
	} else if time.Since(l.orphaned[need]) > dyingLimit {
		l.refuse(need, "is locked by a process that a killed run has left; end it, or remove "+path)
		return
	}
	l.retryBy(time.Now().Add(lockedRetry))
}

// refusedSeat reports whether a seat has been paused or has ended since the last look.
func (l *loop) refusedSeat(ctx context.Context, s *seat) bool {
	look, err := l.roster.Look(ctx, roster.Question{Seats: []string{s.handle}})
	return err != nil || look.Seats[s.handle].Paused || look.Seats[s.handle].Ended
}

// seatFor returns the idle seat that should take a candidate: its holder if that is idle.
func (l *loop) seatFor(c roster.Candidate) *seat {
	fit := slices.DeleteFunc(l.idle(c.Review), func(s *seat) bool { return s.handle == c.NotSeat || c.Seat != "" && s.handle != c.Seat })
	if len(fit) == 0 {
		return nil
	}
	return fit[max(0, slices.IndexFunc(fit, func(s *seat) bool { return s.handle == c.Holder }))]
}

// due reports whether a candidate's back-off is over. It counts from the room's record, and so holds for every run.
func (l *loop) due(c roster.Candidate) bool {
	wait := doubled(l.Backoff, c.Attempts-1, longestBackoff)
	since := l.look.Now.Sub(c.Failed)
	if c.Failed == 0 || since >= wait || since < -wait { // the last after a clock was set back
		return true
	}
	l.retryBy(time.Now().Add(wait - since))
	return false
}

// start claims a candidate and starts its job, unless it has to wait.
func (l *loop) start(ctx context.Context, s *seat, c roster.Candidate, tip string, share int64) (started bool, err error) {
	if lacks, err := l.lacks(ctx, c, tip); lacks || err != nil {
		return false, err
	}
	held, err := l.folder.lockNeed(c.N)
	if held == nil {
		l.awaitLock(c.N)
		return false, err
	}
	delete(l.orphaned, c.N)
	if l.folder.note(c.N).Seat != "" { // another run has been killed on it
		l.retryBy(time.Now().Add(lockedRetry))
		l.others.Go(func() { l.tidier.tidyAndRelease(context.WithoutCancel(ctx), c.N, held) })
		return false, nil
	}
	j := &job{Run: l.Run, seat: s, need: c.Need, tip: tip, share: share, lease: l.look.Lease, lock: held, began: time.Now()}
	j.lastReview = l.failedReview[c.N]+1 >= l.Attempts
	if err := j.take(ctx, c); err != nil {
		held.release()
		return false, err
	}
	s.job = j
	delete(l.refused, c.N)
	l.purse.reserve(share)
	l.others.Go(func() {
		j.run()
		l.ended <- j
		l.tidier.tidyAndRelease(context.WithoutCancel(ctx), c.N, held)
	})
	return true, nil
}

// lacks reports whether the landing branch lacks work that a candidate comes after, and says so once.
func (l *loop) lacks(ctx context.Context, c roster.Candidate, tip string) (bool, error) {
	asked := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Builds)), func(commit string) bool { return l.merged[commit] })
	known, again := l.lacking[c.N]
	delete(l.lacking, c.N)
	if len(asked) == 0 {
		return false, nil
	}
	key := fmt.Sprint(tip, c.Last, asked)
	if again && known.key == key {
		l.lacking[c.N] = known
		return true, nil
	}
	answers, err := l.repo.Has(ctx, tip, asked...)
	if err != nil {
		return false, err
	}
	var needs []int64
	for _, commit := range asked {
		if state := answers[commit].State; state == git.Lacking || state == git.Missing {
			needs = append(needs, c.Builds[commit])
		} else {
			l.merged[commit] = true
		}
	}
	if needs == nil {
		return false, nil
	}
	slices.Sort(needs)
	why := fmt.Sprintf("comes after %s, whose work %s lacks; merge that first", rules.Numbers(needs), l.Land.Branch)
	if l.lacking[c.N] = (lack{key, why}); why != known.why {
		l.tell(Event{Kind: Waits, Need: c.N}, "#%d %s.", c.N, why)
	}
	return true, nil
}

// A lack is why a need cannot start, for as long as what is in the key stays the same.
type lack struct{ key, why string }
