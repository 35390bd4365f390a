package transition

import (
	"time"

	"dispatchroom/room/rules"
)

func notDue(what string) error {
	return rules.Refuse(rules.Conflict, "%s is not due.", what).Then("Post it when it is.")
}

func (s *step) expire() error {
	seat := s.seat(s.args.Handle)
	if seat == nil || seat.Ended != "" || seat.Alive(s.e.At) {
		return notDue("The end of " + s.args.Handle)
	}
	s.tell(seat.Handle, seat.Steward)
	s.deliver(rules.Chairs)
	s.endSeat(seat.Handle, rules.EndedByDate)
	return nil
}

func (s *step) closing() error {
	seat := s.seat(s.args.Handle)
	if seat == nil || seat.Ended != "" || seat.Warned || seat.Ends == 0 || s.args.Ends != seat.Ends || s.e.At < seat.Closing() {
		return notDue("The notice for " + s.args.Handle)
	}
	s.editSeat(seat.Handle).Warned = true
	s.tell(seat.Handle, seat.Steward)
	s.deliver(rules.Chairs)
	return nil
}

func (s *step) digest() error {
	at, charter := s.e.At, s.charter()
	if len(s.args.Needs) == 0 || at < charter.NextDigest(at) {
		return notDue("A digest")
	}
	for _, number := range s.args.Needs {
		n := s.need(number)
		if n == nil || !n.Ages() || at < n.Stale().Add(time.Duration(charter.Settings.Aging)) {
			return notDue("The listing of " + rules.Number(number))
		}
		n = s.editNeed(number)
		n.Listed, n.Last = at, s.st.Need(number).Last
	}
	charter.LastDigest = at
	s.deliver(rules.Chairs)
	return nil
}

func (s *step) stuck() error {
	for _, number := range s.args.Needs {
		if n := s.need(number); n == nil || !n.Stuck() {
			return notDue("A notice on " + rules.Number(number))
		}
	}
	s.deliver(rules.Chairs)
	return nil
}

func (s *step) lapse() error {
	n := s.target
	ends := rules.LeaseEnds(n, s.seat(n.Holder), s.Head.Charter.Settings)
	if ends == 0 || s.e.At < ends || s.args.Handle != n.Holder {
		return notDue("The release of " + rules.Number(n.N))
	}
	s.reopen(s.editNeed(n.N))
	return nil
}
