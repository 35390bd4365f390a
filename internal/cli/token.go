package cli

import (
	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token NAME",
		Short: "Print a seat's bearer token for dispatch serve",
		Long: `The token is shown once, alone on standard output, and replaces the seat's last.
A new NAME is seated, unattended and for 90 days unless you say otherwise. Only
a seat's steward and the owner may do this, and a person for their own seat.`,
		Example:           "  dispatch token ci --role build\n  dispatch token ci --void",
		Args:              cmdline.Takes(1, 1),
		ValidArgsFunction: cmdline.First(a.completeSeats),
	}
	var req room.TokenRequest
	roleFlag(cmd, &req.Roles)
	powerFlags(cmd, "a new seat", &req.Chair, &req.Reviewer)
	cmdline.SpanFlag(cmd, &req.For, "", "for", "how long a new seat's grant lasts")
	cmdline.ChoiceFlag(cmd, &req.Autonomy, "autonomy", "a new seat's `dial` for how much you see before it posts", rules.AutonomyInterject, rules.AutonomyReview, rules.AutonomyRun)
	cmd.Flags().BoolVar(&req.Void, "void", false, "take the seat's token away and make none; the seat stays")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Handle = args[0]
		if err := checkLength(cmd, req.For); err != nil {
			return err
		}
		token, err := govern(as, func(c *room.Caller) (*room.Token, error) { return c.Token(cmd.Context(), req) })
		if err != nil {
			return err
		}
		if !a.json {
			a.notef("%s", text.Token(token))
		}
		return a.print(token, token.Token)
	}
	return cmd
}
