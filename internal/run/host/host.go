// Package host starts an agent host on one job, and reads what the host reports of it. It knows
// nothing of the room.
//
// A host needs no dispatch setup. The server's entry, the hooks and the permissions are passed as
// flags, as variables, or as files in a folder outside the worktree.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"dispatchroom/internal/hosts"
)

// A Host is a program that works on a prompt with nobody watching.
type Host struct {
	Name        string // as --host takes it, or a plain command's program
	Title       string // for people
	ReportsCost bool
	// Grants says what the agent may do, as a sentence. It is empty for a plain command.
	Grants string

	known   hosts.Host
	argv    []string
	adapter adapter
	warm    sync.Once
}

// An adapter is what differs between the hosts.
type adapter struct {
	reportsCost bool
	grants      string
	credentials []string // a trailing * stands for any ending
	// launch adds the host's arguments and variables, and writes its files.
	launch func(hosts.Host, Job, *Launch) error
	// warmUp are the arguments of a command that must have run before two of the host start at once.
	warmUp []string
	// read takes in one line of standard output, and reports whether it is a record of the host's.
	read func(*report, []byte) bool
	// exit, if not nil, sorts the host's exit code.
	exit func(code int) failure
}

const usualGrants = "Agents may edit their worktree, read git, run the check and use the room."

var adapters = map[string]adapter{
	"claude-code": claudeCode,
	"codex":       codex,
	"cursor":      cursor,
	"gemini":      gemini,
	"opencode":    openCode,
}

// Names lists the hosts that [Named] knows.
func Names() []string {
	return slices.DeleteFunc(hosts.Names(), func(name string) bool { return adapters[name].launch == nil })
}

// Named finds a host by its name or title, in any letter case.
func Named(name string) (*Host, error) {
	known, err := hosts.Named(name)
	choice := strings.Join(Names(), ", ")
	if err != nil {
		return nil, fmt.Errorf("unknown host %q. Choose one of: %s", name, choice)
	}
	a, ok := adapters[known.Name]
	if !ok {
		return nil, fmt.Errorf("%s cannot run with nobody watching. Choose one of: %s", known.Title, choice)
	}
	return &Host{
		Name: known.Name, Title: known.Title, ReportsCost: a.reportsCost, Grants: cmp.Or(a.grants, usualGrants),
		known: known, argv: []string{known.Executable()}, adapter: a,
	}, nil
}

// Command returns a host that is a plain command. It reads its prompt from standard input,
// reports no figures, and exits with [ExitRateLimited] to be started again later.
func Command(argv []string) *Host {
	h := &Host{argv: slices.Clone(argv)}
	for _, a := range adapters { // It may well start one of them.
		h.adapter.credentials = append(h.adapter.credentials, a.credentials...)
	}
	if len(argv) > 0 {
		h.Name = filepath.Base(argv[0])
		h.Title = h.Name
	}
	return h
}

// Plain reports whether the host is a plain command, which is given no server, hooks or permissions.
func (h *Host) Plain() bool { return h.adapter.launch == nil }

// ExitRateLimited is EX_TEMPFAIL, with which a plain command says that it has met a rate limit.
const ExitRateLimited = 75

// Check reports whether the host's program is there.
func (h *Host) Check() error {
	_, err := h.program()
	return err
}

// program returns an absolute path, since the host starts in another folder than this one.
func (h *Host) program() (string, error) {
	if len(h.argv) == 0 {
		return "", errors.New("there is no command to run")
	}
	path, err := exec.LookPath(h.argv[0])
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is not on PATH. Install it, or add its folder to PATH", h.argv[0])
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be run: %w", h.argv[0], errors.Unwrap(err))
	}
	return filepath.Abs(path)
}

// Credentials returns the names of the variables in env through which the host would bill someone.
func (h *Host) Credentials(env []string) []string { return namesIn(env, h.adapter.credentials) }

// A Job is one run of an agent.
type Job struct {
	Worktree string
	// Scratch is a private folder outside the worktree. It must last until the host has ended,
	// and may then be removed or used again.
	Scratch string
	// Dispatch is the binary, with the flags that find the room.
	Dispatch []string
	Seat     string
	Prompt   string
	Check    string // a shell line that the agent may run
	Need     int64
	// Allow lists more that the agent may do: commands, folders, and rules in the host's own words.
	Allow []string
	// MaxUSD, if above zero, is passed to a host that can keep to a limit.
	MaxUSD float64
	// Env is the whole environment to start from. Nil means this process's.
	Env []string
}

// A Launch is how to start a host, with the job's worktree as its folder.
type Launch struct {
	Argv  []string
	Env   []string // whole, with DISPATCH_SEAT and DISPATCH_NEED
	Stdin string   // close the input after it
}

// Launch writes the job's config files into its scratch folder, and returns how to start the host.
// It is safe for concurrent use.
func (h *Host) Launch(job Job) (Launch, error) {
	program, err := h.program()
	if err != nil {
		return Launch{}, err
	}
	if job.Env == nil {
		job.Env = os.Environ()
	}
	l := Launch{Argv: append([]string{program}, h.argv[1:]...), Env: without(job.Env, inherited), Stdin: job.Prompt}
	// OpenCode takes its folder from PWD.
	l.setEnv("PWD="+job.Worktree, "DISPATCH_SEAT="+job.Seat, "DISPATCH_NEED="+strconv.FormatInt(job.Need, 10))
	if h.Plain() {
		return l, nil
	}
	if len(job.Dispatch) == 0 || !filepath.IsAbs(job.Scratch) {
		return Launch{}, errors.New("a job needs the dispatch program, and a scratch folder with an absolute path")
	}
	if err := h.adapter.launch(h.known, job, &l); err != nil {
		return Launch{}, err
	}
	if h.adapter.warmUp != nil {
		h.warm.Do(func() { warmUp(program, h.adapter.warmUp, job.Scratch, l.Env) })
	}
	return l, nil
}

func warmUp(program string, args []string, dir string, env []string) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, env
	_ = cmd.Run() // if it matters, the job's own start will say why
}

// server is the command line of the job's MCP server.
func (j Job) server() []string {
	return append([]string{j.Dispatch[0], "mcp", "--seat", j.Seat}, j.Dispatch[1:]...)
}
