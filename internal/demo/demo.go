// Package demo takes a small plan to main in a repository and a room of its own, with
// the real commands. Only its agents are scripted.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"dispatchroom/internal/git"
)

// Room is the name of the demo's room, and Project that of its repository's folder.
const (
	Room    = "demo"
	Project = "tally"
)

const plan = `name: manual
needs:
  - {key: outline, title: Outline the manual}
  - {key: add, title: Explain adding an expense, after: [outline]}
  - {key: export, title: Explain the CSV export, after: [outline]}
  - {key: install, title: Explain installing, after: [outline]}
  - {key: release, title: Announce the manual, after: [add, export, install]}
`

// check needs nothing but git, and so works wherever the demo does.
const check = "git grep -q Contents manual"

// A Step is either a scene's heading, or one command with its output.
type Step struct {
	Scene  string `json:"scene,omitzero"`
	Who    string `json:"who,omitzero"` // "you", for a command
	Call   string `json:"call,omitzero"`
	Result string `json:"result,omitzero"`
}

func (step Step) String() string {
	if step.Scene != "" {
		return "\n== " + step.Scene
	}
	return "$ " + step.Call + "\n" + step.Result
}

// A Stage is where the demo plays.
type Stage struct {
	// Program is the dispatch binary, which with the arguments Agent calls [Act].
	Program string
	Agent   []string
	// Folder is empty, and gets the home folder and the repository.
	Folder string
	// Show is given each step as it happens. If Terminal is set, the run is shown there, live.
	Show     func(Step)
	Terminal io.Writer

	// After the first failure the methods do nothing, so that the story reads without error checks.
	err error
}

// Home returns the demo's home folder.
func (s *Stage) Home() string { return filepath.Join(s.Folder, "home") }

// Play plays the demo.
func (s *Stage) Play(ctx context.Context) error {
	if err := git.CheckVersion(ctx); err != nil {
		return err
	}
	project := filepath.Join(s.Folder, Project)
	s.err = errors.Join(os.Mkdir(project, 0o700), os.WriteFile(filepath.Join(project, "plan.yaml"), []byte(plan), 0o600))
	for _, line := range []string{"init -q -b main", "config user.name Demo", "config user.email demo@example.com", "add plan.yaml", "commit -q -m Plan"} {
		s.output(s.command(ctx, "git", strings.Fields(line)...))
	}

	s.say("A new repository has a plan of five needs. You post it.")
	s.show(Step{Who: "you", Call: "cat plan.yaml", Result: strings.TrimSpace(plan)})
	s.run(ctx, "dispatch plan plan.yaml", s.Program, "plan", "plan.yaml", "--as", "owner")

	s.say("You start three scripted agents. One crashes, and two edit the same line.")
	const typed = `dispatch run --agents 3 --check "` + check + `" -- agent`
	arguments := slices.Concat([]string{"run", "--as", "owner", "--agents", "3", "--backoff", "1s", "--check", check, "--", s.Program}, s.Agent)
	if cmd := s.command(ctx, s.Program, arguments...); s.Terminal != nil && s.err == nil {
		s.show(Step{Who: "you", Call: typed})
		cmd.Stdout = s.Terminal
		s.output(cmd)
	} else {
		s.show(Step{Who: "you", Call: typed, Result: s.output(cmd)})
	}

	s.say("You come back, and ask what happened.")
	s.run(ctx, "dispatch report", s.Program, "report")

	s.say("Main has both sides of the conflict, and the record is signed.")
	s.run(ctx, "git log --oneline --first-parent", "git", "log", "--oneline", "--first-parent")
	s.run(ctx, "git show main:"+contents, "git", "show", "main:"+contents)
	s.run(ctx, "dispatch verify", s.Program, "verify")
	return s.err
}

// command prepares one in the repository, apart from the person's rooms and git settings.
func (s *Stage) command(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, arguments...)
	cmd.Dir = filepath.Join(s.Folder, Project)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "DISPATCH_") || strings.HasPrefix(v, "GIT_") || strings.HasPrefix(v, "CLAUDE_PROJECT_DIR=")
	})
	cmd.Env = append(cmd.Env, "DISPATCH_HOME="+s.Home(), "DISPATCH_ROOM="+Room, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+filepath.Join(s.Folder, "no-settings"))
	cmd.Cancel = func() error { // a run that is asked to end removes its view and its worktrees
		if cmd.Process.Signal(os.Interrupt) != nil {
			return cmd.Process.Kill()
		}
		return nil
	}
	return cmd
}

// output runs a command that must succeed, and returns what it has not printed elsewhere.
func (s *Stage) output(cmd *exec.Cmd) string {
	if s.err != nil {
		return ""
	}
	var out, complaints strings.Builder
	if cmd.Stderr = &complaints; cmd.Stdout == nil {
		cmd.Stdout = &out
	}
	if err := cmd.Run(); err != nil {
		s.err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(cmd.Path), cmd.Args[1], err, &out, &complaints)
	}
	return strings.TrimSpace(out.String())
}

func (s *Stage) show(step Step) {
	if s.err == nil {
		s.Show(step)
	}
}

func (s *Stage) say(scene string) { s.show(Step{Scene: scene}) }

// run is a command that the person types.
func (s *Stage) run(ctx context.Context, typed, program string, arguments ...string) {
	s.show(Step{Who: "you", Call: typed, Result: s.output(s.command(ctx, program, arguments...))})
}
