package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"dispatchroom/internal/mcptest"
)

// A rival is a task tracker behind MCP, with n tasks of which every third comes after the one before.
type rival struct {
	name  string
	start func() *exec.Cmd
	// calls returns the tool and arguments that create, claim, note and list what is ready in round i.
	calls func(i int) [4]toolCall
}

type toolCall struct {
	tool string
	args args
}

var rivalCalls = [4]string{"create", "claim", "note", "ready"}

// peerCommand runs one of the installed peers' programs, which must neither report home nor update itself.
func (b *bench) peerCommand(dir, program string, arguments ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(must(filepath.Abs(b.peers)), "node_modules", ".bin", program), arguments...)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "TASKMASTER_SKIP_AUTO_UPDATE=1", "TASK_MASTER_TOOLS=all", "TASK_MASTER_ALLOW_METADATA_UPDATES=true",
	}
	return cmd
}

func writeFile(path string, data []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, data, 0o600))
}

func (b *bench) taskMaster(n int) rival {
	dir := b.site("").dir
	quiet := func() {
		writeFile(filepath.Join(dir, ".taskmaster", "config.json"), []byte(`{"global":{"anonymousTelemetry":false}}`))
	}
	quiet()
	output(b.peerCommand(dir, "task-master", "init", "--yes", "--no-aliases", "--no-git"))
	quiet()
	var tasks []args
	for i := range n {
		after := []int{}
		if i%3 == 2 {
			after = []int{i}
		}
		tasks = append(tasks, args{"id": i + 1, "title": title(i), "description": needText, "status": "pending", "priority": "medium", "dependencies": after, "subtasks": []int{}})
	}
	writeFile(filepath.Join(dir, ".taskmaster", "tasks", "tasks.json"), must(json.Marshal(args{"master": args{"tasks": tasks}})))
	return rival{"Task Master", func() *exec.Cmd { return b.peerCommand(dir, "task-master-ai") }, func(i int) [4]toolCall {
		id := fmt.Sprint(3*i + 1)
		return [4]toolCall{
			{"add_task", args{"projectRoot": dir, "title": title(n + i), "description": needText}},
			{"set_task_status", args{"projectRoot": dir, "id": id, "status": "in-progress"}},
			{"update_task", args{"projectRoot": dir, "id": id, "metadata": fmt.Sprintf(`{"note":"wrote test %d"}`, i)}},
			{"next_task", args{"projectRoot": dir}},
		}
	}}
}

func (b *bench) backlogMD(n int) rival {
	dir := b.site("").dir
	output(b.peerCommand(dir, "backlog", "init", "demo", "--defaults", "--integration-mode", "none", "--include-remote", "false", "--auto-open-browser", "false"))
	for i := range n {
		after := "[]"
		if i%3 == 2 {
			after = fmt.Sprintf("[TASK-%d]", i)
		}
		writeFile(filepath.Join(dir, "backlog", "tasks", fmt.Sprintf("task-%d - Limit.md", i+1)), fmt.Appendf(nil,
			"---\nid: TASK-%d\ntitle: %s\nstatus: To Do\nassignee: []\ncreated_date: '2026-11-02 09:30'\nlabels: []\ndependencies: %s\n---\n\n## Description\n\n%s\n",
			i+1, title(i), after, needText))
	}
	return rival{"Backlog.md", func() *exec.Cmd { return b.peerCommand(dir, "backlog", "mcp", "start") }, func(i int) [4]toolCall {
		id := fmt.Sprint("TASK-", 3*i+1)
		return [4]toolCall{
			{"task_create", args{"title": title(n + i), "description": needText}},
			{"task_edit", args{"id": id, "status": "In Progress", "assignee": []string{"worker"}}},
			{"task_edit", args{"id": id, "commentsAppend": []string{fmt.Sprint("wrote test ", i)}}},
			{"task_list", args{"ready": true}},
		}
	}}
}

func (b *bench) ourselves(n int) rival {
	s := b.site(onSQLite)
	chair := s.agent("chair", "--chair")
	needs := backlog(chair, n)
	check(chair.Close())
	return rival{"dispatch", func() *exec.Cmd { return s.command("mcp", "--seat", "worker", "--autonomy", "run") }, func(i int) [4]toolCall {
		return [4]toolCall{
			{"need", needArgs(n + i)},
			{"claim", args{"need": needs[3*i]}},
			{"status", args{"need": needs[3*i], "doing": fmt.Sprint("wrote test ", i)}},
			{"ledger", args{"state": "ready"}},
		}
	}}
}

// A rival's figures are the medians of its calls and its start, and its memory when idle.
type figures struct {
	calls  [4]samples
	start  samples
	memory int64
}

func (b *bench) measureRival(r rival) (f figures) {
	const starts, rounds = 3, 30
	var s *server
	for i := range starts {
		cmd := r.start()
		f.start.time(func() {
			s = &server{must(mcptest.Spawn(cmd)), cmd.Process.Pid}
			stray := s.Stray
			go func() {
				for range stray { // Task Master sends a log message for every step
					continue
				}
			}()
			must(s.Initialize())
		})
		if i < starts-1 {
			s.end()
		}
	}
	defer s.end()
	for i := range rounds {
		for c, call := range r.calls(i) {
			f.calls[c].time(func() {
				var result struct{ IsError bool }
				raw := must(s.Go(call.tool, call.args).Raw())
				if check(json.Unmarshal(raw, &result)); result.IsError {
					panic(fmt.Errorf("%s refused %s: %s", r.name, call.tool, raw))
				}
			})
		}
	}
	time.Sleep(2 * time.Second)
	for _, pid := range family(s.pid) {
		f.memory = max(f.memory, memory(pid, "VmRSS")) // the server's own, without its launcher's
	}
	return f
}

// family returns a process and its descendants. It needs Linux.
func family(pid int) []int {
	all := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is well formed
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			var id int
			must(fmt.Sscan(child, &id))
			all = append(all, family(id)...)
		}
	}
	return all
}

// end kills a server and what it has started, since not every peer exits at the end of its input.
func (s *server) end() {
	for _, pid := range family(s.pid)[1:] {
		_ = must(os.FindProcess(pid)).Kill() // it may have ended already
	}
	s.Kill()
}

func (b *bench) againstPeers() {
	if b.peers == "" {
		panic(lack("it needs -peers"))
	}
	if _, err := os.Stat(filepath.Join(b.peers, "node_modules")); err != nil {
		progress("installing the peers")
		output(exec.Command("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", b.peers, "task-master-ai@0.43.1", "backlog.md@1.52.0"))
	}
	const needs = 1000
	master, backlog, ours := b.measureRival(b.taskMaster(needs)), b.measureRival(b.backlogMD(needs)), b.measureRival(b.ourselves(needs))
	faster := func(what string, ours, master, backlog, against time.Duration, g goal) {
		b.row(fmt.Sprintf("%s at %d needs, times faster", what, needs), ms(ours),
			fmt.Sprintf("Task Master %s, Backlog.md %s", ms(master), ms(backlog)), float64(against)/float64(ours), g)
	}
	for c, name := range rivalCalls {
		m, l := master.calls[c].median(), backlog.calls[c].median()
		faster(name, ours.calls[c].median(), m, l, min(m, l), atLeast(10))
	}
	faster("Spawn to first reply", ours.start.median(), master.start.median(), backlog.start.median(), backlog.start.median(), atLeast(8))
	b.row(fmt.Sprintf("Idle memory at %d needs", needs), mib(ours.memory),
		fmt.Sprintf("Task Master %s, Backlog.md %s", mib(master.memory), mib(backlog.memory)), float64(ours.memory)/float64(backlog.memory), atMost(0.5))
}
