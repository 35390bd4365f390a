package hosts

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// maxEvent bounds a hook's input, which holds a tool's whole arguments and result.
const maxEvent = 32 << 20

// An Event is what a host sends on a hook's standard input, in whichever host's spelling.
// Hosts load each other's hook files, so the host that a hook line names may not be the sender.
type Event struct {
	Name         string // such as PostToolUse
	Conversation string
	Subagent     string // set for one that has a context of its own
	Dir          string // the current folder; for a shell in Codex, that of the one command
	// Resumed says that a conversation which starts has been going on before, as after a compaction.
	Resumed bool
	// Again says that a hook has already kept this turn from ending.
	Again bool
	// Aborted says that a person or an error ended the turn.
	Aborted bool
	Tool    ToolCall

	result json.RawMessage
}

// ReadEvent decodes a hook's input. Input that it cannot decode gives the zero Event.
func ReadEvent(r io.Reader) Event {
	var in struct {
		Name         string          `json:"hook_event_name"`
		Session      string          `json:"session_id"`
		VSSession    string          `json:"sessionId"`
		Conversation string          `json:"conversation_id"`
		Agent        string          `json:"agent_id"`
		Dir          string          `json:"cwd"`
		Source       string          `json:"source"`
		Again        bool            `json:"stop_hook_active"`
		Loops        int             `json:"loop_count"`
		Status       string          `json:"status"`
		Tool         string          `json:"tool_name"`
		Input        json.RawMessage `json:"tool_input"`
		Response     json.RawMessage `json:"tool_response"`
		Output       json.RawMessage `json:"tool_output"`
		Error        json.RawMessage `json:"error"`
	}
	input := bufio.NewReader(io.LimitReader(r, maxEvent))
	skipByteOrderMarks(input)
	if json.NewDecoder(input).Decode(&in) != nil {
		_, _ = io.Copy(io.Discard, r) // only so that the host's write succeeds
		return Event{}
	}
	e := Event{
		Name: in.Name, Conversation: cmp.Or(in.Conversation, in.Session, in.VSSession), Subagent: in.Agent,
		Resumed: in.Source == "compact" || in.Source == "resume",
		Again:   in.Again || in.Loops > 0, Aborted: in.Status == "aborted" || in.Status == "error",
	}
	if filepath.IsAbs(in.Dir) {
		e.Dir = in.Dir
	}
	e.Tool = readToolCall(in.Tool, unquoted(in.Input))
	for _, result := range []json.RawMessage{in.Error, in.Output, in.Response} {
		if result != nil {
			e.result = result
		}
	}
	return e
}

// skipByteOrderMarks drops those that Cursor on Windows sends, of which there may be several.
func skipByteOrderMarks(r *bufio.Reader) {
	for {
		start, _ := r.Peek(len(bom)) // a short input is no mark
		if !bytes.Equal(start, []byte(bom)) {
			return
		}
		_, _ = r.Discard(len(bom)) // it has just been peeked
	}
}

// unquoted returns the JSON inside a string, which is how Cursor sends arguments and results.
func unquoted(raw json.RawMessage) json.RawMessage {
	var inside string
	if bytes.HasPrefix(raw, []byte(`"`)) && json.Unmarshal(raw, &inside) == nil && json.Valid([]byte(inside)) {
		return json.RawMessage(inside)
	}
	return raw
}

// Failed reports whether the event says that a tool call failed.
func (e Event) Failed() bool {
	var result struct{ Error json.RawMessage }
	_ = json.Unmarshal(e.result, &result) // most results are no such object
	return strings.HasSuffix(e.Name, "Failure") || result.Error != nil
}

// Result returns all the text in a tool's result, each piece on lines of its own.
func (e Event) Result() string {
	var result any
	_ = json.Unmarshal(unquoted(e.result), &result) // there may be none
	return strings.Join(stringsIn(result), "\n")
}

func stringsIn(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, element := range value {
			all = append(all, stringsIn(element)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			all = append(all, stringsIn(value[key])...)
		}
	}
	return all
}
