package room

import (
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// The room's vocabulary, defined where the format and the rules are.
// Values of these types that a call returns are shared and must not be changed.
type (
	// Need is a piece of work.
	Need = rules.Need
	// Seat is a participant.
	Seat = rules.Seat
	// Tally counts needs by state.
	Tally = rules.Tally
	// Settings are the room's settings.
	Settings = rules.Settings
	// Span is a duration that reads 90s, 12h or 7d.
	Span = rules.Span
	// Error is a refusal.
	Error = rules.Error
	// Time is a moment to the millisecond.
	Time = record.Time
)

// A Post is an entry as views show it. A struck one has no words.
type Post struct {
	record.Entry
	Struck  bool    `json:"struck,omitzero"`
	Asks    bool    `json:"asks,omitzero"`    // it was posted as a question, a blocker or a message to a person
	Answers int64   `json:"answers,omitzero"` // the one of those that it answered
	Title   string  `json:"title,omitzero"`   // of the need that it is about
	Needs   []*Need `json:"needs,omitempty"`  // the first of those that a host's notice lists
	// State is where the need that it posts, or is about, stands now.
	State   rules.NeedState `json:"state,omitzero"`
	Landing bool            `json:"landing,omitzero"` // that need awaits only landing
}

// Notices go with every result. A front shows the pause first, then the panics, the
// result, the ruling, and the unread count last. Those of a look without a seat have only Room and Now.
type Notices struct {
	Room  string `json:"room"` // its name
	Now   Time   `json:"now"`
	Seat  string `json:"seat,omitzero"`
	Pause *Post  `json:"pause,omitzero"` // the pause that holds the caller: its own, its parent's or the room's
	// Ruling is an unread redirect or stand_down, of which a busy seat may not even have seen the pause.
	Ruling *Post   `json:"ruling,omitzero"`
	Panics []*Post `json:"panics,omitempty"`
	Unread int     `json:"unread,omitzero"` // at most [MaxUnread], which means "or more"
}

// MaxUnread is where the count of unread posts stops.
const MaxUnread = 100

// A Receipt is the result of a write.
type Receipt struct {
	Notices
	// Post is what was written. It is nil if a draft was held, or a claim found nothing ready.
	Post *Post `json:"post,omitzero"`
	// Draft is what the autonomy dial kept from being posted.
	Draft *Draft `json:"draft,omitzero"`
	// Repeat says that this was a retry and Post is the first call's.
	Repeat bool `json:"repeat,omitzero"`
	// Caution says why the post may not reach the seat that it is addressed to.
	Caution string `json:"caution,omitzero"`

	Need      *Need    `json:"need,omitzero"`       // the need concerned, as it is now
	Work      *Work    `json:"work,omitzero"`       // for a claim, all that is needed to start
	Freed     []int64  `json:"freed,omitempty"`     // needs that no longer wait
	Released  []int64  `json:"released,omitempty"`  // claims that were given up
	Completed []int64  `json:"completed,omitempty"` // epics that closed with it
	Kept      []int64  `json:"kept,omitempty"`      // claims of a revoked seat that its pause keeps until a ruling
	Holds     []int64  `json:"holds,omitempty"`     // what the caller holds now
	Passed    []Passed `json:"passed,omitempty"`    // for a claim that took nothing, the first ready needs
	Tally     Tally    `json:"tally"`
	Autonomy  string   `json:"autonomy,omitzero"` // the caller's dial; empty is unset
	Reviewer  bool     `json:"reviewer,omitzero"` // the caller is one
	Managed   bool     `json:"managed,omitzero"`  // a program claims for the caller

	// LandsOn is the branch on which Need must be to be done, if any.
	LandsOn string `json:"landsOn,omitzero"`
	// Uncommitted names the first of the paths that a done or a release left so.
	Uncommitted []string `json:"uncommitted,omitempty"`
	// Needs has, for an edit or a ruling of several, each as it is now. Post is then the last one's.
	Needs []*Need `json:"needs,omitempty"`
	// Next is the claim that a done went on to. The notices of both are as they stand after it.
	Next *Receipt `json:"next,omitzero"`
	// News is a claim's, if it was asked for. It leaves out that needs were posted or claimed, and has no table.
	News *News `json:"news,omitzero"`
	// Finished says of a claim that the room has needs, and none is live.
	Finished bool `json:"finished,omitzero"`
	// Interrupted says of a claim that took nothing that waiting would end at once, since there is something to tell.
	Interrupted bool `json:"interrupted,omitzero"`
}

// Passed is a ready need that a claim did not take.
type Passed struct {
	Need      *Need  `json:"need"`
	Why       string `json:"why"`
	Other     *Need  `json:"other,omitzero"`     // the held need whose files are in the way
	MayChoose bool   `json:"mayChoose,omitzero"` // the seat could take the role by itself
}

// The values of [Passed.Why].
const (
	PassedAddressee = "addressee"
	PassedRole      = "role"
	PassedReleased  = "released"
	PassedReviewer  = "reviewer" // the seat is one, and takes other work only if it is addressed to it or its roles
	PassedFiles     = "files"
)

// A Draft is a post that waits for its seat's human.
type Draft struct {
	ID    string       `json:"id"`
	Entry record.Entry `json:"entry"` // has no seq, id or signature
}

// Work is a need with its words and what its holder should know.
type Work struct {
	Need   *Need    `json:"need"`
	Text   string   `json:"text,omitzero"`
	Detail string   `json:"detail,omitzero"`
	Notes  []*Post  `json:"notes,omitempty"` // the holders' last reports; with Need.Prior, the handover
	After  []Before `json:"after,omitempty"` // a claim's also has what it waited for through parents and epics

	Shipped string   `json:"shipped,omitzero"` // what its done said, if it is done or in review
	Where   string   `json:"where,omitzero"`   // likewise
	Parent  *Work    `json:"parent,omitzero"`  // with only its need and text
	Drafts  []*Draft `json:"drafts,omitempty"` // a thread's: held posts about it; their words are for chairs, people and their own seat

	// A claim and a briefing alone have these.
	Heard  []*Post  `json:"heard,omitempty"`  // the last rulings and messages of others on its thread
	Nearby []Before `json:"nearby,omitempty"` // done needs that touched its files
	Canon  []*Post  `json:"canon,omitempty"`  // a claim's: the standing notes for the seat that it has not seen
}

// Before is a prerequisite, or other work that came first. Its Need has the branch and commit where it was done.
type Before struct {
	Need    *Need  `json:"need"`
	Shipped string `json:"shipped,omitzero"`
	Lacking bool   `json:"lacking,omitzero"` // the caller's HEAD does not have that commit
	Merge   string `json:"merge,omitzero"`   // then, the main or landing branch, if that has it
	Path    string `json:"path,omitzero"`    // for nearby work, a path that overlaps
}

// A Table is the head of the status table: holders first, then the recently active.
type Table struct {
	Rows []*Seat `json:"rows"`
	More int     `json:"more,omitzero"` // live seats that are not shown
	// Gone names the agents among Rows that hold work and have no session open. Only a ledger has it.
	Gone []string `json:"gone,omitempty"`
}

// News is a page of posts. It moves no cursor until it is given to [Caller.Pass].
type News struct {
	Notices         // Unread and Panics count Posts too
	Posts   []*Post `json:"posts"`
	Read    int64   `json:"read"`    // the reader's cursor
	From    int64   `json:"from"`    // the cursor that the page starts after
	Through int64   `json:"through"` // the cursor after all of Posts
	More    bool    `json:"more,omitzero"`
	Table   Table   `json:"table"`
	// Finished says that the last live need has ended since the cursor.
	Finished bool `json:"finished,omitzero"`
}

// Cursor returns the cursor after the first n posts of the page.
func (n *News) Cursor(shown int) int64 {
	if shown >= len(n.Posts) {
		return n.Through
	}
	return n.Posts[shown].Seq - 1
}

// Tells reports whether the page, with so many of its posts shown, says anything that should not be said twice.
func (n *News) Tells(shown int) bool { return shown > 0 || n.Finished }

// A Ledger is a page of needs.
type Ledger struct {
	Notices
	Needs    []*Need  `json:"needs"`
	Page     int      `json:"page"`
	More     bool     `json:"more,omitzero"`
	Tally    Tally    `json:"tally"`            // of the needs that the filter picks, whatever their state
	Partial  bool     `json:"partial,omitzero"` // a query matches more needs than Tally has counted
	Depths   []int    `json:"depths,omitempty"` // in a tree, how far down each of Needs stands
	Drafts   []*Draft `json:"drafts,omitempty"` // that wait; as in [Work]
	Aging    int      `json:"aging,omitzero"`   // at most [MaxUnread], which means "or more"
	Settings Settings `json:"settings"`         // Need.Aging takes Settings.Aging
	// Facets, if asked for, counts the needs that the filter and the state pick. A query does not narrow them.
	Facets *store.Facets `json:"facets,omitzero"`

	// The overview alone has these.
	Table     Table    `json:"table,omitzero"`
	Paused    []string `json:"paused,omitempty"` // seats that wait for a ruling
	RoomPause bool     `json:"roomPause,omitzero"`
	Landing   *Landing `json:"landing,omitzero"`
}

// A Thread is a need with a stretch of its posts, oldest first. For a post
// that is no need, Work is nil and Posts holds that post.
type Thread struct {
	Notices
	Work       *Work   `json:"work,omitzero"`
	Dependents []int64 `json:"dependents,omitempty"`
	Children   []*Need `json:"children,omitempty"` // the first of them
	Caution    string  `json:"caution,omitzero"`   // why no seat could claim it, though it is open
	Posts      []*Post `json:"posts"`
	Older      bool    `json:"older,omitzero"` // there are posts before these
}

// Orientation is the room's rules in the chair's words. Each post's For names its section.
type Orientation struct {
	Text     *Post   `json:"text,omitzero"`
	Sections []*Post `json:"sections,omitempty"`
	Canon    []*Post `json:"canon,omitempty"`
}

// A Briefing is a seat's whole situation.
type Briefing struct {
	Notices
	// Me is nil when a bare join found no single seat; Choices then says what there is.
	Me      *Seat    `json:"me,omitzero"`
	Choices []Choice `json:"choices,omitempty"`
	ByCode  bool     `json:"byCode,omitzero"` // a new seat needs a pairing code

	Way         string      `json:"way,omitzero"`      // how this call seated it; empty if it was seated already
	Shared      bool        `json:"shared,omitzero"`   // the connection holds several seats, so calls need `as`
	Remarks     []string    `json:"remarks,omitempty"` // the host's own words, such as that another session is open
	Land        string      `json:"land,omitzero"`     // the room's landing branch
	Orientation Orientation `json:"orientation"`
	Held        []*Work     `json:"held,omitempty"`  // the first few of Me.Holds
	Ready       []*Need     `json:"ready,omitempty"` // the first few that it could claim
	Table       Table       `json:"table"`
	Tally       Tally       `json:"tally"`
}

// A Choice is a seat that a connection holds, or that has worked in its worktree.
type Choice struct {
	Seat *Seat `json:"seat"`
	Here bool  `json:"here,omitzero"` // this connection holds it
	Open bool  `json:"open,omitzero"` // it has a session in a running process
}

// A Roster lists every seat.
type Roster struct {
	Notices
	Seats []Member `json:"seats"`
}

// A Member is a line of the roster.
type Member struct {
	*Seat
	Paused   bool   `json:"paused,omitzero"` // by its own pause, its parent's or the room's
	Open     bool   `json:"open,omitzero"`   // it has a session in a running process
	Worktree string `json:"worktree,omitzero"`
}

// Waiting is what waits on a person. Each list of needs holds the first
// [MaxWaiting]; Tally has the whole counts.
type Waiting struct {
	Notices
	RoomPause *Post    `json:"roomPause,omitzero"`
	Pauses    []Pause  `json:"pauses,omitempty"`
	Questions []*Post  `json:"questions,omitempty"`
	Blockers  []Report `json:"blockers,omitempty"`
	Reviews   []Report `json:"reviews,omitempty"`
	Stalled   []Report `json:"stalled,omitempty"` // needs that have used their attempts, with the last failure
	Landing   *Landing `json:"landing,omitzero"`
	Stuck     []*Need  `json:"stuck,omitempty"`
	Drafts    []*Draft `json:"drafts,omitempty"`
	Returns   []Return `json:"returns,omitempty"`
	Closing   []*Seat  `json:"closing,omitempty"`
	Tally     Tally    `json:"tally"`
	Asked     int64    `json:"asked,omitzero"` // how many questions and blockers wait in all

	// These wait on agents, and can be withdrawn.
	Invitations []OpenInvitation `json:"invitations,omitempty"`
	Approvals   []Return         `json:"approvals,omitempty"`
}

// Landing is the state of the queue of needs that await only that. There is none while it is empty and nothing is amiss.
type Landing struct {
	Needs []*Need `json:"needs"` // the first [MaxWaiting]
	// Idle says that work waits, and nothing is landing it.
	Idle     bool          `json:"idle,omitzero"`
	Checking []int64       `json:"checking,omitempty"` // the needs whose check runs now
	Waits    []LandingWait `json:"waits,omitempty"`
	Alerts   []*Post       `json:"alerts,omitempty"` // what only a person can mend
}

// A LandingWait says why a need has not landed or, without one, why none has.
type LandingWait = store.LandingWait

// MaxWaiting bounds each list of needs in [Waiting].
const MaxWaiting = 20

// A Pause is a paused seat and the words that paused it.
type Pause struct {
	Seat *Seat `json:"seat"`
	Post *Post `json:"post"`
}

// A Report is a need and the blocker or the done that waits, if there is one.
type Report struct {
	Need *Need `json:"need"`
	Post *Post `json:"post,omitzero"`
}

// A Return is a seat's request to come back.
type Return struct {
	ID     string `json:"id"`
	Handle string `json:"handle"`
	From   string `json:"from"` // the worktree or address that asked
	At     Time   `json:"at"`
}

// An Inbox says whether a seat has a reason to wake. Reading it moves no cursor.
type Inbox struct {
	Notices
	Ready  *Need `json:"ready,omitzero"`  // the need that a claim would take
	Newest int64 `json:"newest,omitzero"` // the newest of the unread posts that were counted
	Cursor int64 `json:"cursor"`
	Last   int64 `json:"last"` // the seat's last content post
	Head   int64 `json:"head"`

	// InHand has the needs that the seat works on or reviews. They are no reason to wake by themselves.
	InHand []int64 `json:"inHand,omitempty"`
	// Awaiting says that a pause, a draft, a question or a blocker of the seat's waits on someone else.
	Awaiting bool `json:"awaiting,omitzero"`
}

// Due reports whether the seat has news or claimable work and does not wait on a ruling.
func (i *Inbox) Due() bool { return i.Pause == nil && (i.Unread > 0 || i.Ready != nil) }

// An OpenInvitation is one whose code has not been used.
type OpenInvitation struct {
	By       string        `json:"by"`
	Expires  Time          `json:"expires"`  // of the code
	Reserved Time          `json:"reserved"` // until then nobody takes a new handle without a code
	Grant    InviteRequest `json:"grant"`
}

// Info describes a room.
type Info struct {
	Name     string   `json:"name"`
	ID       string   `json:"id"`
	HostKey  string   `json:"hostKey"`
	Posts    int64    `json:"posts"`
	LastPost Time     `json:"lastPost"`
	Tally    Tally    `json:"tally"`
	Settings Settings `json:"settings"`
	// Autonomies has, by person, the setting autonomy.
	Autonomies map[string]string `json:"autonomies,omitempty"`
	Paused     bool              `json:"paused,omitzero"`
	Frozen     bool              `json:"frozen,omitzero"`
	Copy       bool              `json:"copy,omitzero"` // it is of an earlier schema and cannot be migrated, so it is read from a temporary copy
}
