package room

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/pick"
	"dispatchroom/internal/search"
	"dispatchroom/internal/session"
	"dispatchroom/internal/spelling"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Ledger returns a page of needs.
func (r *Room) Ledger(ctx context.Context, req LedgerRequest) (*Ledger, error) {
	l := &Ledger{}
	return result(l, r.look(ctx, &l.Notices, func(t *engine.Tx) error { return ledger(t, l, req, nil) }))
}

// Ledger is [Room.Ledger] with the caller's notices. The holder "me" is the caller.
func (c *Caller) Ledger(ctx context.Context, req LedgerRequest) (*Ledger, error) {
	l := &Ledger{}
	return result(l, c.view(ctx, &l.Notices, func(t *engine.Tx, me *Seat) error {
		if rules.Name(req.Holder) == "me" && t.Seat("me") == nil {
			req.Holder = me.Handle
		}
		return ledger(t, l, req, me)
	}))
}

// The states that a ledger takes beside those of a need.
const (
	stateAging = "aging"
	stateAll   = "all"
	// StateSeats asks for a page of the whole status table, in place of needs.
	StateSeats = "seats"
)

// LedgerStates lists what [LedgerRequest] takes as State.
var LedgerStates = []string{"open", "claimed", "blocked", "paused", "in_review", "done", "closed", "ready", "stuck", "deferred", "landing", stateAging, stateAll, StateSeats}

// LedgerSorts lists what [LedgerRequest] takes as Sort.
var LedgerSorts = slices.Sorted(maps.Keys(store.Orders))

func ledger(t *engine.Tx, l *Ledger, req LedgerRequest, me *Seat) error {
	req.State, req.Sort, req.Query = spelling.Snake(req.State), spelling.Word(req.Sort), strings.TrimSpace(req.Query)
	filter, err := req.filter(t)
	if err = cmp.Or(err, rules.OneOf("state", req.State, LedgerStates...), rules.OneOf("order", req.Sort, LedgerSorts...)); err != nil {
		return err
	}
	size := cmp.Or(req.PageSize, LedgerPage)
	l.Page, l.Tally, l.Settings = max(req.Page, 1), t.Tally(filter), t.Settings()
	if size < 0 || size > store.Unlimited {
		size, l.Page = store.Unlimited-1, 1
	}
	if req.Page < 0 || l.Page > store.Unlimited/size {
		return rules.Refuse(rules.Invalid, "There is no page %d.", req.Page).Then("Pages count from 1.")
	}
	aged, filtered := t.Now.Add(-time.Duration(l.Settings.Aging)), !filter.Empty() || req.Query != ""
	l.Aging = t.CountUntouched(aged, MaxUnread)
	if l.Aging > 0 && filtered {
		aging := filter
		aging.Untouched = aged
		l.Aging = int(min(t.Tally(aging).Live(), MaxUnread))
	}
	tally, stages, skip := l.Tally, stagesOf(req.State), (l.Page-1)*size
	if req.State == stateAging {
		filter.Untouched = aged
		tally = t.Tally(filter)
	}
	if req.Facets {
		l.Facets = t.Facets(filter, stages, aged)
	}
	if req.Query != "" {
		stages = stagesOf(cmp.Or(req.State, stateAll))
		if filter.Among, err = l.search(t, req, filter, stages, skip+size+1); err != nil {
			return err
		}
	}

	switch {
	case req.State == StateSeats:
		l.Table.Rows = current(t, t.TopSeats(skip, size))
		l.More = skip+size < int(l.Tally.Seats)
		markGone(t, &l.Table)
		return nil
	case req.Tree:
		l.Needs, l.Depths = pick.Tree(t, filter, stages, req.State == "" && req.Query == "", skip, size+1)
		l.Depths = l.Depths[:min(len(l.Depths), size)]
	case req.Sort != "":
		l.Needs = t.Sorted(filter, stages, req.Sort, skip, size+1)
	case req.Query != "":
		l.Needs = t.Needs(filter.Among[min(skip, len(filter.Among)):min(skip+size+1, len(filter.Among))])
	case req.State == "" && !filtered:
		overview(t, l, size)
		l.Drafts, l.Landing = drafts(t, me), landing(t)
		return nil
	default:
		l.Needs = t.List(filter, tally, stages, skip, size+1)
	}
	l.More = len(l.Needs) > size
	l.Needs = l.Needs[:min(len(l.Needs), size)]
	return nil
}

func (req LedgerRequest) filter(t *engine.Tx) (f store.Filter, err error) {
	f = store.Filter{Holder: rules.Name(req.Holder), Tags: spelling.List(append([]string{req.Tag}, value(req.Tags)...), spelling.Word), Priority: req.Priority, Plan: rules.Name(req.Plan)}
	if req.Parent != "" {
		f.Below, err = resolveNeed(t, req.Parent)
	}
	if strings.TrimSpace(req.Since) != "" && err == nil {
		f.Since, err = firstSince(t, req.Since)
		f.SinceLong = t.Seq-f.Since > t.Head.Tally.Total()
	}
	return f, cmp.Or(err, rules.CheckCount("tags", len(f.Tags)), rules.CheckPriority(req.Priority))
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

// countedMatches is how many of a query's needs the tally counts, unless the page reaches further.
const countedMatches = 100

// search returns, the newest match first, the needs at some stages that a filter picks and whose threads
// match the query: all of them for a tree or another order, and else at least so many. It sets the tally.
func (l *Ledger) search(t *engine.Tx, req LedgerRequest, filter store.Filter, stages []rules.Stage, enough int) ([]int64, error) {
	query, err := search.Parse(req.Query)
	if err != nil {
		return nil, err
	}
	enough = max(enough, countedMatches)
	if req.Tree || req.Sort != "" {
		enough = store.Unlimited
	}
	var count int64
	for _, stage := range stages {
		count += l.Tally.At(stage)
	}
	numbers := []int64{}
	if count <= fewNeeds && count < t.Head.Tally.Total() {
		numbers = append(numbers, search.NeedsAmong(t, query, t.Picks(filter, stages))...)
	} else {
		next, stop := iter.Pull(search.Needs(t, query))
		defer stop()
		for l.Partial = true; l.Partial && len(numbers) < enough; {
			filter.Among, l.Partial = take(next, min(enough-len(numbers), 1024))
			picked := t.Picks(filter, stages)
			numbers = append(numbers, slices.DeleteFunc(filter.Among, func(n int64) bool { return !slices.Contains(picked, n) })...)
		}
	}
	l.Tally, l.Aging = t.Tally(store.Filter{Among: numbers}), 0
	return numbers, nil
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
		if len(seat.Holds) > 0 && seat.Agent() && !seat.Away && !session.Attended(t, seat) && !session.InRun(t, seat) {
			table.Gone = append(table.Gone, seat.Handle)
		}
	}
}
