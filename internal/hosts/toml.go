package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A tomlFile edits TOML by whole lines, so every other line stays as its author wrote it.
type tomlFile struct {
	*draft
	data  map[string]any
	lines []tomlLine
}

// A tomlLine is a header, or a key with its value, which may span several lines.
type tomlLine struct {
	path          []string // the full key
	header        bool
	start, end    int // the whole lines
	value, remark int // where the key ends, and where the value does
}

var errInline = errors.New("its MCP servers are written as inline tables, which setup cannot edit; give each a [mcp_servers.NAME] header")

func parseTOML(d *draft) (*tomlFile, error) {
	f := &tomlFile{draft: d}
	return f, f.parse()
}

func (f *tomlFile) parse() error {
	f.data, f.lines = nil, nil
	if err := toml.Unmarshal([]byte(f.text), &f.data); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := at.Position()
			return fmt.Errorf("not valid TOML: line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
		}
		return fmt.Errorf("not valid TOML: %w", err)
	}
	var parser unstable.Parser
	var table []string
	parser.Reset([]byte(f.text))
	for parser.NextExpression() {
		node := parser.Expression()
		l := tomlLine{header: node.Kind != unstable.KeyValue}
		if !l.header {
			l.path = slices.Clone(table)
		}
		for keys := node.Key(); keys.Next(); {
			key := keys.Node()
			l.path = append(l.path, string(key.Data))
			l.value = int(key.Raw.Offset + key.Raw.Length)
		}
		l.start, l.remark = f.lineStart(l.value), int(node.Raw.Offset+node.Raw.Length)
		if l.header {
			table, l.remark = l.path, l.value
		}
		l.end = len(f.text)
		if n := strings.IndexByte(f.text[l.remark:], '\n'); n >= 0 {
			l.end = l.remark + n + 1
		}
		f.lines = append(f.lines, l)
	}
	return parser.Error()
}

func (f *tomlFile) find(path []string) any {
	var v any = f.data
	for _, key := range path {
		table, _ := v.(map[string]any)
		v = table[key]
	}
	return v
}

func (f *tomlFile) get(path []string, into any) (bool, error) {
	v := f.find(path)
	if v == nil {
		return false, nil
	}
	data, err := json.Marshal(v)
	if err != nil {
		return true, err
	}
	return true, json.Unmarshal(data, into)
}

// set replaces the value of an existing key, adds a key to an existing table, or appends a struct as a new one.
// Strings and lists of strings are spelled in TOML as they are in JSON.
func (f *tomlFile) set(path []string, value any) error {
	if f.find(path) != nil {
		i := slices.IndexFunc(f.lines, func(l tomlLine) bool { return !l.header && slices.Equal(l.path, path) })
		if i < 0 {
			return errInline
		}
		return f.replace(f.text[:f.lines[i].value] + " = " + compact(value) + f.text[f.lines[i].remark:])
	}
	if _, isTable := value.(entry); !isTable {
		return f.addKey(path, value)
	}
	body, err := toml.Marshal(value)
	if err != nil {
		return err
	}
	table := strings.ReplaceAll("["+strings.Join(path, ".")+"]\n"+string(body), "\n", f.newline)
	switch {
	case f.text == "":
	case strings.HasSuffix(f.text, "\n"):
		table = f.newline + table
	default: // The file goes on without a last line end, so that undoing this restores it.
		table = f.newline + f.newline + strings.TrimSuffix(table, f.newline)
	}
	return f.replace(f.text + table)
}

// addKey puts a key under the last one that its table has.
func (f *tomlFile) addKey(path []string, value any) error {
	table, key := path[:len(path)-1], path[len(path)-1]
	header := slices.IndexFunc(f.lines, func(l tomlLine) bool { return l.header && slices.Equal(l.path, table) })
	if header < 0 {
		return errInline
	}
	last := header
	for last+1 < len(f.lines) && !f.lines[last+1].header {
		last++
	}
	at := len(strings.TrimRight(f.text[:f.lines[last].end], "\r\n"))
	return f.replace(f.text[:at] + f.newline + key + " = " + compact(value) + f.text[at:])
}

// remove deletes the table at path and those below it, each with the blank line above it.
func (f *tomlFile) remove(path []string) error {
	text := f.text
	for _, l := range slices.Backward(f.lines) {
		if len(l.path) < len(path) || !slices.Equal(l.path[:len(path)], path) {
			continue
		}
		before := text[:l.start]
		if l.header && strings.HasSuffix(before, "\n"+f.newline) {
			before = strings.TrimSuffix(before, f.newline)
		}
		text = before + text[l.end:]
	}
	if !strings.HasSuffix(f.text, "\n") {
		text = strings.TrimSuffix(text, f.newline)
	}
	if err := f.replace(text); err != nil {
		return err
	}
	if f.find(path) != nil {
		return errInline
	}
	return nil
}

func (f *tomlFile) replace(text string) error {
	f.text = text
	if f.parse() != nil {
		return errInline
	}
	return nil
}
