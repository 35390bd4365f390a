package store

// RoutesSince calls fn with the seat and routes of each entry after a seq, in order.
// It reads no record and no words. fn must not use the transaction.
func (tx *Tx) RoutesSince(after int64, fn func(seat, routes string)) {
	var seat, routes string
	tx.each(`SELECT seat, routes FROM entries WHERE seq > $1 ORDER BY seq`, []any{after}, []any{&seat, &routes}, func() bool {
		fn(seat, routes)
		return true
	})
}

// OnRoute returns, oldest first, the seq, record and words of a route's entries
// of at least a volume, from after one seq through another.
func (tx *Tx) OnRoute(route string, after, through int64, volume int) (all []Entry) {
	var e Entry
	indexed := Indexed(tx.Head.Seq)
	if after < indexed {
		tx.each(`SELECT e.seq, e.record, e.words FROM routes r JOIN entries e ON e.seq = r.seq
			WHERE r.route = $1 AND r.seq > $2 AND r.seq <= $3 AND r.volume >= $4 ORDER BY r.seq`,
			[]any{route, after, through, volume}, []any{&e.Seq, &e.Record, &e.Words}, func() bool {
				all = append(all, e)
				return true
			})
	}
	for _, recent := range tx.routing(max(after, indexed), through) {
		if recent.Volume >= volume && recent.has(route) {
			e, _ = tx.Entry(recent.Seq)
			all = append(all, e)
		}
	}
	return all
}

// OnRoutes returns, in any order, the indexed entries of the routes that are a prefix followed by one of some numbers.
func (tx *Tx) OnRoutes(prefix string, all []int64) []int64 {
	if len(all) == 0 {
		return nil
	}
	return column[int64](tx, `SELECT seq FROM NUMBERS CROSS JOIN routes WHERE route = $2 || value`, numbers(all), prefix)
}
