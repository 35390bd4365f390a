package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"dispatchroom/internal/backup"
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

func (a *app) backupCommand() *cobra.Command {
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
		Args: takes(1, 1),
	}
	cmd.Flags().BoolVar(&req.Freeze, "freeze", false, "make this room read-only for good, once the backup is on disk")
	cmd.Flags().BoolVar(&req.Replace, "force", false, "replace FILE if it exists")
	passphrase, as := a.passphraseFlag(cmd), a.signer(cmd)
	cmd.Flags().Lookup("as").Usage = "freeze as this `seat`, which must be owner; required outside a terminal"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if req.Path = args[0]; req.Path == "-" {
			return usagef("a backup is written to a file, so that it is known to be whole: name one")
		}
		if req.Freeze {
			if handle, err := as.handle(); err != nil {
				return err
			} else if rules.Name(handle) != room.Owner {
				return errors.New("only the owner freezes a room; ask your human")
			}
		}
		done, err := lookHere(a, func(r *room.Room) (done copied, err error) {
			if err := backup.Check(cmd.Context(), r, req); err != nil {
				return done, err
			}
			if req.Passphrase, err = passphrase(cmd.Context(), true); err != nil {
				return done, err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			progress := a.startProgress("Backing up")
			defer progress.stop()
			req.Progress = progress.update
			report, err := backup.Write(ctx, r, req)
			return copied{report, r.Name(), req.Path, req.Freeze}, err
		})
		if err != nil {
			return a.reportFault(err)
		}
		out := fmt.Sprintf("Wrote %s of the room %s to %s.", entries(done.Entries), done.Name, done.File)
		if req.Freeze {
			out += "\nThe room is frozen: it can be read, and takes no more posts. Run `dispatch restore` where it is to go on."
		}
		return a.print(done, out)
	}
	return cmd
}

func (a *app) restoreCommand() *cobra.Command {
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
		Args: takes(1, 1),
	}
	cmd.Flags().BoolVar(&keysOnly, "keys", false, "take only the keys, into the room that the backup was made of")
	passphrase := a.passphraseFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		_, err := fromFile(args[0], func(file io.Reader) (any, error) {
			return lookHere(a, func(r *room.Room) (_ any, err error) {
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
					return nil, a.restoreKeys(ctx, r, req)
				}
				return nil, a.restore(ctx, r, req, args[0])
			})
		})
		return err
	}
	return cmd
}

func (a *app) restore(ctx context.Context, r *room.Room, req backup.RestoreRequest, file string) error {
	progress := a.startProgress("Restoring")
	req.Progress = progress.update
	report, err := backup.Restore(ctx, r, req)
	if progress.stop(); err != nil {
		return err
	}
	return a.printAndIndex(ctx, r, copied{Report: report, Name: r.Name(), File: file}, fmt.Sprintf(`Restored %s into the room %s, whose host key is %s.
Each seat's first return needs `+"`dispatch approve NAME`"+` or a new code, and each token must be made again.`, entries(report.Entries), r.Name(), report.Fingerprint))
}

func (a *app) restoreKeys(ctx context.Context, r *room.Room, req backup.RestoreRequest) error {
	rekeyed, err := backup.RestoreKeys(ctx, r, req)
	if err != nil {
		return err
	}
	out := fmt.Sprintf("The room %s has its keys again.", r.Name())
	if len(rekeyed) > 0 {
		out += " These seats came after the backup, and have new ones: " + strings.Join(rekeyed, ", ") + "."
	}
	return a.print(struct {
		Name    string   `json:"name"`
		Rekeyed []string `json:"rekeyed,omitempty"`
	}{r.Name(), rekeyed}, out)
}

// passphraseFlag adds --passphrase-file. No flag takes the passphrase itself, which other users' ps would show.
func (a *app) passphraseFlag(cmd *cobra.Command) func(ctx context.Context, twice bool) (string, error) {
	file := cmd.Flags().String("passphrase-file", "", "read the passphrase from the first line of this `file`, or of standard input for -")
	return func(ctx context.Context, twice bool) (string, error) {
		if *file != "" {
			content, err := a.readText(*file, rules.MaxText)
			line, _, _ := strings.Cut(strings.TrimLeft(content, "\n"), "\n")
			return line, err
		}
		if given := os.Getenv("DISPATCH_PASSPHRASE"); given != "" {
			return strings.TrimRight(given, "\r\n"), nil
		}
		terminal, _ := a.stdin.(*os.File)
		if !isTerminal(a.stdin) {
			return "", usagef("outside a terminal, give the passphrase with --passphrase-file FILE or in DISPATCH_PASSPHRASE")
		}
		first, err := a.askSecret(ctx, terminal, "Passphrase: ")
		if err != nil || !twice || first == "" {
			return first, err
		}
		second, err := a.askSecret(ctx, terminal, "Again: ")
		if err == nil && first != second {
			err = errors.New("the two passphrases differ, so nothing was written; run it again")
		}
		return first, err
	}
}

// askSecret reads a line without echo. Ctrl-C leaves the terminal as it was.
func (a *app) askSecret(ctx context.Context, terminal *os.File, prompt string) (string, error) {
	fd := int(terminal.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	_, _ = io.WriteString(a.stderr, prompt)
	defer func() { _, _ = io.WriteString(a.stderr, "\n") }()
	var secret []byte
	read := make(chan error, 1)
	go func() {
		var err error
		secret, err = term.ReadPassword(fd)
		read <- err
	}()
	select {
	case err := <-read:
		return string(secret), err
	case <-ctx.Done():
		return "", errors.Join(exitFailed, term.Restore(fd, state))
	}
}
