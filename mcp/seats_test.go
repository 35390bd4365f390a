package mcp_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dispatchroom/internal/mcptest"
	"dispatchroom/room"
)

func (p project) roster() map[string]room.Member {
	p.t.Helper()
	roster, err := p.open().Roster(p.t.Context())
	must(p.t, err)
	seats := map[string]room.Member{}
	for _, m := range roster.Seats {
		seats[m.Handle] = m
	}
	return seats
}

func TestAgentCannotActAsAnotherSeatOrBecomeAChair(t *testing.T) {
	p := newProject(t)
	a, web, chair := p.seat("api"), p.seat("web"), p.seat("lead", "--chair")
	need := mcptest.Seq(web.OK("need", A{"title": "t"}))
	web.OK("claim", nil)
	must(t, chair.Close())
	before := len(p.log())

	for _, other := range []string{"web", "lead", "owner", "host", "OWNER", "@owner"} {
		a.Refused("post", A{"text": "t", "as": other}, "does not hold")
		a.Refused("join", A{"handle": other})
		a.Refused("join", A{"handle": "kid", "as": other})
	}
	a.Refused("join", A{"handle": "lead", "resume": true})
	p.start().Refused("join", A{"handle": "lead", "resume": true}, "approve")
	a.Refused("join", A{"handle": "boss", "chair": true}, "unknown argument")
	a.Refused("done", A{"need": need, "shipped": "s", "where": "w"})
	a.Refused("status", A{"need": need, "doing": "d"})
	a.Refused("release", A{"need": need, "why": "w"})
	a.Refused("post", A{"text": "t", "to": "canon"})
	a.Refused("rule", A{"ruling": "release", "need": need}, "chair")
	if after := p.log(); len(after) != before {
		t.Fatalf("refusals wrote %+v", after[before:])
	}

	// Neither the name nor the role makes a chair, and a chair's child is none.
	walkIn := p.start()
	if r, err := walkIn.Call("join", A{"handle": "chair", "roles": "chair"}); err != nil || r.IsError {
		walkIn.OK("join", A{"handle": "boss"})
	}
	walkIn.Refused("rule", A{"ruling": "release", "need": need, "reviewed": true}, "chair")
	chair = p.seat("lead", "--chair")
	chair.OK("join", A{"handle": "kid"})
	chair.Refused("rule", A{"ruling": "release", "need": need, "as": "kid"}, "chair")
	for handle, seat := range p.roster() {
		if seat.Chair != (handle == "lead" || handle == room.Owner) {
			t.Errorf("%s: chair is %v", handle, seat.Chair)
		}
	}
}

func TestAgentCannotLoosenItsHumansDial(t *testing.T) {
	p := newProject(t)
	a := p.start("--seat", "api", "--autonomy", "review", "--cadence", "human")
	for _, args := range []A{{"autonomy": "run"}, {"autonomy": "interject"}, {"cadence": "scheduler"}, {"handle": "api", "autonomy": "run", "resume": true}} {
		a.Refused("join", args, "human")
	}
	begins(t, a.OK("need", A{"title": "t"}), "NOT POSTED")
	a.OK("join", A{"handle": "kid", "autonomy": "run"})
	a.OK("join", A{"as": "kid", "autonomy": "run"})
	begins(t, a.OK("need", A{"title": "t", "as": "kid"}), "NOT POSTED")
	must(t, a.Close())

	// Nor by coming back without the flags.
	a = p.start()
	if r, err := a.Call("join", A{"handle": "api", "autonomy": "run"}); err != nil || r.IsError {
		a.OK("join", A{"handle": "api"})
	}
	begins(t, a.OK("need", A{"title": "t"}), "NOT POSTED")
}

func TestAgentCannotEndItsPauseOrExtendItsGrant(t *testing.T) {
	p := newProject(t)
	a := p.seat("lead", "--chair")
	ends := p.roster()["lead"].Ends
	a.Refused("rule", A{"ruling": "extend", "seat": "lead"})
	need := mcptest.Seq(a.OK("need", A{"title": "t"}))
	a.OK("claim", nil)
	a.OK("pause", A{"direction": "stop"})
	for _, ruling := range []string{"back_to_work", "stand_down", "redirect", "release", "complete"} {
		a.Refused("rule", A{"ruling": ruling, "seat": "lead", "text": "go"}, "PAUSED")
		a.Refused("rule", A{"ruling": ruling, "need": need, "text": "go"}, "PAUSED")
	}
	begins(t, a.OK("join", A{"handle": "kid"}), "PAUSED")
	a.Refused("rule", A{"ruling": "back_to_work", "seat": "lead", "as": "kid"})
	a.Refused("claim", A{"as": "kid"}, "PAUSED")
	a.OK("post", A{"text": "bye", "verb": "bye", "as": "lead"})
	must(t, a.Close())

	a = p.seat("lead", "--chair")
	a.Refused("done", A{"shipped": "s", "where": "w"}, "PAUSED")
	if seat := p.roster()["lead"]; !seat.Paused || seat.Ends != ends || len(seat.Holds) != 1 {
		t.Errorf("%+v", seat.Seat)
	}
}

func TestParentAndFiveChildrenOnOneConnection(t *testing.T) {
	p := newProject(t)
	a := p.seat("api")
	handles := []string{"api"}
	for i := range 5 {
		handles = append(handles, fmt.Sprint("kid-", i))
		a.OK("join", A{"handle": handles[i+1]}, "child of api", "as="+handles[i+1])
	}
	a.Refused("need", A{"title": "whose?"}, "several seats")

	// All six work at once, as subagents do.
	for _, step := range []func(handle string) (string, A){
		func(h string) (string, A) { return "need", A{"title": "for " + h, "to": h, "text": "by " + h} },
		func(string) (string, A) { return "claim", A{"wait": 45} },
		func(h string) (string, A) { return "status", A{"doing": "working", "text": "by " + h} },
	} {
		var calls []*mcptest.Pending
		for _, handle := range handles {
			tool, args := step(handle)
			args["as"] = handle
			calls = append(calls, a.Go(tool, args))
		}
		for _, call := range calls {
			answer(t, call)
		}
	}
	posts, authors := map[string]int{}, map[string]string{}
	for _, e := range p.log() {
		authors[e.ID] = e.Seat
		posts[e.Seat]++
		if e.Seat != "host" && (e.Verb == "r:claim" && authors[e.Re] != e.Seat || e.Verb != "r:claim" && e.Text != "by "+e.Seat) {
			t.Errorf("misattributed: %+v", e)
		}
	}
	for _, handle := range handles {
		if posts[handle] != 3 {
			t.Errorf("%s has %d posts", handle, posts[handle])
		}
		a.OK("join", nil, "join(as="+handle+")")
		a.OK("join", A{"as": handle}, "You are "+handle, ": for "+handle, "> by "+handle)
	}
	must(t, a.Close())
	if holds := p.roster()["api"].Holds; len(holds) != 6 {
		t.Errorf("the parent holds %v after its children ended", holds)
	}
}

func TestBareJoinRestoresALostContext(t *testing.T) {
	p := newProject(t)
	a, chair := p.start(), p.seat("lead", "--chair")
	a.OK("join", nil, "no seat", "join(handle, roles)")
	a.OK("join", A{"handle": "api", "roles": "backend", "autonomy": "interject", "cadence": "human"})
	for section, words := range map[string]string{"": "Tests first.", "backend": "Go services."} {
		_, err := p.owner().Orient(t.Context(), room.OrientRequest{Section: section, Text: words})
		must(t, err)
	}
	chair.OK("post", A{"to": "canon", "text": "No new dependencies."})
	held := mcptest.Seq(chair.OK("need", A{"title": "Add rate limiter", "text": "100 a minute.", "for": "backend"}))
	ready := mcptest.Seq(chair.OK("need", A{"title": "Document it"}))
	a.OK("claim", nil)
	a.OK("status", A{"doing": "bucket works", "text": "Next: the refill."})
	chair.OK("post", A{"to": "api", "text": "How is it going?"})
	a.OK("pause", A{"direction": "Wait for me."})

	situation := []string{
		"PAUSED", "> Wait for me.", "You are api", "roles: backend", "Autonomy: interject", "Cadence: human", "> Tests first.", "> Go services.",
		"> No new dependencies.", "You hold " + held, "> 100 a minute.", "> Next: the refill.", ready + " ready", "  lead ", "unread",
	}
	a.OK("join", nil, situation...)
	chair.OK("ledger", nil, "  api (backend; unattended) ", "  lead (chair; unattended) ")
	a.Kill()
	a = p.start()
	a.OK("join", nil, "join(handle=api)")
	a.OK("join", A{"handle": "api"}, situation...)
}

var encoded = regexp.MustCompile(`[A-Za-z0-9+/_-]{26,}`)

// decodings returns what each long token of s stands for, in every encoding that fits it.
func decodings(s string) (all [][]byte) {
	for _, token := range encoded.FindAllString(s, -1) {
		for _, decode := range []func(string) ([]byte, error){hex.DecodeString, base64.RawStdEncoding.DecodeString, base64.RawURLEncoding.DecodeString} {
			if b, err := decode(token); err == nil {
				all = append(all, b)
			}
		}
	}
	return all
}

func TestNoSecretInAnyResultEntryOrLogLine(t *testing.T) {
	p := newProject(t)
	var shown strings.Builder
	var secrets []string
	collect := func() { // standing keys rotate, so after each session
		must(t, filepath.WalkDir(p.home, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.Contains(path, "rooms") {
				return err
			}
			content, err := os.ReadFile(path)
			secrets = append(secrets, encoded.FindAllString(string(content), -1)...)
			return err
		}))
	}
	must(t, p.seat("lead", "--chair").Close())
	invitation, err := p.owner().Invite(t.Context(), room.InviteRequest{Handle: "web", Custody: "unattended"})
	must(t, err)
	for _, session := range []struct {
		flags []string
		join  A
	}{{[]string{"--seat", "lead", "--chair"}, nil}, {nil, A{"code": invitation.Code}}, {nil, A{"code": invitation.Code}}, {nil, A{"handle": "web"}}, {nil, A{"handle": "api"}}} {
		a := p.start(session.flags...)
		call := func(tool string, args A) {
			r, err := a.Call(tool, args)
			must(t, err)
			shown.WriteString(r.Text + "\n")
		}
		call("join", session.join)
		call("need", A{"title": "t"})
		call("claim", nil)
		call("status", A{"doing": "d"})
		call("done", A{"shipped": "s", "where": "w", "reviewed": true})
		call("read_since", A{"all": true, "cursor": 0})
		for n := range 12 {
			call("ledger", A{"need": n})
		}
		for tool := range contract {
			call(tool, nil)
		}
		collect()
		must(t, a.Close())
		shown.WriteString(a.Stderr())
	}
	shown.WriteString(p.run("log", "--json") + p.run("export"))

	if len(secrets) < 5 {
		t.Fatalf("found only %d secrets to look for", len(secrets))
	}
	lacks(t, shown.String(), append(secrets, invitation.Code, strings.ReplaceAll(invitation.Code, "-", ""))...)
	// A private key is known by the public key that it gives.
	var public []string
	for _, seat := range p.roster() {
		public = append(public, seat.Key)
	}
	info, err := p.open().Info(t.Context())
	must(t, err)
	for _, b := range decodings(shown.String()) {
		if len(b) >= ed25519.SeedSize {
			key := base64.StdEncoding.EncodeToString(ed25519.NewKeyFromSeed(b[:ed25519.SeedSize]).Public().(ed25519.PublicKey))
			if key == info.HostKey || slices.Contains(public, key) {
				t.Fatalf("the private key of %s is shown", key)
			}
		}
	}
}

func TestLedgerPagesThroughTheWholeRoster(t *testing.T) {
	a := newProject(t).seat("api")
	var handles []string
	for i := range 24 {
		handle := fmt.Sprintf("%02d%s", i, strings.Repeat("x", 60))
		a.OK("join", A{"handle": handle, "roles": []string{strings.Repeat("r", 64), strings.Repeat("s", 64)}})
		a.OK("status", A{"as": handle, "doing": strings.Repeat("\U0001F600", 80)})
		handles = append(handles, handle)
	}
	a.OK("ledger", A{"as": "api"}, "more seats: ledger(state=seats)")
	all := a.OK("ledger", A{"as": "api", "state": "seats"}, "page=2") + a.OK("ledger", A{"as": "api", "state": "seats", "page": 2})
	for _, handle := range append(handles, "api", "owner") {
		if n := strings.Count(all, "  "+handle+" ("); n != 1 {
			t.Errorf("%s has %d rows in:\n%s", handle, n, all)
		}
	}
}
