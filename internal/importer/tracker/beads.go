package tracker

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"dispatchroom/internal/importer/kept"
)

// beadsBookkeeping is what beads derives from the rest or needs only for its own storage.
var beadsBookkeeping = []string{"contenthash", "dependencycount", "dependentcount", "commentcount", "dependents",
	"sourcerepo", "compactionlevel", "originalsize"}

// beadsNoWork has the types of issue, folded, that beads never offers.
var beadsNoWork = []string{"gate", "molecule", "mergerequest", "message", "agent", "role", "rig"}

// WaitsFor is the kind of a reference that waits for another issue's children.
const WaitsFor = "waits-for"

// Someday is the defer_until that stands for no date at all.
var Someday = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// configureBeads reads the categories of custom statuses, such as "triage:active,qa:wip", from the settings beside a file.
func (s *Source) configureBeads(file string) {
	name := firstFile(filepath.Dir(file), "config.yaml", "config.yml", ".beads/config.yaml")
	config, err := readConfig(name)
	if err != nil {
		s.finding(LeftOut, filepath.Base(name), "cannot be read, so custom statuses are taken by their names: %v", err)
	}
	states := map[string]State{"active": Open, "wip": InProgress, "done": Done, "frozen": Parked}
	s.categories = map[string]State{}
	for _, custom := range append(config.peek("statuscustom").words(), config.peek("status").peek("custom").words()...) {
		status, category, _ := strings.Cut(custom, ":")
		if state, ok := states[fold(category)]; ok {
			s.categories[fold(status)] = state
		}
	}
}

func (s *Source) beadsRecord(rec *value) error {
	if kind := rec.peek("type"); kind.name == "_type" {
		kind.taken = true
		switch fold(kind.text) {
		case "issue":
		case "memory":
			s.Memories = append(s.Memories, Memory{rec.peek("key").String(), rec.peek("value").prose()})
			return nil
		default:
			s.finding(LeftOut, cmp.Or(rec.peek("id", "key").String(), kind.text), "a record of type %q is no task", kind.text)
			return nil
		}
	}
	id, err := idOf(rec)
	if err != nil {
		return err
	}
	d := s.begin(rec, id)
	d.Kept, d.Description = &kept.Form{}, rec.peek("description").verbatim()
	d.beadsState()
	d.native()
	d.Outcome = rec.take("closereason").verbatim()
	if d.Native == nil {
		d.section("Design", "design")
	}
	d.section("Acceptance Criteria", "acceptancecriteria")
	d.section("Notes", "notes")
	d.notes(rec.take("comments"))
	for _, dep := range rec.take("dependencies", "dependson").each() {
		d.beadsDependency(&dep)
	}
	if parent := rec.take("parent").String(); parent != "" && !slices.ContainsFunc(d.edges, func(e edge) bool { return e.kind == ChildOf }) {
		d.refer(ChildOf, parent, parent, strings.ToLower(parent))
	}
	d.keepRest(rec, "", beadsBookkeeping...)
	d.keepForm()
	return s.add(d)
}

// deleted is the state of a tombstone. It lasts only until the newest copy of each issue is known.
const deleted State = "deleted"

func (d *draft) beadsState() {
	status := fold(d.Status)
	state, custom := d.src.categories[status]
	switch {
	case status == "tombstone":
		d.State = deleted
		return
	case custom:
		d.State = state
	default:
		d.state()
	}
	d.standing = standing{offered: status == "open" || status == "" || state == Open, meets: status == "closed" || status == "pinned"}
	d.beadsType()
	until := d.rec.peek("deferuntil")
	if until.empty() || d.State.Finished() {
		d.defers = status == "deferred"
		return
	}
	at := d.time(d.rec, "deferuntil")
	d.defers = status == "deferred" || at.IsZero() || at.After(time.Now())
	d.offered, d.noWork = d.offered && !d.defers, d.noWork && !d.defers
	// Beads does not end the status deferred when its time has come.
	if until.taken = d.State == Open || status == "deferred" && at.After(time.Now()); until.taken {
		d.Until = at
	}
	if !at.Before(Someday) {
		d.Until, until.taken = time.Time{}, true
	}
	if d.State == Open && d.defers {
		d.State, d.Status, until.taken = Parked, "deferred", !at.IsZero()
	}
}

// beadsType reads what an issue is, and parks one that is no work.
func (d *draft) beadsType() {
	kind := d.rec.peek("issuetype")
	if d.Epic = fold(kind.text) == "epic"; d.Epic || fold(kind.text) == "task" {
		kind.taken = true
	}
	var what string
	switch {
	case slices.Contains(beadsNoWork, fold(kind.text)):
		what = kind.String()
	case d.rec.peek("ephemeral", "wisp").isTrue():
		what = "ephemeral"
	case d.rec.peek("pinned").isTrue() || fold(d.Status) == "pinned":
		what = "pinned"
	case d.rec.peek("istemplate").isTrue():
		what = "template"
	default:
		return
	}
	if what != "template" {
		d.offered, d.noWork = false, d.State == Open || fold(d.Status) == "pinned"
	}
	if d.State == Open {
		d.State, d.Status = Parked, what
	}
}

// native reads what a room's export has added. It only refines an issue's own fields, which may have been changed in beads since.
func (d *draft) native() {
	metadata := d.rec.peek("metadata")
	v := metadata.peek("dispatch")
	number, err := strconv.ParseInt(v.peek("n").String(), 10, 64)
	if err != nil || number < 1 {
		return
	}
	n := &Native{
		N: number, ID: v.peek("id").String(), Item: v.peek("item").String(), To: v.peek("to").String(), For: v.peek("for").String(),
		Review: v.peek("review").isTrue(), FromBeads: v.peek("frombeads").isTrue(),
	}
	d.Native, d.Files, metadata.taken = n, v.peek("files").words(), len(metadata.items) == 1
	d.Sections = d.rec.take("design").prose()
	if title := v.peek("title").String(); strings.HasPrefix(title, d.Title) {
		d.Title = title
	}
	if ref := d.rec.peek("externalref"); !ref.empty() && ref.String() == n.Item {
		ref.taken = true
	}
	switch state := v.peek("state").String(); {
	case d.State == Blocked && state == "open": // it comes after a need that was invalidated
		d.State = Open
	case d.State == InProgress && state == "in_review":
		d.State = InReview
	case d.State == Done && state == "closed":
		if n.Ruling = v.peek("ruling").String(); n.Ruling != "complete" {
			d.State, d.meets = Cancelled, false
		}
	}
}

func (d *draft) beadsDependency(dep *value) {
	id, kind := strings.TrimSpace(dep.text), ""
	if len(dep.items) > 0 {
		id, kind = dep.peek("dependsonid", "id").String(), dep.peek("type", "dependencytype").String()
		if from := dep.peek("issueid").String(); id == "" || from != "" && from != d.ID && id == d.ID {
			d.keep("dependency", dep.String())
			d.Kept.Fields = append(d.Kept.Fields, kept.Field{Name: "dependencies", JSON: dep.json()})
			d.finding(NotGating, "a dependency names no other issue: kept as text")
			return
		}
	}
	if id != "" {
		d.keepDependency(dep, id)
		kind = BeadsKind(kind)
		d.refer(kind, id, id, strings.ToLower(id))
		d.edges[len(d.edges)-1].anyChild = kind == WaitsFor && strings.Contains(dep.peek("metadata").String(), "any-children")
	}
}

// BeadsKind returns the kind of [Ref] for a type of dependency.
func BeadsKind(kind string) string {
	switch fold(kind) {
	case "", "blocks", "blockedby", "dependson", "conditionalblocks":
		return DependsOn
	case "parentchild":
		return ChildOf
	case "waitsfor":
		return WaitsFor
	}
	return strings.ReplaceAll(strings.ToLower(kind), "_", "-")
}
