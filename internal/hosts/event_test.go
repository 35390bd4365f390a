package hosts

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestToolCallsInEachHostsSpelling(t *testing.T) {
	for input, want := range map[string]ToolCall{
		`"tool_name": "mcp__dispatch__done", "tool_input": {"as": "api"}`:  {Kind: Room, Name: "done", As: "api"},
		`"tool_name": "mcp_dispatch-room_read_since"`:                      {Kind: Room, Name: "read_since"},
		`"tool_name": "MCP:join", "tool_input": "{\"as\": \"api\"}"`:       {Kind: Room, Name: "join", As: "api"},
		`"tool_name": "MCP:write_file"`:                                    {Kind: Other},
		`"tool_name": "mcp__files__read"`:                                  {Kind: Other},
		`"tool_name": "ToolSearch"`:                                        {Kind: Reading},
		`"tool_name": "Agent"`:                                             {Kind: Other},
		`"tool_name": "Write", "tool_input": 7`:                            {Kind: Editing, Paths: []string{}},
		`"tool_name": "edit", "tool_input": {"files": 1, "filePath": "a"}`: {Kind: Editing, Paths: []string{"a"}},

		`"tool_name": "multi_replace_string_in_file", "tool_input": {"replacements": [{"filePath": "a"}, {"filePath": "b"}]}`: {Kind: Editing, Paths: []string{"a", "b"}},
		`"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: a b\r\n*** Move to: c\n+*** Add File: x\n"}`: {Kind: Editing, Paths: []string{"a b", "c"}},
	} {
		if got := ReadEvent(strings.NewReader(bom + bom + "{" + input + "}\r\n")).Tool; !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v", input, got)
		}
	}
}

func TestWhereAShellLineCommits(t *testing.T) {
	for command, want := range map[string]string{
		`git add . && git commit -m "cd away"`:     "start",
		`cd ../other && git add .; git commit`:     "other",
		`(cd "a b" && git -C 'c' commit) && cd ..`: "start/a b/c",
		`cd $TREE && git commit`:                   "",
		`git log --grep commit`:                    "",
		`echo git commit`:                          "",
	} {
		if got := filepath.ToSlash(commitsIn(command, "start")); got != want {
			t.Errorf("%s commits in %q", command, got)
		}
	}
}

// Cursor and VS Code cannot be run in a test, so these are the shapes that their documentation gives.
func TestAnswersOfTheEditors(t *testing.T) {
	for _, c := range []struct {
		host   string
		moment Moment
		want   string
	}{
		{"cursor", Before, `{"permission":"deny","agent_message":"no","user_message":"no"}`},
		{"cursor", Stop, `{"followup_message":"no"}`},
		{"vscode", Before, `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"no","additionalContext":"no"}}`},
		{"vscode", Stop, `{"hookSpecificOutput":{"hookEventName":"Stop","decision":"block","reason":"no"}}`},
	} {
		if got := must(Named(c.host)).Spell(c.moment, Event{}, Answer{Text: "no", Block: true}); got != c.want {
			t.Errorf("%s %s: %s", c.host, c.moment, got)
		}
	}
}
