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
	// A shell line is made of redirections, words, and the operators that stand between commands.
	shellToken = sync.OnceValue(func() *regexp.Regexp {
		const word = `(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^()]*\)|[^\s;&|()<>])+`
		return regexp.MustCompile(`(?s)[\d&]?[<>]+&?[ \t]*` + word + `|(` + word + `)|([;&|()\n])`)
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

// commandsIn splits a shell line as the hosts do, which match each command, without its
// redirections, against their rules.
func commandsIn(line string) (commands []string) {
	var words []string
	for _, token := range shellToken().FindAllStringSubmatch(line+"\n", -1) {
		switch word, operator := token[1], token[2]; {
		case word != "":
			words = append(words, word)
		case operator != "" && words != nil:
			commands, words = append(commands, strings.Join(words, " ")), nil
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
