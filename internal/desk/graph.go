package desk

import (
	"cmp"
	"fmt"
	"slices"

	"dispatchroom/internal/desk/views"
	"dispatchroom/room"
)

// A drawing is a graph laid out on a grid, with each need to the right of those that come first.
type drawing struct {
	*views.Graph
	Width, Height int
	Nodes         []*node
	Edges         []edge
}

type node struct {
	*room.Need
	X, Y int

	before, after []*node
	ancestors     map[*node]bool
	column, row   int
	placed        bool
}

type edge struct {
	Path, Class string
}

const (
	nodeWidth, nodeHeight = 220, 84
	gapAcross, gapDown    = 56, 18
	margin                = 6
)

func graphPage(v *visit, p *page) error {
	g, err := views.ReadGraph(v.Context(), v.room, room.Ref(v.URL.Query().Get("need")))
	if err != nil {
		return err
	}
	p.Title, p.Tab, p.template, p.Data = "Dependencies", "graph", "graph", layOutGraph(g)
	return nil
}

func layOutGraph(g *views.Graph) drawing {
	d := drawing{Graph: g}
	byNumber := map[int64]*node{}
	for _, n := range g.Needs {
		byNumber[n.N] = &node{Need: n}
		d.Nodes = append(d.Nodes, byNumber[n.N])
	}
	slices.SortFunc(d.Nodes, func(a, b *node) int { return cmp.Compare(a.N, b.N) })
	for _, n := range d.Nodes {
		n.link(byNumber)
	}
	top := 0
	for _, n := range d.Nodes {
		if !n.placed {
			top = place(n.family(nil), top)
		}
	}
	for _, n := range d.Nodes {
		d.Width, d.Height = max(d.Width, n.X+nodeWidth+margin), max(d.Height, n.Y+nodeHeight+gapDown)
		for _, first := range n.before {
			d.Edges = append(d.Edges, connect(first, n))
		}
	}
	return d
}

// link finds a node's column and its edges, leaving out each edge that a longer path implies.
func (n *node) link(byNumber map[int64]*node) {
	if n.ancestors != nil {
		return
	}
	n.ancestors = map[*node]bool{}
	for _, number := range n.After {
		if first := byNumber[number]; first != nil {
			first.link(byNumber)
			n.before, n.column = append(n.before, first), max(n.column, first.column+1)
			for ancestor := range first.ancestors {
				n.ancestors[ancestor] = true
			}
		}
	}
	n.before = slices.DeleteFunc(n.before, func(first *node) bool { return n.ancestors[first] })
	for _, first := range n.before {
		n.ancestors[first], first.after = true, append(first.after, n)
	}
}

// family adds to a list all the nodes that are connected to n.
func (n *node) family(all []*node) []*node {
	n.placed, all = true, append(all, n)
	for _, next := range slices.Concat(n.before, n.after) {
		if !next.placed {
			all = next.family(all)
		}
	}
	return all
}

// place gives connected nodes their rows from top down, each as near to its
// prerequisites as it can be, and returns the first row below them.
func place(family []*node, top int) (below int) {
	var columns [views.MaxGraph + 1][]*node
	for _, n := range family {
		if len(n.before) == 0 && len(n.after) > 0 {
			n.column = max(0, slices.MinFunc(n.after, func(a, b *node) int { return cmp.Compare(a.column, b.column) }).column-1)
		}
		columns[n.column] = append(columns[n.column], n)
	}
	for _, column := range columns {
		for _, n := range column {
			for _, first := range n.before {
				n.row += first.row
			}
			n.row /= max(len(n.before), 1)
		}
		// Those without prerequisites have no row to be near, and go last.
		slices.SortStableFunc(column, func(a, b *node) int {
			return cmp.Or(cmp.Compare(min(len(b.before), 1), min(len(a.before), 1)), cmp.Compare(a.row, b.row))
		})
		free := top
		for _, n := range column {
			n.row = max(n.row, free)
			n.X, n.Y = margin+n.column*(nodeWidth+gapAcross), margin+n.row*(nodeHeight+gapDown)
			free = n.row + 1
		}
		below = max(below, free)
	}
	return below
}

// connect draws an edge. One that skips columns runs in the gap between two rows, so it passes through no need.
func connect(from, to *node) edge {
	curve := func(x, y, endY int) string {
		return fmt.Sprintf(" C%d %d %[1]d %[3]d %d %[3]d", x+gapAcross/2, y, endY, x+gapAcross)
	}
	x, y := from.X+nodeWidth, from.Y+nodeHeight/2
	e := edge{Path: fmt.Sprintf("M%d %d", x, y), Class: "met"}
	if to.column > from.column+1 {
		gap := from.Y + nodeHeight + gapDown/2
		e.Path += curve(x, y, gap) + fmt.Sprintf(" H%d", to.X-gapAcross)
		x, y = to.X-gapAcross, gap
	}
	e.Path += curve(x, y, to.Y+nodeHeight/2)
	if slices.Contains(to.Dead, from.N) {
		e.Class = "dead"
	} else if slices.Contains(to.Waits, from.N) {
		e.Class = "unmet"
	}
	return e
}
