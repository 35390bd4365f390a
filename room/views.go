package room

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/submit"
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
		p.Title, p.State, p.Landing = n.Title, n.State, n.Landing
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

// work returns a need with its words.
func work(t *engine.Tx, n *Need) *Work {
	before, parent := t.Needs(n.After), cmp.Or(t.Need(n.Parent), &Need{})
	seqs := []int64{n.Source.Text, n.Source.Disputed, n.Source.Detail, n.Source.Done, parent.Source.Text}
	for _, b := range before {
		seqs = append(seqs, b.Source.Done)
	}
	words := t.Words(seqs...)
	w := &Work{Need: n, Notes: posts(t, n.Notes), Text: TextOf(n, words), Detail: words[n.Source.Detail].Detail}
	w.Shipped, w.Where = words[n.Source.Done].Shipped, words[n.Source.Done].Where
	for _, b := range before {
		w.After = append(w.After, Before{Need: b, Shipped: words[b.Source.Done].Shipped})
	}
	if parent.N != 0 {
		w.Parent = &Work{Need: parent, Text: words[parent.Source.Text].Text}
	}
	return w
}

// TextOf returns a need's text, given the words of the entries that its Source names. A dispute's goes on with that of the need in dispute.
func TextOf(n *Need, words map[int64]record.Words) string {
	own, carried := words[n.Source.Text].Text, words[n.Source.Disputed].Text
	if own == "" || carried == "" {
		return own + carried
	}
	return own + "\n\nWhat " + rules.Number(n.Disputes) + " asked for:\n" + carried
}

// Texts returns the text and what was shipped of some entries, such as those that a [Need] names in its Source.
func (r *Room) Texts(ctx context.Context, seqs []int64) (texts map[int64]record.Words, err error) {
	err = r.engine().View(ctx, func(t *engine.Tx) error {
		texts = map[int64]record.Words{}
		for _, p := range posts(t, seqs) {
			texts[p.Seq] = record.Words{Text: p.Words.Text, Shipped: p.Words.Shipped}
		}
		return nil
	})
	return texts, err
}

// drafts returns those that wait, as a seat may see them: with their words if it is their own, a chair or a person.
func drafts(t *engine.Tx, me *Seat) (all []*Draft) {
	for _, d := range submit.Drafts(t) {
		if me != nil && me.Handle != d.Seat && !me.Chair && !me.Person() {
			d.Entry.Words = record.Words{}
		}
		all = append(all, &Draft{d.ID, d.Entry})
	}
	return all
}

// Thread returns a need with a stretch of its thread.
func (r *Room) Thread(ctx context.Context, req ThreadRequest) (*Thread, error) {
	th := &Thread{}
	return result(th, r.look(ctx, &th.Notices, func(t *engine.Tx) error { return thread(t, th, req, nil) }))
}

// Thread is [Room.Thread] with the caller's notices.
func (c *Caller) Thread(ctx context.Context, req ThreadRequest) (*Thread, error) {
	th := &Thread{}
	err := c.view(ctx, &th.Notices, func(t *engine.Tx, me *Seat) error { return thread(t, th, req, me) })
	c.checkMerged(th.Work)
	return result(th, err)
}

func thread(t *engine.Tx, th *Thread, req ThreadRequest, me *Seat) error {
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
	th.Work.Drafts = slices.DeleteFunc(drafts(t, me), func(d *Draft) bool { return d.Entry.About() != n.N })
	if address := (&record.Post{Verb: record.Edit, For: n.For}); n.State == rules.Open {
		th.Caution = strings.TrimSpace(caution(t, address, n) + needCaution(t, address, n))
	}
	if n.Children.All > 0 {
		children := t.Children(n.N)
		th.Children = t.Needs(children[:min(len(children), rules.MaxList)])
	}
	return nil
}

// Info describes the room.
func (r *Room) Info(ctx context.Context) (*Info, error) {
	info := &Info{}
	return result(info, r.engine().View(ctx, func(t *engine.Tx) error {
		charter := t.Charter()
		*info = Info{
			Name: r.Name(), ID: charter.Room, HostKey: charter.HostKey, Posts: t.Seq, Tally: t.Head.Tally,
			Settings: charter.Settings, Autonomies: charter.Autonomies, Paused: charter.Pause != 0, Frozen: t.Head.Frozen, Copy: t.Engine.ReadsCopy() != nil,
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
