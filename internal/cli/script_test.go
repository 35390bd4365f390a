package cli

import (
	"encoding/json"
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
	testbin.Slow(t)
	t.Parallel()
	params := scriptParams(t)
	params.Dir = filepath.Join("testdata", "script")
	testscript.Run(t, params)
}

// TestScriptsAgainstAServer runs the transcripts that hold wherever the room is, as a person with a token and a home folder without rooms.
func TestScriptsAgainstAServer(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("these run against a local room too")
	}
	params := scriptParams(t)
	for _, name := range []string{"groom", "find", "settings"} {
		params.Files = append(params.Files, filepath.Join("testdata", "script", name+".txtar"))
	}
	local := params.Setup
	params.Setup = func(env *testscript.Env) error { return errors.Join(local(env), serveFor(env)) }
	testscript.Run(t, params)
}

// serveFor starts a server, and points a script's commands to it once it says where it listens.
func serveFor(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, ".server")
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(env.Getenv("BINARY"), append(args, "--home", home, "--room", "shop")...)
		cmd.Dir, cmd.Env = env.WorkDir, testbin.Env(home)
		return cmd
	}
	token, err := command("token", "owner", "--as", "owner").Output()
	if err != nil {
		return err
	}
	server := command("serve", "--listen", "127.0.0.1:0", "--json")
	stdout, err := server.StdoutPipe()
	if err = errors.Join(err, server.Start()); err != nil {
		return err
	}
	env.Defer(func() { _, _ = server.Process.Kill(), server.Wait() })
	var started struct{ URL string }
	err = json.NewDecoder(stdout).Decode(&started)
	env.Setenv("DISPATCH_ROOM", started.URL)
	env.Setenv("DISPATCH_TOKEN", strings.TrimSpace(string(token)))
	return err
}

func scriptParams(t *testing.T) testscript.Params {
	path := testbin.Path(t)
	return testscript.Params{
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
	}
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
