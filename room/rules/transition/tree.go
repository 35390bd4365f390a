package transition

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (s *step) completeEpic() error {
	if !s.target.Completes() {
		return notDue("The close of " + rules.Number(s.target.N))
	}
	s.routine = true
	s.closeAs(s.editNeed(s.target.N), rules.Complete)
	return nil
}

// related returns those of some stored needs, and of the needs that this step has changed, that now pass a test.
func (s *step) related(stored []int64, test func(*rules.Need) bool) []int64 {
	all := slices.DeleteFunc(slices.Clone(stored), func(n int64) bool { return s.indexOf(n) >= 0 })
	for _, c := range s.Needs {
		if test(c.New) {
			all = append(all, c.New.N)
		}
	}
	return all
}

// children returns a need's, with this step's changes so far. An entry gives at most one need a parent, and that is the first it changes.
func (s *step) children(parent int64) []int64 {
	var all []int64
	if stored := s.st.Need(parent); stored != nil && stored.Children.All > 0 {
		all = s.st.Children(parent)
	}
	if len(s.Needs) == 0 {
		return all
	}
	if moved := s.Needs[0].New; moved.Parent == parent {
		return with(all, moved.N)
	}
	return without(all, s.Needs[0].New.N)
}

// below calls fn with this step's own copy of each need below one that passes a test, the deepest first.
func (s *step) below(n *rules.Need, test func(*rules.Need) bool, fn func(*rules.Need)) {
	for _, number := range s.children(n.N) {
		child := s.need(number)
		s.below(child, test, fn)
		if test(child) {
			fn(s.editNeed(number))
		}
	}
}

func (s *step) setParent(n *rules.Need, number int64) error {
	if number == n.Parent {
		return nil
	}
	n.Parent = number
	if number == 0 {
		return nil
	}
	switch parent := s.need(number); {
	case parent == nil:
		return rules.RefuseNoNeed(number, s.st.Fact(number))
	case number == n.N:
		return rules.Refuse(rules.Invalid, "#%d cannot be its own parent.", n.N).Then("Name another need.")
	case !parent.Live() && (!parent.Epic || !parent.Satisfies()) && s.args.Ruling != rules.Dispute && s.e.Via != record.ViaImport:
		return rules.Refuse(rules.Conflict, "#%d is %s, and takes no child.", number, parent.State).Then("Choose another parent, or none.")
	case n.N == s.e.Seq:
		return nil
	}
	// Its after may be about to change too.
	if slices.Contains(s.args.Set, "after") {
		if err := s.setAfter(n, s.args.After); err != nil {
			return err
		}
	}
	return cmp.Or(s.checkCycle(point{n.N, false}), s.checkCycle(point{n.N, true}))
}

// A standing is what a need's parent and children know of it.
type standing struct {
	parent     int64
	live, done bool
	PassesOn   rules.Inheritance
}

func standingOf(n *rules.Need) standing {
	if n == nil {
		return standing{}
	}
	return standing{n.Parent, n.Live(), n.Satisfies(), n.PassesOn()}
}

// settleTrees brings the parents and children of the needs that have changed up to date, and so on from those.
func (s *step) settleTrees() error {
	for again := true; again; {
		again = false
		for i := 0; i < len(s.Needs); i++ {
			changed, err := s.settleRelatives(s.Needs[i])
			if err != nil {
				return err
			}
			again = again || changed
		}
	}
	for _, c := range s.Needs {
		if err := s.checkTree(c); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) settleRelatives(c rules.NeedChange) (changed bool, err error) {
	n := c.New
	was, settled := s.standings[n.N]
	if !settled {
		was = standingOf(c.Old)
	}
	if was.parent == 0 && n.Parent == 0 && n.Children.All == 0 {
		return false, nil
	}
	n.Inherits = rules.Inheritance{}
	if n.Parent != 0 {
		n.Inherits = s.need(n.Parent).PassesOn()
	}
	now := standingOf(n)
	if now == was {
		return false, nil
	}
	if s.standings == nil {
		s.standings = map[int64]standing{}
	}
	s.standings[n.N] = now

	if now.PassesOn != was.PassesOn {
		for _, number := range s.children(n.N) {
			if child := s.need(number); child.Live() || child.Children.All > 0 {
				s.editNeed(number) // which inherits in its turn
			}
		}
	}
	was.PassesOn = now.PassesOn
	if now == was {
		return true, nil
	}
	s.count(was, -1)
	s.count(now, +1)
	if now.parent == 0 || !now.live || was.live && was.parent == now.parent {
		return true, nil
	}
	return true, s.gainChild(s.editNeed(now.parent))
}

func (s *step) count(child standing, by int) {
	if child.parent == 0 {
		return
	}
	counts := &s.editNeed(child.parent).Children
	counts.All += by
	if child.live {
		counts.Live += by
	}
	if child.done {
		counts.Done += by
	}
}

// gainChild is what a live child, new or reopened, does to its parent.
func (s *step) gainChild(parent *rules.Need) error {
	if parent.Epic && !parent.Live() && parent.Next == 0 && !parent.Deleted {
		s.revive(parent)
	}
	return s.setAside(parent, "child")
}

// setAside releases a need that has got something to wait for, which only its holder or a chair may give it.
func (s *step) setAside(n *rules.Need, what string) error {
	switch {
	case n.State == rules.InReview:
		return refuseInReview(n, what)
	case n.State == rules.Paused:
		return s.refuseState(n)
	case !n.Held():
		return nil
	case !s.author.Chair && n.Holder != s.e.Seat:
		return rules.Refuse(rules.Forbidden, "#%d is held by %s, so only they or a chair may give it a %s.", n.N, n.HolderName(), what).Then("Suggest it with post(re=%d).", n.N)
	}
	s.reopen(n)
	return nil
}

func refuseInReview(n *rules.Need, what string) error {
	return rules.Refuse(rules.Conflict, "#%d is in review, and takes no %s.", n.N, what).Then("Reject it first, or post a new need.")
}

// checkTree refuses, whatever the verb, to put an epic or a parent of live needs in hand, or to finish such a parent.
// An import says what another tracker allowed.
func (s *step) checkTree(c rules.NeedChange) error {
	switch n := c.New; {
	case n.InHand():
		return rules.CheckWorkable(n)
	case n.Live() || n.Children.Live == 0 || !c.Old.Live() || s.e.Via == record.ViaImport:
		return nil
	case n.Satisfies():
		return rules.Refuse(rules.Conflict, "#%d has live children, and cannot be finished before them.", n.N).Then("Finish or close them first.").OrRun("ledger --parent %d", n.N)
	}
	return rules.Refuse(rules.Conflict, "#%d has live children.", c.New.N).
		Then("Give children=true to close them too, or give them another parent.").OrRun("rule %s %d --children", c.New.Ruling, c.New.N)
}
