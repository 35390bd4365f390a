package search

import (
	"context"

	"dispatchroom/internal/engine"
)

// Prepare returns the write that adds the next batch.
func Prepare(ctx context.Context, e *engine.Engine) (add func(*engine.Tx) error, err error) {
	b, err := prepare(ctx, e)
	return b.add, err
}
