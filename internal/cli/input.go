package cli

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// textOrInput returns the text of a flag or an argument or, for "-", that of standard input.
func (a *app) textOrInput(given string, limit int) (string, error) {
	if given != "-" {
		return given, nil
	}
	if isTerminal(a.stdin) && !a.inputRead {
		a.notef("Reading the text from the terminal. End it with Ctrl-D, or on Windows Ctrl-Z and Enter.")
	}
	read, err := a.readText(given, limit)
	// In an edit, a pipe whose command failed would otherwise clear the field.
	if err == nil && strings.TrimSpace(read) == "" {
		return "", usagef("- stands for standard input, which is empty")
	}
	return strings.TrimRight(read, "\n"), err
}

// readText reads a text file, or standard input for "-", of at most limit bytes before its last line ends.
func (a *app) readText(path string, limit int) (string, error) {
	if path != "-" {
		return fromFile(path, func(f io.Reader) (string, error) { return decodeText(f, path, limit) })
	}
	if a.inputRead {
		return "", usagef("standard input can be read only once: give - for one text")
	}
	a.inputRead = true
	return decodeText(a.stdin, "standard input", limit)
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
