package transition

import (
	"cmp"
	"slices"

	"dispatchroom/room/rules"
)

func (s *step) deliver(to rules.Audience) {
	volume := rules.VolumeOf(&s.e.Post)
	if s.routine && s.e.V > 1 && volume == rules.Normal {
		volume = rules.Routine
	}
	s.Deliveries = append(s.Deliveries, rules.Delivery{Audience: to, Volume: volume})
}

// announce tells those who could claim a need that it is in the queue.
func (s *step) announce(to, role string) {
	was := s.routine
	s.routine = true
	s.address(to, role)
	s.routine = was
}

func (s *step) sortDeliveries() {
	slices.SortFunc(s.Deliveries, func(a, b rules.Delivery) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Volume, b.Volume))
	})
	s.Deliveries = slices.Compact(s.Deliveries)
}

// tell delivers the entry to seats other than its author.
func (s *step) tell(handles ...string) {
	for _, handle := range handles {
		if handle != "" && handle != s.e.Seat && handle != rules.Host && handle != rules.Board {
			s.deliver(rules.SeatAudience(handle))
		}
	}
}

// showOn puts the entry on a need's thread.
func (s *step) showOn(n *rules.Need) { s.Threads = append(s.Threads, n.N) }

// tellThread puts the entry on a need's thread and delivers it to those who have a part in that.
func (s *step) tellThread(n *rules.Need) {
	s.showOn(n)
	s.tell(n.Author, n.Holder, n.Reviewer)
	s.tell(n.Follows...)
	if n.State == rules.Open {
		s.tell(n.To)
	}
}

// address delivers the entry to the audience that to and role name.
func (s *step) address(to, role string) {
	switch {
	case to != "" && to != rules.All && to != rules.Canon:
		s.deliver(rules.SeatAudience(to))
	case role != "" && to != rules.Canon:
		s.deliver(rules.RoleAudience(role))
	default:
		s.deliver(rules.Everyone)
	}
	// Agents write to "chair" whatever the chairs' handles are.
	if to == rules.ChairRole {
		if seat := s.st.Seat(to); seat == nil || !seat.Chair || seat.Ended != "" {
			s.deliver(rules.Chairs)
		}
	}
}
