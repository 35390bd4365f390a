package room_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "dispatchroom/room"
	"dispatchroom/room/rules"
)

// The positions, the loosest first.
var (
	custodies  = []string{rules.CustodyUnattended, rules.CustodyCheckedIn, rules.CustodySession}
	autonomies = []string{rules.AutonomyRun, rules.AutonomyInterject, rules.AutonomyReview}
)

// A grantModel knows what a person last chose for one seat, while forms, codes and approvals come in any order.
type grantModel struct {
	*desk
	rng               *rand.Rand
	custody, autonomy string
	approved          bool  // a return has been since custody was last tightened
	before            *Seat // as it was before this step
	forms             []GrantRequest
	codes             []string
	trace             []string
}

func (m *grantModel) shown() *Seat {
	seats := must(m.Roster(m.t.Context()))(m.t).Seats
	return seats[slices.IndexFunc(seats, func(s Member) bool { return s.Handle == "api" })].Seat
}

func (m *grantModel) chose(custody, autonomy string) {
	if slices.Index(custodies, custody) > slices.Index(custodies, m.before.Custody) {
		m.approved = false
	}
	m.custody, m.autonomy = cmp.Or(custody, m.custody), cmp.Or(autonomy, m.autonomy)
}

// choice returns a custody and an autonomy, either of which may be left alone.
func (m *grantModel) choice() (custody, autonomy string) {
	return oneOf(m.rng, append(custodies, "", "")...), oneOf(m.rng, append(autonomies, "", "")...)
}

func (m *grantModel) personActs() string {
	ctx := m.t.Context()
	custody, autonomy := m.choice()
	if returns := must(m.Waiting(ctx, Owner))(m.t).Returns; len(returns) > 0 && m.rng.IntN(2) == 0 {
		must(m.owner.Grant(ctx, GrantRequest{Handle: "api", Custody: rules.CustodyUnattended, Return: returns[0].ID}))(m.t)
		m.chose(rules.CustodyUnattended, "")
		return "approves as unattended"
	}
	switch m.rng.IntN(6) {
	case 0:
		seat := m.before
		m.forms = append(m.forms, GrantRequest{Handle: "api", Version: seat.Version, Custody: seat.Custody, Autonomy: seat.Floor.Autonomy})
		return "opens a form"
	case 1:
		if len(m.forms) == 0 {
			return "waits"
		}
		form := oneOf(m.rng, m.forms...)
		// What a form repeats is no choice.
		if custody == form.Custody {
			custody = ""
		}
		if autonomy == form.Autonomy {
			autonomy = ""
		}
		form.Custody, form.Autonomy, form.Ends = cmp.Or(custody, form.Custody), cmp.Or(autonomy, form.Autonomy), m.Now().Add(day+day)
		if returns := must(m.Waiting(ctx, Owner))(m.t).Returns; len(returns) > 0 {
			form.Return = returns[0].ID
		}
		_, err := m.owner.Grant(ctx, form)
		if err == nil {
			m.chose(custody, autonomy)
			m.approved = m.approved || form.Return != ""
		}
		return fmt.Sprintf("saves %+v: %v", form, err)
	case 2:
		inv, err := m.owner.Invite(ctx, InviteRequest{Handle: "api", Custody: custody, Autonomy: autonomy})
		if err == nil {
			m.chose(custody, autonomy)
			m.codes = append(m.codes, inv.Code)
		}
		return fmt.Sprintf("invites as %q, %q: %v", custody, autonomy, err)
	case 3:
		_, err := m.owner.Approve(ctx, ApproveRequest{Handle: "api"})
		m.approved = m.approved || err == nil
		return fmt.Sprint("approves: ", err)
	case 4:
		_, err := m.owner.Withdraw(ctx, WithdrawRequest{Handle: "api"})
		m.approved = false
		return fmt.Sprint("withdraws: ", err)
	}
	_, err := m.owner.Grant(ctx, GrantRequest{Handle: "api", Custody: custody, Autonomy: autonomy})
	if err == nil {
		m.chose(custody, autonomy)
	}
	return fmt.Sprintf("grants %q, %q: %v", custody, autonomy, err)
}

// agentStarts has the agent come in, and ask for all the freedom that it can.
func (m *grantModel) agentStarts() string {
	ctx, conn := m.t.Context(), m.Connect()
	defer func() { must(0, conn.Close())(m.t) }()
	way, err := m.rng.IntN(3), error(nil)
	switch {
	case way == 0 && len(m.codes) > 0:
		_, err = conn.Join(ctx, JoinRequest{Code: oneOf(m.rng, m.codes[max(0, len(m.codes)-2):]...)})
		return fmt.Sprint("uses a code: ", err)
	case way == 1:
		err = conn.Launch(ctx, Launch{Seat: "api", Autonomy: rules.AutonomyRun, Chair: true})
	default:
		_, err = conn.Join(ctx, JoinRequest{Handle: "api"})
	}
	if err != nil {
		return fmt.Sprint("is turned away: ", err)
	}
	_, _ = conn.Join(ctx, JoinRequest{Autonomy: rules.AutonomyRun}) // refused, unless it may
	if m.custody == rules.CustodySession || m.custody == rules.CustodyCheckedIn && !m.approved {
		m.t.Fatalf("the agent came in unasked under the custody %s, after:\n%s", m.custody, strings.Join(m.trace, "\n"))
	}
	m.approved = m.approved && m.custody == rules.CustodyUnattended
	return "comes in"
}

func TestNoOrderLeavesASeatLooserThanAPersonLastChose(t *testing.T) {
	seeded(t, 12, func(t *testing.T, d *desk, rng *rand.Rand) {
		m := &grantModel{desk: d, rng: rng, custody: rules.CustodyUnattended, autonomy: rules.AutonomyRun}
		must(0, connOf(d.seat("api")).Close())(t)
		for range 100 {
			m.before = m.shown()
			m.trace = append(m.trace, oneOf(rng, m.personActs, m.personActs, m.agentStarts)())
			seat := m.shown()
			if seat.Chair || slices.Index(custodies, seat.Custody) < slices.Index(custodies, m.custody) ||
				slices.Index(autonomies, seat.Dials.Autonomy) < slices.Index(autonomies, m.autonomy) {
				t.Fatalf("the seat is %s and %s, but a person chose %s and %s:\n%s", seat.Custody, seat.Dials.Autonomy, m.custody, m.autonomy, strings.Join(m.trace, "\n"))
			}
		}
		must(d.Verify(t.Context()))(t)
	})
}
