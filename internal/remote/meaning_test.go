package remote_test

import (
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/room"
)

// A worker is the seat api, with the default dials, in a room with the needs first and second.
type worker struct {
	*site
	caller
	first, second string
	relaunch      func() // kills its process, if it has one, and starts another
}

// everywhere runs a test for a seat on the room's machine, for one whose `dispatch mcp` is elsewhere, and for a host on /mcp.
func everywhere(t *testing.T, test func(*testing.T, *worker)) {
	t.Parallel()
	launchOn := func(w *worker, m *machine) {
		a := m.agent("--seat", "api")
		w.caller, w.relaunch = a, func() {
			a.Kill()
			a = m.agent("--seat", "api")
			w.caller = a
		}
	}
	for name, seat := range map[string]func(*testing.T, *worker){
		"local": func(t *testing.T, w *worker) {
			launchOn(w, &machine{t: t, home: w.home, dir: t.TempDir(), url: w.address})
		},
		"client": func(t *testing.T, w *worker) {
			m := newMachine(t, w.serve().url)
			a := m.agent()
			a.OK("join", A{"code": must(w.owner.Invite(t.Context(), room.InviteRequest{Handle: "api", Custody: "unattended"}))(t).Code})
			must(0, a.Close())(t)
			launchOn(w, m)
		},
		"token": func(t *testing.T, w *worker) {
			w.caller = &host{url: w.serve().url, token: must(w.owner.Token(t.Context(), room.TokenRequest{Handle: "api"}))(t).Token}
			w.relaunch = func() {}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := &worker{site: newSite(t, "test")}
			seat(t, w)
			ok(t, w, "join", nil, "You are api")
			w.first, w.second = w.need("First"), w.need("Second")
			test(t, w)
			w.verify()
		})
	}
}

// person runs a command of the owner's on the room's machine.
func (s *site) person(args ...string) string {
	s.t.Helper()
	return (&machine{t: s.t, home: s.home, dir: s.home, url: s.address}).run(0, append(args, "--as", "owner")...)
}

func (s *site) states(want ...string) {
	s.t.Helper()
	for i := 0; i < len(want); i += 2 {
		if got := must(s.Thread(s.t.Context(), room.ThreadRequest{Need: room.Ref(want[i])}))(s.t).Work.Need.State; string(got) != want[i+1] {
			s.t.Fatalf("%s is %s, want %s", want[i], got, want[i+1])
		}
	}
}

func TestAnApprovedDraftSentAgainGetsItsOwnReceipt(t *testing.T) {
	everywhere(t, func(t *testing.T, w *worker) {
		ok(t, w, "claim", nil, "done(need="+w.first[1:]+", claim=true)")
		ok(t, w, "done", A{"shipped": "it", "where": "main"}, "NOT POSTED", "need="+w.first[1:]+" and reviewed=true")
		ok(t, w, "claim", nil, "claimed "+w.second, "done(need="+w.second[1:]+", claim=true)")
		posted := mcptest.Seq(w.person("approve", "api"))
		ok(t, w, "done", A{"shipped": "it", "where": "main", "reviewed": true}, posted+" done "+w.first, "nothing new was posted", "You still hold "+w.second)
		w.states(w.first, "done", w.second, "claimed")
	})
}

func TestADoneSentAgainDoesNotFinishTheNextNeed(t *testing.T) {
	everywhere(t, func(t *testing.T, w *worker) {
		done := A{"shipped": "it", "where": "main", "reviewed": true}
		ok(t, w, "claim", nil)
		posted := mcptest.Seq(ok(t, w, "done", done))
		ok(t, w, "claim", nil, "claimed "+w.second)
		expect(t, true, w, "done", done, "You hold "+w.second+". You were on "+w.first+", which is done", "Say which you mean with need.")
		w.states(w.second, "claimed")

		done["need"] = w.first
		ok(t, w, "done", done, posted+" done "+w.first, "nothing new was posted")
		done["need"] = w.second
		ok(t, w, "done", done, " done "+w.second)
	})
}

func TestAReportWithoutANeedIsRefusedAfterAChairTookOneOfTwo(t *testing.T) {
	everywhere(t, func(t *testing.T, w *worker) {
		ok(t, w, "claim", A{"need": w.first})
		ok(t, w, "claim", A{"need": w.second})
		w.person("rule", "release", w.second)
		for tool, args := range map[string]A{"done": {"shipped": "it", "where": "main"}, "release": {"why": "Too hard"}, "status": {"doing": "testing"}} {
			args["reviewed"] = true
			expect(t, true, w, tool, args, "You hold "+w.first+". You were on "+w.second+", which is open and no longer yours.")
		}
		w.states(w.first, "claimed")

		ok(t, w, "read_since", nil, "ruled release")
		ok(t, w, "done", A{"shipped": "it", "where": "main", "reviewed": true}, " done "+w.first)
	})
}

func TestABareClaimAfterARelaunchGetsTheSameNeed(t *testing.T) {
	everywhere(t, func(t *testing.T, w *worker) {
		posted := mcptest.Seq(ok(t, w, "claim", nil, "claimed "+w.first))
		w.relaunch()
		ok(t, w, "claim", nil, posted+" claimed "+w.first, "nothing new was posted", "To take a second need, name it")
		ok(t, w, "join", nil, "done(need="+w.first[1:]+", claim=true)")
		w.states(w.second, "open")
	})
}

func TestTheSameAnswerToANewQuestionIsANewPost(t *testing.T) {
	everywhere(t, func(t *testing.T, w *worker) {
		for _, question := range []string{"Are the tests green?", "May I merge?"} {
			w.person("post", question, "--to", "api")
			ok(t, w, "read_since", nil, "> "+question)
			first := ok(t, w, "post", A{"text": "yes"})
			if strings.Contains(first, "nothing new") {
				t.Fatalf("the answer to %q was dropped:\n%s", question, first)
			}
			ok(t, w, "post", A{"text": "yes"}, mcptest.Seq(first)+" ", "nothing new was posted")
		}
	})
}

func TestDoneIsRefusedWhileANewPrerequisiteIsOpen(t *testing.T) {
	everywhere(t, func(t *testing.T, w *worker) {
		done := A{"need": w.first, "shipped": "it", "where": "main", "reviewed": true}
		ok(t, w, "claim", nil, "claimed "+w.first)
		w.person("need", "--edit", w.first, "--after", w.second)
		expect(t, true, w, "done", done, w.first+" cannot be done yet: it now comes after "+w.second, "release(need="+w.first[1:]+")")
		w.person("rule", "complete", w.second)
		ok(t, w, "done", done, " done "+w.first)
	})
}
