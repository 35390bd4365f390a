package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/land"
	"dispatchroom/internal/land/lander"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/run/roster"
)

// A queue that is held up is tried again though the room is as it was, since a checkout or a remote changes without a post.
const (
	heldUpRetry    = 3 * time.Second
	longestHeldUp  = 5 * time.Minute
	landerFailures = 3 // in a row, after which the run fails
)

// landing has the lander drain the queue whenever that has changed. The loop's goroutine uses its fields, but for checked.
type landing struct {
	*Run
	lander  *lander.Lander
	drained chan drain
	checked atomic.Pointer[[]int64] // while the check runs

	busy     bool
	tried    string // the queue as it was when the last drain began
	triedAt  int64  // the newest entry then
	next     time.Time
	inVain   int // drains in a row that may have run the check for nothing
	failures int
	waits    []land.Wait
}

// A drain is what one call of the lander did.
type drain struct {
	land.Result
	err error
}

func (r *Run) openLanding(ctx context.Context, wake func()) (l *landing, err error) {
	l = &landing{Run: r, drained: make(chan drain, 1)}
	config := r.Land
	config.Folder = lander.Folder(r.Home, r.roster.Room)
	l.lander, err = lander.Open(ctx, ops.Local{Caller: r.person}, config, lander.Events{
		Checking: func(needs []int64) {
			l.checked.Store(new(slices.Clone(needs)))
			wake()
		},
		Landed: l.tellLanded,
		Result: l.tellSentBack,
	})
	return l, err
}

func (l *landing) tellLanded(landings []land.Landing) {
	l.checked.Store(nil)
	for _, landed := range landings {
		event, on := Event{Kind: Landed, Need: landed.Need}, landed.Branch
		if landed.Pushed != "" {
			on = landed.Pushed
		}
		if landed.Way == land.Nothing {
			l.tell(event, "#%d is done, with nothing to land.", landed.Need)
		} else {
			l.tell(event, "#%d landed on %s as %.7s.", landed.Need, on, landed.Merged)
		}
	}
}

func (l *landing) tellSentBack(result land.Result) {
	l.checked.Store(nil)
	for _, back := range result.SentBack {
		cause := string(back.Cause)
		if len(back.Paths) > 0 {
			cause += " in " + strings.Join(back.Paths[:min(len(back.Paths), 3)], ", ")
		}
		l.tell(Event{Kind: SentBack, Need: back.Need}, "#%d was sent back: %s.", back.Need, cause)
	}
}

func (l *landing) checking() (needs []int64, running bool) {
	if checked := l.checked.Load(); checked != nil {
		return *checked, true
	}
	return nil, false
}

// consider starts a drain if the queue has changed, or has been held up for long enough.
func (l *landing) consider(ctx context.Context, look roster.Look) {
	if !l.busy && len(look.Landing) > 0 && (queueOf(look) != l.tried || time.Now().After(l.next)) {
		l.start(ctx, look)
	}
}

func queueOf(look roster.Look) string {
	var b strings.Builder
	for _, n := range look.Landing {
		fmt.Fprint(&b, n.N, "@", n.Last, " ")
	}
	return fmt.Sprint(b.String(), look.Paused)
}

func (l *landing) start(ctx context.Context, look roster.Look) {
	l.busy, l.tried, l.triedAt = true, queueOf(look), look.Seq
	go func() {
		result, err := l.lander.Drain(ctx)
		if l.checked.Store(nil); ctx.Err() != nil {
			err = nil
		}
		l.drained <- drain{result, err}
	}()
}

// settled reports whether all has landed that can. Otherwise a drain is going on, or is due.
func (l *landing) settled(ctx context.Context, look roster.Look) bool {
	if l.busy || len(look.Landing) == 0 || l.failures >= landerFailures {
		return !l.busy
	}
	if look.Seq != l.triedAt && l.inVain == 0 && l.failures == 0 { // any post may have freed what was held up
		l.start(ctx, look)
	}
	return !l.busy && l.failures == 0
}

// note takes in a drain that has ended, and returns an error once landing has failed for good.
func (l *landing) note(d drain) error {
	l.busy = false
	if d.err != nil {
		l.next = time.Now().Add(heldUpRetry)
		if l.failures++; l.failures == 1 {
			l.tell(Event{Kind: Notice}, "Landing has failed, and is tried again: %v", d.err)
		}
		if engine.Transient(d.err) {
			l.failures = 1
		}
		if l.failures >= landerFailures {
			return fmt.Errorf("landing: %w", d.err)
		}
		return nil
	}
	for _, w := range d.Waits {
		if !slices.ContainsFunc(l.waits, func(old land.Wait) bool { return old.Need == w.Need && old.Text == w.Text }) {
			l.tell(Event{Kind: Waits, Need: w.Need}, "%s", waitLine(w))
		}
	}
	if slices.ContainsFunc(d.Waits, func(w land.Wait) bool { return w.Cause == land.GitFailed || w.Cause == land.KeepsMoving }) {
		l.inVain++
	} else {
		l.inVain = 0
	}
	l.waits, l.failures, l.next = d.Waits, 0, time.Now().Add(doubled(heldUpRetry, l.inVain, longestHeldUp))
	return nil
}

func waitLine(w land.Wait) string {
	if w.Need == 0 {
		return "Landing waits: " + w.Text
	}
	return fmt.Sprintf("#%d waits to land: %s", w.Need, w.Text)
}

// close waits for a drain whose context has ended.
func (l *landing) close() error {
	if l.busy {
		<-l.drained
	}
	return l.lander.Close()
}
