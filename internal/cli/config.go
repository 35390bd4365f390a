package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/internal/ops"
	"dispatchroom/room/rules"
)

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [KEY [VALUE]]",
		Short: "Show or change the room's settings",
		Long: `A change is a signed entry, like any post.

  needs     who may post needs: any (the default) or chair
  door      open (the default), or code to admit new seats by pairing code only
  aging     how long a need goes untouched before the chair gets a digest (7d)
  idle      how long a session may be silent before it ends (8h)
  lease     how long a holder may be silent before its claim is released (off)
  land      the branch on which work must be before its need is done (off)
  autonomy  the dial of your own seats that have none, which agents cannot
            loosen: run, interject, review or unset (the default)`,
		Example:           "  dispatch config\n  dispatch config land main\n  dispatch config autonomy run",
		Args:              cmdline.Takes(0, 2),
		ValidArgsFunction: cmdline.First(cobra.FixedCompletions(rules.SettingNames, cobra.ShellCompDirectiveNoFileComp)),
	}
	as := a.signer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			args = strings.SplitN(args[0], "=", 2)
		}
		if len(args) == 2 {
			return send(cmd, as, ops.Configure.On, ops.Setting{Name: args[0], Value: args[1]})
		}
		name := strings.ToLower(strings.Join(args, ""))
		if len(args) == 1 && !slices.Contains(rules.SettingNames, name) {
			return cmdline.Usagef("there is no setting %q; it is one of %s", args[0], cmdline.OrList(rules.SettingNames))
		}
		about, err := ask(cmd.Context(), a, ops.Info.On, ops.None{})
		if err != nil {
			return err
		}
		values := map[string]string{}
		var all strings.Builder
		for _, name := range rules.SettingNames {
			values[name] = about.Settings.Get(name)
			if name == rules.SettingAutonomy {
				values[name] = cmp.Or(about.Autonomies[cmp.Or(rules.Name(as.as), about.Person)], rules.Unset)
			}
			fmt.Fprintf(&all, "%-10s%s\n", name, values[name])
		}
		if name != "" {
			return a.print(values[name], values[name])
		}
		return a.print(values, all.String())
	}
	return cmd
}
