package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/hosts"
	"dispatchroom/internal/text"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
)

type setupOptions struct {
	yes, dryRun, undo, noHooks bool
	seat                       string
}

// setupResult is what setup did, or under --dry-run would do.
type setupResult struct {
	Host      string          `json:"host"`
	Changes   []*hosts.Change `json:"changes"`
	Written   bool            `json:"written"`
	Scheduler string          `json:"scheduler,omitempty"`
}

func (a *app) setupCommand() *cobra.Command {
	var o setupOptions
	cmd := &cobra.Command{
		Use:   "setup HOST",
		Short: "Add the room to an agent host's config",
		Long: `Adds the dispatch server to a host's config for this project, with hooks where
the host has them. It shows the changes and asks first, keeps everything else in
the files, and changes nothing when run again.

HOST is claude-code, codex, cursor, gemini, vscode, opencode or claude-desktop.`,
		Example: `  dispatch setup claude-code
  dispatch setup codex --yes --no-hooks
  dispatch setup cursor --undo`,
		ValidArgs: hosts.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return cmdline.Usagef("name one host: %s", strings.Join(cmd.ValidArgs, ", "))
			}
			host, err := hosts.Named(args[0])
			if err != nil {
				return cmdline.Usagef("%w", err)
			}
			o.seat = cmp.Or(rules.Name(o.seat), host.Name)
			if err := rules.CheckOwnName("handle", o.seat); err != nil {
				return err
			}
			err = a.setup(host, o)
			if _, ok := errors.AsType[*hosts.ConfigError](err); ok {
				return fmt.Errorf("%w\nNothing was changed. Mend that file and run this again", err)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.yes, "yes", "y", false, "write without asking")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the changes and write nothing")
	flags.BoolVar(&o.undo, "undo", false, "take the server and the hooks out again")
	flags.BoolVar(&o.noHooks, "no-hooks", false, "add the server only")
	flags.StringVar(&o.seat, "seat", "", "`handle` for the scheduler line; it is written to no file (default HOST)")
	cmd.MarkFlagsMutuallyExclusive("undo", "no-hooks")
	return cmd
}

func (a *app) setup(host hosts.Host, o setupOptions) error {
	w, keep, err := a.wiring(host, o)
	if err != nil {
		return err
	}
	home, err := a.homeDir()
	if err != nil {
		return err
	}
	result := setupResult{Host: host.Name, Changes: []*hosts.Change{}}
	var changes []*hosts.Change
	if o.undo {
		changes, err = host.PlanUndo(w.Project, home)
	} else {
		changes, err = host.Plan(w, home)
		result.Scheduler = host.SchedulerLine(w, o.seat)
	}
	if err != nil {
		return err
	}
	if keep != nil {
		result.Changes = append(result.Changes, keep)
	}
	result.Changes = append(result.Changes, changes...)

	plan := describeChanges(result.Changes, w.Project)
	switch {
	case plan == "" && o.undo:
		return a.print(result, fmt.Sprintf("%s is not set up here. Nothing to change.", host.Title))
	case plan == "":
		return a.print(result, fmt.Sprintf("%s is set up already. Nothing to change.\n%s", host.Title, setupAdvice(host, w, result.Scheduler)))
	case o.dryRun:
		return a.print(result, plan+"\nNothing was written.")
	case !o.yes:
		if host.HasHooks() && w.Hooks && !o.undo {
			plan += "\nThe hooks stop a paused agent's edits and commands, keep it off other seats' files,\nand restore its seat after a start or a compaction. --no-hooks leaves them out.\n"
		}
		if !a.confirm(plan + "\nWrite these changes?") {
			return errors.New("nothing was written. Answer y, or pass --yes")
		}
		plan = ""
	}
	if err := hosts.Apply(result.Changes); err != nil {
		return err
	}
	result.Written = true
	if o.undo {
		return a.print(result, plan+fmt.Sprintf("\n%s no longer starts dispatch. The room and its record are untouched.", host.Title))
	}
	return a.print(result, plan+fmt.Sprintf("\n%s is set up. %s\n%s", host.Title, host.Next, setupAdvice(host, w, result.Scheduler)))
}

// wiring works out how the host will reach this room. The change, if any, keeps a copy of the binary.
func (a *app) wiring(host hosts.Host, o setupOptions) (w hosts.Wiring, keep *hosts.Change, err error) {
	w = hosts.Wiring{Room: a.room, Hooks: !o.noHooks}
	tree, err := worktree.Find(".")
	switch {
	case err == nil:
		w.Project = tree.Root
	case host.InProject() || a.room == "" && !o.undo:
		return w, nil, fmt.Errorf("%w. Run this in your project's folder", err)
	}
	if o.undo {
		return w, nil, nil
	}
	// The host may start the server anywhere, so paths must be absolute.
	if w.Room == "." || w.Room == ".." || strings.ContainsAny(w.Room, `/\`) && !strings.Contains(w.Room, "://") {
		if w.Room, err = filepath.Abs(w.Room); err != nil {
			return w, nil, err
		}
	}
	if a.ca != "" && a.isRemote() {
		if w.CA, err = filepath.Abs(a.ca); err != nil {
			return w, nil, err
		}
	}
	if a.seal != "" {
		if w.SealKey, err = filepath.Abs(a.seal); err != nil {
			return w, nil, err
		}
	}
	home, err := a.homeDir()
	if err != nil {
		return w, nil, err
	}
	if a.home != "" {
		w.Home = home
	}
	self, err := os.Executable()
	if err != nil {
		return w, nil, err
	}
	w.Program, keep, err = host.Program(self, home)
	return w, keep, err
}

func describeChanges(changes []*hosts.Change, project string) string {
	var lines []string
	for _, c := range changes {
		name := c.Path
		if rel, err := filepath.Rel(project, name); err == nil && filepath.IsLocal(rel) {
			name = rel
		}
		if c.Target != "" {
			name += " (a link to " + c.Target + ")"
		}
		lines = append(lines, name+"\n  "+strings.Join(c.Steps, "\n  ")+"\n")
	}
	return strings.Join(lines, "")
}

func setupAdvice(host hosts.Host, w hosts.Wiring, scheduler string) string {
	advice := "Then tell an agent: \"Join the dispatch room as api, and take work from it.\"\nGive each agent a name of its own.\n"
	if host.InProject() && filepath.IsAbs(w.Program) {
		advice += fmt.Sprintf("\nThe config names a path on this machine. Before you commit it, put %s\non PATH and run this again.\n", filepath.Dir(w.Program))
	}
	if scheduler != "" {
		advice += fmt.Sprintf("\nTo run a seat with nobody watching, leave this line running. It starts %s\nonly when the seat has work or news:\n\n  %s\n\n%s\n", host.Title, scheduler, host.Grants)
	}
	return advice
}

// confirm asks on standard error. Anything but a yes, the end of the input included, is a no.
func (a *app) confirm(question string) bool {
	_, _ = fmt.Fprint(a.stderr, text.Clean(question)+" [y/N] ")
	answers := bufio.NewScanner(a.stdin)
	return answers.Scan() && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answers.Text())))
}
