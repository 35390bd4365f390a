package transition

import (
	"cmp"
	"slices"

	"dispatchroom/room/rules"
)

// grant changes what a person has granted an agent's seat.
func (s *step) grant() error {
	seat, err := s.granted()
	if err != nil {
		return err
	}
	a := s.args
	if s.e.V > 1 {
		if err := s.grantStanding(seat); err != nil {
			return err
		}
		// An approval that was given under a looser custody must not let the agent in under this one.
		if rules.Tighter(a.Custody, seat.Custody) {
			seat.Approved = nil
		}
	}
	seat.Custody, seat.Version = cmp.Or(a.Custody, seat.Custody), s.e.Seq
	s.noteChoices(seat)
	return s.setDials(seat, rules.Dials{Autonomy: a.Autonomy, Cadence: a.Cadence}, true)
}

// grantStanding sets the steward, and those of the roles, the chair and the reviewer that args.set names.
func (s *step) grantStanding(seat *rules.Seat) error {
	a := s.args
	for _, field := range a.Set {
		switch {
		case field == "roles":
			seat.Roles, seat.RolesGranted = a.Roles, true
		case field != "chair" && field != "reviewer":
			return rules.Refuse(rules.Invalid, "A grant has no field %.40q.", field).Then("Leave it out.")
		case (a.Chair || a.Reviewer) && !s.author.Chair:
			return rules.Refuse(rules.Forbidden, "Only a chair makes a seat a %s.", field).Then("Ask the room's owner.")
		case field == "chair":
			seat.Chair = a.Chair
		default:
			seat.Reviewer = a.Reviewer
		}
	}
	if a.Steward == "" {
		return nil
	}
	switch steward := s.seat(a.Steward); {
	case s.e.Seat != rules.Owner:
		return rules.Refuse(rules.Forbidden, "Only the owner gives a seat another steward.").Then("Ask the room's owner.")
	case steward == nil || !steward.Person() || steward.Ended != "":
		return rules.Refuse(rules.NotFound, "There is no person %.70q in this room.", a.Steward).AskHuman("invite NAME --person")
	}
	for _, member := range append([]string{seat.Handle}, seat.Children...) {
		s.editSeat(member).Steward = a.Steward
	}
	s.tell(a.Steward)
	if s.Head.Charter.Autonomies[a.Steward] != "" {
		s.followSteward(seat)
	}
	return nil
}

// noteChoices remembers which settings a person's grant, code or token has named.
func (s *step) noteChoices(seat *rules.Seat) {
	a := s.args
	if len(a.Roles) > 0 || slices.Contains(a.Set, "roles") {
		seat.Chosen = with(seat.Chosen, "roles")
	}
	if a.Autonomy != "" {
		seat.Chosen = with(seat.Chosen, "autonomy")
	}
	if a.Cadence != "" {
		seat.Chosen = with(seat.Chosen, "cadence")
	}
}
