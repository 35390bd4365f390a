// Package audit proves a room's record to someone who does not trust its
// keeper. It reads and writes exports, checkpoints and receipts, and replays a
// log through the rules that admitted it. It needs no room and no database.
//
// docs/format.md specifies everything that it checks.
package audit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"dispatchroom/room/record"
)

// Options say what a record must agree with, beyond itself.
type Options struct {
	// Key pins the host's key, by its fingerprint or in base64.
	Key string
	// Checkpoints are earlier states that the log must continue.
	Checkpoints []*Checkpoint
	// Deep has a room also look every entry up in its search index, and check every page of its database.
	Deep bool
	// Unchecked has a replay only derive the state: it checks no signature, hash or link.
	Unchecked bool
	// Progress is told how many entries are done. The total is 0 when unknown.
	Progress func(done, total int64)
}

// A Report describes a record that verified.
type Report struct {
	Room        string `json:"room"`
	HostKey     string `json:"hostKey"`
	Fingerprint string `json:"fingerprint"`
	Entries     int64  `json:"entries"` // in the log, or in the receipt
	Redacted    int64  `json:"redacted"`
	Size        int64  `json:"size"` // of the log
	Root        string `json:"root"` // of its Merkle tree

	Proved *Proved `json:"receipt,omitzero"` // what a receipt shows
}

// A Kind says what is wrong with a record.
type Kind string

// The kinds of [Fault].
const (
	Tampered    Kind = "tampered"    // the log is not what was signed, or breaks the rules
	Unsupported Kind = "unsupported" // a later version wrote it, and nothing is known against it
	Mismatch    Kind = "mismatch"    // the log is sound, but not the one that a key or checkpoint names
	Derived     Kind = "derived"     // the entries are sound, but a room's tables do not follow from them
)

// A Fault is the first thing wrong with a record.
type Fault struct {
	Kind  Kind   `json:"kind"`
	Entry int64  `json:"entry,omitzero"` // 0 if no one entry is at fault
	Cause string `json:"cause"`
}

func (f *Fault) Error() string {
	if f.Entry == 0 {
		return f.Cause
	}
	return fmt.Sprintf("entry #%d: %s", f.Entry, f.Cause)
}

func faultf(kind Kind, entry int64, format string, args ...any) *Fault {
	return &Fault{Kind: kind, Entry: entry, Cause: fmt.Sprintf(format, args...)}
}

// Fingerprint names a public key the way OpenSSH does: by its SHA-256, in base64 without padding.
func Fingerprint(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}

// pin checks a log's host key against the options.
func (o *Options) pin(room string, key ed25519.PublicKey) *Fault {
	if o.Key != "" {
		given := strings.TrimSpace(o.Key)
		given = strings.TrimRight(given[strings.IndexByte(given, ':')+1:], "=")
		if "SHA256:"+given != Fingerprint(key) && given+"=" != record.Base64.EncodeToString(key) {
			return faultf(Mismatch, 1, "the host key is %s, not the pinned %.60s, so this is another room or a forgery", Fingerprint(key), strings.TrimSpace(o.Key))
		}
	}
	for _, c := range o.Checkpoints {
		if err := c.signedBy(room, key); err != nil {
			return faultf(Mismatch, 1, "%v", err)
		}
	}
	return nil
}
