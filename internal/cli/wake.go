package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func seatFlag(cmd *cobra.Command, a *app, seat *string) {
	cmd.Flags().StringVar(seat, "seat", "", "the seat's `handle`")
	completeFlag(cmd, "seat", a.completeSeats)
	require(cmd, "seat")
}

func (a *app) inboxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inbox --seat NAME",
		Short: "Test whether a seat has news or work, without waking its agent",
		Long: `Spends no model tokens and moves no cursor. Exits 0 if the seat has news or
claimable work and is not waiting on a ruling, 3 if not, and 1 if the seat or
the room is gone.`,
		Example: "  dispatch inbox --seat api --wait 10m && ./run-agent.sh",
		Args:    takes(0, 0),
	}
	var seat string
	var wait room.Span
	seatFlag(cmd, a, &seat)
	waitFlag(cmd, &wait, "wait this long for news or work")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.connect(seat)
		if err != nil {
			return err
		}
		defer closeRoom(c)
		inbox, err := awaitInbox(cmd.Context(), c, time.Now().Add(time.Duration(wait)))
		if err != nil {
			return err
		}
		err = a.print(struct {
			Due bool `json:"due"`
			*room.Inbox
		}{inbox.Due(), inbox}, a.view().Inbox(inbox))
		if err == nil && !inbox.Due() {
			return exitNothing
		}
		return err
	}
	return cmd
}

// awaitInbox returns the inbox once it is due, or at the deadline.
func awaitInbox(ctx context.Context, c client, deadline time.Time) (*room.Inbox, error) {
	for {
		inbox, err := ops.Inbox.On(ctx, c, room.Span(min(max(time.Until(deadline), 0), room.MaxWait)))
		if err != nil || inbox.Due() || !time.Now().Before(deadline) {
			return inbox, err
		}
	}
}

func (a *app) wakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wake --seat NAME -- COMMAND",
		Short: "Run a command whenever a seat has news or work",
		Long: `Waits on the test of "dispatch inbox" and then runs the command, so an idle agent
costs nothing. It runs once for each batch of news, and never twice at a time.

If a run leaves the same news or work waiting, the next comes after --backoff,
doubled each time up to an hour, or as soon as there is something new. After a
run that fails, it always waits out that delay. A need that the seat already
holds is no reason to wake: if a run stops half way, post to the seat.

The command is started directly, with no shell and no input, and no post's text
is passed to it. DISPATCH_SEAT names the seat. A seat that does not exist is
made, unattended, so that the agent can take it with join(handle) from this
worktree. Wake ends on Ctrl-C, or with exit 1 when the seat does.`,
		Example: `  dispatch wake --seat api -- claude -p "Join the dispatch room as api and work."`,
		Args:    takes(1, -1),
	}
	w := &waker{app: a, backoff: room.Span(30 * time.Second)}
	var roles []string
	seatFlag(cmd, a, &w.seat)
	roleFlag(cmd, &roles)
	cmd.Flags().Lookup("role").Usage = "`role` for a seat that is yet to be made"
	cmd.Flags().Var(spanValue{&w.backoff, "s"}, "backoff", "the first delay after a run that changed nothing")
	cmd.Flags().SetInterspersed(false) // what follows the command's name is the command's
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if w.backoff <= 0 {
			return usagef("--backoff cannot be off: a command that does nothing would run without end")
		}
		if _, err := exec.LookPath(args[0]); err != nil {
			return fmt.Errorf("%w. After -- give the program and each of its arguments as separate words", err)
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		w.seat, w.command = rules.Name(w.seat), args
		err := w.seatIfNew(ctx, roles)
		if err == nil {
			err = w.loop(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	return cmd
}

const (
	// settle lets a burst of posts arrive, so that it makes one batch.
	settle     = 500 * time.Millisecond
	maxBackoff = time.Hour
	retryEvery = 5 * time.Second
)

// A waker runs one seat's command.
type waker struct {
	*app
	seat    string
	command []string
	backoff room.Span

	client client
	lock   *wakeLock
}

// seatIfNew makes the seat as a launch config would: a scheduler line is one.
func (w *waker) seatIfNew(ctx context.Context, roles []string) error {
	if w.isRemote() {
		return nil // only a pairing code or a token seats it there
	}
	if _, err := lookHere(w.app, func(r *room.Room) (*room.Profile, error) { return r.Profile(ctx, w.seat) }); room.CodeOf(err) != rules.NotFound {
		return err
	}
	name, err := lookHere(w.app, func(r *room.Room) (string, error) {
		conn := r.Connect()
		err := conn.Launch(ctx, room.Launch{Seat: w.seat, Roles: roles, Cadence: rules.CadenceScheduler})
		return r.Name(), errors.Join(err, conn.Close())
	})
	if err == nil {
		w.tell("seated", "made this new seat in room %s", name)
	}
	return err
}

func (w *waker) loop(ctx context.Context) (err error) {
	if w.client, err = w.connect(w.seat); err != nil {
		return err
	}
	defer closeRoom(w.client)
	inbox, err := ops.Inbox.On(ctx, w.client, 0)
	if err != nil {
		return err
	}
	if w.lock, err = w.takeLock(inbox.Room); err != nil {
		return err
	}
	defer w.lock.release()
	w.tell("watching", "waiting for news or work in room %s", inbox.Room)

	for delay := time.Duration(0); ctx.Err() == nil; {
		delay, err = w.round(ctx, delay)
		if room.CodeOf(err) == rules.Unavailable {
			w.tell("unavailable", "%v Trying again.", err)
			err = sleep(ctx, retryEvery)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *waker) takeLock(roomName string) (*wakeLock, error) {
	home, err := w.homeDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(home, "wake")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := tryWakeLock(filepath.Join(dir, filepath.Base(roomName)+"@"+w.seat+".lock"))
	if err == nil && lock == nil {
		err = fmt.Errorf("another `dispatch wake`, or a run that one started, is at work for %s. Stop it first, or wake another seat", w.seat)
	}
	return lock, err
}

// round waits for one batch, runs the command, and backs off if that did no
// good. It takes and returns the last delay, which is zero after a useful run.
func (w *waker) round(ctx context.Context, delay time.Duration) (time.Duration, error) {
	before, err := ops.Inbox.On(ctx, w.client, room.Span(room.MaxWait))
	if err != nil || !before.Due() {
		return 0, err
	}
	if err := sleep(ctx, settle); err != nil {
		return 0, err
	}
	if before, err = ops.Inbox.On(ctx, w.client, 0); err != nil || !before.Due() {
		return 0, err
	}

	w.tell("run", "%s; running %s", reason(before), w.command[0])
	failure := w.run(ctx)
	after, err := ops.Inbox.On(ctx, w.client, 0)
	switch {
	case err != nil:
		return delay, err
	case failure == nil && (!after.Due() || movedOn(before, after)):
		w.tell("finished", "the run ended")
		return 0, nil
	}

	first := time.Duration(w.backoff)
	delay = max(first, min(2*delay, maxBackoff))
	if failure != nil {
		w.tell("failed", "the run failed (%v); no other for %s", failure, room.Span(delay))
		return delay, sleep(ctx, delay)
	}
	w.tell("backoff", "the run left %s; trying again in %s, or on something new", reason(after), room.Span(delay))
	return delay, w.awaitChange(ctx, after, time.Now().Add(delay))
}

// movedOn reports whether what waits for a seat differs from before. That the
// seat posted is not enough: an agent can report at every run and take nothing.
func movedOn(before, after *room.Inbox) bool {
	news := after.Unread > 0 && (after.Newest > before.Newest || after.Unread < before.Unread)
	work := after.Ready != nil && (before.Ready == nil || after.Ready.N != before.Ready.N)
	return news || work
}

// awaitChange returns when something else waits for the seat, or at the deadline.
func (w *waker) awaitChange(ctx context.Context, before *room.Inbox, deadline time.Time) error {
	for now := before; now.Due() && !movedOn(before, now); {
		left := time.Until(deadline).Truncate(time.Millisecond)
		if left <= 0 {
			break
		}
		_, err := ops.Log.On(ctx, w.client, room.LogRequest{After: now.Head, Limit: 1, Wait: room.Span(min(left, room.MaxWait))})
		if err != nil {
			return err
		}
		if now, err = ops.Inbox.On(ctx, w.client, 0); err != nil {
			return err
		}
	}
	return nil
}

func (w *waker) run(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, w.command[0], w.command[1:]...)
	cmd.Stdout, cmd.Stderr = w.stdout, w.stderr
	cmd.Env = append(os.Environ(), "DISPATCH_SEAT="+w.seat)
	// So that a dispatch which the command starts reaches this same room.
	for name, value := range map[string]string{"DISPATCH_HOME": w.home, "DISPATCH_ROOM": w.room, "DISPATCH_CA": w.ca, "DISPATCH_SEAL_KEY": w.seal} {
		if value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	w.lock.prepare(cmd)
	return cmd.Run()
}

func reason(inbox *room.Inbox) string {
	unread := text.Count(inbox.Unread, "unread post")
	switch {
	case inbox.Ready == nil:
		return unread
	case inbox.Unread == 0:
		return fmt.Sprintf("#%d ready", inbox.Ready.N)
	}
	return fmt.Sprintf("%s and #%d ready", unread, inbox.Ready.N)
}

// tell logs to standard error, leaving standard output to the command.
func (w *waker) tell(event, format string, args ...any) {
	now, message := time.Now(), fmt.Sprintf(format, args...)
	if !w.json {
		w.notef("%s wake %s: %s", now.Format(time.DateTime), w.seat, message)
		return
	}
	_ = writeJSON(w.stderr, struct {
		At      time.Time `json:"at"`
		Seat    string    `json:"seat"`
		Event   string    `json:"event"`
		Message string    `json:"message"`
	}{now.UTC(), w.seat, event, message})
}
