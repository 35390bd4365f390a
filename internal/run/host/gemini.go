package host

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"dispatchroom/internal/hosts"
)

var gemini = adapter{
	credentials: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN"},
	launch:      launchGemini,
	read:        readGemini,
	exit:        geminiExit,
}

// geminiExit knows Gemini CLI's own codes. After a model's refusal it exits with the HTTP status,
// of which only the low byte arrives.
func geminiExit(code int) failure {
	const signIn, sandbox, config, untrusted = 41, 44, 52, 55
	switch code {
	case signIn, sandbox, config, untrusted:
		return notSetUp
	}
	return cmp.Or(failureOf(code), failureOf(code+256))
}

// geminiServer is not "dispatch", since a project's entry of that name would replace ours.
const geminiServer = "dispatch-room"

// launchGemini gives the host a home folder of its own, since it takes settings from no flag.
// That has a copy of the person's settings, and links to their sign-in and all else but history.
func launchGemini(h hosts.Host, job Job, l *Launch) error {
	ownHome, home := cmp.Or(l.getEnv("GEMINI_CLI_HOME"), l.home()), filepath.Join(job.Scratch, "gemini")
	own, private, g := filepath.Join(ownHome, ".gemini"), filepath.Join(home, ".gemini"), job.grants()
	err := errors.Join(
		linkEntries(ownHome, home, only(".env", ".agents")),
		linkEntries(own, private, allBut("settings.json", "policies", "tmp", "history", "projects.json")),
		linkEntries(filepath.Join(own, "policies"), filepath.Join(private, "policies"), allBut()),
	)
	if err != nil {
		return err
	}
	if strings.Contains(l.Stdin, "@") { // It would paste in every file that a word after an @ may name.
		l.Stdin = strings.ReplaceAll(l.Stdin, "@", `\@`) + "\n\nA backslash has been put before each at sign above. It is no part of the text.\n"
	}
	l.setEnv("GEMINI_CLI_HOME="+home, hosts.GeminiTrust)
	l.Argv = append(l.Argv, "--allowed-mcp-server-names", geminiServer, "--approval-mode", "default", "--output-format", "stream-json")
	for _, folder := range g.folders {
		l.Argv = append(l.Argv, "--include-directories", folder)
	}
	policy := filepath.Join(private, "policies", "dispatch-run.toml")
	return errors.Join(
		write(policy, geminiPolicy(g)),
		editedCopy(filepath.Join(own, "settings.json"), filepath.Join(private, "settings.json"), func(c *hosts.Config) {
			h.SetServer(c, geminiServer, job.server(), namesIn(l.Env, serverVariables))
			h.AddHooks(c, job.Dispatch)
			if c.Lists("policyPaths") { // which are read instead of that folder
				c.Push(policy, "policyPaths")
			}
		}),
	)
}

// geminiPolicy has the lowest priority, so that the person's own rules come first.
func geminiPolicy(g grants) string {
	tools, commands := []string{"write_file", "replace"}, g.commands
	for _, rule := range g.rules {
		if tool, command := splitRule(rule); command == "" {
			tools = append(tools, tool)
		} else if tool == "run_shell_command" {
			commands = append(commands, command)
		}
	}
	var policy strings.Builder
	for _, match := range []string{
		"toolName = " + literal(tools),
		"toolName = \"run_shell_command\"\nallowRedirection = true\ncommandPrefix = " + literal(commands),
	} {
		fmt.Fprintf(&policy, "[[rule]]\n%s\ndecision = \"allow\"\npriority = 0\n\n", match)
	}
	return policy.String()
}

func readGemini(r *report, line []byte) bool {
	var record struct {
		Type, Status string
		Error        struct{ Type, Message string }
		Stats        *struct {
			In    int64 `json:"input_tokens"` // with the cached ones
			Out   int64 `json:"output_tokens"`
			Total int64 `json:"total_tokens"` // also with thoughts, which are billed as output
		}
	}
	if !decode(line, &record) {
		return false
	}
	if record.Type == "result" {
		r.finished = true
		if s := record.Stats; s != nil {
			r.addTokens(s.In, max(s.Out, s.Total-s.In))
		}
		if record.Status != "success" {
			r.fail(failureIn(record.Error.Type+": "+record.Error.Message), cmp.Or(record.Error.Message, record.Status))
		}
	}
	return record.Type != ""
}
