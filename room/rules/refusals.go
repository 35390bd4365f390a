package rules

import (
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

const claimAnother = "Call claim without a need for the next one."

func (s *step) clock(at record.Time) string {
	if s.e.At.Sub(at) < day/2 {
		return at.Time().Format("15:04 UTC")
	}
	return at.Time().Format("2006-01-02 15:04 UTC")
}

// refuseState explains why a need's state does not allow the act.
func (s *step) refuseState(n *Need) error {
	switch s.args.Ruling {
	case Approve, Reject:
		return Refuse(Conflict, "#%d is %s, not in review.", n.N, n.State).Then("To close a live need rule complete; to contest a done one rule dispute.")
	case Dispute:
		return Refuse(Conflict, "#%d is %s, and only a done need can be disputed.", n.N, n.State).Then("Post a message on its thread, or a new need.")
	case Reopen:
		if n.State == Done {
			return Refuse(Conflict, "#%d is done, and that is final.", n.N).Then("To contest it rule dispute, which posts a new need.")
		}
		return Refuse(Conflict, "#%d is %s, not closed.", n.N, n.State).Then("There is nothing to reopen.")
	case BackToWork, StandDown, Redirect:
		return Refuse(Conflict, "#%d is %s, not paused.", n.N, n.State).Then("Name the paused seat instead; to rescope a need rule redirected.")
	}
	switch n.State {
	case Open:
		return Refuse(Conflict, "#%d is open: nobody holds it.", n.N).Then("Claim it, or have a chair assign it.")
	case Paused:
		return Refuse(Conflict, "#%d is paused with %s until a chair rules back_to_work, stand_down or redirect.", n.N, n.HolderName()).
			Then(claimAnother).OrRun("rule back_to_work %d", n.N)
	case InReview:
		if n.Landing {
			return Refuse(Conflict, "#%d is finished, and awaits landing on %s.", n.N, n.Land).Then(claimAnother).OrRun("land --check COMMAND")
		}
		return Refuse(Conflict, "#%d is in review until a chair rules approve or reject.", n.N).Then(claimAnother).OrRun("rule approve %d", n.N)
	case Done:
		by := ""
		if n.Holder != "" {
			by = " by " + n.HolderName()
		}
		return Refuse(Conflict, "#%d is already done%s, and that is final.", n.N, by).Then("Post a new need for what remains, or claim the next one.")
	case Closed:
		if n.Next != 0 {
			return Refuse(Conflict, "#%d was redirected to #%d.", n.N, n.Next).Then("Stop work on it, and see #%d.", n.Next)
		}
		return Refuse(Conflict, "#%d was closed as %s.", n.N, n.Ruling).Then("Stop work on it, and claim the next one.")
	}
	return s.refuseHeld(n)
}

// refuseHeld says who holds a need that the author wants.
func (s *step) refuseHeld(n *Need) error {
	if n.Holder != s.e.Seat || n.Proxy {
		return Refuse(Conflict, "#%d is held by %s since %s.", n.N, n.HolderName(), s.clock(n.Since)).Then(claimAnother).OrRun("claim")
	}
	if n.Session != s.e.Session {
		return Refuse(Conflict, "#%d was claimed by another session of your seat %s at %s.", n.N, n.Holder, s.clock(n.Since)).
			Then("If that session is gone, carry on with status(need=%d) and done; ledger(need=%d) has its notes.", n.N, n.N).OrRun("status DOING --need %d", n.N)
	}
	return Refuse(Conflict, "You already hold #%d.", n.N).Then("Carry on with status and done.")
}

// refuseNotHolder refuses a report on a live need by someone who does not hold it.
func (s *step) refuseNotHolder(n *Need) error {
	lost := ""
	if n.Prior.Seat == s.e.Seat {
		lost = " Your claim on it is over."
	}
	if n.State == Open {
		return Refuse(Conflict, "#%d is open, and only its holder reports on it.%s", n.N, lost).Then("Claim it first.")
	}
	return Refuse(Conflict, "#%d is held by %s, and only its holder reports on it.%s", n.N, n.HolderName(), lost).
		Then("Tell them what you have with post(re=%d).", n.N).OrRun("post TEXT --re %d", n.N)
}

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
