package room_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/submit"
	"dispatchroom/internal/testbin"
	. "dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

// A scene is a need that "author" posted, brought into one state with "holder" on it.
type scene struct {
	*desk
	need, other Ref
	seats       map[string]*Caller
}

// actors are everyone who can stand in a different relation to a need.
var actors = []string{"holder", "author", "other", "chair", "owner", "paused", "paused-chair", "revoked"}

func newScene(d *desk, state rules.NeedState) *scene {
	t, ctx := d.t, d.t.Context()
	s := &scene{desk: d, seats: map[string]*Caller{"owner": d.owner}}
	for _, name := range append([]string{"target"}, actors...) {
		if name != "owner" {
			s.seats[name] = d.launch(Launch{Seat: name, Chair: strings.HasSuffix(name, "chair")})
		}
	}
	must(d.owner.Revoke(ctx, "revoked"))(t)
	must(d.owner.Pause(ctx, PauseRequest{Seat: "paused", Direction: "stop"}))(t)
	must(d.owner.Pause(ctx, PauseRequest{Seat: "paused-chair", Direction: "stop"}))(t)
	s.other = d.need("Another need")
	s.need = N(must(s.seats["author"].Need(ctx, NeedRequest{Title: new("The need"), Review: new(state == rules.InReview)}))(t).Need.N)
	holder := s.seats["holder"]
	if state != rules.Open {
		d.claim(holder, s.need)
	}
	switch state {
	case rules.Blocked:
		must(holder.Status(ctx, StatusRequest{Doing: "waiting for a key", Note: "blocker"}))(t)
	case rules.Paused:
		must(holder.Pause(ctx, PauseRequest{Direction: "wait"}))(t)
	case rules.InReview, rules.Done:
		d.done(holder, s.need)
	case rules.Closed:
		d.rule(d.owner, RuleRequest{Ruling: "invalidated", Need: s.need})
	}
	d.pass(submit.Window + 1e9)
	equal(t, "the scene's state", d.get(s.need).State, state)
	return s
}

func (s *scene) do(verb string, c *Caller) (*Receipt, error) {
	ctx := s.t.Context()
	switch verb {
	case "claim":
		return c.Claim(ctx, ClaimRequest{Need: s.need})
	case "status":
		return c.Status(ctx, StatusRequest{Need: s.need, Doing: "on it"})
	case "blocker":
		return c.Status(ctx, StatusRequest{Need: s.need, Doing: "stuck", Note: "blocker"})
	case "done":
		return c.Done(ctx, DoneRequest{Need: s.need, Shipped: "it", Where: "there"})
	case "release":
		return c.Release(ctx, ReleaseRequest{Need: s.need, Why: "no time"})
	case "edit":
		return c.Need(ctx, NeedRequest{Edit: s.need, Priority: new(0)})
	case "message":
		return c.Post(ctx, PostRequest{Re: s.need, Text: "a thought"})
	case "ack", "refuse", "strike":
		return c.Post(ctx, PostRequest{Re: s.need, Verb: verb, Text: "because"})
	case "bye":
		return c.Post(ctx, PostRequest{Verb: verb, Text: "for now"})
	case "pause":
		return c.Pause(ctx, PauseRequest{Need: s.need, Direction: "hold on"})
	}
	req := RuleRequest{Ruling: strings.TrimPrefix(verb, "rule "), Need: s.need, Text: "so be it"}
	switch req.Ruling {
	case "redirected":
		req.Next = s.other
	case "assign":
		req.Seat = "target"
	}
	return c.Rule(ctx, req)
}

// allowed is the contract, written apart from the rules. Each line is "states: actors -> state
// afterwards", where = is no change. Whatever is not listed is refused.
var allowed = map[string][]string{
	"claim":   {"open: holder author other chair owner -> claimed"},
	"status":  {"claimed blocked: holder -> claimed", "paused: holder -> ="},
	"blocker": {"claimed blocked: holder -> blocked", "paused: holder -> ="},
	"done":    {"claimed blocked: holder -> done"},
	"release": {"claimed blocked: holder -> open"},
	"edit":    {"open claimed blocked paused in_review: author chair owner -> =", "claimed blocked in_review: holder -> ="},
	"message": {everyState + ": holder author other chair owner paused paused-chair -> ="},
	"ack":     {everyState + ": holder author other chair owner paused paused-chair -> ="},
	"refuse":  {everyState + ": holder author other chair owner paused paused-chair -> ="},
	"strike":  nil,
	"bye": {
		"claimed blocked: holder -> open", "open paused in_review done closed: holder -> =",
		everyState + ": author other chair paused paused-chair -> =",
	},
	"pause": {
		"claimed blocked paused: holder -> paused", "open in_review done closed: holder -> =",
		everyState + ": author other chair paused paused-chair -> =",
	},
	"rule invalidated":  {"open claimed blocked paused in_review: chair owner -> closed"},
	"rule redirected":   {"open claimed blocked paused in_review: chair owner -> closed"},
	"rule complete":     {"open claimed blocked paused in_review: chair owner -> closed"},
	"rule approve":      {"in_review: chair owner -> done"},
	"rule reject":       {"in_review: chair owner -> claimed"},
	"rule dispute":      {"done: chair owner -> ="},
	"rule refer":        {"open claimed blocked paused in_review: chair owner -> ="},
	"rule reopen":       {"closed: chair owner -> open"},
	"rule extend":       {"open claimed blocked paused in_review: chair owner -> ="},
	"rule assign":       {"open claimed blocked: chair owner -> claimed"},
	"rule release":      {"claimed blocked: chair owner -> open"},
	"rule back_to_work": {"paused: chair owner -> claimed"},
	"rule redirect":     {"paused: chair owner -> claimed"},
	"rule stand_down":   {"paused: chair owner -> open"},
}

const everyState = "open claimed blocked paused in_review done closed"

func outcome(verb string, state rules.NeedState, actor string) (rules.NeedState, bool) {
	for _, line := range allowed[verb] {
		states, rest, _ := strings.Cut(line, ": ")
		who, to, _ := strings.Cut(rest, " -> ")
		if slices.Contains(strings.Fields(states), string(state)) && slices.Contains(strings.Fields(who), actor) {
			return rules.NeedState(strings.Replace(to, "=", string(state), 1)), true
		}
	}
	return "", false
}

func TestEveryStateVerbAndActor(t *testing.T) {
	testbin.Slow(t)
	for _, ruling := range Rulings {
		if allowed["rule "+ruling] == nil && ruling != rules.Dismiss { // which is about a question, whatever its need
			t.Errorf("the ruling %s has no line in the contract", ruling)
		}
	}
	for _, state := range rules.States {
		t.Run(string(state), func(t *testing.T) {
			suite(t, func(t *testing.T, d *desk) {
				s := newScene(d, state)
				for verb := range allowed {
					for _, actor := range actors {
						s.checkRefusal(t, verb, state, actor)
					}
				}
			})
			// What is allowed changes the scene, so each such case runs on its own copy of it.
			stage := newScene(newDesk(t), state)
			for verb := range allowed {
				for _, actor := range actors {
					if want, ok := outcome(verb, state, actor); ok {
						t.Run(verb+" by "+actor, func(t *testing.T) { stage.checkAllowed(t, verb, actor, want) })
					}
				}
			}
		})
	}
}

func (s *scene) checkRefusal(t *testing.T, verb string, state rules.NeedState, actor string) {
	if _, ok := outcome(verb, state, actor); ok {
		return
	}
	posts, need := s.posts(), fmt.Sprint(s.get(s.need))
	r, err := s.do(verb, s.seats[actor])
	if refusal, ok := err.(*Error); !ok || refusal.Code == rules.Unavailable || !strings.HasSuffix(refusal.Next, ".") { //nolint:errorlint // a refusal is never wrapped
		t.Fatalf("%s by %s: got %+v and %v, want a refusal with a next step", verb, actor, r, err)
	}
	if s.posts() != posts || fmt.Sprint(s.get(s.need)) != need {
		t.Fatalf("%s by %s was refused, but wrote", verb, actor)
	}
}

func (s *scene) checkAllowed(t *testing.T, verb, actor string, want rules.NeedState) {
	opts := s.opts
	opts.Home = t.TempDir()
	copyHome(t, s.opts.Home, opts.Home)
	copied := &scene{desk: (&desk{t: t, opts: opts, now: s.now}).reopen(opts.Dir), need: s.need, other: s.other}
	r := must(copied.do(verb, copied.As(actor, record.ViaCLI)))(t)
	equal(t, "the post's author", r.Post.Seat, actor)
	equal(t, "a repeat", r.Repeat, false)
	equal(t, "the state", copied.get(s.need).State, want)
}

// copyHome copies a home folder in which nothing is being written. Another
// process does it, since opening SQLite's files in this one would drop its locks.
func copyHome(t *testing.T, from, to string) {
	if out, err := exec.Command(testbin.Program(t, "cp"), "-R", from+"/.", to).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}
