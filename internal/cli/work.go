package cli

import (
	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

const heldNeedUsage = "the `need`; leave it out only if it can mean no other"

func reviewedFlag(cmd *cobra.Command, reviewed *bool) {
	cmd.Flags().BoolVar(reviewed, "reviewed", false, "for an agent's seat under review: its human has seen this post")
}

func (a *app) needCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "need TITLE",
		Short: "Post a piece of work, or edit one",
		Long:  "With --edit, only the flags that you give change the need, and an empty value clears one.",
		Example: `  dispatch need "Add a rate limiter" --for backend --files api/limit.go
  dispatch need "Document the limits" --after 12 --detail-file spec.md
  dispatch need --edit 12 --priority 0`,
	}
	var (
		req                                              room.NeedRequest
		title, words, detail, detailFile, role, to, item string
		after, files, tags                               []string
		priority                                         int
		review                                           bool
	)
	flags := cmd.Flags()
	a.textFlag(cmd, &title, "title", "the `title`, in place of the argument")
	a.textFlag(cmd, &words, "text", "`text` that says what is wanted")
	a.input.TextFlag(cmd, &detail, rules.MaxDetail, "detail", "a long specification's `text`, which the claim shows")
	flags.StringVar(&detailFile, "detail-file", "", "read the detail from a `file`, or from standard input with -")
	flags.StringVar(&role, "for", "", "only seats with this `role` may claim it")
	flags.StringVar(&to, "to", "", "only this `seat` may claim it")
	priority = rules.DefaultPriority
	flags.Var((*cmdline.Priority)(&priority), "priority", "a `number` from 0, the first, to 4")
	cmdline.ListFlag(cmd, &after, "after", "`needs` that must be finished first, separated by commas")
	cmdline.ListFlag(cmd, &files, "files", "`paths` that it will touch, from this folder or the repository's root")
	cmdline.ListFlag(cmd, &tags, "tags", "`tags`, separated by commas")
	a.textFlag(cmd, &item, "item", "its `id` in an outside tracker")
	flags.BoolVar(&review, "review", false, "a chair must approve the work before it is done")
	refFlag(cmd, &req.Edit, "edit", "change this `need` instead of posting one")
	reviewedFlag(cmd, &req.Reviewed)
	cmdline.Alias(cmd, map[string]string{"tag": "tags", "file": "files"})
	cmd.MarkFlagsMutuallyExclusive("detail", "detail-file")
	cmdline.CompleteFlag(cmd, "to", a.completeSeats)
	cmdline.CompleteFlag(cmd, "edit", a.completeNeeds)
	cmdline.CompleteFlag(cmd, "after", a.completeNeeds)

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmdline.AsFlag(cmd, args, "title"); err != nil {
			return err
		}
		if req.Edit == "" && !flags.Changed("title") {
			return cmdline.Usagef("a need has a title: dispatch need \"Add a rate limiter\"")
		}
		req.Title, req.Text, req.Detail = cmdline.Given(cmd, "title", title), cmdline.Given(cmd, "text", words), cmdline.Given(cmd, "detail", detail)
		req.For, req.To, req.Item = cmdline.Given(cmd, "for", role), cmdline.Given(cmd, "to", to), cmdline.Given(cmd, "item", item)
		req.After, req.Files, req.Tags = cmdline.Given(cmd, "after", refs(after)), cmdline.Given(cmd, "files", files), cmdline.Given(cmd, "tags", tags)
		req.Priority, req.Review = cmdline.Given(cmd, "priority", priority), cmdline.Given(cmd, "review", review)
		if detailFile != "" {
			content, err := a.input.File(detailFile, rules.MaxDetail)
			if err != nil {
				return err
			}
			req.Detail = &content
		}
		return send(cmd, as, ops.Need.On, req)
	}
	return cmd
}

func (a *app) claimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "claim [NEED]",
		Short:             "Take a need, or the best one that is ready",
		Long:              "Exits 1 if nothing is ready.",
		Example:           "  dispatch claim 12\n  dispatch claim --as api --wait 10m",
		Args:              cmdline.Takes(0, 1),
		ValidArgsFunction: cmdline.First(a.completeNeeds),
	}
	var req room.ClaimRequest
	refFlag(cmd, &req.Need, "need", "the `need`, in place of the argument")
	waitFlag(cmd, &req.Wait, "wait this long for a need to become ready")
	cmdline.ListFlag(cmd, &req.Files, "files", "`paths` that you will touch, on top of the need's own")
	reviewedFlag(cmd, &req.Reviewed)
	cmdline.Alias(cmd, map[string]string{"file": "files"})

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
		Use:     "status DOING",
		Short:   "Report what you are doing",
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
		if req.Doing == "" {
			return cmdline.Usagef("status posts what you are doing, and needs the words. To see what the seats are doing, run `dispatch ledger`")
		}
		return send(cmd, as, ops.Status.On, req)
	}
	return cmd
}

func (a *app) doneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "done [NEED] --shipped WHAT --where PLACE",
		Short:             "Finish a need that you hold",
		Example:           `  dispatch done 12 --shipped "Token bucket per key" --where api/limit.go`,
		Args:              cmdline.Takes(0, 1),
		ValidArgsFunction: cmdline.First(a.completeNeeds),
	}
	var req room.DoneRequest
	a.textFlag(cmd, &req.Shipped, "shipped", "`what` was delivered")
	a.textFlag(cmd, &req.Where, "where", "the `place` where it lives: a path, branch or link")
	refFlag(cmd, &req.Need, "need", heldNeedUsage)
	reviewedFlag(cmd, &req.Reviewed)
	cmdline.Require(cmd, "shipped", "where")

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmdline.AsFlag(cmd, args, "need"); err != nil {
			return err
		}
		return send(cmd, as, ops.Done.On, req)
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
