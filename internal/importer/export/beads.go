// Package export writes a room's needs as the issues of beads, one JSON object a line.
package export

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/importer/load"
	"dispatchroom/internal/importer/tracker"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

type issue struct {
	ID           string       `json:"id"`
	Title        string       `json:"title"`
	Description  string       `json:"description,omitzero"`
	Design       string       `json:"design,omitzero"`
	Status       string       `json:"status"`
	Priority     int          `json:"priority"`
	Type         string       `json:"issue_type"`
	Assignee     string       `json:"assignee,omitzero"`
	CreatedAt    record.Time  `json:"created_at"`
	CreatedBy    string       `json:"created_by"`
	UpdatedAt    record.Time  `json:"updated_at"`
	StartedAt    record.Time  `json:"started_at,omitzero"`
	ClosedAt     record.Time  `json:"closed_at,omitzero"`
	CloseReason  string       `json:"close_reason,omitzero"`
	DeferUntil   record.Time  `json:"defer_until,omitzero"`
	ExternalRef  string       `json:"external_ref,omitzero"`
	Labels       []string     `json:"labels,omitempty"`
	Dependencies []dependency `json:"dependencies,omitempty"`
	Comments     []comment    `json:"comments,omitempty"`
	Metadata     struct {
		Dispatch tracker.Native `json:"dispatch"`
	} `json:"metadata"`
}

type dependency struct {
	Issue     string      `json:"issue_id"`
	On        string      `json:"depends_on_id"`
	Type      string      `json:"type"`
	CreatedAt record.Time `json:"created_at"`
}

type comment struct {
	Issue     string      `json:"issue_id"`
	Author    string      `json:"author"`
	Text      string      `json:"text"`
	CreatedAt record.Time `json:"created_at"`
	Type      string      `json:"type"` // which beads passes over
}

// The limits of beads, in bytes.
const (
	maxTitle = 500
	maxName  = 255 // of a label, a person and a reference
)

// batch is how many needs' words and threads are read at a time.
const batch = 256

// Beads writes all needs of one state of the room, in order, and returns how many there are.
func Beads(ctx context.Context, r *room.Room, w io.Writer, progress func(done, total int64)) (written int64, err error) {
	out := bufio.NewWriterSize(w, 64<<10)
	enc := jsontext.NewEncoder(out)
	var failed error
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		numbers := t.Picks(store.Filter{}, rules.Stages)
		slices.Sort(numbers)
		needs := t.Needs(numbers)
		x := exporting{t: t, ids: idsOf(r.Name(), needs), items: map[string]bool{}}
		for some := range slices.Chunk(needs, batch) {
			issues := x.issues(some)
			if err := cmp.Or(t.Err(), ctx.Err()); err != nil {
				return err
			}
			for _, is := range issues {
				if failed = json.MarshalEncode(enc, is); failed != nil {
					return nil // it is no fault of the room's
				}
			}
			if written += int64(len(some)); progress != nil {
				progress(written, int64(len(needs)))
			}
		}
		return t.Err()
	})
	return written, cmp.Or(err, failed, out.Flush())
}

var (
	beadsID   = regexp.MustCompile(`^[A-Za-z][\w-]*-[\w.]+$`)
	firstWord = regexp.MustCompile(`[a-z][a-z0-9]*`)
)

// idsOf gives a need that came from beads its id again, and any other the start of the room's name and its number.
func idsOf(roomName string, needs []*rules.Need) map[int64]string {
	ids, taken := make(map[int64]string, len(needs)), map[string]bool{}
	prefix := ""
	for _, n := range needs {
		if id, ok := strings.CutPrefix(n.Origin, load.Origin(string(tracker.Beads), "")); ok && beadsID.MatchString(id) && !taken[strings.ToLower(id)] {
			ids[n.N], taken[strings.ToLower(id)] = id, true
			prefix = cmp.Or(prefix, id[:strings.LastIndex(id, "-")]) // beads keeps to one
		}
	}
	prefix = cmp.Or(prefix, firstWord.FindString(strings.ToLower(roomName)), "room")
	for _, n := range needs {
		if ids[n.N] != "" {
			continue
		}
		id := prefix + "-" + strconv.FormatInt(n.N, 10)
		for taken[strings.ToLower(id)] {
			id += "x"
		}
		ids[n.N] = id
	}
	return ids
}

type exporting struct {
	t     *engine.Tx
	ids   map[int64]string
	items map[string]bool // that an issue has as its external_ref, which beads wants unique
}

func (x *exporting) issues(needs []*rules.Need) []*issue {
	var numbers, sources []int64
	for _, n := range needs {
		numbers, sources = append(numbers, n.N), append(sources, n.Source.Text, n.Source.Disputed, n.Source.Detail)
	}
	words, all, byNeed := x.t.Words(sources...), make([]*issue, len(needs)), map[int64]*issue{}
	for i, n := range needs {
		all[i] = x.issue(n)
		all[i].Description, all[i].Design = room.TextOf(n, words), words[n.Source.Detail].Detail
		byNeed[n.N] = all[i]
	}
	for _, row := range x.t.Threads(numbers, record.Need, record.Edit, record.Claim, record.Bump) {
		// Another need may have been redirected to this one.
		if row.Verb != record.Close || row.Thread == row.Need {
			byNeed[row.Need].add(x.t.Need(row.Need), x.t.Decode(row.Signed), row.Struck)
		}
	}
	return all
}

func (x *exporting) issue(n *rules.Need) *issue {
	is := &issue{
		ID: x.ids[n.N], Title: within(cmp.Or(n.Title, "[redacted]"), maxTitle), Priority: n.Priority, Type: "task",
		Assignee: within(n.Assigned(), maxName), CreatedAt: n.Created, CreatedBy: within(cmp.Or(n.By, n.Author), maxName),
		UpdatedAt: max(cmp.Or(n.Updated, n.Changed), n.Created),
	}
	own := &is.Metadata.Dispatch
	*own = tracker.Native{N: n.N, ID: n.ID, To: n.To, For: n.For, Files: n.Files, Review: n.Review}
	if len(n.Title) > maxTitle {
		own.Title = n.Title
	}
	if n.Epic {
		is.Type = "epic"
	}
	if n.Item != "" && n.Item != is.ID {
		if own.Item = n.Item; !x.items[n.Item] && len(n.Item) <= maxName {
			is.ExternalRef, x.items[n.Item] = n.Item, true
		}
	}
	for _, tag := range n.Tags {
		is.Labels = append(is.Labels, within(tag, maxName))
	}
	if n.Parent != 0 {
		is.Dependencies = append(is.Dependencies, dependency{is.ID, x.ids[n.Parent], tracker.ChildOf, n.Created})
	}
	for _, before := range n.After {
		is.Dependencies = append(is.Dependencies, dependency{is.ID, x.ids[before], "blocks", n.Created})
	}
	is.setState(n)
	return is
}

func (is *issue) setState(n *rules.Need) {
	own := &is.Metadata.Dispatch
	switch n.State {
	case rules.Open:
		// Beads holds an issue's children back only for a date, and lets work follow whatever was closed.
		switch is.Status, is.DeferUntil = "open", record.Time(n.Defer); {
		case n.Defer == rules.Someday:
			is.Status, is.DeferUntil = "deferred", record.TimeOf(tracker.Someday)
		case n.Defer == 0 && len(n.Dead) > 0:
			is.Status, is.DeferUntil, own.State = "blocked", record.TimeOf(tracker.Someday), string(n.State)
		}
	case rules.Claimed:
		is.Status = "in_progress"
	case rules.InReview:
		is.Status, own.State = "in_progress", string(n.State)
	case rules.Blocked, rules.Paused:
		is.Status = "blocked"
	case rules.Done:
		is.Status, is.ClosedAt = "closed", is.UpdatedAt
	case rules.Closed:
		is.Status, is.ClosedAt, own.State, own.Ruling = "closed", is.UpdatedAt, string(n.State), n.Ruling
		if n.Satisfies() {
			own.Ruling = rules.Complete
		}
	}
	if n.InHand() {
		is.StartedAt = n.Since
	}
}

// add takes an entry of the need's thread. The one that finished it gives the reason, and others with words are comments.
func (is *issue) add(n *rules.Need, e *record.Entry, struck bool) {
	note, isNote := tasks.NoteOf(e)
	if e.Seq == n.Finished {
		is.ClosedAt = note.CreatedAt
	}
	switch {
	case struck:
	case isNote && e.Seq == n.Finished:
		is.CloseReason = load.Paragraphs(e.Words.Text, e.Words.Detail)
		if e.Words.Shipped != "" {
			is.CloseReason = load.Paragraphs(note.Content, is.CloseReason)
		}
	case isNote:
		is.Comments = append(is.Comments, comment{is.ID, within(note.Author, maxName), note.Content, note.CreatedAt, note.Type})
	}
	for _, a := range e.Words.Artifacts {
		if !struck {
			text := strings.TrimSpace(a.Label+" ("+a.Type+")") + ": " + a.URL
			is.Comments = append(is.Comments, comment{is.ID, within(note.Author, maxName), text, note.CreatedAt, note.Type})
		}
	}
}

// within cuts text to a limit in bytes, between characters.
func within(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
