package postings

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"sync"
)

// Matching yields, newest first, the entries before a seq that have all the keys, of which there must be one.
// The table may be used in between.
func (x *Index) Matching(keys []uint32, before int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for window, matches := range x.windows(keys, func(s segment) bool { return s.start() < before }) {
			for i := len(matches) - 8; i >= 0; i -= 8 {
				for word := binary.LittleEndian.Uint64(matches[i:]); word != 0; {
					bit := bits.Len64(word) - 1
					if seq := window.start() + int64(8*i+bit); seq < before && !yield(seq) {
						return
					}
					word &^= 1 << bit
				}
			}
		}
	}
}

// Among is [Index.Matching] for some entries alone, which must ascend.
func (x *Index) Among(keys []uint32, seqs []int64) iter.Seq[int64] {
	in := func(s segment) []int64 {
		from, _ := slices.BinarySearch(seqs, s.start())
		to, _ := slices.BinarySearch(seqs, s.start()+s.size())
		return seqs[from:to]
	}
	return func(yield func(int64) bool) {
		for window, matches := range x.windows(keys, func(s segment) bool { return len(in(s)) > 0 }) {
			for _, seq := range slices.Backward(in(window)) {
				if offset := seq - window.start(); matches[offset>>3]>>(offset&7)&1 == 1 && !yield(seq) {
					return
				}
			}
		}
	}
}

const firstReach = 32 // blocks

// windows yields, newest first, those of the key 0's segments that are wanted and in which all the keys
// occur, each with a bitmap of the entries that have them all. Each reading goes 64 times as far back as the last.
func (x *Index) windows(keys []uint32, wanted func(segment) bool) iter.Seq2[segment, []byte] {
	return func(yield func(segment, []byte) bool) {
		m := matchers.Get().(*matcher)
		defer matchers.Put(m)
		for block, reach := x.Blocks-1, int64(firstReach); block >= 0; reach = min(64*reach, 2*blocksIn(topLevel)) {
			var batch []segment
			for from := block; block >= 0; {
				w := holding(0, block, x.Blocks)
				if len(batch) > 0 && from-block+blocksIn(w.level) > reach {
					break
				}
				if block -= blocksIn(w.level); wanted(w) {
					batch = append(batch, w)
				}
			}
			found := m.read(x, keys, batch)
			for _, window := range batch {
				if matches := m.intersect(x, keys, window, found); matches != nil && !yield(window, matches) {
					return
				}
			}
		}
	}
}

// within yields the segments that hold a key's postings of a window, which is one of the key 0's segments.
func (x *Index) within(window segment, key uint32) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		for block := window.n * blocksIn(window.level); block < (window.n+1)*blocksIn(window.level); {
			s := holding(key, block, x.Blocks)
			if block += blocksIn(s.level); !yield(s) {
				return
			}
		}
	}
}

// read returns the lists of some keys in some windows, by the id of segment and key.
func (m *matcher) read(x *Index, keys []uint32, windows []segment) map[int64]list {
	ids := make([]int64, 0, len(keys)*len(windows))
	for _, window := range windows {
		for _, key := range keys {
			for s := range x.within(window, key) {
				ids = append(ids, s.id(key))
			}
		}
	}
	found := make(map[int64]list, len(ids))
	m.lists = m.lists[:0]
	x.Table.Seek(ids, func(id int64, page []byte) {
		for l := range lists(page) {
			if l.key == uint32(id) {
				m.lists = append(m.lists, l.entries...)
				found[id] = list{l.key, m.lists[len(m.lists)-len(l.entries):]}
			}
			if l.key >= uint32(id) {
				break
			}
		}
	})
	return found
}

// A matcher has two bitmaps and the lists of one reading, in memory that is used again.
type matcher struct{ all, one, lists []byte }

var matchers = sync.Pool{New: func() any { return new(matcher) }}

// intersect returns a bitmap of the window's entries that have all the keys, or nil if it knows of none.
func (m *matcher) intersect(x *Index, keys []uint32, window segment, found map[int64]list) []byte {
	part := func(bitmap []byte, s segment) []byte { return bitmap[(s.start()-window.start())/8:][:s.size()/8] }
	for i, key := range keys {
		bitmap := m.one[:0]
		for s := range x.within(window, key) {
			if l, has := found[s.id(key)]; has && (i == 0 || l.mayMeet(part(m.all, s))) {
				if len(bitmap) == 0 {
					bitmap = append(bitmap, make([]byte, window.size()/8)...)
				}
				l.mark(part(bitmap, s))
			}
		}
		if len(bitmap) == 0 {
			return nil
		}
		for j := 0; i > 0 && j < len(bitmap); j += 8 {
			binary.LittleEndian.PutUint64(bitmap[j:], binary.LittleEndian.Uint64(bitmap[j:])&binary.LittleEndian.Uint64(m.all[j:]))
		}
		m.all, m.one = bitmap, m.all
	}
	return m.all
}
