package desk

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"dispatchroom/internal/serve"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// An outcome is what follows a form that the room accepted.
type outcome struct {
	Said string `json:"said"`
	Go   string `json:"go,omitzero"` // empty stays on the page

	secret *secret // shown in place of either
}

// A secret is a pairing code or a sign-in link. It is in the one answer to its form, and at no address.
type secret struct {
	Invitation *room.Invitation
	Person     string
	Link       string
}

// act makes a handler of a form's one call to the room.
func act(do func(*visit) (outcome, error)) handler {
	return func(w http.ResponseWriter, v *visit) error {
		o, err := do(v)
		switch {
		case err != nil:
			return err
		case o.secret != nil:
			p := v.page()
			p.Title, p.Tab, p.template, p.Data = "Invitation", "seats", "secret", o.secret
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

// field returns a form's text as it was typed. Browsers send each line end as CRLF.
func (v *visit) field(name string) string {
	return strings.ReplaceAll(v.PostForm.Get(name), "\r\n", "\n")
}

func (v *visit) checked(name string) bool { return v.field(name) != "" }

func (v *visit) ref(name string) room.Ref { return room.Ref(strings.TrimSpace(v.field(name))) }

// phrases returns a list whose items may have spaces, and words one whose items have none.
func (v *visit) phrases(name string) []string {
	return strings.FieldsFunc(v.field(name), func(r rune) bool { return r == ',' || r == '\n' })
}

func (v *visit) words(name string) []string {
	return strings.FieldsFunc(v.field(name), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// receipt words what the room recorded.
func receipt(r *room.Receipt, err error) (outcome, error) {
	switch {
	case err != nil:
		return outcome{}, err
	case r.Post == nil:
		return outcome{Said: "Nothing was changed."}, nil
	case r.Repeat:
		return outcome{Said: "That was already posted, as #" + string(room.N(r.Post.Seq)) + "."}, nil
	case r.Post.Answers != 0:
		return outcome{Said: "You answered " + rules.Number(r.Post.Answers) + "."}, nil
	case r.Post.Act() == "":
		return outcome{Said: "Posted as #" + string(room.N(r.Post.Seq)) + "."}, nil
	}
	who := "You"
	if r.Post.Seat != r.Seat {
		who = r.Post.Seat
	}
	return outcome{Said: who + " " + actOf(&r.Post.Entry) + "."}, nil
}

func postNeed(v *visit) (outcome, error) {
	var after []room.Ref
	for _, word := range v.words("after") {
		after = append(after, room.Ref(word))
	}
	req := room.NeedRequest{
		Title: new(v.field("title")), For: new(v.field("for")), To: new(v.field("to")), After: &after,
		Files: new(v.phrases("files")), Tags: new(v.phrases("tags")), Item: new(v.field("item")), Review: new(v.checked("review")),
	}
	// One box takes the description, however long.
	if description := v.field("text"); len(description) > rules.MaxText {
		req.Detail = &description
	} else {
		req.Text = &description
	}
	if v.checked("priority") {
		priority, err := strconv.Atoi(v.field("priority"))
		if err != nil {
			return outcome{}, rules.Refuse(rules.Invalid, "%.20q is no priority.", v.field("priority")).Then("Give a number from 0 to 4.")
		}
		req.Priority = &priority
	}
	r, err := v.caller().Need(v.Context(), req)
	o, err := receipt(r, err)
	if err == nil {
		o.Go = "/n/" + string(room.N(r.Need.N))
	}
	return o, err
}

func postMessage(v *visit) (outcome, error) {
	return receipt(v.caller().Post(v.Context(), room.PostRequest{Text: v.field("text"), To: v.field("to"), Re: v.ref("re")}))
}

func answerQuestion(v *visit) (outcome, error) {
	if !v.checked("dismiss") {
		return postMessage(v)
	}
	return receipt(v.caller().Rule(v.Context(), room.RuleRequest{Ruling: rules.Dismiss, Need: v.ref("re"), Text: v.field("text")}))
}

func heed(v *visit) (outcome, error) {
	return receipt(v.caller().Post(v.Context(), room.PostRequest{Verb: "ack", Re: v.ref("re"), Text: v.field("text")}))
}

func pause(v *visit) (outcome, error) {
	return receipt(v.caller().Pause(v.Context(), room.PauseRequest{Direction: v.field("text"), Seat: v.field("seat"), All: v.checked("all")}))
}

func rule(v *visit) (outcome, error) {
	return receipt(v.caller().Rule(v.Context(), room.RuleRequest{
		Ruling: v.field("ruling"), Need: v.ref("need"), Seat: v.field("seat"), All: v.checked("all"), Next: v.ref("next"), Text: v.field("text"),
	}))
}

func approve(v *visit) (outcome, error) {
	if !v.checked("request") {
		return outcome{}, rules.Refuse(rules.Invalid, "The form does not say which request you saw.").Then("Reload the page.")
	}
	return receipt(v.caller().Approve(v.Context(), room.ApproveRequest{Handle: v.PathValue("handle"), Request: v.field("request"), Deny: v.checked("deny"), Reason: v.field("reason")}))
}

func extend(v *visit) (outcome, error) {
	_, err := v.caller().Extend(v.Context(), room.ExtendRequest{Handle: v.PathValue("handle")})
	return outcome{Said: "You extended " + v.PathValue("handle") + "."}, err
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
