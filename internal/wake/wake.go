// Package wake runs a seat's command whenever the seat has news or work, and never twice at a time.
package wake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// Settle lets a burst of posts arrive, so that it makes one batch.
const Settle = 500 * time.Millisecond

const maxBackoff = time.Hour

// A Waker runs one seat's command.
type Waker struct {
	Seat    ops.Seat
	Handle  string
	Home    string // holds the lock
	Command []string
	Env     []string  // added to the command's
	Backoff room.Span // the first delay after a run that changed nothing

	Stdout, Stderr io.Writer
	JSON           bool // log in JSON

	lock *seatLock
	left unfinished
}

// Run runs the command for each batch of news or work, and again for a need that a run left held, until ctx or the seat ends.
func (w *Waker) Run(ctx context.Context) error {
	inbox, err := ops.Inbox.On(ctx, w.Seat, 0)
	if err != nil {
		return err
	}
	if w.lock, err = w.takeLock(inbox.Room); err != nil {
		return err
	}
	defer w.lock.release()
	w.Tell("watching", "waiting for news or work in room %s", inbox.Room)

	for delay := time.Duration(0); ctx.Err() == nil; {
		delay, err = w.round(ctx, delay)
		if err = w.sitOut(ctx, err); err != nil {
			return err
		}
	}
	return nil
}

func (w *Waker) takeLock(roomName string) (*seatLock, error) {
	dir := filepath.Join(w.Home, "wake")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := tryLock(filepath.Join(dir, filepath.Base(roomName)+"@"+w.Handle+".lock"))
	if err == nil && lock == nil {
		err = fmt.Errorf("another `dispatch wake`, or a run that one started, is at work for %s. Stop it first, or wake another seat", w.Handle)
	}
	return lock, err
}

// round waits for one batch, runs the command, and backs off if that did no
// good. It takes and returns the last delay, which is zero after a useful run.
func (w *Waker) round(ctx context.Context, delay time.Duration) (time.Duration, error) {
	before, why, err := w.awaitReason(ctx)
	if err != nil || why == "" {
		return 0, err
	}
	w.Tell("run", "%s; running %s", why, w.Command[0])
	failure := w.run(ctx)
	after, err := w.afterRun(ctx)
	if err != nil {
		return delay, err
	}
	if spent := w.left.note(after); len(spent) > 0 {
		w.Tell("abandoned", "%s still held after %d restarts; post to the seat to wake it again, or rule release", rules.Numbers(spent), MaxRestarts)
	}

	held := w.left.due(after)
	delay = max(time.Duration(w.Backoff), min(2*delay, maxBackoff))
	switch {
	case failure != nil:
		w.Tell("failed", "the run failed (%v); no other for %s", failure, room.Span(delay))
		return delay, ops.Sleep(ctx, delay)
	case after.Due() && !movedOn(before, after):
		w.Tell("backoff", "the run left %s; trying again in %s, or on something new", reason(after), room.Span(delay))
		return delay, w.awaitChange(ctx, after, time.Now().Add(delay))
	case !after.Due() && len(held) > 0:
		w.Tell("backoff", "the run left %s held; trying again in %s, or on something new", rules.Numbers(held), room.Span(delay))
		_, err := ops.AwaitInbox(ctx, w.Seat, room.Span(delay))
		return delay, err
	}
	w.Tell("finished", "the run ended")
	return 0, nil
}

// awaitReason waits a while for a reason to run, and returns "" if none came.
func (w *Waker) awaitReason(ctx context.Context) (inbox *room.Inbox, why string, err error) {
	if inbox, err = ops.Inbox.On(ctx, w.Seat, 0); err != nil {
		return nil, "", err
	}
	if held := w.left.due(inbox); len(held) > 0 && !inbox.Due() {
		return inbox, fmt.Sprintf("%s still held (restart %d of %d)", rules.Numbers(held), w.left.restart(held), MaxRestarts), nil
	}
	if inbox, err = ops.Inbox.On(ctx, w.Seat, room.Span(room.MaxWait)); err != nil || !inbox.Due() {
		return nil, "", err
	}
	if err := ops.Sleep(ctx, Settle); err != nil {
		return nil, "", err
	}
	if inbox, err = ops.Inbox.On(ctx, w.Seat, 0); err != nil || !inbox.Due() {
		return nil, "", err
	}
	return inbox, reason(inbox), nil
}

// afterRun returns the inbox as a run left it. It sits out an outage, which may be what ended the run.
func (w *Waker) afterRun(ctx context.Context) (*room.Inbox, error) {
	for {
		inbox, err := ops.Inbox.On(ctx, w.Seat, 0)
		if err == nil {
			return inbox, nil
		}
		if err = w.sitOut(ctx, err); err != nil {
			return nil, err
		}
	}
}

// sitOut waits a moment if the room is unavailable, and returns any other error.
func (w *Waker) sitOut(ctx context.Context, err error) error {
	if room.CodeOf(err) != rules.Unavailable {
		return err
	}
	w.Tell("unavailable", "%v Trying again.", err)
	return ops.Sleep(ctx, ops.RetryEvery)
}

// movedOn reports whether what waits for a seat differs from before. That the
// seat posted is not enough: an agent can report at every run and take nothing.
func movedOn(before, after *room.Inbox) bool {
	news := after.Unread > 0 && (after.Newest > before.Newest || after.Unread < before.Unread)
	work := after.Ready != nil && (before.Ready == nil || after.Ready.N != before.Ready.N)
	return news || work
}

// awaitChange returns when something else waits for the seat, or at the deadline.
func (w *Waker) awaitChange(ctx context.Context, before *room.Inbox, deadline time.Time) error {
	for now := before; now.Due() && !movedOn(before, now); {
		left := time.Until(deadline).Truncate(time.Millisecond)
		if left <= 0 {
			break
		}
		_, err := ops.Log.On(ctx, w.Seat, room.LogRequest{After: now.Head, Limit: 1, Wait: room.Span(min(left, room.MaxWait))})
		if err != nil {
			return err
		}
		if now, err = ops.Inbox.On(ctx, w.Seat, 0); err != nil {
			return err
		}
	}
	return nil
}

func (w *Waker) run(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, w.Command[0], w.Command[1:]...)
	cmd.Stdout, cmd.Stderr = w.Stdout, w.Stderr
	cmd.Env = slices.Concat(os.Environ(), w.Env, []string{"DISPATCH_SEAT=" + w.Handle})
	w.lock.prepare(cmd)
	return cmd.Run()
}

func reason(inbox *room.Inbox) string {
	unread := text.Count(inbox.Unread, "unread post")
	if inbox.Ready == nil {
		return unread
	}
	work := fmt.Sprintf("#%d ready", inbox.Ready.N)
	if inbox.Ready.State == rules.InReview {
		work += " for review"
	}
	if inbox.Unread == 0 {
		return work
	}
	return unread + " and " + work
}

// Tell logs to standard error, leaving standard output to the command.
func (w *Waker) Tell(event, format string, args ...any) {
	now, message := time.Now(), fmt.Sprintf(format, args...)
	if !w.JSON {
		_ = terminal.WriteText(w.Stderr, fmt.Sprintf("%s wake %s: %s", now.Format(time.DateTime), w.Handle, message))
		return
	}
	_ = terminal.WriteJSON(w.Stderr, struct {
		At      time.Time `json:"at"`
		Seat    string    `json:"seat"`
		Event   string    `json:"event"`
		Message string    `json:"message"`
	}{now.UTC(), w.Handle, event, message})
}

// SeatIfNew makes the seat as a launch config would: a scheduler line is one.
func (w *Waker) SeatIfNew(ctx context.Context, r *room.Room, roles []string) error {
	if _, err := r.Profile(ctx, w.Handle); room.CodeOf(err) != rules.NotFound {
		return err
	}
	conn := r.Connect()
	err := conn.Launch(ctx, room.Launch{Seat: w.Handle, Roles: roles, Cadence: rules.CadenceScheduler})
	if err := errors.Join(err, conn.Close()); err != nil {
		return err
	}
	w.Tell("seated", "made this new seat in room %s", r.Name())
	return nil
}
