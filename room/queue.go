package room

import (
	"cmp"
	"slices"
	"sync"

	"dispatchroom/internal/engine"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// claimable returns the first needs that a seat could claim, touching these
// files too: those handed to it, those addressed to it, then the rest, each by priority and age.
func claimable(t *engine.Tx, me *Seat, files []string, want int) (found []*Need) {
	territory := sync.OnceValue(func() rules.Territory { return rules.OthersTerritory(t, me.Handle) })
	isClear := func(paths []string) bool { return len(paths) == 0 || territory().Clear(paths) }
	if !isClear(files) {
		return nil
	}
	for _, n := range t.Needs(me.Handed) {
		if n.State == rules.Claimed && len(found) < want {
			found = append(found, n)
		}
	}
	for _, addressee := range [...]string{me.Handle, ""} {
		// Most often the first candidates will do, so look further only by steps.
		for seen, limit := 0, want; t.Head.Tally.Ready > 0 && len(found) < want; limit *= 8 {
			candidates := queue(t, addressee, me.AllRoles(), limit)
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

// queue returns, by priority and age, the first ready needs with an addressee, or none, that are for anyone or for one of some roles.
func queue(t *engine.Tx, addressee string, roles []string, limit int) []store.Candidate {
	all := t.Ready(addressee, "", limit)
	for _, role := range roles {
		all = append(all, t.Ready(addressee, role, limit)...)
	}
	slices.SortFunc(all, func(a, b store.Candidate) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.N, b.N))
	})
	return all[:min(len(all), limit)]
}
