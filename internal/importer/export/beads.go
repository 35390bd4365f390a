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

	"dispatchroom/internal/engine"
	"dispatchroom/internal/importer/kept"
	"dispatchroom/internal/importer/load"
	"dispatchroom/internal/importer/tracker"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Loss is something that an export could not give to beads. ID is that of an issue, or empty.
type Loss struct{ ID, Text string }

// batch is how many needs' words and threads are read at a time.
const batch = 256

// Beads writes all needs of one state of the room, in order, and returns what it had to leave out.
func Beads(ctx context.Context, r *room.Room, w io.Writer, progress func(done, total int64)) (losses []Loss, err error) {
	out := bufio.NewWriterSize(w, 64<<10)
	enc := jsontext.NewEncoder(out, json.Deterministic(true))
	var failed error
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		numbers := t.Picks(store.Filter{}, rules.Stages)
		slices.Sort(numbers)
		needs := t.Needs(numbers)
		x := exporting{t: t, ids: idsOf(r.Name(), needs), items: map[string]bool{}, follows: map[int64]bool{}}
		var written int64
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
		losses = append(x.general(), x.losses...)
		return t.Err()
	})
	return losses, cmp.Or(err, failed, out.Flush())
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
		if from, id, _ := strings.Cut(n.Origin, ":"); (from == string(tracker.Beads) || from == load.RoomTracker) && !taken[strings.ToLower(id)] {
			if ids[n.N], taken[strings.ToLower(id)] = id, true; prefix == "" && beadsID.MatchString(id) {
				prefix = id[:strings.LastIndex(id, "-")] // beads keeps to one
			}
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
	t       *engine.Tx
	ids     map[int64]string
	items   map[string]bool // that an issue has as its external_ref, which beads wants unique
	follows map[int64]bool  // what followsImport has found
	losses  []Loss

	restored, flat int // how many needs came from beads: by this version, and by 0.1.0
}

func (x *exporting) lose(id, what string) { x.losses = append(x.losses, Loss{id, what}) }

// general returns the losses that are of no one issue.
func (x *exporting) general() (all []Loss) {
	if x.restored+x.flat > 0 {
		all = append(all, Loss{Text: "Deleted issues, empty fields, and beads' own hashes and counts were never imported."})
	}
	if x.flat > 0 {
		all = append(all, Loss{Text: "Version 0.1.0 imported " + text.Count(x.flat, "issue") + ", whose types, notes, links and other fields are only text in design."})
	}
	if n := len(load.Memories(x.t)); n > 0 {
		all = append(all, Loss{Text: "Memories stay in the room, which has " + strconv.Itoa(n) + "."})
	}
	return all
}

func (x *exporting) issues(needs []*rules.Need) []*issue {
	var numbers, sources []int64
	for _, n := range needs {
		numbers, sources = append(numbers, n.N), append(sources, n.Source.Text, n.Source.Disputed, n.Source.Detail)
	}
	words, all, rows := x.t.Words(sources...), make([]*issue, len(needs)), map[int64][]store.ThreadEntry{}
	for _, row := range x.t.Threads(numbers, record.Bump) {
		rows[row.Need] = append(rows[row.Need], row)
	}
	for i, n := range needs {
		all[i] = x.issue(n)
		all[i].Description, all[i].Design = room.TextOf(n, words), words[n.Source.Detail].Detail
		x.finish(all[i], n, x.threadOf(n, rows[n.N]))
	}
	return all
}

// finish adds what an issue's thread has to say, and keeps it within the limits of beads.
func (x *exporting) finish(is *issue, n *rules.Need, thread []entry) {
	was := arrivalOf(n, thread)
	if was.need == nil { // the transaction has failed
		return
	}
	from, id, _ := strings.Cut(n.Origin, ":")
	fromBeads := from == string(tracker.Beads)
	if fromBeads && id != is.ID {
		x.lose(is.ID, "was "+id+", which another issue is too")
	}
	if fromBeads && was.need.V == 1 {
		x.flat, fromBeads = x.flat+1, false
	}
	if n.Source.Detail == n.N {
		is.Design = was.need.Words.Detail
	} else if len(was.need.Words.Detail) > rules.MaxDetail {
		x.lose(is.ID, "its detail was edited, so the part of it that went on in the thread is left out")
	}
	for _, e := range thread {
		x.add(is, n, e, fromBeads)
	}
	if fromBeads {
		x.restored++
		x.restore(is, n, was)
	} else {
		is.Assignee, is.CreatedBy = x.within(is, "its assignee", is.Assignee, maxName), x.within(is, "its author", is.CreatedBy, maxName)
	}
	if is.own.Title != "" {
		is.Title = x.within(is, "its title", is.Title, maxTitle)
	}
	for i, label := range is.Labels {
		if !fromBeads || n.Source.Tags > n.N && !slices.Contains(was.need.Words.Tags, label) {
			is.Labels[i] = x.within(is, "a label", label, maxName)
		}
	}
	if (!fromBeads || is.own.Refines()) && !is.addOwn() {
		x.lose(is.ID, "its metadata is no object, so its files, review, addressee and exact state are left out")
	}
}

func (x *exporting) issue(n *rules.Need) *issue {
	is := &issue{
		ID: x.ids[n.N], Title: cmp.Or(n.Title, "[redacted]"), Priority: n.Priority, Type: "task", Labels: slices.Clone(n.Tags),
		Assignee: n.Assigned(), CreatedAt: stamp(n.Created), CreatedBy: cmp.Or(n.By, n.Author),
		UpdatedAt: stamp(max(cmp.Or(n.Updated, n.Changed), n.Created)),
		own:       tracker.Native{N: n.N, ID: n.ID, To: n.To, For: n.For, Files: n.Files, Review: n.Review},
	}
	if len(n.Title) > maxTitle {
		is.own.Title = n.Title
	}
	if n.Epic {
		is.Type = "epic"
	}
	if n.Item != "" && n.Item != is.ID {
		if is.own.Item = n.Item; !x.items[n.Item] && len(n.Item) <= maxName {
			is.ExternalRef, x.items[n.Item] = n.Item, true
		}
	}
	added := members{"created_at": jsontext.Value(kept.Quote(is.CreatedAt))}
	if n.Parent != 0 {
		is.Dependencies = append(is.Dependencies, dependency{is.ID, x.ids[n.Parent], tracker.ChildOf, added})
	}
	for _, before := range n.After {
		is.Dependencies = append(is.Dependencies, dependency{is.ID, x.ids[before], "blocks", added})
	}
	is.setState(n)
	return is
}

func (is *issue) setState(n *rules.Need) {
	own := &is.own
	switch n.State {
	case rules.Open:
		// Beads holds an issue's children back only for a date, and lets work follow whatever was closed.
		switch is.Status, is.DeferUntil = "open", stamp(record.Time(n.Defer)); {
		case n.Defer == rules.Someday:
			is.Status, is.DeferUntil = "deferred", stamp(record.TimeOf(tracker.Someday))
		case n.Defer == 0 && len(n.Dead) > 0:
			is.Status, is.DeferUntil, own.State = "blocked", stamp(record.TimeOf(tracker.Someday)), string(n.State)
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
		is.StartedAt = stamp(n.Since)
	}
}

// within cuts a text of an issue to a limit in bytes, between characters.
func (x *exporting) within(is *issue, what, s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	x.lose(is.ID, what+" is cut to the "+strconv.Itoa(limit)+" bytes that beads allows")
	return strings.ToValidUTF8(s[:limit], "")
}
