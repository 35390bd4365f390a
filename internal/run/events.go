package run

import (
	"fmt"
	"sync"
	"time"

	"dispatchroom/internal/secret"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// The kinds of event.
const (
	Started  = "started"
	Ended    = "ended"
	Landed   = "landed"
	SentBack = "sent-back"
	Waits    = "waits"
	Notice   = "notice"
)

// An Event is one thing that has happened.
type Event struct {
	At   time.Time `json:"at"`
	Kind string    `json:"event"`
	Need int64     `json:"need,omitzero"`
	Seat string    `json:"seat,omitzero"`
	// Outcome and Run are those of an agent's run that has ended.
	Outcome string      `json:"outcome,omitzero"`
	Run     *record.Run `json:"run,omitzero"`
	// Text says all of it in one line.
	Text string `json:"text"`
}

func (e Event) String() string { return e.At.Format(time.TimeOnly) + " " + e.Text }

func (r *Run) tell(e Event, format string, args ...any) {
	e.At, e.Text = time.Now(), shown(fmt.Sprintf(format, args...))
	r.news.add(func(n *news) { n.events = append(n.events, e) })
}

// news waits for the observer. A terminal that is stopped, or a pipe that is full, must not keep the loop from ending an agent.
type news struct {
	mu     sync.Mutex
	events []Event
	status *Status
	added  chan struct{}
}

func (n *news) add(change func(*news)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change(n)
	select {
	case n.added <- struct{}{}:
	default:
	}
}

// deliverTo passes each event on, and the newest status. The function that it returns waits until all have been.
func (n *news) deliverTo(observer Observer) (end func()) {
	n.added = make(chan struct{}, 1)
	var delivering sync.WaitGroup
	delivering.Go(func() {
		for range n.added {
			n.mu.Lock()
			events, status := n.events, n.status
			n.events, n.status = nil, nil
			n.mu.Unlock()
			for _, e := range events {
				observer.Event(e)
			}
			if status != nil {
				observer.Status(*status)
			}
		}
	})
	return func() {
		close(n.added)
		delivering.Wait()
	}
}

func shown(s string) string { return text.Line(secret.Hide(s)) }

// A Status is how things stand.
type Status struct {
	Branch string
	Began  time.Time
	Seats  []SeatStatus
	// Tally counts the selected needs, and Done those that have been finished since the start.
	Tally room.Tally
	Done  int64
	Asked int64 // how many questions wait
	// Checking says that the check is running, on the needs in Checked or else on the branch alone.
	Checking bool
	Checked  []int64
	Spending Spending
	// Hold says why no agent is being started, if that is so.
	Hold string
}

// A SeatStatus is what one seat is doing.
type SeatStatus struct {
	Handle string
	// State is "working", "reviewing", "finishing", "stopping", "idle", "paused" or "ended".
	State string
	Need  int64
	Title string
	Doing string // its last status on that need
	Since time.Time
}

// Spending is what the runs have used. Tokens and cost are those that hosts have reported.
type Spending struct {
	Runs      int   `json:"runs"`
	MaxRuns   int   `json:"maxRuns"`
	TokensIn  int64 `json:"tokensIn"`
	TokensOut int64 `json:"tokensOut"`
	MicroUSD  int64 `json:"microUSD"`
	// Priced and Unpriced count the runs that have ended with a reported cost, and without one.
	Priced   int `json:"priced"`
	Unpriced int `json:"unpriced"`
	// Charged counts against Budget. It has the whole share of each run without a cost.
	Charged int64 `json:"chargedMicroUSD,omitzero"`
	Budget  int64 `json:"budgetMicroUSD,omitzero"`
}

// Cost says what has been spent. What is not known is never shown as nothing.
func (s Spending) Cost() string {
	cost := text.Dollars(s.MicroUSD)
	switch {
	case s.Priced == 0 && s.Unpriced > 0:
		cost = "cost unknown"
	case s.Unpriced > 0:
		cost += fmt.Sprintf(" and %d unknown", s.Unpriced)
	}
	switch {
	case s.Budget == 0:
		return cost
	case s.Unpriced > 0:
		return fmt.Sprintf("%s (%s of %s charged)", cost, text.Dollars(s.Charged), text.Dollars(s.Budget))
	}
	return cost + " of " + text.Dollars(s.Budget)
}

// Clock writes a duration as 0.4s, 12s, 3m05s or 1h20m.
func Clock(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}
