package desk

import (
	"errors"

	"dispatchroom/internal/desk/seen"
	"dispatchroom/internal/desk/views"
	"dispatchroom/internal/plan"
	"dispatchroom/internal/text"
	"dispatchroom/room"
)

// A planForm is a pasted plan and, once it has been sent, what posting it would do.
type planForm struct {
	Text    string
	Preview *room.PlanResult
	Shown   []room.Planned
	Unshown int
	Counts  map[string]int // by outcome
	Sum     string         // of the text that the preview is of
	Seen    seen.Version   // of the plan's needs, no later than the preview
	Refusal *refusal       // why the last press posted nothing
}

func (f planForm) fill(p *page) {
	p.Title, p.Tab, p.template, p.Data = "Post a plan", "needs", "plan", f
}

func planPage(_ *visit, p *page) error {
	planForm{}.fill(p)
	return nil
}

// postPlan posts only what has been previewed, and otherwise answers with the preview.
func postPlan(v *visit) (outcome, error) {
	source := v.field("plan")
	if !v.checked("post") {
		return v.preview(source, nil)
	}
	if v.field("post") != planSum(source) {
		return v.preview(source, &refusal{Why: "You have changed the plan since its preview, so nothing was posted. This is what it would do now."})
	}
	posted, err := v.caller().Plan(v.Context(), room.PlanRequest{Plan: source})
	if _, stale := errors.AsType[*seen.Changed](err); stale {
		return v.preview(source, new(refusalOf(err)))
	}
	if err != nil {
		return outcome{}, err
	}
	return outcome{Said: "You posted the plan " + posted.Name + ".", Go: "/needs?view=tree&plan=" + posted.Name}, nil
}

// planSum is the same for a text and for what a page's box gives back of it.
func planSum(source string) string { return digest(text.Clean(source)) }

func (v *visit) preview(source string, why *refusal) (outcome, error) {
	const shown = 200
	parsed, err := plan.Parse(source, "")
	if err != nil {
		return outcome{}, err
	}
	form := planForm{Text: source, Sum: planSum(source), Refusal: why, Counts: map[string]int{}}
	if form.Seen, err = views.PlanVersion(v.Context(), v.room, parsed.Name); err != nil {
		return outcome{}, err
	}
	v.PostForm.Del("seen") // a preview is of the room as it is now
	if form.Preview, err = v.caller().Plan(v.Context(), room.PlanRequest{Plan: source, DryRun: true}); err != nil {
		return outcome{}, err
	}
	for _, need := range form.Preview.Needs {
		form.Counts[need.Outcome]++
		switch {
		case need.Outcome == room.PlannedUnchanged:
		case len(form.Shown) < shown:
			form.Shown = append(form.Shown, need)
		default:
			form.Unshown++
		}
	}
	return outcome{page: form.fill}, nil
}
