package export

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/importer/kept"
	"dispatchroom/internal/importer/load"
	"dispatchroom/internal/importer/tracker"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// restore gives an issue that came from beads what the import kept as text, wherever the room has not changed that since.
func (x *exporting) restore(is *issue, n *rules.Need, was arrival) {
	form := kept.Read(is.Design)
	if n.Source.Detail != n.N && !form.Listed() { // whoever writes a new detail does not mean to make a task of a bug
		first := kept.Read(was.need.Words.Detail)
		form.Fields, form.Dependencies = first.Fields, first.Dependencies
	}
	is.Description, is.Design, is.Acceptance, is.Notes = load.Paragraphs(is.Description, form.Description), form.Design, form.Acceptance, form.Notes
	is.Rest = members{}
	for _, f := range form.Fields {
		is.Rest[f.Name] = jsontext.Value(f.JSON)
	}
	args := &was.need.Post.Args
	is.CreatedAt, is.CreatedBy, is.Assignee = stamp(args.When), args.By, n.Assigned()
	if same := x.restoreState(is, n, was); same && !was.touched {
		is.UpdatedAt = stamp(args.Updated)
	}
	if n.Source.Title == n.N && n.Title != "" {
		is.Title, is.own.Title = n.Title, ""
	}
	x.take(is, "title", &is.Title, n.Source.Title == n.N)
	x.take(is, "created_by", &is.CreatedBy, true)
	x.take(is, "assignee", &is.Assignee, is.Assignee == was.assignee)
	x.take(is, "issue_type", &is.Type, n.Epic == args.Epic || !n.Epic)
	for name, text := range map[string]*string{
		"description": &is.Description, "design": &is.Design, "acceptance_criteria": &is.Acceptance, "notes": &is.Notes, "external_ref": &is.ExternalRef,
	} {
		x.take(is, name, text, *text == "")
	}
	x.restoreLabels(is, n, was)
	x.restoreDependencies(is, n, was, form.Dependencies)
	if n.Parent != was.parent {
		delete(is.Rest, "parent")
	}
	is.Metadata = is.Rest["metadata"]
	delete(is.Rest, "metadata")
	// These are in the list only if beads could not read them either.
	for _, name := range [...]string{"id", "priority", "created_at", "updated_at", "dependencies", "comments"} {
		if _, listed := is.Rest[name]; listed {
			delete(is.Rest, name)
			x.lose(is.ID, "what its detail says of "+name+" is left out")
		}
	}
	if is.own.FromBeads = true; n.To == was.need.Post.To && n.To == rules.Name(was.assignee) {
		is.own.To = ""
	}
}

// take moves a kept member to its place in the issue if it still holds, and drops it otherwise.
func (x *exporting) take(is *issue, name string, into *string, holds bool) {
	value, listed := is.Rest[name]
	if delete(is.Rest, name); !listed || !holds {
		return
	}
	if text, ok := kept.Text(string(value)); ok {
		*into = text
	} else {
		x.lose(is.ID, "its "+name+" is no text, and is left out")
	}
}

// restoreState reports whether the need is in the state in which it came. Only then does its old status hold.
func (x *exporting) restoreState(is *issue, n *rules.Need, was arrival) (same bool) {
	switch until := was.need.Post.Args.Defer; {
	case n.Epic && !n.Live() && was.state == rules.Open && x.followsImport(n.Finished):
		same, is.Status, is.ClosedAt, is.CloseReason, is.own.State = true, "open", "", "", ""
	case n.State != was.state:
	case !n.Live():
		same = n.Finished == was.ended
	case n.InHand():
		same = n.Proxy
	case slices.ContainsFunc(n.Dead, func(dead int64) bool { return x.t.Need(dead).Updated == 0 }):
	case n.Defer != 0:
		same = n.Defer.String() == until
	default:
		at, err := time.Parse(time.RFC3339, until)
		same = until == "" || err == nil && record.TimeOf(at) <= x.t.Now
	}
	plain := is.Status
	if same && n.State == rules.Open {
		is.Status, is.DeferUntil = "open", ""
	}
	if x.take(is, "status", &is.Status, same); is.Status != plain {
		if is.ClosedAt, is.own.State = "", ""; n.State != rules.Done {
			is.CloseReason = ""
		}
	}
	if is.own.State == "" {
		is.own.Ruling = ""
	}
	if same {
		is.StartedAt = ""
	}
	x.take(is, "started_at", &is.StartedAt, is.StartedAt == "")
	x.take(is, "defer_until", &is.DeferUntil, same)
	x.take(is, "closed_at", &is.ClosedAt, same)
	x.take(is, "close_reason", &is.CloseReason, same)
	return same
}

func (x *exporting) restoreLabels(is *issue, n *rules.Need, was arrival) {
	var labels []string
	listed := json.Unmarshal(is.Rest["labels"], &labels) == nil
	delete(is.Rest, "labels")
	if listed && n.Source.Tags <= n.N {
		is.Labels = labels
		return
	}
	added := was.need.Post.Args.Defer == rules.Someday.String() && !slices.Contains(labels, tracker.ParkedTag)
	is.Labels = slices.DeleteFunc(slices.Clone(n.Tags), func(tag string) bool { return added && tag == tracker.ParkedTag })
}

// restoreDependencies gives the issue those that it had, less what the room has undone and with what the room has added.
func (x *exporting) restoreDependencies(is *issue, n *rules.Need, was arrival, listed []kept.Dependency) {
	type gate struct{ kind, on string }
	gates := func(parent int64, after []int64) map[gate]bool {
		all := map[gate]bool{{tracker.ChildOf, strings.ToLower(x.ids[parent])}: parent != 0}
		for _, before := range after {
			all[gate{tracker.DependsOn, strings.ToLower(x.ids[before])}] = true
		}
		return all
	}
	then, now, written := gates(was.parent, was.after), gates(n.Parent, n.After), map[gate]bool{}
	current, waitsFor := is.Dependencies, false
	is.Dependencies = nil
	for _, d := range listed {
		g := gate{tracker.BeadsKind(d.Type), strings.ToLower(d.On)}
		if then[g] && !now[g] {
			continue
		}
		rest := members{}
		_ = json.Unmarshal([]byte(d.Rest), &rest) // it is an object, or empty
		for _, name := range [...]string{"issue_id", "depends_on_id", "type"} {
			delete(rest, name)
		}
		is.Dependencies = append(is.Dependencies, dependency{is.ID, d.On, d.Type, rest})
		written[g], waitsFor = true, waitsFor || g.kind == tracker.WaitsFor
	}
	for _, d := range current {
		g := gate{tracker.BeadsKind(d.Type), strings.ToLower(d.On)}
		if implied := waitsFor && then[g] && g.kind == tracker.DependsOn; !written[g] && !implied {
			is.Dependencies = append(is.Dependencies, d)
		}
	}
}
