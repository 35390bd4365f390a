package session

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

const (
	returnLife = 7 * 24 * time.Hour // of a request to return
	maxReturns = 8                  // that wait for one seat; a newer one replaces the oldest
)

// comeBack opens a session of an existing seat, as its custody allows.
func (c *Conn) comeBack(t *engine.Tx, a *Arrival, seat *rules.Seat) error {
	joining := a.Way == rules.WayWalkIn
	switch {
	case !seat.Agent() || seat.Parent != "" || joining && seat.Managed:
		return rules.Refuse(rules.Forbidden, "The handle %s is taken, and never passes to another seat.", a.Handle).Then("Join as %s.", FreeHandle(t, a.Handle))
	case !seat.Alive(t.Now):
		return rules.CheckAlive(seat, a.Handle, t.Now)
	case joining && !a.Resume && Attended(t, seat):
		return rules.Refuse(rules.Conflict, "The seat %s has a session open in a running process.", a.Handle).
			Then("Join as %s; or, if that session was you, call join again with resume: true.", FreeHandle(t, a.Handle))
	case seat.Custody == rules.CustodySession:
		return rules.Refuse(rules.Unseated, "The seat %s has session custody, so each session needs a new code.", a.Handle).
			Then("Ask your human to run `dispatch invite %s`, then call join with the code.", a.Handle).OrRun("invite %s", a.Handle)
	}

	args := record.Args{Handle: a.Handle, Session: a.Session, Way: a.Way}
	if joining {
		args.Way = rules.WayStanding
	}
	asked := c.door.Return(t, a.Handle)
	if seat.Custody != rules.CustodyUnattended || !HoldsStandingKey(t, a.Handle, a.Standing.Keys()) || joining && (seat.Judges() || !a.Standing.Here()) {
		args.Way, args.Request = rules.WayApproval, Approval(t, seat, asked)
		if args.Request == "" {
			a.TurnedAway = AskToReturn(t, seat, c.door)
			return nil
		}
	}
	store.Returns.Delete(t, asked.Handle, asked.Place)
	if a.Way == rules.WayLaunch {
		relaunch(a, seat, &args)
	}
	return Reopen(t, a, args, joining)
}

// relaunch gives a return those of a launch's flags that apply, and remarks on the others.
func relaunch(a *Arrival, seat *rules.Seat, args *record.Args) {
	if args.Way == rules.WayLaunch {
		roles, dials, ignored := seat.Relaunch(a.Roles, a.Dials)
		args.Roles, args.Autonomy, args.Cadence = roles, dials.Autonomy, dials.Cadence
		if len(ignored) > 0 {
			a.Remarks = append(a.Remarks, fmt.Sprintf("A person has set this seat's %s, and the launch flags do not undo that; `dispatch custody %s` does.",
				strings.Join(ignored, " and "), a.Handle))
		}
	}
	a.Remarks = append(a.Remarks, Ungranted(seat, a.Chair, a.Reviewer)...)
}

// Ungranted remarks on the powers that a launch's flags name, and that its seat lacks.
func Ungranted(seat *rules.Seat, chair, reviewer bool) (remarks []string) {
	const remark = "--%[1]s does not change an existing seat. A person can run `dispatch custody %[2]s --%[1]s`."
	if chair && !seat.Chair {
		remarks = append(remarks, fmt.Sprintf(remark, "chair", seat.Handle))
	}
	if reviewer && !seat.Reviewer {
		remarks = append(remarks, fmt.Sprintf(remark, "reviewer", seat.Handle))
	}
	return remarks
}

// Reopen ends the sessions that a return replaces, or with takeOver all others, and opens its own.
func Reopen(t *engine.Tx, a *Arrival, args record.Args, takeOver bool) error {
	if a.replaces != "" {
		if err := Leave(t, a.Handle, a.replaces, rules.WayIdle); err != nil {
			return err
		}
	}
	if err := Reap(t, t.Seat(a.Handle)); err != nil {
		return err
	}
	seat := t.Seat(a.Handle)
	if takeOver {
		for _, session := range seat.Sessions {
			if err := Leave(t, a.Handle, session, rules.WayResumed); err != nil {
				return err
			}
		}
	} else if Attended(t, seat) {
		a.Remarks = append(a.Remarks, fmt.Sprintf("Another session of %s is open in a running process. If you did not expect that, tell your human.", a.Handle))
	}
	a.Came, a.Parent = args.Way, nil
	return t.Host(record.Post{Verb: record.Return, Args: args}, "")
}

// HoldsStandingKey reports whether one of some keys is a seat's.
func HoldsStandingKey(t *engine.Tx, handle string, keys []string) bool {
	want := store.StandingKeys.Get(t, handle)
	return want != nil && slices.ContainsFunc(keys, func(key string) bool {
		return subtle.ConstantTimeCompare([]byte(seats.Hash(key)), []byte(want.Hash)) == 1
	})
}

// Rotate gives an unattended seat its next standing key, and takes away any other seat's.
func Rotate(t *engine.Tx, seat *rules.Seat, standing StandingKey) error {
	if seat.Custody != rules.CustodyUnattended {
		store.StandingKeys.Delete(t, seat.Handle)
		return nil
	}
	hash, err := standing.Next()
	store.StandingKeys.Put(t, store.StandingKey{Handle: seat.Handle, Hash: hash})
	return err
}

// Approval returns the id of a place's request to return if its steward has approved that, or else "".
func Approval(t *engine.Tx, seat *rules.Seat, from store.Return) string {
	asked := store.Returns.Get(t, from.Handle, from.Place)
	if asked == nil || !slices.Contains(seat.Approved, asked.ID) {
		return ""
	}
	return asked.ID
}

// AskToReturn files a door's request to return, and returns the refusal for now.
func AskToReturn(t *engine.Tx, seat *rules.Seat, door Door) error {
	asked := door.Return(t, seat.Handle)
	if earlier := store.Returns.Get(t, asked.Handle, asked.Place); earlier != nil {
		asked = *earlier
	}
	if !asked.Waiting {
		others := WaitingReturns(t, seat.Handle)
		if len(others) >= maxReturns {
			oldest := slices.MinFunc(others, func(a, b store.Return) int { return cmp.Compare(a.Asked, b.Asked) })
			store.Returns.Delete(t, oldest.Handle, oldest.Place)
		}
		asked.Waiting, asked.Asked, asked.Expires = true, t.Now, t.Now.Add(returnLife)
	}
	store.Returns.Put(t, asked)

	refusal := door.Waiting(asked, Steward(t, seat))
	if denial := t.Decoded(asked.DeniedBy); denial != nil {
		reason := "."
		if denial.Words.Text != "" {
			reason = ": " + strconv.Quote(record.Line(denial.Words.Text, rules.MaxTitle))
		}
		refusal.Cause = fmt.Sprintf("%s denied your last request to return (#%d)%s %s", denial.Seat, denial.Seq, reason, refusal.Cause)
	}
	return refusal
}

// Steward returns who answers for a seat now: its steward or, if that person has gone, the owner.
func Steward(t *engine.Tx, seat *rules.Seat) string {
	if steward := t.Seat(seat.Steward); steward != nil && steward.Ended == "" {
		return seat.Steward
	}
	return rules.Owner
}

// WaitingReturns lists the requests to return, of one seat or of all, that wait for a steward.
func WaitingReturns(t *engine.Tx, handle ...any) []store.Return {
	return slices.DeleteFunc(store.Returns.List(t, handle...), func(r store.Return) bool {
		seat := t.Seat(r.Handle)
		return !r.Waiting || seat == nil || !seat.Alive(t.Now) || slices.Contains(seat.Approved, r.ID) || seat.Custody == rules.CustodySession
	})
}

// ApprovedReturns lists those that were approved and have not been used.
func ApprovedReturns(t *engine.Tx, handle ...any) []store.Return {
	return slices.DeleteFunc(store.Returns.List(t, handle...), func(r store.Return) bool {
		seat := t.Seat(r.Handle)
		return seat == nil || !slices.Contains(seat.Approved, r.ID)
	})
}
