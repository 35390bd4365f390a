package desk

import (
	"net/http"
	"net/url"
	"strings"

	"dispatchroom/internal/desk/wording"
	"dispatchroom/internal/serve"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// An outcome is what follows a form that the room accepted.
type outcome struct {
	Said    string `json:"said"`
	Caution string `json:"caution,omitzero"` // why it may not do what the person meant
	Go      string `json:"go,omitzero"`      // empty stays on the page

	page func(*page) // fills in one that has no address, to show in place of the rest
}

// act makes a handler of a form's one call to the room.
func act(do func(*visit) (outcome, error)) handler {
	return func(w http.ResponseWriter, v *visit) error {
		o, err := do(v)
		switch {
		case err != nil:
			return err
		case o.page != nil:
			p := v.page()
			o.page(p)
			return p.render(w, http.StatusOK)
		case v.scripted():
			serve.JSON(w, http.StatusOK, o)
			return nil
		case o.Go == "":
			o.Go = v.cameFrom()
		}
		http.Redirect(w, v.Request, o.Go, http.StatusSeeOther)
		return nil
	}
}

// cameFrom returns the page of the desk that had the form.
func (v *visit) cameFrom() string {
	from, err := url.Parse(v.Referer())
	if err != nil || from.Host != v.Host || strings.HasPrefix(from.Path, "//") {
		return "/"
	}
	return from.RequestURI()
}

// receipt words what the room recorded.
func receipt(r *room.Receipt, err error) (outcome, error) {
	if err != nil {
		return outcome{}, err
	}
	o := outcome{Caution: wording.Caution(r.Caution)}
	switch {
	case r.Post == nil:
		o.Said = "Nothing was changed."
	case r.Repeat:
		o.Said = "That was already posted, as " + rules.Number(r.Post.Seq) + "."
	case len(r.Needs) > 1:
		o.Said = "You changed " + count(len(r.Needs)) + " needs."
	case r.Post.Answers != 0:
		o.Said = "You answered " + rules.Number(r.Post.Answers) + "."
	case r.Post.Act() == "":
		o.Said = "Posted as " + rules.Number(r.Post.Seq) + "."
	case r.Post.Seat != r.Seat:
		o.Said = r.Post.Seat + " " + wording.Act(&r.Post.Entry) + "."
	default:
		o.Said = "You " + wording.Act(&r.Post.Entry) + "."
	}
	if r.Needs == nil && r.Need != nil {
		r.Needs = []*room.Need{r.Need}
	}
	var stuck []int64
	for _, n := range r.Needs {
		if n.Stuck() && !n.EmptyEpic() {
			stuck = append(stuck, n.N)
		}
	}
	if stuck != nil {
		o.Caution = strings.TrimSpace(o.Caution + " Still stuck: " + rules.Numbers(stuck) + ".")
	}
	return o, nil
}

func postMessage(v *visit) (outcome, error) {
	return receipt(v.caller().Post(v.Context(), room.PostRequest{
		Text: v.field("text"), To: v.field("to"), For: v.field("for"), Re: v.ref("re"), Kind: v.field("kind"), Verb: v.field("verb"), Panic: v.checked("panic"),
	}))
}

func redact(v *visit) (outcome, error) {
	done, err := v.caller().Redact(v.Context(), room.Ref(v.PathValue("need")))
	if err != nil {
		return outcome{}, err
	}
	return outcome{Said: "The words of " + rules.Number(done.Entry) + " are erased."}, nil
}

func answerQuestion(v *visit) (outcome, error) {
	if !v.checked("dismiss") {
		return postMessage(v)
	}
	return receipt(v.caller().Rule(v.Context(), room.RuleRequest{Ruling: rules.Dismiss, Need: v.ref("re"), Text: v.field("text")}))
}

func pause(v *visit) (outcome, error) {
	return receipt(v.caller().Pause(v.Context(), room.PauseRequest{Direction: v.field("text"), Seat: v.field("seat"), All: v.checked("all")}))
}

func rule(v *visit) (outcome, error) {
	return v.rule(room.RuleRequest{Ruling: v.field("ruling"), Need: v.ref("need"), Seat: v.field("seat"), All: v.checked("all"), Next: v.ref("next")})
}

// rule posts a ruling with the form's note. Unless the form says so, it is refused if it would leave other needs stuck.
func (v *visit) rule(req room.RuleRequest) (outcome, error) {
	req.Text, req.Children = v.field("text"), v.checked("children")
	var conditions []condition
	if req.Ruling == rules.Invalidated && !v.checked("strand") {
		conditions = append(conditions, strandsNone(append([]room.Ref{req.Need}, req.Also...), req.Children))
	}
	return receipt(v.caller(conditions...).Rule(v.Context(), req))
}

// work is what a person does to a need as its holder.
func work(v *visit) (outcome, error) {
	ctx, c, need, text := v.Context(), v.caller(), room.Ref(v.PathValue("need")), v.field("text")
	switch v.field("do") {
	case "claim":
		return receipt(c.Claim(ctx, room.ClaimRequest{Need: need}))
	case "done":
		return receipt(c.Done(ctx, room.DoneRequest{Need: need, Shipped: text, Where: v.field("where"), Commit: v.field("commit")}))
	case "release":
		return receipt(c.Release(ctx, room.ReleaseRequest{Need: need, Why: text}))
	}
	return receipt(c.Status(ctx, room.StatusRequest{Need: need, Doing: text, Note: v.field("note")}))
}

func approve(v *visit) (outcome, error) {
	if !v.checked("request") {
		return outcome{}, rules.Refuse(rules.Invalid, "The form does not say which request you saw.").Then("Reload the page.")
	}
	return receipt(v.caller().Approve(v.Context(), room.ApproveRequest{Handle: v.PathValue("handle"), Request: v.field("request"), Deny: v.checked("deny"), Reason: v.field("reason")}))
}

func extend(v *visit) (outcome, error) {
	seats, err := v.caller().Extend(v.Context(), room.ExtendRequest{Handle: v.PathValue("handle")})
	if err != nil {
		return outcome{}, err
	}
	return outcome{Said: seats[0].Handle + " now ends " + wording.Date(seats[0].Ends) + "."}, nil
}

func extendAll(v *visit) (outcome, error) {
	length, err := rules.ParseSpan(v.field("ends"))
	if err != nil {
		return outcome{}, err
	}
	seats, err := v.caller().Extend(v.Context(), room.ExtendRequest{All: true, For: length})
	return outcome{Said: "You extended " + text.Count(len(seats), "seat") + "."}, err
}

func withdraw(v *visit) (outcome, error) {
	w, err := v.caller().Withdraw(v.Context(), room.WithdrawRequest{Handle: v.PathValue("handle"), Request: v.field("request")})
	if err != nil {
		return outcome{}, err
	}
	var said []string
	if w.Invitation {
		said = append(said, "The code for "+w.Handle+" no longer works.")
	}
	if len(w.Approvals) > 0 {
		said = append(said, w.Handle+" has to ask again before it returns.")
	}
	return outcome{Said: strings.Join(said, " ")}, nil
}

func revoke(v *visit) (outcome, error) {
	r, err := v.caller().Revoke(v.Context(), v.PathValue("handle"))
	o, err := receipt(r, err)
	if err == nil && len(r.Kept) > 0 {
		o.Said += " It is paused, so it keeps " + rules.Numbers(r.Kept) + " until a chair ends the pause."
	}
	return o, err
}
