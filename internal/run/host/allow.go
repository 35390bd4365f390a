package host

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// gitReading are the commands with which an agent reads git. It needs none that commit: done does that.
var gitReading = []string{"git status", "git diff", "git log", "git show", "git blame", "git ls-files", "git rev-parse"}

// grants are what an agent may do besides editing its worktree and using the room.
type grants struct {
	commands []string // each with any further arguments
	folders  []string
	rules    []string // in the host's own words
}

// The patterns are compiled when first used, since every hook starts this program.
var (
	// A host's own rule is a tool with a pattern, such as Bash(npm *).
	toolRule = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^([\w-]+)\((.*)\)$`) })
	// A simple command runs up to an operator that is not quoted, escaped or part of a redirection.
	simpleCommand = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|\$\([^()]*\)|[^;&|()\r\n])+`)
	})
)

func (j Job) grants() grants {
	g := grants{commands: slices.Concat(gitReading, commandsIn(j.Check))}
	for _, rule := range j.Allow {
		rule = strings.TrimSpace(rule)
		info, err := os.Stat(rule)
		switch {
		case rule == "":
		case filepath.IsAbs(rule) && err == nil && info.IsDir():
			g.folders = append(g.folders, rule)
		case toolRule().MatchString(rule):
			g.rules = append(g.rules, rule)
		case !strings.ContainsAny(rule, " \t/.;&|"): // One word may be a tool or a program.
			g.rules, g.commands = append(g.rules, rule), append(g.commands, rule)
		default:
			g.commands = append(g.commands, commandsIn(rule)...)
		}
	}
	return g
}

// commandsIn splits a shell line as the hosts do, which match each command against their rules.
func commandsIn(line string) (commands []string) {
	for _, command := range simpleCommand().FindAllString(line, -1) {
		if command = strings.TrimSpace(command); command != "" {
			commands = append(commands, command)
		}
	}
	return commands
}

// splitRule returns a rule's tool, and its pattern if it has one.
func splitRule(rule string) (tool, pattern string) {
	if m := toolRule().FindStringSubmatch(rule); m != nil {
		return m[1], m[2]
	}
	return rule, ""
}
