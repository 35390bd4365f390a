package tracker

import (
	"fmt"
	"strings"
)

// scoped qualifies an id, which is unique only within its tag. The default tag is left off, so that a file
// reads the same before and after Task Master has moved it to the tagged layout.
func scoped(tag, id string) string {
	if tag == "" || tag == "master" {
		return id
	}
	return tag + ":" + id
}

// taskMasterTask reads a task and its subtasks, each as a task of its own.
func (s *Source) taskMasterTask(rec *value, tag string, parent *draft) error {
	id, err := idOf(rec)
	if err != nil {
		if parent != nil {
			return fmt.Errorf("in the subtasks of %s: %w", parent.ID, err)
		}
		return err
	}
	if id = scoped(tag, id); parent != nil {
		id = childID(parent.ID, id, tag)
	}
	d := s.begin(rec, id)
	d.state()
	d.meets = d.State == Done // it keeps a task waiting on one that was cancelled
	d.defers = d.State != Open && d.State != InProgress
	if scoped(tag, "") != "" {
		d.Tags = append(d.Tags, tag)
	}
	d.section("Details", "details")
	d.section("Test Strategy", "teststrategy")
	d.section("Acceptance Criteria", "acceptancecriteria")
	d.notes(rec.take("comments", "notes"))
	for _, dep := range rec.take("dependencies").words() {
		whole := scoped(tag, dep)
		if parent != nil && !strings.Contains(dep, ".") {
			d.refer(DependsOn, dep, parent.ID+"."+dep, whole) // a bare number means a sibling, if there is one
		} else {
			d.refer(DependsOn, dep, whole, strings.ToLower(whole))
		}
	}
	if parent != nil {
		d.inherit(parent)
	}
	var children []int
	for _, sub := range rec.take("subtasks").each() {
		if sub.shape != object || !sub.has("id") {
			d.keep("subtask", sub.String())
			continue
		}
		if err := s.taskMasterTask(&sub, tag, d); err != nil {
			return err
		}
		children = append(children, len(s.nodes)-1)
	}
	for _, child := range children { // by place, since another task may have the same id
		edges := s.nodes[child].edges
		edges[len(edges)-1].to = int32(len(s.nodes))
	}
	d.keepRest(rec, "", "parentid", "parenttaskid")
	return s.add(d)
}

// childID gives a subtask its full id, which some files spell out already.
func childID(parent, id, tag string) string {
	if strings.HasPrefix(id, parent+".") {
		return id
	}
	return parent + "." + strings.TrimPrefix(id, scoped(tag, ""))
}

func (d *draft) inherit(parent *draft) {
	if d.rec.peek("priority").empty() {
		d.Priority = parent.Priority
	}
	if d.State == Open && parent.State.Finished() {
		d.State = Parked
		d.finding(Guessed, "is %s under a task that is %s: parked", d.Status, parent.Status)
	}
	d.refer(ChildOf, parent.ID, "", "")
}
