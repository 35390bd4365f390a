package transition

import (
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// sameAgent reports whether a handle is the author's, or shares its connection. In version 1 two children of one parent did not count.
func (s *step) sameAgent(handle string) bool {
	seat, me := s.seat(handle), s.author
	if seat == nil || s.e.V == 1 && seat.Handle != me.Handle && seat.Parent != "" && me.Parent != "" {
		return false
	}
	return seat.Root() == me.Root()
}

// checkReviewer refuses a chair who would pass its own work.
func (s *step) checkReviewer(n *rules.Need) error {
	if s.e.Seat != rules.Owner && !n.Proxy && s.sameAgent(n.Holder) {
		return rules.Refuse(rules.Forbidden, "#%d is your own work, so another chair or the owner reviews it.", n.N).AskHuman("rule approve %d", n.N)
	}
	return nil
}

func (s *step) close() error {
	n, ruling := s.editNeed(s.target.N), s.args.Ruling
	if ruling == rules.Complete && n.Review {
		if err := s.checkReviewer(n); err != nil {
			return err
		}
	}
	if ruling == rules.Complete && n.Unlanded() && s.landsOn(n)+n.Pinned.Commit != "" && !s.author.Person() {
		return rules.Refuse(rules.Forbidden, "#%d has commits that have not landed, so only a person completes it.", n.N).AskHuman("rule complete %d", n.N)
	}
	if ruling != rules.Redirected && s.args.Next != 0 {
		return rules.Refuse(rules.Invalid, "A need that is closed as %s has no next.", ruling).Then("Rule redirected, or leave out next.")
	}
	if ruling == rules.Redirected {
		next, err := s.next()
		if err != nil {
			return err
		}
		if next.N == n.N {
			return rules.Refuse(rules.Invalid, "#%d cannot be redirected to itself.", n.N).Then("Post the new need first, and name it as next.")
		}
		n.Next = next.N
		s.tellThread(next)
	}
	if s.args.Children {
		if ruling == rules.Complete {
			return rules.Refuse(rules.Invalid, "Children are not completed with their parent.").Then("Finish or close each of them first.")
		}
		s.below(n, (*rules.Need).Live, func(child *rules.Need) { s.closeAs(child, rules.Invalidated) })
	}
	s.closeAs(n, ruling)
	n.Deleted = s.args.Way == rules.WayDelete
	if n.Next != 0 {
		return s.checkRedirection(n)
	}
	return nil
}

// checkRedirection refuses a cycle through a need that came after n, and now comes after its next.
func (s *step) checkRedirection(n *rules.Need) error {
	if s.checkCycle(point{n.Next, true}) == nil {
		return nil
	}
	var err error
	for _, dependent := range s.st.Dependents(n.N) {
		if err == nil {
			err = s.checkCycle(point{dependent, false}) // so that the path starts there
		}
	}
	return err
}

// closeAs closes a need. Work that is complete stays to its holder's credit.
func (s *step) closeAs(n *rules.Need, ruling string) {
	s.tellThread(n)
	if ruling != rules.Complete || s.e.V == 1 {
		s.letGo(n)
	}
	n.Ruling, n.Judged = ruling, s.author != nil
	s.moveTo(n, rules.Closed)
}

// undoClose is the ruling reopen. With args.children it takes in those that were closed by the same entry.
func (s *step) undoClose() error {
	n := s.editNeed(s.target.N)
	if n.Deleted {
		return rules.Refuse(rules.Conflict, "#%d was deleted from the board.", n.N).Then("Post a new need.")
	}
	if s.args.Children {
		s.below(n, func(child *rules.Need) bool { return child.State == rules.Closed && child.Finished == n.Finished }, s.revive)
	}
	s.revive(n)
	if err := s.settleTrees(); err != nil || !n.Completes() {
		return err
	}
	return rules.Refuse(rules.Conflict, "#%d is an epic with no live child, and would close again at once.", n.N).Then("Add a child to it, or reopen or dispute one of those it has.")
}

// revive puts a finished need back in the queue.
func (s *step) revive(n *rules.Need) {
	addressee := s.seat(n.To)
	n.Ruling, n.Next, n.Touched, n.Orphaned = "", 0, s.e.At, addressee != nil && addressee.Ended != ""
	s.reopen(n)
	s.settleDependents(n)
}

// next returns the need that a redirection leads to.
func (s *step) next() (*rules.Need, error) {
	if s.args.Next == 0 {
		return nil, rules.Refuse(rules.Invalid, "redirected must name the need that follows.").Then("Post that need first, and give its number as next.")
	}
	next := s.need(s.args.Next)
	if next == nil {
		return nil, rules.RefuseNoNeed(s.args.Next, s.st.Fact(s.args.Next))
	}
	if next.State == rules.Closed {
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
	if !s.author.Chair && n.Reviewer != s.e.Seat {
		return rules.Refuse(rules.Conflict, "The review of #%d is not yours.", n.N).Then("Take it with claim(need=%d) first.", n.N).OrRun("claim %d", n.N)
	}
	s.tellThread(n)
	switch {
	case s.args.Ruling == rules.Approve && n.Landing:
		return rules.Refuse(rules.Conflict, "#%d awaits landing, which no ruling stands in for.", n.N).AskHuman("land --check COMMAND")
	case s.args.Ruling == rules.Approve && n.Land != "":
		n.Landing, n.Source.Approval = true, s.e.Seq
	case s.args.Ruling == rules.Approve:
		n.Source.Approval = s.e.Seq
		n.Judged = true
		s.moveTo(n, rules.Done)
	case n.Proxy || n.Holder == "":
		s.reopen(n)
	default:
		if n.MaxAttempts > 0 && !s.author.Chair {
			s.useAttempt(n)
		}
		s.handBack(n)
	}
	return nil
}

// handBack returns work that was refused to its holder, unless that was its last attempt.
func (s *step) handBack(n *rules.Need) {
	n.Notes = newest(with(n.Notes, s.e.Seq), keptNotes)
	if n.Stalled == s.e.Seq || s.e.Post.Verb == record.SendBack && s.seat(n.Holder).Away {
		s.reopen(n)
		return
	}
	s.hand(n, n.Holder)
	s.settleHolds(n.Holder)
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
	if n.Reviewer != "" {
		s.tellThread(n)
		s.dropReview(n)
		return nil
	}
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
		return rules.Refuse(rules.Conflict, "%s is paused (#%d), and takes no work.", seat.Handle, pause).Then("End its pause first, or assign another seat.")
	}
	return s.give(s.editNeed(s.target.N), seat)
}

// give hands a need to a seat or, while it still waits on others, addresses it to that seat.
func (s *step) give(n *rules.Need, seat *rules.Seat) error {
	switch {
	case !seat.Alive(s.e.At) || seat.Handle == rules.Board || seat.Way == rules.WayLander:
		return rules.Refuse(rules.Conflict, "The seat %s cannot take work.", seat.Handle).Then("Choose a live seat from the roster.")
	case n.Holder == seat.Handle && !n.Proxy:
		return rules.Refuse(rules.Conflict, "%s already holds #%d.", seat.Handle, n.N).Then("Name another seat.")
	case n.State == rules.Open && n.Waiting() && !n.Epic:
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
func (s *step) named(meaning string) (*rules.Seat, error) {
	if s.args.Handle == "" {
		return nil, rules.Refuse(rules.Invalid, "seat is required.").Then("Name %s.", meaning)
	}
	seat := s.seat(s.args.Handle)
	if seat == nil {
		return nil, rules.Refuse(rules.NotFound, "There is no seat %s in this room.", s.args.Handle).Then("Call ledger for the seats.").OrRun("roster")
	}
	return seat, nil
}
