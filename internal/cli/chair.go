package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func (a *app) pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause SEAT|--all WORDS",
		Short: "Stop a seat, or the whole room, until you rule",
		Long: `A paused seat can read, message and report, but not claim, release, finish or
rule, and its needs stay with it. It learns of the pause, in your words, at its
next call. End the pause with "dispatch rule back_to_work", stand_down or redirect.`,
		Example:           "  dispatch pause api \"Do not touch the schema\"\n  dispatch pause --all \"Release freeze\"",
		ValidArgsFunction: cmdline.First(a.completeSeats),
	}
	var req room.PauseRequest
	cmd.Flags().BoolVar(&req.All, "all", false, "pause the room, and seats that join later too")
	a.textFlag(cmd, &req.Direction, "direction", "your `words`, in place of the argument")
	refFlag(cmd, &req.Need, "need", "the `need` on whose thread the pause stands")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !req.All && len(args) > 0 {
			req.Seat, args = args[0], args[1:]
		}
		if err := cmdline.AsFlag(cmd, args, "direction"); err != nil {
			return err
		}
		if req.Direction == "" || req.Seat == "" && !req.All {
			return cmdline.Usagef("a pause names a seat or --all, and says why: dispatch pause api \"Do not touch the schema\"")
		}
		return send(cmd, as, ops.Pause.On, req)
	}
	return cmd
}

func (a *app) orientCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "orient [TEXT]",
		Short: "Show or set the room's rules, which every seat gets on joining",
		Long: `With no text it shows the orientation: the rules, the section map and the canon.
With --section the text describes one role in the section map.`,
		Example: `  dispatch orient "Small commits. Run the tests before done."
  dispatch orient --section backend "The API and its database"
  dispatch orient --file ROOM.md`,
	}
	var req room.OrientRequest
	cmd.Flags().StringVar(&req.Section, "section", "", "describe this `role` instead of the room")
	a.textFlag(cmd, &req.Text, "text", "the `text`, in place of the argument")
	file := cmd.Flags().String("file", "", "read the text from a `file`, or from standard input with -")
	remove := cmd.Flags().Bool("clear", false, "remove the text")
	cmd.MarkFlagsMutuallyExclusive("text", "file", "clear")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) > 0 && (*file != "" || *remove) {
			return cmdline.Usagef("give one of a text, --file and --clear")
		}
		if err := cmdline.AsFlag(cmd, args, "text"); err != nil {
			return err
		}
		switch {
		case *file != "":
			if req.Text, err = a.input.File(*file, rules.MaxText); err != nil {
				return err
			}
		case !*remove && !cmd.Flags().Changed("text"):
			return a.showOrientation(cmd)
		}
		if !*remove && strings.TrimSpace(req.Text) == "" {
			return cmdline.Usagef("the text is empty; to remove the present one, use --clear")
		}
		return send(cmd, as, ops.Orient.On, req)
	}
	return cmd
}

func (a *app) showOrientation(cmd *cobra.Command) error {
	o, err := ask(cmd.Context(), a, ops.Orientation.On, ops.None{})
	if err != nil {
		return err
	}
	return a.print(o, text.Orientation(o))
}
