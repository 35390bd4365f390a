// Package rules says what a room holds: needs, seats and settings, what is true of them, and
// the refusals. Package transition, below it, says what an entry may do to them. Neither does I/O.
//
// The values that a [State] returns are shared: nothing here or in a caller
// may change them or their slices.
package rules

import (
	"time"

	"dispatchroom/room/record"
)

// The handles and audiences that no agent can take.
const (
	Host  = "host"
	Owner = "owner"
	Board = "board"
	All   = "all"
	Canon = "canon"
)

// State is what the rules read of the room as it stood before an entry.
// A lookup of something that does not exist returns nil. Lists of needs ascend.
type State interface {
	Need(n int64) *Need
	Seat(handle string) *Seat
	Fact(seq int64) *Fact
	// LiveSeats returns the seats that have not ended, in any order.
	LiveSeats() []*Seat
	// Dependents returns the needs that come after a need.
	Dependents(n int64) []int64
	// Children returns the needs whose parent a need is.
	Children(n int64) []int64
	// AddressedTo returns the live needs that are addressed to a handle.
	AddressedTo(handle string) []int64
	// InHand returns the needs that are held or in review.
	InHand() []int64
	// Reservations returns the [Need.Reservation] of each need that has one.
	Reservations() []Reservation
	// Questions returns, oldest first, those that wait on a need's thread or, for 0, on none.
	Questions(need int64) []Question
}

// A Fact is the little that the rules need to know of an earlier entry.
type Fact struct {
	ID     string
	Seat   string
	Verb   record.Verb
	Thread int64 // the need in whose thread it stands, or 0
	Struck bool
	Asked  bool // it is or was a question
	Waits  bool // it is a question that nobody has settled
}

// A Head is the room's own state.
type Head struct {
	Charter *Charter // nil before the first entry
	Tally   Tally
}

// A Charter holds what few entries change.
type Charter struct {
	Room        string            `json:"room"`
	HostKey     string            `json:"hostKey"`
	Format      int               `json:"format"` // the version of the newest entry
	Settings    Settings          `json:"settings"`
	Pause       int64             `json:"pause,omitzero"`   // the entry that paused the whole room
	Paused      []string          `json:"paused,omitempty"` // seats with a pause of their own, ended ones too
	Ruled       int64             `json:"ruled,omitzero"`   // the last redirect or stand_down of the whole room
	Orientation int64             `json:"orientation,omitzero"`
	Sections    map[string]int64  `json:"sections,omitempty"` // the entry that describes each section
	Canon       map[string]int64  `json:"canon,omitempty"`    // the newest canon of each section; "" is the room's
	LastPanic   int64             `json:"lastPanic,omitzero"`
	Rewound     int64             `json:"rewound,omitzero"`     // the last entry that found the database to have gone back
	Lander      string            `json:"lander,omitzero"`      // the handle of that seat
	Finished    int64             `json:"finished,omitzero"`    // the last entry that left no need live
	Autonomies  map[string]string `json:"autonomies,omitempty"` // by steward, the dial of the seats that have none
	LastDigest  record.Time       `json:"lastDigest,omitzero"`
}

// Settings are what `dispatch config` changes.
type Settings struct {
	Needs string `json:"needs"` // "any" or "chair"
	Door  string `json:"door"`  // "open" or "code"
	Aging Span   `json:"aging"`
	Idle  Span   `json:"idle"`
	Lease Span   `json:"lease"`         // zero is off
	Land  string `json:"land,omitzero"` // the branch that done work must be on; empty is off
}

// Defaults are a new room's settings.
var Defaults = Settings{Needs: "any", Door: "open", Aging: Span(7 * day), Idle: Span(8 * time.Hour)}

// A Tally holds the running counts, so that no view has to count rows.
type Tally struct {
	Open     int64 `json:"open"` // includes Ready, Stuck and Deferred
	Ready    int64 `json:"ready"`
	Stuck    int64 `json:"stuck"`
	Deferred int64 `json:"deferred"`
	Claimed  int64 `json:"claimed"`
	Blocked  int64 `json:"blocked"`
	Paused   int64 `json:"paused"`
	InReview int64 `json:"in_review"` // includes Landing
	Landing  int64 `json:"landing"`
	Done     int64 `json:"done"`
	Closed   int64 `json:"closed"`
	Seats    int64 `json:"seats"` // that have not ended
}

// Of returns the number of needs in a state.
func (t Tally) Of(state NeedState) int64 { return *t.counter(state) }

func (t *Tally) counter(state NeedState) *int64 {
	switch state {
	case Open:
		return &t.Open
	case Claimed:
		return &t.Claimed
	case Blocked:
		return &t.Blocked
	case Paused:
		return &t.Paused
	case InReview:
		return &t.InReview
	case Done:
		return &t.Done
	}
	return &t.Closed
}

// Add counts needs that are at a stage.
func (t *Tally) Add(stage Stage, count int64) {
	*t.counter(stage.State()) += count
	switch stage {
	case StageReady:
		t.Ready += count
	case StageStuck:
		t.Stuck += count
	case StageDeferred:
		t.Deferred += count
	case StageLanding:
		t.Landing += count
	}
}

// Live returns the number of needs that are neither done nor closed.
func (t Tally) Live() int64 { return t.Open + t.Claimed + t.Blocked + t.Paused + t.InReview }

// Total returns the number of needs.
func (t Tally) Total() int64 { return t.Live() + t.Done + t.Closed }

// At returns the number of needs at a stage.
func (t Tally) At(stage Stage) int64 {
	switch stage {
	case StageReady:
		return t.Ready
	case StageStuck:
		return t.Stuck
	case StageDeferred:
		return t.Deferred
	case StageLanding:
		return t.Landing
	case Stage(InReview):
		return t.InReview - t.Landing
	case StageWaiting:
		return t.Open - t.Ready - t.Stuck - t.Deferred
	}
	return t.Of(stage.State())
}

// A Change is everything that one entry does.
type Change struct {
	Head  Head // its Charter is the same pointer as before unless the entry changed it
	Needs []NeedChange
	Seats []SeatChange

	Thread     int64      // the [Fact.Thread] of the entry
	Threads    []int64    // every need whose thread shows it, ascending
	Deliveries []Delivery // whom it concerns, sorted

	PreviousRow int64     // the post that had set its author's row of the status table, if it replaces that
	Asked       *Question // the question that it is
	Settled     []int64   // the questions that wait no longer
	Answers     int64     // the one of those that it answers
	Struck      int64     // the post that it withdraws
	Redacted    int64     // the post whose words it erases
}

// A NeedChange holds a need before and after an entry. Old is nil for a new one.
type NeedChange struct{ Old, New *Need }

// A SeatChange holds a seat before and after an entry. Old is nil for a new one.
type SeatChange struct{ Old, New *Seat }
