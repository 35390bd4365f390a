package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dispatchroom/internal/importer/load"
	"dispatchroom/internal/importer/tracker"
	"dispatchroom/internal/text"
)

// A Report accounts for everything that an import read.
type Report struct {
	Format  tracker.Format `json:"format"`
	Path    string         `json:"path"`
	Room    string         `json:"room,omitzero"`
	DryRun  bool           `json:"dryRun"`
	Entries int64          `json:"entries"` // that were written, or would be

	Tasks        Count                 `json:"tasks"`
	Notes        Count                 `json:"notes"`        // comments
	Dependencies Count                 `json:"dependencies"` // that the source states, and that gate
	Implied      Count                 `json:"implied"`      // dependencies that follow from a wait for another task's children
	Parents      Count                 `json:"parents"`      // tasks that have one
	Links        Count                 `json:"links"`        // every other reference, kept as text
	Artifacts    Count                 `json:"artifacts"`
	Memories     Count                 `json:"memories"`
	States       map[tracker.State]int `json:"states"` // of the new tasks
	Ready        int                   `json:"ready"`  // likewise, going by the source alone
	Fields       map[string]int        `json:"fields"` // that have no place in a need, kept as text
	Findings     []tracker.Finding     `json:"findings"`
}

// A Count is how many the source has, and how many of those the room did not have yet.
type Count struct {
	Read int `json:"read"`
	New  int `json:"new"`
}

func (c *Count) add(n int, isNew bool) {
	if c.Read += n; isNew {
		c.New += n
	}
}

// A tally is what the report needs of one task.
type tally struct {
	state                                                   tracker.State
	ready                                                   bool
	notes, dependencies, implied, parents, links, artifacts int
}

func tallyOf(t *tracker.Task) tally {
	n := tally{state: t.State, ready: t.Ready, notes: len(t.Notes), artifacts: len(t.Artifacts)}
	for _, ref := range t.Refs {
		switch {
		case !ref.Gates:
			n.links++
		case ref.Kind == tracker.ChildOf:
			n.parents++
		case ref.Implied:
			n.implied++
		default:
			n.dependencies++
		}
	}
	return n
}

func newReport(source *tracker.Source, tallies []tally, done *load.Result, dryRun bool) *Report {
	r := &Report{
		Format: source.Format, Path: source.Path, Room: done.Room, DryRun: dryRun, Entries: done.Entries,
		Memories: Count{len(source.Memories), done.Memories}, States: map[tracker.State]int{}, Fields: source.Fields,
		Findings: append([]tracker.Finding{}, source.Findings...),
	}
	for i, t := range tallies {
		isNew := done.Needs[i].New
		r.Tasks.add(1, isNew)
		r.Notes.add(t.notes, isNew)
		r.Dependencies.add(t.dependencies, isNew)
		r.Implied.add(t.implied, isNew)
		r.Parents.add(t.parents, isNew)
		r.Links.add(t.links, isNew)
		r.Artifacts.add(t.artifacts, isNew)
		if isNew {
			r.States[t.state]++
		}
		if isNew && t.ready {
			r.Ready++
		}
	}
	for _, remark := range done.Remarks {
		r.Findings = append(r.Findings, tracker.Finding{Kind: remark.Kind, Item: remark.ID, Text: remark.Text})
	}
	return r
}

var names = map[tracker.Format]string{
	tracker.Board: "task board", tracker.Beads: "beads", tracker.Backlog: "Backlog.md", tracker.TaskMaster: "Task Master", tracker.GitHub: "GitHub",
}

// headings gives each kind of finding its place and title in the text.
var headings = [...][2]string{
	{tracker.LeftOut, "Not imported"},
	{load.Changed, "Changed in the source, and not updated here"},
	{tracker.Differs, "Ready on one side only"},
	{tracker.Cycle, "Cycles"},
	{tracker.Dangling, "References to nothing"},
	{tracker.NotGating, "Dependencies that do not gate"},
	{tracker.DuplicateID, "Ids that are in the source twice"},
	{load.SameID, "Ids that an earlier import used too"},
	{tracker.Guessed, "Values to check"},
	{load.OverLimit, "Past a limit"},
}

// shown is how many findings of a kind, and how many fields, the text lists.
const shown = 20

// String words the report for a person.
func (r *Report) String() string {
	var b strings.Builder
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(&b, format+"\n", args...) }
	from := fmt.Sprintf("%s (%s)", text.Line(r.Path), names[r.Format])
	switch tasks := text.Count(r.Tasks.New, "task"); {
	case r.DryRun:
		say("Would import %s from %s. Nothing was written.", tasks, from)
	case r.Entries == 0:
		say("Nothing new in %s.", from)
	default:
		say("Imported %s from %s into the room %s.", tasks, from, r.Room)
	}
	say("\n%-14s %7s %7s", "", "read", "new")
	for i, row := range []struct {
		name string
		Count
	}{{"tasks", r.Tasks}, {"comments", r.Notes}, {"dependencies", r.Dependencies}, {"from waits-for", r.Implied}, {"parents", r.Parents}, {"links", r.Links},
		{"artifacts", r.Artifacts}, {"memories", r.Memories}} {
		if i < 3 || row.Read > 0 {
			say("%-14s %7d %7d", row.name, row.Read, row.New)
		}
	}
	var states []string
	for _, state := range []tracker.State{tracker.Open, tracker.InProgress, tracker.Blocked, tracker.InReview, tracker.Parked, tracker.Done, tracker.Cancelled} {
		if n := r.States[state]; n > 0 {
			states = append(states, fmt.Sprint(n, " ", strings.ReplaceAll(string(state), "_", " ")))
		}
	}
	if len(states) > 0 {
		say("\nNew tasks: %s. Ready: %d.", strings.Join(states, ", "), r.Ready)
	}
	if len(r.Fields) > 0 {
		say("Fields kept as text: %s.", r.fieldList())
	}
	for _, heading := range headings {
		findings := slices.DeleteFunc(slices.Clone(r.Findings), func(f tracker.Finding) bool { return f.Kind != heading[0] })
		if len(findings) > 0 {
			say("\n%s (%d):", heading[1], len(findings))
		}
		for _, f := range findings[:min(len(findings), shown)] {
			say("  %s: %s", text.Short(f.Item, 100), text.Short(f.Text, 300))
		}
		if len(findings) > shown {
			say("  and %d more, which --json lists", len(findings)-shown)
		}
	}
	if held := r.States[tracker.InProgress] + r.States[tracker.Blocked]; held > 0 && !r.DryRun {
		say("\nNo seat can claim work that came in progress or blocked until you run\n`dispatch rule release N`, or `dispatch rule assign N --seat NAME`.")
	}
	if r.States[tracker.Parked] > 0 && !r.DryRun {
		say("\nParked work is deferred. `dispatch need --edit N --defer now` ends that.")
	}
	return b.String()
}

func (r *Report) fieldList() string {
	fields := slices.SortedFunc(maps.Keys(r.Fields), func(a, b string) int {
		return cmp.Or(cmp.Compare(r.Fields[b], r.Fields[a]), cmp.Compare(a, b))
	})
	var list []string
	for _, name := range fields[:min(len(fields), shown)] {
		list = append(list, fmt.Sprintf("%s (%d)", text.Short(name, 40), r.Fields[name]))
	}
	if len(fields) > shown {
		list = append(list, fmt.Sprintf("and %d more", len(fields)-shown))
	}
	return strings.Join(list, ", ")
}
