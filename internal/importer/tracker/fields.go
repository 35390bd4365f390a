package tracker

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// draft is a task while its record is being read.
type draft struct {
	Task
	standing
	src   *Source
	rec   *value
	key   string // what references find it by
	alias string // what they find it by if no task has that key
	rank  int    // among tasks that share a key, references go to the lowest
	edges []edge
}

// begin reads what all trackers have in common, under any of the names that they give it.
func (s *Source) begin(rec *value, id string) *draft {
	d := &draft{src: s, rec: rec, key: id, alias: strings.ToLower(id)}
	d.ID = id
	d.Title = rec.take("title", "name").String()
	d.Description = rec.take("description").prose()
	if d.Title == "" {
		if d.Title, _, _ = strings.Cut(d.Description, "\n"); d.Title == "" {
			d.Title = id
		}
		d.finding(Guessed, "has no title: its description's first line or its id stands in")
	}
	d.Status = rec.take("status", "state").String()
	d.Priority = d.priority()
	d.Tags = rec.take("labels", "tags").words()
	d.Author = person(rec.take("createdby", "reporter", "author").String())
	if v := rec.peek("assignee", "assignees", "assignedto"); !v.empty() {
		names := v.each()
		d.Assignee, v.taken = person(names[0].String()), len(names) == 1
	}
	d.Created = d.time(rec, "createdat", "createddate", "created")
	d.Updated = d.time(rec, "updatedat", "updateddate", "updated")
	d.Started = d.time(rec, "startedat")
	d.Ended = d.time(rec, "closedat", "completedat", "completeddate")
	return d
}

// idOf returns a record's id.
func idOf(rec *value) (string, error) {
	if rec.shape != object {
		return "", errors.New("a task must be an object with an id and a title")
	}
	id := rec.take("id")
	if id.shape != scalar {
		return "", errors.New(`the task has no "id"; give it one`)
	}
	return id.String(), nil
}

func person(name string) string { return strings.TrimPrefix(name, "@") }

func (d *draft) finding(kind, format string, args ...any) {
	d.src.finding(kind, d.ID, format, args...)
}

// keep holds on to a value that the model has no place for.
func (d *draft) keep(name, text string) {
	d.Fields = append(d.Fields, Field{name, text})
	d.src.Fields[name]++
}

// keepRest keeps every member of rec that was not mapped, except the tracker's bookkeeping.
func (d *draft) keepRest(rec *value, prefix string, bookkeeping ...string) {
	for i := range rec.items {
		if m := &rec.items[i]; !m.taken && !m.empty() && !slices.Contains(bookkeeping, m.key) {
			d.keep(prefix+m.name, m.String())
		}
	}
}

func (d *draft) tag(name string) {
	if name != "" && !slices.Contains(d.Tags, name) {
		d.Tags = append(d.Tags, name)
	}
}

// section moves a member under a heading of its own.
func (d *draft) section(heading string, keys ...string) {
	if text := d.rec.take(keys...).prose(); text != "" {
		if d.Sections != "" {
			d.Sections += "\n\n"
		}
		d.Sections += "## " + heading + "\n\n" + text
	}
}

// notes reads a list of comments, each an object or bare text.
func (d *draft) notes(v *value) {
	for _, c := range v.each() {
		n := Note{Type: "update"}
		if c.shape != object {
			n.Text = c.String()
		} else {
			n.ID = c.take("id").String()
			text, author := c.take("text", "content", "body", "comment"), c.take("author", "createdby", "by")
			n.Text, n.Author = text.prose(), person(author.String())
			if d.Kept != nil { // it is to go back as it came
				if n.Text, n.Author = text.verbatim(), author.verbatim(); n.ID != "" {
					n.ID = c.peek("id").json()
				}
			}
			n.At = d.time(&c, "createdat", "created", "timestamp", "date")
			switch kind := c.peek("type"); fold(kind.text) {
			case "update", "finding", "question", "blocker":
				n.Type, kind.taken = fold(kind.text), true
			}
			d.keepRest(&c, "note ", "issueid")
		}
		if n.Text == "" {
			d.finding(LeftOut, "a note with no text")
			continue
		}
		d.Notes = append(d.Notes, n)
	}
}

// refer adds a reference to the task that is filed under key or, failing that, under fallback.
func (d *draft) refer(kind, id, key, fallback string) {
	d.edges = append(d.edges, edge{kind: kind, id: id, keys: [2]string{key, fallback}, to: -1, gates: kind == DependsOn || kind == ChildOf})
}

func (d *draft) priority() int {
	v := d.rec.peek("priority")
	if v.empty() {
		return 2
	}
	v.taken = true
	word := fold(v.String())
	switch word {
	case "critical", "urgent", "highest", "blocker":
		return 0
	case "high":
		return 1
	case "medium", "normal", "med":
		return 2
	case "low":
		return 3
	case "lowest", "backlog", "trivial":
		return 4
	}
	n, err := strconv.ParseFloat(strings.TrimLeft(v.String(), "pP"), 64)
	p := 2
	if err == nil && !math.IsNaN(n) {
		p = int(min(max(n, 0), 4))
	}
	if err != nil || float64(p) != n {
		v.taken = false
		d.finding(Guessed, "priority %q is not known: taken as %d", v.String(), p)
	}
	return p
}

// stateOf knows the words for a status that trackers and their users choose.
func stateOf(status string) (State, bool) {
	switch fold(status) {
	case "", "open", "todo", "pending", "new", "ready", "backlog", "planned", "notstarted", "reopened", "next":
		return Open, true
	case "inprogress", "doing", "active", "started", "wip", "hooked", "working":
		return InProgress, true
	case "blocked", "waiting":
		return Blocked, true
	case "review", "inreview", "toreview", "needsreview", "readyforreview", "codereview", "testing", "qa":
		return InReview, true
	case "deferred", "draft", "pinned", "onhold", "paused", "icebox", "someday", "later", "postponed":
		return Parked, true
	case "done", "closed", "completed", "complete", "finished", "resolved", "shipped", "merged", "fixed":
		return Done, true
	case "cancelled", "canceled", "wontdo", "wontfix", "rejected", "abandoned", "obsolete", "duplicate", "dropped",
		"superseded", "archived", "skipped":
		return Cancelled, true
	}
	return Parked, false
}

// state maps the status. An unknown one is parked, since offering finished work does more harm than holding
// back open work.
func (d *draft) state() {
	var known bool
	if d.State, known = stateOf(d.Status); !known {
		d.finding(Guessed, "status %q is not known: parked", d.Status)
	}
	d.offered, d.meets, d.underWay = d.State == Open, d.State.Finished(), d.State == InProgress
}

// time reads a time. One that cannot be read, or could be either of two days, stays behind as a field.
func (d *draft) time(rec *value, keys ...string) time.Time {
	v := rec.peek(keys...)
	if v.empty() {
		return time.Time{}
	}
	t, err := parseTime(v.String())
	if err != nil {
		d.finding(Guessed, "%s %q %v: kept as text", v.name, v.String(), err)
		return time.Time{}
	}
	v.taken = true
	return t
}

var (
	dayLayouts = []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2/1/2006", "1/2/2006", "2-1-2006",
		"Jan 2, 2006", "January 2, 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Mon, 2 Jan 2006"}
	clockLayouts = []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", " 3:04 PM", " 3:04:05 PM", "T150405"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700", " UTC", " GMT", " -0700 MST", "Z07"}
)

// parseTime reads a time to the millisecond. One without a zone is in UTC, as Backlog.md writes them.
func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = parseOtherTime(text)
	}
	if t = t.UTC(); err == nil && (t.Year() < 1 || t.Year() > 9999) {
		err = errors.New("is out of range")
	}
	return t.Truncate(time.Millisecond), err
}

func parseOtherTime(text string) (time.Time, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) == 10 {
		return time.Unix(n, 0), nil
	} else if err == nil && len(text) == 13 {
		return time.UnixMilli(n), nil
	}
	text = strings.ToUpper(text)
	for _, day := range dayLayouts {
		// The error names the first part of the layout that did not match, and none if the text is only longer.
		var perr *time.ParseError
		if _, err := time.Parse(day, text); errors.As(err, &perr) && perr.LayoutElem != "" {
			continue
		}
		for _, zone := range zoneLayouts {
			for _, clock := range clockLayouts {
				t, err := time.Parse(day+clock+zone, text)
				if err != nil {
					continue
				}
				if (day == "2/1/2006" || day == "2-1-2006") && t.Day() <= 12 && t.Day() != int(t.Month()) {
					return t, fmt.Errorf("could be in %s or %s (write it as YYYY-MM-DD)", t.Month(), time.Month(t.Day()))
				}
				return t, nil
			}
		}
	}
	return time.Time{}, errors.New("is not a time like 2027-01-31 14:05")
}
