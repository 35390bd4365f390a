// Package importer brings another tracker's tasks into a room, and accounts for all that it read.
package importer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/importer/load"
	"dispatchroom/internal/importer/tracker"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Options say what to import.
type Options struct {
	Path     string    // a tracker's file or folder, or the project that holds one; or "-"
	Input    io.Reader // what "-" stands for
	DryRun   bool
	Progress func(done, total int64)
}

func (opts *Options) read() (*tracker.Source, error) {
	if opts.Path == "-" {
		return tracker.ReadStream("standard input", opts.Input)
	}
	return tracker.Read(opts.Path)
}

// Run reads the whole source before it touches the room, so nothing is written from one that it refuses.
func Run(ctx context.Context, as *room.Caller, opts Options) (report *Report, err error) {
	source, err := opts.read()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	tallies := make([]tally, source.Len())
	req := load.Request{Tracker: string(source.Format), Len: source.Len(), Exported: source.Exported, DryRun: opts.DryRun, Progress: opts.Progress}
	req.Task = func(position int) (*load.Task, error) {
		task, err := source.Task(position)
		tallies[position] = tallyOf(&task)
		return convert(&task, source.Format), err
	}
	for _, memory := range source.Memories {
		req.Memories = append(req.Memories, strings.TrimPrefix(memory.Key+": "+memory.Text, ": "))
	}
	done, err := load.Import(ctx, as, req)
	if err != nil {
		return nil, err
	}
	return newReport(source, tallies, done, opts.DryRun), nil
}

var states = map[tracker.State]rules.NeedState{
	tracker.Open: rules.Open, tracker.InProgress: rules.Claimed, tracker.Blocked: rules.Blocked, tracker.InReview: rules.InReview,
	tracker.Parked: rules.Open, tracker.Done: rules.Done, tracker.Cancelled: rules.Closed,
}

func convert(t *tracker.Task, format tracker.Format) *load.Task {
	out := &load.Task{
		ID: t.ID, Title: t.Title, Text: t.Description, Detail: t.Sections, Priority: t.Priority, Tags: t.Tags,
		By: t.Author, Assignee: t.Assignee, Created: timeOf(t.Created), Updated: timeOf(t.Updated),
		State: states[t.State], Since: timeOf(t.Started), Outcome: t.Outcome, Score: int64(t.Score),
		Files: t.Files, Epic: t.Epic, Children: t.Children, Defer: rules.Deferral(timeOf(t.Until)),
	}
	if t.State.Finished() || t.Started.IsZero() {
		out.Since = timeOf(t.Ended)
	}
	for _, at := range [...]struct {
		name string
		time room.Time
	}{{"started", timeOf(t.Started)}, {"ended", timeOf(t.Ended)}} {
		if at.time != 0 && (at.time != out.Since || out.State == rules.Open) {
			out.Remarks = append(out.Remarks, at.name+": "+at.time.String())
		}
	}
	out.Since = cmp.Or(out.Since, out.Updated, out.Created)
	explainState(t, out)
	for _, ref := range t.Refs {
		if format == tracker.Board {
			out.Dependencies = append(out.Dependencies, ref.ID)
		}
		switch {
		case ref.Gates && ref.Kind == tracker.ChildOf:
			out.Parent = &ref.To
		case ref.Gates:
			out.After = append(out.After, ref.To)
		case format == tracker.Board || ref.Implied:
		case ref.To < 0:
			out.Remarks = append(out.Remarks, ref.Kind+": "+ref.ID+" (not in the source)")
		default:
			out.Remarks = append(out.Remarks, ref.Kind+": "+ref.ID)
		}
	}
	slices.Sort(out.After)
	out.After = slices.Compact(out.After)
	for _, f := range t.Fields {
		out.Remarks = append(out.Remarks, f.Name+": "+f.Value)
	}
	for _, n := range t.Notes {
		out.Notes = append(out.Notes, load.Note{ID: n.ID, By: n.Author, Type: n.Type, Text: n.Text, At: timeOf(n.At)})
	}
	for _, a := range t.Artifacts {
		out.Artifacts = append(out.Artifacts, load.Artifact{
			Artifact: record.Artifact{Type: a.Type, URL: a.URL, Label: a.Label}, By: a.By, At: timeOf(a.At),
		})
	}
	if !isPlainNeed(t) {
		out.Form = t.Kept
	}
	return out
}

// isPlainNeed reports whether a task began as a need of some room, and beads has added nothing that a need has no place for.
func isPlainNeed(t *tracker.Task) bool {
	return t.Native != nil && !t.Native.FromBeads && len(t.Fields) == 0 && t.Kept.Acceptance+t.Kept.Notes == "" &&
		len(t.Description) <= rules.MaxText && !slices.ContainsFunc(t.Refs, func(ref tracker.Ref) bool { return !ref.Gates })
}

// explainState defers a parked task, and keeps in words what the need's state does not say.
func explainState(t *tracker.Task, out *load.Task) {
	someday := t.State == tracker.Parked && t.Until.IsZero()
	if someday {
		out.Defer = rules.Someday
	}
	if n := t.Native; n != nil {
		out.Need, out.Item, out.To, out.For, out.Review = n.ID, n.Item, n.To, n.For, n.Review
		if out.Complete = n.Ruling == rules.Complete; out.Complete {
			out.State = rules.Closed
		}
		if !n.FromBeads {
			return
		}
	}
	if someday && !slices.Contains(t.Tags, tracker.ParkedTag) {
		out.Tags = append(slices.Clip(t.Tags), tracker.ParkedTag)
	}
	switch {
	case t.State == tracker.Cancelled && t.Native == nil:
		out.Outcome = strings.TrimSpace("Its status was " + cmp.Or(t.Status, "not set") + ". " + t.Outcome)
	case t.State == tracker.Blocked && t.Because != "":
		out.Outcome = strings.TrimSpace(t.Because + " " + t.Outcome)
	case t.Because != "":
		out.Remarks = append(out.Remarks, t.Because)
	case someday && !slices.Contains(t.Fields, tracker.Field{Name: "status", Value: t.Status}):
		out.Remarks = append(out.Remarks, "status: "+cmp.Or(t.Status, "not set"))
	}
}

func timeOf(t time.Time) room.Time {
	if t.IsZero() {
		return 0
	}
	return record.TimeOf(t)
}
