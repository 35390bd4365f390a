package room

import (
	"fmt"
	"slices"
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

const asideShortlist = "aging" // under the name "": the shortlist

// A shortlist has the live needs that a sweep found longest untouched. An index by that time would
// cost every post a page, and without either each ledger would pass all live needs to count the few that are aging.
type shortlist struct {
	Needs   []int64 `json:"needs"`
	Touched []int64 `json:"touched"` // of each, rising
	Others  Time    `json:"others"`  // no other live need was last touched before this
}

const shortlisted = 256

func (t *tx) keepShortlist() {
	list := shortlist{Others: t.now}
	if list.Needs, list.Touched = t.db().LeastTouched(rules.LaneDone, shortlisted); len(list.Needs) == shortlisted {
		list.Others = min(t.now, Time(list.Touched[shortlisted-1]))
	}
	t.putAside(asideShortlist, "", list, 0)
}

// aging returns the first needs that have gone untouched for a whole period.
func (t *tx) aging(limit int) []int64 {
	if int64(t.now) < t.raw.Head.Clock.Aged {
		return nil
	}
	by := t.now.Add(-time.Duration(t.settings().Aging))
	if list := aside[shortlist](t, asideShortlist, ""); list != nil && by < list.Others {
		aged, _ := slices.BinarySearch(list.Touched, int64(by)+1)
		return t.db().UntouchedAmong(list.Needs[:min(aged, len(list.Needs))], rules.LaneDone, int64(by), limit)
	}
	return t.db().Untouched(rules.LaneDone, int64(by), limit) // so many are aging that this soon has enough
}

func (t *tx) sweepAging(period time.Duration) error {
	if t.now < t.head.Charter.NextDigest(t.now) {
		return nil
	}
	aged := t.db().Stale(rules.LaneDone, int64(t.now.Add(-period)), rules.MaxListed)
	if len(aged) == 0 {
		return nil
	}
	text := t.listing(fmt.Sprintf("Untouched for %s or more. Rule on each:", Span(period)), aged, "aging", func(n *Need) string {
		return string(n.State) + ": invalidated, redirected, complete or extend"
	})
	return t.host(record.Post{Verb: record.Digest, To: rules.Owner, Args: record.Args{Needs: aged}}, text)
}
