package wording

import (
	"regexp"
	"strings"

	"dispatchroom/room/rules"
)

// Causes that name a request's field, or whose next step is another one here. These replace the whole refusal.
var refusals = rewrites(
	`^text or next is required\.$`, "Write the new direction, or name the need to take up next.",
	`^title is required\.$`, "Give the need a title.",
	`^(?:text|direction) is required\.$`, "Write a few words first.",
	`^(?:shipped|where) is required\.$`, "Say what was done, and where it is.",
	`^seat is required\.$`, "Name a seat.",
	`^redirected must name .*`, "Name the need that takes its place.",
	`^Only a denial has a reason\.$`, "What you wrote is the reason for turning this down. Clear it to approve.",
	`^No such return or draft of (\S+) waits.*`, "This no longer waits as you saw it: $1 has revised it, or it was settled meanwhile.",
	`^(#\d+) has live children\.$`, "$1 has children that are still live. Close them with it, or give them another parent first.",
	`^(#\d+) awaits landing.*`, "$1 needs no approval: it is waiting to land.",
	`^(#\d+) is paused with (\S+) until .*`, "$1 is paused with $2. End that pause first.",
	`^(#\d+) is in review until .*`, "$1 is in review. Approve it or send it back first.",
	`^(#\d+) is (\w+), not in review\.$`, "$1 is $2, and no longer in review.",
	`^(#\d+) is (?:already )?done.*, and that is final\.$`, "$1 is done, and that is final. You can dispute it, or post a new need.",
	`^(#\d+) was (closed as \w+|redirected to #\d+)\.$`, "$1 was $2. Reopen it first.",
	`^(#\d+ was invalidated, so .*)`, "$1 Leave it out of the prerequisites.",
	`^(That would make a cycle: .*)`, "$1 Drop one of these prerequisites, or change a parent.",
	`^(#\d+) is in review, and takes no (\w+)\.$`, "$1 is in review, and takes no $2. Send it back first.",
	`^(".*") names no post\.$`, "$1 names no need. Give its number, such as 12, its item, or its plan and key.",
	`^(There is no person .*)`, "$1 Add them under Seats first.",
	`^(The seat \S+ ended at .*)`, "$1 Reinstate it on its page first.",
	`^(\S+) is held by the room's pause\.$`, "$1 is held by the room's pause. Lift that instead.",
	`^(A checked-in seat .*)`, "$1 Choose another cadence or custody.",
	`^text has (.*)`, "The text has $1 Shorten it.",
	`^The plan has no name\.|^Line \d+ of the plan: The plan has no name\.`, "The plan has no name. Start it with a line such as “name: shop”.",
)

var (
	// forOthers finds a next step that is written for an agent or a terminal.
	forOthers = regexp.MustCompile("`dispatch|\\w\\(|\\w=|\\w_\\w|\\b(?:[Cc]all|[Rr]ule|[Ll]eave out|[Cc]laim|ledger|roster|your human|command)\\b")
	tokens    = strings.NewReplacer("in_review", "in review", "back_to_work", "back to work", "stand_down", "stand down")
	fieldName = regexp.MustCompile(`^[a-z]+ (?:has \d|is required|is not valid)`)
)

// Refusal words a refusal for a form: its cause, and its next step if a person at the desk can take that.
func Refusal(e *rules.Error) string {
	said, whole := first(refusals, e.Cause)
	if fieldName.MatchString(said) {
		said = "The " + said
	}
	if !whole && !forOthers.MatchString(e.Next) {
		said += " " + e.Next
	}
	return Times(tokens.Replace(said))
}

var cautions = strings.NewReplacer(
	"a need for any chair has for=chair", "for any chair, give it the role chair",
	"until to or for is edited", "until its seat or its role is changed",
)

// Caution words a receipt's caution.
func Caution(said string) string { return tokens.Replace(cautions.Replace(said)) }
