// Package kept writes what a need has no field for, of an issue of beads, as the need's detail, and reads it back.
//
//	## Notes
//
//	Mind the VAT
//
//	From beads:
//	- estimated_minutes: 30
//	- issue_type: bug
//	- dependency on shop-7 (discovered-from): {"created_by":"ana"}
//
// A line of a text that looks like one of the headings gets a backslash in front. A value is JSON, or else plain text.
package kept

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// A Form is the part of an issue that is kept as text.
type Form struct {
	Description  string       `json:",omitzero"` // only one that is too long for a need's text
	Design       string       `json:",omitzero"`
	Acceptance   string       `json:",omitzero"`
	Notes        string       `json:",omitzero"`
	Fields       []Field      `json:",omitzero"`
	Dependencies []Dependency `json:",omitzero"`
}

// A Field is a member of an issue. Its value is JSON on one line.
type Field struct{ Name, JSON string }

// A Dependency is one of any type. Rest is a JSON object with its other members, or empty.
type Dependency struct{ On, Type, Rest string }

const listHeading = "From beads:"

var headings = [...]string{"## Description", "## Design", "## Acceptance Criteria", "## Notes", listHeading}

// texts are in the order of their headings.
func (f *Form) texts() [4]*string {
	return [...]*string{&f.Description, &f.Design, &f.Acceptance, &f.Notes}
}

// heading returns which of the headings a line is, or -1.
func heading(line string) int { return slices.Index(headings[:], strings.TrimRight(line, " \r\n")) }

// imitates reports whether a line is a heading behind any number of backslashes.
func imitates(line string) bool { return heading(strings.TrimLeft(line, `\`)) >= 0 }

// String writes the form, so that [Read] returns it exactly.
func (f *Form) String() string {
	var b strings.Builder
	begin := func(heading string) {
		if b.Len() > 0 {
			b.WriteString("\n\n")
		}
		b.WriteString(heading)
	}
	for i, text := range f.texts() {
		if *text != "" {
			begin(headings[i] + "\n\n")
		}
		for line := range strings.Lines(*text) {
			if imitates(line) {
				b.WriteByte('\\')
			}
			b.WriteString(line)
		}
	}
	if f.Listed() {
		begin(listHeading)
	}
	for _, field := range f.Fields {
		value := field.JSON
		if text, ok := Text(value); ok && plain(text) {
			value = text
		}
		b.WriteString("\n- " + word(field.Name) + ": " + value)
	}
	for _, d := range f.Dependencies {
		b.WriteString("\n- dependency on " + word(d.On) + " (" + word(d.Type) + ")")
		if d.Rest != "" {
			b.WriteString(": " + d.Rest)
		}
	}
	return b.String()
}

// Listed reports whether the form has a list.
func (f *Form) Listed() bool { return len(f.Fields)+len(f.Dependencies) > 0 }

// Read takes any text, since a detail can be edited. What stands under no heading, or after the list, is part of the design.
func Read(detail string) (f Form) {
	var body strings.Builder
	into, listing := &f.Design, false
	// The blank lines around a text are the form's, and end as the headings beside them do.
	above := ""
	end := func(below string) {
		text := strings.TrimPrefix(body.String(), above)
		text = strings.TrimSuffix(strings.TrimSuffix(text, below), below)
		if *into != "" && text != "" {
			*into += "\n\n"
		}
		*into += text
		body.Reset()
	}
	for line := range strings.Lines(detail) {
		if i := heading(line); i >= 0 {
			lineEnd := "\n"
			if strings.HasSuffix(line, "\r\n") {
				lineEnd = "\r\n"
			}
			end(lineEnd)
			if above, listing, into = lineEnd, headings[i] == listHeading, &f.Design; !listing {
				into = f.texts()[i]
			}
			continue
		}
		if listing = listing && f.readItem(strings.TrimRight(line, " \r\n")); listing {
			continue
		}
		if imitates(line) {
			line = line[1:]
		}
		body.WriteString(line)
	}
	end("")
	return f
}

const wordPattern = `([\w./-]+|"(?:[^"\\]|\\.)*")`

var (
	bareWord       = regexp.MustCompile(`^[\w./-]+$`)
	fieldName      = regexp.MustCompile(`^- ` + wordPattern + `: `)
	dependencyLine = regexp.MustCompile(`^- dependency on ` + wordPattern + ` \(` + wordPattern + `\)(?:: (\{.*\}))?$`)
)

// readItem reports whether a line is one of the list.
func (f *Form) readItem(line string) bool {
	if m := fieldName.FindStringSubmatch(line); m != nil {
		value := line[len(m[0]):]
		if !isJSON(value) {
			value = Quote(value)
		}
		f.Fields = append(f.Fields, Field{unword(m[1]), value})
		return true
	}
	m := dependencyLine.FindStringSubmatch(line)
	if m == nil || m[3] != "" && !isJSON(m[3]) {
		return false
	}
	f.Dependencies = append(f.Dependencies, Dependency{unword(m[1]), unword(m[2]), m[3]})
	return true
}

func word(s string) string {
	if bareWord.MatchString(s) {
		return s
	}
	return Quote(s)
}

func unword(s string) string {
	if text, ok := Text(s); ok {
		return text
	}
	return s
}

func isJSON(s string) bool { return jsontext.Value(s).IsValid() }

// plain reports whether a text can stand in the list without quotes.
func plain(text string) bool {
	return text != "" && text == strings.TrimSpace(text) && !strings.ContainsFunc(text, unicode.IsControl) && !isJSON(text)
}

// Quote returns a text as JSON.
func Quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // what is not UTF-8 is replaced
	return string(quoted)
}

// Text returns the text that some JSON stands for, if it is a string.
func Text(json string) (string, bool) {
	if !strings.HasPrefix(json, `"`) {
		return "", false
	}
	text, err := jsontext.AppendUnquote(nil, json)
	return string(text), err == nil
}
