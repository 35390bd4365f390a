package run

import (
	"fmt"

	"dispatchroom/internal/text"
	"dispatchroom/room/record"
)

// A purse keeps a run within its limits on runs and on money.
type purse struct {
	Spending
	places   int // how many agents can work at once
	running  int
	reserved int64
}

// leastShare is what must be left for another run to be worth starting: as much as the runs so far have cost on average.
func (p *purse) leastShare() int64 {
	const smallest = 100 // parts of one place's budget
	return max(p.MicroUSD/int64(max(p.Priced, 1)), p.Budget/int64(smallest*p.places), 1)
}

// spent says which limit has been reached for good, if any.
func (p *purse) spent() string {
	switch {
	case p.Runs >= p.MaxRuns:
		return fmt.Sprintf("--max-runs %d is used up", p.MaxRuns)
	case p.Budget > 0 && p.Budget-p.Charged < p.leastShare():
		return fmt.Sprintf("--budget %s is used up", text.Dollars(p.Budget))
	}
	return ""
}

// share returns what another run would reserve: an equal part of what is free for each idle place. Without a budget it is zero.
func (p *purse) share() (share int64, ok bool) {
	free := p.Budget - p.Charged - p.reserved
	switch {
	case p.spent() != "":
		return 0, false
	case p.Budget == 0:
		return 0, true
	}
	return max(free/int64(max(p.places-p.running, 1)), p.leastShare()), free >= p.leastShare()
}

func (p *purse) reserve(share int64) {
	p.Runs, p.running, p.reserved = p.Runs+1, p.running+1, p.reserved+share
}

// settle charges a run what its host has reported, or else its whole share.
func (p *purse) settle(share int64, run record.Run, started bool) {
	p.running, p.reserved = p.running-1, p.reserved-share
	switch {
	case !started:
		p.Runs--
	case run.MicroUSD == nil:
		p.Unpriced, p.Charged = p.Unpriced+1, p.Charged+share
	default:
		p.Priced, p.MicroUSD = p.Priced+1, p.MicroUSD+*run.MicroUSD
		if p.Budget > 0 {
			p.Charged += *run.MicroUSD
		}
	}
	if run.TokensIn != nil && run.TokensOut != nil {
		p.TokensIn, p.TokensOut = p.TokensIn+*run.TokensIn, p.TokensOut+*run.TokensOut
	}
}
