package room

import (
	"context"
	"iter"
	"slices"
	"strings"

	"dispatchroom/room/rules"
)

// Ledger returns a page of needs.
func (r *Room) Ledger(ctx context.Context, req LedgerRequest) (*Ledger, error) {
	l := &Ledger{}
	return result(l, r.look(ctx, &l.Notices, func(t *tx) error { return t.ledger(l, req) }))
}

// Ledger is [Room.Ledger] with the caller's notices. The holder "me" is the caller.
func (c *Caller) Ledger(ctx context.Context, req LedgerRequest) (*Ledger, error) {
	l := &Ledger{}
	return result(l, c.call(ctx, false, &l.Notices, func(t *tx, me *Seat) error {
		if rules.Name(req.Holder) == "me" && t.Seat("me") == nil {
			req.Holder = me.Handle
		}
		return t.ledger(l, req)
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

func (t *tx) ledger(l *Ledger, req LedgerRequest) error {
	req.State, req.Holder, req.Tag, req.Query = snake(req.State), rules.Name(req.Holder), strings.TrimSpace(req.Tag), strings.TrimSpace(req.Query)
	if err := rules.OneOf("state", req.State, LedgerStates...); err != nil {
		return err
	}
	size := req.PageSize
	if size == 0 {
		size = LedgerPage
	}
	l.Page, l.Tally, l.Settings = max(req.Page, 1), t.head.Tally, t.settings()
	if size < 0 || size > unlimited {
		size, l.Page = unlimited-1, 1
	}
	if req.Page < 0 || l.Page > unlimited/size {
		return rules.Refuse(rules.Invalid, "There is no page %d.", req.Page).Then("Pages count from 1.")
	}
	l.Aging = len(t.aging(MaxUnread))
	skip := (l.Page - 1) * size
	switch {
	case req.State == StateSeats:
		docs := t.db().TopSeats(skip + size)
		l.Table.Rows, l.More = decodeAll[Seat](t, docs[min(skip, len(docs)):]), len(docs) < int(l.Tally.Seats)
		t.markGone(&l.Table)
		return nil
	case req.Holder != "" || req.Tag != "" || req.Query != "" || req.State == stateAging:
		var err error
		if l.Needs, err = t.sift(req, skip, size+1); err != nil {
			return err
		}
	case req.State == "":
		t.overview(l, size)
		return nil
	default:
		lo, hi := lanesOf(req.State)
		l.Needs = t.needsIn(lo, hi, skip, size+1)
	}
	l.More = len(l.Needs) > size
	l.Needs = l.Needs[:min(len(l.Needs), size)]
	return nil
}

func lanesOf(state string) (lo, hi string) {
	switch state {
	case "", stateAging:
		return rules.LanePaused, rules.LaneDone
	case stateAll:
		return rules.LanePaused, rules.LaneEnd
	case stateReady:
		return rules.LaneReady, rules.LaneWaiting
	case stateStuck:
		return rules.LaneStuck, rules.LaneReady
	}
	return rules.NeedState(state).Lanes()
}

// needsIn returns a stretch of some lanes. Finished needs come newest first.
func (t *tx) needsIn(lo, hi string, skip, limit int) []*Need {
	if limit <= 0 {
		return nil
	}
	return decodeAll[Need](t, t.db().NeedsIn(lo, hi, lo >= rules.LaneDone, skip, limit))
}

// overview shares each page between held and open needs, so that neither crowds out the other.
func (t *tx) overview(l *Ledger, size int) {
	tally := t.head.Tally
	held, open := int(tally.Claimed+tally.Blocked+tally.Paused+tally.InReview), int(tally.Open)
	// through returns how many of each the first pages hold.
	through := func(pages int) (int, int) {
		total := min(pages*size, held+open)
		fromHeld := min(held, max(total/2, total-open))
		return fromHeld, total - fromHeld
	}
	heldFrom, openFrom := through(l.Page - 1)
	heldTo, openTo := through(l.Page)
	l.Needs = append(t.needsIn(rules.LanePaused, rules.LaneStuck, heldFrom, heldTo-heldFrom), t.needsIn(rules.LaneStuck, rules.LaneDone, openFrom, openTo-openFrom)...)
	l.More = heldTo+openTo < held+open
	l.Table, l.Paused, l.RoomPause = t.table(), t.head.Charter.Paused, t.head.Charter.Pause != 0
	t.markGone(&l.Table)
}

func (t *tx) markGone(table *Table) {
	for _, seat := range table.Rows {
		if len(seat.Holds) > 0 && !seat.Person() && seat.Handle != rules.Board && !seat.Away && !t.attended(seat) {
			table.Gone = append(table.Gone, seat.Handle)
		}
	}
}

// each yields the needs with these numbers, which it reads a page at a time.
func (t *tx) each(numbers []int64) iter.Seq[*Need] {
	return func(yield func(*Need) bool) {
		for page := range slices.Chunk(numbers, LedgerPage+1) {
			t.fetchNeeds(page)
			for _, number := range page {
				if n := t.Need(number); n != nil && !yield(n) {
					return
				}
			}
		}
	}
}
