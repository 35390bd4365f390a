package room

import (
	"context"
	"crypto/ed25519"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Seal is what checking one post's signature found.
type Seal string

// The findings.
const (
	SealGood     Seal = "good"     // signed by its seat's key, with the words that were signed
	SealRedacted Seal = "redacted" // signed so, and its words were erased by a signed entry of the owner's
	SealRekeyed  Seal = "rekeyed"  // not by its seat's first key, which has been replaced; only a full verify can tell
	SealBroken   Seal = "broken"   // its record or signature is not what its seat signed
	SealAltered  Seal = "altered"  // signed, but its words were changed or removed
)

// Seals checks the signatures of some posts. Keys come from the log alone: the
// host's from the first entry, and a seat's from the seating that the host signed.
// The links between entries and the rules are left to a full verify.
func (r *Room) Seals(ctx context.Context, posts []*Post) (seals map[int64]Seal, err error) {
	err = r.view(ctx, func(t *tx) error {
		k := keyring{t, map[string]ed25519.PublicKey{}}
		seals = map[int64]Seal{}
		var seqs []int64
		for _, p := range posts {
			seals[p.Seq], seqs = SealBroken, append(seqs, p.Seq)
		}
		for _, row := range t.raw.EntriesAt(seqs) {
			seals[row.Seq] = k.seal(row)
		}
		return nil
	})
	return seals, err
}

// A keyring holds the keys that have been traced to the log's first entry, and nil for those that could not be.
type keyring struct {
	t    *tx
	keys map[string]ed25519.PublicKey
}

func (k keyring) seal(row store.Entry) Seal {
	e, words := recordOf(row), row.Words
	signed := k.signed(row, e)
	switch {
	case !signed && e != nil && k.replaced(e.Seat):
		return SealRekeyed
	case !signed:
		return SealBroken
	case words != nil && record.HashWords(words) == e.WordsHash:
		return SealGood
	case words != nil:
		return SealAltered
	}
	for _, at := range k.t.raw.Newest(rules.RedactRoute(row.Seq), 0, 1) {
		if by := k.checked(at); by != nil && by.Seat == Owner && by.Post.Verb == record.Redact && by.Post.Re == e.ID {
			return SealRedacted
		}
	}
	return SealAltered
}

// signed reports whether a row, whose record is e or nil, was signed by its seat.
func (k keyring) signed(row store.Entry, e *record.Entry) bool {
	return e != nil && k.key(e.Seat) != nil && record.Signed{Record: row.Record, Sig: row.Sig}.SignedBy(k.key(e.Seat))
}

// checked returns an entry's record, or nil unless its seat signed it.
func (k keyring) checked(seq int64) *record.Entry {
	if row, e := k.t.row(seq); k.signed(row, e) {
		return e
	}
	return nil
}

func (k keyring) key(handle string) ed25519.PublicKey {
	if key, known := k.keys[handle]; known {
		return key
	}
	k.keys[handle] = nil
	var given string
	if handle == rules.Host {
		if _, e := k.t.row(1); e != nil && e.Post.Verb == record.Open {
			given = e.Post.Args.Key
		}
	} else if seat := k.t.Seat(handle); seat != nil {
		if e := k.checked(seat.Joined); e != nil && e.Seat == rules.Host && e.Post.Verb == record.Seat && e.Post.Args.Handle == handle {
			given = e.Post.Args.Key
		}
	}
	if key, err := record.ParseKey(given); err == nil {
		k.keys[handle] = key
	}
	return k.keys[handle]
}

func (k keyring) replaced(handle string) bool {
	seat, first := k.t.Seat(handle), k.key(handle)
	return seat != nil && first != nil && seat.Key != record.Base64.EncodeToString(first)
}
