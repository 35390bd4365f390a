package plan

import (
	"math/big"
	"slices"

	"dispatchroom/room/rules"
)

// A Shape says how a plan's work can be spread over seats. It names needs by their keys, and leaves out epics and other plans.
type Shape struct {
	// Rounds has the needs that can go side by side, if each takes as long as any other.
	Rounds [][]string `json:"rounds"`
	// Chain is the longest run of needs of which each waits for the one before.
	Chain []string `json:"chain"`
	// Overlaps has the first pairs that nothing orders, and that files will keep from being held together.
	Overlaps []Overlap `json:"overlaps,omitempty"`
}

// An Overlap is two needs, and a path that both touch.
type Overlap struct {
	First  string `json:"first"`
	Second string `json:"second"`
	Path   string `json:"path"`
}

const maxOverlaps = 50

// A moment is a point in a plan's course.
type moment struct {
	rounds int      // that have passed
	last   *Item    // whose end it had to wait for longest
	ended  *big.Int // a bit for each item that has ended by then
}

func (m moment) andAfter(other moment) moment {
	if other.rounds > m.rounds {
		m.rounds, m.last = other.rounds, other.last
	}
	m.ended = new(big.Int).Or(m.ended, other.ended)
	return m
}

// A course works out when each item's work starts. The plan must have no cycle.
type course struct {
	index       map[*Item]int
	children    map[*Item][]*Item
	opens, work map[*Item]moment
}

// open returns when an item's prerequisites, and those of its ancestors, have ended.
func (c *course) open(it *Item) moment {
	m, known := c.opens[it]
	if known {
		return m
	}
	m.ended = new(big.Int)
	if it.Parent != nil && it.Parent.Item != nil {
		m = c.open(it.Parent.Item)
	}
	for _, l := range it.After {
		if l.Item != nil {
			m = m.andAfter(c.end(l.Item))
		}
	}
	c.opens[it] = m
	return m
}

// start returns when its children have ended too.
func (c *course) start(it *Item) moment {
	m, known := c.work[it]
	if known {
		return m
	}
	m = c.open(it)
	for _, child := range c.children[it] {
		m = m.andAfter(c.end(child))
	}
	c.work[it] = m
	return m
}

func (c *course) end(it *Item) moment {
	m := c.start(it)
	if it.Epic {
		return m
	}
	return moment{m.rounds + 1, it, new(big.Int).SetBit(m.ended, c.index[it], 1)}
}

// Shape returns that of a plan which the room's rules have found to have no cycle.
func (p *Plan) Shape() *Shape {
	c := &course{map[*Item]int{}, map[*Item][]*Item{}, map[*Item]moment{}, map[*Item]moment{}}
	for i, it := range p.Items {
		c.index[it] = i
		if it.Parent != nil {
			c.children[it.Parent.Item] = append(c.children[it.Parent.Item], it)
		}
	}
	shape := &Shape{Rounds: [][]string{}, Chain: []string{}}
	var last *Item
	var filed []*Item
	for _, it := range p.Items {
		if it.Epic {
			continue
		}
		round := c.start(it).rounds
		for len(shape.Rounds) <= round {
			shape.Rounds, last = append(shape.Rounds, nil), it
		}
		shape.Rounds[round] = append(shape.Rounds[round], it.Key)
		if len(it.Files) > 0 {
			filed = append(filed, it)
		}
	}
	for ; last != nil; last = c.start(last).last {
		shape.Chain = append(shape.Chain, last.Key)
	}
	slices.Reverse(shape.Chain)
	shape.Overlaps = c.overlaps(filed)
	return shape
}

func (c *course) overlaps(filed []*Item) (all []Overlap) {
	for i, first := range filed {
		its, before := rules.TerritoryOf([]rules.Reservation{{Need: 1, Paths: first.Files}}), c.start(first).ended
		for _, second := range filed[i+1:] {
			if c.start(second).ended.Bit(c.index[first]) == 1 || before.Bit(c.index[second]) == 1 {
				continue
			}
			if hit, path := its.Overlap(second.Files); hit != 0 {
				all = append(all, Overlap{first.Key, second.Key, path})
			}
			if len(all) == maxOverlaps {
				return all
			}
		}
	}
	return all
}
