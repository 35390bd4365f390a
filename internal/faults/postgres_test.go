//go:build unix

package faults

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/pgtest"
)

func TestAFailoverToAStandbyThatLaggedIsNoticedAndSaid(t *testing.T) {
	t.Parallel()
	primary := pgtest.Own(t)
	first, second := pgtest.NewProxy(t, primary), pgtest.NewProxy(t, nil)
	s := newSiteAt(t, pgtest.URL(first.Host(), second.Host())+"&room=trial")
	api, board := s.agent("api"), s.serve()
	api.OK("post", args{"text": "kept"})
	standby := primary.Standby(t)
	second.LeadTo(standby)

	web := s.agent("web")
	web.OK("post", args{"text": "from a seat that is lost too"})
	lost := board.addTask("lost task")
	for i := range 5 {
		s.ok("post", fmt.Sprint("lost post ", i), "--to", "api", "--as", "owner")
	}
	api.OK("read_since", nil, "lost post 4")
	api.OK("read_since", nil)
	contains(t, board.expect(http.StatusOK, "GET", "/board/tasks", ""), "lost task")

	first.LeadTo(nil)
	check(t, primary.Crash())
	check(t, standby.Promote())
	// A new process cannot know, and gives the lost numbers out again, and more.
	s.ok("post", "stop the deploy", "--panic", "--as", "owner")
	for i := range 12 {
		s.ok("need", fmt.Sprint("new task ", i), "--as", "owner")
	}

	api.Refused("read_since", nil, "went back")
	api.OK("join", args{"handle": "api"}, "You are api")
	api.OK("read_since", nil, "stop the deploy", "went back")
	api.OK("post", args{"text": "on we go"})
	web.Refused("post", args{"text": "on we go"}, "went back")
	web.OK("join", args{"handle": "web"}, "You are web")

	_, notice := board.send(boardToken, "GET", "/board/tasks", "")
	contains(t, notice, "went back")
	if list := board.expect(http.StatusOK, "GET", "/board/tasks", ""); strings.Contains(list, "lost task") || strings.Count(list, "new task") != 12 {
		t.Errorf("the board lists %s", list)
	}
	board.expect(http.StatusNotFound, "GET", lost, "")
	board.expect(http.StatusNotFound, "PATCH", lost, `{"status":"done"}`)

	if rewinds := strings.Count(s.ok("export"), "r:rewind"); rewinds != 1 {
		t.Errorf("the log says %d times that it went back", rewinds)
	}
	s.holds("kept", "stop the deploy", "on we go")
}

func TestAURLOfSeveralHostsLeadsToThePrimary(t *testing.T) {
	t.Parallel()
	primary := pgtest.Own(t)
	s := newSiteAt(t, primary.Room("trial"))
	s.ok("post", "before", "--as", "owner")
	gone := pgtest.NewProxy(t, nil)
	s.room = pgtest.URL(gone.Host(), primary.Standby(t).Host(), primary.Host()) + "&room=trial"
	s.ok("post", "after", "--as", "owner")
	s.holds("before", "after")
}

func TestPostgreSQLThatStopsAnsweringHangsNothing(t *testing.T) {
	t.Parallel()
	network := pgtest.NewProxy(t, pgtest.Own(t))
	s := newSiteAt(t, pgtest.URL(network.Host())+"&room=trial")
	leaving := s.server("docs")
	api, web, docs := s.agent("api"), s.agent("web"), mcptest.Start(t, leaving)
	board, stopping := s.serve(), s.serve()
	api.OK("post", args{"text": "before"})
	for _, a := range []*mcptest.Agent{web, docs} {
		a.OK("read_since", nil) // news would end a claim's wait
	}
	waiting := web.Go("claim", args{"wait": 5})
	board.expect(http.StatusOK, "GET", "/health", "")
	stopping.expect(http.StatusOK, "GET", "/health", "")

	network.Silence(true)
	silenced := time.Now()
	write, read := api.Go("post", args{"text": "during"}), api.Go("ledger", nil)
	docs.Go("post", args{"text": "never answered"})
	_, err := api.Request("ping", nil).Raw()
	check(t, err)
	if write.Answered() {
		t.Error("ping was answered only after the write")
	}
	board.expect(http.StatusServiceUnavailable, "GET", "/health", "")

	check(t, leaving.Process.Signal(syscall.SIGTERM))
	check(t, stopping.process.Process.Signal(syscall.SIGTERM))
	check(t, stopping.process.Wait())
	_ = docs.Wait() // it fails, since it cannot record that it left
	if leaving.ProcessState == nil || !leaving.ProcessState.Exited() {
		t.Error("the agent's server did not exit on SIGTERM")
	}
	for _, call := range []*mcptest.Pending{write, read, waiting} {
		refusedWith(t, call, "did not answer")
	}
	if took := time.Since(silenced); took > time.Minute {
		t.Errorf("it took %s, by which time a host has given up", took)
	}

	// None needs a restart.
	network.Silence(false)
	api.OK("post", args{"text": "during"})
	board.expect(http.StatusOK, "GET", "/health", "")
	web.OK("read_since", nil, "> during")
	waiting = web.Go("claim", args{"wait": 45})
	s.ok("need", "after", "--as", "owner")
	result, err := waiting.Result()
	check(t, err)
	contains(t, result.Text, "claimed")
	s.holds("before", "during")
}

func TestSixtyWaitingAgentsLeaveTheOwnerAConnection(t *testing.T) {
	t.Parallel()
	const agents = 60
	database := pgtest.Own(t, "max_connections=100", "superuser_reserved_connections=0") // the default, and the tests' user is a superuser
	s := newSiteAt(t, database.Room("trial"))
	all := make([]*mcptest.Agent, agents)
	for i := range all {
		all[i] = s.agent(fmt.Sprint("w", i))
		all[i].OK("join", nil)
	}
	conn := pgtest.Connect(t, s.room)
	count := func(condition string) (connections int) {
		const query = `SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid() AND `
		check(t, conn.QueryRow(t.Context(), query+condition).Scan(&connections))
		return connections
	}
	until(t, "idle agents have no connection", func() bool { return count("TRUE") == 0 })

	waits := make([]*mcptest.Pending, agents)
	for i, a := range all {
		waits[i] = a.Go("claim", args{"wait": 45})
	}
	until(t, "all agents wait", func() bool {
		if connections := count("TRUE"); connections > agents {
			t.Fatalf("%d agents have %d connections", agents, connections)
		}
		return count("state = 'idle' AND state_change < now() - interval '500 ms'") == agents
	})
	s.ok("pause", "--all", "Everyone stop.", "--as", "owner")
	for _, wait := range waits {
		result, err := wait.Result()
		check(t, err)
		contains(t, result.Text, "Everyone stop.")
	}
}
