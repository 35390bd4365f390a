package hosts

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"dispatchroom/mcp"
)

// A ToolKind says what a tool can do.
type ToolKind int

// The kinds. A tool that is not known is [Other], since it may change anything.
const (
	NoTool  ToolKind = iota // the event names none
	Room                    // one of the dispatch server's
	Reading                 // it changes no file and starts nothing that could
	Editing                 // it changes the files that its arguments name
	Shell
	Other
)

// A ToolCall is what a hook needs to know of one.
type ToolCall struct {
	Kind ToolKind
	// Name and As are a room tool's own name and its argument as.
	Name, As string
	// Paths are the files of an edit. They may be relative to the event's Dir.
	Paths []string
	// CommitsIn is the folder in which a shell command makes a git commit, if that can be told.
	// It may be relative to the event's Dir.
	CommitsIn string
}

// The hosts' own tools: one string each for Claude Code, Codex, Cursor, Gemini CLI, OpenCode and
// VS Code, less the names that an earlier one has.
var (
	readingTools = []string{
		"Read Glob Grep LSP WebFetch WebSearch ToolSearch ListMcpResourcesTool ReadMcpResourceTool AskUserQuestion SendUserMessage " +
			"StructuredOutput TodoWrite TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop ListAgents",
		"view_image tool_search web_search list_mcp_resources list_mcp_resource_templates read_mcp_resource update_plan " +
			"request_user_input request_user_input_async send_message_to_user_async list_agents wait_agent interrupt_agent",
		"List ReadLints SemanticSearch",
		"read_file read_many_files list_directory glob grep_search google_web_search web_fetch get_internal_docs ask_user " +
			"write_todos update_topic complete_task",
		"read grep list lsp webfetch websearch codesearch question todoread todowrite",
		"list_dir file_search semantic_search search_workspace_symbols list_code_usages get_errors get_changed_files " +
			"get_terminal_output fetch_webpage manage_todo_list",
	}
	editingTools = []string{
		"Write Edit MultiEdit NotebookEdit",
		"apply_patch",
		"Delete StrReplace",
		"write_file replace",
		"write edit multiedit patch",
		"create_file editFiles insert_edit_into_file replace_string_in_file multi_replace_string_in_file edit_notebook_file",
	}
	shellTools = []string{"Bash PowerShell", "Shell", "run_shell_command", "bash", "run_in_terminal"}

	// How each host names the dispatch server's tools. VS Code takes the name that the server gives itself,
	// and so does Gemini CLI under dispatch run.
	roomPrefixes = []string{"mcp__dispatch__", "mcp_dispatch_", "mcp_dispatch-room_", "dispatch_", "MCP:dispatch:"}
)

func listed(lists []string, name string) bool {
	return slices.ContainsFunc(lists, func(list string) bool { return slices.Contains(strings.Fields(list), name) })
}

// roomTool returns the room's own name for a tool, or "".
func roomTool(name string) string {
	for _, prefix := range roomPrefixes {
		if own, ok := strings.CutPrefix(name, prefix); ok {
			return own
		}
	}
	// Cursor does not say whose tool it is.
	own, ok := strings.CutPrefix(name, "MCP:")
	if !ok {
		return ""
	}
	offer, _ := mcp.OfferOf("all", false) // that set exists
	if slices.ContainsFunc(offer.Tools, func(t mcp.Tool) bool { return t.Name == own }) {
		return own
	}
	return ""
}

// toolInput has each host's names for the arguments that matter here.
type toolInput struct {
	As string `json:"as"`

	FilePath     string      `json:"file_path"`
	FilePathJS   string      `json:"filePath"`
	Path         string      `json:"path"`
	NotebookPath string      `json:"notebook_path"`
	Files        []string    `json:"files"`
	Replacements []toolInput `json:"replacements"`
	PatchText    string      `json:"patchText"`
	Input        string      `json:"input"`

	Command          string `json:"command"` // also Codex's patch
	DirPath          string `json:"dir_path"`
	Workdir          string `json:"workdir"`
	WorkingDirectory string `json:"working_directory"`
}

func readToolCall(name string, input json.RawMessage) ToolCall {
	var in toolInput
	_ = json.Unmarshal(input, &in) // an argument of another type is left out, and the rest is kept
	own := roomTool(name)
	switch {
	case name == "":
		return ToolCall{}
	case own != "":
		return ToolCall{Kind: Room, Name: own, As: in.As}
	case listed(readingTools, name):
		return ToolCall{Kind: Reading}
	case listed(editingTools, name):
		return ToolCall{Kind: Editing, Paths: in.paths()}
	case listed(shellTools, name):
		return ToolCall{Kind: Shell, CommitsIn: commitsIn(in.Command, cmp.Or(in.DirPath, in.Workdir, in.WorkingDirectory, "."))}
	}
	return ToolCall{Kind: Other}
}

func (in toolInput) paths() []string {
	paths := append([]string{in.FilePath, in.FilePathJS, in.Path, in.NotebookPath}, in.Files...)
	for _, replacement := range in.Replacements {
		paths = append(paths, replacement.paths()...)
	}
	for line := range strings.Lines(cmp.Or(in.Command, in.PatchText, in.Input)) {
		for _, header := range []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if path, ok := strings.CutPrefix(line, header); ok {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// shellStep matches a cd, or a git commit with any -C, at the start of a command.
var shellStep = sync.OnceValue(func() *regexp.Regexp {
	const word = `("[^"]*"|'[^']*'|[^\s;&|)]+)`
	return regexp.MustCompile(`(?:^|[;&|(\n])\s*(?:cd\s+` + word + `|git\s+(?:-C\s+` + word + `\s+)?(commit)\b)`)
})

// commitsIn follows a shell line that starts in dir up to its first git commit. It returns ""
// if there is none, or if only the shell can tell its folder.
func commitsIn(command, dir string) string {
	if !strings.Contains(command, "commit") {
		return ""
	}
	for _, step := range shellStep().FindAllStringSubmatch(command, -1) {
		to := strings.Trim(step[1]+step[2], `"'`)
		if strings.ContainsAny(to, "$`~") || to == "-" {
			return ""
		}
		dir = Resolve(dir, to)
		if step[3] != "" {
			return dir
		}
	}
	return ""
}

// Resolve returns a path that a tool was given, as seen from dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
