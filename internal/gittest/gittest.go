// Package gittest makes real git repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Isolate keeps this process and its children from the machine's git settings. Call it in TestMain.
func Isolate() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") || name == "EMAIL" {
			_ = os.Unsetenv(name) // fails only for a malformed name
		}
	}
	_ = os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
}

// A Repo is a worktree or bare repository. Its methods end the test if they fail.
type Repo struct {
	T   testing.TB
	Dir string
}

// Folder returns a path in a new temporary folder, with symbolic links resolved. Nothing is there yet.
func Folder(t testing.TB, name string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, name)
}

// New makes a repository called shop, on the branch main, with no commit.
func New(t testing.TB, flags ...string) Repo {
	t.Helper()
	r := Repo{t, Folder(t, "shop")}
	Repo{t, filepath.Dir(r.Dir)}.Git(append([]string{"init", "-q", "-b", "main", "shop"}, flags...)...)
	r.configure()
	return r
}

// Clone clones the repository.
func (r Repo) Clone(flags ...string) Repo {
	r.T.Helper()
	clone := Repo{r.T, Folder(r.T, "clone")}
	r.Git(append([]string{"clone", "-q", r.Dir, clone.Dir}, flags...)...)
	clone.configure()
	return clone
}

func (r Repo) configure() {
	r.T.Helper()
	const settings = "[user]\nname = api\nemail = api@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	path := r.Path(".git/config")
	if _, err := os.Stat(path); err != nil {
		path = r.Path("config")
	}
	present, err := os.ReadFile(path)
	r.check(err)
	r.check(os.WriteFile(path, append(present, settings...), 0o666))
}

// Worktree adds a worktree on a new branch from HEAD.
func (r Repo) Worktree(branch string) Repo {
	r.T.Helper()
	linked := Repo{r.T, Folder(r.T, "linked")}
	r.Git("worktree", "add", "-q", "-b", branch, linked.Dir)
	return linked
}

// Command prepares a git command in the repository.
func (r Repo) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "protocol.file.allow=always"}, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_EDITOR=:"}
	return cmd
}

// Git runs git, and returns its output without the space around it.
func (r Repo) Git(args ...string) string {
	r.T.Helper()
	return r.Feed("", args...)
}

// Feed is [Repo.Git] with a standard input.
func (r Repo) Feed(input string, args ...string) string {
	r.T.Helper()
	var stderr strings.Builder
	cmd := r.Command(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.T.Fatalf("git %q: %v\n%s%s", args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Path returns the full path of a file in the worktree.
func (r Repo) Path(name string) string { return filepath.Join(r.Dir, filepath.FromSlash(name)) }

// Write writes files, given as name and content in turn.
func (r Repo) Write(files ...string) {
	r.T.Helper()
	for i := 0; i < len(files); i += 2 {
		r.check(os.MkdirAll(filepath.Dir(r.Path(files[i])), 0o777))
		r.check(os.WriteFile(r.Path(files[i]), []byte(files[i+1]), 0o666))
	}
}

// Read returns a file's content, or "" if there is no such file.
func (r Repo) Read(name string) string {
	content, _ := os.ReadFile(r.Path(name))
	return string(content)
}

// Commit writes files as [Repo.Write] does, commits everything, and returns the commit.
func (r Repo) Commit(files ...string) string {
	r.T.Helper()
	r.Write(files...)
	r.Git("add", "-A")
	r.Git("commit", "-q", "--allow-empty", "-m", "Change "+strings.Join(files[:min(len(files), 1)], ""))
	return r.Git("rev-parse", "HEAD")
}

// Hook installs a shell script as a hook of a first worktree's repository.
func (r Repo) Hook(name, script string) {
	r.T.Helper()
	r.Write(".git/hooks/"+name, "#!/bin/sh\n"+script+"\n")
	r.check(os.Chmod(r.Path(".git/hooks/"+name), 0o777))
}

func (r Repo) check(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}
