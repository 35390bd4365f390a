package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/testbin"
)

var (
	fenced    = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpan  = regexp.MustCompile("`[^`]+`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	// A command runs to the end of its line or span, or to where another program's words begin.
	namedCommand = regexp.MustCompile("(?m)(?:^|`|\\$ |&& |\\| )dispatch ([a-z].*?)(?:$|`| -- | #| [|>&])")
	quotedWords  = regexp.MustCompile(`"[^"]*"|'[^']*'`)
)

// pages returns the manual by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(testbin.Root(t), pattern))
		if len(paths) == 0 {
			t.Fatalf("no page is %s", pattern)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			all[path] = strings.ReplaceAll(string(content), "\r\n", "\n")
		}
	}
	return all
}

func anchors(page string) (all []string) {
	for _, m := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		all = append(all, strings.ReplaceAll(notAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	all := pages(t)
	for path, page := range all {
		for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(fenced.ReplaceAllString(page, ""), "code"), -1) {
			if strings.Contains(m[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(m[1], "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(all[target]), anchor) {
				t.Errorf("%s links to %s, which is not there", filepath.Base(path), m[1])
			}
		}
	}
}

func TestEveryCommandOfTheManualHasItsFlags(t *testing.T) {
	root := new(app).rootCommand()
	root.InitDefaultCompletionCmd()
	for path, page := range pages(t) {
		for _, m := range namedCommand.FindAllStringSubmatch(page, -1) {
			words := strings.Fields(quotedWords.ReplaceAllString(m[1], "TEXT"))
			cmd, _, err := root.Find(words)
			if err != nil || cmd == root {
				t.Errorf("%s has `dispatch %s`, which is no command", filepath.Base(path), m[1])
				continue
			}
			cmd.InitDefaultHelpFlag()
			for _, word := range words {
				name, _, _ := strings.Cut(strings.Trim(word, "[]()"), "=")
				if name, isFlag := strings.CutPrefix(name, "--"); isFlag && name != "" && cmd.Flag(name) == nil {
					t.Errorf("%s has `dispatch %s`, which takes no --%s", filepath.Base(path), m[1], name)
				}
			}
		}
	}
}

func TestTheManualListsEveryPackageAfterItsImports(t *testing.T) {
	t.Parallel()
	place := map[string]int{}
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(between(t, "inside.md", "## Packages", "\n## "), -1) {
		for _, name := range codeSpan.FindAllString(cell, -1) {
			place["dispatchroom/"+strings.Trim(name, "`")] = len(place) + 1
		}
	}
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/...", "./internal/...", "./mcp/...", "./room/...", "./seats/...", "./store/...")
	list.Dir = testbin.Root(t)
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	found := 0
	for line := range strings.Lines(string(out)) {
		names := strings.Fields(line)
		if place[names[0]] == 0 {
			t.Errorf("inside.md lacks %s", names[0])
			continue
		}
		found++
		for _, imported := range names[1:] {
			if place[imported] > place[names[0]] {
				t.Errorf("inside.md has %s before %s, which it imports", names[0], imported)
			}
		}
	}
	if found != len(place) {
		t.Errorf("inside.md lists %d packages, of which %d exist", len(place), found)
	}
}
