package transition

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// checkShape refuses an entry that is past a limit or has a malformed token, whatever its verb.
func checkShape(e *record.Entry) error {
	p, a, w := &e.Post, &e.Post.Args, &e.Words
	err := cmp.Or(
		rules.OneOf("kind", cmp.Or(string(p.Kind), " "), "message", "whisper", "scratch"),
		rules.OneOf("note", a.Note, "update", "finding", "question", "blocker"),
		rules.OneOf("word for a review", a.Reviewed, rules.ReviewedByAgent, rules.ReviewedByHuman),
		rules.CheckGrant(a.Custody, rules.Dials{Autonomy: a.Autonomy, Cadence: a.Cadence}, p.Verb == record.Status),
		rules.CheckRoles(a.Roles), rules.CheckPriority(a.Priority),
		checkChars("title", w.Title), checkChars("item", a.Item), checkChars("byline", a.By), checkChars("assignee", a.Assignee),
		rules.CheckBytes("text", w.Text, rules.MaxText), rules.CheckBytes("summary", w.Summary, rules.MaxText), rules.CheckBytes("doing", w.Doing, rules.MaxText),
		rules.CheckBytes("shipped", w.Shipped, rules.MaxText), rules.CheckBytes("where", w.Where, rules.MaxText), rules.CheckBytes("detail", w.Detail, rules.MaxDetail),
		rules.CheckBytes("branch", a.Branch, rules.MaxPath), rules.CheckBytes("commit", a.Commit, rules.MaxName), rules.CheckBytes("source", a.Source, rules.MaxPath),
		rules.CheckBytes("digest", a.Digest, rules.MaxName), rules.CheckBytes("command", w.Command, rules.MaxText), checkLanding(a), rules.CheckBytes("defer", a.Defer, rules.MaxName), checkPlanKey(a.Plan),
		rules.CheckCount("tags", len(w.Tags)), rules.CheckCount("after", len(a.After)), rules.CheckCount("files", len(a.Files)),
		rules.CheckCount("dependencies", len(w.Dependencies)), rules.CheckCount("artifacts", len(w.Artifacts)),
	)
	if err != nil {
		return err
	}
	for _, name := range [...]struct{ what, value string }{{"handle", p.To}, {"role", p.For}, {"handle", a.Handle}} {
		if name.value != "" {
			err = cmp.Or(err, rules.CheckName(name.what, name.value))
		}
	}
	for _, tag := range w.Tags {
		err = cmp.Or(err, checkChars("tag", tag))
		if strings.ContainsRune(tag, 0) {
			err = rules.Refuse(rules.Invalid, "A tag has a NUL character.").Then("Remove it.")
		}
	}
	for _, id := range w.Dependencies {
		err = cmp.Or(err, checkChars("dependency", id))
	}
	for _, art := range w.Artifacts {
		err = cmp.Or(err, checkChars("artifact type", art.Type), rules.CheckBytes("artifact url", art.URL, rules.MaxText), rules.CheckBytes("artifact label", art.Label, rules.MaxText))
	}
	for _, file := range a.Files {
		err = cmp.Or(err, rules.CheckPath(file))
	}
	switch {
	case p.Verb != record.Say && p.Kind != record.Message:
		return rules.Refuse(rules.Invalid, "A post with a verb cannot be a %s.", p.Kind).Then("Leave out kind.")
	case len(a.Needs) > rules.MaxListed:
		return rules.Refuse(rules.Invalid, "A notice lists at most %d needs.", rules.MaxListed).Then("List fewer.")
	}
	return err
}

func checkPlanKey(full string) error {
	name, key, keyed := strings.Cut(full, "/")
	switch {
	case full == "":
		return nil
	case keyed:
		return cmp.Or(rules.CheckName("plan's name", name), rules.CheckName("key", key))
	}
	return rules.CheckName("plan's name", name)
}

func checkChars(what, s string) error {
	if len(s) > rules.MaxTitle && utf8.RuneCountInString(s) > rules.MaxTitle {
		return rules.Refuse(rules.Invalid, "%s has %d characters; the limit is %d.", what, utf8.RuneCountInString(s), rules.MaxTitle).Then("Shorten it.")
	}
	return rules.CheckBytes(what, s, len(s))
}

// require refuses a missing word. A redacted entry has lost its words, and passes.
func (s *step) require(word, name, meaning string) error {
	if s.e.Redacted || strings.TrimSpace(word) != "" {
		return nil
	}
	return rules.Refuse(rules.Invalid, "%s is required.", name).Then("Give %s.", meaning)
}

var errFull = rules.Refuse(rules.Conflict, "The room has its limit of %d live seats beside the owner.", rules.MaxSeats).AskHuman("revoke NAME")
