//go:build unix

package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/hosts"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newJob puts empty programs of the hosts' names on PATH.
func newJob(t *testing.T) (job Job, home string) {
	bin, home := t.TempDir(), t.TempDir()
	for _, h := range hosts.All() {
		if h.Executable() != "" {
			check(t, os.WriteFile(filepath.Join(bin, h.Executable()), nil, 0o700))
		}
	}
	t.Setenv("PATH", bin)
	return Job{
		Worktree: t.TempDir(), Scratch: t.TempDir(), Dispatch: []string{"/bin/dispatch", "--room", "ours"},
		Seat: "api", Need: 7, Prompt: "The need's words", Check: "make test",
		Env: []string{"HOME=" + home, "CLAUDECODE=1", "CLAUDE_PROJECT_DIR=/elsewhere", "DISPATCH_SEAT=boss", "DISPATCH_TOKEN=dummy-token"},
	}, home
}

// filesIn returns the text of a folder's own files, which must be private.
func filesIn(t *testing.T, dir string) string {
	var all strings.Builder
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		text, err := os.ReadFile(path)
		all.Write(text)
		return err
	}))
	return all.String()
}

func TestEveryHostIsGivenTheRoomAndNoBypass(t *testing.T) {
	bypass := regexp.MustCompile(`(?i)bypass|danger|yolo|--force|--auto\b|full-access`)
	for _, name := range Names() {
		job, home := newJob(t)
		job.Allow = []string{"npm ci", "webfetch", "Bash(go vet *)", home}
		var l Launch
		for range 2 { // a scratch folder can be used again
			var err error
			l, err = named(t, name).Launch(job)
			check(t, err)
		}
		argv, files := strings.Join(l.Argv, " "), filesIn(t, job.Scratch)
		all := argv + strings.Join(l.Env, " ") + files
		wanted := []string{`"--seat"`, `"ours"`, "hook", "DISPATCH_SEAT=api", "DISPATCH_NEED=7", "PWD=" + job.Worktree}
		if name != "codex" {
			wanted = append(wanted, "make", "npm", "diff")
		}
		for _, want := range wanted {
			if !strings.Contains(all, want) {
				t.Errorf("%s is not given %s", name, want)
			}
		}
		for _, unwanted := range []string{"CLAUDECODE", "/elsewhere", "boss", "git commit", job.Prompt} {
			if strings.Contains(all, unwanted) {
				t.Errorf("%s is given %s", name, unwanted)
			}
		}
		if found := bypass.FindString(strings.ReplaceAll(argv, t.Name(), "")); found != "" {
			t.Errorf("%s is started with %s", name, found)
		}
		if strings.Contains(argv+files, "dummy-token") || l.Stdin != job.Prompt {
			t.Errorf("%s is given a secret, or the input %q", name, l.Stdin)
		}
		if entries, _ := os.ReadDir(job.Worktree); len(entries) > 0 {
			t.Errorf("%s changes the worktree", name)
		}
	}
}

func TestGeminiKeepsThePersonsSignInAndSettings(t *testing.T) {
	job, home := newJob(t)
	own := filepath.Join(home, ".gemini")
	const settings = "// Mine\n{\"policyPaths\": [\"/ours\"], \"model\": {\"name\": \"mine\"}, \"hooks\": {\"BeforeTool\": [{\"hooks\": [{\"command\": \"guard\"}]}]}}"
	for name, text := range map[string]string{"settings.json": settings, "oauth_creds.json": "signed in", "policies/mine.toml": "my rule"} {
		check(t, write(filepath.Join(own, name), text))
	}
	before := filesIn(t, home)
	for range 2 {
		_, err := named(t, "gemini").Launch(job)
		check(t, err)
	}
	for name, want := range map[string]string{"settings.json": `(?s)"/ours".*dispatch-run.toml.*"mine".*"guard".*hook gemini before`, "oauth_creds.json": "signed in", "policies/mine.toml": "my rule"} {
		text, err := os.ReadFile(filepath.Join(job.Scratch, "gemini", ".gemini", name))
		if err != nil || !regexp.MustCompile(want).Match(text) {
			t.Errorf("%s holds %s, %v", name, text, err)
		}
	}
	if strings.Contains(filesIn(t, job.Scratch), "signed in") {
		t.Error("the sign-in was copied")
	}
	check(t, os.RemoveAll(job.Scratch))
	if after := filesIn(t, home); after != before {
		t.Errorf("the person's files have become:\n%s", after)
	}

	check(t, write(filepath.Join(own, "settings.json"), "{broken"))
	if _, err := named(t, "gemini").Launch(job); err == nil || !strings.Contains(err.Error(), filepath.Join(own, "settings.json")) {
		t.Errorf("with broken settings: %v", err)
	}
}

func TestClaudeCodeIsGivenItsShareOfTheBudget(t *testing.T) {
	job, _ := newJob(t)
	job.MaxUSD = 0.25
	l, err := named(t, "Claude Code").Launch(job)
	check(t, err)
	if !strings.Contains(strings.Join(l.Argv, " "), "--max-budget-usd 0.25 ") {
		t.Errorf("it is started as %q", l.Argv)
	}
}

func TestCommandsOfAShellLine(t *testing.T) {
	for line, want := range map[string][]string{
		"":                                   nil,
		"  go  test ./...\r\n":               {"go test ./..."},
		"cd web && npm test 2>&1 | tail -n5": {"cd web", "npm test", "tail -n5"},
		`(make; make check) >"a log" || :`:   {"make", "make check", ":"},
		`sh -c 'a && b > c' "d;\"e" f\;`:     {`sh -c 'a && b > c' "d;\"e" f\;`},
		"go vet $(go list ./...) &>log":      {"go vet $(go list ./...)"},
	} {
		if got := commandsIn(line); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", line, got)
		}
	}
}

func TestCredentialsAreNamedAndNotShown(t *testing.T) {
	env := []string{"OPENAI_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy", "ANTHROPIC_AUTH_TOKEN=", "CLAUDE_CODE_USE_BEDROCK=1", "HOME=/"}
	if got := named(t, "claude-code").Credentials(env); !slices.Equal(got, []string{"ANTHROPIC_API_KEY", "CLAUDE_CODE_USE_BEDROCK"}) {
		t.Errorf("for Claude Code: %q", got)
	}
	if got := Command([]string{"agent"}).Credentials(env); len(got) != 3 {
		t.Errorf("for a plain command: %q", got)
	}
}

func TestProgramIsFoundBeforeTheFolderChanges(t *testing.T) {
	job, home := newJob(t)
	t.Chdir(home)
	command := Command([]string{"./agent", "--fast"})
	if err := command.Check(); err == nil || !strings.Contains(err.Error(), "./agent") {
		t.Errorf("for a missing program: %v", err)
	}
	check(t, os.WriteFile("agent", nil, 0o700))
	l, err := command.Launch(job)
	check(t, err)
	if !slices.Equal(l.Argv, []string{filepath.Join(home, "agent"), "--fast"}) {
		t.Errorf("it is started as %q", l.Argv)
	}
	for _, name := range []string{"vscode", "emacs"} {
		if _, err := Named(name); err == nil || !strings.HasSuffix(err.Error(), "claude-code, codex, cursor, gemini, opencode") {
			t.Errorf("for %s: %v", name, err)
		}
	}
}
