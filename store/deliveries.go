package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"dispatchroom/room/rules"
)

// A Feed is what has been delivered to some audiences, without what was struck.
type Feed struct {
	Audiences []rules.Audience
	After     int64
	// Joined is the entry before which only the first audience counts.
	Joined int64
	NotBy  string
	// Least and Most bound the volume.
	Least, Most rules.Volume
}

// query returns the first entries of the feed and their volumes, in any order and perhaps twice.
// It has a part for each stretch of the table's key, so that none is read past its limit.
func (f *Feed) query(limit int) (string, arguments) {
	args := arguments{f.NotBy, limit}
	var parts []string
	for i, audience := range f.Audiences {
		after := f.After
		if i > 0 {
			after = max(after, f.Joined)
		}
		key := `audience = ` + args.add(audience.Kind) + ` AND name = ` + args.add(audience.Name) + ` AND seq > ` + args.add(after)
		for volume := f.Least; volume <= f.Most; volume++ {
			parts = append(parts, `SELECT seq, volume FROM (SELECT seq, volume FROM deliveries d WHERE `+key+` AND volume = `+strconv.Itoa(int(volume))+
				` AND author <> $1 AND NOT EXISTS (SELECT 1 FROM strikes WHERE strikes.seq = d.seq) ORDER BY seq LIMIT $2) AS part`)
		}
	}
	return strings.Join(parts, " UNION ALL "), args
}

// A Hit is an entry of a feed.
type Hit struct {
	Seq    int64
	Volume rules.Volume
}

// audiencesAtOnce keeps a query within SQLite's limit on its parts.
const audiencesAtOnce = 32

// Read returns the first entries of a feed, oldest first.
func (tx *Tx) Read(f Feed, limit int) (hits []Hit) {
	if f.After >= tx.Head.Seq {
		return nil
	}
	for some := range slices.Chunk(f.Audiences, audiencesAtOnce) {
		part := f
		part.Audiences = some
		query, args := part.query(limit)
		var seq, volume int64
		tx.each(query, args, []any{&seq, &volume}, func() bool {
			hits = append(hits, Hit{seq, rules.Volume(volume)})
			return true
		})
		f.After = max(f.After, f.Joined)
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(b.Volume, a.Volume)) })
	hits = slices.CompactFunc(hits, func(a, b Hit) bool { return a.Seq == b.Seq })
	return hits[:min(len(hits), limit)]
}

// Count returns how many entries a feed has, up to a limit.
func (tx *Tx) Count(f Feed, limit int) int {
	if f.After >= tx.Head.Seq || len(f.Audiences) > audiencesAtOnce {
		return len(tx.Read(f, limit))
	}
	var count int64
	query, args := f.query(limit)
	tx.one(`SELECT count(DISTINCT seq) FROM (`+query+`) AS parts`, args, &count)
	return min(int(count), limit)
}
