package rules

import (
	"time"

	"dispatchroom/room/record"
)

const justReleased = 10 * time.Minute

// CheckClaim refuses an open need that is not this seat's to take now, files aside.
func CheckClaim(n *Need, me *Seat) error {
	switch {
	case n.To != "" && n.To != me.Handle:
		return Refuse(Forbidden, "#%d is addressed to %s.", n.N, n.To).Then(ClaimAnother).OrRun("rule assign %d --seat %s", n.N, me.Handle)
	case !me.HasRole(n.For) && (!me.Managed || n.For == ChairRole):
		return Refuse(Forbidden, "#%d is for the role %s, which %s lacks.", n.N, n.For, me.Handle).Then(ClaimAnother).OrRun("rule assign %d --seat %s", n.N, me.Handle)
	case len(n.Dead) > 0:
		return Refuse(Conflict, "#%d waits on %s, which was invalidated, so a chair must edit or close it.", n.N, Numbers(n.Dead)).Then(ClaimAnother)
	case n.Stalled != 0:
		return Refuse(Conflict, "#%d has used its attempts (#%d), and waits for a chair's word.", n.N, n.Stalled).Then(ClaimAnother).OrRun("post WHAT-TO-TRY --re %d", n.N)
	case len(n.Waits) > 0:
		return Refuse(Conflict, "#%d waits on %s.", n.N, Numbers(n.Waits)).Then(ClaimAnother).OrRun("claim")
	case n.Defer != 0:
		return Refuse(Conflict, "#%d is deferred until %s.", n.N, n.Defer).Then(ClaimAnother).OrRun("need --edit %d --defer now", n.N)
	case n.Inherits.Deferral != 0:
		return Refuse(Conflict, "#%d is part of #%d, which is deferred.", n.N, n.Inherits.Deferral).Then(ClaimAnother).OrRun("need --edit %d --defer now", n.Inherits.Deferral)
	case n.Inherits.Waits != 0:
		return Refuse(Conflict, "#%d is part of #%d, which waits on other needs.", n.N, n.Inherits.Waits).Then(ClaimAnother).OrRun("claim")
	}
	return CheckWorkable(n)
}

// JustReleased reports whether the seat gave the need back a moment ago, with nothing changed since.
func (n *Need) JustReleased(handle string, now record.Time) bool {
	since := now.Sub(n.Prior.Released)
	return n.Prior.Seat == handle && n.Prior.Released != 0 && since >= 0 && since < justReleased
}

// DialsToState returns what the seat's next status must say of its dials.
func (s *Seat) DialsToState() Dials {
	if s.Stated || s.Person() {
		return Dials{}
	}
	return s.Dials.Stated()
}

// CheckReview refuses a need whose review is not this seat's to take now.
func CheckReview(n *Need, me *Seat, lookup func(handle string) *Seat) error {
	holder := lookup(n.Holder)
	switch {
	case !me.Reviewer:
		return Refuse(Forbidden, "Only a reviewer claims a review, and %s is none.", me.Handle).AskHuman("custody %s --reviewer", me.Handle)
	case n.Awaits() != AwaitsReview:
		return Refuse(Conflict, "#%d does not await a review.", n.N).Then(ClaimAnother)
	case holder != nil && !n.Proxy && holder.Root() == me.Root():
		return Refuse(Forbidden, "#%d is your own work, so another reviews it.", n.N).Then(ClaimAnother)
	case n.Reviewer != "" && n.Reviewer != me.Handle:
		return Refuse(Conflict, "%s is reviewing #%d.", n.Reviewer, n.N).Then(ClaimAnother)
	case me.Reviews != 0 && me.Reviews != n.N:
		return Refuse(Conflict, "You are reviewing #%d.", me.Reviews).Then("Rule approve or reject on it first, or release it.")
	}
	return nil
}
