package tracker

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
)

var (
	// Backlog.md accepts an unquoted @name, which YAML does not.
	peopleLine = lazily(`(?m)^(?:assignees?|reporter):.*(?:\n\s*- .*)*`)
	bareName   = lazily(`([:\[,-]\s*)(@[^,\]\n'"]*[^,\]\s'"])`)
	bareTitle  = lazily(`(?m)^title:[ \t]+([^'"\s>|].*)$`)
	marker     = lazily(`^<!-- *([A-Z_:]+):(BEGIN|END) *-->\s*$`)
	yamlLine   = lazily(`(?s)^yaml: (?:line (\d+): )?(.*)`)
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// readText returns a small file's text with Unix line ends.
func readText(fsys fs.FS, name string) (string, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	raw, err := io.ReadAll(decodeText(file))
	text := strings.ReplaceAll(strings.ReplaceAll(string(raw), "\r\n", "\n"), "\r", "\n")
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = &Error{Line: strings.Count(text, "\n") + 1, Cause: notUTF8}
	}
	return text, err
}

// readConfig reads a YAML file. With no name it returns no settings.
func readConfig(file string) (value, error) {
	if file == "" {
		return value{}, nil
	}
	text, err := readText(os.DirFS(filepath.Dir(file)), filepath.Base(file))
	if err != nil {
		return value{}, inFile(file, err)
	}
	config, err := parseYAML(text, 0)
	return config, inFile(file, err)
}

// frontMatter splits a Markdown file into its YAML header, if it has one, and the rest.
func frontMatter(text string) (header value, body string, err error) {
	lines := strings.Split(text, "\n")
	isRule := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	first := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if first >= 0 && isConflictMarker(lines[first]) {
		return header, "", &Error{Line: first + 1, Cause: conflict}
	}
	if first < 0 || !isRule(lines[first]) {
		return value{shape: object}, text, nil
	}
	lines = lines[first+1:]
	end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "---") }) // text may follow at once
	if end < 0 {
		return header, "", &Error{Line: first + 1, Cause: "the front matter that starts here has no closing ---"}
	}
	header, err = parseYAML(strings.Join(lines[:end], "\n"), first+1)
	return header, strings.TrimLeft(strings.Join(lines[end:], "\n"), "-"), err
}

// parseYAML reads a mapping that stands below the given number of other lines.
func parseYAML(text string, above int) (value, error) {
	if i := slices.IndexFunc(strings.Split(text, "\n"), isConflictMarker); i >= 0 {
		return value{}, &Error{Line: above + i + 1, Cause: conflict}
	}
	var doc yaml.Node
	err := yaml.Unmarshal([]byte(text), &doc)
	if err != nil {
		err = yaml.Unmarshal([]byte(quoteSlips(text)), &doc)
	}
	if err != nil {
		line, cause := 1, err.Error()
		if m := yamlLine().FindStringSubmatch(cause); m != nil {
			line, _ = strconv.Atoi(m[1])
			cause = m[2]
		}
		return value{}, &Error{Line: above + max(line, 1), Cause: "not valid YAML: " + cause}
	}
	if len(doc.Content) == 0 {
		return value{shape: object}, nil
	}
	budget := 10*len(text) + 100
	v, err := fromYAML(doc.Content[0], 0, &budget)
	if err == nil && v.shape != object {
		err = errors.New(`expected lines of the form "key: value"`)
	}
	if err != nil {
		return v, &Error{Line: above + doc.Content[0].Line, Cause: err.Error()}
	}
	return v, nil
}

// quoteSlips quotes the two things that people leave bare in front matter: an @name, and a title with a colon
// or a bracket. No line moves.
func quoteSlips(text string) string {
	text = peopleLine().ReplaceAllStringFunc(text, func(people string) string {
		return bareName().ReplaceAllString(people, "$1'$2'")
	})
	return bareTitle().ReplaceAllStringFunc(text, func(line string) string {
		return "title: '" + strings.ReplaceAll(strings.TrimSpace(line[len("title:"):]), "'", "''") + "'"
	})
}

// fromYAML converts a node. The budget bounds what aliases can expand to.
func fromYAML(n *yaml.Node, depth int, budget *int) (value, error) {
	if depth > maxDepth {
		return value{}, errTooDeep
	}
	if *budget -= 1 + len(n.Value); *budget < 0 {
		return value{}, errors.New("its aliases expand to over ten times its size; write the values out")
	}
	v := value{shape: list}
	switch n.Kind {
	case yaml.AliasNode:
		return fromYAML(n.Alias, depth+1, budget)
	case yaml.ScalarNode:
		if n.Tag == "!!null" {
			return value{}, nil
		}
		return value{shape: scalar, text: n.Value}, nil
	case yaml.MappingNode:
		v.shape = object
	}
	name := ""
	for i, child := range n.Content {
		m, err := fromYAML(child, depth+1, budget)
		if err != nil {
			return v, err
		}
		if v.shape == object && i%2 == 0 {
			name = m.String()
			continue
		}
		m.name, m.key = name, fold(name)
		v.items = append(v.items, m)
	}
	return v, nil
}

// markdown divides a task's body into its description, its comments and the other sections, without the markers.
func (d *draft) markdown(body string) {
	var description, comments, rest []string
	into := &description // text above the first heading is description too
	open := ""           // the marked section that we are in, where a heading is only text
	fenced := false
	for line := range strings.SplitSeq(body, "\n") {
		if m := matchMarker(line); m != nil && (open == "" || m[1] == open) {
			if open, fenced = "", false; m[2] == "BEGIN" {
				open = m[1]
			}
			switch {
			case open == "COMMENTS":
				into = &comments
				for len(rest) > 0 && slices.Contains([]string{"", "## Comments"}, strings.TrimSpace(rest[len(rest)-1])) {
					rest = rest[:len(rest)-1]
				}
			case open == "SECTION:DESCRIPTION":
				into = &description
			case into == &comments || open != "":
				into = &rest
			}
			continue
		}
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		if heading, ok := strings.CutPrefix(line, "## "); ok && open == "" && !fenced {
			if into = &rest; fold(heading) == "description" {
				into = &description
				continue
			}
		}
		*into = append(*into, line)
	}
	d.Description = strings.TrimSpace(d.Description + "\n\n" + strings.TrimSpace(strings.Join(description, "\n")))
	d.Sections = strings.TrimSpace(strings.Join(rest, "\n"))
	d.comments(comments)
}

func matchMarker(line string) []string {
	if !strings.HasPrefix(line, "<!--") {
		return nil
	}
	return marker().FindStringSubmatch(line)
}

// comments reads a run of comments, each some "author:" and "created:" lines and then its text between two rules.
// Whatever else stands there becomes a comment as it is.
func (d *draft) comments(lines []string) {
	for len(lines) > 0 {
		comment := value{shape: object}
		if header, next := commentHeader(lines); next > 0 {
			comment.items, lines = header, lines[next:]
		}
		end := 0
		for end < len(lines) && !endsComment(lines[end:]) {
			end++
		}
		text := strings.Join(lines[:end], "\n")
		if lines = lines[min(end+1, len(lines)):]; strings.TrimSpace(text) != "" {
			comment.items = append(comment.items, value{key: "text", shape: scalar, text: text})
			d.notes(&comment)
		}
	}
}

// commentHeader returns the header at the top of lines and the index after its rule, or 0 if none is there.
func commentHeader(lines []string) (header []value, next int) {
	for i, line := range lines {
		line = strings.TrimSpace(line)
		name, text, _ := strings.Cut(line, ":")
		switch key := strings.ToLower(name); {
		case line == "":
		case line == "---":
			return header, i + 1
		case key == "author" || key == "created":
			header = append(header, value{name: name, key: key, shape: scalar, text: text})
		default:
			return nil, 0
		}
	}
	return nil, 0
}

// endsComment reports whether lines starts with a closing rule, as against one within a comment's text.
func endsComment(lines []string) bool {
	if strings.TrimSpace(lines[0]) != "---" {
		return false
	}
	_, next := commentHeader(lines[1:])
	return next > 0 || !slices.ContainsFunc(lines[1:], func(line string) bool { return strings.TrimSpace(line) != "" })
}
