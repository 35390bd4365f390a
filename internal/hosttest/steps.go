//go:build unix

package hosttest

import (
	"strings"
)

// Args are a tool's arguments.
type Args = map[string]any

// A reply is one answer of the model: words, a tool call, or an error.
type reply struct {
	Mark   string
	Text   string
	Tool   string
	Input  any
	Status int
}

// A Step is something that the model does, in whichever way a host's tools spell it.
type Step func(Host) reply

// Say ends the turn with some words.
func Say(text string) Step { return func(Host) reply { return reply{Text: text} } }

// Fail answers with an HTTP error, such as 429 for a rate limit. If a host repeats the first
// request of a conversation, that begins a new one.
func Fail(status int) Step { return func(Host) reply { return reply{Status: status} } }

// Native calls one of a host's own tools.
func Native(tool string, input any) Step {
	return func(Host) reply { return reply{Tool: tool, Input: input} }
}

var roomPrefixes = map[Host]string{ClaudeCode: "mcp__dispatch__", Codex: "mcp__dispatch__", Gemini: "mcp_dispatch_", OpenCode: "dispatch_"}

// geminiRunPrefix is how Gemini CLI names the room's tools under dispatch run.
const geminiRunPrefix = "mcp_dispatch-room_"

// Room calls a tool of the server named dispatch.
func Room(tool string, args Args) Step {
	if args == nil {
		args = Args{}
	}
	return func(host Host) reply { return reply{Tool: roomPrefixes[host] + tool, Input: args} }
}

func perHost(steps map[Host]Step) Step { return func(host Host) reply { return steps[host](host) } }

// Write makes a new file of one line, at an absolute path.
func Write(path, line string) Step {
	return perHost(map[Host]Step{
		ClaudeCode: Native("Write", Args{"file_path": path, "content": line + "\n"}),
		Codex:      Native("apply_patch", "*** Begin Patch\n*** Add File: "+path+"\n+"+line+"\n*** End Patch\n"),
		Gemini:     Native("write_file", Args{"file_path": path, "content": line + "\n"}),
		OpenCode:   Native("write", Args{"filePath": path, "content": line + "\n"}),
	})
}

// Read reads a file at an absolute path. Codex has only its shell for that.
func Read(path string) Step {
	return perHost(map[Host]Step{
		ClaudeCode: Native("Read", Args{"file_path": path}),
		Codex:      Shell("cat '" + strings.ReplaceAll(path, "'", `'\''`) + "'"),
		Gemini:     Native("read_file", Args{"file_path": path}),
		OpenCode:   Native("read", Args{"filePath": path}),
	})
}

// Shell runs a command in the current folder.
func Shell(command string) Step { return ShellIn("", command) }

// ShellIn runs a command in a folder. Claude Code takes none: it keeps a current one.
func ShellIn(dir, command string) Step {
	with := func(key string, args Args) Args {
		if dir != "" {
			args[key] = dir
		}
		return args
	}
	return perHost(map[Host]Step{
		ClaudeCode: Native("Bash", Args{"command": command}),
		Codex:      Native("exec_command", with("workdir", Args{"cmd": command})),
		Gemini:     Native("run_shell_command", with("dir_path", Args{"command": command})),
		OpenCode:   Native("bash", with("workdir", Args{"command": command, "description": "Run it"})),
	})
}
