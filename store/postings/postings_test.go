package postings

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

// memory is a table that counts what is read of it.
type memory struct {
	pages []Page
	read  int
}

func (m *memory) at(id int64) int {
	i, _ := slices.BinarySearchFunc(m.pages, id, func(p Page, id int64) int { return cmp.Compare(p.ID, id) })
	return i
}

func (m *memory) Pages(lo, hi int64, limit int) (pages []Page) {
	for i := m.at(lo); i < len(m.pages) && m.pages[i].ID <= hi && len(pages) < limit; i++ {
		pages = append(pages, m.pages[i])
	}
	m.read += len(pages)
	return pages
}

func (m *memory) Seek(ids []int64, fn func(int64, []byte)) {
	for _, id := range ids {
		for _, page := range m.Pages(id, id|(1<<32-1), 1) {
			fn(id, page.Lists)
		}
	}
}

func (m *memory) Put(page Page) { m.pages = slices.Insert(m.pages, m.at(page.ID), page) }

func (m *memory) Drop(lo, hi int64) { m.pages = slices.Delete(m.pages, m.at(lo), m.at(hi+1)) }

// A model is an index beside what it should hold.
type model struct {
	Index
	table memory
	rng   *rand.Rand
	words []uint32 // the first are the commonest
	has   map[uint32][]int64
}

func newModel(words int) *model {
	m := &model{rng: rand.New(rand.NewPCG(1, 2)), words: []uint32{0, 1<<32 - 1}, has: map[uint32][]int64{}}
	m.Table = &m.table
	for len(m.words) < words {
		m.words = append(m.words, m.rng.Uint32())
	}
	return m
}

func (m *model) word() uint32 {
	return m.words[m.rng.IntN(1+m.rng.IntN(1+m.rng.IntN(len(m.words))))>>m.rng.IntN(12)]
}

func (m *model) addBlock(keysEach int) {
	block := Block{}
	for seq := m.Blocks*BlockSize + 1; seq <= (m.Blocks+1)*BlockSize; seq++ {
		for range m.rng.IntN(2*keysEach + 1) {
			key := m.word()
			block.Add(seq, []uint32{key})
			if seqs := m.has[key]; len(seqs) == 0 || seqs[len(seqs)-1] != seq {
				m.has[key] = append(seqs, seq)
			}
		}
	}
	m.Append(block.Pages(m.Blocks))
}

func (m *model) checkQuery(t *testing.T, keys []uint32, before int64) {
	t.Helper()
	var want []int64
	for _, seq := range slices.Backward(m.has[keys[0]]) {
		lacks := func(key uint32) bool { _, found := slices.BinarySearch(m.has[key], seq); return !found }
		if seq < before && !slices.ContainsFunc(keys[1:], lacks) {
			want = append(want, seq)
		}
	}
	if got := slices.Collect(m.Matching(keys, before)); !slices.Equal(got, want) {
		t.Fatalf("%d blocks, keys %x before %d: found %d entries, want %d", m.Blocks, keys, before, len(got), len(want))
	}
	some := slices.DeleteFunc(slices.Clone(m.has[keys[len(keys)-1]]), func(seq int64) bool { return seq >= before || seq%5 > 0 })
	if got := slices.Collect(m.Among(keys, some)); !slices.Equal(got, slices.DeleteFunc(want, func(seq int64) bool { return seq%5 > 0 })) {
		t.Fatalf("%d blocks, keys %x: among %d entries it found %d", m.Blocks, keys, len(some), len(got))
	}
}

func (m *model) checkWhole(t *testing.T) {
	t.Helper()
	left := 0
	for _, seqs := range m.has {
		left += len(seqs)
	}
	err := m.Each(func(key uint32, seq int64) {
		if _, found := slices.BinarySearch(m.has[key], seq); !found {
			t.Fatalf("%d blocks: #%d is filed under %x", m.Blocks, seq, key)
		}
		left--
	})
	if err != nil || left != 0 {
		t.Fatalf("%d blocks: %d postings are missing (%v)", m.Blocks, left, err)
	}
}

func (m *model) removeOne() {
	seq := 1 + m.rng.Int64N(m.Blocks*BlockSize)
	var keys []uint32
	for key, seqs := range m.has {
		if i, found := slices.BinarySearch(seqs, seq); found {
			keys, m.has[key] = append(keys, key), slices.Delete(seqs, i, i+1)
		}
	}
	m.Remove(seq, keys)
}

func TestSearchesAreRightAtEveryStageOfEveryMerge(t *testing.T) {
	m := newModel(2000)
	for m.Blocks < blocksIn(topLevel)+blocksIn(topLevel-1)+fan {
		if m.addBlock(1); m.Blocks > 150 && m.rng.IntN(25) > 0 {
			continue
		}
		m.removeOne()
		rare := m.words[m.rng.IntN(len(m.words))]
		m.checkQuery(t, []uint32{rare}, 1<<40)
		m.checkQuery(t, []uint32{m.words[2+m.rng.IntN(8)], m.word()}, 1+m.rng.Int64N(m.Blocks*BlockSize+9))
		if m.rng.IntN(40) == 0 {
			m.checkWhole(t)
		}
	}
	m.checkWhole(t)
	m.table.read = 0
	m.checkQuery(t, m.words[:2], 1<<40)
	if m.table.read > 2*fan*(topLevel+1) {
		t.Errorf("a search of the whole index read %d pages", m.table.read)
	}
}

func TestLongTextsAreMergedInParts(t *testing.T) {
	m := newModel(400_000)
	for range fan {
		if m.addBlock(600); m.Blocks == 1 && len(m.table.pages) <= pagesAtOnce {
			t.Fatalf("a block has only %d pages", len(m.table.pages))
		}
	}
	m.removeOne()
	m.checkWhole(t)
	m.checkQuery(t, m.words[:2], 1<<40)
}

func TestAMisplacedPageIsExposed(t *testing.T) {
	for _, by := range []int64{1, -1, 1 << levelShift} {
		m := newModel(100)
		m.addBlock(3)
		m.table.pages[0].ID += by
		if err := m.Each(func(uint32, int64) {}); !errors.Is(err, ErrDamaged) {
			t.Errorf("a page whose id is off by %d: %v", by, err)
		}
	}
}

// FuzzPage holds every use of a damaged page to ending without a panic, and a search to entries that exist.
func FuzzPage(f *testing.F) {
	block := Block{}
	for seq := range int64(9) {
		block.Add(seq+1, []uint32{7, uint32(seq)})
	}
	f.Add(block.Pages(0)[0].Lists)
	f.Fuzz(func(t *testing.T, page []byte) {
		x := Index{Table: &memory{pages: []Page{{8, page}}}, Blocks: 1}
		for range fan {
			for seq := range x.Matching([]uint32{7}, 1<<40) {
				if seq < 1 || seq > BlockSize {
					t.Fatalf("found #%d", seq)
				}
			}
			_ = x.Each(func(uint32, int64) {})
			x.Append(nil)
		}
		x.Remove(3, []uint32{7})
	})
}
