package room

import (
	"context"
	"errors"
	"os"

	"dispatchroom/internal/engine"
	"dispatchroom/internal/plan"
	"dispatchroom/internal/submit"
	"dispatchroom/room/record"
)

// A PlanRequest posts a tree of needs, all or none. Posting a plan again adds its new keys,
// and gives its open needs those fields that have changed in the plan since it was last posted.
type PlanRequest struct {
	Plan     string `json:"plan"`          // YAML or JSON, as docs/plans.md describes it
	Name     string `json:"name,omitzero"` // for a plan that has none of its own
	DryRun   bool   `json:"dryRun,omitzero"`
	Reviewed bool   `json:"reviewed,omitzero"`

	// Spelled has, by key, what a client on another machine has made of a need's files and deferral.
	Spelled map[string]plan.Spelling `json:"spelled,omitempty"`
}

// A PlanResult says what posting a plan did or, for a dry run, would do.
type PlanResult struct {
	Notices
	Name     string      `json:"name"`
	DryRun   bool        `json:"dryRun,omitzero"`
	Needs    []Planned   `json:"needs"`            // in the order of the plan
	Absent   []Planned   `json:"absent,omitempty"` // live needs whose keys the plan no longer has; they stay as they are
	Cautions []string    `json:"cautions,omitempty"`
	Shape    *plan.Shape `json:"shape,omitzero"` // a dry run's
	Tally    Tally       `json:"tally"`
}

// Planned is one need of a plan.
type Planned = plan.Planned

// The values of [Planned.Outcome].
const (
	PlannedNew       = plan.New
	PlannedChanged   = plan.Changed
	PlannedUnchanged = plan.Unchanged
	PlannedKept      = plan.Kept // it has changed in the plan, and is left as it is since it is not open
)

var errDryRun = errors.New("a dry run keeps nothing")

// Plan posts a plan.
func (c *Caller) Plan(ctx context.Context, req PlanRequest) (*PlanResult, error) {
	p, err := plan.Parse(req.Plan, req.Name)
	if err != nil {
		return nil, err
	}
	requests := map[*plan.Item]NeedRequest{}
	for _, it := range p.Items {
		if spelled, ok := req.Spelled[it.Key]; ok {
			it.Files, it.Defer = spelled.Files, spelled.Defer
		}
		requests[it], err = c.cleanNeed(NeedRequest{
			Title: &it.Title, Text: &it.Text, Detail: &it.Detail, For: &it.For, To: &it.To, Priority: &it.Priority,
			Files: &it.Files, Tags: &it.Tags, Item: &it.Item, Review: &it.Review, Epic: &it.Epic, Defer: &it.Defer,
		})
		if err != nil {
			return nil, plan.At(it.Line, err)
		}
		it.Files = *requests[it].Files
	}
	res := &PlanResult{}
	post := func(c *Caller, write func(context.Context, func(*engine.Tx, *Seat) error) error) error {
		return write(ctx, func(t *engine.Tx, me *Seat) error {
			posting := c.posting(t, requests)
			posting.Reviewed, posting.DryRun = req.Reviewed || req.DryRun, req.DryRun
			if err := posting.Post(t, me, p); err != nil {
				return err
			}
			*res = PlanResult{
				Notices: c.receipt(t, &submit.Outcome{}).Notices, Name: p.Name, DryRun: req.DryRun,
				Needs: posting.Needs, Absent: posting.Absent, Cautions: posting.Cautions, Tally: t.Head.Tally,
			}
			if req.DryRun {
				return errDryRun
			}
			return nil
		})
	}
	if !req.DryRun {
		return result(res, post(c, c.session().Write))
	}
	if err = post(c, c.session().Amend); errors.Is(err, ErrNoRoom) {
		err = inEmptyRoom(func(owner *Caller) error { return post(owner, owner.session().Write) })
		res.Room = c.Room().Name()
	}
	if !errors.Is(err, errDryRun) {
		return nil, err
	}
	res.Shape = p.Shape()
	return res, nil
}

// posting has a plan's needs made, and cautioned, as single ones are.
func (c *Caller) posting(t *engine.Tx, requests map[*plan.Item]NeedRequest) *plan.Posting {
	ref := func(n int64) Ref {
		if n == 0 {
			return ""
		}
		return N(n)
	}
	return &plan.Posting{
		Caller:  c.session(),
		Caution: func(post *record.Post, n *Need) string { return caution(t, post, n) + needCaution(t, post, n) },
		Entry: func(it *plan.Item, edit, parent int64, after []int64) (*record.Entry, error) {
			req := requests[it]
			req.Edit, req.Parent, req.After = ref(edit), new(ref(parent)), &[]Ref{}
			for _, n := range after {
				*req.After = append(*req.After, N(n))
			}
			return c.needEntry(t, req.Edit, req)
		},
	}
}

// inEmptyRoom calls fn with the owner of a room that lasts only as long.
func inEmptyRoom(fn func(owner *Caller) error) error {
	home, err := os.MkdirTemp("", "dispatch-")
	if err != nil {
		return engine.Explain(err)
	}
	defer func() { _ = os.RemoveAll(home) }() // it holds nothing of the user's
	r, err := Open(Options{Home: home, Room: "empty"})
	if err != nil {
		return err
	}
	return errors.Join(fn(r.As(Owner, record.ViaCLI)), r.Close())
}
