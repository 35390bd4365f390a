package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/internal/cmdline"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (a *app) textFlag(cmd *cobra.Command, text *string, name, usage string) {
	a.input.TextFlag(cmd, text, rules.MaxText, name, usage)
}

func refFlag(cmd *cobra.Command, ref *room.Ref, name, usage string) {
	cmd.Flags().StringVar((*string)(ref), name, "", usage)
}

func isRef(s string) bool {
	_, _, ok := record.ParseRef(s)
	return ok
}

func refs(names []string) []room.Ref {
	list := make([]room.Ref, len(names))
	for i, name := range names {
		list[i] = room.Ref(name)
	}
	return list
}

// firstAndRest splits a list of needs as the requests for several take them.
func firstAndRest(names []string) (room.Ref, []room.Ref) {
	list := slices.DeleteFunc(refs(names), func(ref room.Ref) bool { return strings.TrimSpace(string(ref)) == "" })
	if len(list) == 0 {
		return "", nil
	}
	return list[0], list[1:]
}

// powerFlags adds --chair and --reviewer. seat says which seats they apply to.
func powerFlags(cmd *cobra.Command, seat string, chair, reviewer *bool) {
	cmd.Flags().BoolVar(chair, "chair", false, seat+" may rule and close needs")
	cmd.Flags().BoolVar(reviewer, "reviewer", false, seat+" may approve or reject others' work, and its claims take reviews")
}

func dialFlags(cmd *cobra.Command, autonomy, cadence *string) {
	cmdline.ChoiceFlag(cmd, autonomy, "autonomy", "`dial` for how much you see before the agent posts", rules.AutonomyInterject, rules.AutonomyReview, rules.AutonomyRun)
	cmdline.ChoiceFlag(cmd, cadence, "cadence", "`dial` for what wakes the agent", rules.CadenceHuman, rules.CadenceScheduler)
}

func roleFlag(cmd *cobra.Command, roles *[]string) {
	cmdline.ListFlag(cmd, roles, "role", "`role` of the seat; repeat it, or separate several with commas")
	cmdline.Alias(cmd, map[string]string{"roles": "role"})
}

// waitFlag adds --wait, where a bare number counts seconds as it does in the tools.
func waitFlag(cmd *cobra.Command, span *room.Span, usage string) {
	cmdline.SpanFlag(cmd, span, "s", "wait", usage)
}
