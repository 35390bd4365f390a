package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/demo"
	"dispatchroom/internal/terminal"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a chair and three agents finish a small project",
		Long: `Four scripted agents, each with a real MCP server process, work in a temporary
room: a race for one need, a pause, a killed server, a wait on a prerequisite.
It uses no model and no network, and touches none of your rooms.`,
		Args: cmdline.Takes(0, 0),
	}
	keep := cmd.Flags().Bool("keep", false, "keep the temporary room, to look around in it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx, stop := terminal.Interruptible(cmd.Context())
		defer stop()
		program, err := os.Executable()
		if err != nil {
			return err
		}
		home, err := os.MkdirTemp("", "dispatch-demo-")
		if err != nil {
			return err
		}
		var printErr error
		err = demo.Run(ctx, program, home, func(step demo.Step) { printErr = errors.Join(printErr, a.print(step, step.String())) })
		if *keep {
			a.notef("\nLook around with: dispatch --home %q --room %s log", home, demo.Room)
			return errors.Join(err, printErr)
		}
		return errors.Join(err, printErr, os.RemoveAll(home))
	}
	return cmd
}
