package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/doctor"
	"dispatchroom/internal/text"
	"dispatchroom/room/worktree"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Find what is wrong with the set-up, and say how to mend it",
		Long: `Checks the home folder, this project's room and its keys, and the config of each
host that is set up. It mends nothing and makes no room. It exits 1 if agents
cannot work; warnings alone exit 0. To check the record itself, use verify.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := a.homeDir()
			if err != nil {
				return err
			}
			patient := doctor.Patient{Version: Version(), Home: home, Options: a.options(), Open: openAsItIs, Reach: a.reach(), CheckArgs: checkServerArgs}
			if tree, err := worktree.Find("."); err == nil {
				patient.Project = tree.Root
			}
			findings := doctor.Examine(cmd.Context(), patient)
			var out strings.Builder
			for _, f := range findings {
				fmt.Fprintf(&out, "%-4s  %-14s  %s\n", f.Level, f.Subject, text.Line(f.Text))
				if f.Mend != "" {
					fmt.Fprintf(&out, "%22s%s\n", "", text.Line(f.Mend))
				}
			}
			result := struct {
				OK       bool             `json:"ok"`
				Findings []doctor.Finding `json:"findings"`
			}{!doctor.Failed(findings), findings}
			if err := a.print(result, out.String()); err != nil || result.OK {
				return err
			}
			return exitFailed
		},
	}
}

// checkServerArgs parses a config's arguments as this program would, and runs nothing.
func checkServerArgs(args []string) error {
	cmd, rest, err := new(app).rootCommand().Find(args)
	if err != nil || cmd.Name() != "mcp" {
		return errors.New("they do not run dispatch mcp")
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	if cmd.Flags().NArg() > 0 {
		return errors.New("mcp takes only flags") // It is not quoted: it may be a URL with a password.
	}
	return nil
}
