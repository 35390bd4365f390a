package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moby/sys/atomicwriter"
)

const (
	maxConfig = 1 << 20
	bom       = "\uFEFF"
)

// A Change is what setup will do to one file.
type Change struct {
	Path string `json:"path"`
	// Target is the file that is written, when Path is a symbolic link.
	Target string `json:"target,omitempty"`
	// Steps say what changes. They quote nothing else from the file, which may hold secrets.
	Steps []string `json:"steps"`

	before, after []byte // nil for no file
	mode          fs.FileMode
	project       string // empty if the file is not the project's
}

// inspect starts a change from the file as it is now. A new file will get the given mode.
func inspect(path string, mode fs.FileMode, limit int64) (*Change, error) {
	c := &Change{Path: path, mode: mode}
	info, err := os.Stat(path)
	if _, linkErr := os.Readlink(path); linkErr == nil {
		if err != nil {
			return nil, errors.New("it is a link that leads nowhere")
		}
		if c.Target, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return c, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > limit:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	c.mode = info.Mode().Perm()
	c.before, err = os.ReadFile(path)
	return c, err
}

// Apply makes all the changes or none. Each file is replaced in one step, and keeps its mode
// and any link that leads to it.
func Apply(changes []*Change) error {
	for _, c := range changes {
		now, err := os.ReadFile(c.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if !bytes.Equal(now, c.before) {
			return fmt.Errorf("%s changed while setup was waiting, so nothing was written. Run it again", c.Path)
		}
		if c.mode&0o200 == 0 {
			return fmt.Errorf("%s is read-only, so nothing was written. Make it writable and run this again", c.Path)
		}
	}
	for i, c := range changes {
		if err := c.write(c.after); err != nil {
			err = fmt.Errorf("cannot write %s: %w", c.Path, err)
			for _, done := range slices.Backward(changes[:i]) {
				err = errors.Join(err, done.write(done.before))
			}
			return err
		}
	}
	return nil
}

func (c *Change) write(data []byte) error {
	dir := filepath.Dir(c.Path)
	if data == nil {
		if err := os.Remove(c.Path); err != nil {
			return err
		}
		removeEmptyFolders(dir, c.project)
		return nil
	}
	if c.Target != "" {
		return atomicwriter.WriteFile(c.Target, data, c.mode)
	}
	// A private file gets private folders: the kept binary may be the first file in the home folder.
	if err := os.MkdirAll(dir, c.mode|c.mode&0o444>>2); err != nil {
		return err
	}
	return atomicwriter.WriteFile(c.Path, data, c.mode)
}

// removeEmptyFolders removes dir and the folders above it, as long as they are empty and inside project.
func removeEmptyFolders(dir, project string) {
	for ; project != "" && strings.HasPrefix(dir, project+string(filepath.Separator)); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || os.Remove(dir) != nil {
			return
		}
	}
}

// A draft is a config file's text while it is being edited.
type draft struct {
	*Change
	text    string // without the byte order mark
	newline string
	origin  origin // known only to an undo
}

func readDraft(path string, mode fs.FileMode) (*draft, error) {
	c, err := inspect(path, mode, maxConfig)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(c.before) || bytes.IndexByte(c.before, 0) >= 0 {
		return nil, errors.New("it is not saved as UTF-8")
	}
	d := &draft{Change: c, text: strings.TrimPrefix(string(c.before), bom), newline: "\n"}
	if strings.Contains(d.text, "\r\n") {
		d.newline = "\r\n"
	}
	return d, nil
}

func (d *draft) step(format string, args ...any) {
	d.Steps = append(d.Steps, fmt.Sprintf(format, args...))
}

// finish turns the edited text into the file's next content. A file with nothing left in it is
// removed, unless it was there before setup or a link leads to it.
func (d *draft) finish() *Change {
	was := d.origin.File
	switch {
	case was != nil && (holdsNothing(d.text) || strings.TrimSuffix(unspaced(d.text), "{}") == strings.TrimSuffix(unspaced(*was), "{}")):
		d.text = *was
	case d.Target == "" && holdsNothing(d.text):
		d.step("remove the file, which holds nothing else")
		return d.Change
	}
	d.after = []byte(d.text)
	if bytes.HasPrefix(d.before, []byte(bom)) {
		d.after = []byte(bom + d.text)
	}
	return d.Change
}

func (d *draft) line(offset int) int      { return strings.Count(d.text[:offset], "\n") + 1 }
func (d *draft) lineStart(offset int) int { return strings.LastIndexByte(d.text[:offset], '\n') + 1 }
