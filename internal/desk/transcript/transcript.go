// Package transcript reads an agent's log for a person. Hosts print a JSON record for each
// step, and of those it keeps what the agent said, which tools it used, and what failed.
package transcript

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"dispatchroom/internal/run/logs"
	"dispatchroom/internal/text"
)

var escapes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))`)

// Plain takes a terminal's colours and titles out of a program's output.
func Plain(output string) string { return text.Clean(escapes.ReplaceAllString(output, "")) }

// longestLine is how far [Lines] reads on for a line's end.
const longestLine = 128 << 10

// Lines returns the lines of a log that begin within so many bytes from an offset, and whether the log has dropped that start.
func Lines(log logs.Log, from int64, length int) (lines string, dropped bool, err error) {
	before := min(from, 1) // that byte says whether a line begins at the offset
	chunk, err := log.Read(from-before, length+longestLine)
	lines, last := chunk.Text, int(before)+length-1
	if end := strings.IndexByte(lines[min(len(lines), last):], '\n'); end >= 0 {
		lines = lines[:last+end+1]
	}
	if before > 0 {
		_, lines, _ = strings.Cut(lines, "\n")
	}
	return lines, chunk.From > from, err
}

// Readable returns a log's lines with each host's record in a few words, or left out. Other lines stay as they are.
func Readable(lines string) string {
	var b strings.Builder
	open := false // the last words are a part of a line
	for line := range strings.Lines(lines) {
		var r record
		if strings.HasPrefix(line, `{"`) {
			if !strings.HasSuffix(line, "\n") {
				break // it is still being written
			}
			_ = json.Unmarshal([]byte(line), &r) // hosts differ in the types of fields, and those that fit are filled in
		}
		if r.Type != "" {
			line = r.words()
		}
		if open && !r.Delta && line != "" {
			b.WriteByte('\n')
		}
		if line != "" {
			open = r.Delta && !strings.HasSuffix(line, "\n")
		}
		b.WriteString(line)
	}
	return Plain(b.String())
}

// A record has the fields of every host's.
type record struct {
	Type, Subtype string
	Message       json.RawMessage // an error's words or, from Claude Code and Cursor, blocks
	Error         struct {
		Name, Message string
		Data          struct{ Message string }
	}
	IsError bool `json:"is_error"`
	Result  string

	// Codex's.
	Item struct {
		Text, Command, Tool string
		Changes             []input
	}
	// Gemini's.
	Role, Content string
	Delta         bool
	ToolName      string `json:"tool_name"`
	Parameters    input
	// OpenCode's.
	Part struct {
		Text, Tool string
		State      struct{ Input input }
	}
	// Cursor's.
	ToolCall map[string]struct{ Args input } `json:"tool_call"`
}

// An input has those of a tool's arguments that say most about its use.
type input struct {
	Command, Path, FilePath, Pattern, Doing, Shipped string

	File string `json:"file_path"`
}

func (r *record) words() (words string) {
	switch r.Type {
	case "assistant":
		var message struct {
			Content []struct {
				Text, Name string
				Input      input
			}
		}
		_ = json.Unmarshal(r.Message, &message) // likewise
		for _, block := range message.Content {
			words += say(block.Text) + use(block.Name, block.Input)
		}
	case "item.started":
		words = use(r.Item.Tool, input{})
		if r.Item.Command != "" {
			words = use("shell", input{Command: r.Item.Command})
		}
	case "item.completed":
		words = say(r.Item.Text)
		for _, change := range r.Item.Changes {
			words += use("edit", change)
		}
	case "message":
		if r.Role == "assistant" && r.Delta {
			words = r.Content
		} else if r.Role == "assistant" {
			words = say(r.Content)
		}
	case "text", "tool_use":
		words = say(r.Part.Text) + use(r.Part.Tool, r.Part.State.Input) + use(r.ToolName, r.Parameters)
	case "tool_call":
		for name, call := range r.ToolCall {
			if tool, is := strings.CutSuffix(name, "ToolCall"); is && r.Subtype == "started" {
				words = use(tool, call.Args)
			}
		}
	case "error", "turn.failed", "result":
		var message string
		_ = json.Unmarshal(r.Message, &message) // likewise
		if r.IsError {
			message = cmp.Or(r.Result, r.Subtype)
		}
		if message = cmp.Or(message, r.Error.Message, r.Error.Data.Message, r.Error.Name); message != "" {
			words = say("Error: " + message)
		}
	}
	return words
}

func say(words string) string {
	if words = strings.TrimSpace(words); words == "" {
		return ""
	}
	return words + "\n"
}

func use(tool string, in input) string {
	if tool == "" {
		return ""
	}
	const width = 200
	return say("▸ " + tool + " " + text.Short(cmp.Or(in.Command, in.File, in.FilePath, in.Pattern, in.Path, in.Doing, in.Shipped), width))
}
