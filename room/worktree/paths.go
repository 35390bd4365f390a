package worktree

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dispatchroom/room/rules"
)

// An Origin is where a caller's paths start from. The zero Origin looks at no file.
type Origin struct {
	// Tree is where the caller works, if that is known.
	Tree *Tree
	// Dir is the folder of Tree in which a command was typed, with symbolic
	// links resolved. Without it, paths are relative to the root.
	Dir string
	// Project is the project whose room is used, if that is another repository than Tree's.
	Project *Tree
}

// Paths returns what was typed as the record keeps it: clean, with slashes, relative
// to the repository's root, and each path once. What lies outside is left for the rules to refuse.
//
//   - A pattern stands for the folder in which it starts, and braces for each of their
//     choices. A name that only looks like one, such as app/[id], stands for itself.
//   - A path may be absolute, lead through symbolic links, or lie in another worktree.
//   - In a subfolder, a path starts there, or at the root if only that has it or its
//     first folder. If both do, it is refused: ./ chooses the subfolder and :/ the root.
func (o Origin) Paths(typed []string) ([]string, error) {
	if err := rules.CheckCount("files", len(typed)); err != nil {
		return nil, err
	}
	var paths []string
	for _, item := range rejoin(typed) {
		if len(item) > maxTyped {
			return []string{item}, nil // for the rules to refuse
		}
		item = withSlashes(strings.TrimSpace(item))
		choices := []string{item}
		if !o.exists(o.Dir, item) && !o.exists(o.root(), item) {
			choices = expandBraces(item, rules.MaxList+1)
		}
		for _, choice := range choices {
			file, err := o.path(strings.TrimSpace(choice))
			if err != nil {
				return nil, err
			}
			if file != "" && !slices.Contains(paths, file) {
				paths = append(paths, file)
			}
		}
		if len(choices) > rules.MaxList || len(paths) > rules.MaxList {
			return nil, rules.Refuse(rules.Invalid, "With its braces spelled out, files has more than %d paths.", rules.MaxList).Then("Name their folders instead.")
		}
	}
	return paths, nil
}

// maxTyped bounds one item before it is cut to a repository's path.
const maxTyped = 4 * rules.MaxPath

func (o Origin) root() string {
	if o.Tree == nil {
		return ""
	}
	return o.Tree.Root
}

// withSlashes reads backslashes as separators, unless they escape a pair of brackets.
func withSlashes(file string) string {
	if strings.Contains(file, `\]`) {
		file = strings.NewReplacer(`\[`, "[", `\]`, "]", `\(`, "(", `\)`, ")").Replace(file)
	}
	return strings.ReplaceAll(file, `\`, "/")
}

func isAbs(file string) bool { return path.IsAbs(file) || len(file) > 1 && file[1] == ':' }

// path turns one item without braces into a repository's path.
func (o Origin) path(file string) (string, error) {
	if file == "" {
		return "", nil
	}
	if home, err := os.UserHomeDir(); err == nil && o.Tree != nil && strings.HasPrefix(file, "~/") {
		file = filepath.ToSlash(home) + file[1:]
	}
	file, fromRoot := strings.CutPrefix(file, ":/")
	start := o.root()
	if !fromRoot && !isAbs(file) {
		var err error
		if start, err = o.start(file); err != nil {
			return "", err
		}
	}
	file = path.Clean(o.beforePattern(start, file))
	if o.Tree == nil {
		return file, nil
	}
	full := fullPath(start, file)
	for _, spelling := range []string{resolveExisting(full), full} { // a link that leads out of the repository is a path of its own
		if inside, ok := o.within(spelling); ok {
			return inside, nil
		}
	}
	return file, nil
}

func fullPath(start, file string) string {
	if isAbs(file) {
		return filepath.FromSlash(file)
	}
	return filepath.Join(start, file)
}

func (o Origin) exists(start, file string) bool {
	if o.Tree == nil || start == "" {
		return false
	}
	_, err := os.Lstat(fullPath(start, file))
	return err == nil
}

// start returns the folder from which a relative path was meant.
func (o Origin) start(file string) (string, error) {
	first, _, _ := strings.Cut(file, "/")
	switch {
	case o.Dir == "" || o.Dir == o.root():
		return o.root(), nil
	case first == "." || first == "..":
		return o.Dir, nil
	}
	for _, part := range []string{file, first} {
		here := o.exists(o.Dir, part)
		there := o.exists(o.root(), part) || o.Project != nil && o.exists(o.Project.Root, part)
		switch {
		case here && there:
			folder, _ := o.within(o.Dir)
			return "", rules.Refuse(rules.Invalid, "%.80q could start in this folder, %.80q, or at the repository's root: both have %.80q.", file, folder, part).
				Then("Write %.80q for the one here, or %.80q for the root's.", "./"+file, ":/"+file)
		case here:
			return o.Dir, nil
		case there:
			return o.root(), nil
		}
	}
	if o.Project != nil { // this folder says nothing about another repository
		return o.root(), nil
	}
	return o.Dir, nil
}

// beforePattern cuts a path before the first of its parts that is a pattern.
func (o Origin) beforePattern(start, file string) string {
	folder := ""
	for part := range strings.SplitAfterSeq(file, "/") {
		if o.isPattern(start, folder, strings.TrimSuffix(part, "/")) {
			break
		}
		folder += part
	}
	return folder
}

func (o Origin) isPattern(start, folder, name string) bool {
	wild := strings.ContainsAny(name, "*?") || strings.HasSuffix(name, "...") || sequence.MatchString(name)
	switch {
	case !wild && !characterClass.MatchString(name), o.exists(start, folder+name):
		return false
	case wild || !strings.HasPrefix(name, "["):
		return true
	case o.Tree == nil:
		return false
	}
	// Web frameworks name routes [id] and [...slug].tsx, and one may be yet to make.
	entries, _ := os.ReadDir(fullPath(start, cmp.Or(folder, "."))) // a folder that is not there has no match
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		matched, _ := path.Match(strings.ReplaceAll(name, "[!", "[^"), entry.Name())
		return matched
	})
}

// resolveExisting resolves the symbolic links in as much of a path as exists.
func resolveExisting(full string) string {
	if resolved, err := filepath.EvalSymlinks(full); err == nil {
		return resolved
	}
	if folder := filepath.Dir(full); folder != full {
		return filepath.Join(resolveExisting(folder), filepath.Base(full))
	}
	return full
}

// within returns a full path as relative to the nearest worktree of the caller's repository, or of the room's.
func (o Origin) within(full string) (string, bool) {
	for top := full; filepath.IsAbs(top) && filepath.Dir(top) != top; top = filepath.Dir(top) {
		if o.Tree.hasTop(top) || o.Project != nil && o.Project.hasTop(top) {
			inside, err := filepath.Rel(top, full)
			return filepath.ToSlash(inside), err == nil
		}
	}
	return "", false
}

// hasTop reports whether a folder is the root of this tree, or of another worktree of its repository.
func (t *Tree) hasTop(folder string) bool {
	if !t.InGit() {
		return sameFile(folder, t.Root)
	}
	gitDir, err := gitDirOf(folder)
	if err != nil || gitDir == "" {
		return false
	}
	commonDir, err := commonDirOf(gitDir)
	return err == nil && sameFile(commonDir, t.commonDir)
}
