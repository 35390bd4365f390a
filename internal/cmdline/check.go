package cmdline

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// singleTypes are the types of the flags that hold one value. Every other is a list, to which a repeat adds.
var singleTypes = []string{"string", "bool", "int", "int64", "float64", "duration"}

// singleValue notes that its flag was given two values, of which pflag would keep the last.
type singleValue struct {
	pflag.Value
	given, conflict bool
}

func (v *singleValue) Set(s string) error {
	before := v.String()
	if err := v.Value.Set(s); err != nil {
		return err
	}
	v.conflict = v.conflict || v.given && v.String() != before
	v.given = true
	return nil
}

// Check has the command that args name look over its flags before it runs: none is
// given two values where it holds one, and a text that is given as - is read from standard input.
func Check(root *cobra.Command, args []string) {
	cmd, _, err := root.Find(args)
	if err != nil || cmd.RunE == nil {
		return // cobra says what is wrong
	}
	cmd.Flags().AddFlagSet(root.PersistentFlags())
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(singleTypes, flag.Value.Type()) {
			flag.Value = &singleValue{Value: flag.Value}
		}
	})
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := eachGiven(cmd, refuseConflict); err != nil {
			return err
		}
		if err := eachGiven(cmd, readDash); err != nil {
			return err
		}
		return run(cmd, args)
	}
}

// eachGiven calls fn for each flag on the command line, and returns its first error.
func eachGiven(cmd *cobra.Command, fn func(*pflag.Flag) error) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) { err = cmp.Or(err, fn(flag)) })
	return err
}

// refuseConflict repeats neither value, since a room's URL can hold a password.
func refuseConflict(flag *pflag.Flag) error {
	if value, ok := flag.Value.(*singleValue); ok && value.conflict {
		return Usagef("--%s takes one value, and was given different ones: leave one out", flag.Name)
	}
	return nil
}

// readDash gives a text flag whose value is - the text of standard input.
func readDash(flag *pflag.Flag) error {
	value := flag.Value
	if single, ok := value.(*singleValue); ok {
		value = single.Value
	}
	if list, ok := value.(interface{ GetSlice() []string }); ok && slices.Contains(list.GetSlice(), "-") {
		return Usagef("--%s does not read standard input: give the values themselves, as in --%[1]s \"$(COMMAND)\"", flag.Name)
	}
	words, ok := value.(textValue)
	if !ok {
		return nil
	}
	read, err := words.input.Text(*words.text, words.limit)
	*words.text = read
	return err
}
