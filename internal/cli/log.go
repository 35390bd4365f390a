package cli

import (
	"bufio"
	"context"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// stretch is the part of the stream that log and watch start with.
type stretch struct {
	after, last int64
	since       string
}

func (s *stretch) addFlags(cmd *cobra.Command, lastUsage string) {
	cmd.Flags().Int64Var(&s.after, "after", 0, "start after the post with this `number`")
	cmd.Flags().Int64VarP(&s.last, "last", "n", 0, lastUsage)
	cmd.Flags().StringVar(&s.since, "since", "", "start at a `time`: a date, or a duration such as 12h")
	cmd.MarkFlagsMutuallyExclusive("after", "last", "since")
}

// start returns the number of the post before the stretch.
func (s *stretch) start(ctx context.Context, c client, fromEnd bool) (int64, error) {
	if s.after < 0 || s.last < 0 {
		return 0, cmdline.Usagef("--after and --last take a number from 0 up")
	}
	if s.since != "" {
		return s.startSince(ctx, c)
	}
	if !fromEnd {
		return s.after, nil
	}
	newest, err := ops.Log.On(ctx, c, room.LogRequest{After: -1, Limit: 1})
	if err != nil || len(newest) == 0 {
		return 0, err
	}
	return max(0, newest[0].Seq-s.last), nil
}

// startSince asks for the newest post first, so that none is missed which is written between its two questions.
func (s *stretch) startSince(ctx context.Context, c client) (int64, error) {
	newest, err := new(stretch).start(ctx, c, true)
	if err != nil {
		return 0, err
	}
	first, err := ops.Log.On(ctx, c, room.LogRequest{Since: s.since, Limit: 1})
	if len(first) == 0 {
		return newest, err
	}
	return first[0].Seq - 1, nil
}

func (a *app) logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Print the stream of posts, oldest first",
		Long: `With --json it prints the wire view: one post a line, each with the status
table as it stood at that post.`,
		Example: "  dispatch log -n 20\n  dispatch log --since 2h\n  dispatch log --json",
		Args:    cmdline.Takes(0, 0),
	}
	var s stretch
	s.addFlags(cmd, "only this `number` of the newest posts")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.connect(room.Owner)
		if err != nil {
			return err
		}
		defer closeRoom(c)
		start, err := s.start(cmd.Context(), c, cmd.Flags().Changed("last"))
		if err != nil {
			return err
		}
		return a.stream(cmd.Context(), c, start, 0)
	}
	return cmd
}

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Follow the room live, until Ctrl-C",
		Long: `Shows the last few posts, then each new one as it is written. Where there is no
room yet, it waits for one. With --json it prints the wire view of new posts.`,
		Args: cmdline.Takes(0, 0),
	}
	var s stretch
	s.addFlags(cmd, "start with this `number` of earlier posts (default 10, or 0 with --json)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := terminal.Interruptible(cmd.Context())
		defer stop()
		if !a.json && !cmd.Flags().Changed("last") {
			s.last = 10
		}
		c, err := a.connect(room.Owner)
		if err != nil {
			return err
		}
		defer closeRoom(c)
		start, err := s.start(ctx, c, !cmd.Flags().Changed("after"))
		if err == nil || room.CodeOf(err) == rules.NotFound {
			err = a.follow(ctx, start)
		}
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	return cmd
}

// follow streams without end. Until the room exists it looks for it afresh each
// time, since the folder may meanwhile have become a git repository.
func (a *app) follow(ctx context.Context, start int64) error {
	for told := false; ; told = true {
		_, err := look(a, func(c client) (any, error) { return nil, a.stream(ctx, c, start, room.MaxWait) })
		if room.CodeOf(err) != rules.NotFound {
			return err
		}
		if !told {
			a.notef("There is no room here yet. Waiting for its first post.")
		}
		if err := ops.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// stream prints the posts after start. With a wait it goes on to print new ones for ever.
func (a *app) stream(ctx context.Context, c client, start int64, wait time.Duration) (err error) {
	wire := &room.Wire{}
	if a.json && start > 0 {
		if wire, err = ops.Wire.On(ctx, c, start); err != nil {
			return err
		}
	}
	view, out := a.view(), bufio.NewWriterSize(a.stdout, 64<<10)
	outage := func(err error) { a.notef("%s Trying again.", text.Line(err.Error())) }
	return ops.Follow(ctx, c, room.LogRequest{After: start, Wait: room.Span(wait)}, outage, func(posts []*room.Post) (err error) {
		for _, p := range posts {
			if a.json {
				err = terminal.WriteJSON(out, wire.Next(p))
			} else {
				err = writeText(out, view.Entry(p))
			}
			if err != nil {
				return err
			}
		}
		return out.Flush()
	})
}
