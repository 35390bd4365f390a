package rules

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"dispatchroom/room/record"
)

// The board and imports act for bylines: names in someone's word, which sign
// nothing. They have a free hand with needs that no real seat holds.

// freeHand refuses a need that is a real seat's to move.
func (s *step) freeHand(n *Need) error {
	if n.Held() && !n.Proxy {
		return Refuse(Conflict, "#%d is held by the seat %s since %s.", n.N, n.Holder, s.clock(n.Since)).Then("Leave a note, or have a chair release it.")
	}
	return nil
}

// The values of args.way on a move. WayDelete also marks a chair's close, and
// [WayBoard] a seat's post whose words the board API supplied.
const (
	WayHandover = "handover" // it passes a need from one byline to another
	WayNew      = "new"      // it gives a need the state with which it was posted
	WayDelete   = "delete"   // it takes the need off the board
)

// Assigned returns the name that the board shows on a need: whoever holds or
// finished it, or else whom it waits for.
func (n *Need) Assigned() string {
	switch {
	case n.Holder != "" && !n.Proxy:
		return n.Holder
	case n.State == Open:
		return cmp.Or(n.Assignee, n.To)
	}
	return n.Assignee
}

// Addressee returns the handle to which a byline's open need is addressed. A name
// that no seat could bear gets a handle of its own, so that the need still waits for it.
func Addressee(byline string) string {
	switch name := Name(byline); {
	case byline == "" || name == All:
		return ""
	case name != Host && name != Canon && CheckName("", name) == nil:
		return name
	}
	return fmt.Sprintf("byline-%08x", crc32.ChecksumIEEE([]byte(byline)))
}

// move is r:move and r:reopen. It puts a need into args.state and, where args.set
// names it, gives it to args.assignee. An open need is then addressed to post.to.
func (s *step) move() error {
	old, a := s.target, s.args
	to, assignee := NeedState(a.State), old.Assigned()
	if slices.Contains(a.Set, "assignee") {
		assignee = a.Assignee
	}
	if err := s.checkMove(old, to, assignee); err != nil {
		return err
	}
	n := s.editNeed(old.N)
	if s.e.Via != record.ViaImport {
		s.tellThread(old)
	}
	if to == old.State && assignee == old.Assigned() && a.Way != WayDelete {
		return nil // so a seat keeps the credit for what it finished
	}
	if err := s.reassign(n, to, assignee); err != nil {
		return err
	}
	if a.Way == WayDelete {
		n.Deleted, n.Was = true, old.State
	}
	if to == old.State {
		return s.checkProxyFiles(n)
	}
	n.State, n.Ruling, n.Next = to, "", 0
	if to == Closed {
		n.Ruling = Invalidated
	}
	if !n.Live() || !old.Live() {
		s.settleDependents(n)
	}
	switch {
	case s.e.Via == record.ViaImport:
	case to == Open:
		s.announce(n.To, n.For)
	case to == Blocked || to == InReview || to == Done:
		s.deliver(chairs)
	}
	return s.checkProxyFiles(n)
}

// checkMove refuses what the free hand does not cover. A move to claimed cannot
// take another byline's need, so that of several who race for it one wins.
func (s *step) checkMove(n *Need, to NeedState, assignee string) error {
	if err := cmp.Or(s.freeHand(n), OneOf("state to move to", cmp.Or(string(to), " "), "open", "claimed", "blocked", "in_review", "done", "closed")); err != nil {
		return err
	}
	switch inReview := n.State == InReview; {
	case n.Deleted:
		return Refuse(Conflict, "#%d was deleted from the board.", n.N).Then("Post a new task.")
	case s.args.Way == WayDelete && to != Closed:
		return Refuse(Invalid, "A need that leaves the board is closed.").Then("Move it to closed.")
	case inReview && n.Land != "" && !n.Proxy:
		return Refuse(Conflict, "#%d is done only once its work has landed on %s.", n.N, n.Land).Then("Leave it, or have a chair reject it.")
	case to == Done && n.Live() && n.Unlanded() && s.landsOn(n)+n.Pinned.Commit != "":
		return Refuse(Conflict, "#%d has commits that have not landed.", n.N).Then("Have a seat claim it and finish it.")
	case n.Review && (to == Done && n.State != Done || inReview && (to != InReview || assignee != n.Assigned())):
		return Refuse(Forbidden, "#%d was posted with review, so a chair rules on it.", n.N).AskHuman("rule approve %d", n.N)
	case to == Claimed && (n.Held() || inReview) && n.Assignee != "" && assignee != n.Assignee && s.args.Way != WayHandover:
		return Refuse(Conflict, "#%d is held by %s since %s.", n.N, n.HolderName(), s.clock(n.Since)).
			Then("Take another task; to hand this one over, change its assignee alone.")
	case s.e.V > 1 && !n.Live() && s.args.Way != WayDelete && (to != n.State || assignee != n.Assigned()):
		return checkReopening(n, to)
	}
	return nil
}

// checkReopening keeps a late or repeated request from undoing finished work.
func checkReopening(n *Need, to NeedState) error {
	switch {
	case n.Judged:
		return Refuse(Conflict, "#%d is %s by a chair's ruling, and that is final.", n.N, n.State).Then("Post a new task for what remains.")
	case n.Holder != "" && !n.Proxy:
		return Refuse(Conflict, "#%d was finished by the seat %s, and that is final.", n.N, n.Holder).Then("Post a new task for what remains.")
	case to == Claimed:
		return Refuse(Conflict, "#%d is finished, and a claim does not reopen it.", n.N).Then("Take another task, or set its status to open first.")
	}
	return nil
}

// reassign sets who has a need that is about to be in a state, and whom it is addressed to.
func (s *step) reassign(n *Need, to NeedState, assignee string) error {
	if n.Assignee != "" || n.To != s.e.Post.To {
		n.To = "" // it must not go on waiting for someone who has been replaced
	}
	if to == Open || to == Closed || !n.Proxy || assignee != n.Assignee {
		s.letGo(n)
	}
	n.Assignee = assignee
	if to == Open {
		return s.addressNeed(n, s.e.Post.To)
	}
	if to != Closed && (to != Done || assignee != "") {
		n.Holder, n.Proxy, n.Since = s.e.Seat, true, cmp.Or(n.Since, s.args.When, s.e.At)
	}
	return s.addressNeed(n, n.To)
}

func (s *step) checkProxyFiles(n *Need) error {
	if n.InHand() {
		return s.checkFiles(n)
	}
	return nil
}

// note adds a typed note to any need. Unlike a holder's status it changes no state.
func (s *step) note() error {
	s.joinThread()
	if s.e.Via != record.ViaImport && Asks(s.args.Note) {
		s.deliver(chairs)
		if s.e.V > 1 {
			s.ask(s.args.Note)
		}
	}
	if n := s.target; n.Proxy && n.Live() {
		n = s.editNeed(n.N)
		n.Notes = newest(with(n.Notes, s.e.Seq), keptNotes)
	}
	return s.require(cmp.Or(s.e.Words.Text, s.e.Words.Detail), "text", "the note")
}

func (s *step) attach() error {
	s.joinThread()
	if len(s.e.Words.Artifacts) == 0 && !s.e.Redacted {
		return Refuse(Invalid, "There is nothing to attach.").Then("Give at least one artifact.")
	}
	return nil
}

// bump raises a need's score by one, or by args.score for an import.
func (s *step) bump() error {
	if s.args.Score != 0 && s.e.Via != record.ViaImport {
		return Refuse(Invalid, "A bump adds one.").Then("Leave out the amount.")
	}
	s.editNeed(s.target.N).Score += cmp.Or(s.args.Score, 1)
	return nil
}
