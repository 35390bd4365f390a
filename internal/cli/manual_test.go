package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dispatchroom/internal/overview"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// between returns a stretch of a page of the manual.
func between(t *testing.T, page, start, end string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
	_, rest, _ := strings.Cut(strings.ReplaceAll(string(content), "\r\n", "\n"), start)
	stretch, _, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("%s lacks %q (%v)", page, start, err)
	}
	return stretch
}

func TestTheManualsPlanPrintsWhatTheManualShows(t *testing.T) {
	t.Parallel()
	home, dir := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "plan.yaml"), []byte(between(t, "plans.md", "```yaml\n", "```")), 0o600); err != nil {
		t.Fatal(err)
	}
	for step := range strings.SplitSeq(between(t, "plans.md", "```console\n$ dispatch ", "```"), "$ dispatch ") {
		line, want, _ := strings.Cut(step, "\n")
		got, err := testbin.Command(t, home, dir, append(strings.Fields(line), "--room", "shop")...).CombinedOutput()
		if err != nil || string(got) != want {
			t.Errorf("dispatch %s printed (%v):\n%s\nThe manual has:\n%s", line, err, got, want)
		}
	}
}

func TestTheManualHasEveryKeyOfANeed(t *testing.T) {
	section := between(t, "needs.md", "## JSON", "\n## ")
	always, _, _ := strings.Cut(section, "| Key, where it is set")
	full := &room.Need{
		Children: rules.Children{All: 1}, Branch: "b", Commit: "c", Uncommitted: 1, Land: "main", Landed: rules.Landed{Entry: 1}, Ruling: "r", Next: 1, Disputes: 1,
		By: "ann", Assignee: "bo", Score: 1, Updated: 1,
	}
	for tables, need := range map[string]*room.Need{always: {}, section: full} {
		encoded, err := overview.Words{}.Encode(need)
		var keys map[string]json.RawMessage
		if err != nil || json.Unmarshal(encoded, &keys) != nil {
			t.Fatalf("%s: %v", encoded, err)
		}
		for _, cell := range regexp.MustCompile("(?m)^\\| (`[^|]*`) \\|").FindAllStringSubmatch(tables, -1) {
			for key := range strings.SplitSeq(strings.ReplaceAll(cell[1], "`", ""), ", ") {
				if keys[key] == nil {
					t.Errorf("the manual has the key %s, and %s lacks it", key, encoded)
				}
				delete(keys, key)
			}
		}
		for key := range keys {
			t.Errorf("the manual lacks the key %s", key)
		}
	}
}
