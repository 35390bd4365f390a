package postings

import (
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
)

// A page is a run of lists by rising key. Each has its key in four bytes, its length as a varint, and then
// its entries as offsets from the segment's first: a bit for each entry of the segment if one in
// denseAt has the key, and otherwise, which is always shorter, the gaps between them as varints.
const (
	denseAt  = 32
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
	var offset, shift uint
	for _, b := range l.entries { // by hand, since this loop is most of a long search
		offset += uint(b&0x7f) << (shift & 63)
		if shift += 7; b < 0x80 && offset>>3 < uint(len(bitmap)) {
			bitmap[offset>>3] |= 1 << (offset & 7)
			shift = 0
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
	offset := uint64(0)
	for rest := l.entries; len(rest) > 0; {
		gap, n := binary.Uvarint(rest)
		if offset += gap; n <= 0 || gap >= uint64(s.size()) || offset >= uint64(s.size()) {
			break
		}
		to, rest = append(to, base+uint32(offset)), rest[n:]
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
			p.entries, previous = binary.AppendUvarint(p.entries, uint64(offset-previous)), offset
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
