package record

// A Post is the part of a record that the rules read. It holds no free text.
type Post struct {
	Kind  Kind   `json:"kind"`
	Verb  Verb   `json:"verb,omitzero"`
	To    string `json:"to,omitzero"`  // a handle, "all" or "canon"
	For   string `json:"for,omitzero"` // a role
	Re    string `json:"re,omitzero"`  // the id of the need or post that this is about
	Panic bool   `json:"panic,omitzero"`
	Args  Args   `json:"args,omitzero"`
}

// Kind is a post's channel.
type Kind string

// The kinds. Only a post without a verb may be a whisper or scratch.
const (
	Message Kind = "message"
	Whisper Kind = "whisper"
	Scratch Kind = "scratch"
)

// A Verb says what a post does.
type Verb string

// What any seat may post.
const (
	Say     Verb = ""
	Need    Verb = "r:need"
	Edit    Verb = "r:edit"
	Claim   Verb = "r:claim"
	Status  Verb = "fp:status"
	Done    Verb = "r:done"
	Release Verb = "r:release"
	Pause   Verb = "r:pause"
	Ack     Verb = "fp:ack"
	Refuse  Verb = "fp:refuse"
	Strike  Verb = "fp:strike"
	Bye     Verb = "fp:bye"
	Dials   Verb = "r:dials"
	Plan    Verb = "r:plan"
)

// What chairs post.
const (
	Close  Verb = "r:close"
	Rule   Verb = "r:rule"
	Extend Verb = "r:extend" // with args.handle it moves a seat's end date, which only a person may do
	Orient Verb = "r:orient"
)

// What only people post.
const (
	Config  Verb = "r:config"
	Grant   Verb = "r:grant"
	Approve Verb = "r:approve"
	Deny    Verb = "r:deny"
	Revoke  Verb = "r:revoke"
	Redact  Verb = "r:redact"
)

// What the host posts.
const (
	Open     Verb = "r:open"
	Seat     Verb = "r:seat"
	Return   Verb = "r:return"
	Leave    Verb = "r:leave"
	End      Verb = "r:end"
	Closing  Verb = "r:closing"
	Digest   Verb = "r:digest"
	Stuck    Verb = "r:stuck"
	Lapse    Verb = "r:lapse"
	Restore  Verb = "r:restore"
	Rewind   Verb = "r:rewind"
	Undefer  Verb = "r:undefer"
	Complete Verb = "r:complete"
)

// What the programs that land work and run agents post.
const (
	Land     Verb = "r:land"
	SendBack Verb = "r:sendback"
	Ran      Verb = "r:ran"
)

// What the board and imports post on behalf of names that are no seats.
const (
	Move   Verb = "r:move"
	Reopen Verb = "r:reopen"
	Note   Verb = "r:note"
	Attach Verb = "r:attach"
	Bump   Verb = "r:bump"
)

// Args are a verb's machine tokens. Each verb uses a few; docs/format.md says which.
// The tag since gives the version that added one.
type Args struct {
	// Seats.
	Handle   string   `json:"handle,omitzero"`
	Key      string   `json:"key,omitzero"`
	Way      string   `json:"way,omitzero"` // how a seat came, came back or left
	Roles    []string `json:"roles,omitempty"`
	Chair    bool     `json:"chair,omitzero"`
	Steward  string   `json:"steward,omitzero"`
	Parent   string   `json:"parent,omitzero"`
	Custody  string   `json:"custody,omitzero"`
	Ends     Time     `json:"ends,omitzero"`
	Autonomy string   `json:"autonomy,omitzero"`
	Cadence  string   `json:"cadence,omitzero"`
	Session  string   `json:"session,omitzero"`
	Request  string   `json:"request,omitzero"` // a request to return, or a draft
	Reviewer bool     `json:"reviewer,omitzero" since:"2"`

	// Needs.
	Set      []string `json:"set,omitempty"` // the fields that this post gives a value, even an empty one
	Priority *int     `json:"priority,omitzero"`
	After    []int64  `json:"after,omitempty"`
	Files    []string `json:"files,omitempty"`
	Item     string   `json:"item,omitzero"`
	Review   bool     `json:"review,omitzero"`
	Picked   bool     `json:"picked,omitzero"` // the room chose the need
	Note     string   `json:"note,omitzero"`
	Branch   string   `json:"branch,omitzero"`
	Commit   string   `json:"commit,omitzero"`
	Reviewed string   `json:"reviewed,omitzero"` // "agent" or "human": on whose word a held post went out
	Ruling   string   `json:"ruling,omitzero"`
	Next     int64    `json:"next,omitzero"`
	All      bool     `json:"all,omitzero"`
	Needs    []int64  `json:"needs,omitempty"`

	// Plans.
	Under    int64  `json:"under,omitzero" since:"2"` // a need's parent
	Epic     bool   `json:"epic,omitzero" since:"2"`
	Defer    string `json:"defer,omitzero" since:"2"`    // a time, a duration from the entry's, or "someday"
	Plan     string `json:"plan,omitzero" since:"2"`     // a plan's name and, for one of its needs, a slash and a key
	Children bool   `json:"children,omitzero" since:"2"` // a ruling takes in the needs below

	// Landing and running.
	Uncommitted int      `json:"uncommitted,omitzero" since:"2"` // how many paths were
	Land        string   `json:"land,omitzero" since:"2"`        // the branch to land on
	Attempts    int      `json:"attempts,omitzero" since:"2"`    // how many a need gets
	Attempt     bool     `json:"attempt,omitzero" since:"2"`     // this uses one
	Managed     bool     `json:"managed,omitzero" since:"2"`     // the seat is given its needs by a program
	Landing     *Landing `json:"landing,omitzero" since:"2"`
	Check       *Check   `json:"check,omitzero" since:"2"`
	Run         *Run     `json:"run,omitzero" since:"2"`

	Reached int64 `json:"reached,omitzero" since:"2"` // where the log had ended before the database went back

	// Settings.
	Name  string `json:"name,omitzero"`
	Value string `json:"value,omitzero"`

	// The board and imports.
	By       string `json:"by,omitzero"` // a byline: who the poster says did this
	Assignee string `json:"assignee,omitzero"`
	State    string `json:"state,omitzero"`
	Score    int64  `json:"score,omitzero"`
	When     Time   `json:"when,omitzero"`    // the time in the tracker that it came from
	Source   string `json:"source,omitzero"`  // what an import knows this by
	Updated  Time   `json:"updated,omitzero"` // an imported need's last change in that tracker
	Digest   string `json:"digest,omitzero"`  // lets a later import tell that the task has changed there
}

// A Landing says where a need's commit came onto a branch.
type Landing struct {
	Merged string `json:"merged"`          // the commit of the branch that brought it
	Before string `json:"before,omitzero"` // the need's commits are those that this one lacks
	Start  string `json:"start,omitzero"`  // the commit at which the need was claimed
	Pushed string `json:"pushed,omitzero"` // the remote's branch that has it, such as origin/main
}

// A Check is the result of one. Its command line and its output are words.
type Check struct {
	Commit   string `json:"commit"`
	Exit     int    `json:"exit"` // -1 if a signal ended it
	TimedOut bool   `json:"timedOut,omitzero"`
	Flaky    bool   `json:"flaky,omitzero"` // the same commit failed before it passed
	Millis   int64  `json:"millis"`
}

// Passed reports whether the check did.
func (c *Check) Passed() bool { return c.Exit == 0 && !c.TimedOut }

// A Run is one run of an agent. A figure that its host did not report is absent, which is not zero.
type Run struct {
	Host      string `json:"host"`
	Millis    int64  `json:"millis"`
	TokensIn  *int64 `json:"tokensIn,omitzero"`
	TokensOut *int64 `json:"tokensOut,omitzero"`
	MicroUSD  *int64 `json:"microUSD,omitzero"`
}

// Words are all of an entry's free text.
type Words struct {
	Salt         string     `json:"salt,omitzero"`
	Title        string     `json:"title,omitzero"`
	Summary      string     `json:"summary,omitzero"`
	Doing        string     `json:"doing,omitzero"`
	Shipped      string     `json:"shipped,omitzero"`
	Where        string     `json:"where,omitzero"`
	Tags         []string   `json:"tags,omitempty"`
	Dependencies []string   `json:"dependencies,omitempty"` // a board task's, as given
	Artifacts    []Artifact `json:"artifacts,omitempty"`
	Text         string     `json:"text,omitzero"`
	Detail       string     `json:"detail,omitzero"`
	Command      string     `json:"command,omitzero" since:"2"` // a check's, whose output is the detail
}

// An Artifact is a link that the board attaches to a need.
type Artifact struct {
	Type  string `json:"type"`
	URL   string `json:"url"`
	Label string `json:"label"`
}
