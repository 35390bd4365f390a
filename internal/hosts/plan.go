package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// Wiring is what a host needs in order to reach a room with only HOME and PATH set. It names no
// seat, because worktrees and people share a project's config.
type Wiring struct {
	Project string // the top folder of the worktree
	Program string // see Host.Program
	Home    string // empty for the default
	Room    string // empty for the project's own
	CA      string // the private authority of an https room
	SealKey string // where it is not in Home
	Hooks   bool
}

func (w Wiring) withFlags(args []string) []string {
	args = withFlag(withFlag(args, "--home", w.Home), "--room", w.Room)
	return withFlag(withFlag(args, "--ca", w.CA), "--seal-key", w.SealKey)
}

// Plan returns the changes that wire the host to the room: none, if it is wired already.
// What an undo will need to know goes into the home folder.
func (h Host) Plan(w Wiring, home string) ([]*Change, error) {
	if holdsPassword(w.Room) {
		return nil, errors.New("the room's URL holds a password, which must not go into a host's config. Put the password in ~/.pgpass and leave it out of the URL")
	}
	e := edits{server: func(config editor) error {
		if err := h.addServer(config, w); err != nil {
			return err
		}
		argv, err := h.server(config)
		w = h.following(w, argv)
		return err
	}}
	if w.Hooks {
		e.hooks = func(f *jsonFile) error { return h.addHooks(f, w) }
		e.plugin = func(d *draft) error { return addPlugin(d, w) }
	}
	changes, err := h.edit(w.Project, e)
	if err != nil {
		return nil, err
	}
	var notes []*Change
	for _, c := range changes {
		note, err := h.noteOrigin(home, c)
		if err != nil {
			return nil, err
		}
		if note != nil {
			notes = append(notes, note)
		}
	}
	return append(changes, notes...), nil
}

// following fills in the flags that the server's entry keeps from an earlier run, since the
// hooks and the scheduler line must find the same room.
func (h Host) following(w Wiring, server []string) Wiring {
	w.Home, w.CA = cmp.Or(w.Home, flagValue(server, "--home")), cmp.Or(w.CA, flagValue(server, "--ca"))
	w.SealKey = cmp.Or(w.SealKey, flagValue(server, "--seal-key"))
	if room := flagValue(server, "--room"); room != h.projectVar && room != w.Project && !holdsPassword(room) {
		w.Room = cmp.Or(w.Room, room)
	}
	return w
}

// PlanUndo returns the changes that take the server and the hooks out again.
func (h Host) PlanUndo(project, home string) ([]*Change, error) {
	var notes []*Change
	changes, err := h.edit(project, edits{
		opened: func(d *draft) error {
			note, noted, err := originNote(home, d.Path)
			if err != nil {
				return err
			}
			if note.before != nil {
				note.Steps = []string{"remove the note for --undo"}
				notes = append(notes, note)
			}
			d.origin = noted.with(h.committedOrigin(d))
			return nil
		},
		server: h.removeServer,
		hooks:  h.removeHooks,
		plugin: func(d *draft) error {
			removePlugin(d)
			return nil
		},
	})
	if len(changes) == 0 {
		return nil, err
	}
	return append(changes, notes...), nil
}

// edits are what is done to a host's files. All but server may be nil.
type edits struct {
	opened func(*draft) error // for each file, first
	server func(editor) error
	hooks  func(*jsonFile) error // the file may be the server's
	plugin func(*draft) error
}

// edit applies edits to drafts of the host's files. It writes nothing.
func (h Host) edit(project string, e edits) (changes []*Change, err error) {
	path, err := h.configPath(project)
	if err != nil {
		return nil, err
	}
	config, err := h.editFile(path, e.opened, e.editServer)
	if err != nil {
		return nil, err
	}
	drafts := []*draft{config}
	if e.hooks != nil && h.HasHooks() {
		editHooks := e.editHooks
		if h.hooks.plugin {
			editHooks = e.plugin
		}
		if hooksPath := filepath.Join(project, h.hooks.file); hooksPath == path {
			err = inFile(path, editHooks(config))
		} else {
			drafts = append(drafts, nil)
			drafts[1], err = h.editFile(hooksPath, e.opened, editHooks)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, d := range drafts {
		if h.InProject() {
			d.project = project
		}
		if len(d.Steps) > 0 {
			changes = append(changes, d.finish())
		}
	}
	return changes, nil
}

func (h Host) editFile(path string, opened, edit func(*draft) error) (*draft, error) {
	mode := fs.FileMode(0o644)
	if !h.InProject() {
		mode = 0o600 // People put other servers' secrets there.
	}
	d, err := readDraft(path, mode)
	if err == nil && opened != nil {
		err = opened(d)
	}
	if err == nil {
		err = edit(d)
	}
	return d, inFile(path, err)
}

func (e edits) editServer(d *draft) (err error) {
	var config editor
	if filepath.Ext(d.Path) == ".toml" {
		config, err = parseTOML(d)
	} else {
		config, err = parseJSON(d)
	}
	if err != nil {
		return err
	}
	return e.server(config)
}

func (e edits) editHooks(d *draft) error {
	f, err := parseJSON(d)
	if err != nil {
		return err
	}
	return e.hooks(f)
}

// A ConfigError says why setup cannot use a file.
type ConfigError struct {
	Path string
	Err  error
}

func (e *ConfigError) Error() string { return fmt.Sprintf("%s: %v", e.Path, e.Err) }
func (e *ConfigError) Unwrap() error { return e.Err }

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return &ConfigError{path, err}
}
