// Package load posts another tracker's tasks to a room.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A Request brings in the tasks of another tracker.
type Request struct {
	// Tracker names the program that they come from, such as "beads" or [BoardTracker].
	Tracker string
	// Task returns the task at a position from 0 up to Len, and may be asked for each more than once.
	Len  int
	Task func(position int) (*Task, error)
	// Memories are remarks that belong to no task. They are posted for the role [MemoryRole].
	Memories []string
	// DryRun writes nothing, and makes no room.
	DryRun bool
	// Progress, if set, is told how many tasks are through.
	Progress func(done, total int64)
}

const (
	// BoardTracker is the task board, whose tasks keep their ids on the board API.
	BoardTracker = "board"
	// MemoryRole is whom imported memories are for.
	MemoryRole = "memory"
)

// A Task is a task as its tracker has it. No field has a limit: what a
// need cannot hold goes into its detail or its thread. Names are bylines.
type Task struct {
	ID, Title, Text, Detail string
	Remarks                 []string // lines about it that have no field of their own
	Priority                int
	Tags                    []string
	By, Assignee            string
	Created, Updated        record.Time

	State   rules.NeedState // any but paused
	Since   record.Time     // when it came into that state
	Outcome string          // what was said then

	After        []int    // the positions of its prerequisites, all before its own
	Dependencies []string // a board task's, as given
	Notes        []Note
	Artifacts    []Artifact
	Score        int64
}

// A Note is a comment on a task. Type is as for a status.
type Note struct {
	ID, By, Type, Text string
	At                 record.Time
}

// An Artifact is a link on a board task.
type Artifact struct {
	record.Artifact
	By string
	At record.Time
}

// Result says what an import did or, for a dry run, would do.
type Result struct {
	Room     string
	Needs    []Need // by position
	Memories int    // how many were new
	Entries  int64
	Remarks  []Remark
}

// A Need is what became of a task.
type Need struct {
	N   int64 // of no meaning for a new need in a dry run
	New bool
}

// A Remark is something about a task that the person who imports should know.
type Remark struct{ Kind, ID, Text string }

// The kinds of [Remark].
const (
	OverLimit = "over_limit"
	Changed   = "changed"
	SameID    = "same_id"
)

// Import adds the tasks that the room does not have yet, all of them or none.
// The entries are the caller's, who must be a chair, with via import.
func Import(ctx context.Context, caller *room.Caller, req Request) (*Result, error) {
	c := (*session.Caller)(caller)
	e := c.Engine()
	if err := rules.CheckName("tracker", req.Tracker); err != nil {
		return nil, err
	}
	var im *importing
	run := func(t *engine.Tx) error {
		im = &importing{req: req, caller: c, t: t, Result: Result{Room: e.Name(), Needs: make([]Need, req.Len)}}
		if t != nil && !req.DryRun {
			if _, err := c.Seat(t); err != nil {
				return err
			}
			t.Long("an import")
		}
		return im.run(ctx)
	}
	var err error
	switch {
	case req.DryRun:
		if err = e.View(ctx, run); errors.Is(err, engine.ErrNoRoom) {
			err = run(nil)
		}
	case c.Handle() == rules.Owner:
		err = e.Create(ctx, run)
	default:
		err = e.Write(ctx, run)
	}
	if err != nil {
		return nil, err
	}
	return &im.Result, nil
}

// importing is one run of an import. Like a transaction it keeps its first failure, and then does nothing.
type importing struct {
	Result
	req    Request
	caller *session.Caller
	t      *engine.Tx // nil for a dry run where there is no room
	done   []bool     // by position, for the new needs
	err    error
}

func (im *importing) run(ctx context.Context) error {
	if err := im.recognise(ctx); err != nil {
		return err
	}
	if !im.req.DryRun {
		defer im.t.SignBehind()()
	}
	im.done = make([]bool, im.req.Len)
	for i := range im.req.Len {
		if im.Needs[i].N != 0 {
			continue
		}
		task, err := im.req.Task(i)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		im.task(i, task)
		if im.err != nil {
			return im.err
		}
		if im.req.Progress != nil {
			im.req.Progress(int64(i+1), int64(im.req.Len))
		}
	}
	for _, memory := range im.newMemories() {
		im.Memories++
		im.say(record.Post{For: MemoryRole, Args: record.Args{Source: im.memorySource(memory)}}, memory)
	}
	return im.err
}

// post appends an entry, and returns it with its number and id.
func (im *importing) post(post record.Post, words record.Words) *record.Entry {
	e := im.caller.Entry(post, words)
	e.Via = record.ViaImport
	im.Entries++
	if im.err == nil && !im.req.DryRun {
		_, im.err = im.t.Append(e)
	}
	return e
}

// say posts text of any length. Past what a post holds, it goes on in messages.
func (im *importing) say(post record.Post, text string) {
	if len(text) <= rules.MaxText {
		im.post(post, record.Words{Text: text})
		return
	}
	for text != "" {
		var part string
		part, text = cut(text, rules.MaxDetail)
		im.post(post, record.Words{Detail: part})
		post = record.Post{Re: post.Re, For: post.For}
	}
}

func (im *importing) remark(kind string, task *Task, format string, args ...any) {
	im.Remarks = append(im.Remarks, Remark{kind, task.ID, fmt.Sprintf(format, args...)})
}

// task posts a need and then its history.
func (im *importing) task(position int, whole *Task) {
	if slices.ContainsFunc(whole.After, func(before int) bool { return before < 0 || before >= position }) {
		im.err = rules.Refuse(rules.Invalid, "%.80q comes before one of its prerequisites.", whole.ID).Then("Give prerequisites first.")
		return
	}
	task, more := im.fit(*whole)
	post := record.Post{Verb: record.Need, Args: record.Args{
		Set: []string{"title"}, Priority: &task.Priority, Item: task.ID, Source: im.origin(whole.ID), Digest: whole.digest(),
		By: task.By, When: task.Created, Updated: task.Updated,
	}}
	for _, field := range [...]struct {
		name  string
		given bool
	}{{"text", task.Text != ""}, {"detail", task.Detail != ""}, {"tags", len(task.Tags) > 0}, {"dependencies", len(task.Dependencies) > 0}} {
		if field.given {
			post.Args.Set = append(post.Args.Set, field.name)
		}
	}
	for _, before := range task.After {
		post.Args.After = append(post.Args.After, im.Needs[before].N)
	}
	if task.State == rules.Open {
		post.To, post.Args.Assignee = im.addressee(task.Assignee), task.Assignee
	}
	need := im.post(post, record.Words{Title: task.Title, Text: task.Text, Detail: task.Detail, Tags: task.Tags, Dependencies: task.Dependencies})
	im.Needs[position], im.done[position] = Need{need.Seq, true}, task.State == rules.Done

	on := func(verb record.Verb, args record.Args) record.Post {
		return record.Post{Verb: verb, Re: need.ID, Args: args}
	}
	for _, text := range more {
		im.say(on(record.Say, record.Args{}), text)
	}
	for _, a := range task.Artifacts {
		im.post(on(record.Attach, record.Args{By: a.By, When: a.At}), record.Words{Artifacts: []record.Artifact{a.Artifact}})
	}
	if task.Score != 0 {
		im.post(on(record.Bump, record.Args{Score: task.Score}), record.Words{})
	}
	// The last notes on a need that someone holds are the handover to its next claimant.
	move := on(record.Move, record.Args{State: string(task.State), Set: []string{"assignee"}, Assignee: task.Assignee, When: task.Since})
	finished := task.State == rules.Done || task.State == rules.Closed
	if !finished && task.State != rules.Open {
		im.say(move, task.Outcome)
	}
	for _, note := range task.Notes {
		args := record.Args{Note: note.Type, By: note.By, When: note.At}
		if im.req.Tracker == BoardTracker {
			args.Source = note.ID
		}
		im.say(on(record.Note, args), note.Text)
	}
	if finished {
		im.say(move, task.Outcome)
	}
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
