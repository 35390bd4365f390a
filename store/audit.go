package store

// What a verify, a rebuild and a backup need: whole tables, read without their indexes' help.

// Log is [Tx.Entries] for the log alone, whatever has become of the derived columns.
func (tx *Tx) Log(after int64, limit int, fn func(Entry) bool) {
	var e Entry
	tx.each(`SELECT seq, sig, record, words FROM entries WHERE seq > $1 ORDER BY seq LIMIT $2`, []any{after, limit},
		[]any{&e.Seq, &e.Sig, &e.Record, &e.Words}, func() bool { return fn(e) })
}

// EachNeed calls fn for every need, by number, until it returns false. fn must not use the transaction.
func (tx *Tx) EachNeed(fn func(Need) bool) {
	var n Need
	tx.each(`SELECT n, lane, touched, stale, doc FROM needs ORDER BY n`, nil, []any{&n.N, &n.Lane, &n.Touched, &n.Stale, &n.Doc},
		func() bool { return fn(n) })
}

// EachSeat is [Tx.EachNeed] for the seats.
func (tx *Tx) EachSeat(fn func(handle string, rank int64, doc []byte) bool) {
	var handle string
	var rank int64
	var doc []byte
	tx.each(`SELECT handle, rank, doc FROM seats ORDER BY handle`, nil, []any{&handle, &rank, &doc}, func() bool { return fn(handle, rank, doc) })
}

// A Link is a row of the table links.
type Link struct {
	Name string
	N    int64
}

// EachLink calls fn for every link, in any order.
func (tx *Tx) EachLink(fn func(Link)) {
	var l Link
	tx.each(`SELECT name, n FROM links`, nil, []any{&l.Name, &l.N}, func() bool {
		fn(l)
		return true
	})
}

// A Route is a row of the table routes.
type Route struct {
	Route, Seat string
	Hit
}

// EachRoute calls fn for every route, in any order.
func (tx *Tx) EachRoute(fn func(Route)) {
	var r Route
	tx.each(`SELECT route, seq, seat, volume FROM routes`, nil, []any{&r.Route, &r.Seq, &r.Seat, &r.Volume}, func() bool {
		fn(r)
		return true
	})
}

// ClearDerived empties the derived tables. [Tx.Rederive] must follow for every entry, in order.
func (tx *Tx) ClearDerived() {
	for _, table := range []string{"routes", "needs", "links", "seats"} {
		tx.exec(`DELETE FROM ` + table)
	}
	tx.ClearSearch()
	tx.mirror.spoil()
}

// Rederive replaces an entry's derived columns, and files it under its routes.
func (tx *Tx) Rederive(e Entry) {
	tx.exec(`UPDATE entries SET seat = $2, volume = $3, routes = $4, thread = $5, tally = $6, hashes = $7 WHERE seq = $1`,
		e.Seq, e.Seat, e.Volume, e.Routes, e.Thread, e.Tally, e.Hashes)
	tx.indexRoutes(Indexed(e.Seq-1), Indexed(e.Seq))
	if e.Seq == tx.Head.Seq {
		tx.Head.Hashes, tx.Head.Tally = e.Hashes, e.Tally
	}
}

// EraseWords takes an entry's words out of the log. Copies linger in the database's files until [DB.Scrub].
func (tx *Tx) EraseWords(seq int64) {
	tx.exec(`UPDATE entries SET words = NULL WHERE seq = $1`, seq)
	tx.mirror.spoil()
}

// Freeze marks the room as one that takes no more entries.
func (tx *Tx) Freeze() {
	tx.Head.Frozen = true
	tx.exec(`UPDATE room SET frozen = TRUE`)
}
