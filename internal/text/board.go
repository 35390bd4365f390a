package text

import (
	"fmt"
	"strings"

	"dispatchroom/internal/board/tasks"
)

// A page of tasks has this many lines of at most this many bytes, which leaves room for its last line within bodyLimit.
const (
	tasksPerPage  = 20
	taskLineBytes = 290
)

// taskLine puts the title last, so that nothing in it can pass for a field.
func taskLine(t *tasks.Task) string {
	return clip(join(" ", num(t.N), token(t.ID, 40), t.Status, when(t.Assignee != "", "with "+Inline(Short(t.Assignee, 30))),
		when(t.Score != 0, fmt.Sprint("score ", t.Score)), when(len(t.Tags) > 0, "tags "+Inline(Short(strings.Join(t.Tags, ", "), 40))))+": "+Line(t.Title), taskLineBytes)
}

// Tasks returns a page of the board's tasks, a line each.
func Tasks(all []*tasks.Task, page int) string {
	if len(all) == 0 {
		return "No task matches."
	}
	pages := (len(all) + tasksPerPage - 1) / tasksPerPage
	page = min(max(page, 1), pages)
	var out []string
	for _, t := range all[(page-1)*tasksPerPage : min(page*tasksPerPage, len(all))] {
		out = append(out, taskLine(t))
	}
	return lines(append(out, Count(len(all), "task")+"."+when(pages > 1, fmt.Sprintf(" Page %d of %d.", page, pages))+when(page < pages, fmt.Sprintf(" Next: page=%d.", page+1)))...)
}

// Task returns a page of one task, with its description, artifacts and notes.
func Task(t *tasks.Task, page int) string {
	head := taskLine(t)
	out := []string{head, when(!strings.HasSuffix(head, Line(t.Title)), "Title: "+Line(t.Title)), Quote(t.Description),
		when(len(t.Dependencies) > 0, "After: "+Line(strings.Join(t.Dependencies, ", ")))}
	for _, a := range t.Artifacts {
		out = append(out, "Artifact "+token(a.Type, 20)+" "+Inline(a.Label)+": "+Line(a.URL))
	}
	for _, note := range t.Notes {
		out = append(out, "Note ("+note.Type+") under the name "+Inline(note.Author)+":", Quote(note.Content))
	}
	pages := bodyLimit.Less(Budget{Bytes: 250, Lines: 3}).Pages(lines(out...))
	page = min(max(page, 1), len(pages))
	return lines(pages[page-1], when(page < len(pages), fmt.Sprintf("Page %d of %d. Next: board_list_tasks(id=\"#%d\", page=%d).", page, len(pages), t.N, page+1)))
}

// TaskChange reports a change to the board. It shows the task, if there is one, as a line or whole.
func TaskChange(res *tasks.Result, did string, whole bool) string {
	head := num(res.Post) + " " + did + " "
	if res.Post == 0 {
		head = "Nothing to change on "
	}
	t, body := res.Task, num(res.N)
	switch {
	case t != nil && whole:
		body = Task(t, 1)
	case t != nil:
		body = taskLine(t)
	}
	return lines(head+body, when(res.Repeat, "This repeats your last post, so nothing new was written."))
}
