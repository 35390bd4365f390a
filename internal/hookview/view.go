// Package hookview is what a room tells the hooks of agent hosts, and the rule by which they deny a tool call.
package hookview

import (
	"cmp"

	"dispatchroom/room"
)

// A Request is what a hook asks on behalf of one conversation.
type Request struct {
	// Seat is the conversation's, or empty if that is not known.
	Seat string `json:"seat,omitzero"`
	// Edits are the files that it is about to change.
	Edits []Edit `json:"edits,omitempty"`
	// Here also asks for the seats that last worked in the caller's worktree.
	Here bool `json:"here,omitzero"`
	// Ending says that it is about to end its turn.
	Ending bool `json:"ending,omitzero"`
}

// An Edit is a file in one of the project's worktrees.
type Edit struct {
	Worktree string `json:"worktree"`
	Path     string `json:"path"` // relative to Worktree
}

// A View answers a [Request].
type View struct {
	Room string `json:"room"`
	// Seat is nil unless the request names an agent that still sits in the room.
	Seat     *Seat     `json:"seat,omitzero"`
	Here     []*Seat   `json:"here,omitempty"`
	Overlaps []Overlap `json:"overlaps,omitempty"`
	// Unreported is the work on which a seat that is ending its turn owes a word.
	Unreported []Work `json:"unreported,omitempty"`
}

// A Seat comes with its pause, and its unread ruling and panics. Its other news is not counted.
type Seat struct {
	room.Notices
	Me *room.Seat `json:"me"`
}

// An Overlap is an edit to a path that another seat holds.
type Overlap struct {
	Edit
	Need *room.Need `json:"need"`
	// Joined is the worktree from which the holder joined, if that is on the caller's machine.
	Joined string `json:"joined,omitzero"`
}

// Work is a need that a seat holds, or whose review it has claimed.
type Work struct {
	Need   int64 `json:"need"`
	Review bool  `json:"review,omitzero"`
	// Since is when the seat got it, or went back to it after a pause.
	Since room.Time `json:"since"`
}

// A Verdict says whether a tool call may run.
type Verdict struct {
	// Pause or Held, if set, denies the call.
	Pause *room.Post
	Held  *Overlap
	// Warnings are edits to paths that are held in other worktrees.
	Warnings []Overlap
}

// Judge decides on a tool call that is neither the room's own nor one that only reads. Since an
// agent can change worktree, moved returns where a seat that joined from one works now, or "".
func (v *View) Judge(moved func(joined, handle string) string) Verdict {
	if v.Seat == nil {
		return Verdict{}
	}
	if v.Seat.Pause != nil {
		return Verdict{Pause: v.Seat.Pause}
	}
	for _, o := range v.Overlaps {
		if o.Joined != "" && cmp.Or(moved(o.Joined, o.Need.Holder), o.Joined) == o.Worktree {
			return Verdict{Held: &o}
		}
	}
	return Verdict{Warnings: v.Overlaps}
}
