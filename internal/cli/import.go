package cli

import (
	"github.com/spf13/cobra"

	"dispatchroom/internal/importer"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

func (a *app) importCommand() *cobra.Command {
	var opts importer.Options
	cmd := &cobra.Command{
		Use:   "import PATH",
		Short: "Bring in the tasks of beads, Backlog.md, Task Master or a task board",
		Long: "PATH is the tracker's file or folder, or the project that holds it. All of it is imported or none, " +
			"and a second run adds only the tasks that are new. The report accounts for everything that was read.",
		Example: "  dispatch import . --dry-run\n  dispatch import .beads/issues.jsonl",
		Args:    takes(1, 1),
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "show the report and write nothing")
	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if opts.DryRun && as.as == "" {
			as.as = room.Owner // who signs nothing
		}
		handle, err := as.handle()
		if err != nil {
			return err
		}
		_, err = lookHere(a, func(r *room.Room) (any, error) {
			progress := a.startProgress("Importing")
			opts.Path, opts.Progress = args[0], progress.update
			report, err := importer.Run(cmd.Context(), r.As(handle, record.ViaCLI), opts)
			switch progress.stop(); {
			case err != nil:
				return nil, err
			case opts.DryRun:
				return nil, a.print(report, report.String())
			}
			return nil, a.printAndIndex(cmd.Context(), r, report, report.String())
		})
		return err
	}
	return cmd
}
