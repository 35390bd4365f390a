package hosts

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"dispatchroom/internal/text"
	"dispatchroom/room/worktree"
)

// A headless command runs a host with nobody watching. The prompt follows its arguments.
type headless struct {
	env  []string // NAME=VALUE
	argv []string
}

// GeminiTrust has Gemini CLI trust its folder for one run. With --skip-trust it would ignore the project's settings.
const GeminiTrust = "GEMINI_CLI_TRUST_WORKSPACE=true"

// CodexWithoutTerminals are the flags that keep Codex from opening a terminal. No hook sees what is typed into one.
var CodexWithoutTerminals = []string{"--disable", "unified_exec_tty"}

// Executable returns the name of the host's program, or "" if it cannot run headless.
func (h Host) Executable() string {
	if h.headless == nil {
		return ""
	}
	return h.headless(Wiring{}).argv[0]
}

// commitCommands are the git commands that an agent needs in order to commit its work.
var commitCommands = []string{"git status", "git diff", "git log", "git add", "git commit"}

// eachCommitCommand spells them as a host's permission rules.
func eachCommitCommand(format string) string {
	var rules []string
	for _, command := range commitCommands {
		rules = append(rules, fmt.Sprintf(format, command))
	}
	return strings.Join(rules, ",")
}

// claudeHeadless names the project's files, which Claude Code has announced that -p will stop loading.
func claudeHeadless(w Wiring) headless {
	argv := []string{"claude", "--mcp-config", ".mcp.json"}
	if w.Hooks {
		argv = append(argv, "--settings", ".claude/settings.json")
	}
	allowed := "mcp__dispatch," + eachCommitCommand("Bash(%s *)")
	return headless{argv: append(argv, "--allowedTools", allowed, "--permission-mode", "acceptEdits", "-p")}
}

func codexHeadless(w Wiring) headless {
	argv := []string{"codex", "exec", "--trust"}
	if w.Hooks {
		argv = append(argv, "--dangerously-bypass-hook-trust") // without which no hook runs
		argv = append(argv, CodexWithoutTerminals...)
	}
	return headless{argv: append(argv, codexSandbox(w.Project)...)}
}

// codexSandbox opens the repository to commits. Its hooks and its config stay read-only, since
// they name programs that git would later run outside the sandbox.
func codexSandbox(project string) []string {
	var own, common string
	if tree, err := worktree.Find(project); err == nil {
		own, common = tree.GitDirs()
	}
	if common == "" {
		return []string{"--skip-git-repo-check", "--sandbox", "workspace-write"}
	}
	var rules []string
	for _, dir := range slices.Compact([]string{common, own}) {
		rules = append(rules, compact(dir)+`="write"`)
	}
	for _, name := range []string{"hooks", "config"} {
		rules = append(rules, compact(filepath.Join(common, name))+`="read"`)
	}
	profile := `permissions.dispatch={extends=":workspace",filesystem={` + strings.Join(rules, ",") + `}}`
	return []string{"-c", `default_permissions="dispatch"`, "-c", profile}
}

func cursorHeadless(Wiring) headless {
	return headless{argv: []string{"cursor-agent", "--trust", "--approve-mcps", "--force", "-p"}}
}

func geminiHeadless(Wiring) headless {
	allowed := "write_file,replace," + eachCommitCommand("run_shell_command(%s)")
	return headless{
		env:  []string{GeminiTrust},
		argv: []string{"gemini", "--allowed-mcp-server-names", "dispatch", "--allowed-tools", allowed, "-p"},
	}
}

// opencodeHeadless narrows OpenCode's default, which allows every command. Its last matching rule counts.
func opencodeHeadless(Wiring) headless {
	permission := `{"webfetch":"deny","bash":{"*":"deny",` + eachCommitCommand(`"%s *":"allow"`) + `}}`
	return headless{env: []string{"OPENCODE_PERMISSION=" + permission}, argv: []string{"opencode", "run"}}
}

// SchedulerLine returns a shell line that runs the host as seat whenever the room has work or
// news for it. It is empty for a host that cannot run headless.
func (h Host) SchedulerLine(w Wiring, seat string) string {
	if h.headless == nil {
		return ""
	}
	if in, err := h.Installed(w.Project); err == nil {
		w = h.following(w, in.Server)
		w.Hooks = w.Hooks || in.Hooked
	}
	prompt := fmt.Sprintf("You are the seat %[1]s in the Dispatch Room of this project, and nobody is watching. "+
		"Call join with handle %[1]s and autonomy run. %s Commit your work before you call done. %s Stop when no need is ready.",
		seat, text.Loop, text.FollowResults)
	host := h.headless(w)
	line := shellLine([]string{"cd", w.Project}) + " && "
	for _, variable := range host.env {
		name, value, _ := strings.Cut(variable, "=")
		line += name + "=" + shellescape.Quote(value) + " "
	}
	wake := w.withFlags([]string{w.Program, "wake", "--seat", seat})
	return line + shellLine(slices.Concat(wake, []string{"--"}, host.argv, []string{prompt}))
}

func shellLine(argv []string) string { return shellescape.QuoteCommand(argv) }
