package hook

import (
	"fmt"
	"slices"
	"strings"

	"dispatchroom/internal/hookview"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

const (
	seatsNamed = 8
	pathLength = 200
	loopText   = "Dispatch Room, which your user has set up. " + text.Loop + " " + text.FollowResults
)

func banners(n room.Notices) string {
	view := text.View{Audience: text.Agent}
	return strings.TrimSpace(view.Banners(n) + "\n" + view.Ruling(n))
}

func pausedText(seat *hookview.Seat) string {
	return fmt.Sprintf("Dispatch Room: your seat %s is paused, so this call was not run. Only reading tools and the room's work until the pause ends.\n%s",
		seat.Me.Handle, banners(room.Notices{Now: seat.Now, Pause: seat.Pause}))
}

func holding(o hookview.Overlap) string {
	return fmt.Sprintf("%s holds %s for #%d", text.Line(o.Need.HolderName()), text.Inline(text.Short(o.Path, pathLength)), o.Need.N)
}

func heldText(o hookview.Overlap) string {
	return fmt.Sprintf("Dispatch Room: %s in this same folder, so this edit was not made. Do not change it another way: ask with post(re=%d), or do other work first.",
		holding(o), o.Need.N)
}

func warningText(o hookview.Overlap) string {
	return fmt.Sprintf("Dispatch Room: %s elsewhere, so your change may conflict with theirs. Tell them with post(re=%d).", holding(o), o.Need.N)
}

func unreportedText(owed []hookview.Work, assigned bool) string {
	var held []int64
	var lines []string
	for _, w := range owed {
		if w.Review {
			lines = append(lines, fmt.Sprintf("Dispatch Room: you are reviewing #%d and have reported nothing. Before you stop, rule approve or reject on it, "+
				"call status if you will go on or are waiting for your human, or release if you will not.", w.Need))
		} else {
			held = append(held, w.Need)
		}
	}
	switch {
	case held == nil:
	case assigned:
		lines = append(lines, fmt.Sprintf("Dispatch Room: you hold %s and have reported nothing. Before you stop, call done if the work is finished, "+
			"status with note=question if you need an answer, or release if you cannot do it.", rules.Numbers(held)))
	default:
		lines = append(lines, fmt.Sprintf("Dispatch Room: you hold %s and have reported nothing. Before you stop, call done if the work is finished and committed, "+
			"status if you will go on or are waiting for your human, or release if you will not.", rules.Numbers(held)))
	}
	return strings.Join(lines, "\n")
}

func seatLine(seat *room.Seat) string {
	line := seat.Handle
	if len(seat.Holds) > 0 {
		line += fmt.Sprintf(", holding #%d", seat.Holds[0])
	}
	if len(seat.Holds) > 1 {
		line += fmt.Sprintf(" and %d more", len(seat.Holds)-1)
	}
	if seat.Doing != "" {
		line += ", last doing " + text.Inline(seat.Doing)
	}
	return line
}

func returnText(seat *room.Seat) string {
	return fmt.Sprintf("Dispatch Room: your seat is %s.\nCall the dispatch tool join with handle %s before other work: it restores your needs and notes.",
		seatLine(seat), seat.Handle)
}

// seatsText names the seats that hold work or were active last.
func seatsText(seats []*hookview.Seat) string {
	seats = slices.SortedStableFunc(slices.Values(seats), func(a, b *hookview.Seat) int { return rules.CompareSeats(a.Me, b.Me) })
	out := "Dispatch Room: these seats work in this folder."
	for _, seat := range seats[:min(len(seats), seatsNamed)] {
		out += "\n- " + seatLine(seat.Me)
	}
	if len(seats) > seatsNamed {
		out += fmt.Sprintf("\n- and %d more", len(seats)-seatsNamed)
	}
	return out + "\nIf one of them is yours, call the dispatch tool join with no arguments before other work: " +
		"it restores your seat, needs and notes, or says how to return. Do not take another agent's seat."
}
