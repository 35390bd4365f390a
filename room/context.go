package room

import (
	"cmp"
	"context"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/pick"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// What a holder is shown beside a need, and how far back the room looks for it.
const (
	heardRulings  = 2
	heardMessages = 3
	heardListed   = 1024 // posts of the thread, the holder's too
	heardSearched = 64   // of those, the posts of others that are read
	nearbyShown   = 3
	nearbyLooked  = 32
	passedShown   = 3
	impliedLooked = 32
)

// Assignment returns a need with all that its holder should know, and the orientation for its role.
func (r *Room) Assignment(ctx context.Context, need Ref) (w *Work, o Orientation, err error) {
	err = r.engine().View(ctx, func(t *engine.Tx) error {
		n, err := t.ResolveNeed(string(need))
		if err != nil {
			return err
		}
		w, o = assignment(t, n), orientation(t)
		elsewhere := func(p *Post) bool { return p.Post.For != "" && p.Post.For != n.For }
		o.Canon, o.Sections = slices.DeleteFunc(o.Canon, elsewhere), slices.DeleteFunc(o.Sections, elsewhere)
		return nil
	})
	return w, o, err
}

// assignment returns a need with all that its holder should know.
func assignment(t *engine.Tx, n *Need) *Work {
	w := work(t, n)
	w.After = append(w.After, implied(t, n)...)
	w.Heard, w.Nearby = heard(t, n), nearby(t, n, w.After)
	return w
}

// implied returns the finished work that a need waited for without naming it: its own children,
// its ancestors' prerequisites, and the children of a prerequisite that is an epic.
func implied(t *engine.Tx, n *Need) (all []Before) {
	queue := slices.Clone(n.After)
	for above := t.Need(n.Parent); above != nil; above = t.Need(above.Parent) {
		queue = append(queue, above.After...)
	}
	if n.Children.All > 0 {
		queue = append(queue, t.Children(n.N)...)
	}
	var dones []int64
	for seen := map[int64]bool{}; len(queue) > 0 && len(seen) < len(n.After)+impliedLooked; queue = queue[1:] {
		b := t.Need(queue[0])
		switch {
		case seen[b.N]:
		case b.Epic:
			children := t.Children(b.N)
			slices.Reverse(children) // the newest are likeliest to be lacking
			queue = append(queue, children...)
		case b.Satisfies() && !slices.Contains(n.After, b.N):
			all, dones = append(all, Before{Need: b}), append(dones, b.Source.Done)
		}
		seen[b.N] = true
	}
	if all == nil {
		return nil
	}
	words := t.Words(dones...)
	for i := range all {
		all[i].Shipped = words[dones[i]].Shipped
	}
	return all
}

// heard returns, oldest first, the last rulings and messages of others on a
// need's thread. Rulings are counted apart, so that talk cannot bury a new direction.
func heard(t *engine.Tx, n *Need) (all []*Post) {
	if !n.Discussed {
		return nil
	}
	rulings, messages := heardRulings, heardMessages
	for _, p := range posts(t, t.Discussion(n.N, n.Holder, heardListed, heardSearched)) {
		if p.Post.Kind == record.Scratch || p.Words.Text == "" || slices.Contains(n.Notes, p.Seq) {
			continue
		}
		left := &messages
		if p.Post.Verb == record.Rule || p.Post.Verb == record.Deny {
			left = &rulings
		}
		if *left > 0 && (p.Post.Kind != record.Whisper || p.Post.To == n.Holder) {
			all, *left = append(all, p), *left-1
		}
	}
	slices.Reverse(all)
	return all
}

// nearby returns the newest done needs that touched a need's files, other than
// its prerequisites and what was done on the holder's own branch.
func nearby(t *engine.Tx, n *Need, after []Before) (all []Before) {
	if len(n.Paths()) == 0 || n.Commit == "" {
		return nil
	}
	mine := rules.TerritoryOf([]rules.Reservation{n.Reservation()})
	for _, done := range t.First(nearbyLooked, rules.Stage(rules.Done)) {
		if done.Commit == "" || done.Branch != "" && done.Branch == n.Branch || slices.ContainsFunc(after, func(b Before) bool { return b.Need.N == done.N }) {
			continue
		}
		if hit, path := mine.Overlap(done.Paths()); hit != 0 {
			all = append(all, Before{Need: done, Path: path})
		}
	}
	slices.SortFunc(all, func(a, b Before) int { return cmp.Compare(b.Need.Last, a.Need.Last) })
	return all[:min(len(all), nearbyShown)]
}

// passedOver returns the first ready needs, with why a claim did not take each.
func passedOver(t *engine.Tx, me *Seat, among pick.Choice) (all []Passed) {
	ready := t.List(among.Filter, t.Head.Tally, []rules.Stage{rules.StageReady}, 0, passedShown)
	if len(ready) == 0 {
		return nil
	}
	territory := rules.OthersTerritory(t, me.Handle)
	for _, n := range ready {
		p := Passed{Need: n}
		switch {
		case n.To != "" && n.To != me.Handle:
			p.Why = PassedAddressee
		case !me.HasRole(n.For):
			p.Why, p.MayChoose = PassedRole, me.ChoosesRoles()
		case me.Reviewer && n.To+n.For == "":
			p.Why = PassedReviewer
		case n.JustReleased(me.Handle, t.Now):
			p.Why = PassedReleased
		default:
			other, _ := territory.Overlap(slices.Concat(n.Files, among.Files))
			p.Why, p.Other = PassedFiles, t.Need(other)
		}
		all = append(all, p)
	}
	return all
}
