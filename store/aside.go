package store

// An Aside is a document that is kept beside the record: a sealed key, a cursor, a draft.
type Aside struct {
	Name    string
	Doc     []byte
	Expires int64
}

var putAside = newPut("aside", "kind, name, expires, doc", 2, "expires, doc")

func asideKey(kind, name string) string { return kind + " " + name }

// PutAside adds or replaces a document. It expires at a time, or never if that is zero.
func (tx *Tx) PutAside(kind, name string, doc []byte, expires int64) {
	tx.put(putAside, kind, name, expires, doc)
	tx.mirror.write(asideKey(kind, name), document{doc, expires})
}

// Aside returns a document that has not expired by now, or nil.
func (tx *Tx) Aside(kind, name string, now int64) []byte {
	doc := tx.document(asideKey(kind, name), `SELECT doc, expires FROM aside WHERE kind = $1 AND name = $2`, kind, name)
	if doc.expires != 0 && doc.expires <= now {
		return nil
	}
	return doc.bytes
}

// Asides returns, by name, the documents of a kind whose names start with an
// ASCII prefix and that have not expired by now.
func (tx *Tx) Asides(kind, prefix string, now int64) (all []Aside) {
	var a Aside
	tx.each(`SELECT name, doc, expires FROM aside WHERE kind = $1 AND name >= $2 AND name < $3 AND (expires = 0 OR expires > $4) ORDER BY name`,
		[]any{kind, prefix, prefix + "\U0010FFFF", now}, []any{&a.Name, &a.Doc, &a.Expires}, func() bool {
			all = append(all, a)
			return true
		})
	return all
}

// DropAside removes a document, if it is there.
func (tx *Tx) DropAside(kind, name string) {
	tx.exec(`DELETE FROM aside WHERE kind = $1 AND name = $2`, kind, name)
	tx.mirror.write(asideKey(kind, name), document{})
}

// DropAsides removes every document of a kind.
func (tx *Tx) DropAsides(kind string) {
	tx.exec(`DELETE FROM aside WHERE kind = $1`, kind)
	tx.mirror.spoil()
}

// DropExpired removes the documents that have expired by now.
func (tx *Tx) DropExpired(now int64) {
	tx.exec(`DELETE FROM aside WHERE expires <> 0 AND expires <= $1`, now)
	tx.mirror.spoil()
}
