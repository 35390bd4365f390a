package room

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"slices"

	"dispatchroom/internal/locate"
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

func (req *RestoreRequest) open() (*backupReader, error) {
	plain, err := decryptBackup(req.Backup, req.Passphrase)
	if err != nil {
		return nil, err
	}
	return readBackup(plain)
}

func (k *keptAside) valid() bool {
	return slices.Contains(backedUp, k.Kind) && k.Doc != nil && (k.Kind != asideKey || len(k.Doc) == ed25519.SeedSize)
}

// Restore makes this room, which must have no entries, from a backup that
// verifies, wholly or not at all. Its keys are sealed anew, and an entry records
// the restore. No session, standing key, token, code or sign-in survives it.
// The report is that of the backup's log.
func (r *Room) Restore(ctx context.Context, req RestoreRequest) (*audit.Report, error) {
	if err := r.CheckVacant(ctx); err != nil {
		return nil, err
	}
	b, err := req.open()
	if err != nil {
		return nil, err
	}
	undo, err := r.place.Reserve()
	if err != nil {
		return nil, explain(err)
	}
	report, err := r.restore(ctx, b, req.Progress)
	if err != nil && undo != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		_ = r.closeDatabase() // it holds nothing
		r.db = nil
		undo()
	}
	return report, err
}

// CheckVacant refuses a room that [Room.Restore] would overwrite, be it sound or damaged.
func (r *Room) CheckVacant(ctx context.Context) error {
	err := r.overLog(ctx, store.ReadOnly, func(*store.Tx) error { return r.occupied() })
	switch {
	case errors.Is(err, ErrNoRoom), errors.As(err, new(locate.Absent)):
		return nil
	case CodeOf(err) == rules.Unavailable && r.server == nil && store.ExistsIn(r.folder()):
		return r.occupied()
	}
	return err
}

func (r *Room) folder() string { return r.place.Folder(r.Name()) }

func (r *Room) occupied() error {
	next := "Restore under another name with --room"
	if r.server == nil {
		next += fmt.Sprintf(", or stop the room's agents and move %s out of the home folder", r.folder())
	}
	return rules.Refuse(rules.Conflict, "The room %s exists, and a restore overwrites none.", r.Name()).
		Then("%s. If only its sealing key is lost, add --keys.", next)
}

func (r *Room) restore(ctx context.Context, b *backupReader, progress func(done, total int64)) (report *audit.Report, err error) {
	db, err := r.database(ctx, true)
	if err != nil {
		return nil, explain(err)
	}
	err = db.Run(ctx, store.Synced, func(raw *store.Tx) (err error) {
		if raw.Head.Seq != 0 {
			return r.occupied()
		}
		t, replay := r.blank(raw), audit.NewReplay(audit.Options{Progress: outOf(b.Entries, progress)})
		defer replay.Close()
		report, err = replay.Run(ctx, b.log, func(s *audit.Step) error {
			t.rows = append(t.rows, rowOf(s))
			t.derive(s)
			return raw.Err()
		})
		switch {
		case ctx.Err() != nil || replay.Err() != nil:
			return err
		case err != nil:
			return damagedBackup(err)
		case report.Room != b.Room || report.Entries != b.Entries:
			return damagedBackup(errors.New("its log is not the one that it names"))
		}
		if err := t.restoreAsides(b); err != nil {
			return err
		}
		err = t.host(record.Post{Verb: record.Restore}, "")
		t.flush()
		return err
	})
	return result(report, explain(err))
}

func (t *tx) restoreAsides(b *backupReader) error {
	sealer, err := t.room.loadSealer(true)
	if err != nil {
		return err
	}
	for _, kept := range b.asides {
		if kept.Kind == asideKey {
			kept.Doc = sealer.Seal(ed25519.NewKeyFromSeed(kept.Doc), sealLabel(b.Room, kept.Name))
		}
		t.raw.PutAside(kept.Kind, kept.Name, kept.Doc, kept.Expires)
	}
	return nil
}

// RestoreKeys mends a room whose sealing key is lost, and keeps all its posts.
// It seals the backup's keys under the present sealing key, made if there is
// none. Seats that came after the backup get new keys, and are returned.
func (r *Room) RestoreKeys(ctx context.Context, req RestoreRequest) (rekeyed []string, err error) {
	b, err := req.open()
	if err != nil {
		return nil, err
	}
	b.asides = slices.DeleteFunc(b.asides, func(kept keptAside) bool { return kept.Kind != asideKey })
	// Not a write of the usual kind, which would first sweep with the host's key.
	err = r.overLog(ctx, store.Synced, func(raw *store.Tx) error {
		t := r.begin(raw)
		if raw.Err() != nil {
			return raw.Err()
		}
		if t.head.Charter.Room != b.Room {
			return rules.Refuse(rules.Conflict, "That is a backup of another room than %s.", r.Name()).Then("Give one of this room.")
		}
		// Keep the keys that open as they are, which may be newer than the backup's.
		b.asides = slices.DeleteFunc(b.asides, func(kept keptAside) bool { return t.opens(kept.Name) })
		if err := t.restoreAsides(b); err != nil {
			return err
		}
		for _, seat := range decodeAll[Seat](t, raw.AllSeats()) {
			if t.opens(seat.Handle) {
				continue
			}
			if raw.Head.Frozen {
				return errFrozen
			}
			public, err := t.mint(b.Room, seat.Handle, false)
			if err == nil {
				err = t.host(record.Post{Verb: record.Seat, Args: record.Args{Handle: seat.Handle, Key: public, Way: rules.WayRekey}}, "")
			}
			if err != nil {
				return err
			}
			rekeyed = append(rekeyed, seat.Handle)
		}
		t.flush()
		return nil
	})
	return rekeyed, err
}

// opens reports whether the sealing key on disk opens a handle's present signing key.
func (t *tx) opens(handle string) bool {
	public := t.head.Charter.HostKey
	if seat := t.Seat(handle); seat != nil {
		public = seat.Key
	}
	sealer, err := t.room.loadSealer(false)
	if err != nil {
		return false
	}
	key, err := sealer.Open(t.raw.Aside(asideKey, handle, 0), sealLabel(t.head.Charter.Room, handle))
	return err == nil && publicOf(key) == public
}
