package rules

import (
	"slices"
	"time"

	"dispatchroom/room/record"
)

// NeedState is where a need stands.
type NeedState string

// The states of a need.
const (
	Open     NeedState = "open"
	Claimed  NeedState = "claimed"
	Blocked  NeedState = "blocked"
	Paused   NeedState = "paused"
	InReview NeedState = "in_review"
	Done     NeedState = "done"
	Closed   NeedState = "closed"
)

// States lists every state.
var States = []NeedState{Open, Claimed, Blocked, Paused, InReview, Done, Closed}

// DefaultPriority is that of a need that names none. Priorities run from 0, the first, to 4.
const DefaultPriority = 2

// A Need is a piece of work, as its thread has left it.
type Need struct {
	N        int64       `json:"n"`
	ID       string      `json:"id"`
	Title    string      `json:"title,omitzero"` // empty once redacted
	State    NeedState   `json:"state"`
	Author   string      `json:"author"`
	To       string      `json:"to,omitzero"`
	For      string      `json:"for,omitzero"`
	Priority int         `json:"priority"`
	Tags     []string    `json:"tags,omitempty"`
	Item     string      `json:"item,omitzero"`
	Files    []string    `json:"files,omitempty"`
	Review   bool        `json:"review,omitzero"`
	Key      string      `json:"key,omitzero"` // its plan's name, a slash, and its key there
	Created  record.Time `json:"created"`
	Touched  record.Time `json:"touched"`           // the last post by a seat on its thread
	Changed  record.Time `json:"changed"`           // the last entry on its thread, by a millisecond later than the one before at least
	Listed   record.Time `json:"listed,omitzero"`   // the last digest that named it
	Last     int64       `json:"last"`              // the last entry that changed it
	Finished int64       `json:"finished,omitzero"` // the entry that made it done or closed
	Source   Sources     `json:"source"`

	After    []int64 `json:"after,omitempty"`
	Waits    []int64 `json:"waits,omitempty"`   // those of After that are not yet satisfied
	Dead     []int64 `json:"dead,omitempty"`    // those of Waits that were invalidated
	Orphaned bool    `json:"orphaned,omitzero"` // its addressee has ended

	Parent   int64       `json:"parent,omitzero"`
	Epic     bool        `json:"epic,omitzero"`
	Defer    Deferral    `json:"defer,omitzero"`
	Children Children    `json:"children,omitzero"`
	Inherits Inheritance `json:"inherits,omitzero"`

	ReviewAsker   string   `json:"reviewAsker,omitzero"` // the seat that asked for review, or that seat's parent
	Reviewer      string   `json:"reviewer,omitzero"`    // the seat that has claimed its review
	ReviewSession string   `json:"reviewSession,omitzero"`
	Declined      []string `json:"declined,omitempty"` // reviewers that have given its review back

	Holder    string      `json:"holder,omitzero"` // stays on a need in review or done
	Session   string      `json:"session,omitzero"`
	Since     record.Time `json:"since,omitzero"`     // when the holder got it
	Began     record.Time `json:"began,omitzero"`     // when its holder or state last changed, while it is in hand
	Taken     int64       `json:"taken,omitzero"`     // the entry by which the holder got it
	Claims    []string    `json:"claims,omitempty"`   // files that the holder named on top of Files
	Was       NeedState   `json:"was,omitzero"`       // the state that a pause interrupted
	Branch    string      `json:"branch,omitzero"`    // the holder's, at its last post
	Commit    string      `json:"commit,omitzero"`    // likewise
	Notes     []int64     `json:"notes,omitempty"`    // the holders' last few reports
	Asked     int64       `json:"asked,omitzero"`     // the newest question or blocker that waits
	Follows   []string    `json:"follows,omitempty"`  // other seats that wrote on its thread
	Discussed bool        `json:"discussed,omitzero"` // its thread has a message or a ruling
	Prior     Prior       `json:"prior,omitzero"`

	Uncommitted int    `json:"uncommitted,omitzero"` // how many paths were, at its done
	Start       string `json:"start,omitzero"`       // the commit from which its work began
	Worked      bool   `json:"worked,omitzero"`      // another commit has been reported since
	Land        string `json:"land,omitzero"`        // the branch on which its work is to land, or has
	Landing     bool   `json:"landing,omitzero"`     // it is in review, and awaits only that
	Pinned      Pin    `json:"pinned,omitzero"`
	Landed      Landed `json:"landed,omitzero"`
	SentBack    int    `json:"sentBack,omitzero"`
	Excused     bool   `json:"excused,omitzero"`     // it has been sent back without using an attempt
	Attempts    int    `json:"attempts,omitzero"`    // used since a chair last spoke to it
	MaxAttempts int    `json:"maxAttempts,omitzero"` // as its holder's claim set it
	Stalled     int64  `json:"stalled,omitzero"`     // the entry that used its last attempt

	Ruling   string `json:"ruling,omitzero"` // how it was closed
	Judged   bool   `json:"judged,omitzero"` // a chair approved or closed it
	Next     int64  `json:"next,omitzero"`   // where it was redirected
	Disputes int64  `json:"disputes,omitzero"`
	Referred int64  `json:"referred,omitzero"` // the entry that says where it went to be deliberated

	By       string      `json:"by,omitzero"`       // the author's byline
	Assignee string      `json:"assignee,omitzero"` // the byline that holds it, or for which it waits
	Proxy    bool        `json:"proxy,omitzero"`    // Holder holds it for a byline, not as its own work
	Score    int64       `json:"score,omitzero"`
	Deleted  bool        `json:"deleted,omitzero"` // it has left the board, and Was is the state that it had
	Origin   string      `json:"origin,omitzero"`  // what an import knows it by
	Updated  record.Time `json:"updated,omitzero"` // its last change in the tracker that it came from, until it changes here
}

// Sources name the entries whose words hold a need's text. Zero is none.
type Sources struct {
	Title        int64 `json:"title,omitzero"`
	Text         int64 `json:"text,omitzero"`
	Detail       int64 `json:"detail,omitzero"`
	Tags         int64 `json:"tags,omitzero"`
	Dependencies int64 `json:"dependencies,omitzero"`
	After        int64 `json:"after,omitzero"`    // the last that set what it comes after
	Edit         int64 `json:"edit,omitzero"`     // the newest edit
	Disputed     int64 `json:"disputed,omitzero"` // for a dispute, the text of the need that is disputed
	Done         int64 `json:"done,omitzero"`     // the last done, while that stands
	Approval     int64 `json:"approval,omitzero"` // of that done
}

// Prior is what the last holder left behind.
type Prior struct {
	Seat        string `json:"seat,omitzero"`
	Branch      string `json:"branch,omitzero"`
	Commit      string `json:"commit,omitzero"`
	Uncommitted int    `json:"uncommitted,omitzero"`
	// Released is when that seat let it go, while nothing has changed since.
	Released record.Time `json:"released,omitzero"`
}

// Live reports whether the need is neither done nor closed.
func (n *Need) Live() bool { return n.State != Done && n.State != Closed }

// Held reports whether someone is on the need now.
func (n *Need) Held() bool { return n.State == Claimed || n.State == Blocked || n.State == Paused }

// InHand reports whether the need is held or in review.
func (n *Need) InHand() bool { return n.Held() || n.State == InReview }

// HeldBy reports whether a seat is on the need as its own work.
func (n *Need) HeldBy(handle string) bool { return n.Held() && n.Holder == handle && !n.Proxy }

// Ready reports whether the need is open and waits on nothing.
func (n *Need) Ready() bool {
	return n.State == Open && !n.Epic && !n.Waiting() && !n.Orphaned && n.Stalled == 0
}

// Waiting reports whether a prerequisite, a deferral or a child holds the need back.
func (n *Need) Waiting() bool {
	return len(n.Waits) > 0 || n.Inherits.Waits != 0 || n.Deferred() || n.Children.Live > 0
}

// Deferred reports whether the need, or one above it, has been put off.
func (n *Need) Deferred() bool { return n.State == Open && (n.Defer != 0 || n.Inherits.Deferral != 0) }

// Ages reports whether the need's lying untouched is a sign of neglect. A parent's children speak for it.
func (n *Need) Ages() bool { return n.Live() && !n.Deferred() && n.Children.Live == 0 }

// Stuck reports whether the need is open and can no longer move without a chair.
func (n *Need) Stuck() bool {
	return n.State == Open && (len(n.Dead) > 0 || n.Orphaned || n.EmptyEpic() || n.Stalled != 0)
}

// Aging reports whether the need has gone untouched for a whole period.
func (n *Need) Aging(now record.Time, period Span) bool {
	return n.Ages() && now >= n.Touched.Add(time.Duration(period))
}

// Stale is the moment from which the next digest's period counts.
func (n *Need) Stale() record.Time { return max(n.Touched, n.Listed) }

// Paths returns the files that the need's holder touches.
func (n *Need) Paths() []string {
	if len(n.Claims) == 0 {
		return n.Files
	}
	return slices.Concat(n.Files, n.Claims)
}

// Satisfies reports whether those that come after the need may start. That also holds of finished work that was then cleared off the board.
func (n *Need) Satisfies() bool {
	return n.State == Done || n.Ruling == Complete || n.Deleted && n.Was == Done
}

// A Stage is a need's state, with open told apart by what keeps it from being claimed.
type Stage string

// The stages of an open need, and that of one in review which awaits only landing. Every other stage is a state.
const (
	StageStuck    Stage = "stuck"
	StageReady    Stage = "ready"
	StageWaiting  Stage = "waiting"
	StageLanding  Stage = "landing"
	StageDeferred Stage = "deferred"
)

// The stages, in the order in which a ledger lists them.
var (
	InHandStages   = []Stage{Stage(Paused), Stage(Blocked), Stage(InReview), StageLanding, Stage(Claimed)}
	OpenStages     = []Stage{StageStuck, StageReady, StageWaiting, StageDeferred}
	LiveStages     = slices.Concat(InHandStages, OpenStages)
	FinishedStages = []Stage{Stage(Done), Stage(Closed)}
	Stages         = slices.Concat(LiveStages, FinishedStages)
)

// Stage returns the need's stage.
func (n *Need) Stage() Stage {
	switch {
	case n.Landing:
		return StageLanding
	case n.State != Open:
		return Stage(n.State)
	case n.Stuck():
		return StageStuck
	case n.Ready():
		return StageReady
	case n.Deferred():
		return StageDeferred
	}
	return StageWaiting
}

// State returns the state of the needs at a stage.
func (s Stage) State() NeedState {
	if slices.Contains(OpenStages, s) {
		return Open
	}
	if s == StageLanding {
		return InReview
	}
	return NeedState(s)
}

// Stages returns the stages of the needs in a state.
func (s NeedState) Stages() []Stage {
	switch s {
	case Open:
		return OpenStages
	case InReview:
		return []Stage{Stage(s), StageLanding}
	}
	return []Stage{Stage(s)}
}
