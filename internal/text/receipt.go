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
	result, _ := v.ReceiptWithNews(r)
	return result
}

// ReceiptWithNews is Receipt for a claim, or a done that went on to one, that brings news.
// It returns how many of those posts it showed. The caller passes the cursor over only those.
func (v View) ReceiptWithNews(r *room.Receipt) (result string, shown int) {
	notices, done := r.Notices, ""
	if r.Next != nil {
		done, r = v.finishedOne(r), r.Next
	}
	if r.Post != nil && notices.Pause != nil && notices.Pause.Seq == r.Post.Seq {
		notices.Pause = nil // the receipt is the banner
	}
	space := v.limit(bodyLimit).Less(Size(done))
	body, next := v.outcome(r, space, done != "")
	if r.News == nil {
		return v.frame(notices, done, body, next), 0
	}

	const heading = "News:"
	space = space.Less(Size(lines(body, heading, next)))
	posts := v.newsPosts(r.News, space, r.Post == nil && space.Bytes > bodyLimit.Bytes/2)
	shown = len(posts)
	last := when(shown < len(r.News.Posts) || r.News.More, "More unread: call read_since.")
	return v.frameWith(besides(notices, r.News.Posts[:shown]), last, done, body, label(heading+"\n", lines(posts...)), next), shown
}

// outcome renders one write, and apart from it the next step.
func (v View) outcome(r *room.Receipt, space Budget, followsDone bool) (body, next string) {
	switch {
	case r.Draft != nil:
		return v.draft(r, space), ""
	case r.Post == nil:
		return v.nothingReady(r)
	}
	head := lines(receiptHead(r), when(r.Repeat && !followsDone, repeated+
		when(r.Post.Post.Args.Picked && r.Post.Post.Args.Way != rules.WayReview, " To take a second need, name it or post a status first.")))
	next = join(" ", v.leftBehind(r), r.Caution, effects(r), v.nextStep(r))
	space = space.Less(Size(head)).Less(Size(next))
	switch {
	case len(r.Needs) > 1:
		return lines(head, v.several(r, space)), next
	case r.Work != nil:
		return lines(head, v.work(r.Now, withoutNews(r), space)), next
	}
	return head, next
}

const repeated = "This repeats your last call, so nothing new was posted."

// finishedOne renders a done that went on to claim, which has the next step.
func (v View) finishedOne(r *room.Receipt) string {
	// While the claim waited, its news may have overtaken the done.
	settled := r.Next.News != nil && slices.ContainsFunc(r.Next.News.Posts, func(p *room.Post) bool {
		return p.Seq > r.Post.Seq && p.About() == r.Post.About() && (p.Post.Verb == record.Land || p.Post.Verb == record.SendBack)
	})
	return join(" ", receiptHead(r)+".", when(!settled, awaiting(r)), v.leftBehind(r), r.Caution, effects(r), when(r.Repeat, repeated))
}

// effects says what a write did to other needs.
func effects(r *room.Receipt) string {
	return join(" ", sentence("Freed ", rules.Numbers(r.Freed)), sentence("Released ", rules.Numbers(r.Released)),
		sentence("That completes ", rules.Numbers(r.Completed)))
}

// withoutNews returns a claim's work without the posts that its news has too.
func withoutNews(r *room.Receipt) *room.Work {
	if r.News == nil {
		return r.Work
	}
	w := *r.Work
	isNews := func(p *room.Post) bool { return hasPost(r.News.Posts, p) }
	for _, posts := range []*[]*room.Post{&w.Notes, &w.Heard, &w.Canon} {
		*posts = slices.DeleteFunc(slices.Clone(*posts), isNews)
	}
	return &w
}

// several lists the needs of an edit or a ruling of many, as they are now.
func (v View) several(r *room.Receipt, space Budget) string {
	needs := r.Needs
	if v.Audience == Agent {
		needs = needs[:min(len(needs), room.LedgerPage)]
	}
	blocks := make([]block, len(needs))
	for i, n := range needs {
		blocks[i].head = clip(v.needLine(r.Now, n, 0), v.limit(Budget{Bytes: titleBytes}).Bytes)
	}
	more := when(len(needs) < len(r.Needs), fmt.Sprint("and ", len(r.Needs)-len(needs), " more"))
	return lines(share(space.Less(Size(more)), blocks), more)
}

func sentence(start, s string) string { return when(s != "", start+s+".") }

func receiptHead(r *room.Receipt) string {
	p := &r.Post.Post
	head := num(r.Post.Seq) + " " + act(&r.Post.Entry) + label(", which answers ", num(r.Post.Answers))
	switch {
	case len(r.Needs) > 1 && p.Verb == record.Edit:
		return fmt.Sprintf("#%d edited %d needs:", r.Post.Seq, len(r.Needs))
	case len(r.Needs) > 1:
		return fmt.Sprintf("#%d ruled %s on %d needs:", r.Post.Seq, p.Args.Ruling, len(r.Needs))
	case r.Need == nil:
		return head
	case p.Verb == record.Claim:
		return head + " " + clip(title(r.Need), titleBytes)
	case p.Verb == record.Need || p.Verb == record.Edit:
		return join(", ", num(r.Post.Seq)+" "+when(p.Verb == record.Need && p.Re == "", "posted")+when(p.Re != "", r.Post.Act()),
			state(r.Need), facts(r.Now, r.Need, 0)) + ": " + clip(title(r.Need), titleBytes)
	case p.Verb == record.Done:
		return head + label(", ", item(r.Need.Item))
	}
	return head
}

// nextStep is what the writer should do now. Agents get it after each step of
// the loop, since hosts drop or cut a server's instructions.
func (v View) nextStep(r *room.Receipt) string {
	p, a, n := &r.Post.Post, &r.Post.Post.Args, r.Need
	switch {
	case len(r.Needs) > 1:
		return ""
	case r.Managed && p.Verb == record.Done:
		return join(" ", awaiting(r), v.say("End your turn.", ""))
	case r.Managed && p.Verb == record.Status && (a.Note == "blocker" || a.Note == "question"):
		return "The chair is told." + v.say(" End your turn: an agent is started again with the answer.", "")
	case p.Verb == record.Claim && n != nil && a.Way == rules.WayReview:
		return v.say(verdict(n.N), fmt.Sprintf("Answer with `dispatch rule approve %d`, or `dispatch rule reject %[1]d --text WHY`.", n.N))
	case p.Verb == record.Claim && n != nil:
		return v.say(fmt.Sprintf("Tell your human what you took. Finish with done(need=%d, claim=true).", n.N),
			fmt.Sprintf("Finish with `dispatch done --need %d --shipped WHAT`.", n.N))
	case p.Verb == record.Status && a.Note == "blocker":
		return join(" ", "The chair is told.", when(n != nil, "It is blocked until your next status."), v.say("read_since(wait=45) brings the answer.", ""))
	case p.Verb == record.Status && a.Note == "question":
		return "The chair is asked." + v.say(" read_since brings the answer.", "")
	case p.Verb == record.Revoke && len(r.Kept) > 0:
		return fmt.Sprintf("It is paused, so it still holds %s. Free that with `dispatch rule stand_down --seat %s`.", rules.Numbers(r.Kept), a.Handle)
	case r.Post.Asks && p.Verb == record.Say:
		return "It waits until it is answered or dismissed." + v.say(" read_since brings the answer.", "")
	case p.Verb == record.Done && n != nil && n.Landing:
		return awaiting(r) + v.say(" It comes back to you if it conflicts or fails the check. Tell your human; claim for more.", "")
	case p.Verb == record.Done && n != nil && n.State == rules.InReview:
		return "It is in review until a chair or a reviewer rules" + label(", and then lands on ", Line(n.Land)) + "." + v.say(" Tell your human; claim for more.", "")
	case p.Verb == record.Done:
		return join(" ", awaiting(r), sentence("You still hold ", rules.Numbers(r.Holds)), v.say("Tell your human; "+afterDone(r.Tally), ""))
	case p.Verb == record.Pause && a.All:
		return "Lift it with `dispatch rule back_to_work --all`."
	case p.Verb == record.Pause && r.Pause != nil:
		return v.say("You are PAUSED. Stop working until a chair rules; read_since(wait=45) brings the ruling.", "It waits for a chair's ruling.")
	case p.Verb == record.Pause:
		return "End it with `dispatch rule back_to_work --seat " + a.Handle + "`, or stand_down, or redirect."
	case p.Verb == record.Release && n != nil:
		return sentence("It waits on ", rules.Numbers(n.Waits))
	case p.Verb == record.Rule && a.Ruling == rules.Approve && n != nil && n.Landing && v.Audience == Person:
		return fmt.Sprintf("#%d awaits landing on %s, which `dispatch land` or `dispatch run` does.", n.N, Line(n.Land))
	case p.Verb == record.Rule && a.Ruling != rules.Dismiss && n != nil && !slices.Contains(r.Released, n.N):
		return num(n.N) + " is now " + state(n) + when(n.Live(), label(", with ", Line(n.HolderName()))) + "." +
			when(r.Reviewer && !r.Managed && r.Tally.Live() > 0, v.say(" claim(wait=45) takes the next review.", ""))
	}
	return ""
}

func afterDone(t room.Tally) string {
	switch {
	case t.Live() == 0:
		return "the work is finished."
	case t.Open == 0:
		return "no need is open."
	}
	return "claim for more."
}

// verdict tells a reviewer how to end a review.
func verdict(n int64) string {
	return fmt.Sprintf("Check the work against the need, then rule(need=%d) approve, or reject with text that says what to mend.", n)
}

// nothingReady says why a claim took nothing, and apart from that the next step.
func (v View) nothingReady(r *room.Receipt) (why, next string) {
	t := r.Tally
	holds := sentence("You hold ", rules.Numbers(r.Holds))
	inHand := join(", ", counted(t.Claimed+t.Blocked+t.Paused, "held"), counted(t.InReview-t.Landing, "in review"), counted(t.Landing, "landing"))
	wait := v.say("Wait with claim(wait=45).", "Wait with `dispatch claim --wait 45s`.")
	switch {
	case r.Finished:
		return "Nothing to claim. " + workFinished + " The room: " + Tally(t) + ".", v.say("Tell your human, and stop.", "")
	case r.Reviewer && t.Ready == 0:
		return join(" ", "Nothing to claim: no need awaits your review.", holds), wait
	case t.Open == 0:
		return join(" ", "Nothing to claim: no need is open"+when(inHand != "", " ("+inHand+")")+".", holds), v.say("Tell your human, or wait for one with claim(wait=45).", "")
	}
	open := join(", ", counted(t.Ready, "ready but not yours to take now"),
		counted(t.At(rules.StageWaiting), "waiting on other needs"), counted(t.Deferred, "deferred"), counted(t.Stuck, "stuck"))
	out := []string{join(" ", "Nothing to claim. Open needs: "+open+".", sentence("Under way: ", inHand), holds)}
	for _, p := range r.Passed {
		out = append(out, "  "+num(p.Need.N)+" "+v.passed(p)+": "+Short(title(p.Need), 60))
	}
	return lines(out...), wait
}

// passed says why a claim did not take a ready need.
func (v View) passed(p room.Passed) string {
	switch {
	case p.Why == room.PassedAddressee:
		return "is addressed to " + p.Need.To
	case p.Why == room.PassedRole:
		return "is for the role " + p.Need.For + when(p.MayChoose, v.say(" (if that is your kind of work, add it with join(roles))", ""))
	case p.Why == room.PassedReviewer:
		return "is no review, and not for you or your roles (name it to take it)"
	case p.Why == room.PassedReleased:
		return "was just released by you (name it to take it back)"
	case p.Other != nil:
		return "shares files with " + num(p.Other.N) + label(" of ", Line(p.Other.HolderName()))
	}
	return "shares files with a held need"
}

func (v View) draft(r *room.Receipt, space Budget) string {
	e := &r.Draft.Entry
	approve := "`dispatch approve " + e.Seat + " " + r.Draft.ID + "`"
	head := "NOT POSTED: " + v.say("your", "the seat's") + " autonomy dial holds this for review."
	// By the time of the answer the seat may hold another need, or the best one be another.
	need := when(r.Need != nil && submit.OnOwnNeed(e.Post.Verb), fmt.Sprint(e.About()))
	tail := v.say("Show your human this draft. When they agree, repeat the call with "+when(need != "", "need="+need+" and ")+"reviewed=true; or they post it with "+approve+".",
		"The seat's human posts it with "+approve+". Or, once they agree, repeat the command with "+when(need != "", "--need "+need+" ")+"--reviewed.")
	tail = lines(v.leftBehind(r), tail)
	k := draftBlock(r.Draft, r.Need)
	k.more = "(the rest is as you sent it)"
	return lines(head, k.within(space.Less(Size(head+"\n"+tail))), tail)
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

// heldDraft shows a draft to others than the seat that it came from.
func heldDraft(d *room.Draft) block {
	k := draftBlock(d, nil)
	k.head = "Held for its human. " + k.head
	k.more = "(the rest is cut)"
	return k
}

func heldDrafts(drafts []*room.Draft) string {
	out := make([]string, len(drafts))
	for i, d := range drafts {
		out[i] = heldDraft(d).String()
	}
	return lines(out...)
}

// counted writes "3 claimed", or "" for none.
func counted(n int64, what string) string { return when(n > 0, fmt.Sprint(n, " ", what)) }
