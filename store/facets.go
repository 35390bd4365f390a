package store

import (
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Facets say how many needs a filter would pick with each value of one field.
type Facets struct {
	Tags       []Facet `json:"tags,omitempty"`       // the commonest, in lower case, on top of the filter's
	Priorities []Facet `json:"priorities,omitempty"` // in place of the filter's
	Plans      []Facet `json:"plans,omitempty"`      // likewise, the first by name
	Aging      int64   `json:"aging"`                // at any stage
}

// A Facet is a value and its count, which is never zero.
type Facet struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

const maxFacets = 200

// Facets counts among the needs that a filter picks at some stages. Those last touched by aged are aging.
func (tx *Tx) Facets(f Filter, stages []rules.Stage, aged record.Time) *Facets {
	tx.Flush()
	count := func(f Filter, before, columns, after string) (all []Facet) {
		var args arguments
		var facet Facet
		tx.each(before+f.selection(columns, stages, &args)+after, args, []any{&facet.Value, &facet.Count}, func() bool {
			all = append(all, facet)
			return len(all) < maxFacets
		})
		return all
	}
	anyPriority, aging := f, f
	anyPriority.Priority, aging.Untouched = nil, aged
	all := &Facets{
		Tags:       count(f, `SELECT tag, count(*) FROM need_tags WHERE need + 0 IN (`, `n`, `) GROUP BY tag ORDER BY 2 DESC, 1`),
		Priorities: count(anyPriority, `SELECT CAST(priority AS TEXT), count(*) FROM (`, `priority`, `) AS picked GROUP BY priority ORDER BY 1`),
		Aging:      tx.Tally(aging).Live(),
	}
	for from, seen := "", 0; seen < maxFacets; seen++ {
		keys := column[string](tx, `SELECT plan_key FROM needs WHERE plan_key <> '' AND plan_key > $1 ORDER BY plan_key LIMIT 1`, from)
		if len(keys) == 0 {
			break
		}
		f.Plan, _, _ = strings.Cut(keys[0], "/")
		from = f.Plan + "0" // which follows the slash
		facet, tally := Facet{Value: f.Plan}, tx.Tally(f)
		for _, stage := range stages {
			facet.Count += tally.At(stage)
		}
		if facet.Count > 0 {
			all.Plans = append(all.Plans, facet)
		}
	}
	return all
}
