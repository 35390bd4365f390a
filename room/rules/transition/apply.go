// Package transition decides what an entry may do and what it changes. [Apply] is a
// pure function of the state before the entry, so appending, verifying and
// rebuilding all run the same code. The table in table.go has a row for each verb.
package transition

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A step is one entry on its way through the rules. It works on copies, so a
// refusal at any point leaves the state as it was.
type step struct {
	rules.Change
	st   rules.State
	e    *record.Entry
	args *record.Args

	author *rules.Seat // nil for the host
	target *rules.Need // the need in re, or the one in whose thread that post stands
	fact   *rules.Fact // the post in re

	routine    bool // what is delivered now is [Routine]
	ownCharter bool
	standings  map[int64]standing // as parents and children have been told so far
	needAt     map[int64]int      // indexes Needs once there are many
}

// Apply returns what an entry changes, or an [*Error] that says why it may not
// be posted. It takes the entry's seq, links and signature as checked.
func Apply(st rules.State, head rules.Head, e *record.Entry) (*rules.Change, error) {
	s := &step{st: st, e: e, args: &e.Post.Args}
	s.Head = head
	a, known := table[actKey{e.Post.Verb, s.args.Ruling}]
	if !known || a.since > e.V {
		return nil, rules.Refuse(rules.Invalid, "%.40q with the ruling %.40q is no act.", e.Post.Verb, s.args.Ruling).Then("Use a verb and ruling that the format lists.")
	}
	if (head.Charter == nil) != (e.Post.Verb == record.Open) {
		return nil, rules.Refuse(rules.Invalid, "A log has r:open as its first entry and nowhere else.").Then("Start from the first entry.")
	}
	if head.Charter != nil && e.V < head.Charter.Format {
		return nil, rules.Refuse(rules.Invalid, "An entry of version %d cannot follow one of version %d.", e.V, head.Charter.Format).Then("Upgrade dispatch.")
	}
	if err := checkShape(e); err != nil {
		return nil, err
	}
	for _, stage := range [...]func(*step, *act) error{(*step).admit, (*step).resolve, (*step).allow} {
		if err := stage(s, &a); err != nil {
			return nil, err
		}
	}
	if err := a.do(s); err != nil {
		return nil, err
	}
	s.forgive()
	if err := cmp.Or(s.settleTrees(), s.checkDial()); err != nil {
		return nil, err
	}
	s.settleReviews()
	s.finish()
	return &s.Change, nil
}

// admit checks that the author may speak at all, and through this front.
func (s *step) admit(a *act) error {
	e := s.e
	if a.by == host || e.Seat == rules.Host || e.Via == record.ViaHost {
		if a.by != host || e.Seat != rules.Host || e.Via != record.ViaHost || e.Session != "" {
			return rules.Refuse(rules.Forbidden, "The host posts its own verbs, and nobody else does.").Then("Act as a seat.")
		}
		return nil
	}
	s.author = s.st.Seat(e.Seat)
	if err := rules.CheckAlive(s.author, e.Seat, e.At); err != nil {
		return err
	}
	switch e.Via {
	case record.ViaMCP, record.ViaCLI, record.ViaWeb, record.ViaBoard, record.ViaImport:
	default:
		return rules.Refuse(rules.Invalid, "%.40q is no front.", e.Via).Then("Use mcp, cli, web, board or import.")
	}
	switch me := s.author; {
	case (e.Via == record.ViaMCP || e.Session != "") && !slices.Contains(me.Sessions, e.Session):
		return rules.Refuse(rules.Unseated, "This session of %s has ended.", me.Handle).Then("Call join(handle=%q).", me.Handle)
	case me.Handle == rules.Board && e.Via != record.ViaBoard:
		return rules.Refuse(rules.Forbidden, "The seat board acts only through the board API.").Then("Act as another seat.")
	case (a.by == lander) != (me.Way == rules.WayLander):
		return rules.Refuse(rules.Forbidden, "Only `dispatch land` lands work or sends it back, and its seat does nothing else.").Then("Act as another seat.")
	case e.Via == record.ViaImport && !me.Chair:
		return rules.Refuse(rules.Forbidden, "Only a chair imports.").AskHuman("import PATH --as owner")
	case a.by == person && !me.Person():
		return rules.Refuse(rules.Forbidden, "Only a person may do that, and %s is an agent's seat.", me.Handle).Then("Ask your human.")
	case a.by == chair && !me.Chair, a.by == judge && !me.Judges():
		return rules.Refuse(rules.Forbidden, "Only a chair may do that, and %s is none.", me.Handle).Then("Post to the chair (for=\"chair\"), or ask your human.")
	case a.by == proxy && !s.proxied():
		return rules.Refuse(rules.Forbidden, "Only the board and imports move a need for someone else.").Then("Use claim, status, done or release.")
	case (s.args.By != "" || s.args.Assignee != "" || s.args.When != 0 || s.args.Updated != 0 || s.args.Source != "") && !s.proxied():
		return rules.Refuse(rules.Forbidden, "Only the board and imports post under a byline.").Then("Post as yourself.")
	}
	if pause := s.pauseOf(s.author); pause != 0 && !a.unpause {
		return rules.RefusePaused(s.author, pause, s.Head.Charter)
	}
	return nil
}

// proxied reports whether the author speaks for names that are no seats.
func (s *step) proxied() bool { return s.e.Seat == rules.Board || s.e.Via == record.ViaImport }

// resolve finds what re names.
func (s *step) resolve(a *act) error {
	re, seq := s.e.Post.Re, s.e.About()
	switch {
	case re == "" && a.re == aNeed:
		return rules.Refuse(rules.Invalid, "need is required.").Then("Name the need by its number, which ledger lists.")
	case re == "" && a.re == aPost:
		return rules.Refuse(rules.Invalid, "re is required.").Then("Name the post by its number.")
	case re == "":
		return nil
	case a.re == nothing:
		return rules.Refuse(rules.Invalid, "%s is about no other post.", s.e.Post.Verb).Then("Leave out re.")
	}
	if n := s.st.Need(seq); n != nil && n.ID == re {
		s.target, s.fact = n, &rules.Fact{ID: n.ID, Seat: n.Author, Verb: record.Need, Thread: n.N}
	} else if s.fact = s.st.Fact(seq); s.fact == nil || s.fact.ID != re {
		return rules.Refuse(rules.NotFound, "There is no post %.40q.", re).Then("Check the number with ledger or read_since.")
	} else if a.re == aNeed || a.re == maybeNeed {
		return rules.RefuseNoNeed(seq, s.fact)
	} else if s.fact.Thread != 0 {
		s.target = s.st.Need(s.fact.Thread)
	}
	if s.target != nil {
		s.Thread = s.target.N
	}
	return nil
}

// allow checks the table's row against the need's state and the author's part in it.
func (s *step) allow(a *act) error {
	n, me := s.target, s.author
	if n == nil || a.from == nil {
		return nil
	}
	mine := me != nil && n.Holder == me.Handle && !n.Proxy
	switch {
	case s.args.Way == rules.WayReview && s.e.V > 1 && (s.e.Post.Verb == record.Claim || s.e.Post.Verb == record.Release):
		return nil // the review has rules of its own
	case s.args.Ruling == rules.Release && n.Reviewer != "":
		return nil
	case s.e.Post.Verb == record.Claim && me.Managed && n.State == rules.Blocked:
		return nil // its agent has gone, and another starts once the blocker is answered
	case a.by == holder && !mine && n.Live():
		return s.refuseNotHolder(n)
	case a.by == editor && s.e.Seat == rules.Board: // which edits finished needs too
		return s.freeHand(n)
	case !slices.Contains(a.from, n.State) && !s.relabels():
		return s.refuseState(n)
	case a.by == editor && !mine && n.Author != me.Handle && !me.Chair:
		return rules.Refuse(rules.Forbidden, "Only its author %s, its holder or a chair may edit #%d.", n.Author, n.N).Then("Suggest the change with post(re=%d).", n.N)
	}
	return nil
}

// relabels reports whether the entry changes nothing of a need but its item and tags, which it may at any time.
func (s *step) relabels() bool {
	other := func(field string) bool { return field != "item" && field != "tags" }
	return s.e.V > 1 && s.e.Post.Verb == record.Edit && !slices.ContainsFunc(s.args.Set, other)
}

// checkDial checks the post against its author's autonomy dial.
func (s *step) checkDial() error {
	switch me := s.author; {
	case me == nil:
	case s.args.Reviewed == rules.ReviewedByHuman:
		if me.Cleared == "" || me.Cleared != s.args.Request {
			return rules.Refuse(rules.Forbidden, "No person has approved this draft of %s.", me.Handle).AskHuman("approve %s", me.Handle)
		}
		s.editSeat(me.Handle).Cleared = ""
	case s.args.Reviewed == "" && (Holds(me, &s.e.Post, s.target) || s.e.V == 1 && Holds(me, &s.e.Post, nil)):
		return rules.ErrHeld
	}
	return nil
}

// need returns a need with this step's changes so far.
func (s *step) need(n int64) *rules.Need {
	if i := s.indexOf(n); i >= 0 {
		return s.Needs[i].New
	}
	return s.st.Need(n)
}

func (s *step) indexOf(n int64) int {
	if s.needAt == nil {
		return slices.IndexFunc(s.Needs, func(c rules.NeedChange) bool { return c.New.N == n })
	}
	return s.needAt[n] - 1
}

// editNeed returns this step's own copy of an existing need.
func (s *step) editNeed(n int64) *rules.Need {
	if i := s.indexOf(n); i >= 0 {
		return s.Needs[i].New
	}
	old := s.st.Need(n)
	own := *old
	own.Last = s.e.Seq
	s.Needs = append(s.Needs, rules.NeedChange{Old: old, New: &own})
	if s.needAt == nil && len(s.Needs) > 16 {
		s.needAt = map[int64]int{}
	}
	for i := len(s.needAt); s.needAt != nil && i < len(s.Needs); i++ {
		s.needAt[s.Needs[i].New.N] = i + 1
	}
	return &own
}

// seat returns a seat with this step's changes so far.
func (s *step) seat(handle string) *rules.Seat {
	for _, c := range s.Seats {
		if c.New.Handle == handle {
			return c.New
		}
	}
	return s.st.Seat(handle)
}

// editSeat returns this step's own copy of an existing seat.
func (s *step) editSeat(handle string) *rules.Seat {
	for _, c := range s.Seats {
		if c.New.Handle == handle {
			return c.New
		}
	}
	old := s.st.Seat(handle)
	own := *old
	s.Seats = append(s.Seats, rules.SeatChange{Old: old, New: &own})
	return &own
}

// charter returns this step's own copy of the charter.
func (s *step) charter() *rules.Charter {
	if !s.ownCharter {
		own := *s.Head.Charter
		s.Head.Charter, s.ownCharter = &own, true
	}
	return s.Head.Charter
}

// with returns a new list that has v at its end, or the same list if v is in it.
func with[T comparable](list []T, v T) []T {
	if slices.Contains(list, v) {
		return list
	}
	return append(slices.Clip(list), v)
}

// without returns a new list that lacks v, or the same list if it does already.
func without[T comparable](list []T, v T) []T {
	i := slices.Index(list, v)
	switch {
	case i < 0:
		return list
	case len(list) == 1:
		return nil
	}
	return slices.Concat(list[:i], list[i+1:])
}

// newest returns the last n of a list.
func newest[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }
