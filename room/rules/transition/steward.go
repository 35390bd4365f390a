package transition

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// strictness orders the positions of both dials, the loosest first.
var strictness = []string{"", rules.AutonomyRun, rules.AutonomyInterject, rules.AutonomyReview, rules.CadenceScheduler, rules.CadenceHuman}

// setDials sets the dials that are given, for a seat and its children. What a
// human sets becomes the floor below which the agent cannot go.
func (s *step) setDials(seat *rules.Seat, to rules.Dials, byHuman bool) error {
	if err := rules.CheckCadence(seat.Custody, to.Cadence); err != nil {
		return err
	}
	if floor := (rules.Dials{Autonomy: cmp.Or(to.Autonomy, seat.Floor.Autonomy), Cadence: cmp.Or(to.Cadence, seat.Floor.Cadence)}); byHuman && floor != seat.Floor {
		seat.Floor, seat.Version = floor, s.e.Seq
	}
	if byHuman && to.Autonomy != "" {
		seat.Defaulted = false
	}
	for _, dial := range [...]struct{ name, to, floor string }{{"autonomy", to.Autonomy, seat.Floor.Autonomy}, {"cadence", to.Cadence, seat.Floor.Cadence}} {
		if dial.to != "" && slices.Index(strictness, dial.to) < slices.Index(strictness, dial.floor) {
			return rules.Refuse(rules.Forbidden, "Your human set %s to %s, and you cannot loosen it.", dial.name, dial.floor).
				Then("Call join without %s, or ask your human to run `dispatch custody %s --%s %s`.", dial.name, seat.Handle, dial.name, dial.to)
		}
	}
	dials := rules.Dials{Autonomy: cmp.Or(to.Autonomy, seat.Dials.Autonomy), Cadence: cmp.Or(to.Cadence, seat.Dials.Cadence)}
	if seat.Custody == rules.CustodyCheckedIn {
		dials.Cadence = rules.CadenceHuman
	}
	s.turnDials(seat, dials)
	return nil
}

func (s *step) turnDials(seat *rules.Seat, dials rules.Dials) {
	for _, handle := range append([]string{seat.Handle}, seat.Children...) {
		member := s.editSeat(handle)
		member.Stated = member.Stated && member.Dials == dials
		member.Dials, member.Floor = dials, seat.Floor
	}
}

// followSteward gives a seat its steward's setting of autonomy, unless a person has chosen one for the seat itself.
// A stricter position that the agent has chosen stays.
func (s *step) followSteward(seat *rules.Seat) {
	position, dials := s.Head.Charter.Autonomies[seat.Steward], seat.Dials
	if seat.Floor.Autonomy != "" && !seat.Defaulted || position == seat.Floor.Autonomy {
		return
	}
	if dials.Autonomy == seat.Floor.Autonomy || slices.Index(strictness, dials.Autonomy) < slices.Index(strictness, position) {
		dials.Autonomy = position
	}
	seat.Floor.Autonomy, seat.Defaulted, seat.Version = position, position != "", s.e.Seq
	s.turnDials(seat, dials)
}

// setAutonomy is the setting that each person has for their own seats.
func (s *step) setAutonomy() error {
	position := s.args.Value
	if position == rules.Unset {
		position = ""
	}
	charter := s.charter()
	charter.Autonomies = withValue(charter.Autonomies, s.e.Seat, position)
	for _, seat := range s.liveSeats() {
		if seat.Steward == s.e.Seat && seat.Parent == "" {
			s.followSteward(s.editSeat(seat.Handle))
		}
	}
	return rules.CheckAutonomy(s.args.Value)
}

// ownDials is a seat's change of its own dials and roles.
func (s *step) ownDials() error {
	me, to := s.editSeat(s.e.Seat), rules.Dials{Autonomy: s.args.Autonomy, Cadence: s.args.Cadence}
	switch {
	case me.Person() || me.Handle == rules.Board || me.Parent != "" && to != rules.Dials{}:
		return rules.Refuse(rules.Forbidden, "The seat %s has no dials of its own.", me.Handle).Then("Leave them out.")
	case len(s.args.Roles) > 0 && !me.ChoosesRoles():
		return rules.Refuse(rules.Forbidden, "The roles of %s are its human's to set.", me.Handle).Then("Ask your human.")
	case len(s.args.Roles) > 0 && !slices.Equal(s.args.Roles, me.Roles):
		me.Roles, me.Version = s.args.Roles, s.e.Seq
	}
	return s.setDials(me, to, false)
}

// governed returns the seat in args.handle, if the author answers for it.
func (s *step) governed() (*rules.Seat, error) {
	seat, err := s.named("the seat")
	if err != nil {
		return nil, err
	}
	if err := rules.CheckGoverns(s.author, seat); err != nil {
		return nil, err
	}
	s.tell(seat.Handle)
	return s.editSeat(seat.Handle), nil
}

// granted is governed for a seat that has an end date and a custody of its own.
func (s *step) granted() (*rules.Seat, error) {
	seat, err := s.governed()
	switch {
	case err != nil:
		return nil, err
	case seat.Parent != "":
		return nil, rules.Refuse(rules.Conflict, "%s is a child seat, and follows its parent.", seat.Handle).Then("Name %s instead.", seat.Parent)
	case seat.Ends == 0:
		return nil, rules.Refuse(rules.Conflict, "%s has no end date, custody or dials.", seat.Handle).Then("Name an agent's seat.")
	case seat.Ended == rules.EndedByRevocation:
		return nil, rules.Refuse(rules.Conflict, "The seat %s was revoked, which is final.", seat.Handle).AskHuman("invite ANOTHER-NAME")
	}
	return seat, nil
}

func (s *step) extendSeat() error {
	seat, err := s.granted()
	switch {
	case err != nil:
		return err
	case s.args.Ends <= s.e.At:
		return rules.Refuse(rules.Invalid, "The end date %s has passed.", s.args.Ends).Then("Give a later one, or revoke the seat.")
	case seat.Ended != "" && s.Head.Tally.Seats > rules.MaxSeats:
		return errFull
	case seat.Ended != "":
		seat.Ended = ""
		s.followSteward(seat)
		s.orphan(seat.Handle, false)
	}
	s.setEnd(seat, s.args.Ends)
	return nil
}

func (s *step) setEnd(seat *rules.Seat, ends record.Time) {
	seat.Granted, seat.Ends, seat.Warned, seat.Version = s.e.At, ends, false, s.e.Seq
	for _, child := range seat.Children {
		s.editSeat(child).Ends = ends
	}
}

func (s *step) approve() error {
	seat, err := s.governed()
	if err != nil {
		return err
	}
	switch a := s.args; {
	case a.Request != "" && a.Way == rules.WayReturn && s.e.V == 1:
		seat.Approved = []string{a.Request}
	case a.Request != "" && a.Way == rules.WayReturn:
		seat.Approved = newest(with(seat.Approved, a.Request), rules.MaxList)
	case a.Request != "" && a.Way == rules.WayDraft:
		seat.Cleared = a.Request
	default:
		return rules.Refuse(rules.Invalid, "An approval names one return or one draft.").Then("Name it.")
	}
	return rules.CheckAlive(seat, seat.Handle, s.e.At)
}

// deny discards a draft, turns down a request to return, or withdraws the approval of one.
func (s *step) deny() error {
	seat, err := s.governed()
	if err != nil {
		return err
	}
	if s.args.Request == "" {
		return rules.Refuse(rules.Invalid, "A denial names one return or one draft.").Then("Name it.")
	}
	seat.Approved = without(seat.Approved, s.args.Request)
	return rules.OneOf("thing to deny", cmp.Or(s.args.Way, " "), rules.WayDraft, rules.WayReturn, rules.WayApproval)
}

func (s *step) revoke() error {
	seat, err := s.governed()
	switch {
	case err != nil:
		return err
	case seat.Handle == rules.Board:
		return rules.Refuse(rules.Conflict, "The board's seat is not revoked.").Then("Pause it, or start `dispatch serve` with another token.")
	case seat.Way == rules.WayLander:
		return rules.Refuse(rules.Conflict, "The lander's seat is not revoked.").Then("Pause it, which stops all landing.")
	case seat.Ended == rules.EndedByRevocation:
		return rules.Refuse(rules.Conflict, "The seat %s is already revoked.", seat.Handle).Then("There is nothing more to do.")
	}
	s.deliver(rules.Chairs)
	s.endSeat(seat.Handle, rules.EndedByRevocation)
	return nil
}
