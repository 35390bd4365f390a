package store

import "strings"

// The search index is derived, and runs behind the log: [Head.Indexed] says how far it has come.

// Index files an entry under some keys. No key has a space or ASCII punctuation.
func (tx *Tx) Index(seq int64, keys []string) {
	if len(keys) > 0 {
		tx.exec(tx.backend.dialect().search.add, seq, strings.Join(keys, " "))
	}
}

// Unindex takes an entry out of the search index. Its keys linger until [DB.Scrub].
func (tx *Tx) Unindex(seq int64) { tx.exec(tx.backend.dialect().search.remove, seq) }

// Search returns, newest first, up to limit of the indexed entries before a seq that have all of some keys.
func (tx *Tx) Search(keys []string, before int64, limit int) []int64 {
	return tx.backend.dialect().search.find(tx, keys, before, limit)
}

// searchIndex is how one database keeps the index.
type searchIndex struct {
	add, remove, clear string
	find               func(tx *Tx, keys []string, before int64, limit int) []int64
}

var sqliteSearch = searchIndex{
	add:    `INSERT INTO search (rowid, keys) VALUES ($1, $2)`,
	remove: `DELETE FROM search WHERE rowid = $1`,
	clear:  `INSERT INTO search (search) VALUES ('delete-all')`,
	find: func(tx *Tx, keys []string, before int64, limit int) []int64 {
		return column[int64](tx, `SELECT rowid FROM search WHERE search MATCH $1 AND rowid < $2 ORDER BY rowid DESC LIMIT $3`,
			`"`+strings.Join(keys, `" "`)+`"`, before, limit)
	},
}

// recentEntries is how many PostgreSQL reads in order before it asks GIN,
// which returns every match and so is slow for just the common words that the newest entries have.
const recentEntries = 2048

var postgresSearch = searchIndex{
	add:    `INSERT INTO search (seq, keys) VALUES ($1, string_to_array($2, ' '))`,
	remove: `DELETE FROM search WHERE seq = $1`,
	clear:  `DELETE FROM search`,
	find: func(tx *Tx, keys []string, before int64, limit int) []int64 {
		all, from := strings.Join(keys, " "), min(before, tx.Head.Indexed+1)-recentEntries
		found := column[int64](tx, `SELECT seq FROM search WHERE seq >= $2 AND seq < $3 AND (keys @> string_to_array($1, ' ')) IS TRUE
			ORDER BY seq DESC LIMIT $4`, all, from, before, limit)
		if len(found) == limit || from <= 1 {
			return found
		}
		return append(found, column[int64](tx, `SELECT seq FROM search WHERE keys @> string_to_array($1, ' ') AND seq + 0 < $2
			ORDER BY seq + 0 DESC LIMIT $3`, all, from, limit-len(found))...)
	},
}

// Redactions counts them. It tells whether words that were read earlier may have been erased since.
func (tx *Tx) Redactions() (count int64) {
	tx.one(`SELECT count(*) FROM redactions`, nil, &count)
	return count
}
