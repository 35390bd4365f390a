package hosts

import (
	_ "embed"
	"errors"
	"strings"
)

// OpenCode runs no hook commands, so setup gives it a plugin that does. That file is all setup's own.
//
//go:embed opencode.js
var pluginSource string

const pluginMark = "// Written by `dispatch setup opencode`"

// Plugin returns OpenCode's plugin. dispatch is the program that it runs, with its flags.
func Plugin(dispatch []string) string {
	return strings.Replace(strings.ReplaceAll(pluginSource, "\r\n", "\n"), `["dispatch"]`, compact(dispatch), 1)
}

// pluginFor returns the plugin that runs this program in this room.
func pluginFor(w Wiring, newline string) string {
	return strings.ReplaceAll(Plugin(w.withFlags([]string{w.Program})), "\n", newline)
}

func addPlugin(d *draft, w Wiring) error {
	want := pluginFor(w, d.newline)
	switch {
	case d.text == want:
		return nil
	case d.before == nil:
		d.step("add the plugin that runs: %s", shown(w.withFlags([]string{w.Program, "hook", "opencode"})))
	case strings.HasPrefix(d.text, pluginMark):
		d.step("replace the plugin with one that runs: %s", shown(w.withFlags([]string{w.Program, "hook", "opencode"})))
	default:
		return errors.New("it is not the plugin that setup writes. Rename it")
	}
	d.text = want
	return nil
}

func removePlugin(d *draft) {
	if strings.HasPrefix(d.text, pluginMark) {
		d.step("remove the plugin of dispatch")
		d.text = ""
	}
}
