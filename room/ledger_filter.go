package room

import (
	"iter"
	"slices"
	"strings"

	"dispatchroom/room/rules"
	"dispatchroom/room/terms"
)

// A sieve picks needs by several filters. It walks the needs of one, which also gives their order, and tests the
// others, unless another has so few needs that they are the shorter walk. The more it passes over, the more count as few.
type sieve struct {
	t *tx
	LedgerRequest
	query  terms.Query
	lo, hi string // the lanes of the state
}

// sift returns a stretch of the needs that a request's filters match. A search covers finished needs too.
func (t *tx) sift(req LedgerRequest, skip, limit int) (found []*Need, err error) {
	s := sieve{t: t, LedgerRequest: req}
	if s.query, err = parseQuery(req.Query); err != nil {
		return nil, err
	}
	if s.Query != "" && s.State == "" {
		s.State = stateAll
	}
	s.lo, s.hi = lanesOf(s.State)
	return s.pick(skip, limit), nil
}

func (s *sieve) pick(skip, limit int) []*Need {
	all := func(candidates iter.Seq[*Need]) []*Need {
		found, _ := s.take(candidates, skip, limit, unlimited)
		return found
	}
	switch {
	case s.Query == "" && s.Tag == "" && s.Holder == "":
		return all(s.t.each(s.t.aging(skip + limit)))
	case s.Query == "" && s.Tag == "":
		return all(s.ofHolder())
	case (s.State == "" || s.State == stateAll) && s.Holder == "" && (s.Query == "" || s.Tag == ""):
		return all(s.walk()) // there is no other filter
	}
	for patience := LedgerPage; ; patience *= 8 {
		if few, ok := s.few(patience); ok {
			return all(s.among(few))
		}
		if found, whole := s.take(s.walk(), skip, limit, patience); whole {
			return found
		}
	}
}

// take returns a stretch of the candidates that match, unless more than so many do not.
func (s *sieve) take(candidates iter.Seq[*Need], skip, limit, patience int) (found []*Need, whole bool) {
	for n := range candidates {
		switch {
		case !s.passes(n):
			if patience--; patience < 0 {
				return nil, false
			}
		case skip > 0:
			skip--
		default:
			if found = append(found, n); len(found) == limit {
				return found, true
			}
		}
	}
	return found, true
}

func (s *sieve) passes(n *Need) bool {
	lane := n.Lane()
	return s.lo <= lane && lane < s.hi &&
		(s.State != stateAging || n.Aging(s.t.now, s.t.settings().Aging)) &&
		(s.Holder == "" || n.Holder == s.Holder || n.Proxy && rules.Name(n.Assignee) == s.Holder) &&
		(s.Tag == "" || slices.ContainsFunc(n.Tags, func(tag string) bool { return strings.EqualFold(tag, s.Tag) }))
}

// walk yields the needs with a match in their threads, the newest match first, or else those with the tag.
func (s *sieve) walk() iter.Seq[*Need] {
	if s.Query != "" {
		return s.t.threadsOf(s.query, s.t.candidates(s.query, s.t.seq+1, true))
	}
	return func(yield func(*Need) bool) {
		for _, key := range s.tagKeys() {
			for after, step, more := int64(0), LedgerPage+1, true; more; step = min(4*step, cachedNeeds) {
				numbers := s.t.db().Linked(key, after, step)
				for n := range s.t.each(numbers) {
					if !yield(n) {
						return
					}
				}
				if more = len(numbers) == step; more {
					after = numbers[step-1]
				}
			}
		}
	}
}

// tagKeys returns the links of the tag's live needs and then of its finished ones, as far as the state has such.
func (s *sieve) tagKeys() (keys []string) {
	if s.lo < rules.LaneDone {
		keys = append(keys, rules.LinkTag(s.Tag, true))
	}
	if s.hi > rules.LaneDone {
		keys = append(keys, rules.LinkTag(s.Tag, false))
	}
	return keys
}

// few returns, ascending, the needs of a filter, if one has so few that they cost no more than passing over so many of the walk's.
func (s *sieve) few(patience int) (numbers []int64, ok bool) {
	most := 4 * patience
	numbers = s.t.db().NumbersIn(s.lo, s.hi, most+1)
	if len(numbers) > most && s.Tag != "" && s.Query != "" {
		numbers = nil
		for _, key := range s.tagKeys() {
			numbers = append(numbers, s.t.raw.Linked(key, 0, most+1)...)
		}
	}
	if len(numbers) > most && s.Holder != "" {
		numbers = nil
		for n := range s.ofHolder() {
			if numbers = append(numbers, n.N); len(numbers) > most {
				break
			}
		}
	}
	slices.Sort(numbers)
	return numbers, len(numbers) <= most
}

// among is walk for some needs alone.
func (s *sieve) among(numbers []int64) iter.Seq[*Need] {
	if s.Query != "" {
		return s.t.threadsOf(s.query, s.t.candidatesIn(s.query, numbers))
	}
	var tagged []int64
	for _, key := range s.tagKeys() {
		tagged = append(tagged, s.t.raw.LinkedAmong(key, numbers)...)
	}
	return s.t.each(tagged)
}

// ofHolder yields what a seat or a byline may hold and then, newest first, what it has finished.
func (s *sieve) ofHolder() iter.Seq[*Need] {
	t := s.t
	return func(yield func(*Need) bool) {
		seen := map[int64]bool{} // the board can reopen a need, which is then done twice
		ends := func(n *Need) bool {
			if n == nil || seen[n.N] {
				return false
			}
			seen[n.N] = true
			return !yield(n)
		}
		// An agent's seat lists its own claims. What is held for a byline is among all the held needs.
		lo, hi := rules.LanePaused, rules.LaneStuck
		if seat := t.Seat(s.Holder); seat != nil && !seat.Person() && s.Holder != rules.Board {
			if lo, hi = rules.InReview.Lanes(); slices.ContainsFunc(slices.Collect(t.each(seat.Holds)), ends) {
				return
			}
		}
		for skip, step, more := 0, 64, true; more; skip, step = skip+step, min(step*4, cachedNeeds) {
			needs := t.needsIn(lo, hi, skip, step)
			if more = len(needs) == step; slices.ContainsFunc(needs, ends) {
				return
			}
		}
		// A closed need has no holder.
		for skip, step, more := 0, LedgerPage+1, s.lo <= rules.LaneDone && s.hi > rules.LaneDone; more; skip, step = skip+step, min(step*4, cachedNeeds) {
			seqs := t.db().Newest(rules.DoneRoute(s.Holder), skip, step)
			more = len(seqs) == step && t.raw.Err() == nil
			for n := range t.each(t.raw.Threads(seqs)) {
				if ends(n) {
					return
				}
			}
		}
	}
}
