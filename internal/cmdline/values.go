package cmdline

import (
	"encoding/csv"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"dispatchroom/room"
)

// SpanFlag adds a flag that holds a duration. A bare number has the unit, such as "s", and is refused without one.
func SpanFlag(cmd *cobra.Command, span *room.Span, unit, name, usage string) {
	cmd.Flags().Var(spanValue{span, unit}, name, usage)
}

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

// A Priority is a flag that reads 1, or p1 as the views write it.
type Priority int

func (v *Priority) Type() string   { return "int" }
func (v *Priority) String() string { return strconv.Itoa(int(*v)) }

func (v *Priority) Set(s string) error {
	n, err := strconv.Atoi(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "p"))
	if err != nil {
		return errors.New("give a number from 0, the first, to 4")
	}
	*v = Priority(n)
	return nil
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

// ListFlag adds a flag that holds a list.
func ListFlag(cmd *cobra.Command, items *[]string, name, usage string) {
	cmd.Flags().Var(listValue{items}, name, usage)
}
