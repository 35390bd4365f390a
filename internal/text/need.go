package text

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// titleBytes is how much of a title heads a need. A longer one is repeated whole among its words.
const titleBytes = 240

// The sizes of the pieces of a need's words. The first shares its page with the
// need's facts, and holds any text of the greatest length in ordinary lines.
var (
	firstWords = Budget{Bytes: 4400, Lines: 140}
	laterWords = bodyLimit.Less(Budget{Bytes: 400, Lines: 3})
)

func title(n *room.Need) string { return cmp.Or(Line(n.Title), "[redacted]") }

// needLine is a need in one line. The title comes last, so that it cannot pass for a fact.
func (v View) needLine(now room.Time, n *room.Need, aging room.Span) string {
	// The holder did not do the pausing, the blocking or the reviewing.
	link := " by "
	switch n.State {
	case rules.Paused, rules.Blocked:
		link = " with "
	case rules.InReview:
		link = " from "
	}
	return num(n.N) + " " + join(", ", state(n)+label(link, Line(n.HolderName())), facts(now, n, aging)) + ": " + title(n)
}

// state is a need's state, with an open one told apart if it is stuck, ready, deferred or an epic.
func state(n *room.Need) string {
	switch {
	case n.State == rules.Closed:
		return "closed as " + n.Ruling
	case n.Landing:
		return string(rules.StageLanding)
	case n.Stuck():
		return "stuck"
	case n.Ready():
		return "ready"
	case n.Deferred():
		return "deferred"
	case n.Epic && n.State == rules.Open:
		return "epic"
	}
	return string(n.State)
}

// facts are what a reader should know of a need beside its state and holder.
func facts(now room.Time, n *room.Need, aging room.Span) string {
	f := []string{when(n.Epic && state(n) != "epic", "epic"), progress(n), label("reviewer ", n.Reviewer)}
	if n.Held() {
		f = append(f, "held "+Span(now.Sub(n.Since)))
	}
	if n.Live() && n.Priority != rules.DefaultPriority {
		f = append(f, "p"+strconv.Itoa(n.Priority))
	}
	if n.State == rules.Open {
		f = append(f, label("to ", n.To)+when(n.Orphaned, " (ended)"), label("for ", n.For),
			label("waits on ", rules.Numbers(n.Waits)), label("waits with ", num(n.Inherits.Waits)),
			label("invalidated ", rules.Numbers(n.Dead)), deferral(n))
	}
	if finished(n) {
		f = append(f, label("on ", stamp(n.Branch, n.Commit)))
	}
	f = append(f, landingFacts(n))
	if aging > 0 && n.Aging(now, aging) {
		f = append(f, "untouched "+Span(now.Sub(n.Touched)))
	}
	return join(", ", append(f, label("under ", num(n.Parent)), label("next ", num(n.Next)), label("question ", num(n.Asked)), item(n.Item))...)
}

// progress says how many of a need's children are done, of those that count. One that was invalidated does not.
func progress(n *room.Need) string {
	c := n.Children
	return when(c.Live+c.Done > 0, fmt.Sprintf("%d of %d done", c.Done, c.Live+c.Done))
}

// deferral says until when a need is put off, or with which ancestor.
func deferral(n *room.Need) string {
	if n.Defer == 0 {
		return label("with ", num(n.Inherits.Deferral))
	}
	return "until " + until(n.Defer)
}

// until writes the end of a deferral as defer reads it, in the reader's zone.
func until(d rules.Deferral) string {
	if d == rules.Someday {
		return d.String()
	}
	return strings.TrimSuffix(record.Time(d).Time().Local().Format("2006-01-02 15:04"), " 00:00")
}

// itemRef writes an item so that it names its need, which a bare number would not.
func itemRef(id string) string {
	_, uuid, isPost := record.ParseRef(id)
	return when(isPost && uuid == "", "item:") + token(id, 80)
}

// item is itemRef with the word before it that says what it is.
func item(id string) string {
	ref := itemRef(id)
	if strings.HasPrefix(ref, "item:") {
		return ref
	}
	return label("item ", ref)
}

// parentLine names the need that one is part of.
func parentLine(w *room.Work) string {
	if w.Parent == nil {
		return ""
	}
	return "Part of " + num(w.Parent.Need.N) + ": " + Short(title(w.Parent.Need), 60)
}

// finished reports whether the need's work is there to be reviewed or merged.
func finished(n *room.Need) bool { return n.State == rules.Done || n.State == rules.InReview }

// spec is all of a need's own words, as one text to page through.
func spec(w *room.Work) string {
	n := w.Need
	return lines(when(len(title(n)) > titleBytes, "Title: "+title(n)), Quote(w.Text),
		label("Files: ", tokens(n.Paths())), label("Tags: ", tokens(n.Tags)), label("Detail:\n", Quote(w.Detail)))
}

// prerequisites lists where each need that came first was done, those that the
// caller's HEAD lacks before the others.
func prerequisites(w *room.Work) []string {
	var lacking, others []string
	for _, b := range w.After {
		n := b.Need
		at, left := stamp(n.Branch, n.Commit), label(" with ", uncommitted(n.Uncommitted))
		if b.Lacking {
			lacking = append(lacking, fmt.Sprintf("WARNING: your HEAD lacks #%d, done on %s%s. %s before you build on it.", n.N, at, left, remedy(b)))
		} else {
			others = append(others, fmt.Sprintf("After #%d, %s%s: %s", n.N, state(n), label(" on ", at)+left, Short(title(n), 60)))
		}
	}
	return slices.Concat(lacking, others)
}

// unmerged lists the finished work on the need's files that the caller's HEAD lacks.
func unmerged(w *room.Work) (all []string) {
	for _, b := range w.Nearby {
		if b.Lacking {
			all = append(all, fmt.Sprintf("#%d also touched %s, and your HEAD lacks it (%s). %s first, or expect a conflict.",
				b.Need.N, token(b.Path, 80), stamp(b.Need.Branch, b.Need.Commit), remedy(b)))
		}
	}
	return all
}

// handover says who held the need before, and where its work is.
func handover(n *room.Need) string {
	if n.Prior.Seat == "" {
		return ""
	}
	return "Handover from " + Line(n.Prior.Seat) + label(", who left it on ", stamp(n.Prior.Branch, n.Prior.Commit)) + label(", with ", uncommitted(n.Prior.Uncommitted)) + "."
}
