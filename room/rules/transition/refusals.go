package transition

import (
	"time"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (s *step) clock(at record.Time) string {
	if s.e.At.Sub(at) < 12*time.Hour {
		return at.Time().Format("15:04 UTC")
	}
	return at.Time().Format("2006-01-02 15:04 UTC")
}

// refuseState explains why a need's state does not allow the act.
func (s *step) refuseState(n *rules.Need) error {
	switch s.args.Ruling {
	case rules.Approve, rules.Reject:
		return rules.Refuse(rules.Conflict, "#%d is %s, not in review.", n.N, n.State).Then("To close a live need rule complete; to contest a done one rule dispute.")
	case rules.Dispute:
		return rules.Refuse(rules.Conflict, "#%d is %s, and only a done need can be disputed.", n.N, n.State).Then("Post a message on its thread, or a new need.")
	case rules.Reopen:
		if n.State == rules.Done {
			return rules.Refuse(rules.Conflict, "#%d is done, and that is final.", n.N).Then("To contest it rule dispute, which posts a new need.")
		}
		return rules.Refuse(rules.Conflict, "#%d is %s, not closed.", n.N, n.State).Then("There is nothing to reopen.")
	case rules.BackToWork, rules.StandDown, rules.Redirect:
		return rules.Refuse(rules.Conflict, "#%d is %s, not paused.", n.N, n.State).Then("Name the paused seat instead; to rescope a need rule redirected.")
	}
	switch n.State {
	case rules.Open:
		return rules.Refuse(rules.Conflict, "#%d is open: nobody holds it.", n.N).Then("Claim it, or have a chair assign it.")
	case rules.Paused:
		return rules.Refuse(rules.Conflict, "#%d is paused with %s until a chair rules back_to_work, stand_down or redirect.", n.N, n.HolderName()).
			Then(rules.ClaimAnother).OrRun("rule back_to_work %d", n.N)
	case rules.InReview:
		if n.Landing {
			return rules.Refuse(rules.Conflict, "#%d is finished, and awaits landing on %s.", n.N, n.Land).Then(rules.ClaimAnother).OrRun("land --check COMMAND")
		}
		return rules.Refuse(rules.Conflict, "#%d is in review until a chair rules approve or reject.", n.N).Then(rules.ClaimAnother).OrRun("rule approve %d", n.N)
	case rules.Done:
		by := ""
		if n.Holder != "" {
			by = " by " + n.HolderName()
		}
		return rules.Refuse(rules.Conflict, "#%d is already done%s, and that is final.", n.N, by).Then("Post a new need for what remains, or claim the next one.")
	case rules.Closed:
		if n.Next != 0 {
			return rules.Refuse(rules.Conflict, "#%d was redirected to #%d.", n.N, n.Next).Then("Stop work on it, and see #%d.", n.Next)
		}
		return rules.Refuse(rules.Conflict, "#%d was closed as %s.", n.N, n.Ruling).Then("Stop work on it, and claim the next one.")
	}
	return s.refuseHeld(n)
}

// refuseHeld says who holds a need that the author wants.
func (s *step) refuseHeld(n *rules.Need) error {
	if n.Holder != s.e.Seat || n.Proxy {
		return rules.Refuse(rules.Conflict, "#%d is held by %s since %s.", n.N, n.HolderName(), s.clock(n.Since)).Then(rules.ClaimAnother).OrRun("claim")
	}
	if n.Session != s.e.Session {
		return rules.Refuse(rules.Conflict, "#%d was claimed by another session of your seat %s at %s.", n.N, n.Holder, s.clock(n.Since)).
			Then("If that session is gone, carry on with status(need=%d) and done; ledger(need=%d) has its notes.", n.N, n.N).OrRun("status DOING --need %d", n.N)
	}
	return rules.Refuse(rules.Conflict, "You already hold #%d.", n.N).Then("Carry on with status and done.")
}

// refuseNotHolder refuses a report on a live need by someone who does not hold it.
func (s *step) refuseNotHolder(n *rules.Need) error {
	lost := ""
	if n.Prior.Seat == s.e.Seat {
		lost = " Your claim on it is over."
	}
	if n.State == rules.Open {
		return rules.Refuse(rules.Conflict, "#%d is open, and only its holder reports on it.%s", n.N, lost).Then("Claim it first.")
	}
	return rules.Refuse(rules.Conflict, "#%d is held by %s, and only its holder reports on it.%s", n.N, n.HolderName(), lost).
		Then("Tell them what you have with post(re=%d).", n.N).OrRun("post TEXT --re %d", n.N)
}
