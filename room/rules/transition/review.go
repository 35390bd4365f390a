package transition

import (
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (s *step) claimReview() error {
	if err := rules.CheckReview(s.target, s.author, s.st.Seat); err != nil {
		return err
	}
	n := s.editNeed(s.target.N)
	n.Reviewer, n.ReviewSession, s.editSeat(s.e.Seat).Reviews = s.e.Seat, s.e.Session, n.N
	s.tellThread(n)
	return nil
}

func (s *step) releaseReview() error {
	if s.target.Reviewer != s.e.Seat {
		return rules.Refuse(rules.Conflict, "The review of #%d is not yours.", s.target.N).Then(rules.ClaimAnother)
	}
	n := s.editNeed(s.target.N)
	s.dropReview(n)
	n.Declined = newest(with(n.Declined, s.e.Seat), keptNotes)
	s.tellThread(n)
	return nil
}

func (s *step) dropReview(n *rules.Need) {
	s.editSeat(n.Reviewer).Reviews = 0
	n.Reviewer, n.ReviewSession = "", ""
}

// settleReviews ends the claim on a review that has been given, or whose reviewer has gone.
func (s *step) settleReviews() {
	for _, c := range s.Needs {
		if c.New.Awaits() == rules.AwaitsReview {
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
