package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func (a *app) ruleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rule RULING [NEED...|SEAT] [WORDS]",
		Short: "End a pause, or close, review, reopen or reassign needs",
		Long: `On a pause, named by --seat, by --all or by a paused need:

  back_to_work   the seat carries on
  stand_down     its claims are released
  redirect       it gets a new direction (--text) or another need (--next)

On one need or several, all or none:

  invalidated    close it: it is no longer wanted
  redirected     close it in favour of --next, which its dependents follow
  complete       close it: it was done elsewhere
  reopen         undo its close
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
  dispatch rule approve 12 14 tally/export
  dispatch rule invalidated tally/csv --children
  dispatch rule reject 12 --text "The tests are missing"`,
		Args: cmdline.Takes(1, -1),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return rules.Rulings, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeNeeds(cmd, args, typed)
		},
	}
	var req room.RuleRequest
	var needs []string
	cmdline.ListFlag(cmd, &needs, "need", "the `needs`, in place of the arguments")
	cmd.Flags().StringVar(&req.Seat, "seat", "", "the paused `seat`, or the one to assign to")
	cmd.Flags().BoolVar(&req.All, "all", false, "rule on the pause of the whole room")
	refFlag(cmd, &req.Next, "next", "the `need` that follows a redirection")
	cmd.Flags().BoolVar(&req.Children, "children", false, "also close the live needs below it, or reopen those that were closed with it")
	a.textFlag(cmd, &req.Text, "text", "your reason or direction, in `words`")
	reviewedFlag(cmd, &req.Reviewed)
	cmd.MarkFlagsMutuallyExclusive("seat", "all")
	cmdline.CompleteFlag(cmd, "seat", a.completeSeats)
	cmdline.CompleteFlag(cmd, "next", a.completeNeeds)

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Ruling = args[0]
		if err := a.ruleArguments(cmd, strings.ReplaceAll(strings.ToLower(req.Ruling), "-", "_"), args[1:]); err != nil {
			return err
		}
		req.Need, req.Also = firstAndRest(needs)
		err := send(cmd, as, ops.Rule.On, req)
		if code := room.CodeOf(err); (code == rules.NotFound || code == rules.Invalid) && len(needs) > 1 && req.Text == "" && !a.namesNeed(cmd.Context(), needs[len(needs)-1]) {
			return fmt.Errorf("%w\nIf that was your reason, give it with --text", err)
		}
		return err
	}
	return cmd
}

// ruleArguments sets the flags for which a ruling's arguments stand: a seat or needs, then the words of
// a ruling that needs some. Several needs take their words from --text, so that neither passes for the other.
func (a *app) ruleArguments(cmd *cobra.Command, ruling string, args []string) error {
	ctx, flags := cmd.Context(), cmd.Flags()
	wordy := slices.Contains([]string{rules.Redirect, rules.Reject, rules.Dispute, rules.Refer, rules.Dismiss}, ruling) && !flags.Changed("text")
	ofSeat := rules.EndsPause(ruling) && (flags.Changed("seat") || flags.Changed("all"))
	if len(args) > 0 && wordy && (ofSeat || flags.Changed("need")) && !a.namesNeed(ctx, args[0]) {
		return cmdline.AsFlag(cmd, args, "text")
	}
	subjects, words := args, []string(nil)
	if wordy && len(args) > 1 {
		subjects, words = args[:1], args[1:]
		if a.namesNeed(ctx, words[0]) {
			return cmdline.Usagef("did not expect %q; with several needs, or words that start like one, put the words in --text", words[0])
		}
	}
	takesSeat := rules.EndsPause(ruling) || ruling == rules.Extend || ruling == rules.Assign && flags.Changed("need")
	if len(subjects) > 0 && takesSeat && a.meansSeat(ctx, subjects[0]) {
		if len(subjects) > 1 {
			return cmdline.Usagef("did not expect %q; a ruling takes one seat, and the rest goes in --text or --next", subjects[1])
		}
		if err := cmdline.AsFlag(cmd, subjects, "seat"); err != nil {
			return err
		}
	} else if err := cmdline.AsList(cmd, subjects, "need"); err != nil {
		return err
	}
	return cmdline.AsFlag(cmd, words, "text")
}

// meansSeat reports whether an argument that could be a handle or an item is a handle. A seat that exists comes first.
func (a *app) meansSeat(ctx context.Context, arg string) bool {
	handle := rules.Name(arg)
	if isRef(arg) || rules.CheckName("seat", handle) != nil {
		return false
	}
	if !a.namesNeed(ctx, arg) {
		return true
	}
	roster, err := ask(ctx, a, ops.Roster.On, ops.None{})
	return err != nil || slices.ContainsFunc(roster.Seats, func(m room.Member) bool { return m.Handle == handle })
}
