package record

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The lengths, in characters, of a row of the status table and of a summary.
const (
	RowLength     = 80
	SummaryLength = 160
)

// About returns the seq of the need or post that the entry is about, or 0.
func (r *Record) About() int64 {
	if r.Post.Re == "" {
		return 0
	}
	return SeqOf(r.Post.Re)
}

// Summary returns the entry's one-line summary: its author's, or one made from
// the entry alone. It never repeats another entry's words, so redacting an
// entry erases them everywhere.
func (e *Entry) Summary() string {
	w := &e.Words
	if w.Summary != "" {
		return Line(w.Summary, SummaryLength)
	}
	said := cmp.Or(w.Title, w.Doing, w.Shipped, w.Text, w.Command, w.Detail)
	if e.Redacted {
		said = "[redacted]"
	}
	act := e.Act()
	if act != "" && said != "" {
		act += ": "
	}
	return Line(act+Line(said, SummaryLength), SummaryLength)
}

// Row returns what the entry puts into its author's row of the status table.
// Only content posts have one: those of a seat, scratch and governance aside.
func (e *Entry) Row() (doing string, ok bool) {
	switch e.Post.Verb {
	case Config, Grant, Approve, Deny, Revoke, Redact, Dials, Strike, Ran:
		return "", false
	}
	switch {
	case e.Via == ViaHost || e.Post.Kind == Scratch:
		return "", false
	case e.Redacted:
		return "", true
	case e.Post.Verb == Status:
		return Line(e.Words.Doing, RowLength), true
	}
	return Line(e.Summary(), RowLength), true
}

// Act says what the entry did, such as "claimed #12", without any of its words.
// It is empty for a plain message.
func (e *Entry) Act() string {
	p, a := &e.Post, &e.Post.Args
	re := number(e.About())
	switch p.Verb {
	case Say:
		return ""
	case Need:
		if re != "" {
			return "disputed" + re + " with" + number(e.Seq)
		}
		return "posted" + number(e.Seq)
	case Status, Note:
		act := cmp.Or(a.Note, "status")
		if re != "" {
			act += " on" + re
		}
		return act
	case Pause:
		if a.All {
			return "paused the room"
		}
		return "paused " + cmp.Or(a.Handle, e.Seat)
	case Close:
		return "closed" + re + " as " + a.Ruling + prefix(" to", number(a.Next)) + a.below()
	case Complete:
		return "closed" + re + " as complete"
	case Plan:
		return "posted the plan " + a.Plan
	case Undefer:
		return "ended the deferral of " + strconv.Itoa(len(a.Needs))
	case Claim, Release:
		if a.Way == "review" {
			return pastTense[p.Verb] + " the review of" + re
		}
	case Rule:
		if a.All {
			return "ruled " + a.Ruling + " for the room"
		}
		if did := pastRulings[a.Ruling]; did != "" {
			return did + re + a.below()
		}
		return "ruled " + a.Ruling + prefix(" on", re) + prefix(" for ", a.Handle) + prefix(", next", number(a.Next))
	case Extend:
		if a.Handle != "" {
			return "extended " + a.Handle + " to " + a.Ends.String()
		}
		return "kept" + re + " for another period"
	case Orient:
		return "set the orientation" + prefix(" of ", p.For)
	case Config:
		return "set " + a.Name + " to " + a.Value
	case Dials, Grant:
		return "set" + prefix(" custody ", a.Custody) + prefix(" autonomy ", a.Autonomy) + prefix(" cadence ", a.Cadence) +
			a.standing() + prefix(" for ", a.Handle)
	case Deny:
		return cmp.Or(denials[a.Way], "denied") + " of " + a.Handle + prefix(" on", re)
	case Rewind:
		return "found that the database went back from" + number(a.Reached)
	case Approve:
		return "approved a " + a.Way + " of " + a.Handle
	case Seat:
		return "seated " + a.Handle + " (" + a.Way + ")"
	case Return:
		return a.Handle + " returned (" + a.Way + ")"
	case Leave:
		return "a session of " + a.Handle + " ended (" + a.Way + ")"
	case End:
		return "the seat " + a.Handle + " ended"
	case Closing:
		return "the seat " + a.Handle + " ends at " + a.Ends.String()
	case Revoke:
		return "revoked " + a.Handle
	case Digest:
		return "digest of " + strconv.Itoa(len(a.Needs)) + " aging"
	case Land:
		return cmp.Or(landings[a.Way], "landed") + re + " on " + a.Land
	case SendBack:
		return "sent" + re + " back (" + strings.ReplaceAll(a.Way, "-", " ") + ")"
	case Ran:
		return "ended a run on" + re + " (" + strings.ReplaceAll(a.Way, "-", " ") + ")"
	case Stuck:
		if len(a.Needs) == 0 {
			return "landing needs a person"
		}
		return strconv.Itoa(len(a.Needs)) + " can no longer move"
	case Lapse:
		return "released" + re + " after the silence of " + a.Handle
	case Move, Reopen:
		return "moved" + re + " to " + a.State
	}
	return cmp.Or(pastTense[p.Verb], string(p.Verb)) + re
}

// standing words the roles, steward and chair that a grant sets.
func (a *Args) standing() string {
	said := prefix(" roles ", strings.Join(a.Roles, ",")) + prefix(" steward ", a.Steward)
	if len(a.Roles) == 0 && slices.Contains(a.Set, "roles") {
		said += " no roles"
	}
	if slices.Contains(a.Set, "chair") {
		said += " chair " + strconv.FormatBool(a.Chair)
	}
	if slices.Contains(a.Set, "reviewer") {
		said += " reviewer " + strconv.FormatBool(a.Reviewer)
	}
	return said
}

func (a *Args) below() string {
	if a.Children {
		return ", with its children"
	}
	return ""
}

var landings = map[string]string{"found": "found the work of", "nothing": "had nothing to land for"}

var pastRulings = map[string]string{"dismiss": "dismissed", "reopen": "reopened"}

var denials = map[string]string{"draft": "discarded a draft", "return": "denied a return", "approval": "withdrew the approval of a return"}

var pastTense = map[Verb]string{
	Edit: "edited", Claim: "claimed", Done: "done", Release: "released", Ack: "acknowledged", Refuse: "refused",
	Strike: "struck", Bye: "left for now", Redact: "redacted", Open: "opened the room", Restore: "restored the room",
	Attach: "attached artifacts to", Bump: "bumped",
}

func number(n int64) string {
	if n == 0 {
		return ""
	}
	return " #" + strconv.FormatInt(n, 10)
}

func prefix(p, s string) string {
	if s == "" {
		return ""
	}
	return p + s
}

// Line folds s into one line of at most n characters, ending in "…" if it was longer.
func Line(s string, n int) string {
	var b strings.Builder
	b.Grow(min(len(s), 4*n))
	count, last, gap := 0, 0, false
	for _, r := range s {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			gap = count > 0
			continue
		}
		if gap && count < n {
			last = b.Len()
			b.WriteByte(' ')
			count++
		}
		if count == n {
			return b.String()[:last] + "…"
		}
		last, gap = b.Len(), false
		b.WriteRune(r)
		count++
	}
	return b.String()
}
