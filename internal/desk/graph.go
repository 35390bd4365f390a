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
	Filters       []filter
}

type node struct {
	*room.Need
	X, Y int

	before, after []*node
	links         map[*node]views.Link // from each of before
	ancestors     map[*node]bool       // true for those that still hold it up
	column, row   int
	placed        bool
}

type edge struct {
	views.Link
	To   int64
	Path string
}

const (
	nodeWidth, nodeHeight = 220, 84
	gapAcross, gapDown    = 56, 18
	screenColumns         = 5
	margin                = 6
)

func graphPage(v *visit, p *page) error {
	query := v.URL.Query()
	scope := views.Scope{Around: room.Ref(query.Get("need")), Epic: room.Ref(query.Get("parent")), Tag: query.Get("tag"), Plan: query.Get("plan")}
	g, err := views.ReadGraph(v.Context(), v.room, scope)
	if err != nil {
		return err
	}
	d := layOutGraph(g)
	var epics []choice
	for _, n := range g.Epics {
		epics = append(epics, choice{Label: fmt.Sprintf("#%d %s", n.N, n.Title), Value: string(room.N(n.N))})
	}
	d.Filters = []filter{v.filter("Plan", "plan", counted(g.Facets.Plans)), v.filter("Epic", "parent", epics), v.filter("Tag", "tag", counted(g.Facets.Tags))}
	p.Title, p.Tab, p.template, p.Data = "Dependencies", "graph", "graph", d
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
		n.link(g, byNumber)
	}
	order := slices.Clone(d.Nodes)
	if g.Newest {
		slices.Reverse(order)
	}
	// Families stand side by side as far as they fit a screen.
	var left, top, bottom int
	for _, n := range order {
		if n.placed {
			continue
		}
		family := n.family(nil)
		columns, rows := place(family)
		if left > 0 && left+columns > screenColumns {
			left, top = 0, bottom
		}
		for _, n := range family {
			n.X, n.Y = margin+(left+n.column)*(nodeWidth+gapAcross), margin+(top+n.row)*(nodeHeight+gapDown)
		}
		left, bottom = left+columns, max(bottom, top+rows)
	}
	for _, n := range d.Nodes {
		d.Width, d.Height = max(d.Width, n.X+nodeWidth+margin), max(d.Height, n.Y+nodeHeight+gapDown)
		for _, first := range n.before {
			d.Edges = append(d.Edges, connect(first, n))
		}
	}
	return d
}

// link finds a node's column and its edges. It leaves out an edge that a longer path
// implies, but one that holds the node up only if all of that path does too.
func (n *node) link(g *views.Graph, byNumber map[int64]*node) {
	if n.ancestors != nil {
		return
	}
	n.ancestors, n.links = map[*node]bool{}, map[*node]views.Link{}
	for _, link := range g.Links[n.N] {
		first := byNumber[link.From]
		first.link(g, byNumber)
		n.links[first], n.before, n.column = link, append(n.before, first), max(n.column, min(first.column+1, views.MaxGraph))
		for ancestor, holds := range first.ancestors {
			n.ancestors[ancestor] = n.ancestors[ancestor] || holds && link.State == views.Unmet
		}
	}
	n.before = slices.DeleteFunc(n.before, func(first *node) bool {
		holds, implied := n.ancestors[first]
		state := n.links[first].State
		return implied && state == views.Met || holds && state == views.Unmet
	})
	for _, first := range n.before {
		n.ancestors[first], first.after = n.links[first].State == views.Unmet, append(first.after, n)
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

// place gives connected nodes their rows, each as near to its prerequisites as
// it can be, and returns how many columns and rows they take.
func place(family []*node) (width, height int) {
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
		free := 0
		for _, n := range column {
			n.row = max(n.row, free)
			free, width = n.row+1, n.column+1
		}
		height = max(height, free)
	}
	return width, height
}

// connect draws an edge. One that skips columns runs in the gap between two rows, so it passes through no need.
func connect(from, to *node) edge {
	curve := func(x, y, endY int) string {
		return fmt.Sprintf(" C%d %d %[1]d %[3]d %d %[3]d", x+gapAcross/2, y, endY, x+gapAcross)
	}
	x, y := from.X+nodeWidth, from.Y+nodeHeight/2
	e := edge{Path: fmt.Sprintf("M%d %d", x, y), Link: to.links[from], To: to.N}
	if to.column > from.column+1 {
		gap := from.Y + nodeHeight + gapDown/2
		e.Path += curve(x, y, gap) + fmt.Sprintf(" H%d", to.X-gapAcross)
		x, y = to.X-gapAcross, gap
	}
	e.Path += curve(x, y, to.Y+nodeHeight/2)
	return e
}
