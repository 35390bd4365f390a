package engine

import (
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
)

// merkle remembers the newest complete subtree of each height, which is all
// that the next entry's hashes need. Each entry's row keeps the hashes that it
// completed, its own first, so the tree costs a commit no page of its own.
type merkle [41]struct {
	seq  int64 // the entry that completed the subtree
	hash tlog.Hash
}

func (m *merkle) remember(seq int64, hashes []byte) {
	for level := range min(len(hashes)/tlog.HashSize, len(m)) {
		m[level].seq, m[level].hash = seq, tlog.Hash(hashes[level*tlog.HashSize:])
	}
}

// ReadHashes implements [tlog.HashReader].
func (t *Tx) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		seq := (n + 1) << level
		if t.tree[level].seq == seq {
			hashes[i] = t.tree[level].hash
			continue
		}
		t.catchUp(seq)
		stored := t.Hashes(seq)
		if len(stored) < (level+1)*tlog.HashSize {
			t.Damaged(fmt.Errorf("entry %d lacks its hashes", seq))
			return nil, t.Err()
		}
		hashes[i] = tlog.Hash(stored[level*tlog.HashSize:])
	}
	return hashes, nil
}

// frontier returns the tree with every subtree at hand that later entries will need.
func (t *Tx) frontier() merkle {
	tree := t.tree
	for level := range tree {
		if n := t.Seq >> level; n&1 == 1 {
			if hashes, err := t.ReadHashes([]int64{tlog.StoredHashIndex(level, n-1)}); err == nil { // the transaction keeps the error
				tree[level].seq, tree[level].hash = n<<level, hashes[0]
			}
		}
	}
	return tree
}

// ReadHashes implements [tlog.HashReader] for growing a tree from its frontier.
func (m *merkle) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		if m[level].seq != (n+1)<<level {
			return nil, fmt.Errorf("the hashes of entry %d are not at hand", (n+1)<<level)
		}
		hashes[i] = m[level].hash
	}
	return hashes, nil
}

// grow adds the leaf of entry seq to the tree, and returns the hashes for its row.
func (m *merkle) grow(seq int64, leaf tlog.Hash, stored tlog.HashReader) ([]byte, error) {
	hashes, err := tlog.StoredHashesForRecordHash(seq-1, leaf, stored)
	if err != nil {
		return nil, err
	}
	row := make([]byte, 0, len(hashes)*tlog.HashSize)
	for _, hash := range hashes {
		row = append(row, hash[:]...)
	}
	m.remember(seq, row)
	return row, nil
}
