package cli

import (
	"encoding/csv"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// spanValue is a flag that reads 90s, 12h or 7d.
type spanValue struct {
	span *room.Span
	unit string // of a bare number; empty refuses one
}

func (v spanValue) Type() string { return "duration" }

func (v spanValue) String() string {
	if *v.span == 0 {
		return ""
	}
	return v.span.String()
}

func (v spanValue) Set(s string) error {
	if strings.Trim(s, "0123456789.") == "" {
		s += v.unit
	}
	return v.span.UnmarshalText([]byte(s))
}

// priorityValue is a flag that reads 1, or p1 as the views write it.
type priorityValue int

func (v *priorityValue) Type() string   { return "int" }
func (v *priorityValue) String() string { return strconv.Itoa(int(*v)) }

func (v *priorityValue) Set(s string) error {
	n, err := strconv.Atoi(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "p"))
	if err != nil {
		return errors.New("give a number from 0, the first, to 4")
	}
	*v = priorityValue(n)
	return nil
}

// textValue is a flag of free text, for which - reads standard input.
type textValue struct {
	app   *app
	text  *string
	limit int // of what is read, in bytes
}

func (v textValue) Type() string   { return "string" }
func (v textValue) String() string { return *v.text }

func (v textValue) Set(s string) error {
	*v.text = s
	return nil
}

func (a *app) textFlag(cmd *cobra.Command, text *string, name, usage string) {
	cmd.Flags().Var(textValue{a, text, rules.MaxText}, name, usage)
}

// listValue is a flag whose items are separated by commas or line ends, and to which a repeat adds.
// pflag's own would drop all but the first line of "$(COMMAND)".
type listValue struct{ items *[]string }

func (v listValue) Type() string       { return "list" }
func (v listValue) String() string     { return strings.Join(*v.items, ",") }
func (v listValue) GetSlice() []string { return *v.items }

func (v listValue) Set(s string) error {
	r := csv.NewReader(strings.NewReader(s))
	r.FieldsPerRecord, r.TrimLeadingSpace = -1, true
	lines, err := r.ReadAll()
	for _, line := range lines {
		*v.items = append(*v.items, line...)
	}
	return err
}

func listFlag(cmd *cobra.Command, items *[]string, name, usage string) {
	cmd.Flags().Var(listValue{items}, name, usage)
}

// waitFlag adds --wait, where a bare number counts seconds as it does in the tools.
func waitFlag(cmd *cobra.Command, span *room.Span, usage string) {
	cmd.Flags().Var(spanValue{span, "s"}, "wait", usage)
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

// choiceFlag adds a flag whose values the help lists and the shell completes. The room checks them.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, choices ...string) {
	cmd.Flags().StringVar(value, name, "", usage+": "+orList(choices))
	completeFlag(cmd, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func orList(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

func dialFlags(cmd *cobra.Command, autonomy, cadence *string) {
	choiceFlag(cmd, autonomy, "autonomy", "`dial` for how much you see before the agent posts", rules.AutonomyInterject, rules.AutonomyReview, rules.AutonomyRun)
	choiceFlag(cmd, cadence, "cadence", "`dial` for what wakes the agent", rules.CadenceHuman, rules.CadenceScheduler)
}

func roleFlag(cmd *cobra.Command, roles *[]string) {
	listFlag(cmd, roles, "role", "`role` of the seat; repeat it, or separate several with commas")
	alias(cmd, map[string]string{"roles": "role"})
}

// alias lets a command's flags be spelled another way, such as --tag for --tags.
func alias(cmd *cobra.Command, names map[string]string) {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if proper, ok := names[name]; ok {
			name = proper
		}
		return pflag.NormalizedName(name)
	})
}

// given returns value if its flag is on the command line, and nil otherwise.
func given[T any](cmd *cobra.Command, name string, value T) *T {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	return &value
}

// asFlag takes a command's arguments, as one text, for the value of a flag.
func asFlag(cmd *cobra.Command, args []string, name string) error {
	if len(args) == 0 {
		return nil
	}
	if cmd.Flags().Changed(name) {
		return usagef("%q and --%s both give the %[2]s: leave one out, and put quotes around a value of several words", args[0], name)
	}
	if err := cmd.Flags().Set(name, strings.Join(args, " ")); err != nil {
		return err
	}
	return readDash(cmd.Flags().Lookup(name))
}

// takes checks the number of a command's arguments against its usage line. A
// negative most means any number.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usagef("an argument is missing; the form is: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return usagef("did not expect %q; the form is: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
