package tracker

import "slices"

// nest gives each task at most one parent, and returns the tasks with each before those below it.
func (s *Source) nest(live []int32) (topDown []int32) {
	for _, i := range live {
		s.chooseParent(&s.nodes[i])
	}
	// A walk upwards that meets its own trail has found a task that is its own ancestor.
	trail := make([]int32, len(s.nodes))
	for _, i := range live {
		at := i
		for ; at >= 0 && trail[at] == 0; at = s.nodes[at].parent {
			trail[at] = i + 1
		}
		if at >= 0 && trail[at] == i+1 {
			n := &s.nodes[at]
			s.finding(Cycle, n.id, "is its own ancestor: its parent %s is kept as a link", s.nodes[n.parent].id)
			n.parent = -1
			for k := range n.edges {
				n.edges[k].gates = n.edges[k].waits()
			}
		}
	}
	var stack []int32
	for _, i := range live {
		if parent := s.nodes[i].parent; parent >= 0 {
			s.nodes[parent].children = append(s.nodes[parent].children, i)
		} else {
			stack = append(stack, i)
		}
	}
	for slices.Reverse(stack); len(stack) > 0; {
		i := stack[len(stack)-1]
		stack, topDown = append(stack[:len(stack)-1], s.nodes[i].children...), append(topDown, i)
		slices.Reverse(stack[len(stack)-len(s.nodes[i].children):])
	}
	s.unlinkKin(topDown)
	return topDown
}

// chooseParent takes the first that a task names. One that the task also waits for is a prerequisite instead.
func (s *Source) chooseParent(n *node) {
	for k := range n.edges {
		e := &n.edges[k]
		switch {
		case !e.gates || e.kind != ChildOf:
		case n.parent >= 0:
			if e.gates = false; e.to != n.parent {
				s.finding(NotGating, n.id, "has a second parent, %s: kept as a link", e.id)
			}
		case !n.state.Finished() && slices.ContainsFunc(n.edges, func(d edge) bool { return d.waits() && d.unmet && d.to == e.to }):
			e.gates = false
			s.finding(NotGating, n.id, "depends on its parent %s: it comes after that, and is not its child", e.id)
		default:
			n.parent = e.to
		}
	}
}

// unlinkKin makes links of dependencies between a task and one above or below it, since a parent ends after its children.
func (s *Source) unlinkKin(topDown []int32) {
	place, size := make([]int32, len(s.nodes)), make([]int32, len(s.nodes))
	for at, i := range slices.Backward(topDown) {
		place[i] = int32(at)
		size[i]++
		if parent := s.nodes[i].parent; parent >= 0 {
			size[parent] += size[i]
		}
	}
	above := func(a, b int32) bool { return place[a] < place[b] && place[b] < place[a]+size[a] }
	for _, i := range topDown {
		n := &s.nodes[i]
		for k := range n.edges {
			switch e := &n.edges[k]; {
			case !e.waits():
			case above(i, e.to):
				e.gates = false
				s.finding(NotGating, n.id, "depends on %s, which is part of it and so comes first anyway: kept as a link", e.id)
			case above(e.to, i):
				e.gates = false
				s.finding(NotGating, n.id, "depends on %s, which it is part of: kept as a link", e.id)
			}
		}
	}
}

func (s *Source) hasLiveChild(n *node) bool {
	return slices.ContainsFunc(n.children, func(child int32) bool { return !s.nodes[child].state.Finished() })
}

// fitStates takes epics and the parents of unfinished tasks out of their holders' hands, since the work is in their children.
func (s *Source) fitStates(topDown []int32) {
	for _, i := range topDown {
		switch n := &s.nodes[i]; {
		case n.state.Finished() || !n.epic && !s.hasLiveChild(n):
		case n.noWork:
			n.state, n.epic = Open, true
		case n.state == Blocked || n.state.inHand() && n.defers:
			n.state = Parked
		case n.state.inHand():
			n.state = Open
			s.letChildrenStart(n)
		}
	}
}

// letChildrenStart makes links of what a parent that is under way still waits for, where its tracker offers its children.
func (s *Source) letChildrenStart(n *node) {
	for k := range n.edges {
		if e := &n.edges[k]; n.underWay && e.waits() && s.nodes[e.to].state != Done {
			e.gates = false
			s.finding(NotGating, n.id, "was started before %s was finished: kept as a link, so that its subtasks are ready", e.id)
		}
	}
}
