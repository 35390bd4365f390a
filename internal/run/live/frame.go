package live

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"dispatchroom/internal/run"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room/rules"
)

// The size of a terminal that does not tell its own.
const usualColumns, usualRows = 80, 24

func columns(out io.Writer) int { return cmp.Or(terminal.Width(out), usualColumns) }

// wrap breaks an event between words, and sets its further lines in under its first.
func wrap(e run.Event, width int) string {
	clock := e.At.Format(time.TimeOnly) + " "
	lines := ansi.Wrap(e.Text, max(width-len(clock)-1, 20), "")
	return faint(clock) + strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", len(clock)))
}

func faint(s string) string { return ansi.Style{}.Faint().Styled(s) }

// Frame draws a status. No line fills the terminal's width, and all of them leave room for some events.
func Frame(s run.Status, now time.Time, width, height int) string {
	const otherRows = 10
	width, height = cmp.Or(width, usualColumns)-1, cmp.Or(height, usualRows)
	lines := slices.Concat([]string{"", progress(s, now, width)}, seats(s.Seats, now, width, max(height-otherRows, 2)), []string{queue(s), spending(s.Spending)})
	if waiting := forYou(s); waiting != "" {
		lines = append(lines, "For you   "+waiting)
	}
	if s.Hold != "" {
		lines = append(lines, "Holding   "+s.Hold)
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width, "…")
	}
	return strings.Join(lines, "\n")
}

func progress(s run.Status, now time.Time, width int) string {
	total := s.Done + s.Tally.Live()
	words := fmt.Sprintf("  %d of %d done on %s, in %s", s.Done, total, text.Short(s.Branch, 20), clock(now.Sub(s.Began)))
	cells := int64(min(max(width-40, 10), 32))
	full := int(cells * s.Done / max(total, 1))
	return strings.Repeat("━", full) + faint(strings.Repeat("─", int(cells)-full)) + words
}

// clock counts whole seconds, so that nothing on the screen flickers.
func clock(d time.Duration) string {
	if d < time.Second {
		return "0s"
	}
	return run.Clock(d)
}

// seats gives each seat a row. Where they are too many, the busy ones come first.
func seats(all []run.SeatStatus, now time.Time, width, most int) (rows []string) {
	var more int
	if len(all) > most {
		all = slices.Clone(all)
		slices.SortStableFunc(all, func(a, b run.SeatStatus) int { return cmp.Compare(min(b.Need, 1), min(a.Need, 1)) })
		all, more = all[:most-1], len(all)-most+1
	}
	handles := len("Spending ")
	for _, seat := range all {
		handles = max(handles, len(seat.Handle))
	}
	for _, seat := range all {
		if seat.Need == 0 {
			rows = append(rows, faint(fmt.Sprintf("%-*s %s", handles, seat.Handle, seat.State)))
			continue
		}
		head := fmt.Sprintf("%-*s %-9s %6s  #%d ", handles, seat.Handle, seat.State, clock(now.Sub(seat.Since)), seat.Need)
		if seat.Doing != "" {
			seat.Title = ansi.Truncate(seat.Title, (width-len(head))/2, "…") + faint(": "+seat.Doing)
		}
		rows = append(rows, head+seat.Title)
	}
	if more > 0 {
		rows = append(rows, faint(fmt.Sprintf("and %d more seats", more)))
	}
	return rows
}

// A count is one part of a list, which leaves it out if it is zero.
type count struct {
	n    int64
	name string
}

func list(counts ...count) string {
	var parts []string
	for _, c := range counts {
		if c.n > 0 {
			parts = append(parts, fmt.Sprint(c.n, " ", c.name))
		}
	}
	return strings.Join(parts, ", ")
}

func forYou(s run.Status) string {
	return list(count{s.Asked, "to answer"}, count{s.Tally.Stuck, "stuck"}, count{s.Tally.Paused, "paused"})
}

func queue(s run.Status) string {
	t := s.Tally
	line := "Queue     " + cmp.Or(list(count{t.Ready, "ready"}, count{t.At(rules.StageWaiting), "waiting"}, count{t.Deferred, "deferred"},
		count{t.InReview - t.Landing, "in review"}, count{t.Landing, "landing"}), "empty")
	if s.Checking {
		line += "; checking " + cmp.Or(rules.Numbers(s.Checked), text.Line(s.Branch)+" alone")
	}
	return line
}

func spending(s run.Spending) string {
	line := fmt.Sprintf("Spending  %d of %d runs", s.Runs, s.MaxRuns)
	if s.Priced+s.Unpriced > 0 || s.Budget > 0 {
		line += ", " + s.Cost()
	}
	if s.TokensIn+s.TokensOut > 0 {
		line += ", " + tokens(s.TokensIn) + " tokens in, " + tokens(s.TokensOut) + " out"
	}
	return line
}

func tokens(count int64) string {
	switch {
	case count < 10_000:
		return fmt.Sprint(count)
	case count < 1_000_000:
		return fmt.Sprint(count/1000, "k")
	}
	return fmt.Sprintf("%.1fM", float64(count)/1e6)
}
