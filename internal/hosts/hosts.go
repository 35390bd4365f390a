// Package hosts knows the programs that run agents: where each keeps its MCP servers and hooks,
// what its hooks send and expect, and how it runs with nobody watching. It plans and makes the
// edits behind dispatch setup.
package hosts

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Host is one program that runs agents.
type Host struct {
	Name  string // as dispatch setup takes it
	Title string
	// Next is what the person does in the host once it is set up.
	Next string
	// Grants is what the headless command allows besides the room's tools.
	Grants string

	configs    []string // in the project: the first that exists, or else the last. None for a desktop app.
	serversKey string
	serverType string
	oneArray   bool // the command and its arguments are one list
	strict     bool // the host rejects comments and trailing commas
	// projectVar is the host's variable for the project, if it may start servers elsewhere.
	projectVar  string
	defersTools bool // it hides a server's tools behind a search, unless the entry has alwaysLoad
	passing     passing
	schema      string // which the host adds to a config that names none
	hooks       *hookFormat
	headless    func(Wiring) headless
}

// All lists the hosts that setup knows.
func All() []Host {
	return []Host{{
		Name: "claude-code", Title: "Claude Code",
		Next:    "Start claude in this project and approve the dispatch server.",
		configs: []string{".mcp.json"}, serversKey: "mcpServers", serverType: "stdio", strict: true, defersTools: true,
		hooks: &hookFormat{file: ".claude/settings.json", grouped: true, timeout: 10,
			events: []hookEvent{{"SessionStart", Start}, {"PreToolUse", Before}, {"PostToolUse", Tool}, {"PostToolUseFailure", Tool}, {"Stop", Stop}}},
		headless: claudeHeadless,
		Grants:   "It may edit files and commit them. Add other commands, such as your tests, to --allowedTools.",
	}, {
		Name: "codex", Title: "Codex",
		Next:    "Start codex in this project and trust the project. It runs hooks once you have trusted them under /hooks.",
		configs: []string{".codex/config.toml"}, serversKey: "mcp_servers", strict: true, passing: passesListed,
		hooks: &hookFormat{file: ".codex/hooks.json", grouped: true, timeout: 10,
			events: []hookEvent{{"SessionStart", Start}, {"PreToolUse", Before}, {"PostToolUse", Tool}, {"Stop", Stop}}},
		headless: codexHeadless,
		Grants: "It marks the project as trusted, and may edit, run commands and commit in Codex's sandbox. With hooks, it runs\n" +
			"every enabled one without Codex's review; once you have trusted ours under /hooks, leave that flag out.",
	}, {
		Name: "cursor", Title: "Cursor",
		Next:    "Open this project in Cursor and enable the dispatch server in its MCP settings.",
		configs: []string{".cursor/mcp.json"}, serversKey: "mcpServers", serverType: "stdio", projectVar: "${workspaceFolder}",
		hooks: &hookFormat{file: ".cursor/hooks.json", dialect: cursorDialect, timeout: 10,
			events: []hookEvent{{"sessionStart", Start}, {"preToolUse", Before}, {"postToolUse", Tool}, {"preCompact", Compact}, {"stop", Stop}}},
		headless: cursorHeadless,
		Grants:   "It may use every MCP server, and run any command that your Cursor permissions do not deny.",
	}, {
		Name: "gemini", Title: "Gemini CLI",
		Next:    "Start gemini in this project and trust the folder.",
		configs: []string{".gemini/settings.json"}, serversKey: "mcpServers", passing: passesMapped,
		hooks: &hookFormat{file: ".gemini/settings.json", grouped: true, dialect: geminiDialect, timeout: 10_000,
			// It takes the shell's "command not found" for a denial, of each tool call and of the turn's end.
			suffix:         " ; exit 0",
			compactMatcher: "manual", // "auto" fires on every turn, compaction or not
			events:         []hookEvent{{"SessionStart", Start}, {"BeforeTool", Before}, {"AfterTool", Tool}, {"PreCompress", Compact}, {"AfterAgent", Stop}}},
		headless: geminiHeadless,
		Grants:   "It trusts the folder, starts no other MCP server, and may edit files and commit them. Add other commands,\nsuch as your tests, to --allowed-tools.",
	}, {
		Name: "vscode", Title: "VS Code",
		Next:    "Open this project in VS Code and start dispatch from \"MCP: List Servers\".",
		configs: []string{".vscode/mcp.json"}, serversKey: "servers", serverType: "stdio", projectVar: "${workspaceFolder}",
		hooks: &hookFormat{file: ".github/hooks/dispatch.json", dialect: vscodeDialect, timeout: 10,
			events: []hookEvent{{"SessionStart", Start}, {"PreToolUse", Before}, {"PostToolUse", Tool}, {"PreCompact", Compact}, {"Stop", Stop}}},
	}, {
		Name: "opencode", Title: "OpenCode",
		Next:    "Start opencode in this project.",
		configs: []string{"opencode.jsonc", "opencode.json"}, serversKey: "mcp", serverType: "local", oneArray: true, schema: opencodeSchema,
		hooks: &hookFormat{file: ".opencode/plugins/dispatch.js", plugin: true,
			events: []hookEvent{{"PreToolUse", Before}, {"PostToolUse", Tool}}},
		headless: opencodeHeadless,
		Grants:   "It may edit files and commit them. Add other commands, such as your tests, to OPENCODE_PERMISSION.",
	}, {
		Name: "claude-desktop", Title: "Claude Desktop",
		Next:       "Quit Claude Desktop and start it again. It has one config for all projects, so it sits in this room until you run setup in another.",
		serversKey: "mcpServers", strict: true,
	}}
}

// Names lists the hosts by the names that setup takes.
func Names() (names []string) {
	for _, h := range All() {
		names = append(names, h.Name)
	}
	return names
}

// Named finds a host by its name or title, in any letter case.
func Named(name string) (Host, error) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	for _, h := range All() {
		if strings.EqualFold(plain(name), plain(h.Name)) || strings.EqualFold(plain(name), plain(h.Title)) {
			return h, nil
		}
	}
	return Host{}, fmt.Errorf("unknown host %q. Choose one of: %s", name, strings.Join(Names(), ", "))
}

// InProject reports whether the host's config lies in the project, where others may share it.
func (h Host) InProject() bool { return len(h.configs) > 0 }

// HasHooks reports whether the host can run dispatch hook.
func (h Host) HasHooks() bool { return h.hooks != nil }

func (h Host) configPath(project string) (path string, err error) {
	if !h.InProject() {
		return desktopConfig()
	}
	for _, name := range h.configs {
		path = filepath.Join(project, name)
		if _, err := os.Lstat(path); err == nil {
			break
		}
	}
	return path, nil
}

// desktopConfig returns Claude Desktop's config. Windows gives its packaged build a folder of
// its own, in which a file hides the one in the usual place, and where new files go.
func desktopConfig() (string, error) {
	file := filepath.Join("Claude", "claude_desktop_config.json")
	dir, err := os.UserConfigDir()
	usual, local := filepath.Join(dir, file), os.Getenv("LOCALAPPDATA")
	if local == "" {
		return usual, err
	}
	packages, _ := fs.Glob(os.DirFS(local), "Packages/Claude_*") // the pattern is well formed
	var candidates []string
	for _, name := range packages {
		candidates = append(candidates, filepath.Join(local, name, "LocalCache", "Roaming", file))
	}
	candidates = append(candidates, usual)
	for _, path := range candidates {
		if _, statErr := os.Lstat(path); statErr == nil {
			return path, err
		}
	}
	return candidates[0], err
}
