package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/mcp"
	"dispatchroom/room"
	"dispatchroom/room/worktree"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the room to one agent host, on standard input and output",
		Long: `This is the command for a host's MCP config; "dispatch setup HOST" writes it.
The room is that of the project in CLAUDE_PROJECT_DIR or the current folder.
Where that is / or the home folder, it is the one project among the host's roots.

Without --seat, the agent takes a seat with its join tool. With --seat it is
seated at once: a new seat is unattended and lasts 90 days, and on one that
exists the flags change only roles and dials.

With --room https://HOST the room is on another machine. The agent joins by a
pairing code; --seat then returns by the standing key kept here, or takes the
seat whose token is in DISPATCH_TOKEN.`,
		Example: "  dispatch mcp\n  dispatch mcp --seat api --role backend --autonomy run",
		Args:    cmdline.Takes(0, 0),
	}
	var launch room.Launch
	cmd.Flags().StringVar(&launch.Seat, "seat", "", "take the seat with this `handle`")
	roleFlag(cmd, &launch.Roles)
	powerFlags(cmd, "a new seat", &launch.Chair, &launch.Reviewer)
	dialFlags(cmd, &launch.Autonomy, &launch.Cadence)
	cmdline.CompleteFlag(cmd, "seat", a.completeSeats)
	var tools string
	cmdline.ChoiceFlag(cmd, &tools, "tools", "which `tools` to offer, the room's by default", mcp.ToolSets...)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if launch.Seat == "" && (len(launch.Roles) > 0 || launch.Chair || launch.Reviewer || launch.Autonomy != "" || launch.Cadence != "") {
			return cmdline.Usagef("--role, --chair, --reviewer, --autonomy and --cadence describe a seat: name it with --seat")
		}
		offer, err := mcp.OfferOf(tools, launch.Seat != "")
		if err != nil {
			return cmdline.Usagef("%w", err)
		}
		if isTerminal(a.stdin) {
			a.notef("This is the MCP server, waiting for an agent host. To add it to one, run `dispatch setup HOST`. Ctrl-C ends it.")
		}
		conversations := a.conversations()
		a.moved = conversations.Moves()
		options := a.hostOptions()
		defer spareHeap(4 << 20)()
		return mcp.ServeStdio(cmd.Context(), mcp.Config{
			Version:  Version(),
			Offer:    offer,
			Dial:     a.dialForHost(tools),
			Launch:   launch,
			Question: conversations.Question,
			Open:     func() (*room.Room, error) { return room.Open(options) },
			OpenAt:   openAtRoot(options),
		})
	}
	return cmd
}

// openAtRoot returns how to open the room of a project that the host names, or nil if the options lead to a room by themselves.
func openAtRoot(options room.Options) func(dir string) (*room.Room, error) {
	if options.Room != "" {
		return nil
	}
	if _, err := worktree.Find(cmp.Or(options.Dir, ".")); !errors.Is(err, worktree.ErrNoProject) {
		return nil
	}
	return func(dir string) (*room.Room, error) {
		options.Dir = dir
		return room.Open(options)
	}
}
