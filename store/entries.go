package store

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// An Entry is a row of the log.
type Entry struct {
	Seq                int64
	Record, Sig, Words []byte // Words is nil once redacted

	Seat   string
	Volume int
	Routes string // separated by spaces
	Thread int64
	Tally  []byte
	Hashes []byte // the Merkle hashes that this entry completes, its own first
}

// Each index that a commit touches adds a page to it, so routes are indexed a
// block of entries at a time. Readers scan the entries past the last full block.
const routeBlock = 32

// Indexed returns the seq through which the table routes is filled, in a log that ends at head.
func Indexed(head int64) int64 { return head - head%routeBlock }

var (
	putEntry = newPut("entries", "seq, seat, volume, routes, thread, tally, hashes, sig, record, words", 0, "")
	putRoute = newPut("routes", "route, seq, seat, volume", 0, "")
)

// Append adds entries, which must continue the log without a gap.
func (tx *Tx) Append(entries []Entry) {
	if len(entries) == 0 {
		return
	}
	through := Indexed(entries[len(entries)-1].Seq)
	if through > tx.Head.Seq {
		tx.indexRoutes(Indexed(tx.Head.Seq), tx.Head.Seq)
	}
	for i := range entries {
		e := &entries[i]
		tx.put(putEntry, e.Seq, e.Seat, e.Volume, e.Routes, e.Thread, e.Tally, e.Hashes, e.Sig, e.Record, e.Words)
		tx.Head.Seq, tx.Head.Hashes, tx.Head.Tally = e.Seq, e.Hashes, e.Tally
		if e.Thread == e.Seq { // a need's own words, which its claim shows
			tx.mirror.write(wordsKey(e.Seq), document{bytes: e.Words})
		}
		r := routed{Hit{e.Seq, e.Volume}, e.Seat, e.Routes}
		if tx.mirror.append(r); e.Seq <= through {
			tx.addRoutes(r)
		}
	}
}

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

const entryColumns = `SELECT seq, seat, volume, routes, thread, tally, hashes, sig, record, words FROM entries `

// Entries calls fn for each entry after a seq, in order, until it returns false or
// has had limit of them. fn may keep the entry, and must not use the transaction.
func (tx *Tx) Entries(after int64, limit int, fn func(Entry) bool) {
	var e Entry
	tx.each(entryColumns+`WHERE seq > $1 ORDER BY seq LIMIT $2`, []any{after, limit},
		[]any{&e.Seq, &e.Seat, &e.Volume, &e.Routes, &e.Thread, &e.Tally, &e.Hashes, &e.Sig, &e.Record, &e.Words},
		func() bool { return fn(e) })
}

// Entry returns the seat, thread, record and words of one entry.
func (tx *Tx) Entry(seq int64) (e Entry, found bool) {
	e.Seq = seq
	found = tx.one(`SELECT seat, thread, record, words FROM entries WHERE seq = $1`, []any{seq}, &e.Seat, &e.Thread, &e.Record, &e.Words)
	return e, found
}

// EntriesAt returns, oldest first, some entries without their tally and hashes.
func (tx *Tx) EntriesAt(seqs []int64) (all []Entry) {
	if len(seqs) == 0 {
		return nil
	}
	var e Entry
	tx.each(`SELECT seq, seat, routes, thread, sig, record, words FROM NUMBERS CROSS JOIN entries WHERE seq = value`, []any{numbers(seqs)},
		[]any{&e.Seq, &e.Seat, &e.Routes, &e.Thread, &e.Sig, &e.Record, &e.Words}, func() bool {
			all = append(all, e)
			return true
		})
	slices.SortFunc(all, func(a, b Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return all
}

// Threads returns the thread of each of some entries.
func (tx *Tx) Threads(seqs []int64) (threads []int64) {
	found := map[int64]int64{}
	lookUp(tx, `SELECT coalesce(max(thread), 0) FROM entries WHERE seq = value`, seqs, func(seq, thread int64) { found[seq] = thread })
	for _, seq := range seqs {
		threads = append(threads, found[seq])
	}
	return threads
}

// Words returns the words of an entry that exists, or nil.
func (tx *Tx) Words(seq int64) []byte {
	return tx.document(wordsKey(seq), `SELECT words, 0 FROM entries WHERE seq = $1`, seq).bytes
}

func wordsKey(seq int64) string { return "=" + strconv.FormatInt(seq, 10) }

// Hashes returns the Merkle hashes that an entry completed.
func (tx *Tx) Hashes(seq int64) (hashes []byte) {
	tx.one(`SELECT hashes FROM entries WHERE seq = $1`, []any{seq}, &hashes)
	return hashes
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
