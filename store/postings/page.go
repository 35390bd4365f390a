package postings

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"math/bits"
)

const denseAt = 32 // bits are quicker to compare, and are used once one entry in so many has the key

// ErrDamaged says that the table holds something that this package did not put there.
var ErrDamaged = errors.New("the table search is damaged")

// A list is stored in a page, by rising name. It has its name in four bytes; a varint of four times its length, plus its
// width; and its entries, as offsets from its part's first. With a width of 0 there is a bit for each entry of
// the part. Otherwise there are the gaps between them, little-endian in so many bytes. The largest gap leads to no entry.
type list struct {
	name    uint32
	width   int
	entries []byte
}

// cutList splits a page after its first list, if that can be read.
func cutList(page []byte) (l list, rest []byte, ok bool) {
	if len(page) <= 4 {
		return l, nil, false
	}
	head, n := binary.Uvarint(page[4:])
	if n <= 0 || head/4 > uint64(len(page)-4-n) {
		return l, nil, false
	}
	end := 4 + n + int(head/4)
	return list{binary.BigEndian.Uint32(page), int(head % 4), page[4+n : end]}, page[end:], true
}

// lists yields a page's lists, as far as they can be read.
func lists(page []byte) iter.Seq[list] {
	return func(yield func(list) bool) {
		for l, rest, ok := cutList(page); ok && yield(l); {
			l, rest, ok = cutList(rest)
		}
	}
}

// A bitmap has a bit for each entry of a part.
type bitmap []uint64

// mark sets the list's entries in an empty bitmap.
func (l list) mark(b bitmap) {
	if l.width == 0 {
		for i := range min(len(b), len(l.entries)/8) {
			b[i] = binary.LittleEndian.Uint64(l.entries[8*i:])
		}
		return
	}
	for offset := range l.gaps(64 * len(b)) {
		b[offset/64] |= 1 << (offset % 64)
	}
}

// stamp puts a stamp on the entries of a list of width 1, and may put zero on others.
func (l list) stamp(stamps []byte, stamp byte) {
	offset := uint(0)
	for _, gap := range l.entries {
		if offset += uint(gap); offset >= uint(len(stamps)) {
			return
		}
		stamps[offset] = stamp & byte((uint(gap)-math.MaxUint8)>>8) // a branch on the largest gap is mispredicted too often
	}
}

// meets reports whether any entry of a list of width 1 has a stamp, which is not zero.
func (l list) meets(stamps []byte, stamp byte) bool {
	offset := uint(0)
	for _, gap := range l.entries {
		if offset += uint(gap); offset >= uint(len(stamps)) {
			break
		}
		if stamps[offset] == stamp && gap != math.MaxUint8 {
			return true
		}
	}
	return false
}

// gaps yields the entries of a list of gaps, in a part of so many.
func (l list) gaps(size int) iter.Seq[uint] {
	return func(yield func(uint) bool) {
		offset, largest := uint(0), uint(1)<<(8*l.width)-1
		for i := 0; i+l.width <= len(l.entries); i += l.width {
			gap := uint(0)
			for j, b := range l.entries[i : i+l.width] {
				gap |= uint(b) << (8 * j)
			}
			if offset += gap; offset >= uint(size) || gap != largest && !yield(offset) {
				return
			}
		}
	}
}

// offsets appends the list's entries, each plus base.
func (l list) offsets(to []uint32, p part, base uint32) []uint32 {
	if l.width == 0 {
		for i, b := range l.entries[:min(len(l.entries), int(p.size()/8))] {
			for ; b != 0; b &= b - 1 {
				to = append(to, base+uint32(i*8+bits.TrailingZeros8(b)))
			}
		}
		return to
	}
	for offset := range l.gaps(int(p.size())) {
		to = append(to, base+uint32(offset))
	}
	return to
}

// encode returns the width and the bytes, which it appends, of some entries of a part.
func encode(to []byte, p part, offsets []uint32) (width int, entries []byte) {
	if int64(len(offsets)) >= p.size()/denseAt {
		to = append(to, make([]byte, p.size()/8)...)
		for _, offset := range offsets {
			to[offset>>3] |= 1 << (offset & 7)
		}
		return 0, to
	}
	// One more byte for each entry pays once most gaps would lead to none.
	for width = 1; width < 3 && int(offsets[len(offsets)-1]>>(8*width)) > len(offsets); {
		width++
	}
	previous, largest := uint32(0), uint32(1)<<(8*width)-1
	for _, offset := range offsets {
		for gap := largest; gap == largest; previous += gap {
			gap = min(offset-previous, largest)
			to = binary.LittleEndian.AppendUint32(to, gap)[:len(to)+width]
		}
	}
	return width, to
}
