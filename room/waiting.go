package room

import (
	"context"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/steward"
	"dispatchroom/internal/submit"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Waiting returns what waits on a person. Only the owner sees the drafts, returns,
// invitations and end dates of other stewards' seats, and what was written to other people.
func (r *Room) Waiting(ctx context.Context, person string) (*Waiting, error) {
	w := &Waiting{}
	return result(w, r.lookAtSeats(ctx, &w.Notices, func(t *engine.Tx) error {
		me := t.Seat(rules.Name(person))
		if err := rules.CheckAlive(me, person, t.Now); err != nil {
			return err
		}
		waitingOnChairs(t, w)
		waitingForAnswers(t, w, me)
		waitingOnSteward(t, w, me)
		return nil
	}))
}

func waitingOnChairs(t *engine.Tx, w *Waiting) {
	w.Tally, w.RoomPause = t.Head.Tally, post(t, t.Charter().Pause)
	for _, handle := range t.Charter().Paused {
		// The pause of an ended seat matters only while it keeps needs from others.
		if seat := t.Seat(handle); seat.Ended == "" || len(seat.Holds) > 0 {
			w.Pauses = append(w.Pauses, Pause{seat, post(t, seat.Pause)})
		}
	}
	for _, n := range t.First(MaxWaiting, rules.Stage(rules.InReview)) {
		w.Reviews = append(w.Reviews, lastReport(t, n))
	}
	for _, n := range t.First(MaxWaiting, rules.StageStuck) {
		if n.Stalled != 0 {
			w.Stalled = append(w.Stalled, Report{n, post(t, n.Stalled)})
		} else {
			w.Stuck = append(w.Stuck, n)
		}
	}
	w.Landing = landing(t)
}

func landing(t *engine.Tx) *Landing {
	if t.Charter().Lander == "" && t.Head.Tally.Landing == 0 {
		return nil
	}
	l, active := &Landing{Needs: t.First(MaxWaiting, rules.StageLanding)}, map[string]bool{}
	for _, lander := range store.Landers.List(t) {
		active[lander.Branch] = t.Now < max(lander.Active, lander.Locked)
		if t.Now < lander.Locked {
			l.Checking = append(l.Checking, lander.Checking...)
		}
		l.Alerts = append(l.Alerts, posts(t, []int64{lander.Alert})...)
		for _, wait := range lander.Waits {
			if n := t.Need(wait.Need); len(l.Needs) > 0 && (n == nil || n.Landing) {
				l.Waits = append(l.Waits, wait)
			}
		}
	}
	l.Idle = slices.ContainsFunc(l.Needs, func(n *Need) bool { return !active[n.Land] })
	if len(l.Needs)+len(l.Alerts) == 0 {
		return nil
	}
	return l
}

func lastReport(t *engine.Tx, n *Need) Report {
	if len(n.Notes) == 0 {
		return Report{Need: n}
	}
	return Report{n, post(t, n.Notes[len(n.Notes)-1])}
}

func waitingForAnswers(t *engine.Tx, w *Waiting, me *Seat) {
	w.Asked = t.CountQuestions()
	for _, q := range t.FirstQuestions(false, rules.MaxList) {
		if len(w.Questions) == MaxWaiting {
			break
		}
		p := post(t, q.Seq)
		if reader := t.Seat(p.Post.To); reader == nil || !reader.Person() || reader.Handle == me.Handle || me.Handle == Owner {
			w.Questions = append(w.Questions, p)
		}
	}
	for _, q := range t.FirstQuestions(true, MaxWaiting) {
		if q.Need == 0 {
			w.Questions = append(w.Questions, post(t, q.Seq))
		} else {
			w.Blockers = append(w.Blockers, Report{t.Need(q.Need), post(t, q.Seq)})
		}
	}
	// The board blocks a task by its status alone.
	for _, n := range t.BlockedOnBoard(MaxWaiting) {
		if n.Asked == 0 && len(w.Blockers) < MaxWaiting {
			w.Blockers = append(w.Blockers, Report{Need: n})
		}
	}
}

func waitingOnSteward(t *engine.Tx, w *Waiting, me *Seat) {
	mine := func(handle string) bool { return me.Governs(t.Seat(handle)) }
	w.Closing = slices.DeleteFunc(t.WarnedSeats(), func(seat *Seat) bool { return !me.Governs(seat) })
	for _, d := range submit.Drafts(t) {
		if mine(d.Seat) {
			w.Drafts = append(w.Drafts, &Draft{d.ID, d.Entry})
		}
	}
	returns := func(rows []store.Return) (all []Return) {
		for _, r := range rows {
			if mine(r.Handle) {
				all = append(all, Return{r.ID, r.Handle, r.Origin, r.Asked})
			}
		}
		return all
	}
	w.Returns, w.Approvals = returns(session.WaitingReturns(t)), returns(session.ApprovedReturns(t))
	for _, inv := range store.Invitations.List(t) {
		if steward.MayWithdraw(me, &inv) {
			w.Invitations = append(w.Invitations, OpenInvitation{inv.Inviter, inv.CodeEnds, inv.Expires, steward.InviteRequestOf(inv.Handle, inv.Grant)})
		}
	}
}
