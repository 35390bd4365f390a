package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

// TestScripts runs the transcripts in testdata/script against the real binary.
// Each starts in a project folder of its own, with an empty home folder.
func TestScripts(t *testing.T) {
	t.Parallel()
	path := testbin.Path(t)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("HOME", home)
			env.Setenv("USERPROFILE", home)
			env.Setenv("BINARY", path)
			env.Setenv("TZ", "UTC")
			env.Setenv("nl", "\n")
			env.Setenv("PATH", filepath.Dir(path)+string(os.PathListSeparator)+env.Getenv("PATH"))
			return os.Mkdir(home, 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":   exits,
			"capture": capture,
			"tool":    tool,
		},
	})
}

// exits is "exits CODE PROGRAM ARGS...": exec, expecting exactly that exit code.
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGS...")
	}
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}

// capture is "capture NAME PATTERN": it sets a variable to the pattern's first group in the last output.
func capture(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: capture NAME PATTERN")
	}
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// tool is "[!] tool [FLAGS... --] NAME KEY=VALUE...": an agent starts `dispatch mcp`
// with the flags, makes one call, which must succeed or with ! be refused, and leaves.
func tool(ts *testscript.TestScript, neg bool, args []string) {
	split := slices.Index(args, "--")
	cmd := exec.Command(ts.Getenv("BINARY"), append([]string{"mcp"}, args[:max(split, 0)]...)...)
	cmd.Dir = ts.MkAbs(".")
	cmd.Env = append(testbin.Env(ts.Getenv("HOME")), "CLAUDE_PROJECT_DIR="+ts.Getenv("CLAUDE_PROJECT_DIR"))
	arguments := mcptest.Args{}
	for _, pair := range args[split+2:] {
		key, value, _ := strings.Cut(pair, "=")
		arguments[key] = value
	}
	agent, err := mcptest.Spawn(cmd)
	ts.Check(err)
	_, err = agent.Initialize()
	ts.Check(err)
	result, err := agent.Call(args[split+1], arguments)
	ts.Check(errors.Join(err, agent.Close()))
	_, err = fmt.Fprintln(ts.Stdout(), result.Text)
	ts.Check(err)
	if result.IsError != neg {
		ts.Fatalf("refused: %v", result.IsError)
	}
}
