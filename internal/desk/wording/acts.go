// Package wording puts the room's acts and refusals into the desk's own words. The room
// words them for agents and terminals, with the names of fields, tools and commands.
package wording

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A rewrite replaces what a pattern matches.
type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

// rewrites takes patterns and their replacements in turn.
func rewrites(pairs ...string) (all []rewrite) {
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, rewrite{regexp.MustCompile(pair[0]), pair[1]})
	}
	return all
}

// first applies the first rewrite that matches.
func first(all []rewrite, s string) (string, bool) {
	for _, r := range all {
		if r.pattern.MatchString(s) {
			return r.pattern.ReplaceAllString(s, r.with), true
		}
	}
	return s, false
}

// Where the record's summary of an act does not read as a sentence after its author's name.
var acts = rewrites(
	`^done (#\d+)`, "finished $1",
	`^ruled approve on (#\d+)`, "approved $1",
	`^ruled reject on (#\d+)`, "sent $1 back",
	`^ruled assign on (#\d+) for `, "assigned $1 to ",
	`^ruled release on (#\d+)`, "released $1",
	`^ruled refer on (#\d+)`, "referred $1 elsewhere",
	`^ruled back_to_work for the room`, "lifted the room's pause",
	`^ruled stand_down for the room`, "stood every seat down",
	`^ruled redirect for the room`, "gave the room a new direction",
	`^ruled back_to_work(?: on #\d+)? for ([\w.-]+)`, "sent $1 back to work",
	`^ruled stand_down(?: on #\d+)? for ([\w.-]+)`, "stood $1 down",
	`^ruled redirect(?: on #\d+)? for ([\w.-]+), next`, "redirected $1 to",
	`^ruled redirect(?: on #\d+)? for `, "redirected ",
	`^extended ([\w.-]+) to (\d{4}-)`, "set the end of $1 to $2",
	`^(\d+) can no longer move$`, "found that $1 can no longer move",
	`^digest of (\d+) aging$`, "listed $1 as aging",
	`^moved (#\d+) to in_(review|progress)`, "moved $1 to in $2",
)

var notes = map[string]string{"status": "reported", "update": "reported", "finding": "noted a finding", "question": "asked", "blocker": "is blocked"}

// Act says what an entry did, without any of its words.
func Act(e *record.Entry) string {
	act := e.Act()
	if act == "paused "+e.Seat {
		return "paused"
	}
	if word, _, _ := strings.Cut(act, " "); e.Via != record.ViaHost && notes[word] != "" {
		return notes[word] + act[len(word):]
	}
	return Row(act)
}

// Row rewords a row of the status table, which starts with an act unless the seat chose its words.
func Row(doing string) string {
	doing, _ = first(acts, doing)
	return Times(doing)
}

// Gist is the one line of an entry's own words that stands for them.
func Gist(e *record.Entry) string {
	w := &e.Words
	if e.Post.Verb == record.Edit && w.Summary == "" {
		return record.Line(strings.Join(Fields(e), "; "), record.SummaryLength)
	}
	return record.Line(cmp.Or(w.Summary, w.Title, w.Doing, w.Shipped, w.Text, w.Detail), record.SummaryLength)
}

// Change tells of an entry in a line.
func Change(e *record.Entry) string {
	said := cmp.Or(e.Post.Args.By, e.Seat) + " " + cmp.Or(Act(e), "wrote")
	if gist := Gist(e); gist != "" {
		return said + ": " + gist
	}
	return said
}

// Fields lists what an entry gives a need: for an edit each field that it sets, and otherwise those that have a value.
func Fields(e *record.Entry) (all []string) {
	a, w, edit := &e.Post.Args, &e.Words, e.Post.Verb == record.Edit
	when := func(given bool, value string) string {
		if given {
			return value
		}
		return ""
	}
	priority := ""
	if a.Priority != nil {
		priority = fmt.Sprint("P", *a.Priority)
	}
	for _, f := range []struct{ name, label, value string }{
		{"title", "Title", when(edit, w.Title)}, {"text", "Description", when(edit && w.Text != "", "rewritten")},
		{"detail", "Specification", when(edit && w.Detail != "", "rewritten")},
		{"to", "Seat", when(edit, e.Post.To)}, {"for", "Role", when(edit, e.Post.For)}, {"priority", "Priority", priority},
		{"after", "After", rules.Numbers(a.After)}, {"parent", "Part of", when(a.Under != 0, rules.Number(a.Under))},
		{"tags", "Tags", strings.Join(w.Tags, ", ")}, {"files", "Files", strings.Join(a.Files, ", ")}, {"item", "Item", a.Item},
		{"review", "Review", when(a.Review, "asked for")}, {"epic", "Epic", when(a.Epic, "yes")}, {"defer", "Deferral", Times(a.Defer)},
	} {
		if f.value != "" || edit && slices.Contains(a.Set, f.name) {
			all = append(all, f.label+": "+cmp.Or(f.value, "none"))
		}
	}
	return all
}

// Date writes a moment as the desk's script finds it, to show it in the reader's zone.
func Date(t record.Time) string { return t.Time().Format("2 Jan 2006, 15:04 UTC") }

var stamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z`)

// Times replaces the record's times in the host's words by their [Date].
func Times(s string) string {
	if !strings.Contains(s, "Z") {
		return s
	}
	return stamp.ReplaceAllStringFunc(s, func(found string) string {
		var t record.Time
		if t.UnmarshalText([]byte(found)) != nil {
			return found
		}
		return Date(t)
	})
}
