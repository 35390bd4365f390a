package room

import (
	"crypto/ed25519"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// An unsigned entry has passed the rules, and lacks its place in the chain.
type unsigned struct {
	entry *record.Entry
	key   ed25519.PrivateKey
	row   store.Entry
}

// sign links the entry to the tree's newest leaf, signs it, and adds it to the tree. It returns the whole row.
func (u unsigned) sign(tree *merkle, stored tlog.HashReader) (store.Entry, error) {
	e, row := u.entry, u.row
	if e.Seq > 1 {
		e.Prev = tree[0].hash.String()
	}
	signed, err := record.Sign(e, u.key)
	if err != nil {
		return row, rules.Refuse(rules.Invalid, "The post cannot be recorded: %v.", err).Then("Send it as valid UTF-8.")
	}
	row.Record, row.Sig, row.Words = signed.Record, signed.Sig, signed.Words
	row.Hashes, err = tree.grow(e.Seq, signed.Hash(), stored)
	return row, err
}

// A signer works through a long run of entries on a core of its own. Each record
// holds the hash of the signature before it, so signing cannot be shared out; but
// the rules and the database can go on beside it.
type signer struct {
	batch []unsigned
	in    chan []unsigned
	out   chan signedBatch
	ahead int // batches that were sent and are not yet back
}

type signedBatch struct {
	rows []store.Entry
	err  error
}

// maxAhead batches keep the signer busy while the transaction writes.
const maxAhead = 4

// signBehind lets appended entries be signed later, until end is called. The
// caller must leave them unchanged, and read no salt or hash from them.
func (t *tx) signBehind() (end func()) {
	t.flush()
	tree := t.frontier()
	s := &signer{in: make(chan []unsigned, maxAhead+1), out: make(chan signedBatch, maxAhead+1)}
	go func() {
		for batch := range s.in {
			signed := signedBatch{rows: make([]store.Entry, len(batch))}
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

// collect hands the signer what has been appended, and takes rows back until at most ahead batches are out.
func (t *tx) collect(ahead int) {
	s := t.signer
	if s == nil {
		return
	}
	if len(s.batch) > 0 {
		s.in <- s.batch
		s.batch = slices.Grow([]unsigned(nil), bufferedRows)
		s.ahead++
	}
	for ; s.ahead > ahead || len(s.out) > 0; s.ahead-- {
		// Fill the search index in the time that would be spent waiting.
		for more := ahead > 0; more && len(s.out) == 0; {
			more = t.indexNext()
		}
		signed := <-s.out
		if t.raw.Fail(signed.err) == nil {
			t.rows = append(t.rows, signed.rows...)
		}
	}
}
