package tracker

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// settle runs once all tasks are read: it resolves the references, and finds the tree, the order and what is ready.
func (s *Source) settle() error {
	if s.buffer != nil {
		if err := s.buffer.Flush(); err != nil {
			return err
		}
	}
	live, index := s.index()
	s.byAge(live)
	for _, i := range live {
		if err := s.resolve(i, index); err != nil {
			return err
		}
	}
	s.awaitChildren(live)
	topDown := s.nest(live)
	s.fitStates(topDown)
	s.sort(live)
	s.keepRoomOrder()
	s.compareReady(topDown)
	return nil
}

// keepRoomOrder sorts the tasks that have a room's number by that, within the places that they hold.
func (s *Source) keepRoomOrder() {
	numbered := slices.DeleteFunc(slices.Clone(s.order), func(i int32) bool { return s.nodes[i].number == 0 })
	slices.SortStableFunc(numbered, func(i, j int32) int { return cmp.Compare(s.nodes[i].number, s.nodes[j].number) })
	for position, i := range s.order {
		if s.nodes[i].number != 0 {
			s.order[position], s.nodes[numbered[0]].position, numbered = numbered[0], int32(position), numbered[1:]
		}
	}
}

// byAge sorts the oldest first, as a room offers them, or by a room's numbers if all have one.
// Times are of no use for that unless all tasks have one.
func (s *Source) byAge(live []int32) {
	undated := time.Time{}.UnixMilli()
	dated := !slices.ContainsFunc(live, func(i int32) bool { return s.nodes[i].created == undated })
	numbered := !slices.ContainsFunc(live, func(i int32) bool { return s.nodes[i].number == 0 })
	slices.SortFunc(live, func(i, j int32) int {
		switch a, b := &s.nodes[i], &s.nodes[j]; {
		case numbered && a.number != b.number:
			return cmp.Compare(a.number, b.number)
		case dated && a.created != b.created:
			return cmp.Compare(a.created, b.created)
		case s.Format != Board: // whose file has them in order
			return cmp.Or(compareIDs(a.key, b.key), cmp.Compare(i, j))
		}
		return cmp.Compare(i, j)
	})
}

// compareIDs compares runs of digits as numbers, so that 1.2 comes before 1.10.
func compareIDs(a, b string) int {
	digits := func(s string) (n int) {
		for n < len(s) && '0' <= s[n] && s[n] <= '9' {
			n++
		}
		return n
	}
	for a != "" && b != "" {
		i, j := digits(a), digits(b)
		order := cmp.Compare(a[0], b[0])
		if i > 0 && j > 0 {
			x, y := strings.TrimLeft(a[:i], "0"), strings.TrimLeft(b[:j], "0")
			order = cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
		}
		if order != 0 {
			return order
		}
		a, b = a[max(i, 1):], b[max(j, 1):]
	}
	return cmp.Compare(len(a), len(b))
}

// index returns the tasks to import, and which task each key stands for.
func (s *Source) index() (live []int32, index map[string]int32) {
	index = make(map[string]int32, len(s.nodes))
	stale := make([]bool, len(s.nodes))
	for i := range int32(len(s.nodes)) {
		n := &s.nodes[i]
		n.position = -1
		j, taken := index[n.key]
		if !taken {
			index[n.key] = i
			continue
		}
		switch other := &s.nodes[j]; {
		case s.Format == Beads && n.created == other.created:
			// A union merge in git leaves both sides' lines of one issue.
			newer, older := i, j
			if other.updated > n.updated {
				newer, older = j, i
			}
			index[n.key], stale[older] = newer, true
			s.nodes[newer].copies = append(append(s.nodes[older].copies, s.nodes[newer].copies...), older)
			s.finding(DuplicateID, n.id, "is in the file twice: the later update is imported, with the notes of both")
		default:
			if n.rank < other.rank {
				index[n.key] = i
			}
			if s.Format == Backlog && max(n.rank, other.rank) <= completedFolder {
				n.meets, other.meets = false, false // Backlog.md does not choose between them
			}
			s.finding(DuplicateID, n.id, "is the id of two tasks: both are imported, and references go to the first that is not archived")
		}
	}
	for i := range int32(len(s.nodes)) {
		n := &s.nodes[i]
		if stale[i] {
			continue
		}
		if n.state == deleted {
			s.finding(LeftOut, n.id, "was deleted")
			continue
		}
		live = append(live, i)
		if n.alias == "" || n.alias == n.key {
			continue
		}
		if j, taken := index[n.alias]; !taken || n.rank < s.nodes[j].rank {
			index[n.alias] = i
		}
	}
	return live, index
}

// A point is twice a node's index for that task's start, and one more for its end. A task starts after
// its parent has started and its prerequisites have ended. It ends after its own start and its children's ends.
type point int32

// earlier returns the k-th of the points directly before p, or -1 where that place is empty. The edge is that of a dependency.
func (s *Source) earlier(p point, k int) (before point, by *edge, more bool) {
	switch n, end := &s.nodes[p/2], p%2 == 1; {
	case end && k == 0:
		return p - 1, nil, true
	case end && k <= len(n.children):
		return point(2*n.children[k-1] + 1), nil, true
	case end || k > len(n.edges):
		return -1, nil, false
	case k == 0:
		return max(point(2*n.parent), -1), nil, true
	case n.edges[k-1].waits():
		return point(2*n.edges[k-1].to + 1), &n.edges[k-1], true
	}
	return -1, nil, true
}

func (e *edge) waits() bool { return e.gates && e.kind == DependsOn }

// A frame is a point on the stack of a walk. last and idle are the depths of the nearest frames below that were
// left by a dependency, and by one that keeps nothing waiting. They are -1 if there is none.
type frame struct {
	at         point
	last, idle int
}

// sort puts every task after its parent and its prerequisites, by a depth-first walk from each root in turn.
// A cycle is cut at a dependency that keeps nothing waiting if it has one, and otherwise at its last.
func (s *Source) sort(roots []int32) {
	const visited = -1
	var stack []frame
	next := make([]int32, 2*len(s.nodes))  // which of each point's earlier ones to look at
	depth := make([]int32, 2*len(s.nodes)) // its place on the stack, from 1
	push := func(f frame) {
		stack = append(stack, f)
		depth[f.at] = int32(len(stack))
	}
	for _, root := range roots {
		if depth[2*root] != visited {
			push(frame{point(2 * root), -1, -1})
		}
		for len(stack) > 0 {
			top := len(stack) - 1
			f := stack[top]
			before, by, more := s.earlier(f.at, int(next[f.at]))
			if by != nil {
				if f.last = top; s.nodes[by.to].state == Done || s.nodes[f.at/2].state.Finished() {
					f.idle = top
				}
			}
			switch {
			case !more:
				if f.at%2 == 0 {
					s.nodes[f.at/2].position = int32(len(s.order))
					s.order = append(s.order, int32(f.at/2))
				}
				stack, depth[f.at] = stack[:top], visited
			case before < 0 || depth[before] == visited:
				next[f.at]++
			case depth[before] == 0:
				push(frame{before, f.last, f.idle})
			default:
				first, cut := int(depth[before])-1, f.last
				if f.idle >= first {
					cut = f.idle
				}
				_, e, _ := s.earlier(stack[cut].at, int(next[stack[cut].at]))
				s.cutCycle(e, stack[first:], cut-first)
				for _, above := range stack[cut+1:] {
					depth[above.at] = 0
				}
				stack = stack[:cut+1]
			}
		}
	}
}

// cutCycle makes a link of the dependency by which a loop leaves one of its frames.
func (s *Source) cutCycle(e *edge, loop []frame, from int) {
	const named = 9
	e.gates = false
	var path []string
	for i := 0; i < len(loop) && len(path) <= named; i++ {
		path = slices.Compact(append(path, s.nodes[loop[(from+i)%len(loop)].at/2].id))
	}
	if len(path) > named {
		path[named] = "…"
	}
	if len(path) == 1 || path[len(path)-1] != path[0] {
		path = append(path, path[0])
	}
	s.finding(Cycle, path[0], "%s is a cycle: its dependency on %s is kept as a link", strings.Join(path, " → "), e.id)
}
