package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cli/landing"
	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/locate"
	"dispatchroom/internal/overview"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// treePage is the size of a page of the tree, which is of little use in pieces.
const treePage = 200

func (a *app) ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ledger",
		Aliases: []string{"list", "ready"},
		Short:   "Show what waits on you, the needs, and what each seat is doing",
		Long: `Opens with what waits on you (pauses, questions, blockers, reviews, drafts,
returns, seats about to end), each with the command that settles it. Filters
combine. "dispatch list" is the same, and "dispatch ready" adds --state ready.

With --json it prints, unpaged:

  {"room", "needs": [{"n", "id", "title", "state", "holder", "item", "after", …}],
   "seats": [{"handle", "roles", "custody", "ends", "doing", "at", …}], "waiting", "tally"}`,
		Example: `  dispatch ledger --tree
  dispatch ready --tag backend --parent tally/csv
  dispatch list --state done --since 1d --sort updated`,
		Args: cmdline.Takes(0, 0),
	}
	var (
		req      room.LedgerRequest
		tags     []string
		priority int
	)
	flags := cmd.Flags()
	all := flags.Bool("all", false, "list every need, finished ones too, unpaged")
	cmdline.ChoiceFlag(cmd, &req.State, "state", "only needs in this `state`, or the seats", room.LedgerStates...)
	flags.StringVar(&req.Holder, "holder", "", "only needs that this `seat` holds")
	cmdline.ListFlag(cmd, &tags, "tag", "only needs with all of these `tags`")
	flags.Var((*cmdline.Priority)(&priority), "priority", "only needs with this priority, a `number` from 0 to 4")
	refFlag(cmd, &req.Parent, "parent", "only needs below this `need`, at any depth")
	flags.StringVar(&req.Since, "since", "", "only needs with a post since a `time`: a date, or a duration such as 12h")
	a.textFlag(cmd, &req.Query, "query", "only needs whose thread has these `words`")
	cmdline.ChoiceFlag(cmd, &req.Sort, "sort", "the `order`, in place of state and priority", room.LedgerSorts...)
	flags.BoolVar(&req.Tree, "tree", false, "list each need under its parent, with the progress of each parent")
	flags.IntVar(&req.Page, "page", 0, "show this page `number`")
	unmerged := flags.Bool("unmerged", false, "only finished needs whose work the main branch lacks")
	cmd.MarkFlagsMutuallyExclusive("sort", "tree")
	cmdline.Alias(cmd, map[string]string{"tags": "tag"})
	cmdline.CompleteFlag(cmd, "holder", a.completeSeats)
	cmdline.CompleteFlag(cmd, "parent", a.completeNeeds)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		req.Tags, req.Priority = cmdline.Given(cmd, "tag", tags), cmdline.Given(cmd, "priority", priority)
		if ready := string(rules.StageReady); cmd.CalledAs() == ready {
			if flags.Changed("state") {
				return cmdline.Usagef("ready lists the needs that are ready; for another state use `dispatch list --state`")
			}
			req.State = ready
		}
		if *unmerged {
			return a.showUnmerged(cmd, req)
		}
		return a.showLedger(cmd, req, *all)
	}
	return cmd
}

func (a *app) showUnmerged(cmd *cobra.Command, req room.LedgerRequest) error {
	if req.State != "" || req.Tree || req.Page != 0 {
		return cmdline.Usagef("--unmerged lists all the finished needs that match, so it takes no --state, --tree or --page")
	}
	var lacked *landing.Unmerged
	o, err := look(a, func(c client) (_ *overview.Overview, err error) {
		if lacked, err = a.landing().Unmerged(cmd.Context(), c, req); err != nil {
			return nil, err
		}
		return overview.Read(cmd.Context(), c, req, true)
	})
	if err != nil {
		return err
	}
	o.Ledger.Needs = lacked.Needs
	return a.print(o.JSON(), lacked.Text(a.view(), o.Ledger))
}

func (a *app) showLedger(cmd *cobra.Command, req room.LedgerRequest, all bool) error {
	filtered := req != room.LedgerRequest{}
	if all {
		req.State = cmp.Or(req.State, overview.Everything.State)
	}
	if req.Page == 0 && (all || a.json) {
		req.PageSize = -1
	} else if req.Tree {
		req.PageSize = treePage
	}
	var unmerged string
	o, err := look(a, func(c client) (*overview.Overview, error) {
		o, err := overview.Read(cmd.Context(), c, req, a.json)
		if err == nil && !filtered && !a.json {
			unmerged = a.landing().RecentUnmerged(cmd.Context(), c, o.Ledger)
		}
		return o, err
	})
	switch {
	case err != nil:
		return err
	case a.json:
		return a.print(o.JSON(), "")
	}
	view := a.view()
	out := view.Ledger(o.Ledger, req)
	if waiting := view.Waiting(o.Waiting); waiting != "" && !filtered {
		out = waiting + a.elsewhere(cmd) + "\n\n" + out
	}
	return writeText(a.stdout, strings.TrimSpace(out+"\n\n"+unmerged))
}

// showRoomOrHelp is `dispatch` alone: how things stand where there is a room, and elsewhere how to start.
func (a *app) showRoomOrHelp(cmd *cobra.Command, _ []string) error {
	err := a.showLedger(cmd, room.LedgerRequest{}, false)
	hasNone := room.CodeOf(err) == rules.NotFound && !errors.As(err, new(locate.Absent))
	if hasNone && a.room == "" && !a.json {
		return cmd.Help()
	}
	if err == nil && !a.json {
		a.notef("\n`dispatch --help` lists the commands.")
	}
	return err
}

// elsewhere warns that the commands printed for a room named by flag would, as they stand, reach another.
func (a *app) elsewhere(cmd *cobra.Command) string {
	for _, flag := range []string{"room", "home"} {
		if cmd.Flags().Changed(flag) {
			return "\n  Give each command the same --" + flag + "."
		}
	}
	return ""
}
