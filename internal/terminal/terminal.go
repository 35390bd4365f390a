// Package terminal reads and writes a command's standard streams, and keeps from them what a terminal would obey.
package terminal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"dispatchroom/internal/text"
)

// WriteText writes whole lines, without anything that a terminal would obey.
func WriteText(w io.Writer, s string) error {
	if s == "" {
		return nil
	}
	_, err := io.WriteString(w, strings.TrimRight(text.Clean(s), "\n")+"\n")
	return err
}

// WriteJSON writes value on one line. JSON allows some control characters as
// they are; they are escaped too, since JSON is also read on terminals.
func WriteJSON(w io.Writer, value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return WriteEncoded(w, line.Bytes())
}

// WriteEncoded is [WriteJSON] for a line that is JSON already.
func WriteEncoded(w io.Writer, rest []byte) error {
	var escaped []byte
	for {
		i := bytes.IndexFunc(rest, steersTerminal)
		if i < 0 {
			break
		}
		r, size := utf8.DecodeRune(rest[i:])
		escaped = fmt.Appendf(append(escaped, rest[:i]...), `\u%04x`, r)
		rest = rest[i+size:]
	}
	if escaped != nil {
		rest = append(escaped, rest...)
	}
	_, err := w.Write(rest)
	return err
}

func steersTerminal(r rune) bool {
	if r < unicode.MaxLatin1 {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return unicode.Is(unicode.Bidi_Control, r)
}

// Attached reports whether a standard stream is attached to a terminal.
func Attached(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Width returns the number of columns of a terminal, or 0 for any other stream.
func Width(stream any) (columns int) {
	if f, ok := stream.(*os.File); ok {
		columns, _, _ = term.GetSize(int(f.Fd())) // no terminal, no width
	}
	return columns
}

// ForSigned returns w for signed bytes. Only a terminal gets them changed, where it would obey them.
func ForSigned(w io.Writer) io.Writer {
	if !Attached(w) {
		return w
	}
	return transform.NewWriter(w, runes.Remove(runes.Predicate(steersTerminal)))
}

// Interruptible returns a context that ends on Ctrl-C or SIGTERM, for commands
// that must tidy up. A later signal ends the process at once. One that follows
// within a second is an echo, since npx and the launcher each pass Ctrl-C on.
func Interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	return ctx, stop
}
