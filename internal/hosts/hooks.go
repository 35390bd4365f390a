package hosts

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Moment is when a host runs dispatch hook.
type Moment string

// The moments, as dispatch hook takes them.
const (
	Start   Moment = "start"   // a conversation begins, or goes on after a compaction
	Before  Moment = "before"  // a tool call is about to run
	Tool    Moment = "tool"    // a tool call has ended
	Compact Moment = "compact" // a compaction is coming, in a host that has no event after it
	Stop    Moment = "stop"    // the agent is about to end its turn
)

// Moments lists them all.
var Moments = []Moment{Start, Before, Tool, Compact, Stop}

type hookEvent struct {
	name   string
	moment Moment
}

// A hookFormat is how one host spells its hooks.
type hookFormat struct {
	file    string
	events  []hookEvent
	timeout int  // in the host's unit
	grouped bool // handlers stand in groups, each with a "hooks" list
	plugin  bool // the file is a program that runs dispatch hook
	dialect dialect
	suffix  string // ends each hook's shell line

	compactMatcher string
}

// A handler is a hook, or a group of them.
type handler struct {
	Matcher string    `json:"matcher,omitempty"`
	Type    string    `json:"type,omitempty"`
	Command string    `json:"command,omitempty"`
	Timeout int       `json:"timeout,omitempty"`
	Hooks   []handler `json:"hooks,omitempty"`
}

// ownHook finds the last of setup's hooks for an event, wherever in the event's list it was moved.
func (h Host) ownHook(f *jsonFile, e hookEvent) (path []string, command string) {
	var search func(list []string, handlers []child)
	search = func(list []string, handlers []child) {
		for i, c := range handlers {
			at := append(slices.Clone(list), strconv.Itoa(i))
			members := children(c.value)
			var line string
			if j := lastIndex(members, "command"); j >= 0 && decodeJSON(members[j].value, &line) == nil &&
				strings.Contains(line, "dispatch") && strings.Contains(line+" ", fmt.Sprintf(" hook %s %s ", h.Name, e.moment)) {
				path, command = at, line
			}
			if j := lastIndex(members, "hooks"); j >= 0 && len(list) == 2 {
				search(append(at, "hooks"), children(members[j].value))
			}
		}
	}
	list := []string{"hooks", e.name}
	search(list, children(f.find(list)))
	return path, command
}

// hookLine returns an event's command, and the shell line for it. dispatch is the program with its flags.
func (h Host) hookLine(dispatch []string, e hookEvent) (argv []string, line string) {
	// Forward slashes are right in every shell that a Windows host may use.
	argv = append([]string{filepath.ToSlash(dispatch[0]), "hook", h.Name, string(e.moment)}, dispatch[1:]...)
	return argv, shellLine(argv) + h.hooks.suffix
}

func (h Host) handler(e hookEvent, command string) handler {
	hook := handler{Type: "command", Command: command, Timeout: h.hooks.timeout}
	if h.hooks.grouped {
		hook = handler{Hooks: []handler{hook}}
	}
	if e.moment == Compact {
		hook.Matcher = h.hooks.compactMatcher
	}
	return hook
}

// addHooks adds or updates the hooks, which look in the same room as the server does.
func (h Host) addHooks(f *jsonFile, w Wiring) error {
	if h.hooks.dialect == cursorDialect && f.find([]string{"version"}) == nil {
		f.step("set version to 1")
		if err := f.set([]string{"version"}, 1); err != nil {
			return err
		}
	}
	for _, e := range h.hooks.events {
		argv, command := h.hookLine(w.withFlags([]string{w.Program}), e)
		var err error
		switch path, old := h.ownHook(f, e); old {
		case command:
		case "":
			f.step("add the %s hook: %s", e.name, shown(argv))
			err = f.push([]string{"hooks", e.name}, h.handler(e, command))
		default:
			f.step("change the %s hook to: %s", e.name, shown(argv))
			err = f.set(append(path, "command"), command)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h Host) removeHooks(f *jsonFile) error {
	for _, e := range slices.Backward(h.hooks.events) {
		for path, _ := h.ownHook(f, e); path != nil; path, _ = h.ownHook(f, e) {
			if len(path) > 3 && len(children(f.find(path[:4]))) == 1 {
				path = path[:3] // A group goes with its only hook.
			}
			f.step("remove the %s hook of dispatch", e.name)
			if err := f.remove(path); err != nil {
				return err
			}
		}
	}
	if len(f.Steps) > 0 && f.origin.Unversioned {
		return f.remove([]string{"version"})
	}
	return nil
}
