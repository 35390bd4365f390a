package cli

import (
	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/overview"
	"dispatchroom/room"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show N",
		Short:             "Show a need with its whole thread, or any single post",
		Example:           "  dispatch show 12\n  dispatch show tally/store",
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: cmdline.First(a.completeNeeds),
		RunE: func(cmd *cobra.Command, args []string) error {
			req := room.ThreadRequest{Need: room.Ref(args[0]), Limit: -1}
			thread, err := ask(cmd.Context(), a, ops.Thread.On, req)
			if err != nil {
				return err
			}
			return a.print(thread, a.view().Thread(thread, 1))
		},
	}
}

func (a *app) rosterCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "roster",
		Short: "List the seats, with their roles, custody and end dates",
		Args:  cmdline.Takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			roster, err := ask(cmd.Context(), a, ops.Roster.On, ops.None{})
			if err != nil {
				return err
			}
			return a.print(struct {
				Room  string          `json:"room"`
				Seats []overview.Seat `json:"seats"`
			}{roster.Room, overview.Seats(roster)}, a.view().Roster(roster))
		},
	}
}
