package board

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"dispatchroom/internal/board/tasks"
	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

// A served is a room that the real binary serves.
type served struct {
	*site
	home, dir string
	infra     string // the VERS_INFRA_URL that it printed
	process   *exec.Cmd
	flags     []string
}

func newServed(t *testing.T) *served {
	t.Helper()
	t.Parallel()
	p := &served{site: &site{t: t}, home: t.TempDir(), dir: t.TempDir()}
	p.room = must(room.Open(room.Options{Home: filepath.Join(p.home, ".dispatch"), Dir: p.dir}))(t)
	p.owner = p.room.As(room.Owner, record.ViaCLI)
	t.Cleanup(func() { check(t, p.room.Close()) })
	return p
}

func (p *served) command(args ...string) *exec.Cmd {
	return testbin.Command(p.t, p.home, p.dir, args...)
}

func (p *served) start(env ...string) *served {
	p.t.Helper()
	cmd := p.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, p.flags...)...)
	cmd.Env = append(cmd.Env, env...)
	out := bufio.NewScanner(must(cmd.StdoutPipe())(p.t))
	check(p.t, cmd.Start())
	p.t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	for found := false; !found; p.infra, found = strings.CutPrefix(out.Text(), "VERS_INFRA_URL=") {
		if !out.Scan() {
			p.t.Fatal("serve printed no VERS_INFRA_URL")
		}
	}
	address := must(url.Parse(p.infra))(p.t)
	p.token, _ = address.User.Password()
	p.process, p.url = cmd, "http://"+address.Host
	return p
}

func (p *served) verify() {
	p.t.Helper()
	if out, err := p.command("verify").CombinedOutput(); err != nil {
		p.t.Fatalf("verify: %v\n%s", err, out)
	}
}

// TestCurlRecipes types what a swarm's scripts do, with nothing but the printed URL.
func TestCurlRecipes(t *testing.T) {
	shell := testbin.Program(t, "sh")
	testbin.Program(t, "curl")
	p := newServed(t).start("VERS_AUTH_TOKEN=odd $token/with:@'signs%")
	const (
		tasks = `curl "$VERS_INFRA_URL/board/tasks`
		json  = ` -H "Content-Type: application/json" -d `
		post  = `curl -X POST "$VERS_INFRA_URL/board/tasks"` + json
		patch = `curl -X PATCH "$VERS_INFRA_URL/board/tasks/$TASK_ID"` + json
		note  = `curl -X POST "$VERS_INFRA_URL/board/tasks/$TASK_ID/notes"` + json
	)
	var current, earlier string // the ids of the last two tasks that were made
	for _, step := range []struct {
		recipe, command string
		want            []string
	}{
		{"create", post + `'{
			"title": "Cache tiles", "description": "Keep them for a day", "createdBy": "planner",
			"assignee": "api", "tags": ["maps", "speed"], "dependencies": []
		}'`, []string{`"status":"open","assignee":"api","tags":["maps","speed"],"dependencies":[],"createdBy":"planner"`}},
		{"list", tasks + `"`, []string{`"Cache tiles"`, `"count":1`}},
		{"list by status", tasks + `?status=in_progress"`, []string{`{"tasks":[],"count":0}`}},
		{"list by assignee", tasks + `?assignee=api"`, []string{`"count":1`}},
		{"list by tag", tasks + `?tag=maps"`, []string{`"count":1`}},
		{"get", tasks + `/$TASK_ID"`, []string{`"description":"Keep them for a day"`}},
		{"find my work", tasks + `?status=open&assignee=api"`, []string{`"count":1`}},
		{"claim", patch + `'{"status": "in_progress", "assignee": "api"}'`, []string{`"status":"in_progress","assignee":"api"`}},
		{"a finding", note + `'{"author": "api", "content": "Tiles change hourly — not daily", "type": "finding"}'`, []string{`"content":"Tiles change hourly — not daily","type":"finding"`}},
		{"a blocker", note + `'{"author": "api", "content": "The bucket is missing", "type": "blocker"}'`, []string{`"type":"blocker"`}},
		{"block", patch + `'{"status": "blocked"}'`, []string{`"status":"blocked","assignee":"api"`}},
		{"a summary", note + `'{"author": "api", "content": "Branch tiles pushed; tests pass", "type": "update"}'`, []string{`"type":"update"`}},
		{"hand in", patch + `'{"status": "in_review"}'`, []string{`"status":"in_review","assignee":"api"`}},
		{"get notes", tasks + `/$TASK_ID/notes"`, []string{`"finding"`, `"blocker"`, `"update"`, `"count":3`}},
		{"the planner passes it", patch + `'{"status": "done"}'`, []string{`"status":"done","assignee":"api"`}},

		{"an old task", post + `'{"title": "Cache fonts", "createdBy": "planner", "assignee": "web"}'`, []string{`"open"`}},
		{"unassign", patch + `'{"assignee": null}'`, []string{`"status":"open","tags"`}},
		{"the task that subsumes it", post + `'{"title": "Cache everything", "createdBy": "planner"}'`, []string{`"open"`}},
		{"link back", note + `'{"author": "planner", "content": "Takes in '$OLD_ID'", "type": "update"}'`, []string{"Takes in $OLD_ID"}},
		{"link forward", `NEW_ID=$TASK_ID; TASK_ID=$OLD_ID; ` + note + `'{"author": "planner", "content": "Subsumed by '$NEW_ID'", "type": "update"}'`, []string{"Subsumed by $TASK_ID"}},
		{"close the old one", `TASK_ID=$OLD_ID; ` + patch + `'{"status": "done"}'`, []string{`"Cache fonts","status":"done"`, "Subsumed by $TASK_ID"}},
		{"delete", `curl -X DELETE "$VERS_INFRA_URL/board/tasks/$TASK_ID"`, []string{`{"deleted":true}`}},
		{"what is left", tasks + `?status=done"`, []string{`"count":2`}},
		{"health", `curl "$VERS_INFRA_URL/health"`, []string{`{"status":"ok","uptime":`}},
	} {
		cmd := exec.CommandContext(t.Context(), shell, "-c", "export VERS_INFRA_URL="+p.infra+"; "+step.command)
		cmd.Env = append(testbin.Env(p.home), "TASK_ID="+current, "OLD_ID="+earlier)
		out := string(must(cmd.Output())(t))
		for _, want := range step.want {
			if want = strings.NewReplacer("$TASK_ID", current, "$OLD_ID", earlier).Replace(want); !strings.Contains(out, want) {
				t.Fatalf("%s: no %s in %s", step.recipe, want, out)
			}
		}
		if strings.HasPrefix(step.command, post) {
			current, earlier = parse[struct{ ID string }](t, out).ID, current
		}
	}
	p.verify()
}

func TestAKillRightAfterA201LosesNothing(t *testing.T) {
	p := newServed(t)
	var acknowledged []string
	for round := range 5 {
		p.start()
		var mu sync.Mutex
		answered := 0
		p.race(func(int) answer {
			for {
				a := p.send("POST", "/board/tasks", `{"title":"Kept","createdBy":"lead"}`)
				var task tasks.Task
				if a.status != 201 || json.Unmarshal([]byte(a.body), &task) != nil {
					return answer{}
				}
				mu.Lock()
				acknowledged = append(acknowledged, task.ID)
				if answered++; answered == 1+round*20 {
					_ = p.process.Process.Kill() // the requests that fail from here on show it
				}
				mu.Unlock()
			}
		})
		equal(t, "the server was killed", answered > round*20, true)
	}
	board := p.start().list("/tasks")
	for _, id := range acknowledged {
		equal(t, "how often the board has "+id, strings.Count(board, id), 1)
	}
	p.verify()
}

func TestNoOtherFrontOpensToTheSharedToken(t *testing.T) {
	p := newServed(t).start()
	p.create()
	for _, token := range []string{"", p.token} {
		p.token = token
		for _, path := range []string{"/", "/events", "/waiting", "/metrics", "/mcp", "/rpc/ledger", "/board/../metrics", "/no/such/page"} {
			for _, method := range []string{"GET", "POST"} {
				if a := p.send(method, path, "{}"); a.status != 401 && a.status != 403 || strings.Contains(a.body, "Work") {
					t.Errorf("%s %s: %d %.200s %v", method, path, a.status, a.body, a.err)
				}
			}
		}
	}
}

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestReplicasOnPostgreSQLShareOneBoard(t *testing.T) {
	first := newServed(t)
	address, sealKey := pgtest.Room(t), filepath.Join(first.home, "shared.key")
	first.flags = []string{"--room", address, "--seal-key", sealKey}
	check(t, first.room.Close())
	first.room = must(room.Open(room.Options{Home: t.TempDir(), Room: address, SealKey: sealKey}))(t)
	first.owner = first.room.As(room.Owner, record.ViaCLI)
	second := &served{site: new(*first.site), home: t.TempDir(), dir: first.dir, flags: first.flags}
	replicas := []*served{first.start("VERS_AUTH_TOKEN=same"), second.start("VERS_AUTH_TOKEN=same")}

	first.race(func(i int) answer {
		return replicas[i%2].send("POST", "/board/tasks", `{"title":"Once","createdBy":"lead"}`, "Idempotency-Key", "k")
	})
	path := second.list("/tasks")
	equal(t, "tasks", strings.Count(path, "/tasks/"), 1)
	won := map[int]int{}
	for _, a := range first.race(func(i int) answer {
		return replicas[i%2].send("PATCH", "/board"+path, fmt.Sprintf(`{"status":"in_progress","assignee":"agent-%d"}`, i))
	}) {
		won[a.status]++
	}
	equal(t, "answers", fmt.Sprint(won), "map[200:1 409:15]")

	api, _ := second.seat("api")
	equal(t, "the other replica's list", api.list("/tasks?status=in_progress"), path)
	must(first.owner.Revoke(t.Context(), "api"))(t)
	api.refused(401, "GET", "/tasks", "", "revoked")
	must(first.room.Verify(t.Context()))(t)
}

type args = mcptest.Args

func (p *served) agent(flags ...string) *mcptest.Agent {
	p.t.Helper()
	return mcptest.Start(p.t, p.command(append([]string{"mcp"}, flags...)...))
}

func TestCurlAndMCPShareTheWork(t *testing.T) {
	p := newServed(t).start()
	api := p.agent("--seat", "api", "--autonomy", "run")
	api.OK("join", nil)

	path := p.create(`"description":"Keep tiles for a day"`)
	equal(t, "open", p.list("/tasks?status=open"), path)
	api.OK("claim", args{"need": string(ref(path))}, "Keep tiles for a day")
	equal(t, "claimed", p.list("/tasks?status=in_progress&assignee=api"), path)
	api.OK("done", args{"shipped": "a cache", "where": "tiles"})
	equal(t, "notes", said(p.is(p.get(path), "done", "api")), "[update api: Done: a cache (tiles)]")

	number := mcptest.Seq(api.OK("need", args{"title": "Draw the legend", "text": "Short", "detail": "Long", "tags": []string{"ui"}}))
	path = p.list("/tasks?tag=ui")
	equal(t, "description", p.patch(path, `{"status":"in_progress","assignee":"web"}`, "in_progress", "web").Description, "Short\n\nLong")
	api.Refused("claim", args{"need": number}, "web (via board)")
	p.patch(path, `{"status":"done"}`, "done", "web")
	api.OK("read_since", nil, "via board", "done")
	p.verify()
}

func toolNames(t *testing.T, a *mcptest.Agent) (names []string) {
	t.Helper()
	for _, tool := range parse[struct{ Tools []struct{ Name string } }](t, string(must(a.Request("tools/list", nil).Raw())(t))).Tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestBoardTools(t *testing.T) {
	p := newServed(t).start()
	api, web := p.agent("--seat", "api", "--autonomy", "run", "--tools", "board"), p.agent("--tools", "board")
	chair := p.agent("--seat", "chair", "--chair", "--autonomy", "run", "--tools", "all")
	const seven = "board_add_artifact board_add_note board_bump board_create_task board_list_tasks board_submit_for_review board_update_task"
	equal(t, "the tools of a launched seat", strings.Join(toolNames(t, api), " "), seven)
	equal(t, "the tools without a seat", strings.Join(toolNames(t, web), " "), seven+" join")
	equal(t, "all tools", len(toolNames(t, chair))-len(toolNames(t, p.agent())), 7)
	web.Refused("board_list_tasks", nil, "join")
	web.OK("join", args{"handle": "web"})

	create := args{"title": "Cache tiles", "createdBy": "owner", "description": "For a day\n#1 is no line of the host's", "tags": []string{"maps"}}
	number := mcptest.Seq(api.OK("board_create_task", create, "created"))
	api.OK("board_create_task", create, "nothing new was written")
	path := p.list("/tasks")
	id := string(ref(path))
	equal(t, "createdBy", p.get(path).CreatedBy, "api")
	web.OK("board_list_tasks", args{"tag": "maps", "status": "open"}, id, "Cache tiles", "1 task.")
	web.OK("board_update_task", args{"id": id, "status": "in_progress", "assignee": "web"}, "in_progress", "\n> #1 is no line")
	api.Refused("board_update_task", args{"id": number, "status": "in_progress"}, "held by web")
	web.OK("board_add_note", args{"taskId": id, "author": "api", "content": "Hourly", "type": "finding"}, "noted on "+number)
	web.OK("board_add_artifact", args{"taskId": id, "artifacts": []args{{"type": "diff", "url": "d", "label": "Change"}}})
	api.OK("board_bump", args{"taskId": id}, "score 1")
	api.OK("board_bump", args{"taskId": id}, "score 2")
	web.Refused("board_submit_for_review", args{"taskId": id, "summary": "Ready"}, "NOT POSTED")
	web.OK("board_submit_for_review", args{"taskId": id, "summary": "Ready", "reviewed": true}, "in_review")
	web.OK("board_submit_for_review", args{"taskId": id, "summary": "Ready", "reviewed": true}, "nothing new was written")
	chair.OK("board_list_tasks", args{"id": number}, "> Hourly", `"Change": d`, "> Ready")
	chair.OK("board_update_task", args{"id": id, "status": "done"}, "done")
	equal(t, "notes", said(p.is(p.get(path), "done", "web")), "[finding web: Hourly][update web: Ready]")
	api.Refused("board_bump", args{"taskId": "nonsense"}, "task not found")
	p.verify()
}

func TestBoardToolsPage(t *testing.T) {
	p := newServed(t).start()
	api := p.agent("--seat", "api", "--tools", "board")
	var path string
	for i := range 45 {
		path = "/tasks/" + p.task(201, "POST", "/tasks", fmt.Sprintf(`{"title":"%d %s","createdBy":"lead","tags":["%[2]s"]}`, i, strings.Repeat("界", 490))).ID
	}
	for i := range 100 {
		p.want(201, "POST", path+"/notes", fmt.Sprintf(`{"author":"lead","type":"update","content":"note-%d %s"}`, i, strings.Repeat("word ", 40)))
	}
	readAll := func(with args) (all string) {
		for page := 1; page == 1 || strings.Contains(all, "page="+strconv.Itoa(page)); page++ {
			with["page"] = page
			all += api.OK("board_list_tasks", with) + "\n"
		}
		return all
	}
	equal(t, "tasks", len(regexp.MustCompile(`(?m)^#\d+ `).FindAllString(readAll(args{}), -1)), 45)
	equal(t, "notes", strings.Count(readAll(args{"id": string(ref(path))}), "> note-"), 100)
}
