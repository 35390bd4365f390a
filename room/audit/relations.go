package audit

import (
	"cmp"
	"maps"
	"slices"

	"dispatchroom/room/rules"
)

// relate keeps the ways in which the rules look a need up.
func (s *State) relate(old, n *rules.Need) {
	if old == nil {
		old = &rules.Need{}
	}
	for _, before := range old.After {
		if r := s.resident(before); r != nil && !slices.Contains(n.After, before) {
			r.Dependents, r.shelved = remove(r.Dependents, n.N), false
		}
	}
	for _, before := range n.After {
		if r := s.resident(before); r != nil && !slices.Contains(old.After, before) {
			r.Dependents, r.shelved = insert(r.Dependents, n.N), false
		}
	}
	if r := s.resident(old.Parent); r != nil && old.Parent != n.Parent {
		r.Children, r.shelved = remove(r.Children, n.N), false
	}
	if r := s.resident(n.Parent); r != nil && old.Parent != n.Parent {
		r.Children, r.shelved = insert(r.Children, n.N), false
	}
	delete(s.inHand, n.N)
	if n.InHand() {
		s.inHand[n.N] = true
	}
	delete(s.addressed[old.To], n.N)
	if n.To != "" && n.Live() {
		if s.addressed[n.To] == nil {
			s.addressed[n.To] = map[int64]bool{}
		}
		s.addressed[n.To][n.N] = true
	}
}

func insert(sorted []int64, n int64) []int64 {
	at, _ := slices.BinarySearch(sorted, n)
	return slices.Insert(sorted, at, n)
}

func remove(sorted []int64, n int64) []int64 {
	if at, found := slices.BinarySearch(sorted, n); found {
		return slices.Delete(sorted, at, at+1)
	}
	return sorted
}

// Dependents implements [rules.State].
func (s *State) Dependents(n int64) []int64 {
	if r := s.resident(n); r != nil {
		return r.Dependents
	}
	return nil
}

// Children implements [rules.State].
func (s *State) Children(n int64) []int64 {
	if r := s.resident(n); r != nil {
		return r.Children
	}
	return nil
}

// AddressedTo implements [rules.State].
func (s *State) AddressedTo(handle string) []int64 {
	return slices.Sorted(maps.Keys(s.addressed[handle]))
}

// InHand implements [rules.State].
func (s *State) InHand() []int64 { return slices.Sorted(maps.Keys(s.inHand)) }

// Reservations implements [rules.State].
func (s *State) Reservations() (all []rules.Reservation) {
	for n := range s.inHand {
		if r := s.Need(n).Reservation(); len(r.Paths) > 0 {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b rules.Reservation) int { return cmp.Compare(a.Need, b.Need) })
	return all
}

// Questions implements [rules.State].
func (s *State) Questions(need int64) []rules.Question { return s.questions[need] }

// AllQuestions returns those that wait, in any order.
func (s *State) AllQuestions() []rules.Question {
	return slices.Concat(slices.Collect(maps.Values(s.questions))...)
}

func (s *State) findQuestion(need, seq int64) (int, bool) {
	return slices.BinarySearchFunc(s.questions[need], seq, func(q rules.Question, seq int64) int { return cmp.Compare(q.Seq, seq) })
}

func (s *State) takeQuestions(c *rules.Change) {
	for _, seq := range c.Settled {
		need := s.Fact(seq).Thread
		if at, found := s.findQuestion(need, seq); found {
			s.questions[need] = slices.Delete(s.questions[need], at, at+1)
		}
		if len(s.questions[need]) == 0 {
			delete(s.questions, need)
		}
	}
	if q := c.Asked; q != nil {
		s.questions[q.Need] = append(s.questions[q.Need], *q)
	}
}
