package postings

import "slices"

// pagesAtOnce bounds the memory of a merge or a check.
const pagesAtOnce = 64

// merge moves the keys from lo through hi out of a segment's children and into it.
func (x *Index) merge(into segment, lo, hi uint32) {
	children := into.children()
	var cursors []*cursor
	for _, child := range children {
		c := &cursor{table: x.Table, child: child, into: into, from: child.id(lo), through: child.id(hi)}
		c.advance()
		cursors = append(cursors, c)
	}
	p := pager{segment: into, put: x.Table.Put}
	var offsets []uint32
	for {
		if cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c.ended }); len(cursors) == 0 {
			break
		}
		least, sharing := cursors[0], 1
		for _, c := range cursors[1:] {
			if c.name < least.name {
				least, sharing = c, 1
			} else if c.name == least.name {
				sharing++
			}
		}
		// Most keys are in one child alone, and most of their bytes hold as they are.
		name, to := least.name, into.named(least.name)
		if l := least.list; sharing == 1 && least.part.first == to.first && (l.width > 0 || least.part.end == to.end) {
			p.addList(list{name, l.width, l.entries})
			least.advance()
			continue
		}
		offsets = offsets[:0]
		for _, c := range cursors {
			if c.name == name {
				offsets = c.list.offsets(offsets, c.part, uint32(c.part.start()-to.start()))
				c.advance()
			}
		}
		p.add(name, offsets)
	}
	p.flush()
	for _, child := range children {
		x.Table.Drop(child.id(lo), child.id(hi))
	}
}

// A cursor reads, in order, those of a child's lists that a merge moves.
type cursor struct {
	table         Table
	child, into   segment
	from, through int64 // the ids of the pages that it has yet to fetch
	pages         []Page

	ended bool
	list  list
	part  part
	name  uint32 // that the list gets
}

func (c *cursor) advance() {
	for {
		if len(c.pages) == 0 && c.from <= c.through {
			c.pages, c.from = c.table.Pages(c.from, c.through, pagesAtOnce), c.through+1
			if len(c.pages) == pagesAtOnce {
				c.from = c.pages[pagesAtOnce-1].ID + 1
			}
		}
		if c.ended = len(c.pages) == 0; c.ended {
			return
		}
		var ok bool
		if c.list, c.pages[0].Lists, ok = cutList(c.pages[0].Lists); ok {
			c.part = c.child.named(c.list.name)
			c.name = keyOf(c.list.name) + c.into.at(c.part.first).age
			return
		}
		c.pages = c.pages[1:]
	}
}
