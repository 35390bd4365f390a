package tracker

import (
	"slices"
	"strconv"
	"strings"

	"dispatchroom/internal/importer/kept"
)

// maxDepth is the limit on nesting in JSON and YAML.
const maxDepth = 32

type shape uint8

const (
	absent shape = iota // also null
	scalar
	list
	object
)

// value is a piece of JSON or YAML. Scalars keep their spelling, so that 1.10 and "1.10" are the same id.
type value struct {
	name  string // its key in the enclosing object
	key   string // name, folded
	text  string
	items []value
	shape shape
	taken bool
	bare  bool // a number or a boolean of JSON
}

// fold reduces a name to what its spellings share: createdAt, created_at and "Created At" are one key.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '_', '-', '.', ' ', '\t', '\'', '’', '\u00a0':
			return -1
		}
		return r
	}, strings.ToLower(name))
}

var nothing value

// peek returns the member under the first of the folded keys that holds something. Where a key is
// repeated the last counts, as it does in the programs that wrote these files.
func (v *value) peek(keys ...string) *value {
	for _, key := range keys {
		for i := len(v.items) - 1; i >= 0; i-- {
			if m := &v.items[i]; m.key == key && !m.empty() {
				return m
			}
		}
	}
	return &nothing
}

// has reports whether one of the folded keys is there, even with nothing under it.
func (v *value) has(keys ...string) bool {
	for i := range v.items {
		for _, key := range keys {
			if v.items[i].key == key {
				return true
			}
		}
	}
	return false
}

// take is peek, and marks the member as mapped.
func (v *value) take(keys ...string) *value {
	m := v.peek(keys...)
	if m != &nothing {
		m.taken = true
	}
	return m
}

func (v *value) empty() bool { return len(v.items) == 0 && strings.TrimSpace(v.text) == "" }

// each returns a list's items; anything else counts as a list of one.
func (v *value) each() []value {
	switch {
	case v.shape == list:
		return v.items
	case v.empty():
		return nil
	}
	return []value{*v}
}

// words returns a list of names, which people also write as one string with commas.
func (v *value) words() []string {
	var out []string
	if v.shape == scalar {
		for w := range strings.SplitSeq(v.text, ",") {
			if w = strings.TrimSpace(w); w != "" {
				out = append(out, w)
			}
		}
		return out
	}
	for _, item := range v.each() {
		if !item.empty() {
			out = append(out, item.String())
		}
	}
	return out
}

// prose returns free text. A list, as people write for acceptance criteria, becomes bullets.
func (v *value) prose() string {
	if v.shape != list || v.empty() {
		return v.String()
	}
	return "- " + strings.Join(v.words(), "\n- ")
}

// verbatim is prose with the space around it.
func (v *value) verbatim() string {
	if v.shape == scalar {
		return v.text
	}
	return v.prose()
}

// without returns an object less some of its members.
func (v *value) without(keys ...string) *value {
	rest := *v
	rest.items = slices.DeleteFunc(slices.Clone(v.items), func(m value) bool { return slices.Contains(keys, m.key) })
	return &rest
}

// json returns a value that was read from JSON as JSON, on one line. Of members with one name it has the last.
func (v *value) json() string {
	switch {
	case v.shape == absent:
		return "null"
	case v.bare:
		return v.text
	case v.shape == scalar:
		return kept.Quote(v.text)
	}
	var parts []string
	seen := map[string]bool{}
	for _, m := range slices.Backward(v.items) {
		if v.shape == list {
			parts = append(parts, m.json())
		} else if !seen[m.name] {
			parts, seen[m.name] = append(parts, kept.Quote(m.name)+":"+m.json()), true
		}
	}
	if slices.Reverse(parts); v.shape == list {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func (v *value) isTrue() bool {
	b, _ := strconv.ParseBool(v.String())
	return b
}

// String returns a scalar's text, trimmed, and anything else on one line.
func (v *value) String() string {
	if v.shape == scalar || v.empty() {
		return strings.TrimSpace(v.text)
	}
	var parts []string
	for i := range v.items {
		m := &v.items[i]
		if v.shape == object {
			parts = append(parts, m.name+": "+m.String())
		} else {
			parts = append(parts, m.String())
		}
	}
	if v.shape == object {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
