//go:build unix

// Package examples tests the examples, each as its comment tells a user to run it.
package examples

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

// The headless hosts' programs. Under one of these names, the test binary is a scripted agent.
var hostPrograms = map[string]string{
	"claude": "claude-code", "codex": "codex", "cursor-agent": "cursor", "gemini": "gemini", "opencode": "opencode",
}

func TestMain(m *testing.M) {
	if host, ok := hostPrograms[filepath.Base(os.Args[0])]; ok {
		actAsAgent(host, os.Args[1:])
		return
	}
	os.Exit(m.Run())
}

// actAsAgent starts the server that its config names, and does what its prompt, the last argument, asks.
func actAsAgent(host string, args []string) {
	runs := must(os.OpenFile(filepath.Join(os.Getenv("HOME"), "runs"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	must(runs.WriteString(host + "\n"))

	var config []byte
	if i := slices.Index(args, "--mcp-config"); i >= 0 && json.Valid([]byte(args[i+1])) {
		config = []byte(args[i+1])
	} else {
		config = must(os.ReadFile(hostConfigs[host].file))
	}
	argv := serverIn(config, hostConfigs[host].key, must(os.Getwd()))
	server := exec.Command(argv[0], argv[1:]...)
	server.Env = testbin.Env(os.Getenv("HOME"))
	client := must(mcptest.Spawn(server))
	must(client.Initialize())
	call := func(tool string, args mcptest.Args) string {
		result := must(client.Call(tool, args))
		if result.IsError {
			panic(tool + ": " + result.Text)
		}
		return result.Text
	}

	prompt, join := args[len(args)-1], mcptest.Args{}
	if asked := regexp.MustCompile(`join with handle (\S+) and autonomy (\w+)`).FindStringSubmatch(prompt); asked != nil {
		join = mcptest.Args{"handle": asked[1], "autonomy": asked[2]}
	}
	call("join", join)
	for n, got := 1, call("claim", nil); strings.Contains(got, "Finish with done"); n++ {
		got = call("done", mcptest.Args{"shipped": fmt.Sprint("work ", n, " of ", os.Getpid()), "claim": true})
	}
	if err := errors.Join(client.Close(), runs.Close()); err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user has an empty home folder and a git project, with dispatch and the scripted agents on PATH.
type user struct {
	*testing.T
	home, project, bin string
}

func newUser(t *testing.T) *user {
	u := &user{t, t.TempDir(), filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "my project's"), t.TempDir()}
	check(t, os.Mkdir(u.project, 0o755))
	check(t, os.Symlink(testbin.Path(t), filepath.Join(u.bin, "dispatch")))
	for name := range hostPrograms {
		check(t, os.Symlink(must(os.Executable()), filepath.Join(u.bin, name)))
	}
	testbin.Program(t, "git")
	u.sh("git init --quiet && git -c user.name=test -c user.email=test@example.com commit --quiet --allow-empty -m Start")
	return u
}

// command prepares a shell line in the project. The arguments are $0, $1 and so on.
func (u *user) command(line string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), "sh", append([]string{"-c", line}, args...)...)
	cmd.Dir, cmd.Env = u.project, []string{"HOME=" + u.home, fmt.Sprintf("PATH=%s:%s", u.bin, os.Getenv("PATH"))}
	return cmd
}

func (u *user) sh(line string, args ...string) string {
	u.Helper()
	var stderr strings.Builder
	cmd := u.command(line, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.Fatalf("%s %q: %v\n%s%s", line, args, err, out, &stderr)
	}
	return string(out)
}

type need struct {
	N                    int
	Title, State, Holder string
}

func (u *user) needs() []need {
	var ledger struct{ Needs []need }
	check(u.T, json.Unmarshal([]byte(u.sh(`"$0" ledger --all --json`, testbin.Path(u))), &ledger))
	slices.SortFunc(ledger.Needs, func(a, b need) int { return cmp.Compare(a.N, b.N) })
	return ledger.Needs
}

// expectDone checks that the room has n needs, all done, and that its record verifies.
func (u *user) expectDone(n int) []need {
	u.Helper()
	needs := u.needs()
	if len(needs) != n || slices.ContainsFunc(needs, func(n need) bool { return n.State != "done" }) {
		u.Fatalf("want %d needs, all done: %+v", n, needs)
	}
	u.sh("dispatch verify")
	return needs
}

// runs counts the starts of scripted agents.
func (u *user) runs() int {
	log, _ := os.ReadFile(filepath.Join(u.home, "runs")) // there is none before the first
	return strings.Count(string(log), "\n")
}
