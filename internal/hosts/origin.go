package hosts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"dispatchroom/room/worktree"
)

// An origin is what an undo must know of a file as it was before setup, and cannot tell from the
// file as it is: which of the parts that setup filled were there already, and empty. It holds
// nothing else of the file, which may have secrets.
type origin struct {
	// File is the whole text of a file that held no setting.
	File *string `json:"file,omitempty"`
	// Empty has the text of each empty section, by its path.
	Empty map[string]string `json:"empty,omitempty"`
	// Unversioned says that setup added the version which Cursor asks for.
	Unversioned bool `json:"unversioned,omitempty"`
}

func sectionName(path []string) string { return strings.Join(path, "/") }

func unspaced(text string) string { return strings.Join(strings.Fields(text), "") }

// holdsNothing reports whether a file is no more than what setup starts a new one with.
func holdsNothing(text string) bool {
	return slices.Contains([]string{"", "{}", `{"version":1}`, `{"$schema":"` + opencodeSchema + `"}`}, unspaced(text))
}

// originOf describes a file from its text.
func (h Host) originOf(path, text string) origin {
	o := origin{Empty: map[string]string{}}
	f, err := parseJSON(&draft{text: text, newline: "\n"})
	isJSON := err == nil && filepath.Ext(path) != ".toml"
	if holdsNothing(text) || isJSON && len(children(&f.root)) == 0 {
		o.File = &text
	}
	if !isJSON {
		return o
	}
	sections := [][]string{{h.serversKey}, {"hooks"}}
	if h.HasHooks() {
		o.Unversioned = h.hooks.dialect == cursorDialect && f.find([]string{"version"}) == nil && strings.HasSuffix(filepath.ToSlash(path), h.hooks.file)
		for _, e := range h.hooks.events {
			sections = append(sections, []string{"hooks", e.name})
		}
	}
	for _, section := range sections {
		if v := f.find(section); v != nil && len(children(v)) == 0 {
			o.Empty[sectionName(section)] = f.text[v.StartOffset:v.EndOffset]
		}
	}
	return o
}

// with adds what another account of the same file knows.
func (o origin) with(other origin) origin {
	empty := map[string]string{}
	maps.Copy(empty, other.Empty)
	maps.Copy(empty, o.Empty)
	if o.File == nil {
		o.File = other.File
	}
	return origin{o.File, empty, o.Unversioned || other.Unversioned}
}

func (o origin) isZero() bool { return o.File == nil && len(o.Empty) == 0 && !o.Unversioned }

// originNote starts a change to the file in the home folder that keeps a config's origin.
func originNote(home, path string) (*Change, origin, error) {
	name := filepath.Join(home, "setup", fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(path))))
	note, err := inspect(name, 0o600, 2*maxConfig)
	if err != nil {
		return nil, origin{}, &ConfigError{name, err}
	}
	var o origin
	_ = json.Unmarshal(note.before, &o) // there seldom is one
	return note, o, nil
}

// noteOrigin returns the change, if any, that keeps the origin of a file which setup is about to edit.
func (h Host) noteOrigin(home string, c *Change) (*Change, error) {
	note, earlier, err := originNote(home, c.Path)
	if err != nil {
		return nil, err
	}
	var o origin
	if c.before != nil {
		o = h.originOf(c.Path, strings.TrimPrefix(string(c.before), bom))
	}
	if bytes.Contains(c.before, []byte("dispatch")) {
		o = o.with(earlier)
	}
	note.Steps = []string{"forget an earlier note for --undo"}
	if !o.isZero() {
		note.after, note.Steps = []byte(compact(o)), []string{"note for --undo what was empty in " + filepath.Base(c.Path)}
	}
	if bytes.Equal(note.after, note.before) {
		return nil, nil
	}
	return note, nil
}

// committedOrigin describes the last commit of a file from before setup. It stands in for the
// note where setup ran on another machine, or in a version that kept none.
func (h Host) committedOrigin(d *draft) origin {
	tree, err := worktree.Find(filepath.Dir(d.Path))
	if err != nil || !tree.InGit() {
		return origin{}
	}
	ctx, repo := context.Background(), tree.Repo()
	_, name := tree.Holding(d.Path)
	commits, _ := repo.Command("rev-list", "--max-count=50").Names("HEAD").Paths(name).Lines(ctx) // there may be none yet
	for _, commit := range commits {
		text, err := repo.Command("cat-file", "blob").Names(commit + ":" + name).Output(ctx)
		if err != nil {
			break // that commit deleted it
		}
		if !strings.Contains(text, "dispatch") {
			text = strings.ReplaceAll(strings.TrimPrefix(text, bom), "\r\n", "\n")
			return h.originOf(d.Path, strings.ReplaceAll(text, "\n", d.newline))
		}
	}
	return origin{}
}
