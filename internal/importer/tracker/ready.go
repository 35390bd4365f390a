package tracker

import (
	"cmp"
	"fmt"
	"slices"
)

// compareReady finds the tasks that are ready here, and reports where their tracker says otherwise.
// It passes over work that is in hand and the parents of unfinished tasks.
func (s *Source) compareReady(topDown []int32) {
	closes, held := s.closingEpics(topDown), s.heldInTracker(topDown)
	live := func(i int32) bool { return !s.nodes[i].state.Finished() && !closes[i] }
	waits := func(e edge) bool { return e.waits() && s.nodes[e.to].state != Done && !closes[e.to] }
	holder := make([]*node, len(s.nodes)) // the nearest of each task and its ancestors that waits or is parked
	for _, i := range topDown {
		n := &s.nodes[i]
		if live(i) && (n.state == Parked || slices.ContainsFunc(n.edges, waits)) {
			holder[i] = n
		} else if n.parent >= 0 {
			holder[i] = holder[n.parent]
		}
		if n.state.inHand() || live(i) && slices.ContainsFunc(n.children, live) {
			continue
		}
		n.ready = n.state == Open && !n.epic && holder[i] == nil
		switch there := n.offered && !held[i]; {
		case closes[i]:
			s.finding(Differs, n.id, "is an epic whose children are all finished, so it closes here")
		case there && !n.ready:
			s.finding(Differs, n.id, "is ready in its tracker and not here: %s", whyNotReady(n, holder[i]))
		case n.ready && !there:
			s.finding(Differs, n.id, "is ready here and not in its tracker: %s", s.whyReady(n, closes))
		}
	}
}

// closingEpics marks the unfinished epics that a room closes at once, since their children are finished.
func (s *Source) closingEpics(topDown []int32) []bool {
	closes := make([]bool, len(s.nodes))
	for _, i := range slices.Backward(topDown) {
		n := &s.nodes[i]
		closes[i] = n.epic && !n.state.Finished() &&
			!slices.ContainsFunc(n.children, func(c int32) bool { return !s.nodes[c].state.Finished() && !closes[c] }) &&
			slices.ContainsFunc(n.children, func(c int32) bool { return s.nodes[c].state == Done || closes[c] })
	}
	return closes
}

// heldInTracker marks the tasks that their tracker keeps waiting, by a dependency or through a parent.
func (s *Source) heldInTracker(live []int32) []bool {
	held := make([]bool, len(s.nodes))
	children := map[int32][]int32{}
	var waiting []int32
	for _, i := range live {
		for _, e := range s.nodes[i].edges {
			if e.kind == ChildOf && e.to >= 0 && s.Format != Backlog { // to which a parent means nothing
				children[e.to] = append(children[e.to], i)
			}
			if e.unmet && !held[i] {
				held[i], waiting = true, append(waiting, i)
			}
		}
	}
	for ; len(waiting) > 0; waiting = waiting[1:] {
		parent := &s.nodes[waiting[0]]
		for _, child := range children[waiting[0]] {
			if !held[child] && !parent.meets && !parent.underWay {
				held[child], waiting = true, append(waiting, child)
			}
		}
	}
	for parent, all := range children {
		for _, child := range all {
			held[child] = held[child] || s.nodes[parent].defers
		}
	}
	return held
}

func whyNotReady(n, holder *node) string {
	switch {
	case n.state != Open:
		return fmt.Sprintf("it is %s, by its status", n.state)
	case n.epic:
		return "it is an epic, which nobody claims, and has no children to do"
	case holder.state == Parked:
		return fmt.Sprintf("it is part of %s, which is blocked or put off", holder.id)
	}
	return fmt.Sprintf("it is part of %s, which waits for another task", holder.id)
}

func (s *Source) whyReady(n *node, closes []bool) string {
	if !n.offered {
		return "its status is taken as open"
	}
	var why string
	for _, e := range n.edges {
		switch {
		case e.unmet && e.to >= 0 && closes[e.to]:
			why = cmp.Or(why, fmt.Sprintf("it waits for the epic %s, which closes here", e.id))
		case e.unmet:
			why = fmt.Sprintf("its dependency on %s is kept as a link", e.id)
		}
	}
	return cmp.Or(why, "what its parent waits for there does not hold it back here")
}
