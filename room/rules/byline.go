package rules

import (
	"cmp"
	"fmt"
	"hash/crc32"
)

// The board and imports act for bylines: names in someone's word, which sign
// nothing. They have a free hand with needs that no real seat holds.

// The values of args.way on a move. WayDelete also marks a chair's close, and
// [WayBoard] a seat's post whose words the board API supplied.
const (
	WayHandover = "handover" // it passes a need from one byline to another
	WayNew      = "new"      // it gives a need the state with which it was posted
	WayDelete   = "delete"   // it takes the need off the board
)

// Assigned returns the name that the board shows on a need: whoever holds or
// finished it, or else whom it waits for.
func (n *Need) Assigned() string {
	switch {
	case n.Holder != "" && !n.Proxy:
		return n.Holder
	case n.State == Open:
		return cmp.Or(n.Assignee, n.To)
	}
	return n.Assignee
}

// Addressee returns the handle to which a byline's open need is addressed. A name
// that no seat could bear gets a handle of its own, so that the need still waits for it.
func Addressee(byline string) string {
	switch name := Name(byline); {
	case byline == "" || name == All:
		return ""
	case name != Host && name != Canon && CheckName("", name) == nil:
		return name
	}
	return fmt.Sprintf("byline-%08x", crc32.ChecksumIEEE([]byte(byline)))
}
