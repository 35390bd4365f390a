package transition

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

const (
	keptNotes   = 5
	keptFollows = 16
)

func (s *step) claim() error {
	old, me := s.target, s.author
	s.routine = true
	switch {
	case me.Managed && s.args.Land == "":
		return rules.Refuse(rules.Forbidden, "%s is given its needs by `dispatch run`, and claims none itself.", me.Handle).Then("Finish the need that you have, and end your turn.")
	case s.args.Way == rules.WayReview && s.e.V > 1:
		return s.claimReview()
	case me.Handle == rules.Board:
		return rules.Refuse(rules.Forbidden, "The board claims for a byline.").Then("Move the task to in_progress.")
	case old.State == rules.Claimed && slices.Contains(me.Handed, old.N):
	case me.Managed && old.Held() && !old.Proxy && s.seat(old.Holder).Managed && s.seat(old.Holder).Steward == me.Steward:
		// Each run begins with a claim, and whichever of a person's seats is free takes up what another has left.
	case old.Held():
		return s.refuseHeld(old)
	default:
		if err := rules.CheckClaim(old, me); err != nil {
			return err
		}
	}
	n := s.editNeed(old.N)
	s.hold(n, me.Handle)
	s.begin(n)
	n.Claims = nil
	for _, file := range slices.Concat(old.Claims, s.args.Files) {
		if !slices.Contains(n.Files, file) {
			n.Claims = with(n.Claims, file)
		}
	}
	s.report(n)
	s.tellThread(old)
	return s.checkFiles(n)
}

func (s *step) status() error {
	if err := s.require(s.e.Words.Doing, "doing", "one line on what you are doing"); err != nil {
		return err
	}
	me, note := s.editSeat(s.e.Seat), s.args.Note
	if stated := (rules.Dials{Autonomy: s.args.Autonomy, Cadence: s.args.Cadence}); stated != me.DialsToState() {
		return rules.Refuse(rules.Invalid, "A seat's first status under its dials states both, and no other does.").Then("State them as they are.")
	}
	me.Stated = true
	if rules.Asks(note) {
		s.deliver(rules.Chairs)
		s.ask(note)
	}
	if s.target == nil {
		return nil
	}
	n := s.editNeed(s.target.N)
	state := rules.Claimed
	if note == rules.NoteBlocker {
		state = rules.Blocked
	}
	if n.State == rules.Paused {
		n.Was = state
	} else {
		n.State = state
	}
	s.report(n)
	s.tellThread(n)
	return nil
}

// report keeps what a holder's post leaves for whoever comes next.
func (s *step) report(n *rules.Need) {
	s.stamp(n)
	if s.e.Post.Verb != record.Claim {
		n.Notes = newest(with(n.Notes, s.e.Seq), keptNotes)
	}
	me := s.editSeat(n.Holder)
	me.Handed, n.Session = without(me.Handed, n.N), s.e.Session
}

func (s *step) stamp(n *rules.Need) {
	if a := s.args; a.Commit != "" || a.Branch != "" {
		n.Branch, n.Commit, n.Worked = a.Branch, a.Commit, n.Worked || a.Commit != n.Start
	}
}

func (s *step) done() error {
	w := &s.e.Words
	if err := cmp.Or(s.require(w.Shipped, "shipped", "what you delivered"), s.require(w.Where, "where", "where it lives: a branch, path or URL")); err != nil {
		return err
	}
	n := s.editNeed(s.target.N)
	if s.args.Item != n.Item {
		return rules.Refuse(rules.Invalid, "A done repeats its need's item.").Then("Repeat it.")
	}
	if len(n.Waits) > 0 && s.e.V > 1 {
		return rules.Refuse(rules.Conflict, "#%d cannot be done yet: it now comes after %s.", n.N, rules.Numbers(n.Waits)).
			Then("Give it back with release(need=%d), or ask a chair to take that out of its after.", n.N).OrRun("release WHY --need %d", n.N)
	}
	if err := s.queueForLanding(n); err != nil {
		return err
	}
	s.report(n)
	n.Source.Done, n.Uncommitted = s.e.Seq, s.args.Uncommitted
	s.tellThread(n)
	s.deliver(rules.Chairs)
	if n.Review || n.Landing {
		s.moveTo(n, rules.InReview)
	} else {
		s.moveTo(n, rules.Done)
	}
	return nil
}

func (s *step) release() error {
	if err := s.require(s.e.Words.Text, "why", "the reason, and what the next holder should know"); err != nil {
		return err
	}
	if s.args.Way == rules.WayReview && s.e.V > 1 {
		return s.releaseReview()
	}
	n := s.editNeed(s.target.N)
	s.report(n)
	n.Uncommitted = s.args.Uncommitted
	if n.MaxAttempts > 0 {
		s.useAttempt(n)
	}
	s.reopen(n)
	n.Prior.Released = s.e.At
	if len(s.args.After) == 0 {
		return nil
	}
	return s.setAfter(n, slices.Concat(n.After, s.args.After))
}

// hold makes a seat the holder of a need, taking it from any other.
func (s *step) hold(n *rules.Need, handle string) {
	if n.Holder != handle || n.Proxy {
		s.letGo(n)
		n.Holder, n.Since, n.Taken = handle, s.e.At, s.e.Seq
	}
	n.State, n.Prior.Released, n.Landing = rules.Claimed, 0, false
	seat := s.editSeat(handle)
	seat.Holds = with(seat.Holds, n.N)
}

// hand gives a need to a seat that did not ask for it. That seat's next claim takes it up.
func (s *step) hand(n *rules.Need, handle string) {
	claims := n.Claims
	s.tellThread(n)
	s.hold(n, handle)
	s.tell(handle)
	seat := s.editSeat(handle)
	seat.Handed, n.Claims, n.Taken = with(seat.Handed, n.N), claims, s.e.Seq
	if n.To != handle {
		n.To, n.Orphaned = "", false
	}
}

// letGo takes a need from its holder, and keeps the handover.
func (s *step) letGo(n *rules.Need) {
	if n.Holder == "" {
		return
	}
	s.dropHold(n)
	if n.Commit != "" || n.Branch != "" || n.Prior.Commit == "" {
		n.Prior = rules.Prior{Seat: n.HolderName(), Branch: n.Branch, Commit: n.Commit, Uncommitted: n.Uncommitted}
	}
	n.Prior.Seat = n.HolderName()
	if n.Proxy {
		n.Assignee = ""
	}
	n.Holder, n.Session, n.Since, n.Taken, n.Proxy = "", "", 0, 0, false
	n.Claims, n.Was, n.Branch, n.Commit = nil, "", "", ""
	n.Uncommitted, n.Land, n.MaxAttempts = 0, "", 0
}

// dropHold takes a need off its holder's list.
func (s *step) dropHold(n *rules.Need) {
	if seat := s.seat(n.Holder); seat != nil && slices.Contains(seat.Holds, n.N) {
		seat = s.editSeat(n.Holder)
		seat.Holds, seat.Handed = without(seat.Holds, n.N), without(seat.Handed, n.N)
	}
}

// reopen puts a held need back in the queue.
func (s *step) reopen(n *rules.Need) {
	s.tellThread(n)
	s.letGo(n)
	n.State, n.Landing = rules.Open, false
	s.announce(n.To, n.For)
}

// moveTo ends the work on a need: it goes into review, or is done or closed.
func (s *step) moveTo(n *rules.Need, state rules.NeedState) {
	s.dropHold(n)
	n.State, n.Was, n.Landing = state, "", n.Landing && state == rules.InReview
	if !n.Live() {
		s.settleDependents(n)
	}
}
