package hosts

import (
	"strings"
)

// A Config is JSON that is handed to a host for one run, and is no file of the project's.
// The first edit that fails is reported by [Config.Text].
type Config struct {
	file *jsonFile
	err  error
}

// NewConfig starts from a person's own config, which may be empty or have comments.
func NewConfig(text string) *Config {
	file, err := parseJSON(&draft{Change: &Change{}, text: strings.TrimPrefix(text, "\ufeff"), newline: "\n"})
	return &Config{file, err}
}

// Set gives the key at a path a value.
func (c *Config) Set(value any, path ...string) {
	if c.err == nil {
		c.err = c.file.set(path, value)
	}
}

// Push adds a value to the list at a path.
func (c *Config) Push(value any, path ...string) {
	if c.err == nil {
		c.err = c.file.push(path, value)
	}
}

// Lists reports whether there is a list at a path, with something in it.
func (c *Config) Lists(path ...string) bool {
	return c.err == nil && len(children(c.file.find(path))) > 0
}

// Text returns the config.
func (c *Config) Text() (string, error) {
	if c.err != nil {
		return "", c.err
	}
	return c.file.text, nil
}

// SetServer gives a config the server that argv starts. If the host hides variables from its
// servers, the entry names those in pass.
func (h Host) SetServer(c *Config, name string, argv, pass []string) {
	c.Set(h.entry(argv), h.serversKey, name)
	if h.defersTools {
		c.Set(true, h.serversKey, name, "alwaysLoad")
	}
	if h.passing == passesMapped {
		for _, variable := range pass {
			c.Set("$"+variable, h.serversKey, name, "env", variable)
		}
	}
}

// AddHooks adds the hooks to a config. dispatch is the program that they run, with its flags.
func (h Host) AddHooks(c *Config, dispatch []string) {
	if h.hooks.dialect == cursorDialect {
		c.Set(1, "version")
	}
	for _, e := range h.hooks.events {
		_, line := h.hookLine(dispatch, e)
		c.Push(h.handler(e, line), "hooks", e.name)
	}
}

// A Hook is the shell line that a host runs at an event.
type Hook struct {
	Event, Command string
	Timeout        int // in the host's unit
}

// Hooks lists what [Host.AddHooks] adds, for a host that does not take them as JSON.
func (h Host) Hooks(dispatch []string) (hooks []Hook) {
	for _, e := range h.hooks.events {
		_, line := h.hookLine(dispatch, e)
		hooks = append(hooks, Hook{e.name, line, h.hooks.timeout})
	}
	return hooks
}
