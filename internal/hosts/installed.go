package hosts

import (
	"path/filepath"
	"strings"
)

// Installed is how a host is wired now.
type Installed struct {
	Config string
	// Server is the command line that the host starts, with its project variable filled in.
	// It is nil if the host is not set up.
	Server []string
	// Hooked says that it has some of setup's hooks.
	Hooked bool
	// OldHooks says that it lacks others, or has them as an earlier version wrote them.
	OldHooks bool
	// StaleHooks says that a hook runs another program than the server does.
	StaleHooks bool
	// Lacks names what setup would add to the server's entry.
	Lacks []string
	// Lenient lists files with comments or trailing commas, in a host that rejects those.
	Lenient []string
}

// Flag returns the value that the server's command line gives to a flag such as --seat.
func (in Installed) Flag(name string) string { return flagValue(in.Server, name) }

// Installed reads the host's files for the project.
func (h Host) Installed(project string) (in Installed, err error) {
	if in.Config, err = h.configPath(project); err != nil {
		return in, err
	}
	_, err = h.edit(project, edits{
		server: func(config editor) error { return in.readServer(h, config) },
		hooks: func(f *jsonFile) error {
			in.readHooks(h, f)
			return nil
		},
		plugin: func(d *draft) error {
			in.readPlugin(h, d, project)
			return nil
		},
	})
	if h.projectVar != "" {
		for i, arg := range in.Server {
			in.Server[i] = strings.ReplaceAll(arg, h.projectVar, filepath.Clean(project))
		}
	}
	return in, err
}

func (in *Installed) checkStrict(h Host, f *jsonFile) {
	if h.strict && !f.root.IsStandard() {
		in.Lenient = append(in.Lenient, f.Path)
	}
}

func (in *Installed) readServer(h Host, config editor) (err error) {
	if f, ok := config.(*jsonFile); ok {
		in.checkStrict(h, f)
	}
	if in.Server, err = h.server(config); in.Server == nil {
		return err
	}
	for _, s := range h.missingSettings(config, in.Server) {
		in.Lacks = append(in.Lacks, s.name)
	}
	return nil
}

func (in *Installed) readHooks(h Host, f *jsonFile) {
	in.checkStrict(h, f)
	var old bool
	for _, e := range h.hooks.events {
		path, command := h.ownHook(f, e)
		old = old || path == nil || !strings.HasSuffix(command, h.hooks.suffix)
		if path == nil {
			continue
		}
		in.Hooked = true
		if in.Server == nil || !strings.HasPrefix(command, shellLine([]string{filepath.ToSlash(in.Server[0]), "hook"})) {
			in.StaleHooks = true
		}
	}
	in.OldHooks = in.Hooked && old
}

func (in *Installed) readPlugin(h Host, d *draft, project string) {
	in.Hooked = strings.HasPrefix(d.text, pluginMark)
	if !in.Hooked || in.Server == nil {
		return
	}
	in.StaleHooks = !strings.Contains(d.text, "= ["+compact(in.Server[0]))
	current := pluginFor(h.following(Wiring{Project: project, Program: in.Server[0]}, in.Server), d.newline)
	in.OldHooks = !in.StaleHooks && d.text != current
}
