package export

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/importer/tracker"
	"dispatchroom/room/record"
)

type members = map[string]jsontext.Value

type issue struct {
	ID           string         `json:"id"`
	Title        string         `json:"title"`
	Description  string         `json:"description,omitzero"`
	Design       string         `json:"design,omitzero"`
	Acceptance   string         `json:"acceptance_criteria,omitzero"`
	Notes        string         `json:"notes,omitzero"`
	Status       string         `json:"status"`
	Priority     int            `json:"priority"`
	Type         string         `json:"issue_type"`
	Assignee     string         `json:"assignee,omitzero"`
	CreatedAt    string         `json:"created_at,omitzero"`
	CreatedBy    string         `json:"created_by,omitzero"`
	UpdatedAt    string         `json:"updated_at,omitzero"`
	StartedAt    string         `json:"started_at,omitzero"`
	ClosedAt     string         `json:"closed_at,omitzero"`
	CloseReason  string         `json:"close_reason,omitzero"`
	DeferUntil   string         `json:"defer_until,omitzero"`
	ExternalRef  string         `json:"external_ref,omitzero"`
	Labels       []string       `json:"labels,omitempty"`
	Dependencies []dependency   `json:"dependencies,omitempty"`
	Comments     []comment      `json:"comments,omitempty"`
	Metadata     jsontext.Value `json:"metadata,omitzero"`
	Rest         members        `json:",embed"`

	own tracker.Native // for Metadata
}

type dependency struct {
	Issue string  `json:"issue_id"`
	On    string  `json:"depends_on_id"`
	Type  string  `json:"type"`
	Rest  members `json:",embed"`
}

type comment struct {
	ID        jsontext.Value `json:"id,omitzero"`
	Issue     string         `json:"issue_id"`
	Author    string         `json:"author,omitzero"`
	Text      string         `json:"text"`
	CreatedAt string         `json:"created_at,omitzero"`
	Type      string         `json:"type,omitzero"` // which beads passes over
}

// The limits of beads, in bytes.
const (
	maxTitle = 500
	maxName  = 255 // of a label, a person and a reference
)

// stamp writes a time as beads does, with no more digits than it needs.
func stamp(t record.Time) string {
	if t == 0 {
		return ""
	}
	return time.UnixMilli(int64(t)).UTC().Format(time.RFC3339Nano)
}

// addOwn puts what only a room knows into the metadata, and reports whether that could take it.
func (is *issue) addOwn() bool {
	all := members{}
	if is.Metadata != nil && (is.Metadata.Kind() != '{' || json.Unmarshal(is.Metadata, &all) != nil) {
		return false
	}
	all["dispatch"], _ = json.Marshal(&is.own) // all of it was read from JSON
	is.Metadata, _ = json.Marshal(all, json.Deterministic(true))
	return true
}
