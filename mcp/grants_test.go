package mcp_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"dispatchroom/internal/mcptest"
	"dispatchroom/room"
)

// invite runs `dispatch invite`, whose output must hold want, and returns the code.
func (p project) invite(want string, args ...string) string {
	p.t.Helper()
	code, _, _ := strings.Cut(p.person(want, append([]string{"invite"}, args...)...), "\n")
	return code
}

// visit has an agent join and leave.
func (p project) visit(join A, want ...string) {
	p.t.Helper()
	a := p.start()
	a.OK("join", join, want...)
	must(p.t, a.Close())
}

// askToReturn has the checked-in seat api turned away, and returns the id of its request.
func (p project) askToReturn(want ...string) string {
	p.t.Helper()
	a := p.start()
	a.Refused("join", A{"handle": "api"}, append(want, "needs the approval of its steward")...)
	must(p.t, a.Close())
	ledger := p.run("ledger")
	match := regexp.MustCompile(`api asked to return .*` + regexp.QuoteMeta(p.dir[strings.LastIndex(p.dir, "shop"):]) + `\n    dispatch approve api (\w+)`).FindStringSubmatch(ledger)
	if match == nil {
		p.t.Fatalf("the request does not wait:\n%s", ledger)
	}
	return match[1]
}

func TestAFormFromBeforeATighteningLoosensNothing(t *testing.T) {
	p := newProject(t)
	must(t, p.seat("api").Close())
	shown := p.roster()["api"]
	p.person("", "custody", "api", "checked-in", "--autonomy", "review")

	// As the desk sends it: all that it showed, with a new date.
	_, err := p.owner().Grant(t.Context(), room.GrantRequest{
		Handle: "api", Version: shown.Version, Custody: shown.Custody, Autonomy: shown.Dials.Autonomy, Ends: shown.Ends.Add(time.Hour),
	})
	if err == nil || !strings.Contains(err.Error(), "The grant of api has changed since you saw it") {
		t.Fatal(err)
	}
	p.person("api now ends on", "extend", "api", "--for", "100d")
	p.person("approved", "approve", "api", p.askToReturn())
	p.start("--seat", "api", "--autonomy", "run").OK("join", nil, "custody checked-in", "Autonomy: review")
}

func TestAnEarlierCodeDoesNotUndoATightening(t *testing.T) {
	p := newProject(t)
	must(t, p.seat("api").Close())
	code := p.invite("custody unattended", "api", "--custody", "unattended", "--autonomy", "run")
	p.person("", "custody", "api", "checked-in", "--autonomy", "review")
	p.visit(A{"code": code}, "custody checked-in", "Autonomy: review")
	p.askToReturn()
}

func TestATighterInvitationAndAPersonsDialHoldAgainstLaunchFlags(t *testing.T) {
	p := newProject(t)
	must(t, p.seat("api").Close())
	p.invite("holds from now on, whether or not the code is used", "api", "--autonomy", "review")
	p.start("--seat", "api", "--autonomy", "run").OK("status", A{"doing": "working"}, "NOT POSTED", "the launch flags do not undo that")
}

func TestATighteningVoidsAnUnusedApproval(t *testing.T) {
	p := newProject(t)
	p.visit(A{"code": p.invite("", "api", "--custody", "checked-in")})
	p.person("approved a return of api", "approve", "api", p.askToReturn())
	p.person("", "custody", "api", "unattended")
	p.person("", "custody", "api", "checked-in")
	holds(t, p.run("invitations"), "No invitation or approval is open.")
	p.askToReturn()
}

func TestAnInvitationReservesItsHandleUntilItIsWithdrawn(t *testing.T) {
	p := newProject(t)
	code := p.invite("custody checked-in, for 1h", "docs", "--custody", "checked-in", "--for", "1h")
	p.start().Refused("join", A{"handle": "docs"}, "docs", "code")
	p.start("--seat", "docs").Refused("ledger", nil, "docs", "code")
	holds(t, p.run("invitations"), "owner invited docs (custody checked-in, for 1h): its code works for another ", "\n  dispatch withdraw docs\n")
	p.visit(A{"code": code}, "custody checked-in", "ends in 1h")

	code = p.invite("", "web")
	p.refused("The invitation to web is that of owner", "withdraw", "web", "--as", "docs")
	p.person("Withdrew the invitation for web.", "withdraw", "web")
	p.refused("No such invitation or approval is open", "withdraw", "web", "--as", "owner")
	holds(t, p.run("invitations", "--json"), `{"invitations":[],"approvals":[]}`)
	a := p.start()
	a.Refused("join", A{"code": code}, "not valid")
	a.OK("join", A{"handle": "web"})
}

func TestASecondPersonsInvitationLeavesTheFirstCodeAlone(t *testing.T) {
	p := newProject(t)
	p.person("as a person", "invite", "ops", "--person")
	replaced := p.invite("", "api")
	code := p.invite("Your earlier code for it no longer works.", "api")
	p.refused("owner has an open invitation to api", "invite", "api", "--as", "ops")
	p.refused("The invitation to api is that of owner", "withdraw", "api", "--as", "ops")
	a := p.start()
	a.Refused("join", A{"code": replaced}, "not valid")
	a.OK("join", A{"code": code}, "You are api")
}

func TestASeatOutlastsItsStewardAndCanBeGivenAnother(t *testing.T) {
	p := newProject(t)
	for _, person := range []string{"ops", "lead"} {
		p.person("as a person", "invite", person, "--person")
	}
	p.visit(A{"code": p.invite("", "api", "--steward", "ops")})
	p.person("revoked", "revoke", "ops")
	p.visit(A{"code": p.invite("", "api")}, "You are api")

	p.refused("steward", "invite", "api", "--as", "lead")
	p.refused("ops", "custody", "api", "--steward", "ops", "--as", "owner")
	p.person("steward lead", "custody", "api", "--steward", "lead")
	code, _, _ := strings.Cut(p.run("invite", "api", "--as", "lead"), "\n")
	p.visit(A{"code": code}, "You are api")
}

func TestAPersonChangesASeatsRolesAndChair(t *testing.T) {
	p := newProject(t)
	a := p.seat("api", "--role", "backend")
	need := mcptest.Seq(p.person("", "need", "Review the limiter", "--for", "code review"))
	a.OK("claim", nil, need+" is for the role code-review")
	p.refused("Ask its steward, owner", "custody", "api", "--chair", "--as", "api")

	p.person("set roles code-review,docs for api", "custody", "api", "--role", "Code Review", "--role", "docs")
	a.OK("claim", nil, "claimed "+need)
	p.person("chair", "custody", "api", "--chair", "--no-roles")
	a.OK("join", nil, "(roles: chair;")
	a.OK("rule", A{"ruling": "invalidated", "need": mcptest.Seq(a.OK("need", A{"title": "Unwanted"}))})
	p.person("chair", "custody", "api", "--chair=false")
	a.Refused("rule", A{"ruling": "complete", "need": need}, "chair")

	web := p.start()
	web.OK("join", A{"code": p.invite("(roles code-review,", "web", "--role", "code review")}, "(roles: code-review;")
	need = mcptest.Seq(p.person("for code-review", "need", "Review the docs", "--for", "code review"))
	web.OK("claim", nil, "claimed "+need)
}

func TestRevokingAPausedSeatSaysWhatFreesItsClaims(t *testing.T) {
	p := newProject(t)
	_, need := p.holder()
	web := p.seat("web")
	p.person("paused", "pause", "api", "Stop")
	said := p.person("It is paused, so it still holds "+need+". Free that with `dispatch rule stand_down --seat api`.", "revoke", "api")
	lacks(t, said, "Released")
	web.Refused("claim", A{"need": need}, "api")
	p.person("Released "+need, "rule", "stand_down", "--seat", "api")
	web.OK("claim", nil, "claimed "+need)
	p.person("Released "+need, "revoke", "web")
}

func TestEachWorktreeKeepsItsOwnApproval(t *testing.T) {
	p := newProject(t)
	left, right := p.worktree("left"), p.worktree("right")
	p.visit(A{"code": p.invite("", "api", "--custody", "checked-in")})
	var requests []string
	for _, tree := range []project{left, right, p} {
		requests = append(requests, tree.askToReturn())
	}
	p.refused("Several requests of api wait", "approve", "api", "--as", "owner")
	for _, id := range requests {
		p.person("approved a return of api", "approve", "api", id)
	}
	holds(t, p.run("invitations"), "api may return once, from ", "shop-left\n  dispatch withdraw api "+requests[0], "shop-right\n  dispatch withdraw api "+requests[1])
	p.person("Withdrew 1 approval for api.", "withdraw", "api", requests[2])

	left.visit(A{"handle": "api"}, "You are api")
	right.visit(A{"handle": "api"}, "You are api")
	p.askToReturn()
}

func TestADeniedReturnIsRecordedAndToldWithItsReason(t *testing.T) {
	p := newProject(t)
	p.visit(A{"code": p.invite("", "api", "--custody", "checked-in")})
	denial := mcptest.Seq(p.person("denied a return of api", "approve", "api", p.askToReturn(), "--deny", "--reason", "Not during the freeze"))
	holds(t, p.run("log"), "denied a return of api\n> Not during the freeze")
	lacks(t, p.run("ledger"), "Waiting on you")
	p.askToReturn("owner denied your last request to return (" + denial + `): "Not during the freeze"`)
}

func TestASubagentsHandleReturnsUnderTheSameParentOnly(t *testing.T) {
	p := newProject(t)
	for range 2 {
		a := p.seat("api")
		a.OK("join", A{"handle": "tester"}, "You are tester", "child of api")
		a.OK("status", A{"as": "tester", "doing": "testing"})
		must(t, a.Close())
	}
	p.seat("web").Refused("join", A{"handle": "tester"}, "belongs to another seat", "tester-2")
	p.run("verify")
}
