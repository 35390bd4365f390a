// Package demo plays a short project in a room of its own: a chair and three
// seats, each a scripted MCP client with a real server process.
package demo

import (
	"context"
	"fmt"
	"strings"
)

// Room is the name of the demo's room.
const Room = "demo"

// A Step is either a scene's heading, or one call with its result.
type Step struct {
	Scene   string `json:"scene,omitzero"`
	Who     string `json:"who,omitzero"` // a seat, or "you" for a command
	Call    string `json:"call,omitzero"`
	Result  string `json:"result,omitzero"`
	Refused bool   `json:"refused,omitzero"`
}

// Run plays the demo with the dispatch binary at program, in an empty home
// folder, and shows each step as it happens.
func Run(ctx context.Context, program, home string, show func(Step)) error {
	s := &stage{ctx: ctx, program: program, home: home, show: show}
	defer s.dismiss()

	s.say("A chair and three agents each start `dispatch mcp`. The chair posts the work.")
	chair := s.launch("chair", "--chair")
	api, web, docs := s.launch("api", "--role", "backend"), s.launch("web", "--role", "frontend"), s.launch("docs", "--role", "writer")
	flaky := s.call(chair, "need", args{"title": "Fix the flaky login test"})
	limiter := s.call(chair, "need", args{"title": "Add a rate limiter", "for": "backend", "item": "GH-12"})
	s.call(chair, "need", args{"title": "Show the retry time on the login page", "for": "frontend"})
	s.call(chair, "need", args{"title": "Document the limits", "for": "writer", "after": []string{limiter}})

	s.say("All three claim " + flaky + " at the same moment. Exactly one gets it.")
	s.call(s.race(flaky, api, web, docs), "done", args{"shipped": "The test waits for the redirect", "where": "login_test.go"})

	s.say("Each asks for its next need. The one for docs must come after " + limiter + ", so its call waits.")
	docsClaim := s.start(docs, "claim", args{"wait": 45})
	s.call(api, "claim", nil)
	s.call(web, "claim", nil)
	s.call(api, "status", args{"doing": "Token bucket works; wiring it into the router"})

	s.say("You stop web. It cannot finish until the chair rules.")
	s.run("pause", "web", "Use the shared banner", "--as", "owner")
	shipped := args{"shipped": "A banner counts down to the retry", "where": "web/login.html"}
	s.expect(s.start(web, "done", shipped)().Refused, "a paused seat to be refused")
	s.call(chair, "rule", args{"ruling": "redirect", "seat": "web", "text": "Carry on, with the shared banner"})
	s.call(web, "done", shipped)

	s.say("The server of api is killed. Started again, it is the same seat and still holds " + limiter + ".")
	s.kill(api)
	api = s.launch("api")
	s.call(api, "done", args{"shipped": "100 requests a minute per key", "where": "api/limit.go"})

	s.say("That wakes docs, with no polling.")
	s.expect(strings.Contains(docsClaim().Result, "claimed"), "docs to get the need that was freed")
	s.call(docs, "done", args{"shipped": "A page on limits and retries", "where": "docs/limits.md"})
	s.dismiss()

	s.say("You look at the table, and check every signature.")
	s.run("ledger", "--all")
	s.run("verify")
	return s.err
}

// race has the agents claim one need at once, and returns the winner.
func (s *stage) race(need string, agents ...*agent) *agent {
	var claims []func() Step
	for _, a := range agents {
		claims = append(claims, s.start(a, "claim", args{"need": need}))
	}
	winner, wins := agents[0], 0
	for i, finish := range claims {
		if !finish().Refused {
			winner, wins = agents[i], wins+1
		}
	}
	s.expect(wins == 1, "exactly one claim to win")
	return winner
}

// String shows a command with all its output, and a tool call with the first
// line of its result: the rest is advice to the agent.
func (step Step) String() string {
	if step.Scene != "" {
		return "\n== " + step.Scene
	}
	if step.Who == "you" {
		return "$ " + step.Call + "\n" + step.Result
	}
	line, _, _ := strings.Cut(step.Result, "\n")
	if step.Refused {
		line, _, _ = strings.Cut(line, ". ")
		line = "refused: " + line
	}
	return fmt.Sprintf("%-6s %-7s %s", step.Who, step.Call, line)
}
