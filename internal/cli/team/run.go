package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/run"
	"dispatchroom/internal/run/live"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// exitLeft is the code of a run that has left live needs.
const exitLeft = 3

// RunCommand returns `dispatch run`.
func (s Shell) RunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run --check COMMAND (--host HOST | -- COMMAND)",
		Short: "Have a team of agents work through the needs, and land their work",
		Long: `Run claims each ready need, starts an agent on it in a worktree of its own, and
lands what passes the check, until no need can move. It lands on the room's
landing branch, or else on the current one, and changes no setting.

The check runs the agents' code with your rights, and they can change the tests.

A command after -- starts in the worktree, with the prompt on standard input and
DISPATCH_SEAT and DISPATCH_NEED set. It finishes with "dispatch done".

Ctrl-C ends all agents and keeps their work, and the next run carries on. It
exits 0 if all that it selected is done, 3 if needs are left, and 1 on a failure.
With --json it prints a line for each event, and last the summary.`,
		Example: `  dispatch run --host claude-code --agents 4 --check "npm test" --setup "npm ci"
  dispatch run --host codex --tag api --check "go test ./..." --watch
  dispatch run --no-check -- ./agent.sh`,
		Args: cobra.ArbitraryArgs,
	}
	var f flags
	f.add(cmd)
	as := s.Signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := f.read(cmd, args)
		if err != nil {
			return err
		}
		handle, err := as()
		if err != nil {
			return err
		}
		r, err := s.Open()
		if err != nil {
			return err
		}
		defer closeRoom(r)
		if err := s.locate(cmd.Context(), r, &config); err != nil {
			return err
		}
		team, plan, err := run.Open(cmd.Context(), r.As(handle, record.ViaCLI), config)
		if err != nil {
			return err
		}
		if plan.Tally.Live() > 0 || config.Watch {
			_ = terminal.WriteText(s.Stderr, describe(config, plan)) // nowhere is left to report it
			if terminal.Attached(s.Stdin) && !f.yes && !s.Confirm("Start?") {
				return errors.New("nothing was started")
			}
		}
		return s.work(cmd.Context(), team)
	}
	return cmd
}

// locate fills in the checkout, and how an agent in another folder finds this same room.
func (s Shell) locate(ctx context.Context, r *room.Room, c *run.Config) error {
	place, err := s.Place()
	if err != nil {
		return err
	}
	tree := place.Checkout()
	if tree == nil || !tree.InGit() {
		return rules.Refuse(rules.NotFound, "Agents work in git worktrees, and there is no repository here.").Then("Run it in the project's checkout, after `git init` if that is new.")
	}
	info, err := r.Info(ctx)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	c.Land.Repo, c.Home = tree.Root, place.Home
	c.Dispatch = []string{program, "--home", place.Home}
	c.Env = []string{"DISPATCH_HOME=" + place.Home, "DISPATCH_ROOM=" + cmp.Or(place.URL, info.Name)}
	if place.URL == "" { // a URL may have a password, and everyone on the machine can read a command line
		c.Dispatch = append(c.Dispatch, "--room", info.Name)
	}
	if key := s.SealKey(); key != "" {
		key, err = filepath.Abs(key)
		c.Dispatch, c.Env = append(c.Dispatch, "--seal-key", key), append(c.Env, "DISPATCH_SEAL_KEY="+key)
	}
	return err
}

// describe says what a run will do.
func describe(c run.Config, plan run.Plan) string {
	var lines []string
	row := func(name, format string, args ...any) {
		lines = append(lines, fmt.Sprintf("%-8s %s", name, text.Line(fmt.Sprintf(format, args...))))
	}
	team := text.Count(c.Agents, "agent")
	if c.Reviewers > 0 {
		team += " and " + text.Count(c.Reviewers, "reviewer")
	}
	row("Team", "%s of %s, each in a worktree of its own", team, c.Host.Title)
	row("Needs", "%d live: %d ready, %d under way", plan.Tally.Live(), plan.Tally.Ready, plan.Tally.Live()-plan.Tally.Open)
	lands := "on " + plan.Branch
	if plan.Unborn {
		lands += " (after an empty first commit)"
	}
	if c.Land.Push {
		lands += ", pushed"
	}
	if c.Land.NoCheck {
		row("Lands", "%s, with no check", lands)
	} else {
		row("Lands", "%s, if this passes: %s", lands, c.Land.Check)
	}
	limits := fmt.Sprintf("%s of %s each, %s a need", text.Count(c.MaxRuns, "run"), room.Span(c.Timeout), text.Count(c.Attempts, "attempt"))
	if c.Budget > 0 {
		limits += ", " + text.Dollars(c.Budget) + " in all"
	}
	row("Limits", "%s", limits)
	if len(plan.Credentials) > 0 {
		row("Billing", "set here, and so perhaps billed: %s", strings.Join(plan.Credentials, ", "))
	}
	if len(c.Allow) > 0 {
		row("Allowed", "also %s", strings.Join(c.Allow, ", "))
	}
	if plan.Uncommitted > 0 {
		row("Unseen", "%s here, which no agent gets", text.Count(plan.Uncommitted, "uncommitted path"))
	}
	lines = append(lines, cmp.Or(c.Host.Grants, "The command runs with all of your rights."))
	if !c.Land.NoCheck {
		lines = append(lines, "The check runs the agents' code with your rights, and they can change the tests.")
	}
	return strings.Join(lines, "\n")
}

func (s Shell) work(ctx context.Context, team *run.Run) error {
	ctx, stop := terminal.Interruptible(ctx)
	defer stop()
	var observer run.Observer = printer{s}
	endView := func() {}
	if terminal.Attached(s.Stdout) && !*s.JSON && os.Getenv("TERM") != "dumb" {
		view := live.Start(s.Stdout)
		observer, endView = view, view.Stop
	}
	summary, err := team.Work(ctx, observer)
	endView()
	if summary.Left == nil {
		return err
	}
	err = cmp.Or(err, s.Print(struct {
		Kind string `json:"event"`
		run.Summary
	}{"summary", summary}, summary.String()))
	if err == nil && len(summary.Left) > 0 {
		return s.Exit(exitLeft)
	}
	return err
}

// A printer shows a run as a line for each event.
type printer struct{ Shell }

func (p printer) Event(e run.Event) { _ = p.Print(e, e.String()) } // the run goes on without a reader

func (printer) Status(run.Status) {}
