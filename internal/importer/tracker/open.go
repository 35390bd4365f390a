package tracker

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the limit on a file, or on a folder's task files together.
const MaxSize int64 = 1 << 30

const (
	formatsHint = "name a task board's JSON file, a beads issues.jsonl, a backlog folder, a Task Master tasks.json, the output of gh issue list --json, or the project that holds one"
	notUTF8     = "the text is not UTF-8; save the file as UTF-8"
	conflict    = "a merge conflict is still open here; resolve it"
)

var errTooDeep = fmt.Errorf("values are nested over the limit of %d levels", maxDepth)

// Error is the reason why a file was refused.
type Error struct {
	File  string
	Line  int // 0 if the cause is not on a line
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s, line %d: %s", e.File, e.Line, e.Cause)
}

// Read reads a tracker's file or folder, or a project that holds one, and tells the format from what it finds.
// The caller closes the Source.
func Read(path string) (*Source, error) {
	s := newSource()
	if err := s.read(path); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// ReadStream is [Read] for JSON that comes from a pipe, which errors call by the name.
func ReadStream(name string, r io.Reader) (*Source, error) {
	s := newSource()
	err := s.readStream(name, r)
	if err == nil {
		err = s.settle()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// readStream copies to a temporary file first, since the line of an error is found by reading again.
func (s *Source) readStream(name string, r io.Reader) (err error) {
	file, err := tempFile()
	if err != nil {
		return fmt.Errorf("cannot hold %s in a temporary file (set TMPDIR to a disk with room): %w", name, err)
	}
	defer func() { err = errors.Join(err, closeTemp(file)) }()
	size, err := io.Copy(file, io.LimitReader(r, MaxSize+1))
	if err != nil {
		return fmt.Errorf("cannot copy %s to a temporary file: %w", name, err)
	}
	if size == 0 {
		return &Error{File: name, Cause: "it is empty; did the command before the pipe fail?"}
	}
	if err := checkSize(name, size); err != nil {
		return err
	}
	s.Path = name
	return s.readRecords(name, io.NewSectionReader(file, 0, size))
}

func (s *Source) read(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Error{File: path, Cause: "there is no such file or folder; " + formatsHint}
	} else if err != nil {
		return err
	}
	s.Path = path
	name := strings.ToLower(info.Name())
	switch {
	case info.IsDir():
		err = s.readFolder(path)
	case !info.Mode().IsRegular() && info.Mode()&fs.ModeNamedPipe == 0:
		err = &Error{File: path, Cause: "this is a device; name a file, or - for standard input"}
	case name == "config.yml" || name == "config.yaml" || name == "backlog.config.yml":
		err = s.readFolder(filepath.Dir(path))
	default:
		err = s.readFile(path)
	}
	if err != nil {
		return err
	}
	return s.settle()
}

func (s *Source) readFile(path string) error {
	s.Path = path
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return s.readStream(path, file)
	}
	if err := checkSize(path, info.Size()); err != nil {
		return err
	}
	if info.Size() == 0 {
		return &Error{File: path, Cause: "the file is empty; export the tasks again"}
	}
	if strings.EqualFold(filepath.Ext(path), ".md") {
		s.Format = Backlog
		return inFile(path, s.readBacklogFile(path))
	}
	if strings.EqualFold(filepath.Ext(path), ".jsonl") {
		s.configureBeads(path)
	}
	return s.readRecords(path, file)
}

func (s *Source) readRecords(path string, file io.ReadSeeker) error {
	if err := s.readJSON(path, file); err != nil {
		return err
	}
	if s.Format == "" { // there was no task to tell it from
		s.Format = Board
		if strings.EqualFold(filepath.Ext(path), ".jsonl") {
			s.Format = Beads
		} else if strings.EqualFold(filepath.Base(path), "tasks.json") {
			s.Format = TaskMaster
		}
	}
	return nil
}

// readBacklogFile reads one task file as part of the folder that it lies in.
func (s *Source) readBacklogFile(path string) error {
	abs, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	root := filepath.Dir(filepath.Dir(abs))
	if strings.EqualFold(filepath.Base(root), "archive") {
		root = filepath.Dir(root)
	}
	name := filepath.ToSlash(strings.TrimLeft(abs[len(root):], `/\`))
	b := backlog{src: s}
	if folderOf(name) >= 0 {
		if err := b.configure(backlogConfig(root)); err != nil {
			return err
		}
	}
	text, err := readText(os.DirFS(root), name)
	if err != nil {
		return err
	}
	if err := b.task(name, text); err != nil || len(s.nodes) > 0 {
		return err
	}
	return &Error{Line: 1, Cause: "there is no front matter with an id; " + formatsHint}
}

func (s *Source) readFolder(dir string) error {
	if abs, err := filepath.Abs(dir); err == nil && filepath.Base(abs) == "tasks" && isBacklog(filepath.Dir(abs)) {
		dir = filepath.Join(dir, "..") // its tasks depend on those in completed/
	}
	found := slices.DeleteFunc([]string{
		firstFile(dir, "issues.jsonl", "beads.jsonl", ".beads/issues.jsonl", ".beads/beads.jsonl"),
		firstFile(dir, ".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"),
		firstFile(dir, "board.json", "data/board.json"),
	}, func(file string) bool { return file == "" })
	root, err := readConfig(firstFile(dir, "backlog.config.yml"))
	if err != nil {
		return err
	}
	folder := ""
	for _, name := range []string{root.peek("backlogdirectory").String(), "backlog", ".backlog", "."} {
		if filepath.IsLocal(name) && isBacklog(filepath.Join(dir, name)) {
			folder = filepath.Join(dir, name)
			found = append(found, folder)
			break
		}
	}
	switch {
	case len(found) > 1:
		return &Error{File: dir, Cause: "this holds several trackers; name one of " + strings.Join(found, ", ")}
	case folder != "":
		s.Format, s.Path = Backlog, folder
		return s.readBacklog(folder, os.DirFS(folder), backlogConfig(folder))
	case len(found) == 1:
		return s.readFile(found[0])
	}
	if _, err := os.Stat(filepath.Join(dir, ".beads")); err == nil || filepath.Base(dir) == ".beads" {
		return &Error{File: dir, Cause: `beads has written no issues.jsonl here; run "bd export -o issues.jsonl" and name that file`}
	}
	return &Error{File: dir, Cause: "found no tracker in this folder; " + formatsHint}
}

// isBacklog reports whether dir has a folder of tasks, and either Backlog.md's settings or a file named as it names them.
func isBacklog(dir string) bool {
	for _, folder := range backlogFolders {
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		if err != nil {
			continue
		}
		if config, _ := readConfig(firstFile(dir, "config.yml", "config.yaml")); config.has("statuses", "projectname") {
			return true
		}
		for _, entry := range entries {
			id, _, _ := strings.Cut(strings.TrimSuffix(strings.ToLower(entry.Name()), ".md"), " ")
			if _, number := splitID(id); number != "" && strings.EqualFold(filepath.Ext(entry.Name()), ".md") {
				return true
			}
		}
	}
	return strings.TrimPrefix(filepath.Base(dir), ".") == "backlog" && backlogConfig(dir) != ""
}

func backlogConfig(dir string) string {
	return firstFile(dir, "config.yml", "config.yaml", "../backlog.config.yml")
}

// firstFile returns the path of the first of the names that is a regular file in dir, or "".
func firstFile(dir string, names ...string) string {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

func checkSize(path string, size int64) error {
	if size > MaxSize {
		return &Error{File: path, Cause: "this is over the import limit of 1 GiB; split it into smaller files"}
	}
	return nil
}

// decodeText follows a byte-order mark, and fails at the first byte that is not text.
func decodeText(r io.Reader) io.Reader {
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
}

func isConflictMarker(line string) bool {
	return strings.HasPrefix(line, "<<<<<<<") || strings.HasPrefix(line, ">>>>>>>") || strings.TrimSpace(line) == "======="
}
