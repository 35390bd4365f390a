package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/audit"
)

func (a *app) verifyCommand() *cobra.Command {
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
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("key") && strings.TrimSpace(opts.Key) == "" {
				return usagef("--key is empty: give the fingerprint that `dispatch verify` printed for the real room")
			}
			if opts.Checkpoints, err = readCheckpoints(checkpoints); err != nil {
				return err
			}
			progress := a.startProgress("Verifying")
			opts.Progress = progress.update
			report, err := a.verify(cmd.Context(), args, opts)
			if progress.stop(); err != nil {
				return a.reportFault(err)
			}
			return a.print(verdict{OK: true, Report: report}, a.verified(report, opts, len(args) == 0))
		},
	}
	cmd.Flags().StringVar(&opts.Key, "key", "", "require this host key, given by its `fingerprint` or in base64")
	cmd.Flags().BoolVar(&opts.Deep, "deep", false, "also check the whole search index, not a sample, and every page of the database")
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil, "require the log to continue the checkpoints in this `file`; may be repeated")
	return cmd
}

func (a *app) verify(ctx context.Context, file []string, opts audit.Options) (*audit.Report, error) {
	switch {
	case len(file) == 0:
		return lookHere(a, func(r *room.Room) (*audit.Report, error) { return r.VerifyWith(ctx, opts) })
	case file[0] == "-":
		return audit.Verify(ctx, a.stdin, opts)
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
func (a *app) reportFault(err error) error {
	fault, ok := errors.AsType[*audit.Fault](err)
	if !ok {
		return err
	}
	if a.json {
		_ = writeJSON(a.stdout, verdict{Fault: fault}) // the error follows in any case
	}
	next := map[audit.Kind]string{
		audit.Tampered: "\nThe record does not verify. Get a sound copy, or run `dispatch restore` from a backup.",
		audit.Mismatch: "\nDo not take this record for the one that you know.",
		audit.Derived: "\nThe entries that are there verify, so either a table was changed or the log's end was cut off.\n" +
			"If you kept a checkpoint, rule that out with --checkpoint. Then `dispatch rebuild` derives the tables again.",
	}
	return fmt.Errorf("%w.%s", fault, next[fault.Kind])
}

func (a *app) verified(report *audit.Report, opts audit.Options, live bool) string {
	var b strings.Builder
	switch proved := report.Proved; {
	case proved != nil:
		for _, e := range proved.Thread {
			post := &room.Post{Entry: *e}
			post.Redacted = e.Redacted && !slices.Contains(proved.Withheld, e.Seq)
			fmt.Fprintf(&b, "#%d  %s  %s: %s\n", e.Seq, e.At, text.Line(post.Byline()), text.Line(post.Summary()))
		}
		fmt.Fprintf(&b, "\nOK: the receipt is verified. That is the whole thread of #%d among the log's first %d entries.\n", proved.Need, report.Size)
	case live:
		fmt.Fprintf(&b, "OK: %s verified, with every signature, link, rule and derived table.\n", entries(report.Entries))
	default:
		fmt.Fprintf(&b, "OK: %s verified, with every signature, link and rule.\n", entries(report.Entries))
	}
	fmt.Fprintf(&b, "Room        %s\nHost key    %s", report.Room, report.Fingerprint)
	if opts.Key != "" {
		b.WriteString(" (as pinned)")
	}
	fmt.Fprintf(&b, "\nTree root   %s\n", report.Root)
	if report.Redacted > 0 {
		fmt.Fprintf(&b, "Redacted    %s\n", entries(report.Redacted))
	}
	var newest int64
	for _, c := range opts.Checkpoints {
		if c.Size <= report.Size {
			newest = max(newest, c.Size)
		}
	}
	if newest > 0 {
		fmt.Fprintf(&b, "Checkpoint  holds through #%d\n", newest)
	}
	return b.String()
}

func entries(n int64) string {
	if n == 1 {
		return "1 entry"
	}
	return fmt.Sprintf("%d entries", n)
}

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export",
		Short: "Print the signed log, one entry a line",
		Long: `Export prints every entry as it was signed. The result holds no key or token,
and "dispatch verify FILE" checks it with nothing else at hand.`,
		Example: `  dispatch export > room.jsonl`,
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			progress := a.startProgress("Exporting")
			defer progress.stop()
			if isTerminal(a.stdout) {
				progress.stop()
			}
			_, err := lookHere(a, func(r *room.Room) (int64, error) { return r.Export(cmd.Context(), a.signedOutput(), progress.update) })
			return err
		},
	}
}

// signedOutput is standard output for signed bytes. Only a terminal gets them changed, where it would obey them.
func (a *app) signedOutput() io.Writer {
	if !isTerminal(a.stdout) {
		return a.stdout
	}
	return transform.NewWriter(a.stdout, runes.Remove(runes.Predicate(steersTerminal)))
}

func (a *app) rebuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rebuild",
		Short: "Derive the room's tables again from its log",
		Long: `Rebuild verifies the log and derives every table from it again. It adds no
entry, changes all or nothing, and refuses a log that does not verify. Other
writers wait meanwhile.`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := lookHere(a, func(r *room.Room) (any, error) {
				progress := a.startProgress("Rebuilding")
				report, err := r.Rebuild(cmd.Context(), progress.update)
				if progress.stop(); err != nil {
					return nil, a.reportFault(err)
				}
				return nil, a.printAndIndex(cmd.Context(), r, verdict{OK: true, Report: report}, "Rebuilt the tables from "+entries(report.Entries)+".")
			})
			return err
		},
	}
}
