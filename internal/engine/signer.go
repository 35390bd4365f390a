package engine

import (
	"crypto/ed25519"

	"golang.org/x/mod/sumdb/tlog"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// An unsigned entry has passed the rules, and lacks its place in the chain.
type unsigned struct {
	entry *record.Entry
	key   ed25519.PrivateKey
	facts store.Facts
}

// sign links the entry to the tree's newest leaf, signs it, and adds it to the tree. It returns the whole row.
func (u unsigned) sign(tree *merkle, stored tlog.HashReader) (*store.Entry, error) {
	e := u.entry
	if e.Seq > 1 {
		e.Prev = tree[0].hash.String()
	}
	signed, err := record.Sign(e, u.key)
	if err != nil {
		return nil, rules.Refuse(rules.Invalid, "The post cannot be recorded: %v.", err).Then("Send it as valid UTF-8.")
	}
	row := &store.Entry{Seq: e.Seq, Signed: signed, Facts: u.facts}
	row.Hashes, err = tree.grow(e.Seq, signed.Hash(), stored)
	return row, err
}

// A signer works through a long run of entries on a core of its own. Each record
// holds the hash of the signature before it, so signing cannot be shared out; but
// the rules and the database can go on beside it.
type signer struct {
	batch []unsigned
	bytes int // of its text
	in    chan []unsigned
	out   chan signedBatch
	ahead int // batches that were sent and are not yet back
}

type signedBatch struct {
	rows []*store.Entry
	err  error
}

// A batch is this large, and so many of them keep the signer busy while the transaction writes.
const (
	batchEntries = 256
	batchBytes   = 2 << 20
	maxAhead     = 4
)

// SignBehind lets appended entries be signed later, until end is called. The
// caller must leave them unchanged, and read no salt or hash from them.
func (t *Tx) SignBehind() (end func()) {
	tree := t.frontier()
	s := &signer{in: make(chan []unsigned, maxAhead+1), out: make(chan signedBatch, maxAhead+1)}
	go func() {
		for batch := range s.in {
			signed := signedBatch{rows: make([]*store.Entry, len(batch))}
			for i := 0; i < len(batch) && signed.err == nil; i++ {
				signed.rows[i], signed.err = batch[i].sign(&tree, &tree)
			}
			s.out <- signed
		}
	}()
	t.signer = s
	return func() {
		t.collect(0)
		close(s.in)
		t.signer, t.tree = nil, tree
	}
}

func (t *Tx) signLater(u unsigned) {
	s := t.signer
	s.batch, s.bytes = append(s.batch, u), s.bytes+len(u.entry.Words.Text)+len(u.entry.Words.Detail)
	if len(s.batch) == batchEntries || s.bytes > batchBytes {
		t.collect(maxAhead)
	}
}

// catchUp makes sure that an entry which was appended has its row.
func (t *Tx) catchUp(seq int64) {
	if t.signer != nil && seq > t.Head.Seq {
		t.collect(0)
	}
}

// collect hands the signer what has been appended, and takes rows back until at most ahead batches are out.
func (t *Tx) collect(ahead int) {
	s := t.signer
	if len(s.batch) > 0 {
		s.in <- s.batch
		s.batch, s.bytes = nil, 0
		s.ahead++
	}
	for ; s.ahead > ahead || len(s.out) > 0; s.ahead-- {
		signed := <-s.out
		if t.Fail(signed.err) != nil {
			continue
		}
		for _, row := range signed.rows {
			t.Tx.Append(row)
		}
	}
}
