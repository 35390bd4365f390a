// Package git is the one way in which the product runs the git program.
//
// Every command has a time limit, asks nobody anything, takes no lock that it
// can do without, and ignores the variables by which a parent git would point
// it at another repository. Names and paths are never read as options. A
// failure is an [*Error], whose kind says who can mend it.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	// quickLimit bounds a command that only reads or writes git's own files.
	quickLimit = time.Minute
	// slowLimit bounds one that may run hooks, fill a worktree or use the network.
	slowLimit = 30 * time.Minute
	// stopGrace is how long a command that is told to stop has to remove its lock files.
	stopGrace = 5 * time.Second
)

// A Repo is the top folder of a worktree or of a bare repository. If the folder
// is neither, commands fail: they never act on a repository above it.
type Repo struct {
	// Dir is absolute.
	Dir string
	// Hooks, if set, is the folder of hooks to use, whatever the worktree's own files say.
	Hooks string
	// Keep, if set, is inherited by each command, so that a lock on it outlasts
	// this process for as long as one of them does. Windows hands no lock down.
	Keep *os.File
}

// At returns the same options for another folder.
func (r Repo) At(dir string) Repo {
	r.Dir = dir
	return r
}

// A Command is one run of git. Its methods add to it and return it.
type Command struct {
	repo         Repo
	options      []string // git's own, before the subcommand
	args         []string
	names, paths []string
	env          []string
	input        string
	slow         bool
}

// Command starts a command from a subcommand and its options. Whatever comes from
// outside the program goes in [Command.Names], [Command.Paths] or [Command.Input].
func (r Repo) Command(args ...string) *Command { return &Command{repo: r, args: args} }

// Names adds revisions, refs or remotes. One that could pass for an option fails the command.
func (c *Command) Names(names ...string) *Command {
	c.names = append(c.names, names...)
	return c
}

// Paths adds paths, which stand for themselves and are no patterns.
func (c *Command) Paths(paths ...string) *Command {
	c.paths = append(c.paths, paths...)
	return c
}

// Config overrides settings, each given as NAME=VALUE.
func (c *Command) Config(settings ...string) *Command {
	for _, setting := range settings {
		c.options = append(c.options, "-c", setting)
	}
	return c
}

// Env adds variables, each given as NAME=VALUE.
func (c *Command) Env(variables ...string) *Command {
	c.env = append(c.env, variables...)
	return c
}

// Input sets the standard input, which is otherwise empty.
func (c *Command) Input(text string) *Command {
	c.input = text
	return c
}

// Slow marks a command that may run hooks, fill a worktree or use the network.
// It gets a longer limit, and a hook that fails it is named in its error.
func (c *Command) Slow() *Command {
	c.slow = true
	return c
}

// Run runs the command.
func (c *Command) Run(ctx context.Context) error {
	_, err := c.Output(ctx)
	return err
}

// Line returns the command's output without its last line end.
func (c *Command) Line(ctx context.Context) (string, error) {
	out, err := c.Output(ctx)
	return strings.TrimSuffix(out, "\n"), err
}

// Lines returns the lines of the command's output.
func (c *Command) Lines(ctx context.Context) ([]string, error) {
	out, err := c.Output(ctx)
	return split(out, "\n"), err
}

// Records returns the output of a command that ends each record with a zero byte.
func (c *Command) Records(ctx context.Context) ([]string, error) {
	out, err := c.Output(ctx)
	return split(out, "\x00"), err
}

// Test runs a command that answers no with the exit code 1.
func (c *Command) Test(ctx context.Context) (bool, error) {
	err := c.Run(ctx)
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

func saidNo(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Kind == Failed && failure.Code == 1
}

// Output returns what the command wrote to standard output, even if it failed.
func (c *Command) Output(ctx context.Context) (string, error) {
	var out bytes.Buffer
	err := c.run(ctx, func(cmd *exec.Cmd) error {
		cmd.Stdout = &out
		if c.input != "" {
			cmd.Stdin = strings.NewReader(c.input)
		}
		return cmd.Run()
	})
	return out.String(), err
}

// run prepares the process, has drive start it and wait for it, and explains a failure.
func (c *Command) run(parent context.Context, drive func(*exec.Cmd) error) error {
	args, err := c.commandLine()
	if err != nil {
		return err
	}
	limit := quickLimit
	if c.slow {
		limit = slowLimit
	}
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()

	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, stopGrace
	cmd.Env = slices.Concat(Environ(), unattended, []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(c.repo.Dir)}, c.env)
	detach(cmd, c.repo.Keep)
	var trace string
	if c.slow {
		folder, err := os.MkdirTemp("", "dispatch-git-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(folder) }()
		trace = filepath.Join(folder, "trace")
		cmd.Env = append(cmd.Env, "GIT_TRACE2_EVENT="+trace)
	}

	err = drive(cmd)
	switch {
	case err == nil:
		return nil
	case c.slow && errors.Is(err, exec.ErrWaitDelay):
		return nil // git succeeded, and a hook left something running that holds its output open
	case errors.Is(parent.Err(), context.Canceled):
		return parent.Err()
	case ctx.Err() != nil:
		return &Error{Kind: TimedOut, Command: c.args[0]}
	}
	return explain(c.args[0], err, stderr.String(), trace)
}

func (c *Command) commandLine() ([]string, error) {
	for _, name := range c.names {
		if name == "" || name[0] == '-' || strings.ContainsFunc(name, unicode.IsControl) {
			return nil, &Error{Kind: BadName, Command: c.args[0], Detail: fmt.Sprintf("%.80q", name)}
		}
	}
	global := append([]string{"-C", c.repo.Dir, "--no-optional-locks"}, c.options...)
	if c.repo.Hooks != "" {
		global = append(global, "-c", "core.hooksPath="+c.repo.Hooks)
	}
	if c.paths == nil {
		return slices.Concat(global, c.args, c.names), nil
	}
	return slices.Concat(global, []string{"--literal-pathspecs"}, c.args, c.names, []string{"--"}, c.paths), nil
}

// unattended keeps git and its helpers from prompting, and its messages in the language that [explain] reads.
var unattended = []string{
	"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GIT_EDITOR=:", "LANGUAGE=en",
}

// Environ returns this process's environment without the variables that tie git
// to one repository. A hook has them set, and they would lead a child's git
// there from any folder. Give it to every child that may run git.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasPrefix(name, "GIT_") && isLocal(name)
	})
}

func isLocal(variable string) bool {
	local, err := localVariables()
	return err != nil || slices.Contains(local, variable) // in doubt, it is
}

var localVariables = sync.OnceValues(func() ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), quickLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", "rev-parse", "--local-env-vars")
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	out, err := cmd.Output()
	return strings.Fields(string(out)), err
})

// CheckVersion refuses a git that is too old to land work with.
func CheckVersion(ctx context.Context) error {
	line, err := Repo{Dir: os.TempDir()}.Command("version").Line(ctx)
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(line, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 39 {
		return fmt.Errorf("this needs git 2.39 or later, and found %q", line)
	}
	return nil
}

// split cuts output into the items that end ends.
func split(out, end string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, end), end)
}

// Terminated is the input of a command that reads each item up to a zero byte.
func Terminated(items []string) string { return strings.Join(items, "\x00") + "\x00" }

// lines is the input of a command that reads one item a line.
func lines(items []string) string { return strings.Join(items, "\n") + "\n" }

// IsID reports whether s is a full SHA-1 or SHA-256 name as git writes it.
func IsID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}

// afterTab returns the path of an entry such as "MODE ID STAGE<tab>PATH".
func afterTab(entry string) string {
	_, path, _ := strings.Cut(entry, "\t")
	return path
}
