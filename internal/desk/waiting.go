package desk

import (
	"cmp"
	"slices"
	"strconv"

	"dispatchroom/internal/desk/views"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// A matter is one thing that waits on the person.
type matter struct {
	Kind   string // panic, pause, question, blocker, message, review, stuck, stalled, landing, draft, return or closing
	Key    string // with Kind, the same for as long as it waits
	At     room.Time
	Who    string
	Need   *room.Need
	Post   *room.Post
	Seat   *room.Seat
	Draft  *room.Draft
	Return *room.Return
}

// Asks reports whether the matter is a question, a blocker or a message, which waits for an answer.
func (m matter) Asks() bool { return rules.Asks(m.Kind) || m.Kind == rules.ToPerson }

// matters lists what a person can act on, the oldest first: a new one then never
// slides under the pointer in place of another. Only panics go to the top.
func matters(v *visit, w *room.Waiting) ([]matter, error) {
	var all []matter
	key := func(n int64) string { return strconv.FormatInt(n, 10) }
	reports := func(kind string, list []room.Report) {
		for _, r := range list {
			all = append(all, matter{Kind: kind, Key: key(r.Need.N), At: r.Need.Touched, Who: r.Need.HolderName(), Need: r.Need, Post: r.Post})
			if r.Post != nil {
				all[len(all)-1].At = r.Post.At
			}
			if r.Post != nil && kind == "blocker" {
				all[len(all)-1].Key, all[len(all)-1].Who = key(r.Post.Seq), r.Post.Byline()
			}
		}
	}
	if v.me.Chair {
		for _, p := range w.Pauses {
			all = append(all, matter{Kind: "pause", Key: p.Seat.Handle, At: p.Post.At, Who: p.Seat.Handle, Seat: p.Seat, Post: p.Post})
		}
		for _, n := range w.Stuck {
			all = append(all, matter{Kind: "stuck", Key: key(n.N), At: n.Touched, Need: n})
		}
		reports("review", w.Reviews)
		reports("stalled", w.Stalled)
		all = append(all, landingMatters(w.Landing)...)
	}
	reports("blocker", w.Blockers)
	for _, p := range w.Questions {
		all = append(all, matter{Kind: cmp.Or(p.Post.Args.Note, rules.ToPerson), Key: key(p.Seq), At: p.At, Who: p.Byline(), Post: p})
	}
	subjects, err := views.Subjects(v.Context(), v.room, w.Drafts)
	if err != nil {
		return nil, err
	}
	for _, d := range w.Drafts {
		all = append(all, matter{Kind: "draft", Key: d.ID, At: d.Entry.At, Who: d.Entry.Seat, Draft: d, Need: subjects[d.ID]})
	}
	for _, r := range w.Returns {
		all = append(all, matter{Kind: "return", Key: r.ID, At: r.At, Who: r.Handle, Return: &r})
	}
	for _, s := range w.Closing {
		all = append(all, matter{Kind: "closing", Key: s.Handle, At: s.Closing(), Who: s.Handle, Seat: s})
	}
	slices.SortStableFunc(all, func(a, b matter) int { return cmp.Compare(a.At, b.At) })
	panics, err := views.Panics(v.Context(), v.room, v.me.Handle)
	for i, p := range panics {
		all = slices.DeleteFunc(all, func(m matter) bool { return m.Asks() && m.Post != nil && m.Post.Seq == p.Seq })
		all = slices.Insert(all, i, matter{Kind: "panic", Key: key(p.Seq), At: p.At, Who: p.Byline(), Post: p})
	}
	return all, err
}

// landingMatters lists what keeps work from landing that only a person can mend.
func landingMatters(l *room.Landing) (all []matter) {
	if l == nil {
		return nil
	}
	for _, alert := range l.Alerts {
		all = append(all, matter{Kind: "landing", Key: string(room.N(alert.Seq)), At: alert.At, Post: alert})
	}
	if l.Idle {
		all = append(all, matter{Kind: "landing", Key: "idle", At: l.Needs[0].Touched, Need: l.Needs[0]})
	}
	return all
}

// Unlisted reports whether there may be more of some kind of matter than the room lists at once.
func (p *page) Unlisted() bool {
	w := p.waiting
	return max(len(w.Reviews), len(w.Blockers), len(w.Stuck)+len(w.Stalled), len(w.Questions)) >= room.MaxWaiting
}

// outstanding is what a person has granted and no agent has used yet.
type outstanding struct {
	Invitations []room.OpenInvitation
	Approvals   []room.Return
}

// Outstanding returns that of one handle or, for "", of all.
func (p *page) Outstanding(handle string) outstanding {
	other := func(name string) bool { return handle != "" && name != handle }
	return outstanding{
		slices.DeleteFunc(slices.Clone(p.waiting.Invitations), func(inv room.OpenInvitation) bool { return other(inv.Grant.Handle) }),
		slices.DeleteFunc(slices.Clone(p.waiting.Approvals), func(r room.Return) bool { return other(r.Handle) }),
	}
}
