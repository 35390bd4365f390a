package postings

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// An Index is a table with the number of blocks that it holds.
type Index struct {
	Table  Table
	Blocks int64
	// Far says that each use of the table is a round trip, so a search reads together what it may need.
	Far bool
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
	var bits []byte
	for _, key := range slices.Sorted(maps.Keys(b)) {
		bits = bits[:0]
		for _, word := range b[key] {
			bits = binary.LittleEndian.AppendUint64(bits, word)
		}
		offsets = list{entries: bits}.offsets(offsets[:0], p.named(key), 0)
		p.add(key, offsets)
	}
	p.flush()
	return pages
}

// Append adds the next block's pages, and takes each merge that is under way one step on.
func (x *Index) Append(pages []Page) {
	for _, page := range pages {
		x.Table.Put(page)
	}
	x.Blocks++
	for level := 1; level <= topLevel; level++ {
		if done, step := x.Blocks/levels[level].intake, x.Blocks%levels[level].intake; done > 0 && step < levels[level].steps {
			lo, hi := keysOf(level, step)
			x.merge(segment{level, done - 1}, lo, hi)
		}
	}
}

// Remove takes an entry out from under its keys. Nothing is left of a key that it alone had in its segment.
func (x *Index) Remove(seq int64, keys []uint32) {
	keys = slices.Sorted(slices.Values(keys))
	for i := 0; i < len(keys); {
		at := holding(keys[i], (seq-1)/BlockSize, x.Blocks)
		pages := x.Table.Pages(at.id(keys[i]), at.segment.id(math.MaxUint32), 1)
		if i++; len(pages) == 0 {
			continue
		}
		page := pages[0]
		x.Table.Drop(page.ID, page.ID)
		p := pager{segment: at.segment, put: x.Table.Put}
		for l := range lists(page.Lists) {
			of := p.named(l.name)
			p.add(l.name, slices.DeleteFunc(l.offsets(nil, of, 0), func(offset uint32) bool { return of.start()+int64(offset) == seq }))
		}
		p.flush()
		for i < len(keys) && at.id(keys[i]) <= page.ID && holding(keys[i], (seq-1)/BlockSize, x.Blocks) == at {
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
				key, of := keyOf(l.name), s.named(l.name)
				if s.id(l.name) <= last || holding(key, of.first, x.Blocks) != of {
					return ErrDamaged
				}
				last, offsets = s.id(l.name), l.offsets(offsets[:0], of, 0)
				for _, offset := range offsets {
					fn(key, of.start()+int64(offset))
				}
			}
			if last != page.ID {
				return ErrDamaged
			}
		}
	}
	return nil
}
