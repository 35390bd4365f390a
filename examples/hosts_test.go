//go:build unix

package examples

import (
	"bufio"
	"encoding/json"
	"flag"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

var update = flag.Bool("update", false, "write the hosts folder again")

// Where each host's documentation says that it looks, written down apart from setup's own table.
var hostConfigs = map[string]struct {
	file, key string
	anywhere  bool // it may start servers outside the project
}{
	"claude-code":    {".mcp.json", "mcpServers", false},
	"codex":          {".codex/config.toml", "mcp_servers", false},
	"cursor":         {".cursor/mcp.json", "mcpServers", true},
	"gemini":         {".gemini/settings.json", "mcpServers", false},
	"vscode":         {".vscode/mcp.json", "servers", true},
	"opencode":       {"opencode.json", "mcp", false},
	"claude-desktop": {"claude_desktop_config.json", "mcpServers", true},
}

// configDir is the folder that holds the host's config.
func (u *user) configDir(host string) string {
	if host != "claude-desktop" {
		return u.project
	}
	if mac := filepath.Join(u.home, "Library", "Application Support", "Claude"); exists(mac) {
		return mac
	}
	return filepath.Join(u.home, ".config", "Claude")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// serverIn reads the dispatch server's command line from a config, as a host would.
func serverIn(config []byte, key, project string) []string {
	unmarshal := json.Unmarshal
	if key == "mcp_servers" {
		unmarshal = toml.Unmarshal
	}
	var file map[string]any
	if err := unmarshal(config, &file); err != nil {
		panic(err)
	}
	entry := file[key].(map[string]any)["dispatch"].(map[string]any)
	words, oneList := entry["command"].([]any)
	if !oneList {
		words = append([]any{entry["command"]}, entry["args"].([]any)...)
	}
	var argv []string
	for _, word := range words {
		argv = append(argv, strings.ReplaceAll(word.(string), "${workspaceFolder}", project))
	}
	return argv
}

func TestHostExamplesAreWhatSetupWrites(t *testing.T) {
	testbin.Slow(t)
	files := func(dir string) map[string]string {
		found := map[string]string{}
		check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if name == ".git" {
				return fs.SkipDir
			}
			if err == nil && !entry.IsDir() {
				found[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
			}
			return err
		}))
		return found
	}
	for host := range hostConfigs {
		u := newUser(t)
		u.sh("dispatch setup --yes " + host)
		example, written := filepath.Join("hosts", host), files(u.configDir(host))
		for name, text := range written {
			written[name] = strings.NewReplacer(u.project, "/path/to/project", u.bin, "/usr/local/bin").Replace(text)
			if *update {
				check(t, os.MkdirAll(filepath.Dir(filepath.Join(example, name)), 0o755))
				check(t, os.WriteFile(filepath.Join(example, name), []byte(written[name]), 0o644))
			}
		}
		if !maps.Equal(written, files(example)) {
			t.Errorf("%s is stale; run go test ./examples -update. Setup wrote %v", example, written)
		}
	}
}

func TestEachHostStartsTheServerWithOnlyHomeAndPath(t *testing.T) {
	testbin.Slow(t)
	for _, onPath := range []bool{true, false} {
		u := newUser(t)
		if !onPath {
			check(t, os.Remove(filepath.Join(u.bin, "dispatch")))
		}
		for host, c := range hostConfigs {
			u.sh(`"$0" setup --yes `+host, testbin.Path(t))
			argv := serverIn(must(os.ReadFile(filepath.Join(u.configDir(host), c.file))), c.key, u.project)
			server := exec.Command("env", append([]string{"-i", "HOME=" + u.home, "PATH=" + u.bin}, argv...)...)
			if server.Dir = u.project; c.anywhere {
				server.Dir = "/"
			}
			agent := mcptest.Start(t, server)
			agent.OK("join", mcptest.Args{"handle": host})
			agent.OK("need", mcptest.Args{"title": "From " + host})
			check(t, agent.Close())
		}
		if needs := u.needs(); len(needs) != len(hostConfigs) {
			t.Errorf("the hosts do not share the project's room, which has %+v", needs)
		}
	}
}

func TestHookLinesRunAsWritten(t *testing.T) {
	testbin.Slow(t)
	u := newUser(t)
	check(t, os.Remove(filepath.Join(u.bin, "dispatch")))
	u.home = filepath.Join(u.home, "a home's name") // The lines name the copy in here.
	u.sh(`"$0" mcp --seat api && "$0" pause api 'hold on' --as owner`, testbin.Path(t))
	for host, file := range map[string]string{
		"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "cursor": ".cursor/hooks.json",
		"gemini": ".gemini/settings.json", "vscode": ".github/hooks/dispatch.json",
	} {
		u.sh(`"$0" setup --yes `+host, testbin.Path(t))
		config := must(os.ReadFile(filepath.Join(u.project, file)))
		hooks := regexp.MustCompile(`"command": (".* hook .* (?:start|tool)(?: ; exit 0)?")`).FindAllSubmatch(config, -1)
		if len(hooks) < 2 {
			t.Fatalf("%s has %d hooks that answer", file, len(hooks))
		}
		for _, hook := range hooks {
			var line string
			check(t, json.Unmarshal(hook[1], &line))
			if answer := u.sh(line); !json.Valid([]byte(answer)) || !strings.Contains(answer, "hold on") {
				t.Errorf("%s answered %q", line, answer)
			}
		}
	}
}

func TestSchedulerLinesRunAsGiven(t *testing.T) {
	testbin.Slow(t)
	for _, host := range hostPrograms {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			line := regexp.MustCompile(`(?m)^  cd .*$`).FindString(u.sh("dispatch setup --yes " + host))
			wake := u.command(line)
			wake.Dir, wake.SysProcAttr = u.home, &syscall.SysProcAttr{Setpgid: true}
			log := bufio.NewScanner(must(wake.StderrPipe()))
			check(t, wake.Start())
			defer func() {
				check(t, syscall.Kill(-wake.Process.Pid, syscall.SIGTERM))
				_ = wake.Wait() // the shell dies of the signal
			}()
			await := func(want string) {
				var seen string
				for !strings.Contains(seen, want) {
					if !log.Scan() || strings.Contains(seen, "the run ") {
						t.Fatalf("%s\ndid not say %q:\n%s", line, want, seen)
					}
					seen += log.Text() + "\n"
				}
			}
			await("waiting for news")
			u.sh("dispatch need 'Fix the build' --as owner")
			await("the run ended")
			u.expectDone(1)
		})
	}
}
