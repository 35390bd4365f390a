package postings

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// An Index is a table with the number of blocks that it holds.
type Index struct {
	Table  Table
	Blocks int64
}

// A Block collects the keys of one block's entries.
type Block map[uint32][BlockSize / 64]uint64

// Add files an entry under keys, which may repeat.
func (b Block) Add(seq int64, keys []uint32) {
	offset := (seq - 1) % BlockSize
	for _, key := range keys {
		entries := b[key]
		entries[offset/64] |= 1 << (offset % 64)
		b[key] = entries
	}
}

// Pages encodes the block as the nth, counting from zero.
func (b Block) Pages(n int64) (pages []Page) {
	p := pager{segment: segment{0, n}, put: func(page Page) { pages = append(pages, page) }}
	var offsets []uint32
	var bitmap []byte
	for _, key := range slices.Sorted(maps.Keys(b)) {
		bitmap = bitmap[:0]
		for _, word := range b[key] {
			bitmap = binary.LittleEndian.AppendUint64(bitmap, word)
		}
		offsets = list{key, bitmap}.offsets(offsets[:0], p.segment, 0)
		p.add(key, offsets)
	}
	p.end()
	return pages
}

// Append adds the next block's pages, and takes each merge that is under way one step on.
func (x *Index) Append(pages []Page) {
	for _, page := range pages {
		x.Table.Put(page)
	}
	x.Blocks++
	for level := 1; level <= topLevel; level++ {
		if done, step := x.Blocks/blocksIn(level), x.Blocks%blocksIn(level); done > 0 && step < blocksIn(level-1) {
			lo, hi := keysOf(level, step)
			x.merge(segment{level, done - 1}, lo, hi)
		}
	}
}

// pagesAtOnce bounds the memory of a merge or a check.
const pagesAtOnce = 64

// merge moves the keys from lo through hi out of a segment's children and into it.
func (x *Index) merge(into segment, lo, hi uint32) {
	type part struct {
		list
		child int
	}
	p := pager{segment: into, put: x.Table.Put}
	var parts []part
	var offsets []uint32
	for from, more := lo, true; more; {
		through := hi // as far as every child's pages are at hand
		parts = parts[:0]
		for i := range fan {
			pages := x.Table.Pages(into.child(i).id(from), into.child(i).id(hi), pagesAtOnce)
			if len(pages) == pagesAtOnce {
				through = min(through, uint32(pages[pagesAtOnce-1].ID))
			}
			for _, page := range pages {
				for l := range lists(page.Lists) {
					parts = append(parts, part{l, i})
				}
			}
		}
		parts = slices.DeleteFunc(parts, func(p part) bool { return p.key < from || p.key > through })
		slices.SortFunc(parts, func(a, b part) int { return cmp.Or(cmp.Compare(a.key, b.key), a.child-b.child) })
		for i, part := range parts {
			child := into.child(part.child)
			if offsets = part.offsets(offsets, child, uint32(child.start()-into.start())); i+1 == len(parts) || parts[i+1].key != part.key {
				p.add(part.key, offsets)
				offsets = offsets[:0]
			}
		}
		from, more = through+1, through < hi
	}
	p.end()
	for i := range fan {
		x.Table.Drop(into.child(i).id(lo), into.child(i).id(hi))
	}
}

// Remove takes an entry out from under its keys. Nothing is left of a key that it alone had in its segment.
func (x *Index) Remove(seq int64, keys []uint32) {
	keys = slices.Sorted(slices.Values(keys))
	for i := 0; i < len(keys); {
		s := holding(keys[i], (seq-1)/BlockSize, x.Blocks)
		pages := x.Table.Pages(s.id(keys[i]), s.id(math.MaxUint32), 1)
		if i++; len(pages) == 0 {
			continue
		}
		page := pages[0]
		x.Table.Drop(page.ID, page.ID)
		p := pager{segment: s, put: x.Table.Put}
		for l := range lists(page.Lists) {
			p.add(l.key, slices.DeleteFunc(l.offsets(nil, s, 0), func(offset uint32) bool { return s.start()+int64(offset) == seq }))
		}
		p.end()
		for i < len(keys) && s.id(keys[i]) <= page.ID && holding(keys[i], (seq-1)/BlockSize, x.Blocks) == s {
			i++
		}
	}
}

// Each calls fn for every posting. It returns [ErrDamaged] if one is not where a search would look for it.
func (x *Index) Each(fn func(key uint32, seq int64)) error {
	var offsets []uint32
	last := int64(-1) // the id that the last list would give its page
	for from, more := int64(math.MinInt64), true; more; from = last + 1 {
		pages := x.Table.Pages(from, math.MaxInt64, pagesAtOnce)
		more = len(pages) == pagesAtOnce
		for _, page := range pages {
			s := segmentOf(page.ID)
			if page.ID < 0 || s.level > topLevel {
				return ErrDamaged
			}
			for l := range lists(page.Lists) {
				if s.id(l.key) <= last || holding(l.key, s.n*blocksIn(s.level), x.Blocks) != s {
					return ErrDamaged
				}
				last, offsets = s.id(l.key), l.offsets(offsets[:0], s, 0)
				for _, offset := range offsets {
					fn(l.key, s.start()+int64(offset))
				}
			}
			if last != page.ID {
				return ErrDamaged
			}
		}
	}
	return nil
}
