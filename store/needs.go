package store

import (
	"errors"
	"slices"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (tx *Tx) cacheNeed(n *rules.Need) {
	if tx.needs == nil {
		tx.needs = map[int64]*rules.Need{}
	}
	tx.needs[n.N] = n
}

// Need implements [rules.State].
func (tx *Tx) Need(n int64) *rules.Need {
	if tx.needs[n] == nil && n > 0 {
		tx.loadNeeds(`SELECT doc FROM needs WHERE n = $1`, n)
	}
	return tx.needs[n]
}

// Needs returns those of some needs that exist, in the order given.
func (tx *Tx) Needs(all []int64) (found []*rules.Need) {
	missing := slices.DeleteFunc(slices.Clone(all), func(n int64) bool { return n <= 0 || tx.needs[n] != nil })
	if len(missing) > 0 {
		slices.Sort(missing)
		tx.loadNeeds(`SELECT doc FROM NUMBERS($1) CROSS JOIN needs WHERE n = value`, numbers(slices.Compact(missing)))
	}
	for _, n := range all {
		if need := tx.needs[n]; need != nil {
			found = append(found, need)
		}
	}
	return found
}

func (tx *Tx) loadNeeds(query string, args ...any) []*rules.Need {
	all := docs[rules.Need](tx, query, args...)
	if slices.ContainsFunc(all, func(n *rules.Need) bool { return n.N == 0 }) {
		tx.Damaged(errors.New("a need has no number"))
	}
	if tx.err != nil {
		return nil
	}
	for _, n := range all {
		tx.cacheNeed(n)
	}
	return all
}

// needNumbers runs a query that must see every change so far.
func (tx *Tx) needNumbers(query string, args ...any) []int64 {
	tx.Flush()
	return column[int64](tx, query, args...)
}

// Dependents implements [rules.State].
func (tx *Tx) Dependents(n int64) []int64 { return tx.FirstDependents(n, Unlimited) }

// FirstDependents returns the first of the needs that come after a need.
func (tx *Tx) FirstDependents(n int64, limit int) []int64 {
	if tx.unawaited[n] {
		return nil
	}
	return column[int64](tx, `SELECT need FROM need_prerequisites WHERE prerequisite = $1 ORDER BY need LIMIT $2`, n, limit)
}

// Waiters returns the first of the other live needs that come after any of some needs.
func (tx *Tx) Waiters(needs []int64, limit int) []int64 {
	return tx.needNumbers(`SELECT DISTINCT n FROM NUMBERS($1) CROSS JOIN need_prerequisites CROSS JOIN needs
		WHERE prerequisite = value AND n = need AND live AND n NOT IN (SELECT value FROM NUMBERS($1)) ORDER BY n LIMIT $2`, numbers(needs), limit)
}

// Children implements [rules.State].
func (tx *Tx) Children(n int64) []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE parent <> 0 AND parent = $1 ORDER BY n + 0`, n)
}

// LiveParents returns the newest needs that have a live child.
func (tx *Tx) LiveParents(limit int) []int64 {
	return tx.needNumbers(`SELECT DISTINCT parent FROM needs WHERE parent <> 0 AND live ORDER BY parent DESC LIMIT $1`, limit)
}

// Endings returns the entry that made each of some needs done or closed, if one has.
func (tx *Tx) Endings(needs []int64) map[int64]int64 {
	ended := map[int64]int64{}
	if slices.Max(append(needs, 0)) == 0 {
		return ended
	}
	tx.Flush()
	var n, by int64
	tx.each(`SELECT n, finished FROM NUMBERS($1) CROSS JOIN needs WHERE n = value`, []any{numbers(needs)}, []any{&n, &by}, func() bool {
		ended[n] = by
		return true
	})
	return ended
}

// Named returns the first needs that have an item, in any letter case, or a plan's key, which may be empty.
func (tx *Tx) Named(item, key string, limit int) []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE item <> '' AND item = $1 UNION SELECT n FROM needs WHERE plan_key <> '' AND plan_key = $2 ORDER BY n LIMIT $3`,
		strings.ToLower(item), key, limit)
}

// Planned returns the needs of a plan.
func (tx *Tx) Planned(name string) []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE plan_key <> '' AND plan_key > $1 AND plan_key < $2 ORDER BY n + 0`, name+"/", name+"0")
}

// Namesake returns another live need with the same title, letter case and spacing aside, or nil.
func (tx *Tx) Namesake(n *rules.Need) *rules.Need {
	for _, other := range tx.Needs(tx.needNumbers(`SELECT n FROM needs WHERE title_sum <> 0 AND title_sum = $1 LIMIT 3`, titleSum(n.Title))) {
		if other.N != n.N && plainTitle(other.Title) == plainTitle(n.Title) {
			return other
		}
	}
	return nil
}

// DeferredUntil returns the first needs whose deferral ends by a time.
func (tx *Tx) DeferredUntil(by record.Time, limit int) []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE deferred <> 0 AND deferred <= $1 ORDER BY deferred, n LIMIT $2`, int64(by), limit)
}

// NextDeferral returns when the next deferral ends, or [rules.Never].
func (tx *Tx) NextDeferral() record.Time {
	return record.Time(slices.Min(append(tx.needNumbers(`SELECT deferred FROM needs WHERE deferred <> 0 ORDER BY deferred LIMIT 1`), int64(rules.Never))))
}

// AddressedTo implements [rules.State].
func (tx *Tx) AddressedTo(handle string) []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE live AND addressee <> '' AND addressee = $1 ORDER BY n + 0`, handle)
}

// InHand implements [rules.State].
func (tx *Tx) InHand() []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE live AND stage IN ('paused', 'blocked', 'in_review', 'landing', 'claimed') ORDER BY n + 0`)
}

// Reservations implements [rules.State].
func (tx *Tx) Reservations() (all []rules.Reservation) {
	tx.Flush()
	var n int64
	var holder, reserves, path string
	tx.each(`SELECT n, holder, reserves, path FROM needs CROSS JOIN need_files WHERE reserves <> '' AND need = n ORDER BY n`, nil,
		[]any{&n, &holder, &reserves, &path}, func() bool {
			if len(all) == 0 || all[len(all)-1].Need != n {
				all = append(all, rules.Reservation{Need: n, Holder: holder, Byline: strings.TrimPrefix(reserves, holder)})
			}
			last := &all[len(all)-1]
			last.Paths = append(last.Paths, path)
			return true
		})
	return all
}

// Imported returns the needs that an import knows by a name.
func (tx *Tx) Imported(origin string) []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE origin <> '' AND origin = $1 ORDER BY n + 0`, origin)
}

// HasImported reports whether the origin of any need starts with an ASCII prefix.
func (tx *Tx) HasImported(prefix string) bool {
	return len(tx.needNumbers(`SELECT n FROM needs WHERE origin <> '' AND origin >= $1 AND origin < $2 LIMIT 1`, prefix, prefix+"\U0010FFFF")) > 0
}

// A Candidate is a ready need, with what decides whether a seat takes it.
type Candidate struct {
	N, Priority int64
	Files       []string
}

// Ready returns, by priority and age, the first ready needs with this addressee and role, either of which may be none, that a filter picks.
func (tx *Tx) Ready(addressee, role string, f Filter, limit int) (all []Candidate) {
	tx.Flush()
	args := arguments{addressee, role, limit}
	conditions := append([]string{`stage = 'ready' AND addressee = $1 AND role = $2`}, f.tests(&args)...)
	var c Candidate
	var path string
	tx.each(`SELECT n, priority, coalesce(path, '') FROM
		(SELECT n, priority FROM needs WHERE `+strings.Join(conditions, " AND ")+` ORDER BY priority, n LIMIT $3) AS ready
		LEFT JOIN need_files ON need = n`, args, []any{&c.N, &c.Priority, &path}, func() bool {
		if len(all) == 0 || all[len(all)-1].N != c.N {
			all = append(all, c)
		}
		if last := &all[len(all)-1]; path != "" {
			last.Files = append(last.Files, path)
		}
		return true
	})
	return all
}

// CountUntouched counts, up to a limit, the needs that age and were last touched by a time.
func (tx *Tx) CountUntouched(by record.Time, limit int) int {
	return int(slices.Max(append(tx.needNumbers(`SELECT count(*) FROM (SELECT 1 FROM needs WHERE ages AND touched <= $1 LIMIT $2) AS aged`, int64(by), limit), 0)))
}

const stale = `CASE WHEN listed > touched THEN listed ELSE touched END`

// Stale returns the needs that age and were neither touched nor listed after a time, the stalest first.
func (tx *Tx) Stale(by record.Time, limit int) []int64 {
	return tx.needNumbers(`SELECT n FROM needs WHERE ages AND touched <= $1 AND listed <= $1 ORDER BY `+stale+`, n LIMIT $2`, int64(by), limit)
}

// Stalest returns a time before which no need that ages was last touched or listed, which is exact if it is after by. It is now if there is none.
func (tx *Tx) Stalest(by, now record.Time) record.Time {
	times := tx.needNumbers(`SELECT coalesce(min(`+stale+`), $2) FROM needs WHERE ages AND touched <= $1
		UNION ALL SELECT coalesce(min(touched), $2) FROM needs WHERE ages AND touched > $1`, int64(by), int64(now))
	return record.Time(slices.Min(append(times, int64(now))))
}

// BlockedOnBoard returns the first needs that the board holds as blocked.
func (tx *Tx) BlockedOnBoard(limit int) []*rules.Need {
	return tx.Needs(tx.needNumbers(`SELECT n FROM needs WHERE holder <> '' AND holder = $1 AND stage = 'blocked' ORDER BY n + 0 LIMIT $2`, rules.Board, limit))
}
