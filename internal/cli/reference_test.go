package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "write docs/cli.md instead of checking it")

const regenerate = "go generate ./internal/cli"

func TestReferenceIsCurrent(t *testing.T) {
	path := filepath.Join("..", "..", "docs", "cli.md")
	want := reference(new(app).rootCommand())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil || strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Errorf("docs/cli.md is stale (%v): run `%s`", err, regenerate)
	}
}

const referenceIntro = `# Commands

<!-- Written by "` + regenerate + `" from the help of each command. Do not edit. -->

Every command acts on [the room](install.md#which-room) of the project that you run it in. Commands that only look never make a room.

| Convention | Rule |
|---|---|
| Who signs | In a terminal you are 'owner'. Anywhere else a command that writes needs '--as NAME' ('--as owner' in your scripts), so that an agent with a shell does not sign as you by accident. |
| Posts and needs | Any of [their names](needs.md#naming-a-need). |
| Texts | A text that is just '-', as an argument or after a flag, is read from standard input: 'git log -1 \| dispatch post - --as owner'. That works for one text in a command, and a pipe always needs '--as'. |
| Repeated flags | A list, such as '--tags', '--after' or '--role', is separated by commas or line ends, and a repeat adds to it. Any other flag is refused if it is given two different values. |
| Roles and handles | Case does not matter, and a space stands for a hyphen: 'Code Review' is the one role 'code-review'. |
| Durations | '90s', '12h', '7d'. |
| Exit codes | 0 done, 1 refused or failed, 2 a command line that cannot be understood, 3 from 'inbox' when nothing waits, and from 'run' and 'land' when work is left. |
| JSON | With '--json' a result is one line on standard output, and a stream is one line per post. A need has [one shape](needs.md#json) everywhere. A failure is '{"error":"…"}' on standard error. |
| Completion | 'dispatch completion bash' (or 'zsh', 'fish', 'powershell') prints the script. Add '--help' for where to put it. |

`

func reference(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(referenceIntro, "'", "`"))
	page.WriteString("Every command takes these flags:\n\n" + flagTable(root.PersistentFlags()))

	var index, sections strings.Builder
	for _, group := range root.Groups() {
		title := strings.TrimSuffix(group.Title, ":")
		var links []string
		fmt.Fprintf(&sections, "\n## %s\n", title)
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID && !cmd.Hidden {
				links = append(links, fmt.Sprintf("[`%s`](#dispatch-%[1]s)", cmd.Name()))
				describe(&sections, cmd)
			}
		}
		fmt.Fprintf(&index, "| %s | %s |\n", title, strings.Join(links, ", "))
	}
	return page.String() + "\n| Purpose | Commands |\n|---|---|\n" + index.String() + sections.String()
}

func describe(w *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(w, "\n### %s\n\n%s.\n\n```\n%s\n```\n", cmd.CommandPath(), cmd.Short, cmd.UseLine())
	if cmd.Long != "" {
		// Markdown wants four spaces where the help text sets a block off with two.
		fmt.Fprintf(w, "\n%s\n", strings.ReplaceAll(cmd.Long, "\n  ", "\n    "))
	}
	if cmd.HasAvailableLocalFlags() {
		w.WriteString("\n" + flagTable(cmd.LocalFlags()))
	}
	if cmd.Example != "" {
		fmt.Fprintf(w, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}
	for _, sub := range cmd.Commands() {
		describe(w, sub)
	}
}

func flagTable(flags *pflag.FlagSet) string {
	table := "| Flag | Meaning |\n|---|---|\n"
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		switch f.DefValue {
		case "", "false", "0", "0s", "[]":
		default:
			usage += " (default " + f.DefValue + ")"
		}
		table += fmt.Sprintf("| `%s` | %s |\n", name, strings.NewReplacer("|", `\|`, "$", `\$`, "<", `\<`).Replace(usage))
	})
	return table
}
