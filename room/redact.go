package room

import (
	"context"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/search"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A Redaction is the result of erasing an entry's words.
type Redaction struct {
	Entry  int64 `json:"entry"`           // whose words are gone
	By     int64 `json:"by"`              // the entry that says so
	Repeat bool  `json:"repeat,omitzero"` // they were gone from the log before this call
}

// Redact erases an entry's words from every table and from the database's
// files, and records that it did. The log still verifies. Only the owner may.
//
// The files are rewritten after the commit. If that fails or is interrupted, calling it again finishes the job.
func (c *Caller) Redact(ctx context.Context, ref Ref) (*Redaction, error) {
	var done Redaction
	_, err := c.govern(ctx, func(g *governing) error {
		seq, id, err := g.ResolvePost(string(ref))
		if err != nil {
			return err
		}
		post := record.Post{Verb: record.Redact, Re: id}
		if earlier := g.Redaction(seq); earlier != 0 {
			done = Redaction{Entry: seq, By: earlier, Repeat: true}
			_, err = g.Check(c.session().Entry(post, record.Words{}))
		} else {
			done = Redaction{Entry: seq, By: g.Seq + 1}
			err = g.post(post, "")
		}
		if err == nil {
			erase(g.Tx, seq)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	err = c.session().Engine().Scrub(ctx)
	if err != nil {
		return nil, rules.Refuse(rules.Unavailable, "#%d is redacted in every view, but its words may linger in the database's files: %v.", done.Entry, err).
			Then("Run `dispatch redact %d` again to finish.", done.Entry)
	}
	return &done, nil
}

// erase takes an entry's words out of all that the rules do not derive.
func erase(t *engine.Tx, seq int64) {
	if e := t.Decoded(seq); e != nil && !e.Redacted {
		submit.Forget(t, e)
		t.EraseWords(seq)
		search.Forget(t, seq)
	}
}
