package rules

import (
	"cmp"
	"slices"
)

// PauseOf returns the entry that holds a seat: its own pause, its parent's or the room's. Zero is none.
func PauseOf(seat *Seat, lookup func(handle string) *Seat, charter *Charter) int64 {
	switch {
	case seat.Person():
		return 0
	case seat.Pause == 0 && seat.Parent != "" && slices.Contains(charter.Paused, seat.Parent):
		return lookup(seat.Parent).Pause
	}
	return cmp.Or(seat.Pause, charter.Pause)
}

// RulingOf returns the last redirect or stand_down that applied to a seat. Zero is none.
func RulingOf(seat *Seat, charter *Charter) int64 {
	if seat.Person() || charter.Ruled < seat.Joined {
		return seat.Ruled
	}
	return max(seat.Ruled, charter.Ruled)
}
