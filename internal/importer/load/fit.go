package load

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// fit returns a task within a need's limits, and the texts that then go into its thread.
func (im *importing) fit(task Task) (_ Task, more []string) {
	remarks := slices.Clip(task.Remarks)
	if task.Form != nil {
		remarks = nil
	}
	spill := func(what, whole string) {
		remarks = append(remarks, what+": "+whole)
		im.remark(OverLimit, &task, "its %s is past a limit: kept whole as text", what)
	}
	short := func(what string, s *string) {
		if !fitsTitle(*s) {
			spill(what, *s)
			*s = record.Line(*s, rules.MaxTitle)
		}
	}
	list := func(what string, all []string) []string {
		kept := slices.DeleteFunc(slices.Clone(all), func(s string) bool { return !fitsTitle(s) })
		if kept = kept[:min(len(kept), rules.MaxList)]; len(kept) < len(all) {
			spill(what, strings.Join(all, ", "))
		}
		return kept
	}
	short("id", &task.ID)
	short("item", &task.Item)
	short("title", &task.Title)
	short("author", &task.By)
	short("assignee", &task.Assignee)
	task.Title = cmp.Or(task.Title, "(no title)")
	task.Tags, task.Dependencies = list("list of tags", task.Tags), list("list of dependencies", task.Dependencies)
	files := pathsOf(task.Files)
	if len(files) < len(task.Files) {
		spill("list of files", strings.Join(task.Files, ", "))
	}
	task.Files = files
	for _, name := range [...]*string{&task.To, &task.For} {
		if *name != "" && (rules.CheckName("", *name) != nil || name == &task.To && rules.Addressee(*name) != *name) {
			spill("addressee", *name)
			*name = ""
		}
	}
	task.Notes = slices.Clone(task.Notes)
	for i := range task.Notes {
		short("note's author", &task.Notes[i].By)
		task.Notes[i].ID = record.Line(task.Notes[i].ID, originLength)
	}
	task.Artifacts = slices.DeleteFunc(slices.Clone(task.Artifacts), func(a Artifact) bool {
		fits := fitsTitle(a.Type) && fitsTitle(a.By) && len(a.URL) <= rules.MaxText && len(a.Label) <= rules.MaxText
		if !fits {
			spill("artifact", strings.Join([]string{a.Type, a.URL, a.Label, a.By}, " "))
		}
		return !fits
	})
	if len(task.After) > rules.MaxList {
		var all []int64
		for _, before := range task.After {
			if n := im.Needs[before].N; n != 0 {
				all = append(all, n)
			}
		}
		spill("list of prerequisites", numbered(all))
		im.fitAfter(&task)
	}
	if task.State == rules.Open && task.Outcome != "" && task.Form == nil {
		remarks = append(remarks, "outcome: "+task.Outcome)
	}
	var long string
	if len(task.Text) > rules.MaxText {
		long, task.Text = task.Text, ""
		im.remark(OverLimit, &task, "its description is over %d bytes: it stands whole in detail", rules.MaxText)
	}
	if task.Detail = Paragraphs(long, task.Detail); task.Form != nil {
		form := *task.Form
		form.Description = long
		task.Detail = form.String()
	}
	if len(remarks) > 0 {
		text := "From " + im.req.Tracker + ":\n- " + strings.Join(remarks, "\n- ")
		if im.req.Tracker == BoardTracker || task.Form != nil { // the board API and the export give the detail back
			more = append(more, text)
		} else {
			task.Detail = Paragraphs(task.Detail, text)
		}
	}
	if detail, rest := cut(task.Detail, rules.MaxDetail); rest != "" {
		task.Detail, more = detail, slices.Insert(more, 0, rest)
		im.remark(OverLimit, &task, "its detail is past the limit of a need: it goes on in the thread")
	}
	return task, more
}

// fitAfter keeps the prerequisites that still matter. If even those are too
// many, the need is held back, so that it cannot start before the others are done.
func (im *importing) fitAfter(task *Task) {
	task.After = slices.DeleteFunc(slices.Clone(task.After), func(before int) bool {
		if known := im.Needs[before]; !known.New && known.N != 0 {
			return im.t.Need(known.N).Satisfies()
		}
		return im.done[before]
	})
	if len(task.After) <= rules.MaxList {
		return
	}
	task.After = task.After[:rules.MaxList]
	switch {
	case task.State != rules.Open:
	case task.Epic || len(task.Children) > 0 || task.Defer == rules.Someday: // which is not to be put in hand
		task.Defer = rules.Someday
		im.remark(OverLimit, task, "waits for over %d tasks: deferred until someone ends that", rules.MaxList)
	default:
		task.State, task.Outcome = rules.Blocked, Paragraphs("It waits for more needs than after can list.", task.Outcome)
		im.remark(OverLimit, task, "waits for over %d tasks: blocked until a chair releases it", rules.MaxList)
	}
}

// pathsOf returns those of some files that a need can have.
func pathsOf(files []string) (kept []string) {
	for _, file := range files {
		if file = path.Clean(strings.ReplaceAll(file, `\`, "/")); rules.CheckPath(file) == nil && len(kept) < rules.MaxList {
			kept = append(kept, file)
		}
	}
	return kept
}

func numbered(needs []int64) string {
	names := make([]string, len(needs))
	for i, n := range needs {
		names[i] = rules.Number(n)
	}
	return strings.Join(names, " ")
}

func fitsTitle(s string) bool {
	return (len(s) <= rules.MaxTitle || utf8.RuneCountInString(s) <= rules.MaxTitle) && !strings.Contains(s, "\x00")
}

// Paragraphs joins two texts, either of which may be empty.
func Paragraphs(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n\n" + b
}

// cut splits text within a limit in bytes, between characters.
func cut(text string, limit int) (head, rest string) {
	if len(text) <= limit {
		return text, ""
	}
	for back := 0; back < utf8.UTFMax && !utf8.RuneStart(text[limit]); back++ {
		limit--
	}
	return text[:limit], text[limit:]
}
