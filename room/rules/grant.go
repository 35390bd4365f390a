package rules

import (
	"cmp"
	"slices"
)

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

// ChoosesRoles reports whether the seat named its own roles, and so may change them.
func (s *Seat) ChoosesRoles() bool {
	return (s.Way == WayWalkIn || s.Way == WayChild) && !s.RolesGranted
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
