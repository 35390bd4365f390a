package postings

import (
	"iter"
	"math/bits"
	"slices"
	"sync"
)

// A matcher intersects lists, a window at a time and the newest first, in memory that is used again.
type matcher struct {
	all, one bitmap         // of the window
	found    map[int64]list // by id; without entries where it knows that there is no list
	entries  []byte         // of the lists found
	stamps   []byte         // one for each entry of a window, of which none is later than stamp
	stamp    byte
}

var matchers = sync.Pool{New: func() any { return &matcher{found: map[int64]list{}} }}

func (m *matcher) forget() {
	clear(m.found)
	m.entries = m.entries[:0]
}

// read looks for the lists of some keys in some windows, with one page for each key and segment.
// That page has the first of them that is not yet known, and usually the others too.
func (m *matcher) read(x *Index, keys []uint32, windows ...part) {
	var ids []int64
	for _, window := range windows {
		for _, key := range keys {
			for p := range x.within(window, key) {
				if _, known := m.found[p.id(key)]; known {
					continue
				}
				ids = append(ids, p.id(key))
				for age := p.age; age <= p.segment.at(p.segment.first()).age; age++ {
					m.found[p.segment.id(key+age)] = list{}
				}
			}
		}
	}
	if len(ids) == 0 {
		return
	}
	x.Table.Seek(ids, func(id int64, page []byte) {
		s, last, end := segmentOf(id), uint32(id), keyOf(uint32(id))+KeyStep-1
		for l := range lists(page) {
			if l.name > end {
				return
			}
			if l.name >= last {
				m.entries = append(m.entries, l.entries...)
				l.entries, last = m.entries[len(m.entries)-len(l.entries):], l.name
				m.found[s.id(last)] = l
			}
		}
		for len(page) > 0 && last < end { // the next page may go on
			last++
			delete(m.found, s.id(last))
		}
	})
}

// byRarity sorts keys into groups whose lists were found to be of a like length, the shortest
// first. A key without any is a group of its own, since it alone is likely to end the search.
func (m *matcher) byRarity(keys []uint32) (groups [][]uint32) {
	length := map[uint32]int{}
	for _, l := range m.found {
		length[keyOf(l.name)] += len(l.entries)
	}
	keys = slices.SortedFunc(slices.Values(keys), func(a, b uint32) int { return length[a] - length[b] })
	for len(keys) > 0 {
		n := 1
		for n < len(keys) && length[keys[n]] < 4*length[keys[0]] {
			n++
		}
		groups, keys = append(groups, keys[:n]), keys[n:]
	}
	return groups
}

// match leaves in the bitmap all the window's entries that have the keys of every group, unless it
// reports that there are none. With rough it stops at the first group that leaves only a few.
func (m *matcher) match(x *Index, groups [][]uint32, window part, rough bool) bool {
	m.all = m.all[:0]
	for i, keys := range groups {
		if i > 0 && rough && m.all.atMost(window.size()/entryWorth) {
			break
		}
		if !m.occur(x, keys, window) || len(keys) > 1 && m.apart(x, keys[0], keys[1], window) {
			return false
		}
		for _, key := range keys {
			if !m.narrow(x, key, window) {
				return false
			}
		}
	}
	return true
}

// occur reads the keys' lists of a window, and reports whether each has one. From a near table it reads none after the first that has not.
func (m *matcher) occur(x *Index, keys []uint32, window part) bool {
	if x.Far {
		m.read(x, keys, window)
	}
	for i, key := range keys {
		m.read(x, keys[i:i+1], window)
		found := false
		for range m.lists(x, key, window) {
			found = true
		}
		if !found {
			return false
		}
	}
	return true
}

// lists yields the lists that were found of a key in a window, each with its part.
func (m *matcher) lists(x *Index, key uint32, window part) iter.Seq2[part, list] {
	return func(yield func(part, list) bool) {
		for p := range x.within(window, key) {
			if l := m.found[p.id(key)]; len(l.entries) > 0 && !yield(p, l) {
				return
			}
		}
	}
}

// apart may report that no entry of the window has both of two keys, which is how windows end in a search that goes far
// back. It looks only at lists of width 1, which take longest to mark. Stamping a byte takes half the time of setting a bit.
func (m *matcher) apart(x *Index, a, b uint32, window part) bool {
	if m.stamp++; m.stamp == 0 || int64(len(m.stamps)) < window.size() {
		m.stamps, m.stamp = append(m.stamps[:0], make([]byte, window.size())...), 1
	}
	for p, l := range m.lists(x, a, window) {
		if l.width != 1 {
			return false
		}
		l.stamp(m.stamps[p.start()-window.start():][:p.size()], m.stamp)
	}
	for p, l := range m.lists(x, b, window) {
		if l.width != 1 || l.meets(m.stamps[p.start()-window.start():][:p.size()], m.stamp) {
			return false
		}
	}
	return true
}

// narrow keeps those entries of all, which is the whole window if it is empty, that have a key, and reports whether any does.
func (m *matcher) narrow(x *Index, key uint32, window part) bool {
	one := append(m.one[:0], make(bitmap, window.size()/64)...)
	for p, l := range m.lists(x, key, window) {
		l.mark(one[(p.start()-window.start())/64:][:p.size()/64])
	}
	for i, word := range m.all {
		one[i] &= word
	}
	m.all, m.one = one, m.all
	return !one.atMost(0)
}

// atMost reports whether a bitmap has no more than n entries.
func (b bitmap) atMost(n int64) bool {
	for i := 0; i < len(b) && n >= 0; i++ {
		n -= int64(bits.OnesCount64(b[i]))
	}
	return n >= 0
}
