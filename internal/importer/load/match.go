package load

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/importer/kept"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// An id alone does not say that a task was imported before: every Task Master
// project has a task 1, and Backlog.md gives archived ids out again. Nor does a
// path, since files are copied. So a task is compared with the needs that were
// imported under its id, as they were first posted.

const originLength = 200 // characters, so within the limit of args.source in any script

// Origin returns what an import knows a tracker's task by.
func Origin(tracker, id string) string { return tracker + ":" + record.Line(id, originLength) }

func (im *importing) origin(id string) string { return Origin(im.req.Tracker, id) }

func (im *importing) originOf(task *Task) string {
	if task.Need != "" && task.Form == nil {
		return Origin(RoomTracker, task.ID)
	}
	return im.origin(task.ID)
}

// digest changes when the task does. It is too short to give away words that were redacted.
func (task *Task) digest() string {
	b := make([]byte, 0, 512)
	for _, s := range [...]string{task.Title, task.trimmed(task.Text), task.Detail, task.Assignee, string(task.State), task.trimmed(task.Outcome)} {
		b = append(append(b, s...), 0)
	}
	for _, s := range task.Tags {
		b = append(append(b, s...), 0)
	}
	// These count as the remarks that they were in version 0.1.0, so that a task which it imported is still unchanged.
	remarks := len(task.Remarks)
	for _, has := range [...]bool{task.Parent != nil, task.Epic, task.Defer != 0, len(task.Files) > 0} {
		if has {
			remarks++
		}
	}
	for _, n := range [...]int{task.Priority, len(task.Notes), len(task.After), len(task.Artifacts), remarks, int(task.Score)} {
		b = append(strconv.AppendInt(b, int64(n), 10), 0)
	}
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE(b)>>8), 16)
}

// trimmed returns a text of the task as version 0.1.0 read it.
func (task *Task) trimmed(text string) string {
	if task.Form == nil {
		return text
	}
	return strings.TrimSpace(text)
}

// likeness is how sure it is that a need was made from a task with its id.
type likeness int

const (
	unlike    likeness = iota
	similar            // it could be the task before an edit, or another project's
	same               // it is the task, perhaps before an edit
	unchanged          // it is the task as it stands
)

// likenessOf also takes the title that the need has now, since the task may be from this room's export.
func likenessOf(task *Task, need *record.Entry, titleNow string) likeness {
	args, words := &need.Post.Args, &need.Words
	title := words.Title == task.Title || titleNow == task.Title || words.Title == record.Line(task.Title, rules.MaxTitle)
	description := task.trimmed(task.Text)
	text := task.trimmed(words.Text) == description
	if len(description) > rules.MaxText {
		text = strings.HasPrefix(words.Detail, description[:rules.MaxText]) || strings.HasPrefix(kept.Read(words.Detail).Description, task.Text[:rules.MaxText])
	}
	switch dated := task.Created != 0; {
	case args.When != task.Created:
		if title && (!dated || args.When == 0) {
			return similar
		}
		return unlike
	case args.Digest == task.digest() && (title || need.Redacted):
		return unchanged
	case title && (dated || text && task.Text != ""):
		return same
	case title || dated || need.Redacted || text && task.Text != "":
		return similar
	}
	return unlike
}

// recognise fills Needs for the tasks that the room has already. A task that is
// only similar to a need counts as that need if the source is plainly the one
// imported before: at least half of its tasks that resemble a need are that need for certain.
func (im *importing) recognise(ctx context.Context) error {
	if im.t == nil || !im.req.Exported && !im.t.HasImported(im.origin("")) && !im.t.HasImported(Origin(RoomTracker, "")) {
		return nil
	}
	rooms := im.t.HasImported(Origin(RoomTracker, ""))
	type match struct {
		position int
		id       string
		need     int64
		likeness likeness
	}
	var matches []match
	var sure, unsure int
	for i := range im.req.Len {
		task, err := im.req.Task(i)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if own := im.t.Need(record.SeqOf(task.Need)); own != nil && own.ID == task.Need {
			im.Needs[i].N = own.N
			continue
		}
		best := unlike
		needs := im.t.Imported(im.origin(task.ID))
		if rooms && (task.Form != nil || task.Need != "") {
			needs = append(needs, im.t.Imported(Origin(RoomTracker, task.ID))...)
		}
		for _, n := range needs {
			if need := im.t.Decoded(n); need != nil {
				m := match{i, task.ID, n, likenessOf(task, need, im.t.Need(n).Title)}
				matches, best = append(matches, m), max(best, m.likeness)
			}
		}
		if best >= same {
			sure++
		} else if best == similar {
			unsure++
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.likeness, a.likeness) })
	taken := map[int64]bool{}
	for _, m := range matches {
		if im.Needs[m.position].N != 0 || taken[m.need] || m.likeness == unlike || m.likeness == similar && sure < unsure {
			continue
		}
		im.Needs[m.position].N, taken[m.need] = m.need, true
		if m.likeness != unchanged {
			im.Remarks = append(im.Remarks, Remark{Changed, m.id, fmt.Sprintf("has changed since it became #%d, which stays as it is", m.need)})
		}
	}
	told := map[int]bool{}
	for _, m := range matches {
		if im.Needs[m.position].N == 0 && !told[m.position] {
			told[m.position] = true
			im.Remarks = append(im.Remarks, Remark{SameID, m.id, fmt.Sprintf("is another task than #%d, which has the same id: both are kept", m.need)})
		}
	}
	return im.t.Err()
}

// memorySource is what a memory is known by, also once it is redacted.
func (im *importing) memorySource(memory string) string {
	return im.origin((&Task{Text: memory}).digest())
}

// Memories returns the sources of the memories that were imported.
func Memories(t *engine.Tx) map[string]bool {
	posted := map[string]bool{}
	for _, hit := range t.Read(store.Feed{Audiences: []rules.Audience{rules.RoleAudience(MemoryRole)}, Least: rules.Normal, Most: rules.Normal}, store.Unlimited) {
		if e := t.Decoded(hit.Seq); e != nil && e.Post.Args.Source != "" {
			posted[e.Post.Args.Source] = true
		}
	}
	return posted
}

// newMemories returns the memories that no earlier import has posted.
func (im *importing) newMemories() []string {
	if im.t == nil || len(im.req.Memories) == 0 {
		return im.req.Memories
	}
	posted := Memories(im.t)
	return slices.DeleteFunc(slices.Clone(im.req.Memories), func(memory string) bool { return posted[im.memorySource(memory)] })
}
