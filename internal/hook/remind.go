package hook

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"dispatchroom/internal/hookview"
	"dispatchroom/internal/hosts"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// Facts about a conversation.
const (
	compacted = "compacted" // it has lost what it was told
	finished  = "finished"  // its assigned need, which may have come back since, is for the next agent
)

func toldOf(seat *hookview.Seat, p *room.Post) string {
	return fmt.Sprint("told ", seat.Room, " ", seat.Me.Handle, " ", p.Seq)
}

// inform adds to a conversation, at its start or after a tool call, what it has not been told.
func (h *Hook) inform(ctx context.Context, moment hosts.Moment) (hosts.Answer, error) {
	var parts []string
	var result string
	if h.Event.Tool.Kind == hosts.Room {
		result = h.Event.Result()
		if h.Assigned && h.Event.Tool.Name == "done" && !h.Event.Failed() {
			h.conversation().Note(finished)
		}
		if h.learnSeat(ctx, result) && h.Host.DistrustsResults() && !h.Assigned {
			parts = append(parts, loopText)
		}
	}
	seat := h.seat()
	if seat.Handle != "" && moment == hosts.Tool {
		h.followTool()
	}
	req := hookview.Request{Here: seat.Handle == "" || moment == hosts.Start}
	if !h.Host.WarnsBefore() && !h.Event.Failed() {
		req.Edits = h.edits()
	}
	view, err := h.look(ctx, seat, req)
	if err != nil {
		return hosts.Answer{}, err
	}
	forgot := h.conversation().Take(compacted) || moment == hosts.Start && (!h.Assigned || h.Event.Resumed)
	if view.Seat == nil {
		parts = append(parts, h.remindAnyone(view.Here, forgot))
	} else {
		parts = append(parts, h.remindSeat(view.Seat, forgot, result), h.warn(view.Room, view.Judge(h.Store.Worktree).Warnings))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return hosts.Answer{Text: strings.Join(parts, "\n\n")}, nil
}

// untold returns those of a seat's notices that are new to the conversation, and records them
// as told. One that a result of the room's has just shown is not new.
func (h *Hook) untold(seat *hookview.Seat, forgot bool, result string) room.Notices {
	told := func(p *room.Post) bool {
		fresh, _ := h.conversation().Note(toldOf(seat, p))
		return !forgot && (!fresh || shows(result, p))
	}
	n := seat.Notices
	if n.Ruling != nil && (n.Pause != nil || told(n.Ruling)) {
		n.Ruling = nil
	}
	if n.Pause != nil && told(n.Pause) {
		n.Pause = nil
	}
	n.Panics = slices.DeleteFunc(slices.Clone(n.Panics), told)
	return n
}

// shows reports whether a result has a post's number in words of the room's own.
func shows(result string, p *room.Post) bool {
	for line := range strings.Lines(result) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" ().,:\n", r) })
		if len(words) > 0 && words[0] != ">" && slices.Contains(words, fmt.Sprint("#", p.Seq)) {
			return true
		}
	}
	return false
}

// remindSeat is for a conversation whose seat is known.
func (h *Hook) remindSeat(seat *hookview.Seat, forgot bool, result string) string {
	var lines []string
	if forgot {
		lines = append(lines, returnText(seat.Me))
	}
	n := h.untold(seat, forgot, result)
	if n.Ruling != nil {
		// The ruling's words are left to read_since, so that the agent gets them once.
		bare := *n.Ruling
		bare.Words = record.Words{}
		n.Ruling = &bare
	}
	if news := banners(n); news != "" {
		lines = append(lines, "Dispatch Room, for your seat "+seat.Me.Handle+":", news)
	}
	return strings.Join(lines, "\n")
}

// remindAnyone is for a conversation that may be that of any seat in its worktree, or of none.
func (h *Hook) remindAnyone(seats []*hookview.Seat, forgot bool) string {
	if len(seats) == 0 {
		return ""
	}
	var parts, more []string
	budget := text.ResultLimit
	if forgot {
		h.Store.Tidy()
		parts = append(parts, seatsText(seats))
		budget.Take(parts[0])
	}
	for _, seat := range seats {
		news := banners(h.untold(seat, forgot, ""))
		if news == "" {
			continue
		}
		part := fmt.Sprintf("Dispatch Room, for the seat %s. If that is you, call read_since now. If not, carry on.\n%s", seat.Me.Handle, news)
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
