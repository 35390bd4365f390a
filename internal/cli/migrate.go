package cli

import (
	"sync"

	"github.com/spf13/cobra"

	"dispatchroom/internal/text"
	"dispatchroom/room"
)

func (a *app) migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Upgrade the tables of a room that an earlier version wrote",
		Long: `A room in the home folder is upgraded at its first use, so this is for one on
PostgreSQL, where only "dispatch serve" does it unasked. It is whole or nothing.
Afterwards an earlier dispatch can no longer open the room, so upgrade every
machine that connects to its database.`,
		Args: takes(0, 0),
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var result struct {
			Room  string `json:"room"`
			Older bool   `json:"older"`
		}
		info, err := lookHere(a, func(r *room.Room) (_ *room.Info, err error) {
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
		return a.print(result, "The room "+text.Line(info.Name)+" "+said)
	}
	return cmd
}

// migrating returns what shows the progress of a migration, from its first report to its last.
func (a *app) migrating() func(done, total int64) {
	start := sync.OnceValue(func() *progress { return a.startProgress("Upgrading the room's tables") })
	return func(done, total int64) {
		start().update(done, total)
		if done >= total {
			start().stop()
		}
	}
}
