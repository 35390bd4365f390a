package room

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// entry returns an entry of the log, or nil.
func (t *tx) entry(seq int64) *record.Entry {
	if seq <= 0 {
		return nil
	}
	if seq > t.raw.Head.Seq {
		t.flush()
	}
	row, found := t.raw.Entry(seq)
	if !found {
		return nil
	}
	return t.decodeEntry(row)
}

// decodeEntry returns an empty entry for a damaged one, which fails the transaction.
func (t *tx) decodeEntry(row store.Entry) *record.Entry {
	e, err := record.Signed{Record: row.Record, Words: row.Words}.Decode()
	if t.damaged(err); err != nil {
		return &record.Entry{}
	}
	return e
}

// words returns an entry's words without decoding its record. They are empty if it has none.
func (t *tx) words(seq int64) record.Words {
	if seq <= 0 {
		return record.Words{}
	}
	if seq > t.raw.Head.Seq {
		t.flush()
	}
	return value(decode[record.Words](t, t.raw.Words(seq)))
}

// post returns an entry as views show it, or nil.
func (t *tx) post(seq int64) *Post {
	e := t.entry(seq)
	if e == nil {
		return nil
	}
	return t.show(e)
}

const shownNeeds = 20

func (t *tx) show(e *record.Entry) *Post {
	p := &Post{Entry: *e, Struck: e.Seq < t.seq && t.struck(e.Seq)}
	if p.Words.Salt = ""; p.Struck {
		p.Words = record.Words{}
	}
	if n := t.Need(e.About()); n != nil {
		p.Title, p.State = n.Title, n.State
	}
	if e.Post.Verb == record.Need {
		if n := t.Need(e.Seq); n != nil {
			p.State = n.State
		}
	}
	listed := e.Post.Args.Needs
	for _, n := range listed[:min(len(listed), shownNeeds)] {
		p.Needs = append(p.Needs, t.Need(n))
	}
	return p
}

// posts returns entries as views show them, without those that were struck.
func (t *tx) posts(seqs []int64) (all []*Post) {
	for row := range t.rowsOf(seqs) {
		if p := t.show(t.decodeEntry(row)); !p.Struck {
			all = append(all, p)
		}
	}
	return all
}

// rowsOf yields those of some entries that exist, in the order given. It reads a few at a time, with their threads' needs.
func (t *tx) rowsOf(seqs []int64) iter.Seq[store.Entry] {
	return func(yield func(store.Entry) bool) {
		for few := range slices.Chunk(seqs, newsPage+1) {
			rows := t.db().EntriesAt(few)
			t.fetchThreads(rows)
			for _, seq := range few {
				i, found := slices.BinarySearchFunc(rows, seq, func(row store.Entry, seq int64) int { return cmp.Compare(row.Seq, seq) })
				if found && !yield(rows[i]) {
					return
				}
			}
		}
	}
}

// row returns an entry as it is stored, and its record. That is nil if it is missing or cannot be read.
func (t *tx) row(seq int64) (row store.Entry, e *record.Entry) {
	t.raw.Entries(seq-1, 1, func(found store.Entry) bool {
		row = found
		return false
	})
	if row.Seq != seq {
		return row, nil
	}
	return row, recordOf(row)
}

// recordOf returns an entry without its words, or nil if it cannot be read or belongs elsewhere in the log.
func recordOf(row store.Entry) *record.Entry {
	e, err := record.Signed{Record: row.Record}.Decode()
	if err != nil || e.Seq != row.Seq {
		return nil
	}
	return e
}

func (t *tx) work(n *Need) *Work {
	w := &Work{Need: n, Notes: t.posts(n.Notes)}
	words := t.words(n.Source.Text)
	if w.Text = words.Text; n.Source.Detail != n.Source.Text {
		words = t.words(n.Source.Detail)
	}
	w.Detail = words.Detail
	for _, before := range n.After {
		w.After = append(w.After, Before{Need: t.Need(before)})
	}
	return w
}

// Thread returns a need with a stretch of its thread.
func (r *Room) Thread(ctx context.Context, req ThreadRequest) (*Thread, error) {
	th := &Thread{}
	return result(th, r.look(ctx, &th.Notices, func(t *tx) error { return t.thread(th, req) }))
}

// Thread is [Room.Thread] with the caller's notices.
func (c *Caller) Thread(ctx context.Context, req ThreadRequest) (*Thread, error) {
	th := &Thread{}
	err := c.call(ctx, false, &th.Notices, func(t *tx, _ *Seat) error { return t.thread(th, req) })
	if err == nil && th.Work != nil {
		th.Work.CheckMerged(c.git)
	}
	return result(th, err)
}

func (t *tx) thread(th *Thread, req ThreadRequest) error {
	n, err := t.resolveNeed(req.Need)
	if err != nil {
		seq, _, postErr := t.resolvePost(req.Need)
		if postErr != nil {
			return err
		}
		th.Posts = []*Post{t.post(seq)}
		return nil
	}
	limit := req.Limit
	switch {
	case limit < 0 || limit >= unlimited:
		limit = unlimited - 1
	case limit == 0:
		limit = newsPage
	}
	seqs := t.db().Newest(rules.ThreadRoute(n.N), max(req.Skip, 0), limit+1)
	th.Older = len(seqs) > limit
	seqs = seqs[:min(len(seqs), limit)]
	slices.Reverse(seqs)
	th.Work, th.Posts, th.Dependents = t.work(n), t.posts(seqs), t.db().Linked(rules.LinkAfter(n.N), 0, rules.MaxList)
	return nil
}

func result[T any](v *T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return v, nil
}

// Info describes the room.
func (r *Room) Info(ctx context.Context) (*Info, error) {
	info := &Info{}
	return result(info, r.view(ctx, func(t *tx) error {
		charter := t.head.Charter
		*info = Info{
			Name: r.Name(), ID: charter.Room, HostKey: charter.HostKey, Posts: t.seq, Tally: t.head.Tally,
			Settings: charter.Settings, Paused: charter.Pause != 0, Frozen: t.raw.Head.Frozen,
		}
		if last := t.entry(t.seq); last != nil {
			info.LastPost = last.At
		}
		return nil
	}))
}

// Orientation returns what every seat is told on joining.
func (r *Room) Orientation(ctx context.Context) (o Orientation, err error) {
	err = r.view(ctx, func(t *tx) error {
		o = t.orientation()
		return nil
	})
	return o, err
}

func (t *tx) orientation() Orientation {
	bySection := func(m map[string]int64) []*Post {
		var seqs []int64
		for _, section := range slices.Sorted(maps.Keys(m)) {
			seqs = append(seqs, m[section])
		}
		return t.posts(seqs)
	}
	charter := t.head.Charter
	return Orientation{Text: t.post(charter.Orientation), Sections: bySection(charter.Sections), Canon: bySection(charter.Canon)}
}
