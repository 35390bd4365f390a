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

func (a *app) searchCommand() *cobra.Command {
	var req room.SearchRequest
	cmd := &cobra.Command{
		Use:   "search WORDS...",
		Short: "Find the posts that have all of these words, newest first",
		Long: "Letter case, accents and punctuation do not matter, and no word is an operator. " +
			"A word of four characters or more also finds the words that start with it, " +
			"and any word finds a part of a name such as getUserProfile.",
		Example: "  dispatch search rate limit",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.Query, err = a.input.Text(strings.Join(args, " "), rules.MaxText)
			if err != nil {
				return err
			}
			if strings.TrimSpace(req.Query) == "" {
				return cmdline.Usagef("say what to look for: dispatch search WORDS")
			}
			c, err := a.connect(room.Owner)
			if err != nil {
				return err
			}
			defer closeRoom(c)
			req.Struck = true
			found, err := ops.Search.On(cmd.Context(), c, req)
			if err != nil {
				return err
			}
			if r, here := c.(local); here && found.Behind {
				return a.upkeep().PrintAndIndex(cmd.Context(), r.Room(), found, text.Found(found))
			}
			return a.print(found, text.Found(found))
		},
	}
	cmd.Flags().IntVar(&req.Limit, "limit", room.LedgerPage, "show at most `N` posts")
	cmd.Flags().Int64Var(&req.Before, "before", 0, "show only posts before post `N`")
	return cmd
}
