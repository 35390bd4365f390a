package store

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Each index that a commit touches adds a page to it, so routes are indexed a
// block of entries at a time. Readers scan the entries past the last full block.
const routeBlock = 32

// Indexed returns the seq through which the table routes is filled, in a log that ends at head.
func Indexed(head int64) int64 { return head - head%routeBlock }

var putRoute = newPut("routes", "route, seq, seat, volume", 0, "")

func (tx *Tx) indexRoutes(after, through int64) {
	if after == through {
		return
	}
	for _, e := range tx.routing(after, through) {
		tx.addRoutes(e)
	}
}

// Loud is the volume from which an entry is also filed apart, so that finding those few passes no other.
const Loud = 2

func loud(route string) string { return "loud " + route }

// IndexedRoutes yields the names under which an entry is filed. A route with
// a comma only notes something on the entry's own row, and costs the index nothing.
func IndexedRoutes(routes string, volume int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for route := range strings.FieldsSeq(routes) {
			if !strings.Contains(route, ",") && (!yield(route) || volume >= Loud && !yield(loud(route))) {
				return
			}
		}
	}
}

func (tx *Tx) addRoutes(e routed) {
	for route := range IndexedRoutes(e.routes, e.Volume) {
		tx.put(putRoute, route, e.Seq, e.seat, e.Volume)
	}
}

// A Hit is an entry that was found by its route.
type Hit struct {
	Seq    int64
	Volume int
}

type routed struct {
	Hit
	seat, routes string
}

func (r *routed) has(route string) bool {
	for have := range strings.FieldsSeq(r.routes) {
		if have == route {
			return true
		}
	}
	return false
}

// routing returns the entries with routes after one seq through another. It reads those that the mirror lacks.
func (tx *Tx) routing(after, through int64) (all []routed) {
	m := tx.mirror
	if m == nil || m.spoiled {
		return tx.readRouting(after, through)
	}
	read, committed := after, min(through, m.seq)
	if kept := m.tail(); kept.after <= after && after < kept.through {
		all, read = between(kept.rows, after, min(through, kept.through)), kept.through
	}
	if read < committed {
		more := tail{read, committed, tx.readRouting(read, committed)}
		if all = append(all, more.rows...); tx.err == nil {
			m.update(func(img *image) { img.extend(more) })
		}
	}
	return append(all, between(m.appended, after, through)...)
}

// between returns a stretch of rows that leaves no room to append to.
func between(rows []routed, after, through int64) []routed {
	past := func(seq int64) int {
		i, _ := slices.BinarySearchFunc(rows, seq+1, func(r routed, seq int64) int { return cmp.Compare(r.Seq, seq) })
		return i
	}
	return slices.Clip(rows[past(after):past(max(after, through))])
}

func (tx *Tx) readRouting(after, through int64) (all []routed) {
	if after >= through {
		return nil
	}
	var e routed
	tx.each(`SELECT seq, volume, seat, routes FROM entries WHERE seq > $1 AND seq <= $2 AND routes <> '' ORDER BY seq`,
		[]any{after, through}, []any{&e.Seq, &e.Volume, &e.seat, &e.routes}, func() bool {
			all = append(all, e)
			return true
		})
	return all
}

// A Feed is a route, from after a seq.
type Feed struct {
	Route string
	After int64
}

// Routed returns, oldest first, up to limit entries of at least a volume that
// are on any of the feeds and not by one seat.
func (tx *Tx) Routed(feeds []Feed, notBy string, volume, limit int) (hits []Hit) {
	indexed, first := Indexed(tx.Head.Seq), tx.Head.Seq
	for _, feed := range feeds {
		first = min(first, feed.After)
	}
	// A short stretch that the mirror has needs no index.
	if kept := tx.mirror.tail(); kept.after <= first && kept.through >= indexed && indexed-first < 8*routeBlock {
		indexed = min(indexed, first)
	}
	// Once there are enough, a feed is read no further than they reach, however many of that seat's own entries it has.
	through := indexed
	for _, feed := range slices.Backward(feeds) {
		if feed.After >= through {
			continue
		}
		if volume >= Loud {
			feed.Route = loud(feed.Route)
		}
		var hit Hit
		tx.each(`SELECT seq, volume FROM routes WHERE route = $1 AND seq > $2 AND seq <= $3 AND seat <> $4 AND volume >= $5 ORDER BY seq LIMIT $6`,
			[]any{feed.Route, feed.After, through, notBy, volume, limit}, []any{&hit.Seq, &hit.Volume}, func() bool {
				hits = append(hits, hit)
				return true
			})
		slices.SortFunc(hits, func(a, b Hit) int { return cmp.Compare(a.Seq, b.Seq) })
		if hits = slices.Compact(hits); len(hits) >= limit && limit > 0 {
			hits, through = hits[:limit], hits[limit-1].Seq
		}
	}
	if len(hits) < limit {
		for _, e := range tx.routing(max(first, indexed), tx.Head.Seq) {
			onFeed := func(f Feed) bool { return e.Seq > f.After && e.has(f.Route) }
			if e.seat != notBy && e.Volume >= volume && slices.ContainsFunc(feeds, onFeed) {
				hits = append(hits, e.Hit)
			}
		}
	}
	return hits[:min(len(hits), limit)]
}

// Newest returns, newest first, up to limit entries of a route, leaving out the newest skip.
func (tx *Tx) Newest(route string, skip, limit int) (seqs []int64) {
	for _, e := range slices.Backward(tx.routing(Indexed(tx.Head.Seq), tx.Head.Seq)) {
		switch {
		case !e.has(route):
		case skip > 0:
			skip--
		case len(seqs) < limit:
			seqs = append(seqs, e.Seq)
		}
	}
	return append(seqs, column[int64](tx, `SELECT seq FROM routes WHERE route = $1 ORDER BY seq DESC LIMIT $2 OFFSET $3`, route, limit-len(seqs), skip)...)
}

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
