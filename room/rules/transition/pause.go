package transition

import (
	"slices"

	"dispatchroom/room/rules"
)

func (s *step) pauseOf(seat *rules.Seat) int64 {
	return rules.PauseOf(seat, func(handle string) *rules.Seat { return s.seat(handle) }, s.Head.Charter)
}

func (s *step) pause() error {
	if err := s.require(s.e.Words.Text, "direction", "your human's words, verbatim"); err != nil {
		return err
	}
	me := s.author
	s.deliver(rules.Chairs)
	if s.args.All {
		if !me.Person() || !me.Chair {
			return rules.Refuse(rules.Forbidden, "Only a person who chairs the room pauses all of it.").AskHuman("pause --all WORDS")
		}
		s.charter().Pause = s.e.Seq
		s.deliver(rules.Everyone)
		s.settleRoom(false)
		return nil
	}
	seat := me
	if s.args.Handle != "" {
		var err error
		if seat, err = s.named("the seat to pause"); err != nil {
			return err
		}
	}
	switch {
	case seat.Person():
		return rules.Refuse(rules.Forbidden, "%s is a person, and cannot be paused.", seat.Handle).Then("Name an agent's seat, or pause the whole room.")
	case seat.Handle != me.Handle && !me.Governs(seat) && (!me.Person() || !me.Chair):
		return rules.Refuse(rules.Forbidden, "Only its own human or a person who chairs the room pauses %s.", seat.Handle).AskHuman("pause %s WORDS", seat.Handle)
	case seat.Ended != "":
		return rules.Refuse(rules.Conflict, "The seat %s has already ended.", seat.Handle).Then("There is nothing to pause; see the roster.")
	}
	s.editSeat(seat.Handle).Pause = s.e.Seq
	s.charter().Paused = with(s.Head.Charter.Paused, seat.Handle)
	s.tell(seat.Steward)
	s.settleFamily(seat.Handle, false)
	return nil
}

// endPause is the rulings back_to_work, stand_down and redirect.
func (s *step) endPause() error {
	ruling, next := s.args.Ruling, s.args.Next
	if ruling == rules.Redirect && next == 0 {
		if err := s.require(s.e.Words.Text, "text or next", "the new direction, or the need to take up instead"); err != nil {
			return err
		}
	}
	if next != 0 && (ruling != rules.Redirect || s.args.All) {
		return rules.Refuse(rules.Invalid, "Only the redirect of one seat takes a next need.").Then("Leave out next.")
	}
	if s.args.All {
		return s.liftRoom()
	}
	if s.args.Handle == "" && s.Head.Charter.Pause != 0 {
		return rules.Refuse(rules.Invalid, "No seat is named, and the whole room is paused.").AskHuman("rule %s --all", ruling)
	}
	meaning := "the paused seat, or a need that it holds"
	if paused := s.Head.Charter.Paused; len(paused) == 1 {
		meaning = "the paused seat, which is " + paused[0]
	}
	seat, err := s.named(meaning)
	if err != nil {
		return err
	}
	switch pause := s.pauseOf(seat); {
	case pause == 0:
		return rules.Refuse(rules.Conflict, "%s is not paused.", seat.Handle).Then("Call ledger to see who is.").OrRun("ledger")
	case seat.Pause == 0 && pause == s.Head.Charter.Pause:
		return rules.Refuse(rules.Conflict, "%s is held by the room's pause.", seat.Handle).AskHuman("rule %s --all", ruling)
	case seat.Pause == 0:
		return rules.Refuse(rules.Conflict, "%s is held by the pause of its parent.", seat.Handle).Then("Rule on the seat %s.", seat.Parent)
	case s.sameAgent(seat.Handle):
		return rules.Refuse(rules.Forbidden, "Only another chair ends the pause of %s, which shares your connection.", seat.Handle).AskHuman("rule %s --seat %s", ruling, seat.Handle)
	case s.target != nil && s.target.Holder != seat.Handle && s.seat(s.target.Holder).Parent != seat.Handle:
		return rules.Refuse(rules.Conflict, "#%d is paused with %s, not %s.", s.target.N, s.target.HolderName(), seat.Handle).Then("Name the seat or the need, not both.")
	}
	s.editSeat(seat.Handle).Pause = 0
	s.charter().Paused = without(s.Head.Charter.Paused, seat.Handle)
	if ruling != rules.BackToWork {
		for _, member := range append([]string{seat.Handle}, seat.Children...) {
			s.editSeat(member).Ruled = s.e.Seq
		}
	}
	s.settleFamily(seat.Handle, ruling == rules.StandDown || next != 0)
	if next == 0 {
		return nil
	}
	n, err := s.next()
	if err != nil {
		return err
	}
	if n.State != rules.Open {
		return s.refuseState(n)
	}
	if err := s.give(s.editNeed(n.N), s.seat(seat.Handle)); err != nil {
		return err
	}
	s.settleHolds(seat.Handle)
	return nil
}

// liftRoom ends the room's pause. Seats with a pause of their own keep it.
func (s *step) liftRoom() error {
	switch {
	case !s.author.Person():
		return rules.Refuse(rules.Forbidden, "Only a person lifts the room's pause.").AskHuman("rule %s --all", s.args.Ruling)
	case s.Head.Charter.Pause == 0:
		return rules.Refuse(rules.Conflict, "The room is not paused.").Then("Rule on a paused seat by its name.")
	}
	if s.charter().Pause = 0; s.args.Ruling != rules.BackToWork {
		s.charter().Ruled = s.e.Seq
	}
	s.deliver(rules.Everyone)
	s.settleRoom(s.args.Ruling == rules.StandDown)
	return nil
}

// settleRoom settles every seat that holds anything, after the room's pause began or ended.
func (s *step) settleRoom(standDown bool) {
	holders := []string{rules.Board}
	for _, number := range s.st.InHand() {
		if n := s.st.Need(number); n.Held() && !s.seat(n.Holder).Person() {
			holders = append(holders, n.Holder)
		}
	}
	slices.Sort(holders)
	for _, handle := range slices.Compact(holders) {
		if seat := s.seat(handle); seat != nil && standDown && s.pauseOf(seat) == 0 {
			s.releaseAll(handle)
		} else if seat != nil {
			s.settleHolds(handle)
		}
	}
}

// settleFamily settles a seat and its children, after its pause began or ended.
func (s *step) settleFamily(handle string, standDown bool) {
	for _, member := range append([]string{handle}, s.seat(handle).Children...) {
		s.tell(member)
		if standDown && s.seat(member).Pause == 0 {
			s.releaseAll(member)
		} else {
			s.settleHolds(member)
		}
	}
}

// holds returns the needs that a seat is on, the board's for its bylines too.
func (s *step) holds(handle string) []int64 {
	if handle == rules.Board {
		return slices.DeleteFunc(s.st.InHand(), func(number int64) bool {
			n := s.st.Need(number)
			return !n.Held() || n.Holder != rules.Board
		})
	}
	return s.seat(handle).Holds
}

func (s *step) releaseAll(handle string) {
	for _, number := range s.holds(handle) {
		n := s.editNeed(number)
		if s.reopen(n); s.args.Ruling != "" && !s.args.All {
			n.Prior.Released = s.e.At // so that a seat which was stood down does not take it straight back
		}
	}
}

// settleHolds brings a seat's needs in line with its pause and its end. A
// child's pass to its parent, a paused seat's wait for the ruling even after
// its end, and any other ended seat's are released.
func (s *step) settleHolds(handle string) {
	seat := s.seat(handle)
	paused := s.pauseOf(seat) != 0
	switch {
	case seat.Ended != "" && seat.Parent != "" && seat.Pause == 0:
		for _, n := range seat.Holds {
			s.hand(s.editNeed(n), seat.Parent)
		}
		s.settleHolds(seat.Parent)
	case seat.Ended != "" && !paused:
		s.releaseAll(handle)
	default:
		for _, number := range s.holds(handle) {
			if (s.need(number).State == rules.Paused) == paused {
				continue
			}
			n := s.editNeed(number)
			if paused {
				n.State, n.Was = rules.Paused, n.State
			} else {
				n.State, n.Was, n.Since = n.Was, "", s.e.At // a lease must not count the pause as silence
			}
			s.tellThread(n)
		}
	}
}
