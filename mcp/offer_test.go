package mcp_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"dispatchroom/mcp"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// contract is every tool's arguments; a star marks the required ones.
var contract = map[string]string{
	"join":       "code handle roles autonomy cadence resume as",
	"read_since": "cursor wait all as",
	"need":       "title text detail for to priority after files tags item review parent epic defer edit add_tags remove_tags add_after remove_after reviewed as",
	"plan":       "plan* dry_run reviewed as",
	"claim":      "need wait files tag parent reviewed as",
	"status":     "doing* need text note reviewed as",
	"done":       "shipped* where need commit claim wait reviewed as",
	"release":    "why* need after reviewed as",
	"pause":      "direction* need as",
	"post":       "text* summary kind to for re verb panic reviewed as",
	"ledger":     "need query state holder tag priority parent since page as",
	"rule":       "ruling* need seat next text children reviewed as",
}

func TestToolsListIsPortableTruthfulAndSmall(t *testing.T) {
	a := newProject(t).start()
	hello, err := a.Initialize()
	must(t, err)
	raw, err := a.Request("tools/list", nil).Raw()
	must(t, err)
	var server struct{ Instructions string }
	var list struct {
		Tools []struct {
			Name, Description         string
			InputSchema, OutputSchema json.RawMessage
			Annotations               map[string]bool
		}
	}
	must(t, json.Unmarshal(hello, &server))
	must(t, json.Unmarshal(raw, &list))

	size := len(raw) + len(server.Instructions)
	t.Logf("tools/list %d bytes + instructions %d = %d", len(raw), len(server.Instructions), size)
	if size > 11_850 || len(server.Instructions) >= 1500 {
		t.Errorf("tools/list has %d bytes and the instructions %d", len(raw), len(server.Instructions))
	}
	opening, _, _ := strings.Cut(server.Instructions, "\n\n")
	for _, step := range []string{"join", "read_since", "claim", "status", "done", "pause"} {
		if len(opening) > 512 || !strings.Contains(opening, step) {
			t.Errorf("the first 512 characters do not stand alone, with %s: %q", step, opening)
		}
	}

	if len(list.Tools) != len(contract) {
		t.Errorf("%d tools", len(list.Tools))
	}
	for _, tool := range list.Tools {
		hints := map[string]bool{"readOnlyHint": tool.Name == "ledger", "destructiveHint": false, "openWorldHint": false}
		if !maps.Equal(tool.Annotations, hints) || tool.Description == "" || tool.OutputSchema != nil {
			t.Errorf("%s: %+v", tool.Name, tool)
		}
		got, want := checkSchema(t, tool.InputSchema), strings.Fields(contract[tool.Name])
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("%s takes %v, want %v", tool.Name, got, want)
		}
	}
}

// checkSchema holds a schema to what every host accepts, and returns its sorted arguments.
func checkSchema(t *testing.T, raw json.RawMessage) (names []string) {
	t.Helper()
	var schema struct { // its fields are the allowed keywords
		Type, Description string
		Properties        map[string]json.RawMessage
		Required, Enum    []string
		Items             json.RawMessage
	}
	dec := json.NewDecoder(strings.NewReader(string(raw)))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&schema); err != nil || schema.Type == "" || (schema.Type == "array") != (schema.Items != nil) {
		t.Errorf("%s: %v", raw, err)
	}
	if schema.Items != nil {
		checkSchema(t, schema.Items)
	}
	for name, property := range schema.Properties {
		checkSchema(t, property)
		if slices.Contains(schema.Required, name) {
			name += "*"
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func TestEnumsAreTheRooms(t *testing.T) {
	want := map[string][]string{"ruling": rules.Rulings, "state": room.LedgerStates}
	for _, tool := range mcp.RoomOffer().Tools {
		for _, arg := range tool.Arguments {
			if all, ok := want[arg.Name]; ok && slices.Equal(slices.Sorted(slices.Values(arg.Enum)), slices.Sorted(slices.Values(all))) {
				delete(want, arg.Name)
			}
		}
	}
	if len(want) > 0 {
		t.Errorf("no tool offers %v", want)
	}
}
