package pick

import (
	"maps"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Tree returns a stretch of the needs that a filter picks at some stages, each under its ancestors and in
// the order of their numbers, with their depths. withFinished adds those that stand directly below a live one.
func Tree(t *engine.Tx, filter store.Filter, stages []rules.Stage, withFinished bool, skip, limit int) (needs []*rules.Need, depths []int) {
	parents := t.Parentage(filter, stages)
	if withFinished {
		finished := filter
		finished.ChildOf = append(slices.Collect(maps.Values(parents)), filter.Below)
		slices.Sort(finished.ChildOf)
		finished.ChildOf = slices.Compact(finished.ChildOf)
		maps.Copy(parents, t.Parentage(finished, rules.FinishedStages))
	}
	if filter.Below != 0 {
		parents[filter.Below] = 0
	}
	for missing := lacking(parents); len(missing) > 0 && t.Err() == nil; missing = lacking(parents) {
		maps.Copy(parents, t.Parentage(store.Filter{Among: missing}, rules.Stages))
	}
	children := map[int64][]int64{}
	for n, parent := range parents {
		children[parent] = append(children[parent], n)
	}

	var numbers []int64
	var visit func(parent int64, depth int)
	visit = func(parent int64, depth int) {
		slices.Sort(children[parent])
		for _, n := range children[parent] {
			if len(numbers)-skip < limit {
				numbers, depths = append(numbers, n), append(depths, depth)
				visit(n, depth+1)
			}
		}
	}
	visit(0, 0)
	skip = min(skip, len(numbers))
	return t.Needs(numbers[skip:]), depths[skip:]
}

// lacking returns the parents that are not among the needs themselves.
func lacking(parents map[int64]int64) []int64 {
	missing := map[int64]bool{}
	for _, parent := range parents {
		if _, has := parents[parent]; !has && parent != 0 {
			missing[parent] = true
		}
	}
	return slices.Collect(maps.Keys(missing))
}
