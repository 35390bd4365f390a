package hosts

import (
	"slices"
	"strings"
)

const opencodeSchema = "https://opencode.ai/config.json"

// How a host passes secrets from its environment on to a server.
type passing int

const (
	passesAll    passing = iota
	passesListed         // those that the entry's env_vars lists
	passesMapped         // those that the entry's env maps to themselves
)

// A setting is a key that the server's entry needs beside its command line.
type setting struct {
	name  string
	path  []string
	value any
}

// secretsFor returns the variables that hold the credentials of a room at an address.
func secretsFor(room string) []string {
	scheme, _, isURL := strings.Cut(strings.ToLower(room), "://")
	switch {
	case !isURL:
		return nil
	case strings.HasPrefix(scheme, "http"):
		return []string{"DISPATCH_TOKEN"}
	}
	return []string{"PGPASSWORD", "PGPASSFILE"}
}

// missingSettings returns those that the entry lacks. A value that a person has set stays.
func (h Host) missingSettings(config editor, server []string) (missing []setting) {
	lacks := func(key ...string) bool {
		found, _ := config.get(h.serverPath(key...), new(any)) // any value counts
		return !found
	}
	if h.defersTools && lacks("alwaysLoad") {
		missing = append(missing, setting{"alwaysLoad", h.serverPath("alwaysLoad"), true})
	}
	var listed []any
	_, _ = config.get(h.serverPath("env_vars"), &listed) // the host rejects what is no list
	for _, name := range secretsFor(flagValue(server, "--room")) {
		switch {
		case !lacks("env", name):
		case h.passing == passesMapped:
			missing = append(missing, setting{name, h.serverPath("env", name), "$" + name})
		case h.passing == passesListed && !slices.ContainsFunc(listed, func(v any) bool { return v == name }):
			listed = append(slices.Clone(listed), name)
			missing = append(missing, setting{name, h.serverPath("env_vars"), listed})
		}
	}
	return missing
}

func (h Host) addSettings(config editor, server []string) error {
	for _, s := range h.missingSettings(config, server) {
		if s.value == true {
			config.step("set %s, so that the room's tools need no search", s.name)
		} else {
			config.step("pass the variable %s on to the server", s.name)
		}
		if err := config.set(s.path, s.value); err != nil {
			return err
		}
	}
	return nil
}
