package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"dispatchroom/internal/mcptest"
)

// turns counts the calls that an agent's model has to make, and the bytes that it has to read.
func (b *bench) turns() {
	b.workerCalls(24)
	b.planCalls(25)

	s := b.site(onSQLite)
	client := must(mcptest.Spawn(s.command("mcp")))
	var hello struct{ Instructions string }
	check(json.Unmarshal(must(client.Initialize()), &hello))
	standing := len(must(client.Request("tools/list", nil).Raw())) + len(hello.Instructions)
	check(client.Close())
	b.count("`tools/list` and the instructions, in bytes", standing, 12000)

	chair, worker := s.agent("chair", "--chair"), s.agent("worker")
	backlog(chair, 3)
	worker.post("claim", nil)
	result := worker.call("done", doneAndClaimArgs(0))
	if !strings.Contains(result, title(1)) || !strings.Contains(result, needText) {
		panic(fmt.Errorf("a done did not bring the next need: %s", result))
	}
	b.count("One call that finishes a need and takes the next, in bytes beyond the need's words", len(result)-len(title(1))-len(needText), 300)
}

// workerCalls has a worker finish n needs, during each of which it is sent a message. It reads its news by
// itself only if a result has not brought the message.
func (b *bench) workerCalls(n int) {
	s := b.site(onSQLite)
	chair := s.agent("chair", "--chair")
	backlog(chair, n)
	worker, calls := b.spawn(s.command("mcp", "--seat", "worker", "--autonomy", "run")), 0
	call := func(tool string, a args) string {
		calls++
		return worker.call(tool, a)
	}
	call("join", nil)
	result := call("claim", nil)
	for i := range n {
		if !strings.Contains(result, " claimed #") {
			posted("claim", call("claim", nil))
		}
		message := fmt.Sprintf("Mind flaky test number %d.", i)
		chair.post("post", args{"text": message, "to": "worker"})
		result = call("done", doneAndClaimArgs(i))
		if !strings.Contains(result, message) && !strings.Contains(call("read_since", nil), message) {
			panic(fmt.Errorf("the worker missed %q", message))
		}
	}
	if done := s.info().Tally.Done; done != int64(n) {
		panic(fmt.Errorf("the worker finished %d needs of %d", done, n))
	}
	b.count(fmt.Sprintf("A worker's calls for %d needs, with a message during each", n), calls, n+2)
}

// planCalls sends a plan until the room has all of it.
func (b *bench) planCalls(n int) {
	s := b.site(onSQLite)
	chair, calls := s.agent("chair", "--chair"), 0
	for ; s.info().Tally.Total() < int64(n) && calls < n; calls++ {
		chair.call("plan", args{"plan": planOf("shop", 0, n, 5)})
	}
	b.count(fmt.Sprintf("Calls to post a nested plan of %d needs", n), calls, 1)
}
