package worktree

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/moby/sys/atomicwriter"
)

const (
	nameDir   = "dispatch-room" // in git's common directory
	nameFile  = "name"
	maxName   = 64
	maxSlug   = 32
	suffixLen = 8 // base32 digits: 40 bits
)

// RoomName returns the name of the project's room.
//
// A git repository keeps the name in its common directory, so that all its
// worktrees share the room, also after a move. If it has none, RoomName returns
// "". Any other folder's name is [Tree.FolderRoomName], and nothing is written.
func (t *Tree) RoomName() (string, error) {
	if t.gitDir == "" {
		return t.FolderRoomName(), nil
	}
	return t.keptName()
}

// NewRoomName makes up a name for a repository's room.
func (t *Tree) NewRoomName() string { return roomName(t.repositoryName(), rand.Text()) }

// Abbreviates reports whether typed is a name that dispatch made up, without some or all of its last digits.
func Abbreviates(typed, name string) bool {
	slug, digits := name[:max(len(name)-suffixLen-1, 0)], name[max(len(name)-suffixLen, 0):]
	if slug+"-"+digits != name || strings.Trim(digits, "abcdefghijklmnopqrstuvwxyz234567") != "" {
		return false
	}
	return slugOf(typed) == slug || len(typed) > len(slug) && typed != name && strings.HasPrefix(name, typed)
}

// FolderRoomName returns the room name that follows from the project's path. It
// is the name that a repository's room had before `git init` was run there.
func (t *Tree) FolderRoomName() string {
	path := t.Root
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		path = strings.ToLower(path) // their file systems ignore letter case
	}
	sum := sha256.Sum256([]byte(path))
	return roomName(filepath.Base(t.Root), base32.StdEncoding.EncodeToString(sum[:]))
}

// KeepRoomName records name in a git repository that has no room yet, and
// returns the name that the project has afterwards. Processes that race all get the same one.
func (t *Tree) KeepRoomName(name string) (string, error) {
	if t.gitDir == "" {
		return t.FolderRoomName(), nil
	}
	if !validName(name) {
		return "", fmt.Errorf("%q is not a room name", name)
	}
	publishErr := t.publishName(name)
	kept, err := t.keptName()
	if kept == "" && err == nil {
		return "", fmt.Errorf("recording the room's name in %s: %w; make it writable, or name a room with --room", t.commonDir, publishErr)
	}
	return kept, err
}

// SetRoomName records name in a git repository, in place of any that it has.
func (t *Tree) SetRoomName(name string) error {
	folder := filepath.Join(t.commonDir, nameDir)
	if _, err := os.Stat(filepath.Join(folder, nameFile)); errors.Is(err, fs.ErrNotExist) {
		if kept, err := t.KeepRoomName(name); kept == name || err != nil {
			return err
		}
	}
	if err := atomicwriter.WriteFile(filepath.Join(folder, nameFile), []byte(name+"\n"), 0o644); err != nil {
		return fmt.Errorf("recording the room's name: %w", err)
	}
	syncDir(folder)
	return nil
}

// ForgetRoomName leaves a git repository without a room.
func (t *Tree) ForgetRoomName() error {
	return os.Remove(filepath.Join(t.commonDir, nameDir, nameFile))
}

func (t *Tree) keptName() (string, error) {
	path := filepath.Join(t.commonDir, nameDir, nameFile)
	name, err := readLine(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("reading the room's name: %w", err)
	}
	if name = strings.ToLower(name); !validName(name) {
		return "", fmt.Errorf("%s does not hold a room name: run `dispatch rooms use NAME` with one that `dispatch rooms` lists, or `dispatch rooms new`", path)
	}
	return name, nil
}

// publishName renames a finished folder into place. That fails if another
// process came first, and unlike a hard link it works on every file system.
func (t *Tree) publishName(name string) error {
	draft := filepath.Join(t.commonDir, nameDir+".tmp-"+rand.Text())
	if err := os.Mkdir(draft, 0o777); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()

	f, err := os.Create(filepath.Join(draft, nameFile))
	if err != nil {
		return err
	}
	_, err = f.WriteString(name + "\n")
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	syncDir(draft)

	final := filepath.Join(t.commonDir, nameDir)
	_ = os.Remove(final) // succeeds only if someone deleted the name and left its folder
	if err := os.Rename(draft, final); err != nil {
		return err
	}
	syncDir(t.commonDir)
	return nil
}

// syncDir makes a folder's entries durable where the system can: Windows and
// some network file systems refuse to sync a folder.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

// repositoryName is the repository's folder name, whichever worktree asks.
func (t *Tree) repositoryName() string {
	base := filepath.Base(t.commonDir)
	if strings.HasPrefix(base, ".") { // .git or .bare, inside the project
		return filepath.Base(filepath.Dir(t.commonDir))
	}
	return strings.TrimSuffix(base, ".git")
}

// roomName joins the readable part of a folder's name to a few base32 digits.
// Dots go too: Windows reserves "con.anything".
func roomName(folder, digits string) string {
	return slugOf(folder) + "-" + strings.ToLower(digits[:suffixLen])
}

func slugOf(folder string) string {
	words := strings.FieldsFunc(strings.ToLower(folder), func(r rune) bool { return !isAlnum(r) })
	slug := strings.Join(words, "-")
	slug = strings.TrimRight(slug[:min(len(slug), maxSlug)], "-")
	if slug == "" {
		return "room"
	}
	return slug
}

func validName(name string) bool {
	if name == "" || len(name) > maxName || !isAlnum(rune(name[0])) || strings.HasSuffix(name, ".") {
		return false
	}
	return !strings.ContainsFunc(name, func(r rune) bool { return !isAlnum(r) && !strings.ContainsRune("._-", r) })
}

func isAlnum(r rune) bool { return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' }
