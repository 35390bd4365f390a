package rules

import (
	"cmp"
	"regexp"
	"strings"

	"dispatchroom/room/record"
)

// The values of args.way on a landing. WayNothing also marks a done whose need has no commits of its own.
const (
	WayMerged  = "merged"
	WayFound   = "found" // someone else merged it, without a check
	WayNothing = "nothing"
)

// What a need in review awaits.
const (
	AwaitsReview  = "review"
	AwaitsLanding = "landing"
)

// DefaultAttempts is how often a need is sent back before it waits on a chair.
const DefaultAttempts = 3

// A Pin is the commit that a done last gave for landing, and whose it was.
type Pin struct {
	Commit string `json:"commit"`
	Seat   string `json:"seat"`
}

// Landed says where a need's work came onto its branch.
type Landed struct {
	Entry  int64  `json:"entry"`
	Way    string `json:"way"`
	Commit string `json:"commit"` // the need's
	Merged string `json:"merged"` // the branch's
}

// Awaits returns what a need in review awaits next, or "".
func (n *Need) Awaits() string {
	switch {
	case n.Landing:
		return AwaitsLanding
	case n.State == InReview:
		return AwaitsReview
	}
	return ""
}

// Unlanded reports whether a holder has reported a commit of the need's own, and no landing has finished the need.
func (n *Need) Unlanded() bool { return n.Worked && (n.Live() || n.Landed.Entry == 0) }

// LandsOn returns the branch on which a need's work must be for it to be done, or "".
func (n *Need) LandsOn(settings Settings) string { return cmp.Or(n.Land, settings.Land) }

func (s *step) landsOn(n *Need) string { return n.LandsOn(s.Head.Charter.Settings) }

// begin notes where a claim's work starts from, and how it is to land.
func (s *step) begin(n *Need) {
	if !n.Worked {
		n.Start = s.args.Commit
	}
	if s.args.Land != "" {
		n.Land, n.MaxAttempts = s.args.Land, cmp.Or(s.args.Attempts, DefaultAttempts)
	}
}

// queueForLanding has a done's need wait for its commit to land, where done means that.
func (s *step) queueForLanding(n *Need) error {
	a, branch := s.args, s.landsOn(n)
	nothing := a.Way == WayNothing || a.Way == WayBoard
	switch {
	case branch == "":
		return nil
	case a.Uncommitted > 0:
		return Refuse(Conflict, "#%d is done only once it is on %s, and %d of its paths are uncommitted.", n.N, branch, a.Uncommitted).Then("Commit them first.")
	case nothing && a.Commit == n.Start && !n.Unlanded():
		n.Land = ""
		return nil
	case nothing:
		return Refuse(Conflict, "#%d was worked on in git, so it is done only once its commit is on %s.", n.N, branch).
			Then("Call done from its worktree, or give its commit.").OrRun("done --need %d --commit COMMIT", n.N)
	case a.Commit == "":
		return Refuse(Invalid, "#%d is done only once it is on %s, and the room cannot see your worktree.", n.N, branch).
			Then("Give the full name of the commit that has the work in commit, or commit=none if there is nothing to land.").OrRun("done --need %d --commit COMMIT|none", n.N)
	}
	n.Land, n.Landing, n.Pinned, n.Worked = branch, !n.Review, Pin{a.Commit, s.e.Seat}, true
	return nil
}

// land records what git has done already, so nothing that raced with that refuses it.
func (s *step) land() error {
	a, n := s.args, s.editNeed(s.target.N)
	switch {
	case a.Landing == nil || a.Landing.Merged == "" || a.Commit == "" || a.Land == "" || n.Pinned.Commit == "":
		return Refuse(Invalid, "A landing names a branch, the commit of a need that awaited it, and the commit that merged that.").Then("Name them.")
	case a.Check != nil && !a.Check.Passed():
		return Refuse(Invalid, "Work does not land by a check that failed.").Then("Send it back.")
	}
	n.Landed = Landed{s.e.Seq, a.Way, a.Commit, a.Landing.Merged}
	s.tellThread(n)
	if a.Commit == n.Pinned.Commit && n.State != Done && checkWorkable(n) == nil {
		if n.Holder != n.Pinned.Seat || n.Proxy {
			s.letGo(n)
		}
		n.Holder, n.Commit, n.Land, n.Ruling, n.Next, n.Deleted = n.Pinned.Seat, a.Commit, a.Land, "", 0, false
		s.moveTo(n, Done)
	}
	return OneOf("way to land", cmp.Or(a.Way, " "), WayMerged, WayFound, WayNothing)
}

func (s *step) sendBack() error {
	n := s.editNeed(s.target.N)
	if !n.Landing || s.args.Commit != n.Pinned.Commit {
		return Refuse(Conflict, "#%d no longer awaits landing at that commit.", n.N).Then("Look at the queue again.")
	}
	n.SentBack++
	if s.args.Attempt {
		s.useAttempt(n)
	} else {
		n.Excused = true
		s.deliver(chairs)
	}
	s.tellThread(n)
	s.handBack(n)
	return CheckName("cause", s.args.Way)
}

func (s *step) useAttempt(n *Need) {
	n.Attempts++
	if n.Attempts >= cmp.Or(n.MaxAttempts, DefaultAttempts) {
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

var branchName = regexp.MustCompile(`^[^\x00-\x20\x7f~^:?*\[\\.\-/][^\x00-\x20\x7f~^:?*\[\\]*$`)

// CheckBranch refuses what git would not take for a branch's name.
func CheckBranch(name string) error {
	bad := !branchName.MatchString(name) || len(name) > MaxPath || name == "HEAD" || name == "@"
	for _, part := range []string{"..", "@{", "//", "/.", ".lock/"} {
		bad = bad || strings.Contains(name+"/", part)
	}
	if bad || strings.HasSuffix(name, ".") {
		return Refuse(Invalid, "%.80q is no name for a branch.", name).Then("Give one such as main, or off.")
	}
	return nil
}

func checkLanding(a *record.Args) (err error) {
	if a.Land != "" {
		err = CheckBranch(a.Land)
	}
	if l := a.Landing; l != nil {
		err = cmp.Or(err, checkBytes("commit", l.Merged, MaxName), checkBytes("commit", l.Before, MaxName), checkBytes("commit", l.Start, MaxName), checkBytes("branch", l.Pushed, MaxPath))
	}
	if a.Check != nil {
		err = cmp.Or(err, checkBytes("commit", a.Check.Commit, MaxName))
	}
	if a.Run != nil {
		err = cmp.Or(err, CheckName("host", a.Run.Host))
	}
	if a.Uncommitted < 0 || a.Attempts < 0 {
		return Refuse(Invalid, "A count cannot be negative.").Then("Leave it out.")
	}
	return err
}
