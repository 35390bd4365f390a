package room

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"dispatchroom/room/rules"
)

// A boardCache keeps cards, so that a list encodes only the tasks that have
// changed. Nothing tells it of a change: each use checks it against the log, so
// it is exact whichever process wrote. It is empty until the board is used.
type boardCache struct {
	listing sync.Mutex // one list at a time brings the shelves up to date
	shelves [len(shelfLanes) - 1]shelf

	mu     sync.Mutex
	recent map[int64]*Card // of single tasks that were read or written
	bytes  int
}

const recentBytes = 32 << 20

// The shelves, and the lane at which each begins.
const (
	heldShelf = iota
	openShelf
	finishedShelf
)

var shelfLanes = [...]string{heldShelf: "", openShelf: rules.LaneStuck, finishedShelf: rules.LaneDone, rules.LaneEnd}

// shelfOf returns the shelf of the tasks with a status.
func shelfOf(status string) int {
	switch rules.NeedState(status) {
	case rules.Open:
		return openShelf
	case rules.Done:
		return finishedShelf
	}
	return heldShelf
}

// A shelf has the card of every task in a range of lanes,
// oldest first. It is filled by the first list that needs it.
type shelf struct {
	cards     atomic.Pointer[[]*Card] // replaced, never changed
	redaction int64                   // the room's newest at that entry
	through   int64                   // the entry at which it is exact; 0 while it is not filled
}

func (s *shelf) all() []*Card { return value(s.cards.Load()) }

func byAge(a, b *Card) int { return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.n, b.n)) }

// keptCard returns the newest card that is kept of a need, or nil. A redaction
// voids them all, since a post such as a pause stands in many threads.
func (t *tx) keptCard(n *Need) *Card {
	b := &t.room.board
	b.mu.Lock()
	newest := b.recent[n.N]
	b.mu.Unlock()
	for which := range b.shelves {
		cards := b.shelves[which].all()
		if i, found := slices.BinarySearchFunc(cards, &Card{n: n.N, created: n.Created}, byAge); found && (newest == nil || cards[i].last > newest.last) {
			newest = cards[i]
		}
	}
	if newest == nil || newest.redaction != t.head.Charter.Redaction {
		return nil
	}
	return newest
}

// keep takes a card, or nil, that was made from committed entries.
func (b *boardCache) keep(c *Card) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c == nil {
		return
	}
	if old := b.recent[c.n]; old != nil && old.last >= c.last && old.redaction >= c.redaction {
		return
	} else if old != nil {
		b.bytes -= old.size()
	}
	if b.bytes += c.size(); b.recent == nil || b.bytes > recentBytes {
		b.recent, b.bytes = map[int64]*Card{}, c.size()
	}
	b.recent[c.n] = c
}

func (c *Card) size() int { return len(c.doc) + len(c.text) + len(c.detail) + 300 }

// shelved returns the tasks of one shelf as they are now.
func (t *tx) shelved(which int) []*Card {
	s, lo, hi := &t.room.board.shelves[which], shelfLanes[which], shelfLanes[which+1]
	var cards []*Card
	switch {
	case s.through == t.seq:
		return s.all()
	case s.through == 0 || s.through > t.seq || s.redaction != t.head.Charter.Redaction:
		cards = t.fillShelf(lo, hi)
	default:
		cards = t.restock(s.all(), t.changedSince(s.through), lo, hi)
	}
	if t.raw.Err() == nil {
		s.cards.Store(&cards)
		s.through, s.redaction = t.seq, t.head.Charter.Redaction
	}
	return cards
}

func (t *tx) fillShelf(lo, hi string) (cards []*Card) {
	for _, doc := range t.raw.NeedsIn(lo, hi, false, 0, unlimited) {
		if n := decode[Need](t, doc); !n.Deleted {
			cards = append(cards, t.card(n))
		}
	}
	slices.SortFunc(cards, byAge)
	return cards
}

// changedSince returns the needs whose tasks the entries after a seq may have changed.
func (t *tx) changedSince(seq int64) map[int64]bool {
	changed := map[int64]bool{}
	t.raw.RoutesSince(seq, func(_, routes string) {
		for route := range strings.FieldsSeq(routes) {
			if number, isThread := strings.CutPrefix(route, rules.ThreadRoutes); isThread {
				n, _ := strconv.ParseInt(number, 10, 64) // a damaged one names no need
				changed[n] = true
			}
		}
	})
	// A redirection moves its dependents on without a word on their threads.
	var dependents []int64
	for number := range changed {
		if n := t.Need(number); n != nil && n.Next != 0 {
			dependents = append(dependents, t.Linked(rules.LinkAfter(n.Next))...)
		}
	}
	for _, n := range dependents {
		changed[n] = true
	}
	return changed
}

// restock returns a shelf's cards with those of the changed needs made anew, added or taken away.
func (t *tx) restock(cards []*Card, changed map[int64]bool, lo, hi string) []*Card {
	var fresh []*Card
	var stale []int
	for number := range changed {
		n := t.Need(number)
		if n == nil {
			continue
		}
		if i, found := slices.BinarySearchFunc(cards, &Card{n: n.N, created: n.Created}, byAge); found {
			stale = append(stale, i)
		}
		if lane := n.Lane(); lo <= lane && lane < hi && !n.Deleted {
			fresh = append(fresh, t.card(n))
		}
	}
	if len(stale)+len(fresh) == 0 {
		return cards
	}
	kept := slices.Clone(cards)
	for _, i := range stale {
		kept[i] = nil
	}
	slices.SortFunc(fresh, byAge)
	return merge(slices.DeleteFunc(kept, func(c *Card) bool { return c == nil }), fresh)
}

// merge returns a new list of the cards of two, which are all oldest first.
func merge(a, b []*Card) []*Card {
	all := make([]*Card, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if byAge(b[0], a[0]) < 0 {
			a, b = b, a
		}
		all, a = append(all, a[0]), a[1:]
	}
	return append(append(all, a...), b...)
}

// A TaskFilter picks tasks. Its values are exact and combine; an empty one is ignored.
type TaskFilter struct {
	Status   string `json:"status,omitzero"`
	Assignee string `json:"assignee,omitzero"`
	Tag      string `json:"tag,omitzero"`
	ByUpdate bool   `json:"byUpdate,omitzero"` // the last updated first, not the newest
}

func (f TaskFilter) passes(c *Card) bool {
	return (f.Status == "" || c.status == f.Status) && (f.Assignee == "" || c.assignee == f.Assignee) && (f.Tag == "" || slices.Contains(c.tags, f.Tag))
}

// Tasks returns the board's tasks, newest first.
func (r *Room) Tasks(ctx context.Context, filter TaskFilter) ([]*Card, error) {
	var cards []*Card
	b := &r.board
	b.listing.Lock()
	defer b.listing.Unlock()
	err := r.view(ctx, func(t *tx) error {
		for which := range b.shelves {
			if filter.Status != "" && which != shelfOf(filter.Status) {
				continue
			}
			if few, ok := t.fewFinished(which, filter); ok {
				cards = merge(cards, few)
			} else {
				cards = merge(cards, t.shelved(which))
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, ErrNoRoom) {
		return nil, err
	}
	cards = slices.DeleteFunc(cards, func(c *Card) bool { return !filter.passes(c) })
	slices.Reverse(cards)
	if filter.ByUpdate {
		slices.SortFunc(cards, func(a, b *Card) int { return cmp.Or(cmp.Compare(b.sorted, a.sorted), cmp.Compare(b.last, a.last)) })
	}
	return cards, nil
}

// fewFinished stands in for the shelf of finished tasks, where a filter takes so small a part of them that looking those up is less work.
func (t *tx) fewFinished(which int, f TaskFilter) (cards []*Card, ok bool) {
	if which != finishedShelf || f.Tag == "" && f.Assignee == "" {
		return nil, false
	}
	most := LedgerPage + int(t.head.Tally.Done+t.head.Tally.Closed)/16
	var numbers []int64
	if f.Tag != "" {
		numbers = t.raw.Linked(rules.LinkTag(f.Tag, false), 0, most+1)
	}
	if f.Assignee != "" && (f.Tag == "" || len(numbers) > most) {
		done := t.raw.Threads(t.raw.Newest(rules.DoneRoute(rules.Name(f.Assignee)), 0, most+1))
		numbers = append(done, t.raw.Linked(rules.LinkClosedFor(f.Assignee), 0, most+1)...)
	}
	if len(numbers) > most {
		return nil, false
	}
	slices.Sort(numbers)
	for n := range t.each(slices.Compact(numbers)) {
		if !n.Live() && !n.Deleted {
			if cards = append(cards, t.card(n)); t.raw.Err() == nil {
				t.room.board.keep(cards[len(cards)-1])
			}
		}
	}
	slices.SortFunc(cards, byAge)
	return cards, true
}

// Task returns one task by its id, or by any other name of its need.
func (r *Room) Task(ctx context.Context, id string) (card *Card, err error) {
	err = r.view(ctx, func(t *tx) error {
		n := t.task(id)
		if n == nil {
			return errNoTask
		}
		card = t.card(n)
		return nil
	})
	if errors.Is(err, ErrNoRoom) {
		err = errNoTask
	}
	if err != nil {
		return nil, err
	}
	r.board.keep(card)
	return card, nil
}

// BoardView is [Room.Task] for an id and otherwise [Room.Tasks], as a call of the seat's with its notices.
func (c *Caller) BoardView(ctx context.Context, id string, filter TaskFilter) (n Notices, cards []*Card, err error) {
	if err = c.call(ctx, false, &n, func(*tx, *Seat) error { return nil }); err != nil {
		return n, nil, err
	}
	if id == "" {
		cards, err = c.room.Tasks(ctx, filter)
		return n, cards, err
	}
	card, err := c.room.Task(ctx, id)
	return n, []*Card{card}, err
}
