// Package pick chooses needs: those that a seat could claim, and those of a stretch of the tree.
package pick

import (
	"cmp"
	"slices"
	"sync"

	"dispatchroom/internal/engine"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Choice is what a claim asks for beside a need.
type Choice struct {
	Files  []string // that it touches too
	Filter store.Filter
}

// Claimable returns the first needs that a seat could claim: those handed to it, those addressed to it, then
// the rest, each by priority and age. A reviewer gets reviews first, and of the rest only what is for its roles.
func Claimable(t *engine.Tx, me *rules.Seat, among Choice, want int) (found []*rules.Need) {
	territory := sync.OnceValue(func() rules.Territory { return rules.OthersTerritory(t, me.Handle) })
	isClear := func(paths []string) bool { return len(paths) == 0 || territory().Clear(paths) }
	if !isClear(among.Files) {
		return nil
	}
	for _, n := range t.Needs(me.Handed) {
		if n.State == rules.Claimed && len(found) < want {
			found = append(found, n)
		}
	}
	if me.Reviewer {
		found = append(found, reviewable(t, me, among.Filter, want-len(found))...)
	}
	for _, addressee := range [...]string{me.Handle, ""} {
		roles := me.AllRoles()
		if addressee != "" || !me.Reviewer {
			roles = append([]string{""}, roles...)
		}
		// Most often the first candidates will do, so look further only by steps.
		for seen, limit := 0, want; t.Head.Tally.Ready > 0 && len(found) < want; limit *= 8 {
			candidates := queue(t, addressee, roles, among.Filter, limit)
			for _, c := range candidates[seen:] {
				if len(found) == want || !isClear(c.Files) {
					continue
				}
				if n := t.Need(c.N); n != nil && !n.JustReleased(me.Handle, t.Now) {
					found = append(found, n)
				}
			}
			if seen = len(candidates); seen < limit {
				break
			}
		}
	}
	return found
}

// reviewable returns the first needs whose review a seat could claim. While it has one, that is the only one.
func reviewable(t *engine.Tx, me *rules.Seat, filter store.Filter, want int) (found []*rules.Need) {
	if me.Reviews != 0 {
		return []*rules.Need{t.Need(me.Reviews)}[:min(1, want)]
	}
	const page = 20
	stages := []rules.Stage{rules.Stage(rules.InReview)}
	for skip := 0; skip < int(t.Head.Tally.InReview) && len(found) < want; skip += page {
		for _, n := range t.List(filter, t.Head.Tally, stages, skip, page) {
			if len(found) < want && rules.CheckReview(n, me, t.Seat) == nil && !slices.Contains(n.Declined, me.Handle) {
				found = append(found, n)
			}
		}
	}
	return found
}

// queue returns, by priority and age, the first ready needs with an addressee, or none, that are for one of some roles, of which the empty one is anyone's.
func queue(t *engine.Tx, addressee string, roles []string, filter store.Filter, limit int) (all []store.Candidate) {
	for _, role := range roles {
		all = append(all, t.Ready(addressee, role, filter, limit)...)
	}
	slices.SortFunc(all, func(a, b store.Candidate) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.N, b.N))
	})
	return all[:min(len(all), limit)]
}
