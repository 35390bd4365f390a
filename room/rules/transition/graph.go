package transition

import (
	"slices"

	"dispatchroom/room/rules"
)

// setAfter replaces the needs that come before n. A redirected one stands for the need that follows it.
func (s *step) setAfter(n *rules.Need, after []int64) error {
	had := n.After
	n.After, n.Waits, n.Dead, n.Source.After = nil, nil, nil, s.e.Seq
	var added []int64
	for _, number := range after {
		before := s.need(number)
		if before == nil {
			return rules.RefuseNoNeed(number, s.st.Fact(number))
		}
		for before.Next != 0 {
			before = s.need(before.Next)
		}
		if !slices.Contains(had, before.N) {
			if before.Ruling == rules.Invalidated && !s.proxied() {
				return rules.Refuse(rules.Conflict, "#%d was invalidated, so a need that comes after it could never start.", before.N).Then("Leave it out of after.")
			}
			added = append(added, before.N)
		}
		n.After = with(n.After, before.N)
		relate(n, before)
	}
	if err := rules.CheckCount("after", len(n.After)); err != nil {
		return err
	}
	if len(added) == 0 || n.N == s.e.Seq && !s.awaited(n) {
		return nil
	}
	return s.checkCycle(point{n.N, false})
}

// awaited reports whether a need that is only now posted could close a cycle: something must come after it or one above it.
func (s *step) awaited(n *rules.Need) bool {
	for above := n.Parent; above != 0; above = s.need(above).Parent {
		if slices.Contains(n.After, above) || len(s.st.Dependents(above)) > 0 {
			return true
		}
	}
	return slices.Contains(n.After, n.N)
}

// relate brings n's waiting up to date with one need of its After.
func relate(n, before *rules.Need) {
	switch {
	case before.Satisfies():
		n.Waits, n.Dead = without(n.Waits, before.N), without(n.Dead, before.N)
	case before.Live():
		n.Waits, n.Dead = with(n.Waits, before.N), without(n.Dead, before.N)
	default:
		n.Waits, n.Dead = with(n.Waits, before.N), with(n.Dead, before.N)
	}
}

// settleDependents tells the needs that come after n that it has finished or reopened.
func (s *step) settleDependents(n *rules.Need) {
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
