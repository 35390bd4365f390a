package room

import (
	"cmp"
	"slices"
	"sync"

	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// claimable returns the first needs that a seat could claim, touching these
// files too: those handed to it, those addressed to it, then the rest, each by priority and age.
func (t *tx) claimable(me *Seat, files []string, want int) (found []*Need) {
	territory := sync.OnceValue(func() rules.Territory { return rules.Touched(t.Linked(rules.LinkFiles), t.Need, me.Handle) })
	isClear := func(paths []string) bool { return len(paths) == 0 || territory().Clear(paths) }
	if !isClear(files) {
		return nil
	}
	for _, number := range me.Handed {
		if n := t.Need(number); n.State == rules.Claimed && len(found) < want {
			found = append(found, n)
		}
	}
	queues := me.Queues()
	ready := [...]int64{t.head.Tally.Direct, t.head.Tally.Ready - t.head.Tally.Direct}
	for i, audiences := range [...][]string{queues[:1], queues[1:]} {
		// Most often the first candidates will do, so look further only by steps.
		for seen, limit := 0, want+1; ready[i] > 0 && len(found) < want; limit *= 8 {
			queue := t.queue(audiences, limit)
			candidates := queue[seen:]
			if seen > 0 {
				candidates = t.clearOf(territory(), candidates)
			}
			for _, number := range candidates {
				n := t.Need(number)
				if n != nil && rules.CheckClaim(n, me) == nil && !n.JustReleased(me.Handle, t.now) && isClear(n.Files) {
					if found = append(found, n); len(found) == want {
						break
					}
				}
			}
			if seen = len(queue); seen < limit {
				break
			}
		}
	}
	return found
}

// clearOf returns those of some needs whose files are clear of a territory. The needs that wait
// for busy files gather at the head of the queue, so it reads them together and decodes nothing else of them.
func (t *tx) clearOf(territory rules.Territory, needs []int64) []int64 {
	isClear := map[int64]bool{}
	t.db().Needs(needs, func(n int64, doc []byte) {
		if territory.Clear(member[[]string](t, doc, "files")) {
			isClear[n] = true
		}
	})
	return slices.DeleteFunc(needs, func(n int64) bool { return !isClear[n] })
}

// queue returns the first ready needs of some audiences, by priority and age.
func (t *tx) queue(audiences []string, limit int) (needs []int64) {
	var all []store.Queued
	for _, audience := range audiences {
		all = append(all, t.db().Queue(rules.ReadyLanes(audience), limit)...)
	}
	priority := len(rules.LaneReady)
	slices.SortFunc(all, func(a, b store.Queued) int {
		return cmp.Or(cmp.Compare(a.Lane[priority], b.Lane[priority]), cmp.Compare(a.N, b.N))
	})
	for _, q := range all[:min(len(all), limit)] {
		needs = append(needs, q.N)
	}
	return needs
}
