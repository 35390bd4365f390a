package board

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// stamped replaces the ids and times in a body, once they have the right form.
func stamped(body string) string {
	body = regexp.MustCompile(`"id":"[0-7][0-9A-HJKMNP-TV-Z]{25}"`).ReplaceAllString(body, `"id":ID`)
	return regexp.MustCompile(`At":"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"`).ReplaceAllString(body, `At":T`)
}

func TestShapes(t *testing.T) {
	s := newSite(t)
	equal(t, "an empty board", s.want(200, "GET", "/tasks", "").body, `{"tasks":[],"count":0}`)
	equal(t, "a bare task", stamped(s.want(201, "POST", "/tasks", `{"title":" Bare\n","createdBy":" lead "}`, "Content-Type", "text/plain").body),
		`{"id":ID,"title":"Bare","status":"open","tags":[],"dependencies":[],"createdBy":"lead","createdAt":T,"updatedAt":T,"notes":[],"artifacts":[],"score":0}`)

	path := s.create(`"description":" <b>Why</b> "`, `"status":"blocked"`, `"assignee":" Zoë Q "`, `"tags":[" A ","a","a",""]`, `"dependencies":[" nowhere "]`)
	made := s.get(path)
	equal(t, "a new task's updatedAt", made.UpdatedAt, made.CreatedAt)
	equal(t, "its id", made.ID, record.ULID(s.need(path).ID))
	const note = `{"id":ID,"author":"api","content":"Seen","type":"finding","createdAt":T}`
	equal(t, "a note", stamped(s.want(201, "POST", path+"/notes", `{"author":" api ","content":" Seen ","type":"finding"}`).body), note)
	s.want(201, "POST", path+"/artifacts", `{"artifacts":[{"type":"url","url":" u ","label":" l "},{"type":"diff","url":"v","label":"m","addedBy":"web"}]}`)
	whole := `{"id":ID,"title":"Work","description":"<b>Why</b>","status":"blocked","assignee":"Zoë Q","tags":[" A ","a","a",""],"dependencies":[" nowhere "],` +
		`"createdBy":"lead","createdAt":T,"updatedAt":T,"notes":[` + note + `],"artifacts":[{"type":"url","url":"u","label":"l","addedAt":T},` +
		`{"type":"diff","url":"v","label":"m","addedAt":T,"addedBy":"web"}],"score":1}`
	bumped := s.want(200, "POST", path+"/bump", "").body
	equal(t, "a whole task", stamped(bumped), whole)
	for _, name := range []string{path, "/" + made.ID, strings.ToLower(path), "/tasks/" + s.need(path).ID, fmt.Sprint("/tasks/", s.need(path).N)} {
		equal(t, name, s.want(200, "GET", name, "").body, bumped)
	}
	equal(t, "the notes", stamped(s.want(200, "GET", path+"/notes", "").body), `{"notes":[`+note+`],"count":1}`)
}

func TestFixedMessagesComeInOrder(t *testing.T) {
	s := newSite(t)
	task := s.create()
	for _, c := range [][4]string{
		{"POST", "/tasks", ``, "title is required"},
		{"POST", "/tasks", `{"title":"  ","status":"x"}`, "title is required"},
		{"POST", "/tasks", `{"title":"T","createdBy":" ","status":"x"}`, "createdBy is required"},
		{"POST", "/tasks", `{"title":"T","createdBy":"lead","status":"claimed"}`, "invalid status: claimed"},
		{"PATCH", task, `{"title":"","status":"x"}`, "invalid status: x"},
		{"PATCH", task, `{"status":null}`, "invalid status: null"},
		{"PATCH", task, `{"status":7}`, "invalid status: 7"},
		{"PATCH", task, `{"title":" ","status":"done"}`, "title cannot be empty"},
		{"PATCH", task, `{"title":null}`, "title cannot be empty"},
		{"POST", task + "/notes", `{"type":"x"}`, "author is required"},
		{"POST", task + "/notes", `{"author":"api","type":"x"}`, "content is required"},
		{"POST", task + "/notes", `{"author":"api","content":"c","type":"x"}`, "invalid note type: x"},
		{"POST", task + "/notes", `{"author":"api","content":"c"}`, "invalid note type: undefined"},
		{"POST", task + "/artifacts", `{}`, "artifacts array is required and must not be empty"},
		{"POST", task + "/artifacts", `{"artifacts":[]}`, "artifacts array is required and must not be empty"},
		{"POST", task + "/artifacts", `{"artifacts":"u"}`, "artifacts array is required and must not be empty"},
		{"POST", task + "/artifacts", `{"artifacts":[{"type":"x"}]}`, "invalid artifact type: x"},
		{"POST", task + "/artifacts", `{"artifacts":[{"type":"url"}]}`, "artifact url is required"},
		{"POST", task + "/artifacts", `{"artifacts":[{"type":"url","url":"u","label":"l"},{"type":"url","url":"u"}]}`, "artifact label is required"},
		{"POST", task + "/review", `{"artifacts":[{"type":"x"}]}`, "summary is required"},
		{"POST", task + "/review", `{"summary":"s","artifacts":[{"type":"x"}]}`, "invalid artifact type: x"},
		{"POST", task + "/reject", `{"rejectedBy":"lead"}`, "reason is required"},

		{"POST", "/tasks", `{"title":"T"`, "the body is not valid JSON: it ends too early"},
		{"POST", "/tasks", `{"title":"T","title":"U"}`, "the body is not valid JSON: duplicate object member name at byte 13"},
		{"POST", "/tasks", "{\"title\":\"\xff\"}", "the body is not valid JSON: invalid UTF-8 at byte 10"},
		{"POST", "/tasks", `[]`, "the body must be a JSON object"},
		{"POST", "/tasks", `{"title":7}`, "title must be a string"},
		{"PATCH", task, `{"status":"done","tags":"auth"}`, "tags must be an array of strings"},
		{"PATCH", task, `{"dependencies":["a",7]}`, "dependencies.1 must be a string"},
		{"POST", task + "/artifacts", `{"artifacts":["u"]}`, "artifacts.0 must be an object"},
	} {
		equal(t, c[2], s.message(400, c[0], c[1], c[2]), c[3])
	}
	s.want(201, "POST", "/tasks", "\uFEFF{\"title\":\"T\",\r\n\"createdBy\":\"lead\",\"status\":null,\"tags\":null}\r\n")
}

func TestLimitsRefuseTheWholeRequest(t *testing.T) {
	s := newSite(t)
	task := s.create()
	many := `["x"` + strings.Repeat(`,"x"`, rules.MaxList) + `]`
	s.refused(400, "PATCH", task, `{"status":"done","title":"`+strings.Repeat("é", 501)+`"}`, "the limit is 500")
	s.refused(400, "PATCH", task, `{"status":"done","tags":`+many+`}`, "the limit is 200")
	s.refused(400, "PATCH", task, `{"dependencies":`+many+`}`, "the limit is 200")
	s.refused(400, "POST", task+"/review", `{"artifacts":[{"type":"url","url":"u","label":"l"}],"summary":"`+strings.Repeat("x", rules.MaxDetail+1)+`"}`, "the limit is 262144")
	s.is(s.get(task), "open", "")
	equal(t, "artifacts", len(s.get(task).Artifacts), 0)
}

func TestUnknownIDsAndRoutes(t *testing.T) {
	s := newSite(t)
	deleted := s.create()
	equal(t, "DELETE", s.want(200, "DELETE", deleted, "").body, `{"deleted":true}`)
	equal(t, "its ruling", s.need(deleted).Ruling, rules.Invalidated)
	equal(t, "the board", s.list("/tasks")+s.list("/tasks?status=done"), "")
	for _, id := range []string{string(ref(deleted)), "01ARZ3NDEKTSV4RRFFQ69G5FAV", "nonsense", "1", "%00", "%ff"} {
		for _, r := range routes() {
			if path, has := strings.CutPrefix(r.path, "/board"); has && strings.Contains(path, "{id}") {
				equal(t, r.method+path, s.message(404, r.method, strings.Replace(path, "{id}", id, 1), "{}"), "task not found")
			}
		}
	}
	s.refused(404, "GET", "/tasks/1/nothing", "", "no such route")
	equal(t, "Allow", s.want(405, "PUT", "/tasks/1", "{}").header.Get("Allow"), "GET, PATCH, DELETE")
}

func TestListsAndFilters(t *testing.T) {
	s := newSite(t)
	a := s.create(`"tags":["auth"]`, `"assignee":"api"`)
	b := s.create(`"tags":["Auth"]`, `"status":"done"`, `"assignee":"api"`)
	c := s.create(`"tags":["ui","auth"]`, `"status":"in_progress"`, `"assignee":"web"`)
	for query, want := range map[string]string{
		"": c + b + a, "?status=&tag=&assignee=": c + b + a, "?status=done": b, "?status=in_progress": c, "?status=nonsense": "",
		"?tag=auth": c + a, "?assignee=api": b + a, "?assignee=API": "", "?assignee=api&tag=auth&status=open": a, "?assignee=web&status=open": "",
	} {
		equal(t, query, s.list("/tasks"+query), want)
	}
	equal(t, "a filter with a semicolon", s.list("/tasks?tag=auth;ui"), "")
	s.refused(400, "GET", "/tasks?tag=100%", "", "%25")
	s.patch(c, `{"status":"in_review"}`, "in_review", "web")
	s.patch(a, `{"status":"in_review"}`, "in_review", "api")
	equal(t, "reviews", s.list("/review"), a+c)
	s.want(200, "POST", c+"/bump", "")
	equal(t, "reviews after a change", s.list("/review"), c+a)
}

func TestPatch(t *testing.T) {
	s := newSite(t)
	path := s.create(`"description":"Old"`, `"assignee":"api"`, `"tags":["a"]`, `"dependencies":["x"]`)
	last := s.get(path)
	for _, step := range []struct {
		body   string
		change func(*tasks.Task)
	}{
		{`{"title":" New ","id":7,"createdBy":"web","score":9,"notes":"x","artifacts":1}`, func(k *tasks.Task) { k.Title = "New" }},
		{`{"tags":["b","c"],"dependencies":["y"]}`, func(k *tasks.Task) { k.Tags, k.Dependencies = []string{"b", "c"}, []string{"y"} }},
		{`{"description":null,"assignee":null}`, func(k *tasks.Task) { k.Description, k.Assignee = "", "" }},
		{`{"status":"done","description":"Again"}`, func(k *tasks.Task) { k.Status, k.Description = "done", "Again" }},
		{`{"tags":null,"dependencies":null,"title":"Finished"}`, func(k *tasks.Task) { k.Tags, k.Dependencies, k.Title = []string{}, []string{}, "Finished" }},
		{`{"assignee":"web"}`, func(k *tasks.Task) { k.Assignee = "web" }},
	} {
		got := s.task(200, "PATCH", path, step.body)
		if got.UpdatedAt <= last.UpdatedAt {
			t.Fatalf("%s left updatedAt at %s", step.body, got.UpdatedAt)
		}
		step.change(&last)
		if last.UpdatedAt = got.UpdatedAt; !reflect.DeepEqual(got, last) {
			t.Fatalf("%s:\n got %+v\nwant %+v", step.body, got, last)
		}
	}
	before := s.posts()
	s.patch(path, `{}`, "done", "web")
	equal(t, "posts after an empty PATCH", s.posts(), before)
}

func TestAnyStatusMayFollowAnyOther(t *testing.T) {
	s := newSite(t)
	for _, assignee := range []string{"", "api"} {
		for _, from := range tasks.Statuses {
			for _, to := range tasks.Statuses {
				path := s.create(`"status":"`+from+`"`, `"assignee":"`+assignee+`"`)
				s.is(s.get(path), from, assignee)
				if from == "done" && to == "in_progress" {
					continue // a late claim
				}
				before := s.posts()
				s.patch(path, `{"status":"`+to+`"}`, to, assignee)
				equal(t, "entries for one change", s.posts()-before, 1)
			}
		}
	}
}

func TestReviewApproveReject(t *testing.T) {
	s := newSite(t)
	path := s.create(`"status":"in_progress"`, `"assignee":"api"`)
	for _, step := range [][5]string{
		{"review", `{"summary":" Ready ","reviewedBy":"api","artifacts":[{"type":"branch","url":"b","label":"l","addedBy":"web"}]}`, "in_review", "api", "Ready"},
		{"reject", `{"reason":"No tests","rejectedBy":"lead"}`, "open", "lead", "Rejected by lead: No tests"},
		{"review", `{"summary":"Again","artifacts":[{"type":"report","url":"r","label":"l"}]}`, "in_review", "unknown", "Again"},
		{"approve", `{"approvedBy":"lead","comment":"Good"}`, "done", "lead", "Approved by lead: Good"},
		{"reject", `{"reason":"Broke"}`, "open", "unknown", "Rejected by unknown: Broke"},
		{"approve", ``, "done", "unknown", "Approved by unknown"},
	} {
		notes := len(s.get(path).Notes)
		task := s.is(s.task(200, "POST", path+"/"+step[0], step[1]), step[2], "api")
		equal(t, "notes", len(task.Notes), notes+1)
		note := task.Notes[notes]
		equal(t, "the note", note.Type+" "+note.Author+" "+note.Content, "update "+step[3]+" "+step[4])
	}
	artifacts := s.get(path).Artifacts
	equal(t, "addedBy", artifacts[0].AddedBy+" "+artifacts[1].AddedBy, "api unknown")
}

func TestNotesAndLongText(t *testing.T) {
	s := newSite(t)
	long := strings.Repeat("wörds \\\"and\\\" lines\\n", 1000) + "end"
	want := parse[string](t, `"`+long+`"`)
	path := s.create(`"description":"`+long+`"`, `"status":"in_progress"`)
	equal(t, "detail", must(s.room.Thread(t.Context(), room.ThreadRequest{Need: ref(path)}))(t).Work.Detail, want)
	for _, content := range []string{long, "same", "same"} {
		s.want(201, "POST", path+"/notes", `{"author":"api","type":"blocker","content":"`+content+`"}`)
	}
	task := s.is(s.get(path), "in_progress", "")
	equal(t, "description", task.Description, want)
	equal(t, "notes", len(task.Notes), 3)
	equal(t, "the first note", task.Notes[0].Content, want)
	equal(t, "a shorter description", s.task(200, "PATCH", path, `{"description":"Short"}`).Description, "Short")
}

// race sends 16 requests at once.
func (s *site) race(request func(i int) answer) []answer {
	answers := make([]answer, 16)
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() { answers[i] = request(i) })
	}
	all.Wait()
	for _, a := range answers {
		check(s.t, a.err)
	}
	return answers
}

func TestOneOfSixteenClaimsWins(t *testing.T) {
	s := newSite(t)
	for range 20 {
		path := s.create()
		answers := s.race(func(i int) answer {
			return s.send("PATCH", "/board"+path, fmt.Sprintf(`{"status":"in_progress","assignee":"agent-%d","title":"Of agent-%[1]d"}`, i))
		})
		task := s.get(path)
		equal(t, "the title", task.Title, "Of "+task.Assignee)
		for i, a := range answers {
			if fmt.Sprint("agent-", i) == task.Assignee {
				equal(t, "the winner's status", a.status, 200)
			} else if a.status != 409 || !strings.Contains(a.body, task.Assignee+" (via board)") {
				t.Fatalf("a loser got %d %s", a.status, a.body)
			}
		}
	}
}

func TestClaimsAreTrackedPerByline(t *testing.T) {
	s := newSite(t)
	path := s.create(`"status":"blocked"`)
	s.patch(path, `{"status":"in_progress","assignee":"api"}`, "in_progress", "api")
	s.patch(path, `{"status":"in_progress","assignee":"api"}`, "in_progress", "api")
	s.patch(path, `{"status":"blocked"}`, "blocked", "api")
	s.refused(409, "PATCH", path, `{"status":"in_progress","assignee":"web"}`, "held by api (via board)")
	s.patch(path, `{"status":"in_progress"}`, "in_progress", "api")
	s.patch(path, `{"assignee":"web"}`, "in_progress", "web")
	s.refused(409, "PATCH", path, `{"status":"in_progress","assignee":"api"}`, "held by web (via board)")
}

func TestRacingBumpsEachSeeTheirOwnScore(t *testing.T) {
	s := newSite(t)
	path := s.create()
	var scores []int64
	for _, a := range s.race(func(int) answer { return s.send("POST", "/board"+path+"/bump", "") }) {
		scores = append(scores, parse[tasks.Task](t, a.body).Score)
	}
	slices.Sort(scores)
	equal(t, "scores", fmt.Sprint(scores), "[1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]")
}

func TestIdempotencyKey(t *testing.T) {
	s := newSite(t)
	const body, key = `{"title":"Once","createdBy":"lead"}`, "Idempotency-Key"
	answers := s.race(func(int) answer { return s.send("POST", "/board/tasks", body, key, "k1") })
	replays := 0
	for _, a := range answers {
		equal(t, "a retry", fmt.Sprint(a.status, a.body), fmt.Sprint(201, answers[0].body))
		replays += len(a.header.Values("Idempotent-Replayed"))
	}
	equal(t, "replays", replays, 15)
	path := s.list("/tasks")
	s.want(422, "POST", "/tasks", `{"title":"Other","createdBy":"lead"}`, key, "k1")
	s.want(400, "POST", "/tasks", body, key, strings.Repeat("k", 256))
	s.want(400, "POST", path+"/notes", `{}`, key, "/notes") // a refusal does not use its key up

	for _, c := range []struct {
		status             int
		method, tail, body string
	}{
		{201, "POST", "/notes", `{"author":"api","content":"c","type":"update"}`}, {200, "POST", "/bump", ""},
		{200, "POST", "/review", `{"summary":"s"}`}, {200, "DELETE", "", ""},
	} {
		first := s.want(c.status, c.method, path+c.tail, c.body, key, c.tail+c.method)
		before := s.posts()
		equal(t, "the retry of "+c.tail, s.want(c.status, c.method, path+c.tail, c.body, key, c.tail+c.method).body, first.body)
		equal(t, "posts", s.posts(), before)
	}
	api, _ := s.seat("api")
	equal(t, "the same key from another seat", api.task(201, "POST", "/tasks", body, key, "k1").CreatedBy, "api")
}

func TestEveryRouteNeedsACredential(t *testing.T) {
	s := newSite(t)
	id := string(ref(s.create()))
	nobody := *s
	nobody.token = ""
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for _, r := range append(routes(), route{method: "GET", path: "/board"}, route{method: "PUT", path: "/board/no/such/route"}) {
		path := strings.Replace(strings.TrimPrefix(r.path, "/board"), "{id}", id, 1)
		for _, header := range []string{"", "Bearer", "Bearer wrong", sharedToken, basic("board:"), basic("board:wrong"), "Bearer dr_owner_00"} {
			nobody.want(401, r.method, path, `{"title":"T","createdBy":"lead"}`, "Authorization", header)
		}
	}
	for _, header := range []string{"bearer " + sharedToken, "BEARER  " + sharedToken, basic("board:" + sharedToken)} {
		nobody.want(200, "GET", "/tasks", "", "Authorization", header)
	}
	s.want(403, "POST", "/tasks", `{"title":"T","createdBy":"lead"}`, "Origin", "https://elsewhere.example", "Content-Type", "text/plain")
}

func TestOpenAPIDescribesTheRoutes(t *testing.T) {
	s := newSite(t)
	var served, listed []string
	for _, r := range routes() {
		served = append(served, r.method+" "+r.path)
	}
	d := parse[description](t, s.want(200, "GET", "/openapi.json", "").body)
	for path, methods := range d.Paths {
		for method := range methods {
			listed = append(listed, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(served)
	slices.Sort(listed)
	equal(t, "routes", fmt.Sprint(listed), fmt.Sprint(served))

	type schema struct {
		Enum       []string
		Properties map[string]any
	}
	all := parse[struct {
		Components struct{ Schemas map[string]schema }
	}](t, string(openAPI)).Components.Schemas
	for name, words := range map[string][]string{"Status": tasks.Statuses, "NoteType": tasks.NoteTypes, "ArtifactType": tasks.ArtifactTypes} {
		equal(t, name, fmt.Sprint(all[name].Enum), fmt.Sprint(words))
	}
	for name, b := range map[string]any{
		"NewTask": createBody{}, "TaskChange": updateBody{}, "NewNote": noteBody{}, "NewArtifact": artifactBody{}, "NewArtifacts": artifactsBody{},
		"Review": reviewBody{}, "Approval": approveBody{}, "Rejection": rejectBody{}, "Plain": plainBody{},
	} {
		keys := 0
		for _, field := range reflect.VisibleFields(reflect.TypeOf(b)) {
			if key := field.Tag.Get("json"); key != "" {
				keys++
				equal(t, name+" has "+key, all[name].Properties[key] != nil, true)
			}
		}
		equal(t, "the members of "+name, len(all[name].Properties), keys)
	}
	if validate(t, "#/components/schemas/Task", `{"id":"x"}`) == nil {
		t.Fatal("the schema of a task takes anything")
	}
}

func FuzzBody(f *testing.F) {
	for _, seed := range []string{`{"title":"T","status":"open","tags":["a"],"assignee":null}`, `{"summary":"s","artifacts":[{"type":7,"url":"u"}]}`, "\uFEFF[", `{"type":{"a":[1]}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		for _, b := range []body{&createBody{}, &noteBody{}, &reviewBody{}, &approveBody{}, &rejectBody{}} {
			if err := decode(doc, b); err == nil {
				b.request()
			} else if len(err.Error()) > 200 {
				t.Fatalf("the refusal of %q is %q", doc, err)
			}
		}
	})
}
