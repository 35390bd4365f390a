package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/locate"
	"dispatchroom/internal/text"
	"dispatchroom/room"
)

func (a *app) roomsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rooms",
		Short: "List the rooms in the home folder, or change a repository's",
		Long:  "A star marks the room that commands here act on. Reach another with --room NAME.",
		Args:  cmdline.Takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			names, err := a.roomNames()
			if err != nil {
				return err
			}
			// Outside a project, or before its first post, no room is the current one.
			current, err := a.describe(cmd.Context(), a.room)
			if errors.As(err, new(locate.Absent)) {
				a.notef("%s", a.explain(err))
			}
			rooms := make([]text.ListedRoom, len(names))
			for i, name := range names {
				rooms[i] = text.ListedRoom{Name: name, Current: current != nil && current.Name == name}
				if rooms[i].Info, err = a.describe(cmd.Context(), name); err != nil {
					rooms[i].Error = err.Error() // one damaged room hides no other
				}
			}
			return a.print(struct {
				Rooms []text.ListedRoom `json:"rooms"`
			}{rooms}, a.view().Rooms(time.Now(), rooms))
		},
	}
	cmd.AddCommand(a.roomsNewCommand(), a.roomsUseCommand(), a.roomsDeleteCommand())
	return cmd
}

func (a *app) roomNames() ([]string, error) {
	home, err := a.homeDir()
	if err != nil {
		return nil, err
	}
	return locate.List(home)
}

func (a *app) describe(ctx context.Context, name string) (*room.Info, error) {
	other := *a
	other.room = name
	return lookHere(&other, func(r *room.Room) (*room.Info, error) { return r.Info(ctx) })
}

func (a *app) roomsNewCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new",
		Short: "Give this repository a fresh room",
		Long:  "The room that it had is kept. In a submodule, this gives the submodule a room of its own.",
		Args:  cmdline.Takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			create := func(name string) error {
				fresh := *a
				fresh.room = name
				r, err := fresh.open()
				if err != nil {
					return err
				}
				defer closeRoom(r)
				return r.Prepare(cmd.Context())
			}
			return a.changeRoom(func(place *locate.Place) (*locate.Change, error) { return place.New(create) })
		},
	}
}

func (a *app) roomsUseCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "use NAME",
		Short:             "Give this repository a room that exists",
		Long:              "The room that it had is kept. Several repositories may use one room.",
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: cmdline.First(a.completeRooms),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.changeRoom(func(place *locate.Place) (*locate.Change, error) { return place.Use(args[0]) })
		},
	}
}

func (a *app) changeRoom(change func(*locate.Place) (*locate.Change, error)) error {
	place, err := locate.ForManaging(locate.Options{Home: a.home, Room: a.room})
	if err != nil {
		return err
	}
	changed, err := change(place)
	if err != nil {
		return err
	}
	out := fmt.Sprintf("%s now works in the room %s.", text.Line(changed.Repository), changed.Room)
	if changed.Before != "" {
		out += fmt.Sprintf("\nAgents that are running stay in %s until they are restarted. To go back: dispatch rooms use %[1]s", changed.Before)
	}
	return a.print(changed, out)
}

func (a *app) roomsDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a room, with its whole record",
		Long: `It asks first, and refuses a room that any process has open. Only a backup brings
the room back. If it was this repository's, the next post here makes a new one;
any other repository that used it needs "dispatch rooms new" or "rooms use".`,
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: cmdline.First(a.completeRooms),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		place, err := locate.ForManaging(locate.Options{Home: a.home, Room: a.room})
		if err != nil {
			return err
		}
		name, err := place.Existing(args[0])
		if err != nil {
			return err
		}
		if !*yes && !a.confirm(a.deleteQuestion(cmd.Context(), name)) {
			a.notef("Nothing was deleted. To delete without being asked, add --yes.")
			return exitFailed
		}
		if err := place.Delete(name); err != nil {
			return err
		}
		return a.print(struct {
			Deleted string `json:"deleted"`
		}{name}, "Deleted the room "+name+".")
	}
	return cmd
}

func (a *app) deleteQuestion(ctx context.Context, name string) string {
	holds := "It cannot be read."
	if info, err := a.describe(ctx, name); err == nil {
		holds = fmt.Sprintf("It has %s. %s", text.Entries(info.Posts), text.Tally(info.Tally))
	}
	return fmt.Sprintf("%s\nDelete the room %s for good?", holds, name)
}
