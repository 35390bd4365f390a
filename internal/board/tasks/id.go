package tasks

import (
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/importer/load"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// task returns the need that is on the board under a name.
func task(t *engine.Tx, name string) (*rules.Need, error) {
	n, err := named(t, name)
	if err == nil && (n == nil || n.Deleted) {
		return nil, errNoTask
	}
	return n, err
}

// named returns the need with an id, an item or a plan's key, also a deleted one, or nil.
func named(t *engine.Tx, name string) (*rules.Need, error) {
	if n := anyTask(t, name); n != nil {
		return n, nil
	}
	return t.ResolveName(name)
}

// anyTask returns the need with an id, also a deleted one, or nil. The id that a task had before
// its import comes first, since it may look like a number.
func anyTask(t *engine.Tx, id string) *rules.Need {
	seq, uuid, ok := record.ParseRef(id)
	n := t.Need(seq)
	if !ok || n != nil && uuid != "" && uuid != n.ID {
		n = nil
	}
	if (n == nil || uuid == "") && len(id) <= rules.MaxPath {
		if imported := t.Imported(load.Origin(load.BoardTracker, id)); len(imported) > 0 {
			n = t.Need(imported[0])
		}
	}
	return n
}

// taskID returns a need's id on the board.
func taskID(n *rules.Need) string {
	if old, imported := strings.CutPrefix(n.Origin, load.BoardTracker+":"); imported && old != "" {
		return old
	}
	return record.ULID(n.ID)
}

// statusOf returns a state as the board words it.
func statusOf(state rules.NeedState) string {
	switch state {
	case rules.Claimed:
		return "in_progress"
	case rules.Paused:
		return string(rules.Blocked)
	case rules.Closed:
		return string(rules.Done)
	}
	return string(state)
}

// stateOf reverses statusOf.
func stateOf(status string) rules.NeedState {
	if status == "in_progress" {
		return rules.Claimed
	}
	return rules.NeedState(status)
}
