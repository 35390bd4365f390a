package roster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/secret"
	"dispatchroom/internal/session"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Claim is the start of one run of an agent.
type Claim struct {
	Need   int64
	Seat   string
	Review bool
	Entry  int64
}

// Terms are those on which a need is claimed.
type Terms struct {
	Seat     string
	Land     string
	Attempts int
	// Branch is the need's own, and Tip the commit at which the landing branch is.
	Branch, Tip string
}

// ErrChanged says that a candidate is no longer as it was seen.
var ErrChanged = errors.New("the need has changed")

// mostMessages is how many of a seat's unread messages go with a claim.
const mostMessages = 5

// Claim takes a candidate for a seat. It returns the messages that were sent to that seat about no need. Since the agent is
// told those with its assignment, it starts with nothing unread.
func (r *Roster) Claim(ctx context.Context, c Candidate, terms Terms) (claim Claim, messages []*record.Entry, err error) {
	err = r.person.Amend(ctx, func(t *engine.Tx, me *rules.Seat) error {
		n := t.Need(c.N)
		if n == nil || n.Last != c.Last || !c.Review && !n.Held() && !rules.TerritoryOf(t.Reservations()).Clear(n.Files) {
			return ErrChanged
		}
		args := record.Args{Land: terms.Land, Way: rules.WayReview, Picked: true}
		if !c.Review {
			// What a claim stamps counts as nobody's work, so it is never a commit that the room has yet to hear of.
			args = record.Args{Land: terms.Land, Attempts: terms.Attempts, Picked: true, Branch: terms.Branch, Commit: terms.Tip}
			if n.Worked {
				args.Commit = cmp.Or(n.Commit, n.Prior.Commit, terms.Tip)
			}
		}
		e := entry(terms.Seat, record.Post{Verb: record.Claim, Re: n.ID, Args: args}, "")
		if _, err := t.Append(e); err != nil {
			return err
		}
		claim, messages = Claim{n.N, terms.Seat, c.Review, e.Seq}, takeMessages(t, t.Seat(terms.Seat))
		return checkPerson(me)
	})
	return claim, messages, err
}

func entry(seat string, post record.Post, text string) *record.Entry {
	post.Kind = record.Message
	text = strings.ToValidUTF8(text[:min(len(text), rules.MaxText)], "")
	return &record.Entry{Record: record.Record{Seat: seat, Via: record.ViaCLI, Post: post}, Words: record.Words{Text: text}}
}

func takeMessages(t *engine.Tx, seat *rules.Seat) (messages []*record.Entry) {
	feed := session.Feed(t, seat, cmp.Or(store.Cursors.Get(t, seat.Handle), &store.Cursor{}).Position, rules.Normal)
	feed.Audiences = []rules.Audience{rules.SeatAudience(seat.Handle)}
	for _, hit := range t.Read(feed, rules.MaxList) {
		if row := t.Entry(hit.Seq); row != nil && row.Verb == record.Say && row.Thread == 0 && !row.Struck {
			messages = append(messages, t.Decode(row.Signed))
		}
	}
	store.Cursors.Put(t, store.Cursor{Handle: seat.Handle, Position: t.Seq})
	return messages[max(0, len(messages)-mostMessages):]
}

// A Standing is what has become of a claim: one of the ways in which a run ends, or empty while its agent has work to do.
type Standing string

// MustStop reports whether the agent has to be ended at once. With any other standing it has finished by itself.
func (s Standing) MustStop() bool { return s == rules.RanPaused || s == rules.RanLostClaim }

func standing(t *engine.Tx, c Claim) Standing {
	n, seat := t.Need(c.Need), t.Seat(c.Seat)
	switch {
	case n == nil || seat == nil: // the database went back
		return rules.RanLostClaim
	case t.PauseOf(seat) != 0 || rules.RulingOf(seat, t.Charter()) > c.Entry:
		return rules.RanPaused
	case c.Review && n.Reviewer == c.Seat, !c.Review && n.HeldBy(c.Seat) && n.Taken <= c.Entry:
		return ""
	}
	// A seat notes what has left it by no call of its own. One that gives its need a child has let it go itself.
	if !c.Review && !n.HeldBy(c.Seat) && n.Children.All > 0 && !slices.ContainsFunc(seat.Lost, func(l rules.Loss) bool { return l.Need == n.N }) {
		return cmp.Or(finished(t, c), rules.RanReleased)
	}
	return cmp.Or(finished(t, c), rules.RanLostClaim)
}

// since returns, newest first, the entries about a need after one.
func since(t *engine.Tx, need, after int64) (rows []store.Entry) {
	for skip := 0; ; skip += page {
		seqs := slices.DeleteFunc(t.Thread(need, skip, page), func(seq int64) bool { return seq <= after })
		rows = append(rows, t.EntriesAt(seqs)...)
		if len(seqs) < page {
			slices.SortFunc(rows, func(a, b store.Entry) int { return cmp.Compare(b.Seq, a.Seq) })
			return slices.DeleteFunc(rows, func(row store.Entry) bool { return row.Thread != need })
		}
	}
}

// finished returns how an agent has ended its work by a call of its own, if it has.
func finished(t *engine.Tx, c Claim) Standing {
	for _, row := range since(t, c.Need, c.Entry) {
		switch {
		case row.Seat != c.Seat:
		case row.Verb == record.Done:
			return rules.RanDone
		case row.Verb == record.Release:
			return rules.RanReleased
		case row.Verb == record.Rule:
			return rules.RanRuled
		}
	}
	return ""
}

// An Ending is how an agent's process ended.
type Ending struct {
	// Way and Cause count only if the agent has neither finished, nor asked, nor been stopped by the room.
	Way, Cause string
	// LastReview says that a review which fails is not tried again.
	LastReview bool
	Run        record.Run
	// Branch and Commit say where its work has been saved, and Unsaved why some has not.
	Branch, Commit, Unsaved string
}

// An Outcome is what the room has recorded of a run.
type Outcome struct {
	Way, Cause string
	Need       *rules.Need // as it is afterwards
}

// Outcome says how a run would be recorded now.
func (r *Roster) Outcome(ctx context.Context, c Claim, end Ending) (o Outcome, err error) {
	err = r.engine.View(ctx, func(t *engine.Tx) error {
		o = outcome(t, c, end)
		return nil
	})
	return o, err
}

func outcome(t *engine.Tx, c Claim, end Ending) Outcome {
	o := Outcome{Way: string(cmp.Or(finished(t, c), standing(t, c))), Need: t.Need(c.Need)}
	asks := func(row store.Entry) bool { return row.Asks && t.Seat(row.Seat).Root() == c.Seat }
	switch {
	case o.Way != "":
	case end.Way != rules.RanInterrupted && slices.ContainsFunc(since(t, c.Need, c.Entry), asks) && (o.Need.Asked != 0 || end.Way == rules.RanFailed):
		o.Way = rules.RanAsked // also if the answer has come before the agent had left
	default:
		o.Way, o.Cause = end.Way, end.Cause
	}
	o.Cause = secret.Hide(strings.TrimSpace(o.Cause + " " + end.Unsaved))
	return o
}

// Record posts the end of a run, unless that has been done. A seat that has ended can post nothing, so its run goes unrecorded.
func (r *Roster) Record(ctx context.Context, c Claim, end Ending) (o Outcome, err error) {
	err = r.engine.Write(ctx, func(t *engine.Tx) error {
		o = outcome(t, c, end)
		seat := t.Seat(c.Seat)
		recorded := func(row store.Entry) bool { return row.Verb == record.Ran && row.Seat == c.Seat }
		if o.Need == nil || seat == nil || !seat.Alive(t.Now) || slices.ContainsFunc(since(t, c.Need, c.Entry), recorded) {
			return nil
		}
		args := record.Args{Way: o.Way, Run: &end.Run, Branch: end.Branch, Commit: end.Commit}
		args.Attempt = (o.Way == rules.RanFailed || o.Way == rules.RanTimedOut) && (!c.Review || end.LastReview)
		_, err := t.Append(entry(c.Seat, record.Post{Verb: record.Ran, Re: o.Need.ID, Args: args}, o.Cause))
		o.Need = t.Need(c.Need)
		return err
	})
	return o, err
}

// Unrecorded returns a seat's last claim of a need, and when it was made, if no end of that run has been recorded.
func (r *Roster) Unrecorded(ctx context.Context, need int64, seat string) (c Claim, at record.Time, err error) {
	err = r.engine.View(ctx, func(t *engine.Tx) error {
		c = Claim{}
		for _, row := range since(t, need, 0) {
			if row.Seat == seat && row.Verb == record.Claim {
				c, at = Claim{need, seat, t.Decode(row.Signed).Post.Args.Way == rules.WayReview, row.Seq}, row.At
			}
			if row.Seat == seat && (row.Verb == record.Claim || row.Verb == record.Ran) {
				break
			}
		}
		return nil
	})
	return c, at, err
}
