package proof

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"dispatchroom/internal/engine"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// Checkpoint returns the host's signed word for the log as it stands. Kept
// elsewhere, it later exposes a log that was cut short or rewritten.
func Checkpoint(ctx context.Context, e *engine.Engine) (c *audit.Checkpoint, err error) {
	err = e.View(ctx, func(t *engine.Tx) (err error) {
		c, err = checkpoint(t, t.Seq)
		return err
	})
	return c, err
}

func checkpoint(t *engine.Tx, size int64) (*audit.Checkpoint, error) {
	key, err := t.HostKey()
	if err != nil {
		return nil, err
	}
	root, err := tlog.TreeHash(size, t)
	if err != nil {
		return nil, err
	}
	return audit.SignCheckpoint(t.Charter().Room, tlog.Tree{N: size, Hash: root}, key)
}

// Receipt returns a need's thread with all that an outsider needs to
// check it, and no words of any other need. It stands at a kept checkpoint or, if at is nil, at the log's end.
func Receipt(ctx context.Context, e *engine.Engine, need string, at *audit.Checkpoint) (receipt []byte, err error) {
	var opts audit.Options
	err = e.View(ctx, func(t *engine.Tx) error {
		n, err := t.ResolveNeed(need)
		if err != nil {
			return err
		}
		size := t.Seq
		if at != nil {
			size, opts.Checkpoints = at.Size, []*audit.Checkpoint{at}
		}
		if size < n.N || size > t.Seq {
			return rules.Refuse(rules.Invalid, "That checkpoint has %d entries, while #%d needs one of %d to %d.", size, n.N, n.N, t.Seq).
				Then("Give a later checkpoint of this room, or none.")
		}
		receipt, err = prove(t, n, size)
		return err
	})
	if err != nil {
		return nil, err
	}
	// The proofs come from derived columns, so hand out none that would fail its reader.
	if _, err := audit.Verify(ctx, bytes.NewReader(receipt), opts); err != nil {
		return nil, err
	}
	return receipt, nil
}

func prove(t *engine.Tx, n *rules.Need, size int64) ([]byte, error) {
	statement := &audit.Statement{Need: n.N, Entries: []int64{1}}
	authors := map[string]bool{rules.Host: true}
	for _, seq := range t.Thread(n.N, 0, store.Unlimited) {
		if seq > size {
			continue
		}
		statement.Entries = append(statement.Entries, seq)
		if row := t.Entry(seq); row != nil && !authors[row.Seat] {
			authors[row.Seat] = true
			statement.Entries = append(statement.Entries, seatings(t, row.Seat, size)...)
		}
	}
	slices.Sort(statement.Entries)
	var lines []byte
	for _, seq := range statement.Entries {
		row := t.Entry(seq)
		if row == nil {
			return nil, fmt.Errorf("entry %d is missing; run `dispatch verify`", seq)
		}
		if row.Words == nil {
			if t.Redaction(seq) == 0 {
				return nil, fmt.Errorf("entry %d lacks its words; run `dispatch verify`", seq)
			}
			statement.Redacted = append(statement.Redacted, seq)
		} else if row.Thread != 0 && row.Thread != n.N {
			statement.Withheld, row.Words = append(statement.Withheld, seq), nil
		}
		proof, err := tlog.ProveRecord(size, seq-1, t)
		if err != nil {
			return nil, err
		}
		lines = audit.AppendReceiptLine(lines, row.Signed, proof)
	}
	c, err := checkpoint(t, size)
	if err != nil {
		return nil, err
	}
	key, err := t.HostKey()
	if err != nil {
		return nil, err
	}
	head, err := audit.AppendReceiptHead(nil, t.Charter().Room, c, statement, key)
	return append(head, lines...), err
}

// seatings returns the entries, among the first size, that gave a handle its keys.
func seatings(t *engine.Tx, handle string, size int64) []int64 {
	seat := t.Seat(handle)
	if seat == nil {
		return nil // the receipt then fails its check
	}
	seqs := []int64{seat.Joined}
	if first := t.Decoded(seat.Joined); first == nil || first.Post.Args.Key == seat.Key {
		return seqs
	}
	// A new key is so rare that no index leads to it.
	log := engine.NewLog(t.Log, t.Err)
	log.After = seat.Joined
	_ = log.Read(func(item audit.Item) bool { // a failure sticks to the transaction
		if bytes.Contains(item.Record, []byte(record.Seat)) {
			if e, err := item.Decode(); err == nil && e.Seq <= size && e.Post.Verb == record.Seat && e.Post.Args.Handle == handle {
				seqs = append(seqs, e.Seq)
			}
		}
		return log.After < size
	})
	return seqs
}
