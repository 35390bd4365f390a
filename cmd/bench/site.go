package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"dispatchroom/internal/mcptest"
	"dispatchroom/room"
)

type args = mcptest.Args

// A site is a room, with the git repository in which its agents work, so that their posts are stamped.
type site struct {
	b               *bench
	home, room, dir string
}

// site returns an empty room: on SQLite, or at a postgres:// URL.
func (b *bench) site(address string) *site {
	s := &site{b: b, home: b.folder(), room: address, dir: b.folder()}
	s.git("init", "-q", "-b", "main")
	s.git("config", "user.name", "bench")
	s.git("config", "user.email", "bench@example.com")
	s.git("commit", "-q", "--allow-empty", "-m", "Start")
	return s
}

func (s *site) git(arguments ...string) {
	cmd := exec.Command("git", arguments...)
	cmd.Dir, cmd.Env = s.dir, s.command().Env
	output(cmd)
}

const onSQLite = "bench"

func (s *site) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(s.b.dispatch, arguments...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.b.dir, "DISPATCH_HOME=" + s.home, "DISPATCH_ROOM=" + s.room}
	return cmd
}

// open opens the room in this process, to fill it.
func (s *site) open() *room.Room {
	return must(room.Open(room.Options{Home: s.home, Room: s.room, Dir: s.dir}))
}

func (s *site) info() *room.Info {
	r := s.open()
	defer func() { check(r.Close()) }()
	return must(r.Info(ctx))
}

// A server is an MCP server process.
type server struct {
	*mcptest.Client
	pid int
}

func (b *bench) spawn(cmd *exec.Cmd) *server {
	client := must(mcptest.Spawn(cmd))
	b.later(func() { _ = client.Close() }) // some peers exit with an error at the end of their input
	must(client.Initialize())
	return &server{client, cmd.Process.Pid}
}

// agent starts `dispatch mcp` for a seat, and waits until it is seated.
func (s *site) agent(seat string, flags ...string) *server {
	if !slices.Contains(flags, "--autonomy") {
		flags = append(flags, "--autonomy", "run")
	}
	a := s.b.spawn(s.command(append([]string{"mcp", "--seat", seat}, flags...)...))
	a.call("join", nil)
	return a
}

func (b *bench) floorOn(dir string, flags ...string) *server {
	return b.spawn(exec.Command(b.floor, append(flags, filepath.Join(dir, "floor.db"))...))
}

// warmFloor returns a floor whose write-ahead log has stopped growing, which makes its syncs cheaper.
func (b *bench) warmFloor() *server {
	floor := b.floorOn(b.folder())
	for i := range 2 * b.rounds {
		floor.call("write", args{"text": title(i)})
	}
	return floor
}

// call calls a tool, which must succeed.
func (s *server) call(tool string, a args) string {
	return succeeded(tool, s.Go(tool, a))
}

func succeeded(tool string, p *mcptest.Pending) string {
	result := must(p.Result())
	if result.IsError {
		panic(fmt.Errorf("%s was refused: %s", tool, result.Text))
	}
	return result.Text
}

// post calls a tool that must write, and returns its post's number.
func (s *server) post(tool string, a args) string { return posted(tool, s.call(tool, a)) }

func toolRequest(tool string, a args) args {
	return args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": args{"name": tool, "arguments": a}}
}

// posted returns the number of the post that a write's result starts with.
func posted(tool, text string) string {
	seq := mcptest.Seq(text)
	if seq == "" {
		panic(fmt.Errorf("%s posted nothing: %s", tool, text))
	}
	return seq
}

// The words of the benchmark's posts, about as long as agents write them.
func title(i int) string {
	return fmt.Sprintf("Add a rate limit to endpoint %d of the %s service", i, topic(i))
}

func topic(i int) string {
	return []string{"billing", "search", "login", "upload", "export", "report", "profile"}[i%7]
}

func needArgs(i int) args { return args{"title": title(i), "text": needText} }

const needText = "Use a token bucket for each API key, answer 429 with Retry-After, and cover the burst and the refill with tests."

func statusArgs(i int) args {
	return args{"doing": fmt.Sprintf("wrote test %d of the bucket's refill", i)}
}

func doneAndClaimArgs(i int) args {
	return args{"shipped": doneArgs(i)["shipped"], "claim": true}
}

func doneArgs(i int) args {
	return args{"shipped": fmt.Sprintf("rate limit %d with tests", i), "where": "internal/limit"}
}
