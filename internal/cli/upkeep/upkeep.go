// Package upkeep has the commands that work on a room's record as a whole. They need its database, and show their progress.
package upkeep

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/terminal"
	"dispatchroom/room"
)

// A Shell is what they use of the command line that they are part of.
type Shell struct {
	Open  func() (*room.Room, error)
	Print func(value any, plain string) error
	// Signer adds --as to a command, and returns what tells who signs.
	Signer func(*cobra.Command) func() (handle string, err error)
	JSON   *bool

	Input          *cmdline.Input
	Stdout, Stderr io.Writer
}

// Commands returns them in the order of the help text.
func (s Shell) Commands() []*cobra.Command {
	return []*cobra.Command{
		s.verifyCommand(), s.exportCommand(), s.checkpointCommand(), s.receiptCommand(), s.redactCommand(),
		s.rebuildCommand(), s.migrateCommand(), s.backupCommand(), s.restoreCommand(), s.importCommand(),
	}
}

func withRoom[T any](s Shell, use func(*room.Room) (T, error)) (result T, err error) {
	r, err := s.Open()
	if err != nil {
		return result, err
	}
	defer func() { _ = r.Close() }() // what was acknowledged is on disk already
	return use(r)
}

// PrintAndIndex prints a command's result, and then lets the search index catch up. The result
// stands also if that fails or is interrupted, and the next search takes the work up again.
func (s Shell) PrintAndIndex(ctx context.Context, r *room.Room, result any, words string) error {
	if err := s.Print(result, words); err != nil {
		return err
	}
	progress := terminal.StartProgress(s.Stderr, "Indexing, for quicker searches")
	defer progress.Stop()
	_ = r.Index(ctx, progress.Update)
	return nil
}
