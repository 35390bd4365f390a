package room

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/search"
	"dispatchroom/internal/session"
	"dispatchroom/room/rules"
	"dispatchroom/room/terms"
	"dispatchroom/store"
)

// Ledger returns a page of needs.
func (r *Room) Ledger(ctx context.Context, req LedgerRequest) (*Ledger, error) {
	l := &Ledger{}
	return result(l, r.look(ctx, &l.Notices, func(t *engine.Tx) error { return ledger(t, l, req) }))
}

// Ledger is [Room.Ledger] with the caller's notices. The holder "me" is the caller.
func (c *Caller) Ledger(ctx context.Context, req LedgerRequest) (*Ledger, error) {
	l := &Ledger{}
	return result(l, c.view(ctx, &l.Notices, func(t *engine.Tx, me *Seat) error {
		if rules.Name(req.Holder) == "me" && t.Seat("me") == nil {
			req.Holder = me.Handle
		}
		return ledger(t, l, req)
	}))
}

// The states that a ledger takes beside those of a need.
const (
	stateReady = "ready"
	stateStuck = "stuck"
	stateAging = "aging"
	stateAll   = "all"
	// StateSeats asks for a page of the whole status table, in place of needs.
	StateSeats = "seats"
)

// LedgerStates lists what [LedgerRequest] takes as State.
var LedgerStates = []string{"open", "claimed", "blocked", "paused", "in_review", "done", "closed", stateReady, stateStuck, stateAging, stateAll, StateSeats}

func ledger(t *engine.Tx, l *Ledger, req LedgerRequest) error {
	req.State, req.Holder, req.Tag, req.Query = snake(req.State), rules.Name(req.Holder), strings.TrimSpace(req.Tag), strings.TrimSpace(req.Query)
	if err := rules.OneOf("state", req.State, LedgerStates...); err != nil {
		return err
	}
	size := req.PageSize
	if size == 0 {
		size = LedgerPage
	}
	l.Page, l.Tally, l.Settings = max(req.Page, 1), t.Head.Tally, t.Settings()
	if size < 0 || size > store.Unlimited {
		size, l.Page = store.Unlimited-1, 1
	}
	if req.Page < 0 || l.Page > store.Unlimited/size {
		return rules.Refuse(rules.Invalid, "There is no page %d.", req.Page).Then("Pages count from 1.")
	}
	aged := t.Now.Add(-time.Duration(l.Settings.Aging))
	l.Aging = t.CountUntouched(aged, MaxUnread)

	filter := store.Filter{Holder: req.Holder}
	if req.Tag != "" {
		filter.Tags = []string{req.Tag}
	}
	if req.State == stateAging {
		filter.Untouched = aged
	}
	skip := (l.Page - 1) * size
	switch {
	case req.State == StateSeats:
		l.Table.Rows = t.TopSeats(skip, size)
		l.More = skip+size < int(l.Tally.Seats)
		markGone(t, &l.Table)
		return nil
	case req.Query != "":
		query, err := search.Parse(req.Query)
		if err != nil {
			return err
		}
		l.Needs = found(t, query, filter, stagesOf(cmp.Or(req.State, stateAll)), skip, size+1)
	case req.State == "" && req.Holder == "" && req.Tag == "":
		overview(t, l, size)
		return nil
	default:
		l.Needs = t.List(filter, t.Tally(filter), stagesOf(req.State), skip, size+1)
	}
	l.More = len(l.Needs) > size
	l.Needs = l.Needs[:min(len(l.Needs), size)]
	return nil
}

func stagesOf(state string) []rules.Stage {
	switch state {
	case "", stateAging:
		return rules.LiveStages
	case stateAll:
		return rules.Stages
	}
	return rules.NeedState(state).Stages()
}

// fewNeeds is how many needs' threads are quicker to read than a common word's matches are to pass.
const fewNeeds = 64

// found returns a stretch of the needs that a filter picks and whose threads match a query, the newest match first.
func found(t *engine.Tx, query terms.Query, filter store.Filter, stages []rules.Stage, skip, limit int) []*Need {
	tally, count := t.Tally(filter), int64(0)
	for _, stage := range stages {
		count += tally.At(stage)
	}
	var numbers []int64
	if count <= fewNeeds && count < t.Head.Tally.Total() {
		numbers = search.NeedsAmong(t, query, t.Picks(filter, stages))
	} else {
		next, stop := iter.Pull(search.Needs(t, query))
		defer stop()
		for more := true; more && len(numbers) < skip+limit; {
			filter.Among, more = take(next, min(skip+limit-len(numbers), 1024))
			picked := t.Picks(filter, stages)
			numbers = append(numbers, slices.DeleteFunc(filter.Among, func(n int64) bool { return !slices.Contains(picked, n) })...)
		}
	}
	return t.Needs(numbers[min(skip, len(numbers)):min(skip+limit, len(numbers))])
}

// take returns the next few numbers, and whether more may follow.
func take(next func() (int64, bool), count int) (numbers []int64, more bool) {
	numbers = []int64{}
	for len(numbers) < count {
		n, ok := next()
		if !ok {
			return numbers, false
		}
		numbers = append(numbers, n)
	}
	return numbers, true
}

// overview shares each page between held and open needs, so that neither crowds out the other.
func overview(t *engine.Tx, l *Ledger, size int) {
	tally := t.Head.Tally
	held, open := int(tally.Claimed+tally.Blocked+tally.Paused+tally.InReview), int(tally.Open)
	// through returns how many of each the first pages hold.
	through := func(pages int) (int, int) {
		total := min(pages*size, held+open)
		fromHeld := min(held, max(total/2, total-open))
		return fromHeld, total - fromHeld
	}
	heldFrom, openFrom := through(l.Page - 1)
	heldTo, openTo := through(l.Page)
	l.Needs = append(t.List(store.Filter{}, tally, rules.InHandStages, heldFrom, heldTo-heldFrom), t.List(store.Filter{}, tally, rules.OpenStages, openFrom, openTo-openFrom)...)
	l.More = heldTo+openTo < held+open
	l.Table, l.Paused, l.RoomPause = table(t), t.Charter().Paused, t.Charter().Pause != 0
	markGone(t, &l.Table)
}

func markGone(t *engine.Tx, table *Table) {
	for _, seat := range table.Rows {
		if len(seat.Holds) > 0 && !seat.Person() && seat.Handle != rules.Board && !seat.Away && !session.Attended(t, seat) {
			table.Gone = append(table.Gone, seat.Handle)
		}
	}
}
