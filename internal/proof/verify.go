// Package proof holds a live room to its record: it verifies and exports the
// log, rebuilds the tables from it, and makes checkpoints and receipts.
package proof

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/search"
	"dispatchroom/room/audit"
	"dispatchroom/store"
)

// Replay replays a room's own log, and gives visit each entry with its row.
func Replay(ctx context.Context, replay *audit.Replay, log *engine.Log, visit func(*audit.Step, *store.Entry) error) (*audit.Report, error) {
	return replay.Run(ctx, log, func(s *audit.Step) error {
		row := s.Note.(*store.Entry)
		if row.Seq != s.Entry.Seq {
			return &audit.Fault{Kind: audit.Tampered, Entry: s.Entry.Seq, Cause: fmt.Sprintf("it is stored under the number %d", row.Seq)}
		}
		return visit(s, row)
	})
}

// Export writes the log as it stands, one entry a line, without judging it. progress may be nil.
func Export(ctx context.Context, e *engine.Engine, w io.Writer, progress func(done, total int64)) (entries int64, err error) {
	out := bufio.NewWriterSize(w, 64<<10)
	var failed error
	err = e.Job(ctx, "", store.ReadOnly, false, func(t *engine.Tx) error {
		return engine.NewLog(t.Log, t.Err).Read(func(item audit.Item) bool {
			_, failed = out.Write(audit.AppendLine(out.AvailableBuffer(), item.Signed))
			entries++
			if progress != nil {
				progress(entries, t.Seq)
			}
			return failed == nil && ctx.Err() == nil
		})
	})
	return entries, cmp.Or(err, ctx.Err(), out.Flush())
}

// Verify checks every signature and link of the log, replays the rules, and
// compares all that is derived with the replay. What is wrong is an [*audit.Fault].
func Verify(ctx context.Context, e *engine.Engine, opts audit.Options) (report *audit.Report, err error) {
	err = e.Job(ctx, "", store.ReadOnly, false, func(t *engine.Tx) (err error) {
		opts.Progress, opts.Unchecked = engine.OutOf(t.Seq, opts.Progress), false
		c := &comparison{t: t, replay: audit.NewReplay(opts), tables: store.NewComparison()}
		defer c.replay.Close()
		if report, err = Replay(ctx, c.replay, engine.NewLog(t.Entries, t.Err), c.entry); err != nil {
			return err
		}
		c.finish(opts.Deep)
		return cmp.Or(c.replay.Err(), c.fault)
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}

// A comparison holds a room's tables against its replay.
type comparison struct {
	t      *engine.Tx
	replay *audit.Replay
	tables *store.Comparison
	fault  error // the first difference, which counts only if the log itself is sound
}

func (c *comparison) differs(entry int64, format string, args ...any) {
	if c.fault == nil {
		c.fault = &audit.Fault{Kind: audit.Derived, Entry: entry, Cause: fmt.Sprintf(format, args...)}
	}
}

func (c *comparison) entry(s *audit.Step, row *store.Entry) error {
	if row.Facts != store.FactsOf(s.Entry, s.Change) || !bytes.Equal(row.Hashes, s.Hashes) {
		c.differs(row.Seq, "its derived columns in the table entries do not follow from the log")
	}
	c.tables.Entry(s.Entry, s.Change)
	if erased := c.t.Entry(s.Change.Redacted); erased != nil && erased.Words != nil {
		c.differs(erased.Seq, "#%d redacts it, yet the table entries has its words", row.Seq)
	}
	return c.t.Err()
}

func (c *comparison) finish(deep bool) {
	state := c.replay.State
	for n := range state.Needs() {
		c.tables.Need(n)
	}
	for seat := range state.Seats() {
		c.tables.Seat(seat)
	}
	for _, q := range state.AllQuestions() {
		c.tables.Question(q)
	}
	if table := c.tables.Differs(c.t.Tx, state.Head); table != "" {
		c.differs(0, "the table %s does not follow from the log", table)
	}
	if c.fault != nil {
		return // the rest reads those tables
	}
	if seq := search.Missing(c.t, deep); seq != 0 {
		c.differs(max(seq, 0), "the table search does not follow from the log")
	}
	if damage := c.t.Damage(deep); damage != "" {
		c.differs(0, "the database finds itself damaged (%s)", damage)
	}
}

// Rebuild derives every table again from the log, which must verify. It
// writes no entry, and changes all or nothing. progress may be nil.
func Rebuild(ctx context.Context, e *engine.Engine, progress func(done, total int64)) (report *audit.Report, err error) {
	err = e.Job(ctx, "a rebuild", store.Synced, false, func(t *engine.Tx) (err error) {
		replay := audit.NewReplay(audit.Options{Progress: engine.OutOf(t.Seq, progress)})
		defer replay.Close()
		t.ClearDerived()
		report, err = Replay(ctx, replay, engine.NewLog(t.Log, t.Err), func(s *audit.Step, _ *store.Entry) error {
			t.Rederive(t.Replayed(s))
			return t.Err()
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}
