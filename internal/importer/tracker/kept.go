package tracker

import (
	"cmp"
	"slices"
	"strings"

	"dispatchroom/internal/importer/kept"
	"dispatchroom/room/rules"
)

// ParkedTag is on the needs that are deferred to someday because their tracker did not offer them.
const ParkedTag = "parked"

// beadsDerived is what beads works out anew from the rest.
var beadsDerived = []string{"contenthash", "dependencycount", "dependentcount", "commentcount", "dependents"}

// keepForm keeps all of an issue that an export could not tell from its need. It runs once the rest has been mapped.
func (d *draft) keepForm() {
	f := d.Kept
	f.Design, f.Acceptance, f.Notes = d.rec.peek("design").verbatim(), d.rec.peek("acceptancecriteria").verbatim(), d.rec.peek("notes").verbatim()
	for i := range d.rec.items {
		m := &d.rec.items[i]
		if m.key == "metadata" && d.Native != nil {
			m = m.without("dispatch")
		}
		if (m.text != "" || len(m.items) > 0) && !d.carries(m) {
			f.Fields = append(f.Fields, kept.Field{Name: m.name, JSON: m.json()})
		}
	}
	for _, field := range d.Fields {
		if strings.HasPrefix(field.Name, "note ") {
			f.Fields = append(f.Fields, kept.Field{Name: "comments", JSON: kept.Quote(field.Name + ": " + field.Value)})
		}
	}
	slices.SortStableFunc(f.Fields, func(a, b kept.Field) int { return strings.Compare(a.Name, b.Name) })
}

// carries reports whether the need will have a member just as it is, or the member is of no use.
func (d *draft) carries(m *value) bool {
	same := func(v *value, mapped string) bool { return v.text == mapped && len(mapped) <= rules.MaxTitle }
	switch m.name {
	case "status", "issue_type", "close_reason", "closed_at", "started_at", "defer_until", "parent": // see trimForm
		return false
	case "title":
		return same(m, d.Title)
	case "assignee":
		return same(m, d.Assignee)
	case "created_by":
		return same(m, d.Author)
	case "labels":
		return m.shape != list || len(d.Tags) <= rules.MaxList && !slices.Contains(d.Tags, ParkedTag) &&
			slices.EqualFunc(m.items, d.Tags, func(label value, tag string) bool { return same(&label, tag) })
	case "compaction_level", "original_size":
		return m.text == "0"
	case "source_repo":
		return m.text == "."
	}
	return m.taken || slices.Contains(beadsDerived, m.key)
}

// keepDependency keeps one as it is written, since a need knows neither its type nor who added it.
func (d *draft) keepDependency(dep *value, id string) {
	dependency := kept.Dependency{On: id, Type: cmp.Or(dep.peek("type", "dependencytype").verbatim(), "blocks")}
	// Without depends_on_id it is the whole other issue, as bd show prints that.
	if rest := dep.without("issueid", "dependsonid", "type"); dep.has("dependsonid") && len(rest.items) > 0 {
		dependency.Rest = rest.json()
	}
	d.Kept.Dependencies = append(d.Kept.Dependencies, dependency)
}

var beadsStatuses = map[State]string{Open: "open", InProgress: "in_progress", Blocked: "blocked", Done: "closed"}

// trimForm leaves out what the need says itself, once its state is settled.
func (t *Task) trimForm() {
	form := *t.Kept
	form.Fields = slices.DeleteFunc(slices.Clone(form.Fields), func(f kept.Field) bool {
		text, _ := kept.Text(f.JSON)
		switch f.Name {
		case "status":
			return text == beadsStatuses[t.State]
		case "issue_type":
			return t.Epic && text == "epic" || !t.Epic && text == "task"
		case "close_reason":
			return t.State == Done && text == t.Outcome
		case "closed_at":
			return t.Status == "closed" && !t.Ended.IsZero()
		}
		return false
	})
	t.Kept = &form
}
