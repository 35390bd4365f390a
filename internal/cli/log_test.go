package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
)

func wireLines(t *testing.T, out string) (lines []string, posts []room.WirePost) {
	t.Helper()
	lines = slices.Collect(strings.Lines(out))
	posts = make([]room.WirePost, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal([]byte(line), &posts[i]); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
	}
	return lines, posts
}

func TestLogIsTheWireView(t *testing.T) {
	p := newProject(t)
	api, web := p.agent("--seat", "api", "--autonomy", "run"), p.agent("--seat", "web")
	need := p.owner("need", "Add a rate limiter", "--item", "GH-12", "--text", strings.Repeat("é", 2048))
	api.OK("claim", nil)
	api.OK("status", mcptest.Args{"doing": strings.Repeat("長", 200)})
	web.OK("status", mcptest.Args{"doing": "Reading"})
	web.OK("post", mcptest.Args{"text": "Mind the cache", "kind": "whisper", "to": "api"})
	web.OK("post", mcptest.Args{"text": "Hmm", "kind": "scratch"})
	alarm := p.owner("post", "Main is broken", "--panic", "--summary", "Two\nlines")
	api.OK("post", mcptest.Args{"verb": "ack", "text": "Seen", "re": alarm})
	p.owner("post", "--verb", "strike", "--re", alarm)
	api.OK("pause", mcptest.Args{"direction": "Stop"})
	p.owner("rule", "back_to_work", need)
	api.OK("done", mcptest.Args{"shipped": "Token bucket", "where": "api/limit.go"})
	p.owner("rule", "invalidated", p.owner("need", "Drop the cache"))
	p.owner("config", "lease", "1h")
	p.owner("revoke", "web")

	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema := compiler.MustCompile(filepath.Join("testdata", "post.schema.json"))
	lines, posts := wireLines(t, p.run("log", "--json"))
	byVerb := map[string]room.WirePost{}
	for i, line := range lines {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
		if err == nil {
			err = schema.Validate(value)
		}
		if err != nil || posts[i].Seq != int64(i+1) {
			t.Errorf("line %d: %v\n%s", i+1, err, line)
		}
		if _, seen := byVerb[string(posts[i].Verb)]; !seen {
			byVerb[string(posts[i].Verb)] = posts[i]
		}
	}
	for _, verb := range []string{"r:claim", "fp:status", "r:pause", "r:done"} {
		if got, want := byVerb[verb].Re, byVerb["r:need"].ID; got != want || got == "" {
			t.Errorf("%s has re %q, want the need's id %q", verb, got, want)
		}
	}
	if _, early := byVerb["r:claim"].Status["web"]; early || len(byVerb["r:done"].Status) != 3 {
		t.Errorf("the table at the claim is %v, and at done %v", byVerb["r:claim"].Status, byVerb["r:done"].Status)
	}

	// A stretch has the same lines as the whole, whether or not a row has changed in it.
	for _, n := range []int{0, 1, 2, 5, len(lines) + 1} {
		if got, want := p.run("log", "--json", "-n", fmt.Sprint(n)), strings.Join(lines[max(0, len(lines)-n):], ""); got != want {
			t.Errorf("the last %d:\n%swant:\n%s", n, got, want)
		}
	}
}

func TestWatchWaitsForTheRoomAndFollowsIt(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	watch := p.start("watch")
	watch.next("no room here yet")
	if _, err := os.Stat(filepath.Join(p.home, ".dispatch")); err == nil {
		t.Error("watch made the home folder")
	}
	p.owner("need", "Add a rate limiter")
	watch.next("opened the room")
	watch.next("seated owner")
	watch.next("Add a rate limiter")

	wire := p.start("watch", "--json", "--after", "3")
	p.agent("--seat", "api").OK("claim", nil)
	watch.next("seated api")
	watch.next("api claimed #3")
	got := wire.next(`"seq":4`) + "\n" + wire.next(`"seq":5`) + "\n"
	if all := p.run("log", "--json"); !strings.HasSuffix(all, got) {
		t.Errorf("watch printed:\n%sand log:\n%s", got, all)
	}
}

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	p := newProject(t)
	const words = "hostile\x1b]0;title\a\x1b[2J\r\u009b31m\u202e\x7f\b\nforged line"
	api := p.agent("--seat", "api")
	need := p.owner("need", words, "--text", words, "--detail", words, "--tags", "hostile\x1b[2J")
	p.owner("orient", words)
	p.owner("post", words, "--summary", words, "--panic")
	api.OK("claim", nil)
	api.OK("status", mcptest.Args{"doing": words, "text": words, "note": "question"})
	api.OK("done", mcptest.Args{"shipped": words, "where": words})
	api.OK("pause", mcptest.Args{"direction": words})

	for _, args := range [][]string{
		{"ledger"}, {"ledger", "--all"}, {"show", need}, {"log"}, {"roster"}, {"orient"}, {"inbox", "--seat", "api"},
		{"status", words, "--as", "api"}, {"show", words}, {"revoke", words, "--as", "owner"}, {"--" + strings.Fields(words)[0]}, {"__complete", "show", ""},
	} {
		for _, format := range []string{"--json=false", "--json"} {
			raw, _ := p.command(append([]string{format}, args...)...).CombinedOutput() // refusals count too
			out := string(raw)
			steers := strings.ContainsFunc(out, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202e' })
			if steers || strings.Contains(out, "\nforged") || !strings.Contains(out, "hostile") {
				t.Errorf("dispatch %s %q printed %q", format, args, out)
			}
		}
	}
}

func TestLongLedgersAndLogsLoseNothing(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	api := p.agent("--seat", "api")
	const needs = room.LogPage + 20
	for i := range needs {
		api.OK("need", mcptest.Args{"title": fmt.Sprint("Chore ", i)})
	}
	for _, args := range [][]string{{"ledger", "--json"}, {"ledger", "--all"}, {"log"}} {
		if got := strings.Count(p.run(args...), " Chore ") + strings.Count(p.run(args...), `"title":"Chore `); got < needs {
			t.Errorf("dispatch %v shows %d of %d needs", args, got, needs)
		}
	}
	if out := p.run("ledger"); !strings.Contains(out, "--page 2") || !strings.Contains(p.run("ledger", "--page", "2"), "Chore 20") {
		t.Errorf("the ledger does not lead on:\n%s", out)
	}
}

func TestDetailFileAsEditorsSaveIt(t *testing.T) {
	p := newProject(t)
	for name, content := range map[string]string{
		"plain": "one\né\n", "windows": "\ufeffone\r\né\r\n", "utf-16": "\xff\xfeo\x00n\x00e\x00\r\x00\n\x00\xe9\x00\r\x00\n\x00",
	} {
		if err := os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		if out := p.run("show", "--json", p.owner("need", name, "--detail-file", name)); !strings.Contains(out, `"detail":"one\né\n"`) {
			t.Errorf("%s: %s", name, out)
		}
	}
	long := p.command("need", "Long", "--detail-file", "-", "--as", "owner")
	long.Stdin = strings.NewReader(strings.Repeat("x", 1<<20))
	if out, err := long.CombinedOutput(); err == nil || !strings.Contains(string(out), "limit of 262144 bytes") {
		t.Errorf("an over-long detail: %v, %s", err, out)
	}
}
