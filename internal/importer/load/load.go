// Package load posts another tracker's tasks to a room.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/importer/kept"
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
	// Exported says that tasks may have a Need, and so be this room's own.
	Exported bool
	// DryRun writes nothing, and makes no room.
	DryRun bool
	// Progress, if set, is told how many tasks are through.
	Progress func(done, total int64)
}

const (
	// BoardTracker is the task board, whose tasks keep their ids on the board API.
	BoardTracker = "board"
	// RoomTracker is where a task comes from that began as a need of another room, and has no Form.
	RoomTracker = "room"
	// MemoryRole is whom imported memories are for.
	MemoryRole = "memory"
)

// A Task is a task as its tracker has it. No field has a limit: what a
// need cannot hold goes into its detail or its thread. Names are bylines.
type Task struct {
	ID, Title, Text, Detail string
	Remarks                 []string   // lines about it that have no field of their own
	Form                    *kept.Form // if set, it is the detail. Detail and Remarks then only tell whether the task has changed.
	Priority                int
	Tags, Files             []string
	By, Assignee            string
	Created, Updated        record.Time

	State   rules.NeedState // any but paused
	Since   record.Time     // when it came into that state
	Outcome string          // what was said then

	// Other tasks go by their positions. They make no cycle, and one that comes later costs an edit.
	Parent   *int
	Children []int
	After    []int
	Epic     bool           // which is never in hand, nor is the parent of an unfinished task
	Defer    rules.Deferral // of an open task

	// A room's export also has these.
	Need          string // the id that it had there
	Item, To, For string
	Review        bool
	Complete      bool // it is closed, and that satisfies those that come after it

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
	NotGating = "not_gating"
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
	open   map[int]*posted
	err    error
}

func (im *importing) run(ctx context.Context) error {
	if err := im.recognise(ctx); err != nil {
		return err
	}
	im.done, im.open = make([]bool, im.req.Len), map[int]*posted{}
	if im.req.DryRun {
		return im.postAll(ctx)
	}
	defer im.t.SignBehind()()
	return im.t.Together(func() error { return im.postAll(ctx) }) // an epic must not close before its last child is in
}

func (im *importing) postAll(ctx context.Context) error {
	var unlinked []*posted
	for i := range im.req.Len {
		if im.Needs[i].N != 0 {
			continue
		}
		task, err := im.req.Task(i)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if p := im.need(i, task); p.early {
			unlinked = append(unlinked, p)
		} else {
			im.settle(p)
		}
		if im.err != nil {
			return im.err
		}
		if im.req.Progress != nil {
			im.req.Progress(int64(i+1), int64(im.req.Len))
		}
	}
	for _, p := range unlinked {
		if err := cmp.Or(im.err, ctx.Err()); err != nil {
			return err
		}
		im.link(p, record.Post{Verb: record.Edit, Re: p.id, Args: record.Args{Set: []string{"parent", "after"}}}, record.Words{})
		im.settle(p)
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

// Continues reports whether an entry goes on with the detail of the one before, which an import had to cut.
func Continues(before string, e *record.Entry) bool {
	return len(before) > rules.MaxDetail-utf8.UTFMax && e.Via == record.ViaImport && e.Post.Verb == record.Say
}

func (im *importing) remark(kind string, task *Task, format string, args ...any) {
	im.Remarks = append(im.Remarks, Remark{kind, task.ID, fmt.Sprintf(format, args...)})
}

// refused reports whether the last entry was at odds with what the room has, and if so forgets that entry.
func (im *importing) refused() (cause string, was bool) {
	refusal, ok := errors.AsType[*rules.Error](im.err)
	if !ok || refusal.Code != rules.Conflict && refusal.Code != rules.Pending {
		return "", false
	}
	im.err = nil
	im.Entries--
	return refusal.Cause, true
}
