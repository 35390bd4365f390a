package room

import "time"

// A Ref names a post, a need or a cursor: 12, #12, the UUID, or the UUID as a ULID. A need is
// also named by its item, which is written item:4 if it is a number, and by its plan and key, as tally/store.
// The empty Ref names nothing.
type Ref string

// MaxWait is the longest that one call waits. Longer waits are cut to it,
// because hosts give up on a call after a minute.
const MaxWait = 45 * time.Second

// A NeedRequest posts a need or, with Edit, changes one. An edit leaves alone
// each field that is nil, and clears one that points to an empty value.
type NeedRequest struct {
	Edit     Ref       `json:"edit,omitzero"`
	Title    *string   `json:"title,omitzero"`
	Text     *string   `json:"text,omitzero"`
	Detail   *string   `json:"detail,omitzero"`
	For      *string   `json:"for,omitzero"` // "all" is the same as empty
	To       *string   `json:"to,omitzero"`  // likewise
	Priority *int      `json:"priority,omitzero"`
	After    *[]Ref    `json:"after,omitzero"`
	Files    *[]string `json:"files,omitzero"`
	Tags     *[]string `json:"tags,omitzero"`
	Item     *string   `json:"item,omitzero"`
	Review   *bool     `json:"review,omitzero"`
	Parent   *Ref      `json:"parent,omitzero"`
	Epic     *bool     `json:"epic,omitzero"`
	Defer    *string   `json:"defer,omitzero"` // a date, a duration or "someday"
	Reviewed bool      `json:"reviewed,omitzero"`

	// Also lists more needs that get the same edit, all or none.
	Also []Ref `json:"also,omitempty"`
	// These change a list in place.
	AddTags     []string `json:"addTags,omitempty"`
	RemoveTags  []string `json:"removeTags,omitempty"`
	AddAfter    []Ref    `json:"addAfter,omitempty"`
	RemoveAfter []Ref    `json:"removeAfter,omitempty"`
}

// A ClaimRequest claims a need, or the best ready one if Need is empty.
type ClaimRequest struct {
	Need     Ref      `json:"need,omitzero"`
	Wait     Span     `json:"wait,omitzero"`
	Files    []string `json:"files,omitempty"`
	Reviewed bool     `json:"reviewed,omitzero"`

	// Tags and Parent narrow the choice to needs that have all the tags, and that stand below that need.
	Tags   []string `json:"tags,omitempty"`
	Parent Ref      `json:"parent,omitzero"`
	Brief
}

// Brief says what a claim brings beside its need.
type Brief struct {
	// News has the receipt bring the caller's unread news, to be given to [Caller.Pass]. Such news also ends a wait.
	News bool `json:"news,omitzero"`
	// CanonSeen is the newest canon note that the caller has been shown.
	CanonSeen int64 `json:"canonSeen,omitzero"`
}

// A StatusRequest reports progress. Without Need it is about the one need that
// the seat holds, or about no need if it holds none or several.
type StatusRequest struct {
	Doing    string `json:"doing"`
	Need     Ref    `json:"need,omitzero"`
	Text     string `json:"text,omitzero"`
	Note     string `json:"note,omitzero"` // update, finding, question or blocker
	Reviewed bool   `json:"reviewed,omitzero"`
}

// A DoneRequest finishes a need.
type DoneRequest struct {
	Shipped  string `json:"shipped"`
	Where    string `json:"where"` // in a git worktree, its branch and commit by default
	Need     Ref    `json:"need,omitzero"`
	Reviewed bool   `json:"reviewed,omitzero"`

	// Commit names the work where done means landed and the room cannot see the caller's worktree: a commit's full name, or "none".
	Commit string `json:"commit,omitzero"`

	// Claim goes on to claim the next need, waiting up to Wait for one, unless the done is held or refused.
	Claim bool `json:"claim,omitzero"`
	Wait  Span `json:"wait,omitzero"`
	Brief
}

// A ReleaseRequest gives a need back, optionally to wait for more needs.
type ReleaseRequest struct {
	Why      string `json:"why"`
	Need     Ref    `json:"need,omitzero"`
	After    []Ref  `json:"after,omitempty"`
	Reviewed bool   `json:"reviewed,omitzero"`
}

// A PauseRequest pauses the caller. A person names a Seat, or All for the room.
type PauseRequest struct {
	Direction string `json:"direction"`
	Need      Ref    `json:"need,omitzero"`
	Seat      string `json:"seat,omitzero"`
	All       bool   `json:"all,omitzero"`
}

// A PostRequest posts a message.
type PostRequest struct {
	Text     string `json:"text"`
	Summary  string `json:"summary,omitzero"`
	Kind     string `json:"kind,omitzero"` // message, whisper or scratch
	To       string `json:"to,omitzero"`
	For      string `json:"for,omitzero"`
	Re       Ref    `json:"re,omitzero"`
	Verb     string `json:"verb,omitzero"` // ack, refuse, strike or bye
	Panic    bool   `json:"panic,omitzero"`
	Reviewed bool   `json:"reviewed,omitzero"`
}

// A RuleRequest is a chair's ruling, one of [Rulings]. A ruling on a pause
// names the Seat, a Need that it holds, or All for the room's pause. For dismiss, Need is the question.
type RuleRequest struct {
	Ruling   string `json:"ruling"`
	Need     Ref    `json:"need,omitzero"`
	Seat     string `json:"seat,omitzero"`
	All      bool   `json:"all,omitzero"`
	Next     Ref    `json:"next,omitzero"`
	Text     string `json:"text,omitzero"`
	Reviewed bool   `json:"reviewed,omitzero"`

	// Also lists more needs that get the same ruling, all or none.
	Also []Ref `json:"also,omitempty"`
	// Children has a close invalidate the live needs below, and has reopen take in those that were closed so.
	Children bool `json:"children,omitzero"`
}

// A ReadRequest reads on from the caller's cursor, or from Cursor.
type ReadRequest struct {
	Cursor Ref  `json:"cursor,omitzero"`
	Wait   Span `json:"wait,omitzero"`
	All    bool `json:"all,omitzero"` // every post, not only those that concern the caller
}

// A LedgerRequest lists needs. With no filter it gives the overview: a page of
// held needs, a page of open ones, and the status table.
type LedgerRequest struct {
	Query    string `json:"query,omitzero"`
	State    string `json:"state,omitzero"` // a need's state, or ready, stuck, deferred, landing, aging, all or seats; empty is every live one
	Holder   string `json:"holder,omitzero"`
	Tag      string `json:"tag,omitzero"`
	Page     int    `json:"page,omitzero"`     // from 1
	PageSize int    `json:"pageSize,omitzero"` // 0 is [LedgerPage]; a negative size is unpaged

	Tags     *[]string `json:"tags,omitzero"` // it has all of these, and Tag
	Priority *int      `json:"priority,omitzero"`
	Parent   Ref       `json:"parent,omitzero"` // it stands below this need, at any depth
	Since    string    `json:"since,omitzero"`  // its thread has a post since a date, or within a duration
	Sort     string    `json:"sort,omitzero"`   // one of [LedgerSorts]; by default needs come by state, then priority
	Plan     string    `json:"plan,omitzero"`   // the plan that posted it
	Facets   bool      `json:"facets,omitzero"` // count by tag, priority and plan too
	// Tree lists each need under its ancestors. Without State it has the finished children of live needs too.
	Tree bool `json:"tree,omitzero"`
}

// LedgerPage is the usual number of needs on a page of the ledger.
const LedgerPage = 20

// A ThreadRequest reads a need with a stretch of its thread, or any other single post.
type ThreadRequest struct {
	Need  Ref `json:"need"`
	Skip  int `json:"skip,omitzero"`  // how many of the newest posts to leave out
	Limit int `json:"limit,omitzero"` // how many before those to return; negative is all
}

// A JoinRequest takes a seat. An empty one restores the connection's situation.
type JoinRequest struct {
	As       string   `json:"as,omitzero"`
	Code     string   `json:"code,omitzero"`
	Handle   string   `json:"handle,omitzero"`
	Roles    []string `json:"roles,omitempty"`
	Autonomy string   `json:"autonomy,omitzero"`
	Cadence  string   `json:"cadence,omitzero"`
	Resume   bool     `json:"resume,omitzero"`
}

// A Launch is the seat that a person wrote into a host's configuration.
type Launch struct {
	Seat     string   `json:"seat"`
	Roles    []string `json:"roles,omitempty"`
	Chair    bool     `json:"chair,omitzero"`
	Reviewer bool     `json:"reviewer,omitzero"`
	Autonomy string   `json:"autonomy,omitzero"`
	Cadence  string   `json:"cadence,omitzero"`
}

// An OrientRequest sets the room's orientation or, with Section, that section's
// description. Empty text removes it.
type OrientRequest struct {
	Section string `json:"section,omitzero"`
	Text    string `json:"text"`
}
