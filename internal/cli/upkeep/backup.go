package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/backup"
	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/rules"
)

const passphraseHelp = `The passphrase comes from --passphrase-file, else from DISPATCH_PASSPHRASE, else
from the terminal.`

// A copied is what --json prints of a backup or a restore.
type copied struct {
	*audit.Report
	Name   string `json:"name"`
	File   string `json:"file"`
	Frozen bool   `json:"frozen,omitzero"`
}

func (s Shell) backupCommand() *cobra.Command {
	var req backup.Request
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the log and its keys to one encrypted file",
		Long: `Backup verifies the log and writes it, with the seats' keys, to a file that a
passphrase encrypts. Agents go on working meanwhile. With --freeze the room then
takes no more posts, so that the backup misses none; use that for a move.

` + passphraseHelp,
		Example: `  dispatch backup room.age
  dispatch backup room.age --freeze`,
		Args: cmdline.Takes(1, 1),
	}
	cmd.Flags().BoolVar(&req.Freeze, "freeze", false, "make this room read-only for good, once the backup is on disk")
	cmd.Flags().BoolVar(&req.Replace, "force", false, "replace FILE if it exists")
	passphrase, as := s.passphraseFlag(cmd), s.Signer(cmd)
	cmd.Flags().Lookup("as").Usage = "freeze as this `seat`, which must be owner; required outside a terminal"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if req.Path = args[0]; req.Path == "-" {
			return cmdline.Usagef("a backup is written to a file, so that it is known to be whole: name one")
		}
		if req.Freeze {
			if handle, err := as(); err != nil {
				return err
			} else if rules.Name(handle) != room.Owner {
				return errors.New("only the owner freezes a room; ask your human")
			}
		}
		done, err := withRoom(s, func(r *room.Room) (done copied, err error) {
			if err := backup.Check(cmd.Context(), r, req); err != nil {
				return done, err
			}
			if req.Passphrase, err = passphrase(cmd.Context(), true); err != nil {
				return done, err
			}
			ctx, stop := terminal.Interruptible(cmd.Context())
			defer stop()
			progress := terminal.StartProgress(s.Stderr, "Backing up")
			defer progress.Stop()
			req.Progress = progress.Update
			report, err := backup.Write(ctx, r, req)
			return copied{report, r.Name(), req.Path, req.Freeze}, err
		})
		if err != nil {
			return s.reportFault(err)
		}
		out := fmt.Sprintf("Wrote %s of the room %s to %s.", text.Entries(done.Entries), done.Name, done.File)
		if req.Freeze {
			out += "\nThe room is frozen: it can be read, and takes no more posts. Run `dispatch restore` where it is to go on."
		}
		return s.Print(done, out)
	}
	return cmd
}

func (s Shell) restoreCommand() *cobra.Command {
	var keysOnly bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a room from a backup",
		Long: `Restore verifies a backup and makes it this project's room, or the one that
--room names, in SQLite or PostgreSQL. It overwrites no room. The restore is
itself an entry, and voids every session, standing key, token, code and sign-in.

With --keys it instead mends a room whose sealing key is lost, and keeps the
posts that came after the backup.

` + passphraseHelp,
		Example: `  dispatch restore room.age
  dispatch restore room.age --room postgres://dispatch@db/rooms`,
		Args: cmdline.Takes(1, 1),
	}
	cmd.Flags().BoolVar(&keysOnly, "keys", false, "take only the keys, into the room that the backup was made of")
	passphrase := s.passphraseFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		_, err := fromFile(args[0], func(file io.Reader) (any, error) {
			return withRoom(s, func(r *room.Room) (_ any, err error) {
				req := backup.RestoreRequest{Backup: file}
				if !keysOnly {
					if err := backup.CheckVacant(ctx, r); err != nil {
						return nil, err
					}
				}
				if req.Passphrase, err = passphrase(ctx, false); err != nil {
					return nil, err
				}
				if keysOnly {
					return nil, s.restoreKeys(ctx, r, req)
				}
				return nil, s.restore(ctx, r, req, args[0])
			})
		})
		return err
	}
	return cmd
}

func (s Shell) restore(ctx context.Context, r *room.Room, req backup.RestoreRequest, file string) error {
	progress := terminal.StartProgress(s.Stderr, "Restoring")
	req.Progress = progress.Update
	report, err := backup.Restore(ctx, r, req)
	progress.Stop()
	if err != nil {
		return err
	}
	return s.PrintAndIndex(ctx, r, copied{Report: report, Name: r.Name(), File: file}, fmt.Sprintf(`Restored %s into the room %s, whose host key is %s.
Each seat's first return needs `+"`dispatch approve NAME`"+` or a new code, and each token must be made again.`, text.Entries(report.Entries), r.Name(), report.Fingerprint))
}

func (s Shell) restoreKeys(ctx context.Context, r *room.Room, req backup.RestoreRequest) error {
	rekeyed, err := backup.RestoreKeys(ctx, r, req)
	if err != nil {
		return err
	}
	out := fmt.Sprintf("The room %s has its keys again.", r.Name())
	if len(rekeyed) > 0 {
		out += " These seats came after the backup, and have new ones: " + strings.Join(rekeyed, ", ") + "."
	}
	return s.Print(struct {
		Name    string   `json:"name"`
		Rekeyed []string `json:"rekeyed,omitempty"`
	}{r.Name(), rekeyed}, out)
}

// passphraseFlag adds --passphrase-file. No flag takes the passphrase itself, which other users' ps would show.
func (s Shell) passphraseFlag(cmd *cobra.Command) func(ctx context.Context, twice bool) (string, error) {
	file := cmd.Flags().String("passphrase-file", "", "read the passphrase from the first line of this `file`, or of standard input for -")
	return func(ctx context.Context, twice bool) (string, error) {
		if *file != "" {
			content, err := s.Input.File(*file, rules.MaxText)
			line, _, _ := strings.Cut(strings.TrimLeft(content, "\n"), "\n")
			return line, err
		}
		if given := os.Getenv("DISPATCH_PASSPHRASE"); given != "" {
			return strings.TrimRight(given, "\r\n"), nil
		}
		if !terminal.Attached(s.Input.From) {
			return "", cmdline.Usagef("outside a terminal, give the passphrase with --passphrase-file FILE or in DISPATCH_PASSPHRASE")
		}
		ctx, stop := terminal.Interruptible(ctx)
		defer stop()
		return terminal.AskPassphrase(ctx, s.Input.From.(*os.File), s.Stderr, twice)
	}
}
