package queue

import (
	"context"
	"strings"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/land"
	"dispatchroom/internal/session"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/store"
)

// An Outcome is what a lander has to record. Each part is safe to send again.
type Outcome struct {
	Branch   string         `json:"branch"`
	Landed   []land.Landing `json:"landed,omitempty"`
	SentBack *land.Return   `json:"sentBack,omitzero"`
	Alert    string         `json:"alert,omitzero"` // what only a person can mend
}

// Record signs an outcome as the lander's seat, which it makes if there is none.
func Record(c *room.Caller, ctx context.Context, o Outcome) (struct{}, error) {
	return struct{}{}, (*session.Caller)(c).Amend(ctx, func(t *engine.Tx, me *rules.Seat) (err error) {
		if err := checkCaller(me); err != nil {
			return err
		}
		if t.Charter().Lander == "" {
			err = t.NewSeat(record.Args{Handle: freeHandle(t), Way: rules.WayLander})
		}
		for _, l := range o.Landed {
			if err == nil {
				err = landed(t, l)
			}
		}
		if err == nil && o.SentBack != nil {
			err = sendBack(t, o.Branch, o.SentBack)
		}
		if err == nil && (o.Alert != "" || len(o.Landed) > 0) {
			err = alert(t, o.Branch, o.Alert)
		}
		return err
	})
}

func freeHandle(t *engine.Tx) string {
	const handle = "lander"
	if t.Seat(handle) == nil {
		return handle
	}
	return session.FreeHandle(t, handle)
}

func landed(t *engine.Tx, l land.Landing) error {
	n, err := t.ResolveNeed(rules.Number(l.Need))
	if err != nil || n.Landed.Commit == l.Commit && n.Landed.Merged == l.Merged || n.Landed.Commit == l.Commit && !n.Landing && l.Check == nil {
		return err
	}
	args := record.Args{Land: l.Branch, Commit: l.Commit, Way: string(l.Way), Landing: &record.Landing{Merged: l.Merged, Before: l.Before, Start: l.Start, Pushed: l.Pushed}}
	return post(t, record.Land, n, args, l.Check, "")
}

func sendBack(t *engine.Tx, branch string, r *land.Return) error {
	n := t.Need(r.Need)
	if n == nil || !n.Landing || n.Pinned.Commit != r.Commit {
		return nil
	}
	return post(t, record.SendBack, n, record.Args{Land: branch, Commit: r.Commit, Way: rules.Name(string(r.Cause)), Attempt: r.Attempt}, r.Check, r.Text)
}

func post(t *engine.Tx, verb record.Verb, n *rules.Need, args record.Args, check *land.Check, text string) error {
	words := record.Words{Text: fit(text)}
	if check != nil {
		args.Check = &record.Check{Commit: check.Commit, Exit: check.Code, TimedOut: check.TimedOut, Flaky: check.Flaky, Millis: check.Millis}
		words.Command = fit(check.Command)
		if !args.Check.Passed() { // one check lands a whole batch, and its output would stand in every entry
			words.Detail = check.Output
		}
	}
	_, err := t.Append(&record.Entry{Record: record.Record{Seat: t.Charter().Lander, Via: record.ViaCLI, Post: record.Post{Verb: verb, Re: n.ID, Args: args}}, Words: words})
	return err
}

// fit cuts a text to what a post holds, since what git has done must be recorded.
func fit(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), rules.MaxText)], "")
}

// alert tells the chairs something, unless it was the last thing that they were told. Empty text ends that.
func alert(t *engine.Tx, branch, text string) error {
	row := lander(t, branch)
	if last := t.Decoded(row.Alert); last == nil && text == "" || last != nil && last.Words.Text == fit(text) && text != "" {
		return nil
	}
	row.Alert = 0
	if text != "" {
		if err := t.Host(record.Post{Verb: record.Stuck, To: rules.Owner, Args: record.Args{Land: branch}}, fit(text)); err != nil {
			return err
		}
		row.Alert = t.Seq
	}
	store.Landers.Put(t, row)
	return nil
}
