package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dispatchroom/internal/hosts"
)

// write makes a private file and its folders. It replaces a link, and never writes through one.
func write(path, text string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path)); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func writeConfig(path string, c *hosts.Config) error {
	text, err := c.Text()
	if err != nil {
		return err
	}
	return write(path, text)
}

// editedCopy writes a copy of a person's config file, which need not exist, with some changes.
func editedCopy(from, to string, edit func(*hosts.Config)) error {
	own, err := os.ReadFile(from)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c := hosts.NewConfig(string(own))
	edit(c)
	text, err := c.Text()
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	return write(to, text)
}

// linkEntries fills a new folder with links to the entries of a person's own, which need not
// exist. A sign-in is so shared, and no copy of it is made.
func linkEntries(from, to string, wanted func(name string) bool) error {
	entries, err := os.ReadDir(from)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err := errors.Join(err, os.RemoveAll(to), os.MkdirAll(to, 0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		if !wanted(entry.Name()) {
			continue
		}
		own, link := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		// Windows lets few accounts make symbolic links. There, the host goes without the folders.
		if err := os.Symlink(own, link); err != nil && !entry.IsDir() && os.Link(own, link) != nil {
			return err
		}
	}
	return nil
}

func only(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func allBut(names ...string) func(string) bool {
	return func(name string) bool { return !slices.Contains(names, name) }
}
