package views

import (
	"cmp"
	"context"
	"crypto/ed25519"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Signature is what checking one post's signature found.
type Signature string

// The findings.
const (
	SignatureGood     Signature = "good"     // signed by its seat's key, with the words that were signed
	SignatureRedacted Signature = "redacted" // signed so, and its words were erased by a signed entry of the owner's
	SignatureRekeyed  Signature = "rekeyed"  // not by its seat's first key, which has been replaced; only a full verify can tell
	SignatureBroken   Signature = "broken"   // its record or signature is not what its seat signed
	SignatureAltered  Signature = "altered"  // signed, but its words were changed or removed
)

// Signatures checks the signatures of some posts. Keys come from the log alone: the
// host's from the first entry, and a seat's from the seating that the host signed.
// The links between entries and the rules are left to a full verify.
func Signatures(ctx context.Context, r *room.Room, posts []*room.Post) (found map[int64]Signature, err error) {
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		k := keyring{t, map[string]ed25519.PublicKey{}}
		found = map[int64]Signature{}
		var seqs []int64
		for _, p := range posts {
			found[p.Seq], seqs = SignatureBroken, append(seqs, p.Seq)
		}
		for _, row := range t.EntriesAt(seqs) {
			found[row.Seq] = k.check(row)
		}
		return nil
	})
	return found, err
}

// A keyring holds the keys that have been traced to the log's first entry, and nil for those that could not be.
type keyring struct {
	t    *engine.Tx
	keys map[string]ed25519.PublicKey
}

func (k keyring) check(row store.Entry) Signature {
	e, words := recordOf(row), row.Words
	signed := k.signed(row, e)
	switch {
	case !signed && e != nil && k.replaced(e.Seat):
		return SignatureRekeyed
	case !signed:
		return SignatureBroken
	case words != nil && record.HashWords(words) == e.WordsHash:
		return SignatureGood
	case words != nil:
		return SignatureAltered
	}
	if by := k.checked(k.t.Redaction(row.Seq)); by != nil && by.Seat == rules.Owner && by.Post.Verb == record.Redact && by.Post.Re == e.ID {
		return SignatureRedacted
	}
	return SignatureAltered
}

// signed reports whether a row, whose record is e or nil, was signed by its seat.
func (k keyring) signed(row store.Entry, e *record.Entry) bool {
	return e != nil && k.key(e.Seat) != nil && record.Signed{Record: row.Record, Sig: row.Sig}.SignedBy(k.key(e.Seat))
}

// checked returns an entry's record, or nil unless its seat signed it.
func (k keyring) checked(seq int64) *record.Entry {
	row := k.row(seq)
	if e := recordOf(row); k.signed(row, e) {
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
		if e := recordOf(k.row(1)); e != nil && e.Post.Verb == record.Open {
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

func (k keyring) row(seq int64) store.Entry { return *cmp.Or(k.t.Entry(seq), &store.Entry{}) }

// recordOf returns an entry without its words, or nil if it cannot be read or belongs elsewhere in the log.
func recordOf(row store.Entry) *record.Entry {
	e, err := record.Signed{Record: row.Record}.Decode()
	if err != nil || e.Seq != row.Seq {
		return nil
	}
	return e
}
