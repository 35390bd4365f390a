package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of a post and a room.
const (
	MaxTitle  = 500 // characters; also of an item, a tag and a byline
	MaxText   = 4096
	MaxDetail = 256 << 10
	MaxName   = 64
	MaxList   = 200
	MaxPath   = 1024
	MaxSeats  = 1000  // that are live, beside the owner
	MaxListed = 20000 // needs in one notice of the host
)

// OneOf refuses a value that is neither empty nor among the choices.
func OneOf(what, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return Refuse(Invalid, "%.40q is no %s.", value, what).Then("Use one of: %s.", strings.Join(choices, ", "))
}

// Name returns a handle or role as the room keeps it: in lower case, without
// an @, and with hyphens for spaces.
func Name(s string) string {
	return strings.ToLower(strings.Join(strings.Fields(strings.TrimPrefix(strings.TrimSpace(s), "@")), "-"))
}

// CheckName refuses what is not a handle or role as [Name] returns it.
func CheckName(what, name string) error {
	ok := name != "" && len(name) <= MaxName
	for i := 0; ok && i < len(name); i++ {
		c := name[i]
		ok = 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || i > 0 && (c == '-' || c == '_' || c == '.')
	}
	if ok {
		return nil
	}
	return Refuse(Invalid, "%.70q is no %s.", name, what).
		Then("Use up to %d ASCII letters, digits, hyphens, dots and underscores, starting with a letter or digit.", MaxName)
}

// Reserved reports whether a name is one that no agent can take.
func Reserved(name string) bool {
	return name == Host || name == Owner || name == Board || name == All || name == Canon
}

// CheckOwnName is [CheckName] for a name that a seat would bear, which must not be reserved.
func CheckOwnName(what, name string) error {
	if Reserved(name) {
		return Refuse(Forbidden, "The name %s is reserved.", name).Then("Choose another %s.", what)
	}
	return CheckName(what, name)
}

// CheckRoles refuses a list of roles that a seat cannot have.
func CheckRoles(roles []string) error {
	err := CheckCount("roles", len(roles))
	for _, role := range roles {
		err = cmp.Or(err, CheckOwnName("role", role))
	}
	return err
}

// CheckPriority refuses one that does not exist.
func CheckPriority(p *int) error {
	if p != nil && (*p < 0 || *p > 4) {
		return Refuse(Invalid, "There is no priority %d.", *p).Then("Use 0 (first) to 4.")
	}
	return nil
}

// CheckBytes refuses a text that is too long, or is no text.
func CheckBytes(what, s string, limit int) error {
	switch {
	case len(s) > limit && what == "text":
		return Refuse(Invalid, "text has %d bytes; the limit is %d.", len(s), limit).Then("Shorten it; a need takes a long specification in detail.")
	case len(s) > limit:
		return Refuse(Invalid, "%s has %d bytes; the limit is %d.", what, len(s), limit).Then("Shorten it.")
	case !utf8.ValidString(s):
		return Refuse(Invalid, "%s is not valid UTF-8.", what).Then("Convert it to UTF-8.")
	}
	return nil
}

// CheckCount refuses a list that is too long.
func CheckCount(what string, n int) error {
	if n > MaxList {
		return Refuse(Invalid, "%s has %d entries; the limit is %d.", what, n, MaxList).Then("Give fewer.")
	}
	return nil
}

// CheckPath refuses what cannot stand in files.
func CheckPath(file string) error {
	if err := CheckBytes("a path in files", file, MaxPath); err != nil {
		return err
	}
	outside := path.IsAbs(file) || file == ".." || strings.HasPrefix(file, "../") || len(file) > 1 && file[1] == ':'
	if outside || file != path.Clean(file) || strings.ContainsFunc(file, unicode.IsControl) {
		return Refuse(Invalid, "%.80q is not a path inside the repository.", file).Then("Give files or folders relative to its root, like src/api.")
	}
	return nil
}
