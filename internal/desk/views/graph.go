package views

import (
	"context"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// MaxGraph is the most needs that a graph has.
const MaxGraph = 60

// A Scope says which needs a graph is of: those around one, those that fit all its other fields or, if it is empty, those that wait.
type Scope struct {
	Around, Epic room.Ref
	Tag, Plan    string
}

// A Graph is a part of the dependencies between needs.
type Graph struct {
	room.Notices
	Around *rules.Need
	Needs  []*rules.Need
	Links  map[int64][]Link // by need, from those of Needs that come before it
	Newest bool             // Needs starts with the newest work
	More   bool             // other needs belong in it

	// What it could be narrowed to.
	Facets *store.Facets
	Epics  []*rules.Need
}

// A Link says that a need comes after another: as its prerequisite or an ancestor's, or as its child.
type Link struct {
	From  int64
	State string
}

// The states of a link.
const (
	Met   = "met"
	Unmet = "unmet"
	Dead  = "dead" // it never will be met
)

// ReadGraph returns the needs in a scope. Where they are too many, it takes the nearest or the newest.
func ReadGraph(ctx context.Context, r *room.Room, scope Scope) (*Graph, error) {
	g := &Graph{}
	return g, look(ctx, r, &g.Notices, func(t *engine.Tx) (err error) {
		f := store.Filter{Plan: rules.Name(scope.Plan)}
		if tag := strings.TrimSpace(scope.Tag); tag != "" {
			f.Tags = []string{tag}
		}
		if scope.Epic != "" {
			epic, err := t.ResolveNeed(string(scope.Epic))
			if err != nil {
				return err
			}
			f.Below = epic.N
		}
		g.Needs, g.Facets, g.Epics = nil, t.Facets(f, rules.LiveStages, 1), t.Needs(t.LiveParents(MaxGraph))
		switch {
		case scope.Around != "":
			if g.Around, err = t.ResolveNeed(string(scope.Around)); err != nil {
				return err
			}
			g.add(t, g.Around.N)
			g.spread(t, 0)
		case f.Empty():
			g.Newest = true
			for _, n := range t.Sorted(f, []rules.Stage{rules.StageStuck, rules.StageWaiting}, "created", 0, 2*MaxGraph) {
				if from := len(g.Needs); !g.More && len(prerequisites(t, n)) > 0 {
					g.add(t, n.N)
					g.spread(t, from)
				}
			}
		default:
			for _, stages := range [][]rules.Stage{rules.LiveStages, rules.FinishedStages} {
				for _, n := range t.Sorted(f, stages, "created", 0, MaxGraph+1) {
					g.add(t, n.N)
				}
			}
		}
		g.link(t)
		return nil
	})
}

func (g *Graph) has(number int64) bool {
	return slices.ContainsFunc(g.Needs, func(n *rules.Need) bool { return n.N == number })
}

func (g *Graph) add(t *engine.Tx, numbers ...int64) {
	for _, number := range numbers {
		if g.More || g.has(number) {
			continue
		}
		if g.More = len(g.Needs) == MaxGraph; !g.More {
			g.Needs = append(g.Needs, t.Need(number))
		}
	}
}

// spread adds the neighbours of the needs from an index on, the nearest first.
func (g *Graph) spread(t *engine.Tx, from int) {
	for i := from; i < len(g.Needs) && !g.More; i++ {
		// The overview is about work to come, so it does not follow finished needs any further.
		if n := g.Needs[i]; g.Around != nil || n.Live() {
			for _, link := range prerequisites(t, n) {
				g.add(t, link.From)
			}
			g.add(t, t.FirstDependents(n.N, MaxGraph+1)...)
			if n.Children.All > 0 {
				g.add(t, t.Children(n.N)...)
			}
		}
	}
}

// prerequisites returns a need's own and those of its ancestors.
func prerequisites(t *engine.Tx, n *rules.Need) (all []Link) {
	for of := n; of != nil; of = t.Need(of.Parent) {
		for _, number := range of.After {
			link := Link{number, Met}
			if n.Live() && of.Live() && slices.Contains(of.Dead, number) {
				link.State = Dead
			} else if n.Live() && of.Live() && slices.Contains(of.Waits, number) {
				link.State = Unmet
			}
			if !slices.ContainsFunc(all, func(other Link) bool { return other.From == number }) {
				all = append(all, link)
			}
		}
	}
	return all
}

func (g *Graph) link(t *engine.Tx) {
	g.Links = map[int64][]Link{}
	for _, n := range g.Needs {
		g.Links[n.N] = slices.DeleteFunc(prerequisites(t, n), func(link Link) bool { return !g.has(link.From) })
	}
	for _, child := range g.Needs {
		link := Link{child.N, Met}
		if child.Live() {
			link.State = Unmet
		}
		if g.has(child.Parent) && !slices.ContainsFunc(g.Links[child.Parent], func(other Link) bool { return other.From == child.N }) {
			g.Links[child.Parent] = append(g.Links[child.Parent], link)
		}
	}
}
