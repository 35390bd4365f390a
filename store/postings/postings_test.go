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
	read  cost
}

type cost struct{ trips, seeks, bytes int }

func (m *memory) at(id int64) int {
	i, _ := slices.BinarySearchFunc(m.pages, id, func(p Page, id int64) int { return cmp.Compare(p.ID, id) })
	return i
}

func (m *memory) Pages(lo, hi int64, limit int) (pages []Page) {
	for i := m.at(lo); i < len(m.pages) && m.pages[i].ID <= hi && len(pages) < limit; i++ {
		pages = append(pages, m.pages[i])
	}
	return pages
}

func (m *memory) Seek(ids []int64, fn func(int64, []byte)) {
	m.read.trips++
	for _, id := range ids {
		m.read.seeks++
		for _, page := range m.Pages(id, id|(1<<32-1), 1) {
			m.read.bytes += len(page.Lists)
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
	m := &model{rng: rand.New(rand.NewPCG(1, 2)), words: []uint32{0, 1<<32 - KeyStep}, has: map[uint32][]int64{}}
	m.Table = &m.table
	for len(m.words) < words {
		m.words = append(m.words, keyOf(m.rng.Uint32()))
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

func (m *model) lacks(keys []uint32, seq int64) bool {
	return slices.ContainsFunc(keys, func(key uint32) bool { _, found := slices.BinarySearch(m.has[key], seq); return !found })
}

func (m *model) checkQuery(t *testing.T, keys []uint32, before int64) {
	t.Helper()
	m.Far = m.rng.IntN(2) == 0
	var want []int64
	for _, seq := range slices.Backward(m.has[keys[0]]) {
		if seq < before && !m.lacks(keys, seq) {
			want = append(want, seq)
		}
	}
	got := slices.Collect(m.Matching(keys, before))
	rough := len(got)
	got = slices.DeleteFunc(got, func(seq int64) bool { return seq < before && m.lacks(keys, seq) })
	if rough -= len(got); !slices.Equal(got, want) || int64(rough) > m.Blocks*BlockSize/entryWorth || len(keys) == 1 && rough > 0 {
		t.Fatalf("%d blocks, keys %x before %d: found %d entries and %d others, want %d", m.Blocks, keys, before, len(got), rough, len(want))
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
	for top := levels[topLevel]; m.Blocks < top.span+top.intake+top.steps+9; {
		if m.addBlock(1); m.Blocks > 300 && m.rng.IntN(50) > 0 {
			continue
		}
		m.removeOne()
		rare := m.words[m.rng.IntN(len(m.words))]
		m.checkQuery(t, []uint32{rare}, 1<<40)
		m.checkQuery(t, []uint32{rare, m.words[0], m.word()}, 1<<40)
		m.checkQuery(t, []uint32{m.words[2+m.rng.IntN(8)], m.word()}, 1+m.rng.Int64N(m.Blocks*BlockSize+9))
		if m.rng.IntN(40) == 0 {
			m.checkWhole(t)
		}
	}
	m.checkWhole(t)
	m.checkQuery(t, m.words[:2], 1<<40)
}

// A gap of the largest size is written as two, in each width.
func TestEveryGapIsReadBack(t *testing.T) {
	p := segment{topLevel, 0}.named(0)
	for _, gap := range []uint32{33, 254, 255, 256, 510, 65534, 65535, 65536, uint32(p.size() - 1)} {
		for _, lead := range []uint32{0, 1, 600} { // entries side by side, which narrow the width
			var want []uint32
			for offset := range lead {
				want = append(want, offset)
			}
			for offset := max(lead, 1) - 1 + gap; int64(offset) < p.size() && len(want) < 4000; offset += gap {
				want = append(want, offset)
			}
			width, entries := encode(nil, p, want)
			if got := (list{0, width, entries}).offsets(nil, p, 0); !slices.Equal(got, want) {
				t.Errorf("gaps of %d after %d entries, in a width of %d: %d entries, want %d", gap, lead, width, len(got), len(want))
			}
		}
	}
}

func TestASearchOfAMillionEntriesReadsLittle(t *testing.T) {
	const everywhere, oldOnly, left, right, once, nowhere = 1 << 28, 3 << 28, 5 << 28, 7 << 28, 9 << 28, 11 << 28
	m := newModel(0)
	m.Far = true
	for m.Blocks < 1_000_000/BlockSize {
		block := Block{}
		for seq := m.Blocks*BlockSize + 1; seq <= (m.Blocks+1)*BlockSize; seq++ {
			for key, has := range [...]bool{true, seq < 800_000 && seq%100 == 0, seq%70 == 1, seq%70 == 2, seq == 17} {
				if has {
					block.Add(seq, []uint32{uint32(2*key+1) << 28})
				}
			}
		}
		m.Append(block.Pages(m.Blocks))
	}
	for name, c := range map[string]struct {
		keys  []uint32
		found int
		most  cost
	}{
		"a common word":                   {[]uint32{everywhere}, 20, cost{1, 3, 2_500}},
		"old matches, with a common word": {[]uint32{everywhere, oldOnly}, 20, cost{3, 10, 30_000}},
		"a rare word, with a common one":  {[]uint32{everywhere, once}, 1, cost{2, 9, 3_000}},
		"a word that no entry has":        {[]uint32{everywhere, nowhere}, 0, cost{2, 9, 3_000}},
		"two words that never meet":       {[]uint32{left, right}, 0, cost{2, 12, 32_000}},
	} {
		found := 0
		m.table.read = cost{}
		for range m.Matching(c.keys, 1<<40) {
			if found++; found == 20 {
				break
			}
		}
		if read := m.table.read; found != c.found || read.trips > c.most.trips || read.seeks > c.most.seeks || read.bytes > c.most.bytes {
			t.Errorf("%s: found %d by reading %+v, want %d by at most %+v", name, found, read, c.found, c.most)
		}
	}
}

func TestLongTextsAreMergedInParts(t *testing.T) {
	m := newModel(400_000)
	for range levels[1].intake {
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
		block.Add(seq+1, []uint32{7 * KeyStep, uint32(seq) * KeyStep})
	}
	f.Add(block.Pages(0)[0].Lists)
	f.Fuzz(func(t *testing.T, page []byte) {
		for _, s := range []segment{{0, 0}, {topLevel, 1}} {
			next := s.end() + levels[s.level].intake // where a merge that takes the page away is near
			x := Index{Table: &memory{pages: []Page{{s.id(8 * KeyStep), page}}}, Blocks: next - 1}
			for range levels[1].intake {
				for seq := range x.Matching([]uint32{7 * KeyStep}, 1<<40) {
					if seq < 1 || seq > x.Blocks*BlockSize {
						t.Fatalf("found #%d", seq)
					}
				}
				_ = x.Each(func(uint32, int64) {})
				x.Append(nil)
			}
			x.Remove(3, []uint32{7 * KeyStep})
		}
	})
}
