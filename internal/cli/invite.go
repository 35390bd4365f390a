package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/overview"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func (a *app) inviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "invite NAME",
		Short: "Print a single-use code that seats an agent",
		Long: `The agent passes the code to its join tool within ten minutes. A new seat has
session custody and lasts 24 hours unless you say otherwise. For a seat that
exists, the code brings it back, and only what you name changes: at once where
that is tighter, and otherwise when the code is used.`,
		Example:           "  dispatch invite critic --reviewer\n  dispatch invite planner --chair --custody unattended --for 30d",
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: cmdline.First(a.completeSeats),
	}
	var req room.InviteRequest
	roleFlag(cmd, &req.Roles)
	powerFlags(cmd, "the seat", &req.Chair, &req.Reviewer)
	cmdline.ChoiceFlag(cmd, &req.Custody, "custody", "`custody`, which says how it comes back", custodies...)
	cmdline.SpanFlag(cmd, &req.For, "", "for", "how long the grant lasts")
	dialFlags(cmd, &req.Autonomy, &req.Cadence)
	cmd.Flags().StringVar(&req.Steward, "steward", "", "the `person` who answers for the seat (default you)")
	cmd.Flags().BoolVar(&req.Person, "person", false, "seat another human at once, who can then be a steward")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Handle = args[0]
		if err := checkLength(cmd, req.For); err != nil {
			return err
		}
		invitation, err := act(cmd, as, ops.Invite.On, req)
		if err != nil {
			return err
		}
		return a.print(invitation, a.view().Invitation(time.Now(), invitation))
	}
	return cmd
}

func (a *app) approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve NAME [REQUEST]",
		Short: "Let a seat return, or post its draft",
		Long: `"dispatch ledger" shows what waits. REQUEST is needed only where a seat has
several. To accept a need that is in review, use "dispatch rule approve NEED".`,
		Args:              cmdline.Takes(1, 2),
		ValidArgsFunction: cmdline.First(a.completeSeats),
	}
	var req room.ApproveRequest
	cmd.Flags().StringVar(&req.Request, "request", "", "the request's `id`, in place of the argument")
	cmd.Flags().BoolVar(&req.Deny, "deny", false, "discard the draft or deny the return instead, and tell the seat")
	a.textFlag(cmd, &req.Reason, "reason", "why you deny it, in `words`")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Handle = args[0]
		if err := cmdline.AsFlag(cmd, args[1:], "request"); err != nil {
			return err
		}
		receipt, err := act(cmd, as, ops.Approve.On, req)
		if err != nil {
			return a.mistookNeed(cmd.Context(), err, req.Handle, rules.Approve)
		}
		return a.printReceipt(receipt)
	}
	return cmd
}

func (a *app) invitationsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "invitations",
		Short: "List the open invitations and the unused approvals",
		Args:  cmdline.Takes(0, 0),
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		w, err := ask(cmd.Context(), a, ops.Waiting.On, ops.None{})
		if err != nil {
			return err
		}
		return a.print(struct {
			Invitations []room.OpenInvitation `json:"invitations"`
			Approvals   []room.Return         `json:"approvals"`
		}{overview.OrEmpty(w.Invitations), overview.OrEmpty(w.Approvals)}, a.view().Invitations(w))
	}
	return cmd
}

func (a *app) withdrawCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "withdraw NAME [REQUEST]",
		Short: "Take back an invitation or an unused approval",
		Long: `"dispatch invitations" lists them. Without REQUEST it takes back the handle's
invitation and all its approvals.`,
		Args:              cmdline.Takes(1, 2),
		ValidArgsFunction: cmdline.First(a.completeSeats),
	}
	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := act(cmd, as, ops.Withdraw.On, room.WithdrawRequest{Handle: args[0], Request: strings.Join(args[1:], "")})
		if err != nil {
			return err
		}
		return a.print(w, text.Withdrawn(w))
	}
	return cmd
}
