package team

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cli/landing"
	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/run"
	"dispatchroom/internal/run/host"
	"dispatchroom/room"
)

// mostSeats bounds a team, well below what a room can seat.
const mostSeats = 200

// flags are those of `dispatch run`.
type flags struct {
	config                  run.Config
	land                    landing.Flags
	host, budget            string
	timeout, grace, backoff room.Span
	yes                     bool
}

func (f *flags) add(cmd *cobra.Command) {
	c, set := &f.config, cmd.Flags()
	f.timeout, f.grace, f.backoff = room.Span(45*time.Minute), room.Span(time.Minute), room.Span(10*time.Second)
	set.StringVar(&f.host, "host", "", "the agents' `host`: "+cmdline.OrList(host.Names()))
	cmdline.CompleteFlag(cmd, "host", cobra.FixedCompletions(host.Names(), cobra.ShellCompDirectiveNoFileComp))
	set.IntVar(&c.Agents, "agents", 2, "how many agents work at once")
	set.IntVar(&c.Reviewers, "reviewers", 0, "how many more review the needs that ask for it")
	cmdline.ListFlag(cmd, &c.Select.Roles, "role", "only needs for this `role`; may be repeated")
	cmdline.ListFlag(cmd, &c.Select.Tags, "tag", "only needs with this `tag`; with several, with all of them")
	set.StringVar((*string)(&c.Select.Parent), "parent", "", "only needs below this `need`")
	f.land.Add(cmd)
	cmdline.SpanFlag(cmd, &f.timeout, "m", "timeout", "the longest that one run of an agent may take")
	set.IntVar(&c.Attempts, "attempts", 3, "how often a need may fail, be released or be sent back before it waits on you")
	cmdline.SpanFlag(cmd, &f.backoff, "s", "backoff", "the wait after a need's first failure, which doubles with each")
	cmdline.SpanFlag(cmd, &f.grace, "s", "grace", "how long an agent may go on once it has finished its need")
	set.IntVar(&c.MaxRuns, "max-runs", 100, "start agents at most so many times")
	set.StringVar(&f.budget, "budget", "", "spend at most so many `USD`, by the host's own figures")
	set.StringArrayVar(&c.Allow, "allow", nil, "one more command, folder or `rule` of the host's that agents are allowed; may be repeated")
	set.BoolVar(&c.Watch, "watch", false, "stay, and work on whatever becomes ready")
	set.BoolVarP(&f.yes, "yes", "y", false, "start without asking")
}

// read checks the flags and the command, and returns what they say.
func (f *flags) read(cmd *cobra.Command, command []string) (c run.Config, err error) {
	c = f.config
	c.Timeout, c.Grace, c.Backoff = time.Duration(f.timeout), time.Duration(f.grace), time.Duration(f.backoff)
	switch {
	case len(command) > 0 && cmd.ArgsLenAtDash() != 0:
		return c, cmdline.Usagef("put -- before the agent's command, and quote the check, as in: dispatch run --check \"npm test\" -- ./agent.sh")
	case (f.host == "") == (len(command) == 0):
		return c, cmdline.Usagef("say what to run: either --host %s, or a command after --", cmdline.OrList(host.Names()))
	case c.Agents < 1 || c.Reviewers < 0 || c.Agents > mostSeats || c.Reviewers > mostSeats:
		return c, cmdline.Usagef("--agents takes 1 to %[1]d, and --reviewers 0 to %[1]d", mostSeats)
	case c.Attempts < 1 || c.MaxRuns < 1:
		return c, cmdline.Usagef("--attempts and --max-runs take 1 or more")
	case c.Timeout <= 0 || c.Grace <= 0:
		return c, cmdline.Usagef("--timeout and --grace take a duration, such as 10m, and cannot be off")
	case len(c.Allow) > 0 && f.host == "":
		return c, cmdline.Usagef("--allow is for a host; a command has all of your rights")
	}
	if c.Host = host.Command(command); f.host != "" {
		if c.Host, err = host.Named(f.host); err != nil {
			return c, cmdline.Usagef("%w", err)
		}
	}
	if cmd.Flags().Changed("budget") {
		if c.Budget, err = microUSD(f.budget); err != nil {
			return c, err
		}
		if !c.Host.ReportsCost {
			return c, cmdline.Usagef("%s never reports its cost, so --budget could not be kept; bound it with --max-runs and --timeout", c.Host.Title)
		}
	}
	c.Land, err = f.land.Config()
	return c, err
}

func microUSD(typed string) (int64, error) {
	const most = 1e9
	usd, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(typed), "$"), 64)
	if err != nil || !(usd >= 0.01 && usd <= most) {
		return 0, cmdline.Usagef("--budget takes dollars, such as 20 or 7.50")
	}
	return int64(math.Round(usd * 1e6)), nil
}
