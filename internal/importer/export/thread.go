package export

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/importer/load"
	"dispatchroom/internal/importer/tracker"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// An entry is one of a need's thread.
type entry struct {
	*record.Entry
	struck bool
	own    bool // it is about this need, and not only shown here
}

// threadOf decodes a need's thread, and joins the texts that an import had to split.
func (x *exporting) threadOf(n *rules.Need, rows []store.ThreadEntry) (thread []entry) {
	last, at := "", 0 // the latest piece of text, and which entry it is of
	for _, row := range rows {
		e := entry{x.t.Decode(row.Signed), row.Struck, row.Thread == n.N}
		// A child or a dispute is shown here, and another need may have been redirected to this one.
		if e.Entry == nil || !e.own && (row.Verb == record.Close || row.Verb == record.Need || row.Verb == record.Edit) {
			continue
		}
		switch {
		case row.Verb == record.Edit: // by which an import links a need before its detail goes on
			thread = append(thread, e)
			continue
		case !load.Continues(last, e.Entry):
			thread, at = append(thread, e), len(thread)
		case !e.struck:
			thread[at].Words.Detail += e.Words.Text + e.Words.Detail
		}
		last = e.Words.Detail
	}
	return thread
}

// add takes an entry of the need's thread. The one that finished it gives the reason, and others with words are comments.
func (x *exporting) add(is *issue, n *rules.Need, e entry, fromBeads bool) {
	switch e.Post.Verb {
	case record.Need, record.Edit, record.Claim, record.Bump:
		return
	}
	note, isNote := tasks.NoteOf(e.Entry)
	if e.Seq == n.Finished {
		is.ClosedAt = stamp(note.CreatedAt)
	}
	if e.struck {
		return
	}
	c := comment{Issue: is.ID, Text: note.Content, CreatedAt: stamp(note.CreatedAt)}
	if note.Type != "update" {
		c.Type = note.Type
	}
	imported := fromBeads && e.Via == record.ViaImport
	if imported {
		c.Author, c.CreatedAt = e.Post.Args.By, stamp(e.Post.Args.When)
	} else {
		c.Author = x.within(is, "a comment's author", note.Author, maxName)
	}
	if id, ok := strings.CutPrefix(e.Post.Args.Source, load.Origin(string(tracker.Beads), "")); ok && jsontext.Value(id).IsValid() {
		c.ID = jsontext.Value(id)
	}
	switch {
	case isNote && e.Seq == n.Finished:
		is.CloseReason = load.Paragraphs(e.Words.Text, e.Words.Detail)
		if e.Words.Shipped != "" {
			is.CloseReason = load.Paragraphs(note.Content, is.CloseReason)
		}
	case isNote && (!imported || e.Post.Verb == record.Note): // the import's other words are its own
		is.Comments = append(is.Comments, c)
	}
	for _, a := range e.Words.Artifacts {
		c.Text = strings.TrimSpace(a.Label+" ("+a.Type+")") + ": " + a.URL
		is.Comments = append(is.Comments, c)
	}
}

// arrival is a need as its import left it.
type arrival struct {
	need     *record.Entry
	state    rules.NeedState
	assignee string
	ended    int64 // the entry that finished it
	parent   int64
	after    []int64
	touched  bool // someone has written on its thread since
}

func arrivalOf(n *rules.Need, thread []entry) arrival {
	a := arrival{state: rules.Open}
	for _, e := range thread {
		switch args := &e.Post.Args; {
		case !e.own:
		case e.Seq == n.N:
			a.need, a.assignee = e.Entry, args.Assignee
			fallthrough
		case e.Via == record.ViaImport && e.Post.Verb == record.Edit:
			a.parent, a.after = cmp.Or(args.Under, a.parent), append(a.after, args.After...)
		case e.Via != record.ViaImport:
			a.touched = a.touched || e.Via != record.ViaHost
		case e.Post.Verb == record.Move:
			a.state, a.ended, a.assignee = rules.NeedState(args.State), e.Seq, args.Assignee
		case e.Post.Verb == record.Close:
			a.state, a.ended = rules.Closed, e.Seq
		}
	}
	return a
}

// followsImport reports whether an entry is the host's answer to an import, as the close of an epic with nothing left to do is.
func (x *exporting) followsImport(seq int64) bool {
	follows, known := x.follows[seq]
	if !known {
		if e := x.t.Decoded(seq); e != nil && e.Via == record.ViaHost {
			before := x.t.Decoded(seq - 1)
			follows = before != nil && before.Via == record.ViaImport || x.followsImport(seq-1)
		}
		x.follows[seq] = follows
	}
	return follows
}
