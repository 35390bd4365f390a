package text

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// Waiting renders what waits on a person, each with its command. It is "" if nothing does.
func (v View) Waiting(w *room.Waiting) string {
	var items []string
	// A command has its line to itself, so that the line can be pasted.
	add := func(head string, p *room.Post, command string, args ...any) {
		k := block{head: head}
		if p != nil {
			k.words, k.more = words(p), v.more(p.Seq)
		}
		item := k.within(Budget{Bytes: len(head) + 600, Lines: 8}) + "\n" + fmt.Sprintf(command, args...)
		items = append(items, "  "+strings.ReplaceAll(item, "\n", "\n    "))
	}
	if p := w.RoomPause; p != nil {
		add(fmt.Sprintf("The room is paused (#%d by %s, %s)", p.Seq, p.Seat, age(w.Now, p.At)), p, "dispatch rule back_to_work --all")
	}
	for _, p := range w.Pauses {
		add(p.Seat.Handle+" is paused"+label(", holding ", rules.Numbers(p.Seat.Holds)), p.Post,
			"dispatch rule back_to_work --seat %s\n(or rule stand_down, or redirect --text WORDS)", p.Seat.Handle)
	}
	const answer = "dispatch post --re %d ANSWER\n(or rule dismiss %[1]d)"
	for _, p := range w.Questions {
		add(author(&p.Entry)+asking(p)+label(" on ", num(p.About()))+label(": ", Line(p.Title)), p, answer, p.Seq)
	}
	for _, r := range w.Blockers {
		if r.Post == nil {
			add(v.needLine(w.Now, r.Need, 0), nil, "dispatch rule release %d", r.Need.N)
		} else {
			add(v.needLine(w.Now, r.Need, 0)+"\n"+author(&r.Post.Entry)+asking(r.Post), r.Post, answer, r.Post.Seq)
		}
	}
	if shown := len(w.Questions) + len(w.Blockers); w.Asked > int64(shown) && shown >= room.MaxWaiting {
		items = append(items, fmt.Sprintf("  %d more questions and blockers are listed once these are settled.", w.Asked-int64(shown)))
	}
	for _, r := range w.Reviews {
		add(v.needLine(w.Now, r.Need, 0), r.Post, "dispatch rule approve %d\n(or rule reject %[1]d --text WHY)", r.Need.N)
	}
	for _, r := range w.Stalled {
		cause := *cmp.Or(r.Post, &room.Post{})
		cause.Words.Detail = "" // a few lines of a check's output rarely have the failure
		add(v.needLine(w.Now, r.Need, 0), &cause, "dispatch post --re %d WHAT-TO-TRY\n(which gives it more attempts; `dispatch show %[1]d` has each failure; or rule invalidated %[1]d)", r.Need.N)
	}
	if l := w.Landing; l != nil {
		for _, p := range l.Alerts {
			add("Landing needs you", p, "dispatch show %d", p.Seq)
		}
		for _, wait := range l.Waits {
			items = append(items, "  "+when(wait.Need == 0, "Landing waits: ")+LandingWait(wait))
		}
		if l.Idle {
			add(landingIdle(l), nil, "dispatch land --check COMMAND")
		}
	}
	for _, n := range w.Stuck {
		add(v.needLine(w.Now, n, 0), nil, "dispatch rule invalidated %d\n(or assign, redirected, or need --edit %[1]d)", n.N)
	}
	for _, d := range w.Drafts {
		// A person approves these very words, so none is left out, and the command names this draft and no later one.
		add(lines(draftBlock(d, nil).String(), label("Detail:\n", Quote(d.Entry.Words.Detail))), nil, "dispatch approve %s %s\n(or add --deny --reason WHY)", d.Entry.Seat, d.ID)
	}
	for _, r := range w.Returns {
		add(fmt.Sprintf("%s asked to return %s, from %s", r.Handle, age(w.Now, r.At), Line(r.From)), nil, "dispatch approve %s %s\n(or add --deny --reason WHY)", r.Handle, r.ID)
	}
	for _, s := range w.Closing {
		add("The seat "+s.Handle+" ends "+ends(w.Now, s), nil, "dispatch extend %s", s.Handle)
	}
	for _, list := range []struct {
		all   int64
		shown int
		state string
	}{{w.Tally.InReview - w.Tally.Landing, len(w.Reviews), "in_review"}, {w.Tally.Stuck, len(w.Stuck) + len(w.Stalled), "stuck"}} {
		if left := list.all - int64(list.shown); left > 0 && list.shown == room.MaxWaiting {
			add(fmt.Sprintf("%d more are %s", left, list.state), nil, "dispatch ledger --state %s", list.state)
		}
	}
	return label("Waiting on you:\n", lines(items...))
}

func asking(p *room.Post) string {
	switch p.Post.Args.Note {
	case rules.NoteBlocker:
		return " reports a blocker"
	case rules.NoteQuestion:
		return " asks"
	}
	return " writes to " + cmp.Or(p.Post.To, "the chairs")
}

// Inbox says in a line whether a seat has a reason to wake, after its banners.
func (v View) Inbox(i *room.Inbox) string {
	line := when(i.Unread > 0, atLeast(i.Unread)+" unread")
	if i.Ready != nil {
		line = join("; ", line, v.needLine(i.Now, i.Ready, 0))
	}
	if line == "" {
		line = "nothing new"
	}
	return lines(v.Banners(i.Notices), i.Seat+": "+line)
}

// Invitation shows a person a pairing code and what to do with it.
func (v View) Invitation(now time.Time, i *room.Invitation) string {
	g := i.Grant
	if i.Code == "" {
		return fmt.Sprintf("%s is seated in room %s, as a person.", g.Handle, token(i.Room, 100))
	}
	return lines(i.Code,
		fmt.Sprintf("This code seats %s in room %s (%s). It works once, within %s.", g.Handle, token(i.Room, 100), grant(g), Span(i.Expires.Time().Sub(now).Round(time.Minute))),
		when(i.Replaced, "Your earlier code for it no longer works."), when(i.Tightened, "The tighter custody or dial holds from now on, whether or not the code is used."),
		"Tell the agent: join the dispatch room with this code.")
}

func grant(g room.InviteRequest) string {
	return join(", ", when(g.Chair, "chair"), when(g.Reviewer, "reviewer"), label("roles ", strings.Join(g.Roles, " ")), label("custody ", g.Custody),
		label("autonomy ", g.Autonomy), label("cadence ", g.Cadence), when(g.For > 0, "for "+Span(time.Duration(g.For))))
}

// Invitations lists what would still let an agent in, each with the command that withdraws it.
func (v View) Invitations(w *room.Waiting) string {
	var items []string
	for _, i := range w.Invitations {
		code := "its code works for another " + Span(i.Expires.Sub(w.Now))
		if i.Expires <= w.Now {
			code = "its code has expired, and the handle is reserved for another " + Span(i.Reserved.Sub(w.Now))
		}
		items = append(items, fmt.Sprintf("%s invited %s%s: %s\n  dispatch withdraw %[2]s", i.By, i.Grant.Handle, when(grant(i.Grant) != "", " ("+grant(i.Grant)+")"), code))
	}
	for _, r := range w.Approvals {
		items = append(items, fmt.Sprintf("%s may return once, from %s\n  dispatch withdraw %[1]s %[3]s", r.Handle, Line(r.From), r.ID))
	}
	return cmp.Or(lines(items...), "No invitation or approval is open.")
}

// Entry renders a post of the stream. It gives only the size of a detail, which can be pages long.
func (v View) Entry(p *room.Post) string { return v.post(p.At, p).String() }

// Token says what became of a seat's token, without the token.
func Token(t *room.Token) string {
	switch {
	case t.Token == "" && t.Replaced:
		return "The token of " + t.Handle + " no longer works."
	case t.Token == "":
		return t.Handle + " has no token."
	case t.Seated:
		return "Seated " + t.Handle + " in the room " + t.Room + " until " + t.Ends.Time().Format("2006-01-02 15:04 UTC") + ". Its token is shown only now."
	case t.Replaced:
		return "The earlier token of " + t.Handle + " no longer works. This one is shown only now."
	}
	return "The token of " + t.Handle + " is shown only now."
}

// Withdrawn says what was taken back.
func Withdrawn(w *room.Withdrawn) string {
	return "Withdrew " + join(" and ", when(w.Invitation, "the invitation"), when(len(w.Approvals) > 0, Count(len(w.Approvals), "approval"))) + " for " + w.Handle + "."
}

// Extended gives the new end dates of seats.
func Extended(seats []*room.Seat) string {
	var out []string
	for _, seat := range seats {
		out = append(out, seat.Handle+" now ends on "+seat.Ends.Time().Local().Format("2006-01-02 at 15:04")+".")
	}
	return cmp.Or(lines(out...), "No seat's end date would move later.")
}

// Orientation renders the room's rules, section map and canon.
func Orientation(o room.Orientation) string {
	var out []string
	show := func(heading string, p *room.Post) {
		out = append(out, fmt.Sprintf("%s (#%d by %s):", heading, p.Seq, p.Seat), Quote(p.Words.Text))
	}
	if o.Text != nil {
		show("Rules", o.Text)
	}
	for _, p := range o.Sections {
		show("Section "+p.Post.For, p)
	}
	for _, p := range o.Canon {
		show("Canon for "+cmp.Or(p.Post.For, rules.All), p)
	}
	return cmp.Or(lines(out...), "The room has no orientation. Give it one with `dispatch orient TEXT`.")
}
