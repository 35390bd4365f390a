package host

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"dispatchroom/internal/hosts"
)

var claudeCode = adapter{
	reportsCost: true,
	credentials: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*", "AWS_BEARER_TOKEN_BEDROCK"},
	launch:      launchClaude,
	read:        readClaude,
}

func launchClaude(h hosts.Host, job Job, l *Launch) error {
	servers, settings, g := hosts.NewConfig(""), hosts.NewConfig(""), job.grants()
	h.SetServer(servers, "dispatch", job.server(), nil)
	h.AddHooks(settings, job.Dispatch)
	allowed := append([]string{"mcp__dispatch"}, g.rules...)
	escape := strings.NewReplacer(`\`, `\\`, `(`, `\(`, `)`, `\)`).Replace
	for _, command := range g.commands {
		allowed = append(allowed, "Bash("+escape(command)+")", "Bash("+escape(command)+" *)")
	}
	settings.Set(allowed, "permissions", "allow")

	serversFile, settingsFile := filepath.Join(job.Scratch, "mcp.json"), filepath.Join(job.Scratch, "settings.json")
	l.Argv = append(l.Argv, "--mcp-config", serversFile, "--strict-mcp-config", "--settings", settingsFile, "--permission-mode", "acceptEdits")
	for _, folder := range g.folders {
		l.Argv = append(l.Argv, "--add-dir", folder)
	}
	if job.MaxUSD > 0 {
		l.Argv = append(l.Argv, "--max-budget-usd", strconv.FormatFloat(job.MaxUSD, 'f', -1, 64))
	}
	l.Argv = append(l.Argv, "--output-format", "stream-json", "--verbose", "-p")
	return errors.Join(writeConfig(serversFile, servers), writeConfig(settingsFile, settings))
}

type claudeRecord struct {
	Type, Subtype string
	// Of a message.
	Error      string
	ParentCall string `json:"parent_tool_use_id"`
	// Of the start.
	Servers []struct{ Name, Status string } `json:"mcp_servers"`
	// Of a background_tasks_changed.
	Tasks []struct{}
	// Of an api_retry, which also has Error.
	Attempt     int
	ErrorStatus int `json:"error_status"`
	// Of a rate_limit_event.
	Limit struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`
	// Of the result.
	IsError    bool `json:"is_error"`
	Status     int  `json:"api_error_status"`
	Result     string
	Errors     []string
	Cost       *float64 `json:"total_cost_usd"`
	ModelUsage map[string]struct{ InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64 }
}

// claudeErrors are the kinds of error that Claude Code names on a message of its own making.
var claudeErrors = map[string]failure{
	"rate_limit": rateLimited, "overloaded": rateLimited,
	"authentication_failed": notSetUp, "oauth_org_not_allowed": notSetUp, "billing_error": notSetUp, "model_not_found": notSetUp,
}

// signInTries is how often a sign-in may be refused before the run counts as over. Claude Code
// renews an old one at the first try, but would go on trying a wrong key for three minutes.
const signInTries = 3

func readClaude(r *report, line []byte) bool {
	var record claudeRecord
	if !decode(line, &record) {
		return false
	}
	switch record.Type {
	case "rate_limit_event":
		r.retryAt = time.Time{}
		if record.Limit.Status == "rejected" && record.Limit.ResetsAt > 0 {
			r.retryAt = time.Unix(record.Limit.ResetsAt, 0)
		}
	case "system":
		r.began = r.began || record.Subtype == "init"
		r.mayGoOn = r.mayGoOn || len(record.Tasks) > 0 // A task's end starts another turn, with another result.
		for _, server := range record.Servers {
			if server.Name == "dispatch" && server.Status == "failed" { // It would work on, with no way to finish.
				r.finished, r.unusable = true, "Claude Code could not start the dispatch server. Run `dispatch doctor`"
			}
		}
		if record.Subtype == "api_retry" {
			r.fail(claudeErrors[record.Error], fmt.Sprintf("the model's API answers %d (%s)", record.ErrorStatus, record.Error))
			r.finished = r.finished || r.failure == notSetUp && record.Attempt >= signInTries
		}
	case "assistant":
		if record.ParentCall == "" {
			r.fail(claudeErrors[record.Error], record.Error)
		}
	case "result":
		r.finished, r.usage = r.finished || !r.mayGoOn, usage{}
		if record.Cost != nil {
			r.addCost(*record.Cost)
			r.addTokens(0, 0)
		}
		for _, u := range record.ModelUsage { // which, unlike usage, counts subagents
			r.addTokens(u.InputTokens+u.CacheReadInputTokens+u.CacheCreationInputTokens, u.OutputTokens)
		}
		if !record.IsError {
			r.recover()
			break
		}
		if !r.began {
			r.failure = notSetUp
		}
		r.fail(cmp.Or(r.failure, failureOf(record.Status)), cmp.Or(record.Result, strings.Join(record.Errors, "; "), record.Subtype))
	}
	return record.Type != ""
}
