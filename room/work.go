package room

import (
	"context"
	"strings"

	"dispatchroom/internal/checkout"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/spelling"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
)

// Status reports what the caller is doing.
func (c *Caller) Status(ctx context.Context, req StatusRequest) (*Receipt, error) {
	post := record.Post{Verb: record.Status, Args: checkout.Stamp(c.session())}
	post.Args.Note = spelling.Word(req.Note)
	return c.submit(ctx, func(t *engine.Tx, _ *Seat) (submit.Call, error) {
		return c.report(t, req.Need, post, record.Words{Doing: strings.TrimSpace(req.Doing), Text: strings.TrimSpace(req.Text)}, req.Reviewed)
	})
}
