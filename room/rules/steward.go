package rules

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
)

// CheckGrant refuses a custody or a position of a dial that does not exist. Only a status says "default".
func CheckGrant(custody string, d Dials, stated bool) error {
	if stated && d.Autonomy == "default" {
		d.Autonomy = ""
	}
	if stated && d.Cadence == "default" {
		d.Cadence = ""
	}
	return cmp.Or(
		OneOf("custody", custody, CustodySession, CustodyCheckedIn, CustodyUnattended),
		OneOf("autonomy", d.Autonomy, AutonomyInterject, AutonomyReview, AutonomyRun),
		OneOf("cadence", d.Cadence, CadenceHuman, CadenceScheduler),
	)
}

// CheckCadence refuses a scheduler for a seat that only its human can bring back.
func CheckCadence(custody, cadence string) error {
	if custody == CustodyCheckedIn && cadence == CadenceScheduler {
		return Refuse(Invalid, "A checked-in seat returns only on its steward's approval, so its cadence can only be human.").
			Then("Leave out cadence, or ask your human for unattended custody.")
	}
	return nil
}

// strictness orders the positions of both dials, the loosest first.
var strictness = []string{"", AutonomyRun, AutonomyInterject, AutonomyReview, CadenceScheduler, CadenceHuman}

// setDials sets the dials that are given, for a seat and its children. What a
// human sets becomes the floor below which the agent cannot go.
func (s *step) setDials(seat *Seat, to Dials, byHuman bool) error {
	if err := CheckCadence(seat.Custody, to.Cadence); err != nil {
		return err
	}
	if floor := (Dials{cmp.Or(to.Autonomy, seat.Floor.Autonomy), cmp.Or(to.Cadence, seat.Floor.Cadence)}); byHuman && floor != seat.Floor {
		seat.Floor, seat.Version = floor, s.e.Seq
	}
	if byHuman && to.Autonomy != "" {
		seat.Defaulted = false
	}
	for _, dial := range [...]struct{ name, to, floor string }{{"autonomy", to.Autonomy, seat.Floor.Autonomy}, {"cadence", to.Cadence, seat.Floor.Cadence}} {
		if dial.to != "" && slices.Index(strictness, dial.to) < slices.Index(strictness, dial.floor) {
			return Refuse(Forbidden, "Your human set %s to %s, and you cannot loosen it.", dial.name, dial.floor).
				Then("Call join without %s, or ask your human to run `dispatch custody %s --%s %s`.", dial.name, seat.Handle, dial.name, dial.to)
		}
	}
	dials := Dials{cmp.Or(to.Autonomy, seat.Dials.Autonomy), cmp.Or(to.Cadence, seat.Dials.Cadence)}
	if seat.Custody == CustodyCheckedIn {
		dials.Cadence = CadenceHuman
	}
	s.turnDials(seat, dials)
	return nil
}

func (s *step) turnDials(seat *Seat, dials Dials) {
	for _, handle := range append([]string{seat.Handle}, seat.Children...) {
		member := s.editSeat(handle)
		member.Stated = member.Stated && member.Dials == dials
		member.Dials, member.Floor = dials, seat.Floor
	}
}

// followSteward gives a seat its steward's setting of autonomy, unless a person has chosen one for the seat itself.
// A stricter position that the agent has chosen stays.
func (s *step) followSteward(seat *Seat) {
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
	if position == Unset {
		position = ""
	}
	charter := s.charter()
	charter.Autonomies = withValue(charter.Autonomies, s.e.Seat, position)
	for _, seat := range s.liveSeats() {
		if seat.Steward == s.e.Seat && seat.Parent == "" {
			s.followSteward(s.editSeat(seat.Handle))
		}
	}
	return checkAutonomy(s.args.Value)
}

// ChoosesRoles reports whether the seat named its own roles, and so may change them.
func (s *Seat) ChoosesRoles() bool {
	return (s.Way == WayWalkIn || s.Way == WayChild) && !s.RolesGranted
}

// ownDials is a seat's change of its own dials and roles.
func (s *step) ownDials() error {
	me, to := s.editSeat(s.e.Seat), Dials{s.args.Autonomy, s.args.Cadence}
	switch {
	case me.Person() || me.Handle == Board || me.Parent != "" && to != Dials{}:
		return Refuse(Forbidden, "The seat %s has no dials of its own.", me.Handle).Then("Leave them out.")
	case len(s.args.Roles) > 0 && !me.ChoosesRoles():
		return Refuse(Forbidden, "The roles of %s are its human's to set.", me.Handle).Then("Ask your human.")
	case len(s.args.Roles) > 0 && !slices.Equal(s.args.Roles, me.Roles):
		me.Roles, me.Version = s.args.Roles, s.e.Seq
	}
	return s.setDials(me, to, false)
}

// governed returns the seat in args.handle, if the author answers for it.
func (s *step) governed() (*Seat, error) {
	seat, err := s.named("the seat")
	if err != nil {
		return nil, err
	}
	if err := CheckGoverns(s.author, seat); err != nil {
		return nil, err
	}
	s.tell(seat.Handle)
	return s.editSeat(seat.Handle), nil
}

// CheckGoverns refuses anyone but a seat's steward and the owner.
func CheckGoverns(me, seat *Seat) error {
	switch {
	case !me.Governs(seat):
		return Refuse(Forbidden, "%s does not answer for %s.", me.Handle, seat.Handle).Then("Ask its steward, %s.", cmp.Or(seat.Steward, Owner))
	case seat.Handle == Owner:
		return Refuse(Forbidden, "The owner's seat has no grant to change.").Then("Name another seat.")
	}
	return nil
}

// granted is governed for a seat that has an end date and a custody of its own.
func (s *step) granted() (*Seat, error) {
	seat, err := s.governed()
	switch {
	case err != nil:
		return nil, err
	case seat.Parent != "":
		return nil, Refuse(Conflict, "%s is a child seat, and follows its parent.", seat.Handle).Then("Name %s instead.", seat.Parent)
	case seat.Ends == 0:
		return nil, Refuse(Conflict, "%s has no end date, custody or dials.", seat.Handle).Then("Name an agent's seat.")
	case seat.Ended == EndedByRevocation:
		return nil, Refuse(Conflict, "The seat %s was revoked, which is final.", seat.Handle).AskHuman("invite ANOTHER-NAME")
	}
	return seat, nil
}

func (s *step) extendSeat() error {
	seat, err := s.granted()
	switch {
	case err != nil:
		return err
	case s.args.Ends <= s.e.At:
		return Refuse(Invalid, "The end date %s has passed.", s.args.Ends).Then("Give a later one, or revoke the seat.")
	case seat.Ended != "" && s.Head.Tally.Seats > MaxSeats:
		return errFull
	case seat.Ended != "":
		seat.Ended = ""
		s.followSteward(seat)
		s.orphan(seat.Handle, false)
	}
	s.setEnd(seat, s.args.Ends)
	return nil
}

func (s *step) setEnd(seat *Seat, ends record.Time) {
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
	case a.Request != "" && a.Way == WayReturn && s.e.V == 1:
		seat.Approved = []string{a.Request}
	case a.Request != "" && a.Way == WayReturn:
		seat.Approved = newest(with(seat.Approved, a.Request), MaxList)
	case a.Request != "" && a.Way == WayDraft:
		seat.Cleared = a.Request
	default:
		return Refuse(Invalid, "An approval names one return or one draft.").Then("Name it.")
	}
	return CheckAlive(seat, seat.Handle, s.e.At)
}

// deny discards a draft, turns down a request to return, or withdraws the approval of one.
func (s *step) deny() error {
	seat, err := s.governed()
	if err != nil {
		return err
	}
	if s.args.Request == "" {
		return Refuse(Invalid, "A denial names one return or one draft.").Then("Name it.")
	}
	seat.Approved = without(seat.Approved, s.args.Request)
	return OneOf("thing to deny", cmp.Or(s.args.Way, " "), WayDraft, WayReturn, WayApproval)
}

func (s *step) revoke() error {
	seat, err := s.governed()
	switch {
	case err != nil:
		return err
	case seat.Handle == Board:
		return Refuse(Conflict, "The board's seat is not revoked.").Then("Pause it, or start `dispatch serve` with another token.")
	case seat.Way == WayLander:
		return Refuse(Conflict, "The lander's seat is not revoked.").Then("Pause it, which stops all landing.")
	case seat.Ended == EndedByRevocation:
		return Refuse(Conflict, "The seat %s is already revoked.", seat.Handle).Then("There is nothing more to do.")
	}
	s.deliver(chairs)
	s.endSeat(seat.Handle, EndedByRevocation)
	return nil
}
