package transition

import (
	"cmp"
	"maps"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// say is a message, an ack or a refusal.
func (s *step) say() error {
	p := &s.e.Post
	if p.Verb != record.Ack {
		if err := s.require(cmp.Or(s.e.Words.Text, s.e.Words.Detail), "text", "what you have to say"); err != nil {
			return err
		}
	}
	switch {
	case p.Kind == record.Whisper && (p.To == "" || p.To == rules.All || p.To == rules.Canon):
		return rules.Refuse(rules.Invalid, "A whisper goes to one seat.").Then("Name it in to.")
	case p.Kind == record.Scratch && (p.Panic || p.To == rules.Canon):
		return rules.Refuse(rules.Invalid, "Scratch is commentary, and can be neither a panic nor canon.").Then("Post it as a message.")
	case p.To == rules.Host:
		return rules.Refuse(rules.Invalid, "The host is the program, and reads nothing.").Then("Write to a seat, or to the chair with for=\"chair\".")
	case p.To == rules.Canon:
		if !s.author.Chair {
			return rules.Refuse(rules.Forbidden, "Only a chair writes canon.").Then("Suggest it with post(for=\"chair\").")
		}
		if pause := s.pauseOf(s.author); pause != 0 {
			return rules.RefusePaused(s.author, pause, s.Head.Charter)
		}
		s.charter().Canon = withValue(s.Head.Charter.Canon, p.For, s.e.Seq)
		if err := rules.CheckCount("canon", len(s.Head.Charter.Canon)); err != nil {
			return err
		}
	}
	if p.To != "" || p.For != "" || s.fact == nil || p.Panic {
		s.address(p.To, p.For)
	}
	if s.fact != nil && p.Kind != record.Whisper {
		s.tell(s.fact.Seat)
	}
	if p.Verb == record.Refuse {
		s.deliver(rules.Chairs)
	}
	if s.e.V > 1 {
		s.converse()
	}
	s.joinThread()
	return nil
}

// joinThread delivers a message on a need's thread, and has its author follow that thread.
func (s *step) joinThread() {
	if s.target == nil {
		return
	}
	me, kind := s.e.Seat, s.e.Post.Kind
	if kind != record.Whisper && s.e.Via != record.ViaImport {
		s.tellThread(s.target)
	}
	if kind == record.Scratch {
		return
	}
	n := s.editNeed(s.target.N)
	if me != n.Holder && me != n.Author && !s.proxied() {
		n.Follows = newest(with(n.Follows, me), keptFollows)
	}
}

func (s *step) strike() error {
	seq, fact := s.e.About(), s.fact
	switch fact.Verb {
	case record.Say, record.Ack, record.Refuse, record.Status, record.Note:
	default:
		return rules.Refuse(rules.Conflict, "#%d is %s, and only a message or a note can be struck.", seq, fact.Verb).Then("Edit, release or close the need instead.")
	}
	switch {
	case fact.Struck:
		return rules.Refuse(rules.Conflict, "#%d is already struck.", seq).Then("There is nothing more to do.")
	case fact.Seat != s.e.Seat && (!s.author.Chair || s.pauseOf(s.author) != 0):
		return rules.Refuse(rules.Forbidden, "Only its author %s or a chair at work may strike #%d.", fact.Seat, seq).Then("Answer it with post(re=%d).", seq)
	}
	s.Struck = seq
	s.tell(fact.Seat)
	s.withdraw(seq)
	return nil
}

// withdraw takes a struck or redacted post out of the status table, the open questions and the orientation.
func (s *step) withdraw(seq int64) {
	if seat := s.seat(s.fact.Seat); seat != nil && seat.Row == seq {
		s.editSeat(seat.Handle).Doing = ""
	}
	if s.fact.Waits {
		s.tellAsker(s.question())
		s.retract()
	}
	if s.target != nil {
		n := s.editNeed(s.target.N)
		n.Notes = without(n.Notes, seq)
	}
	for section, canon := range s.Head.Charter.Canon {
		if canon == seq {
			s.charter().Canon = withValue(s.Head.Charter.Canon, section, 0)
		}
	}
}

// redact erases an entry's words from the derived state, leaving it as a replay without them would.
func (s *step) redact() error {
	if s.e.Seat != rules.Owner {
		return rules.Refuse(rules.Forbidden, "Only the owner redacts.").Then("Ask the room's owner.")
	}
	seq := s.e.About()
	s.Redacted = seq
	s.withdraw(seq)
	if s.target != nil {
		n := s.editNeed(s.target.N)
		if n.Source.Title == seq {
			n.Title = ""
		}
		if n.Source.Tags == seq {
			n.Tags = nil
		}
	}
	return nil
}

func (s *step) bye() error {
	me := s.author
	if me.Person() || me.Handle == rules.Board {
		return rules.Refuse(rules.Invalid, "Only an agent's seat says bye.").Then("Release your claims instead.")
	}
	s.editSeat(me.Handle) // so that its review is settled
	// A managed seat's needs outlast each of its agents.
	if s.pauseOf(me) == 0 && !me.Managed {
		s.releaseAll(me.Handle)
	}
	if me.Parent != "" {
		s.endSeat(me.Handle, rules.EndedWithParent)
	}
	if p := &s.e.Post; p.To != "" || p.For != "" {
		s.address(p.To, p.For)
	}
	s.deliver(rules.Chairs)
	return nil
}

// orient sets the orientation or a section's description. args.set names the text unless it is removed.
func (s *step) orient() error {
	seq := s.e.Seq
	if len(s.args.Set) == 0 {
		seq = 0
	}
	s.deliver(rules.Everyone)
	if section := s.e.Post.For; section != "" {
		s.charter().Sections = withValue(s.Head.Charter.Sections, section, seq)
		return rules.CheckCount("the section map", len(s.Head.Charter.Sections))
	}
	s.charter().Orientation = seq
	return nil
}

// withValue returns a new map in which a key has a value, or is absent if that is zero.
func withValue[V comparable](old map[string]V, key string, value V) map[string]V {
	var zero V
	m := map[string]V{}
	maps.Copy(m, old)
	m[key] = value
	maps.DeleteFunc(m, func(_ string, v V) bool { return v == zero })
	return m
}
