package upkeep

import (
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/importer/export"
	"dispatchroom/internal/terminal"
	"dispatchroom/internal/text"
	"dispatchroom/room"
)

func (s Shell) exportCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the signed log, one entry a line, or the needs for beads",
		Long: `Export prints every entry as it was signed. The result holds no key or token,
and "dispatch verify FILE" checks it with nothing else at hand.

With --format beads it prints the needs instead, with their tree, states and
comments, as issues that "bd import" and "dispatch import" read. An issue that
came from beads goes back as it came, but for what was changed in the room.
What cannot go back is named on standard error.`,
		Example: "  dispatch export > room.jsonl\n  dispatch export --format beads > issues.jsonl",
		Args:    cmdline.Takes(0, 0),
	}
	cmdline.ChoiceFlag(cmd, &format, "format", "what to print, by default the log", "log", "beads")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if format = strings.ToLower(format); format != "" && format != "log" && format != "beads" {
			return cmdline.Usagef("there is no format %.40q: use log or beads", format)
		}
		progress := terminal.StartProgress(s.Stderr, "Exporting")
		defer progress.Stop()
		if terminal.Attached(s.Stdout) {
			progress.Stop()
		}
		var losses []export.Loss
		_, err := withRoom(s, func(r *room.Room) (_ int64, err error) {
			if format == "beads" {
				losses, err = export.Beads(cmd.Context(), r, terminal.ForSigned(s.Stdout), progress.Update)
				return 0, err
			}
			return r.Export(cmd.Context(), terminal.ForSigned(s.Stdout), progress.Update)
		})
		if progress.Stop(); err != nil || len(losses) == 0 {
			return err
		}
		var said strings.Builder
		for _, loss := range losses {
			said.WriteString("  " + strings.TrimPrefix(text.Line(loss.ID+": "+loss.Text), ": ") + "\n")
		}
		return terminal.WriteText(s.Stderr, "Not in this export:\n"+said.String())
	}
	return cmd
}
