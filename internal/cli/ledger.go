package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cli/landing"
	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/overview"
	"dispatchroom/internal/terminal"
	"dispatchroom/room"
)

func (a *app) ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Show what waits on you, the needs, and what each seat is doing",
		Long: `Opens with what waits on you (pauses, questions, blockers, reviews, drafts,
returns, seats about to end), each with the command that settles it.

With --json it prints, unpaged:

  {"room", "needs": [{"n", "id", "title", "state", "holder", "item", "after", …}],
   "seats": [{"handle", "roles", "custody", "ends", "doing", "at", …}], "waiting", "tally"}`,
		Example: "  dispatch ledger\n  dispatch ledger --state ready --tag backend",
		Args:    cmdline.Takes(0, 0),
	}
	var req room.LedgerRequest
	all := cmd.Flags().Bool("all", false, "list every need, finished ones too, unpaged")
	cmdline.ChoiceFlag(cmd, &req.State, "state", "only needs in this `state`, or the seats", room.LedgerStates...)
	cmd.Flags().StringVar(&req.Holder, "holder", "", "only needs that this `seat` holds")
	cmd.Flags().StringVar(&req.Tag, "tag", "", "only needs with this `tag`")
	a.textFlag(cmd, &req.Query, "query", "only needs whose thread has these `words`")
	cmd.Flags().IntVar(&req.Page, "page", 0, "show this page `number`")
	unmerged := cmd.Flags().Bool("unmerged", false, "only finished needs whose work the main branch lacks")
	cmd.MarkFlagsMutuallyExclusive("unmerged", "state")
	cmd.MarkFlagsMutuallyExclusive("unmerged", "page")
	cmdline.CompleteFlag(cmd, "holder", a.completeSeats)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filtered := req != room.LedgerRequest{}
		if *all {
			req.State = cmp.Or(req.State, overview.Everything.State)
		}
		if req.Page == 0 && (*all || a.json) {
			req.PageSize = -1
		}
		var lacked *landing.Unmerged
		var recent string
		o, err := look(a, func(c client) (o *overview.Overview, err error) {
			switch o, err = overview.Read(cmd.Context(), c, req, a.json); {
			case err == nil && *unmerged:
				if lacked, err = a.landing().Unmerged(cmd.Context(), c, req); err == nil {
					o.Ledger.Needs = lacked.Needs
				}
			case err == nil && !filtered && !a.json:
				recent = a.landing().RecentUnmerged(cmd.Context(), c, o.Ledger.Tally)
			}
			return o, err
		})
		switch {
		case err != nil:
			return err
		case a.json:
			return terminal.WriteJSON(a.stdout, o.JSON())
		case *unmerged:
			return writeText(a.stdout, lacked.Text(a.view(), o.Ledger))
		}
		view := a.view()
		out := view.Ledger(o.Ledger, req)
		if waiting := view.Waiting(o.Waiting); waiting != "" && !filtered {
			out = waiting + a.elsewhere(cmd) + "\n\n" + out
		}
		return writeText(a.stdout, strings.TrimSpace(out+"\n\n"+recent))
	}
	return cmd
}

// elsewhere warns that the commands printed for a room named by flag would, as they stand, reach another.
func (a *app) elsewhere(cmd *cobra.Command) string {
	for _, flag := range []string{"room", "home"} {
		if cmd.Flags().Changed(flag) {
			return "\n  Give each command the same --" + flag + "."
		}
	}
	return ""
}
