package cli

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"dispatchroom/internal/cmdline"
	"dispatchroom/room/rules"
)

// parsed takes a command line as far as the command's own work, which it leaves out.
func parsed(stdin io.Reader, args ...string) (*cobra.Command, error) {
	root := (&app{stdin: stdin, stdout: io.Discard, stderr: io.Discard}).rootCommand()
	for _, cmd := range root.Commands() {
		cmd.Args, cmd.RunE = cobra.ArbitraryArgs, func(*cobra.Command, []string) error { return nil }
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { delete(flag.Annotations, cobra.BashCompOneRequiredFlag) })
	}
	root.SetArgs(args)
	cmdline.Check(root, args)
	return root.ExecuteC()
}

func eachFlag(fn func(command string, flag *pflag.Flag)) {
	for _, cmd := range new(app).rootCommand().Commands() {
		cmd.Flags().AddFlagSet(cmd.Root().PersistentFlags())
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { fn(cmd.Name(), flag) })
	}
}

func TestNoFlagDropsAValue(t *testing.T) {
	eachFlag(func(command string, flag *pflag.Flag) {
		values := map[string][]string{"bool": {"true", "false"}, "duration": {"1h", "2h"}}[flag.Value.Type()]
		if values == nil {
			values = []string{"1", "2"}
		}
		name := "--" + flag.Name
		cmd, err := parsed(nil, command, name+"="+values[0], name+"="+values[1])
		kept := cmd.Flags().Lookup(flag.Name).Value.String()
		refused := err != nil && strings.Contains(err.Error(), name+" takes one value")
		if !refused && (err != nil || !strings.Contains(kept, values[0]) || !strings.Contains(kept, values[1])) {
			t.Errorf("%s %s twice: kept %q, with the error %v", command, name, kept, err)
		}
		if _, err := parsed(nil, command, name+"="+values[0], name+"="+values[0]); err != nil {
			t.Errorf("%s %s twice with one value: %v", command, name, err)
		}
	})
}

func TestEveryTextFlagReadsStandardInput(t *testing.T) {
	texts := []string{"title", "text", "detail", "item", "doing", "shipped", "where", "why", "summary", "direction", "query", "reason"}
	eachFlag(func(command string, flag *pflag.Flag) {
		if !slices.Contains(texts, flag.Name) {
			return
		}
		cmd, err := parsed(strings.NewReader("Piped words\n"), command, "--"+flag.Name, "-")
		if got := cmd.Flags().Lookup(flag.Name).Value.String(); err != nil || got != "Piped words" {
			t.Errorf("%s --%s -: %q, %v", command, flag.Name, got, err)
		}
	})
}

type endlessInput struct{}

func (endlessInput) Read(p []byte) (int, error) { return copy(p, strings.Repeat("y\n", 64)), nil }

func TestPipedTextAsShellsWriteIt(t *testing.T) {
	longest := strings.Repeat("x\n", rules.MaxText/2-1) + "é"
	crlf := strings.ReplaceAll(longest+"\n", "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, input := range map[string]string{"bare": longest, "with a line end": longest + "\n", "CRLF": crlf, "BOM": "\uFEFF" + longest, "UTF-16": utf16} {
		cmd, err := parsed(strings.NewReader(input), "post", "--text", "-")
		if got := cmd.Flags().Lookup("text").Value.String(); err != nil || got != longest {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
	for _, input := range []io.Reader{strings.NewReader(longest + "x"), endlessInput{}} {
		if _, err := parsed(input, "post", "--text", "-"); err == nil || !strings.Contains(err.Error(), "standard input is over the limit of 4096 bytes") {
			t.Errorf("too long a text: %v", err)
		}
	}
}
