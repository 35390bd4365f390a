package rules

import (
	"cmp"
	"strings"
)

// holderKey tells holders apart, each byline of the board being one.
func (n *Need) holderKey() string {
	if n.Proxy {
		return n.Holder + "/" + n.Assignee
	}
	return n.Holder
}

// checkFiles refuses to let n's holder touch files that another holder is on.
func (s *step) checkFiles(n *Need) error {
	if len(n.Paths()) == 0 {
		return nil
	}
	if other, path := Touched(s.st.Linked(LinkFiles), s.need, n.holderKey()).Overlap(n.Paths()); other != nil {
		return Refuse(Conflict, "#%d would touch %q, where %s is working on #%d.", n.N, path, other.HolderName(), other.N).
			Then("Call claim without a need for one that is clear of it, or wait for #%d.", other.N).OrRun("claim")
	}
	return nil
}

// Territory is the files and folders that holders are on. Letter case is
// ignored, since it is on many file systems.
type Territory struct {
	at    map[string]*Need // by the paths themselves
	above map[string]*Need // by the folders that contain them
}

// Touched returns the territory of the needs under [LinkFiles], leaving out one holder's.
func Touched(linked []int64, lookup func(int64) *Need, except string) Territory {
	t := Territory{map[string]*Need{}, map[string]*Need{}}
	for _, number := range linked {
		n := lookup(number)
		if n.Holder == "" || n.holderKey() == except {
			continue
		}
		for _, path := range n.Paths() {
			path = strings.ToLower(path)
			t.at[path] = n
			for path != "." {
				path = folderOf(path)
				t.above[path] = n
			}
		}
	}
	return t
}

// Overlap returns a need whose files contain, or are contained in, one of the paths, and that path.
func (t Territory) Overlap(paths []string) (*Need, string) {
	for _, given := range paths {
		path := strings.ToLower(given)
		n := cmp.Or(t.at[path], t.above[path])
		for n == nil && path != "." {
			path = folderOf(path)
			n = t.at[path]
		}
		if n != nil {
			return n, given
		}
	}
	return nil, ""
}

// Clear reports whether none of the paths overlaps the territory.
func (t Territory) Clear(paths []string) bool {
	other, _ := t.Overlap(paths)
	return other == nil
}

func folderOf(path string) string {
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return path[:i]
	}
	return "."
}
