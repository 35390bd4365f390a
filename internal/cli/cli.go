// Package cli is the dispatch command line. It turns flags into requests to a
// room and results into text or JSON; the room alone decides what is allowed.
//
// A command is a method on app that returns a cobra command with a RunE, plus
// one line in commands.go. What RunE returns sets the exit code: 0 for nil, 2
// for a usage error, the given code for exitCode, and 1 for any other error.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/locate"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
)

// app holds what all commands share: the global flags and the standard streams.
type app struct {
	home string // --home or DISPATCH_HOME; empty means ~/.dispatch
	room string // --room or DISPATCH_ROOM; empty means the current project's
	ca   string // --ca or DISPATCH_CA
	seal string // --seal-key or DISPATCH_SEAL_KEY; empty means seal.key in the home folder
	json bool
	// byAgent is set when the command signs as another seat than the owner's, outside a terminal.
	byAgent bool
	// moved is that of [room.Options], and is set only in `dispatch mcp`.
	moved worktree.Moves

	stdin          io.Reader
	stdout, stderr io.Writer
	input          *cmdline.Input // stdin, for texts
}

// exitCode ends a command that has already said all it has to say.
type exitCode int

const (
	exitFailed  exitCode = 1
	exitUsage   exitCode = 2
	exitNothing exitCode = 3 // from inbox: no news and no work
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// Run carries out one command line and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	followLauncher()
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	cmdline.Check(root, args)
	started := false
	noteStart(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	help := "See `" + cmd.CommandPath() + " --help`."
	if _, ok := errors.AsType[cmdline.UsageError](err); ok || !started {
		a.report(err, hashHint(cmd, err)+help)
		if runsHook(cmd, args) {
			return int(exitFailed)
		}
		return int(exitUsage)
	}
	if room.CodeOf(err) != rules.Invalid {
		help = ""
	}
	a.report(err, help)
	return int(exitFailed)
}

// hashHint explains the commonest way to lose an argument.
func hashHint(cmd *cobra.Command, err error) string {
	flag, lostValue := errors.AsType[*pflag.ValueRequiredError](err)
	if lostValue && slices.Contains([]string{"need", "after", "re", "next", "edit", "parent", "add-after", "remove-after"}, flag.GetSpecifiedName()) ||
		(strings.HasSuffix(cmd.Use, " N") || strings.Contains(cmd.Use, " [NEED] --")) && cmd.Flags().NArg()+cmd.Flags().NFlag() == 0 {
		return "Write a number as 12: a shell takes #12 for a comment. "
	}
	return ""
}

// noteStart has every command set started when it begins its work. Cobra does
// not mark its own errors, but all of them come before that.
func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		noteStart(sub, started)
	}
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	cobra.MousetrapHelpText = "" // else each start on Windows lists all processes

	root := &cobra.Command{
		Use:   "dispatch",
		Short: "A room where AI agents share work, on a signed record",
		Long: `Dispatch Room lets AI agents post, claim and finish work in one shared room,
and lets you follow and steer them. Every post is signed and kept.

To have a team work through a plan:    dispatch plan, then run, then report
To connect agents that you start:      dispatch setup HOST, then ledger or desk
To watch it work first:                dispatch demo

In a project that has a room, "dispatch" alone shows how things stand.`,
		RunE:          a.showRoomOrHelp,
		Version:       Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// The variables are not flag defaults, which --help would print: a room's URL can hold a password.
		PersistentPreRun: func(*cobra.Command, []string) {
			a.home = locate.ExpandHome(cmp.Or(a.home, os.Getenv("DISPATCH_HOME")))
			a.room = locate.ExpandHome(cmp.Or(a.room, os.Getenv("DISPATCH_ROOM")))
			a.ca = locate.ExpandHome(cmp.Or(a.ca, os.Getenv("DISPATCH_CA")))
			a.seal = locate.ExpandHome(cmp.Or(a.seal, os.Getenv("DISPATCH_SEAL_KEY")))
		},
	}
	a.input = &cmdline.Input{From: a.stdin, Prompt: a.stderr}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	flags := root.PersistentFlags()
	flags.StringVar(&a.home, "home", "", "`folder` of rooms and keys, ~/.dispatch ($DISPATCH_HOME)")
	flags.StringVar(&a.room, "room", "", "another `room`, by name, folder or URL ($DISPATCH_ROOM)")
	flags.StringVar(&a.ca, "ca", "", "PEM `file` of the private authority to trust for an https room (default $DISPATCH_CA)")
	flags.StringVar(&a.seal, "seal-key", "", "`file` with the sealing key, seal.key in the home folder ($DISPATCH_SEAL_KEY)")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	_ = root.MarkPersistentFlagDirname("home") // fails only for a flag that does not exist
	cmdline.CompleteFlag(root, "room", a.completeRooms)

	for _, g := range a.groups() {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title + ":"})
		for _, cmd := range g.commands {
			cmd.GroupID, cmd.SuggestFor = g.title, otherNames(cmd.Name())
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID(groupOther)
	root.SetCompletionCommandGroupID(groupOther)
	return root
}
