package mcp_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/internal/testbin"
)

var toAnswer = regexp.MustCompile(`(?m)^    dispatch post --re (\d+) ANSWER\n    \(or rule dismiss \d+\)$`)

// waits checks which posts the person's ledger asks them to answer, and returns that part of it.
func (p project) waits(posts ...string) string {
	p.t.Helper()
	waiting, _, _ := strings.Cut(p.run("ledger"), "Room shop")
	var got []string
	for _, match := range toAnswer.FindAllStringSubmatch(waiting, -1) {
		got = append(got, "#"+match[1])
	}
	slices.Sort(got)
	slices.Sort(posts)
	if !slices.Equal(got, posts) {
		p.t.Fatalf("%v wait, want %v:\n%s", got, posts, waiting)
	}
	return waiting
}

// holder returns a seat that holds a need.
func (p project) holder(flags ...string) (a *mcptest.Agent, need string) {
	p.t.Helper()
	need = mcptest.Seq(p.person("posted", "need", "Add a limiter"))
	a = p.start(append([]string{"--seat", "api"}, flags...)...)
	a.OK("claim", nil, "claimed "+need)
	return a, need
}

func ask(a *mcptest.Agent, note, words string) string {
	return mcptest.Seq(a.OK("status", A{"doing": words, "note": note}, "brings the answer"))
}

func TestEachQuestionAndBlockerWaitsForItsOwnAnswer(t *testing.T) {
	testbin.Slow(t)
	for _, notes := range [][2]string{{"question", "question"}, {"question", "blocker"}, {"blocker", "question"}} {
		t.Run(notes[0]+" and "+notes[1], func(t *testing.T) {
			p := newProject(t)
			a, need := p.holder()
			first, second := ask(a, notes[0], "Which store?"), ask(a, notes[1], "Which port?")
			holds(t, p.waits(first, second), "> Which store?", "> Which port?")

			lacks(t, p.person("wrote", "post", "Let me think", "--re", need), "answers")
			p.waits(first, second)
			p.person("which answers "+second, "post", "6379", "--re", second)
			lacks(t, p.waits(first), "Which port?")
			p.person("which answers "+first, "post", "Redis", "--re", need) // the only one on the thread
			if waiting := p.waits(); waiting != "" {
				t.Errorf("after both answers:\n%s", waiting)
			}
			a.OK("read_since", nil, "[answers "+second+"]", "> 6379", "[answers "+first+"]", "> Redis")
		})
	}
}

func TestAQuestionOutlastsOtherTalkAndItsAskersRelease(t *testing.T) {
	p := newProject(t)
	a, need := p.holder("--autonomy", "run")
	question := ask(a, "question", "Which store?")
	p.seat("web").OK("post", A{"re": need, "text": "FYI"})
	p.person("wrote", "post", "Good morning", "--to", "api")
	p.waits(question)
	a.OK("release", A{"need": need, "why": "I cannot choose"})
	p.waits(question)

	chair := p.seat("lead", "--chair")
	chair.OK("post", A{"re": question, "text": "Redis"}, "which answers "+question)
	p.waits()
	a.OK("read_since", nil, "[answers "+question+"]", "> Redis")
}

func TestAnAgentsMessageToAPersonOrTheChairsWaits(t *testing.T) {
	p := newProject(t)
	a, chair := p.seat("api"), p.seat("lead", "--chair")
	toOwner := mcptest.Seq(a.OK("post", A{"to": "owner", "text": "May I drop the table?"}, "It waits until it is answered or dismissed."))
	forChair := mcptest.Seq(a.OK("post", A{"for": "chair", "text": "Is the plan current?"}, "It waits until it is answered or dismissed."))
	lacks(t, a.OK("post", A{"text": "Tests are green"}), "It waits")
	holds(t, p.waits(toOwner, forChair), "api writes to owner\n    > May I drop the table?", "api writes to the chairs\n    > Is the plan current?")
	chair.OK("read_since", nil, "Answer with post(re="+forChair[1:])

	a.Refused("rule", A{"ruling": "dismiss", "need": toOwner}, "chair")
	chair.OK("rule", A{"ruling": "dismiss", "need": forChair, "text": "See the canon"}, "dismiss")
	p.waits(toOwner)
	p.person("dismiss", "rule", "dismiss", toOwner, "No longer matters")
	p.waits()
	p.refused(toOwner+" is no question or blocker that waits", "rule", "dismiss", toOwner, "--text", "Again", "--as", "owner")
	a.OK("read_since", nil, "lead dismissed "+forChair, "> See the canon", "owner dismissed "+toOwner, "> No longer matters")
}

func TestAStruckBlockerWaitsNoLonger(t *testing.T) {
	p := newProject(t)
	a, need := p.holder()
	a.OK("status", A{"doing": "Reading the schema"})
	blocker := ask(a, "blocker", "The key is hunter2")
	p.refused(need+" is a need, on whose thread "+blocker, "rule", "dismiss", need, "--as", "owner")
	a.OK("post", A{"verb": "strike", "re": blocker, "text": "It had a secret"})
	if waiting := p.waits(); waiting != "" {
		t.Errorf("after the strike:\n%s", waiting)
	}
	lacks(t, a.OK("ledger", nil, need+" claimed by api"), "hunter2")
}

func TestADiscardedDraftIsRecordedToldAndNotPosted(t *testing.T) {
	p := newProject(t)
	a, need := p.holder()
	done := A{"need": need, "shipped": "Half a limiter", "where": "main"}
	a.OK("done", done, "NOT POSTED")
	holds(t, p.run("ledger"), "> Half a limiter", "(or add --deny --reason WHY)")
	p.refused("Only a denial has a reason", "approve", "api", "--reason", "It has no tests", "--as", "owner")
	denial := mcptest.Seq(p.person("discarded a draft of api", "approve", "api", "--deny", "--reason", "It has no tests"))
	holds(t, p.run("show", need), denial+" ", "> It has no tests")

	done["reviewed"] = true
	a.Refused("done", done, "Your draft no longer stands: in "+denial+", owner discarded", "call again without reviewed")
	a.OK("read_since", nil, "> It has no tests", "Nothing was posted. Do not send it again as it was.")
	a.Refused("done", done, "no longer stands")
	lacks(t, p.run("ledger")+p.run("export"), "Half a limiter")
	done["shipped"] = "A limiter, with tests"
	a.OK("done", done, " done "+need)
}

func TestARulingMakesEarlierDraftsStale(t *testing.T) {
	for ruling, flags := range map[string][]string{"redirect": {"--text", "Use a queue"}, "stand_down": nil} {
		t.Run(ruling, func(t *testing.T) {
			p := newProject(t)
			a, need := p.holder()
			done := A{"need": need, "shipped": "A token bucket", "where": "main"}
			a.OK("done", done, "NOT POSTED")
			p.person("paused", "pause", "api", "Wrong approach")
			p.person(ruling, append([]string{"rule", ruling, "api"}, flags...)...)

			lacks(t, p.run("ledger"), "Waiting on you", "A token bucket")
			p.refused("No such return or draft of api waits", "approve", "api", "--as", "owner")
			done["reviewed"] = true
			a.Refused("done", done, "Your draft no longer stands", "owner ruled "+ruling)
		})
	}
}
