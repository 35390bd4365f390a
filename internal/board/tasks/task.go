package tasks

import (
	"bytes"
	"cmp"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/importer/load"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A Task is a need as the board API shows it.
type Task struct {
	N            int64       `json:"-"` // its need
	ID           string      `json:"id"`
	Title        string      `json:"title"`
	Description  string      `json:"description,omitzero"`
	Status       string      `json:"status"`
	Assignee     string      `json:"assignee,omitzero"`
	Tags         []string    `json:"tags"`
	Dependencies []string    `json:"dependencies"`
	CreatedBy    string      `json:"createdBy"`
	CreatedAt    record.Time `json:"createdAt"`
	UpdatedAt    record.Time `json:"updatedAt"`
	Notes        []Note      `json:"notes"`
	Artifacts    []Artifact  `json:"artifacts"`
	Score        int64       `json:"score"`
}

// A Note is something said on a need's thread.
type Note struct {
	ID        string      `json:"id"`
	Author    string      `json:"author"`
	Content   string      `json:"content"`
	Type      string      `json:"type"`
	CreatedAt record.Time `json:"createdAt"`
}

// An Artifact is a link to something that a task produced.
type Artifact struct {
	Type    string      `json:"type"`
	URL     string      `json:"url"`
	Label   string      `json:"label"`
	AddedAt record.Time `json:"addedAt,omitzero"`
	AddedBy string      `json:"addedBy,omitzero"`
}

// tasksOf returns needs as tasks.
func tasksOf(t *engine.Tx, needs []*rules.Need) []*Task {
	var numbers, sources []int64
	for _, n := range needs {
		sources = append(sources, n.Source.Text, n.Source.Detail, n.Source.Dependencies)
		if n.Last != n.N {
			numbers = append(numbers, n.N)
		}
	}
	words, all, byNeed := t.Words(sources...), make([]*Task, len(needs)), map[int64]*Task{}
	for i, n := range needs {
		all[i] = &Task{
			N: n.N, ID: taskID(n), Title: cmp.Or(n.Title, "[redacted]"), Description: load.Paragraphs(words[n.Source.Text].Text, words[n.Source.Detail].Detail),
			Status: statusOf(n.State), Assignee: n.Assigned(), Tags: n.Tags, Dependencies: dependencies(t, n, words[n.Source.Dependencies].Dependencies),
			CreatedBy: cmp.Or(n.By, n.Author), CreatedAt: n.Created, UpdatedAt: cmp.Or(n.Updated, n.Changed), Score: n.Score,
		}
		byNeed[n.N] = all[i]
	}
	for _, row := range t.Threads(numbers, record.Need, record.Edit, record.Claim, record.Bump) {
		// Most moves have no words, and another need may have been redirected to this one.
		if row.Words != nil && !saltOnly(row.Words) && (row.Verb != record.Close || row.Thread == row.Need) {
			byNeed[row.Need].add(t.Decode(row.Signed), row.Struck)
		}
	}
	return all
}

func saltOnly(words []byte) bool { return !bytes.Contains(words, []byte(",")) }

// add takes the note and the artifacts of one entry on the task's thread.
func (task *Task) add(e *record.Entry, struck bool) {
	if note, is := NoteOf(e); is && !struck {
		task.Notes = append(task.Notes, note)
	}
	by := e.Post.Args.By
	if e.Seat != rules.Board && e.Via != record.ViaImport {
		by = e.Seat
	}
	for _, a := range e.Words.Artifacts {
		task.Artifacts = append(task.Artifacts, Artifact{a.Type, a.URL, a.Label, cmp.Or(e.Post.Args.When, e.At), by})
	}
}

// NoteOf returns an entry as a note, and whether it is one: a board's note, or
// whatever a seat said on the thread in its own words, whispers aside.
func NoteOf(e *record.Entry) (Note, bool) {
	p, w := &e.Post, &e.Words
	note := Note{
		ID: cmp.Or(p.Args.Source, record.ULID(e.ID)), Author: cmp.Or(p.Args.By, e.Seat),
		Content: load.Paragraphs(w.Doing, load.Paragraphs(w.Text, w.Detail)), Type: cmp.Or(p.Args.Note, "update"), CreatedAt: cmp.Or(p.Args.When, e.At),
	}
	if w.Shipped != "" {
		note.Content = "Done: " + w.Shipped + " (" + w.Where + ")"
	}
	switch p.Verb {
	case record.Strike, record.Redact:
		return note, false
	case record.Pause, record.Rule, record.Close, record.Deny:
		note.Content = prefixed(e.Act()+": ", note.Content)
	}
	return note, note.Content != "" && p.Kind == record.Message && p.Args.Way != rules.WayBoard && e.Via != record.ViaHost && p.Re != ""
}

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

// dependencies returns them as they were given to the board. Where seats have since
// said what the need comes after, it is those needs, after any ids that name none.
func dependencies(t *engine.Tx, n *rules.Need, given []string) []string {
	if len(given) > 0 && n.Source.After <= n.Source.Dependencies {
		return given
	}
	ids := slices.DeleteFunc(slices.Clone(given), func(id string) bool {
		n, _ := named(t, id) // one that has become ambiguous stays as it was given
		return n != nil
	})
	for _, before := range t.Needs(n.After) {
		ids = append(ids, taskID(before))
	}
	return ids
}
