package postings

import (
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
)

// A page is a run of lists by rising key. Each has its key in four bytes, its length as a varint, and then
// its entries as offsets from the segment's first: a bit for each entry of the segment if one in
// denseAt has the key, and otherwise, which is always shorter, the gaps between them.
const (
	denseAt  = 32
	longGap  = 255  // a gap is one byte or, from this size on, this byte and three more
	pageSize = 1800 // PostgreSQL keeps such a page in its row; a longer list has a page to itself
)

// ErrDamaged says that the table holds something that this package did not put there.
var ErrDamaged = errors.New("the table search is damaged")

type list struct {
	key     uint32
	entries []byte
}

// lists yields a page's lists, as far as they can be read.
func lists(page []byte) iter.Seq[list] {
	return func(yield func(list) bool) {
		for len(page) > 4 {
			size, n := binary.Uvarint(page[4:])
			if n <= 0 || size > uint64(len(page)-4-n) {
				return
			}
			end := 4 + n + int(size)
			if !yield(list{binary.BigEndian.Uint32(page), page[4+n : end]}) {
				return
			}
			page = page[end:]
		}
	}
}

// mark sets the list's entries in a bitmap of its segment.
func (l list) mark(bitmap []byte) {
	if len(l.entries) == len(bitmap) {
		copy(bitmap, l.entries)
		return
	}
	for offset := range l.sparse(len(bitmap) * 8) {
		bitmap[offset>>3] |= 1 << (offset & 7)
	}
}

// mayMeet reports false if the list has none of the entries in a bitmap of its segment.
func (l list) mayMeet(bitmap []byte) bool {
	if len(l.entries) == len(bitmap) {
		return true
	}
	for offset := range l.sparse(len(bitmap) * 8) {
		if bitmap[offset>>3]>>(offset&7)&1 == 1 {
			return true
		}
	}
	return false
}

// sparse yields the entries of a list of gaps, in a segment of so many.
func (l list) sparse(size int) iter.Seq[uint] {
	return func(yield func(uint) bool) {
		offset, gaps := uint(0), l.entries
		for i := 0; i < len(gaps); i++ {
			gap := uint(gaps[i])
			if gap == longGap && i+3 < len(gaps) {
				gap, i = uint(binary.LittleEndian.Uint32(gaps[i:])>>8), i+3
			}
			if offset += gap; offset >= uint(size) || !yield(offset) {
				return
			}
		}
	}
}

// offsets appends the list's entries, each plus base.
func (l list) offsets(to []uint32, s segment, base uint32) []uint32 {
	if int64(len(l.entries)) == s.size()/8 {
		for i, b := range l.entries {
			for ; b != 0; b &= b - 1 {
				to = append(to, base+uint32(i*8+bits.TrailingZeros8(b)))
			}
		}
		return to
	}
	for offset := range l.sparse(int(s.size())) {
		to = append(to, base+uint32(offset))
	}
	return to
}

// A pager cuts a segment's lists, which it must be given by rising key, into pages.
type pager struct {
	segment
	put     func(Page)
	page    []byte
	last    uint32
	entries []byte
}

func (p *pager) add(key uint32, offsets []uint32) {
	if len(offsets) == 0 {
		return
	}
	p.entries = p.entries[:0]
	if int64(len(offsets)) >= p.size()/denseAt {
		p.entries = append(p.entries, make([]byte, p.size()/8)...)
		for _, offset := range offsets {
			p.entries[offset>>3] |= 1 << (offset & 7)
		}
	} else {
		previous := uint32(0)
		for _, offset := range offsets {
			if gap := offset - previous; gap < longGap {
				p.entries = append(p.entries, byte(gap))
			} else {
				p.entries = binary.LittleEndian.AppendUint32(p.entries, gap<<8|longGap)
			}
			previous = offset
		}
	}
	// No page reaches across two steps of the next merge, each of which takes whole pages away.
	if len(p.page)+len(p.entries) > pageSize || slice(p.level+1, key) != slice(p.level+1, p.last) {
		p.end()
	}
	p.page = append(binary.AppendUvarint(binary.BigEndian.AppendUint32(p.page, key), uint64(len(p.entries))), p.entries...)
	p.last = key
}

func (p *pager) end() {
	if len(p.page) > 0 {
		p.put(Page{p.id(p.last), p.page})
		p.page = nil
	}
}
