package rules

import (
	"slices"
	"strings"
)

// setAfter replaces the needs that come before n. A redirected one stands for the need that follows it.
func (s *step) setAfter(n *Need, after []int64) error {
	had := n.After
	n.After, n.Waits, n.Dead, n.Source.After = nil, nil, nil, s.e.Seq
	var added []int64
	for _, number := range after {
		before := s.need(number)
		if before == nil {
			return RefuseNoNeed(number, s.st.Fact(number))
		}
		for before.Next != 0 {
			before = s.need(before.Next)
		}
		if !slices.Contains(had, before.N) {
			if before.Ruling == Invalidated && !s.proxied() {
				return Refuse(Conflict, "#%d was invalidated, so a need that comes after it could never start.", before.N).Then("Leave it out of after.")
			}
			added = append(added, before.N)
		}
		n.After = with(n.After, before.N)
		relate(n, before)
	}
	if err := CheckCount("after", len(n.After)); err != nil {
		return err
	}
	if n.N == s.e.Seq && !slices.Contains(added, n.N) {
		return nil // nothing can come after a need that is only now posted
	}
	return s.checkCycle(added, func(m int64) bool { return m == n.N })
}

// relate brings n's waiting up to date with one need of its After.
func relate(n, before *Need) {
	switch {
	case before.satisfies():
		n.Waits, n.Dead = without(n.Waits, before.N), without(n.Dead, before.N)
	case before.Live():
		n.Waits, n.Dead = with(n.Waits, before.N), without(n.Dead, before.N)
	default:
		n.Waits, n.Dead = with(n.Waits, before.N), with(n.Dead, before.N)
	}
}

// checkCycle refuses to put the needs in starts before any need that is a
// goal, if one of them is that need or already comes after it.
func (s *step) checkCycle(starts []int64, goal func(int64) bool) error {
	from := map[int64]int64{}
	for _, n := range starts {
		from[n] = 0
	}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if goal(n) {
			path := []string{}
			for m := n; m != 0; m = from[m] {
				path = append(path, Number(m))
			}
			path = append(path, Number(n))
			slices.Reverse(path)
			if len(path) > 40 {
				path = slices.Concat(path[:20], []string{"…"}, newest(path, 19))
			}
			return Refuse(Conflict, "That would make a cycle: %s.", strings.Join(path, " after ")).Then("Take one of these out of after first.")
		}
		for _, before := range s.need(n).After {
			if _, seen := from[before]; !seen {
				from[before] = n
				queue = append(queue, before)
			}
		}
	}
	return nil
}

// settleDependents tells the needs that come after n that it has finished or reopened.
func (s *step) settleDependents(n *Need) {
	for _, number := range s.st.Dependents(n.N) {
		dep := s.editNeed(number)
		dep.Prior.Released = 0
		if n.Next == 0 {
			relate(dep, n)
			continue
		}
		dep.After = with(without(dep.After, n.N), n.Next)
		dep.Waits, dep.Dead = without(dep.Waits, n.N), without(dep.Dead, n.N)
		relate(dep, s.need(n.Next))
	}
}
