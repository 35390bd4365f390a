package tasks

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/session"
	"dispatchroom/internal/submit"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/rules/transition"
)

// Change makes one change to the board. The seat [Board] has a free hand with needs
// that no real seat holds. For any other the change becomes that seat's own posts, under the room's rules.
func Change(ctx context.Context, caller *room.Caller, req Request) (*Result, error) {
	req.trim()
	c := (*session.Caller)(caller)
	var w *write
	run := func(t *engine.Tx, me *rules.Seat) error {
		w = &write{t: t, caller: c, handle: c.Handle(), req: &req, res: &Result{}}
		return w.run(me)
	}
	var err error
	if c.Handle() == Board {
		err = c.Engine().Create(ctx, func(t *engine.Tx) error { return run(t, nil) })
	} else {
		err = c.Write(ctx, run)
	}
	if errors.Is(err, rules.ErrHeld) {
		err = w.refuseHeld(ctx)
	}
	if err != nil {
		return nil, err
	}
	return w.res, nil
}

// A write is one request on its way into the log. Like a transaction it
// keeps its first failure, and then posts nothing more.
type write struct {
	t       *engine.Tx
	caller  *session.Caller
	handle  string
	req     *Request
	res     *Result
	request *submit.Request

	posted int
	held   *record.Entry // the first post that the seat's autonomy dial keeps back
	err    error
}

func (w *write) byline() bool { return w.handle == Board }

func (w *write) need() *rules.Need { return w.t.Need(w.res.N) }

func (w *write) run(me *rules.Seat) (err error) {
	t, req := w.t, w.req
	if w.request, err = w.lookUp(t, me); err != nil {
		return err
	}
	first, err := w.request.Repeated(req.Reviewed)
	if err != nil {
		return err
	}
	if first != nil && (req.Key != "" || req.Op != BumpTask) { // two alike are two bumps
		w.res.N, w.res.Post, w.res.Repeat = first.Need, first.Post, true
		w.answer()
		return nil
	}
	if req.Op != CreateTask {
		n, err := task(t, req.ID)
		if err != nil {
			return err
		}
		w.res.N = n.N
	}
	if err := req.check(w.byline()); err != nil {
		return err
	}
	if w.byline() && t.Seat(Board) == nil {
		w.err = t.NewSeat(record.Args{Handle: Board, Way: rules.WayBoard})
	}
	w.change()
	switch {
	case w.err != nil:
		return w.err
	case w.held != nil:
		return rules.ErrHeld
	case req.Key != "" || w.posted > 0 && me != nil:
		w.request.Need = w.res.N
		w.request.Remember(cmp.Or(w.res.Post, w.res.N), submit.Window)
	}
	w.answer()
	return nil
}

// lookUp finds an earlier sending of the request. A real seat's retry is safe without a key.
func (w *write) lookUp(t *engine.Tx, me *rules.Seat) (*submit.Request, error) {
	if len(w.req.Key) > submit.MaxKey {
		return nil, rules.Refuse(rules.Invalid, "The Idempotency-Key has %d bytes; the limit is %d.", len(w.req.Key), submit.MaxKey).Then("Use a UUID.")
	}
	asked := *w.req
	asked.Key, asked.Reviewed = "", false
	said, err := json.Marshal(&asked, jsontext.AllowInvalidUTF8(true)) // what is wrong with it is for the rules to say
	if err != nil {
		return nil, err
	}
	return submit.NewRequest(t, w.caller, me, said, w.req.Key)
}

// answer fills in the result from the state that the request left.
func (w *write) answer() {
	switch w.req.Op {
	case DeleteTask:
	case AddNote:
		note, _ := NoteOf(w.t.Decoded(w.res.Post))
		if len(w.t.Struck(w.res.Post-1, w.res.Post)) > 0 { // since the first time that this was sent
			note.Content = ""
		}
		w.res.Note = &note
	default:
		w.res.Task = tasksOf(w.t, []*rules.Need{w.need()})[0]
	}
}

// post appends an entry about the request's need, or the need itself.
func (w *write) post(post record.Post, words record.Words) {
	if w.err != nil {
		return
	}
	if post.Verb != record.Need {
		post.Re = w.need().ID
	}
	e := w.caller.Entry(post, words)
	if w.byline() {
		_, w.err = w.t.Append(e)
	} else {
		w.err = w.postAsSeat(e)
	}
	if w.err == nil {
		w.res.N, w.res.Post = cmp.Or(w.res.N, e.Seq), e.Seq
	}
	w.posted++
}

// postAsSeat posts as a tool would. A post that the dial holds goes in all the same,
// so that whatever else is wrong with the request is said first; run then refuses the whole.
func (w *write) postAsSeat(e *record.Entry) (err error) {
	e.Post.Args.By = ""
	if w.req.Reviewed || !transition.Holds(w.t.Seat(w.handle), &e.Post, w.t.Need(e.About())) {
		_, err = w.request.Append(e, w.req.Reviewed)
		return err
	}
	if w.held == nil {
		w.held = new(*e)
	}
	e.Post.Args.Reviewed = rules.ReviewedByAgent
	_, err = w.request.Append(e, false)
	return err
}

// refuseHeld says that the seat's dial kept the request back. A single post waits in the
// ledger as a draft; several do not, since approving one of them would apply half the request.
func (w *write) refuseHeld(ctx context.Context) error {
	const next = "Show it to your human, then send it again with reviewed: true"
	reason := rules.Refuse(rules.Pending, "NOT POSTED: the autonomy dial of %s holds this for review.", w.handle)
	if w.posted > 1 {
		return reason.Then(next+"; or they can run `dispatch custody %s --autonomy run`.", w.handle)
	}
	err := w.caller.Write(ctx, func(t *engine.Tx, me *rules.Seat) error {
		request, err := w.lookUp(t, me)
		if err == nil {
			_, err = request.Hold(w.held)
		}
		return err
	})
	return cmp.Or(err, error(reason.Then(next+"; or they can post the draft with `dispatch approve %s`.", w.handle)))
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
