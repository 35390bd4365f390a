package rules

import (
	"time"

	"dispatchroom/room/record"
)

// What the host posts when time has passed. Each verb checks that its moment
// has come, so a replay shows that the host took nothing early.

// NextDigest returns the earliest moment for another digest. One that lies in
// the future of a clock that was set back holds nothing up.
func (c *Charter) NextDigest(now record.Time) record.Time {
	if c.LastDigest > now {
		return now
	}
	return c.LastDigest.Add(time.Duration(c.Settings.Aging) / 7)
}

// LeaseEnds returns when a seat's silence lets the host release a need that it
// is working on. Zero is never: the lease is off, or the holder is a byline or a person.
func LeaseEnds(n *Need, holder *Seat, settings Settings) record.Time {
	if settings.Lease == 0 || n.Proxy || holder.Person() {
		return 0
	}
	return max(n.Since, holder.At).Add(time.Duration(settings.Lease))
}
