// Package lander joins git's half of landing to the room's, for a room on this machine or another.
package lander

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"dispatchroom/internal/git"
	"dispatchroom/internal/land"
	"dispatchroom/internal/land/queue"
	"dispatchroom/internal/ops"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

// Events tell of a lander's work as it happens. Each may be nil.
type Events struct {
	// Result is called after each batch that landed or sent back anything, or that changed what waits.
	Result func(land.Result)
	// Landed is called as soon as the room has recorded some landings, which may be well before their batch ends.
	Landed func([]land.Landing)
	// Checking is called before each run of the check.
	Checking func(needs []int64)
	// Trouble is called when [Lander.Watch] cannot reach the room, and will try again.
	Trouble func(error)
}

// Folder returns where a room's scratch worktree goes.
func Folder(home, roomID string) string { return filepath.Join(home, "landing", roomID) }

// A Lander lands a room's needs. It is not for concurrent use.
type Lander struct {
	seat     ops.Seat
	config   land.Config
	events   Events
	clone    string
	branches map[string]*branch
}

// Open returns a lander that asks the room as a person's seat. It fills in the configuration's room, lock and
// callbacks. Without a branch there, it lands on the room's landing branch and on any other that needs wait for.
func Open(ctx context.Context, seat ops.Seat, config land.Config, events Events) (*Lander, error) {
	targets, err := ops.LandingTargets.On(ctx, seat, ops.None{})
	if err != nil {
		return nil, err
	}
	common, err := git.Repo{Dir: config.Repo}.CommonDir(ctx)
	if err != nil {
		return nil, err
	}
	machine, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	config.Room = targets.Room
	l := &Lander{seat, config, events, seats.Hash(machine + "\x00" + common), map[string]*branch{}}
	all, err := l.open(ctx, targets)
	if err == nil && len(all) == 0 {
		err = rules.Refuse(rules.Invalid, "This room has no landing branch, and no need waits for one.").AskHuman("config land BRANCH")
	}
	return l, err
}

// open returns the branches to land on now.
func (l *Lander) open(ctx context.Context, targets queue.Targets) (all []*branch, err error) {
	if l.config.Branch != "" {
		targets.Branches = []string{l.config.Branch}
	}
	for _, name := range targets.Branches {
		if l.branches[name] == nil {
			b := &branch{seat: l.seat, name: name, clone: l.clone, events: l.events}
			config := l.config
			config.Branch, config.Lock, config.Checking, config.Batched = name, b.lock, b.noteCheck, b.noteBatch
			if b.git, err = land.Open(ctx, config, b); err != nil {
				return nil, err
			}
			l.branches[name] = b
		}
		all = append(all, l.branches[name])
	}
	return all, nil
}

// Drain lands until nothing more can.
func (l *Lander) Drain(ctx context.Context) (all land.Result, err error) {
	targets, err := ops.LandingTargets.On(ctx, l.seat, ops.None{})
	if err != nil {
		return all, err
	}
	branches, err := l.open(ctx, targets)
	for _, b := range branches {
		if err == nil {
			var r land.Result
			r, err = b.git.Drain(ctx)
			all = land.Result{Landed: append(all.Landed, r.Landed...), SentBack: append(all.SentBack, r.SentBack...), Waits: append(all.Waits, r.Waits...), Checks: all.Checks + r.Checks}
		}
	}
	return all, err
}

// How often a watch tries again though the queue is as it was: a checkout, a remote's branch and a hook change without a post.
const (
	lookInterval   = 3 * time.Second
	remoteInterval = 15 * time.Second
	longestBackOff = 5 * time.Minute
)

// Watch lands whatever comes, until the context ends. It outlasts a room that cannot be reached.
func (l *Lander) Watch(ctx context.Context) error {
	for troubled := false; ; {
		err := l.watchOnce(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && room.CodeOf(err) != rules.Unavailable:
			return err
		case err != nil && !troubled && l.events.Trouble != nil:
			l.events.Trouble(err)
		}
		if troubled = err != nil; troubled {
			sleep(ctx, lookInterval)
		}
	}
}

// watchOnce drains what is due, and waits for the next post.
func (l *Lander) watchOnce(ctx context.Context) error {
	targets, err := ops.LandingTargets.On(ctx, l.seat, ops.None{})
	if err != nil {
		return err
	}
	branches, err := l.open(ctx, targets)
	if err != nil {
		return err
	}
	for _, b := range branches {
		if err := cmp.Or(b.promise(ctx), l.drainIfDue(ctx, b)); err != nil {
			return err
		}
	}
	_, err = ops.Log.On(ctx, l.seat, room.LogRequest{After: targets.Newest, Limit: 1, Wait: room.Span(lookInterval)})
	return err
}

func (l *Lander) drainIfDue(ctx context.Context, b *branch) error {
	q, err := b.Queue(ctx)
	if err != nil {
		return err
	}
	changed := !slices.Equal(q.Waiting, b.tried.Waiting) || b.backOff == 0 && !reflect.DeepEqual(q, b.tried)
	if (!changed || len(q.Waiting) == 0) && time.Now().Before(b.next) {
		return nil
	}
	r, err := b.git.Drain(ctx)
	pause := lookInterval
	if l.config.Push || l.config.Follow || len(r.Waits) == 0 {
		pause = remoteInterval
	}
	// A batch that git could not finish may have run its check in vain.
	if slices.ContainsFunc(r.Waits, func(w land.Wait) bool { return w.Cause == land.GitFailed || w.Cause == land.KeepsMoving }) {
		b.backOff = min(max(2*b.backOff, pause), longestBackOff)
	} else {
		b.backOff = 0
	}
	b.tried, b.next = q, time.Now().Add(max(pause, b.backOff))
	if err != nil || len(r.Landed)+len(r.SentBack) > 0 {
		b.tried = land.Queue{} // a need can come back at the same commit before the next look
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Close takes back the promise to watch, and removes the scratch worktree.
func (l *Lander) Close() (err error) {
	for _, b := range l.branches {
		b.leave()
		err = errors.Join(err, b.git.Close())
	}
	return err
}
