package rules

import (
	"cmp"
	"slices"
	"time"

	"dispatchroom/room/record"
)

// The custodies: what a seat needs in order to come back after its session.
const (
	CustodySession    = "session"    // a new code
	CustodyCheckedIn  = "checked-in" // its steward's approval, each time
	CustodyUnattended = "unattended" // its standing key
)

// The positions of the autonomy and cadence dials.
const (
	AutonomyRun       = "run"
	AutonomyInterject = "interject"
	AutonomyReview    = "review"
	CadenceScheduler  = "scheduler"
	CadenceHuman      = "human"
)

// The values of args.way.
const (
	// How a seat comes. A launch and a code also bring one back.
	WayLaunch = "launch"
	WayWalkIn = "walk-in"
	WayCode   = "code"
	WayChild  = "child"
	WayPerson = "person"
	WayBoard  = "board"
	WayLander = "lander"
	WayRekey  = "rekey" // an existing seat gets a new key

	// How a seat comes back.
	WayStanding = "standing-key"
	WayApproval = "approval"
	WayToken    = "token"

	// How a session ends. An idle end is also a way back.
	WayExit    = "exit"
	WayDied    = "died"
	WayIdle    = "idle"
	WayResumed = "resumed"

	// What a person approves.
	WayReturn = "return"
	WayDraft  = "draft"

	// A claim or a release of a need's review.
	WayReview = "review"
)

// The values of [Seat.Ended].
const (
	EndedByDate       = "ended"
	EndedByRevocation = "revoked"
	EndedWithParent   = "left"
)

// A Seat is a grant, and what its holder has done with it.
type Seat struct {
	Handle   string      `json:"handle"`
	Key      string      `json:"key"`
	Way      string      `json:"way"`
	Roles    []string    `json:"roles,omitempty"`
	Chair    bool        `json:"chair,omitzero"`
	Reviewer bool        `json:"reviewer,omitzero"`
	Managed  bool        `json:"managed,omitzero"` // a program claims for it
	Steward  string      `json:"steward,omitzero"`
	Custody  string      `json:"custody,omitzero"`
	Joined   int64       `json:"joined"` // the entry that seated it
	Granted  record.Time `json:"granted"`
	Ends     record.Time `json:"ends,omitzero"` // zero for people, the board and the lander
	Warned   bool        `json:"warned,omitzero"`
	Ended    string      `json:"ended,omitzero"`
	// Version is the last entry that changed the grant.
	Version int64 `json:"version"`
	// Chosen names those of roles, autonomy and cadence that a person set otherwise than by launch flags.
	Chosen []string `json:"chosen,omitempty"`
	// RolesGranted says that a person has replaced the roles that the seat named for itself.
	RolesGranted bool `json:"rolesGranted,omitzero"`

	Parent   string   `json:"parent,omitzero"`
	Children []string `json:"children,omitempty"` // those that have not ended
	Sessions []string `json:"sessions,omitempty"` // a child shares one of its parent's
	Approved []string `json:"approved,omitempty"` // the requests to return that its steward approved
	Cleared  string   `json:"cleared,omitzero"`   // the draft that its steward approved

	Dials Dials `json:"dials,omitzero"`
	Floor Dials `json:"floor,omitzero"` // what its human set, which it cannot loosen
	// Defaulted says that the floor's autonomy is its steward's setting.
	Defaulted bool `json:"defaulted,omitzero"`
	Stated    bool `json:"stated,omitzero"` // a status has stated the present dials

	Pause   int64   `json:"pause,omitzero"` // the entry of its own pause
	Ruled   int64   `json:"ruled,omitzero"` // its last redirect or stand_down
	Away    bool    `json:"away,omitzero"`  // it said bye
	Holds   []int64 `json:"holds,omitempty"`
	Handed  []int64 `json:"handed,omitempty"` // those of Holds that it was given and has not taken up
	Reviews int64   `json:"reviews,omitzero"` // the need whose review it has claimed
	Asked   int64   `json:"asked,omitzero"`   // its newest question outside any need that waits
	Lost    []Loss  `json:"lost,omitempty"`   // the last few needs that left it by no call of its own

	Doing string      `json:"doing,omitzero"`
	At    record.Time `json:"at,omitzero"`
	Row   int64       `json:"row,omitzero"`   // the entry that set Doing
	About int64       `json:"about,omitzero"` // the need whose claim or progress Doing reports
	Last  int64       `json:"last,omitzero"`  // its last entry
}

// A Loss is a need that a seat may believe it holds, until it has read the entry that took it.
type Loss struct {
	Need int64 `json:"need"`
	Seq  int64 `json:"seq"`
}

// Dials say how much a seat's human sees first, and what wakes the seat. Empty is unset.
type Dials struct {
	Autonomy string `json:"autonomy,omitzero"`
	Cadence  string `json:"cadence,omitzero"`
}

// Stated returns the dials as a status states them.
func (d Dials) Stated() Dials {
	return Dials{cmp.Or(d.Autonomy, "default"), cmp.Or(d.Cadence, "default")}
}

// Person reports whether a human, not an agent, signs with this seat.
func (s *Seat) Person() bool { return s.Way == WayPerson }

// Agent reports whether the seat is neither a person's nor one of the room's own programs'.
func (s *Seat) Agent() bool { return s.Way != WayPerson && s.Way != WayBoard && s.Way != WayLander }

// Root returns the handle of the seat whose connection this one shares: its parent's, or its own.
func (s *Seat) Root() string { return cmp.Or(s.Parent, s.Handle) }

// Judges reports whether the seat has a power over others' work, which only a person gives.
func (s *Seat) Judges() bool { return s.Chair || s.Reviewer }

// Alive reports whether the grant holds at a moment.
func (s *Seat) Alive(at record.Time) bool { return s.Ended == "" && (s.Ends == 0 || at < s.Ends) }

// HasRole reports whether work for a role is the seat's to take. Chairs have the role "chair".
func (s *Seat) HasRole(role string) bool {
	return role == "" || slices.Contains(s.Roles, role) || s.Chair && role == ChairRole
}

// AllRoles returns the seat's roles, with that of the chairs if it is one.
func (s *Seat) AllRoles() []string {
	if s.Chair && !slices.Contains(s.Roles, ChairRole) {
		return append(slices.Clip(s.Roles), ChairRole)
	}
	return s.Roles
}

// Governs reports whether the seat is the person who answers for another, or the owner.
func (s *Seat) Governs(other *Seat) bool {
	return s.Person() && (s.Handle == Owner || s.Handle == other.Steward)
}

// Closing returns when the host gives notice of the seat's end: with a tenth
// of the grant left, and no earlier than three days before.
func (s *Seat) Closing() record.Time {
	return s.Ends.Add(-min(s.Ends.Sub(s.Granted)/10, 3*day))
}

// How often the host looks for the death of a child's connection, and of a reviewer's that others wait for.
const (
	childCheck    = time.Minute
	reviewerCheck = 10 * time.Second
)

// Never is later than any other time.
const Never = record.Time(1 << 62)

// Due returns when the host must next look at the seat.
func (s *Seat) Due(now record.Time) record.Time {
	switch {
	case s.Ended != "" || s.Ends == 0:
		return Never
	case s.Reviews != 0:
		return now.Add(reviewerCheck)
	case s.Parent != "":
		return now.Add(childCheck)
	case s.Warned:
		return s.Ends
	}
	return s.Closing()
}

// CompareSeats orders the status table: holders first, then by their last post, then the newest.
func CompareSeats(a, b *Seat) int {
	return cmp.Or(cmp.Compare(min(len(b.Holds), 1), min(len(a.Holds), 1)), cmp.Compare(b.Row, a.Row), cmp.Compare(b.Joined, a.Joined))
}

const day = 24 * time.Hour
