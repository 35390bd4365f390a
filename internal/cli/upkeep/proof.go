package upkeep

import (
	"slices"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
)

func (s Shell) checkpointCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "checkpoint",
		Short: "Print a signed checkpoint, to keep elsewhere",
		Long: `Checkpoint prints the log's size and Merkle root, signed by the host's key, in
the C2SP format. Keep it where the room's agents cannot write. With it,
"dispatch verify --checkpoint FILE" exposes a log that was cut short or rewritten.`,
		Example: `  dispatch checkpoint >> checkpoints.txt`,
		Args:    cmdline.Takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := withRoom(s, func(r *room.Room) (*audit.Checkpoint, error) { return r.Checkpoint(cmd.Context()) })
			if err != nil {
				return err
			}
			return s.Print(c, c.Note)
		},
	}
}

func (s Shell) receiptCommand() *cobra.Command {
	var checkpoints []string
	cmd := &cobra.Command{
		Use:   "receipt N",
		Short: "Print the proof of one need's thread, for an outsider",
		Long: `Receipt prints a need's thread with its authors' seatings, an inclusion proof
for each entry, and the host's signed word that the thread is whole. It holds no
words of any other need. "dispatch verify FILE" checks it offline.`,
		Example: `  dispatch receipt 12 > need-12.jsonl`,
		Args:    cmdline.Takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			kept, err := readCheckpoints(checkpoints)
			if err != nil {
				return err
			}
			var at *audit.Checkpoint
			if len(kept) > 0 {
				at = slices.MaxFunc(kept, func(a, b *audit.Checkpoint) int { return int(a.Size - b.Size) })
			}
			receipt, err := withRoom(s, func(r *room.Room) ([]byte, error) { return r.Prove(cmd.Context(), room.Ref(args[0]), at) })
			if err != nil {
				return s.reportFault(err)
			}
			_, err = terminal.ForSigned(s.Stdout).Write(receipt)
			return err
		},
	}
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil, "prove the thread as it stood at the newest checkpoint in this `file`")
	return cmd
}

func (s Shell) redactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redact N",
		Short: "Erase a post's words for good, such as a pasted secret",
		Long: `Redact erases all the free text of one post from every view, table and file of
the room, and records that it did. The log still verifies. Only the owner may,
and it cannot be undone.

Exports, receipts and backups from before still hold the words, as may whoever
read them, so replace a secret as well. "dispatch search" finds other posts that
quote it.`,
		Args: cmdline.Takes(1, 1),
	}
	as := s.Signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		handle, err := as()
		if err != nil {
			return err
		}
		progress := terminal.StartProgress(s.Stderr, "Redacting")
		done, err := withRoom(s, func(r *room.Room) (*room.Redaction, error) {
			return r.As(handle, record.ViaCLI).Redact(cmd.Context(), room.Ref(args[0]))
		})
		progress.Stop()
		if err != nil {
			return err
		}
		return s.Print(done, text.Redacted(done))
	}
	return cmd
}
