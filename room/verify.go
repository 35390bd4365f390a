package room

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// overLog runs fn in a transaction that sweeps nothing and trusts no derived table.
func (r *Room) overLog(ctx context.Context, mode store.Mode, fn func(*store.Tx) error) error {
	db, err := r.database(ctx, false)
	if err == nil {
		err = db.Run(ctx, mode, func(raw *store.Tx) error {
			if raw.Head.Seq == 0 && raw.Head.Charter == nil {
				return ErrNoRoom
			}
			return fn(raw)
		})
	}
	if fault, ok := errors.AsType[*audit.Fault](err); ok {
		return fault
	}
	return explain(err)
}

// A storedLog is a room's log as an [audit.Source]. Each item's note is its row.
type storedLog struct {
	raw   *store.Tx
	rows  func(after int64, limit int, fn func(store.Entry) bool)
	after int64
}

func logOf(raw *store.Tx) *storedLog { return &storedLog{raw, raw.Log, math.MinInt64} }

func (l *storedLog) Read(yield func(audit.Item) bool) error {
	// A limit keeps a database server from sending the whole log for each batch.
	const page = 128
	for more := true; more; {
		rows := 0
		l.rows(l.after, page, func(row store.Entry) bool {
			l.after, rows, more = row.Seq, rows+1, yield(audit.Item{Signed: signedOf(row), Note: &row})
			return more
		})
		more = more && rows == page
	}
	return l.raw.Err()
}

func signedOf(row store.Entry) record.Signed {
	return record.Signed{Record: row.Record, Sig: row.Sig, Words: row.Words}
}

// replayStored replays a room's own log.
func replayStored(ctx context.Context, replay *audit.Replay, log *storedLog, visit func(*audit.Step, *store.Entry) error) (*audit.Report, error) {
	return replay.Run(ctx, log, func(s *audit.Step) error {
		row := s.Note.(*store.Entry)
		if row.Seq != s.Entry.Seq {
			return &audit.Fault{Kind: audit.Tampered, Entry: s.Entry.Seq, Cause: fmt.Sprintf("it is stored under the number %d", row.Seq)}
		}
		return cmp.Or(visit(s, row), log.raw.Err())
	})
}

// outOf gives a progress function the total that a replay cannot know.
func outOf(total int64, progress func(done, total int64)) func(done, total int64) {
	if progress == nil {
		return nil
	}
	return func(done, _ int64) { progress(done, total) }
}

// rowOf returns an entry's whole row, as the log alone gives it.
func rowOf(s *audit.Step) store.Entry {
	row := derivedRow(s.Entry, s.Change)
	row.Record, row.Sig, row.Words, row.Hashes = s.Record, s.Sig, s.Words, s.Hashes
	return row
}

// Export writes the log as it stands, one entry a line, without judging it.
// progress may be nil.
func (r *Room) Export(ctx context.Context, w io.Writer, progress func(done, total int64)) (entries int64, err error) {
	out := bufio.NewWriterSize(w, 64<<10)
	var failed error
	err = r.overLog(ctx, store.ReadOnly, func(raw *store.Tx) error {
		return logOf(raw).Read(func(item audit.Item) bool {
			_, failed = out.Write(audit.AppendLine(out.AvailableBuffer(), item.Signed))
			if entries++; progress != nil {
				progress(entries, raw.Head.Seq)
			}
			return failed == nil && ctx.Err() == nil
		})
	})
	return entries, cmp.Or(err, ctx.Err(), out.Flush())
}

// Verify checks every signature and link of the log, replays the rules, and
// compares all that is derived with the replay. What is wrong is an [*audit.Fault].
func (r *Room) Verify(ctx context.Context) (*audit.Report, error) {
	return r.VerifyWith(ctx, audit.Options{})
}

// VerifyWith is [Room.Verify] against a pinned key or kept checkpoints.
func (r *Room) VerifyWith(ctx context.Context, opts audit.Options) (report *audit.Report, err error) {
	err = r.overLog(ctx, store.ReadOnly, func(raw *store.Tx) (err error) {
		opts.Progress = outOf(raw.Head.Seq, opts.Progress)
		c := &comparison{t: r.blank(raw), replay: audit.NewReplay(opts), seed: maphash.MakeSeed()}
		defer c.replay.Close()
		log := logOf(raw)
		log.rows = raw.Entries
		if report, err = replayStored(ctx, c.replay, log, c.entry); err != nil {
			return err
		}
		c.tables()
		c.searchIndex(opts.Deep)
		if damage := raw.Damage(opts.Deep); damage != "" {
			c.differs(0, "the database finds itself damaged (%s)", damage)
		}
		return cmp.Or(c.replay.Err(), c.fault)
	})
	return result(report, err)
}

// A comparison holds a room's tables against its replay. Links and routes are
// compared by the sum of their rows' hashes under a fresh seed, which takes no memory.
type comparison struct {
	t             *tx
	replay        *audit.Replay
	seed          maphash.Seed
	links, routes uint64
	fault         error // the first difference, which counts only if the log itself is sound
}

func (c *comparison) differs(entry int64, format string, args ...any) {
	if c.fault == nil {
		c.fault = &audit.Fault{Kind: audit.Derived, Entry: entry, Cause: fmt.Sprintf(format, args...)}
	}
}

func (c *comparison) entry(s *audit.Step, row *store.Entry) error {
	want := rowOf(s)
	if row.Seat != want.Seat || row.Volume != want.Volume || row.Routes != want.Routes || row.Thread != want.Thread ||
		!bytes.Equal(row.Tally, want.Tally) || !bytes.Equal(row.Hashes, want.Hashes) {
		c.differs(row.Seq, "its derived columns in the table entries do not follow from the log")
	}
	if row.Seq <= store.Indexed(c.t.raw.Head.Seq) {
		for route := range store.IndexedRoutes(want.Routes, want.Volume) {
			c.routes += maphash.Comparable(c.seed, store.Route{Route: route, Seat: want.Seat, Hit: store.Hit{Seq: want.Seq, Volume: want.Volume}})
		}
	}
	if s.Change.Struck != 0 {
		c.links += maphash.Comparable(c.seed, store.Link{Name: rules.LinkStruck, N: s.Change.Struck})
	}
	if s.Entry.Post.Verb == record.Redact {
		if erased, _ := c.t.raw.Entry(s.Entry.About()); erased.Words != nil {
			c.differs(erased.Seq, "#%d redacts it, yet the table entries has its words", row.Seq)
		}
	}
	return nil
}

func (c *comparison) tables() {
	raw, state := c.t.raw, c.replay.State
	if !bytes.Equal(raw.Head.Charter, c.t.encode(state.Head.Charter)) {
		c.differs(0, "the charter in the table room does not follow from the log")
	}
	var needs int64
	raw.EachNeed(func(row store.Need) bool {
		state.Tidy()
		n := state.Need(row.N)
		if n == nil || row.Lane != n.Lane() || row.Touched != int64(n.Touched) || row.Stale != int64(n.Stale()) || !bytes.Equal(row.Doc, c.t.encode(n)) {
			c.differs(0, "the row of #%d in the table needs does not follow from the log", row.N)
		}
		for _, key := range n.Links() {
			c.links += maphash.Comparable(c.seed, store.Link{Name: key, N: row.N})
		}
		needs++
		return c.fault == nil
	})
	for _, s := range rules.States {
		needs -= state.Head.Tally.Of(s)
	}
	if needs != 0 {
		c.differs(0, "the table needs lacks %d of the log's needs", -needs)
	}
	seats := state.SeatCount()
	raw.EachSeat(func(handle string, rank int64, doc []byte) bool {
		if seat := state.Seat(handle); seat == nil || rank != seat.Rank() || !bytes.Equal(doc, c.t.encode(seat)) {
			c.differs(0, "the row of %.70q in the table seats does not follow from the log", handle)
		}
		seats--
		return c.fault == nil
	})
	if seats != 0 {
		c.differs(0, "the table seats lacks %d of the log's seats", seats)
	}
	if raw.EachLink(func(l store.Link) { c.links -= maphash.Comparable(c.seed, l) }); c.links != 0 {
		c.differs(0, "the table links does not follow from the log")
	}
	if raw.EachRoute(func(r store.Route) { c.routes -= maphash.Comparable(c.seed, r) }); c.routes != 0 {
		c.differs(0, "the table routes does not follow from the log")
	}
}

// Past a small index, only a deep check reads every entry's words a second time.
const (
	smallIndex   = 4096
	searchSample = 16
)

// searchIndex checks that entries are found by their words.
func (c *comparison) searchIndex(deep bool) {
	raw := c.t.raw
	searched := raw.Searched()
	switch {
	case searched < 0 || searched > raw.Head.Seq:
		c.differs(0, "the table searched does not follow from the log")
	case raw.Aside(asideIndex, "", 0) == nil: // no search reads it
	case deep || searched <= smallIndex:
		c.wholeIndex()
	default:
		for range searchSample {
			row, _ := raw.Entry(1 + rand.Int64N(searched))
			keys := c.t.appendKeys(nil, row)
			if keys = keys[:min(len(keys), searchSample)]; len(keys) > 0 && slices.Collect(raw.Index().Among(keys, []int64{row.Seq})) == nil {
				c.differs(row.Seq, "the table search does not find it by its words")
			}
		}
	}
}

func (c *comparison) wholeIndex() {
	var sum uint64
	hash := func(key uint32, seq int64) uint64 { return maphash.Comparable(c.seed, [2]int64{int64(key), seq}) }
	var keys []uint32
	for after := int64(0); after < c.t.raw.Searched(); after += indexBlock {
		c.t.raw.Texts(after, after+indexBlock, func(row store.Entry) bool {
			keys = c.t.appendKeys(keys[:0], row)
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				sum += hash(key, row.Seq)
			}
			return true
		})
	}
	if sound := c.t.raw.Index().Each(func(key uint32, seq int64) { sum -= hash(key, seq) }); sound != nil || sum != 0 {
		c.differs(0, "the table search does not follow from the log")
	}
}

// Rebuild derives every table again from the log, which must verify. It
// writes no entry, and changes all or nothing. progress may be nil.
func (r *Room) Rebuild(ctx context.Context, progress func(done, total int64)) (report *audit.Report, err error) {
	err = r.overLog(ctx, store.Synced, func(raw *store.Tx) (err error) {
		replay := audit.NewReplay(audit.Options{Progress: outOf(raw.Head.Seq, progress)})
		defer replay.Close()
		raw.ClearDerived()
		t := r.blank(raw)
		report, err = replayStored(ctx, replay, logOf(raw), func(s *audit.Step, _ *store.Entry) error {
			raw.Rederive(rowOf(s))
			t.derive(s)
			return nil
		})
		t.flush()
		raw.SetClock(store.Clock{}) // the next call sweeps, and so sets it
		return err
	})
	return result(report, err)
}

// blank returns the room before its first entry, whatever the store holds.
func (r *Room) blank(raw *store.Tx) *tx {
	return &tx{room: r, raw: raw, now: r.Now(), needs: map[int64]*Need{}, seats: map[string]*Seat{}}
}

// derive takes an entry of a replay into the tables.
func (t *tx) derive(s *audit.Step) {
	t.seq = s.Entry.Seq
	t.tree.remember(t.seq, s.Hashes)
	t.apply(s.Change)
	if t.seq%bufferedRows == 0 || s.Entry.Post.Verb == record.Redact {
		t.flush()
	}
	if s.Entry.Post.Verb == record.Redact {
		t.raw.EraseWords(s.Entry.About())
	}
}
