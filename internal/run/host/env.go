package host

import (
	"slices"
	"strings"
)

// inherited are what a host that has started dispatch run leaves in its environment. With the
// first, Claude Code refuses to start; with the second, the server would stamp another worktree.
var inherited = []string{"CLAUDECODE", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_ENTRYPOINT", "GEMINI_PROJECT_DIR"}

// serverVariables are those that the server needs to reach its room, and to commit as the person would.
var serverVariables = []string{"DISPATCH_*", "PG*", "GIT_*", "EMAIL", "GNUPGHOME", "SSH_AUTH_SOCK", "XDG_CONFIG_HOME"}

func matches(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, prefix)
	})
}

// namesIn returns the sorted names of the variables that match and are not empty.
func namesIn(env, patterns []string) (names []string) {
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); value != "" && matches(name, patterns) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func without(env, patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return matches(name, patterns)
	})
}

// setEnv takes variables as NAME=VALUE.
func (l *Launch) setEnv(variables ...string) {
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		l.Env = append(without(l.Env, []string{name}), variable)
	}
}

func (l *Launch) getEnv(name string) string {
	for _, variable := range slices.Backward(l.Env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// home is the person's home folder, as the host would find it.
func (l *Launch) home() string {
	if home := l.getEnv("HOME"); home != "" {
		return home
	}
	return l.getEnv("USERPROFILE")
}
