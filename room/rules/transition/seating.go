package transition

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (s *step) open() error {
	if _, err := record.ParseKey(s.args.Key); err != nil {
		return rules.Refuse(rules.Invalid, "r:open lacks the host's key: %v.", err).Then("Give it in args.key.")
	}
	s.Head.Charter, s.ownCharter = &rules.Charter{Room: s.e.Room, HostKey: s.args.Key, Settings: rules.Defaults}, true
	return nil
}

// seatNew seats a new handle, or gives an existing one a new key.
func (s *step) seatNew() error {
	a := s.args
	if _, err := record.ParseKey(a.Key); err != nil {
		return rules.Refuse(rules.Invalid, "r:seat lacks the seat's key: %v.", err).Then("Give it in args.key.")
	}
	if old := s.seat(a.Handle); old != nil {
		if a.Way != rules.WayRekey && a.Way != "" {
			return rules.Refuse(rules.Conflict, "The handle %s is taken, and never passes to another seat.", a.Handle).Then("Choose another.")
		}
		s.editSeat(a.Handle).Key = a.Key
		return nil
	}
	seat := &rules.Seat{
		Handle: a.Handle, Key: a.Key, Way: a.Way, Roles: a.Roles, Chair: a.Chair, Reviewer: a.Reviewer, Managed: a.Managed, Steward: a.Steward, Custody: a.Custody,
		Joined: s.e.Seq, Version: s.e.Seq, Granted: s.e.At, Ends: a.Ends, Parent: a.Parent, Dials: rules.Dials{Autonomy: a.Autonomy, Cadence: a.Cadence},
	}
	s.Seats = append(s.Seats, rules.SeatChange{Old: nil, New: seat})
	if s.Head.Tally.Seats > rules.MaxSeats {
		return errFull
	}
	switch {
	case a.Way == rules.WayPerson && a.Handle == rules.Owner, a.Way == rules.WayBoard && a.Handle == rules.Board && !a.Chair:
	case a.Way == rules.WayBoard:
		return rules.Refuse(rules.Invalid, "The board's seat is called board, and is no chair.").Then("Seat it so.")
	default:
		if err := rules.CheckOwnName("handle", a.Handle); err != nil {
			return err
		}
	}
	if a.Way == rules.WayLander && s.e.V > 1 {
		if a.Chair || a.Reviewer {
			return rules.Refuse(rules.Invalid, "The lander's seat judges nothing.").Then("Seat it so.")
		}
		s.charter().Lander = a.Handle
	}
	if a.Way == rules.WayPerson || a.Way == rules.WayBoard || a.Way == rules.WayLander && s.e.V > 1 {
		*seat = rules.Seat{Handle: a.Handle, Key: a.Key, Way: a.Way, Roles: a.Roles, Chair: a.Chair, Reviewer: a.Reviewer, Joined: s.e.Seq, Version: s.e.Seq, Granted: s.e.At, Dials: rules.Dials{Autonomy: rules.AutonomyRun}}
		return nil
	}
	return s.seatAgent(seat)
}

func (s *step) seatAgent(seat *rules.Seat) error {
	a := s.args
	if err := rules.OneOf("way in", cmp.Or(a.Way, " "), rules.WayLaunch, rules.WayWalkIn, rules.WayCode, rules.WayChild, rules.WayToken); err != nil {
		return err
	}
	ownWord := a.Way == rules.WayWalkIn || a.Way == rules.WayChild
	switch steward := s.seat(a.Steward); {
	case steward == nil || !steward.Person():
		return rules.Refuse(rules.NotFound, "There is no person %.70q to answer for %s.", a.Steward, a.Handle).AskHuman("invite NAME --person")
	case a.Custody == "" || a.Ends <= s.e.At || (a.Way == rules.WayChild) != (a.Parent != ""):
		return rules.Refuse(rules.Invalid, "A seat has a custody, an end date to come, and a parent only if it is a child.").Then("Seat it so.")
	case ownWord && a.Chair:
		return rules.Refuse(rules.Forbidden, "A seat that joins by itself is never a chair.").AskHuman("invite %s --chair", a.Handle)
	case ownWord && a.Reviewer:
		return rules.Refuse(rules.Forbidden, "A seat that joins by itself is never a reviewer.").AskHuman("invite %s --reviewer", a.Handle)
	case s.Head.Charter.Settings.Door == "code" && !a.Managed && (a.Way == rules.WayLaunch || a.Way == rules.WayWalkIn):
		return rules.Refuse(rules.Forbidden, "This room seats newcomers only by a pairing code.").
			Then("Ask your human to run `dispatch invite %s`, then call join with the code.", a.Handle).OrRun("invite %s", a.Handle)
	}
	if a.Session != "" {
		seat.Sessions = []string{a.Session}
	}
	asked := seat.Dials
	seat.Dials = rules.Dials{}
	if a.Way == rules.WayChild {
		parent := s.seat(a.Parent)
		if err := rules.CheckAlive(parent, a.Parent, s.e.At); err != nil {
			return err
		}
		if parent.Parent != "" || !slices.Contains(parent.Sessions, a.Session) || a.Ends != parent.Ends || a.Steward != parent.Steward {
			return rules.Refuse(rules.Forbidden, "A child shares the session, end date and steward of a parent that is no child itself.").Then("Seat it so.")
		}
		seat.Dials, seat.Floor, seat.Managed = parent.Dials, parent.Floor, parent.Managed
		s.editSeat(a.Parent).Children = with(parent.Children, a.Handle)
		return nil
	}
	if a.Way == rules.WayCode || a.Way == rules.WayToken {
		s.noteChoices(seat)
	}
	s.followSteward(seat)
	return s.setDials(seat, asked, !ownWord)
}

// comeBack opens another session of a seat.
func (s *step) comeBack() error {
	a := s.args
	if a.Way == rules.WayChild && s.e.V > 1 {
		return s.childBack()
	}
	if err := rules.CheckAlive(s.seat(a.Handle), a.Handle, s.e.At); err != nil {
		return err
	}
	seat := s.editSeat(a.Handle)
	unattended := seat.Custody == rules.CustodyUnattended
	allowed := map[string]bool{
		rules.WayCode: true, rules.WayToken: true, rules.WayLaunch: unattended, rules.WayIdle: unattended, rules.WayStanding: unattended && !seat.Judges(),
		rules.WayApproval: seat.Custody != rules.CustodySession && slices.Contains(seat.Approved, a.Request),
	}[a.Way]
	if !allowed || !seat.Agent() || seat.Parent != "" || a.Session == "" || slices.Contains(seat.Sessions, a.Session) {
		return rules.Refuse(rules.Forbidden, "The seat %s cannot return that way (%.40q).", a.Handle, a.Way).AskHuman("invite %s", a.Handle)
	}
	seat.Sessions, seat.Away = with(seat.Sessions, a.Session), false
	if a.Way == rules.WayApproval {
		seat.Approved = without(seat.Approved, a.Request)
	}
	// Only a person's own words, a launch config or an invitation, change the grant on the way back.
	if a.Way != rules.WayLaunch && a.Way != rules.WayCode {
		return nil
	}
	if len(a.Roles) > 0 && !slices.Equal(a.Roles, seat.Roles) {
		seat.Roles, seat.Version = a.Roles, s.e.Seq
	}
	if a.Way == rules.WayCode {
		seat.Chair, seat.Reviewer, seat.Version = seat.Chair || a.Chair, seat.Reviewer || a.Reviewer, s.e.Seq
		seat.Custody = cmp.Or(a.Custody, seat.Custody)
		if a.Ends > s.e.At {
			s.setEnd(seat, a.Ends)
		}
		s.noteChoices(seat)
	}
	return s.setDials(seat, rules.Dials{Autonomy: a.Autonomy, Cadence: a.Cadence}, true)
}

// childBack seats a child that has left again, in a later session of the same parent.
func (s *step) childBack() error {
	a, old := s.args, s.seat(s.args.Handle)
	if old == nil || old.Ended != rules.EndedWithParent {
		return rules.Refuse(rules.Conflict, "%s is no child seat that has left.", a.Handle).Then("Join with a new handle.")
	}
	parent := s.seat(old.Parent)
	if !parent.Alive(s.e.At) || !slices.Contains(parent.Sessions, a.Session) {
		return rules.Refuse(rules.Forbidden, "The child seat %s returns only in a session of %s.", a.Handle, old.Parent).Then("Join with a new handle.")
	}
	if s.Head.Tally.Seats > rules.MaxSeats {
		return errFull
	}
	seat := s.editSeat(a.Handle)
	seat.Ended, seat.Away, seat.Sessions, seat.Roles = "", false, []string{a.Session}, a.Roles
	seat.Ends, seat.Steward, seat.Dials, seat.Floor, seat.Stated = parent.Ends, parent.Steward, parent.Dials, parent.Floor, false
	s.editSeat(parent.Handle).Children = with(parent.Children, a.Handle)
	s.orphan(a.Handle, false)
	return nil
}

// leave ends a session, and the children that shared it.
func (s *step) leave() error {
	a := s.args
	seat := s.seat(a.Handle)
	if seat == nil || seat.Parent != "" || !slices.Contains(seat.Sessions, a.Session) {
		return rules.Refuse(rules.Conflict, "%s has no such session.", a.Handle).Then("End one that is open.")
	}
	s.editSeat(a.Handle).Sessions = without(seat.Sessions, a.Session)
	for _, child := range seat.Children {
		if slices.Contains(s.seat(child).Sessions, a.Session) {
			s.endSeat(child, rules.EndedWithParent)
		}
	}
	return rules.OneOf("way for a session to end", cmp.Or(a.Way, " "), rules.WayExit, rules.WayDied, rules.WayIdle, rules.WayResumed, rules.WayToken)
}

// endSeat ends a seat and its children, frees its claims, and marks what was addressed to it.
func (s *step) endSeat(handle, how string) {
	seat := s.editSeat(handle)
	seat.Ended, seat.Sessions, seat.Approved, seat.Cleared = how, nil, nil, ""
	for _, child := range seat.Children {
		s.endSeat(child, rules.EndedWithParent)
	}
	if seat.Parent != "" {
		parent := s.editSeat(seat.Parent)
		parent.Children = without(parent.Children, handle)
	}
	s.settleHolds(handle)
	s.orphan(handle, true)
}

func (s *step) orphan(handle string, orphaned bool) {
	for _, n := range s.st.AddressedTo(handle) {
		if s.need(n).To == handle {
			s.editNeed(n).Orphaned = orphaned
		}
	}
}

// liveSeats returns them in the order in which they joined.
func (s *step) liveSeats() []*rules.Seat {
	return slices.SortedFunc(slices.Values(s.st.LiveSeats()), func(a, b *rules.Seat) int { return cmp.Compare(a.Joined, b.Joined) })
}

// restore marks a room that came out of a backup. No session or approval survives that.
func (s *step) restore() error {
	for _, seat := range s.liveSeats() {
		switch {
		case seat.Parent != "":
			s.endSeat(seat.Handle, rules.EndedWithParent)
		case len(seat.Sessions) > 0 || len(seat.Approved) > 0:
			own := s.editSeat(seat.Handle)
			own.Sessions, own.Approved = nil, nil
		}
	}
	return nil
}

// rewind marks a room whose database has lost entries that it had acknowledged.
// What any session believes may be false, so all of them end.
func (s *step) rewind() error {
	s.charter().Rewound = s.e.Seq
	s.deliver(rules.Everyone)
	return s.restore()
}
