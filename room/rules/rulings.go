package rules

import "slices"

// sameAgent reports whether a handle is the author's, or shares its connection as parent or child.
func (s *step) sameAgent(handle string) bool {
	seat, me := s.seat(handle), s.author
	return seat != nil && (seat.Handle == me.Handle || seat.Parent == me.Handle || seat.Handle == me.Parent)
}

// checkReviewer refuses a chair who would pass its own work.
func (s *step) checkReviewer(n *Need) error {
	if s.e.Seat != Owner && !n.Proxy && s.sameAgent(n.Holder) {
		return Refuse(Forbidden, "#%d is your own work, so another chair or the owner reviews it.", n.N).AskHuman("rule approve %d", n.N)
	}
	return nil
}

func (s *step) close() error {
	n, ruling := s.editNeed(s.target.N), s.args.Ruling
	if ruling == Complete && n.Review {
		if err := s.checkReviewer(n); err != nil {
			return err
		}
	}
	if ruling != Redirected && s.args.Next != 0 {
		return Refuse(Invalid, "A need that is closed as %s has no next.", ruling).Then("Rule redirected, or leave out next.")
	}
	if ruling == Redirected {
		next, err := s.next()
		if err != nil {
			return err
		}
		if next.N == n.N {
			return Refuse(Invalid, "#%d cannot be redirected to itself.", n.N).Then("Post the new need first, and name it as next.")
		}
		dependents := s.st.Dependents(n.N)
		if len(dependents) > 0 {
			follows := func(m int64) bool { _, found := slices.BinarySearch(dependents, m); return found }
			if err := s.checkCycle([]int64{next.N}, follows); err != nil {
				return err
			}
		}
		n.Next = next.N
		s.tellThread(next)
	}
	s.tellThread(n)
	s.letGo(n)
	n.Ruling, n.Judged, n.Deleted = ruling, true, s.args.Way == WayDelete
	s.moveTo(n, Closed)
	return nil
}

// next returns the need that a redirection leads to.
func (s *step) next() (*Need, error) {
	if s.args.Next == 0 {
		return nil, Refuse(Invalid, "redirected must name the need that follows.").Then("Post that need first, and give its number as next.")
	}
	next := s.need(s.args.Next)
	if next == nil {
		return nil, RefuseNoNeed(s.args.Next, s.st.Fact(s.args.Next))
	}
	if next.State == Closed {
		return nil, s.refuseState(next)
	}
	return next, nil
}

// judge approves or rejects work in review.
func (s *step) judge() error {
	n := s.editNeed(s.target.N)
	if err := s.checkReviewer(n); err != nil {
		return err
	}
	s.tellThread(n)
	switch {
	case s.args.Ruling == Approve:
		n.Judged = true
		s.moveTo(n, Done)
	case n.Proxy || n.Holder == "":
		s.reopen(n)
	default:
		n.Notes = newest(with(n.Notes, s.e.Seq), keptNotes)
		s.hand(n, n.Holder)
		s.settleHolds(n.Holder)
	}
	return nil
}

func (s *step) refer() error {
	s.editNeed(s.target.N).Referred = s.e.Seq
	s.tellThread(s.target)
	return s.require(s.e.Words.Text, "text", "where the need went to be deliberated")
}

// keep gives an aging need another period, which any post on its thread does too.
func (s *step) keep() error { return nil }

func (s *step) free() error {
	n := s.editNeed(s.target.N)
	s.reopen(n)
	n.Prior.Released = s.e.At
	return nil
}

func (s *step) assign() error {
	seat, err := s.named("the seat that is to take it")
	if err != nil {
		return err
	}
	if pause := s.pauseOf(seat); pause != 0 {
		return Refuse(Conflict, "%s is paused (#%d), and takes no work.", seat.Handle, pause).Then("End its pause first, or assign another seat.")
	}
	return s.give(s.editNeed(s.target.N), seat)
}

// give hands a need to a seat or, while it still waits on others, addresses it to that seat.
func (s *step) give(n *Need, seat *Seat) error {
	switch {
	case !seat.Alive(s.e.At) || seat.Handle == Board:
		return Refuse(Conflict, "The seat %s cannot take work.", seat.Handle).Then("Choose a live seat from the roster.")
	case n.Holder == seat.Handle && !n.Proxy:
		return Refuse(Conflict, "%s already holds #%d.", seat.Handle, n.N).Then("Name another seat.")
	case n.State == Open && len(n.Waits) > 0:
		if !seat.HasRole(n.For) {
			n.For = ""
		}
		n.To, n.Orphaned, n.Assignee = seat.Handle, false, ""
		s.tellThread(n)
		return nil
	}
	s.hand(n, seat.Handle)
	n.Assignee = ""
	return s.checkFiles(n)
}

// named returns the seat in args.handle, ended or not.
func (s *step) named(meaning string) (*Seat, error) {
	if s.args.Handle == "" {
		return nil, Refuse(Invalid, "seat is required.").Then("Name %s.", meaning)
	}
	seat := s.seat(s.args.Handle)
	if seat == nil {
		return nil, Refuse(NotFound, "There is no seat %s in this room.", s.args.Handle).Then("Call ledger for the seats.").OrRun("roster")
	}
	return seat, nil
}
