package text

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Post renders one post whole: a line of the host's, then its words.
func (v View) Post(now room.Time, p *room.Post) string {
	return lines(v.post(now, p).String(), label("Detail:\n", Quote(p.Words.Detail)))
}

// post renders a post without its detail, of which it gives the size.
func (v View) post(now room.Time, p *room.Post) block {
	at := age(now, p.At)
	if v.Audience == Person {
		at = p.At.Time().Local().Format("2006-01-02 15:04:05")
	}
	head := join(" ", num(p.Seq), at, author(&p.Entry), act(&p.Entry), marks(p))
	said := words(p)
	for _, n := range p.Needs {
		said = lines(said, "  "+clip(v.needLine(now, n, 0), 160))
	}
	if unlisted := len(p.Post.Args.Needs) - len(p.Needs); unlisted > 0 {
		said = lines(said, "  "+when(len(p.Needs) > 0, "and ")+rules.Numbers(p.Post.Args.Needs[len(p.Needs):]))
	}
	title := cmp.Or(p.Words.Title, p.Title)
	if p.Words.Title == "" {
		title = Short(title, 80)
	}
	return block{head + label(": ", Line(title)), said, v.more(p.Seq)}
}

// author names who signed an entry, and marks a byline as no more than that.
func author(e *record.Entry) string {
	switch by := e.Post.Args.By; {
	case by != "" && e.Seat == rules.Board:
		return Line(rules.Byline(clip(by, 64), e.Via))
	case by != "":
		return fmt.Sprintf("%s (%s, byline %s)", e.Seat, e.Via, Inline(clip(by, 64)))
	case e.Via == record.ViaImport:
		return e.Seat + " (import)"
	}
	return e.Seat
}

// act says what an entry did, and to whom.
func act(e *record.Entry) string {
	p := &e.Post
	did := Line(e.Act())
	switch {
	case p.Verb == record.Undefer:
		did = "ended the deferral of " + Count(len(p.Args.Needs), "need")
	case p.Verb == record.Need && p.Re == "":
		did = "posted a need"
	case p.Verb == record.Say && p.Kind == record.Whisper:
		did = "whispered"
	case p.Verb == record.Say && p.Kind == record.Scratch:
		did = "noted (scratch, not direction)"
	case p.Verb == record.Say:
		did = "wrote"
	}
	switch p.Verb {
	case record.Say:
		did += label(" re ", num(e.About()))
	case record.Pause:
		did += label(" on ", num(e.About()))
	}
	if e.Via == record.ViaHost || p.Verb == record.Orient || p.Verb == record.Edit {
		return did
	}
	return did + label(" to ", p.To) + label(" for ", p.For)
}

// marks are the facts of a post that its act leaves out, in brackets.
func marks(p *room.Post) string {
	a := &p.Post.Args
	all := []string{when(p.Post.Panic, "PANIC"), label("answers ", num(p.Answers)), when(p.Struck, "struck"), when(p.Redacted, "redacted")}
	switch p.Post.Verb {
	case record.Edit:
		all = append(all, label("changed ", changes(p)))
	case record.Status:
		all = append(all, label("autonomy ", a.Autonomy), label("cadence ", a.Cadence))
	}
	if p.Post.Verb != record.Edit {
		all = append(all, when(a.Priority != nil && *a.Priority != rules.DefaultPriority, "p"+priority(a)), when(a.Epic, "epic"),
			label("under ", num(a.Under)), label("after ", rules.Numbers(a.After)), label("deferred ", deferredBy(p)), item(a.Item))
	}
	all = append(all, stamp(a.Branch, a.Commit), landingMarks(a),
		when(a.Reviewed == rules.ReviewedByAgent, "reviewed on its own word"), when(a.Reviewed == rules.ReviewedByHuman, "approved by its human"))
	if a.When != 0 {
		all = append(all, "dated "+a.When.Time().Format("2006-01-02 15:04Z"))
	}
	if p.Words.Detail != "" {
		all = append(all, "detail of "+Count(len(p.Words.Detail), "byte"))
	}
	if s := join(", ", all...); s != "" {
		return "[" + s + "]"
	}
	return ""
}

// changes lists the fields that an edit sets, with their new values. Those of the title, text and detail stand elsewhere.
func changes(p *room.Post) string {
	a := &p.Post.Args
	values := map[string]string{
		"to": cmp.Or(p.Post.To, rules.All), "for": cmp.Or(p.Post.For, rules.All), "priority": priority(a),
		"after": rules.Numbers(a.After), "parent": num(a.Under), "defer": deferredBy(p), "item": itemRef(a.Item),
		"files": clip(tokens(a.Files), 300), "tags": clip(tokens(p.Words.Tags), 300), "assignee": token(a.Assignee, 80),
		"review": strconv.FormatBool(a.Review), "epic": strconv.FormatBool(a.Epic),
	}
	all := make([]string, len(a.Set))
	for i, field := range a.Set {
		value, shown := values[field]
		erased := field == "tags" && (p.Redacted || p.Struck)
		all[i] = field + when(shown && !erased, "="+cmp.Or(value, "none"))
	}
	return strings.Join(all, "; ")
}

func priority(a *record.Args) string {
	if a.Priority == nil {
		return ""
	}
	return strconv.Itoa(*a.Priority)
}

// deferredBy says until when a post puts its need off, or "".
func deferredBy(p *room.Post) string {
	end, err := rules.DeferralAt(p.Post.Args.Defer, p.At)
	if err != nil || end == 0 {
		return ""
	}
	return until(end)
}

// words quotes all that a post says, its title and detail aside.
func words(p *room.Post) string {
	w := &p.Words
	said := []string{Quote(w.Summary), Quote(w.Doing), Quote(w.Shipped), Quote(label("Where: ", w.Where)), Quote(w.Text), Quote(label("Check: ", w.Command)), outputEnd(p)}
	for _, a := range w.Artifacts {
		said = append(said, Quote(Line(join(" ", a.Type, a.URL, a.Label))))
	}
	return lines(said...)
}

// answer returns the step that a post asks of its reader, or "".
func (v View) answer(p *room.Post, reader string) string {
	a := &p.Post.Args
	switch seat := cmp.Or(a.Handle, p.Seat); {
	case p.Post.Verb == record.Pause && !a.All && seat != reader:
		return "A chair answers with " + v.say("rule(seat="+seat+")", "`dispatch rule RULING --seat "+seat+"`") + ": back_to_work, stand_down or redirect."
	case p.Post.Verb == record.Digest:
		return "Give each an exit with " + v.say("rule(need=N)", "`dispatch rule RULING N`") + ": invalidated, redirected, complete or extend."
	case p.Post.Verb == record.SendBack:
		return v.sentBack(p)
	case p.Post.Verb == record.Stuck && len(a.Needs) > 0:
		return "Change each with " + v.say("need(edit=N)", "`dispatch need --edit N`") + ", or rule assign, invalidated or redirected."
	case p.Post.Verb == record.Closing:
		return v.say("Ask your human to run", "Run") + " `dispatch extend " + a.Handle + "`."
	case p.Post.Verb == record.Approve && a.Way == rules.WayDraft && a.Handle == reader:
		return fmt.Sprintf("It is posted as #%d: do not send it again.", p.Seq+1)
	case p.Post.Verb == record.Deny && a.Way == rules.WayDraft && a.Handle == reader:
		return "Nothing was posted. Do not send it again as it was."
	case p.Asks && p.Seat != reader:
		return "Answer with " + v.say(fmt.Sprintf("post(re=%d, to=%s)", p.Seq, p.Seat), fmt.Sprintf("`dispatch post --re %d TEXT`", p.Seq)) + "."
	case p.Post.Verb == record.Done && p.State == rules.InReview && !p.Landing:
		return fmt.Sprintf("It is in review: a chair or a reviewer answers with %s, approve or reject.", v.say(fmt.Sprintf("rule(need=%d)", p.About()), fmt.Sprintf("`dispatch rule RULING %d`", p.About())))
	case p.Post.Verb == record.Rule && a.Ruling == rules.Reject && p.State == rules.Claimed:
		return "It is back with its holder, to mend and finish again."
	case p.Post.Verb == record.Rule && a.Handle == reader && a.Ruling == rules.StandDown:
		return "Your claims are released: do no more on them."
	case p.Post.Verb == record.Rule && a.Handle == reader && (a.Ruling == rules.Assign || a.Next != 0):
		return v.say(fmt.Sprintf("It is yours: claim(need=%d) shows the work.", cmp.Or(a.Next, p.About())), "")
	case p.Post.Verb == record.Rule && a.Handle == reader && a.Ruling == rules.Redirect:
		return "That pause is over: carry on in this direction."
	}
	return ""
}
