package stdio

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"
)

// FuzzLines holds the line reader, the depth check and the id finder to what
// encoding/json makes of the same bytes.
func FuzzLines(f *testing.F) {
	f.Add([]byte("\uFEFF{\"id\":1}\r\n\n{\"params\":{\"id\":2},\"id\":\"a\",\"jsonrpc\":\"2.0\"}"))
	f.Add([]byte(`{"method":"notifications/cancelled","params":{"requestId":3}}`))
	f.Add(append(bytes.Repeat([]byte(`["\\",`), 33), append([]byte("1"), bytes.Repeat([]byte("]"), 33)...)...))
	f.Fuzz(func(t *testing.T, input []byte) {
		lines := newLineReader(bytes.NewReader(input))
		for sent := range bytes.Lines(input) {
			want := bytes.TrimSpace(bytes.TrimPrefix(sent, []byte("\uFEFF")))
			if len(want) == 0 {
				continue
			}
			got, err := lines.next()
			if err == nil && !bytes.Equal(got, want) || errors.Is(err, io.EOF) {
				t.Fatalf("read %q, %v from %q", got, err, sent)
			}
			cancelledID(want)
			_, _ = SplitBatch(want) // it must not panic
			id := findID(want, want)
			if !json.Valid(want) {
				continue
			}
			if deep := depth(want) > MaxDepth; deep != (err != nil) {
				t.Fatalf("%q is %d deep: %v", want, depth(want), err)
			}
			var members map[string]json.RawMessage
			if json.Unmarshal(want, &members) == nil && bytes.Count(want, []byte(`"id"`)) <= 1 && !bytes.Contains(want, []byte(`\u`)) {
				right := parseID(members["id"]).String()
				if fromEnd := findID([]byte("{"), want); id.String() != right || !fromEnd.IsNil() && fromEnd.String() != right {
					t.Fatalf("found the ids %v and %v in %q", id, fromEnd, want)
				}
			}
		}
		if _, err := lines.next(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last line: %v", err)
		}
	})
}

func depth(valid []byte) (deepest int) {
	dec, level := json.NewDecoder(bytes.NewReader(valid)), 0
	dec.UseNumber()
	for token, err := dec.Token(); err == nil; token, err = dec.Token() {
		switch token {
		case json.Delim('{'), json.Delim('['):
			level++
		case json.Delim('}'), json.Delim(']'):
			level--
		}
		deepest = max(deepest, level)
	}
	return deepest
}
