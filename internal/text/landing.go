package text

import (
	"fmt"
	"strings"
	"time"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// uncommitted counts the paths that a done or a release left so.
func uncommitted(n int) string { return when(n > 0, Count(n, "path")+" uncommitted") }

// landingFacts are what a need's line says of its way onto a branch.
func landingFacts(n *room.Need) string {
	var landed string
	switch {
	case n.Landed.Way == rules.WayNothing && n.State == rules.Done:
		landed = "nothing to land"
	case n.Landed.Entry != 0:
		landed = "landed as " + stamp(n.Land, n.Landed.Merged)
	case n.Stalled != 0 && n.Live():
		landed = Count(n.Attempts, "attempt") + " used"
	case n.SentBack > 0 && n.Held():
		landed = "sent back " + times(n.SentBack)
	}
	return join(", ", when(finished(n), uncommitted(n.Uncommitted)), landed)
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprint(n, " times")
}

// leftBehind tells whoever posted a done or a release what its commit does not have.
func (v View) leftBehind(r *room.Receipt) string {
	if len(r.Uncommitted) == 0 {
		return ""
	}
	n := len(r.Uncommitted)
	if r.Post != nil {
		n = r.Post.Post.Args.Uncommitted
	}
	paths := clip(tokens(r.Uncommitted), 400) + when(n > len(r.Uncommitted), " and more")
	return "WARNING: " + uncommitted(n) + ", so no commit has that work: " + paths + "." + v.say(" Commit what belongs to it, and tell your human.", "")
}

// awaiting says what stands between a done and the end of its need, or "" if nothing does and that needs no word.
func awaiting(r *room.Receipt) string {
	switch n := r.Need; {
	case n == nil:
	case n.Landing:
		return "It awaits landing on " + Line(n.Land) + "."
	case n.State == rules.InReview:
		return "It is in review" + label(", and then lands on ", Line(n.Land)) + "."
	case r.Post.Post.Args.Way == rules.WayNothing:
		return "It has no commits, so nothing lands."
	}
	return ""
}

// remedy says how a HEAD best gets work that it lacks.
func remedy(b room.Before) string {
	if b.Merge != "" {
		return "Merge " + Line(b.Merge) + ", which has it,"
	}
	return "Merge it"
}

// checked says how a check ended.
func checked(c *record.Check) string {
	if c == nil {
		return ""
	}
	took := (time.Duration(c.Millis) * time.Millisecond).Round(100 * time.Millisecond).String()
	switch {
	case c.TimedOut:
		return "check ran out of time after " + took
	case c.Passed():
		return "check passed in " + took + when(c.Flaky, " at its second try")
	}
	return fmt.Sprintf("check exited with %d after %s", c.Exit, took)
}

// landingMarks are the facts of a post about git, a check or a run.
func landingMarks(a *record.Args) string {
	var merged, ran string
	if l := a.Landing; l != nil && a.Way != rules.WayNothing {
		merged = "merged in " + stamp("", l.Merged) + label(", pushed to ", Line(l.Pushed))
	}
	if a.Run != nil {
		ran = Usage(a.Run)
	}
	return join(", ", uncommitted(a.Uncommitted), merged, checked(a.Check), ran)
}

// Usage gives a run's host and time, and the tokens and cost that the host reported.
func Usage(r *record.Run) string {
	all := []string{Line(r.Host), Span(time.Duration(r.Millis) * time.Millisecond)}
	if r.TokensIn != nil && r.TokensOut != nil {
		all = append(all, fmt.Sprintf("%d tokens in and %d out", *r.TokensIn, *r.TokensOut))
	}
	if r.MicroUSD != nil {
		all = append(all, Dollars(*r.MicroUSD))
	}
	return join(", ", all...)
}

// Dollars writes millionths of a dollar to the cent, and a small sum so that it does not read as nothing.
func Dollars(micro int64) string {
	if micro > 0 && micro < 10_000 {
		return fmt.Sprintf("$%.4f", float64(max(micro, 100))/1e6)
	}
	return fmt.Sprintf("$%.2f", float64(micro)/1e6)
}

// outputShown is how much of the end of a failed check's output goes with its post.
var outputShown = Budget{Bytes: 1200, Lines: 25}

// outputEnd quotes the end of the output of the check that sent a need back.
func outputEnd(p *room.Post) string {
	if p.Post.Verb != record.SendBack {
		return ""
	}
	all := strings.Split(strings.TrimSpace(Clean(p.Words.Detail)), "\n")
	first, left := len(all), outputShown
	for first > 0 && left.Take(clip(all[first-1], 300)) {
		first--
		all[first] = clip(all[first], 300)
	}
	return Quote(strings.Join(all[first:], "\n"))
}

// sentBack returns the step that a send-back asks of its reader.
func (v View) sentBack(p *room.Post) string {
	if p.State != rules.Claimed {
		return ""
	}
	return "It is back with its holder, to mend and commit on its branch, and to finish again with " +
		v.say(fmt.Sprintf("done(need=%d).", p.About()), fmt.Sprintf("`dispatch done --need %d`.", p.About()))
}

// LandingWait says why a need, or the whole queue, has not landed.
func LandingWait(w room.LandingWait) string {
	return when(w.Need != 0, num(w.Need)+" waits: ") + Line(w.Text)
}

// landingIdle says that work waits and nothing is landing it, or "".
func landingIdle(l *room.Landing) string {
	if l == nil || !l.Idle {
		return ""
	}
	needs := make([]int64, len(l.Needs))
	for i, n := range l.Needs {
		needs[i] = n.N
	}
	return "Nothing is landing the work that waits for " + Line(l.Needs[0].Land) + ": " + rules.Numbers(needs) + when(len(needs) == room.MaxWaiting, " and any after them")
}

// A Reason is how one need's work came onto a branch. A post that the room cannot show is nil.
type Reason struct {
	Need     int64      `json:"need"`
	Title    string     `json:"title"`
	Commit   string     `json:"commit"` // the one that was asked about
	Asked    *room.Post `json:"asked"`
	Done     *room.Post `json:"done"`
	Approved *room.Post `json:"approved"`
	Landed   *room.Post `json:"landed"`
}

// Reason renders one for a person.
func (v View) Reason(r Reason) string {
	out := []string{fmt.Sprintf("%.7s is work of #%d: %s", r.Commit, r.Need, Line(r.Title))}
	row := func(name string, p *room.Post, what func() string) {
		if p != nil {
			out = append(out, fmt.Sprintf("  %-9s %s  %s", name, p.At.Time().Local().Format("2006-01-02 15:04"), what()))
		}
	}
	row("Asked", r.Asked, func() string { return "by " + author(&r.Asked.Entry) })
	row("Done", r.Done, func() string { return "by " + author(&r.Done.Entry) + label(": ", Short(r.Done.Words.Shipped, 200)) })
	row("Approved", r.Approved, func() string { return "by " + author(&r.Approved.Entry) })
	row("Landed", r.Landed, func() string {
		a := &r.Landed.Post.Args
		return "on " + stamp(a.Land, a.Landing.Merged) + when(a.Way == rules.WayFound, ", merged by someone else") + when(a.Check == nil, ", without a check") +
			label(", ", checked(a.Check)) + label(": ", Short(r.Landed.Words.Command, 200))
	})
	return lines(append(out, fmt.Sprintf("  `dispatch receipt %d` proves it.", r.Need))...)
}

// landingRule tells an agent that joins what done means, where the room has a landing branch.
func landingRule(branch string) string {
	return when(branch != "", "Done means on "+Line(branch)+": commit on your own branch and call done. The room then merges and tests it, "+
		"and sends it back only if that fails. Nobody merges into "+Line(branch)+" by hand, or needs a task for that.")
}
