package backup

import (
	"crypto/ed25519"
	"errors"
	"io"

	"github.com/go-json-experiment/json"

	"dispatchroom/room/audit"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A backup is an age file around gzip around JSON lines: a head, its number of items, and then an export.
type head struct {
	Version int    `json:"backup"`
	Room    string `json:"room"`
	Entries int64  `json:"entries"`
	Items   int    `json:"asides"`
}

const version = 2

// An item is one row from beside the record. The other tables there are ways in, or tell of running processes.
type item struct {
	Key       *key             `json:"key,omitzero"`
	Cursor    *store.Cursor    `json:"cursor,omitzero"`
	Workplace *store.Workplace `json:"workplace,omitzero"`
	Draft     *store.Draft     `json:"draft,omitzero"`
}

// A key is a signing key, unsealed.
type key struct {
	Handle string `json:"handle"`
	Seed   []byte `json:"seed"`
}

// A reader is an open backup whose log is yet to be read.
type reader struct {
	head
	items  []item
	asides []store.Aside // what a backup of version 1 has in their place, but for the keys
	log    *audit.Lines
}

func damagedBackup(err error) error {
	return rules.Refuse(rules.Invalid, "The backup is damaged or cut short: %v.", err).Then("Use another copy.")
}

func read(plain io.Reader) (*reader, error) {
	b := &reader{log: audit.NewLines(plain)}
	err := b.next(&b.head)
	if b.Version > version {
		return nil, rules.Refuse(rules.Invalid, "The backup has version %d, and this program reads up to version %d.", b.Version, version).Then("Upgrade dispatch.")
	}
	if err == nil && b.Version < 1 {
		err = errors.New("it does not start as one")
	}
	for i := 0; err == nil && i < b.Items; i++ {
		err = b.readItem()
	}
	if err != nil {
		return nil, damagedBackup(err)
	}
	return b, nil
}

func (b *reader) next(v any) error {
	line, err := b.log.Next()
	if err != nil {
		return err
	}
	return json.Unmarshal(line, v)
}

func (b *reader) readItem() (err error) {
	var it item
	var old store.Aside
	if b.Version > 1 {
		err = b.next(&it)
	} else {
		err = b.next(&old)
	}
	switch {
	case err != nil:
		return err
	case old.Kind == "key":
		it.Key = &key{old.Name, old.Doc}
	case old.Kind == "cursor", old.Kind == "place", old.Kind == "draft":
		b.asides = append(b.asides, old)
		return nil
	}
	if it == (item{}) || it.Key != nil && len(it.Key.Seed) != ed25519.SeedSize {
		return errors.New("one of its keys, cursors or drafts is malformed")
	}
	b.items = append(b.items, it)
	return nil
}
