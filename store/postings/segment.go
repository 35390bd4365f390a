// Package postings is the search index: for each key, the entries that have it.
// It keeps that in a [Table] of pages, the same way on every database, and does no I/O of its own.
//
// The log is cut into blocks of 128 entries, and each block is first a segment of its own. Neighbouring
// segments are then merged, level by level. At a million entries a key is in about seven segments,
// and a search reads one page of each, the newest first, until it has enough.
//
// A large segment is cut into parts of 1,024 blocks. A key has a list for each, named by the key plus the part's
// age, the newest first. A rare key's lists so come in one page, and a common key's only as far back as a search goes.
//
// A merge is spread over the blocks that follow it, each of which moves one slice of the keys.
// So no block costs much, and the number of blocks alone says where a key is.
package postings

// BlockSize is how many entries are indexed at a time.
const BlockSize = 128

// KeyStep is what every key must be a multiple of. The numbers between name a key's older lists.
const KeyStep = 8

const partBlocks = 1024

// A level takes in so many blocks at a time, from whole segments of the level below, in so many steps.
// It merges them with its own newest segment, unless that has reached its span. That costs
// the upper levels more writing, and leaves a search only one segment of each to read. All are powers of two.
var levels = [...]struct{ intake, steps, span int64 }{
	{1, 1, 1},
	{4, 1, 4},
	{16, 4, 128},
	{128, 64, partBlocks},
	{partBlocks, 512, KeyStep * partBlocks},
}

const topLevel = len(levels) - 1

// A Table keeps pages by their ids. An id has its page's segment in its upper half, and the name of its last list in the lower.
type Table interface {
	// Pages returns, in order, up to limit pages with ids from lo through hi.
	Pages(lo, hi int64, limit int) []Page
	// Seek calls fn, for each of the ids, with the first page at or after it that has the
	// same upper half. It may skip those that have none. fn must neither keep the page nor use the table.
	Seek(ids []int64, fn func(id int64, lists []byte))
	Put(Page)
	// Drop removes the pages with ids from lo through hi.
	Drop(lo, hi int64)
}

// A Page holds the lists of some neighbouring keys of one segment.
type Page struct {
	ID    int64
	Lists []byte
}

// A segment is what a level makes of its nth intake.
type segment struct {
	level int
	n     int64
}

const levelShift = 60

func segmentOf(id int64) segment {
	return segment{int(id >> levelShift), id & (1<<levelShift - 1) >> 32}
}

func (s segment) id(name uint32) int64 { return int64(s.level)<<levelShift | s.n<<32 | int64(name) }

// first is the segment's first block, and end the one after its last.
func (s segment) first() int64 {
	l := &levels[s.level]
	return s.n * l.intake &^ (l.span - 1)
}

func (s segment) end() int64 { return (s.n + 1) * levels[s.level].intake }

// children returns the segments that are merged into this one, oldest first.
func (s segment) children() (all []segment) {
	from, below := s.n*levels[s.level].intake, levels[s.level-1]
	if from > s.first() {
		all = append(all, segment{s.level, s.n - 1})
	}
	for end := from + below.span; end <= s.end(); end += below.span {
		all = append(all, segment{s.level - 1, end/below.intake - 1})
	}
	return all
}

// nextLevel returns the level of the merge that takes the segment away, if any does.
func (s segment) nextLevel() int {
	if s.end()-s.first() == levels[s.level].span {
		return min(s.level+1, topLevel)
	}
	return s.level
}

// A part is the blocks of a segment that one list is about, from first to before end.
type part struct {
	segment    segment
	age        uint32
	first, end int64
}

// named returns the part that a list is about. For a name that the segment cannot have, it is empty.
func (s segment) named(name uint32) part {
	age, first := name%KeyStep, s.first()
	end := max(s.end()-int64(age)*partBlocks, first)
	return part{s, age, max(end-partBlocks, first), end}
}

// at returns the part that has a block.
func (s segment) at(block int64) part { return s.named(uint32((s.end() - 1 - block) / partBlocks)) }

func keyOf(name uint32) uint32 { return name - name%KeyStep }

// id is where a key's list is looked for.
func (p part) id(key uint32) int64 { return p.segment.id(key + p.age) }

// size is how many entries the part covers, and start the seq of the first.
func (p part) size() int64  { return (p.end - p.first) * BlockSize }
func (p part) start() int64 { return p.first*BlockSize + 1 }

// slice says in which step of a merge into a level a key moves.
func slice(level int, key uint32) int64 { return int64(key) * levels[level].steps >> 32 }

// keysOf reverses slice.
func keysOf(level int, slice int64) (lo, hi uint32) {
	width := 1 << 32 / levels[level].steps
	return uint32(slice * width), uint32((slice+1)*width - 1)
}

// holding returns the part that has a key's postings of one block, in an index of so many blocks.
// The key 0 moves first, so each of its parts is made up of whole parts of any other key.
func holding(key uint32, block, blocks int64) part {
	for level := topLevel; level > 0; level-- {
		l := &levels[level]
		if taken := (blocks - slice(level, key)) / l.intake * l.intake; block < taken {
			return segment{level, min(taken, (block/l.span+1)*l.span)/l.intake - 1}.at(block)
		}
	}
	return segment{0, block}.at(block)
}
