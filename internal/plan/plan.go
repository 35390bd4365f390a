// Package plan reads a plan: a tree of needs in YAML, and so also in JSON. It knows no room.
package plan

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"dispatchroom/room/rules"
)

// The limits of a plan.
const (
	MaxNeeds = 5000
	MaxBytes = 8 << 20 // with its aliases written out
)

// A Plan lists its items so that each comes after its parent and its prerequisites, and otherwise as they were written.
type Plan struct {
	Name  string
	Items []*Item

	byKey map[string]*Item
}

// An Item is one need of a plan.
type Item struct {
	Line int
	Key  string

	Title, Text, Detail, For, To, Item, Defer string
	Priority                                  int
	Files, Tags                               []string
	Review, Epic                              bool
	Parent                                    *Link // nil for none
	After                                     []Link
}

// A Spelling is those fields of an item that mean something else on another machine, with its own repository and time zone.
type Spelling struct {
	Files []string `json:"files,omitempty"`
	Defer string   `json:"defer,omitzero"`
}

// A Link names another need: an item of the plan or, if Item is nil, whatever Name is to the room.
type Link struct {
	Line int
	Name string
	Item *Item
}

// Fault returns a refusal that names a line of the plan.
func Fault(line int, format string, args ...any) rules.Reason {
	return rules.Refuse(rules.Invalid, "Line %d of the plan: %s", line, fmt.Sprintf(format, args...))
}

// At returns an error with the line that it is about, if it is a refusal of what the line says.
func At(line int, err error) error {
	refusal, ok := errors.AsType[*rules.Error](err)
	if !ok || errors.Is(err, rules.ErrHeld) || refusal.Code == rules.Unavailable {
		return err
	}
	located := *refusal
	located.Cause = fmt.Sprintf("Line %d of the plan: %s", line, refusal.Cause)
	return &located
}

// Parse reads a plan. One without a name of its own gets the one that is given, which may be empty.
func Parse(source, name string) (*Plan, error) {
	root, err := document(source)
	if err != nil {
		return nil, err
	}
	p, needs, nameLine := &Plan{Name: rules.Name(name), byKey: map[string]*Item{}}, root, root.Line
	if root.Kind != yaml.SequenceNode {
		needs = &yaml.Node{Line: root.Line}
		err = eachField(root, "A plan", []string{"name", "needs"}, func(field string, value *yaml.Node) (err error) {
			if field == "needs" {
				needs = value
				return nil
			}
			name, err = text(field, value)
			p.Name, nameLine = rules.Name(name), value.Line
			return err
		})
	}
	switch {
	case err != nil:
		return nil, err
	case p.Name == "":
		return nil, Fault(nameLine, "The plan has no name.").Then("Start it with a line like `name: shop`, by which posting it again finds its needs.")
	}
	if err := rules.CheckName("plan's name", p.Name); err != nil {
		return nil, At(nameLine, err)
	}
	if err := p.readNeeds(needs, nil); err != nil {
		return nil, err
	}
	if len(p.Items) == 0 {
		return nil, Fault(needs.Line, "The plan has no needs.").Then("List them under `needs:`, each with a key and a title.")
	}
	p.link()
	return p, p.sort()
}

func (p *Plan) readNeeds(list *yaml.Node, parent *Item) error {
	if list.Kind != yaml.SequenceNode && !empty(list) {
		return Fault(list.Line, "needs is no list.").Then("Start each need with a hyphen.")
	}
	for _, node := range list.Content {
		if err := p.readItem(resolved(node), node.Line, parent); err != nil {
			return err
		}
	}
	return nil
}

var itemFields = []string{"key", "title", "text", "detail", "for", "to", "priority", "after", "files", "tags", "item", "review", "parent", "epic", "defer", "needs"}

func (p *Plan) readItem(node *yaml.Node, line int, parent *Item) (err error) {
	if len(p.Items) == MaxNeeds {
		return Fault(line, "This is need %d, and the limit is %d.", MaxNeeds+1, MaxNeeds).Then("Split the plan in two; after can name a need of another as plan/key.")
	}
	it := &Item{Line: line, Priority: rules.DefaultPriority}
	var children *yaml.Node
	saysEpic := false
	if node.Kind == yaml.ScalarNode {
		it.Title, err = text("title", node)
	} else {
		err = eachField(node, "A need", itemFields, func(field string, value *yaml.Node) error {
			saysEpic = saysEpic || field == "epic"
			if field == "needs" {
				children = value
				return nil
			}
			return it.set(field, value)
		})
	}
	if err != nil {
		return err
	}
	if parent != nil {
		if it.Parent != nil && rules.Name(it.Parent.Name) != parent.Key {
			return Fault(it.Parent.Line, "It stands under %s, and names another parent.", parent.Key).Then("Leave out parent, or move it.")
		}
		it.Parent = &Link{line, parent.Key, parent}
	}
	if err := p.add(it); err != nil || children == nil {
		return err
	}
	it.Epic = it.Epic || !saysEpic
	return p.readNeeds(children, it)
}

func (p *Plan) add(it *Item) error {
	if strings.TrimSpace(it.Title) == "" {
		return Fault(it.Line, "The need has no title.").Then("Give it one.")
	}
	same := "key " + it.Key
	if it.Key == "" {
		// A key is part of the record for good, so it repeats no words.
		it.Key, same = fmt.Sprintf("t%08x", crc32.ChecksumIEEE([]byte(rules.Name(it.Title)))), "title, and no key"
	}
	if err := rules.CheckName("key", it.Key); err != nil {
		return At(it.Line, err)
	}
	if first := p.byKey[it.Key]; first != nil {
		return Fault(it.Line, "The need on line %d has the same %s.", first.Line, same).Then("Give each need a key of its own.")
	}
	p.byKey[it.Key], p.Items = it, append(p.Items, it)
	return nil
}

func (it *Item) set(field string, value *yaml.Node) (err error) {
	texts := map[string]*string{"key": &it.Key, "title": &it.Title, "text": &it.Text, "detail": &it.Detail, "for": &it.For, "to": &it.To, "item": &it.Item, "defer": &it.Defer}
	switch field {
	case "files":
		it.Files, err = names(field, value, "\n")
	case "tags":
		it.Tags, err = names(field, value, ",\n")
	case "after":
		it.After, err = links(field, value)
	case "parent":
		var name string
		name, err = text(field, value)
		if name != "" {
			it.Parent = &Link{Line: value.Line, Name: name}
		}
	case "review":
		it.Review, err = flag(field, value)
	case "epic":
		it.Epic, err = flag(field, value)
	case "priority":
		it.Priority, err = priority(value)
	default:
		*texts[field], err = text(field, value)
		it.Key = rules.Name(it.Key)
	}
	return err
}

func priority(value *yaml.Node) (int, error) {
	if empty(value) {
		return rules.DefaultPriority, nil
	}
	number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimLeft(strings.TrimSpace(value.Value), "pP"), ".0")) // some hosts send every number as a float
	if err != nil {
		return 0, Fault(value.Line, "%.40q is no priority.", value.Value).Then("Use 0 (first) to 4.")
	}
	return number, At(value.Line, rules.CheckPriority(&number))
}

// link finds the items that links name.
func (p *Plan) link() {
	for _, it := range p.Items {
		for _, l := range it.links() {
			if l.Item == nil {
				l.Item = p.byKey[strings.TrimPrefix(rules.Name(l.Name), p.Name+"/")]
			}
		}
	}
}

func (it *Item) links() (all []*Link) {
	if it.Parent != nil {
		all = append(all, it.Parent)
	}
	for i := range it.After {
		all = append(all, &it.After[i])
	}
	return all
}

// sort puts the items into an order in which they can be posted. Cycles that leave one are for the room's rules to find.
func (p *Plan) sort() error {
	var sorted, path []*Item
	const entered, placed = 1, 2
	state := map[*Item]int{}
	var visit func(it *Item) error
	visit = func(it *Item) error {
		state[it], path = entered, append(path, it)
		for _, l := range it.links() {
			switch {
			case l.Item == nil || state[l.Item] == placed:
			case state[l.Item] == entered:
				return refuseCycle(l.Line, append(path[slices.Index(path, l.Item):], l.Item))
			default:
				if err := visit(l.Item); err != nil {
					return err
				}
			}
		}
		state[it], path, sorted = placed, path[:len(path)-1], append(sorted, it)
		return nil
	}
	for _, it := range p.Items {
		if state[it] == placed {
			continue
		}
		if err := visit(it); err != nil {
			return err
		}
	}
	p.Items = sorted
	return nil
}

func refuseCycle(line int, path []*Item) error {
	steps := []string{path[0].Key}
	for i, it := range path[1:] {
		if from := path[i]; from.Parent != nil && from.Parent.Item == it {
			steps = append(steps, "child of "+it.Key)
		} else {
			steps = append(steps, "after "+it.Key)
		}
	}
	return At(line, rules.RefuseCycle(steps))
}
