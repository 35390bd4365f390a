//go:build unix

package hook_test

import (
	"strings"
	"testing"

	"dispatchroom/internal/testbin"
)

func TestAssignedAgentIsNotSentToJoinClaimOrCommit(t *testing.T) {
	testbin.Slow(t)
	p := newProject(t)
	p.owner("need", "Print the counts")
	c := p.chat("one", "--seat", "api", "--autonomy", "run")
	c.server.OK("claim", nil)
	p.env = []string{"DISPATCH_SEAT=api", "DISPATCH_NEED=3"}

	p.silent("a start", c.hook("start", A{"source": "startup"}))
	p.says("after a compaction", c.hook("start", A{"source": "compact"}), "your seat is api")
	result := c.event(A{"tool_name": "mcp_dispatch-room_join", "tool_response": A{"returnDisplay": c.server.OK("join", nil)}})
	answer, _ := p.run(result, "hook", "gemini", "tool")
	p.silent("Gemini's first result", answer)
	if reminder := c.hook("stop", A{}); !strings.Contains(reminder, "call done") || strings.Contains(reminder, "commit") {
		t.Errorf("the reminder is %s", reminder)
	}
}

func TestAssignedAgentIsNotRemindedOfWorkThatCameBack(t *testing.T) {
	p := newProject(t)
	need := p.owner("need", "Print the counts", "--review")
	c := p.chat("one", "--seat", "api", "--autonomy", "run")
	c.server.OK("claim", nil)
	p.env = []string{"DISPATCH_SEAT=api", "DISPATCH_NEED=" + need}
	c.call("done", A{"shipped": "the counts"})
	p.owner("rule", "reject", need, "--text", "No totals")
	for range 2 { // as with the project's hooks beside the run's
		p.silent("the turn's end", c.hook("stop", A{}))
	}
}
