package engine

import (
	"context"
	"time"

	"dispatchroom/room/record"
)

// PollInterval is how often a wait looks by itself, since a writer that dies between its commit and
// its signal wakes nobody. It is a text so that a test's build can lengthen it, and so depend on the signal.
var PollInterval = "3s"

// While the database is away, a wait asks again this often.
const outageInterval = 250 * time.Millisecond

// Await calls try until it reports that it is done: at once, after each new entry, when a sweep
// falls due, and a last time when the wait is over. It tells try which time is the last.
// A long job of another's or an outage that begins meanwhile does not end the wait.
func (e *Engine) Await(ctx context.Context, wait time.Duration, try func(last bool) (done bool, err error)) error {
	deadline := time.Now().Add(wait)
	poll, _ := time.ParseDuration(PollInterval)
	for first := true; time.Until(deadline) > 0; first = false {
		db, err := e.database(ctx, false)
		if err != nil {
			return Explain(err)
		}
		changed := db.Changed()
		done, err := try(false)
		pause := poll
		switch untilDue := record.Time(e.due.Load()).Sub(e.Now()); {
		case Busy(err), Transient(err) && !first:
			pause = outageInterval
		case done || err != nil:
			return err
		case untilDue > 0:
			pause = min(pause, untilDue+time.Millisecond)
		}
		if err != nil && time.Until(deadline) <= 0 {
			return err
		}
		timer := time.NewTimer(min(time.Until(deadline), pause))
		select {
		case <-changed:
		case <-timer.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		timer.Stop()
	}
	_, err := try(true)
	return err
}
