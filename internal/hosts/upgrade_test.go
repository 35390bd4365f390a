package hosts

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dispatchroom/internal/testbin"
)

func (p *project) files() map[string]string {
	found := map[string]string{}
	p.check(fs.WalkDir(os.DirFS(p.Project), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			found[name] = p.read(name)
		}
		return err
	}))
	return found
}

func (p *project) commit() {
	p.Helper()
	for _, line := range []string{"init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -q -m Change"} {
		git := exec.Command(testbin.Program(p.T, "git"), strings.Fields(line)...)
		git.Dir, git.Env = p.Project, testbin.Env(p.home)
		p.check(git.Run())
	}
}

// testdata/0.1.0 holds the files that setup wrote in that version.
func TestSetupUpgradesTheFilesOfTheFirstVersion(t *testing.T) {
	for _, h := range All() {
		if !h.InProject() {
			continue
		}
		p := newProject(t, h.Name)
		p.check(os.CopyFS(p.Project, os.DirFS(filepath.Join("testdata", "0.1.0", h.Name))))
		if in := must(p.Installed(p.Project)); in.Hooked != in.OldHooks || in.Hooked == h.hooks.plugin {
			t.Errorf("%s before: %+v", h.Name, in)
		}
		p.setup()
		if in := must(p.Installed(p.Project)); !in.Hooked || in.OldHooks || in.StaleHooks || in.Lacks != nil {
			t.Errorf("%s after: %+v", h.Name, in)
		}
		if n := strings.Count(p.read(h.hooks.file), "dispatch hook "+h.Name); !h.hooks.plugin && n != len(h.hooks.events) {
			t.Errorf("%s has %d hooks", h.Name, n)
		}
		p.undo()
		if left := p.files(); len(left) > 0 {
			t.Errorf("%s left %v", h.Name, left)
		}
	}
}

var emptyFiles = []struct{ host, file, text string }{
	{"claude-code", ".mcp.json", ""},
	{"claude-code", ".mcp.json", bom + "{ }\r\n"},
	{"claude-code", ".mcp.json", "// later"},
	{"claude-code", ".mcp.json", "{\n  \"mcpServers\": {}\n}\n"},
	{"claude-code", ".mcp.json", "{\r\n  \"mcpServers\": {\r\n  }\r\n}\r\n"},
	{"claude-code", ".mcp.json", `{"a": "hunter2", "mcpServers": null}`},
	{"claude-code", ".mcp.json", `{"mcpServers": { /* none */ }}`},
	{"claude-code", ".claude/settings.json", "{\n  \"hooks\": {\n    \"Stop\": [],\n    \"PreToolUse\": [ ]\n  }\n}\n"},
	{"codex", ".codex/config.toml", "\n"},
	{"codex", ".codex/hooks.json", `{"hooks": {}}`},
	{"cursor", ".cursor/hooks.json", "{\n  \"version\": 1\n}"},
	{"cursor", ".cursor/hooks.json", "{\n  \"hooks\": {}\n}"},
	{"gemini", ".gemini/settings.json", "{\n  \"hooks\": {},\n  \"key\": \"hunter2\",\n  \"mcpServers\": {}\n}"},
	{"opencode", "opencode.json", "{\n  \"$schema\": \"" + opencodeSchema + "\"\n}\n"},
}

func TestUndoRestoresWhatWasEmpty(t *testing.T) {
	for _, c := range emptyFiles {
		for _, way := range []string{"on this machine", "in a clone"} {
			p := newProject(t, c.host)
			p.write(c.file, c.text)
			before := p.files()
			if way == "in a clone" {
				p.commit()
			}
			p.setup()
			p.Room = "team"
			p.setup()
			for _, note := range must(filepath.Glob(filepath.Join(p.home, "setup", "*"))) {
				if strings.Contains(string(must(os.ReadFile(note))), "hunter2") {
					t.Errorf("the note on %q holds a setting", c.text)
				}
			}
			if way == "in a clone" {
				p.commit()
				p.home = t.TempDir()
			}
			p.undo()
			if after := p.files(); !maps.Equal(before, after) {
				t.Errorf("%s, %q became %q", way, before, after)
			}
			if notes := must(filepath.Glob(filepath.Join(p.home, "setup", "*"))); notes != nil {
				t.Errorf("undo left %v", notes)
			}
		}
	}
}

func TestSecretsArePassedOnToARoomElsewhere(t *testing.T) {
	for _, c := range []struct{ host, room, before, want string }{
		{"codex", "https://room.example.com", "", `env_vars = ["DISPATCH_TOKEN"]`},
		{"codex", "postgres://db/rooms", ourTable + "env_vars = ['MINE']\n[b]\n", `env_vars = ["MINE","PGPASSWORD","PGPASSFILE"]` + "\n[b]"},
		{"codex", "postgres://db/rooms", ourTable + "[mcp_servers.dispatch.env]\nPGPASSWORD = 'x'", "env_vars = [\"PGPASSFILE\"]\n[mcp"},
		{"gemini", "https://room.example.com", "", `"DISPATCH_TOKEN": "$DISPATCH_TOKEN"`},
		{"gemini", "postgresql://db/rooms", "", `"PGPASSWORD": "$PGPASSWORD"`},
	} {
		p := newProject(t, c.host)
		p.write(p.configs[0], c.before)
		p.Room = c.room
		p.setup()
		if got := p.read(p.configs[0]); !strings.Contains(got, c.want) {
			t.Errorf("want %s in:\n%s", c.want, got)
		}
	}
}

func TestPluginIsRenewedButAStrangersIsLeft(t *testing.T) {
	p := newProject(t, "opencode")
	p.setup()
	current := p.read(p.hooks.file)
	p.write(p.hooks.file, strings.ReplaceAll(current, "\n", "\r\n"))
	if must(p.Installed(p.Project)).OldHooks {
		t.Error("other line ends count as an old plugin")
	}
	p.write(p.hooks.file, current+"// as it once was\n")
	if !must(p.Installed(p.Project)).OldHooks {
		t.Error("an old plugin goes unnoticed")
	}
	p.setup()
	p.expect(p.hooks.file, current)

	p.write(p.hooks.file, "// mine\n")
	if _, err := p.Plan(p.Wiring, p.home); err == nil {
		t.Error("setup would replace a stranger's plugin")
	}
	p.undo()
	p.expect(p.hooks.file, "// mine\n")
}

func TestDesktopConfigOfThePackagedBuild(t *testing.T) {
	p := newProject(t, "claude-desktop")
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, p.path("user"))
	}
	t.Setenv("LOCALAPPDATA", p.path("local"))
	expect := func(want string) {
		t.Helper()
		if got := must(p.configPath("")); got != want {
			t.Errorf("the config is %s, not %s", got, want)
		}
	}
	usual := filepath.Join(must(os.UserConfigDir()), "Claude", "claude_desktop_config.json")
	const packaged = "local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json"
	expect(usual)
	p.check(os.MkdirAll(p.path("local/Packages/Claude_abc"), 0o755))
	expect(p.path(packaged))
	p.write(must(filepath.Rel(p.Project, usual)), "{}")
	expect(usual) // a new file in the package would hide this one's servers
	p.write(packaged, "{}")
	expect(p.path(packaged))
}
