package postings

import (
	"iter"
	"math/bits"
	"slices"
)

// Matching yields, newest first, the entries before a seq that have all the keys, of which there must be one.
// It may add a few that have only the rarest, where those cost less to read than the others' lists.
// The table may be used in between.
func (x *Index) Matching(keys []uint32, before int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for window, matches := range x.windows(keys, true, func(s part) bool { return s.start() < before }) {
			for i, word := range slices.Backward(matches) {
				for word != 0 {
					bit := bits.Len64(word) - 1
					if seq := window.start() + int64(64*i+bit); seq < before && !yield(seq) {
						return
					}
					word &^= 1 << bit
				}
			}
		}
	}
}

// Among yields, newest first, exactly those of some entries that have all the keys. The entries must ascend.
func (x *Index) Among(keys []uint32, seqs []int64) iter.Seq[int64] {
	in := func(s part) []int64 {
		from, _ := slices.BinarySearch(seqs, s.start())
		to, _ := slices.BinarySearch(seqs, s.start()+s.size())
		return seqs[from:to]
	}
	return func(yield func(int64) bool) {
		for window, matches := range x.windows(keys, false, func(s part) bool { return len(in(s)) > 0 }) {
			for _, seq := range slices.Backward(in(window)) {
				if offset := seq - window.start(); matches[offset/64]>>(offset%64)&1 == 1 && !yield(seq) {
					return
				}
			}
		}
	}
}

const (
	firstReach = 160     // blocks, which is all of the lower three levels
	entryWorth = 1 << 15 // reading an entry costs about as much as some common keys' lists for so many
)

// windows yields, newest first, those of the key 0's parts that are wanted and in which all the keys occur,
// each with a bitmap of the entries that have them all. The first reading is short, and shows which keys are rare.
// Further back it reads those first, and the others only in windows where something, or with rough where much, is left.
func (x *Index) windows(keys []uint32, rough bool, wanted func(part) bool) iter.Seq2[part, bitmap] {
	return func(yield func(part, bitmap) bool) {
		m := matchers.Get().(*matcher)
		defer matchers.Put(m)
		groups := [][]uint32{keys}
		for end, reach := x.Blocks, int64(firstReach); end > 0; reach = 2 * levels[topLevel].span {
			var batch []part
			batch, end = x.reach(end, reach, wanted)
			if m.forget(); x.Far {
				m.read(x, groups[0], batch...)
			}
			for _, window := range batch {
				if m.match(x, groups, window, rough) && !yield(window, m.all) {
					return
				}
			}
			if len(groups) == 1 && end > 0 {
				groups = m.byRarity(keys)
			}
		}
	}
}

// reach returns, newest first, the wanted windows before a block that make up at most
// so many blocks, or else one, and the block before which the next of them ends.
func (x *Index) reach(end, blocks int64, wanted func(part) bool) (batch []part, next int64) {
	for end > 0 {
		w := holding(0, end-1, x.Blocks)
		if wanted(w) {
			if blocks -= w.end - w.first; blocks < 0 && len(batch) > 0 {
				break
			}
			batch = append(batch, w)
		}
		end = w.first
	}
	return batch, end
}

// within yields the parts that hold a key's postings of a window.
func (x *Index) within(window part, key uint32) iter.Seq[part] {
	return func(yield func(part) bool) {
		for block := window.first; block < window.end; {
			p := holding(key, block, x.Blocks)
			if block = p.end; !yield(p) {
				return
			}
		}
	}
}
