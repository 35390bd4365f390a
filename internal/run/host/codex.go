package host

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"dispatchroom/internal/hosts"
)

var codex = adapter{
	grants:      "Agents may edit their worktree, run commands in Codex's sandbox and use the room.",
	credentials: []string{"OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"},
	launch:      launchCodex,
	read:        readCodex,
}

// literal spells a string, a list of them or a struct as JSON, which for the first two is TOML too.
func literal(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // such values have no way to fail
	return strings.TrimSuffix(out.String(), "\n")
}

// launchCodex has no use for a list of commands: the sandbox bounds what any of them can reach.
func launchCodex(h hosts.Host, job Job, l *Launch) error {
	server, g := job.server(), job.grants()
	settings := []string{
		`approval_policy="never"`, // so that what the sandbox refuses is refused
		fmt.Sprintf(`mcp_servers.dispatch={command=%s,args=%s,env_vars=%s,enabled=true,required=true,startup_timeout_sec=60,default_tools_approval_mode="approve"}`,
			literal(server[0]), literal(server[1:]), literal(namesIn(l.Env, serverVariables))),
	}
	var trusted []string
	for _, hook := range h.Hooks(job.Dispatch) {
		settings = append(settings, fmt.Sprintf(`hooks.%s=[{hooks=[{type="command",command=%s,timeout=%d}]}]`, hook.Event, literal(hook.Command), hook.Timeout))
		trusted = append(trusted, codexTrust(hook))
	}
	settings = append(settings, "hooks.state={"+strings.Join(trusted, ",")+"}")
	if slices.Contains(g.rules, "network") {
		settings = append(settings, "sandbox_workspace_write.network_access=true")
	}
	l.Argv = slices.Concat(l.Argv, []string{"exec", "--json", "--sandbox", "workspace-write"}, hosts.CodexWithoutTerminals)
	for _, folder := range g.folders {
		l.Argv = append(l.Argv, "--add-dir", folder)
	}
	for _, setting := range settings {
		l.Argv = append(l.Argv, "-c", setting)
	}
	l.Argv = append(l.Argv, "-")
	return nil
}

// codexTrust is the entry with which Codex trusts one hook, as /hooks would write it. Its flag
// for the purpose would also run every hook that the person has not reviewed.
func codexTrust(hook hosts.Hook) string {
	var event strings.Builder
	for i, letter := range hook.Event {
		if i > 0 && unicode.IsUpper(letter) {
			event.WriteByte('_')
		}
		event.WriteRune(unicode.ToLower(letter))
	}
	identity := fmt.Sprintf(`{"event_name":%q,"hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}]}`, &event, literal(hook.Command), hook.Timeout)
	source := "/<session-flags>/config.toml"
	if runtime.GOOS == "windows" {
		source = `C:\<session-flags>\config.toml`
	}
	return fmt.Sprintf(`%s={trusted_hash="sha256:%x"}`, literal(source+":"+event.String()+":0:0"), sha256.Sum256([]byte(identity)))
}

func readCodex(r *report, line []byte) bool {
	var record struct {
		Type  string
		Error struct{ Message string }
		Usage *struct {
			In  int64 `json:"input_tokens"` // with the cached ones
			Out int64 `json:"output_tokens"`
		}
	}
	if !decode(line, &record) {
		return false
	}
	switch record.Type {
	case "turn.completed":
		r.finished = true
		if record.Usage != nil {
			r.addTokens(record.Usage.In, record.Usage.Out)
		}
	case "turn.failed":
		r.finished = true
		r.fail(failureIn(record.Error.Message), record.Error.Message)
	}
	return record.Type != ""
}
