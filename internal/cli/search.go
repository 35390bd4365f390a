package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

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
			req.Query, err = a.textOrInput(strings.Join(args, " "), rules.MaxText)
			if err != nil {
				return err
			}
			if strings.TrimSpace(req.Query) == "" {
				return usagef("say what to look for: dispatch search WORDS")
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
				return a.printAndIndex(cmd.Context(), r.Room(), found, foundText(found))
			}
			return a.print(found, foundText(found))
		},
	}
	cmd.Flags().IntVar(&req.Limit, "limit", room.LedgerPage, "show at most `N` posts")
	cmd.Flags().Int64Var(&req.Before, "before", 0, "show only posts before post `N`")
	return cmd
}

// printAndIndex prints a command's result, and then lets the search index catch up. The result
// stands also if that fails or is interrupted, and the next search takes the work up again.
func (a *app) printAndIndex(ctx context.Context, r *room.Room, result any, words string) error {
	if err := a.print(result, words); err != nil {
		return err
	}
	progress := a.startProgress("Indexing, for quicker searches")
	defer progress.stop()
	_ = r.Index(ctx, progress.update)
	return nil
}

func foundText(found *room.Found) string {
	if len(found.Hits) == 0 {
		return "No post matches."
	}
	var lines []string
	for _, hit := range found.Hits {
		p := hit.Post
		head := fmt.Sprintf("#%d %s %s", p.Seq, p.At.Time().Local().Format("2006-01-02 15:04"), text.Line(p.Byline()))
		if n := hit.Need; n != nil {
			about := fmt.Sprintf("on #%d", n.N)
			if n.N == p.Seq {
				about = "need"
			}
			head += fmt.Sprintf(", %s (%s): %s", about, n.State, text.Short(n.Title, 80))
		}
		lines = append(lines, head)
		if p.Struck {
			lines = append(lines, fmt.Sprintf("It was struck, and its words are still in the record. `dispatch redact %d` erases them.", p.Seq))
		} else if hit.Need == nil || hit.Excerpt != hit.Need.Title {
			lines = append(lines, text.Quote(hit.Excerpt))
		}
	}
	if found.More {
		lines = append(lines, fmt.Sprintf("More: add --before %d.", found.Hits[len(found.Hits)-1].Post.Seq))
	}
	return strings.Join(lines, "\n")
}
