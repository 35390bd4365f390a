// Package hook answers the hooks of agent hosts. It works out whose conversation an event belongs
// to and where that agent works, asks the room, and words the answer. The room decides what is denied.
package hook

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"dispatchroom/internal/conversation"
	"dispatchroom/internal/hookview"
	"dispatchroom/internal/hosts"
	"dispatchroom/internal/text"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
)

// A Hook is one run of dispatch hook.
type Hook struct {
	Host  hosts.Host
	Event hosts.Event
	Store conversation.Store
	// Start is the worktree in which the host started, or nil outside any project.
	Start *worktree.Tree
	// Seat is the handle that whoever started the host has named, or empty.
	Seat string
	// Assigned says that dispatch run has started the host, with its need in the prompt. Such an
	// agent neither joins, claims nor commits.
	Assigned bool
	// Look is [hookview.Read]. It is not called where the answer cannot depend on the room.
	Look func(context.Context, hookview.Request) (*hookview.View, error)
}

// Answer returns what to tell the host at a moment.
func (h *Hook) Answer(ctx context.Context, moment hosts.Moment) (hosts.Answer, error) {
	switch moment {
	case hosts.Before:
		return h.before(ctx)
	case hosts.Stop:
		return h.stop(ctx)
	case hosts.Compact:
		h.conversation().Note(compacted)
		return hosts.Answer{}, nil
	}
	return h.inform(ctx, moment)
}

func (h *Hook) conversation() conversation.Conversation {
	return h.Store.Named(h.Event.Conversation, h.Event.Subagent)
}

// ownSeat is the seat that this very conversation is known to hold.
func (h *Hook) ownSeat() conversation.Seat {
	seen := h.conversation().Seat()
	if h.Event.Subagent != "" {
		return seen
	}
	return cmp.Or(seen, conversation.Seat{Handle: rules.Name(h.Seat)})
}

// seat is the seat for which the conversation acts. A subagent without one of its own acts for its parent.
func (h *Hook) seat() conversation.Seat {
	parent := h.Store.Named(h.Event.Conversation, "").Seat()
	return cmp.Or(h.conversation().Seat(), parent, conversation.Seat{Handle: rules.Name(h.Seat)})
}

// look asks the room about a seat. A seat of the same name in another room is not that one.
func (h *Hook) look(ctx context.Context, seat conversation.Seat, req hookview.Request) (*hookview.View, error) {
	req.Seat = seat.Handle
	view, err := h.Look(ctx, req)
	if err == nil && seat.Room != "" && seat.Room != view.Room {
		view = &hookview.View{Room: view.Room, Here: view.Here}
	}
	return view, err
}

func (h *Hook) before(ctx context.Context) (hosts.Answer, error) {
	tool, seat := h.Event.Tool, h.seat()
	if tool.Kind == hosts.Room {
		h.beforeRoomCall(seat)
	}
	if seat.Handle == "" || tool.Kind == hosts.NoTool || tool.Kind == hosts.Room || tool.Kind == hosts.Reading {
		return hosts.Answer{}, nil
	}
	view, err := h.look(ctx, seat, hookview.Request{Edits: h.edits()})
	if err != nil {
		return hosts.Answer{}, err
	}
	verdict := view.Judge(h.Store.Worktree)
	switch {
	case verdict.Pause != nil:
		h.conversation().Note(toldOf(view.Seat, verdict.Pause))
		return hosts.Answer{Block: true, Text: pausedText(view.Seat)}, nil
	case verdict.Held != nil:
		return hosts.Answer{Block: true, Text: heldText(*verdict.Held)}, nil
	}
	h.followCommit()
	if !h.Host.WarnsBefore() {
		return hosts.Answer{}, nil
	}
	return hosts.Answer{Text: h.warn(view.Room, verdict.Warnings)}, nil
}

// beforeRoomCall tells the server where the agent works, and has it name the seat if that is in doubt.
func (h *Hook) beforeRoomCall(seat conversation.Seat) {
	tool := h.Event.Tool
	handle := cmp.Or(rules.Name(tool.As), seat.Handle)
	if h.Event.Conversation == "" {
		return
	}
	if tool.Name != "join" && (seat.Room == "" || handle != seat.Handle) {
		h.Store.AskForSeats()
	}
	h.publishWorktree(handle, h.follow(""))
}

// learnSeat reads the conversation's seat from a result of the room's, and reports whether it is new.
func (h *Hook) learnSeat(ctx context.Context, result string) bool {
	var seen conversation.Seat
	seen.Handle, seen.Room = text.SeatIn(result)
	own := h.ownSeat()
	if seen.Handle == "" || seen == own {
		return false
	}
	// A conversation that seats a child, or that the host does not tell from its subagent, stays the parent's.
	if own.Handle != "" && own.Handle != seen.Handle {
		view, err := h.look(ctx, seen, hookview.Request{})
		if err != nil || view.Seat != nil && view.Seat.Me.Parent == own.Handle {
			return false
		}
	}
	h.conversation().SetSeat(seen)
	h.publishWorktree(seen.Handle, h.follow(""))
	h.Store.Tidy()
	return true
}

// warn words the warnings that the conversation has not had, one for each need.
func (h *Hook) warn(roomName string, overlaps []hookview.Overlap) string {
	var lines []string
	budget := text.ResultLimit
	for _, o := range overlaps {
		fresh, _ := h.conversation().Note(fmt.Sprint("warned ", roomName, " ", o.Need.N, " ", o.Need.Holder))
		if fresh && budget.Take(warningText(o)) {
			lines = append(lines, warningText(o))
		}
	}
	return strings.Join(lines, "\n")
}

func (h *Hook) stop(ctx context.Context) (hosts.Answer, error) {
	seat := h.ownSeat()
	if seat.Handle == "" || h.Event.Again || h.Event.Aborted || h.conversation().Has(finished) {
		return hosts.Answer{}, nil
	}
	view, err := h.look(ctx, seat, hookview.Request{Ending: true})
	if err != nil {
		return hosts.Answer{}, err
	}
	var owed []hookview.Work
	for _, w := range view.Unreported {
		// A reminder that cannot be recorded would never let the turn end.
		fresh, kept := h.conversation().Note(fmt.Sprint("reminded ", view.Room, " ", w.Need, " ", w.Since))
		if fresh && kept {
			owed = append(owed, w)
		}
	}
	if owed == nil {
		return hosts.Answer{}, nil
	}
	return hosts.Answer{Block: true, Text: unreportedText(owed, h.Assigned)}, nil
}
