package land

import (
	"context"
	"fmt"
	"slices"

	"dispatchroom/internal/git"
)

// A unit is the needs that land or fail together, since each has work of the others.
type unit struct {
	needs []Need
	// tips are those of their commits that no other of them has: usually the newest alone.
	tips []string
	// after are all the units whose work this one carries.
	after []*unit
}

// A plan says what becomes of each waiting need.
type plan struct {
	units   []*unit // each after those that it carries, and otherwise in the queue's order
	waits   []Wait
	returns []Return
}

// A planner finds which needs carry whose work.
type planner struct {
	plan
	*owners
	queue   Queue
	waiting map[int64]Need
	carries map[int64][]int64 // of the waiting needs
	stopped map[int64]bool    // those that wait or go back
}

func (b *batch) plan(ctx context.Context, q Queue) (*plan, error) {
	o, err := b.findOwners(ctx, q)
	if err != nil {
		return nil, err
	}
	q.Waiting = slices.DeleteFunc(slices.Clone(q.Waiting), func(need Need) bool { return o.graph[need.Commit].ID == "" })
	p := &planner{owners: o, queue: q, waiting: map[int64]Need{}, carries: map[int64][]int64{}, stopped: map[int64]bool{}}
	for _, need := range q.Waiting {
		p.waiting[need.N] = need
	}
	foreign := map[int64][]cargo{}
	var newest []string
	for _, need := range q.Waiting {
		foreign[need.N] = p.link(need)
		for _, c := range foreign[need.N] {
			newest = append(newest, c.newest())
		}
	}
	// An agent that stays on one branch carries its earlier needs' commits for good, if those were squashed.
	present, err := b.repo.Has(ctx, b.base, newest...)
	if err != nil {
		return nil, err
	}
	for _, need := range q.Waiting {
		cargoes := slices.DeleteFunc(foreign[need.N], func(c cargo) bool { return present[c.newest()].State == git.Squashed })
		if err := p.stop(ctx, b, need, cargoes); err != nil {
			return nil, err
		}
	}
	p.order()
	return &p.plan, nil
}

// link notes the waiting needs whose work a need carries, and returns the rest of what it carries.
func (p *planner) link(need Need) (foreign []cargo) {
	for _, c := range p.carriedBy(need) {
		if other, ok := p.waiting[c.owner]; ok && p.within(c, other.Commit) {
			p.carries[need.N] = append(p.carries[need.N], c.owner)
		} else {
			foreign = append(foreign, c)
		}
	}
	for _, other := range p.queue.Waiting {
		if other.N != need.N && other.Commit == need.Commit && other.Commit != p.queue.startOf(other.N) {
			p.carries[need.N] = append(p.carries[need.N], other.N)
		}
	}
	return foreign
}

// stop sends a need back, or has it wait, for work that it carries and that cannot land with it.
func (p *planner) stop(ctx context.Context, b *batch, need Need, cargoes []cargo) error {
	var wait *Wait
	for _, c := range cargoes {
		state, listed := p.queue.Others[c.owner]
		if !listed {
			state = "waiting to land at another commit"
		}
		if state != Closed && state != Done {
			wait = &Wait{Need: need.N, Cause: Carries, For: c.owner, Text: fmt.Sprintf("Its commit has work of #%d, which is %s.", c.owner, state)}
			continue
		}
		commits, err := b.unreverted(ctx, p.owners, c, need)
		if err != nil {
			return err
		}
		if commits != nil {
			p.stopped[need.N] = true
			p.returns = append(p.returns, Return{Need: need.N, Commit: need.Commit, Cause: CarriesClosed, Attempt: true, Commits: commits,
				Text: fmt.Sprintf("Your commit has work of #%d, which is %s: %s. Revert that, or rebase onto %s without it, then finish the need again.",
					c.owner, state, short(commits), b.Branch)})
			return nil
		}
	}
	if wait != nil {
		p.stopped[need.N] = true
		p.waits = append(p.waits, *wait)
	}
	return nil
}

// order makes units of the needs that are not stopped, and carry none that is.
func (p *planner) order() {
	reach := map[int64]map[int64]bool{}
	for _, need := range p.queue.Waiting {
		reach[need.N] = p.reachFrom(need.N)
	}
	units := map[int64]*unit{}
	var place func(Need)
	place = func(need Need) {
		if units[need.N] != nil {
			return
		}
		u := &unit{}
		for _, other := range p.queue.Waiting {
			if reach[need.N][other.N] && reach[other.N][need.N] {
				u.needs, units[other.N] = append(u.needs, other), u
			}
		}
		for _, other := range p.queue.Waiting {
			if reach[need.N][other.N] && units[other.N] != u {
				place(other)
				u.after = append(u.after, units[other.N])
			}
		}
		u.tips = p.tipsOf(u.needs)
		p.units = append(p.units, u)
	}
	for _, need := range p.queue.Waiting {
		i := slices.IndexFunc(p.queue.Waiting, func(other Need) bool { return reach[need.N][other.N] && p.stopped[other.N] })
		switch {
		case p.stopped[need.N]:
		case i >= 0:
			other := p.queue.Waiting[i].N
			p.waits = append(p.waits, Wait{Need: need.N, Cause: Carries, For: other, Text: fmt.Sprintf("Its commit has work of #%d, which cannot land yet.", other)})
		default:
			place(need)
		}
	}
}

// reachFrom returns a need with all whose work it carries, also by way of others.
func (p *planner) reachFrom(n int64) map[int64]bool {
	reached := map[int64]bool{n: true}
	for next := []int64{n}; len(next) > 0; next = next[1:] {
		for _, other := range p.carries[next[0]] {
			if !reached[other] {
				reached[other], next = true, append(next, other)
			}
		}
	}
	return reached
}

func (p *planner) tipsOf(needs []Need) (tips []string) {
	for _, need := range needs {
		contained := slices.ContainsFunc(needs, func(other Need) bool {
			return other.Commit != need.Commit && p.graph.Ancestry(other.Commit)[need.Commit]
		})
		if !contained && !slices.Contains(tips, need.Commit) {
			tips = append(tips, need.Commit)
		}
	}
	return tips
}
