package remote

import (
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/plan"
	"dispatchroom/internal/when"
	"dispatchroom/room"
)

// spell writes out the paths and dates of a request, so that they mean on the server what they mean here.
func (s Seat) spell(request any) (err error) {
	switch req := request.(type) {
	case *room.NeedRequest:
		return s.spellNeed(req)
	case *room.PlanRequest:
		return s.spellPlan(req)
	case *room.ClaimRequest:
		req.Files, err = s.origin().Paths(req.Files)
	case *room.LedgerRequest:
		req.Since, err = spellSince(req.Since)
	case *room.LogRequest:
		req.Since, err = spellSince(req.Since)
	}
	return err
}

func (s Seat) spellNeed(req *room.NeedRequest) error {
	if req.Files != nil {
		paths, err := s.origin().Paths(*req.Files)
		if err != nil {
			return err
		}
		req.Files = new(append([]string{}, paths...)) // sent as null, an empty list would clear nothing
	}
	if req.Defer == nil {
		return nil
	}
	until, err := when.Deferral(*req.Defer, time.Now())
	req.Defer = &until
	return err
}

// spellPlan leaves the plan's text as it is, so that the room's refusals name the right line.
func (s Seat) spellPlan(req *room.PlanRequest) error {
	p, err := plan.Parse(req.Plan, req.Name)
	if err != nil {
		return err
	}
	origin, now := s.origin(), time.Now()
	req.Spelled = map[string]plan.Spelling{}
	for _, it := range p.Items {
		files, err := origin.Paths(it.Files)
		if err != nil {
			return plan.At(it.Line, err)
		}
		until, err := when.Deferral(it.Defer, now)
		if err != nil {
			return plan.At(it.Line, err)
		}
		if !slices.Equal(files, it.Files) || until != it.Defer {
			req.Spelled[it.Key] = plan.Spelling{Files: files, Defer: until}
		}
	}
	return nil
}

func spellSince(since string) (string, error) {
	if strings.TrimSpace(since) == "" {
		return "", nil
	}
	at, err := when.Since(since, time.Now())
	return at.String(), err
}
