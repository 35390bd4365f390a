package backup

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"slices"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/locate"
	"dispatchroom/internal/migrate"
	"dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// A RestoreRequest reads a backup.
type RestoreRequest struct {
	Backup     io.Reader
	Passphrase string
	Progress   func(done, total int64)
}

func (req *RestoreRequest) open() (*reader, error) {
	plain, err := decryptBackup(req.Backup, req.Passphrase)
	if err != nil {
		return nil, err
	}
	return read(plain)
}

// Restore makes a room, which must have no entries, from a backup that
// verifies, wholly or not at all. Its keys are sealed anew, and an entry records
// the restore. No session, standing key, token, code or sign-in survives it.
// The report is that of the backup's log.
func Restore(ctx context.Context, r *room.Room, req RestoreRequest) (*audit.Report, error) {
	e := (*engine.Engine)(r)
	if err := CheckVacant(ctx, r); err != nil {
		return nil, err
	}
	b, err := req.open()
	if err != nil {
		return nil, err
	}
	var report *audit.Report
	err = e.Recreate(func() (err error) {
		report, err = b.restore(ctx, e, req.Progress)
		return err
	})
	return report, err
}

// CheckVacant refuses a room that [Restore] would overwrite, be it sound or damaged.
func CheckVacant(ctx context.Context, r *room.Room) error {
	e := (*engine.Engine)(r)
	err := e.Job(ctx, "", store.ReadOnly, false, func(*engine.Tx) error { return occupied(e) })
	switch {
	case errors.Is(err, engine.ErrNoRoom), errors.As(err, new(locate.Absent)):
		return nil
	case errors.Is(err, engine.ErrOlder), engine.CodeOf(err) != rules.Conflict && e.Folder() != "" && store.ExistsIn(e.Folder()):
		return occupied(e)
	}
	return err
}

func occupied(e *engine.Engine) error {
	next := "Restore under another name with --room"
	if e.Folder() != "" {
		next += fmt.Sprintf(", or stop the room's agents and move %s out of the home folder", e.Folder())
	}
	return rules.Refuse(rules.Conflict, "The room %s exists, and a restore overwrites none.", e.Name()).
		Then("%s. If only its sealing key is lost, add --keys.", next)
}

func (b *reader) restore(ctx context.Context, e *engine.Engine, progress func(done, total int64)) (report *audit.Report, err error) {
	err = e.Job(ctx, "a restore", store.Synced, true, func(t *engine.Tx) (err error) {
		if t.Seq != 0 {
			return occupied(e)
		}
		replay := audit.NewReplay(audit.Options{Progress: engine.OutOf(b.Entries, progress)})
		defer replay.Close()
		report, err = replay.Run(ctx, b.log, func(s *audit.Step) error {
			t.Tx.Append(t.Replayed(s))
			return t.Err()
		})
		switch {
		case ctx.Err() != nil || replay.Err() != nil:
			return err
		case err != nil:
			return damagedBackup(err)
		case report.Room != b.Room || report.Entries != b.Entries:
			return damagedBackup(errors.New("its log is not the one that it names"))
		}
		if err := b.restoreItems(t); err != nil {
			return err
		}
		return t.Host(record.Post{Verb: record.Restore}, "")
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}

func (b *reader) restoreItems(t *engine.Tx) error {
	for _, it := range b.items {
		switch {
		case it.Key != nil:
			if err := t.Reseal(b.Room, it.Key.Handle, ed25519.NewKeyFromSeed(it.Key.Seed)); err != nil {
				return err
			}
		case it.Cursor != nil:
			store.Cursors.Put(t, *it.Cursor)
		case it.Workplace != nil:
			store.Workplaces.Put(t, *it.Workplace)
		case t.Seat(it.Draft.Seat) != nil:
			store.Drafts.Put(t, *it.Draft)
		}
	}
	return migrate.Asides(t, b.asides)
}

// RestoreKeys mends a room whose sealing key is lost, and keeps all its posts.
// It seals the backup's keys under the present sealing key, made if there is
// none. Seats that came after the backup get new keys, and are returned.
func RestoreKeys(ctx context.Context, r *room.Room, req RestoreRequest) (rekeyed []string, err error) {
	e := (*engine.Engine)(r)
	b, err := req.open()
	if err != nil {
		return nil, err
	}
	// Not a write of the usual kind, which would first sweep with the host's key.
	err = e.Job(ctx, "a restore", store.Synced, false, func(t *engine.Tx) error {
		t.Damaged(t.Head.Damage)
		if t.Charter().Room != b.Room {
			return rules.Refuse(rules.Conflict, "That is a backup of another room than %s.", e.Name()).Then("Give one of this room.")
		}
		// Keep the keys that open as they are, which may be newer than the backup's.
		b.items, b.asides = slices.DeleteFunc(b.items, func(it item) bool { return it.Key == nil || t.Opens(it.Key.Handle) }), nil
		if err := b.restoreItems(t); err != nil {
			return err
		}
		for _, seat := range t.AllSeats() {
			if t.Opens(seat.Handle) {
				continue
			}
			if t.Head.Frozen {
				return engine.ErrFrozen
			}
			if err := t.NewSeat(record.Args{Handle: seat.Handle, Way: rules.WayRekey}); err != nil {
				return err
			}
			rekeyed = append(rekeyed, seat.Handle)
		}
		return nil
	})
	return rekeyed, err
}
