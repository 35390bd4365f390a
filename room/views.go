package room

import (
	"context"
	"maps"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// post returns an entry as views show it, or nil.
func post(t *engine.Tx, seq int64) *Post {
	row := t.Entry(seq)
	if row == nil {
		return nil
	}
	return show(t, t.Decode(row.Signed), *row)
}

const shownNeeds = 20

func show(t *engine.Tx, e *record.Entry, row store.Entry) *Post {
	p := &Post{Entry: *e, Struck: row.Struck, Asks: row.Asks, Answers: row.Answers}
	p.Words.Salt = ""
	if p.Struck {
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
	p.Needs = t.Needs(listed[:min(len(listed), shownNeeds)])
	return p
}

// posts returns entries as views show them, without those that were struck.
func posts(t *engine.Tx, seqs []int64) (all []*Post) {
	for _, row := range entriesAt(t, seqs) {
		if !row.Struck {
			all = append(all, show(t, t.Decode(row.Signed), row))
		}
	}
	return all
}

// entriesAt returns some entries, and reads their needs together.
func entriesAt(t *engine.Tx, seqs []int64) []store.Entry {
	rows := t.EntriesAt(seqs)
	threads := make([]int64, len(rows))
	for i, row := range rows {
		threads[i] = row.Thread
	}
	t.Needs(threads)
	return rows
}

func work(t *engine.Tx, n *Need) *Work {
	w := &Work{Need: n, Notes: posts(t, n.Notes)}
	words := t.Words(n.Source.Text, n.Source.Detail)
	w.Text, w.Detail = words[n.Source.Text].Text, words[n.Source.Detail].Detail
	for _, before := range t.Needs(n.After) {
		w.After = append(w.After, Before{Need: before})
	}
	return w
}

// Thread returns a need with a stretch of its thread.
func (r *Room) Thread(ctx context.Context, req ThreadRequest) (*Thread, error) {
	th := &Thread{}
	return result(th, r.look(ctx, &th.Notices, func(t *engine.Tx) error { return thread(t, th, req) }))
}

// Thread is [Room.Thread] with the caller's notices.
func (c *Caller) Thread(ctx context.Context, req ThreadRequest) (*Thread, error) {
	th := &Thread{}
	err := c.view(ctx, &th.Notices, func(t *engine.Tx, _ *Seat) error { return thread(t, th, req) })
	if err == nil && th.Work != nil {
		th.Work.CheckMerged(c.session().Client().Git)
	}
	return result(th, err)
}

func thread(t *engine.Tx, th *Thread, req ThreadRequest) error {
	n, err := t.ResolveNeed(string(req.Need))
	if err != nil {
		seq, _, postErr := t.ResolvePost(string(req.Need))
		if postErr != nil {
			return err
		}
		th.Posts = []*Post{post(t, seq)}
		return nil
	}
	limit := req.Limit
	switch {
	case limit < 0 || limit >= store.Unlimited:
		limit = store.Unlimited - 1
	case limit == 0:
		limit = newsPage
	}
	seqs := t.Thread(n.N, max(req.Skip, 0), limit+1)
	th.Older = len(seqs) > limit
	seqs = seqs[:min(len(seqs), limit)]
	slices.Reverse(seqs)
	th.Work, th.Posts, th.Dependents = work(t, n), posts(t, seqs), t.FirstDependents(n.N, rules.MaxList)
	return nil
}

// Info describes the room.
func (r *Room) Info(ctx context.Context) (*Info, error) {
	info := &Info{}
	return result(info, r.engine().View(ctx, func(t *engine.Tx) error {
		charter := t.Charter()
		*info = Info{
			Name: r.Name(), ID: charter.Room, HostKey: charter.HostKey, Posts: t.Seq, Tally: t.Head.Tally,
			Settings: charter.Settings, Paused: charter.Pause != 0, Frozen: t.Head.Frozen, Copy: t.Engine.ReadsCopy() != nil,
		}
		if last := t.Decoded(t.Seq); last != nil {
			info.LastPost = last.At
		}
		return nil
	}))
}

// Orientation returns what every seat is told on joining.
func (r *Room) Orientation(ctx context.Context) (o Orientation, err error) {
	err = r.engine().View(ctx, func(t *engine.Tx) error {
		o = orientation(t)
		return nil
	})
	return o, err
}

func orientation(t *engine.Tx) Orientation {
	bySection := func(m map[string]int64) []*Post {
		var seqs []int64
		for _, section := range slices.Sorted(maps.Keys(m)) {
			seqs = append(seqs, m[section])
		}
		return posts(t, seqs)
	}
	charter := t.Charter()
	return Orientation{Text: post(t, charter.Orientation), Sections: bySection(charter.Sections), Canon: bySection(charter.Canon)}
}
