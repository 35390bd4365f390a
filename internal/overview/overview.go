// Package overview gathers what `dispatch ledger` shows, and gives needs and seats their documented JSON.
package overview

import (
	"context"

	"dispatchroom/internal/ops"
	"dispatchroom/room"
)

// Everything is the request of --all with no filter.
var Everything = room.LedgerRequest{State: "all", PageSize: -1}

// An Overview is all that `dispatch ledger` shows.
type Overview struct {
	Ledger  *room.Ledger
	roster  *room.Roster
	Waiting *room.Waiting
}

// Read asks for a page of the ledger and what waits on the seat. Only [Overview.JSON] takes the roster.
func Read(ctx context.Context, c ops.Seat, req room.LedgerRequest, withRoster bool) (_ *Overview, err error) {
	o := new(Overview)
	if o.Ledger, err = ops.Ledger.On(ctx, c, req); err != nil {
		return nil, err
	}
	if req == Everything {
		// The room adds the status table to its plain overview alone.
		plain, err := ops.Ledger.On(ctx, c, room.LedgerRequest{PageSize: 1})
		if err != nil {
			return nil, err
		}
		o.Ledger.Table = plain.Table
	}
	if withRoster {
		if o.roster, err = ops.Roster.On(ctx, c, ops.None{}); err != nil {
			return nil, err
		}
	}
	o.Waiting, err = ops.Waiting.On(ctx, c, ops.None{})
	return o, err
}

// A Seat always has the documented keys, which the room's own type leaves out when they are empty.
type Seat struct {
	room.Member
	Roles   []string   `json:"roles"`
	Custody *string    `json:"custody"`
	Ends    *room.Time `json:"ends"`
	Doing   string     `json:"doing"`
	At      *room.Time `json:"at"`
}

type document struct {
	Room    string        `json:"room"`
	Needs   []*room.Need  `json:"needs"`
	Seats   []Seat        `json:"seats"`
	Waiting *room.Waiting `json:"waiting"`
	Tally   room.Tally    `json:"tally"`
}

// JSON returns what [Words.Encode] makes into the overview's documented shape.
func (o *Overview) JSON() any {
	return document{o.Ledger.Room, OrEmpty(o.Ledger.Needs), Seats(o.roster), o.Waiting, o.Ledger.Tally}
}

// Seats returns a roster in its documented shape.
func Seats(roster *room.Roster) []Seat {
	seats := make([]Seat, len(roster.Seats))
	for i, m := range roster.Seats {
		seats[i] = Seat{m, OrEmpty(m.Roles), orNull(m.Custody), orNull(m.Ends), m.Doing, orNull(m.At)}
	}
	return seats
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// OrEmpty returns a list that is not written as null.
func OrEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
