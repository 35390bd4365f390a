package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// screen is how many lines a report takes at most, so that it fits the smallest terminal above the next prompt.
const screen = 23

// A section is a heading, and as many of its lines as there is space for.
type section struct {
	heading string
	lines   []string
	all     int // how many there are, of which lines may have only the first
	shown   int
}

// Text renders the report on one screen of a width. With all, no list is cut.
func (r *Report) Text(width int, all bool) string {
	sections := slices.DeleteFunc([]*section{
		r.waiting(), r.landed(),
		list("Done, with nothing landed", r.Done, func(n Need) string { return n.Holder }),
		list("Sent back", r.SentBack, func(n SentBack) string { return causes(n.Causes) + ", now " + string(n.Stage) }),
		counted(list("In hand", r.InHand, func(n Need) string { return strings.TrimSpace(string(n.Stage) + " " + n.Holder) }), r.Tally.Live()-r.Tally.Open),
		counted(list("Next", r.Next, func(Need) string { return "" }), r.Tally.Ready),
	}, func(s *section) bool { return len(s.lines) == 0 })
	head := []string{r.headline(), "Now: " + text.Tally(r.Tally) + "."}
	head = append(head, r.Runs.Lines()...)

	left := screen - len(head) - 2*len(sections)
	for given := true; given; {
		given = false
		for _, s := range sections {
			if s.shown < len(s.lines) && (left > 0 || s.shown == 0 || all) {
				s.shown, left, given = s.shown+1, left-1, true
			}
		}
	}
	out := head
	for _, s := range sections {
		count := fmt.Sprint(s.all)
		if s.shown < s.all {
			count = fmt.Sprintf("%d of %d", s.shown, s.all)
		}
		out = append(out, "", s.heading+" ("+count+"):")
		for _, line := range s.lines[:s.shown] {
			out = append(out, "  "+text.Short(line, max(width, 40)-2))
		}
	}
	return strings.Join(out, "\n")
}

func (r *Report) headline() string {
	since := "In the last " + text.Span(r.Now.Sub(r.Since))
	if r.LastPost < r.Since {
		return fmt.Sprintf("%s: nothing. The last post was %s, so try --since.", since, text.Age(r.Now.Time(), r.LastPost.Time()))
	}
	parts := []string{fmt.Sprint(len(r.Landed), " landed")}
	for _, part := range []struct {
		n    int
		what string
	}{{len(r.Done), "done otherwise"}, {len(r.Closed), "closed"}, {len(r.SentBack), "sent back"}} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprint(part.n, " ", part.what))
		}
	}
	return since + ": " + strings.Join(parts, ", ") + "."
}

// Lines words the runs and what they cost. There are none without a run.
func (r Runs) Lines() []string {
	if r.Count == 0 {
		return nil
	}
	runs := fmt.Sprintf("Agents: %s, %d failed, %s in all", text.Count(r.Count, "run"), r.Failed, (time.Duration(r.Millis) * time.Millisecond).Round(time.Second))
	tokens := fmt.Sprintf("%s in, %s out", humanize.Comma(r.TokensIn), humanize.Comma(r.TokensOut))
	return []string{runs + ".", "Cost: " + r.known(text.Dollars(r.MicroUSD), r.WithoutCost) + ". Tokens: " + r.known(tokens, r.WithoutTokens) + "."}
}

func (r Runs) known(sum string, without int) string {
	switch without {
	case 0:
		return sum
	case r.Count:
		return "not reported"
	}
	return fmt.Sprintf("%s (%d unreported)", sum, without)
}

type listed interface{ brief() Need }

func (n Need) brief() Need { return n }

func list[T listed](heading string, items []T, facts func(T) string) *section {
	s := &section{heading: heading, all: len(items)}
	for _, item := range items {
		s.lines = append(s.lines, line(item.brief().N, facts(item), item.brief().Title))
	}
	return s
}

func counted(s *section, all int64) *section {
	s.all = int(all)
	return s
}

// line has the words of a seat last, so that they cannot pass for a fact.
func line(n int64, facts, words string) string {
	return strings.TrimSpace(rules.Number(n)+" "+facts) + ": " + cmp.Or(words, "[redacted]")
}

func causes(all []string) string {
	last := strings.ReplaceAll(all[len(all)-1], "-", " ")
	if len(all) == 1 {
		return last
	}
	return fmt.Sprintf("%d times, last %s", len(all), last)
}

func (r *Report) landed() *section {
	return list("Landed", r.Landed, func(l Landed) string {
		facts := fmt.Sprintf("%s@%.7s by %s", l.Branch, l.Merged, l.Holder)
		if !l.Checked {
			facts += ", unchecked"
		}
		return facts
	})
}

// waiting gives a line to each thing for which the ledger has the words and the command.
func (r *Report) waiting() *section {
	w, s := r.Waiting, &section{heading: "Waiting on you, in `dispatch ledger`"}
	add := func(line string) { s.lines = append(s.lines, line) }
	said := func(p *room.Post) string { return cmp.Or(p.Words.Text, p.Words.Doing, p.Words.Summary) }
	if w.RoomPause != nil {
		add("The room is paused: " + said(w.RoomPause))
	}
	for _, n := range w.Stalled {
		add(line(n.Need.N, "stalled after "+text.Count(n.Need.Attempts, "attempt"), n.Need.Title))
	}
	for _, p := range w.Questions {
		add(line(p.Seq, p.Seat+" asks", said(p)))
	}
	for _, b := range w.Blockers {
		add(line(b.Need.N, "is blocked", b.Need.Title))
	}
	for _, review := range w.Reviews {
		add(line(review.Need.N, "awaits review", review.Need.Title))
	}
	for _, p := range w.Pauses {
		add(p.Seat.Handle + " is paused: " + said(p.Post))
	}
	for _, n := range w.Stuck {
		add(line(n.N, "is stuck", n.Title))
	}
	if l := w.Landing; l != nil {
		for _, p := range l.Alerts {
			add(line(p.Seq, "landing", said(p)))
		}
		for _, wait := range l.Waits {
			add(text.LandingWait(wait))
		}
		if l.Idle {
			add("Work waits, and nothing is landing it.")
		}
	}
	for _, d := range w.Drafts {
		add(d.Entry.Seat + " has a draft for you to approve.")
	}
	for _, back := range w.Returns {
		add(back.Handle + " asks to return.")
	}
	for _, seat := range w.Closing {
		add("The seat " + seat.Handle + " ends soon.")
	}
	// The room lists only the first of each kind.
	unlisted := max(0, int(w.Asked)-len(w.Questions)-len(w.Blockers)) + int(w.Tally.InReview-w.Tally.Landing) - len(w.Reviews) + int(w.Tally.Stuck) - len(w.Stuck) - len(w.Stalled)
	s.all = len(s.lines) + unlisted
	return s
}
