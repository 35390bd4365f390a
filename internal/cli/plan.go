package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/plan"
	"dispatchroom/room"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan FILE|-",
		Short: "Post a whole plan of needs, all or none",
		Long: `A plan is YAML, and so also JSON. An item takes the fields of "dispatch need", and
one with needs of its own is an epic:

  name: tally
  needs:
    - key: store
      title: Store expenses
      text: Amounts are integer cents.
    - key: csv
      title: CSV
      after: [store]
      needs:
        - {key: export, title: Export CSV}
        - {key: import, title: Import CSV, after: [export]}

Posting it again adds its new keys, gives open needs the fields that have changed
in it, and removes nothing. Wherever a need is named, tally/store works too.`,
		Example: "  dispatch plan plan.yaml --dry-run\n  dispatch plan plan.yaml",
		Args:    cmdline.Takes(1, 1),
	}
	var req room.PlanRequest
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "post nothing, and show what can go side by side")
	cmd.Flags().StringVar(&req.Name, "name", "", "the `name` of a plan that has none of its own (default the file's)")
	reviewedFlag(cmd, &req.Reviewed)

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		file := args[0]
		if req.Plan, err = a.input.File(file, plan.MaxBytes); err != nil {
			return err
		}
		if req.Name == "" && file != "-" {
			req.Name = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
		}
		var result *room.PlanResult
		if req.DryRun && as.as == "" { // it signs nothing
			result, err = ask(cmd.Context(), a, ops.Plan.On, req)
		} else {
			result, err = act(cmd, as, ops.Plan.On, req)
		}
		if err != nil {
			return err
		}
		return a.print(result, a.view().PlanReceipt(result, false))
	}
	return cmd
}
