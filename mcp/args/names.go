package args

import (
	"fmt"
	"slices"
	"strings"
)

// fold drops what a name's spellings differ in.
func fold(name string) string {
	return strings.ToLower(strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, name))
}

func lookup(fields []Field, name string) int {
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	name = fold(name)
	return slices.IndexFunc(fields, func(f Field) bool { return fold(f.Name) == name })
}

func names(fields []Field) string {
	all := make([]string, len(fields))
	for i, f := range fields {
		all[i] = f.Name
	}
	return strings.Join(all, ", ")
}

func unknown(name string, fields []Field) error {
	guess := ""
	if near := nearest(fold(name), fields); near != "" {
		guess = fmt.Sprintf(" Did you mean `%s`?", near)
	}
	return fmt.Errorf("unknown argument %s.%s The arguments are: %s", excerpt(name), guess, names(fields))
}

// synonyms are the names that agents bring from other tools, each with ours
// that it may mean, likeliest first.
const synonyms = "id:need,edit,re task:need,title taskid:need needid:need,edit,re message:text,doing body:text content:text " +
	"description:text reason:why,text status:doing,state summary:shipped,doing,title result:shipped name:handle,title,plan seat:as,holder " +
	"agent:as,holder assignee:to,holder role:for timeout:wait since:cursor labels:tags,tag tags:tag needs:plan,need yaml:plan dependson:after dependencies:after " +
	"blockedby:after paths:files search:query replyto:re"

// nearest returns the argument that name most likely means, or "".
func nearest(name string, fields []Field) string {
	if len(name) > 64 {
		return ""
	}
	for entry := range strings.FieldsSeq(synonyms) {
		if ours, ok := strings.CutPrefix(entry, name+":"); ok {
			for candidate := range strings.SplitSeq(ours, ",") {
				if lookup(fields, candidate) >= 0 {
					return candidate
				}
			}
		}
	}
	best, least := "", len(name)/2+1
	for _, f := range fields {
		right := fold(f.Name)
		d := distance(name, right)
		if len(right) > 3 && strings.Contains(name, right) {
			d = min(d, 2)
		}
		if d < least {
			best, least = f.Name, d
		}
	}
	return best
}

// distance is the Levenshtein distance between a and b, in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			swap := diagonal
			if a[i] != b[j] {
				swap++
			}
			diagonal, row[j+1] = row[j+1], min(swap, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
