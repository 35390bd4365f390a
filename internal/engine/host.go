package engine

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/google/uuid"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Host appends an entry of the host's.
func (t *Tx) Host(post record.Post, text string) error {
	_, err := t.Append(&record.Entry{Record: record.Record{Seat: rules.Host, Via: record.ViaHost, Post: post}, Words: record.Words{Text: text}})
	return err
}

// open writes a new room's first entries.
func (t *Tx) open() error {
	id := uuid.NewString()
	public, err := t.mint(id, rules.Host, true)
	if err != nil {
		return err
	}
	open := record.Record{Room: id, Seat: rules.Host, Via: record.ViaHost, Post: record.Post{Verb: record.Open, Args: record.Args{Key: public}}}
	if _, err := t.Append(&record.Entry{Record: open}); err != nil {
		return err
	}
	return t.NewSeat(record.Args{Handle: rules.Owner, Way: rules.WayPerson, Chair: true})
}

// NewSeat mints a key and seats a handle with it. Its cursor starts before the first post that was addressed to it.
func (t *Tx) NewSeat(args record.Args) (err error) {
	// Ask the rules first, since the key would replace that of a handle that is taken.
	args.Key = t.Charter().HostKey
	trial := record.Record{Seat: rules.Host, Via: record.ViaHost, Post: record.Post{Verb: record.Seat, Args: args}}
	if _, err := t.Check(&record.Entry{Record: trial}); err != nil {
		return err
	}
	if args.Key, err = t.mint(t.Charter().Room, args.Handle, false); err != nil {
		return err
	}
	if err := t.Host(record.Post{Verb: record.Seat, Args: args}, ""); err != nil || args.Way == rules.WayRekey {
		return err
	}
	start := store.Cursor{Handle: args.Handle, Position: t.Seq}
	for _, hit := range t.Read(store.Feed{Audiences: []rules.Audience{rules.SeatAudience(args.Handle)}, NotBy: args.Handle, Most: rules.Loud}, 1) {
		start.Position = hit.Seq - 1
	}
	store.Cursors.Put(t, start)
	return nil
}

// reportRewind tells everyone that the database has lost entries, unless another process has.
func (t *Tx) reportRewind() error {
	seen := t.Head.WentBack
	if t.Seq == 0 {
		return wentBack(seen)
	}
	slog.Error("the room's database went back", "room", t.Engine.Name(), "seen", seen.Seq, "now", t.Seq)
	t.Head.WentBack = nil
	if t.Charter().Rewound > seen.Rewound {
		return nil
	}
	return t.Host(record.Post{Verb: record.Rewind, Panic: true, Args: record.Args{Reached: seen.Seq}},
		"Some posts that were acknowledged are lost, and their numbers are given out again. Check what you hold, and post again what is missing.")
}

// completeEpics closes those whose last live child has finished, and returns what that changes.
func (t *Tx) completeEpics() (changed []rules.NeedChange, err error) {
	epics := t.epics
	t.epics = nil
	for _, number := range epics {
		if epic := t.Need(number); epic.Completes() {
			post := record.Post{Verb: record.Complete, Re: epic.ID}
			change, err := t.Append(&record.Entry{Record: record.Record{Seat: rules.Host, Via: record.ViaHost, Post: post}})
			if err != nil {
				return nil, err
			}
			changed = append(changed, change.Needs...)
		}
	}
	return changed, nil
}

// reportStuck brings to the chairs the needs that an entry left unable to move.
func (t *Tx) reportStuck(e *record.Entry, c *rules.Change) error {
	var stuck []int64
	for _, need := range c.Needs {
		// An epic is posted before its children.
		early := need.New.EmptyEpic() && need.New.Children.All == 0
		if need.New.Stuck() && !early && (need.Old == nil || !need.Old.Stuck()) && len(stuck) < rules.MaxListed {
			stuck = append(stuck, need.New.N)
		}
	}
	if len(stuck) == 0 || e.Via == record.ViaImport {
		return nil
	}
	slices.Sort(stuck)
	text := t.Listing("These cannot move until a chair acts:", stuck, "stuck", func(n *rules.Need) string {
		if len(n.Dead) > 0 {
			return "comes after invalidated " + rules.Numbers(n.Dead) + ": edit its after, or rule invalidated, redirected or complete"
		}
		if n.Stalled != 0 {
			return fmt.Sprintf("has used its %d attempts, the last in #%d: answer on its thread with what to try, which gives it more, or close it", n.Attempts, n.Stalled)
		}
		if n.EmptyEpic() {
			return "is an epic whose children were all closed undone: add or reopen one, or rule invalidated, redirected or complete"
		}
		return "is addressed to " + n.To + ", who has ended: assign it, edit its to, or rule invalidated, redirected or complete"
	})
	return t.Host(record.Post{Verb: record.Stuck, To: rules.Owner, Args: record.Args{Needs: stuck}}, text)
}

// Listing writes a line for as many needs as a post's text holds, and counts the
// rest. It quotes no title, so that redacting one erases it everywhere.
func (t *Tx) Listing(heading string, needs []int64, state string, line func(*rules.Need) string) string {
	const roomForRest = 80
	var b strings.Builder
	b.WriteString(heading)
	for i, number := range needs {
		next := fmt.Sprintf("\n#%d %s", number, line(t.Need(number)))
		if b.Len()+len(next) > rules.MaxText-roomForRest {
			fmt.Fprintf(&b, "\nand %d more, which the ledger lists under the state %s.", len(needs)-i, state)
			break
		}
		b.WriteString(next)
	}
	return b.String()
}
