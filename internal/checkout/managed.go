package checkout

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/workspace"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// labelOf returns that of the caller's worktree, which has one if `dispatch run` made it.
func labelOf(c *session.Caller) workspace.Label {
	tree := c.Client().Origin.Tree
	if tree == nil || !tree.InGit() {
		return workspace.Label{}
	}
	own, common := tree.GitDirs()
	if own == common {
		return workspace.Label{}
	}
	return workspace.LabelIn(own)
}

// Given returns, for a seat of `dispatch run`, the need in whose worktree it works, or nil.
// The seat may hold others, which wait for an answer.
func Given(t *engine.Tx, c *session.Caller) *rules.Need {
	if me := t.Seat(c.Handle()); me == nil || !me.Managed {
		return nil
	}
	if label := labelOf(c); label.Room == t.Charter().Room {
		return t.Need(label.Need)
	}
	return nil
}

// CheckWorktree refuses such a seat's done from anywhere but the need's worktree, where other work would pass for the need's.
func CheckWorktree(t *engine.Tx, c *session.Caller, me *rules.Seat, done *record.Entry) error {
	switch n, given := t.Need(done.About()), Given(t, c); {
	case !me.Managed || !n.HeldBy(me.Handle):
	case given == nil || given.N != n.N:
		return rules.Refuse(rules.Conflict, "`dispatch run` made a worktree for #%d, and this is not it.", n.N).Then("Call done from the folder in which you were started.")
	case n.Land != "" && done.Post.Args.Branch == n.Land:
		return rules.Refuse(rules.Conflict, "You have checked out %s, which only checked work may change.", n.Land).Then("Go back to the branch on which you were started.")
	}
	return nil
}

// CommitLeftovers commits for such a seat, whose sandbox may not let it, if it is about to finish the need of its worktree.
func CommitLeftovers(ctx context.Context, c *session.Caller, need, body string) error {
	label := labelOf(c)
	if label.Need == 0 || strings.TrimSpace(body) == "" {
		return nil
	}
	var title string
	branch := Stamp(c).Branch
	err := c.Engine().Peek(ctx, func(t *engine.Tx) error {
		n := Given(t, c)
		if n == nil || !n.HeldBy(c.Handle()) || n.State == rules.Paused || n.Land == branch && branch != "" {
			return nil
		}
		if named, _ := t.ResolveNeed(need); need == "" || named != nil && named.N == n.N { // the call that follows says what is wrong with another
			title = cmp.Or(record.Line(n.Title, rules.MaxTitle), "Need "+rules.Number(n.N))
		}
		return nil
	})
	if title == "" || err != nil {
		return err
	}
	repo := c.Client().Origin.Tree.Repo()
	repo.Hooks = label.Hooks
	message := strings.ReplaceAll(title+"\n\n"+strings.TrimSpace(body), "\x00", "")
	_, err = (&workspace.Workspace{Repo: repo}).CommitAll(ctx, message)
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return rules.Refuse(rules.Conflict, "Your work could not be committed: %v.", err).Then("Mend that, and call done again.")
}
