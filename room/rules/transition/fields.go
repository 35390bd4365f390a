package transition

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// newNeed posts a need, or a dispute, which is a need about a done one.
func (s *step) newNeed() error {
	e := s.e
	if s.Head.Charter.Settings.Needs == "chair" && !s.author.Chair && !s.author.Person() {
		return rules.Refuse(rules.Forbidden, "In this room only a chair posts needs.").Then("Suggest it with post(for=\"chair\").")
	}
	n := &rules.Need{
		N: e.Seq, ID: e.ID, State: rules.Open, Author: e.Seat, Priority: rules.DefaultPriority, Last: e.Seq,
		Created: cmp.Or(s.args.When, e.At), Touched: e.At, Updated: cmp.Or(s.args.Updated, s.args.When), By: s.args.By, Origin: s.args.Source, Key: s.args.Plan,
	}
	s.Needs = append(s.Needs, rules.NeedChange{Old: nil, New: n})
	if !slices.Contains(s.args.Set, "title") {
		return rules.Refuse(rules.Invalid, "title is required.").Then("Give the need a title.")
	}
	if err := s.setFields(n, true); err != nil {
		return err
	}
	if s.target != nil {
		s.dispute(n)
	}
	s.Thread = n.N
	s.showOn(n)
	if e.Via != record.ViaImport && n.Key == "" { // a whole backlog is not news; claim finds it
		s.announce(n.To, n.For)
	}
	return nil
}

// dispute makes a new need that of the done one in re. Those that come after that and have not started wait for it.
func (s *step) dispute(n *rules.Need) {
	of := s.target
	n.Disputes = of.N
	s.tellThread(of)
	if s.e.V == 1 {
		return
	}
	n.Source.Detail, n.Source.Disputed = of.Source.Detail, cmp.Or(of.Source.Disputed, of.Source.Text)
	for _, number := range s.st.Dependents(of.N) {
		if dep := s.need(number); dep.State == rules.Open && len(dep.After) < rules.MaxList {
			dep = s.editNeed(number)
			dep.After, dep.Waits = with(dep.After, n.N), with(dep.Waits, n.N)
		}
	}
}

// plan follows the needs and edits of a plan, and stands for them in the news.
func (s *step) plan() error {
	s.announce("", "")
	return rules.CheckName("plan's name", s.args.Plan)
}

func (s *step) edit() error {
	old := s.target
	if len(s.args.Set) == 0 {
		return rules.Refuse(rules.Invalid, "The edit of #%d changes nothing.", old.N).Then("Give the fields to change.")
	}
	n := s.editNeed(old.N)
	if err := s.setFields(n, false); err != nil {
		return err
	}
	if old.Review && !n.Review && !s.author.Person() && (s.sameAgent(old.Holder) || old.Author != s.e.Seat && !s.author.Chair) {
		return rules.Refuse(rules.Forbidden, "The review of #%d is not yours to waive.", n.N).Then("Ask another chair or your human.")
	}
	if n.Holder != "" && n.Live() {
		if err := s.checkFiles(n); err != nil {
			return err
		}
	}
	if s.e.V > 1 && n.State == rules.InReview && len(n.Waits) > 0 && !slices.Equal(n.Waits, old.Waits) && !s.proxied() {
		return refuseInReview(n, "prerequisite")
	}
	if n.Defer != 0 {
		if err := s.setAside(n, "deferral"); err != nil {
			return err
		}
	}
	n.Prior.Released, n.Source.Edit = 0, s.e.Seq
	s.tellThread(old)
	if n.State == rules.Open && (n.To != old.To || n.For != old.For) {
		s.announce(n.To, n.For)
	}
	return nil
}

// setFields gives a need the values that the post carries. Words count only
// where args.set names them, so that a redacted entry replays the same way.
func (s *step) setFields(n *rules.Need, fresh bool) error {
	p, a, w, seq := &s.e.Post, s.args, &s.e.Words, s.e.Seq
	for _, field := range a.Set {
		switch field {
		case "title":
			n.Title, n.Source.Title = w.Title, seq
			if err := s.require(w.Title, "title", "the need a title"); err != nil {
				return err
			}
		case "text":
			n.Source.Text = seq
		case "detail":
			n.Source.Detail = seq
		case "tags":
			n.Tags, n.Source.Tags = w.Tags, seq
		case "dependencies":
			n.Source.Dependencies = seq
		case "to", "for", "priority", "after", "files", "item", "review", "assignee":
		default:
			if s.e.V == 1 || field != "parent" && field != "epic" && field != "defer" {
				return rules.Refuse(rules.Invalid, "A need has no field %.40q.", field).Then("Leave it out.")
			}
		}
	}
	set := func(field string) bool { return fresh || slices.Contains(a.Set, field) }
	if set("for") {
		n.For = p.For
	}
	if set("priority") && a.Priority != nil {
		n.Priority = *a.Priority
	}
	if set("files") {
		n.Files = a.Files
	}
	if set("item") {
		n.Item = a.Item
	}
	if set("review") {
		s.setReview(n, a.Review)
	}
	if set("epic") {
		n.Epic = a.Epic
	}
	if set("assignee") {
		n.Assignee = a.Assignee
	}
	var err error
	if set("to") {
		err = s.addressNeed(n, p.To)
	}
	if set("defer") && err == nil {
		n.Defer, err = rules.DeferralAt(a.Defer, s.e.At)
	}
	if set("parent") && err == nil {
		err = s.setParent(n, a.Under)
	}
	if set("after") && err == nil {
		err = s.setAfter(n, a.After)
	}
	return err
}

func (s *step) setReview(n *rules.Need, review bool) {
	switch {
	case !review:
		n.ReviewAsker = ""
	case !n.Review:
		n.ReviewAsker, n.Landing = s.author.Root(), false
	}
	n.Review = review
}

// addressNeed addresses a need to a handle, which may be one that has yet to join.
func (s *step) addressNeed(n *rules.Need, to string) error {
	seat := s.seat(to)
	switch {
	case to == rules.Host || to == rules.All || to == rules.Canon:
		return rules.Refuse(rules.Invalid, "A need cannot be addressed to %s.", to).Then("Name a seat, or leave out to.")
	case seat != nil && seat.Ended != "" && !s.proxied():
		return rules.Refuse(rules.Conflict, "The seat %s has ended, so nobody could claim this need.", to).Then("Address another seat or a role.")
	}
	n.To, n.Orphaned = to, seat != nil && seat.Ended != ""
	if !s.proxied() && !n.Proxy {
		n.Assignee = ""
	}
	return nil
}
