package transition

import (
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// finish does what every entry does: it sets the author's row, the thread's age and the tally.
func (s *step) finish() {
	e := s.e
	if s.target != nil {
		s.showOn(s.target)
	}
	if s.author != nil {
		s.creditAuthor()
	}
	if e.V == 1 {
		s.dropQuestionsV1()
	}
	for _, c := range s.Seats {
		s.finishSeat(c)
	}
	slices.Sort(s.Threads)
	s.Threads = slices.Compact(s.Threads)
	wasLive := s.Head.Tally.Live()
	for _, c := range s.Needs {
		s.finishNeed(c)
	}
	if wasLive > 0 && s.Head.Tally.Live() == 0 && e.V > 1 {
		s.charter().Finished = e.Seq
	}
	if e.Post.Panic {
		s.charter().LastPanic = e.Seq
	}
	if e.V != s.Head.Charter.Format {
		s.charter().Format = e.V
	}
	s.sortDeliveries()
}

func (s *step) creditAuthor() {
	e, me := s.e, s.editSeat(s.e.Seat)
	me.Last = e.Seq
	doing, content := e.Row()
	if !content {
		return
	}
	s.PreviousRow = me.Row
	me.Doing, me.At, me.Row, me.Away = doing, e.At, e.Seq, e.Post.Verb == record.Bye
	me.About = 0
	if e.Post.Verb == record.Claim || e.Post.Verb == record.Status {
		me.About = s.Thread
	}
	if s.target == nil {
		return
	}
	n := s.editNeed(s.target.N)
	n.Touched = e.At
	if e.Via == record.ViaImport {
		n.Updated = max(n.Updated, s.args.When)
	} else {
		n.Updated = s.args.When
	}
}

const keptLosses = 16

func (s *step) finishSeat(c rules.SeatChange) {
	seat := c.New
	if seat.Ended == "" {
		s.Head.Tally.Seats++
	}
	if c.Old == nil {
		return
	}
	if c.Old.Ended == "" {
		s.Head.Tally.Seats--
	}
	if slices.Equal(c.Old.Holds, seat.Holds) {
		return
	}
	lost := slices.DeleteFunc(slices.Clone(seat.Lost), func(l rules.Loss) bool { return slices.Contains(seat.Holds, l.Need) })
	if ownCall := seat.Handle == s.e.Seat && s.args.Reviewed != rules.ReviewedByHuman; !ownCall {
		for _, n := range c.Old.Holds {
			if !s.need(n).HeldBy(seat.Handle) {
				lost = append(lost, rules.Loss{Need: n, Seq: s.e.Seq})
			}
		}
	}
	seat.Lost = newest(lost, keptLosses)
}

func (s *step) finishNeed(c rules.NeedChange) {
	n := c.New
	if n.State != rules.Open {
		n.Defer = 0
	}
	if n.State == rules.Open || n.Held() {
		n.Source.Done, n.Source.Approval = 0, 0
	}
	if c.Old != nil && c.Old.Live() && !c.Old.Ages() && n.Ages() {
		n.Touched = s.e.At
	}
	if c.Old != nil {
		s.Head.Tally.Add(c.Old.Stage(), -1)
	}
	s.Head.Tally.Add(n.Stage(), +1)

	if _, shown := slices.BinarySearch(s.Threads, n.N); shown && s.args.Way != rules.WayNew {
		n.Changed = max(s.e.At, n.Changed+1)
	}
	switch {
	case n.Live():
		n.Finished, n.Judged = 0, false
	case c.Old == nil || c.Old.State != n.State:
		n.Finished = s.e.Seq
	}
	switch {
	case !n.InHand():
		n.Began = 0
	case c.EndsStint():
		n.Began = s.e.At
	}
	switch s.e.Post.Verb {
	case record.Rule, record.Say, record.Ack, record.Refuse, record.Deny:
		n.Discussed = true
	}
}
