//go:build unix

package hosttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"dispatchroom/internal/testbin"
)

// patience is how long a test waits for a host, which may start slowly on a loaded machine.
const patience = 2 * time.Minute

// A Site is a user's machine: a new home folder, a git project with one commit, and dispatch and
// the hosts on PATH. The hosts have dummy keys, and reach nothing but the model.
type Site struct {
	Home, Project string
	Env           []string
	Model         *Model

	t *testing.T
}

// NewSite returns a site that lasts as long as the test.
func NewSite(t *testing.T) *Site {
	t.Helper()
	if programs == "" {
		t.Fatal("call hosttest.Main from TestMain")
	}
	testbin.Program(t, "git")
	testbin.Node(t)
	// Not t.TempDir: hosts make sockets in here, whose paths must be short.
	top, err := os.MkdirTemp("", "site-")
	s := &Site{t: t}
	s.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(top) }) // a host's helper may still be writing
	top, err = filepath.EvalSymlinks(top)
	s.check(err)
	s.Home, s.Project, s.Model = filepath.Join(top, "home"), filepath.Join(top, "project"), newModel(t)
	bin, tmp := filepath.Join(top, "bin"), filepath.Join(top, "tmp")
	for _, dir := range []string{s.Home, s.Project, bin, tmp} {
		s.check(os.Mkdir(dir, 0o700))
	}
	s.check(os.Symlink(testbin.Path(t), filepath.Join(bin, "dispatch")))
	s.Env = []string{"HOME=" + s.Home, "TMPDIR=" + tmp, "PATH=" + bin + ":" + os.Getenv("PATH")}
	s.pointAtModel()
	s.Write(filepath.Join(s.Home, ".gitconfig"), "[user]\nname = test\nemail = test@example.com\n")
	s.Write("README", "A project.\n")
	s.Sh("git init --quiet --initial-branch main && git add . && git commit --quiet -m Start")
	return s
}

// pointAtModel also turns off telemetry and update checks. The model is the proxy and the npm
// registry too, and refuses what comes to it as either.
func (s *Site) pointAtModel() {
	url := s.Model.URL
	s.Env = append(s.Env,
		"HTTP_PROXY="+url, "HTTPS_PROXY="+url, "NO_PROXY=127.0.0.1", "npm_config_registry="+url, "SCRIPTED_MODEL="+url,
		"ANTHROPIC_BASE_URL="+url+"/claude-code", "ANTHROPIC_API_KEY=dummy",
		"CLAUDE_CODE_MAX_RETRIES=3", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"SCRIPTED_KEY=dummy",
		"GOOGLE_GEMINI_BASE_URL="+url+"/gemini", "GEMINI_API_KEY=dummy", "GEMINI_MODEL=gemini-2.5-pro",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
	)
	s.Write(filepath.Join(s.Home, ".codex", "config.toml"), fmt.Sprintf(`model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true # where the whole site lies
features = { plugins = false, apps = false }
model_providers.scripted = { name = "scripted", base_url = "%s/codex/v1", env_key = "SCRIPTED_KEY", wire_api = "responses" }
`, url))
	s.Write(filepath.Join(s.Home, ".gemini", "settings.json"), `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"maxAttempts": 2, "enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`)
	s.Write(filepath.Join(s.Home, ".config", "opencode", "opencode.json"), fmt.Sprintf(`{
  "model": "anthropic/claude-sonnet-4-5", "enabled_providers": ["anthropic"], "autoupdate": false, "share": "disabled",
  "provider": {"anthropic": {"options": {"baseURL": "%s/opencode/v1", "apiKey": "dummy"}}}
}`, url))
}

func (s *Site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Path returns a path that may be relative to the project as an absolute one.
func (s *Site) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Project, name)
}

// Write writes a file, and the folders above it.
func (s *Site) Write(name, text string) {
	s.t.Helper()
	s.check(os.MkdirAll(filepath.Dir(s.Path(name)), 0o700))
	s.check(os.WriteFile(s.Path(name), []byte(text), 0o600))
}

// Exists reports whether there is a file.
func (s *Site) Exists(name string) bool {
	_, err := os.Stat(s.Path(name))
	return err == nil
}

func (s *Site) command(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir, cmd.Env = s.Project, s.Env
	return cmd
}

// Sh runs a shell line in the project, which must succeed, and returns its trimmed output.
func (s *Site) Sh(line string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := s.command(line)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", line, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// A Process is a shell line that runs beside the test.
type Process struct {
	t     *testing.T
	log   string
	ended chan struct{}
	err   error
}

// Start starts a shell line in the project. At the test's end its process group is ended, and
// if the test failed its output is shown.
func (s *Site) Start(line string) *Process {
	s.t.Helper()
	log, err := os.CreateTemp(filepath.Dir(s.Home), "output-")
	s.check(err)
	cmd := s.command("trap : TERM; " + line) // so that the shell ends after its command
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	s.check(cmd.Start())
	s.check(log.Close())
	p := &Process{t: s.t, log: log.Name(), ended: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	s.t.Cleanup(func() {
		p.end(cmd.Process.Pid)
		if s.t.Failed() {
			s.t.Logf("%s\nprinted:\n%s", line, p.Output())
		}
	})
	return p
}

// end gives a supervisor time to end the groups that it has started.
func (p *Process) end(group int) {
	_ = syscall.Kill(-group, syscall.SIGTERM) // it may have ended
	select {
	case <-p.ended:
	case <-time.After(10 * time.Second):
	}
	_ = syscall.Kill(-group, syscall.SIGKILL) // likewise
}

// Output returns what the process has printed so far, on both streams.
func (p *Process) Output() string {
	out, _ := os.ReadFile(p.log) // only the test's end removes it
	return string(out)
}

// Await waits until the process has printed some text.
func (p *Process) Await(text string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !strings.Contains(p.Output(), text); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("it has not printed %q", text)
		}
	}
}

// Wait waits for the process to end, and returns its error.
func (p *Process) Wait() error {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatal("it has not ended")
	}
	return p.err
}
