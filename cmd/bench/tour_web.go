package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
)

// routes calls every route of the board but the unpaged list of all tasks, and every page of the desk.
func (t *tour) routes() {
	t.lap++
	var task struct{ ID string }
	board := func(method, path, body string) (answer []byte) {
		t.time("`"+method+" /board"+path+"`", func() { answer = t.web.board(method, strings.Replace(path, ":id", task.ID, 1), body) })
		return answer
	}
	check(json.Unmarshal(board("POST", "/tasks", fmt.Sprintf(`{"title":%q,"createdBy":"planner"}`, title(t.lap))), &task))
	board("PATCH", "/tasks/:id", `{"status":"in_progress","assignee":"builder"}`)
	board("GET", "/tasks?status=in_progress", "")
	board("POST", "/tasks/:id/notes", `{"author":"builder","content":"half way","type":"update"}`)
	board("GET", "/tasks/:id/notes", "")
	board("POST", "/tasks/:id/artifacts", `{"artifacts":[{"type":"branch","url":"limit","label":"the branch"}]}`)
	board("POST", "/tasks/:id/bump", "")
	board("POST", "/tasks/:id/review", `{"summary":"ready"}`)
	board("GET", "/review", "")
	board("POST", "/tasks/:id/reject", `{"reason":"no tests"}`)
	t.web.board("POST", "/tasks/"+task.ID+"/review", `{"summary":"with tests"}`)
	board("POST", "/tasks/:id/approve", `{}`)
	board("GET", "/tasks/:id", "")
	board("GET", "/tasks?status=done&assignee=builder", "")
	board("DELETE", "/tasks/:id", "")
	for _, page := range []string{
		"/", "/waiting", "/needs", "/needs/new", "/n/:need", "/stream", "/search?q=rate+limit", "/timeline", "/graph",
		"/needs?view=tree", "/n/:need/edit", "/n/:need/review", "/team", "/seats", "/seats/worker", "/seats/worker/consent", "/invite",
	} {
		t.time("desk `"+page+"`", func() { t.web.page(strings.Replace(page, ":need", t.thread[1:], 1)) })
	}
}

var formToken = regexp.MustCompile(`name="csrf" value="(\w+)"`)

// forms sends every form of the desk, as its script does.
func (t *tour) forms() {
	t.lap++
	lap, token := fmt.Sprint("lap-", t.lap), formToken.FindSubmatch(t.web.page("/invite"))[1]
	send := func(route, handle, fields string) (answer []byte) {
		req := must(http.NewRequest("POST", t.web.URL+strings.Replace(route, ":handle", handle, 1), strings.NewReader(fields+"&csrf="+string(token))))
		req.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/x-www-form-urlencoded"}}
		t.time("desk `POST "+route+"`", func() { answer = drain(t.web.client.Do(req)) })
		return answer
	}
	var posted struct{ Go string }
	check(json.Unmarshal(send("/needs", "", "title="+lap), &posted))
	output(t.command("rule", "invalidated", path.Base(posted.Go), "--as", "owner"))
	send("/post", "", "text="+lap)
	send("/post", "", "verb=ack&re="+t.worker.post("post", args{"text": lap, "panic": true, "to": "owner"})[1:])
	send("/pause", "", "seat=seat-2&text="+lap)
	send("/rule", "", "seat=seat-2&ruling=back_to_work")
	send("/invite", "", "ends=1d&handle=invited-"+lap)
	send("/seats/:handle/withdraw", "invited-"+lap, "")
	send("/answer", "", "text=Yes&re="+t.worker.post("status", args{"doing": lap, "note": "question"})[1:])
	send("/people", "", "handle="+lap)
	send("/seats/:handle/link", lap, "")
	send("/seats/:handle/revoke", lap, "")
	send("/seats/:handle/consent", "seat-3", "ends=100d&version="+string(grantVersion.FindSubmatch(t.web.page("/seats/seat-3/consent"))[1]))
	send("/seats/:handle/extend", "seat-4", "")
	send("/seats/:handle/code", "seat-6", "")
	t.careful.call("post", args{"text": lap}) // held as a draft
	send("/seats/:handle/approve", "careful", "request="+string(draftID.FindSubmatch(t.web.page("/waiting"))[1]))
}

var (
	draftID      = regexp.MustCompile(`name="request" value="([^"]+)"`)
	grantVersion = regexp.MustCompile(`name="version" value="(\d+)"`)
)
