package board

import (
	"testing"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

func TestALateClaimDoesNotTakeWorkOutOfReview(t *testing.T) {
	s := newSite(t)
	path := s.create()
	s.patch(path, `{"status":"in_progress","assignee":"api"}`, "in_progress", "api")
	s.want(200, "POST", path+"/review", `{"summary":"Ready"}`)
	s.refused(409, "PATCH", path, `{"status":"in_progress","assignee":"web"}`, "api")
	s.patch(path, `{"status":"in_progress"}`, "in_progress", "api")
}

func TestALateClaimDoesNotReopenAFinishedTask(t *testing.T) {
	s := newSite(t)
	path := s.create()
	s.patch(path, `{"status":"in_progress","assignee":"api"}`, "in_progress", "api")
	s.patch(path, `{"status":"done"}`, "done", "api")
	for _, body := range []string{`{"status":"in_progress","assignee":"web"}`, `{"status":"in_progress","assignee":"api"}`, `{"status":"in_progress","title":"Mine"}`} {
		s.refused(409, "PATCH", path, body, "set its status to open first")
	}
	s.patch(path, `{"status":"open","assignee":null}`, "open", "")
	s.patch(path, `{"status":"in_progress","assignee":"web"}`, "in_progress", "web")
}

func TestTheBoardReopensNothingThatASeatFinishedOrAChairJudged(t *testing.T) {
	s := newSite(t)
	_, api := s.seat("api")
	rule := func(ruling, path string) string {
		must(s.owner.Rule(t.Context(), room.RuleRequest{Ruling: ruling, Need: ref(path)}))(t)
		return path
	}
	finished := s.create()
	check(t, s.claim(api, finished))
	s.finish(api, finished)
	const inReview, byChair = `"status":"in_review","assignee":"api"`, "by a chair's ruling"
	for path, words := range map[string]string{
		finished:                                "finished by the seat api",
		rule(rules.Approve, s.create(inReview)): byChair,
		rule(rules.Complete, s.create()):        byChair,
		rule(rules.Invalidated, s.create()):     byChair,
	} {
		for _, body := range []string{
			`{"status":"in_progress","assignee":"web"}`, `{"status":"in_progress"}`, `{"status":"open"}`, `{"status":"blocked"}`, `{"status":"in_review"}`,
			`{"assignee":"web"}`, `{"status":"done","assignee":"web"}`,
		} {
			s.refused(409, "PATCH", path, body, words)
		}
		s.refused(409, "POST", path+"/review", `{"summary":"Ready"}`, words)
		s.refused(409, "POST", path+"/reject", `{"reason":"Broke"}`, words)
		// The worker's own last word may come late too, and changes nothing.
		s.patch(path, `{"status":"done"}`, "done", s.get(path).Assignee)
	}
}

func TestARetriedNoteDoesNotBringBackWordsThatAreGone(t *testing.T) {
	s := newSite(t)
	path := s.create()
	for key, remove := range map[string]func(room.Ref){
		"struck":   func(post room.Ref) { must(s.owner.Post(t.Context(), room.PostRequest{Verb: "strike", Re: post}))(t) },
		"redacted": func(post room.Ref) { must(s.owner.Redact(t.Context(), post))(t) },
	} {
		send := func() answer {
			return s.want(201, "POST", path+"/notes", `{"author":"api","content":"hunter2","type":"finding"}`, "Idempotency-Key", key)
		}
		first := parse[tasks.Note](t, send().body)
		remove(room.Ref(first.ID))
		before, again := s.posts(), send()
		first.Content = ""
		equal(t, "the answer once it is "+key, parse[tasks.Note](t, again.body), first)
		equal(t, "whether it was replayed", again.header.Get("Idempotent-Replayed"), "true")
		equal(t, "the posts after the retry", s.posts(), before)
		equal(t, "the task's notes", len(s.get(path).Notes), 0)
	}
}
