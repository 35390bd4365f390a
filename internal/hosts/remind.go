package hosts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

const (
	seatsNamed   = 8
	memoryPeriod = 7 * 24 * time.Hour
)

// A Conversation is one agent's context, as a hook sees it. What it has been told is kept as
// empty files in the home folder, so that it hears of each pause, ruling and panic once.
type Conversation struct {
	Home string
	// ID is unique among hosts and rooms. A conversation without one is told everything each time.
	ID string
}

// Remind returns what to add to the conversation at a moment, given the seats of its worktree.
// A hook cannot know which of them is the agent's, so each part names its seat.
func (c Conversation) Remind(moment Moment, seats []room.Briefing) string {
	const compacted = "compacted"
	if len(seats) == 0 {
		return ""
	}
	if moment == Compact {
		c.note(compacted)
		return ""
	}
	forgot := os.Remove(c.path(compacted)) == nil || moment == Start
	var parts []string
	budget := text.ResultLimit
	if forgot {
		c.forgetOld()
		parts = append(parts, restoration(seats))
		budget.Take(parts[0])
	}
	var more []string
	for _, seat := range seats {
		notices := seat.Notices
		told := func(p *room.Post) bool { return !c.note(fmt.Sprint(seat.Me.Handle, " ", p.Seq)) && !forgot }
		if notices.Pause != nil && told(notices.Pause) {
			notices.Pause = nil
		}
		if notices.Ruling != nil && (seat.Pause != nil || told(notices.Ruling)) {
			notices.Ruling = nil
		}
		notices.Panics = slices.DeleteFunc(slices.Clone(notices.Panics), told)
		view := text.View{Audience: text.Agent}
		banners := strings.TrimSpace(view.Banners(notices) + "\n" + view.Ruling(notices))
		if banners == "" {
			continue
		}
		part := fmt.Sprintf("Dispatch Room, for the seat %s. If that is you, call read_since now. If not, carry on.\n%s", seat.Me.Handle, banners)
		if budget.Take(part) {
			parts = append(parts, part)
		} else {
			more = append(more, seat.Me.Handle)
		}
	}
	if more != nil {
		parts = append(parts, "More seats have a pause, a ruling or a panic. Call read_since now if you are one of: "+text.Short(strings.Join(more, ", "), 1000))
	}
	return strings.Join(parts, "\n\n")
}

// restoration names the seats that hold work or were active last.
func restoration(seats []room.Briefing) string {
	seats = slices.SortedStableFunc(slices.Values(seats), func(a, b room.Briefing) int { return rules.CompareSeats(a.Me, b.Me) })
	out := "Dispatch Room: these seats work in this folder."
	for _, seat := range seats[:min(len(seats), seatsNamed)] {
		out += "\n- " + seat.Me.Handle
		if holds := seat.Me.Holds; len(holds) > 0 {
			out += fmt.Sprintf(", holding #%d", holds[0])
			if len(holds) > 1 {
				out += fmt.Sprintf(" and %d more", len(holds)-1)
			}
		}
		if seat.Me.Doing != "" {
			out += ", last doing " + text.Inline(seat.Me.Doing)
		}
	}
	if len(seats) > seatsNamed {
		out += fmt.Sprintf("\n- and %d more", len(seats)-seatsNamed)
	}
	return out + "\nIf one of them is yours, call the dispatch tool join with no arguments before other work: " +
		"it restores your seat, needs and notes, or says how to return. Do not take another agent's seat."
}

func (c Conversation) dir() string { return filepath.Join(c.Home, "hooks") }

func (c Conversation) path(fact string) string {
	return filepath.Join(c.dir(), fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.ID+"\x00"+fact))))
}

// note records a fact and reports whether it is new. One that cannot be recorded is always new:
// better to hear of a pause twice than never.
func (c Conversation) note(fact string) bool {
	if c.ID == "" || os.MkdirAll(c.dir(), 0o700) != nil {
		return true
	}
	f, err := os.OpenFile(c.path(fact), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = f.Close()
	}
	return !errors.Is(err, fs.ErrExist)
}

func (c Conversation) forgetOld() {
	notes, _ := os.ReadDir(c.dir()) // there may be none
	for _, note := range notes {
		if info, err := note.Info(); err == nil && time.Since(info.ModTime()) > memoryPeriod {
			_ = os.Remove(filepath.Join(c.dir(), note.Name())) // the next start tries again
		}
	}
}
