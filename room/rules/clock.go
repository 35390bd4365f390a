package rules

import (
	"time"

	"dispatchroom/room/record"
)

// What the host posts when time has passed. Each verb checks that its moment
// has come, so a replay shows that the host took nothing early.

func notDue(what string) error {
	return Refuse(Conflict, "%s is not due.", what).Then("Post it when it is.")
}

func (s *step) expire() error {
	seat := s.seat(s.args.Handle)
	if seat == nil || seat.Ended != "" || seat.Alive(s.e.At) {
		return notDue("The end of " + s.args.Handle)
	}
	s.tell(seat.Handle, seat.Steward)
	s.deliver(chairs)
	s.endSeat(seat.Handle, EndedByDate)
	return nil
}

func (s *step) closing() error {
	seat := s.seat(s.args.Handle)
	if seat == nil || seat.Ended != "" || seat.Warned || seat.Ends == 0 || s.args.Ends != seat.Ends || s.e.At < seat.Closing() {
		return notDue("The notice for " + s.args.Handle)
	}
	s.editSeat(seat.Handle).Warned = true
	s.tell(seat.Handle, seat.Steward)
	s.deliver(chairs)
	return nil
}

// NextDigest returns the earliest moment for another digest. One that lies in
// the future of a clock that was set back holds nothing up.
func (c *Charter) NextDigest(now record.Time) record.Time {
	if c.LastDigest > now {
		return now
	}
	return c.LastDigest.Add(time.Duration(c.Settings.Aging) / 7)
}

func (s *step) digest() error {
	at, charter := s.e.At, s.charter()
	if len(s.args.Needs) == 0 || at < charter.NextDigest(at) {
		return notDue("A digest")
	}
	for _, number := range s.args.Needs {
		n := s.need(number)
		if n == nil || !n.Ages() || at < n.Stale().Add(time.Duration(charter.Settings.Aging)) {
			return notDue("The listing of " + Number(number))
		}
		n = s.editNeed(number)
		n.Listed, n.Last = at, s.st.Need(number).Last
	}
	charter.LastDigest = at
	s.deliver(chairs)
	return nil
}

func (s *step) stuck() error {
	for _, number := range s.args.Needs {
		if n := s.need(number); n == nil || !n.Stuck() {
			return notDue("A notice on " + Number(number))
		}
	}
	s.deliver(chairs)
	return nil
}

// LeaseEnds returns when a seat's silence lets the host release a need that it
// is working on. Zero is never: the lease is off, or the holder is a byline or a person.
func LeaseEnds(n *Need, holder *Seat, settings Settings) record.Time {
	if settings.Lease == 0 || n.Proxy || holder.Person() {
		return 0
	}
	return max(n.Since, holder.At).Add(time.Duration(settings.Lease))
}

func (s *step) lapse() error {
	n := s.target
	ends := LeaseEnds(n, s.seat(n.Holder), s.Head.Charter.Settings)
	if ends == 0 || s.e.At < ends || s.args.Handle != n.Holder {
		return notDue("The release of " + Number(n.N))
	}
	s.reopen(s.editNeed(n.N))
	return nil
}
