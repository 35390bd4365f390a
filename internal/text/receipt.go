package text

import (
	"fmt"
	"slices"

	"dispatchroom/internal/submit"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// Receipt renders the result of a write. It starts with the post's number, or
// with NOT POSTED for a draft.
func (v View) Receipt(r *room.Receipt) string {
	switch {
	case r.Draft != nil:
		return v.frame(r.Notices, v.draft(r))
	case r.Post == nil:
		return v.frame(r.Notices, v.nothingReady(r))
	}
	notices := r.Notices
	if notices.Pause != nil && notices.Pause.Seq == r.Post.Seq {
		notices.Pause = nil // the receipt is the banner
	}
	head := lines(receiptHead(r), when(r.Repeat, "This repeats your last call, so nothing new was posted."+
		when(r.Post.Post.Args.Picked, " To take a second need, name it or post a status first.")))
	tail := join(" ", r.Caution, sentence("Freed ", rules.Numbers(r.Freed)), sentence("Released ", rules.Numbers(r.Released)), v.nextStep(r))
	work := ""
	if r.Work != nil {
		work = v.work(r.Now, r.Work, v.limit(bodyLimit).Less(Size(head)).Less(Size(tail)))
	}
	return v.frame(notices, head, work, tail)
}

func sentence(start, s string) string { return when(s != "", start+s+".") }

func receiptHead(r *room.Receipt) string {
	p := &r.Post.Post
	head := num(r.Post.Seq) + " " + act(&r.Post.Entry) + label(", which answers ", num(r.Post.Answers))
	switch {
	case r.Need == nil:
		return head
	case p.Verb == record.Claim:
		return head + " " + clip(title(r.Need), titleBytes)
	case p.Verb == record.Need || p.Verb == record.Edit:
		return join(", ", num(r.Post.Seq)+" "+when(p.Verb == record.Need && p.Re == "", "posted")+when(p.Re != "", r.Post.Act()),
			state(r.Need), facts(r.Now, r.Need, 0)) + ": " + clip(title(r.Need), titleBytes)
	case p.Verb == record.Done:
		return head + label(", item ", token(r.Need.Item, 80))
	}
	return head
}

// nextStep is what the writer should do now. Agents get it after each step of
// the loop, since hosts drop or cut a server's instructions.
func (v View) nextStep(r *room.Receipt) string {
	p, a, n := &r.Post.Post, &r.Post.Post.Args, r.Need
	switch {
	case p.Verb == record.Claim && n != nil:
		return v.say(fmt.Sprintf("Tell your human in one sentence what you took. Report with status, finish with done(need=%d).", n.N),
			fmt.Sprintf("Finish with `dispatch done --need %d --shipped WHAT --where WHERE`.", n.N))
	case p.Verb == record.Status && a.Note == "blocker":
		return join(" ", "The chair is told.", when(n != nil, "It is blocked until your next status."), v.say("read_since(wait=45) brings the answer.", ""))
	case p.Verb == record.Status && a.Note == "question":
		return "The chair is asked." + v.say(" read_since brings the answer.", "")
	case p.Verb == record.Revoke && len(r.Kept) > 0:
		return fmt.Sprintf("It is paused, so it still holds %s. Free that with `dispatch rule stand_down --seat %s`.", rules.Numbers(r.Kept), a.Handle)
	case r.Post.Asks && p.Verb == record.Say:
		return "It waits until it is answered or dismissed." + v.say(" read_since brings the answer.", "")
	case p.Verb == record.Done && n != nil && n.State == rules.InReview:
		return "It is in review until a chair rules." + v.say(" Tell your human; claim for more.", "")
	case p.Verb == record.Done:
		return join(" ", sentence("You still hold ", rules.Numbers(r.Holds)), v.say("Tell your human; "+afterDone(r.Tally), ""))
	case p.Verb == record.Pause && a.All:
		return "Lift it with `dispatch rule back_to_work --all`."
	case p.Verb == record.Pause && r.Pause != nil:
		return v.say("You are PAUSED. Stop working until a chair rules; read_since(wait=45) brings the ruling.", "It waits for a chair's ruling.")
	case p.Verb == record.Pause:
		return "End it with `dispatch rule back_to_work --seat " + a.Handle + "`, or stand_down, or redirect."
	case p.Verb == record.Release && n != nil:
		return sentence("It waits on ", rules.Numbers(n.Waits))
	case p.Verb == record.Rule && a.Ruling != rules.Dismiss && n != nil && !slices.Contains(r.Released, n.N):
		return num(n.N) + " is now " + state(n) + when(n.Live(), label(", with ", Line(n.HolderName()))) + "."
	}
	return ""
}

func afterDone(t room.Tally) string {
	if t.Open == 0 {
		return "no need is open."
	}
	return "claim for more."
}

func (v View) nothingReady(r *room.Receipt) string {
	t := r.Tally
	holds := sentence("You hold ", rules.Numbers(r.Holds))
	if t.Open == 0 {
		return join(" ", "Nothing to claim: no need is open.", holds, v.say("Tell your human, or wait for one with claim(wait=45).", ""))
	}
	why := join(", ", counted(t.Ready, "ready but not yours to take now"),
		counted(t.Open-t.Ready-t.Stuck, "waiting on other needs"), counted(t.Stuck, "stuck"))
	out := []string{join(" ", "Nothing to claim. Open needs: "+why+".", holds)}
	for _, p := range r.Passed {
		out = append(out, "  "+num(p.Need.N)+" "+v.passed(p)+": "+Short(title(p.Need), 60))
	}
	return lines(append(out, v.say("Wait with claim(wait=45).", "Wait with `dispatch claim --wait 45s`."))...)
}

// passed says why a claim did not take a ready need.
func (v View) passed(p room.Passed) string {
	switch {
	case p.Why == room.PassedAddressee:
		return "is addressed to " + p.Need.To
	case p.Why == room.PassedRole:
		return "is for the role " + p.Need.For + when(p.MayChoose, v.say(" (if that is your kind of work, add it with join(roles))", ""))
	case p.Why == room.PassedReleased:
		return "was just released by you (name it to take it back)"
	case p.Other != nil:
		return "shares files with " + num(p.Other.N) + label(" of ", Line(p.Other.HolderName()))
	}
	return "shares files with a held need"
}

func (v View) draft(r *room.Receipt) string {
	e := &r.Draft.Entry
	approve := "`dispatch approve " + e.Seat + "`"
	head := "NOT POSTED: " + v.say("your", "the seat's") + " autonomy dial holds this for review."
	// By the time of the answer the seat may hold another need, or the best one be another.
	need := when(r.Need != nil && submit.OnOwnNeed(e.Post.Verb), fmt.Sprint(e.About()))
	tail := v.say("Show your human this draft. When they agree, repeat the call with "+when(need != "", "need="+need+" and ")+"reviewed=true; or they post it with "+approve+".",
		"The seat's human posts it with "+approve+". Or, once they agree, repeat the command with "+when(need != "", "--need "+need+" ")+"--reviewed.")
	k := draftBlock(r.Draft, r.Need)
	k.more = "(the rest is as you sent it)"
	return lines(head, k.within(v.limit(bodyLimit).Less(Size(head+"\n"+tail))), tail)
}

func draftBlock(d *room.Draft, n *room.Need) block {
	p := &room.Post{Entry: d.Entry}
	name := Line(p.Words.Title)
	if name == "" && n != nil {
		name = title(n)
	}
	if p.Post.Verb == record.Need {
		p.Seq = 0
	}
	return block{head: join(" ", "Draft:", p.Seat, act(&p.Entry), marks(p)) + label(": ", name), words: words(p)}
}

// counted writes "3 claimed", or "" for none.
func counted(n int64, what string) string { return when(n > 0, fmt.Sprint(n, " ", what)) }
