package landing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/git"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// Unmerged is the finished work that a branch lacks.
type Unmerged struct {
	Branch string
	Needs  []*room.Need
	// Missing counts those of Needs whose commit is not in this repository, and Unknown the others of which git cannot tell.
	Missing, Unknown int
	// Uncommitted are the finished needs that left paths so, which git cannot know the fate of.
	Uncommitted []*room.Need
}

// Unmerged returns those of the finished needs that a request picks whose work the landing branch, or else the main branch, lacks.
func (s Shell) Unmerged(ctx context.Context, c ops.Seat, req room.LedgerRequest) (*Unmerged, error) {
	req.PageSize = -1
	return s.unmerged(ctx, c, req)
}

func (s Shell) unmerged(ctx context.Context, c ops.Seat, req room.LedgerRequest) (*Unmerged, error) {
	repo, _, err := s.repo()
	if err != nil {
		return nil, err
	}
	var finished []*room.Need
	var branch string
	for _, state := range []rules.NeedState{rules.Done, rules.Closed} { // one that was ruled complete keeps its commit
		req.State = string(state)
		l, err := ops.Ledger.On(ctx, c, req)
		if err != nil {
			return nil, err
		}
		finished, branch = append(finished, l.Needs...), l.Settings.Land
	}
	u := &Unmerged{Branch: branch}
	u.Uncommitted = slices.DeleteFunc(slices.Clone(finished), func(n *room.Need) bool { return n.Uncommitted == 0 || !n.Satisfies() })
	if finished = slices.DeleteFunc(finished, func(n *room.Need) bool { return n.Commit == "" || !n.Satisfies() }); len(finished) == 0 {
		return u, nil
	}
	tip := git.Tip{Branch: branch}
	if branch == "" {
		tip, err = repo.MainBranch(ctx)
	} else if tip.Commit, err = repo.Resolve(ctx, git.BranchPrefix+branch); err == nil && tip.Commit == "" {
		err = fmt.Errorf("this repository has no branch %s", branch)
	}
	if err != nil {
		return nil, err
	}
	return u, u.compare(ctx, repo, tip, finished)
}

func (u *Unmerged) compare(ctx context.Context, repo git.Repo, tip git.Tip, needs []*room.Need) error {
	var commits []string
	for _, n := range needs {
		commits = append(commits, n.Commit, n.Landed.Merged)
	}
	answers, err := repo.Has(ctx, tip.Commit, commits...)
	u.Branch = tip.Branch
	for _, n := range needs {
		state := answers[n.Commit].State
		if merged := answers[n.Landed.Merged].State; merged == git.Ancestor { // also in a clone that never had the need's own commit
			state = merged
		}
		switch state {
		case git.Unknown:
			u.Unknown++
		case git.Missing:
			u.Missing++
			u.Needs = append(u.Needs, n)
		case git.Lacking:
			u.Needs = append(u.Needs, n)
		}
	}
	return err
}

// Text words the list, which the ledger holds, for a person.
func (u *Unmerged) Text(v text.View, l *room.Ledger) string {
	out := "No finished work is missing from " + u.name() + "."
	if len(u.Needs) > 0 {
		out = fmt.Sprintf("%s lacks the work of %s.\n\n%s", u.name(), text.Count(len(u.Needs), "finished need"), v.NeedColumns(l))
	}
	if u.Missing > 0 {
		out += fmt.Sprintf("\nThis repository does not have the commit of %d of them: fetch it, if it was made elsewhere.", u.Missing)
	}
	if u.Unknown > 0 {
		out += fmt.Sprintf("\nOf %s git cannot tell: the clone is shallow, or the work is too far back.", text.Count(u.Unknown, "other"))
	}
	return strings.TrimSpace(out + "\n" + uncommitted(u.Uncommitted))
}

func uncommitted(needs []*room.Need) string {
	if len(needs) == 0 {
		return ""
	}
	var numbers []int64
	for _, n := range needs {
		numbers = append(numbers, n.N)
	}
	return "Finished with paths uncommitted, which may still lie in a worktree: " + rules.Numbers(numbers) + "."
}

func (u *Unmerged) name() string {
	if u.Branch == "" {
		return "the main branch"
	}
	return text.Line(u.Branch)
}

// The plain ledger looks at so many of the last finished needs, for so long. It
// cannot tell when uncommitted paths have been dealt with, so it names them for a day.
const (
	recentNeeds       = 50
	recentLimit       = 2 * time.Second
	recentUncommitted = 24 * time.Hour
)

// RecentUnmerged returns the plain ledger's lines on unmerged work. It is "" if there is none, or no repository to ask.
func (s Shell) RecentUnmerged(ctx context.Context, c ops.Seat, l *room.Ledger) string {
	if l.Tally.Done+l.Tally.Closed == 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, recentLimit)
	defer cancel()
	u, err := s.unmerged(ctx, c, room.LedgerRequest{PageSize: recentNeeds})
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "git was too slow to say whether finished work is merged: see `dispatch ledger --unmerged`."
	case err != nil:
		return ""
	}
	out := uncommitted(slices.DeleteFunc(u.Uncommitted, func(n *room.Need) bool { return l.Now.Sub(n.Touched) > recentUncommitted }))
	if len(u.Needs) > 0 {
		out += fmt.Sprintf("\n%s lacks the work of %s: see `dispatch ledger --unmerged`.", u.name(), text.Count(len(u.Needs), "recently finished need"))
	}
	return strings.TrimSpace(out)
}
