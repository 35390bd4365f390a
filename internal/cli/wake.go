package cli

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/wake"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func seatFlag(cmd *cobra.Command, a *app, seat *string) {
	cmd.Flags().StringVar(seat, "seat", "", "the seat's `handle`")
	cmdline.CompleteFlag(cmd, "seat", a.completeSeats)
	cmdline.Require(cmd, "seat")
}

func (a *app) inboxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inbox --seat NAME",
		Short: "Test whether a seat has news or work, without waking its agent",
		Long: `Spends no model tokens and moves no cursor. Exits 0 if the seat has news or
claimable work and is not waiting on a ruling, 3 if not, and 1 if the seat or
the room is gone.`,
		Example: "  dispatch inbox --seat api --wait 10m && ./run-agent.sh",
		Args:    cmdline.Takes(0, 0),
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
		inbox, err := ops.AwaitInbox(cmd.Context(), c, wait)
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

func (a *app) wakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wake --seat NAME -- COMMAND",
		Short: "Run a command whenever a seat has news or work",
		Long: `Waits on the test of "dispatch inbox" and then runs the command, so an idle agent
costs nothing. It runs once for each batch of news, and never twice at a time.

If a run leaves the same news or work waiting, the next comes after --backoff,
doubled each time up to an hour, or as soon as there is something new. After a
run that fails, it always waits out that delay.

If a run ends while the seat holds a need, the seat is started again after that
delay: at most three times for one need, and never while a draft, a question, a
blocker or a pause of the seat's waits. After that, post to the seat to wake it.

The command is started directly, with no shell and no input, and no post's text
is passed to it. DISPATCH_SEAT names the seat. A seat that does not exist is
made, unattended, so that the agent can take it with join(handle) from this
worktree. Wake ends on Ctrl-C, or with exit 1 when the seat does.`,
		Example: `  dispatch wake --seat api -- claude -p "Join the dispatch room as api and work."`,
		Args:    cmdline.Takes(1, -1),
	}
	w := &wake.Waker{Backoff: room.Span(30 * time.Second)}
	var roles []string
	seatFlag(cmd, a, &w.Handle)
	roleFlag(cmd, &roles)
	cmd.Flags().Lookup("role").Usage = "`role` for a seat that is yet to be made"
	cmdline.SpanFlag(cmd, &w.Backoff, "s", "backoff", "the first delay after a run that changed nothing")
	cmd.Flags().SetInterspersed(false) // what follows the command's name is the command's
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if w.Backoff <= 0 {
			return cmdline.Usagef("--backoff cannot be off: a command that does nothing would run without end")
		}
		if _, err := exec.LookPath(args[0]); err != nil {
			return fmt.Errorf("%w. After -- give the program and each of its arguments as separate words", err)
		}
		ctx, stop := terminal.Interruptible(cmd.Context())
		defer stop()
		w.Handle, w.Command = rules.Name(w.Handle), args
		err := a.wake(ctx, w, roles)
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	return cmd
}

func (a *app) wake(ctx context.Context, w *wake.Waker, roles []string) (err error) {
	w.Stdout, w.Stderr, w.JSON = a.stdout, a.stderr, a.json
	// So that a dispatch which the command starts reaches this same room.
	for name, value := range map[string]string{"DISPATCH_HOME": a.home, "DISPATCH_ROOM": a.room, "DISPATCH_CA": a.ca, "DISPATCH_SEAL_KEY": a.seal} {
		if value != "" {
			w.Env = append(w.Env, name+"="+value)
		}
	}
	if w.Home, err = a.homeDir(); err != nil {
		return err
	}
	c, err := a.connect(w.Handle)
	if err != nil {
		return err
	}
	defer closeRoom(c)
	w.Seat = c
	// On another machine only a pairing code or a token seats it.
	if here, ok := c.(local); ok {
		if err := w.SeatIfNew(ctx, here.Room(), roles); err != nil {
			return err
		}
	}
	return w.Run(ctx)
}
