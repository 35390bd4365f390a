package rules

import (
	"cmp"
	"slices"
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
		if Tighter(a.Custody, seat.Custody) {
			seat.Approved = nil
		}
	}
	seat.Custody, seat.Version = cmp.Or(a.Custody, seat.Custody), s.e.Seq
	s.noteChoices(seat)
	return s.setDials(seat, Dials{a.Autonomy, a.Cadence}, true)
}

// grantStanding sets the steward, and those of the roles, the chair and the reviewer that args.set names.
func (s *step) grantStanding(seat *Seat) error {
	a := s.args
	for _, field := range a.Set {
		switch {
		case field == "roles":
			seat.Roles, seat.RolesGranted = a.Roles, true
		case field != "chair" && field != "reviewer":
			return Refuse(Invalid, "A grant has no field %.40q.", field).Then("Leave it out.")
		case (a.Chair || a.Reviewer) && !s.author.Chair:
			return Refuse(Forbidden, "Only a chair makes a seat a %s.", field).Then("Ask the room's owner.")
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
	case s.e.Seat != Owner:
		return Refuse(Forbidden, "Only the owner gives a seat another steward.").Then("Ask the room's owner.")
	case steward == nil || !steward.Person() || steward.Ended != "":
		return Refuse(NotFound, "There is no person %.70q in this room.", a.Steward).AskHuman("invite NAME --person")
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
func (s *step) noteChoices(seat *Seat) {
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

// positions lists the custodies and each dial's positions, the loosest first. An unset autonomy holds what closes work.
var positions = [][]string{
	{CustodyUnattended, CustodyCheckedIn, CustodySession},
	{AutonomyRun, AutonomyInterject, "", AutonomyReview},
	{"", CadenceScheduler, CadenceHuman},
}

// Tighter reports whether a custody or a dial's position allows an agent less than the present one.
func Tighter(to, present string) bool {
	for _, order := range positions {
		if to != "" && slices.Contains(order, to) {
			return slices.Index(order, to) > slices.Index(order, present)
		}
	}
	return false
}

// Relaunch returns those of a launch config's roles and dials that apply to an existing seat, and names the rest.
// Flags come again at every start, so they do not undo what a person has since chosen in another way.
func (s *Seat) Relaunch(roles []string, dials Dials) (_ []string, _ Dials, ignored []string) {
	if slices.Contains(s.Chosen, "roles") && len(roles) > 0 && !slices.Equal(roles, s.Roles) {
		roles, ignored = nil, append(ignored, "roles")
	}
	if slices.Contains(s.Chosen, "autonomy") && dials.Autonomy != "" && Tighter(s.Floor.Autonomy, dials.Autonomy) {
		dials.Autonomy, ignored = "", append(ignored, "autonomy")
	}
	if slices.Contains(s.Chosen, "cadence") && dials.Cadence != "" && Tighter(s.Floor.Cadence, dials.Cadence) {
		dials.Cadence, ignored = "", append(ignored, "cadence")
	}
	return roles, dials, ignored
}
