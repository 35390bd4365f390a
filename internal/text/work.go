package text

import (
	"cmp"
	"fmt"
	"slices"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// notesShown is how many reports, and how many of others' posts, go with a need that is shown alone.
const notesShown = 6

// notes renders the holders' last reports and what others said, at most so many of each, in their order.
func (v View) notes(now room.Time, w *room.Work, most int) []block {
	heard := slices.Clone(w.Heard)
	for len(heard) > most { // messages give way to rulings
		i := max(slices.IndexFunc(heard, func(p *room.Post) bool { return p.Post.Verb != record.Rule }), 0)
		heard = slices.Delete(heard, i, i+1)
	}
	posts := slices.Concat(w.Notes[max(len(w.Notes)-most, 0):], heard)
	if w.Need.State == rules.InReview { // its done stands above
		posts = slices.DeleteFunc(posts, func(p *room.Post) bool { return p.Seq == w.Need.Source.Done })
	}
	slices.SortFunc(posts, func(a, b *room.Post) int { return cmp.Compare(a.Seq, b.Seq) })
	blocks := make([]block, len(posts))
	for i, p := range posts {
		note := *p
		note.Title = ""
		blocks[i] = v.post(now, &note)
	}
	return blocks
}

// work renders what a claim shows under its first line: the need's words, what
// its prerequisites shipped, its parent's text, canon and the handover.
func (v View) work(now room.Time, w *room.Work, space Budget) string {
	n := w.Need
	about := join(" ", when(n.Item != "", "Item "+itemRef(n.Item)+"."), when(n.Review && n.State != rules.InReview, "It is reviewed after done."),
		when(n.Disputes != 0, "It disputes "+num(n.Disputes)+"."))
	context := lines(about, v.shipped(w), lines(unmerged(w)...), when(n.State != rules.InReview, handover(n)))
	notes := v.background(now, w)
	space = space.Less(Size(context)).Less(Budget{Bytes: 100, Lines: 1}) // the last for "more"

	// The notes get what the words leave, and never too little to be of use.
	first, rest := v.limit(firstWords).Cut(spec(w))
	more := when(rest != "", fmt.Sprintf("(%s more: read ledger(need=%d, page=2) before you start)", Count(len(rest), "byte"), n.N))
	if forWords := space.Less(reserve(notes)); !forWords.Holds(first) {
		first, _ = forWords.Cut(first)
		more = "(more: read " + v.show(n.N) + " before you start)"
	}
	return lines(first, more, context, share(space.Less(Size(first)), notes))
}

// reserve returns the least space in which blocks are of use.
func reserve(blocks []block) (b Budget) {
	each := Budget{Bytes: min(300, 3000/max(len(blocks), 1)), Lines: 5}
	for _, k := range blocks {
		size := Size(k.String())
		b.Bytes += min(size.Bytes, each.Bytes)
		b.Lines += min(size.Lines+1, each.Lines)
	}
	return b
}

// background is what a claim shows beside its need's own words, each part in a block that may be cut.
func (v View) background(now room.Time, w *room.Work) (blocks []block) {
	if w.Need.State == rules.InReview {
		blocks = append(blocks, v.finishedBy(w))
	}
	if w.Parent != nil {
		blocks = append(blocks, block{parentLine(w), Quote(w.Parent.Text), v.more(w.Parent.Need.N)})
	}
	for _, p := range w.Canon[:min(len(w.Canon), canonShown)] {
		blocks = append(blocks, v.standing("Canon", p))
	}
	if len(w.Canon) > canonShown {
		blocks = append(blocks, block{head: "There is more canon: " + v.say("call join.", "see `dispatch orient`.")})
	}
	return append(blocks, v.notes(now, w, notesShown)...)
}

// finishedBy shows a reviewer the done that is to be judged.
func (v View) finishedBy(w *room.Work) block {
	n := w.Need
	head := "Finished by " + Line(n.HolderName()) + label(" on ", stamp(n.Branch, n.Commit)) + ":"
	return block{head, lines(Quote(w.Shipped), Quote(label("Where: ", w.Where))), v.more(n.Source.Done)}
}

// The most prerequisites and canon notes that a claim shows.
const (
	prerequisitesShown = 8
	canonShown         = 4
)

// shipped gives each prerequisite with what it shipped, after the warnings about those that the caller's HEAD lacks.
func (v View) shipped(w *room.Work) string {
	after := slices.Clone(w.After)
	slices.SortStableFunc(after, func(a, b room.Before) int { return cmp.Compare(lackingFirst(a), lackingFirst(b)) })
	more := ""
	if v.Audience == Agent && len(after) > prerequisitesShown {
		more = fmt.Sprintf("%s: see %s.", Count(len(after)-prerequisitesShown, "more prerequisite"), v.show(w.Need.N))
		after = after[:prerequisitesShown]
	}
	blocks := make([]block, len(after))
	for i, b := range after {
		blocks[i] = block{prerequisites(&room.Work{After: after[i : i+1]})[0], Quote(b.Shipped), v.more(b.Need.Source.Done)}
	}
	return lines(share(v.limit(Budget{Bytes: 1800, Lines: 32}), blocks), more)
}

func lackingFirst(b room.Before) int {
	if b.Lacking {
		return 0
	}
	return 1
}
