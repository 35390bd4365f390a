package upkeep

import (
	"io"
	"sync"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
)

func (s Shell) migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Upgrade the tables of a room that an earlier version wrote",
		Long: `A room in the home folder is upgraded at its first use, so this is for one on
PostgreSQL, where only "dispatch serve" does it unasked. It is whole or nothing.
Afterwards an earlier dispatch can no longer open the room, so upgrade every
machine that connects to its database.`,
		Args: cmdline.Takes(0, 0),
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var result struct {
			Room  string `json:"room"`
			Older bool   `json:"older"`
		}
		info, err := withRoom(s, func(r *room.Room) (_ *room.Info, err error) {
			if result.Older, err = r.Migrate(cmd.Context()); err != nil {
				return nil, err
			}
			return r.Info(cmd.Context())
		})
		if err != nil {
			return err
		}
		result.Room = info.Name
		said := "is up to date."
		if result.Older && info.Copy {
			said = "is frozen or read-only, so it stays as it is. It can be read and verified."
		} else if result.Older {
			said = "is upgraded."
		}
		return s.Print(result, "The room "+text.Line(info.Name)+" "+said)
	}
	return cmd
}

// Migrating returns what shows the progress of a migration, from its first report to its last.
func Migrating(stderr io.Writer) func(done, total int64) {
	start := sync.OnceValue(func() *terminal.Progress { return terminal.StartProgress(stderr, "Upgrading the room's tables") })
	return func(done, total int64) {
		start().Update(done, total)
		if done >= total {
			start().Stop()
		}
	}
}
