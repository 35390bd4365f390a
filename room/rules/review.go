package rules

import (
	"slices"

	"dispatchroom/room/record"
)

// CheckReview refuses a need whose review is not this seat's to take now.
func CheckReview(n *Need, me *Seat, lookup func(handle string) *Seat) error {
	holder := lookup(n.Holder)
	switch {
	case !me.Reviewer:
		return Refuse(Forbidden, "Only a reviewer claims a review, and %s is none.", me.Handle).AskHuman("custody %s --reviewer", me.Handle)
	case n.Awaits() != AwaitsReview:
		return Refuse(Conflict, "#%d does not await a review.", n.N).Then(claimAnother)
	case holder != nil && !n.Proxy && holder.Root() == me.Root():
		return Refuse(Forbidden, "#%d is your own work, so another reviews it.", n.N).Then(claimAnother)
	case n.Reviewer != "" && n.Reviewer != me.Handle:
		return Refuse(Conflict, "%s is reviewing #%d.", n.Reviewer, n.N).Then(claimAnother)
	case me.Reviews != 0 && me.Reviews != n.N:
		return Refuse(Conflict, "You are reviewing #%d.", me.Reviews).Then("Rule approve or reject on it first, or release it.")
	}
	return nil
}

func (s *step) claimReview() error {
	if err := CheckReview(s.target, s.author, s.st.Seat); err != nil {
		return err
	}
	n := s.editNeed(s.target.N)
	n.Reviewer, n.ReviewSession, s.editSeat(s.e.Seat).Reviews = s.e.Seat, s.e.Session, n.N
	s.tellThread(n)
	return nil
}

func (s *step) releaseReview() error {
	if s.target.Reviewer != s.e.Seat {
		return Refuse(Conflict, "The review of #%d is not yours.", s.target.N).Then(claimAnother)
	}
	n := s.editNeed(s.target.N)
	s.dropReview(n)
	n.Declined = newest(with(n.Declined, s.e.Seat), keptNotes)
	s.tellThread(n)
	return nil
}

func (s *step) dropReview(n *Need) {
	s.editSeat(n.Reviewer).Reviews = 0
	n.Reviewer, n.ReviewSession = "", ""
}

// settleReviews ends the claim on a review that has been given, or whose reviewer has gone.
func (s *step) settleReviews() {
	for _, c := range s.Needs {
		if c.New.Awaits() == AwaitsReview {
			continue
		}
		c.New.Declined = nil
		if c.New.Reviewer != "" {
			s.dropReview(c.New)
		}
	}
	for _, c := range s.Seats {
		seat := c.New
		if seat.Reviews == 0 {
			continue
		}
		session := s.need(seat.Reviews).ReviewSession
		left := seat.Ended != "" || session != "" && !slices.Contains(seat.Sessions, session)
		if left || !seat.Reviewer || seat.Ruled == s.e.Seq || s.e.Post.Verb == record.Bye && s.e.Seat == seat.Handle && !seat.Managed {
			s.dropReview(s.editNeed(seat.Reviews))
		}
	}
}
