// Package sweep posts what time has made due: the ends of seats and the notices
// before them, releases under a lease, the ends of deferrals, and the digest of aging needs.
package sweep

import (
	"fmt"
	"slices"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Run sweeps, and schedules the next sweep.
func Run(t *engine.Tx) error {
	due := rules.Never
	for _, seat := range t.LiveSeats() {
		if err := sweepSeat(t, t.Seat(seat.Handle)); err != nil {
			return err
		}
		due = min(due, t.Seat(seat.Handle).Due(t.Now))
	}
	lapses, err := sweepLeases(t)
	if err != nil {
		return err
	}
	for ended := t.DeferredUntil(t.Now, rules.MaxListed); len(ended) > 0; ended = t.DeferredUntil(t.Now, rules.MaxListed) {
		if err := t.Host(record.Post{Verb: record.Undefer, Args: record.Args{Needs: ended}}, ""); err != nil {
			return err
		}
	}
	digest, err := sweepAging(t)
	if err != nil {
		return err
	}
	t.DropExpired()
	session.TidyLocks(t.Engine)
	t.Head.Swept, t.Head.Due = t.Now, min(due, lapses, digest, t.NextDeferral())
	return nil
}

func sweepSeat(t *engine.Tx, seat *rules.Seat) error {
	switch {
	case seat.Ended != "" || seat.Ends == 0 || seat.Parent != "":
		return nil
	case !seat.Alive(t.Now):
		return t.Host(record.Post{Verb: record.End, To: seat.Steward, Args: record.Args{Handle: seat.Handle}},
			fmt.Sprintf("Its posts stand. A person can reinstate it with `dispatch extend %s`.", seat.Handle))
	case !seat.Warned && t.Now >= seat.Closing():
		err := t.Host(record.Post{Verb: record.Closing, To: seat.Handle, Args: record.Args{Handle: seat.Handle, Ends: seat.Ends}},
			fmt.Sprintf("Its claims are released then. A person can move the date with `dispatch extend %s`.", seat.Handle))
		if err != nil {
			return err
		}
	}
	if len(seat.Children) == 0 && seat.Reviews == 0 {
		return nil
	}
	return session.Reap(t, seat)
}

// sweepLeases releases the claims of silent seats, and returns when the next could lapse.
func sweepLeases(t *engine.Tx) (record.Time, error) {
	settings := t.Settings()
	if settings.Lease == 0 {
		return rules.Never, nil
	}
	next := t.Now.Add(time.Duration(settings.Lease))
	for _, seat := range t.LiveSeats() {
		for _, number := range seat.Holds {
			n := t.Need(number)
			switch ends := rules.LeaseEnds(n, seat, settings); {
			case ends == 0 || n.State == rules.Paused:
			case ends > t.Now:
				next = min(next, ends)
			case slices.ContainsFunc(submit.Drafts(t, seat.Handle), func(d store.Draft) bool { return d.Entry.Post.Re == n.ID }):
				// The seat has spoken, and it is its human who is silent.
			default:
				if err := t.Host(record.Post{Verb: record.Lapse, Re: n.ID, Args: record.Args{Handle: seat.Handle}}, ""); err != nil {
					return 0, err
				}
			}
		}
	}
	return next, nil
}

// sweepAging posts the digest if it is due, and returns when the next could be.
func sweepAging(t *engine.Tx) (record.Time, error) {
	period := time.Duration(t.Settings().Aging)
	by := t.Now.Add(-period)
	if t.Now >= t.Charter().NextDigest(t.Now) {
		if aged := t.Stale(by, rules.MaxListed); len(aged) > 0 {
			text := t.Listing(fmt.Sprintf("Untouched for %s or more. Rule on each:", rules.Span(period)), aged, "aging", func(n *rules.Need) string {
				return string(n.State) + ": invalidated, redirected, complete or extend"
			})
			if err := t.Host(record.Post{Verb: record.Digest, To: rules.Owner, Args: record.Args{Needs: aged}}, text); err != nil {
				return 0, err
			}
		}
	}
	return max(t.Stalest(by, t.Now).Add(period), t.Charter().NextDigest(t.Now)), nil
}
