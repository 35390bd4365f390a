package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"dispatchroom/internal/run"
	"dispatchroom/room"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func busy() run.Status {
	return run.Status{
		Branch: "main", Began: noon.Add(-80 * time.Minute), Done: 12, Asked: 1, Checking: true, Checked: []int64{14, 15},
		Tally: room.Tally{Open: 9, Ready: 2, Stuck: 1, Claimed: 3, InReview: 3, Landing: 2},
		Seats: []run.SeatStatus{
			{Handle: "agent-1", State: "working", Need: 16, Title: "Export every expense as CSV", Doing: "Writing the tests for quoted fields", Since: noon.Add(-185 * time.Second)},
			{Handle: "agent-2", State: "finishing", Need: 17, Title: strings.Repeat("日本語", 20), Since: noon},
			{Handle: "reviewer-1", State: "idle"},
		},
		Spending: run.Spending{Runs: 17, MaxRuns: 100, Priced: 15, MicroUSD: 7_250_000, Budget: 20_000_000, TokensIn: 3_400_000, TokensOut: 81_000},
		Hold:     "rate limited until 12:30:00",
	}
}

func TestTheFrameAtEightyColumns(t *testing.T) {
	const want = `
━━━━━━━━━━━━━━──────────────────  12 of 27 done on main, in 1h20m
agent-1    working    3m05s  #16 Export every expense a…: Writing the tests fo…
agent-2    finishing     0s  #17 日本語日本語日本語日本語日本語日本語日本語日…
reviewer-1 idle
Queue     2 ready, 6 waiting, 1 in review, 2 landing; checking #14, #15
Spending  17 of 100 runs, $7.25 of $20.00, 3.4M tokens in, 81k out
For you   1 to answer, 1 stuck
Holding   rate limited until 12:30:00`
	if got := ansi.Strip(Frame(busy(), noon, 80, 24)); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTheFrameFitsAnyTerminal(t *testing.T) {
	s := busy()
	for i := range 40 {
		s.Seats = append([]run.SeatStatus{{Handle: fmt.Sprint("agent-", 50-i), State: "idle"}}, s.Seats...)
	}
	for width := 2; width < 140; width += 7 {
		for height := 12; height < 60; height += 5 {
			frame := Frame(s, noon, width, height)
			lines := strings.Split(frame, "\n")
			for _, line := range lines {
				if ansi.StringWidth(line) >= width || len(lines) >= height {
					t.Fatalf("at %d by %d:\n%s", width, height, frame)
				}
			}
			if width > 40 && !strings.Contains(frame, "#16") {
				t.Fatalf("at %d by %d an idle seat has displaced a busy one:\n%s", width, height, frame)
			}
		}
	}
}
