package cli

import (
	"github.com/spf13/cobra"

	"dispatchroom/internal/cli/landing"
	"dispatchroom/internal/cli/team"
	"dispatchroom/internal/cli/upkeep"
	"dispatchroom/internal/locate"
)

//go:generate go test -run TestReferenceIsCurrent -update

// group is one heading of the help text and of docs/cli.md.
type group struct {
	title    string
	commands []*cobra.Command
}

const groupOther = "Other"

// groups lists every command. All are built at each start, `dispatch mcp`
// included, so a constructor declares flags and does nothing else.
func (a *app) groups() []group {
	return []group{
		{"Start here", []*cobra.Command{
			a.planCommand(),
			a.team().RunCommand(),
			a.landing().ReportCommand(),
			a.setupCommand(),
			a.ledgerCommand(),
			a.deskCommand(),
			a.demoCommand(),
		}},
		{"Agents", []*cobra.Command{
			a.mcpCommand(),
			a.inboxCommand(),
			a.wakeCommand(),
			a.hookCommand(),
		}},
		{"Look", []*cobra.Command{
			a.showCommand(),
			a.logCommand(),
			a.watchCommand(),
			a.team().LogsCommand(),
			a.rosterCommand(),
			a.searchCommand(),
			a.landing().WhyCommand(),
			a.roomsCommand(),
		}},
		{"Work", []*cobra.Command{
			a.needCommand(),
			a.claimCommand(),
			a.statusCommand(),
			a.doneCommand(),
			a.releaseCommand(),
			a.postCommand(),
		}},
		{"Chair", []*cobra.Command{
			a.pauseCommand(),
			a.ruleCommand(),
			a.landing().LandCommand(),
			a.orientCommand(),
			a.configCommand(),
		}},
		{"Seats", []*cobra.Command{
			a.inviteCommand(),
			a.approveCommand(),
			a.invitationsCommand(),
			a.withdrawCommand(),
			a.revokeCommand(),
			a.extendCommand(),
			a.custodyCommand(),
			a.tokenCommand(),
		}},
		{"Record", a.upkeep().Commands()},
		{groupOther, []*cobra.Command{
			a.serveCommand(),
			a.doctorCommand(),
			a.versionCommand(),
		}},
	}
}

func (a *app) upkeep() upkeep.Shell {
	signer := func(cmd *cobra.Command) func() (string, error) { return a.signer(cmd).handle }
	return upkeep.Shell{Open: a.open, Print: a.print, Signer: signer, JSON: &a.json, Input: a.input, Stdout: a.stdout, Stderr: a.stderr}
}

func (a *app) landing() landing.Shell {
	return landing.Shell{
		Connect: func(handle string) (landing.Client, error) { return a.connect(handle) },
		Place:   func() (*locate.Place, error) { return locate.Find(locate.Options{Home: a.home, Room: a.room}) },
		Signer:  a.upkeep().Signer, Print: a.print, View: a.view, Exit: func(code int) error { return exitCode(code) },
		JSON: &a.json, Stdout: a.stdout, Stderr: a.stderr,
	}
}

func (a *app) team() team.Shell {
	shared := a.landing()
	return team.Shell{
		Open: a.open, Place: shared.Place, SealKey: func() string { return a.seal }, Signer: shared.Signer, CompleteNeeds: a.completeNeeds,
		Print: a.print, Confirm: a.confirm, Exit: shared.Exit, JSON: &a.json, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr,
	}
}

// otherNames returns what people who come from other trackers type for a command.
func otherNames(command string) []string {
	return map[string][]string{
		"setup":  {"init", "install"},
		"ledger": {"ls", "tasks", "tree"},
		"desk":   {"login", "signin", "open", "web", "ui"},
		"watch":  {"tail", "follow"},
		"roster": {"seats", "agents"},
		"need":   {"add", "create", "new", "edit", "update"},
		"rule":   {"assign", "close", "resume", "unpause"},
	}[command]
}
