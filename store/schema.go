package store

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
)

// SchemaVersion is the layout of the tables. Every transaction checks it.
const SchemaVersion = 2

//go:embed schema.sql
var tables string

// views are the documented way to query a room. TIME(x) is a time as text,
// DOC(x, name) a member of a doc, and WORD(x, name) a member of an entry's words.
const views = `
CREATE VIEW need_view AS SELECT
	n.n, DOC(n.doc, id) AS id, DOC(n.doc, title) AS title, WORD(t.words, text) AS text,
	DOC(n.doc, state) AS state, n.stage, n.priority, DOC(n.doc, author) AS author,
	nullif(n.addressee, '') AS addressee, nullif(n.role, '') AS role, nullif(n.holder, '') AS holder,
	nullif(n.parent, 0) AS parent, nullif(n.plan_key, '') AS plan_key, DOC(n.doc, defer) AS deferred,
	DOC(n.doc, item) AS item, DOC(n.doc, branch) AS branch, DOC(n.doc, commit) AS commit_id,
	nullif(DOC(n.doc, land), '') AS lands_on, n.docJSON -> 'landed' ->> 'merged' AS merged,
	DOC(n.doc, created) AS created, TIME(n.touched) AS touched, TIME(f.at) AS finished
FROM needs n
LEFT JOIN entries t ON t.seq = CAST(n.docJSON -> 'source' ->> 'text' AS BIGINT)
LEFT JOIN entries f ON f.seq = n.finished;

CREATE VIEW post_view AS SELECT
	seq, TIME(at) AS at, seat, verb, nullif(thread, 0) AS need,
	WORD(words, title) AS title, WORD(words, text) AS text, WORD(words, doing) AS doing, WORD(words, shipped) AS shipped
FROM entries WHERE NOT EXISTS (SELECT 1 FROM strikes WHERE strikes.seq = entries.seq);

CREATE VIEW seat_view AS SELECT
	handle, DOC(doc, way) AS way, DOC(doc, steward) AS steward, DOC(doc, custody) AS custody, DOC(doc, ends) AS ends,
	DOC(doc, ended) AS ended, DOC(doc, doing) AS doing, DOC(doc, at) AS at
FROM seats;
`

// A dialect is how one database spells the schema.
type dialect struct {
	types           *strings.Replacer
	time, doc, word string // replacements for the views' functions, with $1 and $2
	json            string // casts the doc before it
	more            string // its search index, and what else it alone has
	search          searchIndex
}

// schema returns the statements that make an empty room.
func (d dialect) schema() string {
	spelled := regexp.MustCompile(`TIME\(([\w.]+)\)`).ReplaceAllString(views, d.time)
	spelled = regexp.MustCompile(`DOC\(([\w.]+), (\w+)\)`).ReplaceAllString(spelled, d.doc)
	spelled = regexp.MustCompile(`WORD\(([\w.]+), (\w+)\)`).ReplaceAllString(spelled, d.word)
	return d.types.Replace(tables) + d.more + strings.ReplaceAll(spelled, "n.docJSON", fmt.Sprintf(d.json, "n.doc"))
}
