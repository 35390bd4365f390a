// Package tracker reads the files of other trackers (the task board, beads, Backlog.md, Task Master and GitHub) into one
// model, in which a task also waits for what its ancestors wait for, and a parent for its children. It shapes the
// tasks so that the same ones are ready as in their tracker, and names those for which that cannot be done.
//
// A file is either refused whole, with its line and cause, or accounted for whole: what has no place in the
// model is kept as a Field or named in a Finding.
package tracker

import (
	"time"

	"dispatchroom/internal/importer/kept"
)

// Format names a tracker.
type Format string

// The formats that Read can tell apart.
const (
	Board      Format = "board"
	Beads      Format = "beads"
	Backlog    Format = "backlog"
	TaskMaster Format = "taskmaster"
	GitHub     Format = "github"
)

// State is where a task stands, whatever its tracker calls that.
type State string

// The states. Parked is work that its tracker does not offer: deferred, a draft, a gate.
const (
	Open       State = "open"
	InProgress State = "in_progress"
	Blocked    State = "blocked"
	InReview   State = "in_review"
	Parked     State = "parked"
	Done       State = "done"
	Cancelled  State = "cancelled"
)

// Finished reports whether no work is left on a task in this state.
func (s State) Finished() bool { return s == Done || s == Cancelled }

func (s State) inHand() bool { return s == InProgress || s == Blocked || s == InReview }

// Task is one task of any tracker.
type Task struct {
	ID          string
	Title       string
	Description string `json:",omitzero"`
	Sections    string `json:",omitzero"` // design, acceptance criteria and the like, as Markdown
	State       State
	Status      string     `json:",omitzero"` // the tracker's own word for the state
	Outcome     string     `json:",omitzero"` // why or how it was finished
	Priority    int        // 0 first, to 4
	Tags        []string   `json:",omitzero"`
	Author      string     `json:",omitzero"`
	Assignee    string     `json:",omitzero"`
	Created     time.Time  `json:",omitzero"`
	Updated     time.Time  `json:",omitzero"`
	Started     time.Time  `json:",omitzero"`
	Ended       time.Time  `json:",omitzero"`
	Notes       []Note     `json:",omitzero"`
	Artifacts   []Artifact `json:",omitzero"`
	Score       int        `json:",omitzero"`
	Fields      []Field    `json:",omitzero"`
	Files       []string   `json:",omitzero"`
	Epic        bool       `json:",omitzero"`
	Until       time.Time  `json:",omitzero"` // the end of its deferral, which may be past. A parked task without one waits for a person.
	Native      *Native    `json:",omitzero"`
	Kept        *kept.Form `json:",omitzero"` // of an issue of beads: its Sections, Fields and Refs, so that they can go back

	// Source.Task fills these, once every id is known.
	Refs     []Ref  `json:",omitzero"`
	Children []int  `json:",omitzero"` // their positions
	Because  string `json:",omitzero"` // why State is not what Status says
	Ready    bool   `json:",omitzero"`
}

// Native is what a room's export says of a need beyond the fields of beads. It stands in an issue's metadata, under "dispatch".
type Native struct {
	N      int64    `json:"n"`
	ID     string   `json:"id"`
	State  string   `json:"state,omitzero"`  // where the status says less
	Ruling string   `json:"ruling,omitzero"` // of a closed need
	Title  string   `json:"title,omitzero"`  // where beads cannot hold all of it
	Item   string   `json:"item,omitzero"`
	To     string   `json:"to,omitzero"`
	For    string   `json:"for,omitzero"`
	Files  []string `json:"files,omitempty"`
	Review bool     `json:"review,omitzero"`

	FromBeads bool `json:"from_beads,omitzero"` // its design is that of beads, and not the need's whole detail
}

// Refines reports whether it says more than which need the issue is.
func (n *Native) Refines() bool {
	return n.State+n.Title+n.Item+n.To+n.For != "" || len(n.Files) > 0 || n.Review
}

// Note is a comment on a task.
type Note struct {
	ID     string `json:",omitzero"` // for beads as JSON, since it may be a number
	Author string `json:",omitzero"`
	Type   string // update, finding, question or blocker
	Text   string
	At     time.Time `json:",omitzero"`
}

// Artifact is something that a board task points to.
type Artifact struct {
	Type, URL, Label string
	By               string    `json:",omitzero"`
	At               time.Time `json:",omitzero"`
}

// Field is a value that the model has no place for.
type Field struct{ Name, Value string }

// Ref is a reference from one task to another.
type Ref struct {
	Kind    string // DependsOn, ChildOf, or the tracker's word for a link, such as "related"
	ID      string // as the source spells it
	To      int    // the other task's position in the Source, or -1 if it is not there
	Gates   bool   `json:",omitzero"` // it is a prerequisite or the parent, and no mere link
	Implied bool   `json:",omitzero"` // follows from another reference, and is not written in the source
}

// The kinds of Ref that can gate.
const (
	DependsOn = "depends-on"
	ChildOf   = "parent-child"
)

// Memory is a standing remark that belongs to no task.
type Memory struct{ Key, Text string }

// Finding is something that could not be carried over as it stood.
type Finding struct {
	Kind string `json:"kind"`
	Item string `json:"item"` // a task's id or a file's name
	Text string `json:"text"`
}

// The kinds of Finding.
const (
	LeftOut     = "left_out"
	Dangling    = "dangling"
	Cycle       = "cycle"
	NotGating   = "not_gating"
	DuplicateID = "duplicate_id"
	Guessed     = "guessed"
	Differs     = "differs"
)
