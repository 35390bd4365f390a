package transition

import (
	"slices"

	"dispatchroom/room/rules"
)

// A point is a need's start or its end. A need starts after its prerequisites have ended and
// its parent has started, and ends after its own start and its children's ends.
type point struct {
	need int64
	end  bool
}

// earlier returns the points that must come directly before one.
func (s *step) earlier(p point) (all []point) {
	if p.end {
		return append(points(s.children(p.need), true), point{p.need, false})
	}
	n := s.need(p.need)
	if n.Parent != 0 {
		all = append(all, point{n.Parent, false})
	}
	return append(all, points(n.After, true)...)
}

// later is the reverse of earlier.
func (s *step) later(p point) (all []point) {
	if !p.end {
		return append(points(s.children(p.need), false), point{p.need, true})
	}
	if parent := s.need(p.need).Parent; parent != 0 {
		all = append(all, point{parent, true})
	}
	follows := func(n *rules.Need) bool { return slices.Contains(n.After, p.need) }
	return append(all, points(s.related(s.st.Dependents(p.need), follows), false)...)
}

func points(needs []int64, end bool) []point {
	all := make([]point, len(needs))
	for i, n := range needs {
		all[i] = point{n, end}
	}
	return all
}

// A walk is a breadth-first search for the point from which it starts.
type walk struct {
	next  func(point) []point
	queue []point
	from  map[point]point
}

// advance visits one more point, and returns the path back to the start, the last step first, once it has found one.
func (w *walk) advance(start point) (path []point) {
	at := w.queue[0]
	w.queue = w.queue[1:]
	for _, p := range w.next(at) {
		if p == start {
			for path = []point{start}; at != start; at = w.from[at] {
				path = append(path, at)
			}
			return append(path, start)
		}
		if _, seen := w.from[p]; !seen {
			w.from[p], w.queue = at, append(w.queue, p)
		}
	}
	return nil
}

// checkCycle refuses the step's changes if they have a point come before itself. It searches both
// ways by turns, since a need has little before it at a plan's start, and little after it at the end.
func (s *step) checkCycle(start point) error {
	back := walk{s.earlier, []point{start}, map[point]point{}}
	on := walk{s.later, []point{start}, map[point]point{}}
	for len(back.queue) > 0 && len(on.queue) > 0 {
		if path := back.advance(start); path != nil {
			slices.Reverse(path)
			return refuseCycle(path)
		}
		if path := on.advance(start); path != nil {
			return refuseCycle(path)
		}
	}
	return nil
}

// refuseCycle takes a path of which each point comes after the next.
func refuseCycle(path []point) error {
	steps := []string{rules.Number(path[0].need)}
	for i, p := range path[1:] {
		switch from := path[i]; {
		case from.end && !p.end:
		case from.end:
			steps = append(steps, "parent of "+rules.Number(p.need))
		case p.end:
			steps = append(steps, "after "+rules.Number(p.need))
		default:
			steps = append(steps, "child of "+rules.Number(p.need))
		}
	}
	return rules.RefuseCycle(steps)
}
