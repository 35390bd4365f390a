package tracker

import (
	"cmp"
	"fmt"
)

// strict reports whether the tracker keeps a task waiting for a dependency that it cannot find.
func (f Format) strict() bool { return f == Backlog || f == TaskMaster }

// resolve finds what a task's references point to, and decides which of them gate.
func (s *Source) resolve(i int32, index map[string]int32) error {
	n := &s.nodes[i]
	for k := range n.edges {
		e := &n.edges[k]
		exact := s.find(e, i, index)
		if fault := s.unreadable[e.keys[0]]; fault != nil && e.kind == DependsOn && (e.to < 0 || s.nodes[e.to].rank > completedFolder) {
			return &Error{fault.File, fault.Line, fmt.Sprintf("%s (%s depends on this task)", fault.Cause, n.id)}
		}
		switch {
		case e.to >= 0 && e.kind == DependsOn:
			s.depend(n, e, exact || !s.Format.strict())
		case e.to >= 0:
		case e.kind == DependsOn && s.Format.strict():
			e.gates, e.unmet = false, true
			s.finding(Dangling, n.id, "%s %s, which is not among the tasks: %s", e.kind, e.id, n.hold(e, "is missing"))
		default:
			e.gates = false
			s.finding(Dangling, n.id, "%s %s, which is not among the tasks: kept as text", e.kind, e.id)
		}
	}
	return nil
}

// find sets where an edge of a node leads, and reports whether its tracker would find that task too.
func (s *Source) find(e *edge, from int32, index map[string]int32) (exact bool) {
	for k, key := range e.keys {
		if j, ok := index[key]; ok && key != "" && s.nodes[j].state != deleted && (e.to < 0 || e.to == from) {
			e.to, exact = j, k == 0
		}
	}
	return exact
}

// depend has a dependency keep a task waiting here just if it does in its tracker.
func (s *Source) depend(n *node, e *edge, found bool) {
	before := &s.nodes[e.to]
	switch e.unmet = !before.meets || !found; {
	case !e.unmet && before.state != Done:
		e.gates = false
		s.finding(NotGating, n.id, "depends on %s, which is %s and holds nothing back: kept as a link", e.id, before.state)
	case e.unmet && before.state == Done && n.state == Open:
		why := "its tracker does not count as finished"
		if !found {
			why = "its tracker does not know as " + before.id
		}
		s.finding(Guessed, n.id, "depends on %s, which %s: %s", e.id, why, n.hold(e, why))
	}
}

// hold blocks an open task for a dependency that no need can stand for, and says what has become of that.
func (n *node) hold(e *edge, why string) string {
	if n.state != Open {
		return "kept as text"
	}
	n.state, n.because = Blocked, cmp.Or(n.because, fmt.Sprintf("It depends on %s, which %s.", e.id, why))
	return "blocked, as it is there"
}

// maxAwaited is more children than a need can wait for. It bounds what many waits for one large parent expand to.
const maxAwaited = 256

// awaitChildren has each waits-for depend on the other issue's unfinished children.
func (s *Source) awaitChildren(live []int32) {
	type brood struct {
		unfinished []int32
		finished   bool
	}
	broods := map[int32]*brood{}
	for _, i := range live {
		for _, e := range s.nodes[i].edges {
			if e.kind == WaitsFor && e.to >= 0 {
				broods[e.to] = &brood{}
			}
		}
	}
	for _, i := range live {
		for _, e := range s.nodes[i].edges {
			switch b, child := broods[e.to], &s.nodes[i]; {
			case b == nil || e.kind != ChildOf:
			case child.meets:
				b.finished = b.finished || child.state.Finished()
			case len(b.unfinished) < maxAwaited:
				b.unfinished = append(b.unfinished, i)
			}
		}
	}
	for _, i := range live {
		n := &s.nodes[i]
		for _, e := range n.edges {
			b := broods[e.to]
			if b == nil || e.kind != WaitsFor || n.state.Finished() || e.anyChild && b.finished {
				continue
			}
			if e.anyChild && len(b.unfinished) > 1 {
				s.finding(Guessed, n.id, "waits for any one child of %s: here it waits for them all", e.id)
			}
			for _, child := range b.unfinished {
				n.edges = append(n.edges, edge{kind: DependsOn, id: s.nodes[child].id, to: child, gates: true, implied: true})
				s.depend(n, &n.edges[len(n.edges)-1], true)
			}
		}
	}
}
