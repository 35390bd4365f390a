package rules

import (
	"dispatchroom/room/record"
)

// ChairRole is the role that every chair has.
const ChairRole = "chair"

// An Audience is some of a room's seats.
type Audience struct {
	Kind string // all, Chairs, role or seat
	Name string // of the role or the seat
}

var (
	Everyone = Audience{Kind: "all"}
	Chairs   = Audience{Kind: "chairs"}
)

// SeatAudience is one seat.
func SeatAudience(handle string) Audience { return Audience{"seat", handle} }

// RoleAudience is the seats with a role.
func RoleAudience(role string) Audience { return Audience{"role", role} }

// Audiences returns those that a seat is in, its own first.
func (s *Seat) Audiences() []Audience {
	all := []Audience{SeatAudience(s.Handle), Everyone}
	for _, role := range s.AllRoles() {
		all = append(all, RoleAudience(role))
	}
	if s.Chair {
		all = append(all, Chairs)
	}
	return all
}

// A Volume is how loudly a post speaks to an audience.
type Volume int

// The volumes.
const (
	Routine Volume = iota // a need was posted or claimed: it ends a wait for news, and is not counted as unread
	Quiet                 // scratch: it is shown, and wakes nobody
	Normal                // it counts as unread
	Loud                  // a panic
)

// VolumeOf returns how loudly a post speaks.
func VolumeOf(p *record.Post) Volume {
	switch {
	case p.Panic:
		return Loud
	case p.Kind == record.Scratch:
		return Quiet
	}
	return Normal
}

// A Delivery says that an entry concerns an audience.
type Delivery struct {
	Audience
	Volume Volume
}
