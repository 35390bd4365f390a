package rules

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
)

// ChairRole is the role that every chair has.
const ChairRole = "chair"

// An Audience is some of a room's seats.
type Audience struct {
	Kind string // all, chairs, role or seat
	Name string // of the role or the seat
}

var (
	everyone = Audience{Kind: "all"}
	chairs   = Audience{Kind: "chairs"}
)

// SeatAudience is one seat.
func SeatAudience(handle string) Audience { return Audience{"seat", handle} }

// RoleAudience is the seats with a role.
func RoleAudience(role string) Audience { return Audience{"role", role} }

// Audiences returns those that a seat is in, its own first.
func (s *Seat) Audiences() []Audience {
	all := []Audience{SeatAudience(s.Handle), everyone}
	for _, role := range s.AllRoles() {
		all = append(all, RoleAudience(role))
	}
	if s.Chair {
		all = append(all, chairs)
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

func (s *step) deliver(to Audience) {
	volume := VolumeOf(&s.e.Post)
	if s.routine && s.e.V > 1 && volume == Normal {
		volume = Routine
	}
	s.Deliveries = append(s.Deliveries, Delivery{to, volume})
}

// announce tells those who could claim a need that it is in the queue.
func (s *step) announce(to, role string) {
	was := s.routine
	s.routine = true
	s.address(to, role)
	s.routine = was
}

func (s *step) sortDeliveries() {
	slices.SortFunc(s.Deliveries, func(a, b Delivery) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Volume, b.Volume))
	})
	s.Deliveries = slices.Compact(s.Deliveries)
}

// tell delivers the entry to seats other than its author.
func (s *step) tell(handles ...string) {
	for _, handle := range handles {
		if handle != "" && handle != s.e.Seat && handle != Host && handle != Board {
			s.deliver(SeatAudience(handle))
		}
	}
}

// showOn puts the entry on a need's thread.
func (s *step) showOn(n *Need) { s.Threads = append(s.Threads, n.N) }

// tellThread puts the entry on a need's thread and delivers it to those who have a part in that.
func (s *step) tellThread(n *Need) {
	s.showOn(n)
	s.tell(n.Author, n.Holder, n.Reviewer)
	s.tell(n.Follows...)
	if n.State == Open {
		s.tell(n.To)
	}
}

// address delivers the entry to the audience that to and role name.
func (s *step) address(to, role string) {
	switch {
	case to != "" && to != All && to != Canon:
		s.deliver(SeatAudience(to))
	case role != "" && to != Canon:
		s.deliver(RoleAudience(role))
	default:
		s.deliver(everyone)
	}
	// Agents write to "chair" whatever the chairs' handles are.
	if to == ChairRole {
		if seat := s.st.Seat(to); seat == nil || !seat.Chair || seat.Ended != "" {
			s.deliver(chairs)
		}
	}
}
