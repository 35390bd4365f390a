package hosts

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A project is a folder with one host's files in it.
type project struct {
	*testing.T
	Host
	Wiring
	home string
}

func newProject(t *testing.T, host string) *project {
	return &project{t, must(Named(host)), Wiring{Project: t.TempDir(), Program: "dispatch", Hooks: true}, t.TempDir()}
}

func (p *project) path(name string) string { return filepath.Join(p.Project, name) }
func (p *project) read(name string) string { return string(must(os.ReadFile(p.path(name)))) }

func (p *project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) write(name, text string) {
	p.check(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.check(os.WriteFile(p.path(name), []byte(text), 0o644))
}

// setup also checks that a second run would change nothing.
func (p *project) setup() {
	p.Helper()
	changes, err := p.Plan(p.Wiring, p.home)
	p.check(err)
	p.check(Apply(changes))
	if again := must(p.Plan(p.Wiring, p.home)); len(again) > 0 {
		p.Fatalf("a second run would %v", again[0].Steps)
	}
}

func (p *project) undo() {
	p.Helper()
	changes, err := p.PlanUndo(p.Project, p.home)
	p.check(err)
	p.check(Apply(changes))
}

func (p *project) expect(name, want string) {
	p.Helper()
	if got := p.read(name); got != want {
		p.Fatalf("%s is:\n%q\nwant:\n%q", name, got, want)
	}
}

const ourEntry = `"dispatch": {
      "type": "stdio",
      "command": "dispatch",
      "args": [
        "mcp"
      ],
      "alwaysLoad": true
    }`

const ourTable = "[mcp_servers.dispatch]\ncommand = 'dispatch'\nargs = ['mcp']\n"

var merges = []struct{ name, host, before, after string }{
	{"order", "claude-code",
		"{\n  \"z\": 1.50,\n  \"mcpServers\": {\n    \"b\": {},\n    \"a\": {\"x\": \"<\\u00e9>\"}\n  },\n  \"a\": 12345678901234567890\n}\n",
		"{\n  \"z\": 1.50,\n  \"mcpServers\": {\n    \"b\": {},\n    \"a\": {\"x\": \"<\\u00e9>\"},\n    " + ourEntry + "\n  },\n  \"a\": 12345678901234567890\n}\n"},
	{"comments", "claude-code",
		"// top\n{\n  \"mcpServers\": {\n    /* first */\n    \"a\": {} // about a\n    // \"old\": {}\n  }\n}\n// end",
		"// top\n{\n  \"mcpServers\": {\n    /* first */\n    \"a\": {}, // about a\n    // \"old\": {}\n    " + ourEntry + "\n  }\n}\n// end"},
	{"trailing commas", "claude-code",
		"{\n  \"mcpServers\": {\n    \"a\": {},\n  },\n}",
		"{\n  \"mcpServers\": {\n    \"a\": {},\n    " + ourEntry + ",\n  },\n}"},
	{"only a comment inside", "claude-code",
		"{\n  \"mcpServers\": {\n    // none yet\n  }\n}\n",
		"{\n  \"mcpServers\": {\n    // none yet\n    " + ourEntry + "\n  }\n}\n"},
	{"no servers yet", "claude-code",
		"{\n  \"other\": true\n}\n",
		"{\n  \"other\": true,\n  \"mcpServers\": {\n    " + ourEntry + "\n  }\n}\n"},
	{"tabs", "claude-code",
		"{\n\t\"mcpServers\": {\n\t\t\"a\": {}\n\t}\n}\n",
		"{\n\t\"mcpServers\": {\n\t\t\"a\": {},\n\t\t" + strings.ReplaceAll(ourEntry, "  ", "\t") + "\n\t}\n}\n"},
	{"one line", "claude-code",
		`{"mcpServers":{"a":{}}}`,
		`{"mcpServers":{"a":{}, "dispatch": {"type":"stdio","command":"dispatch","args":["mcp"], "alwaysLoad": true}}}`},
	{"repeated key", "claude-code",
		"{\n  \"mcpServers\": {},\n  \"mcpServers\": {\n    \"a\": {}\n  }\n}",
		"{\n  \"mcpServers\": {},\n  \"mcpServers\": {\n    \"a\": {},\n    " + ourEntry + "\n  }\n}"},
	{"toml", "codex",
		"# mine\nmodel = \"m\"  # why\n\n[mcp_servers.a]\nargs = [\n  \"x\", # one\n]\n",
		"# mine\nmodel = \"m\"  # why\n\n[mcp_servers.a]\nargs = [\n  \"x\", # one\n]\n\n" + ourTable},
	{"toml with no last line end", "codex", "a = 1\nb = 2", "a = 1\nb = 2\n\n" + strings.TrimSpace(ourTable)},
	{"toml header inside a string", "codex",
		"note = '''\n[mcp_servers.dispatch]\n'''\n",
		"note = '''\n[mcp_servers.dispatch]\n'''\n\n" + ourTable},
}

func TestMergeKeepsEveryOtherByteAndUndoRestoresThem(t *testing.T) {
	savedAs := map[string]func(string) string{
		"plain": func(s string) string { return s },
		"crlf":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"bom":   func(s string) string { return bom + s },
	}
	for _, c := range merges {
		for variant, saved := range savedAs {
			t.Run(c.name+"/"+variant, func(t *testing.T) {
				p := newProject(t, c.host)
				config := p.configs[0]
				p.write(config, saved(c.before))
				p.setup()
				p.expect(config, saved(c.after))
				p.undo()
				p.expect(config, saved(c.before))
			})
		}
	}
}

func TestEmptyConfigsCountAsNone(t *testing.T) {
	const want = "{\n  \"mcpServers\": {\n    " + ourEntry + "\n  }\n}\n"
	for _, before := range []string{"", bom, "\n", "{}", "{ }\n", "// later", "{\n  \"mcpServers\": null\n}", "{\n  \"mcpServers\": {}\n}"} {
		p := newProject(t, "claude-code")
		p.write(".mcp.json", before)
		p.setup()
		if got := p.read(".mcp.json"); !strings.Contains(got+"\n", want) || strings.Contains(before, "//") != strings.Contains(got, "// later\n") {
			t.Errorf("%q became %q", before, got)
		}
	}
}

func TestUndoLeavesAnEmptyProjectEmpty(t *testing.T) {
	for _, h := range All() {
		if !h.InProject() {
			continue
		}
		p := newProject(t, h.Name)
		p.Project = p.path(".hooks") // The project stays, whatever its name.
		p.setup()
		p.undo()
		if left := must(os.ReadDir(p.Project)); len(left) > 0 {
			t.Errorf("%s left %v", h.Name, left)
		}
	}
}

func TestUnusableFileStopsEverything(t *testing.T) {
	for _, c := range []struct{ host, file, text, cause string }{
		{"claude-code", ".mcp.json", "{\n  \"a\": 1\n  \"b\": 2\n}", "line 3"},
		{"claude-code", ".mcp.json", "<<<<<<< HEAD\n{}\n", "line 1"},
		{"claude-code", ".mcp.json", "[]", "expected a JSON object"},
		{"claude-code", ".mcp.json", `{"mcpServers": []}`, "mcpServers should start with {"},
		{"claude-code", ".mcp.json", "\xff\xfe{\x00}\x00", "UTF-8"},
		{"claude-code", ".mcp.json", strings.Repeat("[", 500_000), "limit of 10000"},
		{"claude-code", ".mcp.json", strings.Repeat(" ", maxConfig+1), "limit of 1 MiB"},
		{"claude-code", ".mcp.json", `{"mcpServers": {"dispatch": {"command": "trucks", "args": ["mcp"]}}}`, "Rename or remove"},
		{"claude-code", ".claude/settings.json", "{", "not valid JSON"},
		{"cursor", ".cursor/hooks.json", `{"hooks": {"postToolUse": {}}}`, "should start with ["},
		{"codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"},
		{"codex", ".codex/config.toml", "mcp_servers = { a = { command = 'a' } }\n", "inline tables"},
	} {
		p := newProject(t, c.host)
		p.write(c.file, c.text)
		changes, err := p.Plan(p.Wiring, p.home)
		bad, ok := errors.AsType[*ConfigError](err)
		if !ok || changes != nil || bad.Path != p.path(c.file) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.cause)
		}
	}
}

func TestUpdateKeepsWhatAPersonAdded(t *testing.T) {
	for _, c := range []struct{ host, before, after string }{
		{"claude-code",
			`{"mcpServers": {"dispatch": {"command": "/old/dispatch", /* mine */ "args": ["mcp", "--seat", "api"], "env": {"A": "b"}}}}`,
			`{"mcpServers": {"dispatch": {"command": "dispatch", /* mine */ "args": ["mcp","--seat","api","--room","team"], "env": {"A": "b"}, "alwaysLoad": true}}}`},
		{"opencode",
			`{"mcp": {"dispatch": {"command": ["/old/dispatch", "mcp", "--room=old"], "enabled": false}}}`,
			`{"mcp": {"dispatch": {"command": ["dispatch","mcp","--room=team"], "enabled": false}}}`},
		{"codex",
			"[mcp_servers.\"dispatch\"]\ncommand='/old/dispatch' # mine\nargs = [\n  'mcp',\n]\ntool_timeout_sec = 90\n[b]\n",
			"[mcp_servers.\"dispatch\"]\ncommand = \"dispatch\" # mine\nargs = [\"mcp\",\"--room\",\"team\"]\ntool_timeout_sec = 90\n[b]\n"},
	} {
		p := newProject(t, c.host)
		p.write(p.configs[0], c.before)
		p.Room = "team"
		p.setup()
		p.expect(p.configs[0], c.after)
	}
}

func TestHooksFollowTheServersRoom(t *testing.T) {
	p := newProject(t, "claude-code")
	p.Room = "team"
	p.setup()
	p.Room, p.Wiring.Program = "", "/my tools/dispatch"
	p.setup()
	hooks := p.read(".claude/settings.json")
	if strings.Count(hooks, `"'/my tools/dispatch' hook claude-code `) != 5 || strings.Count(hooks, ` --room team"`) != 5 {
		t.Errorf("the hooks are %s", hooks)
	}
}

func TestUndoTakesOnlyWhatIsOurs(t *testing.T) {
	p := newProject(t, "codex")
	p.write(".codex/config.toml", "a = 1\n\n"+ourTable+"\n[mcp_servers.dispatch.env]\nA = 'b'\n\n# about b\n[mcp_servers.b]\n")
	p.write(".codex/hooks.json", `{"hooks": {"PostToolUse": [{"hooks": [{"command": "dispatch hook codex tool"}, {"command": "lint"}]}]}}`)
	p.undo()
	p.expect(".codex/config.toml", "a = 1\n\n# about b\n[mcp_servers.b]\n")
	p.expect(".codex/hooks.json", `{"hooks": {"PostToolUse": [{"hooks": [ {"command": "lint"}]}]}}`)

	const foreign = `{"mcpServers": {"dispatch": {"command": "trucks"}}}`
	p = newProject(t, "claude-code")
	p.write(".mcp.json", foreign)
	p.undo()
	p.expect(".mcp.json", foreign)
}

func TestPasswordsAreNeitherWrittenNorShown(t *testing.T) {
	p := newProject(t, "claude-code")
	for _, p.Room = range []string{"postgres://u:hunter2@db/x", "postgres://db/x?password=hunter2"} {
		if _, err := p.Plan(p.Wiring, p.home); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", p.Room, err)
		}
	}
	p.Room = ""
	p.write(".mcp.json", `{"mcpServers": {"a": {"env": {"KEY": "hunter2"}}, "dispatch": {"command": "/old/dispatch", "args": ["mcp", "--room", "postgres://u:hunter2@db/x"]}}}`)
	for _, c := range append(must(p.Plan(p.Wiring, p.home)), must(p.PlanUndo(p.Project, p.home))...) {
		if strings.Contains(strings.Join(c.Steps, ""), "hunter2") || c.before == nil && strings.Contains(string(c.after), "hunter2") {
			t.Errorf("%s: %q", c.Path, c.Steps)
		}
	}
}

func TestWriteKeepsModeAndLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes, and links need a privilege")
	}
	p := newProject(t, "claude-code")
	p.write("dotfiles/mcp.json", "{}")
	p.check(os.Chmod(p.path("dotfiles/mcp.json"), 0o600))
	p.check(os.Symlink("dotfiles/mcp.json", p.path(".mcp.json")))
	for _, step := range []func(){p.setup, p.undo} {
		before := p.read("dotfiles/mcp.json")
		step()
		if p.read("dotfiles/mcp.json") == before || must(os.Readlink(p.path(".mcp.json"))) != "dotfiles/mcp.json" ||
			must(os.Stat(p.path(".mcp.json"))).Mode() != 0o600 || len(must(os.ReadDir(p.path("dotfiles")))) != 1 {
			t.Fatal("the link's target must change, and nothing else")
		}
	}
}

func TestApplyIsAllOrNothing(t *testing.T) {
	const mine = `{"a": 1}`
	for name, meanwhile := range map[string]func(p *project){
		"edited":     func(p *project) { p.write(".claude/settings.json", mine) },
		"unwritable": func(p *project) { p.write(".claude", "a file, not a folder") },
		"fails late": func(p *project) {
			if os.Symlink("gone", p.path(".claude")) != nil {
				p.Skip("cannot make links here")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "claude-code")
			p.write(".mcp.json", mine)
			changes := must(p.Plan(p.Wiring, p.home))
			meanwhile(p)
			if Apply(changes) == nil {
				t.Error("Apply succeeded")
			}
			p.expect(".mcp.json", mine)
		})
	}
}

// FuzzEdit checks, for any text that parses, that adding and removing the server and the hooks
// works and leaves the other data as it was.
func FuzzEdit(f *testing.F) {
	for _, c := range merges {
		f.Add(c.before, c.host == "codex")
		f.Add(c.after, c.host == "codex")
	}
	f.Add(`{"hooks": {"AfterTool": [{"hooks": [{"command": "lint"}]}/* c */,]}}`, false)
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		h, w := must(Named("gemini")), Wiring{Program: "dispatch"}
		d := &draft{Change: &Change{}, text: text, newline: "\n"}
		var config editor
		var err error
		if isTOML {
			h = must(Named("codex"))
			config, err = parseTOML(d)
		} else {
			config, err = parseJSON(d)
		}
		var before, after any
		if err != nil || h.removeServer(config) != nil {
			return
		}
		jsonConfig, _ := config.(*jsonFile)
		if !isTOML {
			if err := h.removeHooks(jsonConfig); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := config.get(nil, &before); err != nil {
			return // a number that Go cannot hold
		}
		if err = h.addServer(config, w); err == nil && !isTOML {
			err = h.addHooks(jsonConfig, w)
		}
		if err != nil {
			if strings.Contains(err.Error(), "not valid") {
				t.Fatalf("the edit broke the file: %v\n%s", err, d.text)
			}
			return
		}
		if argv, err := h.server(config); len(argv) != 2 {
			t.Fatalf("no server (%v) in %q", err, d.text)
		}
		if err = h.removeServer(config); err == nil && !isTOML {
			err = h.removeHooks(jsonConfig)
		}
		if err != nil {
			t.Fatal(err)
		}
		// Removing an emptied key uncovers an earlier one of the same name, if there is one.
		repeats := strings.Count(text, h.serversKey) > 1 || strings.Count(text, "hooks") > 2 || strings.Count(text, "AfterTool") > 1
		if must(config.get(nil, &after)); !reflect.DeepEqual(pruned(before), pruned(after)) && (isTOML || !repeats) {
			t.Fatalf("%q became %q", text, d.text)
		}
	})
}

// pruned drops null and empty containers, which an undo removes with what setup put in them.
func pruned(v any) any {
	switch v := v.(type) {
	case []any:
		if len(v) == 0 {
			return nil
		}
	case map[string]any:
		for key := range v {
			if v[key] = pruned(v[key]); v[key] == nil {
				delete(v, key)
			}
		}
		if len(v) == 0 {
			return nil
		}
	}
	return v
}
