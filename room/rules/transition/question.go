package transition

import (
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// ask makes the entry a question.
func (s *step) ask(kind string) {
	s.Asked = &rules.Question{Seq: s.e.Seq, Need: s.Thread, Asker: s.e.Seat, Kind: kind}
	if s.target != nil {
		s.editNeed(s.target.N).Asked = s.e.Seq
	} else {
		s.editSeat(s.e.Seat).Asked = s.e.Seq
	}
}

// settle ends the wait of a question.
func (s *step) settle(q rules.Question) {
	s.Settled = append(s.Settled, q.Seq)
	var newest int64
	for _, other := range s.st.Questions(q.Need) {
		if !slices.Contains(s.Settled, other.Seq) && (q.Need != 0 || other.Asker == q.Asker) {
			newest = other.Seq
		}
	}
	if s.Asked != nil && s.Asked.Need == q.Need && (q.Need != 0 || s.Asked.Asker == q.Asker) {
		newest = s.Asked.Seq
	}
	if q.Need != 0 {
		s.editNeed(q.Need).Asked = newest
	} else {
		s.editSeat(q.Asker).Asked = newest
	}
}

// tellAsker delivers the entry to whoever asked or, for a child that has left, to its parent.
func (s *step) tellAsker(q rules.Question) {
	s.tell(q.Asker)
	if seat := s.seat(q.Asker); seat.Ended != "" {
		s.tell(seat.Parent)
	}
}

// question returns the post in re, which must be one that waits.
func (s *step) question() rules.Question {
	return rules.Question{Seq: s.e.About(), Need: s.fact.Thread, Asker: s.fact.Seat}
}

// answered returns the question that a message answers, if any: the one in re
// or, for a chair's reply to a need or to its asker, the only one on that thread.
func (s *step) answered() (q rules.Question, ok bool) {
	p := &s.e.Post
	switch {
	case s.fact == nil || p.Kind == record.Scratch:
		return q, false
	case s.fact.Waits:
		q = s.question()
	case s.fact.Asked || !s.author.Chair || s.target == nil || s.target.Asked == 0:
		return q, false
	default:
		waiting := s.st.Questions(s.target.N)
		if len(waiting) != 1 || s.fact.Verb != record.Need && s.fact.Seat != waiting[0].Asker {
			return q, false
		}
		q = waiting[0]
	}
	toAsker := p.To == q.Asker || (p.To == "" || p.To == rules.All) && (p.For == "" || s.seat(q.Asker).HasRole(p.For))
	return q, toAsker && q.Asker != s.e.Seat
}

// converse has a message answer a question, or else be one if an agent writes it to a person or to the chairs.
func (s *step) converse() {
	if q, ok := s.answered(); ok {
		s.Answers = q.Seq
		s.settle(q)
		s.tellAsker(q)
		return
	}
	p := &s.e.Post
	if p.Verb != record.Say || p.Kind == record.Scratch || s.author.Person() || s.proxied() {
		return
	}
	reader := s.seat(p.To)
	toChairs := p.To == rules.ChairRole || p.For == rules.ChairRole && (p.To == "" || p.To == rules.All)
	if toChairs || reader != nil && reader.Person() {
		s.ask(rules.ToPerson)
	}
}

func (s *step) dismiss() error {
	if !s.fact.Waits {
		return s.refuseDismissal()
	}
	s.settle(s.question())
	s.tellAsker(s.question())
	return nil
}

func (s *step) refuseDismissal() error {
	seq := s.e.About()
	if s.fact.Verb != record.Need || s.target.Asked == 0 {
		return rules.Refuse(rules.Conflict, "#%d is no question or blocker that waits.", seq).Then("Name one that does.").OrRun("ledger")
	}
	var waiting []int64
	for _, q := range s.st.Questions(seq) {
		waiting = append(waiting, q.Seq)
	}
	return rules.Refuse(rules.Invalid, "#%d is a need, on whose thread %s wait.", seq, rules.Numbers(waiting)).Then("Name the post to dismiss.")
}

// retract settles a question that was struck or redacted. A need is blocked no longer once its newest blocker is gone.
func (s *step) retract() {
	q := s.question()
	s.settle(q)
	if s.e.V == 1 || q.Need == 0 {
		return
	}
	var gone, others bool
	for _, other := range s.st.Questions(q.Need) {
		if other.Kind == rules.NoteBlocker {
			gone, others = gone || other.Seq == q.Seq, others || other.Seq != q.Seq
		}
	}
	n := s.editNeed(q.Need)
	switch {
	case !gone || others || !n.HeldBy(q.Asker):
	case n.State == rules.Blocked:
		n.State = rules.Claimed
	case n.Was == rules.Blocked:
		n.Was = rules.Claimed
	}
}

// dropQuestionsV1 settles what waited no longer under version 1, where a need
// or a seat had one question at a time, and nearly any word of another's answered it.
func (s *step) dropQuestionsV1() {
	p := &s.e.Post
	message := slices.Contains([]record.Verb{record.Say, record.Ack, record.Refuse}, p.Verb) && p.Kind != record.Scratch
	drop := func(need int64, over func(rules.Question) bool) {
		for _, q := range s.st.Questions(need) {
			if !slices.Contains(s.Settled, q.Seq) && over(q) {
				s.settle(q)
			}
		}
	}
	for _, c := range s.Needs {
		if c.Old == nil || c.Old.Asked == 0 {
			continue
		}
		n, here := c.New, c.New.N == s.Thread
		drop(n.N, func(q rules.Question) bool {
			switch {
			case !n.HeldBy(q.Asker), here && p.Verb == record.Status && s.args.Note == q.Kind:
				return true
			case q.Kind == rules.NoteBlocker:
				return n.State != rules.Blocked && n.Was != rules.Blocked
			}
			return here && s.e.Seat != q.Asker && (message || p.Verb == record.Note || p.Verb == record.Attach)
		})
	}
	handles := []string{s.e.Seat, p.To, s.args.Handle}
	if s.fact != nil {
		handles = append(handles, s.fact.Seat)
	}
	if !slices.ContainsFunc(handles, func(handle string) bool { return s.st.Seat(handle) != nil && s.st.Seat(handle).Asked != 0 }) {
		return
	}
	drop(0, func(q rules.Question) bool {
		if q.Asker == s.e.Seat {
			return p.Verb == record.Status && (q.Kind == rules.NoteBlocker || s.Asked != nil && s.target == nil)
		}
		return s.seat(q.Asker).Ended != "" || message && (p.To == q.Asker || s.fact != nil && s.fact.Seat == q.Asker)
	})
}
