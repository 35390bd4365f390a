package transition

import (
	"dispatchroom/room/rules"
)

// ran records the end of an agent's run. One that failed uses an attempt of the need that its seat still holds.
// One after which its program ends gives the need back, for anyone to take.
func (s *step) ran() error {
	a, me := s.args, s.e.Seat
	if a.Run == nil || !s.author.Managed {
		return rules.Refuse(rules.Invalid, "Only a seat of `dispatch run` reports a run, and it gives its figures.").Then("Report with status instead.")
	}
	switch n := s.target; {
	case n.Reviewer == me:
		n = s.editNeed(n.N)
		if s.dropReview(n); a.Attempt {
			n.Declined = newest(with(n.Declined, me), keptNotes)
			s.deliver(rules.Chairs)
		}
	case n.HeldBy(me):
		n = s.editNeed(n.N)
		s.stamp(n)
		if a.Attempt && n.State != rules.Paused {
			n.Notes = newest(with(n.Notes, s.e.Seq), keptNotes)
			s.useAttempt(n)
		}
		if n.Stalled == s.e.Seq || n.State != rules.Paused && (a.Way == rules.RanStopped || a.Way == rules.RanCannotStart) {
			s.reopen(n)
		}
	case n.Holder == "" && n.Prior.Seat == me && a.Commit != "": // what was saved after the seat had lost the need
		n = s.editNeed(n.N)
		n.Prior.Branch, n.Prior.Commit, n.Prior.Uncommitted, n.Worked = a.Branch, a.Commit, 0, n.Worked || a.Commit != n.Start
	}
	return rules.CheckName("outcome", a.Way)
}
