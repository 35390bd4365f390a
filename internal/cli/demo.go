package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/demo"
	"dispatchroom/internal/terminal"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch three agents take a small plan to main",
		Long: `Scripted agents work through a plan in a temporary repository, under the real
plan, run and report: a crash, a conflict, the landings and the signed record.
It uses no model and no network, and touches none of your rooms.`,
		Args: cmdline.Takes(0, 0),
	}
	keep := cmd.Flags().Bool("keep", false, "keep the temporary room and repository, to look around in them")
	agent := cmd.Flags().Bool("agent", false, "be one of the scripted agents")
	cmd.Flags().Lookup("agent").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		program, err := os.Executable()
		if err != nil {
			return err
		}
		if *agent {
			return demo.Act(cmd.Context(), program, a.stdin)
		}
		ctx, stop := terminal.Interruptible(cmd.Context())
		defer stop()
		var printErr error
		stage := &demo.Stage{Program: program, Agent: []string{"demo", "--agent"}}
		stage.Show = func(step demo.Step) { printErr = errors.Join(printErr, a.print(step, step.String())) }
		if isTerminal(a.stdout) && !a.json {
			stage.Terminal = a.stdout
		}
		if stage.Folder, err = os.MkdirTemp("", "dispatch-demo-"); err != nil {
			return err
		}
		if err = stage.Play(ctx); ctx.Err() != nil {
			err = errors.New("the demo was interrupted")
		}
		if *keep {
			a.notef("\nThe repository is %s.\nLook around with: dispatch --home %q --room %s log", filepath.Join(stage.Folder, demo.Project), stage.Home(), demo.Room)
			return errors.Join(err, printErr)
		}
		return errors.Join(err, printErr, os.RemoveAll(stage.Folder))
	}
	return cmd
}
