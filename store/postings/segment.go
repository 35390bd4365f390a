// Package postings is the search index: for each key, the entries that have it.
// It keeps that in a [Table] of pages, the same way on every database, and does no I/O of its own.
//
// The log is cut into blocks of 128 entries, and each block is first a segment of its own. Four
// neighbouring segments are merged into one, up to six times. At a million entries a key is therefore in
// about ten segments, and a search reads one page of each, the newest first, until it has enough.
//
// A merge is spread over the blocks that follow it, each of which moves one slice of the keys.
// So every block costs about the same, and the number of blocks alone says where a key is.
package postings

import "math"

// BlockSize is how many entries are indexed at a time.
const BlockSize = 128

const (
	fanBits  = 2
	fan      = 1 << fanBits
	topLevel = 6
)

// A Table keeps pages by their ids. An id has its page's segment in its upper half, and the page's last key in the lower.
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

// A segment is the nth run of fan^level blocks.
type segment struct {
	level int
	n     int64
}

const levelShift = 60

func segmentOf(id int64) segment {
	return segment{int(id >> levelShift), id & (1<<levelShift - 1) >> 32}
}

func (s segment) id(key uint32) int64 { return int64(s.level)<<levelShift | s.n<<32 | int64(key) }

func blocksIn(level int) int64 { return 1 << (fanBits * level) }

// size is how many entries the segment covers, and start the seq of the first.
func (s segment) size() int64  { return BlockSize * blocksIn(s.level) }
func (s segment) start() int64 { return s.n*s.size() + 1 }

func (s segment) child(i int) segment { return segment{s.level - 1, s.n*fan + int64(i)} }

// slice says in which step of the merge into a level, above the first, a key moves.
func slice(level int, key uint32) int64 { return int64(key) >> (32 - fanBits*(level-1)) }

// keysOf reverses slice.
func keysOf(level int, slice int64) (lo, hi uint32) {
	shift := fanBits * (level - 1)
	lo = uint32(slice << (32 - shift))
	return lo, lo | math.MaxUint32>>shift
}

// holding returns the segment that has a key's postings of one block, in an index of so many blocks.
// The key 0 moves first, so each of its segments is made up of whole segments of any other key.
func holding(key uint32, block, blocks int64) segment {
	for level := topLevel; level > 0; level-- {
		n := block / blocksIn(level)
		if (n+1)*blocksIn(level)+slice(level, key) <= blocks {
			return segment{level, n}
		}
	}
	return segment{0, block}
}
