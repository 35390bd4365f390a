package landing

import (
	"cmp"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/report"
	"dispatchroom/room"
)

// ReportCommand returns `dispatch report`.
func (s Shell) ReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Say what landed, what waits on you, what it cost and what is next",
		Long: `Report fits one screen, and its figures are sums over the log. Tokens and cost
are those that the agents' hosts reported; runs that reported none are counted.

With --json it prints {"since", "landed", "done", "closed", "sentBack", "runs",
"waiting", "inHand", "next", "tally"}, with every need that finished.`,
		Example: "  dispatch report\n  dispatch report --since 3d --all",
		Args:    cmdline.Takes(0, 0),
	}
	since := cmd.Flags().String("since", report.DefaultSince, "a `duration` or a date")
	all := cmd.Flags().Bool("all", false, "cut no list to fit the screen")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := s.Connect(room.Owner)
		if err != nil {
			return err
		}
		defer closeClient(c)
		r, err := ops.Report.On(cmd.Context(), c, *since)
		if err != nil {
			return err
		}
		return s.Print(r, r.Text(cmp.Or(s.View().Width, 80), *all))
	}
	return cmd
}
