package steward

import (
	"dispatchroom/internal/engine"
	"dispatchroom/internal/search"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
)

// A Redaction is the result of erasing an entry's words.
type Redaction struct {
	Entry  int64 `json:"entry"`           // whose words are gone
	By     int64 `json:"by"`              // the entry that says so
	Repeat bool  `json:"repeat,omitzero"` // they were gone from the log before this call
}

// Redact erases an entry's words from the tables. The database's files are still to be scrubbed.
func (g *Act) Redact(ref string) (done Redaction, err error) {
	seq, id, err := g.ResolvePost(ref)
	if err != nil {
		return done, err
	}
	post := record.Post{Verb: record.Redact, Re: id}
	if earlier := g.Redaction(seq); earlier != 0 {
		done = Redaction{Entry: seq, By: earlier, Repeat: true}
		_, err = g.Check(g.caller.Entry(post, record.Words{}))
	} else {
		done = Redaction{Entry: seq, By: g.Seq + 1}
		err = g.post(post, "")
	}
	if err == nil {
		erase(g.Tx, seq)
	}
	return done, err
}

// erase takes an entry's words out of all that the rules do not derive.
func erase(t *engine.Tx, seq int64) {
	if e := t.Decoded(seq); e != nil && !e.Redacted {
		submit.Forget(t, e)
		t.EraseWords(seq)
		search.Forget(t, seq)
	}
}
