package cli

import (
	"fmt"
	"slices"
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

func (a *app) ruleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rule RULING [NEED|SEAT] [WORDS]",
		Short: "End a pause, or close, review or reassign a need",
		Long: `On a pause, named by --seat, by --all or by a paused need:

  back_to_work   the seat carries on
  stand_down     its claims are released
  redirect       it gets a new direction (--text) or another need (--next)

On a need:

  invalidated    close it: it is no longer wanted
  redirected     close it in favour of --next, which its dependents follow
  complete       close it: it was done elsewhere
  approve        accept work that is in review
  reject         send work in review back to its holder (--text says why)
  dispute        post a new need against a done one (--text says why)
  refer          record where it went to be deliberated (--text)
  assign         hand it to --seat
  release        take it from its holder and open it again
  extend         keep an aging need for another period

On a question or blocker, named by its own number:

  dismiss        it waits no longer, and its asker is told (--text says why)`,
		Example: `  dispatch rule back_to_work --seat api
  dispatch rule redirect api "Use a queue"
  dispatch rule redirected 12 --next 20
  dispatch rule reject 12 --text "The tests are missing"`,
		Args: cmdline.Takes(1, -1),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return rules.Rulings, cobra.ShellCompDirectiveNoFileComp
			}
			return cmdline.First(a.completeNeeds)(cmd, args[1:], typed)
		},
	}
	var req room.RuleRequest
	refFlag(cmd, &req.Need, "need", "the `need`, in place of the argument")
	cmd.Flags().StringVar(&req.Seat, "seat", "", "the paused `seat`, or the one to assign to")
	cmd.Flags().BoolVar(&req.All, "all", false, "rule on the pause of the whole room")
	refFlag(cmd, &req.Next, "next", "the `need` that follows a redirection")
	a.textFlag(cmd, &req.Text, "text", "your reason or direction, in `words`")
	reviewedFlag(cmd, &req.Reviewed)
	cmd.MarkFlagsMutuallyExclusive("seat", "all")
	cmdline.CompleteFlag(cmd, "seat", a.completeSeats)
	cmdline.CompleteFlag(cmd, "next", a.completeNeeds)

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Ruling = args[0]
		if err := ruleArguments(cmd, &req, args[1:]); err != nil {
			return err
		}
		return send(cmd, as, ops.Rule.On, req)
	}
	return cmd
}

// ruleArguments takes a need or a seat, then the words of a ruling that needs
// some. Anything else is refused, so that a second need cannot pass for a reason.
func ruleArguments(cmd *cobra.Command, req *room.RuleRequest, args []string) error {
	wordy := slices.Contains([]string{rules.Redirect, rules.Reject, rules.Dispute, rules.Refer, rules.Dismiss}, strings.ToLower(req.Ruling))
	named := req.All || req.Seat != "" || req.Need != ""
	if len(args) > 0 && (!wordy || !named || isRef(args[0])) {
		subject := "need"
		if !isRef(args[0]) && rules.CheckName("seat", rules.Name(args[0])) == nil {
			subject = "seat" // as in "rule back_to_work api"
		}
		if err := cmdline.AsFlag(cmd, args[:1], subject); err != nil {
			return err
		}
		args = args[1:]
	}
	if len(args) > 0 && (!wordy || isRef(args[0])) {
		return cmdline.Usagef("did not expect %q; a ruling takes one need or seat, and the rest goes in --text, --next or --seat", args[0])
	}
	return cmdline.AsFlag(cmd, args, "text")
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
		return governAndPrint(as, func(c *room.Caller) (*room.Receipt, error) { return c.Orient(cmd.Context(), req) })
	}
	return cmd
}

func (a *app) showOrientation(cmd *cobra.Command) error {
	o, err := lookHere(a, func(r *room.Room) (room.Orientation, error) { return r.Orientation(cmd.Context()) })
	if err != nil {
		return err
	}
	return a.print(o, text.Orientation(o))
}

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [KEY [VALUE]]",
		Short: "Show or change the room's settings",
		Long: `A change is a signed entry, like any post.

  needs   who may post needs: any (the default) or chair
  door    open (the default), or code to admit new seats by pairing code only
  aging   how long a need goes untouched before the chair gets a digest (7d)
  idle    how long a session may be silent before it ends (8h)
  lease   how long a holder may be silent before its claim is released (off)
  land    the branch that work must be on to be done, or off (the default)`,
		Example:           "  dispatch config\n  dispatch config lease 2h",
		Args:              cmdline.Takes(0, 2),
		ValidArgsFunction: cmdline.First(cobra.FixedCompletions(rules.SettingNames, cobra.ShellCompDirectiveNoFileComp)),
	}
	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			args = strings.SplitN(args[0], "=", 2)
		}
		if len(args) == 2 {
			return governAndPrint(as, func(c *room.Caller) (*room.Receipt, error) { return c.Configure(cmd.Context(), args[0], args[1]) })
		}
		info, err := lookHere(a, func(r *room.Room) (*room.Info, error) { return r.Info(cmd.Context()) })
		if err != nil {
			return err
		}
		if len(args) == 1 {
			value := info.Settings.Get(strings.ToLower(args[0]))
			if value == "" {
				return cmdline.Usagef("there is no setting %q; it is one of %s", args[0], cmdline.OrList(rules.SettingNames))
			}
			return a.print(value, value)
		}
		var out strings.Builder
		for _, name := range rules.SettingNames {
			fmt.Fprintf(&out, "%-7s%s\n", name, info.Settings.Get(name))
		}
		return a.print(info.Settings, out.String())
	}
	return cmd
}
