package room

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/workspace"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// label returns that of the caller's worktree, which has one if `dispatch run` made it.
func (c *Caller) label() workspace.Label {
	tree := c.session().Client().Origin.Tree
	if tree == nil || !tree.InGit() {
		return workspace.Label{}
	}
	own, common := tree.GitDirs()
	if own == common {
		return workspace.Label{}
	}
	return workspace.LabelIn(own)
}

// given returns, for a seat of `dispatch run`, the need in whose worktree it works, or nil.
// The seat may hold others, which wait for an answer.
func (c *Caller) given(t *engine.Tx) *Need {
	if me := t.Seat(c.Handle()); me == nil || !me.Managed {
		return nil
	}
	if label := c.label(); label.Room == t.Charter().Room {
		return t.Need(label.Need)
	}
	return nil
}

// checkWorktree refuses such a seat's done from anywhere but the need's worktree, where other work would pass for the need's.
func (c *Caller) checkWorktree(t *engine.Tx, me *Seat, done *record.Entry) error {
	switch n, given := t.Need(done.About()), c.given(t); {
	case !me.Managed || !n.HeldBy(me.Handle):
	case given == nil || given.N != n.N:
		return rules.Refuse(rules.Conflict, "`dispatch run` made a worktree for #%d, and this is not it.", n.N).Then("Call done from the folder in which you were started.")
	case n.Land != "" && done.Post.Args.Branch == n.Land:
		return rules.Refuse(rules.Conflict, "You have checked out %s, which only checked work may change.", n.Land).Then("Go back to the branch on which you were started.")
	}
	return nil
}

// commitLeftovers commits for such a seat, whose sandbox may not let it, if it is about to finish the need of its worktree.
func (c *Caller) commitLeftovers(ctx context.Context, need Ref, body string) error {
	label := c.label()
	if label.Need == 0 || strings.TrimSpace(body) == "" {
		return nil
	}
	var title string
	branch := c.stamp().Branch
	err := c.session().Engine().Peek(ctx, func(t *engine.Tx) error {
		n := c.given(t)
		if n == nil || !n.HeldBy(c.Handle()) || n.State == rules.Paused || n.Land == branch && branch != "" {
			return nil
		}
		if named, _ := resolveNeed(t, need); need == "" || named == n.N { // the call that follows says what is wrong with another
			title = cmp.Or(record.Line(n.Title, rules.MaxTitle), "Need "+rules.Number(n.N))
		}
		return nil
	})
	if title == "" || err != nil {
		return err
	}
	repo := c.session().Client().Origin.Tree.Repo()
	repo.Hooks = label.Hooks
	message := strings.ReplaceAll(title+"\n\n"+strings.TrimSpace(body), "\x00", "")
	_, err = (&workspace.Workspace{Repo: repo}).CommitAll(ctx, message)
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return rules.Refuse(rules.Conflict, "Your work could not be committed: %v.", err).Then("Mend that, and call done again.")
}
