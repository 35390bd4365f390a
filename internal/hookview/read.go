package hookview

import (
	"context"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/submit"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Read answers a hook on this machine. Unlike other looks it never writes, not even a sweep
// that is due, so it does not wait for the write lock.
func Read(ctx context.Context, r *room.Room, req Request) (*View, error) {
	return ReadFor(ctx, r, session.LocalPlace((*engine.Engine)(r)), req)
}

// ReadFor is [Read] for a hook in any place.
func ReadFor(ctx context.Context, r *room.Room, at store.Place, req Request) (*View, error) {
	var v *View
	var alerted []*Seat
	err := (*engine.Engine)(r).Peek(ctx, func(t *engine.Tx) error {
		v = view(t, at, req)
		alerted = slices.DeleteFunc(append([]*Seat{v.Seat}, v.Here...), func(seat *Seat) bool { return seat == nil || !mayHaveNotices(t, seat.Me) })
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, seat := range alerted {
		notices, err := r.As(seat.Me.Handle, "").Notices(ctx)
		if err != nil {
			return nil, err
		}
		seat.Notices = notices
	}
	return v, nil
}

// view leaves out the seats' notices.
func view(t *engine.Tx, at store.Place, req Request) *View {
	v := &View{Room: t.Engine.Name()}
	notices := room.Notices{Room: v.Room, Now: t.Now}
	if req.Here {
		for _, seat := range session.SeatsAt(t, at) {
			v.Here = append(v.Here, &Seat{notices, seat})
		}
	}
	me := t.Seat(rules.Name(req.Seat))
	if me == nil || !sits(t, me) {
		return v
	}
	v.Seat, v.Overlaps = &Seat{notices, me}, overlaps(t, me, at, req.Edits)
	if req.Ending && t.PauseOf(me) == 0 {
		v.Unreported = unreported(t, me)
	}
	return v
}

// mayHaveNotices spares nearly every hook the reading of its seat's news.
func mayHaveNotices(t *engine.Tx, seat *room.Seat) bool {
	if t.PauseOf(seat) != 0 {
		return true
	}
	newest := max(t.Charter().LastPanic, rules.RulingOf(seat, t.Charter()))
	return newest > 0 && newest > session.As(t.Engine, seat.Handle, "", session.Client{}).Position(t)
}

// sits reports whether an agent still has its seat. Saying bye is no way out of a pause.
func sits(t *engine.Tx, seat *room.Seat) bool {
	if seat.Person() || !seat.Alive(t.Now) {
		return false
	}
	pause := t.PauseOf(seat)
	return !seat.Away || pause != 0 && pause < seat.Row
}

// overlaps leaves out what a seat's parent or child holds, since one delegates to the other.
func overlaps(t *engine.Tx, me *room.Seat, at store.Place, edits []Edit) (all []Overlap) {
	if len(edits) == 0 {
		return nil
	}
	territory := rules.TerritoryOf(slices.DeleteFunc(t.Reservations(), func(r rules.Reservation) bool {
		return r.Byline == "" && (r.Holder == me.Handle || r.Holder == me.Parent || slices.Contains(me.Children, r.Holder))
	}))
	for _, edit := range edits {
		number, _ := territory.Overlap([]string{edit.Path})
		n := t.Need(number)
		if n != nil {
			all = append(all, Overlap{Edit: edit, Need: n, Joined: joinedFrom(t, n.Holder, at.Machine)})
		}
	}
	return all
}

// joinedFrom returns a seat's worktree, if that is on a machine.
func joinedFrom(t *engine.Tx, handle, machine string) string {
	seat := t.Seat(handle)
	if seat == nil {
		return ""
	}
	place := store.Workplaces.Get(t, seat.Root())
	if place == nil || place.Machine != machine {
		return ""
	}
	return place.Worktree
}

// unreported returns the work on which a seat has neither posted nor drafted anything since it got it.
func unreported(t *engine.Tx, me *room.Seat) (all []Work) {
	for _, n := range t.Needs(me.Holds) {
		if n.State == rules.Claimed && !reported(t, n) {
			all = append(all, Work{Need: n.N, Since: n.Since})
		}
	}
	if claim := silentReview(t, me); claim != nil {
		all = append(all, Work{Need: me.Reviews, Review: true, Since: claim.At})
	}
	drafts := submit.Drafts(t, me.Handle)
	return slices.DeleteFunc(all, func(w Work) bool {
		return slices.ContainsFunc(drafts, func(d store.Draft) bool { return d.Entry.About() == w.Need })
	})
}

func reported(t *engine.Tx, n *room.Need) bool {
	if len(n.Notes) == 0 {
		return false
	}
	last := t.Decoded(n.Notes[len(n.Notes)-1])
	return last != nil && last.Seat == n.Holder && last.At >= n.Since
}

// silentReview returns a seat's claim of a review, unless it has since written on that thread, or its last word is a status.
// A reviewer's status is about no need.
func silentReview(t *engine.Tx, me *room.Seat) *record.Entry {
	if me.Reviews == 0 || t.Decoded(me.Row).Post.Verb == record.Status {
		return nil
	}
	var last store.Entry
	for _, row := range t.EntriesAt(t.Thread(me.Reviews, 0, rules.MaxList)) {
		if row.Seat == me.Handle && row.Seq > last.Seq {
			last = row
		}
	}
	if last.Verb != record.Claim {
		return nil
	}
	return t.Decode(last.Signed)
}
