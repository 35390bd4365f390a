package room

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// While a seat has children, a sweep looks this often for their connection's death.
const childCheck = time.Minute

// Sweep posts whatever has fallen due: the ends of seats and the notices before
// them, releases under a lease, and the aging digest. Every call does this
// first, so only a program that may go uncalled for long needs to.
func (r *Room) Sweep(ctx context.Context) error {
	return r.write(ctx, false, func(*tx) error { return nil })
}

// due also holds after the clock was set back, which spoils the schedule.
func (t *tx) due() bool {
	clock := t.raw.Head.Clock
	return int64(t.now) >= clock.Due || int64(t.now.Add(time.Second)) < clock.Swept
}

// reschedule brings the next sweep forward if an entry calls for that. A need
// never does: whatever is touched now falls due a whole period from now, and
// each sweep schedules another within one.
func (t *tx) reschedule(e *record.Entry, c *rules.Change) {
	clock := t.raw.Head.Clock
	if e.Post.Verb == record.Config {
		if clock.Due = 0; e.Post.Args.Name == "aging" {
			clock.Aged = 0
		}
	}
	for _, seat := range c.Seats {
		if seat.Old == nil || seat.Old.Ends != seat.New.Ends {
			clock.Due = min(clock.Due, int64(t.seatDue(seat.New)))
		}
	}
	if clock != t.raw.Head.Clock {
		t.raw.SetClock(clock)
	}
}

const never = Time(1 << 62)

func (t *tx) seatDue(seat *Seat) Time {
	switch {
	case seat.Ended != "" || seat.Ends == 0:
		return never
	case seat.Parent != "":
		return t.now.Add(childCheck)
	case seat.Warned:
		return seat.Ends
	}
	return seat.Closing()
}

func (t *tx) sweep() error {
	due := never
	for _, seat := range t.LiveSeats() {
		if err := t.sweepSeat(t.Seat(seat.Handle)); err != nil {
			return err
		}
		due = min(due, t.seatDue(t.Seat(seat.Handle)))
	}
	lapses, err := t.sweepLeases()
	if err != nil {
		return err
	}
	// Until the oldest need has aged there is no call to look at any, unless the clock was set back.
	aged := Time(t.raw.Head.Clock.Aged)
	listable := aged
	if t.now >= aged || int64(t.now) < t.raw.Head.Clock.Swept {
		aging := time.Duration(t.settings().Aging)
		if err := t.sweepAging(aging); err != nil {
			return err
		}
		t.keepShortlist()
		touched, stale := t.db().Oldest(rules.LaneDone, int64(t.now))
		// After the clock was set back, what is touched next is older than all that is there.
		aged, listable = min(Time(touched), t.now).Add(aging), min(Time(stale), t.now).Add(aging)
	}
	digest := max(listable, t.head.Charter.NextDigest(t.now))
	t.raw.DropExpired(int64(t.now))
	t.room.tidyLocks()
	t.raw.SetClock(store.Clock{Swept: int64(t.now), Due: int64(min(due, lapses, digest)), Aged: int64(aged)})
	return nil
}

func (t *tx) sweepSeat(seat *Seat) error {
	switch {
	case seat.Ended != "" || seat.Ends == 0 || seat.Parent != "":
		return nil
	case !seat.Alive(t.now):
		return t.host(record.Post{Verb: record.End, To: seat.Steward, Args: record.Args{Handle: seat.Handle}},
			fmt.Sprintf("Its posts stand. A person can reinstate it with `dispatch extend %s`.", seat.Handle))
	case !seat.Warned && t.now >= seat.Closing():
		err := t.host(record.Post{Verb: record.Closing, To: seat.Handle, Args: record.Args{Handle: seat.Handle, Ends: seat.Ends}},
			fmt.Sprintf("Its claims are released then. A person can move the date with `dispatch extend %s`.", seat.Handle))
		if err != nil {
			return err
		}
	}
	if len(seat.Children) == 0 {
		return nil
	}
	return t.reap(seat)
}

// sweepLeases releases the claims of silent seats, and returns when the next could lapse.
func (t *tx) sweepLeases() (Time, error) {
	settings := t.settings()
	if settings.Lease == 0 {
		return never, nil
	}
	next := t.now.Add(time.Duration(settings.Lease))
	for _, seat := range t.LiveSeats() {
		for _, number := range seat.Holds {
			n := t.Need(number)
			switch ends := rules.LeaseEnds(n, seat, settings); {
			case ends == 0 || n.State == rules.Paused:
			case ends > t.now:
				next = min(next, ends)
			case slices.ContainsFunc(t.drafts(seat.Handle), func(d *Draft) bool { return d.Entry.Post.Re == n.ID }):
				// The seat has spoken, and it is its human who is silent.
			default:
				if err := t.host(record.Post{Verb: record.Lapse, Re: n.ID, Args: record.Args{Handle: seat.Handle}}, ""); err != nil {
					return 0, err
				}
			}
		}
	}
	return next, nil
}

// reportStuck brings to the chairs the needs that an entry left unable to move.
func (t *tx) reportStuck(e *record.Entry, c *rules.Change) error {
	var stuck []int64
	for _, need := range c.Needs {
		if need.New.Stuck() && (need.Old == nil || !need.Old.Stuck()) && len(stuck) < rules.MaxListed {
			stuck = append(stuck, need.New.N)
		}
	}
	if len(stuck) == 0 || e.Via == record.ViaImport {
		return nil
	}
	slices.Sort(stuck)
	text := t.listing("These cannot move until a chair acts:", stuck, "stuck", func(n *Need) string {
		if len(n.Dead) > 0 {
			return "comes after invalidated " + rules.Numbers(n.Dead) + ": edit its after, or rule invalidated, redirected or complete"
		}
		return "is addressed to " + n.To + ", who has ended: assign it, edit its to, or rule invalidated, redirected or complete"
	})
	return t.host(record.Post{Verb: record.Stuck, To: rules.Owner, Args: record.Args{Needs: stuck}}, text)
}

// listing writes a line for as many needs as a post's text holds, and counts the
// rest. It quotes no title, so that redacting one erases it everywhere.
func (t *tx) listing(heading string, needs []int64, state string, line func(*Need) string) string {
	const roomForRest = 80
	var b strings.Builder
	b.WriteString(heading)
	for i, number := range needs {
		next := fmt.Sprintf("\n#%d %s", number, line(t.Need(number)))
		if b.Len()+len(next) > rules.MaxText-roomForRest {
			fmt.Fprintf(&b, "\nand %d more, which the ledger lists under the state %s.", len(needs)-i, state)
			break
		}
		b.WriteString(next)
	}
	return b.String()
}
