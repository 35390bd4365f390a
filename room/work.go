package room

import (
	"cmp"
	"context"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Need posts a need or edits one.
func (c *Caller) Need(ctx context.Context, req NeedRequest) (*Receipt, error) {
	if req.Files != nil {
		files, err := c.paths(*req.Files)
		if err != nil {
			return nil, err
		}
		req.Files = &files
	}
	verb := record.Need
	if req.Edit != "" {
		verb = record.Edit
	}
	return c.submit(ctx, func(t *engine.Tx, _ *Seat) (submit.Call, error) {
		call, err := c.report(t, req.Edit, record.Post{Verb: verb}, record.Words{}, req.Reviewed)
		return call, cmp.Or(err, fillNeed(t, call.Entry, req))
	})
}

// fillNeed puts a request's fields into an entry that posts or edits a need.
func fillNeed(t *engine.Tx, e *record.Entry, req NeedRequest) (err error) {
	p, a, w := &e.Post, &e.Post.Args, &e.Words
	editing := p.Verb == record.Edit
	// An edit names each field that it sets. A new need names only the words that it has.
	name := func(field string, given, has bool) {
		if given && (editing || has) {
			a.Set = append(a.Set, field)
		}
	}
	anyone := func(s *string) string {
		if name := rules.Name(value(s)); name != rules.All {
			return name
		}
		return ""
	}
	w.Title, w.Text, w.Detail = strings.TrimSpace(value(req.Title)), strings.TrimSpace(value(req.Text)), value(req.Detail)
	w.Tags = tidy(value(req.Tags), strings.TrimSpace)
	p.To, p.For = anyone(req.To), anyone(req.For)
	a.Priority, a.Files, a.Item, a.Review = req.Priority, value(req.Files), strings.TrimSpace(value(req.Item)), value(req.Review)
	a.After, err = resolveNeeds(t, value(req.After))

	name("title", req.Title != nil, true)
	name("text", req.Text != nil, w.Text != "")
	name("detail", req.Detail != nil, w.Detail != "")
	name("tags", req.Tags != nil, len(w.Tags) > 0)
	name("to", req.To != nil, false)
	name("for", req.For != nil, false)
	name("priority", req.Priority != nil, false)
	name("after", req.After != nil, false)
	name("files", req.Files != nil, false)
	name("item", req.Item != nil, false)
	name("review", req.Review != nil, false)
	return err
}

// Status reports what the caller is doing.
func (c *Caller) Status(ctx context.Context, req StatusRequest) (*Receipt, error) {
	post := record.Post{Verb: record.Status, Args: c.stamp()}
	post.Args.Note = token(req.Note)
	return c.submit(ctx, func(t *engine.Tx, _ *Seat) (submit.Call, error) {
		return c.report(t, req.Need, post, record.Words{Doing: strings.TrimSpace(req.Doing), Text: strings.TrimSpace(req.Text)}, req.Reviewed)
	})
}

// Done finishes a need, or puts it into review if it was posted so.
func (c *Caller) Done(ctx context.Context, req DoneRequest) (*Receipt, error) {
	post := record.Post{Verb: record.Done, Args: c.stamp()}
	return c.followUp(ctx, func(t *engine.Tx, _ *Seat) (submit.Call, error) {
		return c.report(t, req.Need, post, record.Words{Shipped: strings.TrimSpace(req.Shipped), Where: strings.TrimSpace(req.Where)}, req.Reviewed)
	})
}

// Release gives a need back.
func (c *Caller) Release(ctx context.Context, req ReleaseRequest) (*Receipt, error) {
	post := record.Post{Verb: record.Release, Args: c.stamp()}
	return c.followUp(ctx, func(t *engine.Tx, _ *Seat) (call submit.Call, err error) {
		if post.Args.After, err = resolveNeeds(t, req.After); err != nil {
			return call, err
		}
		return c.report(t, req.Need, post, record.Words{Text: strings.TrimSpace(req.Why)}, req.Reviewed)
	})
}
