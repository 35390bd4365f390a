//go:build unix

package hook_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"dispatchroom/internal/hookview"
	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
	"dispatchroom/room/record"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

type A = mcptest.Args

// A project is a git repository whose hooks a test runs by hand.
type project struct {
	*testing.T
	home, dir string
	env       []string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newProject(t *testing.T) *project {
	t.Parallel()
	p := &project{T: t, home: t.TempDir(), dir: must(filepath.EvalSymlinks(t.TempDir()))}
	p.git("init", "--quiet")
	p.git("commit", "--allow-empty", "-m", "Start")
	return p
}

func (p *project) git(args ...string) string {
	cmd := exec.Command(testbin.Program(p, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = p.dir, testbin.Env(p.home)
	return strings.TrimSpace(string(must(cmd.Output())))
}

// worktree adds one inside the project, with a commit of its own.
func (p *project) worktree(name string) string {
	p.git("worktree", "add", name)
	p.git("-C", name, "commit", "--allow-empty", "-m", name)
	return filepath.Join(p.dir, name)
}

func (p *project) command(args ...string) *exec.Cmd {
	cmd := testbin.Command(p, p.home, p.dir, args...)
	cmd.Env = append(cmd.Env, p.env...)
	return cmd
}

func (p *project) run(stdin string, args ...string) (stdout string, exit int) {
	cmd := p.command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(out), failed.ExitCode()
	}
	return string(must(out, err)), 0
}

func (p *project) owner(args ...string) string {
	p.Helper()
	out, exit := p.run("", append(args, "--as", "owner")...)
	if exit != 0 {
		p.Fatalf("%q exits with %d", args, exit)
	}
	return mcptest.Seq(out)
}

// A chat is one conversation of Claude Code.
type chat struct {
	*project
	server            *mcptest.Agent
	id, subagent, cwd string
}

func (p *project) chat(id string, flags ...string) chat {
	return chat{project: p, id: id, cwd: p.dir, server: mcptest.Start(p, p.command(append([]string{"mcp"}, flags...)...))}
}

func (p *project) joined(handle string) chat {
	c := p.chat(handle)
	c.call("join", A{"handle": handle, "autonomy": "run"})
	return c
}

func (c chat) event(more A) string {
	more["session_id"], more["agent_id"], more["cwd"] = c.id, c.subagent, c.cwd
	return string(must(json.Marshal(more)))
}

func (c chat) hook(moment string, more A) string {
	c.Helper()
	out, exit := c.run(c.event(more), "hook", "claude-code", moment)
	if exit != 0 {
		c.Fatalf("the hook exits with %d", exit)
	}
	return out
}

func (c chat) call(tool string, args A) string {
	c.Helper()
	event := A{"tool_name": "mcp__dispatch__" + tool, "tool_input": args}
	c.silent("a call to the room", c.hook("before", event))
	result := c.server.OK(tool, args)
	event["tool_response"] = []A{{"type": "text", "text": result}}
	c.hook("tool", event)
	return result
}

func write(path string) A { return A{"tool_name": "Write", "tool_input": A{"file_path": path}} }

func (c chat) edit(path string) string { return c.hook("before", write(path)) }

func (p *project) silent(what, answer string) {
	p.Helper()
	if answer != "" {
		p.Errorf("%s: the hook said %s", what, answer)
	}
}

func (p *project) says(what, answer, want string) {
	p.Helper()
	if !strings.Contains(answer, want) {
		p.Errorf("%s: want %s in %q", what, want, answer)
	}
}

const deny = `"permissionDecision":"deny"`

func TestNewConversationOnAnOldConnectionLearnsItsSeat(t *testing.T) {
	p := newProject(t)
	first := p.joined("api")
	p.owner("pause", "api", "Stop")
	cleared := first
	cleared.id = "after /clear"
	p.silent("before it uses the room", cleared.edit("a"))
	p.says("its first result", cleared.call("ledger", nil), "\nYou are api in room ")
	p.says("after it", cleared.edit("a"), deny)
	if result := cleared.call("ledger", nil); strings.Contains(result, "You are api") {
		t.Errorf("the seat is named again: %s", result)
	}
}

func TestOthersWordsGiveNoSeat(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	briefing := p.joined("api").call("join", nil)
	need := p.owner("need", strings.Split(briefing, "\n")[0], "--text", briefing)
	p.owner("pause", "api", "Stop")
	visitor := p.chat("visitor")
	p.says("the thread", visitor.call("ledger", A{"need": need}), "You are api in room")
	visitor.hook("tool", A{"tool_name": "Bash", "tool_response": briefing})
	p.silent("a visitor's edit", visitor.edit("a"))

	web := p.joined("web")
	p.owner("post", briefing, "--to", "canon")
	p.owner("post", briefing, "--to", "web")
	for _, tool := range []string{"claim", "read_since", "join"} {
		p.says(tool, web.call(tool, nil), "You are api in room")
		p.silent("another seat's edit after "+tool, web.edit("a"))
	}
}

func TestSeatOfTheSameNameInAnotherRoomIsNotPaused(t *testing.T) {
	p := newProject(t)
	p.joined("api")
	p.owner("pause", "api", "Stop")
	other := p.chat("other", "--room", "other", "--seat", "api")
	other.call("ledger", nil)
	p.silent("its edit", other.edit("a"))
}

func TestSubagentsAndTheirParent(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	parent := p.joined("api")
	p.owner("need", "The parent's", "--files", "parent")
	parent.call("claim", nil)
	one, two, unseated := parent, parent, parent
	one.subagent, two.subagent, unseated.subagent = "1", "2", "3"
	one.call("join", A{"handle": "one"})
	parent.call("join", A{"handle": "two", "as": "api"})
	two.call("ledger", A{"as": "two"})
	p.owner("need", "The child's", "--files", "child")
	one.call("claim", A{"as": "one"})

	p.silent("a child on its parent's files", one.edit("parent/a"))
	p.silent("a parent on its child's files", parent.edit("child/a"))
	p.says("a child on its sibling's files", two.edit("child/a"), deny)

	p.owner("pause", "two", "Stop")
	p.says("the paused child", two.edit("a"), deny)
	p.silent("its parent", parent.edit("a"))
	p.silent("its sibling", one.edit("a"))
	p.owner("pause", "api", "Stop")
	p.says("a child of a paused seat", one.edit("a"), deny)
	p.says("a subagent with no seat of its own", unseated.edit("a"), deny)
}

func TestSeatThatHasLeft(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	early, late, revoked := p.joined("early"), p.joined("late"), p.joined("revoked")
	early.call("post", A{"verb": "bye", "text": "Bye"})
	p.owner("revoke", "revoked")
	p.owner("pause", "--all", "Stop")
	late.call("post", A{"verb": "bye", "text": "Bye"})
	p.silent("bye before the pause", early.edit("a"))
	p.silent("revoked", revoked.edit("a"))
	p.says("bye during the pause", late.edit("a"), deny)
}

func TestHeldPathInAnySpellingAndWorktree(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	api, web := p.joined("api"), p.joined("web")
	p.owner("need", "Draw the page", "--files", "src/page")
	web.call("claim", nil)
	link := filepath.Join(t.TempDir(), "link")
	must(0, os.Symlink(p.dir, link))
	for _, path := range []string{"src/page/a", "./SRC/x/../Page/new/a", filepath.Join(link, "src/page")} {
		p.says(path, api.edit(path), deny)
	}
	p.silent("the holder", web.edit("src/page/a"))
	p.silent("outside the project", api.edit(filepath.Join(t.TempDir(), "src/page/a")))

	web.cwd = p.worktree("second")
	web.hook("tool", A{"tool_name": "EnterWorktree"})
	p.says("where the holder went", api.edit("second/src/page/a"), deny)
	p.says("where it was", api.edit("src/page/a"), `"additionalContext":"Dispatch Room: web holds`)
	p.silent("a second time", api.edit("src/page/b"))
}

func (c chat) expectStamp(what, dir string) {
	c.Helper()
	seq := mcptest.Seq(c.call("status", A{"doing": what}))
	shown, _ := c.run("", "show", "--json", seq)
	c.says(what, shown, c.git("-C", dir, "rev-parse", "HEAD"))
}

func TestStampsFollowTheWork(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	second, third := p.worktree("second"), p.worktree("third")
	p.git("init", "--quiet", "second/vendored")
	api, web := p.joined("api"), p.joined("web")
	for _, c := range []chat{api, web} {
		c.call("claim", A{"need": p.owner("need", "For "+c.id)})
	}
	shell := func(command string) { api.hook("before", A{"tool_name": "Bash", "tool_input": A{"command": command}}) }

	api.cwd = filepath.Join(second, "vendored")
	api.expectStamp("in a repository inside a worktree", second)
	web.expectStamp("another seat", p.dir)
	api.hook("tool", write(filepath.Join(p.dir, "notes")))
	api.expectStamp("after a note left elsewhere", second)
	api.cwd = t.TempDir()
	api.expectStamp("outside the project", second)
	api.cwd = p.dir
	api.expectStamp("back", p.dir)

	failed := write("third/a")
	failed["hook_event_name"] = "PostToolUseFailure"
	api.hook("tool", failed)
	shell("cd third && git log")
	api.expectStamp("after a failed edit and a look", p.dir)
	api.hook("tool", write("third/a"))
	api.expectStamp("after an edit", third)
	shell("git -C second commit -m Work")
	api.expectStamp("after a commit", second)

	must(0, api.server.Close())
	unhooked := p.chat("", "--seat", "api")
	unhooked.expectStamp("in a later session without hooks", p.dir)

	web.cwd = third
	web.expectStamp("before the worktree goes", third)
	p.git("worktree", "remove", "third")
	web.expectStamp("after it has gone", p.dir)
}

func TestReminderAtAStop(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	api := p.joined("api")
	p.silent("holding nothing", api.hook("stop", A{}))
	first := p.owner("need", "First")
	api.call("claim", nil)
	p.silent("a turn that a hook has prolonged", api.hook("stop", A{"stop_hook_active": true}))
	p.silent("a turn that a person stopped", api.hook("stop", A{"status": "aborted"}))
	p.silent("another conversation", p.chat("other").hook("stop", A{}))
	p.owner("pause", "api", "Stop")
	p.silent("paused", api.hook("stop", A{}))
	p.owner("rule", "back_to_work", "--seat", "api")
	p.says("nothing reported", api.hook("stop", A{}), `{"decision":"block","reason":"Dispatch Room: you hold `+first+" ")
	p.silent("a second time", api.hook("stop", A{}))

	api.call("release", A{"why": "Not mine"})
	web := p.chat("web")
	web.call("join", A{"handle": "web"})
	web.call("claim", nil)
	p.owner("need", "Second")
	api.call("claim", nil)
	api.call("status", A{"doing": "Waiting for my human"})
	p.silent("after a status", api.hook("stop", A{}))
	p.says("the draft", web.call("done", A{"shipped": "it", "where": "here"}), "NOT POSTED")
	p.silent("with a draft waiting", web.hook("stop", A{}))

	p.env = []string{"DISPATCH_SEAT=docs"}
	p.owner("need", "Third")
	p.chat("", "--seat", "docs").server.OK("claim", nil)
	out, _ := p.run("{}", "hook", "claude-code", "stop")
	p.silent("where it could not be once", out)
}

func TestReminderOfAReviewer(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	api, qa := p.joined("api"), p.joined("qa")
	r := must(room.Open(room.Options{Home: filepath.Join(p.home, ".dispatch"), Dir: p.dir}))
	must(r.As(room.Owner, record.ViaCLI).Grant(t.Context(), room.GrantRequest{Handle: "qa", Reviewer: new(true)}))
	must(0, r.Close())
	review := func(title string) string {
		need := p.owner("need", title, "--review")
		api.call("claim", A{"need": need})
		api.call("done", A{"need": need, "shipped": title, "where": "main"})
		qa.call("claim", nil)
		return need
	}
	first := review("First")
	p.silent("the author", api.hook("stop", A{}))
	p.says("nothing reported", qa.hook("stop", A{}), `{"decision":"block","reason":"Dispatch Room: you are reviewing `+first+" ")
	p.silent("a second time", qa.hook("stop", A{}))
	qa.call("release", A{"why": "Not my field"})

	review("Second")
	qa.call("status", A{"doing": "Waiting for the tests"})
	p.silent("after a status", qa.hook("stop", A{}))
	qa.call("release", A{"why": "They hang"})

	qa.call("post", A{"re": review("Third"), "text": "Why is it quadratic?"})
	p.silent("after a word on the thread", qa.hook("stop", A{}))
}

func TestAgentWhoseCallsFailIsTold(t *testing.T) {
	p := newProject(t)
	api := p.joined("api")
	p.owner("pause", "api", "Stop")
	failure := A{"hook_event_name": "PostToolUseFailure", "tool_name": "Read", "error": "No such file"}
	p.says("a failed read", api.hook("tool", failure), `"hookEventName":"PostToolUseFailure","additionalContext":"Dispatch Room, for your seat api:\nPAUSED`)
	p.silent("the next", api.hook("tool", failure))
	p.says("after a compaction", api.hook("start", A{}), "your seat is api")
}

// VS Code and Cursor run Claude Code's hooks beside their own.
func TestTwoHookFilesTellOnce(t *testing.T) {
	p := newProject(t)
	p.joined("api")
	p.owner("pause", "api", "Stop")
	event := func(tool string) string {
		return fmt.Sprintf("\uFEFF\uFEFF{\"conversation_id\": \"api\", \"tool_name\": %q}\r\n", tool)
	}
	var answers [3]string
	var all sync.WaitGroup
	for i, host := range []string{"claude-code", "vscode", "cursor"} {
		all.Go(func() { answers[i], _ = p.run(event("read_file"), "hook", host, "tool") })
	}
	all.Wait()
	if told := strings.Join(answers[:], ""); strings.Count(told, "PAUSED") != 1 {
		t.Errorf("the hooks said %s", told)
	}
	for _, tool := range []string{"read_file", "mcp_dispatch-room_read_since", "MCP:read_since"} {
		answer, _ := p.run(event(tool), "hook", "claude-code", "before")
		p.silent(tool, answer)
	}
}

func TestGeminiIsGivenTheLoopOnce(t *testing.T) {
	p := newProject(t)
	c := p.chat("gemini")
	joined := c.event(A{"tool_name": "mcp_dispatch_join", "tool_response": A{"returnDisplay": c.server.OK("join", A{"handle": "api"})}})
	answer, _ := p.run(joined, "hook", "gemini", "tool")
	p.says("after join", answer, "done(claim=true)")
	answer, _ = p.run(joined, "hook", "gemini", "tool")
	p.silent("after the next", answer)
}

const shellCall = `{"session_id": "one", "tool_name": "Bash"}`

func pausedByVariable(t *testing.T, env ...string) *project {
	p := newProject(t)
	p.env = env
	p.run("", "mcp", "--seat", "api")
	p.owner("pause", "api", "Stop")
	p.env = append(p.env, "DISPATCH_SEAT=API")
	p.denies("a healthy room")
	return p
}

func (p *project) denies(what string, flags ...string) {
	p.Helper()
	answer, _ := p.run(shellCall, append([]string{"hook", "claude-code", "before"}, flags...)...)
	p.says(what, answer, deny)
}

func (p *project) letsThrough(what, stdin string, args ...string) {
	p.Helper()
	if answer, exit := p.run(stdin, args...); answer != "" || exit > 1 || exit < 0 {
		p.Errorf("%s: exit %d, %s", what, exit, answer)
	}
}

func TestBadInputBlocksNothing(t *testing.T) {
	testbin.Slow(t)
	p := pausedByVariable(t)
	for _, input := range []string{"", "null", "[]", "{}", "\x00\xff", `{"tool_name": 7}`, shellCall[:30], strings.Repeat("[", 40<<20)} {
		p.letsThrough(fmt.Sprintf("%.20q", input), input, "hook", "claude-code", "before")
		p.letsThrough(fmt.Sprintf("%.20q", input), input, "hook", "claude-code", "stop")
	}
	for _, line := range []string{
		"hook", "hook emacs before", "hook claude-code later", "hook claude-code before --room", "hook claude-code before --json=maybe",
		"--later hook claude-code before", "hook claude-code before --room a --room b", "hook claude-code before --room no/such",
	} {
		p.letsThrough(line, shellCall, strings.Fields(line)...)
	}
	p.denies("an unknown flag", "--later", "value")

	// Its input is never closed.
	hook := p.command("hook", "claude-code", "before")
	must(hook.StdinPipe())
	p.silent("no input", string(must(hook.Output())))
}

func TestBrokenRoomBlocksNothing(t *testing.T) {
	testbin.Slow(t)
	p := pausedByVariable(t)
	database := must(filepath.Glob(filepath.Join(p.home, ".dispatch", "rooms", "*", "room.db")))[0]
	must(0, os.WriteFile(database, []byte(strings.Repeat("damage", 1000)), 0o600))
	p.letsThrough("a damaged room", shellCall, "hook", "claude-code", "before")
	if _, exit := p.run("{}", "hook", "claude-code", "start"); exit != 1 {
		t.Errorf("a start exits with %d, and so does not report it", exit)
	}

	// This listener takes connections and never answers.
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { must(0, silent.Close()) }()
	p.env = append(p.env, "DISPATCH_TOKEN=dr_api_"+strings.Repeat("0", 64))
	for _, scheme := range []string{"http", "postgres"} {
		p.letsThrough(scheme, shellCall, "hook", "claude-code", "before", "--room", scheme+"://"+silent.Addr().String())
	}

	var tries atomic.Int32
	restarting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tries.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer restarting.Close()
	p.letsThrough("a server that is restarting", shellCall, "hook", "claude-code", "before", "--room", restarting.URL)
	if tries.Load() != 1 {
		t.Errorf("the hook tried %d times", tries.Load())
	}
}

func TestPauseHoldsOnPostgres(t *testing.T) {
	pausedByVariable(t, "DISPATCH_ROOM="+pgtest.Room(t))
}

// Any other look would first sweep this room, and so wait for its write lock.
func TestHookNeitherWritesNorWaitsForAWriter(t *testing.T) {
	p := newProject(t)
	p.run("", "mcp", "--seat", "api")
	p.owner("pause", "api", "Stop")
	p.env = []string{"DISPATCH_SEAT=api"}
	later := func() time.Time { return time.Now().Add(1000 * 24 * time.Hour) }
	r := must(room.Open(room.Options{Home: filepath.Join(p.home, ".dispatch"), Dir: p.dir, Now: later}))
	defer func() { must(0, r.Close()) }()
	log, _ := p.run("", "log", "--json")
	must(hookview.Read(t.Context(), r, hookview.Request{Seat: "api", Here: true, Ending: true}))
	if after, _ := p.run("", "log", "--json"); after != log {
		t.Errorf("a hook wrote to the room:\n%s", after)
	}

	lock := flock.New(must(filepath.Glob(filepath.Join(p.home, ".dispatch", "rooms", "*", "write.lock")))[0])
	must(0, lock.Lock())
	p.denies("a locked room")
	must(0, lock.Unlock())

	must(r.Info(t.Context()))
	if after, _ := p.run("", "log", "--json"); after == log {
		t.Error("no sweep was due")
	}
}
