// Package queue is the room's half of landing: it tells a lander what waits, and
// signs what the lander did. It starts no program. Each call is that of a person who chairs the room.
package queue

import (
	"cmp"
	"context"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/land"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// maxUnlanded is how many of the needs that nobody is on are looked at for work that must not land.
const maxUnlanded = 500

// checkCaller keeps landing from agents, whose shell could otherwise choose the check.
func checkCaller(me *rules.Seat) error {
	if me.Person() && me.Chair {
		return nil
	}
	return rules.Refuse(rules.Forbidden, "Only a person who chairs the room lands work, and %s is none.", me.Handle).AskHuman("land --check COMMAND")
}

// Read is [land.Room.Queue] for one branch.
func Read(c *room.Caller, ctx context.Context, branch string) (q land.Queue, err error) {
	err = (*session.Caller)(c).View(ctx, func(t *engine.Tx, me *rules.Seat) error {
		q = read(t, branch)
		return checkCaller(me)
	})
	return q, err
}

func read(t *engine.Tx, branch string) land.Queue {
	q := land.Queue{Paused: t.Charter().Pause != 0, Others: map[int64]land.State{}, Branches: map[int64]string{}}
	if lander := t.Seat(t.Charter().Lander); lander != nil && lander.Pause != 0 {
		q.Paused = true
	}
	if t.Head.Tally.Landing == 0 {
		return q
	}
	numbers := slices.Concat(t.InHand(), t.Unlanded(maxUnlanded))
	slices.Sort(numbers)
	needs := slices.DeleteFunc(t.Needs(slices.Compact(numbers)), func(n *rules.Need) bool { return n.Start == "" && !n.Worked })
	slices.SortStableFunc(needs, func(a, b *rules.Need) int { return cmp.Compare(a.Source.Done, b.Source.Done) })
	numbers = nil
	for _, n := range needs {
		numbers = append(numbers, n.N)
		if n.Landing && n.Land == branch && (q.Paused || t.PauseOf(t.Seat(n.Holder)) == 0) {
			q.Waiting = append(q.Waiting, land.Need{N: n.N, Title: n.Title, Commit: n.Pinned.Commit, Excused: n.Excused})
			continue
		}
		q.Others[n.N] = stateOf(n)
		if n.Held() && n.Branch != "" {
			q.Branches[n.N] = n.Branch
		}
	}
	q.Stamps = stamps(t, numbers)
	return q
}

func stateOf(n *rules.Need) land.State {
	switch {
	case n.Satisfies():
		return land.Done
	case n.State == rules.Closed:
		return land.Closed
	case n.Awaits() == rules.AwaitsReview:
		return land.InReview
	case n.SentBack > 0 && !n.Landing:
		return land.SentBack
	}
	return land.Held
}

// stamps returns those on some needs' threads, in the log's order.
func stamps(t *engine.Tx, needs []int64) (all []land.Stamp) {
	rows := t.Threads(needs, record.Say, record.Need, record.Edit, record.Rule, record.Note, record.Land, record.SendBack)
	slices.SortFunc(rows, func(a, b store.ThreadEntry) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, row := range rows {
		if a := t.Decode(record.Signed{Record: row.Record}).Post.Args; row.Thread == row.Need && a.Commit != "" && a.Way != rules.WayReview {
			all = append(all, land.Stamp{Need: row.Need, Commit: a.Commit, Claim: row.Verb == record.Claim})
		}
	}
	return all
}

// Targets say where a room's work lands.
type Targets struct {
	Room string `json:"room"` // its id
	// Branches are the room's landing branch, if it has one, and then the others for which needs wait.
	Branches []string `json:"branches"`
	Newest   int64    `json:"newest"` // the log's last entry
}

// ReadTargets returns them.
func ReadTargets(c *room.Caller, ctx context.Context, _ struct{}) (to Targets, err error) {
	err = (*session.Caller)(c).View(ctx, func(t *engine.Tx, me *rules.Seat) error {
		all := []string{t.Settings().Land}
		for _, n := range t.First(store.Unlimited, rules.StageLanding) {
			if !slices.Contains(all, n.Land) {
				all = append(all, n.Land)
			}
		}
		to = Targets{t.Charter().Room, slices.DeleteFunc(all, func(branch string) bool { return branch == "" }), t.Seq}
		return checkCaller(me)
	})
	return to, err
}

// A Recorded landing has the entry that says so.
type Recorded struct {
	Entry int64 `json:"entry"`
	land.Landing
}

// HistoryPage is how many landings [History] returns at once.
const HistoryPage = 2000

// History returns, oldest first, the landings after an entry, without their checks. Anyone may ask.
func History(r *room.Room, ctx context.Context, after int64) (all []Recorded, err error) {
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		for _, row := range t.Landings(after, HistoryPage) {
			a := t.Decode(record.Signed{Record: row.Record}).Post.Args
			all = append(all, Recorded{row.Seq, land.Landing{
				Need: row.Thread, Commit: a.Commit, Start: a.Landing.Start, Branch: a.Land, Way: land.Way(a.Way),
				Merged: a.Landing.Merged, Before: a.Landing.Before, Pushed: a.Landing.Pushed,
			}})
		}
		return nil
	})
	return all, err
}
