package board

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"dispatchroom/internal/board/tasks"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A body is what one route reads of a request. Other keys are ignored, so a client may send a whole task back.
type body interface{ request() tasks.Request }

// malformed says why a request cannot be read.
type malformed string

func (b malformed) Error() string { return string(b) }

// decode reads a JSON object, whatever the Content-Type. No body at all is an empty one.
func decode(doc []byte, into any) error {
	if doc = bytes.TrimSpace(bytes.TrimPrefix(doc, []byte("\uFEFF"))); len(doc) == 0 {
		return nil
	}
	err := json.Unmarshal(doc, into)
	if err == nil {
		return nil
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return malformed("the body is not valid JSON: it ends too early")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return malformed(fmt.Sprintf("the body is not valid JSON: %v at byte %d", syntax.Err, syntax.ByteOffset))
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok || wrong.JSONPointer == "" {
		return malformed("the body must be a JSON object")
	}
	field := strings.ReplaceAll(string(wrong.JSONPointer[1:]), "/", ".")
	if field == "artifacts" {
		return malformed("artifacts array is required and must not be empty")
	}
	kinds := map[reflect.Kind]string{reflect.Slice: "an array of strings", reflect.Struct: "an object", reflect.Bool: "true or false"}
	return malformed(field + " must be " + cmp.Or(kinds[wrong.GoType.Kind()], "a string"))
}

// An optional tells a key that is left out from one that is null, which reads as the empty value.
type optional[T any] struct{ value *T }

func (o *optional[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	o.value = new(T)
	return json.UnmarshalDecode(dec, o.value)
}

// A word is a value from a fixed set. Anything else is kept as it was spelled, for the refusal to name.
type word struct{ value *string }

func (w *word) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	raw, err := dec.ReadValue()
	if w.value = new(string(raw)); err != nil || raw.Kind() != '"' {
		return err
	}
	return json.Unmarshal(raw, w.value)
}

func (w word) String() string {
	if w.value == nil {
		return ""
	}
	return *w.value
}

type plainBody struct {
	Reviewed bool `json:"reviewed"`
}

func (b plainBody) request() tasks.Request { return tasks.Request{Reviewed: b.Reviewed} }

type updateBody struct {
	plainBody
	Title        optional[string]   `json:"title"`
	Description  optional[string]   `json:"description"`
	Status       word               `json:"status"`
	Assignee     optional[string]   `json:"assignee"`
	Tags         optional[[]string] `json:"tags"`
	Dependencies optional[[]string] `json:"dependencies"`
}

func (b updateBody) request() tasks.Request {
	return tasks.Request{Reviewed: b.Reviewed, Fields: tasks.Fields{
		Title: b.Title.value, Description: b.Description.value, Status: b.Status.value,
		Assignee: b.Assignee.value, Tags: b.Tags.value, Dependencies: b.Dependencies.value,
	}}
}

type createBody struct {
	updateBody
	CreatedBy string `json:"createdBy"`
}

func (b createBody) request() tasks.Request {
	req := b.updateBody.request()
	if req.By = b.CreatedBy; b.Status.String() == "null" {
		req.Status = nil
	}
	return req
}

type noteBody struct {
	plainBody
	Author  string `json:"author"`
	Content string `json:"content"`
	Type    word   `json:"type"`
}

func (b noteBody) request() tasks.Request {
	return tasks.Request{Reviewed: b.Reviewed, By: b.Author, Text: b.Content, Type: b.Type.String()}
}

type artifactBody struct {
	Type    word   `json:"type"`
	URL     string `json:"url"`
	Label   string `json:"label"`
	AddedBy string `json:"addedBy"`
}

type artifactsBody struct {
	plainBody
	Artifacts []artifactBody `json:"artifacts"`
}

func (b artifactsBody) request() tasks.Request {
	req := b.plainBody.request()
	for _, a := range b.Artifacts {
		req.Artifacts = append(req.Artifacts, tasks.Artifact{Type: a.Type.String(), URL: a.URL, Label: a.Label, AddedBy: a.AddedBy})
	}
	return req
}

type reviewBody struct {
	artifactsBody
	Summary    string `json:"summary"`
	ReviewedBy string `json:"reviewedBy"`
}

func (b reviewBody) request() tasks.Request {
	req := b.artifactsBody.request()
	req.By, req.Text = b.ReviewedBy, b.Summary
	return req
}

type approveBody struct {
	plainBody
	ApprovedBy string `json:"approvedBy"`
	Comment    string `json:"comment"`
}

func (b approveBody) request() tasks.Request {
	return tasks.Request{Reviewed: b.Reviewed, By: b.ApprovedBy, Text: b.Comment}
}

type rejectBody struct {
	plainBody
	RejectedBy string `json:"rejectedBy"`
	Reason     string `json:"reason"`
}

func (b rejectBody) request() tasks.Request {
	return tasks.Request{Reviewed: b.Reviewed, By: b.RejectedBy, Text: b.Reason}
}
