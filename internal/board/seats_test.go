package board

import (
	"fmt"
	"strings"
	"testing"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/importer/load"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

func (s *site) claim(c *room.Caller, path string) error {
	_, err := c.Claim(s.t.Context(), room.ClaimRequest{Need: ref(path)})
	return err
}

func (s *site) finish(c *room.Caller, path string) {
	s.t.Helper()
	must(c.Done(s.t.Context(), room.DoneRequest{Need: ref(path), Shipped: "the work", Where: "main"}))(s.t)
}

func (s *site) rule(req room.RuleRequest) {
	s.t.Helper()
	must(s.owner.Rule(s.t.Context(), req))(s.t)
}

func said(task tasks.Task) (all string) {
	for _, note := range task.Notes {
		all += fmt.Sprintf("[%s %s: %s]", note.Type, note.Author, note.Content)
	}
	return all
}

func TestABylineIsNeverASeatsSignature(t *testing.T) {
	s := newSite(t)
	_, api := s.seat("api")
	path := "/tasks/" + s.task(201, "POST", "/tasks", `{"title":"T","createdBy":"owner","status":"in_progress","assignee":"api"}`).ID
	s.want(201, "POST", path+"/notes", `{"author":"api","content":"c","type":"update"}`)
	var from []string
	for _, post := range must(s.room.Thread(t.Context(), room.ThreadRequest{Need: ref(path)}))(t).Posts {
		equal(t, "the signer", post.Seat+" "+string(post.Via), "board board")
		from = append(from, post.Byline())
	}
	equal(t, "bylines", strings.Join(from, ", "), "owner (via board), owner (via board), api (via board)")
	equal(t, "the holder", s.need(path).HolderName(), "api (via board)")
	_, err := api.Done(t.Context(), room.DoneRequest{Need: ref(path), Shipped: "s", Where: "w"})
	equal(t, "the seat's done", room.CodeOf(err), rules.Conflict)
}

func TestTheSharedTokenLeavesASeatsClaimAlone(t *testing.T) {
	s := newSite(t)
	_, api := s.seat("api")
	path := s.create()
	check(t, s.claim(api, path))
	s.is(s.get(path), "in_progress", "api")
	for _, body := range []string{`{"status":"in_progress","assignee":"api"}`, `{"status":"in_progress"}`, `{"status":"done"}`, `{"status":"open"}`, `{"assignee":"web"}`, `{"title":"Mine"}`} {
		s.refused(409, "PATCH", path, body, "held by the seat api")
	}
	for _, route := range []string{"/review", "/approve", "/reject"} {
		s.refused(409, "POST", path+route, `{"summary":"s","reason":"r"}`, "held by the seat api")
	}
	s.refused(409, "DELETE", path, "", "held by the seat api")

	s.want(201, "POST", path+"/notes", `{"author":"lead","content":"How goes it?","type":"question"}`)
	must(api.Status(t.Context(), room.StatusRequest{Doing: "No key", Note: "blocker"}))(t)
	s.is(s.get(path), "blocked", "api")
	s.finish(api, path)
	equal(t, "notes", said(s.get(path)), "[question lead: How goes it?][blocker api: No key][update api: Done: the work (main)]")
	s.patch(path, `{"status":"done","assignee":"api","title":"Renamed"}`, "done", "api")
	equal(t, "who did it", s.need(path).HolderName(), "api")
}

func TestTheSharedTokenPassesNoReview(t *testing.T) {
	s := newSite(t)
	path := s.post(room.NeedRequest{Review: new(true)})
	s.patch(path, `{"status":"in_progress","assignee":"api"}`, "in_progress", "api")
	s.refused(403, "PATCH", path, `{"status":"done"}`, "posted with review")
	s.is(s.task(200, "POST", path+"/review", `{"summary":"Ready"}`), "in_review", "api")
	s.refused(403, "POST", path+"/approve", `{"approvedBy":"owner"}`, "posted with review")
	s.refused(403, "PATCH", path, `{"assignee":"web"}`, "posted with review")
	s.refused(403, "DELETE", path, "", "posted with review")
	s.rule(room.RuleRequest{Ruling: "approve", Need: ref(path)})
	s.is(s.get(path), "done", "api")
}

func TestAPauseHoldsUntilAChairRules(t *testing.T) {
	s := newSite(t)
	own, api := s.seat("api")
	seats, bylines := s.create(), s.create(`"status":"in_progress"`, `"assignee":"web"`)
	check(t, s.claim(api, seats))
	equal(t, "at work", s.list("/tasks?status=in_progress"), bylines+seats)
	must(s.owner.Pause(t.Context(), room.PauseRequest{Seat: "api", Direction: "Stop"}))(t)
	s.is(s.get(seats), "blocked", "api")
	for _, status := range tasks.Statuses {
		s.refused(409, "PATCH", seats, `{"status":"`+status+`"}`, "until a chair rules")
		own.refused(409, "PATCH", seats, `{"status":"`+status+`"}`, "paused")
	}
	must(s.owner.Pause(t.Context(), room.PauseRequest{All: true, Direction: "All stop"}))(t)
	equal(t, "paused", s.list("/tasks?status=blocked"), bylines+seats)
	s.refused(409, "PATCH", bylines, `{"status":"in_progress"}`, "The room is paused")
	s.refused(409, "DELETE", bylines, "", "The room is paused")
	s.want(201, "POST", bylines+"/notes", `{"author":"web","content":"Stopped","type":"update"}`)
	s.rule(room.RuleRequest{Ruling: "back_to_work", All: true})
	s.patch(bylines, `{"status":"done"}`, "done", "web")
	s.is(s.get(seats), "blocked", "api")
}

func TestAnAssigneeAddressesAnOpenTask(t *testing.T) {
	s := newSite(t)
	_, api := s.seat("api")
	path := s.create(`"assignee":"web"`)
	for _, name := range []string{"web", "Zoë Q", "host"} {
		s.patch(path, `{"assignee":"`+name+`"}`, "open", name)
		equal(t, "another's claim", room.CodeOf(s.claim(api, path)), rules.Forbidden)
	}
	s.patch(path, `{"assignee":"API"}`, "open", "API")
	check(t, s.claim(api, path))

	taken := s.create(`"assignee":"web"`)
	s.patch(taken, `{"status":"in_progress","assignee":"ui"}`, "in_progress", "ui")
	s.rule(room.RuleRequest{Ruling: "release", Need: ref(taken)})
	s.is(s.get(taken), "open", "")
	s.patch(s.post(room.NeedRequest{To: new("api")}), `{"status":"in_progress"}`, "in_progress", "api")
}

func TestDependenciesGateSeatsAndNoPatch(t *testing.T) {
	s := newSite(t)
	_, api := s.seat("api")
	first := s.create()
	on := `"dependencies":["nowhere","` + string(ref(first)) + `"]`
	second, third := s.create(on), s.create(on)
	equal(t, "an early claim", room.CodeOf(s.claim(api, second)), rules.Conflict)
	s.patch(third, `{"status":"in_progress"}`, "in_progress", "")
	s.refused(409, "PATCH", first, `{"dependencies":["`+string(ref(second))+`"]}`, "cycle")
	s.patch(first, `{"status":"done"}`, "done", "")
	s.want(200, "DELETE", first, "")
	check(t, s.claim(api, second)) // clearing finished work away strands nothing

	other, next := s.post(room.NeedRequest{}), s.post(room.NeedRequest{Text: new("Instead")})
	must(s.owner.Need(t.Context(), room.NeedRequest{Edit: ref(third), After: &[]room.Ref{ref(other)}}))(t)
	equal(t, "after a seat's edit", fmt.Sprint(s.get(third).Dependencies), fmt.Sprint("[nowhere ", ref(other), "]"))
	s.list("/tasks")
	s.rule(room.RuleRequest{Ruling: "redirected", Need: ref(other), Next: ref(next)})
	if listed := s.want(200, "GET", "/tasks?status=in_progress", "").body; !strings.Contains(listed, `["nowhere","`+string(ref(next))+`"]`) {
		t.Fatalf("the list has not followed a redirection: %s", listed)
	}
	s.patch(other, `{"status":"done"}`, "done", "")
	equal(t, "a closed need's ruling", s.need(other).Ruling, rules.Redirected)
}

func TestASeatsTokenIsHeldToTheRoomsRules(t *testing.T) {
	s := newSite(t)
	api, _ := s.seat("api")
	web, _ := s.seat("web")
	chair, _ := s.as(room.TokenRequest{Handle: "chair", Chair: true, Autonomy: "run"})
	path := api.create()
	equal(t, "createdBy", s.get(path).CreatedBy, "api")
	web.refused(403, "PATCH", path, `{"title":"Mine"}`, "Only its author")
	web.refused(409, "PATCH", path, `{"status":"done"}`, "Claim it first")
	web.refused(403, "PATCH", path, `{"status":"in_progress","assignee":"api"}`, "Only a chair")
	web.patch(path, `{"status":"in_progress","assignee":"web","tags":["mine"]}`, "in_progress", "web")
	web.patch(path, `{"status":"in_progress"}`, "in_progress", "web")
	equal(t, "the holder", s.need(path).HolderName(), "web")
	api.refused(409, "PATCH", path, `{"status":"in_progress","assignee":"api"}`, "held by web")
	api.refused(409, "PATCH", path, `{"status":"done","title":"Half"}`, "held by web")
	api.refused(403, "DELETE", path, "", "Only a chair")
	web.patch(path, `{"status":"blocked"}`, "blocked", "web")
	web.patch(path, `{"status":"in_progress"}`, "in_progress", "web")
	web.patch(path, `{"assignee":null}`, "open", "")
	chair.patch(path, `{"assignee":"api"}`, "open", "api")
	web.refused(403, "PATCH", path, `{"status":"in_progress"}`, "addressed to api")
	api.patch(path, `{"status":"in_progress"}`, "in_progress", "api")
	chair.patch(path, `{"assignee":"web"}`, "in_progress", "web")

	web.want(201, "POST", path+"/notes", `{"author":"owner","content":"Found","type":"finding"}`)
	s.is(web.task(200, "POST", path+"/review", `{"summary":"Ready","artifacts":[{"type":"branch","url":"b","label":"l"}]}`), "in_review", "web")
	web.refused(403, "POST", path+"/approve", "", "Only a chair")
	s.is(chair.task(200, "POST", path+"/reject", `{"reason":"No tests"}`), "in_progress", "web")
	web.patch(path, `{"status":"in_review"}`, "in_review", "web")
	task := s.is(chair.task(200, "POST", path+"/approve", `{"approvedBy":"owner"}`), "done", "web")
	equal(t, "notes", said(task), "[finding web: Found][update web: Ready][update chair: Rejected by chair: No tests][update chair: Approved by chair]")
	equal(t, "addedBy", task.Artifacts[0].AddedBy, "web")
	chair.refused(409, "PATCH", path, `{"status":"open"}`, "final")
	web.want(200, "POST", path+"/bump", "")
	equal(t, "score", web.task(200, "POST", path+"/bump", "").Score, 2)

	s.is(s.get(api.create(`"status":"done"`)), "done", "api")
	spare := s.create()
	chair.want(200, "DELETE", spare, "")
	s.want(404, "GET", spare, "")
	must(s.owner.Revoke(t.Context(), "web"))(t)
	web.refused(401, "GET", "/tasks", "", "revoked")
}

func TestTheAutonomyDialHoldsABoardRequest(t *testing.T) {
	s := newSite(t)
	api, _ := s.as(room.TokenRequest{Handle: "api"})
	first, second := s.create(), s.create()
	api.patch(first, `{"status":"in_progress"}`, "in_progress", "api")
	api.refused(403, "PATCH", first, `{"status":"done"}`, "dispatch approve api")
	must(s.owner.Approve(t.Context(), room.ApproveRequest{Handle: "api"}))(t)
	s.is(s.get(first), "done", "api")

	api.patch(second, `{"status":"in_progress"}`, "in_progress", "api")
	api.refused(403, "POST", second+"/review", `{"summary":"Ready"}`, "NOT POSTED")
	_, err := s.owner.Approve(t.Context(), room.ApproveRequest{Handle: "api"})
	equal(t, "approving half a request", room.CodeOf(err), rules.NotFound)
	s.is(api.task(200, "POST", second+"/review", `{"summary":"Ready","reviewed":true}`), "in_review", "api")
}

func TestImportedTasksKeepTheirIDs(t *testing.T) {
	s := newSite(t)
	fresh := s.create()
	const made, changed = record.Time(1700000000000), record.Time(1700000900000)
	tasks := []load.Task{
		{ID: "01ARZ3NDEKTSV4RRFFQ69G5FAV", Title: "Old", By: "lead", Assignee: "api", State: rules.InReview, Created: made, Updated: changed, Score: 3,
			Notes:     []load.Note{{ID: "n1", By: "api", Type: "finding", Text: "Seen", At: made}},
			Artifacts: []load.Artifact{{Artifact: record.Artifact{Type: "url", URL: "u", Label: "l"}, At: made}}},
		{ID: string(room.N(s.need(fresh).N)), Title: "Numbered", By: "lead", State: rules.Open, Created: changed, After: []int{0}, Dependencies: []string{"01ARZ3NDEKTSV4RRFFQ69G5FAV"}},
	}
	must(load.Import(t.Context(), s.owner, load.Request{Tracker: load.BoardTracker, Len: 2, Task: func(i int) (*load.Task, error) { return &tasks[i], nil }}))(t)
	old, numbered := "/tasks/"+tasks[0].ID, "/tasks/"+tasks[1].ID
	equal(t, "the imported task", s.want(200, "GET", old, "").body,
		`{"id":"01ARZ3NDEKTSV4RRFFQ69G5FAV","title":"Old","status":"in_review","assignee":"api","tags":[],"dependencies":[],"createdBy":"lead",`+
			`"createdAt":"2023-11-14T22:13:20.000Z","updatedAt":"2023-11-14T22:28:20.000Z",`+
			`"notes":[{"id":"n1","author":"api","content":"Seen","type":"finding","createdAt":"2023-11-14T22:13:20.000Z"}],`+
			`"artifacts":[{"type":"url","url":"u","label":"l","addedAt":"2023-11-14T22:13:20.000Z"}],"score":3}`)
	equal(t, "newest first", s.list("/tasks"), fresh+numbered+old)
	equal(t, "an id that looks like a number", s.get(numbered).Title, "Numbered")
	if task := s.is(s.task(200, "POST", old+"/approve", ""), "done", "api"); task.UpdatedAt <= changed {
		t.Fatalf("updatedAt stayed at %s", task.UpdatedAt)
	}
}
