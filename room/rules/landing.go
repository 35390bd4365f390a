package rules

import (
	"cmp"
	"regexp"
	"strings"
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
