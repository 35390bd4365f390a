package tracker

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Source is a tracker's tasks, parents and prerequisites first and otherwise oldest first. A room's export keeps that
// room's order. Only ids and references are always in memory: past a budget, the tasks wait in a temporary file.
type Source struct {
	Format   Format
	Path     string // the file or folder that was read
	Memories []Memory
	Findings []Finding
	Fields   map[string]int // how often each unmapped field was kept
	Exported bool           // some of the tasks have a [Native]

	categories map[string]State  // of beads' custom statuses
	unreadable map[string]*Error // task files that were passed over, by the key in their name

	nodes  []node
	order  []int32 // indexes into nodes
	budget int     // bytes of tasks that may yet stay in memory
	spool  *os.File
	buffer *bufio.Writer
	size   int64
}

// node is what ordering needs to know of a task.
type node struct {
	id, key, alias   string
	state            State
	created, updated int64
	edges            []edge
	copies           []int32 // older records of the same task
	rank             int8
	position         int32 // in order, or -1
	number           int64 // in the room that exported it
	standing

	parent   int32 // index into nodes, or -1
	children []int32
	because  string
	epic     bool
	ready    bool

	task           *Task // nil if it is in the spool
	offset, length int64
}

// standing is how a task's own tracker sees it.
type standing struct {
	offered  bool // it is ready unless it waits for something
	meets    bool // those that depend on it may start
	defers   bool // its children are not offered
	underWay bool
	noWork   bool // it is never offered, which does not hold its children back
}

type edge struct {
	kind, id string
	keys     [2]string // the second is our guess, where the tracker would find nothing
	to       int32     // index into nodes, or -1
	gates    bool
	implied  bool
	unmet    bool // in its tracker, the task waits for it
	anyChild bool // a waits-for that one finished child satisfies
}

// spoolError is a failure of ours, and so has no line in the file.
type spoolError struct{ error }

func newSource() *Source {
	return &Source{Fields: map[string]int{}, budget: 128 << 20}
}

func (s *Source) finding(kind, item, format string, args ...any) {
	s.Findings = append(s.Findings, Finding{kind, item, fmt.Sprintf(format, args...)})
}

func (s *Source) add(d *draft) error {
	slices.SortStableFunc(d.Fields, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	n := node{id: d.ID, key: d.key, alias: d.alias, state: d.State, edges: d.edges, rank: int8(d.rank),
		created: d.Created.UnixMilli(), updated: d.Updated.UnixMilli(),
		standing: d.standing, parent: -1, epic: d.Epic}
	if d.Native != nil {
		if s.Exported = true; !d.Native.FromBeads { // which keeps its place among the other issues of beads
			n.number = d.Native.N
		}
	}
	if s.budget -= d.weight(); s.budget >= 0 {
		n.task, d.rec = &d.Task, nil
	} else if err := s.spill(&n, &d.Task); err != nil {
		return spoolError{fmt.Errorf("cannot hold the tasks in a temporary file (set TMPDIR to a disk with room): %w", err)}
	}
	s.nodes = append(s.nodes, n)
	return nil
}

// weight is roughly the memory that a task takes.
func (t *Task) weight() int {
	n := 512 + len(t.Title) + len(t.Description) + len(t.Sections) + len(t.Outcome) + 32*len(t.Tags) + 64*len(t.Files) + 256*len(t.Artifacts)
	for _, note := range t.Notes {
		n += 128 + len(note.Text)
	}
	for _, f := range t.Fields {
		n += 32 + len(f.Value)
	}
	if k := t.Kept; k != nil {
		n += len(t.Sections) + 192*len(k.Dependencies)
		for _, f := range k.Fields {
			n += 32 + len(f.JSON)
		}
	}
	return n
}

func (s *Source) spill(n *node, t *Task) error {
	if s.spool == nil {
		file, err := tempFile()
		if err != nil {
			return err
		}
		s.spool, s.buffer = file, bufio.NewWriterSize(file, 1<<20)
	}
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	n.offset, n.length = s.size, int64(len(data))
	s.size += n.length
	_, err = s.buffer.Write(data)
	return err
}

func (s *Source) load(n *node) (t Task, err error) {
	if n.task != nil {
		return *n.task, nil
	}
	data := make([]byte, n.length)
	if _, err := s.spool.ReadAt(data, n.offset); err != nil {
		return t, err
	}
	err = json.Unmarshal(data, &t)
	return t, err
}

// Len returns the number of tasks.
func (s *Source) Len() int { return len(s.order) }

// Task returns the task at a position, from 0.
func (s *Source) Task(position int) (Task, error) {
	n := &s.nodes[s.order[position]]
	t, err := s.load(n)
	if err != nil {
		return t, err
	}
	if len(n.copies) > 0 {
		if t.Notes, err = s.allNotes(t.Notes, n.copies); err != nil {
			return t, err
		}
	}
	if t.State.inHand() && !n.state.inHand() {
		t.Fields = append(slices.Clip(t.Fields), Field{"status", t.Status})
	}
	t.State, t.Epic, t.Because, t.Ready = n.state, n.epic, n.because, n.ready
	if t.Kept != nil {
		t.trimForm()
	}
	for _, child := range n.children {
		t.Children = append(t.Children, int(s.nodes[child].position))
	}
	for _, e := range n.edges {
		ref := Ref{Kind: e.kind, ID: e.id, To: -1, Gates: e.gates, Implied: e.implied}
		if e.to >= 0 {
			ref.To = int(s.nodes[e.to].position)
		}
		t.Refs = append(t.Refs, ref)
	}
	return t, nil
}

// allNotes adds to a task's notes those that only its older copies have.
func (s *Source) allNotes(notes []Note, copies []int32) ([]Note, error) {
	notes = notes[:len(notes):len(notes)]
	seen := map[[2]string]bool{}
	for _, note := range notes {
		seen[[2]string{note.Author, note.Text}] = true
	}
	for _, i := range copies {
		older, err := s.load(&s.nodes[i])
		if err != nil {
			return nil, err
		}
		for _, note := range older.Notes {
			if key := [2]string{note.Author, note.Text}; !seen[key] {
				notes, seen[key] = append(notes, note), true
			}
		}
	}
	return notes, nil
}

// Close removes the temporary file, if there is one.
func (s *Source) Close() error {
	if s.spool == nil {
		return nil
	}
	return closeTemp(s.spool)
}

func tempFile() (*os.File, error) {
	file, err := os.CreateTemp("", "dispatch-import-")
	if err == nil {
		_ = os.Remove(file.Name()) // where an open file can be unlinked, not even a kill leaves it behind
	}
	return file, err
}

func closeTemp(file *os.File) error {
	err := file.Close()
	if gone := os.Remove(file.Name()); !errors.Is(gone, os.ErrNotExist) {
		err = errors.Join(err, gone)
	}
	return err
}
