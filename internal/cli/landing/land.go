package landing

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/land"
	"dispatchroom/internal/land/lander"
	"dispatchroom/internal/ops"
	"dispatchroom/internal/overview"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// Flags are those that say how work is checked and published.
type Flags struct {
	config  land.Config
	timeout room.Span
}

// Add declares them.
func (f *Flags) Add(cmd *cobra.Command) {
	f.timeout = room.Span(land.DefaultTimeout)
	flags := cmd.Flags()
	flags.StringVar(&f.config.Check, "check", "", "shell `command` that the merged work must pass")
	flags.BoolVar(&f.config.NoCheck, "no-check", false, "land whatever merges")
	flags.StringVar(&f.config.Setup, "setup", "", "shell `command` that prepares a fresh worktree, such as npm ci")
	cmdline.SpanFlag(cmd, &f.timeout, "m", "check-timeout", "the longest that one run of the check may take")
	flags.BoolVar(&f.config.Push, "push", false, "push the branch, never by force, before a need counts as done")
}

// Config returns what they say, for the caller to add the repository, the branch and the folder.
func (f *Flags) Config() (land.Config, error) {
	c := f.config
	c.Check, c.Setup, c.Timeout = strings.TrimSpace(c.Check), strings.TrimSpace(c.Setup), time.Duration(f.timeout)
	switch {
	case c.Follow && (c.Check != "" || c.NoCheck || c.Push || c.Setup != ""):
		return c, cmdline.Usagef("--follow merges nothing, so it takes no --check, --no-check, --setup or --push")
	case c.Check != "" && c.NoCheck:
		return c, cmdline.Usagef("give --check or --no-check, not both")
	case c.Check == "" && !c.NoCheck && !c.Follow:
		return c, cmdline.Usagef(`say what merged work must pass, as in --check "npm test", or give --no-check. Give it each time: no command is ever taken from the room`)
	case c.Timeout <= 0:
		return c, cmdline.Usagef("--check-timeout takes a duration, such as 10m")
	}
	return c, nil
}

// exitLeft is the code of a land that sent work back, or left some waiting.
const exitLeft = 3

// LandCommand returns `dispatch land`.
func (s Shell) LandCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "land",
		Short: "Merge finished needs, check them, and move the branch",
		Long: `Land empties the queue of a room that has "dispatch config land BRANCH". It merges
all that waits in a scratch worktree, runs the check once, and moves the branch
only to a commit that passed. What conflicts or fails goes back to its holder.

The check runs the agents' code with your rights, and they can change the tests.

It exits 0 if all that waited has landed, and 3 if a need was sent back or still
waits. With --json it prints {"landed", "sentBack", "waits", "checks"}, and under
--watch one such line for each batch.`,
		Example: `  dispatch land --check "npm test" --setup "npm ci"
  dispatch land --check "go test ./..." --push --watch
  dispatch land --follow --watch`,
		Args: cmdline.Takes(0, 0),
	}
	var flags Flags
	flags.Add(cmd)
	cmd.Flags().BoolVar(&flags.config.Follow, "follow", false, "merge nothing: fetch, and record the needs that the remote's branch has")
	watch := cmd.Flags().Bool("watch", false, "stay, and land whatever comes")
	as := s.Signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := flags.Config()
		if err != nil {
			return err
		}
		handle, err := as()
		if err != nil {
			return err
		}
		c, err := s.Connect(handle)
		if err != nil {
			return err
		}
		defer closeClient(c)
		ctx, stop := terminal.Interruptible(cmd.Context())
		defer stop()
		return s.land(ctx, c, config, *watch)
	}
	return cmd
}

func (s Shell) land(ctx context.Context, c ops.Seat, config land.Config, watch bool) (err error) {
	targets, err := ops.LandingTargets.On(ctx, c, ops.None{})
	if err != nil {
		return err
	}
	repo, place, err := s.repo()
	if err != nil {
		return err
	}
	config.Repo, config.Folder = repo.Dir, lander.Folder(place.Home, targets.Room)
	l, err := lander.Open(ctx, c, config, s.events(watch))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if watch {
		s.note("Watching the queue of " + text.Line(strings.Join(targets.Branches, ", ")) + ". Ctrl-C ends it.")
		return l.Watch(ctx)
	}
	result, err := l.Drain(ctx)
	if ctx.Err() != nil {
		return errors.New("interrupted; what has not landed still waits")
	}
	if err == nil {
		err = s.Print(whole(result), summary(result))
	}
	if err == nil && len(result.SentBack)+len(result.Waits) > 0 {
		return s.Exit(exitLeft)
	}
	return err
}

func (s Shell) note(line string) { _ = terminal.WriteText(s.Stderr, line) } // nowhere is left to report it

func (s Shell) events(watch bool) lander.Events {
	return lander.Events{
		Checking: func(needs []int64) {
			if terminal.Attached(s.Stderr) {
				s.note("Checking " + orBare(needs) + "…")
			}
		},
		Trouble: func(err error) { s.note(text.Line(err.Error()) + " Trying again.") },
		Result: func(r land.Result) {
			if !watch {
				r.Waits = nil // the summary has the last
			}
			if lines := Lines(r); len(lines) > 0 && (watch || !*s.JSON) {
				_ = s.Print(whole(r), strings.Join(lines, "\n")) // landing goes on without a reader
			}
		},
	}
}

// whole has each list in JSON, though it is empty.
func whole(r land.Result) land.Result {
	r.Landed, r.SentBack, r.Waits = overview.OrEmpty(r.Landed), overview.OrEmpty(r.SentBack), overview.OrEmpty(r.Waits)
	return r
}

func orBare(needs []int64) string {
	if len(needs) == 0 {
		return "the branch alone"
	}
	return rules.Numbers(needs)
}

// Lines words what a batch did, a line for each need.
func Lines(r land.Result) (lines []string) {
	for _, l := range r.Landed {
		on := text.Line(l.Branch)
		if l.Pushed != "" {
			on = text.Line(l.Pushed)
		}
		switch l.Way {
		case land.Nothing:
			lines = append(lines, fmt.Sprintf("#%d is done, with nothing to land.", l.Need))
		case land.Found:
			lines = append(lines, fmt.Sprintf("#%d is on %s already, in %.7s, without a check.", l.Need, on, l.Merged))
		default:
			lines = append(lines, fmt.Sprintf("#%d landed on %s as %.7s.", l.Need, on, l.Merged))
		}
	}
	for _, back := range r.SentBack {
		lines = append(lines, fmt.Sprintf("#%d was sent back (%s): %s", back.Need, back.Cause, text.Line(back.Text)))
	}
	for _, w := range r.Waits {
		lines = append(lines, text.LandingWait(room.LandingWait{Need: w.Need, Text: w.Text}))
	}
	return lines
}

func summary(r land.Result) string {
	if len(r.Landed)+len(r.SentBack)+len(r.Waits) == 0 {
		return "No need awaits landing."
	}
	last := fmt.Sprintf("%d landed and %d sent back, with %s.", len(r.Landed), len(r.SentBack), text.Count(r.Checks, "check"))
	return strings.Join(append(Lines(land.Result{Waits: r.Waits}), last), "\n")
}
