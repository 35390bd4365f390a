package upkeep

import (
	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/importer"
	"dispatchroom/internal/terminal"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

func (s Shell) importCommand() *cobra.Command {
	var opts importer.Options
	cmd := &cobra.Command{
		Use:   "import PATH|-",
		Short: "Bring in the tasks of beads, Backlog.md, Task Master, GitHub or a task board",
		Long: "PATH is the tracker's file or folder, or the project that holds it; - reads JSON from standard input. All of it is imported or none, " +
			"and a second run adds only the tasks that are new. The report accounts for everything that was read.",
		Example: "  dispatch import . --dry-run\n  dispatch import .beads/issues.jsonl\n" +
			"  gh issue list --state all --limit 10000 --json number,title,body,state,stateReason,labels,comments,createdAt | dispatch import -",
		Args: cmdline.Takes(1, 1),
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "show the report and write nothing")
	as := s.Signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "-" && terminal.Attached(s.Input.From) {
			return cmdline.Usagef("- stands for a pipe, and standard input is a terminal: name a file, or pipe a tracker's JSON in")
		}
		handle, err := as()
		if err != nil && opts.DryRun {
			handle, err = room.Owner, nil // who signs nothing
		}
		if err != nil {
			return err
		}
		_, err = withRoom(s, func(r *room.Room) (any, error) {
			progress := terminal.StartProgress(s.Stderr, "Importing")
			opts.Path, opts.Input, opts.Progress = args[0], s.Input.From, progress.Update
			report, err := importer.Run(cmd.Context(), r.As(handle, record.ViaCLI), opts)
			progress.Stop()
			switch {
			case err != nil:
				return nil, err
			case opts.DryRun:
				return nil, s.Print(report, report.String())
			}
			return nil, s.PrintAndIndex(cmd.Context(), r, report, report.String())
		})
		return err
	}
	return cmd
}
