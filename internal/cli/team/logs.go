package team

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/run/logs"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// LogsCommand returns `dispatch logs`.
func (s Shell) LogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs NEED",
		Short: "Show what the agents of a run have printed for a need",
		Long: `Each need's log has all of its runs on this machine, and keeps at least the last
4 MiB. For the room's own record, see "dispatch log" and "dispatch show".

With --json it prints {"text", "from", "next"} for each stretch.`,
		Example:           "  dispatch logs 12\n  dispatch logs tally/store --follow",
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: cmdline.First(s.CompleteNeeds),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on showing what is added, until the need is finished")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := s.Open()
		if err != nil {
			return err
		}
		defer closeRoom(r)
		ctx, stop := terminal.Interruptible(cmd.Context())
		defer stop()
		if err := s.logs(ctx, r, room.Ref(args[0]), *follow); ctx.Err() == nil {
			return err
		}
		return nil
	}
	return cmd
}

func (s Shell) logs(ctx context.Context, r *room.Room, need room.Ref, follow bool) error {
	const (
		stretch  = 64 << 10
		interval = 200 * time.Millisecond
	)
	place, err := s.Place()
	if err != nil {
		return err
	}
	info, err := r.Info(ctx)
	if err != nil {
		return err
	}
	work, _, err := r.Assignment(ctx, need)
	if err != nil {
		return err
	}
	log := logs.Of(place.Home, info.ID, work.Need.N)
	if !log.Exists() && (!follow || !work.Need.Live()) {
		return rules.Refuse(rules.NotFound, "No agent of `dispatch run` has worked on #%d on this machine.", work.Need.N).Then("See its thread.").OrRun("show %d", work.Need.N)
	}
	for offset := int64(0); ; {
		chunk, err := log.Read(offset, stretch)
		if err != nil {
			return err
		}
		if offset = chunk.Next; chunk.Text != "" {
			if err := s.printChunk(chunk); err != nil {
				return err
			}
			continue
		}
		// An agent may write on for a moment after its need has landed.
		if !follow || !work.Need.Live() && time.Since(log.Modified()) > time.Second {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
		if now, _, err := r.Assignment(ctx, need); err == nil { // the log can be read without the room
			work = now
		}
	}
}

func (s Shell) printChunk(chunk logs.Chunk) error {
	if *s.JSON {
		return terminal.WriteJSON(s.Stdout, chunk)
	}
	_, err := io.WriteString(s.Stdout, text.Clean(chunk.Text))
	return err
}
