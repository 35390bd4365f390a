package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"dispatchroom/internal/mcptest"
)

// A tour times everything that users call in one room, a lap at a time.
type tour struct {
	*site
	chair, worker *server
	web           *web
	thread        string // the need whose thread is read
	lap           int
	names         []string
	times         map[string]*samples
}

func (s *site) tour() *tour {
	t := &tour{site: s, chair: s.agent("chair", "--chair"), worker: s.agent("worker"), times: map[string]*samples{}}
	output(s.command("invite", "scripted", "--person", "--as", "owner"))
	t.thread = t.chair.post("need", needArgs(0))
	t.worker.post("claim", args{"need": t.thread})
	for i := range 30 {
		t.worker.post("status", statusArgs(i))
	}
	t.worker.post("done", doneArgs(0))
	return t
}

func (t *tour) time(name string, fn func()) {
	if t.times[name] == nil {
		t.names, t.times[name] = append(t.names, name), &samples{}
	}
	t.times[name].time(fn)
}

// tools calls every tool. A lap leaves as many needs open as it found.
func (t *tour) tools() {
	t.lap++
	i := t.lap
	call := func(name string, s *server, a args) (text string) {
		tool, _, _ := strings.Cut(name, "(")
		t.time("tool `"+name+"`", func() { text = s.call(tool, a) })
		return text
	}
	need := mcptest.Seq(call("need", t.chair, args{"title": title(i), "text": needText, "priority": 0}))
	call("need(edit)", t.chair, args{"edit": need, "files": []string{"internal/limit"}})
	call("read_since", t.worker, nil)
	call("ledger(state=ready)", t.worker, args{"state": "ready"})
	call("claim", t.worker, nil)
	call("status", t.worker, statusArgs(i))
	call("post", t.worker, args{"text": fmt.Sprint("A thought on ", i), "re": t.thread})
	call("pause", t.worker, args{"direction": fmt.Sprint("Wait for ", i)})
	call("rule", t.chair, args{"ruling": "back_to_work", "seat": "worker"})
	call("join", t.worker, nil)
	call("release", t.worker, args{"why": "to time it"})
	call("claim(need)", t.worker, args{"need": need})
	call("done", t.worker, doneArgs(i))
	call("ledger", t.worker, nil)
	call("ledger(need)", t.worker, args{"need": t.thread})
	call("ledger(tag)", t.worker, args{"tag": topic(i), "state": "all"})
	call("ledger(holder)", t.worker, args{"holder": "seat-1"})
	call("ledger(query)", t.worker, args{"query": "rate limit " + topic(i)})
	call("ledger(query: two common words that never meet)", t.worker, args{"query": topic(0) + " " + topic(1)})
	call("ledger(query and a state that few matches have)", t.worker, args{"query": "rate limit", "state": "closed"})
	call("ledger(tag and a state that few of its needs have)", t.worker, args{"tag": topic(i), "state": "closed"})
}

// commands runs every command whose job does not take in the whole room.
func (t *tour) commands() {
	t.lap++
	run := func(line string, more ...string) (out string) {
		t.time("`dispatch "+line+"`", func() { out = output(t.command(append(strings.Fields(line), more...)...)) })
		return out
	}
	write := func(line string, more ...string) string { return run(line, append(more, "--as", "scripted")...) }
	chair := func(line string, more ...string) string { return run(line, append(more, "--as", "owner")...) }
	lap := fmt.Sprint("lap-", t.lap)
	need := mcptest.Seq(write("need", title(t.lap), "--priority", "0"))
	run("inbox", "--seat", "worker")
	write("claim")
	write("status", lap)
	write("release", "--why", lap)
	output(t.command("claim", need, "--as", "scripted"))
	write("done", "--shipped", lap, "--where", "main")
	write("post", lap, "--to", "worker")
	chair("pause", "seat-2", lap)
	chair("rule", "back_to_work", "--seat", "seat-2")
	chair("orient", lap)
	chair("invite", lap)
	chair("extend", "seat-3")
	chair("custody", "seat-3", "--autonomy", "run")
	chair("token", "seat-4")
	chair("config", "idle", "9h")
	run("ledger")
	run("show", need)
	run("log -n 20")
	run("roster")
	run("rooms")
	run("search", "rate limit "+topic(t.lap))
	run("checkpoint")
	run("receipt", need)

	var client *mcptest.Client
	t.time("`dispatch mcp`, from spawn to its seat's briefing", func() {
		client = must(mcptest.Spawn(t.command("mcp", "--seat", "seat-5")))
		must(client.Initialize())
		succeeded("join", client.Go("join", nil))
	})
	check(client.Close())
}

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
	board("DELETE", "/tasks/:id", "")
	for _, page := range []string{
		"/", "/waiting", "/needs", "/needs/new", "/n/:need", "/stream", "/search?q=rate+limit", "/timeline", "/graph",
		"/seats", "/seats/worker", "/seats/worker/consent", "/invite",
	} {
		t.time("desk `"+page+"`", func() { t.web.page(strings.Replace(page, ":need", t.thread[1:], 1)) })
	}
}

// laps takes some tours in turns.
func (b *bench) laps(tours ...*tour) {
	inTurns := func(laps int, lap func(*tour)) {
		for range max(laps, 3) {
			for _, t := range tours {
				lap(t)
			}
		}
	}
	inTurns(b.rounds/20, (*tour).tools)
	inTurns(b.rounds/50, (*tour).commands)
	for _, t := range tours {
		t.web = t.site.web()
	}
	inTurns(b.rounds/20, (*tour).routes)
}

const flat = 1.5

func (b *bench) scale(small, large *site) {
	base, big := small.tour(), large.tour()
	b.laps(base, big)
	against := fmt.Sprintf("at %d posts", smallRoom)
	for _, name := range base.names {
		b.times(name, big.times[name].median(), base.times[name].median(), against, atMost(flat))
	}
	peak := func(command string, large, small int) {
		ours, theirs := memory(large, "VmHWM"), memory(small, "VmHWM")
		b.row("Peak memory of `dispatch "+command+"`", mib(ours), against+" "+mib(theirs), float64(ours)/float64(theirs), atMost(flat))
	}
	peak("mcp", big.worker.pid, base.worker.pid)
	peak("serve", big.web.pid, base.web.pid)
}

func (b *bench) scaleSQLite() { b.scale(b.history(onSQLite, smallRoom), b.history(onSQLite, b.posts)) }

// quietly runs a command and discards what it prints.
func (s *site) quietly(arguments ...string) (took time.Duration, peak int64) {
	cmd := s.command(arguments...)
	cmd.Stdout = io.Discard
	start := time.Now()
	check(cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			check(err)
			return time.Since(start), peak
		case <-time.After(50 * time.Millisecond):
			peak = max(peak, memory(cmd.Process.Pid, "VmHWM"))
		}
	}
}
