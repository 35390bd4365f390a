package desk

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dispatchroom/internal/text"
	"dispatchroom/internal/when"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// A needForm posts a need or edits one.
type needForm struct {
	Need   *room.Need        // nil for a new one
	Fields map[string]string // by name, what each control shows at first
}

// formOf returns the form of a need as it is. A deferral is not shown in its box, which is left empty to keep it.
func formOf(w *room.Work) needForm {
	n := w.Need
	ticked := map[bool]string{true: "1"}
	numbers := func(all ...int64) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(slices.DeleteFunc(slices.Clone(all), func(n int64) bool { return n == 0 })), "[]"), " ", ", ")
	}
	return needForm{n, map[string]string{
		"title": n.Title, "text": w.Text, "detail": w.Detail, "for": n.For, "to": n.To, "priority": strconv.Itoa(n.Priority),
		"after": numbers(n.After...), "parent": numbers(n.Parent), "tags": strings.Join(n.Tags, ", "), "files": strings.Join(n.Files, ", "),
		"item": n.Item, "review": ticked[n.Review], "epic": ticked[n.Epic], "defer": "",
	}}
}

func blankForm() needForm {
	return formOf(&room.Work{Need: &room.Need{Priority: rules.DefaultPriority}})
}

func newNeedPage(v *visit, p *page) error {
	form := needForm{Fields: blankForm().Fields}
	form.Fields["after"], form.Fields["parent"] = v.URL.Query().Get("after"), v.URL.Query().Get("parent")
	p.Title, p.Tab, p.template, p.Data = "Post a need", "needs", "need-form", form
	return nil
}

// editable returns the need in the address with its own text, without what a dispute carries along.
func (v *visit) editable() (*room.Work, error) {
	w, err := v.need()
	if err != nil || w.Need.Source.Disputed == 0 {
		return w, err
	}
	texts, err := v.room.Texts(v.Context(), []int64{w.Need.Source.Text})
	w.Text = texts[w.Need.Source.Text].Text
	return w, err
}

func editPage(v *visit, p *page) error {
	w, err := v.editable()
	if err == nil {
		p.Title, p.Tab, p.template, p.Data = "Edit "+rules.Number(w.Need.N), "needs", "need-form", formOf(w)
	}
	return err
}

// changes returns the request that makes a form's controls as they were sent. What they only repeat is no part of it.
func (v *visit) changes(shown needForm) (req room.NeedRequest, changed bool, err error) {
	for name, was := range shown.Fields {
		now, clean := v.field(name), text.Line
		if name == "text" || name == "detail" {
			clean = func(s string) string { return strings.TrimSpace(text.Clean(s)) }
		} else {
			was = strings.NewReplacer("\r", "", "\n", "").Replace(text.Clean(was)) // as a box of one line shows it
		}
		if v.PostForm.Has(name) && clean(now) != clean(was) {
			changed, err = true, cmp.Or(err, v.set(&req, name, name))
		}
	}
	// One box takes the description, however long.
	if req.Text != nil && len(*req.Text) > rules.MaxText && strings.TrimSpace(v.field("detail")) == "" {
		req.Text, req.Detail = new(""), req.Text
	}
	return req, changed, err
}

// set gives one of a request's fields the value of a control.
func (v *visit) set(req *room.NeedRequest, field, control string) error {
	value := v.field(control)
	if plain := map[string]**string{"title": &req.Title, "text": &req.Text, "detail": &req.Detail, "for": &req.For, "to": &req.To, "item": &req.Item}[field]; plain != nil {
		*plain = &value
		return nil
	}
	switch field {
	case "priority":
		priority, err := strconv.Atoi(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(value)), "P"))
		if err != nil {
			return rules.Refuse(rules.Invalid, "%.20q is no priority.", value).Then("Give a number from 0 to 4.")
		}
		req.Priority = &priority
	case "defer":
		until, err := when.Deferral(value, v.room.Now().Time().In(v.zone()))
		req.Defer = &until
		return err
	case "after":
		req.After = new(v.refs(control))
	case "add-after":
		req.AddAfter = v.refs(control)
	case "remove-after":
		req.RemoveAfter = v.refs(control)
	case "tags":
		req.Tags = new(v.phrases(control))
	case "add-tags":
		req.AddTags = v.phrases(control)
	case "remove-tags":
		req.RemoveTags = v.phrases(control)
	case "files":
		req.Files = new(v.phrases(control))
	case "parent":
		req.Parent = new(v.ref(control))
	case "review":
		req.Review = new(value != "")
	case "ask-review", "waive-review":
		req.Review = new(field == "ask-review")
	case "epic":
		req.Epic = new(value != "")
	default:
		return rules.Refuse(rules.Invalid, "No change is chosen.").Then("Choose one from the list.")
	}
	return nil
}

func postNeed(v *visit) (outcome, error) {
	req, _, err := v.changes(blankForm())
	if err != nil {
		return outcome{}, err
	}
	r, err := v.caller().Need(v.Context(), req)
	o, err := receipt(r, err)
	if err == nil {
		o.Go = "/n/" + string(room.N(r.Need.N))
	}
	return o, err
}

// editNeed takes the whole form of a need, and the small ones that defer it or free it when it is stuck.
func editNeed(v *visit) (o outcome, err error) {
	w, err := v.editable()
	if err != nil {
		return o, err
	}
	req, changed, err := v.changes(formOf(w))
	if err != nil {
		return o, err
	}
	req.Edit, req.RemoveAfter, req.AddAfter = room.N(w.Need.N), v.refs("drop"), v.refs("instead")
	if o.Said = "Nothing was changed."; changed || len(req.RemoveAfter) > 0 {
		o, err = receipt(v.caller().Need(v.Context(), req))
	}
	if v.checked("whole") {
		o.Go = "/n/" + string(req.Edit)
	}
	return o, err
}

// changeSeveral makes one edit or ruling for each need that is ticked in a list, all or none.
func changeSeveral(v *visit) (outcome, error) {
	needs, do, value := v.refs("need"), v.field("do"), strings.TrimSpace(v.field("value"))
	if len(needs) == 0 {
		return outcome{}, rules.Refuse(rules.Invalid, "No need is ticked.").Then("Tick those to change.")
	}
	if at := slices.IndexFunc(changesOfSeveral, func(c change) bool { return c.Name == do }); at >= 0 && changesOfSeveral[at].Hint != "" && value == "" {
		return outcome{}, rules.Refuse(rules.Invalid, "That change needs a value.").Then("Give %s.", changesOfSeveral[at].Hint)
	}
	if slices.Contains(room.Rulings, do) {
		req := room.RuleRequest{Ruling: do, Need: needs[0], Also: needs[1:]}
		if do != rules.Invalidated && do != rules.Redirected && do != rules.Reopen {
			v.PostForm.Del("children") // its box is hidden
		}
		switch do {
		case rules.Assign:
			req.Seat = value
		case rules.Redirected:
			req.Next = room.Ref(value)
		}
		return v.rule(req)
	}
	req := room.NeedRequest{Edit: needs[0], Also: needs[1:]}
	if err := v.set(&req, do, "value"); err != nil {
		return outcome{}, err
	}
	return receipt(v.caller().Need(v.Context(), req))
}

// A change is one that several needs can get at once. One with a hint takes a value.
type change struct {
	Name, Label, Hint string
	Ruling            bool
}

var changesOfSeveral = []change{
	{"priority", "Set the priority to", "a number from 0 to 4", false},
	{"add-tags", "Add the tags", "tags, with commas between", false},
	{"remove-tags", "Remove the tags", "tags, with commas between", false},
	{"add-after", "Have them wait for", "the numbers of needs", false},
	{"remove-after", "Stop them waiting for", "the numbers of needs", false},
	{"parent", "Make them part of", "a need's number, or none", false},
	{"defer", "Defer them until", "a date, 3d, someday or now", false},
	{"for", "Offer them to the role", "a role, or all", false},
	{"to", "Offer them to the seat", "a handle, or all", false},
	{"ask-review", "Ask for a review", "", false},
	{"waive-review", "Ask for no review", "", false},
	{rules.Assign, "Assign them to", "a handle", true},
	{rules.Release, "Release them", "", true},
	{rules.Approve, "Approve them", "", true},
	{rules.Reject, "Send them back", "", true},
	{rules.Complete, "Close as complete", "", true},
	{rules.Invalidated, "Close as invalidated", "", true},
	{rules.Redirected, "Close in favour of", "a need's number", true},
	{rules.Reopen, "Reopen them", "", true},
	{rules.Extend, "Keep for another period", "", true},
}
