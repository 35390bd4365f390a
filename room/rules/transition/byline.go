package transition

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// freeHand refuses a need that is a real seat's to move.
func (s *step) freeHand(n *rules.Need) error {
	if n.Held() && !n.Proxy {
		return rules.Refuse(rules.Conflict, "#%d is held by the seat %s since %s.", n.N, n.Holder, s.clock(n.Since)).Then("Leave a note, or have a chair release it.")
	}
	return nil
}

// move is r:move and r:reopen. It puts a need into args.state and, where args.set
// names it, gives it to args.assignee. An open need is then addressed to post.to.
func (s *step) move() error {
	old, a := s.target, s.args
	to, assignee := rules.NeedState(a.State), old.Assigned()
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
	if to == old.State && assignee == old.Assigned() && a.Way != rules.WayDelete {
		return nil // so a seat keeps the credit for what it finished
	}
	if err := s.reassign(n, to, assignee); err != nil {
		return err
	}
	if a.Way == rules.WayDelete {
		n.Deleted, n.Was = true, old.State
	}
	if to == old.State {
		return s.checkProxyFiles(n)
	}
	n.State, n.Ruling, n.Next = to, "", 0
	if to == rules.Closed {
		n.Ruling = rules.Invalidated
	}
	if !n.Live() || !old.Live() {
		s.settleDependents(n)
	}
	switch {
	case s.e.Via == record.ViaImport:
	case to == rules.Open:
		s.announce(n.To, n.For)
	case to == rules.Blocked || to == rules.InReview || to == rules.Done:
		s.deliver(rules.Chairs)
	}
	return s.checkProxyFiles(n)
}

// checkMove refuses what the free hand does not cover. A move to claimed cannot
// take another byline's need, so that of several who race for it one wins.
func (s *step) checkMove(n *rules.Need, to rules.NeedState, assignee string) error {
	if err := cmp.Or(s.freeHand(n), rules.OneOf("state to move to", cmp.Or(string(to), " "), "open", "claimed", "blocked", "in_review", "done", "closed")); err != nil {
		return err
	}
	switch inReview := n.State == rules.InReview; {
	case n.Deleted:
		return rules.Refuse(rules.Conflict, "#%d was deleted from the board.", n.N).Then("Post a new task.")
	case s.args.Way == rules.WayDelete && to != rules.Closed:
		return rules.Refuse(rules.Invalid, "A need that leaves the board is closed.").Then("Move it to closed.")
	case inReview && n.Land != "" && !n.Proxy:
		return rules.Refuse(rules.Conflict, "#%d is done only once its work has landed on %s.", n.N, n.Land).Then("Leave it, or have a chair reject it.")
	case to == rules.Done && n.Live() && n.Unlanded() && s.landsOn(n)+n.Pinned.Commit != "":
		return rules.Refuse(rules.Conflict, "#%d has commits that have not landed.", n.N).Then("Have a seat claim it and finish it.")
	case n.Review && (to == rules.Done && n.State != rules.Done || inReview && (to != rules.InReview || assignee != n.Assigned())):
		return rules.Refuse(rules.Forbidden, "#%d was posted with review, so a chair rules on it.", n.N).AskHuman("rule approve %d", n.N)
	case to == rules.Claimed && (n.Held() || inReview) && n.Assignee != "" && assignee != n.Assignee && s.args.Way != rules.WayHandover:
		return rules.Refuse(rules.Conflict, "#%d is held by %s since %s.", n.N, n.HolderName(), s.clock(n.Since)).
			Then("Take another task; to hand this one over, change its assignee alone.")
	case s.e.V > 1 && !n.Live() && s.args.Way != rules.WayDelete && (to != n.State || assignee != n.Assigned()):
		return checkReopening(n, to)
	}
	return nil
}

// checkReopening keeps a late or repeated request from undoing finished work.
func checkReopening(n *rules.Need, to rules.NeedState) error {
	switch {
	case n.Judged:
		return rules.Refuse(rules.Conflict, "#%d is %s by a chair's ruling, and that is final.", n.N, n.State).Then("Post a new task for what remains.")
	case n.Holder != "" && !n.Proxy:
		return rules.Refuse(rules.Conflict, "#%d was finished by the seat %s, and that is final.", n.N, n.Holder).Then("Post a new task for what remains.")
	case to == rules.Claimed:
		return rules.Refuse(rules.Conflict, "#%d is finished, and a claim does not reopen it.", n.N).Then("Take another task, or set its status to open first.")
	}
	return nil
}

// reassign sets who has a need that is about to be in a state, and whom it is addressed to.
func (s *step) reassign(n *rules.Need, to rules.NeedState, assignee string) error {
	if n.Assignee != "" || n.To != s.e.Post.To {
		n.To = "" // it must not go on waiting for someone who has been replaced
	}
	if to == rules.Open || to == rules.Closed || !n.Proxy || assignee != n.Assignee {
		s.letGo(n)
	}
	n.Assignee = assignee
	if to == rules.Open {
		return s.addressNeed(n, s.e.Post.To)
	}
	if to != rules.Closed && (to != rules.Done || assignee != "") {
		n.Holder, n.Proxy, n.Since = s.e.Seat, true, cmp.Or(n.Since, s.args.When, s.e.At)
	}
	return s.addressNeed(n, n.To)
}

func (s *step) checkProxyFiles(n *rules.Need) error {
	if n.InHand() {
		return s.checkFiles(n)
	}
	return nil
}

// note adds a typed note to any need. Unlike a holder's status it changes no state.
func (s *step) note() error {
	s.joinThread()
	if s.e.Via != record.ViaImport && rules.Asks(s.args.Note) {
		s.deliver(rules.Chairs)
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
		return rules.Refuse(rules.Invalid, "There is nothing to attach.").Then("Give at least one artifact.")
	}
	return nil
}

// bump raises a need's score by one, or by args.score for an import.
func (s *step) bump() error {
	if s.args.Score != 0 && s.e.Via != record.ViaImport {
		return rules.Refuse(rules.Invalid, "A bump adds one.").Then("Leave out the amount.")
	}
	s.editNeed(s.target.N).Score += cmp.Or(s.args.Score, 1)
	return nil
}
