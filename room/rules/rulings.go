package rules

import (
	"dispatchroom/room/record"
)

// The rulings. The first three end a pause, the next three close a need.
const (
	BackToWork  = "back_to_work"
	StandDown   = "stand_down"
	Redirect    = "redirect"
	Invalidated = "invalidated"
	Redirected  = "redirected"
	Complete    = "complete"
	Approve     = "approve"
	Reject      = "reject"
	Dispute     = "dispute"
	Refer       = "refer"
	Assign      = "assign"
	Release     = "release"
	Extend      = "extend"
	Dismiss     = "dismiss"
	Reopen      = "reopen"
)

// Rulings lists every ruling.
var Rulings = []string{BackToWork, StandDown, Redirect, Invalidated, Redirected, Complete, Approve, Reject, Dispute, Refer, Assign, Release, Extend, Dismiss, Reopen}

// EndsPause reports whether a ruling is one of those on a pause.
func EndsPause(ruling string) bool {
	return ruling == BackToWork || ruling == StandDown || ruling == Redirect
}

// RulingVerb returns the verb under which a ruling is posted.
func RulingVerb(ruling string) record.Verb {
	switch ruling {
	case Invalidated, Redirected, Complete:
		return record.Close
	case Dispute:
		return record.Need
	case Extend:
		return record.Extend
	}
	return record.Rule
}

// The values of args.reviewed.
const (
	ReviewedByAgent = "agent" // the agent says that its human has seen the post
	ReviewedByHuman = "human" // the steward approved the draft
)
