package load

import (
	"cmp"
	"slices"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// posted is a task whose need is in the room, and whose history is yet to come.
type posted struct {
	Task
	position int
	id       string   // the need's
	more     []string // for its thread
	early    bool     // its parent or a prerequisite comes later
	awaits   int      // its links, and the histories of children that must come before its own
}

func (task *Task) finished() bool { return task.State == rules.Done || task.State == rules.Closed }

// need posts a task as an open need.
func (im *importing) need(position int, whole *Task) *posted {
	p := &posted{position: position, awaits: 1}
	p.Task, p.more = im.fit(*whole)
	later := func(other int) bool { return im.Needs[other].N == 0 }
	p.early = p.Parent != nil && later(*p.Parent) || slices.ContainsFunc(p.After, later)
	// A new child is live at first, which would release a parent that is in hand, or reopen an epic.
	if p.State != rules.Open && (p.Epic || p.Complete || !p.finished()) {
		for _, child := range p.Children {
			if need := im.Needs[child]; need.New || need.N == 0 {
				p.awaits++
			}
		}
	}
	post := record.Post{Verb: record.Need, For: p.For, Args: record.Args{
		Set: []string{"title"}, Priority: &p.Priority, Item: cmp.Or(p.Item, p.ID), Source: im.originOf(whole), Digest: whole.digest(),
		By: p.By, When: p.Created, Updated: p.Updated, Epic: p.Epic, Files: p.Files, Review: p.Review && !p.finished(),
	}}
	for _, field := range [...]struct {
		name  string
		given bool
	}{{"text", p.Text != ""}, {"detail", p.Detail != ""}, {"tags", len(p.Tags) > 0}, {"dependencies", len(p.Dependencies) > 0}} {
		if field.given {
			post.Args.Set = append(post.Args.Set, field.name)
		}
	}
	if p.State == rules.Open {
		post.To, post.Args.Assignee = cmp.Or(p.To, im.addressee(p.Assignee)), p.Assignee
		if p.Defer != 0 {
			post.Args.Defer = p.Defer.String()
		}
	}
	words := record.Words{Title: p.Title, Text: p.Text, Detail: p.Detail, Tags: p.Tags, Dependencies: p.Dependencies}
	var need *record.Entry
	if p.early {
		need = im.post(post, words)
	} else {
		need = im.link(p, post, words)
	}
	if im.req.DryRun {
		need.Seq = im.Entries
	}
	p.id, im.Needs[position], im.done[position] = need.ID, Need{need.Seq, true}, p.State == rules.Done || p.Complete
	if p.awaits > 1 {
		im.open[position] = p
	}
	return p
}

// link posts a need, or an edit of it, with its prerequisites and its parent. A parent
// from an earlier import may have been taken up or tied to other needs since, and is then only named.
func (im *importing) link(p *posted, post record.Post, words record.Words) *record.Entry {
	for _, before := range p.After {
		post.Args.After = append(post.Args.After, im.Needs[before].N)
	}
	if p.Parent == nil || im.err != nil {
		return im.post(post, words)
	}
	parent := im.Needs[*p.Parent]
	var why string
	if !parent.New {
		if n := im.t.Need(parent.N); n.InHand() || n.Epic && !n.Live() && (p.finished() || !n.Satisfies()) {
			why = "It is " + strings.ReplaceAll(string(n.State), "_", " ") + "."
		}
	}
	if why == "" {
		under := post
		under.Args.Under = parent.N
		e := im.post(under, words)
		if why, _ = im.refused(); why == "" {
			return e
		}
	}
	im.remark(NotGating, &p.Task, "cannot be a child of #%d, and is kept apart. %s", parent.N, why)
	p.more = append(p.more, "In "+im.req.Tracker+" this is part of "+rules.Number(parent.N)+".")
	return im.post(post, words)
}

// settle counts off one of the things that a need's history awaits. After the last it posts that, and goes on to the parent.
func (im *importing) settle(p *posted) {
	for ; p != nil; p = im.open[*p.Parent] {
		if p.awaits--; p.awaits > 0 {
			return
		}
		delete(im.open, p.position)
		if im.history(p); p.Parent == nil {
			return
		}
	}
}

func (p *posted) on(verb record.Verb, args record.Args) record.Post {
	return record.Post{Verb: verb, Re: p.id, Args: args}
}

// history posts a need's thread, and moves it to its state.
func (im *importing) history(p *posted) {
	for _, text := range p.more {
		im.say(p.on(record.Say, record.Args{}), text)
	}
	for _, a := range p.Artifacts {
		im.post(p.on(record.Attach, record.Args{By: a.By, When: a.At}), record.Words{Artifacts: []record.Artifact{a.Artifact}})
	}
	if p.Score != 0 {
		im.post(p.on(record.Bump, record.Args{Score: p.Score}), record.Words{})
	}
	// The last notes on a need that someone holds are the handover to its next claimant.
	if !p.finished() && p.State != rules.Open {
		im.hold(p)
	}
	for _, note := range p.Notes {
		args := record.Args{Note: note.Type, By: note.By, When: note.At}
		if im.req.Tracker == BoardTracker {
			args.Source = note.ID
		} else if p.Form != nil && note.ID != "" {
			args.Source = im.origin(note.ID)
		}
		im.say(p.on(record.Note, args), note.Text)
	}
	switch {
	case p.Complete:
		// An agent's dial holds a close, and lets a move pass.
		if !im.try(p.on(record.Close, record.Args{Ruling: rules.Complete, When: p.Since}), p.Outcome) {
			im.say(p.move(rules.Done), p.Outcome)
		}
	case p.finished():
		im.say(p.move(p.State), p.Outcome)
	}
}

func (p *posted) move(to rules.NeedState) record.Post {
	return p.on(record.Move, record.Args{State: string(to), Set: []string{"assignee"}, Assignee: p.Assignee, When: p.Since})
}

// hold gives a need to its assignee. Other trackers let two people work on one file, so the later one's files become text.
func (im *importing) hold(p *posted) {
	if len(p.Files) == 0 {
		im.say(p.move(p.State), p.Outcome)
	} else if !im.try(p.move(p.State), p.Outcome) {
		im.remark(OverLimit, &p.Task, "has files that someone else is working on: they are kept as text")
		im.post(p.on(record.Edit, record.Args{Set: []string{"files"}}), record.Words{})
		im.say(p.on(record.Say, record.Args{}), "Files: "+strings.Join(p.Files, ", "))
		im.say(p.move(p.State), p.Outcome)
	}
}

// try is say, and reports whether the room took the post.
func (im *importing) try(post record.Post, text string) bool {
	if im.err != nil {
		return true
	}
	entries := im.Entries
	im.say(post, text)
	_, refused := im.refused()
	if refused {
		im.Entries = entries
	}
	return !refused
}

// addressee returns whom an open task waits for. The board addresses any name.
// Elsewhere it takes a seat of that name, or the work would wait for a person who never joins.
func (im *importing) addressee(assignee string) string {
	name := rules.Name(assignee)
	if name == "" || rules.CheckOwnName("", name) != nil {
		return ""
	}
	if im.req.Tracker != BoardTracker {
		if im.t == nil || im.t.Seat(name) == nil || !im.t.Seat(name).Alive(im.t.Now) {
			return ""
		}
	}
	return name
}
