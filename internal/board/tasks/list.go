package tasks

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/room"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Filter picks tasks. Its values are exact and combine; an empty one is ignored.
type Filter struct {
	Status   string `json:"status,omitzero"`
	Assignee string `json:"assignee,omitzero"`
	Tag      string `json:"tag,omitzero"`
	ByUpdate bool   `json:"byUpdate,omitzero"` // the last updated first, not the newest
}

func (f Filter) passes(n *rules.Need) bool {
	return !n.Deleted && (f.Assignee == "" || n.Assigned() == f.Assignee) && (f.Tag == "" || slices.Contains(n.Tags, f.Tag))
}

// List returns the board's tasks, newest first.
func List(ctx context.Context, r *room.Room, f Filter) (all []*Task, err error) {
	filter := store.Filter{Assigned: rules.Name(f.Assignee)}
	if f.Tag != "" {
		filter.Tags = []string{f.Tag}
	}
	stages := slices.DeleteFunc(slices.Clone(rules.Stages), func(s rules.Stage) bool { return f.Status != "" && statusOf(s.State()) != f.Status })
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		if len(stages) == 0 {
			return nil
		}
		needs := slices.DeleteFunc(t.Needs(t.Picks(filter, stages)), func(n *rules.Need) bool { return !f.passes(n) })
		slices.SortFunc(needs, func(a, b *rules.Need) int {
			if f.ByUpdate {
				return cmp.Or(cmp.Compare(cmp.Or(b.Updated, b.Changed), cmp.Or(a.Updated, a.Changed)), cmp.Compare(b.Last, a.Last))
			}
			return cmp.Or(cmp.Compare(b.Created, a.Created), cmp.Compare(b.N, a.N))
		})
		all = tasksOf(t, needs)
		return nil
	})
	if errors.Is(err, room.ErrNoRoom) {
		return nil, nil
	}
	return all, err
}

// Get returns one task by its id, or by any other name of its need.
func Get(ctx context.Context, r *room.Room, id string) (found *Task, err error) {
	err = (*engine.Engine)(r).View(ctx, func(t *engine.Tx) error {
		n, err := task(t, id)
		if err != nil {
			return err
		}
		found = tasksOf(t, []*rules.Need{n})[0]
		return nil
	})
	if errors.Is(err, room.ErrNoRoom) {
		err = errNoTask
	}
	return found, err
}
