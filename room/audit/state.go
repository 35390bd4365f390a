package audit

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A State is the [rules.State] of a replay. Live needs stay in memory, and
// finished ones are put away once there are enough of them.
type State struct {
	Head rules.Head

	size      int64
	seats     map[string]*rules.Seat
	needs     map[int64]*resident
	numbers   []int64 // of all needs
	finished  []int64 // needs in memory that may be put away
	inHand    map[int64]bool
	addressed map[string]map[int64]bool  // the live needs, by addressee
	questions map[int64][]rules.Question // those that wait, by need
	names     []string                   // handles and verbs, which facts hold by their index
	nameAt    map[string]uint32

	facts, shelf spill
	err          error
}

// A resident is a need with the needs that come after it, and its children.
type resident struct {
	Need       *rules.Need `json:"need"`
	Dependents []int64     `json:"dependents,omitempty"`
	Children   []int64     `json:"children,omitempty"`
	shelved    bool        // the shelf has it as it is
}

const finishedInMemory = 1024

// A fact is an entry's slot in the file of facts.
type fact [48]byte

// Where a fact's fields start, after the entry's id.
const (
	factSeat   = 16
	factVerb   = 20
	factThread = 24
	factShelf  = 32 // where a finished need is
	factLength = 40 // and how long
	factStruck = 44
	factAsked  = 45
)

var order = binary.LittleEndian

func newState() *State {
	return &State{seats: map[string]*rules.Seat{}, needs: map[int64]*resident{}, nameAt: map[string]uint32{},
		inHand: map[int64]bool{}, addressed: map[string]map[int64]bool{}, questions: map[int64][]rules.Question{}}
}

// Close removes the temporary files.
func (s *State) Close() {
	s.facts.close()
	s.shelf.close()
}

// Err returns the failure of a temporary file, after which lookups find nothing.
func (s *State) Err() error { return s.err }

func (s *State) fail(err error) {
	if err != nil {
		s.err = cmp.Or(s.err, fmt.Errorf("the replay's temporary file failed; set TMPDIR to a folder with free space (%w)", err))
	}
}

// Seat implements [rules.State].
func (s *State) Seat(handle string) *rules.Seat { return s.seats[handle] }

// Seats yields every seat, ended ones too.
func (s *State) Seats() iter.Seq[*rules.Seat] { return maps.Values(s.seats) }

// Needs yields every need.
func (s *State) Needs() iter.Seq[*rules.Need] {
	return func(yield func(*rules.Need) bool) {
		for _, n := range s.numbers {
			s.tidy()
			if need := s.Need(n); need != nil && !yield(need) {
				return
			}
		}
	}
}

// LiveSeats implements [rules.State].
func (s *State) LiveSeats() (live []*rules.Seat) {
	for _, seat := range s.seats {
		if seat.Ended == "" {
			live = append(live, seat)
		}
	}
	return live
}

// Need implements [rules.State].
func (s *State) Need(n int64) *rules.Need {
	if r := s.resident(n); r != nil {
		return r.Need
	}
	return nil
}

func (s *State) resident(n int64) *resident {
	if r := s.needs[n]; r != nil || n < 1 || n > s.size {
		return r
	}
	f := s.fact(n)
	doc := make([]byte, order.Uint32(f[factLength:]))
	if len(doc) == 0 {
		return nil
	}
	r := &resident{shelved: true}
	s.fail(s.shelf.read(doc, int64(order.Uint64(f[factShelf:]))))
	if s.fail(json.Unmarshal(doc, r)); s.err != nil {
		return nil
	}
	s.needs[n], s.finished = r, append(s.finished, n)
	return r
}

// tidy puts finished needs away. Whoever looks up many of them calls it now and then.
func (s *State) tidy() {
	if len(s.finished) < finishedInMemory {
		return
	}
	for _, n := range s.finished {
		r := s.needs[n]
		if r == nil || r.Need.Live() {
			continue
		}
		if delete(s.needs, n); r.shelved {
			continue
		}
		doc, err := json.Marshal(r)
		s.fail(err)
		where := order.AppendUint32(order.AppendUint64(nil, uint64(s.shelf.size())), uint32(len(doc)))
		s.fail(s.facts.write(where, slot(n)+factShelf))
		s.fail(s.shelf.append(doc))
	}
	s.finished = s.finished[:0]
}

func slot(seq int64) int64 { return (seq - 1) * int64(len(fact{})) }

func (s *State) fact(seq int64) (f fact) {
	if s.fail(s.facts.read(f[:], slot(seq))); s.err != nil {
		return fact{}
	}
	return f
}

// Fact implements [rules.State].
func (s *State) Fact(seq int64) *rules.Fact {
	if seq < 1 || seq > s.size {
		return nil
	}
	f := s.fact(seq)
	thread := int64(order.Uint64(f[factThread:]))
	_, waits := s.findQuestion(thread, seq)
	return &rules.Fact{
		ID: uuid.UUID(f[:factSeat]).String(), Seat: s.names[order.Uint32(f[factSeat:])], Verb: record.Verb(s.names[order.Uint32(f[factVerb:])]),
		Thread: thread, Struck: f[factStruck] != 0, Asked: f[factAsked] != 0, Waits: waits,
	}
}

func (s *State) index(name string) uint32 {
	at, known := s.nameAt[name]
	if !known {
		at = uint32(len(s.names))
		s.names, s.nameAt[name] = append(s.names, name), at
	}
	return at
}

// take adds an entry and its change.
func (s *State) take(e *record.Entry, c *rules.Change) {
	s.Head = c.Head
	for _, seat := range c.Seats {
		s.seats[seat.New.Handle] = seat.New
	}
	for _, need := range c.Needs {
		n := need.New.N
		if need.Old == nil {
			s.needs[n], s.numbers = &resident{}, append(s.numbers, n)
		}
		r := s.needs[n]
		if r.Need, r.shelved = need.New, false; !need.New.Live() {
			s.finished = append(s.finished, n)
		}
		s.relate(need.Old, need.New)
	}
	s.takeQuestions(c)
	if c.Struck != 0 {
		s.fail(s.facts.write([]byte{1}, slot(c.Struck)+factStruck))
	}
	var f fact
	id := uuid.MustParse(e.ID)
	copy(f[:], id[:])
	order.PutUint32(f[factSeat:], s.index(e.Seat))
	order.PutUint32(f[factVerb:], s.index(string(e.Post.Verb)))
	order.PutUint64(f[factThread:], uint64(c.Thread))
	if c.Asked != nil {
		f[factAsked] = 1
	}
	s.fail(s.facts.append(f[:]))
	s.size++
	s.tidy()
}
