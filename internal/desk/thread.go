package desk

import (
	"cmp"
	"slices"

	"dispatchroom/internal/desk/diff"
	"dispatchroom/internal/desk/views"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/room/rules/transition"
)

// need returns the one in the address.
func (v *visit) need() (*room.Work, error) {
	th, err := v.room.Thread(v.Context(), room.ThreadRequest{Need: room.Ref(v.PathValue("need")), Limit: 1})
	if err != nil {
		return nil, err
	}
	if th.Work == nil {
		return nil, rules.Refuse(rules.NotFound, "#%d is a post, not a need.", th.Posts[0].Seq).Then("Go back to the desk.")
	}
	return th.Work, nil
}

func threadPage(v *visit, p *page) (err error) {
	ref, number, found := room.Ref(v.PathValue("need")), min(v.number("page"), 1<<24), int64(v.number("at"))
	if found > 0 {
		if number, err = views.PageOf(v.Context(), v.room, ref, found, pageSize); err != nil {
			return err
		}
	}
	th, err := v.room.Thread(v.Context(), room.ThreadRequest{Need: ref, Skip: number * pageSize, Limit: pageSize})
	if err != nil {
		return err
	}
	data := struct {
		*room.Thread
		*views.Standing
		Seals   map[int64]views.Signature
		Found   int64 // the post that a link led to
		HasLog  bool
		Rulings []ruling
		Matters []matter
		Pager   pager
	}{Thread: th, Found: found, Pager: v.pagesAround(number, th.Older, "Newer posts", "Older posts")}
	if data.Seals, err = views.Signatures(v.Context(), v.room, th.Posts); err != nil {
		return err
	}
	if th.Work == nil {
		p.Title, p.Tab, p.template = rules.Number(th.Posts[0].Seq), "stream", "single"
	} else {
		n := th.Work.Need
		p.Title, p.Tab, p.template = rules.Number(n.N)+" "+n.Title, "needs", "thread"
		data.Rulings, data.Matters, data.HasLog = rulingsOn(n), p.mattersOf(th), v.logOf(n.N).Exists() && v.mayReadLog(n)
		data.Standing, err = views.ReadStanding(v.Context(), v.room, n)
	}
	p.Data = data
	return err
}

// mattersOf returns what waits on the person on one need's thread. Its review has a page of its own.
func (p *page) mattersOf(th *room.Thread) []matter {
	n := th.Work.Need
	all := slices.DeleteFunc(slices.Clone(p.Waiting), func(m matter) bool {
		if !m.Asks() || m.Post == nil {
			return m.Kind != "draft" || m.Need == nil || m.Need.N != n.N
		}
		return m.Post.About() != n.N && !slices.ContainsFunc(th.Posts, func(shown *room.Post) bool { return shown.Seq == m.Post.Seq })
	})
	if n.Stuck() && p.Me.Chair { // it may not be among the first that wait
		m := matter{Kind: "stuck", Key: string(room.N(n.N)), At: n.Touched, Need: n}
		if at := slices.IndexFunc(th.Work.Notes, func(note *room.Post) bool { return note.Seq == n.Stalled }); n.Stalled != 0 {
			if m.Kind = "stalled"; at >= 0 {
				m.Post = th.Work.Notes[at]
			}
		}
		all = append(all, m)
	}
	return all
}

// Landing returns the state of the queue, which may be empty.
func (p *page) Landing() *room.Landing { return cmp.Or(p.waiting.Landing, &room.Landing{}) }

// LandingWait says why a need that awaits landing has not landed yet.
func (p *page) LandingWait(n *room.Need) string {
	l := p.Landing()
	if slices.Contains(l.Checking, n.N) {
		return "Its check is running."
	}
	for _, wanted := range []int64{n.N, 0} {
		if at := slices.IndexFunc(l.Waits, func(w room.LandingWait) bool { return w.Need == wanted }); at >= 0 {
			return l.Waits[at].Text
		}
	}
	if l.Idle {
		return "Nothing is landing it."
	}
	return "It waits for its turn."
}

func (d *desk) reviewPage(v *visit, p *page) error {
	w, err := v.need()
	if err != nil {
		return err
	}
	standing, err := views.ReadStanding(v.Context(), v.room, w.Need)
	if err != nil {
		return err
	}
	req := diff.Request{Work: standing.Commits, Whole: v.URL.Query().Has("whole"), File: v.URL.Query().Get("file")}
	change := &diff.Change{}
	switch {
	case req.Commit == "":
		change.Missing = "No commit was reported for this need."
	case d.diffs == nil:
		change.Missing = "This server has no repository. Start it in the project's folder to see changes here."
	default:
		if change, err = d.diffs.Read(v.Context(), req); err != nil {
			change = &diff.Change{Missing: "The change could not be read: " + err.Error() + "."}
		}
	}
	p.Title, p.Tab, p.template, p.Data = "The change of "+rules.Number(w.Need.N), "needs", "review", struct {
		*room.Work
		*views.Standing
		Change  *diff.Change
		Request diff.Request
	}{w, standing, change, req}
	return nil
}

type ruling struct{ Name, Label, Help string }

// rulingsOn returns the rulings that could move a need, the likeliest first.
func rulingsOn(n *room.Need) []ruling {
	allowed := transition.RulingsOn(n.State)
	if n.Reviewer != "" {
		allowed = append(allowed, rules.Release)
	}
	return slices.DeleteFunc([]ruling{
		{rules.BackToWork, "Back to work", "The holder carries on with what it holds."},
		{rules.Redirect, "Redirect", "The pause ends with a new direction, or with another need to take up."},
		{rules.StandDown, "Stand down", "The pause ends and the holder's claims are released."},
		{rules.Approve, "Approve", "The work counts as done or, if it has to land first, joins the queue."},
		{rules.Reject, "Send back", "The need goes back to its holder with your note."},
		{rules.Assign, "Assign", "Hands the need to a seat. While it waits for other needs, it is kept for that seat."},
		{rules.Release, "Release", "Takes the need from its holder, or its review from its reviewer, for another to claim."},
		{rules.Complete, "Close as complete", "It was overtaken or done elsewhere. Needs that wait for it are freed."},
		{rules.Redirected, "Close as redirected", "Another need takes its place, and those that wait for it follow."},
		{rules.Invalidated, "Close as invalidated", "It is no longer wanted."},
		{rules.Refer, "Refer elsewhere", "Records where the need went to be deliberated."},
		{rules.Extend, "Keep for another period", "Keeps the need out of the aging digest for another period."},
		{rules.Reopen, "Reopen", "Undoes the close. The need goes back to the queue."},
		{rules.Dispute, "Dispute", "Posts a new need, linked to this one, that says what is wrong."},
	}, func(r ruling) bool {
		return !slices.Contains(allowed, r.Name) || r.Name == rules.Approve && n.Landing || r.Name == rules.Assign && (n.Epic || len(n.Dead) > 0)
	})
}
