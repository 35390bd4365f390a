package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/room"
)

const heldNeedUsage = "the `need`; leave it out only if it can mean no other"

func reviewedFlag(cmd *cobra.Command, reviewed *bool) {
	cmd.Flags().BoolVar(reviewed, "reviewed", false, "for an agent's seat under review: its human has seen this post")
}

func (a *app) claimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "claim [NEED]",
		Short:             "Take a need, or the best one that is ready",
		Long:              "Exits 1 if nothing is ready.",
		Example:           "  dispatch claim 12\n  dispatch claim --as api --tag backend --wait 10m",
		Args:              cmdline.Takes(0, 1),
		ValidArgsFunction: cmdline.First(a.completeNeeds),
	}
	var req room.ClaimRequest
	refFlag(cmd, &req.Need, "need", "the `need`, in place of the argument")
	waitFlag(cmd, &req.Wait, "wait this long for a need to become ready")
	cmdline.ListFlag(cmd, &req.Files, "files", "`paths` that you will touch, on top of the need's own")
	cmdline.ListFlag(cmd, &req.Tags, "tag", "take only a need with all of these `tags`")
	refFlag(cmd, &req.Parent, "parent", "take only a need below this `need`")
	reviewedFlag(cmd, &req.Reviewed)
	cmdline.Alias(cmd, map[string]string{"file": "files", "tags": "tag"})
	cmdline.CompleteFlag(cmd, "parent", a.completeNeeds)

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmdline.AsFlag(cmd, args, "need"); err != nil {
			return err
		}
		return send(cmd, as, ops.AwaitClaim, req)
	}
	return cmd
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status [DOING]",
		Short:   "Report what you are doing, or see how things stand",
		Long:    "With no words it shows the ledger.",
		Example: "  dispatch status \"Writing the tests\"\n  dispatch status \"Waiting for a key\" --need 12 --note blocker",
	}
	var req room.StatusRequest
	a.textFlag(cmd, &req.Doing, "doing", "the `line` for the status table, in place of the argument")
	refFlag(cmd, &req.Need, "need", heldNeedUsage)
	a.textFlag(cmd, &req.Text, "text", "more `text` for the thread")
	cmdline.ChoiceFlag(cmd, &req.Note, "note", "`kind` of note", "update", "finding", "question", "blocker")
	reviewedFlag(cmd, &req.Reviewed)
	cmdline.CompleteFlag(cmd, "need", a.completeNeeds)

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmdline.AsFlag(cmd, args, "doing"); err != nil {
			return err
		}
		if !slices.ContainsFunc([]string{"doing", "need", "text", "note"}, cmd.Flags().Changed) {
			return a.showLedger(cmd, room.LedgerRequest{}, false)
		}
		if req.Doing == "" {
			return cmdline.Usagef("status posts what you are doing, and needs the words. To see what the seats are doing, run `dispatch ledger`")
		}
		return send(cmd, as, ops.Status.On, req)
	}
	return cmd
}

func (a *app) doneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "done [NEED] --shipped WHAT",
		Short: "Finish a need that you hold",
		Long: `With --claim it goes on to take the next need, unless the done is held or refused.
It exits 0 once the done is posted, whether or not another need was ready.`,
		Example: `  dispatch done 12 --shipped "Token bucket per key" --where api/limit.go
  dispatch done --as api --shipped "CSV export" --claim --wait 10m`,
		Args:              cmdline.Takes(0, 1),
		ValidArgsFunction: cmdline.First(a.completeNeeds),
	}
	var req room.DoneRequest
	a.textFlag(cmd, &req.Shipped, "shipped", "`what` was delivered")
	a.textFlag(cmd, &req.Where, "where", "the `place` where it lives: a path, branch or link (default the worktree's branch and commit)")
	cmd.Flags().StringVar(&req.Commit, "commit", "", "outside a worktree, the full name of the `commit` to land, or none")
	cmd.Flags().BoolVar(&req.Claim, "claim", false, "then take the best need that is ready")
	waitFlag(cmd, &req.Wait, "with --claim, wait this long for a need to become ready")
	refFlag(cmd, &req.Need, "need", heldNeedUsage)
	reviewedFlag(cmd, &req.Reviewed)
	cmdline.Require(cmd, "shipped")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmdline.AsFlag(cmd, args, "need"); err != nil {
			return err
		}
		if req.Wait != 0 && !req.Claim {
			return cmdline.Usagef("--wait is for the next need: add --claim")
		}
		return send(cmd, as, ops.AwaitDone, req)
	}
	return cmd
}

func (a *app) releaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "release [NEED] --why REASON",
		Short:             "Give back a need that you hold",
		Long:              "To take a need away from another seat, use \"dispatch rule release NEED\".",
		Example:           `  dispatch release 12 --why "The schema must come first" --after 15`,
		Args:              cmdline.Takes(0, 1),
		ValidArgsFunction: cmdline.First(a.completeNeeds),
	}
	var req room.ReleaseRequest
	var after []string
	a.textFlag(cmd, &req.Why, "why", "the `reason`, which the next holder reads")
	refFlag(cmd, &req.Need, "need", heldNeedUsage)
	cmdline.ListFlag(cmd, &after, "after", "`needs` that it now waits for")
	reviewedFlag(cmd, &req.Reviewed)
	cmdline.Require(cmd, "why")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmdline.AsFlag(cmd, args, "need"); err != nil {
			return err
		}
		req.After = refs(after)
		return send(cmd, as, ops.Release.On, req)
	}
	return cmd
}

func (a *app) postCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "post TEXT",
		Short: "Post a message, or answer one",
		Example: `  dispatch post "Use the staging database" --re 12
  dispatch post "Main is broken, do not merge" --panic
  dispatch post "Every change has a test" --to canon`,
	}
	var req room.PostRequest
	flags := cmd.Flags()
	a.textFlag(cmd, &req.Text, "text", "the `text`, in place of the argument")
	a.textFlag(cmd, &req.Summary, "summary", "one `line` that stands for it in lists")
	cmdline.ChoiceFlag(cmd, &req.Kind, "kind", "`kind` of post", "message", "whisper", "scratch")
	flags.StringVar(&req.To, "to", "", "a `seat`, all, or canon for a standing note that every seat gets on joining")
	flags.StringVar(&req.For, "for", "", "the `role` that it concerns")
	refFlag(cmd, &req.Re, "re", "the need or `post` that it answers")
	cmdline.ChoiceFlag(cmd, &req.Verb, "verb", "`act` that it performs", "ack", "refuse", "strike", "bye")
	flags.BoolVar(&req.Panic, "panic", false, "put it first in every result of its audience until read")
	reviewedFlag(cmd, &req.Reviewed)
	cmdline.CompleteFlag(cmd, "to", a.completeSeats)
	cmdline.CompleteFlag(cmd, "re", a.completeNeeds)

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmdline.AsFlag(cmd, args, "text"); err != nil {
			return err
		}
		if req.Text == "" && req.Verb == "" {
			return cmdline.Usagef("a post has a text: dispatch post \"Use the staging database\"")
		}
		return send(cmd, as, ops.Post.On, req)
	}
	return cmd
}
