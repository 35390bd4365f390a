package tasks

import (
	"cmp"
	"slices"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A real seat has no free hand. Its change of a status or an assignee becomes the
// claim, status, done, release or ruling that means the same, and the rules judge that.

func (w *write) moveAsSeat(to rules.NeedState, assignee *string) {
	n, name := w.need(), w.addressee(value(assignee))
	switch {
	case to == "" && n.State == rules.Open, to == rules.Open:
		w.reopenAsSeat()
		if n = w.need(); assignee != nil && n.To != name {
			w.own(record.Post{Verb: record.Edit, To: name, Args: record.Args{Set: []string{"to"}}}, record.Words{})
		}
		return
	case to == "" && name == "":
		w.reopenAsSeat()
		return
	case name != "" && name != w.handle && (n.Holder != name || n.Proxy):
		if w.rule(rules.Assign, record.Args{Handle: name}); to == rules.Claimed {
			return
		}
	case name == w.handle && n.State == rules.Open, name == "" && w.req.Op == CreateTask:
		w.own(record.Post{Verb: record.Claim}, record.Words{})
	case to == "" && (n.Holder != name || n.Proxy):
		w.rule(rules.Assign, record.Args{Handle: name})
	}
	if w.err == nil && to != "" {
		w.progress(to)
	}
}

func (w *write) mine() bool { return w.need().Holder == w.handle && !w.need().Proxy }

func (w *write) reopenAsSeat() {
	switch n := w.need(); {
	case n.State == rules.Open:
	case n.State == rules.InReview:
		w.rule(rules.Reject, record.Args{})
	case !w.mine() && w.t.Seat(w.handle).Chair:
		w.rule(rules.Release, record.Args{})
	default:
		w.own(record.Post{Verb: record.Release}, record.Words{Text: "Released on the board."})
	}
}

// progress takes the need to claimed, blocked, in_review or done.
func (w *write) progress(to rules.NeedState) {
	n, me, mine := w.need(), w.t.Seat(w.handle), w.mine()
	switch {
	case mine && n.State == to && !slices.Contains(me.Handed, n.N) && (to != rules.Claimed || n.Session == w.caller.Session()):
	case to == rules.Claimed && mine && n.State == rules.Blocked:
		w.own(record.Post{Verb: record.Status}, record.Words{Doing: "At work again on " + rules.Number(n.N)})
	case to == rules.Claimed, n.State == rules.Paused: // a claim is refused with the pause, which a status would pass
		w.own(record.Post{Verb: record.Claim}, record.Words{})
	case to == rules.Blocked:
		w.own(record.Post{Verb: record.Status, Args: record.Args{Note: "blocker"}}, record.Words{Doing: "Blocked on " + rules.Number(n.N)})
	case to == rules.Done && n.State == rules.InReview:
		w.rule(rules.Approve, record.Args{})
	case to == rules.Done && !mine && me.Chair:
		w.rule(rules.Complete, record.Args{})
	default:
		if to == rules.InReview && mine && !n.Review {
			w.own(record.Post{Verb: record.Edit, Args: record.Args{Set: []string{"review"}, Review: true}}, record.Words{})
		}
		// It repeats neither the summary nor an artifact, so that redacting one erases it everywhere.
		w.own(record.Post{Verb: record.Done}, record.Words{Shipped: "See the task's notes.", Where: "the board"})
	}
}

// own posts one of the seat's own verbs, marked so that its stock words make no note.
func (w *write) own(post record.Post, words record.Words) {
	post.Args.Way = cmp.Or(post.Args.Way, rules.WayBoard)
	w.post(post, words)
}

func (w *write) rule(ruling string, args record.Args) {
	args.Ruling = ruling
	w.own(record.Post{Verb: rules.RulingVerb(ruling), Args: args}, record.Words{})
}
