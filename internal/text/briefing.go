package text

import (
	"cmp"
	"fmt"
	"slices"

	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// sectionsShown bounds the sections and standing notes in a briefing.
const sectionsShown = 16

// Briefing renders a seat's whole situation, for an agent that may know nothing else.
func (v View) Briefing(b *room.Briefing) string {
	me := b.Me
	if me == nil {
		return v.frame(b.Notices, v.choices(b))
	}
	head := lines(
		fmt.Sprintf("You are %s in room %s (%s).", me.Handle, token(b.Room, 100), join("; ", clip(label("roles: ", roles(me)), 300),
			label("child of ", me.Parent), label("custody ", me.Custody), when(me.Ends != 0 && me.Parent == "", "ends "+ends(b.Now, me)))),
		when(b.Shared, "This connection holds several seats: give as="+me.Handle+" in every call."),
		dials(me), landingRule(b.Land), remarks(b))
	tail := lines("The room: "+Tally(b.Tally)+".", v.Table(b.Now, b.Table), firstStep(b))

	blocks := v.orientation(b)
	for _, w := range b.Held {
		reviews := w.Need.N == me.Reviews
		line := cmp.Or(when(reviews, "You review "), "You hold ") + clip(v.needLine(b.Now, w.Need, 0), 2*titleBytes)
		after := slices.DeleteFunc(slices.Clone(w.After), func(b room.Before) bool { return !b.Lacking })
		blocks = append(blocks, block{line, lines(handover(w.Need), lines(prerequisites(&room.Work{After: after})...), lines(unmerged(w)...), spec(w)), v.more(w.Need.N)})
		if reviews {
			blocks = append(blocks, v.finishedBy(w))
		}
		blocks = append(blocks, v.notes(b.Now, w, max(notesShown/len(b.Held), 1))...)
	}
	if len(me.Holds) > 0 && !slices.ContainsFunc(b.Held, func(w *room.Work) bool { return w.Need.N == me.Holds[len(me.Holds)-1] }) {
		blocks = append(blocks, block{head: fmt.Sprintf("You hold %d in all: ledger(holder=%s).", len(me.Holds), me.Handle)})
	}
	for _, n := range b.Ready {
		blocks = append(blocks, block{head: clip(v.needLine(b.Now, n, 0), titleBytes)})
	}
	return v.frame(b.Notices, head, share(v.limit(bodyLimit).Less(Size(head)).Less(Size(tail)), blocks), tail)
}

func remarks(b *room.Briefing) string { return clip(Line(join(" ", b.Remarks...)), 900) }

// positions says what each position of the autonomy dial means.
const positions = "With autonomy run you post without asking; with interject you say what you will claim or close, so your human can stop you; " +
	"with review your human sees each post first; with no autonomy set, what closes work waits for your human's review."

func dials(me *room.Seat) string {
	d := me.Dials
	line := "Autonomy: " + cmp.Or(d.Autonomy, "unset") + ". Cadence: " + cmp.Or(d.Cadence, "unset") + ". " + positions
	ask := join(" and ", when(d.Autonomy == "", "autonomy (interject, review or run)"), when(d.Cadence == "", "cadence (woken by human or scheduler)"))
	if ask == "" || me.Parent != "" {
		return line
	}
	return line + " Ask your human to choose " + ask + ", and give the answer to join; with no answer, carry on."
}

// orientation lists the chair's standing words, those for the seat's own roles first.
func (v View) orientation(b *room.Briefing) []block {
	var blocks []block
	add := func(name string, p *room.Post) { blocks = append(blocks, v.standing(name, p)) }
	if p := b.Orientation.Text; p != nil {
		add("Orientation", p)
	}
	var left []int64
	for _, mine := range []bool{true, false} {
		for i, p := range slices.Concat(b.Orientation.Sections, b.Orientation.Canon) {
			switch {
			case b.Me.HasRole(p.Post.For) != mine:
			case len(blocks) >= sectionsShown:
				left = append(left, p.Seq)
			case i < len(b.Orientation.Sections):
				add("Section", p)
			default:
				add("Canon", p)
			}
		}
	}
	if len(left) > 0 {
		blocks = append(blocks, block{head: "More sections and canon, by ledger(need=N): " + rules.Numbers(left)})
	}
	return blocks
}

// standing renders the orientation, a section or a canon note.
func (v View) standing(name string, p *room.Post) block {
	return block{fmt.Sprintf("%s%s (#%d by %s):", name, label(" ", p.Post.For), p.Seq, p.Seat), words(p), v.more(p.Seq)}
}

func firstStep(b *room.Briefing) string {
	switch {
	case b.Pause != nil:
		return ""
	case b.Me.Reviews != 0:
		return "Next: carry on with your review. " + verdict(b.Me.Reviews)
	case len(b.Me.Holds) > 0:
		need := cmp.Or(when(len(b.Me.Holds) == 1, fmt.Sprint(b.Me.Holds[0])), "N")
		return "Next: carry on with what you hold. Report with status, finish with done(need=" + need + ", claim=true), or release it."
	case b.Me.Chair && b.Tally.Total() == 0 && b.Unread == 0:
		return "Next: post work with plan or need."
	case b.Me.Chair:
		return "Next: read_since, then ledger for what still waits on a chair. Answer with rule or post, and post work with plan or need."
	case b.Me.Reviewer:
		return "Next: claim(wait=45) takes a need that awaits review."
	case len(b.Ready) > 0:
		return "Next: claim takes the best ready need, and brings your news."
	case b.Tally.Live() == 0 && b.Tally.Total() > 0:
		return workFinished + " claim(wait=45) waits for more."
	}
	return "Next: nothing is ready for you; claim(wait=45) waits for work."
}

// choices is the answer to a bare join that found no single seat.
func (v View) choices(b *room.Briefing) string {
	const most = 20
	var rows []block
	held := false
	for _, c := range b.Choices[:min(len(b.Choices), most)] {
		s, step := c.Seat, "join(handle="+c.Seat.Handle+")"
		switch {
		case c.Here:
			step, held = "join(as="+s.Handle+")", true
		case s.Custody == rules.CustodySession && s.Parent == "":
			step = when(c.Open, "in use by another session; ") + "if it is yours, ask your human to run `dispatch invite " + s.Handle + "`, then join(code)"
		case c.Open:
			step = "in use by another session; if that was you, join(handle=" + s.Handle + ", resume=true)"
		}
		rows = append(rows, block{head: "  " + join(", ", s.Handle+": "+step, label("child of ", s.Parent), label("holds ", rules.Numbers(s.Holds))) + label("; last: ", Line(s.Doing))})
	}
	head := "You have no seat" + label(" in room ", token(b.Room, 100)) + " yet."
	if held {
		head = "This connection holds several seats in room " + token(b.Room, 100) + ". Say which is yours with `as`, in every call."
	}
	head = lines(head, remarks(b), when(len(rows) > 0, "Seats of this connection and worktree:"))
	next := "For a new seat call join(handle, roles) with a short name for your work, such as api, or join(code) if your human gave you a pairing code."
	if b.ByCode {
		next = "For a new seat ask your human to run `dispatch invite NAME`, then call join(code). To return to yours call join(handle)."
	}
	tail := lines(when(len(b.Choices) > most, "  and "+Count(len(b.Choices)-most, "more seat")), next)
	return lines(head, share(v.limit(bodyLimit).Less(Size(head)).Less(Size(tail)), rows), tail)
}
