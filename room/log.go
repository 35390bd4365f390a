package room

import (
	"context"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/when"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A LogRequest reads a stretch of the whole stream.
type LogRequest struct {
	After int64 `json:"after,omitzero"` // a negative one counts back from the newest post
	Limit int   `json:"limit,omitzero"` // at most, and by default, [LogPage]
	Wait  Span  `json:"wait,omitzero"`  // how long to wait for a first post
	// Since, a date or a duration, leaves out the posts before it.
	Since string `json:"since,omitzero"`
}

// LogPage is the most posts that [Room.Log] returns at once.
const LogPage = 500

// Log returns the next posts of the stream, in order. It may return fewer than
// there are; only an empty page means the end. Struck posts are there without their words.
func (r *Room) Log(ctx context.Context, req LogRequest) (posts []*Post, err error) {
	const pageBytes = 4 << 20
	if req.Limit <= 0 || req.Limit > LogPage {
		req.Limit = LogPage
	}
	err = r.engine().Await(ctx, time.Duration(req.Wait), func(bool) (bool, error) {
		err := r.engine().View(ctx, func(t *engine.Tx) error {
			if req.After < 0 {
				req.After = max(0, t.Seq+req.After)
			}
			if req.Since != "" {
				first, err := firstSince(t, req.Since)
				if err != nil {
					return err
				}
				req.After, req.Since = max(req.After, first-1), ""
			}
			var rows []store.Entry
			size := 0
			t.Entries(req.After, req.Limit, func(row store.Entry) bool {
				rows, size = append(rows, row), size+len(row.Words)
				return size < pageBytes
			})
			struck := t.Struck(req.After, req.After+int64(len(rows)))
			for _, row := range rows {
				row.Struck = slices.Contains(struck, row.Seq)
				posts = append(posts, show(t, t.Decode(row.Signed), row))
			}
			return nil
		})
		return len(posts) > 0, err
	})
	return posts, err
}

// firstSince returns the first entry since a date, or within a duration.
func firstSince(t *engine.Tx, since string) (int64, error) {
	at, err := when.Since(since, t.Now.Time().Local())
	if err != nil {
		return 0, err
	}
	return t.FirstSince(at), nil
}

// A WirePost is a post in the wire schema: its post and words joined, with the
// status table as it stood.
type WirePost struct {
	V       int         `json:"v"`
	ID      string      `json:"id"`
	Seq     int64       `json:"seq"`
	At      Time        `json:"at"`
	Seat    string      `json:"seat"`
	Via     record.Via  `json:"via"`
	From    string      `json:"from"`
	Kind    record.Kind `json:"kind"`
	Verb    record.Verb `json:"verb,omitzero"`
	To      string      `json:"to,omitzero"`
	For     string      `json:"for,omitzero"`
	Re      string      `json:"re,omitzero"`
	Panic   bool        `json:"panic,omitzero"`
	Args    record.Args `json:"args,omitzero"`
	Summary string      `json:"summary"`

	Title        string            `json:"title,omitzero"`
	Text         string            `json:"text,omitzero"`
	Detail       string            `json:"detail,omitzero"`
	Doing        string            `json:"doing,omitzero"`
	Shipped      string            `json:"shipped,omitzero"`
	Where        string            `json:"where,omitzero"`
	Tags         []string          `json:"tags,omitempty"`
	Dependencies []string          `json:"dependencies,omitempty"`
	Artifacts    []record.Artifact `json:"artifacts,omitempty"`
	Command      string            `json:"command,omitzero"`

	Struck   bool               `json:"struck,omitzero"`
	Redacted bool               `json:"redacted,omitzero"`
	Status   map[string]WireRow `json:"status,omitempty"`
}

// A WireRow is a row of the status table.
type WireRow struct {
	Doing string `json:"doing"`
	At    Time   `json:"at"`
}

// A Wire turns the stream's posts, given in order, into the wire schema. Its zero value starts at the first.
type Wire struct {
	Table map[string]WireRow `json:"table"`
}

// WireAfter returns a wire that starts after a post. It undoes the rows that were set since, and reads nothing earlier but what they replaced.
func (r *Room) WireAfter(ctx context.Context, after int64) (*Wire, error) {
	w := &Wire{Table: map[string]WireRow{}}
	return result(w, r.engine().View(ctx, func(t *engine.Tx) error {
		rows := t.RowsAt(after)
		for _, seat := range t.AllSeats() {
			if seat.Row != 0 && seat.Row <= after {
				w.Table[seat.Handle] = WireRow{seat.Doing, seat.At}
			} else if p := post(t, rows[seat.Handle]); p != nil {
				w.Next(p)
			}
		}
		return nil
	}))
}

// Next returns the next post. Its Status is valid until the next call.
func (w *Wire) Next(p *Post) WirePost {
	post, words := &p.Post, &p.Words
	out := WirePost{
		V: wireVersion, ID: p.ID, Seq: p.Seq, At: p.At, Seat: p.Seat, Via: p.Via, From: p.Byline(),
		Kind: post.Kind, Verb: post.Verb, To: post.To, For: post.For, Re: post.Re, Panic: post.Panic, Args: post.Args,
		Summary: p.Summary(), Title: words.Title, Text: words.Text, Detail: words.Detail, Doing: words.Doing,
		Shipped: words.Shipped, Where: words.Where, Tags: words.Tags, Dependencies: words.Dependencies, Artifacts: words.Artifacts, Command: words.Command,
		Struck: p.Struck, Redacted: p.Redacted,
	}
	if words.Summary != "" {
		out.Summary = words.Summary
	} else if p.Struck {
		out.Summary = "[struck]"
	}
	if doing, content := p.Row(); content {
		if w.Table == nil {
			w.Table = map[string]WireRow{}
		}
		w.Table[p.Seat] = WireRow{doing, p.At}
	}
	out.Status = w.Table
	return out
}

// Byline returns whom a post is from: its seat, or the name that the board or an import gave, marked as such.
func (p *Post) Byline() string {
	if p.Post.Args.By == "" {
		return p.Seat
	}
	return rules.Byline(p.Post.Args.By, p.Via)
}

// wireVersion is that of the wire view, which does not change with the record's.
const wireVersion = 1
