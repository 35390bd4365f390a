package cmdline

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dispatchroom/internal/terminal"
)

// An Input is a command's standard input, which one text may be read from.
type Input struct {
	From   io.Reader
	Prompt io.Writer // tells a person at a terminal what is awaited
	read   bool
}

// textValue is a flag of free text, for which - reads standard input.
type textValue struct {
	input *Input
	text  *string
	limit int // of what is read, in bytes
}

func (v textValue) Type() string   { return "string" }
func (v textValue) String() string { return *v.text }

func (v textValue) Set(s string) error {
	*v.text = s
	return nil
}

// TextFlag adds a flag of free text, which [Check] reads from the input if it is "-".
func (in *Input) TextFlag(cmd *cobra.Command, text *string, limit int, name, usage string) {
	cmd.Flags().Var(textValue{in, text, limit}, name, usage)
}

// Text returns the text of a flag or an argument or, for "-", that of standard input.
func (in *Input) Text(given string, limit int) (string, error) {
	if given != "-" {
		return given, nil
	}
	if terminal.Attached(in.From) && !in.read {
		_ = terminal.WriteText(in.Prompt, "Reading the text from the terminal. End it with Ctrl-D, or on Windows Ctrl-Z and Enter.")
	}
	read, err := in.File(given, limit)
	// In an edit, a pipe whose command failed would otherwise clear the field.
	if err == nil && strings.TrimSpace(read) == "" {
		return "", Usagef("- stands for standard input, which is empty")
	}
	return strings.TrimRight(read, "\n"), err
}

// File reads a text file, or standard input for "-", of at most limit bytes before its last line ends.
func (in *Input) File(path string, limit int) (string, error) {
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer func() { _ = f.Close() }() // it was only read
		return decodeText(f, path, limit)
	}
	if in.read {
		return "", Usagef("standard input can be read only once: give - for one text")
	}
	in.read = true
	return decodeText(in.From, "standard input", limit)
}

func decodeText(source io.Reader, name string, limit int) (string, error) {
	most := 2 * (limit + 1) // with CRLF for each line end
	decoded := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, int64(most)+1))
	if err != nil {
		return "", err
	}
	read := strings.ReplaceAll(string(data), "\r\n", "\n")
	if len(data) > most || len(strings.TrimRight(read, "\n")) > limit {
		return "", fmt.Errorf("%s is over the limit of %d bytes: post a shorter text that says where the rest is", name, limit)
	}
	return read, nil
}
