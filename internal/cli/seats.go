package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/overview"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

var custodies = []string{rules.CustodySession, rules.CustodyCheckedIn, rules.CustodyUnattended}

// checkLength refuses "--for 0" and "--for off", which the room would take for the default.
func checkLength(cmd *cobra.Command, length room.Span) error {
	if length == 0 && cmd.Flags().Changed("for") {
		return cmdline.Usagef("every grant has a length: give --for a duration like 12h or 30d")
	}
	return nil
}

// mistookNeed leads from a command for seats that was given a need to the ruling of the same name.
func (a *app) mistookNeed(ctx context.Context, err error, handle, ruling string) error {
	if code := room.CodeOf(err); code != rules.NotFound && code != rules.Invalid || !a.namesNeed(ctx, handle) {
		return err
	}
	return rules.Refuse(rules.NotFound, "This command takes a seat, and %s looks like a need.", handle).
		Then("For a need, run `dispatch rule %s %s`.", ruling, strings.TrimPrefix(handle, "#"))
}

func (a *app) revokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a seat for good",
		Long: `Its next call is refused, its posts stand, and nobody gets the handle again.
Its claims are released, unless it is paused: then "dispatch rule stand_down"
frees them. To stop a seat for a while, use "dispatch pause".`,
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: cmdline.First(a.completeSeats),
	}
	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return send(cmd, as, ops.Revoke.On, args[0])
	}
	return cmd
}

func (a *app) extendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "extend NAME|--all",
		Short: "Move a seat's end date, or reinstate a seat that has reached it",
		Long: `Without --for, a seat gets the length of its grant again, from now. To keep an
aging need, use "dispatch rule extend NEED".`,
		Example:           "  dispatch extend api --for 30d",
		Args:              cmdline.Takes(0, 1),
		ValidArgsFunction: cmdline.First(a.completeSeats),
	}
	var req room.ExtendRequest
	cmd.Flags().BoolVar(&req.All, "all", false, "every seat that you answer for; none is shortened")
	cmdline.SpanFlag(cmd, &req.For, "", "for", "end it this long from now")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if req.All == (len(args) == 1) {
			return cmdline.Usagef("name one seat, or give --all")
		}
		if err := checkLength(cmd, req.For); err != nil {
			return err
		}
		req.Handle = strings.Join(args, "")
		seats, err := act(cmd, as, ops.Extend.On, req)
		if err != nil {
			return a.mistookNeed(cmd.Context(), err, req.Handle, rules.Extend)
		}
		return a.print(struct {
			Seats []*room.Seat `json:"seats"`
		}{overview.OrEmpty(seats)}, text.Extended(seats))
	}
	return cmd
}

func (a *app) custodyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "custody NAME [CUSTODY]",
		Short: "Change a seat's custody, dials, roles, steward or powers",
		Long: `The custody says what a seat needs once its session has ended:

  session      a new code from "dispatch invite"
  checked-in   your approval, each time
  unattended   nothing: its server keeps a standing key

Neither the agent nor its launch flags can loosen a dial that you set here.`,
		Example: "  dispatch custody api checked-in\n  dispatch custody api --autonomy run\n  dispatch custody api --role backend --steward ops --chair",
		Args:    cmdline.Takes(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return custodies, cobra.ShellCompDirectiveNoFileComp
			}
			return cmdline.First(a.completeSeats)(cmd, args, typed)
		},
	}
	var req room.GrantRequest
	cmdline.ChoiceFlag(cmd, &req.Custody, "custody", "the `custody`, in place of the argument", custodies...)
	dialFlags(cmd, &req.Autonomy, &req.Cadence)
	var roles []string
	roleFlag(cmd, &roles)
	noRoles := cmd.Flags().Bool("no-roles", false, "take all its roles away")
	chair := cmd.Flags().Bool("chair", false, "let it rule and close needs; --chair=false ends that")
	reviewer := cmd.Flags().Bool("reviewer", false, "let it approve or reject others' work; --reviewer=false ends that")
	cmd.Flags().StringVar(&req.Steward, "steward", "", "the `person` who answers for it from now on")
	cmd.MarkFlagsMutuallyExclusive("role", "no-roles")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmdline.AsFlag(cmd, args[1:], "custody"); err != nil {
			return err
		}
		if len(roles) > 0 || *noRoles {
			req.Roles = &roles
		}
		req.Chair, req.Reviewer = cmdline.Given(cmd, "chair", *chair), cmdline.Given(cmd, "reviewer", *reviewer)
		if req == (room.GrantRequest{}) {
			return cmdline.Usagef("give a custody (%s), --autonomy, --cadence, --role, --steward, --chair or --reviewer; `dispatch roster` shows the present ones", cmdline.OrList(custodies))
		}
		req.Handle = args[0]
		return send(cmd, as, ops.Grant.On, req)
	}
	return cmd
}
