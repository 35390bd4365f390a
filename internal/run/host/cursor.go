package host

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"dispatchroom/internal/hosts"
)

// Cursor is coded to its documentation and to its users' accounts. It has not been run.
var cursor = adapter{
	grants:      usualGrants + " Cursor starts every MCP server that the project names. This host has not been tried.",
	credentials: []string{"CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"},
	launch:      launchCursor,
	read:        readCursor,
}

// launchCursor passes the server and the hooks as a plugin, and the permissions in a copy of the person's config.
func launchCursor(h hosts.Host, job Job, l *Launch) error {
	own := filepath.Join(l.home(), ".cursor")
	if xdg := l.getEnv("XDG_CONFIG_HOME"); xdg != "" {
		own = filepath.Join(xdg, "cursor")
	}
	own = cmp.Or(l.getEnv("CURSOR_CONFIG_DIR"), own)
	private, plugin := filepath.Join(job.Scratch, "cursor"), filepath.Join(job.Scratch, "plugin")
	if err := linkEntries(own, private, allBut("cli-config.json")); err != nil {
		return err
	}
	manifest, servers, hooks := hosts.NewConfig(""), hosts.NewConfig(""), hosts.NewConfig("")
	manifest.Set("dispatch", "name")
	manifest.Set("./mcp.json", "mcpServers")
	h.SetServer(servers, "dispatch", job.server(), nil)
	h.AddHooks(hooks, job.Dispatch)
	l.setEnv("CURSOR_CONFIG_DIR=" + private)
	l.Argv = append(l.Argv, "--plugin-dir", plugin, "--trust", "--approve-mcps", "--output-format", "stream-json", "-p")
	return errors.Join(
		writeConfig(filepath.Join(plugin, ".cursor-plugin", "plugin.json"), manifest),
		writeConfig(filepath.Join(plugin, "mcp.json"), servers),
		writeConfig(filepath.Join(plugin, "hooks", "hooks.json"), hooks),
		editedCopy(filepath.Join(own, "cli-config.json"), filepath.Join(private, "cli-config.json"), func(c *hosts.Config) {
			for _, rule := range cursorRules(job) {
				c.Push(rule, "permissions", "allow")
			}
		}),
	)
}

func cursorRules(job Job) []string {
	g := job.grants()
	rules := []string{"Mcp(dispatch:*)", "Mcp(plugin-dispatch-dispatch:*)"}
	for _, folder := range append([]string{job.Worktree}, g.folders...) {
		all := filepath.ToSlash(folder) + "/**"
		rules = append(rules, "Read("+all+")", "Write("+all+")")
	}
	for _, command := range g.commands {
		program, arguments, _ := strings.Cut(command, " ")
		rules = append(rules, "Shell("+program+":"+arguments+"*)")
	}
	for _, rule := range g.rules {
		if _, pattern := splitRule(rule); pattern != "" {
			rules = append(rules, rule)
		}
	}
	return rules
}

func readCursor(r *report, line []byte) bool {
	var record struct {
		Type, Result string
		IsError      bool `json:"is_error"`
		Usage        *struct{ InputTokens, CacheReadTokens, CacheWriteTokens, OutputTokens int64 }
	}
	if !decode(line, &record) {
		return false
	}
	if record.Type == "result" {
		r.finished = true
		if u := record.Usage; u != nil {
			r.addTokens(u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens, u.OutputTokens)
		}
		if record.IsError {
			r.fail(failureIn(record.Result), record.Result)
		}
	}
	return record.Type != ""
}
