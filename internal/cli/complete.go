package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/room"
)

// A completion that fails offers nothing: the shell has no place for an error.

func (a *app) completeSeats(cmd *cobra.Command, _ []string, _ string) (handles []cobra.Completion, _ cobra.ShellCompDirective) {
	if roster, err := ask(cmd.Context(), a, ops.Roster.On, ops.None{}); err == nil {
		for _, member := range roster.Seats {
			handles = append(handles, member.Handle)
		}
	}
	return handles, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeNeeds(cmd *cobra.Command, _ []string, _ string) (needs []cobra.Completion, _ cobra.ShellCompDirective) {
	req := room.LedgerRequest{PageSize: 200}
	if ledger, err := ask(cmd.Context(), a, ops.Ledger.On, req); err == nil {
		for _, need := range ledger.Needs {
			needs = append(needs, cobra.CompletionWithDesc(strconv.FormatInt(need.N, 10), text.Short(need.Title, 60)))
		}
	}
	return needs, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeRooms falls back to the shell's paths, since a project's folder names a room too.
func (a *app) completeRooms(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names, _ := a.roomNames()
	return names, cobra.ShellCompDirectiveDefault
}
