package room

import (
	"cmp"
	"context"
	"strings"

	"dispatchroom/internal/checkout"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/spelling"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

var postVerbs = map[string]record.Verb{"": record.Say, "ack": record.Ack, "refuse": record.Refuse, "strike": record.Strike, "bye": record.Bye}

// Post posts a message, answers or strikes one, or says bye.
func (c *Caller) Post(ctx context.Context, req PostRequest) (*Receipt, error) {
	verb := strings.TrimPrefix(spelling.Word(req.Verb), "fp:")
	if err := rules.OneOf("verb", verb, "ack", "refuse", "strike", "bye"); err != nil {
		return nil, err
	}
	post := record.Post{Kind: record.Kind(spelling.Word(req.Kind)), Verb: postVerbs[verb], To: rules.Name(req.To), For: rules.Name(req.For), Panic: req.Panic}
	if post.For == rules.All {
		post.To, post.For = cmp.Or(post.To, rules.All), ""
	}
	r, err := c.submit(ctx, func(t *engine.Tx, _ *Seat) (call submit.Call, err error) {
		if req.Re != "" {
			_, post.Re, err = t.ResolvePost(string(req.Re))
		} else if n := checkout.Given(t, c.session()); n != nil && verb == "" && post.To != rules.Canon {
			post.Re = n.ID // so that the answer starts an agent on it again
		}
		words := record.Words{Text: strings.TrimSpace(req.Text), Summary: strings.TrimSpace(req.Summary)}
		return submit.Call{Entry: c.session().Entry(post, words), Reviewed: req.Reviewed}, err
	})
	if me := c.session(); err == nil && verb == "bye" && r.Post != nil && me.Root() != me {
		me.Conn().Forget(me)
	}
	return r, err
}

// Orient sets the orientation that every seat gets on joining, or a section's line in it.
func (c *Caller) Orient(ctx context.Context, req OrientRequest) (*Receipt, error) {
	post, words := record.Post{Verb: record.Orient, For: rules.Name(req.Section)}, record.Words{Text: strings.TrimSpace(req.Text)}
	if words.Text != "" {
		post.Args.Set = []string{"text"}
	}
	return c.submit(ctx, func(*engine.Tx, *Seat) (submit.Call, error) {
		return submit.Call{Entry: c.session().Entry(post, words)}, nil
	})
}
