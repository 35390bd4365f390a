package submit

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A Batch is a call of several posts, which are written all or none.
type Batch struct {
	// Said is the request, by which its retry is known. It is nil if posting it again changes nothing.
	Said     any
	Reviewed bool
	// Post makes the posts, each with add.
	Post func(add func(*record.Entry) error) error
}

// ErrBatchHeld refuses a batch that a dial holds. It leaves no draft, since approving one post would apply half of it.
var ErrBatchHeld = rules.Refuse(rules.Pending, "NOT POSTED: the seat's autonomy dial holds this for review.").
	Then("Show it to your human. When they agree, repeat the call with reviewed=true.").OrRun("COMMAND --reviewed")

// PostAll answers a batch. The outcome is that of its last post, with what all of them freed and released.
func PostAll(t *engine.Tx, c *session.Caller, me *rules.Seat, b Batch) (*Outcome, error) {
	said, _ := json.Marshal(b.Said, jsontext.AllowInvalidUTF8(true)) // what is wrong with it is for the rules to say
	r, err := NewRequest(t, c, me, said, c.RequestKey())
	if err != nil {
		return nil, err
	}
	if b.Said == nil {
		r.key, r.first = "", nil
	}
	if first, err := r.Repeated(false); first != nil || err != nil {
		return r.repeat(first), err
	}
	all := &Outcome{}
	err = t.Together(func() error {
		return b.Post(func(e *record.Entry) error {
			change, err := r.Append(e, b.Reviewed)
			if err != nil {
				return err
			}
			out := OutcomeOf(e, change)
			all.Entry, all.Facts, r.Need = e, out.Facts, change.Thread
			all.Freed, all.Released = append(all.Freed, out.Freed...), append(all.Released, out.Released...)
			return nil
		})
	})
	switch {
	case errors.Is(err, rules.ErrHeld):
		return nil, ErrBatchHeld
	case err != nil || all.Entry == nil || b.Said == nil:
		return all, err
	}
	all.Freed = slices.DeleteFunc(all.Freed, func(n int64) bool { return !t.Need(n).Ready() })
	r.Freed, r.Released = all.Freed, all.Released
	r.Remember(all.Entry.Seq, Window)
	return all, nil
}
