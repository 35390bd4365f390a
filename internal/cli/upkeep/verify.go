package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/audit"
)

func (s Shell) verifyCommand() *cobra.Command {
	var opts audit.Options
	var checkpoints []string
	cmd := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check the room, an export or a receipt",
		Long: `Verify checks every signature and link and replays the rules. For the room
itself it also compares each derived table with the replay. FILE is an export or
a receipt, or - for standard input, and needs no room.

It names the first bad entry and exits 1. Only a checkpoint that was kept
elsewhere exposes a log that the holder of its keys cut short or rewrote.`,
		Example: `  dispatch verify
  dispatch verify room.jsonl --checkpoint monday.txt`,
		Args: cmdline.Takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("key") && strings.TrimSpace(opts.Key) == "" {
				return cmdline.Usagef("--key is empty: give the fingerprint that `dispatch verify` printed for the real room")
			}
			if opts.Checkpoints, err = readCheckpoints(checkpoints); err != nil {
				return err
			}
			progress := terminal.StartProgress(s.Stderr, "Verifying")
			opts.Progress = progress.Update
			report, err := s.verify(cmd.Context(), args, opts)
			progress.Stop()
			if err != nil {
				return s.reportFault(err)
			}
			return s.Print(verdict{OK: true, Report: report}, text.Verified(report, opts, len(args) == 0))
		},
	}
	cmd.Flags().StringVar(&opts.Key, "key", "", "require this host key, given by its `fingerprint` or in base64")
	cmd.Flags().BoolVar(&opts.Deep, "deep", false, "also check the whole search index, not a sample, and every page of the database")
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil, "require the log to continue the checkpoints in this `file`; may be repeated")
	return cmd
}

func (s Shell) verify(ctx context.Context, file []string, opts audit.Options) (*audit.Report, error) {
	switch {
	case len(file) == 0:
		return withRoom(s, func(r *room.Room) (*audit.Report, error) { return r.VerifyWith(ctx, opts) })
	case file[0] == "-":
		return audit.Verify(ctx, s.Input.From, opts)
	}
	return fromFile(file[0], func(f io.Reader) (*audit.Report, error) { return audit.Verify(ctx, f, opts) })
}

func fromFile[T any](path string, read func(io.Reader) (T, error)) (result T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer func() { _ = f.Close() }() // it was only read
	return read(f)
}

func readCheckpoints(paths []string) (all []*audit.Checkpoint, err error) {
	for _, path := range paths {
		some, err := fromFile(path, audit.ReadCheckpoints)
		if err != nil {
			return nil, fmt.Errorf("the checkpoint %s cannot be read: %w", path, err)
		}
		all = append(all, some...)
	}
	return all, nil
}

// A verdict is what --json prints of a record.
type verdict struct {
	OK bool `json:"ok"`
	*audit.Report
	Fault *audit.Fault `json:"fault,omitempty"`
}

// reportFault words what is wrong with a record. Other errors pass through.
func (s Shell) reportFault(err error) error {
	fault, ok := errors.AsType[*audit.Fault](err)
	if !ok {
		return err
	}
	if *s.JSON {
		_ = terminal.WriteJSON(s.Stdout, verdict{Fault: fault}) // the error follows in any case
	}
	return fmt.Errorf("%w.%s", fault, text.AfterFault(fault))
}

func (s Shell) rebuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rebuild",
		Short: "Derive the room's tables again from its log",
		Long: `Rebuild verifies the log and derives every table from it again. It adds no
entry, changes all or nothing, and refuses a log that does not verify. Other
writers wait meanwhile.`,
		Args: cmdline.Takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := withRoom(s, func(r *room.Room) (any, error) {
				progress := terminal.StartProgress(s.Stderr, "Rebuilding")
				report, err := r.Rebuild(cmd.Context(), progress.Update)
				progress.Stop()
				if err != nil {
					return nil, s.reportFault(err)
				}
				return nil, s.PrintAndIndex(cmd.Context(), r, verdict{OK: true, Report: report}, "Rebuilt the tables from "+text.Entries(report.Entries)+".")
			})
			return err
		},
	}
}
