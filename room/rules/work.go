package rules

import (
	"cmp"
	"slices"
	"time"

	"dispatchroom/room/record"
)

const (
	keptNotes    = 5
	keptFollows  = 16
	justReleased = 10 * time.Minute
)

func (s *step) claim() error {
	old, me := s.target, s.author
	s.routine = true
	switch {
	case me.Managed && s.args.Land == "":
		return Refuse(Forbidden, "%s is given its needs by `dispatch run`, and claims none itself.", me.Handle).Then("Finish the need that you have, and end your turn.")
	case s.args.Way == WayReview && s.e.V > 1:
		return s.claimReview()
	case me.Handle == Board:
		return Refuse(Forbidden, "The board claims for a byline.").Then("Move the task to in_progress.")
	case old.State == Claimed && slices.Contains(me.Handed, old.N):
	case me.Managed && old.Held() && !old.Proxy && s.seat(old.Holder).Managed && s.seat(old.Holder).Steward == me.Steward:
		// Each run begins with a claim, and whichever of a person's seats is free takes up what another has left.
	case old.Held():
		return s.refuseHeld(old)
	default:
		if err := CheckClaim(old, me); err != nil {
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

// CheckClaim refuses an open need that is not this seat's to take now, files aside.
func CheckClaim(n *Need, me *Seat) error {
	switch {
	case n.To != "" && n.To != me.Handle:
		return Refuse(Forbidden, "#%d is addressed to %s.", n.N, n.To).Then(claimAnother).OrRun("rule assign %d --seat %s", n.N, me.Handle)
	case !me.HasRole(n.For) && (!me.Managed || n.For == ChairRole):
		return Refuse(Forbidden, "#%d is for the role %s, which %s lacks.", n.N, n.For, me.Handle).Then(claimAnother).OrRun("rule assign %d --seat %s", n.N, me.Handle)
	case len(n.Dead) > 0:
		return Refuse(Conflict, "#%d waits on %s, which was invalidated, so a chair must edit or close it.", n.N, Numbers(n.Dead)).Then(claimAnother)
	case n.Stalled != 0:
		return Refuse(Conflict, "#%d has used its attempts (#%d), and waits for a chair's word.", n.N, n.Stalled).Then(claimAnother).OrRun("post WHAT-TO-TRY --re %d", n.N)
	case len(n.Waits) > 0:
		return Refuse(Conflict, "#%d waits on %s.", n.N, Numbers(n.Waits)).Then(claimAnother).OrRun("claim")
	case n.Defer != 0:
		return Refuse(Conflict, "#%d is deferred until %s.", n.N, n.Defer).Then(claimAnother).OrRun("need --edit %d --defer now", n.N)
	case n.Inherits.Deferral != 0:
		return Refuse(Conflict, "#%d is part of #%d, which is deferred.", n.N, n.Inherits.Deferral).Then(claimAnother).OrRun("need --edit %d --defer now", n.Inherits.Deferral)
	case n.Inherits.Waits != 0:
		return Refuse(Conflict, "#%d is part of #%d, which waits on other needs.", n.N, n.Inherits.Waits).Then(claimAnother).OrRun("claim")
	}
	return checkWorkable(n)
}

// JustReleased reports whether the seat gave the need back a moment ago, with nothing changed since.
func (n *Need) JustReleased(handle string, now record.Time) bool {
	since := now.Sub(n.Prior.Released)
	return n.Prior.Seat == handle && n.Prior.Released != 0 && since >= 0 && since < justReleased
}

func (s *step) status() error {
	if err := s.require(s.e.Words.Doing, "doing", "one line on what you are doing"); err != nil {
		return err
	}
	me, note := s.editSeat(s.e.Seat), s.args.Note
	if stated := (Dials{s.args.Autonomy, s.args.Cadence}); stated != me.DialsToState() {
		return Refuse(Invalid, "A seat's first status under its dials states both, and no other does.").Then("State them as they are.")
	}
	me.Stated = true
	if Asks(note) {
		s.deliver(chairs)
		s.ask(note)
	}
	if s.target == nil {
		return nil
	}
	n := s.editNeed(s.target.N)
	state := Claimed
	if note == NoteBlocker {
		state = Blocked
	}
	if n.State == Paused {
		n.Was = state
	} else {
		n.State = state
	}
	s.report(n)
	s.tellThread(n)
	return nil
}

// DialsToState returns what the seat's next status must say of its dials.
func (s *Seat) DialsToState() Dials {
	if s.Stated || s.Person() {
		return Dials{}
	}
	return s.Dials.Stated()
}

// report keeps what a holder's post leaves for whoever comes next.
func (s *step) report(n *Need) {
	s.stamp(n)
	if s.e.Post.Verb != record.Claim {
		n.Notes = newest(with(n.Notes, s.e.Seq), keptNotes)
	}
	me := s.editSeat(n.Holder)
	me.Handed, n.Session = without(me.Handed, n.N), s.e.Session
}

func (s *step) stamp(n *Need) {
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
		return Refuse(Invalid, "A done repeats its need's item.").Then("Repeat it.")
	}
	if len(n.Waits) > 0 && s.e.V > 1 {
		return Refuse(Conflict, "#%d cannot be done yet: it now comes after %s.", n.N, Numbers(n.Waits)).
			Then("Give it back with release(need=%d), or ask a chair to take that out of its after.", n.N).OrRun("release WHY --need %d", n.N)
	}
	if err := s.queueForLanding(n); err != nil {
		return err
	}
	s.report(n)
	n.Source.Done, n.Uncommitted = s.e.Seq, s.args.Uncommitted
	s.tellThread(n)
	s.deliver(chairs)
	if n.Review || n.Landing {
		s.moveTo(n, InReview)
	} else {
		s.moveTo(n, Done)
	}
	return nil
}

func (s *step) release() error {
	if err := s.require(s.e.Words.Text, "why", "the reason, and what the next holder should know"); err != nil {
		return err
	}
	if s.args.Way == WayReview && s.e.V > 1 {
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
func (s *step) hold(n *Need, handle string) {
	if n.Holder != handle || n.Proxy {
		s.letGo(n)
		n.Holder, n.Since, n.Taken = handle, s.e.At, s.e.Seq
	}
	n.State, n.Prior.Released, n.Landing = Claimed, 0, false
	seat := s.editSeat(handle)
	seat.Holds = with(seat.Holds, n.N)
}

// hand gives a need to a seat that did not ask for it. That seat's next claim takes it up.
func (s *step) hand(n *Need, handle string) {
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
func (s *step) letGo(n *Need) {
	if n.Holder == "" {
		return
	}
	s.dropHold(n)
	if n.Commit != "" || n.Branch != "" || n.Prior.Commit == "" {
		n.Prior = Prior{Seat: n.HolderName(), Branch: n.Branch, Commit: n.Commit, Uncommitted: n.Uncommitted}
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
func (s *step) dropHold(n *Need) {
	if seat := s.seat(n.Holder); seat != nil && slices.Contains(seat.Holds, n.N) {
		seat = s.editSeat(n.Holder)
		seat.Holds, seat.Handed = without(seat.Holds, n.N), without(seat.Handed, n.N)
	}
}

// reopen puts a held need back in the queue.
func (s *step) reopen(n *Need) {
	s.tellThread(n)
	s.letGo(n)
	n.State, n.Landing = Open, false
	s.announce(n.To, n.For)
}

// moveTo ends the work on a need: it goes into review, or is done or closed.
func (s *step) moveTo(n *Need, state NeedState) {
	s.dropHold(n)
	n.State, n.Was, n.Landing = state, "", n.Landing && state == InReview
	if !n.Live() {
		s.settleDependents(n)
	}
}
