package wake

import (
	"slices"

	"dispatchroom/room"
)

// MaxRestarts is how often a seat is started again for one need that its runs leave held.
const MaxRestarts = 3

// unfinished keeps track of the needs that runs have left held.
type unfinished struct {
	held     []int64 // when the last run ended
	restarts map[int64]int
}

// note takes the inbox at the end of a run, and returns the needs that would be due but have had their restarts.
func (u *unfinished) note(after *room.Inbox) (spent []int64) {
	u.held = after.InHand
	if after.Awaiting {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(u.held), func(n int64) bool { return u.restarts[n] < MaxRestarts })
}

// due returns the needs for which the seat should be started again now.
func (u *unfinished) due(now *room.Inbox) []int64 {
	return slices.DeleteFunc(slices.Clone(u.held), func(n int64) bool {
		return now.Awaiting || !slices.Contains(now.InHand, n) || u.restarts[n] >= MaxRestarts
	})
}

// restart counts a restart for some needs, and returns the lowest of their counts.
func (u *unfinished) restart(needs []int64) int {
	if u.restarts == nil {
		u.restarts = map[int64]int{}
	}
	lowest := MaxRestarts
	for _, n := range needs {
		u.restarts[n]++
		lowest = min(lowest, u.restarts[n])
	}
	return lowest
}
