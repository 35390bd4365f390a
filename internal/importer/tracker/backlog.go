package tracker

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// backlogFolders lists where tasks live. An id that was reused refers to the task in the earliest of them.
var backlogFolders = []string{"tasks", "completed", "drafts", "archive"}

// Their indexes.
const (
	tasksFolder = iota
	completedFolder
	draftsFolder
	archiveFolder
)

// backlog is the reader of one Backlog.md folder.
type backlog struct {
	src      *Source
	statuses []string // folded, in the order of the board's columns
	told     []bool   // per column: its state was guessed and reported
	initial  string
	prefix   string

	priorities []string          // folded, the most urgent first
	milestones map[string]string // their titles, by id in lower case
}

// readBacklog reads the folder dir, whose files are in fsys.
func (s *Source) readBacklog(dir string, fsys fs.FS, config string) error {
	b := backlog{src: s, milestones: map[string]string{}}
	if err := b.configure(config); err != nil {
		return err
	}
	var files []string
	var size int64
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || filepath.Join(dir, name) == config:
			return nil
		}
		// A link is not followed: a cloned project could point one at any file of the person who imports it.
		isMilestone := strings.TrimPrefix(strings.ToLower(path.Dir(name)), "archive/") == "milestones"
		if !entry.Type().IsRegular() || folderOf(name) < 0 && !isMilestone || !strings.EqualFold(path.Ext(name), ".md") {
			s.finding(LeftOut, name, "is no task file")
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		files, size = append(files, name), size+info.Size()
		return checkSize(dir, size)
	})
	if err != nil {
		return err
	}
	// Milestones come first, since tasks name them.
	slices.SortFunc(files, func(a, b string) int { return cmp.Or(cmp.Compare(folderOf(a), folderOf(b)), compareIDs(a, b)) })
	var first error
	for _, name := range files {
		text, err := readText(fsys, name)
		if err == nil && folderOf(name) < 0 {
			err = b.milestone(name, text)
		} else if err == nil {
			err = b.task(name, text)
		}
		if errors.As(err, new(spoolError)) {
			return err
		} else if err != nil {
			first = cmp.Or(first, b.passOver(dir, name, err))
		}
	}
	if len(s.nodes) == 0 {
		return first
	}
	return nil
}

// passOver reports a file that cannot be read, and returns why. That refuses the source only if a task depends on it.
func (b *backlog) passOver(dir, name string, err error) error {
	fault, ok := errors.AsType[*Error](err)
	if !ok {
		fault = &Error{Cause: err.Error()}
	}
	fault.File = name
	b.src.finding(LeftOut, name, "cannot be read%s", strings.TrimPrefix(fault.Error(), name))
	fault.File = filepath.Join(dir, name)
	if b.src.unreadable == nil {
		b.src.unreadable = map[string]*Error{}
	}
	stem, _, _ := strings.Cut(strings.TrimSuffix(path.Base(name), path.Ext(name)), " ")
	if folder := folderOf(name); folder == tasksFolder || folder == completedFolder {
		key, _ := b.keys(stem)
		b.src.unreadable[key] = fault
	}
	return fault
}

func (b *backlog) milestone(name, text string) error {
	rec, _, err := frontMatter(text)
	if err != nil {
		return err
	}
	b.milestones[strings.ToLower(rec.peek("id").String())] = rec.peek("title").String()
	b.src.finding(LeftOut, name, "is a milestone: its title is a tag of its tasks")
	return nil
}

// folderOf returns the index of a task file's folder, or -1. Backlog.md does not look into folders within those.
func folderOf(name string) int {
	folder := strings.ToLower(path.Dir(name))
	if folder == "archive/tasks" || folder == "archive/drafts" {
		return archiveFolder
	}
	return slices.Index(backlogFolders, folder)
}

func (b *backlog) configure(file string) error {
	config, err := readConfig(file)
	if err != nil {
		return err
	}
	for _, status := range config.peek("statuses").words() {
		b.statuses = append(b.statuses, fold(status))
	}
	if len(b.statuses) == 0 {
		b.statuses = []string{"todo", "inprogress", "done"}
	}
	for _, priority := range config.peek("priorities").words() {
		b.priorities = append(b.priorities, fold(priority))
	}
	b.told = make([]bool, len(b.statuses))
	b.initial = fold(config.peek("defaultstatus").String())
	b.prefix = strings.ToLower(config.peek("taskprefix").String())
	return nil
}

func (b *backlog) task(name, text string) error {
	if strings.TrimSpace(text) == "" {
		b.src.finding(LeftOut, name, "is empty")
		return nil
	}
	rec, body, err := frontMatter(text)
	if err != nil {
		return err
	}
	// The file is named "ID - Title.md", which stands in for front matter that lacks them.
	stem, title, named := strings.Cut(strings.TrimSuffix(path.Base(name), path.Ext(name)), " - ")
	id := rec.take("id").String()
	unnamed := id == ""
	if unnamed {
		if _, number := splitID(stem); !named || number == "" {
			b.src.finding(LeftOut, name, "has no id in its front matter or its name")
			return nil
		}
		id = stem
		b.src.finding(Guessed, id, "%s has no id in its front matter: taken from the file's name", name)
	}
	if named && rec.peek("title").empty() {
		rec.items = append(rec.items, value{key: "title", shape: scalar, text: strings.ReplaceAll(title, "-", " ")})
	}
	b.rankPriority(rec.peek("priority"))
	d := b.src.begin(&rec, id)
	d.key, d.alias = b.keys(id)
	d.rank = folderOf(name)
	b.state(d)
	if unnamed && d.Status == "" && d.State == Open { // it is prose, which may well say that it is done
		d.State, d.offered = Parked, false
	}
	d.markdown(body)
	d.Files = rec.take("modifiedfiles").words()
	if milestone := rec.take("milestone").String(); milestone != "" {
		d.tag(cmp.Or(b.milestones[strings.ToLower(milestone)], milestone))
	}
	for _, dep := range rec.take("dependencies", "dependson").words() {
		key, alias := b.keys(dep)
		d.refer(DependsOn, dep, key, alias)
	}
	if parent := rec.take("parenttaskid", "parent").String(); parent != "" {
		key, alias := b.keys(parent)
		d.refer(ChildOf, parent, key, alias)
	}
	d.keepRest(&rec, "", "ordinal")
	return b.src.add(d)
}

// rankPriority replaces a configured priority by its number. Up to three lie around the middle, as high, medium and low do.
func (b *backlog) rankPriority(v *value) {
	place, count := slices.Index(b.priorities, fold(v.text)), len(b.priorities)
	if place < 0 || v.empty() {
		return
	}
	rank := place
	switch {
	case count == 1:
		rank = 2
	case count <= 3:
		rank = 1 + 2*place/(count-1)
	case count > 5:
		rank = 5 * place / count
	}
	v.text = strconv.Itoa(rank)
}

// splitID splits TASK-007.01 into "task" and "7.1". The number is empty if the id has none.
func splitID(id string) (prefix, number string) {
	id = strings.ToLower(id)
	prefix = strings.TrimRight(id, "0123456789.")
	parts := strings.Split(id[len(prefix):], ".")
	for i, part := range parts {
		if parts[i] = strings.TrimLeft(part, "0"); parts[i] == "" && part != "" {
			parts[i] = "0"
		}
	}
	return strings.TrimRight(prefix, "-#_ "), strings.Join(parts, ".")
}

// keys returns what an id is filed under. Projects that changed their prefix still say task-7, or just 7, for BACK-7.
func (b *backlog) keys(id string) (key, alias string) {
	prefix, number := splitID(id)
	if number != "" && (prefix == "" || prefix == "task" || prefix == b.prefix) {
		alias = "#" + number
	}
	return cmp.Or(prefix, "task") + "-" + number, alias
}

// state maps the status by its name or, where the project chose its own, by its column. The folder has the last word.
func (b *backlog) state(d *draft) {
	named, known := stateOf(d.Status)
	column, folder := slices.Index(b.statuses, fold(d.Status)), max(d.rank, tasksFolder)
	d.State = named
	if column >= 0 {
		d.State = b.stateOfColumn(column, named, known)
		if (!known || d.State != named) && !b.told[column] {
			b.told[column] = true
			b.src.finding(Guessed, d.Status, "this status is taken as %s, from its place among the configured statuses", d.State)
		}
	} else if folder == tasksFolder {
		d.state()
	}
	last := column == len(b.statuses)-1
	d.standing = standing{
		offered:  folder == tasksFolder && !last,
		meets:    folder == tasksFolder && last || folder == completedFolder,
		underWay: d.State == InProgress || d.State == InReview,
	}
	switch {
	case d.State.Finished():
	case folder == completedFolder:
		d.State = Done
	case folder == draftsFolder:
		d.State, d.Status = Parked, "draft"
	case folder == archiveFolder:
		d.State, d.Status = Cancelled, "archived"
	}
}

// stateOfColumn takes what the status's name says, if it is known. To Backlog.md only the last column is finished.
func (b *backlog) stateOfColumn(column int, named State, known bool) State {
	last := len(b.statuses) - 1
	end, endKnown := stateOf(b.statuses[last])
	givenUp := endKnown && (end == Cancelled || end == Parked || end == Blocked) // the board ends in a column for work that has stopped
	switch {
	case column == last && givenUp:
		return end
	case column == last:
		return Done
	case named == Done && !givenUp:
		return InReview
	case known:
		return named
	case column <= max(0, slices.Index(b.statuses, b.initial)):
		return Open
	}
	return InProgress
}

// inFile names the file in an error that knows at most its line.
func inFile(name string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok && e.File == "" {
		e.File = name
	}
	return err
}
