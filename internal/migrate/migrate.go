// Package migrate carries what released versions stored into the present tables.
// The derived tables are filled by replaying the log, and the rest is translated.
package migrate

import (
	"cmp"
	"context"
	"errors"

	"dispatchroom/internal/engine"
	"dispatchroom/room/audit"
	"dispatchroom/store"
)

// FromV1 fills empty tables from a room of schema 1. It checks no signature: a log
// that was tampered with comes over as it is, for verify to say so. progress may be nil.
func FromV1(ctx context.Context, from *store.V1, to *engine.Tx, progress func(done, total int64)) error {
	if from.Seq == 0 {
		return from.Err()
	}
	replay := audit.NewReplay(audit.Options{Unchecked: true, Progress: engine.OutOf(from.Seq, progress)})
	defer replay.Close()
	_, err := replay.Run(ctx, engine.NewLog(from.Log, from.Err), func(s *audit.Step) error {
		to.Tx.Append(to.Replayed(s))
		return to.Err()
	})
	if fault, ok := errors.AsType[*audit.Fault](err); ok {
		fault.Cause += "; so the room's tables cannot be upgraded, and are left as they were"
	}
	if err != nil {
		return err
	}
	asides := from.Asides()
	for _, a := range asides {
		if a.Kind == "key" {
			store.Keys.Put(to, store.Key{Handle: a.Name, Sealed: a.Doc})
		}
	}
	return cmp.Or(Asides(to, asides), from.Err())
}
