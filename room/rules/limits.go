package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"dispatchroom/room/record"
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

// checkShape refuses an entry that is past a limit or has a malformed token, whatever its verb.
func checkShape(e *record.Entry) error {
	p, a, w := &e.Post, &e.Post.Args, &e.Words
	err := cmp.Or(
		OneOf("kind", cmp.Or(string(p.Kind), " "), "message", "whisper", "scratch"),
		OneOf("note", a.Note, "update", "finding", "question", "blocker"),
		OneOf("word for a review", a.Reviewed, ReviewedByAgent, ReviewedByHuman),
		CheckGrant(a.Custody, Dials{a.Autonomy, a.Cadence}, p.Verb == record.Status),
		CheckRoles(a.Roles), CheckPriority(a.Priority),
		checkChars("title", w.Title), checkChars("item", a.Item), checkChars("byline", a.By), checkChars("assignee", a.Assignee),
		checkBytes("text", w.Text, MaxText), checkBytes("summary", w.Summary, MaxText), checkBytes("doing", w.Doing, MaxText),
		checkBytes("shipped", w.Shipped, MaxText), checkBytes("where", w.Where, MaxText), checkBytes("detail", w.Detail, MaxDetail),
		checkBytes("branch", a.Branch, MaxPath), checkBytes("commit", a.Commit, MaxName), checkBytes("source", a.Source, MaxPath),
		checkBytes("digest", a.Digest, MaxName), checkBytes("command", w.Command, MaxText), checkLanding(a), checkBytes("defer", a.Defer, MaxName), checkPlanKey(a.Plan),
		CheckCount("tags", len(w.Tags)), CheckCount("after", len(a.After)), CheckCount("files", len(a.Files)),
		CheckCount("dependencies", len(w.Dependencies)), CheckCount("artifacts", len(w.Artifacts)),
	)
	if err != nil {
		return err
	}
	for _, name := range [...]struct{ what, value string }{{"handle", p.To}, {"role", p.For}, {"handle", a.Handle}} {
		if name.value != "" {
			err = cmp.Or(err, CheckName(name.what, name.value))
		}
	}
	for _, tag := range w.Tags {
		err = cmp.Or(err, checkChars("tag", tag))
		if strings.ContainsRune(tag, 0) {
			err = Refuse(Invalid, "A tag has a NUL character.").Then("Remove it.")
		}
	}
	for _, id := range w.Dependencies {
		err = cmp.Or(err, checkChars("dependency", id))
	}
	for _, art := range w.Artifacts {
		err = cmp.Or(err, checkChars("artifact type", art.Type), checkBytes("artifact url", art.URL, MaxText), checkBytes("artifact label", art.Label, MaxText))
	}
	for _, file := range a.Files {
		err = cmp.Or(err, CheckPath(file))
	}
	switch {
	case p.Verb != record.Say && p.Kind != record.Message:
		return Refuse(Invalid, "A post with a verb cannot be a %s.", p.Kind).Then("Leave out kind.")
	case len(a.Needs) > MaxListed:
		return Refuse(Invalid, "A notice lists at most %d needs.", MaxListed).Then("List fewer.")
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

func checkPlanKey(full string) error {
	name, key, keyed := strings.Cut(full, "/")
	switch {
	case full == "":
		return nil
	case keyed:
		return cmp.Or(CheckName("plan's name", name), CheckName("key", key))
	}
	return CheckName("plan's name", name)
}

func checkBytes(what, s string, limit int) error {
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

func checkChars(what, s string) error {
	if len(s) > MaxTitle && utf8.RuneCountInString(s) > MaxTitle {
		return Refuse(Invalid, "%s has %d characters; the limit is %d.", what, utf8.RuneCountInString(s), MaxTitle).Then("Shorten it.")
	}
	return checkBytes(what, s, len(s))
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
	if err := checkBytes("a path in files", file, MaxPath); err != nil {
		return err
	}
	outside := path.IsAbs(file) || file == ".." || strings.HasPrefix(file, "../") || len(file) > 1 && file[1] == ':'
	if outside || file != path.Clean(file) || strings.ContainsFunc(file, unicode.IsControl) {
		return Refuse(Invalid, "%.80q is not a path inside the repository.", file).Then("Give files or folders relative to its root, like src/api.")
	}
	return nil
}

// require refuses a missing word. A redacted entry has lost its words, and passes.
func (s *step) require(word, name, meaning string) error {
	if s.e.Redacted || strings.TrimSpace(word) != "" {
		return nil
	}
	return Refuse(Invalid, "%s is required.", name).Then("Give %s.", meaning)
}

var errFull = Refuse(Conflict, "The room has its limit of %d live seats beside the owner.", MaxSeats).AskHuman("revoke NAME")
