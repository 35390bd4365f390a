// Package cmdline adds to cobra what every command needs of its flags and arguments: no value is
// dropped or misread, and a text may come from standard input. It knows no command.
package cmdline

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A UsageError is a command line that cannot be understood.
type UsageError struct{ error }

// Usagef returns a [UsageError].
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// ChoiceFlag adds a flag whose values the help lists and the shell completes. The room checks them.
func ChoiceFlag(cmd *cobra.Command, value *string, name, usage string, choices ...string) {
	cmd.Flags().StringVar(value, name, "", usage+": "+OrList(choices))
	CompleteFlag(cmd, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// OrList writes choices as "a, b or c".
func OrList(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

// Alias lets a command's flags be spelled another way, such as --tag for --tags.
func Alias(cmd *cobra.Command, names map[string]string) {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if proper, ok := names[name]; ok {
			name = proper
		}
		return pflag.NormalizedName(name)
	})
}

// Given returns value if its flag is on the command line, and nil otherwise.
func Given[T any](cmd *cobra.Command, name string, value T) *T {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	return &value
}

// AsFlag takes a command's arguments, as one text, for the value of a flag.
func AsFlag(cmd *cobra.Command, args []string, name string) error {
	if len(args) == 0 {
		return nil
	}
	if cmd.Flags().Changed(name) {
		return Usagef("%q and --%s both give the %[2]s: leave one out, and put quotes around a value of several words", args[0], name)
	}
	if err := cmd.Flags().Set(name, strings.Join(args, " ")); err != nil {
		return err
	}
	return readDash(cmd.Flags().Lookup(name))
}

// AsList takes each of a command's arguments for more items of a list flag.
func AsList(cmd *cobra.Command, args []string, name string) error {
	if len(args) > 0 && cmd.Flags().Changed(name) {
		return Usagef("%q and --%s both give the %[2]s: leave one out", args[0], name)
	}
	for _, arg := range args {
		if err := cmd.Flags().Set(name, arg); err != nil {
			return Usagef("%w", err)
		}
	}
	return readDash(cmd.Flags().Lookup(name))
}

// Takes checks the number of a command's arguments against its usage line. A
// negative most means any number.
func Takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return Usagef("an argument is missing; the form is: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return Usagef("did not expect %q; the form is: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// CompleteFlag has the shell complete a flag's value.
func CompleteFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails only for a flag that does not exist
}

// First completes a command's first argument and no other.
func First(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// Require refuses a command line that lacks one of these flags.
func Require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		_ = cmd.MarkFlagRequired(name) // fails only for a flag that does not exist
	}
}
