// Package report answers what happened in a room since some time, from its log and its needs.
package report

import (
	"cmp"
	"context"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/when"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// DefaultSince is how far back a report looks.
const DefaultSince = "12h"

// A Report has the newest first in each list.
type Report struct {
	Room     string    `json:"room"`
	Since    room.Time `json:"since"`
	Now      room.Time `json:"now"`
	LastPost room.Time `json:"lastPost"`

	Landed   []Landed   `json:"landed"`
	Done     []Need     `json:"done"`   // with nothing landed
	Closed   []Need     `json:"closed"` // by a ruling; an epic that completed itself is under Done
	SentBack []SentBack `json:"sentBack"`
	Runs     Runs       `json:"runs"`

	// The rest is how things stand now.
	Waiting *room.Waiting `json:"waiting"`
	InHand  []Need        `json:"inHand"` // the first [Listed] that are held, in review or landing
	Next    []Need        `json:"next"`   // the first that are ready
	Tally   room.Tally    `json:"tally"`
}

// Listed bounds the lists of live needs.
const Listed = 20

// A Need is one as it stands now.
type Need struct {
	N      int64       `json:"n"`
	Title  string      `json:"title"`
	Stage  rules.Stage `json:"stage"`
	Holder string      `json:"holder,omitzero"`
}

// Landed is a need whose work came onto a branch.
type Landed struct {
	Need    `json:",inline"`
	At      room.Time `json:"at"`
	Branch  string    `json:"branch"`
	Merged  string    `json:"merged"`
	Checked bool      `json:"checked"`
}

// SentBack is a need whose work a lander or a review refused.
type SentBack struct {
	Need   `json:",inline"`
	Causes []string `json:"causes"` // one for each time, the oldest first
}

// Runs adds up agents' runs. A sum has only what hosts reported, so each comes with a count of the runs that it lacks.
type Runs struct {
	Count         int   `json:"count"`
	Failed        int   `json:"failed"` // those that used an attempt
	Millis        int64 `json:"millis"`
	TokensIn      int64 `json:"tokensIn"`
	TokensOut     int64 `json:"tokensOut"`
	WithoutTokens int   `json:"withoutTokens"`
	MicroUSD      int64 `json:"microUSD"`
	WithoutCost   int   `json:"withoutCost"`
}

func (r *Runs) add(run *record.Run, failed bool) {
	r.Count, r.Millis = r.Count+1, r.Millis+run.Millis
	if failed {
		r.Failed++
	}
	if run.TokensIn == nil || run.TokensOut == nil {
		r.WithoutTokens++
	} else {
		r.TokensIn, r.TokensOut = r.TokensIn+*run.TokensIn, r.TokensOut+*run.TokensOut
	}
	if run.MicroUSD == nil {
		r.WithoutCost++
	} else {
		r.MicroUSD += *run.MicroUSD
	}
}

// Read returns the report since a date or within a duration, with what waits on the caller.
func Read(c *room.Caller, ctx context.Context, since string) (r *Report, err error) {
	err = (*engine.Engine)(c.Room()).View(ctx, func(t *engine.Tx) (err error) {
		r = &Report{Room: c.Room().Name(), Now: t.Now, Tally: t.Head.Tally, Landed: []Landed{}, Done: []Need{}, Closed: []Need{}, SentBack: []SentBack{}}
		if r.Since, err = when.Since(cmp.Or(since, DefaultSince), t.Now.Time().Local()); err != nil {
			return err
		}
		if last := t.Decoded(t.Seq); last != nil {
			r.LastPost = last.At
		}
		first := t.FirstSince(r.Since)
		r.readLog(t, first)
		r.readFinished(t, first)
		r.InHand, r.Next = needs(t.First(Listed, rules.InHandStages...)), needs(t.First(Listed, rules.StageReady))
		return nil
	})
	if err == nil {
		r.Waiting, err = c.Room().Waiting(ctx, c.Handle())
	}
	return r, err
}

func (r *Report) readLog(t *engine.Tx, first int64) {
	causes := map[int64][]string{}
	var returned []int64
	for _, row := range slices.Backward(t.Efforts(first)) {
		e := t.Decode(record.Signed{Record: row.Record})
		n, a := t.Need(row.Thread), &e.Post.Args
		switch {
		case n == nil:
		case e.Post.Verb == record.Ran && a.Run != nil:
			r.Runs.add(a.Run, a.Attempt)
		case e.Post.Verb == record.Land && a.Way != rules.WayNothing && a.Landing != nil:
			r.Landed = append(r.Landed, Landed{need(n), e.At, a.Land, a.Landing.Merged, a.Check != nil})
		case e.Post.Verb == record.SendBack || a.Ruling == rules.Reject:
			if causes[n.N] == nil {
				returned = append(returned, n.N)
			}
			causes[n.N] = slices.Insert(causes[n.N], 0, cmp.Or(a.Way, "rejected"))
		}
	}
	for _, n := range t.Needs(returned) {
		r.SentBack = append(r.SentBack, SentBack{need(n), causes[n.N]})
	}
}

func (r *Report) readFinished(t *engine.Tx, first int64) {
	finished := t.FinishedSince(first)
	endings := t.Endings(finished)
	for _, n := range t.Needs(finished) {
		switch {
		case n.Origin != "" && byImport(t, endings[n.N]): // it was finished in another tracker, at any time
		case n.Landed.Entry >= first && n.Landed.Way != rules.WayNothing:
		case n.State == rules.Done || n.Epic && n.Satisfies():
			r.Done = append(r.Done, need(n))
		default:
			r.Closed = append(r.Closed, need(n))
		}
	}
}

// byImport reports whether an entry is an import's, or closes an epic because of one.
func byImport(t *engine.Tx, seq int64) bool {
	e := t.Decoded(seq)
	for e != nil && e.Post.Verb == record.Complete {
		e = t.Decoded(e.Seq - 1)
	}
	return e != nil && e.Via == record.ViaImport
}

func need(n *room.Need) Need { return Need{n.N, n.Title, n.Stage(), n.HolderName()} }

func needs(all []*room.Need) []Need {
	listed := []Need{}
	for _, n := range all {
		listed = append(listed, need(n))
	}
	return listed
}
