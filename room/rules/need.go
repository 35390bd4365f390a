package rules

import (
	"slices"
	"strconv"
	"strings"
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
	Created  record.Time `json:"created"`
	Touched  record.Time `json:"touched"`         // the last post by a seat on its thread
	Listed   record.Time `json:"listed,omitzero"` // the last digest that named it
	Last     int64       `json:"last"`            // the last entry that changed it
	Source   Sources     `json:"source"`

	After    []int64 `json:"after,omitempty"`
	Waits    []int64 `json:"waits,omitempty"`   // those of After that are not yet satisfied
	Dead     []int64 `json:"dead,omitempty"`    // those of Waits that were invalidated
	Orphaned bool    `json:"orphaned,omitzero"` // its addressee has ended

	Holder    string      `json:"holder,omitzero"` // stays on a need in review or done
	Session   string      `json:"session,omitzero"`
	Since     record.Time `json:"since,omitzero"`     // when the holder got it
	Claims    []string    `json:"claims,omitempty"`   // files that the holder named on top of Files
	Was       NeedState   `json:"was,omitzero"`       // the state that a pause interrupted
	Branch    string      `json:"branch,omitzero"`    // the holder's, at its last post
	Commit    string      `json:"commit,omitzero"`    // likewise
	Notes     []int64     `json:"notes,omitempty"`    // the holders' last few reports
	Asked     int64       `json:"asked,omitzero"`     // a question that nobody has answered
	Follows   []string    `json:"follows,omitempty"`  // other seats that wrote on its thread
	Discussed bool        `json:"discussed,omitzero"` // its thread has a message or a ruling
	Prior     Prior       `json:"prior,omitzero"`

	Ruling   string `json:"ruling,omitzero"` // how it was closed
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
}

// Prior is what the last holder left behind.
type Prior struct {
	Seat   string `json:"seat,omitzero"`
	Branch string `json:"branch,omitzero"`
	Commit string `json:"commit,omitzero"`
	// Released is when that seat let it go, while nothing has changed since.
	Released record.Time `json:"released,omitzero"`
}

// Live reports whether the need is neither done nor closed.
func (n *Need) Live() bool { return n.State != Done && n.State != Closed }

// Held reports whether someone is on the need now.
func (n *Need) Held() bool { return n.State == Claimed || n.State == Blocked || n.State == Paused }

// Ready reports whether the need is open and waits on nothing.
func (n *Need) Ready() bool { return n.State == Open && len(n.Waits) == 0 && !n.Orphaned }

// Stuck reports whether the need is open and can no longer move without a chair.
func (n *Need) Stuck() bool { return n.State == Open && (len(n.Dead) > 0 || n.Orphaned) }

// Aging reports whether the need has gone untouched for a whole period.
func (n *Need) Aging(now record.Time, period Span) bool {
	return n.Live() && now >= n.Touched.Add(time.Duration(period))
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

// satisfies also holds of finished work that was then cleared off the board.
func (n *Need) satisfies() bool {
	return n.State == Done || n.Ruling == Complete || n.Deleted && n.Was == Done
}

// Every need stands in one lane. Lanes sort in the order in which a ledger
// lists them, so a state is a range of lanes and a seat's queue a few lookups.
const (
	LanePaused   = "1"
	LaneBlocked  = "2"
	LaneImported = "2i" // came in blocked, so it asks nobody anything
	LaneInReview = "3"
	LaneClaimed  = "4"
	LaneStuck    = "5"
	LaneReady    = "6" // followed by the priority and the audience
	LaneWaiting  = "7"
	LaneDone     = "8"
	LaneClosed   = "9"
	LaneEnd      = ":"
)

// Lanes returns the range of lanes, from lo up to but not including hi, that holds a state.
func (s NeedState) Lanes() (lo, hi string) {
	switch s {
	case Paused:
		return LanePaused, LaneBlocked
	case Blocked:
		return LaneBlocked, LaneInReview
	case InReview:
		return LaneInReview, LaneClaimed
	case Claimed:
		return LaneClaimed, LaneStuck
	case Open:
		return LaneStuck, LaneDone
	case Done:
		return LaneDone, LaneClosed
	}
	return LaneClosed, LaneEnd
}

// Lane returns the need's lane.
func (n *Need) Lane() string {
	switch {
	case n.Ready():
		return readyLane(n.Priority, audience(n.To, n.For))
	case n.State == Open && !n.Stuck():
		return LaneWaiting
	case n.State == Blocked && n.Proxy && n.Holder != Board:
		return LaneImported
	}
	lane, _ := n.State.Lanes()
	return lane
}

// ReadyLanes returns the lanes of one audience's ready needs, first priority first.
func ReadyLanes(audience string) (lanes [5]string) {
	for p := range lanes {
		lanes[p] = readyLane(p, audience)
	}
	return lanes
}

func readyLane(priority int, audience string) string {
	return LaneReady + strconv.Itoa(priority) + audience
}

// The keys of [Need.Links] that take no argument.
const (
	LinkFiles  = "files"  // held or in review, and touching files
	LinkPaused = "paused" // paused
	LinkProxy  = "proxy"  // held by the board for a byline
	LinkAsked  = "asked"  // with an unanswered question
	LinkStruck = "struck" // not a link of needs: the posts that were struck
)

// LinksAfter is how each key of [LinkAfter] starts.
const LinksAfter = "after "

// LinkAfter is the key of the needs that come after need n.
func LinkAfter(n int64) string { return LinksAfter + strconv.FormatInt(n, 10) }

// LinkTo is the key of the live needs that are addressed to a seat.
func LinkTo(handle string) string { return "to " + handle }

// LinkTag is the key of the live, or else the finished, needs with a tag.
func LinkTag(tag string, live bool) string {
	if live {
		return "tag " + strings.ToLower(tag)
	}
	return "tagged " + strings.ToLower(tag)
}

// LinkClosedFor is the key of the closed needs that were waiting for a byline.
func LinkClosedFor(byline string) string { return "closed " + byline }

// LinkOrigin is the key of the need that an import knows by this name.
func LinkOrigin(origin string) string { return "origin " + origin }

// Links returns, sorted, the keys under which the need can be looked up. A nil need has none.
func (n *Need) Links() []string {
	if n == nil {
		return nil
	}
	var keys []string
	add := func(when bool, key string) {
		if when {
			keys = append(keys, key)
		}
	}
	for _, before := range n.After {
		keys = append(keys, LinkAfter(before))
	}
	for _, tag := range n.Tags {
		keys = append(keys, LinkTag(tag, n.Live()))
	}
	if n.To != "" && n.Live() {
		keys = append(keys, LinkTo(n.To))
	}
	if n.State == Closed && n.Assignee != "" && !n.Deleted {
		keys = append(keys, LinkClosedFor(n.Assignee))
	}
	if n.Origin != "" {
		keys = append(keys, LinkOrigin(n.Origin))
	}
	add((n.Held() || n.State == InReview) && len(n.Files)+len(n.Claims) > 0, LinkFiles)
	add(n.State == Paused, LinkPaused)
	add(n.Held() && n.Proxy && n.Holder == Board, LinkProxy)
	add(n.Asked != 0, LinkAsked)
	slices.Sort(keys)
	return slices.Compact(keys)
}
