package room

import (
	"context"
	"errors"
	"io"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/proof"
	"dispatchroom/internal/search"
	"dispatchroom/room/audit"
)

// Migrate brings a room that an earlier version wrote to the present schema, wholly or not
// at all, and reports whether there was one. Earlier versions can then no longer open it.
// A frozen or read-only room stays as it is, and is read from a temporary copy.
func (r *Room) Migrate(ctx context.Context) (older bool, err error) { return r.engine().Migrate(ctx) }

// Prepare makes the room if there is none, migrates it, and proves that the sealing key
// opens it, so that a server fails at its start and not at its first write. A frozen room passes.
func (r *Room) Prepare(ctx context.Context) error {
	_, err := r.Migrate(ctx)
	if err == nil {
		err = r.engine().View(ctx, unseal)
	}
	if errors.Is(err, ErrNoRoom) {
		return r.engine().Create(ctx, unseal)
	}
	return err
}

// Probe returns the error that any post would meet: no room, a frozen one, a write
// lock that is not given up, or a sealing key that is missing or another room's.
// It posts nothing of its own and makes no room.
func (r *Room) Probe(ctx context.Context) error {
	if _, err := r.Info(ctx); err != nil {
		return err
	}
	return r.engine().Write(ctx, unseal)
}

func unseal(t *engine.Tx) error {
	_, err := t.Sealer()
	return err
}

// Sweep posts whatever has fallen due: the ends of seats and the notices before
// them, releases under a lease, and the aging digest. Every call does this
// first, so only a program that may go uncalled for long needs to.
func (r *Room) Sweep(ctx context.Context) error {
	return r.engine().Write(ctx, func(*engine.Tx) error { return nil })
}

// Index fills the search index now, and tells progress how far it has come. Searches are right
// without it, but slower while the index is far behind, as after an import, a restore or a rebuild.
func (r *Room) Index(ctx context.Context, progress func(done, total int64)) error {
	return search.Fill(ctx, r.engine(), progress)
}

// Verify checks every signature and link of the log, replays the rules, and
// compares all that is derived with the replay. What is wrong is an [*audit.Fault].
func (r *Room) Verify(ctx context.Context) (*audit.Report, error) {
	return r.VerifyWith(ctx, audit.Options{})
}

// VerifyWith is [Room.Verify] against a pinned key or kept checkpoints.
func (r *Room) VerifyWith(ctx context.Context, opts audit.Options) (*audit.Report, error) {
	return proof.Verify(ctx, r.engine(), opts)
}

// Export writes the log as it stands, one entry a line, without judging it. progress may be nil.
func (r *Room) Export(ctx context.Context, w io.Writer, progress func(done, total int64)) (entries int64, err error) {
	return proof.Export(ctx, r.engine(), w, progress)
}

// Checkpoint returns the host's signed word for the log as it stands. Kept
// elsewhere, it later exposes a log that was cut short or rewritten.
func (r *Room) Checkpoint(ctx context.Context) (*audit.Checkpoint, error) {
	return proof.Checkpoint(ctx, r.engine())
}

// Prove returns a receipt: a need's thread with all that an outsider needs to check
// it, and no words of any other need. It stands at a kept checkpoint or, if at is nil, at the log's end.
func (r *Room) Prove(ctx context.Context, need Ref, at *audit.Checkpoint) (receipt []byte, err error) {
	return proof.Receipt(ctx, r.engine(), string(need), at)
}

// Rebuild derives every table again from the log, which must verify. It
// writes no entry, and changes all or nothing. progress may be nil.
func (r *Room) Rebuild(ctx context.Context, progress func(done, total int64)) (*audit.Report, error) {
	return proof.Rebuild(ctx, r.engine(), progress)
}
