package hosts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	blank         = " \t\r\n"
	maxContainers = 10_000 // bounds the nesting, on which the library recurses
)

// A jsonFile edits JSON that may have comments and trailing commas. The library finds the
// positions and the edits are splices, so every other byte stays as its author wrote it.
//
// A path is a list of object keys and array indexes. Where a key repeats, the last one counts,
// as it does for the hosts.
type jsonFile struct {
	*draft
	root hujson.Value
}

func parseJSON(d *draft) (*jsonFile, error) {
	if strings.Count(d.text, "{")+strings.Count(d.text, "[") > maxContainers {
		return nil, fmt.Errorf("it holds more than the limit of %d objects and lists", maxContainers)
	}
	f := &jsonFile{draft: d}
	if _, err := hujson.Parse([]byte(d.text + "\n{}")); err == nil { // nothing but space and comments
		if d.text != "" && !strings.HasSuffix(d.text, "\n") {
			d.text += d.newline
		}
		d.text += "{}" + d.newline
	}
	if err := f.parse(); err != nil {
		return nil, err
	}
	if f.root.Value.Kind() != '{' {
		return nil, fmt.Errorf("line %d: expected a JSON object", f.line(f.root.StartOffset))
	}
	return f, nil
}

func (f *jsonFile) parse() (err error) {
	// The newline ends a comment on the last line.
	if f.root, err = hujson.Parse([]byte(f.text + "\n")); err != nil {
		return fmt.Errorf("not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return nil
}

// A child is a member of an object or an element of an array.
type child struct {
	key   string
	start int
	value *hujson.Value
}

// end is where the child's comma stands, if it has one.
func (c child) end() int { return c.value.EndOffset + len(c.value.AfterExtra) }

func children(v *hujson.Value) (all []child) {
	if v == nil {
		return nil
	}
	switch parent := v.Value.(type) {
	case *hujson.Object:
		for i := range parent.Members {
			m := &parent.Members[i]
			all = append(all, child{m.Name.Value.(hujson.Literal).String(), m.Name.StartOffset, &m.Value})
		}
	case *hujson.Array:
		for i := range parent.Elements {
			all = append(all, child{strconv.Itoa(i), parent.Elements[i].StartOffset, &parent.Elements[i]})
		}
	}
	return all
}

func lastIndex(all []child, key string) int {
	for i, c := range slices.Backward(all) {
		if c.key == key {
			return i
		}
	}
	return -1
}

func (f *jsonFile) find(path []string) *hujson.Value {
	v := &f.root
	for _, key := range path {
		all := children(v)
		i := lastIndex(all, key)
		if i < 0 {
			return nil
		}
		v = all[i].value
	}
	return v
}

func decodeJSON(v *hujson.Value, into any) error {
	standard := v.Clone()
	standard.Standardize()
	return json.Unmarshal(standard.Pack(), into)
}

func (f *jsonFile) get(path []string, into any) (bool, error) {
	v := f.find(path)
	if v == nil {
		return false, nil
	}
	return true, decodeJSON(v, into)
}

// set gives path a value, making the objects above it as needed.
func (f *jsonFile) set(path []string, value any) error {
	if v := f.find(path); v != nil {
		return f.splice(v.StartOffset, v.EndOffset, f.render(value, f.indentAt(v.StartOffset)))
	}
	above, key := path[:len(path)-1], path[len(path)-1]
	return f.addTo(above, '{', string(hujson.String(key))+": ", value, map[string]any{key: value})
}

// push appends value to the array at path.
func (f *jsonFile) push(path []string, value any) error {
	return f.addTo(path, '[', "", value, []any{value})
}

// addTo makes label and value the last child of the container at path. If there is no
// container yet, it writes whole in its place.
func (f *jsonFile) addTo(path []string, kind hujson.Kind, label string, value, whole any) error {
	parent := f.find(path)
	if parent == nil || parent.Value.Kind() == 'n' {
		return f.set(path, whole)
	}
	if parent.Value.Kind() != kind {
		return fmt.Errorf("line %d: %s should start with %c", f.line(parent.StartOffset), strings.Join(path, "."), kind)
	}
	closing := parent.EndOffset - 1
	at := len(strings.TrimRight(f.text[:closing], blank)) // after any comment on the last child
	all := children(parent)
	if len(all) == 0 {
		outer := f.indentAt(parent.StartOffset)
		indent := outer + f.indentUnit()
		return f.splice(at, closing, f.newline+indent+label+f.render(value, indent)+f.newline+outer)
	}
	last := all[len(all)-1]
	added := " " + label + compact(value)
	if strings.Contains(f.text[parent.StartOffset:closing], "\n") {
		indent := f.indentAt(last.start)
		added = f.newline + indent + label + f.render(value, indent)
	}
	if f.text[last.end()] == ',' {
		return f.splice(at, at, added+",")
	}
	return f.splice(last.value.EndOffset, at, ","+f.text[last.value.EndOffset:at]+added)
}

// remove deletes the child at path with its comma, and then each container above it that this
// leaves with neither children nor comments. One that was there before setup stays, as it was.
func (f *jsonFile) remove(path []string) error {
	above := path[:len(path)-1]
	all := children(f.find(above))
	i := lastIndex(all, path[len(path)-1])
	if i < 0 {
		return nil
	}
	c := all[i]
	before, after := f.text[:c.start], f.text[c.value.EndOffset:]
	if f.text[c.end()] == ',' {
		after = f.text[c.value.EndOffset:c.end()] + f.text[c.end()+1:]
	} else if i > 0 {
		comma := all[i-1].end()
		before = before[:comma] + before[comma+1:]
	}
	// The space before the child goes too, unless it may be what ends a comment.
	trimmed := strings.TrimRight(before, blank)
	if !strings.Contains(before[len(trimmed):], "\n") || strings.HasPrefix(strings.TrimLeft(after, " \t\r"), "\n") {
		before = trimmed
	}
	if err := f.splice(0, len(f.text), before+after); err != nil {
		return err
	}
	parent := f.find(above)
	left := unspaced(f.text[parent.StartOffset:parent.EndOffset])
	empty := left == "{}" || left == "[]"
	was, wasEmpty := f.origin.Empty[sectionName(above)]
	switch {
	case wasEmpty && (empty || left == unspaced(was)):
		return f.splice(parent.StartOffset, parent.EndOffset, was)
	case empty && len(above) > 0:
		return f.remove(above)
	}
	return nil
}

func (f *jsonFile) splice(from, to int, text string) error {
	f.text = f.text[:from] + text + f.text[to:]
	return f.parse()
}

func (f *jsonFile) indentAt(offset int) string {
	line := f.text[f.lineStart(offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (f *jsonFile) indentUnit() string {
	if all := children(&f.root); len(all) > 0 {
		return cmp.Or(f.indentAt(all[0].start), "  ")
	}
	return "  "
}

func (f *jsonFile) render(value any, indent string) string {
	if _, words := value.([]string); words {
		return compact(value)
	}
	return strings.ReplaceAll(encode(value, indent, f.indentUnit()), "\n", f.newline)
}

func compact(value any) string { return encode(value, "", "") }

func encode(value any, prefix, indent string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Only this package's own strings, lists and structs come here.
	}
	return strings.TrimSuffix(out.String(), "\n")
}
