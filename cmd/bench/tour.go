package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"dispatchroom/internal/mcptest"
)

// A tour times everything that users call in one room, a lap at a time.
type tour struct {
	*site
	chair, worker *server
	careful       *server // each of whose posts is held as a draft
	web           *web
	thread        string // the need whose thread is read
	lap           int
	names         []string
	times         map[string]*samples
}

func (s *site) tour() *tour {
	t := &tour{site: s, chair: s.agent("chair", "--chair", "--tools", "all"), worker: s.agent("worker"), careful: s.agent("careful", "--autonomy", "review"), times: map[string]*samples{}}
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
	if !slices.Contains(t.names, name) {
		t.names, t.times[name] = append(t.names, name), cmp.Or(t.times[name], &samples{})
	}
	t.times[name].time(fn)
}

// tools calls every tool; [bench.filters] has the rest of the ledger's filters. A lap leaves as many needs open as it found.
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
	call("claim", t.worker, nil)
	call("status", t.worker, statusArgs(i))
	call("post", t.worker, args{"text": fmt.Sprint("A thought on ", i), "re": t.thread})
	call("pause", t.worker, args{"direction": fmt.Sprint("Wait for ", i)})
	call("rule", t.chair, args{"ruling": "back_to_work", "seat": "worker"})
	call("join", t.worker, nil)
	call("release", t.worker, args{"why": fmt.Sprint("to time lap ", i)})
	call("claim(need)", t.worker, args{"need": need})
	call("done", t.worker, doneArgs(i))
	call("ledger", t.worker, nil)
	call("ledger(need)", t.worker, args{"need": t.thread})
	call("ledger(tag, state=all)", t.worker, args{"tag": topic(i), "state": "all"})
	call("ledger(query)", t.worker, args{"query": "rate limit " + topic(i)})
	call("ledger(query: one old need, by a rare word among common ones)", t.worker, args{"query": fmt.Sprint("rate limit endpoint ", 10+i%40)})
	call("ledger(query: three words that no post has)", t.worker, args{"query": fmt.Sprintf("w%dsocket r%dconnect b%doff", i, i, i)})
	call("ledger(query: two common words that never meet)", t.worker, args{"query": topic(0) + " " + topic(1)})
	call("ledger(query and a state that few matches have)", t.worker, args{"query": "rate limit", "state": "closed"})
	call("ledger(tag and a state that few of its needs have)", t.worker, args{"tag": topic(i), "state": "closed"})
	call("ledger(state=aging)", t.worker, args{"state": "aging"})

	name := fmt.Sprint("lap-", i)
	call("plan", t.chair, args{"plan": planOf(name, 0, 3, 3)})
	call("need(edit of two)", t.chair, args{"edit": name + "/need-1," + name + "/need-2", "add_tags": []string{name}, "priority": 0})
	call("claim(tag)", t.worker, args{"tag": name})
	call("done(claim)", t.worker, doneAndClaimArgs(i))
	t.worker.post("release", args{"why": name})
	t.chair.post("need", args{"edit": name + "/need-2", "priority": 4})
	call("claim(parent)", t.worker, args{"parent": name + "/need-0"})
	t.chair.post("rule", args{"ruling": "invalidated", "need": name + "/need-0", "children": true})

	task := mcptest.Seq(call("board_create_task", t.chair, args{"title": fmt.Sprint("Try the board ", i), "createdBy": "chair"}))
	call("board_update_task", t.chair, args{"id": task, "status": "in_progress"})
	call("board_list_tasks", t.chair, args{"status": "in_progress"})
	call("board_add_note", t.chair, args{"taskId": task, "author": "chair", "content": "half way", "type": "update"})
	call("board_add_artifact", t.chair, args{"taskId": task, "artifacts": []args{{"type": "branch", "url": "limit", "label": "the branch"}}})
	call("board_bump", t.chair, args{"taskId": task})
	call("board_submit_for_review", t.chair, args{"taskId": task, "summary": "ready"})
	t.chair.post("rule", args{"ruling": "invalidated", "need": task})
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
	inTurns(b.rounds/50, (*tour).forms)
}

// flat is the most by which something may grow with the room, and count as not growing.
const flat = 2

// scale tours two rooms in turns. A search has the floor for its measure, and a command that searches has none.
func (b *bench) scale(small, large *site) {
	base, big, floor := small.tour(), large.tour(), b.warmFloor()
	b.laps(base, big)
	var write samples
	for i := range b.rounds {
		write.time(func() { floor.call("write", args{"text": title(i)}) })
	}
	against := fmt.Sprintf("at %d posts", smallRoom)
	for _, name := range base.names {
		took := big.times[name].median()
		switch {
		case strings.Contains(name, "dispatch search"):
			b.times(name, took, base.times[name].median(), against, goal{})
		case strings.Contains(name, "query") || strings.Contains(name, "/search"):
			b.times(name, took, write.median(), "floor", atMost(searchGoal))
		default:
			b.times(name, took, base.times[name].median(), against, atMost(flat))
		}
	}
	peak := func(command string, large, small int) {
		ours, theirs := memory(large, "VmHWM"), memory(small, "VmHWM")
		b.row("Peak memory of `dispatch "+command+"`", mib(ours), against+" "+mib(theirs), float64(ours)/float64(theirs), goal{})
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
