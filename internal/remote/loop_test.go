package remote_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
)

// A team is a room whose agents all come in one way.
type team struct {
	*site
	enter func(room.InviteRequest) caller
}

// inEachWay runs a test for agents on the room's machine, for those whose `dispatch mcp` is elsewhere, and for hosts on /mcp.
func inEachWay(t *testing.T, test func(*testing.T, team)) {
	t.Parallel()
	for _, way := range []string{"local", "client", "token"} {
		t.Run(way, func(t *testing.T) {
			s := newSite(t, "test")
			url := s.address
			if way != "local" {
				url = s.serve().url
			}
			test(t, team{s, func(grant room.InviteRequest) caller {
				if way == "token" {
					return s.hostWith(url, grant)
				}
				m := newMachine(t, url)
				if way == "local" {
					m.home = s.home
				}
				a := m.agent()
				a.OK("join", A{"code": must(s.owner.Invite(t.Context(), grant))(t).Code})
				return a
			}})
			s.verify()
		})
	}
}

func (s *site) hostWith(url string, grant room.InviteRequest) *host {
	h := &host{url: url, token: s.token(grant.Handle)}
	must(s.owner.Grant(s.t.Context(), room.GrantRequest{Handle: grant.Handle, Chair: &grant.Chair, Reviewer: &grant.Reviewer}))(s.t)
	ok(s.t, h, "join", nil)
	ok(s.t, h, "read_since", nil) // of that grant
	return h
}

func (s team) worker(handle string) caller {
	return s.enter(room.InviteRequest{Handle: handle, Autonomy: "run"})
}

func (s team) chair() caller {
	return s.enter(room.InviteRequest{Handle: "lead", Autonomy: "run", Chair: true})
}

func (s team) reviewer(handle string) caller {
	return s.enter(room.InviteRequest{Handle: handle, Autonomy: "run", Reviewer: true})
}

// waiting starts a call that waits. The function that it returns fails the test if only the wait's end brought the answer.
func waiting(t *testing.T, c caller, tool string, args A) func(want ...string) string {
	type answer struct {
		mcptest.Result
		err  error
		took time.Duration
	}
	args["wait"] = 45
	answered, began := make(chan answer, 1), time.Now()
	go func() {
		r, err := c.Call(tool, args)
		answered <- answer{r, err, time.Since(began)}
	}()
	time.Sleep(50 * time.Millisecond) // most often it has begun to wait by then, and either order must work
	return func(want ...string) string {
		t.Helper()
		a := <-answered
		if a.err != nil || a.IsError || a.took >= room.MaxWait-time.Second {
			t.Fatalf("%s %v, after %s: %v\n%s", tool, args, a.took, a.err, a.Text)
		}
		has(t, a.Text, want...)
		return a.Text
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			t.Fatalf("%q is in:\n%s", s, text)
		}
	}
}

var claimedNeed = regexp.MustCompile(`(?m)^#\d+ claimed (#\d+)`)

// nestedPlan has 25 needs: five epics in a row, each with four children.
func nestedPlan() string {
	plan := "name: shop\nneeds:\n"
	for e := 4; e >= 0; e-- {
		plan += fmt.Sprintf("  - key: part%d\n    title: Part %[1]d\n    text: All of part %[1]d is in cents.\n", e)
		if e > 0 {
			plan += fmt.Sprintf("    after: [part%d]\n", e-1)
		}
		plan += "    needs:\n"
		for c := range 4 {
			plan += fmt.Sprintf("      - {key: job%d%d, title: Job %[1]d%[2]d}\n", e, c)
		}
	}
	return plan
}

func TestAPlanIsOneCallAndEachNeedOneMore(t *testing.T) {
	testbin.Slow(t)
	inEachWay(t, func(t *testing.T, s team) {
		const needs = 20
		chair := s.chair()
		ok(t, chair, "plan", A{"plan": nestedPlan()}, "Plan shop: 25 new.", "4 ready: job00, job01, job02, job03")

		api := s.worker("api") // its first call is join
		last := ok(t, api, "claim", nil, "Part of #", "> All of part 0 is in cents.")
		calls, results := 2, last
		for claimedNeed.MatchString(last) {
			ok(t, chair, "post", A{"to": "api", "text": fmt.Sprintf("message %d.", calls)})
			last = ok(t, api, "done", A{"shipped": fmt.Sprintf("work %d.", calls), "where": "main", "claim": true})
			calls, results = calls+1, results+last
		}
		has(t, last, "The work is finished")
		if calls != needs+2 {
			t.Fatalf("%d needs took %d calls:\n%s", needs, calls, results)
		}
		for i := 2; i < calls; i++ {
			if n := strings.Count(results, fmt.Sprintf("> message %d.", i)); n != 1 {
				t.Errorf("message %d was shown %d times", i, n)
			}
		}
		lacks(t, results, "read_since", "Status table")
		lacks(t, ok(t, api, "read_since", nil), "> message")
		ok(t, chair, "ledger", A{"state": "all"}, "20 done", "5 closed")
	})
}

func TestAWaitForWorkEndsOnAMessageANeedOrTheEndOfTheWork(t *testing.T) {
	testbin.Slow(t)
	inEachWay(t, func(t *testing.T, s team) {
		api, web := s.worker("api"), s.worker("web")
		first, second := s.need("First"), s.need("Second")
		ok(t, api, "claim", nil, "claimed "+first)
		ok(t, web, "claim", nil, "claimed "+second)

		answer := waiting(t, api, "done", A{"shipped": "the first", "where": "main"})
		s.say("api", "Are you there?")
		answer(" done "+first, "Nothing to claim", "> Are you there?")

		answer = waiting(t, api, "claim", A{})
		third := s.need("Third")
		lacks(t, answer("claimed "+third), "Are you there?")

		answer = waiting(t, api, "done", A{"shipped": "the third", "where": "main"})
		ok(t, web, "done", A{"shipped": "the second", "where": "main"})
		answer(" done "+third, "The work is finished")

		// It is told once: its next wait waits.
		answer = waiting(t, api, "claim", A{})
		answer("claimed " + s.need("Fourth"))
	})
}

func TestCanonAndTheStatusTableAreNotRepeated(t *testing.T) {
	inEachWay(t, func(t *testing.T, s team) {
		s.say("canon", "No new dependencies.")
		api, web := s.worker("api"), s.worker("web")
		s.need("First")
		s.need("Second")
		s.need("Third")
		lacks(t, ok(t, api, "claim", nil), "No new dependencies.") // join has shown it
		s.say("canon", "Tests first.")
		if got := ok(t, api, "done", A{"shipped": "one", "where": "main", "claim": true}); strings.Count(got, "> Tests first.") != 1 {
			t.Fatalf("the new canon is not shown once:\n%s", got)
		}
		lacks(t, ok(t, api, "done", A{"shipped": "two", "where": "main", "claim": true}, "Third"), "Tests first.", "No new dependencies.")

		ok(t, api, "read_since", nil, "Status table")
		lacks(t, ok(t, api, "read_since", nil, "No news"), "Status table")
		ok(t, web, "status", A{"doing": "looking around"})
		ok(t, api, "read_since", nil, "Status table", "looking around")
	})
}

func TestEachArgumentThatTakesANeedTakesItsKeyAndItsItem(t *testing.T) {
	testbin.Slow(t)
	inEachWay(t, func(t *testing.T, s team) {
		c := s.chair()
		for i, form := range []string{"p0/k%d", "SHOP-%d", "item:%d"} {
			name := func(n int) string { return fmt.Sprintf(form, n) }
			plan := fmt.Sprintf("name: p%d\nneeds:\n", i)
			for n := 1; n <= 6; n++ {
				plan += fmt.Sprintf("- {key: k%d, title: Need %d%[1]d, item: %[3]q}\n", n, i, []string{"", name(n), fmt.Sprint(n)}[i])
			}
			num := []string{""}
			for _, m := range regexp.MustCompile(`k\d (#\d+)`).FindAllStringSubmatch(ok(t, c, "plan", A{"plan": plan}), -1) {
				num = append(num, m[1])
			}
			made := mcptest.Seq(ok(t, c, "need", A{"title": "Made " + form, "after": []string{name(1)}, "parent": name(2)}, "waits on "+num[1], "under "+num[2]))
			ok(t, c, "plan", A{"plan": fmt.Sprintf("name: q%d\nneeds: [{key: x, title: Later %[1]d, after: [%q], parent: %q}]", i, name(1), name(2))})
			ok(t, c, "ledger", A{"need": fmt.Sprintf("q%d/x", i)}, "waits on "+num[1], "under "+num[2])
			ok(t, c, "ledger", A{"parent": name(2)}, made+" ")
			ok(t, c, "ledger", A{"need": name(1)}, num[1]+" ready")
			ok(t, c, "need", A{"edit": name(3) + "," + name(4), "add_after": name(1)}, num[3]+" open", num[4]+" open", "waits on "+num[1])
			ok(t, c, "need", A{"edit": []string{name(3), name(4)}, "remove_after": name(1)}, num[3]+" ready", num[4]+" ready")
			ok(t, c, "post", A{"re": name(1), "text": "About " + form}, "re "+num[1])
			ok(t, c, "read_since", A{"cursor": name(6), "all": true}, "Made "+form)

			ok(t, c, "claim", A{"need": name(1)}, "claimed "+num[1])
			ok(t, c, "claim", A{"need": name(3)}, "claimed "+num[3])
			ok(t, c, "status", A{"need": name(1), "doing": "Working"}, "status on "+num[1])
			ok(t, c, "release", A{"need": name(3), "why": "Too early", "after": name(4)}, "released "+num[3], "waits on "+num[4])
			ok(t, c, "pause", A{"need": name(1), "direction": "Stop"})
			s.person("rule", "back_to_work", name(1))
			ok(t, c, "done", A{"need": name(1), "shipped": "It " + form, "where": "main"}, "done "+num[1])
			ok(t, c, "claim", A{"parent": name(2)}, "claimed "+made)
			ok(t, c, "rule", A{"ruling": "redirected", "need": name(5), "next": name(6)}, "closed "+num[5]+" as redirected to "+num[6])
			ok(t, c, "rule", A{"ruling": "invalidated", "need": name(2) + "," + name(6), "children": true, "text": "Not needed"}, num[2]+" closed", num[6]+" closed")
			s.states(made, "closed")
		}
		twin := mcptest.Seq(ok(t, c, "need", A{"title": "Twin", "item": "SHOP-4"}))
		expect(t, true, c, "claim", A{"need": "SHOP-4"}, twin, "Twin")
	})
}

func TestExactlyOneWaitingReviewerGetsAReview(t *testing.T) {
	testbin.Slow(t)
	inEachWay(t, func(t *testing.T, s team) {
		api, reviewers := s.worker("api"), []caller{s.reviewer("ann"), s.reviewer("bob"), s.reviewer("cy")}
		need := mcptest.Seq(ok(t, api, "need", A{"title": "Limit requests", "review": true}))
		ok(t, api, "claim", nil)
		answers := make(chan string, len(reviewers))
		for _, r := range reviewers {
			go func() {
				began := time.Now()
				got, err := r.Call("claim", A{"wait": 45})
				if err == nil && strings.Contains(got.Text, "claimed the review of "+need) {
					_, err = r.Call("rule", A{"ruling": "approve", "need": need})
				}
				answers <- fmt.Sprint(got.Text, "\nerror: ", err, ", woken: ", time.Since(began) < room.MaxWait-time.Second)
			}()
		}
		time.Sleep(50 * time.Millisecond)
		ok(t, api, "done", A{"shipped": "a token bucket", "where": "limit.go"}, "in review")
		got := []string{<-answers, <-answers, <-answers}
		slices.Sort(got)
		has(t, got[0], "claimed the review of "+need, "> Where: limit.go", "error: <nil>, woken: true")
		if strings.Count(got[0], "a token bucket") != 1 {
			t.Errorf("what was shipped is not shown once:\n%s", got[0])
		}
		for _, other := range got[1:] {
			has(t, other, "Nothing to claim. The work is finished", "error: <nil>, woken: true")
		}
		s.states(need, "done")
	})
}

func TestNoAgentMakesItselfAReviewer(t *testing.T) {
	testbin.Slow(t)
	inEachWay(t, func(t *testing.T, s team) {
		api, web, ann := s.worker("api"), s.worker("web"), s.reviewer("ann")
		need := mcptest.Seq(ok(t, api, "need", A{"title": "Limit requests", "review": true}))
		ok(t, api, "claim", nil)
		ok(t, api, "done", A{"shipped": "it", "where": "main"})

		expect(t, true, web, "join", A{"reviewer": true}, "unknown argument")
		ok(t, web, "join", A{"roles": "reviewer"})
		ok(t, web, "join", A{"handle": "helper", "roles": "reviewer"})
		ok(t, ann, "join", A{"handle": "deputy"})
		for as, c := range map[string]caller{"api": api, "web": web, "helper": web, "deputy": ann} {
			ok(t, c, "claim", A{"as": as}, "Nothing to claim")
			expect(t, true, c, "claim", A{"as": as, "need": need})
			expect(t, true, c, "rule", A{"as": as, "need": need, "ruling": "approve"})
		}
		s.states(need, "in_review")

		// A reviewer judges, and rules on nothing else.
		expect(t, true, ann, "rule", A{"as": "ann", "need": need, "ruling": "complete"})
		ok(t, ann, "claim", A{"as": "ann"}, "claimed the review")
		ok(t, ann, "rule", A{"as": "ann", "need": need, "ruling": "reject", "text": "No tests."})
		if got := ok(t, api, "claim", nil, "claimed "+need); strings.Count(got, "> No tests.") != 1 {
			t.Errorf("the reason is not shown once:\n%s", got)
		}
	})
}

func TestAPlansFaultHasItsLineAndASecondPostingChangesNothing(t *testing.T) {
	bomb := "name: x\nneeds:\n- title: t\n  tags: &a0 [aaaaaaaaaaaaaaaa]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("- {title: t%d, tags: &a%d [%s]}\n", i, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	var huge strings.Builder
	for i := range 5001 {
		fmt.Fprintf(&huge, "- need %d\n", i)
	}
	const start = "name: x\nneeds:\n- {key: a, title: A, after: b}\n"
	inEachWay(t, func(t *testing.T, s team) {
		c := s.chair()
		ok(t, c, "plan", A{"plan": nestedPlan()})
		posts := len(s.posts())
		for plan, want := range map[string]string{
			start + "- {key: b, title: B, after: a}":     "Line 4 of the plan: That would make a cycle: ",
			start + "- {key: c, title: C}":               `Line 3 of the plan: "b" is no key`,
			start + "- {key: b, title: B, owner: me}":    `Line 4 of the plan: A need has no field "owner"`,
			start + "- {key: a, title: Again}":           "Line 4 of the plan: The need on line 3 has the same key a",
			start + "- {key: b, title: B, files: ../up}": "Line 4 of the plan: ",
			start + "- {key: b, title: B, defer: 1/2/3}": "Line 4 of the plan: ",
			bomb:                                "Line 11 of the plan: Its aliases make",
			"name: x\nneeds:\n" + huge.String(): "Line 5003 of the plan: This is need 5001",
		} {
			expect(t, true, c, "plan", A{"plan": plan}, want)
		}
		// A plan that comes as an object has no lines that its agent could count.
		object := A{"name": "x", "needs": []A{{"key": "a", "title": "A"}, {"key": "b", "title": "B", "after": "z"}}}
		expect(t, true, c, "plan", A{"plan": object}, `"z" is no key`, `"key": "b"`)

		ok(t, c, "plan", A{"plan": strings.Replace(nestedPlan(), "shop", "other", 1), "dry_run": true}, "25 new", "at most 4 in each of 5 rounds")
		ok(t, c, "plan", A{"plan": nestedPlan()}, "25 unchanged")
		ok(t, c, "plan", A{"plan": "\uFEFF" + strings.ReplaceAll(nestedPlan(), "\n", "\r\n")}, "25 unchanged")
		if now := len(s.posts()); now != posts {
			t.Errorf("%d posts were added", now-posts)
		}
	})
}

func TestAPlanFromElsewhereHasThatMachinesPathsAndDates(t *testing.T) {
	s := newSite(t, "test")
	m := newMachine(t, s.serve().url)
	m.env = []string{"TZ=Pacific/Kiritimati"}
	m.git("init", "-q")
	a := m.agent()
	a.OK("join", A{"code": s.code("api", "session")})
	plan := A{"plan": fmt.Sprintf("name: p\nneeds: [{key: a, title: A, files: [%q], defer: 2099-01-02}]", m.dir+"/src/a.go")}
	a.OK("plan", plan)
	a.OK("plan", plan, "1 unchanged")
	n := must(s.Thread(t.Context(), room.ThreadRequest{Need: "p/a"}))(t).Work.Need
	if got := fmt.Sprint(n.Files, " ", room.Time(n.Defer).Time().UTC().Format(time.DateTime)); got != "[src/a.go] 2099-01-01 10:00:00" {
		t.Errorf("the need has %s", got)
	}
}
