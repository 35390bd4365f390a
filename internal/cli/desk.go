package cli

import (
	"cmp"
	"net/url"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/desk"
	"dispatchroom/internal/desk/signin"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/text"
	"dispatchroom/room"
)

func (a *app) deskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "desk [PERSON]",
		Short: "Print a one-time link that signs a person in to the desk",
		Long: `The link works once, for 15 minutes, and stands alone on standard output. It
leads to where dispatch serve last served this room. A person gets their own
link, and the owner anyone's.`,
		Example: "  dispatch desk\n  dispatch desk release-lead --url https://room.example.com\n  dispatch desk --sign-out",
		Args:    cmdline.Takes(0, 1),
	}
	address := cmd.Flags().String("url", "", "`URL` of the server, if the link is to lead elsewhere")
	signOut := cmd.Flags().Bool("sign-out", false, "sign the person out of every browser, void their links, and make none")
	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var person string
		if len(args) > 0 {
			person = args[0]
		}
		if u, err := url.Parse(*address); *address != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "") {
			return cmdline.Usagef("--url takes a scheme and a host, like https://room.example.com")
		}
		// Like any write of the owner's, this one would make a room, which nothing would serve.
		if _, err := lookHere(a, func(r *room.Room) (*room.Info, error) { return r.Info(cmd.Context()) }); err != nil {
			return err
		}
		if *signOut {
			visits, err := govern(as, func(c *room.Caller) (int, error) { return signin.SignOutEverywhere(cmd.Context(), c, person) })
			if err != nil {
				return err
			}
			return a.print(struct {
				SignedOut int `json:"signedOut"`
			}{visits}, "Signed out of "+text.Count(visits, "browser")+".")
		}
		link, err := govern(as, func(c *room.Caller) (*signin.Link, error) {
			return signin.NewLink(cmd.Context(), c, signin.Request{Person: person})
		})
		if err != nil {
			return err
		}
		if !a.json && cmp.Or(*address, link.Address) == "" {
			a.notef("This room has not been served yet: start `dispatch serve` first.")
		}
		target := desk.LinkURL(cmp.Or(*address, link.Address, "http://"+serve.DefaultAddress), link)
		return a.print(struct {
			Person  string    `json:"person"`
			Link    string    `json:"link"`
			Expires room.Time `json:"expires"`
		}{link.Person, target, link.Expires}, target)
	}
	return cmd
}
