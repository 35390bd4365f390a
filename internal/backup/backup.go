// Package backup writes a room with its keys to one encrypted file, and restores it from that.
package backup

import (
	"bufio"
	"cmp"
	"context"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/proof"
	"dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A Request writes the log and the keys to one encrypted file.
type Request struct {
	Path       string
	Passphrase string
	Replace    bool // overwrite a file at Path
	// Freeze makes the room refuse every post that is not in the backup, for a move.
	Freeze   bool
	Progress func(done, total int64)
}

// Write writes a backup of a log that verifies, whole or not at all, while
// others go on posting. With Freeze they wait, and the room is frozen only once the file is on disk.
func Write(ctx context.Context, r *room.Room, req Request) (report *audit.Report, err error) {
	if err := Check(ctx, r, req); err != nil {
		return nil, err
	}
	out, err := createBackup(req.Path, req.Passphrase)
	if err != nil {
		return nil, err
	}
	defer out.discard()
	mode := store.ReadOnly
	if req.Freeze {
		mode = store.Synced
	}
	err = (*engine.Engine)(r).Job(ctx, "a backup that freezes the room", mode, false, func(t *engine.Tx) (err error) {
		if report, err = write(ctx, t, out.Writer, req.Progress); err != nil {
			return err
		}
		if err := out.place(); err != nil {
			return unwritten(req.Path, err)
		}
		t.Head.Frozen = t.Head.Frozen || req.Freeze
		return nil
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}

// Check refuses early what [Write] would, so that nobody types a passphrase in vain.
func Check(ctx context.Context, r *room.Room, req Request) error {
	switch info, err := os.Lstat(req.Path); {
	case err == nil && !info.Mode().IsRegular():
		return rules.Refuse(rules.Invalid, "%s is not a plain file.", req.Path).Then("Name the file to write.")
	case err == nil && !req.Replace:
		return rules.Refuse(rules.Conflict, "%s exists.", req.Path).Then("Name another file, or add --force to replace it.")
	}
	return (*engine.Engine)(r).Job(ctx, "", store.ReadOnly, false, func(*engine.Tx) error { return nil })
}

func write(ctx context.Context, t *engine.Tx, out *bufio.Writer, progress func(done, total int64)) (*audit.Report, error) {
	opening, err := cmp.Or(t.Entry(1), &store.Entry{}).Decode()
	if err != nil {
		return nil, &audit.Fault{Kind: audit.Tampered, Entry: 1, Cause: "it is missing or cannot be read"}
	}
	items, err := itemsOf(t, opening.Room)
	if err != nil {
		return nil, err
	}
	lines := jsontext.NewEncoder(out)
	err = json.MarshalEncode(lines, head{version, opening.Room, t.Seq, len(items)})
	for _, it := range items {
		err = cmp.Or(err, json.MarshalEncode(lines, it))
	}
	if err != nil {
		return nil, err
	}
	replay := audit.NewReplay(audit.Options{Progress: engine.OutOf(t.Seq, progress)})
	defer replay.Close()
	return proof.Replay(ctx, replay, engine.NewLog(t.Log, t.Err), func(s *audit.Step, _ *store.Entry) error {
		_, _ = out.Write(audit.AppendLine(out.AvailableBuffer(), s.Signed)) // the writer keeps its first failure for the flush
		return nil
	})
}

func itemsOf(t *engine.Tx, room string) (all []item, err error) {
	for _, sealed := range store.Keys.List(t) {
		private, err := t.Unseal(room, sealed.Handle)
		if err != nil {
			return nil, err
		}
		all = append(all, item{Key: &key{sealed.Handle, private.Seed()}})
	}
	for _, row := range store.Cursors.List(t) {
		all = append(all, item{Cursor: &row})
	}
	for _, row := range store.Workplaces.List(t) {
		all = append(all, item{Workplace: &row})
	}
	for _, row := range store.Drafts.List(t) {
		all = append(all, item{Draft: &row})
	}
	return all, nil
}
