package transition

import (
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (s *step) undefer() error {
	for _, number := range s.args.Needs {
		n := s.need(number)
		if n == nil || n.Defer == 0 || s.e.At < record.Time(n.Defer) {
			return notDue("The end of the deferral of " + rules.Number(number))
		}
		s.editNeed(number).Defer = 0
		s.showOn(n)
		s.announce(n.To, n.For)
	}
	return nil
}
