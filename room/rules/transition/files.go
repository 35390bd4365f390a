package transition

import (
	"dispatchroom/room/rules"
)

// checkFiles refuses to let n's holder touch files that another holder is on.
func (s *step) checkFiles(n *rules.Need) error {
	mine := n.Reservation()
	if len(mine.Paths) == 0 {
		return nil
	}
	var others []rules.Reservation
	for _, r := range s.st.Reservations() {
		if s.indexOf(r.Need) >= 0 {
			r = s.need(r.Need).Reservation()
		}
		if r.Holder != mine.Holder || r.Byline != mine.Byline {
			others = append(others, r)
		}
	}
	if number, path := rules.TerritoryOf(others).Overlap(mine.Paths); number != 0 {
		return rules.Refuse(rules.Conflict, "#%d would touch %q, where %s is working on #%d.", n.N, path, s.need(number).HolderName(), number).
			Then("Call claim without a need for one that is clear of it, or wait for #%d.", number).OrRun("claim")
	}
	return nil
}
