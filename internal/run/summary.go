package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/land"
	"dispatchroom/internal/run/roster"
	"dispatchroom/internal/text"
	"dispatchroom/room/rules"
)

// A Summary is how a run has ended.
type Summary struct {
	// Done counts the selected needs that were finished while it ran.
	Done   int64 `json:"done"`
	Millis int64 `json:"millis"`
	Spending
	// Left are the selected needs that are still live, those that wait only on others last.
	Left []Left `json:"left"`
}

// Left is a live need, with why it cannot move.
type Left struct {
	Need  int64  `json:"need"`
	Title string `json:"title"`
	Why   string `json:"why"`

	follows bool // it only waits on other needs
}

func (l *loop) summarize(ctx context.Context, interrupted bool) (Summary, error) {
	s := Summary{Millis: time.Since(l.began).Milliseconds(), Spending: l.purse.Spending, Left: []Left{}}
	look, err := l.roster.Look(ctx, roster.Question{Seats: l.handles()})
	if err != nil {
		return s, err
	}
	l.see(look)
	s.Done = max(0, look.Tally.Done+look.Tally.Closed-l.finishedThen)
	live, err := l.roster.Live(ctx, l.handles())
	idle := l.hold()
	if interrupted {
		idle = "the run was stopped"
	}
	for _, n := range live {
		follows := n.Stage() == rules.StageWaiting
		s.Left = append(s.Left, Left{n.N, shown(n.Title), shown(l.why(n, idle)), follows})
	}
	slices.SortStableFunc(s.Left, func(a, b Left) int { return cmp.Compare(rank(a), rank(b)) })
	return s, err
}

func rank(left Left) int {
	if left.follows {
		return 1
	}
	return 0
}

// why says what keeps a live need from moving, and what would move it. idle is why no agent can start, if that is so.
func (l *loop) why(n *rules.Need, idle string) string {
	switch {
	case n.Stalled != 0:
		return fmt.Sprintf("has used its attempts (#%d); say what to try with `dispatch post TEXT --re %d`", n.Stalled, n.N)
	case n.State == rules.Paused:
		return "is paused with " + n.Holder + ", and waits for a ruling"
	case n.Landing && (l.look.Paused || l.look.Seats[n.Holder].Paused):
		return "waits to land until a ruling ends the pause"
	case n.Landing:
		if i := slices.IndexFunc(l.landing.waits, func(w land.Wait) bool { return w.Need == n.N || w.Need == 0 }); i >= 0 {
			return "waits to land: " + l.landing.waits[i].Text
		}
		return "waits to land on " + n.Land
	case n.Asked != 0:
		return fmt.Sprintf("waits for an answer: `dispatch post TEXT --re %d`", n.Asked)
	case n.State == rules.InReview:
		return fmt.Sprintf("awaits review: `dispatch rule approve %d`, or run with --reviewers", n.N)
	case len(n.Dead) > 0:
		return "comes after " + rules.Numbers(n.Dead) + ", which was invalidated"
	case n.Stuck():
		return "is stuck, and waits for a chair"
	case n.Deferred():
		return "is deferred"
	case len(n.Waits) > 0:
		return "comes after " + rules.Numbers(n.Waits)
	case n.Children.Live > 0:
		return "waits for its children"
	case n.Stage() == rules.StageWaiting:
		return fmt.Sprintf("is part of #%d, which waits on other needs", n.Inherits.Waits)
	case n.Held() && !l.folder.hasSeat(n.Holder):
		return "is held by " + n.HolderName()
	case n.Held() && cmp.Or(n.Land, l.Land.Branch) != l.Land.Branch:
		return "was begun for the branch " + n.Land + "; run there to go on"
	case l.lacking[n.N].why+l.refused[n.N] != "":
		return cmp.Or(l.lacking[n.N].why, l.refused[n.N])
	case idle != "":
		return "is ready, but " + idle
	case len(l.idle(false)) == 0:
		return "is ready, but the run's seats are paused"
	case n.JustReleased(n.Prior.Seat, l.look.Now):
		return "has just been taken from " + n.Prior.Seat + ", which does not get it back at once"
	case len(n.Files) > 0 && !n.Held():
		return "waits for files that another need has"
	}
	return "is ready for the next run"
}

// mostLeft is how many needs a summary lists in words.
const mostLeft = 12

func (s Summary) String() string {
	head := fmt.Sprintf("%s done in %s, with %s", text.Count(int(s.Done), "need"), Clock(time.Duration(s.Millis)*time.Millisecond), text.Count(s.Runs, "run"))
	if s.Runs > 0 {
		head += "; " + s.Cost()
	}
	if len(s.Left) == 0 {
		return head + ". Nothing is left."
	}
	lines := []string{fmt.Sprintf("%s. %d left:", head, len(s.Left))}
	for _, left := range s.Left[:min(len(s.Left), mostLeft)] {
		lines = append(lines, fmt.Sprintf("  #%d %s %s", left.Need, text.Inline(text.Short(left.Title, 30)), left.Why))
	}
	if len(s.Left) > mostLeft {
		lines = append(lines, fmt.Sprintf("  and %d more, which `dispatch ledger` lists", len(s.Left)-mostLeft))
	}
	return strings.Join(lines, "\n")
}
