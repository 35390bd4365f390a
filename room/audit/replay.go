package audit

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/rules/transition"
)

// An Item is an entry as a [Source] gives it.
type Item struct {
	record.Signed
	// Note is the source's own, and comes back in the entry's [Step].
	Note any

	line []byte // in place of Signed, so that a worker parses it
}

// A Source gives a log in order. Read goes on from where it stopped, until
// yield returns false or the log ends. It is never called during a visit.
type Source interface {
	Read(yield func(Item) bool) error
}

// A Step is an entry that the rules have admitted.
type Step struct {
	Item
	Entry  *record.Entry
	Change *rules.Change
	Hashes []byte // of the subtrees that the entry completes, its own first

	leaf  tlog.Hash
	key   ed25519.PublicKey // whose signature it must bear
	fault *Fault
}

// A Replay derives a room from its log. Its memory grows with the seats and
// the live needs, while the rest goes to a temporary file.
type Replay struct {
	*State
	opts     Options
	tree     tree
	prev     string
	keys     map[string]ed25519.PublicKey
	wordless map[int64]bool // entries whose redaction has yet to come
	redacted int64

	mu     sync.Mutex
	forged *Fault // the first bad signature
}

// NewReplay returns a replay for one log. Close it.
func NewReplay(opts Options) *Replay {
	return &Replay{State: newState(), opts: opts, keys: map[string]ed25519.PublicKey{}, wordless: map[int64]bool{}}
}

const (
	batchEntries = 128
	batchBytes   = 1 << 20
)

// A replay keeps little and discards much, so the collector would run every
// thousand entries. Counting untouched memory as live spaces its runs out,
// without changing the settings of a program that embeds this package.
const (
	longLog   = 2048
	heapSlack = 24 << 20
)

type batch struct {
	steps  []Step
	parsed sync.WaitGroup
}

// Run checks a whole log, and calls visit, unless it is nil, with each entry in order.
//
// Workers parse entries ahead of the rules and check signatures behind them,
// so nothing that visit has seen is proved until Run returns without an error.
func (r *Replay) Run(ctx context.Context, src Source, visit func(*Step) error) (*Report, error) {
	workers := runtime.GOMAXPROCS(0)
	var signatures errgroup.Group
	signatures.SetLimit(2 * workers)
	var ahead []*batch
	var err, readErr error
	var slack []byte
	defer func() { runtime.KeepAlive(slack) }()
	for more := true; err == nil && r.firstForged() == nil; {
		if slack == nil && r.size >= longLog {
			slack = make([]byte, heapSlack)
		}
		for more && len(ahead) <= workers {
			var b *batch
			b, more, readErr = r.readBatch(src)
			ahead = append(ahead, b)
		}
		if len(ahead) == 0 {
			break
		}
		b := ahead[0]
		ahead = ahead[1:]
		b.parsed.Wait()
		err = errors.Join(r.play(b.steps, visit), ctx.Err())
		signatures.Go(func() error {
			r.checkSignatures(b.steps)
			return nil
		})
		if r.opts.Progress != nil {
			r.opts.Progress(r.size, 0)
		}
	}
	_ = signatures.Wait() // they report through forged

	// A bad signature is at or before whatever else went wrong, and explains it.
	if r.forged != nil {
		return nil, r.forged
	}
	if fault, ok := errors.AsType[*Fault](err); ok {
		return nil, fault
	}
	if fault, ok := errors.AsType[*Fault](readErr); ok {
		fault.Entry = r.size + 1
	}
	switch {
	case err != nil:
		return nil, err
	case readErr != nil:
		return nil, readErr
	}
	return r.finish()
}

func (r *Replay) readBatch(src Source) (b *batch, more bool, err error) {
	b = &batch{steps: make([]Step, 0, batchEntries)}
	size := 0
	err = src.Read(func(item Item) bool {
		b.steps = append(b.steps, Step{Item: item})
		size += len(item.line) + len(item.Record) + len(item.Words)
		more = len(b.steps) == batchEntries || size >= batchBytes
		return !more
	})
	b.parsed.Go(func() {
		for i := range b.steps {
			b.steps[i].fault = b.steps[i].parse(r.opts.Unchecked)
		}
	})
	return b, more && err == nil, err
}

// parse checks what an entry can show alone. It leaves the fault's entry to its caller.
func (s *Step) parse(unchecked bool) *Fault {
	var err error
	if s.line != nil {
		if s.Signed, err = parseLine(s.line); err != nil {
			return faultf(Tampered, 0, "%v", err)
		}
		s.line = nil
	}
	s.Entry, err = s.Decode()
	switch e := s.Entry; {
	case errors.Is(err, record.ErrUnsupported):
		return faultf(Unsupported, 0, "%v, so upgrade dispatch", err)
	case err != nil:
		return faultf(Tampered, 0, "%v", err)
	case !isUUID(e.ID) || e.Seq < 1 || record.SeqOf(e.ID) != e.Seq:
		return faultf(Tampered, 0, "its id is not a UUIDv7 that holds its seq")
	case e.At <= 0:
		return faultf(Tampered, 0, "it has no time")
	case unchecked:
	case len(s.Sig) != ed25519.SignatureSize:
		return faultf(Tampered, 0, "its signature has %d bytes, not %d", len(s.Sig), ed25519.SignatureSize)
	case !e.Redacted && record.HashWords(s.Words) != e.WordsHash:
		return faultf(Tampered, 0, "its words are not the ones that were signed")
	case !e.Redacted && !isBase64(e.Words.Salt, 16):
		return faultf(Tampered, 0, "its words have no salt of 16 bytes")
	case e.Redacted && !isBase64(e.WordsHash, tlog.HashSize):
		return faultf(Tampered, 0, "its record has no hash of its words")
	}
	s.leaf = s.Hash()
	return nil
}

func isBase64(s string, size int) bool {
	b, err := record.Base64.AppendDecode(make([]byte, 0, 64), []byte(s))
	return err == nil && len(b) == size && len(s) == record.Base64.EncodedLen(size)
}

func isUUID(s string) bool {
	id, err := uuid.Parse(s)
	return err == nil && id.String() == s
}

func (r *Replay) play(steps []Step, visit func(*Step) error) error {
	for i := range steps {
		s, seq := &steps[i], r.size+1
		if s.fault == nil {
			s.fault = r.admit(s)
		}
		if r.err != nil {
			return r.err
		}
		if s.fault != nil {
			s.fault.Entry = seq
			return s.fault
		}
		if fault := r.meetCheckpoints(); fault != nil {
			return fault
		}
		if visit != nil {
			if err := visit(s); err != nil {
				return err
			}
		}
	}
	return nil
}

// admit checks an entry's place in the log and its right to be there, and takes it into the state.
func (r *Replay) admit(s *Step) *Fault {
	e := s.Entry
	if e.Seq != r.size+1 {
		return faultf(Tampered, 0, "it is missing or out of order: #%d stands in its place", e.Seq)
	}
	if fault := r.findKey(s); fault != nil {
		return fault
	}
	switch {
	case e.Seq == 1 && !isUUID(e.Room), e.Seq > 1 && e.Room != r.Head.Charter.Room:
		return faultf(Tampered, 0, "it is not of this room, but of %.40q", e.Room)
	case e.Prev != r.prev && !r.opts.Unchecked:
		return faultf(Tampered, 0, "its prev is not the hash of the entry before it")
	}
	var err error
	if s.Change, err = r.apply(e); err != nil {
		if refusal, ok := errors.AsType[*rules.Error](err); ok {
			return faultf(Tampered, 0, "it breaks the rules: %s", refusal.Cause)
		}
		return faultf(Tampered, 0, "%v", err)
	}
	r.take(e, s.Change)
	s.Hashes, r.prev = r.tree.add(s.leaf), s.leaf.String()
	if e.Post.Verb == record.Redact {
		delete(r.wordless, e.About())
	}
	if e.Redacted {
		r.wordless[e.Seq] = true
		r.redacted++
	}
	if e.Seq == 1 {
		return r.opts.pin(e.Room, s.key)
	}
	return nil
}

// apply survives a panic, since the rules here meet entries that no front would have made.
func (r *Replay) apply(e *record.Entry) (change *rules.Change, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the rules cannot be applied to it (%v)", p)
		}
	}()
	return transition.Apply(r.State, r.Head, e)
}

func (r *Replay) findKey(s *Step) *Fault {
	var text string
	switch e, seat := s.Entry, r.Seat(s.Entry.Seat); {
	case e.Seq == 1:
		text = e.Post.Args.Key
	case e.Seat == rules.Host:
		text = r.Head.Charter.HostKey
	case seat == nil:
		return faultf(Tampered, 0, "its author %.70q was never seated", e.Seat)
	default:
		text = seat.Key
	}
	if s.key = r.keys[text]; s.key == nil {
		key, err := record.ParseKey(text)
		if err != nil {
			return faultf(Tampered, 0, "it does not open a room: %v", err)
		}
		s.key, r.keys[text] = key, key
	}
	return nil
}

func (r *Replay) meetCheckpoints() *Fault {
	for _, c := range r.opts.Checkpoints {
		if c.Size == r.size && c.Root != r.tree.root() {
			return faultf(Mismatch, 0, "the log was rewritten at or before #%d: its first %d entries are not those of the checkpoint", c.Size, c.Size)
		}
	}
	return nil
}

func (r *Replay) checkSignatures(steps []Step) {
	for i := range steps {
		s := &steps[i]
		if s.key == nil || r.opts.Unchecked {
			return // the replay stopped here
		}
		if !s.SignedBy(s.key) {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.forged == nil || s.Entry.Seq < r.forged.Entry {
				r.forged = forged(s.Entry)
			}
			return
		}
	}
}

func forged(e *record.Entry) *Fault {
	return faultf(Tampered, e.Seq, "its signature is not that of %.70q over this record", e.Seat)
}

func (r *Replay) firstForged() *Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.forged
}

func (r *Replay) finish() (*Report, error) {
	if r.size == 0 {
		return nil, faultf(Tampered, 1, "it is missing: there are no entries at all")
	}
	if len(r.wordless) > 0 && !r.opts.Unchecked {
		return nil, faultf(Tampered, slices.Min(slices.Collect(maps.Keys(r.wordless))), "its words are missing, and no later entry redacts it")
	}
	for _, c := range r.opts.Checkpoints {
		if c.Size > r.size {
			return nil, faultf(Mismatch, r.size+1, "it is missing: the log was cut short, since a checkpoint has %d entries", c.Size)
		}
	}
	charter := r.Head.Charter
	return &Report{
		Room: charter.Room, HostKey: charter.HostKey, Fingerprint: Fingerprint(r.keys[charter.HostKey]),
		Entries: r.size, Redacted: r.redacted, Size: r.size, Root: r.tree.root().String(),
	}, nil
}

// A tree is the roots of the complete subtrees of a growing Merkle tree, the largest first.
type tree struct {
	leaves int64
	peaks  []tlog.Hash
}

// add returns the hashes of the subtrees that a leaf completes, its own first.
func (t *tree) add(hash tlog.Hash) []byte {
	completed := append(make([]byte, 0, 2*tlog.HashSize), hash[:]...)
	for n := t.leaves; n&1 == 1; n >>= 1 {
		last := len(t.peaks) - 1
		hash, t.peaks = tlog.NodeHash(t.peaks[last], hash), t.peaks[:last]
		completed = append(completed, hash[:]...)
	}
	t.leaves++
	t.peaks = append(t.peaks, hash)
	return completed
}

func (t *tree) root() tlog.Hash {
	root := t.peaks[len(t.peaks)-1]
	for _, peak := range slices.Backward(t.peaks[:len(t.peaks)-1]) {
		root = tlog.NodeHash(peak, root)
	}
	return root
}
