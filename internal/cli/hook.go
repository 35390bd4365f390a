package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/conversation"
	"dispatchroom/internal/hook"
	"dispatchroom/internal/hookview"
	"dispatchroom/internal/hosts"
	"dispatchroom/internal/locate"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// hookTimeout bounds a hook whose input or room neither answers nor fails. It leaves a healthy
// one time on a loaded machine, since a hook that gives up lets a paused seat's call through.
const hookTimeout = 2 * time.Second

func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook HOST start|before|tool|compact|stop",
		Short: "Answer a host's hook; setup installs this",
		Long: `Run by an agent host, with the event on standard input.

Before a tool call it denies a paused seat all but reading and the room, and
denies an edit to a path that another seat holds in the same folder. After one
(tool) it passes on a new pause, ruling or panic. At a start, and after a
compaction, it reminds the agent of its seat; at a stop, of a need on which it
has reported nothing. Otherwise it prints nothing.

It knows the seat from DISPATCH_SEAT, or from the conversation's calls to the
room. It never writes to the room, and denies nothing if it cannot read it.`,
		// A shared config may have been written by a later version.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 || !slices.Contains(hosts.Moments, hosts.Moment(args[1])) {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			host, err := hosts.Named(args[0])
			if err != nil {
				return err
			}
			if !host.HasHooks() {
				return fmt.Errorf("%s has no hooks", host.Title)
			}
			moment := hosts.Moment(args[1])
			output, err := inTime(cmd.Context(), func(ctx context.Context) (string, error) { return a.answerHook(ctx, host, moment) })
			if err != nil && moment == hosts.Start && room.CodeOf(err) != rules.NotFound {
				return err // A broken room is reported once, not at every tool call.
			}
			return writeText(a.stdout, output)
		},
	}
}

// runsHook reports whether a command line that could not be understood was meant as a hook.
// Hosts take exit code 2 as an order to block the agent.
func runsHook(cmd *cobra.Command, args []string) bool {
	return cmd.Name() == "hook" || !cmd.HasParent() && slices.Contains(args, "hook")
}

// inTime returns within hookTimeout, also from a wait that no context ends. A panic becomes an
// error, since it too would exit with 2.
func inTime(ctx context.Context, answer func(context.Context) (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	type outcome struct {
		output string
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- outcome{err: fmt.Errorf("the hook failed: %v", cause)}
			}
		}()
		output, err := answer(ctx)
		done <- outcome{output, err}
	}()
	select {
	case o := <-done:
		return o.output, o.err
	case <-ctx.Done():
		return "", fmt.Errorf("the room did not answer within %s. Run `dispatch doctor`", hookTimeout)
	}
}

func (a *app) answerHook(ctx context.Context, host hosts.Host, moment hosts.Moment) (string, error) {
	home, err := a.homeDir()
	if err != nil {
		return "", err
	}
	h := &hook.Hook{Host: host, Store: conversation.In(home), Seat: os.Getenv("DISPATCH_SEAT"), Look: a.lookForHook}
	h.Assigned = h.Seat != "" && os.Getenv("DISPATCH_NEED") != ""
	if !isTerminal(a.stdin) {
		h.Event = hosts.ReadEvent(a.stdin)
	}
	h.Start = locate.OriginOf(a.hostOptions().Dir).Tree
	answer, err := h.Answer(ctx, moment)
	return host.Spell(moment, h.Event, answer), err
}

func (a *app) lookForHook(ctx context.Context, req hookview.Request) (*hookview.View, error) {
	if a.isRemote() {
		c, err := a.dial(a.hostOptions().Dir)
		if err != nil {
			return nil, err
		}
		return c.Hook(ctx, req)
	}
	r, err := openAsItIs(a.hostOptions())
	if err != nil {
		return nil, err
	}
	defer closeRoom(r)
	return hookview.Read(ctx, r, req)
}

// openAsItIs is the only way in which hook and doctor open a room. Neither may migrate one, or
// wait for a migration.
func openAsItIs(options room.Options) (*room.Room, error) {
	options.NoMigrate = true
	return room.Open(options)
}

// hostOptions finds the room for a process that an agent host started, so that its server and its hooks agree.
func (a *app) hostOptions() room.Options {
	options := a.options()
	options.Dir = os.Getenv("CLAUDE_PROJECT_DIR")
	return options
}

// conversations returns what this machine's hooks have noted. Without a home folder that is nothing.
func (a *app) conversations() conversation.Store {
	home, _ := a.homeDir() // opening the room reports it
	return conversation.In(home)
}
