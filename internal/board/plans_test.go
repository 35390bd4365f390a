package board

import (
	"strings"
	"testing"

	"dispatchroom/room"
)

func TestNoTokenTakesOrFinishesAParentBeforeItsChildren(t *testing.T) {
	s := newSite(t)
	chair, _ := s.as(room.TokenRequest{Handle: "lead", Chair: true, Autonomy: "run"})
	for _, c := range []struct {
		epic  bool
		cause string
	}{{true, "is an epic"}, {false, "has live children"}} {
		parent := s.post(room.NeedRequest{Title: new("Parent"), Epic: &c.epic})
		child := s.post(room.NeedRequest{Title: new("Child"), Parent: new(ref(parent))})
		for _, client := range []*site{s, chair} {
			client.refused(409, "PATCH", parent, `{"status":"in_progress"}`, c.cause)
			client.refused(409, "PATCH", parent, `{"status":"done"}`, "has live children")
			client.refused(409, "DELETE", parent, "", "dispatch rule invalidated")
			client.refused(409, "PATCH", child, `{"dependencies":["`+string(ref(parent))+`"]}`, "cycle")
		}
		s.refused(409, "POST", parent+"/review", `{"summary":"s"}`, c.cause)
		s.patch(child, `{"status":"done"}`, "done", "")
		s.is(s.get(parent), map[bool]string{true: "done", false: "open"}[c.epic], "")
	}
}

func TestADeferralGatesASeatsClaim(t *testing.T) {
	s := newSite(t)
	api, _ := s.seat("api")
	api.refused(409, "PATCH", s.post(room.NeedRequest{Title: new("Later"), Defer: new("someday")}), `{"status":"in_progress"}`, "deferred")
}

func TestNoTokenFinishesWorkThatHasNotLanded(t *testing.T) {
	s := newSite(t)
	must(s.owner.Configure(t.Context(), "land", "main"))(t)
	chair, _ := s.as(room.TokenRequest{Handle: "lead", Chair: true, Autonomy: "run"})
	token, api := s.seat("api")
	path := s.post(room.NeedRequest{Title: new("Tiles"), Review: new(true)})
	check(t, s.claim(api, path))
	must(api.Done(t.Context(), room.DoneRequest{Shipped: "tiles", Commit: strings.Repeat("a", 40)}))(t)

	// An approval clears only the review.
	s.is(chair.task(200, "POST", path+"/approve", `{}`), "in_review", "api")
	equal(t, "what it awaits", s.need(path).Awaits(), "landing")
	for _, client := range []*site{s, chair} {
		client.refused(409, "PATCH", path, `{"status":"done"}`, "land")
	}
	s.refused(409, "POST", path+"/approve", `{}`, "land")

	// Sent back, it still has commits, which the board cannot name.
	s.rule(room.RuleRequest{Ruling: "reject", Need: ref(path), Text: "Not yet"})
	token.refused(409, "PATCH", path, `{"status":"done"}`, "its commit is on main")
	chair.refused(403, "PATCH", path, `{"status":"done"}`, "only a person")
	token.patch(path, `{"status":"open"}`, "open", "")
	s.refused(409, "PATCH", path, `{"status":"done"}`, "have not landed")
}
