package room_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	. "dispatchroom/room"
	"dispatchroom/room/rules"
)

// A forest is a room's needs. Its methods read only what a caller sets, and each need's state.
type forest map[int64]*Need

func (f forest) children(n int64) (all []*Need) {
	for _, child := range f {
		if child.Parent == n {
			all = append(all, child)
		}
	}
	return all
}

func finishedWell(n *Need) bool { return n.State == rules.Done || n.Ruling == rules.Complete }

// ready is the manual's definition, word for word.
func (f forest) ready(n *Need, deferred map[int64]time.Time, now time.Time) bool {
	if n.State != rules.Open || n.Epic || slices.ContainsFunc(f.children(n.N), (*Need).Live) {
		return false
	}
	for above := n; above != nil; above = f[above.Parent] {
		waits := slices.ContainsFunc(above.After, func(before int64) bool { return !finishedWell(f[before]) })
		if above.Live() && waits || deferred[above.N].After(now) {
			return false
		}
	}
	return true
}

// finishable reports whether every need could be finished in some order, if all were open.
func (f forest) finishable() bool {
	ended := map[int64]bool{}
	for progress := true; progress; {
		progress = false
		for _, n := range f {
			can := !ended[n.N] && !slices.ContainsFunc(f.children(n.N), func(child *Need) bool { return !ended[child.N] })
			for above, steps := n, 0; can && above != nil; above, steps = f[above.Parent], steps+1 {
				can = steps <= len(f) && !slices.ContainsFunc(above.After, func(before int64) bool { return !ended[before] })
			}
			if can {
				ended[n.N], progress = true, true
			}
		}
	}
	return len(ended) == len(f)
}

type treeModel struct {
	*desk
	rng      *rand.Rand
	api      *Caller
	needs    forest
	deferred map[int64]time.Time
	trace    []string
}

func (m *treeModel) some() Ref {
	if len(m.needs) == 0 {
		return ""
	}
	return N(oneOf(m.rng, slices.Sorted(maps.Keys(m.needs))...))
}

func (m *treeModel) in(states ...rules.NeedState) Ref {
	for _, n := range slices.Backward(slices.Sorted(maps.Keys(m.needs))) {
		if slices.Contains(states, m.needs[n].State) && m.rng.IntN(2) == 0 {
			return N(n)
		}
	}
	return m.some()
}

func (m *treeModel) postOrEdit() (*Receipt, error) {
	req := NeedRequest{Title: new(fmt.Sprint("need ", len(m.trace)))}
	if len(m.needs) > 3 && (len(m.needs) > 18 || m.rng.IntN(2) == 0) {
		req.Edit = m.in(rules.Open, rules.Claimed)
	}
	if m.rng.IntN(2) == 0 {
		req.Parent = new(oneOf(m.rng, m.some(), m.some(), ""))
	}
	if m.rng.IntN(3) == 0 && len(m.needs) > 0 {
		req.After = new([]Ref{m.some(), m.some()}[:m.rng.IntN(3)])
	}
	if m.rng.IntN(4) == 0 {
		req.Epic = new(m.rng.IntN(4) > 0)
	}
	if m.rng.IntN(5) == 0 {
		req.Defer = new(oneOf(m.rng, "1h", "3h", "someday", "now", "now"))
	}
	r, err := m.owner.Need(m.t.Context(), req)
	if err != nil {
		m.checkCycleRefusal(req, err)
	} else if req.Defer != nil {
		later := map[string]time.Duration{"1h": time.Hour, "3h": 3 * time.Hour, "someday": 1 << 62}[*req.Defer]
		m.deferred[r.Need.N] = m.Now().Time().Add(later)
	}
	return r, err
}

// checkCycleRefusal fails if a request was refused for a cycle that it would not have made.
func (m *treeModel) checkCycleRefusal(req NeedRequest, err error) {
	if !strings.Contains(err.Error(), "cycle") {
		return
	}
	number := func(ref Ref) (n int64) {
		_, _ = fmt.Sscan(string(ref), &n) // the empty one is 0
		return n
	}
	would, n := maps.Clone(m.needs), Need{N: -1}
	if req.Edit != "" {
		n = *m.needs[number(req.Edit)]
	}
	if req.Parent != nil {
		n.Parent = number(*req.Parent)
	}
	if req.After != nil {
		n.After = nil
		for _, ref := range *req.After {
			before := m.needs[number(ref)]
			for before.Next != 0 {
				before = m.needs[before.Next]
			}
			n.After = append(n.After, before.N)
		}
	}
	would[n.N] = &n
	if would.finishable() {
		m.t.Fatalf("there is no cycle: %v", err)
	}
}

func (m *treeModel) act() (*Receipt, error) {
	ctx, words := m.t.Context(), fmt.Sprint("words ", len(m.trace))
	rule := func(ruling string, need Ref) (*Receipt, error) {
		req := RuleRequest{Ruling: ruling, Need: need, Text: words}
		switch ruling {
		case rules.Assign:
			req.Seat = "api"
		case rules.Redirected:
			req.Next = m.some()
		case rules.Invalidated, rules.Reopen:
			req.Children = m.rng.IntN(2) == 0
		}
		return m.owner.Rule(ctx, req)
	}
	switch m.rng.IntN(16) {
	case 0, 1:
		return m.api.Claim(ctx, ClaimRequest{Need: oneOf(m.rng, "", "", m.in(rules.Open))})
	case 2, 3, 4:
		return m.api.Done(ctx, DoneRequest{Need: m.in(rules.Claimed), Shipped: words, Where: "main", Claim: true})
	case 5:
		return rule(oneOf(m.rng, rules.Invalidated, rules.Complete, rules.Complete, rules.Redirected), m.in(rules.Open, rules.Claimed))
	case 6:
		return rule(rules.Reopen, m.in(rules.Closed))
	case 7:
		return rule(rules.Dispute, m.in(rules.Done))
	case 8:
		return rule(oneOf(m.rng, rules.Assign, rules.Release), m.in(rules.Open, rules.Claimed))
	case 9:
		m.pass(time.Hour)
		return &Receipt{}, nil
	}
	return m.postOrEdit()
}

// check compares the room with the definition, and returns whether any need is ready.
func (m *treeModel) check() bool {
	t := m.t
	all := must(m.Ledger(t.Context(), LedgerRequest{State: "all", PageSize: -1}))(t)
	m.needs = forest{}
	for _, n := range all.Needs {
		m.needs[n.N] = n
		if n.State != rules.Open {
			delete(m.deferred, n.N)
		}
	}
	var want, got []int64
	for _, n := range all.Needs {
		if m.needs.ready(n, m.deferred, m.Now().Time()) {
			want = append(want, n.N)
		}
		children := m.needs.children(n.N)
		live := slices.ContainsFunc(children, (*Need).Live)
		if (n.Epic || live) && n.InHand() || n.Epic && n.Live() && !live && slices.ContainsFunc(children, finishedWell) {
			t.Fatalf("#%d is %s, after:\n%s", n.N, n.State, strings.Join(m.trace, "\n"))
		}
	}
	for _, n := range must(m.Ledger(t.Context(), LedgerRequest{State: "ready", PageSize: -1}))(t).Needs {
		got = append(got, n.N)
	}
	slices.Sort(want)
	slices.Sort(got)
	if !slices.Equal(got, want) || int(all.Tally.Ready) != len(want) || !m.needs.finishable() {
		t.Fatalf("%v are ready, want %v; finishable is %v; after:\n%s", got, want, m.needs.finishable(), strings.Join(m.trace, "\n"))
	}
	return len(want) > 0
}

func TestReadyIsAsDefinedInAnyTreeAndWakesAWaitingSeat(t *testing.T) {
	seeded(t, 10, func(t *testing.T, d *desk, rng *rand.Rand) {
		m := &treeModel{desk: d, rng: rng, api: d.seat("api"), deferred: map[int64]time.Time{}}
		waiter := d.reopen(d.opts.Dir).seat("waiter")
		var woken chan *Receipt
		for range 150 {
			r, err := m.act()
			if err == nil && r.Post != nil {
				m.trace = append(m.trace, fmt.Sprintf("#%d %s %s", r.Post.Seq, r.Post.Act(), must(json.Marshal(r.Post.Post.Args))(t)))
			}
			if woken != nil {
				woken = m.awaitWaiter(waiter, woken)
			}
			if !m.check() && woken == nil {
				woken = make(chan *Receipt, 1)
				go func(woken chan<- *Receipt) {
					r, _ := waiter.Claim(t.Context(), ClaimRequest{Wait: Span(MaxWait)}) // nil once the test is over
					woken <- r
				}(woken)
			}
		}
		must(d.Verify(t.Context()))(t)
	})
}

// awaitWaiter has a waiting seat give back what the last change must have woken it for. It returns nil once the wait is over.
func (m *treeModel) awaitWaiter(waiter *Caller, woken chan *Receipt) chan *Receipt {
	ctx := m.t.Context()
	ready := must(m.Ledger(ctx, LedgerRequest{State: "ready"}))(m.t).Needs
	addressed := func(n *Need) bool { return n.To != "" }
	if len(slices.DeleteFunc(ready, addressed))+len(must(m.Ledger(ctx, LedgerRequest{Holder: "waiter"}))(m.t).Needs) == 0 {
		return woken
	}
	select {
	case r := <-woken:
		if r.Post != nil {
			must(waiter.Post(ctx, PostRequest{Verb: "bye"}))(m.t)
		}
	case <-time.After(MaxWait / 2):
		m.t.Fatalf("nothing woke the waiter, after:\n%s", strings.Join(m.trace, "\n"))
	}
	return nil
}
