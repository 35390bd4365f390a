// Package record is the format of a room's log: what is signed, how it is
// hashed and how entries are linked. It does no I/O and knows no rules.
//
// An entry has three parts. The record is an I-JSON object
//
//	{v, room, seq, prev, id, at, seat, session, via, post, words}
//
// that is stored as it was signed and never encoded again. The signature is
// Ed25519, by the key of the seat that the record names, over
// "dispatch-room/v1\n" followed by the record's bytes. The words are a second
// JSON object with all the free text and a random salt; the record holds only
// their SHA-256, so they can be erased without breaking the log.
//
// An entry's hash is the RFC 6962 leaf hash of its 64 signature bytes followed
// by the record's bytes, and prev is the hash of the entry before it. Base64 is
// standard and padded.
package record

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"
)

// Version is the version of the format and its rules that new entries have. Earlier ones are read too.
const Version = 2

const signingContext = "dispatch-room/v1\n"

// ErrUnsupported marks a record of a later version, which is not a sign of tampering.
var ErrUnsupported = errors.New("unsupported format version")

// Base64 is the encoding of every hash, key and signature in the format.
var Base64 = base64.StdEncoding.Strict()

// Via names the front through which an entry came.
type Via string

// The fronts.
const (
	ViaMCP    Via = "mcp"
	ViaCLI    Via = "cli"
	ViaWeb    Via = "web"
	ViaBoard  Via = "board"
	ViaImport Via = "import"
	ViaHost   Via = "host"
)

// A Record is the signed part of an entry.
type Record struct {
	V         int    `json:"v"`
	Room      string `json:"room"`
	Seq       int64  `json:"seq"`
	Prev      string `json:"prev"`
	ID        string `json:"id"`
	At        Time   `json:"at"`
	Seat      string `json:"seat"`
	Session   string `json:"session"`
	Via       Via    `json:"via"`
	Post      Post   `json:"post"`
	WordsHash string `json:"words"`
}

// An Entry is a record with its words. Redacted entries have none.
type Entry struct {
	Record
	Words    Words `json:"said"`
	Redacted bool  `json:"redacted,omitzero"`
}

// Signed is an entry as it is stored and exported. Words is nil once redacted.
type Signed struct {
	Record, Sig, Words []byte
}

// Sign salts the entry's words, puts their hash into its record and signs it.
func Sign(e *Entry, key ed25519.PrivateKey) (Signed, error) {
	var salt [16]byte
	_, _ = rand.Read(salt[:]) // crypto/rand never returns an error
	e.Words.Salt = Base64.EncodeToString(salt[:])
	words, err := json.Marshal(&e.Words)
	if err != nil {
		return Signed{}, fmt.Errorf("encoding the words: %w", err)
	}
	e.WordsHash = HashWords(words)
	rec, err := json.Marshal(&e.Record)
	if err != nil {
		return Signed{}, fmt.Errorf("encoding the record: %w", err)
	}
	return Signed{Record: rec, Sig: ed25519.Sign(key, prefixed([]byte(signingContext), rec)), Words: words}, nil
}

// SignedBy reports whether the signature is that of the 32-byte public key.
func (s Signed) SignedBy(key ed25519.PublicKey) bool {
	return ed25519.Verify(key, prefixed([]byte(signingContext), s.Record), s.Sig)
}

// Hash returns the entry's leaf hash.
func (s Signed) Hash() tlog.Hash {
	return tlog.RecordHash(prefixed(s.Sig, s.Record))
}

// HashWords returns what a record holds in place of these words.
func HashWords(words []byte) string {
	sum := sha256.Sum256(words)
	return Base64.EncodeToString(sum[:])
}

// ParseKey reads a public key as args.key holds it.
func ParseKey(s string) (ed25519.PublicKey, error) {
	key, err := Base64.DecodeString(s)
	if err != nil || len(key) != ed25519.PublicKeySize {
		return nil, errors.New("the key is not 32 bytes in base64")
	}
	return key, nil
}

var closed = json.RejectUnknownMembers(true)

// Decode parses the entry. It checks neither the signature nor the hashes.
func (s Signed) Decode() (*Entry, error) {
	e := &Entry{Redacted: s.Words == nil}
	err := json.Unmarshal(s.Record, &e.Record, closed)
	if err != nil {
		// A later version may have any shape, so ask for its number alone.
		var only struct {
			V int `json:"v"`
		}
		if json.Unmarshal(s.Record, &only) == nil {
			e.V = only.V
		}
	}
	switch {
	case e.V > Version:
		return nil, fmt.Errorf("%w %d: this program reads up to version %d", ErrUnsupported, e.V, Version)
	case e.V == Version && hasNewMember(err):
		return nil, fmt.Errorf("%w %d: its record has a member that this program does not know", ErrUnsupported, e.V)
	case err != nil:
		return nil, fmt.Errorf("the record is malformed: %w", err)
	case e.V < 1:
		return nil, fmt.Errorf("the record has version %d, which never existed", e.V)
	case e.V < Version && s.laterThan(e.V) != "":
		return nil, fmt.Errorf("the entry is malformed: version %d has no member %s", e.V, s.laterThan(e.V))
	case e.Redacted:
		return e, nil
	}
	if err := json.Unmarshal(s.Words, &e.Words, closed); err != nil {
		return nil, fmt.Errorf("the words are malformed: %w", err)
	}
	return e, nil
}

// prefixed has room for the usual record, which then stays on its caller's stack.
func prefixed(prefix, b []byte) []byte {
	return append(append(make([]byte, 0, 768), prefix...), b...)
}

// hasNewMember reports whether a record failed to decode over an unknown member of its own, not of its post.
func hasNewMember(err error) bool {
	failure, ok := errors.AsType[*json.SemanticError](err)
	return ok && errors.Is(err, json.ErrUnknownName) && failure.JSONPointer.Parent() == ""
}
