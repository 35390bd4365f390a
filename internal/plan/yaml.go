package plan

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"dispatchroom/room/rules"
)

var (
	// A model often sends a plan in the fence that it would show it in.
	fence = regexp.MustCompile("(?m)^```\\w*[ \t]*\r?$")
	// JSON spells a character past U+FFFF as a pair, and may escape a slash, which the library does not read.
	escapes   = regexp.MustCompile(`\\[\\/]|(?i:\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})`)
	yamlFault = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// document returns the one document of a plan.
func document(source string) (*yaml.Node, error) {
	if len(source) > MaxBytes {
		return nil, Fault(strings.Count(source[:MaxBytes], "\n")+1, "The plan passes the limit of %d MiB here.", MaxBytes>>20).Then("Split it in two.")
	}
	source = strings.TrimPrefix(source, "\uFEFF")
	if strings.HasPrefix(strings.TrimSpace(source), "```") {
		source = fence.ReplaceAllString(source, "")
	}
	if start := strings.TrimSpace(source); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		source = strings.ReplaceAll(escapes.ReplaceAllStringFunc(source, unescape), "\t", " ")
	}

	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(source)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, Fault(1, "The plan is empty.").Then("Give it a name and a list of needs.")
		case errors.Is(err, io.EOF):
			_, err := measure(root, map[*yaml.Node]int{})
			return root, err
		case err != nil:
			return nil, refuseSyntax(err, source)
		case empty(doc.Content[0]):
		case root != nil:
			return nil, Fault(doc.Content[0].Line, "A second document starts here.").Then("Post one plan at a time.")
		default:
			root = doc.Content[0]
		}
	}
}

func unescape(escape string) string {
	var char string
	if escape == `\\` || json.Unmarshal([]byte(`"`+escape+`"`), &char) != nil {
		return escape
	}
	return char
}

func refuseSyntax(err error, source string) error {
	line, cause := 1, err.Error()
	if found := yamlFault.FindStringSubmatch(cause); found != nil {
		number, _ := strconv.Atoi(found[1]) // the library names no line where it is the first
		line, cause = max(number, 1), cause[len(found[0]):]
	}
	next := "Indent with spaces, and quote a value that has a colon, a # or a bracket in it."
	if before, _, found := strings.Cut(source, "\u00a0"); found {
		next = fmt.Sprintf("Line %d has a no-break space, which YAML does not take for a space. %s", strings.Count(before, "\n")+1, next)
	}
	return Fault(line, "This is no YAML: %.200s.", cause).Then("%s", next)
}

// measure returns a node's size with its aliases written out, or refuses one that is past the limit.
func measure(node *yaml.Node, sizes map[*yaml.Node]int) (size int, err error) {
	if node.Kind == yaml.AliasNode {
		size, known := sizes[node.Alias]
		if !known {
			return 0, Fault(node.Line, "The alias *%.40s stands inside its own anchor.", node.Value).Then("Write it out.")
		}
		return size, nil
	}
	size = len(node.Value) + 1
	for _, part := range node.Content {
		partSize, err := measure(part, sizes)
		if size += partSize; err == nil && size > 2*MaxBytes {
			err = Fault(part.Line, "Its aliases make the plan larger than the limit of %d MiB.", MaxBytes>>20).Then("Use fewer aliases of aliases.")
		}
		if err != nil {
			return 0, err
		}
	}
	if node.Anchor != "" {
		sizes[node] = size
	}
	return size, nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func empty(node *yaml.Node) bool { return node.Kind == 0 || node.Tag == "!!null" }

// eachField calls fn for each field of a mapping, and for those that it merges and does not have itself.
func eachField(node *yaml.Node, what string, known []string, fn func(field string, value *yaml.Node) error) error {
	seen := map[string]int{}
	for queue := []*yaml.Node{node}; len(queue) > 0; queue = queue[1:] {
		mapping := queue[0]
		if mapping.Kind != yaml.MappingNode {
			return Fault(mapping.Line, "%s is a set of fields, and this is none.", what).Then("Write each as `field: value`, with the fields %s.", strings.Join(known, ", "))
		}
		for pair := range slices.Chunk(mapping.Content, 2) {
			key, value := pair[0], resolved(pair[1])
			field := strings.ToLower(strings.TrimSpace(key.Value))
			var err error
			switch {
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				for _, merged := range value.Content {
					queue = append(queue, resolved(merged))
				}
			case key.Tag == "!!merge":
				queue = append(queue, value)
			case !slices.Contains(known, field):
				err = Fault(key.Line, "%s has no field %.40q.", what, key.Value).Then("Use: %s.", strings.Join(known, ", "))
			case seen[field] != 0 && mapping == node:
				err = Fault(key.Line, "%s is given twice, first on line %d.", field, seen[field]).Then("Keep one, or start the next need with a hyphen.")
			case lostNumber.MatchString(key.LineComment + value.LineComment):
				err = Fault(key.Line, "YAML takes %.40q for a comment.", key.LineComment+value.LineComment).Then("Put the value in quotes, or a space after the # of a comment.")
			case seen[field] == 0:
				seen[field] = key.Line
				err = fn(field, value)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// lostNumber is a comment that was most likely meant as a need's number.
var lostNumber = regexp.MustCompile(`^#\d`)

func text(field string, value *yaml.Node) (string, error) {
	if value.Kind != yaml.ScalarNode {
		return "", Fault(value.Line, "%s is no text.", field).Then("Put it in quotes if it has a colon or a bracket in it.")
	}
	if empty(value) && (value.Value == "" || value.Value == "~" || value.Value == "null") {
		return "", nil
	}
	return value.Value, nil
}

func flag(field string, value *yaml.Node) (on bool, err error) {
	switch word, err := text(field, value); {
	case err == nil && slices.Contains([]string{"true", "yes", "on"}, rules.Name(word)):
		return true, nil
	case err == nil && slices.Contains([]string{"false", "no", "off", ""}, rules.Name(word)):
		return false, nil
	}
	return false, Fault(value.Line, "%s is neither true nor false.", field).Then("Give one of the two.")
}

// eachName calls fn for each item of a list, which may also be written as one text with separators.
func eachName(field string, value *yaml.Node, separators string, fn func(line int, name string)) error {
	items := value.Content
	if value.Kind != yaml.SequenceNode {
		items = []*yaml.Node{value}
	} else {
		separators = ""
	}
	if err := rules.CheckCount(field, len(items)); err != nil {
		return At(value.Line, err)
	}
	for _, item := range items {
		all, err := text("An item of "+field, resolved(item))
		if err != nil {
			return err
		}
		if all == "" && item != value {
			return Fault(item.Line, "An item of %s is empty.", field).Then(`Remove it or, if it is a number with a #, write it in quotes: "#12".`)
		}
		for name := range strings.FieldsFuncSeq(all, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			if name = strings.TrimSpace(name); name != "" {
				fn(item.Line, name)
			}
		}
	}
	return nil
}

func names(field string, value *yaml.Node, separators string) (all []string, err error) {
	err = eachName(field, value, separators, func(_ int, name string) { all = append(all, name) })
	return all, err
}

func links(field string, value *yaml.Node) (all []Link, err error) {
	err = eachName(field, value, ",\n", func(line int, name string) { all = append(all, Link{Line: line, Name: name}) })
	return all, err
}
