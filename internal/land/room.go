package land

import (
	"context"

	"dispatchroom/internal/workspace"
)

// A Room is all that a lander asks of the room. Commits are full names. An error ends the batch, and loses nothing.
type Room interface {
	// Queue returns the room's present state. It is called at the start of a
	// batch, and again just before the branch moves or a need is sent back.
	Queue(context.Context) (Queue, error)
	// Landed records needs as done. The branch has their work by now, so it must be
	// admitted whatever has happened to the need or the room meanwhile. After a crash
	// it is called again: a need that is recorded at that commit already stays as it is.
	Landed(context.Context, []Landing) error
	// SendBack returns a need to its holder. It does nothing if the need no longer waits at that commit.
	SendBack(context.Context, Return) error
	// Waits says why needs still wait, in place of what it said before. It is called
	// at the end of each batch, often with the same list, and with none if nothing is held up.
	Waits(context.Context, []Wait) error
	// Tell tells the person something that only they can mend.
	Tell(context.Context, string) error
}

// A Queue is the state of the room that landing depends on.
type Queue struct {
	// Paused is set while the whole room is.
	Paused bool
	// Waiting are the needs that await only landing, the first to be done first. A need whose holder is paused is Held instead.
	Waiting []Need
	// Others are the needs whose work must not land: all that have stamps and are
	// live but not Waiting, those that were closed, and those that are done but were once sent back.
	Others map[int64]State
	// Stamps are those of the Waiting and the Others, in the log's order. A commit is the work
	// of the need that first reported it, unless that need's seat had it already when it claimed.
	Stamps []Stamp
	// Branches are those on which the held ones of the Others were last reported. What
	// such a branch has gained is that need's work, though no stamp has it yet.
	Branches map[int64]string
}

// A Need is one that awaits landing.
type Need struct {
	N     int64
	Title string
	// Commit is the one that its done pinned, whatever its branch has gained since.
	Commit string
	// Excused is set once it has been sent back without using an attempt.
	Excused bool
}

// A State is why a need's work must not land.
type State string

// The states, worded to follow "which is". Work that carries a live need's
// waits for it, and work that carries a finished need's is sent back.
const (
	Held     State = "held" // or open again, with work handed over
	InReview State = "in review"
	SentBack State = "sent back"
	Closed   State = "closed"
	Done     State = "done at another commit"
)

// A Stamp is the commit that a seat had checked out at a claim, a status, a done or a release.
type Stamp struct {
	Need   int64
	Commit string
	Claim  bool
}

// A Way is how a need's work came to be on the branch.
type Way string

// The ways.
const (
	Merged  Way = "merged"  // by the lander
	Found   Way = "found"   // by someone else, without a check
	Nothing Way = "nothing" // it has no work of its own
)

// A Landing is a need whose work is on the branch. [Why] takes them back as they were recorded.
type Landing struct {
	Need   int64  `json:"need"`
	Commit string `json:"commit"`
	// Start is the commit at which the need was first claimed, if that is known.
	Start  string `json:"start,omitzero"`
	Branch string `json:"branch"`
	Way    Way    `json:"way"`
	// Merged is the commit of the branch that brought the work.
	Merged string `json:"merged"`
	// Before is a commit that the work is new to. The need's commits are those that Commit has and Before lacks.
	Before string `json:"before,omitzero"`
	// Check is nil if none was run.
	Check *Check `json:"check,omitempty"`
	// Pushed names the remote's branch that has the work, such as origin/main, if that was asked for.
	Pushed string `json:"pushed,omitzero"`
}

// A Check is one run of the check. Its output is words, to be stored where they can be erased.
type Check struct {
	// Command is the line that ended the run: the check, or the set-up if that failed.
	Command string `json:"command"`
	// Commit is the one that was checked, which has all of its batch.
	Commit string `json:"commit"`
	workspace.Outcome
	// Flaky is set if the same commit failed before it passed.
	Flaky bool `json:"flaky,omitzero"`
}

// A Cause is why a need is sent back or waits.
type Cause string

// The causes of a [Return].
const (
	Conflict      Cause = "conflict"
	CheckFailed   Cause = "check failed"
	BranchFails   Cause = "branch fails"   // the check fails without the need too
	CarriesClosed Cause = "carries closed" // it has unreverted work of a finished need
	NotFetched    Cause = "not fetched"    // neither this repository nor its remote has the commit
)

// The causes of a [Wait].
const (
	Paused      Cause = "paused"
	Carries     Cause = "carries"      // it has the work of a need that cannot land yet
	InTheWay    Cause = "in the way"   // the person's edits, or a git command of theirs
	Unmerged    Cause = "unmerged"     // under Follow, the remote's branch lacks it
	Diverged    Cause = "diverged"     // the branch and the remote's each have commits of their own
	KeepsMoving Cause = "keeps moving" // the branch changes faster than a check runs
	GitFailed   Cause = "git failed"   // no identity, no signature, a hook, the network: no need's fault
)

// A Return is a need that goes back to its holder.
type Return struct {
	Need   int64  `json:"need"`
	Commit string `json:"commit"`
	Cause  Cause  `json:"cause"`
	// Attempt is whether it uses one of the need's attempts.
	Attempt bool `json:"attempt"`
	// Text says what happened and what to do. It quotes paths, and never the check's output.
	Text    string   `json:"text"`
	Paths   []string `json:"paths,omitempty"`   // with Conflict
	Commits []string `json:"commits,omitempty"` // with CarriesClosed
	Check   *Check   `json:"check,omitempty"`   // with CheckFailed and BranchFails
}

// A Wait is why a need has not landed, or with no Need why none has.
type Wait struct {
	Need  int64    `json:"need,omitzero"`
	Cause Cause    `json:"cause"`
	Text  string   `json:"text"`
	Paths []string `json:"paths,omitempty"` // with InTheWay
	For   int64    `json:"for,omitzero"`    // with Carries
}

// Error lets a Wait for the whole queue end a batch from any depth.
func (w *Wait) Error() string { return w.Text }
