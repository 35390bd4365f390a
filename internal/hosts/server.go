package hosts

import (
	"errors"
	"path"
	"slices"
	"strings"
)

// An editor changes one config file and leaves the rest of it alone.
type editor interface {
	get(path []string, into any) (found bool, err error)
	set(path []string, value any) error
	remove(path []string) error
	step(format string, args ...any)
}

// An entry is a server in a host's config.
type entry struct {
	Type    string   `json:"type,omitempty" toml:"-"`
	Command any      `json:"command" toml:"command"` // a string, or a list that includes the arguments
	Args    []string `json:"args,omitempty" toml:"args"`
}

func (h Host) entry(argv []string) entry {
	if h.oneArray {
		return entry{Type: h.serverType, Command: argv}
	}
	return entry{h.serverType, argv[0], argv[1:]}
}

// ErrForeign is the [ConfigError] of an entry that has our name and starts something else.
var ErrForeign = errors.New(`its server named "dispatch" does not run dispatch mcp directly. Rename or remove that entry`)

func (h Host) serverPath(key ...string) []string {
	return append([]string{h.serversKey, "dispatch"}, key...)
}

// server returns the command line of the config's dispatch server, or nil if it has none.
func (h Host) server(config editor) (argv []string, err error) {
	var program string
	e := entry{Command: &program}
	if h.oneArray {
		e.Command = &argv
	}
	found, err := config.get(h.serverPath(), &e)
	if !found {
		return nil, nil
	}
	if !h.oneArray {
		argv = append([]string{program}, e.Args...)
	}
	if err != nil || len(argv) == 0 || !isDispatch(argv[0]) || !slices.Contains(argv, "mcp") {
		return nil, ErrForeign
	}
	return argv, nil
}

func isDispatch(program string) bool {
	name := path.Base(strings.ReplaceAll(program, `\`, "/"))
	return name == "dispatch" || name == "dispatch.exe"
}

// addServer adds the server, or updates it. An update keeps the keys and flags that a person added.
func (h Host) addServer(config editor, w Wiring) error {
	old, err := h.server(config)
	if err != nil {
		return err
	}
	if f, ok := config.(*jsonFile); ok && f.before == nil && h.schema != "" {
		// The host would otherwise change the file at its first start.
		if err := f.set([]string{"$schema"}, h.schema); err != nil {
			return err
		}
	}
	args := []string{"mcp"}
	if old != nil {
		args = old[1:]
	}
	args = w.withFlags(args)
	switch {
	case w.Room != "":
	case !h.InProject():
		args = withFlag(args, "--room", w.Project)
	case flagIndex(args, "--room") < 0:
		args = withFlag(args, "--room", h.projectVar)
	}
	argv := append([]string{w.Program}, args...)
	if err := h.setCommand(config, old, argv); err != nil {
		return err
	}
	return h.addSettings(config, argv)
}

func (h Host) setCommand(config editor, old, argv []string) error {
	if slices.Equal(argv, old) {
		return nil
	}
	args, e := argv[1:], h.entry(argv)
	if old == nil {
		config.step("add the server dispatch: %s", shown(argv))
		return config.set(h.serverPath(), e)
	}
	config.step("change the server dispatch from: %s", shown(old))
	config.step("to: %s", shown(argv))
	if err := config.set(h.serverPath("command"), e.Command); err != nil || h.oneArray || slices.Equal(args, old[1:]) {
		return err
	}
	return config.set(h.serverPath("args"), args)
}

// removeServer leaves an entry alone if it only shares the name.
func (h Host) removeServer(config editor) error {
	for { // A hand-edited file may hold the key twice.
		argv, _ := h.server(config)
		if argv == nil {
			return nil
		}
		config.step("remove the server dispatch: %s", shown(argv))
		if err := config.remove(h.serverPath()); err != nil {
			return err
		}
	}
}

func flagIndex(args []string, flag string) int {
	return slices.IndexFunc(args, func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") })
}

// withFlag returns args with flag set to value, or as they are for an empty value.
func withFlag(args []string, flag, value string) []string {
	args = slices.Clone(args)
	switch i := flagIndex(args, flag); {
	case value == "":
	case i < 0:
		args = append(args, flag, value)
	case args[i] == flag && i+1 < len(args):
		args[i+1] = value
	default:
		args[i] = flag + "=" + value
	}
	return args
}

// flagValue returns the value that args give to flag.
func flagValue(args []string, flag string) string {
	switch i := flagIndex(args, flag); {
	case i < 0:
		return ""
	case args[i] == flag && i+1 < len(args):
		return args[i+1]
	default:
		return strings.TrimPrefix(args[i][len(flag):], "=")
	}
}

// shown is a command line for people to read. It leaves out all but the scheme of a URL that
// holds a password.
func shown(argv []string) string {
	argv = slices.Clone(argv)
	for i, arg := range argv {
		if holdsPassword(arg) {
			scheme, _, _ := strings.Cut(arg, "://")
			argv[i] = scheme + "://..."
		}
	}
	return shellLine(argv)
}

func holdsPassword(arg string) bool {
	_, rest, isURL := strings.Cut(arg, "://")
	at := strings.LastIndex(rest, "@")
	return isURL && (strings.Contains(rest[:max(at, 0)], ":") || strings.Contains(strings.ToLower(rest), "password="))
}
