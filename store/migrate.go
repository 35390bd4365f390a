package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A V1 is a room of schema 1, of which only the log and the table aside are read.
type V1 struct {
	Frozen bool
	Seq    int64 // of the newest entry

	tx      *Tx
	entries string
}

// An Aside is a document that schema 1 kept beside the record. Backups of version 1 hold them too.
type Aside struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Expires int64  `json:"expires,omitzero"`
	Doc     []byte `json:"doc"`
}

// Log is [Tx.Log].
func (v *V1) Log(after int64, limit int, fn func(Entry) bool) { v.tx.log(v.entries, after, limit, fn) }

// Err is [Tx.Err].
func (v *V1) Err() error { return v.tx.err }

// readV1 returns nil if the room has a later schema.
func readV1(tx *Tx) *V1 {
	v := &V1{tx: tx, entries: "entries"}
	var version int64
	tx.one(`SELECT version, frozen FROM room`, nil, &version, &v.Frozen)
	if version != 1 {
		return nil
	}
	tx.one(`SELECT coalesce(max(seq), 0) FROM entries`, nil, &v.Seq)
	return v
}

// Asides returns all that is no part of the record.
func (v *V1) Asides() (all []Aside) {
	var a Aside
	v.tx.each(`SELECT kind, name, expires, doc FROM aside ORDER BY kind, name`, nil, []any{&a.Kind, &a.Name, &a.Expires, &a.Doc}, func() bool {
		all = append(all, a)
		return true
	})
	return all
}

// MigrationJob is what a [BusyError] calls a migration.
const MigrationJob = "the upgrade of this room's tables"

// ErrFrozen refuses to migrate a frozen room, which stays as it was left.
var ErrFrozen = errors.New("the room is frozen")

// Migrate replaces the tables of schema 1 with empty ones, which fill gets to write, in one transaction.
// It does nothing if another process came first. Without waiting for a lock it
// returns [ErrFrozen] or [ErrReadOnly] if it cannot, or else [ErrOlder] if it is not allowed to.
func (db *DB) Migrate(ctx context.Context, allowed bool, fill func(from *V1, to *Tx) error) error {
	older, err := db.migratable(ctx)
	if err != nil || !older {
		return err
	}
	if !allowed {
		return ErrOlder
	}
	return db.transact(ctx, migrating, func(*Tx) {}, func(tx *Tx) error {
		tx.Long(MigrationJob)
		from := readV1(tx)
		if _, shared := tx.conn.(*postgresConn); shared && from != nil && !from.Frozen {
			if slices.Contains(column[bool](tx, `SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'room'::regclass`), false) {
				return errNotOwner
			}
			// Every transaction starts at this table. What the last writer left is read again.
			tx.script(`LOCK TABLE room IN ACCESS EXCLUSIVE MODE`)
			from = readV1(tx)
		}
		if from == nil {
			return nil
		}
		if from.Frozen {
			return ErrFrozen
		}
		from.entries = "entries_v1"
		if _, shared := tx.conn.(*postgresConn); shared { // so that the new table's index gets the name that it has in a new room
			tx.script(`ALTER INDEX IF EXISTS entries_pkey RENAME TO entries_v1_pkey`)
		}
		tx.script(`DROP TABLE room; DROP TABLE routes; DROP TABLE needs; DROP TABLE links; DROP TABLE seats; DROP TABLE search;
			DROP TABLE searched; ALTER TABLE entries RENAME TO entries_v1;` + tx.backend.dialect().schema())
		if err := fill(from, tx); err != nil {
			return err
		}
		tx.Flush()
		tx.script(`DROP TABLE entries_v1; DROP TABLE aside`)
		return nil
	})
}

// ViewV1 runs fn on a room of schema 1, and changes nothing. It does nothing if the room has been migrated.
func (db *DB) ViewV1(ctx context.Context, fn func(*V1) error) error {
	return db.transact(ctx, ReadOnly, func(*Tx) {}, func(tx *Tx) error {
		tx.Long("")
		from := readV1(tx)
		if from == nil {
			return nil
		}
		return fn(from)
	})
}

func (db *DB) migratable(ctx context.Context) (older bool, err error) {
	err = db.transact(ctx, ReadOnly, func(*Tx) {}, func(tx *Tx) error {
		from := readV1(tx)
		older = from != nil
		if !older {
			return nil
		}
		if from.Frozen {
			return ErrFrozen
		}
		writable := true
		if _, shared := tx.conn.(*postgresConn); shared {
			tx.one(`SELECT has_table_privilege('room', 'UPDATE') AND current_setting('default_transaction_read_only') = 'off' AND NOT pg_is_in_recovery()`, nil, &writable)
		}
		if !writable {
			return fmt.Errorf("the room's database %w by this user", ErrReadOnly)
		}
		return nil
	})
	return older, err
}
