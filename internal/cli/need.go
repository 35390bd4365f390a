package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func (a *app) needCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "need TITLE",
		Short: "Post a piece of work, or edit some",
		Long: `With --edit, only the flags that you give change the need, and an empty value
clears one. Several needs get the same edit, all or none.`,
		Example: `  dispatch need "Add a rate limiter" --for backend --files api/limit.go
  dispatch need "Document the limits" --after 12 --detail-file spec.md
  dispatch need --edit 12,13 --priority 0 --add-tags launch
  dispatch need --edit tally/csv --defer 2w`,
	}
	var (
		req                                                                room.NeedRequest
		title, words, detail, detailFile, role, to, item, parent, deferral string
		edit, after, addAfter, removeAfter, files, tags                    []string
		priority                                                           = rules.DefaultPriority
		review, epic                                                       bool
	)
	flags := cmd.Flags()
	a.textFlag(cmd, &title, "title", "the `title`, in place of the argument")
	a.textFlag(cmd, &words, "text", "`text` that says what is wanted")
	a.input.TextFlag(cmd, &detail, rules.MaxDetail, "detail", "a long specification's `text`, which the claim shows")
	flags.StringVar(&detailFile, "detail-file", "", "read the detail from a `file`, or from standard input with -")
	flags.StringVar(&role, "for", "", "only seats with this `role` may claim it")
	flags.StringVar(&to, "to", "", "only this `seat` may claim it")
	flags.Var((*cmdline.Priority)(&priority), "priority", "a `number` from 0, the first, to 4")
	cmdline.ListFlag(cmd, &after, "after", "`needs` that must be finished first, separated by commas")
	cmdline.ListFlag(cmd, &files, "files", "`paths` that it will touch, from this folder or the repository's root")
	cmdline.ListFlag(cmd, &tags, "tags", "`tags`, separated by commas")
	a.textFlag(cmd, &item, "item", "its `id` in an outside tracker")
	flags.BoolVar(&review, "review", false, "a chair or a reviewer must approve the work before it is done")
	flags.StringVar(&parent, "parent", "", "the `need` that it is part of")
	flags.BoolVar(&epic, "epic", false, "nobody claims it, and it closes when its children are finished")
	flags.StringVar(&deferral, "defer", "", "put it off until a `time`: a date, a duration or someday; now ends that")
	cmdline.ListFlag(cmd, &edit, "edit", "change these `needs` instead of posting one")
	cmdline.ListFlag(cmd, &req.AddTags, "add-tags", "with --edit, `tags` to add")
	cmdline.ListFlag(cmd, &req.RemoveTags, "remove-tags", "with --edit, `tags` to take away")
	cmdline.ListFlag(cmd, &addAfter, "add-after", "with --edit, more `needs` to wait for")
	cmdline.ListFlag(cmd, &removeAfter, "remove-after", "with --edit, `needs` to wait for no longer")
	reviewedFlag(cmd, &req.Reviewed)
	cmdline.Alias(cmd, map[string]string{"tag": "tags", "file": "files", "add-tag": "add-tags", "remove-tag": "remove-tags"})
	cmd.MarkFlagsMutuallyExclusive("detail", "detail-file")
	cmdline.CompleteFlag(cmd, "to", a.completeSeats)
	for _, flag := range []string{"edit", "after", "parent", "add-after", "remove-after"} {
		cmdline.CompleteFlag(cmd, flag, a.completeNeeds)
	}

	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(edit) > 0 && a.areNeeds(cmd.Context(), args) {
			edit, args = append(edit, args...), nil
		}
		if err := cmdline.AsFlag(cmd, args, "title"); err != nil {
			return err
		}
		req.Edit, req.Also = firstAndRest(edit)
		switch {
		case req.Edit == "" && flags.Changed("edit"):
			return cmdline.Usagef("--edit names no need")
		case req.Edit == "" && !flags.Changed("title"):
			return cmdline.Usagef("a need has a title: dispatch need \"Add a rate limiter\"")
		case len(req.Also) > 0 && len(args) > 0:
			return cmdline.Usagef("did not expect %q; separate needs with commas, or give them all one title with --title", args[0])
		}
		req.Title, req.Text, req.Detail = cmdline.Given(cmd, "title", title), cmdline.Given(cmd, "text", words), cmdline.Given(cmd, "detail", detail)
		req.For, req.To, req.Item = cmdline.Given(cmd, "for", role), cmdline.Given(cmd, "to", to), cmdline.Given(cmd, "item", item)
		req.After, req.Files, req.Tags = cmdline.Given(cmd, "after", refs(after)), cmdline.Given(cmd, "files", files), cmdline.Given(cmd, "tags", tags)
		req.Priority, req.Review = cmdline.Given(cmd, "priority", priority), cmdline.Given(cmd, "review", review)
		req.Parent, req.Epic, req.Defer = cmdline.Given(cmd, "parent", room.Ref(parent)), cmdline.Given(cmd, "epic", epic), cmdline.Given(cmd, "defer", deferral)
		req.AddAfter, req.RemoveAfter = refs(addAfter), refs(removeAfter)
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

// areNeeds tells the arguments of "--edit 3 4 5" from those of "--edit 3 404 page is broken", which are a title.
func (a *app) areNeeds(ctx context.Context, args []string) bool {
	if len(args) == 0 || !a.namesNeed(ctx, args[0]) {
		return false
	}
	return !isRef(args[0]) || !slices.ContainsFunc(args[1:], func(arg string) bool { return !a.namesNeed(ctx, arg) })
}

// namesNeed reports whether an argument is a number, an id, or what the room knows as an item or a plan's key.
func (a *app) namesNeed(ctx context.Context, arg string) bool {
	if isRef(arg) {
		return true
	}
	_, err := ask(ctx, a, ops.Thread.On, room.ThreadRequest{Need: room.Ref(arg), Limit: 1})
	return err == nil || room.CodeOf(err) == rules.Invalid // it names several
}
