package host

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"dispatchroom/internal/hosts"
)

var openCode = adapter{
	reportsCost: true,
	credentials: []string{
		"OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "OPENROUTER_API_KEY",
		"GROQ_API_KEY", "XAI_API_KEY", "MISTRAL_API_KEY", "DEEPSEEK_API_KEY", "AZURE_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID",
	},
	// Its first start after an install or an upgrade migrates a database, and a second start meanwhile crashes.
	warmUp: []string{"db", "--pure", "select 1"},
	launch: launchOpenCode,
	read:   readOpenCode,
}

//go:embed opencode_usage.js
var usagePlugin string

func launchOpenCode(h hosts.Host, job Job, l *Launch) error {
	usage, hooks := filepath.Join(job.Scratch, "usage.js"), filepath.Join(job.Scratch, "dispatch.js")
	c := hosts.NewConfig(l.getEnv("OPENCODE_CONFIG_CONTENT"))
	h.SetServer(c, "dispatch", job.server(), nil)
	c.Set(true, "mcp", "dispatch", "enabled")
	for _, plugin := range []string{usage, hooks} {
		c.Push((&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(plugin), "/")}).String(), "plugin")
	}
	config, err := c.Text()
	if err != nil {
		return fmt.Errorf("OPENCODE_CONFIG_CONTENT: %w", err)
	}
	permissions, err := openCodePermissions(l.getEnv("OPENCODE_PERMISSION"), job.grants()).Text()
	if err != nil {
		return fmt.Errorf("OPENCODE_PERMISSION with --allow: %w", err)
	}
	l.setEnv("OPENCODE_CONFIG_CONTENT="+config, "OPENCODE_PERMISSION="+permissions)
	// With a title it does not ask a model for one.
	l.Argv = append(l.Argv, "run", "--format", "json", "--title", fmt.Sprintf("%s on need %d", job.Seat, job.Need))
	return errors.Join(write(usage, usagePlugin), write(hooks, hosts.Plugin(job.Dispatch)))
}

// openCodePermissions narrow its default, which allows nearly all. The last rule that matches
// counts. A question that nobody answers would end the run, where a denial lets it go on.
func openCodePermissions(own string, g grants) *hosts.Config {
	c := hosts.NewConfig(own)
	c.Set("allow", "dispatch_*")
	for _, tool := range []string{"bash", "external_directory"} {
		c.Set(map[string]string{"*": "deny"}, tool)
	}
	for _, tool := range []string{"webfetch", "websearch"} {
		c.Set("deny", tool)
	}
	for _, command := range g.commands {
		c.Set("allow", "bash", command+" *")
	}
	for _, folder := range g.folders {
		c.Set("allow", "external_directory", filepath.Join(folder, "*"))
	}
	for _, rule := range g.rules {
		if tool, pattern := splitRule(rule); pattern != "" {
			c.Set("allow", strings.ToLower(tool), pattern)
		}
	}
	for _, rule := range g.rules {
		if tool, pattern := splitRule(rule); pattern == "" {
			c.Set("allow", tool)
		}
	}
	return c
}

// readOpenCode never finishes the report: OpenCode has no result record, and goes on after a
// step that ends the turn if the plugin reminds it of something.
func readOpenCode(r *report, line []byte) bool {
	var record struct {
		Type string
		Part struct {
			Cost   float64
			Tokens *struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
		}
		Error struct {
			Name string
			Data struct {
				Message    string
				StatusCode int
			}
		}
	}
	if !decode(line, &record) {
		return false
	}
	switch record.Type {
	case "step_finish":
		r.recover()
		if t := record.Part.Tokens; t != nil {
			r.addTokens(t.Input+t.Cache.Read+t.Cache.Write, t.Output+t.Reasoning)
		}
		if record.Part.Cost > 0 { // It writes 0 for a model whose price it does not know.
			r.addCost(record.Part.Cost)
		}
	case "error":
		e := record.Error
		if !r.hasTokens && e.Data.StatusCode != 0 { // Its first request was refused, and cost nothing.
			r.addTokens(0, 0)
			r.addCost(0)
		}
		cause := cmp.Or(e.Data.Message, e.Name)
		if e.Data.StatusCode != 0 {
			cause = fmt.Sprintf("status %d: %s", e.Data.StatusCode, cause)
		}
		r.fail(failureIn(e.Name+": "+cause), cause)
	}
	return record.Type != ""
}
