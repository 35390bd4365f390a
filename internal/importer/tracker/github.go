package tracker

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

func isGitHub(rec *value) bool { return rec.has("number") && !rec.has("status") }

// gitHubIssue reads one issue of `gh issue list --json`, whichever fields were asked for.
func (s *Source) gitHubIssue(rec *value) error {
	number, err := strconv.ParseUint(strings.TrimPrefix(rec.take("number").String(), "#"), 10, 63)
	if err != nil || !rec.has("title") {
		return errors.New(`a GitHub issue needs a "number" and a "title"; run gh issue list --json number,title,…`)
	}
	for _, key := range [...]string{"labels", "assignees", "assignee", "author", "milestone"} {
		rec.peek(key).toNames()
	}
	d := s.begin(rec, "GH-"+strconv.FormatUint(number, 10))
	d.Description = unixLines(rec.take("body").prose())
	d.tag(rec.take("milestone").String())
	if rec.take("closed").isTrue() && d.Status == "" {
		d.Status = "closed"
	}
	switch reason := rec.take("statereason").String(); fold(reason) {
	case "notplanned", "duplicate":
		if fold(d.Status) != "open" {
			d.Status, d.State = strings.ToLower(strings.ReplaceAll(reason, "_", " ")), Cancelled
		}
	case "completed":
		if d.Status == "" {
			d.Status = "closed"
		}
	}
	if d.State != Cancelled {
		d.state()
	}
	if comments := rec.peek("comments"); comments.shape == list {
		for i := range comments.items {
			comments.items[i].asComment()
		}
		d.notes(rec.take("comments"))
	}
	d.keepRest(rec, "", "id", "reactiongroups")
	return s.add(d)
}

// toNames replaces a user, a label or a milestone, or each in a list, by its name.
func (v *value) toNames() {
	if v.shape == list {
		for i := range v.items {
			v.items[i].toNames()
		}
	} else if name := v.peek("login", "name", "title"); !name.empty() {
		v.shape, v.text, v.items = scalar, name.text, nil
	}
}

// asComment leaves of a comment only who wrote what when.
func (v *value) asComment() {
	v.peek("author").toNames()
	v.items = slices.DeleteFunc(v.items, func(m value) bool { return m.key != "author" && m.key != "body" && m.key != "createdat" })
	if body := v.peek("body"); !body.empty() {
		body.text = unixLines(body.text)
	}
}

// unixLines undoes the line ends with which a browser sends text.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
