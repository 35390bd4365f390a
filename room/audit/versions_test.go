package audit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/rules/transition"
)

// everyVerb names, by released version, the frozen vector that has all of its verbs and rulings.
var everyVerb = map[int]string{1: "every-verb.jsonl", 2: "v2/every-verb.jsonl"}

func TestNoVerbOrRulingIsAddedToAReleasedVersion(t *testing.T) {
	for version, file := range everyVerb {
		var acts []string
		for _, s := range stepsOf(t, frozen(t, file)) {
			acts = append(acts, string(s.Entry.Post.Verb)+" "+s.Entry.Post.Args.Ruling)
		}
		for _, verb := range transition.Verbs() {
			for _, ruling := range append([]string{""}, rules.Rulings...) {
				e := &record.Entry{Record: record.Record{V: version, Post: record.Post{Verb: verb, Args: record.Args{Ruling: ruling}}}}
				_, err := transition.Apply(nil, rules.Head{}, e)
				if !strings.Contains(fmt.Sprint(err), "is no act") && !slices.Contains(acts, string(verb)+" "+ruling) {
					t.Errorf("version %d was released without %q with the ruling %q, so that needs a new version", version, verb, ruling)
				}
			}
		}
	}
}

// pathsOf returns the paths of the members that a type has in JSON, such as post.args.check.exit.
func pathsOf(of reflect.Type, prefix string) (paths []string) {
	for of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	if of.Kind() != reflect.Struct {
		return nil
	}
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		paths = append(append(paths, prefix+name), pathsOf(field.Type, prefix+name+".")...)
	}
	return paths
}

// pathsIn adds those that a JSON value has.
func pathsIn(value json.RawMessage, prefix string, paths map[string]bool) {
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) != nil {
		return
	}
	for name, member := range members {
		paths[prefix+name] = true
		pathsIn(member, prefix+name+".", paths)
	}
}

// decodes reports whether an entry of some version may have a member. Its value is null, which any type takes.
func decodes(version int, path string) bool {
	member := "null"
	for _, name := range slices.Backward(strings.Split(strings.TrimPrefix(path, "said."), ".")) {
		member = fmt.Sprintf("{%q:%s}", name, member)
	}
	s := record.Signed{Record: fmt.Appendf(nil, `{"v":%d}`, version)}
	if strings.HasPrefix(path, "said.") {
		s.Words = []byte(member)
	} else if path != "v" {
		s.Record = fmt.Appendf(nil, `{"v":%d,%s`, version, member[1:])
	}
	_, err := s.Decode()
	return err == nil
}

// The vector of version 2 has all its members. Version 1 has those but for these.
const addedInTwo = `reviewer under epic defer plan children uncommitted land attempts attempt managed landing check run reached`

func TestNoMemberIsAddedToAReleasedVersion(t *testing.T) {
	inTwo := map[string]bool{}
	for text := range bytes.Lines(frozen(t, everyVerb[2])) {
		var line struct{ Record, Words string }
		check(t, json.Unmarshal(text, &line))
		pathsIn([]byte(line.Record), "", inTwo)
		pathsIn([]byte(line.Words), "said.", inTwo)
	}
	for _, path := range slices.Concat(pathsOf(reflect.TypeFor[record.Record](), ""), pathsOf(reflect.TypeFor[record.Words](), "said.")) {
		arg, isArg := strings.CutPrefix(path, "post.args.")
		arg, _, _ = strings.Cut(arg, ".")
		added := path == "said.command" || isArg && slices.Contains(strings.Fields(addedInTwo), arg)
		for version, released := range map[int]bool{1: inTwo[path] && !added, 2: inTwo[path]} {
			if got := decodes(version, path); got != released {
				t.Errorf("that version %d has %s is now %t, and was %t at its release; a new member needs a new version", version, path, got, released)
			}
		}
	}
}
