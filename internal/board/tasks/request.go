// Package tasks is the task board as a view of the room: a task is a need, and each change
// is signed entries. The HTTP API and the board's tools both translate to it.
package tasks

import (
	"cmp"
	"slices"
	"strings"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Board is the seat of the board's shared token. It acts for the names that its requests give.
const Board = rules.Board

// The words that the board has for states, notes and artifacts.
var (
	Statuses      = []string{"open", "in_progress", "in_review", "blocked", "done"}
	NoteTypes     = []string{"finding", "blocker", "question", "update"}
	ArtifactTypes = []string{"branch", "report", "deploy", "diff", "file", "url"}
)

// An Op is one of the changes that the board offers.
type Op string

// The changes, each with the fields of a [Request] that it reads.
const (
	CreateTask   Op = "create"    // By and Fields
	UpdateTask   Op = "update"    // Fields
	DeleteTask   Op = "delete"    //
	AddNote      Op = "note"      // By, Text and Type
	AddArtifacts Op = "artifacts" // Artifacts
	SubmitTask   Op = "review"    // By, Text and Artifacts
	ApproveTask  Op = "approve"   // By and Text
	RejectTask   Op = "reject"    // By and Text
	BumpTask     Op = "bump"      //
)

// A Request is one change to the board. It is written whole or not at all.
type Request struct {
	Op Op     `json:"op"`
	ID string `json:"id,omitzero"`
	Fields
	By        string     `json:"by,omitzero"` // a byline; a real seat signs with its own handle instead
	Text      string     `json:"text,omitzero"`
	Type      string     `json:"type,omitzero"`
	Artifacts []Artifact `json:"artifacts,omitempty"`
	Reviewed  bool       `json:"reviewed,omitzero"`
	// Key makes the request safe to repeat: for a day, the same one from the same seat writes nothing more.
	Key string `json:"key,omitzero"`
}

// Fields are what a request sets. Nil leaves a field alone, and an empty value clears it.
type Fields struct {
	Title        *string   `json:"title,omitzero"`
	Description  *string   `json:"description,omitzero"`
	Status       *string   `json:"status,omitzero"`
	Assignee     *string   `json:"assignee,omitzero"`
	Tags         *[]string `json:"tags,omitzero"`
	Dependencies *[]string `json:"dependencies,omitzero"`
}

// A Result is what a change left.
type Result struct {
	N      int64 `json:"n"`               // the need
	Post   int64 `json:"post,omitzero"`   // the last entry that was written
	Task   *Task `json:"task,omitzero"`   // unless the change was a note or a deletion
	Note   *Note `json:"note,omitzero"`   // the one that was added
	Repeat bool  `json:"repeat,omitzero"` // the request had been carried out before
}

// An Error is a refusal for which the board API has fixed words, which scripts compare.
type Error struct {
	Message string
	refusal *rules.Error
}

func (e *Error) Error() string { return e.refusal.Error() }
func (e *Error) Unwrap() error { return e.refusal }

func invalidTask(message, next string) error {
	return &Error{message, rules.Refuse(rules.Invalid, "%s.", message).Then("%s", next)}
}

var errNoTask error = &Error{"task not found", rules.Refuse(rules.NotFound, "task not found.").Then("List the tasks for their ids.")}

func (req *Request) trim() {
	for _, field := range []**string{&req.Title, &req.Description, &req.Assignee} {
		if *field != nil {
			*field = new(strings.TrimSpace(**field))
		}
	}
	req.By, req.Text, req.Artifacts = strings.TrimSpace(req.By), strings.TrimSpace(req.Text), slices.Clone(req.Artifacts)
	for i := range req.Artifacts {
		a := &req.Artifacts[i]
		a.URL, a.Label, a.AddedBy = strings.TrimSpace(a.URL), strings.TrimSpace(a.Label), strings.TrimSpace(a.AddedBy)
	}
	if req.Op == CreateTask && value(req.Status) == "" {
		req.Status = nil
	}
}

// check refuses a malformed request, in the order that the board API documents. Only a byline has to be named.
func (req *Request) check(byline bool) error {
	required := func(name, value string) error {
		if value != "" {
			return nil
		}
		return invalidTask(name+" is required", "Give it.")
	}
	named := func(name string) error {
		if !byline {
			return nil
		}
		return required(name, req.By)
	}
	var status error
	if req.Status != nil {
		status = oneOf("status", *req.Status, Statuses)
	}
	var artifacts error
	for _, a := range req.Artifacts {
		artifacts = cmp.Or(artifacts, oneOf("artifact type", cmp.Or(a.Type, missing), ArtifactTypes), required("artifact url", a.URL), required("artifact label", a.Label))
	}
	artifacts = cmp.Or(artifacts, rules.CheckCount("artifacts", len(req.Artifacts)))

	switch req.Op {
	case CreateTask:
		return cmp.Or(required("title", value(req.Title)), named("createdBy"), status)
	case UpdateTask:
		if status == nil && req.Title != nil && *req.Title == "" {
			return invalidTask("title cannot be empty", "Give a title, or leave it out.")
		}
		return status
	case AddNote:
		return cmp.Or(named("author"), required("content", req.Text), oneOf("note type", cmp.Or(req.Type, missing), NoteTypes))
	case AddArtifacts:
		if len(req.Artifacts) == 0 {
			return invalidTask("artifacts array is required and must not be empty", "Give at least one.")
		}
		return artifacts
	case SubmitTask:
		return cmp.Or(required("summary", req.Text), artifacts)
	case RejectTask:
		return required("reason", req.Text)
	case DeleteTask, ApproveTask, BumpTask:
		return nil
	}
	return rules.Refuse(rules.Invalid, "The board has no change %.40q.", req.Op).Then("Use one that it lists.")
}

// missing is how the board API names a type that was not given.
const missing = "undefined"

func oneOf(what, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return invalidTask("invalid "+what+": "+record.Line(value, rules.MaxName), "Use one of: "+strings.Join(choices, ", ")+".")
}
