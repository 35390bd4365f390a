package diff

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"dispatchroom/internal/text"
)

// A Line is one line of a file's patch. Its number is zero on a side that lacks it.
type Line struct {
	Kind     string // add, del, same, or hunk for one of git's own
	Old, New int
	Text     string
}

var (
	hunkHead = regexp.MustCompile(`^@@ -(\d+)\S* \+(\d+)`)
	notes    = map[string]string{
		"new file mode 100644": "new", "new file mode 100755": "new, executable", "new file mode 120000": "new link", "new file mode 160000": "new submodule",
		"new mode 100755": "now executable", "new mode 100644": "no longer executable",
	}
)

// parse takes up to so many lines from a patch.
func (f *File) parse(patch string, most int) {
	var old, now int
	inHeader := true
	for line := range strings.Lines(patch) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if f.Cut = len(f.Lines) == most; f.Cut {
			return
		}
		l := Line{Kind: "hunk", Text: line}
		switch head := hunkHead.FindStringSubmatch(line); {
		case head != nil:
			inHeader = false
			old, _ = strconv.Atoi(head[1]) // they are digits
			now, _ = strconv.Atoi(head[2])
		case inHeader || strings.HasPrefix(line, "diff "): // a file that became a link has two headers
			if inHeader = true; notes[line] != "" {
				f.Notes = append(f.Notes, notes[line])
			} else if strings.HasPrefix(line, "deleted file") {
				f.Notes = append(f.Notes, "deleted")
			}
			continue
		case strings.HasPrefix(line, "+"):
			l, now = Line{"add", 0, now, line[1:]}, now+1
		case strings.HasPrefix(line, "-"):
			l, old = Line{"del", old, 0, line[1:]}, old+1
		case strings.HasPrefix(line, " "):
			l, old, now = Line{"same", old, now, line[1:]}, old+1, now+1
		}
		l.Text = Visible(l.Text)
		f.Lines = append(f.Lines, l)
	}
}

// Visible spells out the characters that would hide, reorder or break a line of code or a file's name.
// Elsewhere the desk drops them, but a reviewer must see that they are there.
func Visible(s string) string {
	var b strings.Builder
	for _, r := range s {
		if plain := r >= ' ' && r <= '~'; !plain && (r == '\n' || text.Clean(string(r)) != string(r)) {
			fmt.Fprintf(&b, "⟨U+%04X⟩", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
