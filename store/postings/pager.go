package postings

import (
	"bytes"
	"encoding/binary"
)

const (
	pageSize = 1800     // PostgreSQL keeps such a page in its row
	runSize  = 24 << 10 // a key whose lists are longer has pages to itself, of up to this size
)

// A pager cuts a segment's lists, which it must be given by rising name, into pages.
type pager struct {
	segment
	put       func(Page)
	page, run stretch // the run is the latest key's lists, which stay together
	entries   []byte
}

// A stretch is some lists, with the name of the last.
type stretch struct {
	lists []byte
	last  uint32
}

func (p *pager) add(name uint32, offsets []uint32) {
	if len(offsets) == 0 {
		return
	}
	l := list{name: name}
	l.width, l.entries = encode(p.entries[:0], p.named(name), offsets)
	p.entries = l.entries
	p.addList(l)
}

func (p *pager) addList(l list) {
	if keyOf(l.name) != keyOf(p.run.last) || len(p.run.lists)+len(l.entries) > runSize {
		p.endRun()
	}
	head := binary.AppendUvarint(binary.BigEndian.AppendUint32(p.run.lists, l.name), uint64(4*len(l.entries)+l.width))
	p.run = stretch{append(head, l.entries...), l.name}
}

func (p *pager) endRun() {
	if len(p.run.lists) == 0 {
		return
	}
	// No page reaches across two steps of the next merge, each of which takes whole pages away.
	if next := p.nextLevel(); len(p.page.lists)+len(p.run.lists) > pageSize || slice(next, p.run.last) != slice(next, p.page.last) {
		p.endPage()
	}
	p.page = stretch{append(p.page.lists, p.run.lists...), p.run.last}
	p.run.lists = p.run.lists[:0]
}

func (p *pager) endPage() {
	if len(p.page.lists) > 0 {
		p.put(Page{p.id(p.page.last), bytes.Clone(p.page.lists)})
		p.page.lists = p.page.lists[:0]
	}
}

func (p *pager) flush() {
	p.endRun()
	p.endPage()
}
