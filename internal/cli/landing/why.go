package landing

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/git"
	"dispatchroom/internal/land"
	"dispatchroom/internal/land/queue"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// How many commits of a file or folder are looked at, and how many needs are shown for them.
const (
	maxChanges = 200
	maxReasons = 10
)

// WhyCommand returns `dispatch why`.
func (s Shell) WhyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "why PATH[:LINE]|COMMIT",
		Short: "Name the need behind a line, a file or a commit",
		Long: `Why follows git's history to the need whose landing brought a change, and says who
asked for it, who did it, who approved it and which check it passed. For a file
or folder it lists the last ten such needs. It exits 1 if there is none.

With --json it prints {"needs": [{"need", "title", "commit", "asked", "done",
"approved", "landed"}]}, of which the last four are posts.`,
		Example: "  dispatch why src/store.js:42\n  dispatch why HEAD~2",
		Args:    cmdline.Takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			repo, place, err := s.repo()
			if err != nil {
				return err
			}
			if place.Checkout() == place.Origin.Tree {
				repo = repo.At(place.Origin.Dir) // paths start where the command was typed
			}
			commits, err := commitsOf(cmd.Context(), repo, strings.TrimSpace(args[0]))
			if err != nil {
				return err
			}
			c, err := s.Connect(room.Owner)
			if err != nil {
				return err
			}
			defer closeClient(c)
			reasons, err := why(cmd.Context(), c, repo, commits)
			if err != nil {
				return err
			}
			if len(reasons) == 0 {
				return rules.Refuse(rules.NotFound, "No need that landed through this room brought that change, whose last commit is %.12s.", commits[0]).Then("`git show %.12s` says who made it.", commits[0])
			}
			shown := make([]string, len(reasons))
			for i, r := range reasons {
				shown[i] = s.View().Reason(r)
			}
			return s.Print(struct {
				Needs []text.Reason `json:"needs"`
			}{reasons}, strings.Join(shown, "\n\n"))
		},
	}
}

// A compiler's or an editor's column may follow the line, and a forge writes it as #L12.
var pathAndLine = regexp.MustCompile(`^(.+?)(?::|#L)(\d+)(?::\d+)?:?$`)

// commitsOf returns the commits that an argument means, the newest first. A path that exists goes before a revision.
func commitsOf(ctx context.Context, repo git.Repo, arg string) ([]string, error) {
	exists := func(path string) bool {
		if !filepath.IsAbs(path) {
			path = filepath.Join(repo.Dir, path)
		}
		_, err := os.Lstat(path)
		return err == nil
	}
	if m := pathAndLine.FindStringSubmatch(arg); m != nil && !exists(arg) && exists(m[1]) {
		line, err := strconv.Atoi(m[2])
		if err != nil {
			return nil, cmdline.Usagef("there is no line %s", m[2])
		}
		commit, err := land.Blame(ctx, repo, m[1], line)
		return []string{commit}, err
	}
	if !exists(arg) {
		if commit, err := repo.Resolve(ctx, arg); err == nil && commit != "" {
			return []string{commit}, nil
		}
	}
	commits, err := land.Changes(ctx, repo, arg, maxChanges)
	if err == nil && len(commits) == 0 {
		err = fmt.Errorf("%.200q is no commit, and no path that has been committed", arg)
	}
	return commits, err
}

func why(ctx context.Context, c ops.Seat, repo git.Repo, commits []string) (reasons []text.Reason, err error) {
	var landings []land.Landing
	entries := map[land.Landing]int64{}
	for after := int64(0); len(landings)%queue.HistoryPage == 0; {
		page, err := ops.Landings.On(ctx, c, after)
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			break
		}
		for _, l := range page {
			landings, entries[l.Landing], after = append(landings, l.Landing), l.Entry, l.Entry
		}
	}
	found, err := land.Why(ctx, repo, landings, commits...)
	if err != nil {
		return nil, err
	}
	for _, commit := range commits {
		for _, l := range found[commit] {
			if len(reasons) == maxReasons || slices.ContainsFunc(reasons, func(r text.Reason) bool { return r.Need == l.Need }) {
				continue
			}
			r, err := reason(ctx, c, l.Need, entries[l])
			if err != nil {
				return nil, err
			}
			r.Commit = commit
			reasons = append(reasons, r)
		}
	}
	return reasons, nil
}

// reason reads from a need's thread what led to one of its landings.
func reason(ctx context.Context, c ops.Seat, need, landing int64) (r text.Reason, err error) {
	thread, err := ops.Thread.On(ctx, c, room.ThreadRequest{Need: room.Ref(rules.Number(need)), Limit: -1})
	if err != nil {
		return r, err
	}
	r.Need, r.Title = need, thread.Work.Need.Title
	for _, p := range thread.Posts {
		switch {
		case p.Seq == need:
			r.Asked = p
		case p.Seq == landing:
			r.Landed = p
		case p.Seq > landing || p.About() != need:
		case p.Post.Verb == record.Done:
			r.Done, r.Approved = p, nil
		case p.Post.Verb == record.Rule && p.Post.Args.Ruling == rules.Approve:
			r.Approved = p
		}
	}
	return r, nil
}
