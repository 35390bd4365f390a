package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"dispatchroom/room/record"
)

// HolderName returns who holds or held the need. A byline is marked, so that it cannot pass for a seat.
func (n *Need) HolderName() string {
	if !n.Proxy {
		return n.Holder
	}
	if n.Holder == Board {
		return Byline(n.Assignee, record.ViaBoard)
	}
	return Byline(n.Assignee, record.ViaImport)
}

// Byline writes a name that signed nothing, as "name (via board)".
func Byline(name string, via record.Via) string {
	if name == "" {
		name = "someone"
	} else if CheckName("", strings.ToLower(name)) != nil {
		name = strconv.Quote(record.Line(name, MaxName))
	}
	return name + " (via " + string(via) + ")"
}

// Number writes a post's number as "#3".
func Number(n int64) string { return "#" + strconv.FormatInt(n, 10) }

// Numbers writes needs as "#3, #5", and counts those past the first ten.
func Numbers(needs []int64) string {
	const most = 10
	var b strings.Builder
	for i, n := range needs[:min(len(needs), most)] {
		if i > 0 {
			b.WriteString(", ")
		}
		b.WriteString(Number(n))
	}
	if len(needs) > most {
		b.WriteString(" and " + strconv.Itoa(len(needs)-most) + " more")
	}
	return b.String()
}

// ClaimAnother is the next step after a refused claim.
const ClaimAnother = "Call claim without a need for the next one."

// RefusePaused refuses what a paused seat may not do.
func RefusePaused(seat *Seat, pause int64, charter *Charter) error {
	const wait = "Stop work and wait with read_since; you can still post and report status."
	if pause == charter.Pause {
		return Refuse(Conflict, "The room is paused (#%d) until a person lifts it.", pause).Then(wait).OrRun("rule back_to_work --all")
	}
	paused := seat.Handle
	if pause != seat.Pause {
		paused = seat.Parent
	}
	chair := "a chair"
	if seat.Chair {
		chair = "another chair"
	}
	return Refuse(Conflict, "%s is paused (#%d) until %s rules.", paused, pause, chair).Then(wait).OrRun("rule back_to_work --seat %s", paused)
}

// CheckAlive refuses a seat that does not exist or whose grant is over.
func CheckAlive(seat *Seat, handle string, at record.Time) error {
	switch {
	case seat == nil:
		return Refuse(Unseated, "There is no seat %.70q in this room.", handle).Then("Call join with a handle.").OrRun("roster")
	case seat.Alive(at):
		return nil
	case seat.Ended == EndedByRevocation:
		return Refuse(Unseated, "The seat %s was revoked.", handle).Then("Stop working for this room, and ask your human.").OrRun("invite ANOTHER-NAME")
	case seat.Ended == EndedWithParent:
		return Refuse(Unseated, "The child seat %s has left.", handle).Then("Call join with a new handle.").OrRun("roster")
	}
	return Refuse(Unseated, "The seat %s ended at %s.", handle, seat.Ends).AskHuman("extend %s", cmp.Or(seat.Parent, handle))
}

// RefuseNoNeed says that a number, whose post is fact or nil, is no need.
func RefuseNoNeed(seq int64, fact *Fact) error {
	if fact != nil && fact.Thread != 0 {
		return Refuse(NotFound, "#%d is a post on the thread of #%d, not a need.", seq, fact.Thread).Then("Name #%d instead.", fact.Thread)
	}
	return Refuse(NotFound, "There is no need #%d.", seq).Then("Call ledger to list the needs.").OrRun("ledger")
}

// ErrHeld refuses a post that would pass but for its author's autonomy dial.
var ErrHeld error = Refuse(Pending, "The seat's autonomy dial holds this post for review.").Then("Show it to your human, then call again with reviewed: true.")

// RefuseCycle takes the first need of one, and each step from there, such as "after #3".
func RefuseCycle(steps []string) error {
	if len(steps) > 40 {
		steps = slices.Concat(steps[:20], []string{"…"}, steps[len(steps)-19:])
	}
	return Refuse(Conflict, "That would make a cycle: %s.", strings.Join(steps, " ")).Then("Take one of these out of after, or change a parent.")
}
