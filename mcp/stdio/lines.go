package stdio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// The limits on one message, under any transport.
const (
	MaxMessage = 1 << 20 // bytes, without the line end
	MaxDepth   = 32      // levels of JSON nesting
)

// tailSize is how much of an over-long line's end is searched for its id.
const tailSize = 512

// A refusedLine is past a limit. It has been read to its end.
type refusedLine struct {
	id  mcp.RequestId
	why string
}

func (r *refusedLine) Error() string { return r.why }

type lineReader struct{ r *bufio.Reader }

func newLineReader(in io.Reader) *lineReader {
	return &lineReader{bufio.NewReaderSize(in, 64<<10)}
}

// next returns the next line that is not blank, without a byte order mark or
// space around it. The last line needs no line end.
func (l *lineReader) next() ([]byte, error) {
	for {
		line, tail, err := l.raw()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		if tail == nil && len(line) > MaxMessage {
			tail = line
		}
		switch {
		case tail != nil:
			return nil, &refusedLine{findID(line, tail),
				"The message is over the limit of 1 MiB and was not run. Send less: split a plan, or put long material in a file and name its path."}
		case TooDeep(line):
			return nil, &refusedLine{findID(line, line),
				"The message nests JSON deeper than the limit of 32 levels and was not run. Send flat arguments."}
		case len(line) > 0:
			return line, nil
		case err != nil:
			return nil, err
		}
	}
}

// raw reads one line. Of a line far past the limit it keeps only the start, and
// returns the last bytes as tail.
func (l *lineReader) raw() (line, tail []byte, err error) {
	const keep = MaxMessage + len("\uFEFF\r\n")
	for {
		part, err := l.r.ReadSlice('\n')
		if tail == nil && len(line)+len(part) <= keep {
			line = append(line, part...)
		} else {
			if tail == nil {
				tail = bytes.Clone(last(line, tailSize))
			}
			tail = append(tail, last(part, tailSize)...)
			tail = append(tail[:0], last(tail, tailSize)...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tail, err
		}
	}
}

func last(b []byte, n int) []byte { return b[max(0, len(b)-n):] }

// TooDeep reports whether a JSON text nests deeper than [MaxDepth].
func TooDeep(message []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(message); i++ {
		switch c := message[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}

var trailingID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`,\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(?:,\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*)*}\s*$`)
})

// findID finds a request's id in the start or the end of a message whose middle
// may be missing, so that a refusal reaches the call that it refuses. Some
// clients write the id before the parameters and some after them.
func findID(head, tail []byte) mcp.RequestId {
	var id mcp.RequestId
	dec := json.NewDecoder(bytes.NewReader(head))
	if open, err := dec.Token(); err != nil || open != json.Delim('{') {
		return id
	}
	for dec.More() {
		var value json.RawMessage
		name, err := dec.Token()
		if err != nil || dec.Decode(&value) != nil {
			break
		}
		if name == "id" {
			return parseID(value)
		}
	}
	if m := trailingID().FindSubmatch(last(tail, tailSize)); m != nil {
		return parseID(m[1])
	}
	return id
}

func parseID(raw []byte) mcp.RequestId {
	var id mcp.RequestId
	if json.Unmarshal(raw, &id) != nil {
		return mcp.RequestId{}
	}
	return id
}

// cancelledID returns the request that line cancels, if it is a cancellation.
func cancelledID(line []byte) (mcp.RequestId, bool) {
	if !bytes.Contains(line, []byte(`/cancelled"`)) {
		return mcp.RequestId{}, false
	}
	var note struct {
		Method string
		ID     mcp.RequestId
		Params struct{ RequestID mcp.RequestId }
	}
	ok := json.Unmarshal(line, &note) == nil && note.Method == string(mcp.MethodNotificationCancelled) && note.ID.IsNil()
	return note.Params.RequestID, ok
}
