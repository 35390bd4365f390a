package transition

import (
	"cmp"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (s *step) landsOn(n *rules.Need) string { return n.LandsOn(s.Head.Charter.Settings) }

// begin notes where a claim's work starts from, and how it is to land.
func (s *step) begin(n *rules.Need) {
	if !n.Worked {
		n.Start = s.args.Commit
	}
	if s.args.Land != "" {
		n.Land, n.MaxAttempts = s.args.Land, cmp.Or(s.args.Attempts, rules.DefaultAttempts)
	}
}

// queueForLanding has a done's need wait for its commit to land, where done means that.
func (s *step) queueForLanding(n *rules.Need) error {
	a, branch := s.args, s.landsOn(n)
	nothing := a.Way == rules.WayNothing || a.Way == rules.WayBoard
	switch {
	case branch == "":
		return nil
	case a.Uncommitted > 0:
		return rules.Refuse(rules.Conflict, "#%d is done only once it is on %s, and %d of its paths are uncommitted.", n.N, branch, a.Uncommitted).Then("Commit them first.")
	case nothing && a.Commit == n.Start && !n.Unlanded():
		n.Land = ""
		return nil
	case nothing:
		return rules.Refuse(rules.Conflict, "#%d was worked on in git, so it is done only once its commit is on %s.", n.N, branch).
			Then("Call done from its worktree, or give its commit.").OrRun("done --need %d --commit COMMIT", n.N)
	case a.Commit == "":
		return rules.Refuse(rules.Invalid, "#%d is done only once it is on %s, and the room cannot see your worktree.", n.N, branch).
			Then("Give the full name of the commit that has the work in commit, or commit=none if there is nothing to land.").OrRun("done --need %d --commit COMMIT|none", n.N)
	}
	n.Land, n.Landing, n.Pinned, n.Worked = branch, !n.Review, rules.Pin{Commit: a.Commit, Seat: s.e.Seat}, true
	return nil
}

// land records what git has done already, so nothing that raced with that refuses it.
func (s *step) land() error {
	a, n := s.args, s.editNeed(s.target.N)
	switch {
	case a.Landing == nil || a.Landing.Merged == "" || a.Commit == "" || a.Land == "" || n.Pinned.Commit == "":
		return rules.Refuse(rules.Invalid, "A landing names a branch, the commit of a need that awaited it, and the commit that merged that.").Then("Name them.")
	case a.Check != nil && !a.Check.Passed():
		return rules.Refuse(rules.Invalid, "Work does not land by a check that failed.").Then("Send it back.")
	}
	n.Landed = rules.Landed{Entry: s.e.Seq, Way: a.Way, Commit: a.Commit, Merged: a.Landing.Merged}
	s.tellThread(n)
	if a.Commit == n.Pinned.Commit && n.State != rules.Done && rules.CheckWorkable(n) == nil {
		if n.Holder != n.Pinned.Seat || n.Proxy {
			s.letGo(n)
		}
		n.Holder, n.Commit, n.Land, n.Ruling, n.Next, n.Deleted = n.Pinned.Seat, a.Commit, a.Land, "", 0, false
		s.moveTo(n, rules.Done)
	}
	return rules.OneOf("way to land", cmp.Or(a.Way, " "), rules.WayMerged, rules.WayFound, rules.WayNothing)
}

func (s *step) sendBack() error {
	n := s.editNeed(s.target.N)
	if !n.Landing || s.args.Commit != n.Pinned.Commit {
		return rules.Refuse(rules.Conflict, "#%d no longer awaits landing at that commit.", n.N).Then("Look at the queue again.")
	}
	n.SentBack++
	if s.args.Attempt {
		s.useAttempt(n)
	} else {
		n.Excused = true
		s.deliver(rules.Chairs)
	}
	s.tellThread(n)
	s.handBack(n)
	return rules.CheckName("cause", s.args.Way)
}

func (s *step) useAttempt(n *rules.Need) {
	n.Attempts++
	if n.Attempts >= cmp.Or(n.MaxAttempts, rules.DefaultAttempts) {
		n.Stalled = s.e.Seq
	}
}

// forgive gives a need its attempts back when a chair answers on its thread, rules on it or edits it.
func (s *step) forgive() {
	n, verb := s.target, s.e.Post.Verb
	if n == nil || n.Attempts == 0 || s.author == nil || !s.author.Chair || s.e.Post.Kind == record.Scratch {
		return
	}
	switch verb {
	case record.Say, record.Ack, record.Rule, record.Extend, record.Edit:
		n = s.editNeed(n.N)
		n.Attempts, n.Stalled, n.Prior.Released = 0, 0, 0
	}
}

func checkLanding(a *record.Args) (err error) {
	if a.Land != "" {
		err = rules.CheckBranch(a.Land)
	}
	if l := a.Landing; l != nil {
		err = cmp.Or(err, rules.CheckBytes("commit", l.Merged, rules.MaxName), rules.CheckBytes("commit", l.Before, rules.MaxName), rules.CheckBytes("commit", l.Start, rules.MaxName), rules.CheckBytes("branch", l.Pushed, rules.MaxPath))
	}
	if a.Check != nil {
		err = cmp.Or(err, rules.CheckBytes("commit", a.Check.Commit, rules.MaxName))
	}
	if a.Run != nil {
		err = cmp.Or(err, rules.CheckName("host", a.Run.Host))
	}
	if a.Uncommitted < 0 || a.Attempts < 0 {
		return rules.Refuse(rules.Invalid, "A count cannot be negative.").Then("Leave it out.")
	}
	return err
}
