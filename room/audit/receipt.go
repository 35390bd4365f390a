package audit

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// receiptVersion is that of a receipt's layout. Its entries have versions of their own.
const receiptVersion = 1

// A receipt's first line. Each later one is a line of an export with its inclusion proof.
type receiptHead struct {
	Receipt    int    `json:"receipt"` // the version
	Checkpoint string `json:"checkpoint"`
	Statement  string `json:"statement"`
}

type receiptLine struct {
	line  `json:",inline"`
	Proof []string `json:"proof"`
}

// A Statement is the host's word that a receipt holds all of a need's thread.
type Statement struct {
	Need     int64
	Entries  []int64 // ascending: the opening, the seatings and the thread
	Redacted []int64 // those of Entries whose words were erased
	Withheld []int64 // those whose words are another need's
}

func (s *Statement) text(c *Checkpoint) string {
	list := func(seqs []int64) string {
		var b []byte
		for _, seq := range seqs {
			b = strconv.AppendInt(append(b, ' '), seq, 10)
		}
		return string(b)
	}
	return fmt.Sprintf("dispatch-room/receipt\nsize %d\nroot %s\nneed %d\nentries%s\nredacted%s\nwithheld%s\n",
		c.Size, c.Root, s.Need, list(s.Entries), list(s.Redacted), list(s.Withheld))
}

// parseStatement reads the one spelling of a statement about a checkpoint.
func parseStatement(text string, c *Checkpoint) (s *Statement, ok bool) {
	lines := strings.SplitN(text, "\n", 8)
	if len(lines) != 8 {
		return nil, false
	}
	var lists [4][]int64
	for i := range lists {
		_, numbers, _ := strings.Cut(lines[3+i], " ")
		for number := range strings.FieldsSeq(numbers) {
			seq, _ := strconv.ParseInt(number, 10, 64) // what is no number fails the comparison below
			if n := len(lists[i]); seq < 1 || n > 0 && seq <= lists[i][n-1] {
				return nil, false
			}
			lists[i] = append(lists[i], seq)
		}
	}
	if len(lists[0]) != 1 {
		return nil, false
	}
	s = &Statement{Need: lists[0][0], Entries: lists[1], Redacted: lists[2], Withheld: lists[3]}
	return s, s.text(c) == text
}

// AppendReceiptHead signs a statement at a checkpoint, and appends the first line of its receipt.
func AppendReceiptHead(b []byte, room string, c *Checkpoint, s *Statement, key ed25519.PrivateKey) ([]byte, error) {
	statement, err := signNote(room, s.text(c), key)
	if err != nil {
		return nil, err
	}
	head, err := json.Marshal(receiptHead{Receipt: receiptVersion, Checkpoint: c.Note, Statement: statement})
	return append(append(b, head...), '\n'), err
}

// AppendReceiptLine appends an entry's line of a receipt.
func AppendReceiptLine(b []byte, s record.Signed, proof tlog.RecordProof) []byte {
	b = append(appendMembers(b, s), `,"proof":[`...)
	for i, hash := range proof {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(record.Base64.AppendEncode(append(b, '"'), hash[:]), '"')
	}
	return append(b, "]}\n"...)
}

// Proved is the thread that a receipt proves.
type Proved struct {
	Need     int64           `json:"need"`
	Thread   []*record.Entry `json:"thread"`
	Withheld []int64         `json:"withheld,omitempty"` // entries of the thread whose words are another need's
}

func isReceipt(first []byte) bool {
	var head receiptHead
	return json.Unmarshal(first, &head) == nil && head != receiptHead{}
}

// A receiptCheck is a receipt as far as it has been read.
type receiptCheck struct {
	opts       Options
	head       receiptHead
	checkpoint *Checkpoint
	rest       *Statement // what has yet to come
	keys       map[string]ed25519.PublicKey
	report     Report
	last       Step
}

func verifyReceipt(ctx context.Context, lines *Lines, opts Options) (*Report, error) {
	c := &receiptCheck{opts: opts, keys: map[string]ed25519.PublicKey{}}
	first, _ := lines.Next() // it was peeked at
	err := json.Unmarshal(first, &c.head, closed)
	if _ = json.Unmarshal(first, &c.head); c.head.Receipt > receiptVersion {
		return nil, faultf(Unsupported, 0, "unsupported receipt version %d: this program reads version %d, so upgrade dispatch", c.head.Receipt, receiptVersion)
	}
	if err == nil {
		c.checkpoint, err = parseCheckpoint(c.head.Checkpoint)
	}
	if err != nil || c.head.Receipt != receiptVersion {
		return nil, faultf(Tampered, 0, "the receipt's first line is not its version, checkpoint and statement")
	}
	for seq := int64(1); seq != 0; seq = c.expected() {
		text, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil, faultf(Tampered, seq, "it was left out of the receipt")
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if fault := c.take(text, seq); fault != nil {
			fault.Entry = seq
			return nil, fault
		}
	}
	if _, err := lines.Next(); !errors.Is(err, io.EOF) {
		return nil, faultf(Tampered, 0, "the receipt goes on past the entries that the host lists")
	}
	return c.finish()
}

func (c *receiptCheck) expected() int64 {
	if len(c.rest.Entries) == 0 {
		return 0
	}
	return c.rest.Entries[0]
}

// pop takes seq off the front of a list, if it stands there.
func pop(list *[]int64, seq int64) bool {
	if len(*list) == 0 || (*list)[0] != seq {
		return false
	}
	*list = (*list)[1:]
	return true
}

func (c *receiptCheck) take(text []byte, seq int64) *Fault {
	if fault := c.prove(text, seq); fault != nil {
		return fault
	}
	e := c.last.Entry
	if seq == 1 {
		if fault := c.open(e); fault != nil {
			return fault
		}
	}
	redacted, withheld := pop(&c.rest.Redacted, seq), pop(&c.rest.Withheld, seq)
	switch key := c.keys[e.Seat]; {
	case !pop(&c.rest.Entries, seq) || e.Room != c.report.Room:
		return faultf(Tampered, 0, "it is not one that the host lists")
	case key == nil:
		return faultf(Tampered, 0, "the receipt lacks the seating of its author %.70q", e.Seat)
	case !c.last.SignedBy(key):
		return forged(e)
	case e.Redacted && !redacted && !withheld:
		return faultf(Tampered, 0, "its words are missing, and the host does not say so")
	}
	proved := c.report.Proved
	if c.report.Entries++; redacted {
		c.report.Redacted++
	} else if withheld {
		proved.Withheld = append(proved.Withheld, seq)
	}
	if e.Seat == rules.Host && e.Post.Verb == record.Seat && e.Post.Args.Handle != rules.Host {
		c.keys[e.Post.Args.Handle], _ = record.ParseKey(e.Post.Args.Key) // no key then signs for it
	} else if seq > 1 {
		proved.Thread = append(proved.Thread, e)
	}
	return nil
}

// prove reads a line, and checks that it is entry seq of the checkpoint's tree.
func (c *receiptCheck) prove(text []byte, seq int64) *Fault {
	var l receiptLine
	err := json.Unmarshal(text, &l, closed)
	if c.last = (Step{}); err == nil {
		c.last.Signed, err = l.signed()
	}
	if err != nil {
		return faultf(Tampered, 0, "its line is not one JSON object of record, sig, words and proof (%v)", err)
	}
	if fault := c.last.parse(false); fault != nil {
		return fault
	}
	if c.last.Entry.Seq != seq {
		return faultf(Tampered, 0, "it was left out of the receipt: #%d stands in its place", c.last.Entry.Seq)
	}
	proof := make(tlog.RecordProof, len(l.Proof))
	for i, hash := range l.Proof {
		if isBase64(hash, tlog.HashSize) {
			proof[i], _ = tlog.ParseHash(hash)
		}
	}
	if tlog.CheckRecord(proof, c.checkpoint.Size, c.checkpoint.Root, seq-1, c.last.leaf) != nil {
		return faultf(Tampered, 0, "its proof does not lead to the checkpoint's root")
	}
	return nil
}

// open takes the host's key from the first entry, and with it reads the receipt's first line.
func (c *receiptCheck) open(e *record.Entry) *Fault {
	key, err := record.ParseKey(e.Post.Args.Key)
	if err != nil || e.Post.Verb != record.Open || e.Seat != rules.Host || !isUUID(e.Room) {
		return faultf(Tampered, 0, "it does not open a room")
	}
	if err := c.checkpoint.signedBy(e.Room, key); err != nil {
		return faultf(Tampered, 0, "%v", err)
	}
	text, err := openNote(e.Room, c.head.Statement, key)
	var ok bool
	if c.rest, ok = parseStatement(text, c.checkpoint); err != nil || !ok {
		return faultf(Tampered, 0, "its key did not sign the receipt's statement for this checkpoint")
	}
	c.keys[rules.Host] = key
	c.report = Report{
		Room: e.Room, HostKey: e.Post.Args.Key, Fingerprint: Fingerprint(key),
		Size: c.checkpoint.Size, Root: c.checkpoint.Root.String(), Proved: &Proved{Need: c.rest.Need},
	}
	return c.opts.pin(e.Room, key)
}

func (c *receiptCheck) finish() (*Report, error) {
	proved := c.report.Proved
	if len(proved.Thread) == 0 || proved.Thread[0].Seq != proved.Need || proved.Thread[0].Post.Verb != record.Need {
		return nil, faultf(Tampered, proved.Need, "the receipt's thread does not start with it as a need")
	}
	for _, kept := range c.opts.Checkpoints {
		if kept.Size == c.checkpoint.Size && kept.Root != c.checkpoint.Root {
			return nil, faultf(Mismatch, 0, "the log was rewritten: the receipt's first %d entries are not those of the checkpoint", kept.Size)
		}
	}
	for _, kept := range c.opts.Checkpoints {
		if kept.Size == c.checkpoint.Size {
			return &c.report, nil
		}
	}
	if len(c.opts.Checkpoints) > 0 {
		return nil, faultf(Mismatch, 0, "the receipt stands at a checkpoint of %d entries, and cannot be compared with one of another size; "+
			"ask for one from `dispatch receipt %d --checkpoint FILE`", c.checkpoint.Size, proved.Need)
	}
	return &c.report, nil
}
