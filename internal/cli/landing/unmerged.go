package landing

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	finished = slices.DeleteFunc(finished, func(n *room.Need) bool { return n.Commit == "" || !n.Satisfies() })
	if len(finished) == 0 {
		return &Unmerged{Branch: branch}, nil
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
	return lacking(ctx, repo, tip, finished)
}

func lacking(ctx context.Context, repo git.Repo, tip git.Tip, needs []*room.Need) (*Unmerged, error) {
	var commits []string
	for _, n := range needs {
		commits = append(commits, n.Commit, n.Landed.Merged)
	}
	answers, err := repo.Has(ctx, tip.Commit, commits...)
	u := &Unmerged{Branch: tip.Branch}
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
	return u, err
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
	return out
}

func (u *Unmerged) name() string {
	if u.Branch == "" {
		return "the main branch"
	}
	return text.Line(u.Branch)
}

// The plain ledger looks at so many of the last finished needs, for so long.
const (
	recentNeeds = 50
	recentLimit = 2 * time.Second
)

// RecentUnmerged returns the plain ledger's line on unmerged work. It is "" if there is none, or no repository to ask.
func (s Shell) RecentUnmerged(ctx context.Context, c ops.Seat, tally room.Tally) string {
	if tally.Done+tally.Closed == 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, recentLimit)
	defer cancel()
	u, err := s.unmerged(ctx, c, room.LedgerRequest{PageSize: recentNeeds})
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "git was too slow to say whether finished work is merged: see `dispatch ledger --unmerged`."
	case err != nil || len(u.Needs) == 0:
		return ""
	}
	return fmt.Sprintf("%s lacks the work of %s: see `dispatch ledger --unmerged`.", u.name(), text.Count(len(u.Needs), "recently finished need"))
}
